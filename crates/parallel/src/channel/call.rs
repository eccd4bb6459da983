//! One send, receive or select, from its first attempt through any waits to its result.
//!
//! Invariant: a call that raises has moved no message, and one that has moved a message returns. So when an interrupt
//! ends a wait, the ticket is withdrawn first, and a transfer that a peer had completed wins over the interrupt.
//!
//! All locks are inside `protocol.rs`. None is held while a message is copied or Ruby runs.

use super::protocol::{self, Attempt, Hint, Ticket};
use super::{Channel, channel, hint_for};
use crate::copier::Message;
use rutile_vm::Moment;
use rutile_vm::observe::{Happening, Origin};
use rutile_vm::prelude::*;
use rutile_vm::sched::{RemoteWaker, Wait, WaitKind, Wake};
use smallvec::SmallVec;
use std::sync::Arc;
use std::time::Duration;

const PAUSE: Duration = Duration::from_micros(3);
const MAX_PAUSES: usize = 3;
const MIN_BATCH: usize = 16;

pub type Cases = protocol::Cases<Message>;
pub type Outcome = protocol::Outcome<Message>;

/// Which method it is, and so what it gives.
#[derive(Clone, Copy)]
pub enum Form {
    Plain,
    Try,
    Select,
    SelectSend,
    /// A receive that gives `Primitive` at the end, to tell that from a sent nil.
    Each,
    Other(&'static Endpoint),
}

/// Something that is built on a channel, as a Ractor's port and an actor's queue are.
pub struct Endpoint {
    pub channel: fn(&Vm, Value) -> Result<&Arc<Channel>>,
    /// Takes the operation's target. It may end in a tail action.
    pub finish: fn(&mut Vm, Value, Outcome) -> Result,
}

#[derive(Clone, Copy)]
pub struct Operation {
    /// A Channel, or for a select an Array of them.
    pub target: Value,
    pub form: Form,
    pub deadline: Option<Moment>,
}

type Channels = SmallVec<[Arc<Channel>; 1]>;

#[derive(Trace)]
#[trace(skip)]
struct Pending {
    form: Form,
    channels: Channels,
    /// Until it is withdrawn.
    ticket: Option<Arc<Ticket<Message, RemoteWaker>>>,
    /// How the wait ended, if an interrupt or a timeout has withdrawn the ticket.
    outcome: Option<Box<Outcome>>,
}

impl Payload for Pending {}

impl Pending {
    fn outcome(&mut self) -> Option<Outcome> {
        self.ticket.take().map(|ticket| ticket.withdraw()).or_else(|| self.outcome.take().map(|outcome| *outcome))
    }
}

/// A heap that is stopped in the middle of a wait must neither take nor lose a message.
impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(Outcome::Received(index, message)) = self.outcome() {
            self.channels[index].put_back(message);
        }
    }
}

static CALL: WaitKind = WaitKind { withdraw, ..WaitKind::new(resume) };

fn pending(vm: &Vm, wait: &Wait) -> Data<Pending> {
    wait.extra(vm).as_data().expect("a channel's wait holds its call")
}

fn withdraw(vm: &mut Vm, wait: &Wait) -> bool {
    let pending = pending(vm, wait).get_mut(vm);
    pending.outcome = pending.outcome().map(Box::new);
    matches!(pending.outcome.as_deref(), Some(Outcome::Received(..) | Outcome::Sent(_)))
}

fn resume(vm: &mut Vm, wait: Wait, _: Wake) -> Result {
    let (target, pending) = (wait.object(vm), pending(vm, &wait).get_mut(vm));
    let operation = Operation { target, form: pending.form, deadline: wait.deadline };
    // Now, while they are in the cache, and so that a channel's last holder is never garbage.
    pending.channels.clear();
    match pending.outcome().expect("a wait is resumed once") {
        Outcome::Nothing(cases) => operation.run(vm, cases),
        outcome => operation.finish(vm, outcome),
    }
}

impl Operation {
    #[inline]
    pub fn new(target: Value, form: Form) -> Self {
        Self { target, form, deadline: None }
    }

    #[inline]
    pub fn until(self, deadline: Option<Moment>) -> Self {
        Self { deadline, ..self }
    }

    #[inline]
    fn channel(self, vm: &Vm, handle: Value) -> Result<&Arc<Channel>> {
        if let Form::Other(endpoint) = self.form { (endpoint.channel)(vm, handle) } else { channel(vm, handle) }
    }

    /// Sends the message on one channel if there is one, and otherwise receives. A tail action.
    ///
    /// Pending interrupts are delivered first. After a transfer they are held back until its result is past the next
    /// `return`, so that `Timeout.timeout { channel.receive }` either raises or gives the value.
    #[inline]
    pub fn start(self, vm: &mut Vm, mut message: Option<Message>) -> Result {
        vm.let_other_heaps_run();
        vm.check_interrupts()?;
        if vm.is_recorded() {
            message = message.map(|message| traced(vm, message));
        }
        let channel = self.channel(vm, self.target)?;
        // The fast paths. A heap with nothing else to run spins briefly before it waits, so that the other side works in
        // batches and need not wake it for each message. A side that is waiting does no work.
        for pauses in (0..=MAX_PAUSES).take_while(|_| channel.capacity > 0) {
            message = match message.map(|message| channel.send_quickly(message)) {
                Some(None) => return self.finish(vm, Outcome::Sent(0)),
                None if let Some(got) = channel.receive_quickly() => return self.finish(vm, Outcome::Received(0, got)),
                refused => refused.flatten(),
            };
            let is_worth_a_pause = !matches!(self.form, Form::Try) && channel.capacity >= MIN_BATCH;
            if pauses == MAX_PAUSES || !is_worth_a_pause || channel.is_attended() || !vm.spin_if_idle(PAUSE) {
                break;
            }
        }
        self.run(vm, message.map_or_else(|| Cases::receive(1), Cases::send))
    }

    /// The same, for an Array of channels.
    pub fn select(self, vm: &mut Vm, mut cases: Cases) -> Result {
        vm.let_other_heaps_run();
        vm.check_interrupts()?;
        if vm.is_recorded() {
            cases.offers = cases.offers.into_iter().map(|message| traced(vm, message)).collect();
        }
        self.run(vm, cases)
    }

    fn run(self, vm: &mut Vm, cases: Cases) -> Result {
        let may_wait =
            !matches!(self.form, Form::Try) && self.deadline.is_none_or(|deadline| !deadline.remaining().is_zero());
        let channels: Channels = match self.target.as_array() {
            None => Channels::from_buf([self.channel(vm, self.target)?.clone()]),
            Some(list) => {
                list.to_vec(vm).into_iter().map(|one| self.channel(vm, one).cloned()).collect::<Result<_>>()?
            }
        };
        match Channel::select(&channels, cases, || may_wait.then(|| vm.remote_waker(&CALL))) {
            Attempt::Done(outcome) => self.finish(vm, outcome),
            Attempt::Waiting(ticket) => {
                let pending = Pending { form: self.form, channels, ticket: Some(ticket), outcome: None };
                let pending = vm.new_data(ClassId::INTERNAL, pending);
                vm.park(Wait::new(&CALL, self.target).with(pending).until(self.deadline))
            }
        }
    }

    #[inline(always)]
    fn finish(self, vm: &mut Vm, outcome: Outcome) -> Result {
        if let Outcome::Received(index, _) | Outcome::Sent(index) = outcome {
            vm.current_thread().get_mut(vm).has_grace = true;
            vm.observe(|vm| {
                let handle = self.target.as_array().map_or(self.target, |handles| handles.at(vm, index));
                let channel = Arc::downgrade(self.channel(vm, handle).ok()?);
                let origin =
                    if let Outcome::Received(_, Message::Traced(parts)) = &outcome { Some(parts.0) } else { None };
                Some(Happening::Message { channel, is_sent: matches!(outcome, Outcome::Sent(_)), origin })
            });
        }
        match (outcome, self.form) {
            (Outcome::Received(_, message), Form::Plain | Form::Try | Form::Each) => message.decode(vm),
            (Outcome::Sent(_), Form::Plain | Form::Try) => Ok(self.target),
            (outcome, _) => self.finish_otherwise(vm, outcome),
        }
    }

    fn finish_otherwise(self, vm: &mut Vm, outcome: Outcome) -> Result {
        match (outcome, self.form) {
            (Outcome::Received(index, Message::Traced(parts)), _) => {
                self.finish_otherwise(vm, Outcome::Received(index, parts.1))
            }
            (outcome, Form::Other(endpoint)) => (endpoint.finish)(vm, self.target, outcome),
            (Outcome::Received(index, message), _) => {
                message.decode(vm).map(|value| vm.array(&[index.into(), value]).into())
            }
            (Outcome::Sent(index), Form::Select) => Ok(vm.array(&[index.into(), Value::NIL]).into()),
            (Outcome::Sent(index), _) => Ok(index.into()),
            (Outcome::Closed(_), Form::Each) => Ok(Value::PRIMITIVE),
            (Outcome::Closed(cases), Form::Plain | Form::Try) if cases.sends() => {
                Err(vm.error(ClassId::IO_ERROR, "the channel is closed"))
            }
            (Outcome::Nothing(cases), Form::Try) => Err(crate::error(
                vm,
                "Rutile::WouldBlockError",
                if cases.sends() { "the channel is full" } else { "the channel is empty" },
            )),
            _ => Ok(Value::NIL),
        }
    }
}

#[cold]
fn traced(vm: &Vm, message: Message) -> Message {
    Message::Traced(Box::new((Origin(Moment::now(), vm.current_thread().get(vm).id), message)))
}

/// Sends if that needs no wait. Any OS thread may call it.
pub fn offer(channel: &Arc<Channel>, message: Message) {
    Channel::select(std::slice::from_ref(channel), Cases::send(message), || None);
}

/// Drops every message that is queued.
pub fn drain(channel: &Arc<Channel>) {
    let take = || Channel::select(std::slice::from_ref(channel), Cases::receive(1), || None);
    while matches!(take(), Attempt::Done(Outcome::Received(..))) {}
}

static WATCH: WaitKind = WaitKind { withdraw, ..WaitKind::new(|_, _, _| Ok(Value::NIL)) };

/// `None` if a hint holds already, in which case the waiter has been taken back.
fn start_watching(vm: &mut Vm, hints: &[(Value, Hint)], waker: RemoteWaker) -> Option<Data<Pending>> {
    let hints: Vec<_> = hints.iter().filter_map(|&(handle, hint)| Some((&**channel(vm, handle).ok()?, hint))).collect();
    let ticket = Channel::watch(&hints, waker);
    if ticket.is_none() {
        vm.cancel_waiter();
        return None;
    }
    Some(
        vm.new_data(ClassId::INTERNAL, Pending { form: Form::Plain, channels: Channels::new(), ticket, outcome: None }),
    )
}

/// A tail action.
pub fn watch(vm: &mut Vm, subject: Value, hints: &[(Value, Hint)], deadline: Option<Moment>) -> Result {
    let waker = vm.remote_waker(&WATCH);
    start_watching(vm, hints, waker)
        .map_or(Ok(Value::NIL), |pending| vm.park(Wait::new(&WATCH, subject).with(pending).until(deadline)))
}

/// The wait of `IO.select`. It takes channels and descriptors, each followed by its events, and seconds or nil.
pub fn watch_with_descriptors(vm: &mut Vm, call: &Call) -> Result {
    let hints: Vec<_> =
        vm.to_ary(call[0])?.to_vec(vm).chunks_exact(2).map(|pair| (pair[0], hint_for(pair[1]))).collect();
    let numbers: Vec<i64> = vm.to_ary(call[1])?.to_vec(vm).into_iter().filter_map(Value::as_int).collect();
    let descriptors: Vec<_> =
        numbers.chunks_exact(2).map(|pair| (pair[0] as i32, Interest::from_bits(pair[1]))).collect();
    let deadline = call[2].as_float().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).map(Moment::after);
    if descriptors.is_empty() {
        return watch(vm, hints.first().map(|&(handle, _)| handle).into(), &hints, deadline);
    }
    let waiter = vm.io_waiter();
    let waker = vm.waker_for(waiter);
    start_watching(vm, &hints, waker)
        .map_or(Ok(Value::TRUE), |pending| vm.park_for_io(waiter, &descriptors, deadline, pending.value()))
}

//! One send, receive or select, from its first attempt through any waits to its result.
//!
//! Invariant: a call that raises has moved no message, and one that has moved a message returns. So when an interrupt
//! ends a wait, the ticket is withdrawn first, and a transfer that a peer had completed wins over the interrupt.
//!
//! All locks are inside `protocol.rs`. None is held while a message is copied or Ruby runs.

use super::protocol::{Attempt, Hint, Outcome, Ticket};
use super::{Channel, channel, hint_for};
use crate::copier::Message;
use rutile_vm::Moment;
use rutile_vm::prelude::*;
use rutile_vm::sched::{RemoteWaker, Wait, WaitKind, Wake};
use smallvec::SmallVec;
use std::sync::Arc;
use std::time::Duration;

const PAUSE: Duration = Duration::from_micros(3);
const MAX_PAUSES: usize = 3;
const MIN_BATCH: usize = 16;

/// Which method it is, and so what it gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Plain,
    Try,
    Select,
    /// A receive that gives `Primitive` at the end, to tell that from a sent nil.
    Each,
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
    ticket: Arc<Ticket<Message, RemoteWaker>>,
    /// How the wait ended, once the ticket has been withdrawn.
    outcome: Option<Outcome<Message>>,
}

impl Payload for Pending {}

impl Pending {
    fn outcome(&mut self) -> Outcome<Message> {
        self.outcome.take().unwrap_or_else(|| self.ticket.withdraw())
    }
}

/// A heap that is stopped in the middle of a wait must neither take nor lose a message.
impl Drop for Pending {
    fn drop(&mut self) {
        if let Outcome::Received(index, message) = self.outcome() {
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
    let outcome = pending.outcome();
    matches!(pending.outcome.insert(outcome), Outcome::Received(..) | Outcome::Sent(_))
}

fn resume(vm: &mut Vm, wait: Wait, _: Wake) -> Result {
    let (target, pending) = (wait.object(vm), pending(vm, &wait).get_mut(vm));
    let operation = Operation { target, form: pending.form, deadline: wait.deadline };
    match pending.outcome() {
        Outcome::Nothing(message) => operation.run(vm, message),
        outcome => operation.finish(vm, outcome),
    }
}

impl Operation {
    #[inline]
    pub fn new(target: Value, form: Form) -> Self {
        Self { target, form, deadline: None }
    }

    /// Sends the message if there is one, and otherwise receives. A tail action.
    ///
    /// Pending interrupts are delivered first. After a transfer they are held back until its result is past the next
    /// `return`, so that `Timeout.timeout { channel.receive }` either raises or gives the value.
    #[inline]
    pub fn start(self, vm: &mut Vm, mut message: Option<Message>) -> Result {
        vm.let_other_heaps_run();
        vm.check_interrupts()?;
        if self.form != Form::Select {
            match self.try_quickly(vm, channel(vm, self.target)?, message) {
                Outcome::Nothing(unsent) => message = unsent,
                outcome => return self.finish(vm, outcome),
            }
        }
        self.run(vm, message)
    }

    /// The fast paths. A heap with nothing else to run spins briefly before it waits, so that the other side works in
    /// batches and need not wake it for each message.
    #[inline]
    fn try_quickly(self, vm: &Vm, channel: &Channel, mut message: Option<Message>) -> Outcome<Message> {
        for pauses in 0.. {
            message = match message.map(|message| channel.send_quickly(message)) {
                Some(None) => return Outcome::Sent(0),
                None if let Some(received) = channel.receive_quickly() => return Outcome::Received(0, received),
                refused => refused.flatten(),
            };
            if pauses == MAX_PAUSES || self.form == Form::Try || channel.capacity < MIN_BATCH || !vm.spin_if_idle(PAUSE)
            {
                break;
            }
        }
        Outcome::Nothing(message)
    }

    fn run(self, vm: &mut Vm, message: Option<Message>) -> Result {
        let may_wait = self.form != Form::Try && self.deadline.is_none_or(|deadline| !deadline.remaining().is_zero());
        // The first try borrows the channel and makes no waker, which keeps the common case cheap.
        let message = match self.target.as_array() {
            None => match attempt(&[channel(vm, self.target)?], message, || None) {
                Attempt::Done(Outcome::Nothing(message)) if may_wait => message,
                Attempt::Done(outcome) => return self.finish(vm, outcome),
                Attempt::Waiting(_) => unreachable!("it had no waker"),
            },
            Some(_) => message,
        };
        self.run_or_wait(vm, message, may_wait)
    }

    fn run_or_wait(self, vm: &mut Vm, message: Option<Message>, may_wait: bool) -> Result {
        let handles = self.target.as_array().map_or_else(|| vec![self.target], |list| list.to_vec(vm));
        let channels: Channels =
            handles.into_iter().map(|handle| channel(vm, handle).cloned()).collect::<Result<_>>()?;
        let borrowed: SmallVec<[&Channel; 2]> = channels.iter().map(|channel| &**channel).collect();
        let attempt = attempt(&borrowed, message, || may_wait.then(|| vm.remote_waker(&CALL)));
        drop(borrowed);
        match attempt {
            Attempt::Done(outcome) => self.finish(vm, outcome),
            Attempt::Waiting(ticket) => {
                let pending =
                    vm.new_data(ClassId::INTERNAL, Pending { form: self.form, channels, ticket, outcome: None });
                vm.park(Wait::new(&CALL, self.target).with(pending).until(self.deadline))
            }
        }
    }

    #[inline]
    fn finish(self, vm: &mut Vm, outcome: Outcome<Message>) -> Result {
        if let Outcome::Received(..) | Outcome::Sent(_) = outcome {
            vm.current_thread().get_mut(vm).has_grace = true;
            vm.note(|_| {
                if let Outcome::Sent(_) = outcome { "sends a message" } else { "receives a message" }.to_owned()
            });
        }
        match (outcome, self.form) {
            (Outcome::Received(index, message), Form::Select) => {
                message.decode(vm).map(|value| vm.array(&[index.into(), value]).into())
            }
            (Outcome::Received(_, message), _) => message.decode(vm),
            (Outcome::Sent(index), Form::Select) => Ok(index.into()),
            (Outcome::Sent(_), _) => Ok(self.target),
            (_, Form::Select) => Ok(Value::NIL),
            (Outcome::Closed(None), Form::Each) => Ok(Value::PRIMITIVE),
            (Outcome::Closed(None), _) => Ok(Value::NIL),
            (Outcome::Closed(Some(_)), _) => Err(vm.error(ClassId::IO_ERROR, "the channel is closed")),
            (Outcome::Nothing(message), _) => Err(crate::error(
                vm,
                "Rutile::WouldBlockError",
                if message.is_some() { "the channel is full" } else { "the channel is empty" },
            )),
        }
    }
}

#[inline]
fn attempt(
    channels: &[&Channel],
    message: Option<Message>,
    waker: impl FnOnce() -> Option<RemoteWaker>,
) -> Attempt<Message, RemoteWaker> {
    match message {
        Some(message) => Channel::send(channels, message, waker),
        None => Channel::receive(channels, waker),
    }
}

static WATCH: WaitKind = WaitKind { withdraw, ..WaitKind::new(|_, _, _| Ok(Value::NIL)) };

/// `None` if a hint holds already, in which case the waiter has been taken back.
fn start_watching(vm: &mut Vm, hints: &[(Value, Hint)], waker: RemoteWaker) -> Option<Data<Pending>> {
    let hints: Vec<_> = hints.iter().filter_map(|&(handle, hint)| Some((&**channel(vm, handle).ok()?, hint))).collect();
    let Some(ticket) = Channel::watch(&hints, waker) else {
        vm.cancel_waiter();
        return None;
    };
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

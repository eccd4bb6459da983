//! Channel's methods.

pub mod call;
mod protocol;

/// What the protocol is built on. The model checker supplies its own.
mod sync {
    pub use parking_lot::{Mutex, MutexGuard};
    pub use std::sync::Arc;
}

use crate::copier::Message;
use call::{Cases, Form, Operation};
use protocol::Hint;
use rutile_vm::Moment;
use rutile_vm::prelude::*;
use rutile_vm::sched::RemoteWaker;
use std::sync::Arc;

const MAX_CAPACITY: i64 = 1_000_000;

pub type Channel = protocol::Channel<Message, RemoteWaker>;

impl protocol::Waker for RemoteWaker {
    fn wake(&self) {
        RemoteWaker::wake(self);
    }
}

/// One heap's way to a channel.
#[derive(Clone, Trace)]
#[trace(skip)]
struct Handle(Arc<Channel>);

impl Payload for Handle {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

pub fn define(boot: &mut Boot) {
    let class = boot.define_class(ClassId::RUTILE, "Channel", ClassId::OBJECT);
    boot.class(class)
        .allocator(|heap, class| heap.new_data(class, Handle(Arc::new(Channel::new(0)))).value())
        .private_method("initialize", 1, initialize)
        .private_method("initialize_copy", 1, initialize_copy)
        .singleton_keyword_method("select", 1..=2, &["timeout", "send"], select)
        .singleton_method("select_send", 2..=4, select_send)
        .method("<<", 1, |vm, call| send(vm, call, Form::Plain, None))
        .method("send", 1..=2, send_within)
        .method("try_send", 1, |vm, call| send(vm, call, Form::Try, None))
        .keyword_method("receive", 0, &["timeout"], |vm, call| {
            Operation::new(call.this, Form::Plain).until(timeout(vm, call.keyword(0))?).start(vm, None)
        })
        .method("try_receive", 0, |vm, call| Operation::new(call.this, Form::Try).start(vm, None))
        .method("wait_readable", 0..=2, |vm, call| wait(vm, call, Hint::Readable))
        .method("wait_writable", 0..=2, |vm, call| wait(vm, call, Hint::Writable))
        .method("close", 0, |vm, call| touch(vm, call).map(|channel| channel.close()).and(Ok(call.this)))
        .method("closed?", 0, |vm, call| Ok(touch(vm, call)?.is_closed().into()))
        .method("size", 0, |vm, call| touch(vm, call).map(|channel| channel.buffered().min(channel.capacity).into()))
        .method("capacity", 0, |vm, call| Ok(channel(vm, call.this)?.capacity.into()))
        .method("==", 1, |vm, call| {
            Ok(channel(vm, call[0])
                .is_ok_and(|other| channel(vm, call.this).is_ok_and(|own| Arc::ptr_eq(own, other)))
                .into())
        })
        .method("hash", 0, |vm, call| Ok((Arc::as_ptr(channel(vm, call.this)?) as usize).into()))
        .alias("eql?", "==");
    boot.primitive("channel_next", 1, |vm, call| Operation::new(call[0], Form::Each).start(vm, None))
        .primitive("channel_ready?", 2, |vm, call| Ok(channel(vm, call[0])?.is_ready(hint_for(call[1])).into()))
        .primitive("watch_channels", 3, call::watch_with_descriptors);
}

pub fn is_channel(value: Value) -> bool {
    value.as_data::<Handle>().is_some()
}

#[inline]
pub fn channel(vm: &Vm, value: Value) -> Result<&Arc<Channel>> {
    let handle = value
        .as_data::<Handle>()
        .ok_or_else(|| vm.type_error(format!("wrong argument type {} (expected Channel)", vm.describe(value))))?;
    Ok(&handle.get(vm).0)
}

/// For `IO::READABLE` or `IO::WRITABLE`.
fn hint_for(events: Value) -> Hint {
    if Interest::from_bits(events.as_int().unwrap_or(0)).overlaps(Interest::WRITE) {
        Hint::Writable
    } else {
        Hint::Readable
    }
}

/// For a look at a channel, or a change to it, that never waits.
fn touch<'vm>(vm: &'vm mut Vm, call: &Call) -> Result<&'vm Arc<Channel>> {
    vm.let_other_heaps_run();
    channel(vm, call.this)
}

fn initialize(vm: &mut Vm, call: &Call) -> Result {
    if !call[0].is_integer() {
        return Err(vm.type_error(format!("a channel's capacity must be an Integer, not {}", vm.describe(call[0]))));
    }
    let capacity = call[0].as_int().filter(|capacity| (0..=MAX_CAPACITY).contains(capacity));
    let capacity =
        capacity.ok_or_else(|| vm.argument_error(format!("a channel's capacity must be in 0..{MAX_CAPACITY}")))?;
    call.data::<Handle>(vm)?.get_mut(vm).0 = Arc::new(Channel::new(capacity as usize));
    Ok(call.this)
}

/// A copy is another handle to the same channel.
fn initialize_copy(vm: &mut Vm, call: &Call) -> Result {
    call.data::<Handle>(vm)?.get_mut(vm).0 = channel(vm, call[0])?.clone();
    Ok(call.this)
}

#[inline]
fn send(vm: &mut Vm, call: &Call, form: Form, deadline: Option<Moment>) -> Result {
    let message = Message::encode(vm, call[0], "value")?;
    Operation::new(call.this, form).until(deadline).start(vm, Some(message))
}

fn send_within(vm: &mut Vm, call: &Call) -> Result {
    let deadline = if call.len() == 1 { None } else { split_timeout(vm, call, 1, 1)?.1 };
    send(vm, call, Form::Plain, deadline)
}

/// The positional arguments, and the end of a `timeout:` after them. Keywords in the place of a value are that value.
fn split_timeout<'a>(vm: &mut Vm, call: &Call<'a>, least: usize, most: usize) -> Result<(&'a [Value], Option<Moment>)> {
    let keywords = call[call.len() - 1].as_hash().filter(|_| call.has_keywords && call.len() > least);
    let positional = &call.args()[..call.len() - usize::from(keywords.is_some())];
    if positional.len() > most {
        return Err(vm.arity_error(positional.len(), least, Some(most)));
    }
    let mut deadline = None;
    for (key, value) in keywords.map(|keywords| keywords.entries(vm)).unwrap_or_default() {
        if key != sym!("timeout").into() {
            let key = vm.inspect(key)?;
            return Err(vm.argument_error(format!("unknown keyword: {key}")));
        }
        deadline = timeout(vm, Some(value))?;
    }
    Ok((positional, deadline))
}

/// Reads seconds from now, or nil.
#[inline]
fn timeout(vm: &mut Vm, value: Option<Value>) -> Result<Option<Moment>> {
    let Some(value) = value.and_then(Value::present) else { return Ok(None) };
    if !vm.classes.is_a(value, ClassId::NUMERIC) {
        return Err(vm.type_error(format!("a timeout must be a number of seconds or nil, not {}", vm.describe(value))));
    }
    match vm.to_float(value)? {
        seconds if seconds.is_nan() => Err(vm.argument_error("a timeout must not be NaN")),
        seconds => Ok(Moment::after_seconds(seconds)),
    }
}

fn earlier(first: Option<Moment>, second: Option<Moment>) -> Option<Moment> {
    first.into_iter().chain(second).min()
}

/// A private copy of an Array of Channels.
fn channel_list(vm: &Vm, value: Value, may_be_empty: bool) -> Result<Array> {
    let list = value.as_array().filter(|list| may_be_empty || !list.is_empty());
    let list = list.ok_or_else(|| {
        vm.type_error(format!("expected {} Array of Channels", if may_be_empty { "an" } else { "a non-empty" }))
    })?;
    list.to_vec(vm).into_iter().try_for_each(|item| channel(vm, item).map(drop))?;
    Ok(list.dup(vm))
}

/// Reads an absolute `Time.monotonic`.
fn deadline(vm: &Vm, value: Option<Value>) -> Result<Option<Moment>> {
    let Some(value) = value.and_then(Value::present) else { return Ok(None) };
    let seconds = value.as_float().filter(|seconds| seconds.is_finite());
    seconds
        .map(|seconds| Some(Moment::from_monotonic(seconds)))
        .ok_or_else(|| vm.type_error("a deadline must be a finite Float or nil"))
}

fn select(vm: &mut Vm, call: &Call) -> Result {
    let offered = call.keyword(1).and_then(Value::present).map(|offered| vm.to_hash(offered)).transpose()?;
    let deadline = earlier(deadline(vm, call.get(1))?, timeout(vm, call.keyword(0))?);
    let list = channel_list(vm, call[0], offered.is_some_and(|offered| !offered.is_empty()))?;
    let mut cases = Cases::receive(list.len());
    for (out, value) in offered.map(|offered| offered.entries(vm)).unwrap_or_default() {
        channel(vm, out)?;
        cases.offers.push(Message::encode(vm, value, "value")?);
        list.push(vm, out)?;
    }
    Operation::new(list.value(), Form::Select).until(deadline).select(vm, cases)
}

fn select_send(vm: &mut Vm, call: &Call) -> Result {
    let (positional, timeout) = split_timeout(vm, call, 2, 3)?;
    let (list, deadline) = (channel_list(vm, call[0], false)?, deadline(vm, positional.get(2).copied())?);
    if list.to_vec(vm).into_iter().any(|item| channel(vm, item).is_ok_and(|channel| channel.capacity == 0)) {
        return Err(vm.type_error("select_send cannot send to a rendezvous channel"));
    }
    let cases = Cases::send(Message::encode(vm, call[1], "value")?);
    Operation::new(list.value(), Form::SelectSend).until(earlier(deadline, timeout)).select(vm, cases)
}

fn wait(vm: &mut Vm, call: &Call, hint: Hint) -> Result {
    let cancellations = call.get(0).map(|list| channel_list(vm, list, true)).transpose()?.map(|list| list.to_vec(vm));
    let hints: Vec<_> =
        cancellations.into_iter().flatten().map(|other| (other, Hint::Closed)).chain([(call.this, hint)]).collect();
    call::watch(vm, call.this, &hints, deadline(vm, call.get(1))?)
}

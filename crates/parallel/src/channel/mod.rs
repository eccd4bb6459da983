//! Channel's methods.

mod call;
mod protocol;

/// What the protocol is built on. The model checker supplies its own.
mod sync {
    pub use parking_lot::{Mutex, MutexGuard};
    pub use std::sync::Arc;
}

use crate::copier::Message;
use call::{Form, Operation};
use protocol::Hint;
use rutile_vm::Moment;
use rutile_vm::prelude::*;
use rutile_vm::sched::RemoteWaker;
use std::sync::Arc;

const MAX_CAPACITY: i64 = 1_000_000;

type Channel = protocol::Channel<Message, RemoteWaker>;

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
        .singleton_method("select", 1..=2, select)
        .singleton_method("select_send", 2..=3, select_send)
        .method("send", 1, |vm, call| send(vm, call, Form::Plain))
        .method("try_send", 1, |vm, call| send(vm, call, Form::Try))
        .method("receive", 0, |vm, call| Operation::new(call.this, Form::Plain).start(vm, None))
        .method("try_receive", 0, |vm, call| Operation::new(call.this, Form::Try).start(vm, None))
        .method("wait_readable", 0..=2, |vm, call| wait(vm, call, Hint::Readable))
        .method("wait_writable", 0..=2, |vm, call| wait(vm, call, Hint::Writable))
        .method("close", 0, |vm, call| touch(vm, call).map(|channel| channel.close()).and(Ok(call.this)))
        .method("closed?", 0, |vm, call| Ok(touch(vm, call)?.is_ready(Hint::Closed).into()))
        .method("size", 0, |vm, call| touch(vm, call).map(|channel| channel.buffered().min(channel.capacity).into()))
        .method("capacity", 0, |vm, call| Ok(channel(vm, call.this)?.capacity.into()))
        .method("==", 1, |vm, call| {
            Ok(channel(vm, call[0])
                .is_ok_and(|other| channel(vm, call.this).is_ok_and(|own| Arc::ptr_eq(own, other)))
                .into())
        })
        .method("hash", 0, |vm, call| Ok((Arc::as_ptr(channel(vm, call.this)?) as usize).into()))
        .alias("<<", "send")
        .alias("eql?", "==");
    boot.primitive("channel_next", 1, |vm, call| Operation::new(call[0], Form::Each).start(vm, None))
        .primitive("channel_ready?", 2, |vm, call| Ok(channel(vm, call[0])?.is_ready(hint_for(call[1])).into()))
        .primitive("watch_channels", 3, call::watch_with_descriptors);
}

#[inline]
fn channel(vm: &Vm, value: Value) -> Result<&Arc<Channel>> {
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
fn send(vm: &mut Vm, call: &Call, form: Form) -> Result {
    let message = Message::encode(vm, call[0], "value")?;
    Operation::new(call.this, form).start(vm, Some(message))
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
    let (list, deadline) = (channel_list(vm, call[0], false)?, deadline(vm, call.get(1))?);
    Operation { deadline, ..Operation::new(list.value(), Form::Select) }.start(vm, None)
}

fn select_send(vm: &mut Vm, call: &Call) -> Result {
    let (list, deadline) = (channel_list(vm, call[0], false)?, deadline(vm, call.get(2))?);
    if list.to_vec(vm).into_iter().any(|item| channel(vm, item).is_ok_and(|channel| channel.capacity == 0)) {
        return Err(vm.type_error("select_send cannot send to a rendezvous channel"));
    }
    let message = Message::encode(vm, call[1], "value")?;
    Operation { deadline, ..Operation::new(list.value(), Form::Select) }.start(vm, Some(message))
}

fn wait(vm: &mut Vm, call: &Call, hint: Hint) -> Result {
    let cancellations = call.get(0).map(|list| channel_list(vm, list, true)).transpose()?.map(|list| list.to_vec(vm));
    let hints: Vec<_> =
        cancellations.into_iter().flatten().map(|other| (other, Hint::Closed)).chain([(call.this, hint)]).collect();
    call::watch(vm, call.this, &hints, deadline(vm, call.get(1))?)
}

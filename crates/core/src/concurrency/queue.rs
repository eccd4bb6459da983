//! Queue and SizedQueue. A push wakes one waiter to try again; a waiter that leaves passes its turn on.

use super::sleep::timeout_deadline;
use rutile_vm::BlankCopy;
use rutile_vm::prelude::*;
use rutile_vm::sched::{Wait, WaitKind, WaitQueue, Wake};

const UNBOUNDED: usize = usize::MAX;
/// The `max` of a queue whose `initialize` has not run.
const UNINITIALIZED: usize = 0;

#[derive(Trace)]
struct Queue {
    items: Array,
    max: usize,
    is_closed: bool,
    poppers: WaitQueue,
    pushers: WaitQueue,
}

impl Payload for Queue {
    fn blank_copy(&self) -> Option<BlankCopy> {
        let build = if self.is_closed { build::<true> } else { build::<false> };
        Some(BlankCopy { contents: self.items.value(), setting: self.max as u64, build })
    }
}

fn build<const IS_CLOSED: bool>(heap: &Heap, class: ClassId, items: Value, max: u64) -> Value {
    let (items, (poppers, pushers)) = (items.as_array().unwrap_or_else(|| heap.array(&[])), Default::default());
    heap.new_data(class, Queue { items, max: max as usize, is_closed: IS_CLOSED, poppers, pushers }).value()
}

pub fn define(boot: &mut Boot) {
    let queue = boot.define_class(ClassId::THREAD, "Queue", ClassId::OBJECT);
    boot.class(queue)
        .allocator(|heap, class| build::<false>(heap, class, Value::NIL, UNINITIALIZED as u64))
        .private_method("initialize", 0..=1, initialize)
        .method("push", 1, |vm, call| try_push(vm, Wait::new(&PUSH, call.this).with(call[0]), Wake::Signalled))
        .keyword_method("pop", 0..=1, &["timeout"], pop)
        .method("close", 0, close)
        .method("clear", 0, clear)
        .method("closed?", 0, |vm, call| Ok(this(vm, call)?.is_closed.into()))
        .method("empty?", 0, |vm, call| Ok(this(vm, call)?.items.is_empty().into()))
        .method("length", 0, |vm, call| Ok(this(vm, call)?.items.len().into()))
        .method("num_waiting", 0, |vm, call| {
            this(vm, call).map(|queue| (queue.poppers.count() + queue.pushers.count()).into())
        })
        .method("freeze", 0, |vm, call| {
            vm.inspect(call.this).and_then(|shown| Err(vm.type_error(format!("cannot freeze {shown}"))))
        })
        .method("marshal_dump", 0, |vm, call| Err(vm.type_error(format!("can't dump {}", vm.class_name_of(call.this)))))
        .alias("<<", "push")
        .alias("enq", "push")
        .alias("shift", "pop")
        .alias("deq", "pop")
        .alias("size", "length");
    let sized = boot.define_class(ClassId::THREAD, "SizedQueue", queue);
    boot.class(sized)
        .private_method("initialize", 1, set_max)
        .keyword_method("push", 1..=2, &["timeout"], push)
        .method("max", 0, |vm, call| Ok(this(vm, call)?.max.into()))
        .method("max=", 1, set_max)
        .alias("<<", "push")
        .alias("enq", "push");
    let (queue, sized) = (boot.vm.class_value(queue), boot.vm.class_value(sized));
    boot.class(ClassId::OBJECT).constant("Queue", queue).constant("SizedQueue", sized);
}

fn this<'vm>(vm: &'vm Vm, call: &Call) -> Result<&'vm Queue> {
    let queue = call.data::<Queue>(vm)?.get(vm);
    if queue.max == UNINITIALIZED { Err(uninitialized(vm, call.this)) } else { Ok(queue) }
}

#[cold]
fn uninitialized(vm: &Vm, queue: Value) -> Unwind {
    vm.type_error(format!("{} not initialized", vm.default_to_s(queue)))
}

#[inline]
fn queue_of(vm: &Vm, wait: &Wait) -> Result<Data<Queue>> {
    wait.object(vm).as_data().ok_or_else(|| vm.type_error("not a queue"))
}

static POP: WaitKind = WaitKind { withdraw: pass_turn_on, ..WaitKind::new(try_pop) };
static PUSH: WaitKind = WaitKind { withdraw: pass_turn_on, ..WaitKind::new(try_push) };

fn pass_turn_on(vm: &mut Vm, wait: &Wait) -> bool {
    if let Ok(queue) = queue_of(vm, wait) {
        let Queue { items, max, .. } = *queue.get(vm);
        wake(vm, queue, items.len().min(1), usize::from(items.len() < max));
    }
    false
}

#[inline]
fn wake(vm: &mut Vm, queue: Data<Queue>, poppers: usize, pushers: usize) {
    for _ in 0..poppers {
        let Some(waiter) = queue.get_mut(vm).poppers.pop() else { break };
        vm.wake(waiter);
    }
    for _ in 0..pushers {
        let Some(waiter) = queue.get_mut(vm).pushers.pop() else { break };
        vm.wake(waiter);
    }
}

/// The wait for a call with these `non_block` and `timeout:` arguments, unless it must not wait.
fn plan(vm: &mut Vm, call: &Call, kind: &'static WaitKind, non_block: Option<Value>) -> Result<Option<Wait>> {
    let timeout: Value = call.keyword(0).into();
    if !timeout.is_nil() && !vm.classes.is_a(timeout, ClassId::NUMERIC) {
        return Err(vm.type_error(format!("no implicit conversion of {} into Float", vm.describe(timeout))));
    }
    if !non_block.is_some_and(Value::is_truthy) {
        return Ok(Some(Wait::new(kind, call.this).until(timeout_deadline(vm, timeout)?)));
    }
    if timeout.is_nil() { Ok(None) } else { Err(vm.argument_error("can't set a timeout if non_block is enabled")) }
}

fn has_expired(wait: &Wait, wake: Wake) -> bool {
    wake == Wake::TimedOut || wait.deadline.is_some_and(|deadline| deadline.remaining().is_zero())
}

fn pop(vm: &mut Vm, call: &Call) -> Result {
    if call.is_empty() && call.keyword(0).is_none() {
        return try_pop(vm, Wait::new(&POP, call.this), Wake::Signalled);
    }
    let wait = plan(vm, call, &POP, call.get(0))?;
    if wait.is_none() && this(vm, call)?.items.is_empty() {
        return Err(vm.thread_error("queue empty"));
    }
    try_pop(vm, wait.unwrap_or_else(|| Wait::new(&POP, call.this)), Wake::Signalled)
}

#[inline(always)]
fn try_pop(vm: &mut Vm, wait: Wait, woken: Wake) -> Result {
    let queue = queue_of(vm, &wait)?;
    let Queue { items, max, is_closed, .. } = *queue.get(vm);
    if let Some(item) = items.shift(vm)? {
        wake(vm, queue, 0, usize::from(max != UNBOUNDED && items.len() < max));
        return vm.announce_wakes().map(|()| item);
    }
    if max == UNINITIALIZED {
        return Err(uninitialized(vm, queue.value()));
    }
    if is_closed || has_expired(&wait, woken) {
        return Ok(Value::NIL);
    }
    let waiter = vm.waiter(&POP);
    queue.get_mut(vm).poppers.push(waiter);
    vm.park(wait)
}

fn push(vm: &mut Vm, call: &Call) -> Result {
    if call.len() == 1 && call.keyword(0).is_none() {
        return try_push(vm, Wait::new(&PUSH, call.this).with(call[0]), Wake::Signalled);
    }
    let (wait, queue) = (plan(vm, call, &PUSH, call.get(1))?, this(vm, call)?);
    if wait.is_none() && !queue.is_closed && queue.items.len() >= queue.max {
        return Err(vm.thread_error("queue full"));
    }
    try_push(vm, wait.unwrap_or_else(|| Wait::new(&PUSH, call.this)).with(call[0]), Wake::Signalled)
}

#[inline(always)]
fn try_push(vm: &mut Vm, wait: Wait, woken: Wake) -> Result {
    let queue = queue_of(vm, &wait)?;
    let Queue { items, max, is_closed, .. } = *queue.get(vm);
    if is_closed {
        return Err(vm.error(ClassId::CLOSED_QUEUE_ERROR, "queue closed"));
    }
    if items.len() < max {
        items.push(vm, wait.extra(vm))?;
        wake(vm, queue, 1, 0);
        return vm.announce_wakes().map(|()| queue.value());
    }
    if max == UNINITIALIZED {
        return Err(uninitialized(vm, queue.value()));
    }
    if has_expired(&wait, woken) {
        return Ok(Value::NIL);
    }
    let waiter = vm.waiter(&PUSH);
    queue.get_mut(vm).pushers.push(waiter);
    vm.park(wait)
}

fn initialize(vm: &mut Vm, call: &Call) -> Result {
    call.data::<Queue>(vm)?.get_mut(vm).max = UNBOUNDED;
    if let Some(source) = call.get(0) {
        let converted =
            if source.as_array().is_some() { Some(source) } else { vm.try_call(source, sym!("to_a"), &[])? };
        let Some(items) = converted.and_then(Value::as_array) else {
            let class = vm.describe(source);
            let detail = converted.map(|other| format!(" ({class}#to_a gives {})", vm.class_name_of(other)));
            return Err(vm.type_error(format!("can't convert {class} into Array{}", detail.unwrap_or_default())));
        };
        this(vm, call)?.items.concat(vm, items)?;
    }
    Ok(call.this)
}

fn set_max(vm: &mut Vm, call: &Call) -> Result {
    let max = usize::try_from(vm.to_int(call[0])?)
        .ok()
        .filter(|&max| max > 0)
        .ok_or_else(|| vm.argument_error("queue size must be positive"))?;
    call.data::<Queue>(vm)?.get_mut(vm).max = max;
    wake(vm, call.data(vm)?, 0, max.saturating_sub(this(vm, call)?.items.len()));
    vm.announce_wakes().map(|()| call[0])
}

fn close(vm: &mut Vm, call: &Call) -> Result {
    call.data::<Queue>(vm)?.get_mut(vm).is_closed = true;
    wake(vm, call.data(vm)?, usize::MAX, usize::MAX);
    vm.announce_wakes().map(|()| call.this)
}

fn clear(vm: &mut Vm, call: &Call) -> Result {
    this(vm, call)?.items.truncate(vm, 0)?;
    wake(vm, call.data(vm)?, 0, usize::MAX);
    vm.announce_wakes().map(|()| call.this)
}

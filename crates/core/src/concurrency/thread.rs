//! Thread: what touches the scheduler. The rest is in `thread.rb`.

use super::sleep::timeout_deadline;
use rutile_vm::prelude::*;
use rutile_vm::sched::{Interrupt, Thread, ThreadState, Timing, Wait, WaitKind, Wake};

macro_rules! attribute {
    ($class:expr, $name:literal, $field:ident) => {
        $class.method($name, 0, |vm, call| Ok(call.data::<Thread>(vm)?.get(vm).$field.into())).method(
            concat!($name, "="),
            1,
            |vm, call| {
                call.data::<Thread>(vm)?.get_mut(vm).$field = call[0].is_truthy();
                Ok(call[0])
            },
        )
    };
}

/// Declares `Primitive.NAME(thread)` and `Primitive.NAME(thread, value)` for a field that holds any value.
macro_rules! held_field {
    ($boot:expr, $name:literal, $field:ident) => {
        $boot.primitive($name, Frameless(1..=2), |vm, call| {
            let thread = thread_argument(vm, call[0])?;
            if let Some(value) = call.get(1) {
                thread.get_mut(vm).$field = Held::new(value);
            }
            Ok(thread.get(vm).$field.get(vm))
        })
    };
}

pub fn define(boot: &mut Boot) {
    let mut class = boot.class(ClassId::THREAD);
    class
        .singleton_method("new", 0.., new)
        .singleton_method("start", 0.., start)
        .singleton_method("fork", 0.., start)
        .singleton_method("current", Frameless(0), |vm, _| Ok(vm.current_thread().into()))
        .singleton_method("main", 0, |vm, _| Ok(vm.main_thread().into()))
        .singleton_method("list", 0, |vm, _| {
            Ok(vm.array(&vm.threads().into_iter().map(Data::value).collect::<Vec<_>>()).into())
        })
        .singleton_method("pass", 0, |vm, _| vm.pass())
        .singleton_method("ignore_deadlock", 0, |vm, _| Ok((*vm.ignores_deadlock()).into()))
        .singleton_method("ignore_deadlock=", 1, ignore_deadlock)
        .private_method("initialize", 0.., initialize)
        .method("join", 0..=1, join)
        .method("value", 0, |vm, call| {
            await_end(vm, Wait::new(&JOIN, call.data::<Thread>(vm)?).with(true), Wake::Interrupted)
        })
        .method("alive?", 0, |vm, call| Ok((!seems_dead(vm, call.data(vm)?)).into()))
        .method("stop?", 0, |vm, call| {
            let thread = call.data::<Thread>(vm)?;
            Ok((thread.get(vm).state == ThreadState::Dead || vm.seems_asleep(thread)).into())
        })
        .method("status", 0, status)
        .method("[]", Frameless(1), |vm, call| {
            let (key, fiber) = (vm.to_sym(call[0])?, call.data::<Thread>(vm)?.get(vm).fiber());
            let Some(locals) = fiber.get(vm).locals.get(vm).as_hash() else { return Ok(Value::NIL) };
            Ok(locals.get(vm, key.into())?.into())
        })
        .method("priority", 0, |vm, call| Ok(i32::from(call.data::<Thread>(vm)?.get(vm).priority).into()))
        .method("priority=", 1, set_priority)
        .method("wakeup", 0, wakeup)
        .method("kill", 0, kill)
        .alias("terminate", "kill")
        .alias("exit", "kill");
    attribute!(class, "report_on_exception", reports_exception);
    attribute!(class, "abort_on_exception", aborts_on_exception);
    held_field!(boot, "thread_name", name);
    held_field!(boot, "thread_group", group);
    held_field!(boot, "thread_variables", variables);
    held_field!(boot, "thread_scheduler", fiber_scheduler);
    held_field!(boot, "thread_result", result);
    boot.primitive("thread_fiber", 1, |vm, call| Ok(thread_argument(vm, call[0])?.get(vm).fiber().into()))
        .primitive("thread_root_fiber", 1, |vm, call| Ok(thread_argument(vm, call[0])?.get(vm).root_fiber().into()))
        .primitive("thread_started?", 1, |vm, call| {
            Ok((thread_argument(vm, call[0])?.get(vm).state != ThreadState::Uninitialized).into())
        })
        .primitive("thread_waits_for_ever?", 1, |vm, call| {
            Ok(vm.wait_of(thread_argument(vm, call[0])?).is_some_and(|(wait, _)| wait.deadline.is_none()).into())
        })
        .primitive("set_atomic", 1, |vm, call| Ok(vm.set_atomic(call[0].is_truthy()).into()))
        .primitive("blocking_point", 0, |vm, _| vm.blocking_point().map(Into::into))
        .primitive("in_finalizer?", 0, |vm, _| Ok(vm.current_thread().get(vm).is_in_finalizer().into()))
        .primitive("os_thread_id", 0, |_, _| Ok(rustix::thread::gettid().as_raw_nonzero().get().into()))
        .primitive("thread_count", 0, |vm, _| Ok(vm.thread_count().into()))
        .primitive("refuse_new_threads", 0, |vm, _| {
            Ok(std::mem::replace(&mut vm.main_thread().get_mut(vm).is_winding_down, true).into())
        })
        .primitive("thread_fail", 2, fail)
        .primitive("thread_interrupt", 2, interrupt)
        .primitive("thread_pending", 1, pending)
        .primitive("thread_await", 1, |vm, call| {
            await_end(vm, Wait::new(&JOIN, thread_argument(vm, call[0])?).with(false), Wake::Interrupted)
        })
        .primitive("push_interrupt_mask", 1, push_mask)
        .primitive("pop_interrupt_mask", 0, |vm, _| Ok(vm.current_thread().get_mut(vm).masks.pop().is_some().into()))
        .primitive("check_interrupts", 0, |vm, _| vm.check_interrupts().map(Into::into));
}

fn thread_argument(vm: &Vm, value: Value) -> Result<Data<Thread>> {
    value
        .as_data()
        .ok_or_else(|| vm.type_error(format!("wrong argument type {} (expected VM/thread)", vm.describe(value))))
}

/// The main thread has ended for the others by the time that it kills them.
fn seems_dead(vm: &Vm, thread: Data<Thread>) -> bool {
    thread.get(vm).state == ThreadState::Dead || thread.get(vm).is_winding_down && thread != vm.current_thread()
}

fn blank(vm: &mut Vm, call: &Call) -> Data<Thread> {
    vm.new_thread(call.this.as_class().unwrap_or(ClassId::THREAD))
}

fn new(vm: &mut Vm, call: &Call) -> Result {
    let is_plain = vm.has_builtin_method(call.this.as_class().unwrap_or(ClassId::THREAD), sym!("initialize"));
    if is_plain && call.block.is_none() && !call.is_empty() {
        return vm.tail_send(sym!("start_isolated"), &call.forward(Value::PRIMITIVE, 0), false);
    }
    let thread = blank(vm, call);
    if is_plain {
        return launch(vm, thread, call);
    }
    vm.call_with_args(sym!("initialize"), &call.forward(thread.value(), 0))?;
    if thread.get(vm).state == ThreadState::Uninitialized {
        return Err(
            vm.thread_error(format!("uninitialized thread - check '{}#initialize'", vm.class_name_of(thread.value())))
        );
    }
    Ok(thread.value())
}

fn start(vm: &mut Vm, call: &Call) -> Result {
    if call.block.is_none() {
        return Err(vm.argument_error("tried to create Proc object without a block"));
    }
    let thread = blank(vm, call);
    launch(vm, thread, call)
}

fn initialize(vm: &mut Vm, call: &Call) -> Result {
    launch(vm, call.data(vm)?, call)
}

fn launch(vm: &mut Vm, thread: Data<Thread>, call: &Call) -> Result {
    let block = call.block.ok_or_else(|| vm.thread_error("must be called with a block"))?;
    if thread.get(vm).state != ThreadState::Uninitialized {
        return Err(vm.thread_error("already initialized thread"));
    }
    let Thread { priority, group, ref masks, .. } = *vm.current_thread().get(vm);
    if !group.is_nil() && group.get(vm).is_frozen() {
        return Err(vm.thread_error("can't start a new thread (frozen thread group)"));
    }
    if vm.main_thread().get(vm).is_winding_down {
        return Err(vm.thread_error("can't alloc thread"));
    }
    let is_quiet = vm.ivar(Value::PRIMITIVE, sym!("threads_are_quiet")).is_truthy();
    let (masks, child) = (masks.clone(), thread.get_mut(vm));
    (child.priority, child.group, child.masks, child.reports_exception) = (priority, group, masks, !is_quiet);
    super::fiber::inherit_storage(vm, thread.get(vm).root_fiber());
    vm.start_thread(thread, vm.make_proc(block), call.args(), call.has_keywords);
    Ok(thread.value())
}

/// Its extra is nil for `join`, true for `value`, and false to wait whatever the outcome.
static JOIN: WaitKind = WaitKind::new(await_end);

fn join(vm: &mut Vm, call: &Call) -> Result {
    let mut limit: Value = call.get(0).into();
    if !limit.is_nil() && !vm.classes.is_a(limit, ClassId::NUMERIC) {
        limit = vm.to_float(limit).map(|seconds| vm.float(seconds))?;
    }
    let deadline = timeout_deadline(vm, limit)?;
    await_end(vm, Wait::new(&JOIN, call.data::<Thread>(vm)?).until(deadline), Wake::Interrupted)
}

fn await_end(vm: &mut Vm, wait: Wait, wake: Wake) -> Result {
    let thread = thread_argument(vm, wait.object(vm))?;
    match *thread.get(vm) {
        Thread { state: ThreadState::Dead, has_failed, result, .. } => match wait.extra(vm) {
            Value::FALSE => Ok(thread.value()),
            _ if has_failed => Err(vm.raise(result.get(vm))),
            Value::TRUE if vm.is_left_behind(thread.value()) => Err(killed(vm, thread)),
            Value::TRUE => Ok(result.get(vm)),
            _ => Ok(thread.value()),
        },
        _ if thread == vm.current_thread() => Err(vm.thread_error("Target thread must not be current thread")),
        _ if thread == vm.main_thread() => Err(vm.thread_error("Target thread must not be main thread")),
        _ if wake == Wake::TimedOut => Ok(Value::NIL),
        _ => {
            let waiter = vm.waiter(&JOIN);
            thread.get_mut(vm).joiners.push(waiter);
            if wait.deadline.is_none() {
                vm.watch_for_lock_cycle(thread.value(), waiter);
            }
            vm.park(wait)
        }
    }
}

fn status(vm: &mut Vm, call: &Call) -> Result {
    let thread = call.data::<Thread>(vm)?;
    let text = match thread.get(vm) {
        Thread { has_failed, .. } if seems_dead(vm, thread) => {
            return Ok(if *has_failed { Value::NIL } else { Value::FALSE });
        }
        _ if vm.seems_asleep(thread) => "sleep",
        Thread { is_killed: true, .. } if !vm.pending_interrupts(thread).contains(&None) => "aborting",
        _ => "run",
    };
    Ok(vm.ascii_string(text).into())
}

fn set_priority(vm: &mut Vm, call: &Call) -> Result {
    let priority = vm.to_int(call[0])?.clamp(-3, 3) as i8;
    call.data::<Thread>(vm)?.get_mut(vm).priority = priority;
    Ok(i32::from(priority).into())
}

fn ignore_deadlock(vm: &mut Vm, call: &Call) -> Result {
    *vm.ignores_deadlock() = call[0].is_truthy();
    Ok(call[0])
}

fn killed(vm: &Vm, thread: Data<Thread>) -> Unwind {
    vm.thread_error(format!("killed thread{}", vm.heap_note(thread.value())))
}

fn wakeup(vm: &mut Vm, call: &Call) -> Result {
    let thread = call.data::<Thread>(vm)?;
    if thread.get(vm).state == ThreadState::Dead {
        return Err(killed(vm, thread));
    }
    vm.wake_sleeper(thread.get(vm).fiber());
    Ok(call.this)
}

fn kill(vm: &mut Vm, call: &Call) -> Result {
    let thread = call.data::<Thread>(vm)?;
    if thread == vm.main_thread() && vm.is_main_heap() {
        return vm.tail_call(vm.class_value(ClassId::KERNEL), sym!("exit"), &[], None);
    }
    if thread.get(vm).is_killed {
        return Ok(call.this);
    }
    if thread == vm.current_thread() {
        return Err(vm.kill_current_thread());
    }
    vm.interrupt(thread, Interrupt::Kill);
    Ok(call.this)
}

/// Sets or, with nil, clears the exception that `join` raises.
fn fail(vm: &mut Vm, call: &Call) -> Result {
    let thread = thread_argument(vm, call[0])?.get_mut(vm);
    (thread.result, thread.has_failed) = (Held::new(call[1]), !call[1].is_nil());
    Ok(Value::NIL)
}

/// Raises an exception in a thread or, given nil, kills it even if it has been killed before.
fn interrupt(vm: &mut Vm, call: &Call) -> Result {
    let interrupt = call[1].present().map_or(Interrupt::Kill, |exception| Interrupt::Raise(Held::new(exception)));
    vm.interrupt(thread_argument(vm, call[0])?, interrupt);
    Ok(Value::NIL)
}

fn pending(vm: &mut Vm, call: &Call) -> Result {
    let pending = vm.pending_interrupts(thread_argument(vm, call[0])?);
    Ok(vm.array(&pending.into_iter().map(Value::from).collect::<Vec<_>>()).into())
}

fn push_mask(vm: &mut Vm, call: &Call) -> Result {
    let mut mask = Vec::new();
    for (class, timing) in vm.to_hash(call[0])?.entries(vm) {
        let known = [
            (sym!("immediate"), Timing::Immediate),
            (sym!("on_blocking"), Timing::OnBlocking),
            (sym!("never"), Timing::Never),
        ];
        let timing = known
            .into_iter()
            .find(|&(name, _)| timing == name.into())
            .ok_or_else(|| vm.argument_error("unknown mask signature"))?;
        mask.extend(class.as_class().map(|class| (class, timing.1)));
    }
    vm.current_thread().get_mut(vm).masks.push(mask.into());
    Ok(Value::NIL)
}

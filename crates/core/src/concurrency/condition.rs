//! ConditionVariable. It lists fibers rather than waits, since a waiter may sleep in any object's `sleep`.

use super::mutex::mutex;
use rutile_vm::BlankCopy;
use rutile_vm::prelude::*;
use rutile_vm::sched::Fiber;
use std::collections::VecDeque;

#[derive(Default, Trace)]
struct Condition {
    /// In order of arrival, and so of their numbers.
    sleepers: VecDeque<Sleeper>,
    arrivals: usize,
}

#[derive(Trace)]
struct Sleeper {
    number: usize,
    fiber: Data<Fiber>,
    uses_scheduler: bool,
}

impl Payload for Condition {
    const STATE_CROSSES: bool = false;

    fn blank_copy(&self) -> Option<BlankCopy> {
        BlankCopy::of::<Self>()
    }
}

pub fn define(boot: &mut Boot) {
    let class = boot.define_class(ClassId::THREAD, "ConditionVariable", ClassId::OBJECT);
    boot.class(class)
        .allocator(|heap, class| heap.new_data(class, Condition::default()).value())
        .method("signal", 0, |vm, call| wake(vm, call, false))
        .method("broadcast", 0, |vm, call| wake(vm, call, true));
    boot.primitive("condition_enlist", Frameless(1), enlist)
        .primitive("condition_delist", Frameless(2), delist)
        // Its caller is about to wait, and nothing may run before that.
        .primitive("condition_enter", 2, |vm, call| {
            condition(vm, call[0])?;
            vm.unlock(mutex(vm, call[1])?)?;
            enlist(vm, call)
        })
        .primitive("condition_leave", 3, |vm, call| {
            delist(vm, call)?;
            vm.lock(mutex(vm, call[2])?, false)
        })
        .primitive("stock_mutex?", Frameless(1), |vm, call| {
            Ok((vm.class_of(call[0]) == ClassId::MUTEX && vm.is_builtin_method(call[0], sym!("sleep"))).into())
        });
}

#[inline]
fn condition(vm: &Vm, value: Value) -> Result<Data<Condition>> {
    value
        .as_data()
        .ok_or_else(|| vm.type_error(format!("wrong argument type {} (expected condvar)", vm.describe(value))))
}

fn enlist(vm: &mut Vm, call: &Call) -> Result {
    let (fiber, uses_scheduler) = (vm.current_fiber(), vm.fiber_scheduler().is_some());
    let condition = condition(vm, call[0])?.get_mut(vm);
    condition.arrivals += 1;
    condition.sleepers.push_back(Sleeper { number: condition.arrivals, fiber, uses_scheduler });
    Ok(condition.arrivals.into())
}

fn delist(vm: &mut Vm, call: &Call) -> Result {
    let (arrival, sleepers) = (vm.to_int(call[1])? as usize, &mut condition(vm, call[0])?.get_mut(vm).sleepers);
    if let Ok(index) = sleepers.binary_search_by_key(&arrival, |sleeper| sleeper.number) {
        sleepers.remove(index);
    }
    Ok(Value::NIL)
}

/// One that has stopped sleeping already does not use a signal up.
fn wake(vm: &mut Vm, call: &Call, all: bool) -> Result {
    let condition = call.data::<Condition>(vm)?;
    while let Some(Sleeper { fiber, uses_scheduler, .. }) = condition.get_mut(vm).sleepers.pop_front() {
        let was_asleep = if uses_scheduler { vm.wake_scheduled_sleeper(fiber) } else { vm.wake_sleeper(fiber) };
        if was_asleep && !all {
            break;
        }
    }
    vm.announce_wakes().map(|()| call.this)
}

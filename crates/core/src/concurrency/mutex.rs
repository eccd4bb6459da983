//! Mutex, and the lock of Monitor.

use rutile_vm::prelude::*;
use rutile_vm::sched::Mutex;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::MUTEX)
        .allocator(allocate)
        .method("lock", 0, |vm, call| lock(vm, call.this))
        .method("unlock", 0, |vm, call| unlock(vm, call.this))
        .method("try_lock", 0, |vm, call| Ok(vm.try_lock(call.data(vm)?).into()))
        .method("locked?", 0, |vm, call| Ok(call.data::<Mutex>(vm)?.get(vm).owner().is_some().into()))
        .method("owned?", 0, |vm, call| Ok(is_owned(vm, call.data(vm)?).into()));
    let monitor = boot.define_class(ClassId::OBJECT, "Monitor", ClassId::OBJECT);
    boot.class(monitor)
        .allocator(allocate)
        .method("enter", 0, |vm, call| enter(vm, call.this))
        .method("exit", 0, |vm, call| exit(vm, call.this))
        .method("try_enter", 0, try_enter)
        .method("mon_locked?", 0, |vm, call| Ok(call.data::<Mutex>(vm)?.get(vm).owner().is_some().into()))
        .method("mon_owned?", 0, |vm, call| Ok(is_owned(vm, call.data(vm)?).into()))
        .method("mon_check_owner", 0, |vm, call| owned_monitor(vm, call.this).map(|_| Value::NIL));
    boot.primitive("lock", 1, |vm, call| lock(vm, call[0]))
        // These two give false where the others have more to do, and cost compiled code much less.
        .primitive("lock_quietly", Frameless(1), |vm, call| {
            Ok((!vm.current_thread().get(vm).in_trap && vm.try_lock(mutex(vm, call[0])?)).into())
        })
        .primitive("unlock_quietly", Frameless(1), |vm, call| {
            let mutex = mutex(vm, call[0])?;
            Ok((mutex.get(vm).depth == 0 && vm.unlock_quietly(mutex)).into())
        })
        .primitive("unlock", 1, |vm, call| unlock(vm, call[0]))
        // Its caller is about to wait, and nothing may run before that.
        .primitive("unlock_to_sleep", 1, |vm, call| vm.unlock(mutex(vm, call[0])?).map(Into::into))
        .primitive("relock", 1, |vm, call| vm.lock(mutex(vm, call[0])?, false))
        .primitive("monitor_enter", 1, |vm, call| enter(vm, call[0]))
        .primitive("monitor_exit", 1, |vm, call| exit(vm, call[0]))
        .primitive("monitor_depth", 2, swap_depth);
}

fn allocate(heap: &Heap, class: ClassId) -> Value {
    heap.new_data(class, Mutex::default()).value()
}

#[inline]
pub(super) fn mutex(vm: &Vm, value: Value) -> Result<Data<Mutex>> {
    value.as_data().ok_or_else(|| vm.type_error(format!("wrong argument type {} (expected mutex)", vm.describe(value))))
}

fn is_owned(vm: &Vm, mutex: Data<Mutex>) -> bool {
    mutex.get(vm).owner() == Some(vm.current_fiber())
}

fn lock(vm: &mut Vm, value: Value) -> Result {
    if vm.current_thread().get(vm).in_trap {
        return Err(vm.thread_error("can't be called from trap context"));
    }
    vm.lock(mutex(vm, value)?, true)
}

fn unlock(vm: &mut Vm, value: Value) -> Result {
    vm.unlock(mutex(vm, value)?)?;
    vm.announce_wakes().map(|()| value)
}

/// A Monitor's depth counts the entries after the first.
fn enter(vm: &mut Vm, value: Value) -> Result {
    let monitor = mutex(vm, value)?;
    if !is_owned(vm, monitor) {
        return lock(vm, value);
    }
    monitor.get_mut(vm).depth += 1;
    Ok(value)
}

fn try_enter(vm: &mut Vm, call: &Call) -> Result {
    let monitor = call.data::<Mutex>(vm)?;
    if is_owned(vm, monitor) { enter(vm, call.this).and(Ok(Value::TRUE)) } else { Ok(vm.try_lock(monitor).into()) }
}

fn owned_monitor(vm: &Vm, value: Value) -> Result<Data<Mutex>> {
    Some(mutex(vm, value)?)
        .filter(|&monitor| is_owned(vm, monitor))
        .ok_or_else(|| vm.thread_error("current thread not owner"))
}

fn exit(vm: &mut Vm, value: Value) -> Result {
    match &mut owned_monitor(vm, value)?.get_mut(vm).depth {
        0 => _ = unlock(vm, value)?,
        depth => *depth -= 1,
    }
    Ok(Value::NIL)
}

fn swap_depth(vm: &mut Vm, call: &Call) -> Result {
    let depth = vm.to_int(call[1])? as u32;
    Ok(std::mem::replace(&mut owned_monitor(vm, call[0])?.get_mut(vm).depth, depth).into())
}

//! Primitives for the fiber scheduler interface, and for `Rutile::FiberScheduler`.

use super::sleep::timeout_deadline;
use crate::system::{int, list};
use rutile_vm::prelude::*;
use rutile_vm::sched::{Reactor, Wait, WaitKind};

/// A wait that a Proc carries out by calling a hook, so that guards apply to it.
static HOOK: WaitKind = WaitKind::new(|_, _, _| Ok(Value::NIL));

pub fn define(boot: &mut Boot) {
    boot.primitive("announce_wakes", 0, |vm, _| vm.announce_wakes().map(Into::into))
        .primitive("finish_scheduled_wait", 1, |vm, call| vm.finish_scheduled_wait(call[0]))
        .primitive("abandon_scheduled_wait", 1, |vm, call| vm.abandon_scheduled_wait(call[0]).map(Into::into))
        .primitive("fiber_woken?", 1, |vm, call| Ok(call[0].as_data().is_some_and(|fiber| vm.is_woken(fiber)).into()))
        .primitive("guarded?", 0, |vm, _| Ok(vm.is_guarded().into()))
        .primitive("park_in_hook", 2, |vm, call| {
            let deadline = timeout_deadline(vm, call[1])?;
            vm.park(Wait::new(&HOOK, call[0]).until(deadline))
        })
        .primitive("await_operation", 1, |vm, call| vm.await_operation(call[0]))
        .primitive("retract_operation", 1, |vm, call| Ok(vm.retract_operation(call[0]).into()))
        .primitive("finish_operation", 1, |vm, call| vm.finish_operation(call[0]));
    boot.primitive("reactor_new", 0, |vm, _| Ok(vm.new_data(ClassId::INTERNAL, Reactor::default()).into()))
        .primitive("reactor_open", 2, |vm, call| {
            let (reactor, deadline) = (reactor(vm, call)?, timeout_deadline(vm, call[1])?);
            let wait = vm.open_reactor_wait(reactor, deadline);
            Ok(vm.uint(wait))
        })
        .primitive("reactor_watch", 4, |vm, call| {
            let interest = Interest::from_bits(vm.to_int(call[3])?);
            vm.watch_descriptor(reactor(vm, call)?, int(call[1]) as u64, int(call[2]) as i32, interest).map(Into::into)
        })
        .primitive("reactor_end", 2, |vm, call| {
            vm.end_reactor_wait(reactor(vm, call)?, int(call[1]) as u64, UNBLOCKED);
            Ok(Value::NIL)
        })
        .primitive("reactor_forget", 2, |vm, call| {
            Ok(reactor(vm, call)?.get_mut(vm).forget(int(call[1]) as u64).into())
        })
        .primitive("reactor_turn", 1, |vm, call| vm.turn_reactor(reactor(vm, call)?))
        .primitive("reactor_take", 1, |vm, call| {
            let ended = reactor(vm, call)?.get_mut(vm).take_ended();
            Ok(ended.map(|(wait, events)| list(vm, [vm.uint(wait), events.into()])).into())
        });
}

/// An event that no descriptor has.
const UNBLOCKED: u8 = 8;

fn reactor(vm: &Vm, call: &Call) -> Result<Data<Reactor>> {
    call[0].as_data().ok_or_else(|| vm.type_error("uninitialized scheduler"))
}

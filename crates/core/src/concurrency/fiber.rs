//! Fiber: what touches the scheduler. The rest is in `fiber.rb`.

use rutile_vm::prelude::*;
use rutile_vm::sched::{Fiber, FiberState, Handover};

/// Declares `Primitive.NAME(fiber)` and `Primitive.NAME(fiber, value)` for a field that holds any value.
macro_rules! held_field {
    ($boot:expr, $name:literal, $field:ident) => {
        $boot.primitive($name, Frameless(1..=2), |vm, call| {
            let fiber = fiber_argument(vm, call[0])?;
            if let Some(value) = call.get(1) {
                fiber.get_mut(vm).$field = Held::new(value);
            }
            Ok(fiber.get(vm).$field.get(vm))
        })
    };
}

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::FIBER)
        .allocator(|heap, class| heap.new_data(class, Fiber::default()).value())
        .singleton_method("current", Frameless(0), |vm, _| Ok(vm.current_fiber().into()))
        .singleton_method("yield", 0.., |vm, call| vm.yield_fiber(call.args()))
        .singleton_method("current_scheduler", 0, |vm, _| Ok(vm.fiber_scheduler().into()))
        .private_keyword_method("initialize", 0.., &["blocking", "storage", "pool"], initialize)
        .method("resume", 0.., |vm, call| vm.resume_fiber(call.data(vm)?, values(call)))
        .method("transfer", 0.., |vm, call| vm.transfer_to_fiber(call.data(vm)?, values(call)))
        .method("kill", 0, |vm, call| vm.tail_call(Value::PRIMITIVE, sym!("kill_fiber"), &[call.this], None))
        .method(
            "alive?",
            0,
            |vm, call| Ok((initialized(vm, call.this)?.get(vm).state != FiberState::Terminated).into()),
        )
        .method("blocking?", 0, |vm, call| Ok(call.data::<Fiber>(vm)?.get(vm).is_blocking.into()));
    held_field!(boot, "fiber_body", body);
    held_field!(boot, "fiber_locals", locals);
    held_field!(boot, "fiber_storage", storage);
    held_field!(boot, "fiber_outer_error", outer_error);
    boot.primitive("fiber_state", 1, state)
        .primitive("fiber_thread", 1, |vm, call| Ok(initialized(vm, call[0])?.get(vm).thread.into()))
        .primitive("fiber_backtrace", 1, |vm, call| Ok(vm.backtrace_of(fiber_argument(vm, call[0])?).into()))
        .primitive("fiber_throw", 2, throw)
        .primitive("set_fiber_blocking", 1, |vm, call| {
            Ok(std::mem::replace(&mut vm.current_fiber().get_mut(vm).is_blocking, call[0].is_truthy()).into())
        });
}

fn fiber_argument(vm: &Vm, value: Value) -> Result<Data<Fiber>> {
    value.as_data().ok_or_else(|| vm.type_error(format!("wrong argument type {} (expected fiber)", vm.describe(value))))
}

fn initialized(vm: &Vm, value: Value) -> Result<Data<Fiber>> {
    let fiber = fiber_argument(vm, value)?;
    fiber.get(vm).thread.map(|_| fiber).ok_or_else(|| vm.error(ClassId::FIBER_ERROR, "uninitialized Fiber"))
}

#[inline]
fn values<'a>(call: &Call<'a>) -> Handover<'a> {
    Handover::Values { values: call.args(), has_keywords: call.has_keywords }
}

pub(super) fn inherit_storage(vm: &mut Vm, fiber: Data<Fiber>) {
    if let Some(storage) = vm.current_fiber().get(vm).storage.get(vm).as_hash() {
        fiber.get_mut(vm).storage = Held::new(storage.dup(vm));
    }
}

fn initialize(vm: &mut Vm, call: &Call) -> Result {
    let block = call.block.ok_or_else(|| vm.argument_error("tried to create Proc object without a block"))?;
    let fiber = call.data::<Fiber>(vm)?;
    // A program has no way to make a pool.
    if let Some(pool) = call.keyword(2).and_then(Value::present) {
        return Err(vm.type_error(format!("wrong argument type {} (expected fiber_pool)", vm.describe(pool))));
    }
    match call.keyword(1) {
        None | Some(Value::TRUE) => inherit_storage(vm, fiber),
        Some(storage) => {
            fiber.get_mut(vm).storage =
                Held::new(vm.call(Value::PRIMITIVE, sym!("checked_fiber_storage"), &[storage])?)
        }
    }
    if fiber.get(vm).thread.is_some() {
        return Err(vm.runtime_error("cannot initialize twice"));
    }
    fiber.get_mut(vm).is_blocking = call.keyword(0).is_some_and(Value::is_truthy);
    vm.initialize_fiber(fiber, vm.make_proc(block));
    Ok(call.this)
}

fn state(vm: &mut Vm, call: &Call) -> Result {
    Ok(Value::from(match fiber_argument(vm, call[0])?.get(vm).state {
        FiberState::Created => sym!("created"),
        FiberState::Resumed => sym!("resumed"),
        FiberState::Suspended => sym!("suspended"),
        FiberState::Terminated => sym!("terminated"),
    }))
}

/// Raises an exception in the fiber or, given nil, kills it.
fn throw(vm: &mut Vm, call: &Call) -> Result {
    let fiber = initialized(vm, call[0])?;
    if call[1].is_nil() && fiber.get(vm).state == FiberState::Created {
        fiber.get_mut(vm).state = FiberState::Terminated;
        return Ok(Value::NIL);
    }
    vm.throw_into_fiber(fiber, call[1].present().map_or(Handover::Kill, Handover::Raise))
}

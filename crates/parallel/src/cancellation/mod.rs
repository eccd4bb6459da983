//! Cancellation sources and tokens. Guards and scopes are in `cancellation.rb`.

mod token;

use rutile_vm::Moment;
use rutile_vm::prelude::*;
use std::sync::Arc;
use token::{Reason, State};

/// Both a source and a token hold one.
#[derive(Clone, Trace)]
#[trace(skip)]
struct Handle(Arc<State>);

impl Payload for Handle {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

const TOKEN: &str = "Rutile::Cancellation::Token";
const CANCELLED: &str = "Rutile::Cancellation::Cancelled";

pub fn define(boot: &mut Boot) {
    let module = boot.define_module(ClassId::RUTILE, "Cancellation");
    let cancelled = boot.define_class(module, "Cancelled", ClassId::STANDARD_ERROR);
    boot.define_class(module, "DeadlineExceeded", cancelled);
    let [source, token] = ["Source", "Token"].map(|name| boot.define_class(module, name, ClassId::OBJECT));
    for class in [source, token] {
        boot.class(class)
            .no_allocator()
            .method("==", 1, equals)
            .method("hash", 0, |vm, call| Ok((Arc::as_ptr(state(vm, call.this)?) as usize).into()))
            .alias("eql?", "==");
    }
    boot.class(source)
        .singleton_method("new", 0..=2, new_source)
        .method("token", 0, |vm, call| {
            vm.class_at(TOKEN).and_then(|class| Ok(vm.new_data(class, Handle(state(vm, call.this)?.clone())).into()))
        })
        .method("cancel", 0, |vm, call| touch(vm, call).map(|state| state.cancel()).map(Into::into));
    boot.class(token)
        .method("cancelled?", 0, |vm, call| Ok(touch(vm, call)?.reason().is_some().into()))
        .method("deadline", 0, |vm, call| {
            Ok(state(vm, call.this)?.deadline.map(|(_, seconds)| vm.float(seconds)).into())
        })
        .method("checkpoint", 0, checkpoint);
    boot.primitive("push_guard", 1, push_guard).primitive("pop_guard", 0, pop_guard).primitive(
        "cancelled_by_own_source?",
        1,
        |vm, call| Ok((state(vm, call[0])?.reason() == Some(Reason::Asked)).into()),
    );
}

fn state(vm: &Vm, value: Value) -> Result<&Arc<State>> {
    let handle = value.as_data::<Handle>().map(|handle| &handle.get(vm).0);
    handle.ok_or_else(|| {
        vm.type_error(format!("wrong argument type {} (expected a cancellation token)", vm.describe(value)))
    })
}

fn touch<'vm>(vm: &'vm mut Vm, call: &Call) -> Result<&'vm Arc<State>> {
    vm.let_other_heaps_run();
    state(vm, call.this)
}

fn equals(vm: &mut Vm, call: &Call) -> Result {
    let is_same_kind = vm.classes.real_class(call.this) == vm.classes.real_class(call[0]);
    Ok((is_same_kind && Arc::ptr_eq(state(vm, call.this)?, state(vm, call[0])?)).into())
}

fn new_source(vm: &mut Vm, call: &Call) -> Result {
    let parent = call.get(0).and_then(Value::present).map(|parent| state(vm, parent).cloned()).transpose()?;
    let deadline = call.get(1).and_then(Value::present).map(|timeout| deadline(vm, timeout)).transpose()?;
    Ok(vm.new_data(call.this.as_class().unwrap_or(ClassId::OBJECT), Handle(State::new(parent, deadline))).into())
}

fn deadline(vm: &mut Vm, timeout: Value) -> Result<(Moment, f64)> {
    let seconds = vm.classes.is_a(timeout, ClassId::NUMERIC).then(|| vm.to_float(timeout).ok()).flatten();
    let seconds = seconds.filter(|seconds| seconds.is_finite() && *seconds >= 0.0);
    let at = Moment::now().as_monotonic()
        + seconds.ok_or_else(|| vm.argument_error("the timeout must be a finite, non-negative number of seconds"))?;
    Ok((if seconds == Some(0.0) { Moment::now() } else { Moment::from_monotonic(at) }, at))
}

fn checkpoint(vm: &mut Vm, call: &Call) -> Result {
    match state(vm, call.this)?.reason() {
        None => Ok(Value::NIL),
        Some(Reason::Deadline) => {
            Err(crate::error(vm, "Rutile::Cancellation::DeadlineExceeded", "the deadline has passed"))
        }
        Some(_) => Err(crate::error(vm, CANCELLED, "cancelled")),
    }
}

/// Given nil, it shields waits from the guards around it.
fn push_guard(vm: &mut Vm, call: &Call) -> Result {
    let state = call[0].present().map(|token| state(vm, token).map(|state| state.clone() as _)).transpose()?;
    // A shield, which every finalizer runs under, never raises.
    let cancelled = if state.is_some() { vm.class_at(CANCELLED)? } else { ClassId::EXCEPTION };
    vm.push_guard(call[0], state, cancelled);
    Ok(Value::NIL)
}

fn pop_guard(vm: &mut Vm, _: &Call) -> Result {
    vm.pop_guard();
    Ok(Value::NIL)
}

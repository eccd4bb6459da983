//! Isolated Procs: cut off from the scopes around them, with their own copies of the variables that they read.

use super::shareable::is_shareable;
use crate::sharing::parts::Closure;
use rutile_vm::prelude::*;
use rutile_vm::{Env, Proc};

pub fn define(boot: &mut Boot, ractor: ClassId) {
    boot.class(ractor)
        .singleton_keyword_method("shareable_proc", 0, &["self"], |vm, call| shareable_copy(vm, call, Vm::make_proc))
        .singleton_keyword_method("shareable_lambda", 0, &["self"], |vm, call| {
            shareable_copy(vm, call, Vm::make_lambda)
        });
    // Takes a new Ractor's block, and the Ractor.
    boot.primitive("ractor_body", 2, |vm, call| {
        let Some(closure) = written_closure(vm, call[0]) else { return Ok(call[0]) };
        if !closure.scopes[0].is_isolated() {
            refuse_outer_uses(vm, &closure, &closure.captures.variables, "isolate a Proc")?;
        }
        Ok(vm.new_data(ClassId::PROC, isolated(vm, &closure, call[1])).value())
    });
}

fn shareable_copy(vm: &mut Vm, call: &Call, make: fn(&Vm, Block) -> Value) -> Result {
    let block = call.block.ok_or_else(|| vm.argument_error("tried to create Proc object without a block"))?;
    let (original, this) = (make(vm, block), call.keyword(0).into());
    if !is_shareable(vm, this) {
        let shown = vm.inspect(this)?;
        return Err(crate::error(vm, "Ractor::IsolationError", format!("self should be shareable: {shown}")));
    }
    let body = match written_closure(vm, original) {
        Some(closure) => check_variables(vm, &closure).map(|()| isolated(vm, &closure, this))?,
        None if is_isolated(vm, original) => *original.as_proc().expect("a block makes a Proc").get(vm),
        None => return Err(unshareable_self(vm, original)),
    };
    let copy = vm.new_data(ClassId::PROC, body).value();
    vm.ivars(original).into_iter().for_each(|(name, value)| vm.init_ivar(copy, name, value));
    vm.freeze(copy);
    Ok(copy)
}

fn unshareable_self(vm: &mut Vm, callable: Value) -> Unwind {
    vm.inspect(callable).map_or_else(std::convert::identity, |shown| {
        crate::error(vm, "Ractor::IsolationError", format!("Proc's self is not shareable: {shown}"))
    })
}

/// `None` for a Symbol's Proc, and for one that the core made, which cross as they are.
fn written_closure(vm: &Vm, value: Value) -> Option<Closure> {
    Closure::of(vm, value).filter(|closure| !closure.code.source.builtin)
}

/// For a Proc that the core made: the receiver of its method, or nil if it has none.
pub fn bound_receiver(vm: &Vm, value: Value) -> Option<Value> {
    let is_builtin = value.as_proc()?.get(vm).code().is_none_or(|code| code.source.builtin);
    is_builtin.then(|| vm.ivar(vm.ivar(value, sym!("method")), sym!("receiver")))
}

pub fn is_isolated(vm: &Vm, value: Value) -> bool {
    match bound_receiver(vm, value) {
        Some(receiver) => is_shareable(vm, receiver),
        None => value.as_proc().and_then(|callable| callable.get(vm).env(vm)).is_some_and(Env::is_isolated),
    }
}

pub fn isolate_in_place(vm: &mut Vm, value: Value) -> Result<()> {
    let closure = written_closure(vm, value).filter(|closure| is_shareable(vm, closure.scopes[0].this(vm)));
    let Some((closure, callable)) = closure.zip(value.as_proc()) else { return Err(unshareable_self(vm, value)) };
    check_variables(vm, &closure)?;
    *callable.get_mut(vm) = isolated(vm, &closure, closure.scopes[0].this(vm));
    Ok(())
}

fn refuse_outer_uses(vm: &Vm, closure: &Closure, variables: &[(usize, usize)], action: &str) -> Result<()> {
    let mut names: Vec<_> = variables.iter().map(|&variable| closure.name_of(vm, variable).to_string()).collect();
    names.dedup();
    let reason = match names[..] {
        [] if closure.captures.uses_block() => "uses 'yield'".to_owned(),
        [] => return Ok(()),
        _ => format!("accesses outer variables ({})", names.join(", ")),
    };
    Err(vm.argument_error(format!("can not {action} because it {reason}.")))
}

fn check_variables(vm: &mut Vm, closure: &Closure) -> Result<()> {
    refuse_outer_uses(vm, closure, &closure.captures.assigned, "make a Proc shareable")?;
    let mut variables = closure.captures.variables.iter().copied();
    let Some(variable) = variables.find(|&variable| !is_shareable(vm, closure.value_of(vm, variable))) else {
        return Ok(());
    };
    let (name, shown) = (closure.name_of(vm, variable), vm.inspect(closure.value_of(vm, variable))?);
    let message =
        format!("cannot make a shareable Proc because it can refer unshareable object {shown} from variable '{name}'");
    Err(crate::error(vm, "Ractor::IsolationError", message))
}

/// The scopes keep their code, so that `eval` knows which names are out of its reach.
fn isolated(vm: &Vm, closure: &Closure, this: Value) -> Proc {
    let mut scopes: Vec<Env> = Vec::new();
    for original in closure.scopes.iter().rev() {
        scopes.push(vm.new_env(&original.code(vm), this, original.context(vm), scopes.last().copied()));
    }
    scopes.reverse();
    for &(depth, register) in &closure.captures.variables {
        scopes[depth - 1].set_local(vm, register, closure.value_of(vm, (depth, register)));
    }
    scopes[0].isolate();
    Proc::for_code(vm, &closure.code, scopes[0], closure.is_lambda)
}

//! What `defined?` asks.

use super::{class_variable_scope, constant_scope};
use crate::module::{class_variables, constants};
use crate::support::scopes::{calling_context, lexical_scope};
use rutile_vm::class::{ConstantSearch, Visibility};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("constant_defined?", 2, constant)
        .primitive("call_defined?", 2..=3, method)
        .primitive("super_defined?", 0, super_method)
        .primitive("ivar_defined?", Frameless(2), |vm, call| {
            let name = vm.to_sym(call[1])?;
            Ok(vm.find_ivar(call[0], name).is_some().into())
        })
        .primitive("global_defined?", 1, |vm, call| {
            Ok(call[0].as_sym().is_some_and(|name| vm.is_global_defined(name)).into())
        })
        .primitive("class_variable_set?", 1, |vm, call| {
            let (class, name) = (class_variable_scope(vm).unwrap_or(ClassId::OBJECT), vm.to_sym(call[0])?);
            Ok(class_variables::is_defined(vm, class, name).into())
        });
}

fn constant(vm: &mut Vm, call: &Call) -> Result {
    let name = vm.to_sym(call[1])?;
    if call[0] == Value::PRIMITIVE {
        let lexical = lexical_scope(vm);
        return Ok(constants::locate(vm, ConstantSearch::Lexical(&lexical), name)?.is_some().into());
    }
    let search = ConstantSearch::Scoped(constant_scope(vm, call[0])?);
    let constant = constants::locate(vm, search, name)?.and_then(|holder| vm.classes.definition(holder).constant(name));
    Ok(constant.is_some_and(|constant| !constant.private).into())
}

/// A third argument, the caller's `self`, means that the receiver is explicit.
fn method(vm: &mut Vm, call: &Call) -> Result {
    let (receiver, name) = (call[0], vm.to_sym(call[1])?);
    let Some(found) = vm.find_refined_method(vm.class_of(receiver), name, lexical_scope(vm).refinements()) else {
        return vm.has_method(receiver, name, call.get(2).is_none()).map(Value::from);
    };
    Ok(match (found.get(vm).visibility, call.get(2)) {
        (Visibility::Public, _) | (_, None) => Value::TRUE,
        (Visibility::Protected, Some(this)) => vm.classes.is_a(this, found.get(vm).owner).into(),
        (Visibility::Private, Some(_)) => Value::FALSE,
    })
}

fn super_method(vm: &mut Vm, _: &Call) -> Result {
    let (this, context) = (vm.caller().map(|caller| caller.this(vm)).into(), calling_context(vm));
    let Some(name) = context.get(vm).method.as_ref().map(|method| method.name) else { return Ok(Value::FALSE) };
    if vm.find_super_method(vm.class_of(this), context).is_some() {
        return Ok(Value::TRUE);
    }
    Ok(vm
        .try_call(this, sym!("respond_to_missing?"), &[name.into(), Value::TRUE])?
        .is_some_and(Value::is_truthy)
        .into())
}

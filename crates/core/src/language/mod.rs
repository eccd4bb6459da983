//! The primitives that the compiler calls for syntax with no instruction of its own.

mod defined;
mod opening;

use crate::module::{class_variables, constants, definitions};
use crate::support::scopes::{calling_context, lexical_scope, refined_method};
use rutile_vm::class::ClassKind;
use rutile_vm::prelude::*;

const OUTSIDE_REFINEMENT: &str = "not defined at the refinement, but at the outer class/module";

pub fn define(boot: &mut Boot) {
    defined::define(boot);
    opening::define(boot);
    boot.primitive("object_class", 0, |vm, _| Ok(vm.class_value(ClassId::OBJECT)))
        .primitive("lambda_literal", 0, |vm, call| Ok(call.block.map(|block| vm.make_lambda(block)).into()))
        .primitive("symbol_literal", 1, |vm, call| vm.tail_call(call[0], sym!("to_sym"), &[], None))
        .primitive("set_constant", 3, |vm, call| {
            let (class, name) = (constant_scope(vm, call[0])?, vm.to_sym(call[1])?);
            if call[0] == Value::PRIMITIVE && is_refinement(vm, class) {
                return assign_outside_refinement(vm, name, call[2]);
            }
            constants::assign(vm, class, name, call[2]).map(Value::from)
        })
        .primitive("class_variable", 1, |vm, call| {
            let name = vm.to_sym(call[0])?;
            class_variables::read(vm, class_variable_scope(vm)?, name)
        })
        .primitive("set_class_variable", 2, set_class_variable)
        .primitive("alias_keyword", 2, |vm, call| {
            let (class, alias, original) = (definee(vm)?, vm.to_sym(call[0])?, vm.to_sym(call[1])?);
            definitions::alias(vm, class, alias, original).map(Value::from)
        })
        .primitive("undef_keyword", 1, |vm, call| {
            let (class, name) = (definee(vm)?, vm.to_sym(call[0])?);
            definitions::undefine(vm, class, name).map(Value::from)
        })
        .primitive("alias_global", 2, |vm, call| {
            let (alias, original) = (vm.to_sym(call[0])?, vm.to_sym(call[1])?);
            vm.alias_global(alias, original);
            Ok(Value::NIL)
        })
        .primitive("splat_into_hash", 2, splat_into_hash)
        .primitive("ignore_return_value", 0, |vm, _| {
            vm.warn("argument of top-level return is ignored").map(Value::from)
        })
        .primitive("pattern_responds?", 2, |vm, call| {
            let name = vm.to_sym(call[1])?;
            Ok((refined_method(vm, call[0], name).is_some() || vm.responds_to(call[0], name)?).into())
        })
        .primitive("push_keywords", 2, |vm, call| {
            if !vm.to_hash(call[1])?.is_empty() {
                vm.to_ary(call[0])?.push(vm, call[1])?;
            }
            Ok(Value::NIL)
        })
        .primitive("standard_error?", 1, |vm, call| Ok(vm.classes.is_a(call[0], ClassId::STANDARD_ERROR).into()))
        .primitive("rescues?", 2, |vm, call| match call[0].as_class() {
            Some(_) => vm.tail_call(call[0], sym!("==="), &[call[1]], None),
            None => Err(vm.type_error("class or module required for rescue clause")),
        });
}

/// Where `def` would put a method.
fn definee(vm: &mut Vm) -> Result<ClassId> {
    Ok(vm.definition_scope(calling_context(vm))?.definee())
}

/// The compiler passes `Primitive` itself for a constant with no `::`.
fn constant_scope(vm: &mut Vm, scope: Value) -> Result<ClassId> {
    match scope.as_class() {
        Some(class) => Ok(class),
        None if scope == Value::PRIMITIVE => Ok(lexical_scope(vm).constant_base()),
        None => {
            let shown = vm.inspect(scope)?;
            Err(vm.type_error(format!("{shown} is not a class/module")))
        }
    }
}

fn assign_outside_refinement(vm: &mut Vm, name: Sym, value: Value) -> Result {
    let class = lexical_scope(vm).nesting().find(|&class| !is_refinement(vm, class));
    vm.warn(OUTSIDE_REFINEMENT)?;
    constants::assign(vm, class.unwrap_or(ClassId::OBJECT), name, value).map(Value::from)
}

fn is_refinement(vm: &Vm, class: ClassId) -> bool {
    matches!(vm.classes.definition(class).kind, ClassKind::Refinement(_))
}

fn class_variable_scope(vm: &Vm) -> Result<ClassId> {
    let class = vm.class_variable_scope(calling_context(vm));
    class.ok_or_else(|| vm.runtime_error("class variable access from toplevel"))
}

fn set_class_variable(vm: &mut Vm, call: &Call) -> Result {
    let (class, name) = (class_variable_scope(vm)?, vm.to_sym(call[0])?);
    if is_refinement(vm, lexical_scope(vm).constant_base()) {
        vm.warn(OUTSIDE_REFINEMENT)?;
    }
    vm.set_class_variable(class, name, call[1]).map(Value::from)
}

fn splat_into_hash(vm: &mut Vm, call: &Call) -> Result {
    if !call[1].is_nil() {
        let (hash, more) = (vm.to_hash(call[0])?, vm.to_hash(call[1])?);
        more.entries(vm).into_iter().try_for_each(|(key, value)| hash.set(vm, key, value))?;
    }
    Ok(Value::NIL)
}

//! Module, Class and Refinement.

mod ancestry;
pub mod class;
pub mod class_variables;
pub mod constants;
pub mod definitions;
mod identity;
pub mod names;
pub mod refinements;
pub mod reflection;
pub mod visibility;

use rutile_compiler::code::SourceFile;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    ancestry::define(boot);
    class::define(boot);
    class_variables::define(boot);
    constants::define(boot);
    definitions::define(boot);
    identity::define(boot);
    refinements::define(boot);
    reflection::define(boot);
    visibility::define(boot);
}

pub fn wrong_type(vm: &Vm, value: Value, expected: &str) -> Unwind {
    vm.type_error(format!("wrong argument type {} (expected {expected}){}", vm.describe(value), vm.heap_note(value)))
}

/// A class or module.
pub fn to_class(vm: &Vm, value: Value) -> Result<ClassId> {
    value.as_class().ok_or_else(|| wrong_type(vm, value, "Module"))
}

/// A module that is no class.
pub fn to_module(vm: &Vm, value: Value) -> Result<ClassId> {
    value
        .as_class()
        .filter(|&class| vm.class_def(class).is_module())
        .ok_or_else(|| wrong_type(vm, value, if value.as_class().is_some() { "module" } else { "Module" }))
}

/// An optional argument that defaults to true.
pub fn flag(call: &Call, index: usize) -> bool {
    call.get(index).is_none_or(Value::is_truthy)
}

pub fn class_list(vm: &Vm, classes: impl IntoIterator<Item = ClassId>) -> Value {
    vm.array(&classes.into_iter().map(|class| vm.class_value(class)).collect::<Vec<_>>()).into()
}

pub fn symbol_list(vm: &Vm, names: impl IntoIterator<Item = Sym>) -> Value {
    vm.array(&names.into_iter().map(Value::from).collect::<Vec<_>>()).into()
}

/// `[path, line]`, or nil for the core's own code.
pub fn source_location(vm: &Vm, source: &SourceFile, line: i32) -> Value {
    if source.builtin {
        Value::NIL
    } else {
        vm.array(&[vm.new_string(&source.path, Encoding::UTF_8).into(), line.into()]).into()
    }
}

/// Calls a hook such as `inherited`, unless it is still the core's, which does nothing.
pub fn run_hook(vm: &mut Vm, receiver: Value, hook: Sym, argument: Value) -> Result<()> {
    if vm.is_builtin_method(receiver, hook) { Ok(()) } else { vm.call(receiver, hook, &[argument]).map(drop) }
}

pub fn do_nothing(_: &mut Vm, _: &Call) -> Result {
    Ok(Value::NIL)
}

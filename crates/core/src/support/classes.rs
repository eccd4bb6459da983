//! Classes as arguments and results, and their hooks.

use rutile_vm::prelude::*;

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
        .filter(|&class| vm.classes.definition(class).is_module())
        .ok_or_else(|| wrong_type(vm, value, if value.as_class().is_some() { "module" } else { "Module" }))
}

pub fn class_list(vm: &Vm, classes: impl IntoIterator<Item = ClassId>) -> Value {
    vm.array(&classes.into_iter().map(|class| vm.class_value(class)).collect::<Vec<_>>()).into()
}

/// Calls a hook such as `inherited`, unless it is still the core's, which does nothing.
pub fn run_hook(vm: &mut Vm, receiver: Value, hook: Sym, argument: Value) -> Result<()> {
    if vm.is_builtin_method(receiver, hook) {
        return vm.report_spared_call(receiver, hook);
    }
    vm.call(receiver, hook, &[argument]).map(drop)
}

pub fn do_nothing(_: &mut Vm, _: &Call) -> Result {
    Ok(Value::NIL)
}

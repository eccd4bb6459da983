//! What both Module and the Method objects need to know about a method.

use rutile_compiler::code::Params;
use rutile_vm::Context;
use rutile_vm::class::MethodEntry;
use rutile_vm::prelude::*;

pub fn undefined_method(vm: &Vm, class: ClassId, name: Sym) -> Unwind {
    let noun = if vm.classes.definition(class).is_module() { "module" } else { "class" };
    vm.name_error(
        format!("undefined method '{name}' for {noun} '{}'", vm.class_name(class)),
        name,
        vm.class_value(class),
    )
}

/// A table entry for a method that has been found.
pub fn entry_of(vm: &Vm, method: Data<Context>) -> MethodEntry {
    method.get(vm).entry().expect("a context that lookup gave has a method")
}

pub fn can_forward_keywords(params: &Params) -> bool {
    params.rest && params.post == 0 && !params.accepts_keywords()
}

//! The primitives of the `objspace` library.

use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("memory_of", 1, |vm, call| Ok(vm.memory_of(call[0]).into()))
        .primitive("references_of", 1, |vm, call| {
            Ok(call[0].is_heap().then(|| vm.array(&vm.references_of(call[0]))).into())
        })
        .primitive("cell_address", 1, |vm, call| Ok(call[0].is_heap().then(|| vm.uint(call[0].bits())).into()))
        .primitive("trace_allocations", 1, |vm, call| {
            vm.trace_allocations(call[0].is_truthy());
            Ok(Value::NIL)
        })
        .primitive("forget_allocations", 0, |vm, _| {
            vm.forget_allocations();
            Ok(Value::NIL)
        })
        .primitive("allocation_site", 1, allocation_site);
}

/// Its path, line, class name, method name and generation; or nil.
fn allocation_site(vm: &mut Vm, call: &Call) -> Result {
    let Some(site) = vm.allocation_site(call[0]) else { return Ok(Value::NIL) };
    let [class, method] =
        [&site.class_name, &site.method_name].map(|name| name.as_ref().map(|name| vm.string(name)).into());
    let path = vm.new_string(&site.source.path, Encoding::UTF_8).into();
    Ok(vm.array(&[path, site.line.into(), class, method, vm.uint(site.generation)]).into())
}

//! Methods that look at, or leave, the frames that called them.

use super::binding::program_locals;
use crate::support::names::symbol_list;
use rutile_vm::Context;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::KERNEL)
        .module_function("block_given?", 0, |vm, _| {
            Ok(vm.user_caller().is_some_and(|caller| caller.block(vm).is_some()).into())
        })
        .module_function("__method__", 0, |vm, _| {
            Ok(running_method(vm).and_then(|found| found.method.as_ref()).map(|method| method.name).into())
        })
        .module_function("__callee__", 0, |vm, _| Ok(running_method(vm).map(|found| found.name).into()))
        .module_function("throw", 1..=2, throw)
        .module_function("global_variables", 0, |vm, _| Ok(symbol_list(vm, vm.global_names())));
    boot.primitive("program_position", 0, |vm, _| {
        let text = vm.caller_position().map(|(source, line)| [&*source.path, format!(":{line}").as_bytes()].concat());
        Ok(text.map(|text| vm.string_from_vec(text, Encoding::UTF_8)).into())
    });
    boot.primitive("visible_locals", 0, |vm, _| Ok(vm.visible_locals().into()));
    boot.primitive("program_locals", 1, |vm, call| {
        let names = call[0].as_array().map(|names| names.to_vec(vm)).unwrap_or_default();
        Ok(program_locals(vm, names.into_iter().filter_map(Value::as_sym)))
    });
    boot.primitive("chill_strings", 1, |vm, call| {
        vm.set_chills_strings(call[0].is_truthy());
        Ok(Value::NIL)
    });
    boot.primitive("trace_global", 2, |vm, call| {
        let name = vm.to_sym(call[0])?;
        Ok(vm.trace_global(name, call[1].is_truthy()).into())
    });
    boot.primitive("assign_global", 2, |vm, call| {
        let name = vm.to_sym(call[0])?;
        vm.set_global(name, call[1]).map(Value::from)
    });
    boot.primitive("mark_catch", 1, |vm, call| {
        vm.mark_catch(call[0]);
        Ok(Value::NIL)
    });
}

fn running_method(vm: &Vm) -> Option<&Context> {
    Some(vm.user_caller()?.context(vm).get(vm)).filter(|context| context.method.is_some())
}

fn throw(vm: &mut Vm, call: &Call) -> Result {
    let (tag, value) = (call[0], call.get(1).into());
    if let Some(jump) = vm.throw(tag, value) {
        return Err(jump);
    }
    let message = format!("uncaught throw {}", vm.inspect(tag)?);
    let error = vm.with_detail(vm.error(ClassId::UNCAUGHT_THROW_ERROR, message), sym!("tag"), tag);
    Err(vm.with_detail(error, sym!("value"), value))
}

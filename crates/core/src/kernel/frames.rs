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
        .module_function("global_variables", 0, global_variables);
    // The name that the running core method was called by.
    boot.primitive("callee", 0, |vm, _| Ok(vm.caller().map(|caller| caller.context(vm).get(vm).name).into()));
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

/// `$1` and its kin are listed for the groups that have matched.
fn global_variables(vm: &mut Vm, _: &Call) -> Result {
    let mut names = vm.global_names();
    if let Some(found) = vm.last_match().present() {
        let groups = vm.call(found, sym!("to_a"), &[])?;
        let groups = vm.to_ary(groups)?;
        let matched = (1..groups.len()).filter(|&group| !groups.at(vm, group).is_nil());
        names.extend(matched.map(|group| vm.intern_text(&format!("${group}"))));
    }
    Ok(symbol_list(vm, names))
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

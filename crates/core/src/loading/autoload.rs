//! The table entries behind `autoload`.

use crate::module::constants::{announce, autoload_path};
use crate::support::classes::to_class;
use crate::support::names::is_constant_name;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("register_autoload", 3, register)
        .primitive("autoload_path", 2, |vm, call| {
            constant(vm, call).map(|(class, name)| autoload_path(vm, class, name).into())
        })
        .primitive("own_constant?", 2, |vm, call| {
            constant(vm, call).map(|(class, name)| vm.classes.definition(class).constant(name).is_some().into())
        })
        .primitive("settle_autoload", 3, |vm, call| {
            let (class, name) = constant(vm, call)?;
            let location = vm.classes.definition(class).constant(name).and_then(|constant| constant.location.clone());
            vm.store_constant(class, name, call[2]);
            vm.constant_mut(class, name).into_iter().for_each(|constant| constant.location = location.clone());
            Ok(Value::NIL)
        })
        .primitive("abandon_autoload", 2, |vm, call| {
            let (class, name) = constant(vm, call)?;
            if let Some(path) = autoload_path(vm, class, name) {
                vm.remove_constant(class, name);
                let path = vm.to_str(path)?.text(vm).into_owned();
                vm.warn_verbose(format!("Expected {path} to define {} but it didn't", vm.qualified_name(class, name)))?;
            }
            Ok(Value::NIL)
        })
        .primitive("autoload_base", 0, |vm, _| {
            let class =
                vm.user_caller().map_or(ClassId::OBJECT, |caller| caller.context(vm).get(vm).lexical().definee());
            let real = vm.classes.superclasses(class).find(|&class| !vm.classes.definition(class).is_singleton());
            Ok(vm.class_value(real.unwrap_or(class)))
        });
}

fn constant(vm: &mut Vm, call: &Call) -> Result<(ClassId, Sym)> {
    Ok((to_class(vm, call[0])?, vm.to_sym(call[1])?))
}

fn register(vm: &mut Vm, call: &Call) -> Result {
    let ((class, name), path) = (constant(vm, call)?, vm.to_str(call[2])?.bytes(vm).to_vec());
    if !is_constant_name(name) {
        return Err(vm.name_error(format!("autoload must be constant name: {name}"), name, call[0]));
    }
    if path.is_empty() {
        return Err(vm.argument_error("empty file name"));
    }
    vm.check_frozen(call[0])?;
    if vm.classes.definition(class).constant(name).is_none() || autoload_path(vm, class, name).is_some() {
        vm.store_autoload(class, name, &path);
        announce(vm, class, name)?;
    }
    Ok(Value::NIL)
}

//! Reflection on instance variables.

use crate::support::names::{is_ivar_name, ivar_name, symbol_list};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::KERNEL)
        .method("instance_variables", 0, |vm, call| Ok(names(vm, call.this)))
        .method("instance_variable_get", Frameless(1), |vm, call| name(vm, call).map(|name| vm.ivar(call.this, name)))
        .method("instance_variable_defined?", 1, |vm, call| {
            name(vm, call).map(|name| vm.find_ivar(call.this, name).is_some().into())
        })
        .method("instance_variable_set", 2, |vm, call| {
            let name = name(vm, call)?;
            vm.set_ivar(call.this, name, call[1])?;
            Ok(call[1])
        })
        .method("remove_instance_variable", 1, |vm, call| {
            let name = name(vm, call)?;
            vm.check_frozen(call.this)?;
            vm.remove_ivar(call.this, name)?.ok_or_else(|| {
                vm.name_error(
                    format!("instance variable {name} not defined for {}", vm.default_to_s(call.this)),
                    name,
                    call.this,
                )
            })
        });
    boot.primitive("instance_variable_names", 1, |vm, call| Ok(names(vm, call[0])));
}

fn name(vm: &mut Vm, call: &Call) -> Result<Sym> {
    ivar_name(vm, call.this, call[0])
}

fn names(vm: &Vm, object: Value) -> Value {
    symbol_list(vm, vm.ivars(object).into_iter().map(|(name, _)| name).filter(|&name| is_ivar_name(name)))
}

//! Reflection on class variables.

use super::flag;
use crate::support::classes::to_class;
use crate::support::names::{class_variable_name, symbol_list};
use indexmap::IndexSet;
use rutile_vm::class::ClassKind;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::MODULE)
        .method("class_variable_get", 1, |vm, call| {
            let (class, name) = target(vm, call)?;
            read(vm, class, name)
        })
        .method("class_variable_set", 2, |vm, call| {
            let (class, name) = target(vm, call)?;
            vm.set_class_variable(class, name, call[1])?;
            Ok(call[1])
        })
        .method("class_variable_defined?", 1, |vm, call| {
            let (class, name) = target(vm, call)?;
            Ok(is_defined(vm, class, name).into())
        })
        .method("class_variables", 0..=1, list)
        .method("remove_class_variable", 1, remove);
}

fn target(vm: &mut Vm, call: &Call) -> Result<(ClassId, Sym)> {
    Ok((to_class(vm, call.this)?, class_variable_name(vm, call.this, call[0])?))
}

pub fn read(vm: &Vm, class: ClassId, name: Sym) -> Result {
    vm.find_class_variable(class, name)?.map(|(value, _)| value).ok_or_else(|| {
        vm.name_error(
            format!("uninitialized class variable {name} in {}", vm.class_name(class)),
            name,
            vm.class_value(class),
        )
    })
}

/// One that is overtaken counts, though reading it raises.
pub fn is_defined(vm: &Vm, class: ClassId, name: Sym) -> bool {
    !matches!(vm.find_class_variable(class, name), Ok(None))
}

fn list(vm: &mut Vm, call: &Call) -> Result {
    let class = to_class(vm, call.this)?;
    let heir = if let ClassKind::Metaclass(of) = vm.classes.definition(class).kind { of } else { class };
    let holders = std::iter::once(class).chain(vm.classes.ancestors(heir).filter(|_| flag(call, 0)));
    let names: IndexSet<Sym> =
        holders.flat_map(|holder| vm.own_class_variables(holder)).map(|(name, _)| name).collect();
    Ok(symbol_list(vm, names))
}

fn remove(vm: &mut Vm, call: &Call) -> Result {
    let (class, name) = target(vm, call)?;
    vm.check_frozen(call.this)?;
    vm.remove_class_variable(class, name).ok_or_else(|| {
        let message = match is_defined(vm, class, name) {
            true => format!("cannot remove {name} for {}", vm.class_name(class)),
            false => format!("class variable {name} not defined for {}", vm.class_name(class)),
        };
        vm.name_error(message, name, call.this)
    })
}

//! Mixing modules in, and asking who inherits from whom.

use crate::support::classes::{class_list, do_nothing, run_hook, to_class, to_module};
use rutile_vm::class::ClassKind;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::MODULE)
        .method("include", 1.., |vm, call| mix_in(vm, call, "include", sym!("append_features"), sym!("included")))
        .method("prepend", 1.., |vm, call| mix_in(vm, call, "prepend", sym!("prepend_features"), sym!("prepended")))
        .private_method("append_features", 1, |vm, call| add_features(vm, call, Vm::include_module))
        .private_method("prepend_features", 1, |vm, call| add_features(vm, call, Vm::prepend_module))
        .private_method("extend_object", 1, extend_object)
        .private_method("included", 1, do_nothing)
        .private_method("prepended", 1, do_nothing)
        .private_method("extended", 1, do_nothing)
        .method("ancestors", 0, |vm, call| Ok(class_list(vm, vm.classes.ancestors(to_class(vm, call.this)?))))
        .method("included_modules", 0, included_modules)
        .method("include?", 1, |vm, call| {
            let (class, module) = (to_class(vm, call.this)?, to_module(vm, call[0])?);
            Ok((class != module && vm.classes.inherits(class, module)).into())
        })
        .method("===", Frameless(1), |vm, call| Ok(vm.classes.is_a(call[0], to_class(vm, call.this)?).into()))
        .method("==", 1, |_, call| Ok((call.this == call[0]).into()))
        .method("<=>", 1, |vm, call| Ok(order(vm, call.this, call[0]).into()))
        .method("<", 1, |vm, call| compare(vm, call, |order| order < 0))
        .method("<=", 1, |vm, call| compare(vm, call, |order| order <= 0))
        .method(">", 1, |vm, call| compare(vm, call, |order| order > 0))
        .method(">=", 1, |vm, call| compare(vm, call, |order| order >= 0));
    boot.class(ClassId::KERNEL).method("extend", 1.., |vm, call| {
        mix_in(vm, call, "extend object with", sym!("extend_object"), sym!("extended"))
    });
}

fn mix_in(vm: &mut Vm, call: &Call, verb: &str, action: Sym, hook: Sym) -> Result {
    for &module in call.args() {
        if let ClassKind::Refinement(_) = vm.classes.definition(to_module(vm, module)?).kind {
            return Err(vm.type_error(format!("Cannot {verb} refinement")));
        }
    }
    for &module in call.args().iter().rev() {
        vm.call(module, action, &[call.this])?;
        run_hook(vm, module, hook, call.this)?;
    }
    Ok(call.this)
}

fn add_features(vm: &mut Vm, call: &Call, add: fn(&mut Vm, ClassId, ClassId) -> Result<()>) -> Result {
    let (target, module) = (to_class(vm, call[0])?, to_module(vm, call.this)?);
    add(vm, target, module)?;
    Ok(call.this)
}

fn extend_object(vm: &mut Vm, call: &Call) -> Result {
    let module = to_module(vm, call.this)?;
    let singleton = vm.singleton_class(call[0])?;
    vm.include_module(singleton, module)?;
    Ok(call[0])
}

fn included_modules(vm: &mut Vm, call: &Call) -> Result {
    let class = to_class(vm, call.this)?;
    Ok(class_list(
        vm,
        vm.classes.ancestors(class).filter(|&other| other != class && vm.classes.definition(other).is_module()),
    ))
}

fn order(vm: &Vm, this: Value, other: Value) -> Option<i32> {
    let (this, other) = (this.as_class()?, other.as_class()?);
    let (is_below, is_above) = (vm.classes.inherits(this, other), vm.classes.inherits(other, this));
    (is_below || is_above).then_some(i32::from(is_above) - i32::from(is_below))
}

fn compare(vm: &mut Vm, call: &Call, holds: fn(i32) -> bool) -> Result {
    match call[0].as_class() {
        Some(_) => Ok(order(vm, call.this, call[0]).map(holds).into()),
        None => Err(vm.type_error("compared with non class/module")),
    }
}

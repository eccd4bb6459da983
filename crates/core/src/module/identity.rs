//! A module's name.

use crate::support::classes::to_class;
use crate::support::names::is_constant_name;
use rutile_vm::class::{ClassKind, ConstantSlot};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::MODULE)
        .method("name", 0, |vm, call| name(vm, call.this))
        .method("to_s", 0, to_s)
        .alias("inspect", "to_s")
        .method("set_temporary_name", 1, set_temporary_name)
        .method("singleton_class?", 0, |vm, call| {
            Ok(vm.classes.definition(to_class(vm, call.this)?).is_singleton().into())
        });
    boot.primitive("module_name", 1, |vm, call| name(vm, call[0]));
}

fn encoding_of(name: &str) -> Encoding {
    if name.is_ascii() { Encoding::US_ASCII } else { Encoding::UTF_8 }
}

fn name(vm: &mut Vm, module: Value) -> Result {
    let name = vm.classes.definition(to_class(vm, module)?).name.clone();
    Ok(name.map(|name| vm.interned_string(name.as_bytes(), encoding_of(&name))).into())
}

fn to_s(vm: &mut Vm, call: &Call) -> Result {
    let class = to_class(vm, call.this)?;
    let text = match vm.classes.definition(class).kind {
        ClassKind::Metaclass(of) => {
            vm.check_native_stack()?;
            format!("#<Class:{}>", vm.inspect(vm.class_value(of))?)
        }
        ClassKind::Refinement(refined) => {
            let holder = vm.ivar(call.this, sym!("holder"));
            format!("#<refinement:{}@{}>", vm.inspect(vm.class_value(refined))?, vm.inspect(holder)?)
        }
        _ => vm.class_name(class),
    };
    Ok(vm.new_string(text.as_bytes(), encoding_of(&text)).into())
}

fn set_temporary_name(vm: &mut Vm, call: &Call) -> Result {
    let class = to_class(vm, call.this)?;
    if vm.classes.definition(class).has_permanent_name {
        return Err(vm.runtime_error("can't change permanent name"));
    }
    let name = if call[0].is_nil() { None } else { Some(vm.to_str(call[0])?.text(vm).into_owned()) };
    match name.as_deref() {
        Some("") => return Err(vm.argument_error("empty class/module name")),
        Some(path)
            if path
                .strip_prefix("::")
                .unwrap_or(path)
                .split("::")
                .all(|part| is_constant_name(vm.intern_text(part))) =>
        {
            return Err(vm.argument_error("the temporary name must not be a constant path to avoid confusion"));
        }
        _ => {}
    }
    let (mut pending, mut renamed) = (vec![(class, name)], hashbrown::HashSet::new());
    while let Some((class, name)) = pending.pop() {
        if vm.classes.definition(class).has_permanent_name || !renamed.insert(class) {
            continue;
        }
        for (key, constant) in vm.classes.definition(class).constants() {
            if let ConstantSlot::Class(nested) = constant.slot {
                pending.push((nested, name.as_ref().map(|outer| format!("{outer}::{key}"))));
            }
        }
        vm.class_def_mut(class).name = name.map(Into::into);
    }
    Ok(call.this)
}

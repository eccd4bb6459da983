//! The `class` and `module` keywords.

use super::constant_scope;
use crate::module::class::{check_inheritable, expose_singleton_class};
use crate::module::constants;
use crate::support::classes::run_hook;
use rutile_vm::class::ConstantSearch;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("open_class", 2..=3, open_class).primitive("open_module", 2, open_module).primitive(
        "open_singleton_class",
        1,
        |vm, call| match call[0] {
            Value::PRIMITIVE => Ok(Value::PRIMITIVE),
            object => expose_singleton_class(vm, object),
        },
    );
}

/// The class or module that is being reopened, if any.
fn existing(vm: &mut Vm, call: &Call, outer: ClassId, name: Sym, is_module: bool) -> Result<Option<ClassId>> {
    let search = ConstantSearch::Own(outer);
    let Some((value, holder)) = vm.find_constant(search, name)? else { return Ok(None) };
    let constant = vm.classes.definition(holder).constant(name);
    if call[0] != Value::PRIMITIVE && constant.is_some_and(|constant| constant.private) {
        let message = format!("private constant {}::{name} referenced", vm.class_name(holder));
        return Err(vm.name_error(message, name, vm.class_value(holder)));
    }
    if let Some(class) = value.as_class().filter(|&class| vm.classes.definition(class).is_module() == is_module) {
        return Ok(Some(class));
    }
    let mut message = format!("{name} is not a {}", if is_module { "module" } else { "class" });
    if let Some((source, line)) = constant.and_then(|constant| constant.location.as_ref()) {
        message +=
            &format!("\n{}:{line}: previous definition of {name} was here", String::from_utf8_lossy(&source.path));
    }
    Err(vm.type_error(message))
}

fn open_class(vm: &mut Vm, call: &Call) -> Result {
    let (outer, name) = (constant_scope(vm, call[0])?, vm.to_sym(call[1])?);
    let superclass = call.get(2).map(|superclass| check_inheritable(vm, superclass)).transpose()?;
    if let Some(class) = existing(vm, call, outer, name, false)? {
        if superclass.is_some() && superclass != vm.classes.definition(class).superclass {
            return Err(vm.type_error(format!("superclass mismatch for class {name}")));
        }
        return Ok(vm.class_value(class));
    }
    let superclass = superclass.unwrap_or(ClassId::OBJECT);
    let class = vm.new_class(superclass);
    let class = vm.class_value(class);
    constants::assign(vm, outer, name, class)?;
    run_hook(vm, vm.class_value(superclass), sym!("inherited"), class)?;
    Ok(class)
}

fn open_module(vm: &mut Vm, call: &Call) -> Result {
    let (outer, name) = (constant_scope(vm, call[0])?, vm.to_sym(call[1])?);
    if let Some(module) = existing(vm, call, outer, name, true)? {
        return Ok(vm.class_value(module));
    }
    let module = vm.new_module(ClassId::MODULE);
    let module = vm.class_value(module);
    constants::assign(vm, outer, name, module)?;
    Ok(module)
}

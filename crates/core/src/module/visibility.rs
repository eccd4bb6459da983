//! `public`, `private`, `protected` and `module_function`.

use super::definitions::existing_method;
use crate::support::classes::{to_class, to_module};
use crate::support::methods::entry_of;
use crate::support::scopes::calling_context;
use rutile_compiler::code::CodeKind;
use rutile_vm::class::{MethodBody, MethodEntry, Visibility};
use rutile_vm::prelude::*;
use rutile_vm::{Caller, DefaultVisibility};

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::MODULE)
        .private_method("public", 0.., |vm, call| declare(vm, call, to_class(vm, call.this)?, Visibility::Public))
        .private_method("protected", 0.., |vm, call| declare(vm, call, to_class(vm, call.this)?, Visibility::Protected))
        .private_method("private", 0.., |vm, call| declare(vm, call, to_class(vm, call.this)?, Visibility::Private))
        .private_method("module_function", 0.., module_function)
        .method("public_class_method", 0.., |vm, call| declare_for_singleton(vm, call, Visibility::Public))
        .method("private_class_method", 0.., |vm, call| declare_for_singleton(vm, call, Visibility::Private));
    boot.class(ClassId::MAIN)
        .private_method("public", 0.., |vm, call| declare_at_top_level(vm, call, "public", Visibility::Public))
        .private_method("private", 0.., |vm, call| declare_at_top_level(vm, call, "private", Visibility::Private));
}

/// It is for Object, or for the module that `load` has wrapped the file in.
fn declare_at_top_level(vm: &mut Vm, call: &Call, name: &str, visibility: Visibility) -> Result {
    let wrapper = vm.ivar(call.this, sym!("wrapper")).as_class();
    if wrapper.is_some() {
        vm.warn_verbose(format!("main.{name} in the wrapped load is effective only in wrapper module"))?;
    }
    declare(vm, call, wrapper.unwrap_or(ClassId::OBJECT), visibility)
}

/// The code that asked for a definition. Core methods between, as in `each(&method(:attr))`, only pass the call on.
pub fn defining_caller(vm: &Vm) -> Option<Caller> {
    vm.callers().find(|caller| !caller.code(vm).source.builtin || caller.code(vm).kind == CodeKind::Class)
}

/// What `attr` and `define_method` give a method: the scope's setting counts only in the class's own body.
pub fn default_for(vm: &Vm, class: ClassId) -> DefaultVisibility {
    match defining_caller(vm).map(|caller| (caller.this(vm).as_class(), caller.context(vm).get(vm))) {
        Some((this, context)) if this == Some(class) && context.lexical().definee() == class => {
            context.default_visibility.get()
        }
        _ => DefaultVisibility::Is(Visibility::Public),
    }
}

fn set_default(vm: &mut Vm, call: &Call, default: DefaultVisibility) -> Result {
    let context = calling_context(vm).get(vm);
    if context.is_method_body {
        let name = entry_of(vm, call.context).method.name;
        vm.warn(format!("calling {name} without arguments inside a method may not have the intended effect"))?;
    } else {
        context.default_visibility.set(default);
    }
    Ok(Value::NIL)
}

fn echo_arguments(vm: &Vm, call: &Call) -> Value {
    if call.len() == 1 { call[0] } else { vm.array(call.args()).into() }
}

fn declare(vm: &mut Vm, call: &Call, class: ClassId, visibility: Visibility) -> Result {
    if call.is_empty() {
        return set_default(vm, call, DefaultVisibility::Is(visibility));
    }
    change_all(vm, call, class, visibility)?;
    Ok(echo_arguments(vm, call))
}

fn declare_for_singleton(vm: &mut Vm, call: &Call, visibility: Visibility) -> Result {
    let class = vm.singleton_class(call.this)?;
    change_all(vm, call, class, visibility)?;
    Ok(call.this)
}

fn change_all(vm: &mut Vm, call: &Call, class: ClassId, visibility: Visibility) -> Result<()> {
    vm.check_class_frozen(class)?;
    let list = call.get(0).and_then(Value::as_array).filter(|_| call.len() == 1);
    for name in list.map_or_else(|| call.args().to_vec(), |list| list.to_vec(vm)) {
        let name = vm.to_sym(name)?;
        change(vm, class, name, visibility)?;
    }
    Ok(())
}

fn change(vm: &mut Vm, class: ClassId, name: Sym, visibility: Visibility) -> Result<()> {
    let current = existing_method(vm, class, name)?.visibility;
    match vm.classes.definition(class).method(name).cloned() {
        Some(entry) => vm.set_method(class, name, Some(MethodEntry { visibility, ..entry })),
        None if current != visibility => {
            vm.set_method(class, name, Some(MethodEntry::new(name, MethodBody::Inherited, visibility)));
            vm.method_hook(class, name, sym!("method_added"), sym!("singleton_method_added"))?;
        }
        None => {}
    }
    Ok(())
}

fn module_function(vm: &mut Vm, call: &Call) -> Result {
    let module = to_module(vm, call.this).map_err(|_| vm.type_error("module_function must be called for modules"))?;
    if call.is_empty() {
        return set_default(vm, call, DefaultVisibility::ModuleFunction);
    }
    vm.check_class_frozen(module)?;
    let singleton = vm.metaclass(module);
    for &name in call.args() {
        let name = vm.to_sym(name)?;
        let method = existing_method(vm, module, name)?.method;
        change(vm, module, name, Visibility::Private)?;
        vm.add_method(singleton, name, MethodEntry { method, visibility: Visibility::Public, alias_owner: None })?;
    }
    Ok(echo_arguments(vm, call))
}

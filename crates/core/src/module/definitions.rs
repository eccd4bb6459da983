//! Adding, aliasing and removing methods.

use super::visibility::{default_for, defining_caller};
use crate::callable::method::MethodObject;
use crate::support::classes::{do_nothing, to_class};
use crate::support::methods::{can_forward_keywords, undefined_method};
use crate::support::names::{affixed, attribute_name, symbol_list};
use rutile_vm::DefaultVisibility;
use rutile_vm::class::{ClassKind, Method, MethodBody, MethodEntry, Visibility};
use rutile_vm::prelude::*;
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::MODULE)
        .method("attr_reader", 0.., |vm, call| attributes(vm, call, call.args(), true, false))
        .method("attr_writer", 0.., |vm, call| attributes(vm, call, call.args(), false, true))
        .method("attr_accessor", 0.., |vm, call| attributes(vm, call, call.args(), true, true))
        .method("attr", 0.., |vm, call| match *call.args() {
            [name, writable @ (Value::TRUE | Value::FALSE)] => {
                vm.warn_deprecated("optional boolean argument is obsoleted")?;
                attributes(vm, call, &[name], true, writable.is_truthy())
            }
            _ => attributes(vm, call, call.args(), true, false),
        })
        .method("alias_method", 2, |vm, call| {
            let (name, original) = (vm.to_sym(call[0])?, vm.to_sym(call[1])?);
            alias(vm, to_class(vm, call.this)?, name, original)?;
            Ok(name.into())
        })
        .method("undef_method", 0.., |vm, call| for_each_name(vm, call, undefine))
        .method("remove_method", 0.., |vm, call| for_each_name(vm, call, remove))
        .method("define_method", 1..=2, |vm, call| {
            let class = to_class(vm, call.this)?;
            define_method(vm, call, class, default_for(vm, class))
        })
        .private_method("ruby2_keywords", 1.., |vm, call| for_each_name(vm, call, ruby2_keywords).and(Ok(Value::NIL)))
        .private_method("method_added", 1, do_nothing)
        .private_method("method_removed", 1, do_nothing)
        .private_method("method_undefined", 1, do_nothing);
    // `ruby2_keywords` for core Ruby.
    boot.primitive("forward_keywords", 2, |vm, call| {
        let (class, name) = (to_class(vm, call[0])?, vm.to_sym(call[1])?);
        if let MethodBody::Ruby { code, .. } = &existing_method(vm, class, name)?.method.body {
            code.mark_ruby2_keywords();
        }
        Ok(Value::NIL)
    });
    boot.primitive("expect_redefinition", 2, |vm, call| {
        let (class, name) = (to_class(vm, call[0])?, vm.to_sym(call[1])?);
        existing_method(vm, class, name)?.method.is_aliased.store(true, Ordering::Relaxed);
        Ok(Value::NIL)
    });
    boot.class(ClassId::KERNEL).method("define_singleton_method", 1..=2, |vm, call| {
        let class = vm.singleton_class(call.this)?;
        define_method(vm, call, class, DefaultVisibility::Is(Visibility::Public))
    });
}

fn for_each_name(vm: &mut Vm, call: &Call, action: fn(&mut Vm, ClassId, Sym) -> Result<()>) -> Result {
    let class = to_class(vm, call.this)?;
    for &name in call.args() {
        let name = vm.to_sym(name)?;
        action(vm, class, name)?;
    }
    Ok(call.this)
}

/// The method that `alias` or `private` means. A module also sees Object's, and a refinement its target's.
pub fn existing_method(vm: &Vm, class: ClassId, name: Sym) -> Result<MethodEntry> {
    let fallback = match vm.classes.definition(class).kind {
        ClassKind::Module => ClassId::OBJECT,
        ClassKind::Refinement(refined) => refined,
        _ => class,
    };
    vm.classes
        .find_entry(class, name)
        .or_else(|| vm.classes.find_entry(fallback, name))
        .ok_or_else(|| undefined_method(vm, class, name))
}

/// Redefining either name then discards nothing, so it draws no warning.
fn note_shared_body(vm: &Vm, entry: &MethodEntry) {
    entry.method.is_aliased.fetch_or(vm.is_booted(), Ordering::Relaxed);
}

pub fn alias(vm: &mut Vm, class: ClassId, name: Sym, original: Sym) -> Result<()> {
    vm.check_class_frozen(class)?;
    let mut entry = existing_method(vm, class, original)?;
    entry.alias_owner = entry.alias_owner.filter(|&owner| owner != class);
    note_shared_body(vm, &entry);
    vm.add_method(class, name, if vm.is_booted() { entry } else { entry.renamed(name) })
}

fn warn_if_vital(vm: &mut Vm, verb: &str, name: Sym) -> Result<()> {
    match name.bytes() {
        b"object_id" | b"__id__" | b"__send__" | b"initialize" => {
            vm.warn(format!("{verb} '{name}' may cause serious problems"))
        }
        _ => Ok(()),
    }
}

/// The standard library of Ruby 3.1 and before undefines methods of Kernel that are gone by now.
fn is_expected_by_older_library(vm: &mut Vm, name: Sym) -> Result<bool> {
    let removed = ["=~", "taint", "tainted?", "untaint", "trust", "untrust", "untrusted?"];
    let Some((source, _)) = vm.caller_position().filter(|_| removed.map(Sym::new).contains(&name)) else {
        return Ok(false);
    };
    let path = vm.new_string(&source.path, Encoding::UTF_8).into();
    Ok(vm.call(Value::PRIMITIVE, sym!("in_standard_library?"), &[path])?.is_truthy())
}

pub fn undefine(vm: &mut Vm, class: ClassId, name: Sym) -> Result<()> {
    vm.check_class_frozen(class)?;
    warn_if_vital(vm, "undefining", name)?;
    vm.warn_if_inlined(class, name)?;
    let kind = vm.classes.definition(class).kind;
    match kind {
        _ if vm.classes.find_entry(class, name).is_some() => {}
        _ if is_expected_by_older_library(vm, name)? => {}
        ClassKind::Refinement(_) => _ = existing_method(vm, class, name)?,
        ClassKind::Metaclass(of) => return Err(undefined_method(vm, of, name)),
        _ => return Err(undefined_method(vm, class, name)),
    }
    vm.set_method(class, name, Some(MethodEntry::new(name, MethodBody::Undefined, Visibility::Public)));
    vm.method_hook(class, name, sym!("method_undefined"), sym!("singleton_method_undefined"))
}

fn remove(vm: &mut Vm, class: ClassId, name: Sym) -> Result<()> {
    vm.check_class_frozen(class)?;
    warn_if_vital(vm, "removing", name)?;
    vm.warn_if_inlined(class, name)?;
    if vm.classes.definition(class).method(name).is_none_or(|entry| matches!(entry.method.body, MethodBody::Undefined))
    {
        return Err(vm.name_error(
            format!("method '{name}' not defined in {}", vm.class_name(class)),
            name,
            vm.class_value(class),
        ));
    }
    vm.set_method(class, name, None);
    vm.method_hook(class, name, sym!("method_removed"), sym!("singleton_method_removed"))
}

fn attributes(vm: &mut Vm, call: &Call, names: &[Value], reads: bool, writes: bool) -> Result {
    let class = to_class(vm, call.this)?;
    let visibility = match default_for(vm, class) {
        DefaultVisibility::Is(visibility) => visibility,
        DefaultVisibility::ModuleFunction => Visibility::Private,
    };
    let is_core = defining_caller(vm).is_some_and(|caller| caller.code(vm).source.builtin);
    let location = vm.caller_position().filter(|_| !is_core);
    let mut defined = Vec::new();
    for &name in names {
        let name = attribute_name(vm, call.this, name)?;
        let ivar = if is_core { name } else { affixed(vm, "@", name, "") };
        let reader = reads.then_some((name, MethodBody::Reader(ivar)));
        let writer = writes.then(|| (affixed(vm, "", name, "="), MethodBody::Writer(ivar)));
        for (name, body) in reader.into_iter().chain(writer) {
            let method = Arc::new(Method { location: location.clone(), ..Method::new(name, body) });
            vm.add_method(class, name, MethodEntry { method, visibility, alias_owner: None })?;
            defined.push(name);
        }
    }
    Ok(symbol_list(vm, defined))
}

fn define_method(vm: &mut Vm, call: &Call, class: ClassId, default: DefaultVisibility) -> Result {
    let name = vm.to_sym(call[0])?;
    let body = call.get(1).or_else(|| call.block.map(|block| vm.make_proc(block)));
    let body = body.ok_or_else(|| vm.argument_error("tried to create Proc object without a block"))?;
    let entry = match MethodObject::from_value(vm, body) {
        Some(method) => method.entry_for(vm, class, name).inspect(|entry| note_shared_body(vm, entry))?,
        None if body.is_proc() => MethodEntry::new(name, vm.closure_body(body), Visibility::Public),
        None => {
            let class = vm.class_name_of(body);
            return Err(vm.type_error(format!("wrong argument type {class} (expected Proc/Method/UnboundMethod)")));
        }
    };
    vm.add_method_with_default(class, name, entry, default)?;
    Ok(name.into())
}

fn ruby2_keywords(vm: &mut Vm, class: ClassId, name: Sym) -> Result<()> {
    vm.check_class_frozen(class)?;
    existing_method(vm, class, name)?;
    let code = vm.find_method(class, name).and_then(|method| crate::callable::signature::method_code(vm, method));
    let problem = match code.filter(|code| !code.source.builtin) {
        _ if vm.classes.definition(class).method(name).is_none() => "can only set in method defining module",
        None => "method not defined in Ruby",
        Some(code) if can_forward_keywords(&code.body().params) => {
            code.mark_ruby2_keywords();
            return Ok(());
        }
        Some(_) => "method accepts keywords or post arguments or method does not accept argument splat",
    };
    vm.warn(format!("Skipping set of ruby2_keywords flag for {name} ({problem})"))
}

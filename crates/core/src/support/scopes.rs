//! The caller's lexical scope, top-level scopes, and the Bindings that hold scopes.

use super::classes::wrong_type;
use rutile_compiler::code::{Body, Code, CodeKind, SourceFile};
use rutile_vm::class::{Lexical, Visibility};
use rutile_vm::prelude::*;
use rutile_vm::{Context, Env};
use std::sync::Arc;

/// The context of the Ruby code that called the running native method.
pub fn calling_context(vm: &Vm) -> Data<Context> {
    vm.caller().map_or_else(|| top_level_context(vm, Lexical::default()), |caller| caller.context(vm))
}

pub fn lexical_scope(vm: &Vm) -> Lexical {
    calling_context(vm).get(vm).lexical()
}

/// The receiver's method, if one of the caller's refinements provides it.
#[inline]
pub fn refined_method(vm: &Vm, receiver: Value, name: Sym) -> Option<Data<Context>> {
    let lexical = Lexical::may_refine(name).then(|| lexical_scope(vm)).filter(|it| !it.refinements().is_empty())?;
    let method = vm.find_refined_method(vm.class_of(receiver), name, lexical.refinements())?;
    lexical.refinements().contains(&method.get(vm).owner).then_some(method)
}

pub fn top_level_context(vm: &Vm, lexical: Lexical) -> Data<Context> {
    vm.new_context(Context::new(lexical, Visibility::Private))
}

/// A top-level scope with no locals.
pub fn empty_env(vm: &Vm, this: Value) -> Env {
    empty_env_in(vm, this, Lexical::default())
}

pub fn empty_env_in(vm: &Vm, this: Value, lexical: Lexical) -> Env {
    let source = SourceFile::without_text(b"main", false);
    let code =
        Code::new(CodeKind::Script, sym!("<main>"), Arc::new(source), 0, Body { registers: 1, ..Body::default() });
    vm.new_env(&code, this, top_level_context(vm, lexical), None)
}

pub fn new_binding(vm: &Vm, env: Env, path: &[u8], line: i32) -> Value {
    let binding = vm.new_object(ClassId::BINDING);
    vm.init_ivar(binding, sym!("env"), env.value());
    vm.init_ivar(binding, sym!("path"), vm.interned_string(path, Encoding::UTF_8).into());
    vm.init_ivar(binding, sym!("line"), line.into());
    binding
}

pub fn env_of(vm: &Vm, binding: Value) -> Result<Env> {
    vm.ivar(binding, sym!("env")).as_env().ok_or_else(|| wrong_type(vm, binding, "binding"))
}

/// Innermost first.
pub fn scopes(vm: &Vm, env: Env) -> impl Iterator<Item = Env> {
    std::iter::successors(Some(env), |env| env.parent(vm))
}

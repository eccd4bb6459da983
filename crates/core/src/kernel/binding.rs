//! Binding: a plain object whose hidden variable `env` is a scope. Adding a local wraps that in another.

use crate::support::names::{is_local_name, local_name, symbol_list};
use crate::support::scopes::{env_of, new_binding, scopes};
use indexmap::IndexSet;
use rutile_compiler::code::{Body, Code, CodeKind};
use rutile_vm::Env;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::KERNEL)
        .module_function("binding", 0, |vm, _| {
            let caller = vm.user_caller().ok_or_else(|| no_caller(vm))?;
            Ok(new_binding(vm, caller.env(vm), &caller.code(vm).source.path, caller.line(vm)))
        })
        .module_function("local_variables", 0, |vm, _| Ok(names(vm, calling_env(vm)?)));
    boot.class(ClassId::BINDING)
        .no_allocator()
        .method("receiver", 0, |vm, call| Ok(env_of(vm, call.this)?.this(vm)))
        .method("source_location", 0, |vm, call| {
            Ok(vm.array(&[vm.ivar(call.this, sym!("path")), vm.ivar(call.this, sym!("line"))]).into())
        })
        .method("local_variables", 0, |vm, call| Ok(names(vm, env_of(vm, call.this)?)))
        .method("local_variable_defined?", 1, |vm, call| Ok(find_local(vm, call)?.1.is_some().into()))
        .method("local_variable_get", 1, |vm, call| read(vm, call, "local variable", find_local))
        .method("local_variable_set", 2, set)
        .method("implicit_parameters", 0, |vm, call| {
            let code = env_of(vm, call.this)?.code(vm);
            Ok(symbol_list(vm, code.body().locals.iter().filter_map(|&name| implicit_name(name))))
        })
        .method("implicit_parameter_defined?", 1, |vm, call| Ok(find_implicit(vm, call)?.1.is_some().into()))
        .method("implicit_parameter_get", 1, |vm, call| read(vm, call, "implicit parameter", find_implicit));
}

fn no_caller(vm: &Vm) -> Unwind {
    vm.runtime_error("Can't create Binding Object on top of Fiber.")
}

pub fn calling_env(vm: &Vm) -> Result<Env> {
    Ok(vm.user_caller().ok_or_else(|| no_caller(vm))?.env(vm))
}

fn is_numbered(name: Sym) -> bool {
    matches!(name.bytes(), [b'_', b'1'..=b'9'])
}

fn implicit_name(local: Sym) -> Option<Sym> {
    if local == sym!("%it") { Some(sym!("it")) } else { is_numbered(local).then_some(local) }
}

fn names(vm: &Vm, env: Env) -> Value {
    program_locals(vm, scopes(vm, env).flat_map(|scope| scope.code(vm).body().locals.to_vec()))
}

/// The names that a program could have written, each once.
pub fn program_locals(vm: &Vm, names: impl Iterator<Item = Sym>) -> Value {
    let all: IndexSet<Sym> = names.collect();
    symbol_list(vm, all.into_iter().filter(|&name| is_local_name(name) && !is_numbered(name)))
}

/// A name, and the scope and register that hold it.
type Found = (Sym, Option<(Env, usize)>);

fn register_where(vm: &Vm, scope: Env, matches: impl Fn(Sym) -> bool) -> Option<(Env, usize)> {
    scope.code(vm).body().locals.iter().position(|&local| matches(local)).map(|index| (scope, index + 1))
}

fn find_local(vm: &mut Vm, call: &Call) -> Result<Found> {
    let name = local_name(vm, call.this, call[0])?;
    if is_numbered(name) {
        return Err(vm.name_error(format!("numbered parameter '{name}' is not a local variable"), name, call.this));
    }
    Ok((name, scopes(vm, env_of(vm, call.this)?).find_map(|scope| register_where(vm, scope, |local| local == name))))
}

fn find_implicit(vm: &mut Vm, call: &Call) -> Result<Found> {
    let name = vm.to_sym(call[0])?;
    if name != sym!("it") && !is_numbered(name) {
        return Err(vm.name_error(format!("'{name}' is not an implicit parameter"), name, call.this));
    }
    Ok((name, register_where(vm, env_of(vm, call.this)?, |local| implicit_name(local) == Some(name))))
}

fn read(vm: &mut Vm, call: &Call, noun: &str, find: fn(&mut Vm, &Call) -> Result<Found>) -> Result {
    match find(vm, call)? {
        (_, Some((scope, register))) => Ok(scope.local(vm, register)),
        (name, None) => {
            let shown = vm.inspect(call.this)?;
            Err(vm.name_error(format!("{noun} '{name}' is not defined for {shown}"), name, call.this))
        }
    }
}

fn set(vm: &mut Vm, call: &Call) -> Result {
    let (name, found) = find_local(vm, call)?;
    vm.check_frozen(call.this)?;
    let outer = env_of(vm, call.this)?;
    let (scope, register) = found.unwrap_or_else(|| {
        let (around, body) = (outer.code(vm), Body { registers: 2, locals: Box::new([name]), ..Body::default() });
        let kind = CodeKind::Eval { depth: around.kind.block_depth() };
        let code = Code::new(kind, around.name, around.source.naming(&[around.name, name]), around.line, body);
        let scope = vm.new_env(&code, outer.this(vm), outer.context(vm), Some(outer));
        vm.init_ivar(call.this, sym!("env"), scope.value());
        (scope, 1)
    });
    scope.set_local(vm, register, call[1]);
    Ok(call[1])
}

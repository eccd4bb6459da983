//! Assigning constants, and reflection on them.

use super::flag;
use crate::support::classes::{do_nothing, run_hook, to_class};
use crate::support::locations::source_location;
use crate::support::names::{constant_name, is_constant_name, symbol_list};
use indexmap::IndexMap;
use rutile_vm::class::{Constant, ConstantSearch, ConstantSlot};
use rutile_vm::prelude::*;
use smallvec::{SmallVec, smallvec};

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::MODULE)
        .method("const_get", 1..=2, get)
        .method("const_set", 2, |vm, call| {
            let (class, name) = (to_class(vm, call.this)?, constant_name(vm, call.this, call[0])?);
            assign(vm, class, name, call[1])?;
            Ok(call[1])
        })
        .method("const_defined?", 1..=2, |vm, call| Ok(locate_path(vm, call)?.is_some().into()))
        .method("const_source_location", 1..=2, location)
        .method("const_missing", 1, |vm, call| {
            let name = vm.to_sym(call[0])?;
            Err(vm.constant_error(to_class(vm, call.this)?, name, ""))
        })
        .method("constants", 0..=1, |vm, call| Ok(list(vm, Vec::new(), to_class(vm, call.this)?, flag(call, 0))))
        .method("private_constant", 0.., |vm, call| mark(vm, call, |constant| constant.private = true))
        .method("public_constant", 0.., |vm, call| mark(vm, call, |constant| constant.private = false))
        .method("deprecate_constant", 0.., |vm, call| mark(vm, call, |constant| constant.deprecated = true))
        .private_method("remove_const", 1, remove)
        .private_method("const_added", 1, do_nothing)
        .singleton_method("constants", 0..=1, |vm, call| match to_class(vm, call.this)? {
            ClassId::MODULE if call.get(0).is_none() => {
                let lexical = crate::support::scopes::lexical_scope(vm);
                let enclosing = lexical.nesting().chain(vm.classes.ancestors(ClassId::OBJECT)).collect();
                Ok(list(vm, enclosing, lexical.constant_base(), true))
            }
            class => Ok(list(vm, Vec::new(), class, flag(call, 0))),
        });
}

/// The path that a constant of the class's own table would autoload.
pub fn autoload_path(vm: &Vm, class: ClassId, name: Sym) -> Option<Value> {
    let ConstantSlot::Autoload(path) = &vm.classes.definition(class).constant(name)?.slot else { return None };
    Some(vm.interned_string(path, Encoding::UTF_8).into())
}

/// `NAME = value`.
pub fn assign(vm: &mut Vm, class: ClassId, name: Sym, value: Value) -> Result<()> {
    store(vm, class, name, value)?;
    announce(vm, class, name)
}

pub fn announce(vm: &mut Vm, class: ClassId, name: Sym) -> Result<()> {
    run_hook(vm, vm.class_value(class), sym!("const_added"), name.into())
}

/// Assigns without running the hook.
fn store(vm: &mut Vm, class: ClassId, name: Sym, value: Value) -> Result<()> {
    let owner = vm.class_value(class);
    vm.check_frozen(owner)?;
    if let Some(path) = autoload_path(vm, class, name) {
        if vm.call(Value::PRIMITIVE, sym!("hold_constant"), &[owner, name.into(), path, value])?.is_truthy() {
            let position = vm.caller_position();
            vm.constant_mut(class, name).into_iter().for_each(|constant| constant.location = position.clone());
            value.as_class().into_iter().for_each(|nested| vm.name_class(nested, class, name));
            return Ok(());
        }
    } else if let Some(previous) = vm.classes.definition(class).constant(name).map(|constant| constant.location.clone())
        && !vm.is_unset_constant(class, name)
    {
        vm.warn(format!("already initialized constant {}", vm.qualified_name(class, name)))?;
        if let Some((source, line)) = previous {
            crate::support::locations::warn_at(
                vm,
                &source.path,
                line,
                format!("previous definition of {name} was here").as_bytes(),
            )?;
        }
    }
    vm.store_constant(class, name, value);
    Ok(())
}

/// The class that holds the constant, or will once it is autoloaded. Nothing is loaded.
pub fn locate(vm: &mut Vm, search: ConstantSearch, name: Sym) -> Result<Option<ClassId>> {
    for holder in vm.classes.constant_holders(search) {
        if vm.classes.definition(holder).constant(name).is_none() {
            continue;
        }
        let is_there = match autoload_path(vm, holder, name) {
            Some(path) => {
                vm.call(Value::PRIMITIVE, sym!("held_constant"), &[vm.class_value(holder), name.into(), path])?
                    .is_truthy()
                    || vm.call(Value::PRIMITIVE, sym!("autoload_pending?"), &[path])?.is_truthy()
            }
            None => !vm.is_unset_constant(holder, name),
        };
        if is_there {
            return Ok(Some(holder));
        }
    }
    Ok(None)
}

/// The class that a path such as `"A::B"` starts from, and its names.
fn path(vm: &mut Vm, call: &Call) -> Result<(ClassId, SmallVec<[Sym; 4]>)> {
    let class = to_class(vm, call.this)?;
    if call[0].as_sym().is_some() {
        return Ok((class, smallvec![constant_name(vm, call.this, call[0])?]));
    }
    let text = match call[0].as_string() {
        Some(text) if text.is_ascii() => text,
        _ => vm.to_sym(call[0]).map(|whole| vm.symbol_string(whole))?,
    };
    let bytes = text.bytes(vm);
    let (start, mut rest) = bytes.strip_prefix(b"::").map_or((class, bytes), |rest| (ClassId::OBJECT, rest));
    let mut names = SmallVec::<[Sym; 4]>::new();
    while let Some(at) = rest.windows(2).position(|pair| pair == b"::") {
        names.push(vm.intern(&rest[..at], text.encoding()));
        rest = &rest[at + 2..];
    }
    names.push(vm.intern(rest, text.encoding()));
    match names.iter().find(|&&name| !is_constant_name(name)) {
        Some(&wrong) => {
            let shown = if wrong.bytes().is_empty() || wrong.bytes().contains(&b':') { text.to_sym(vm) } else { wrong };
            Err(vm.name_error(format!("wrong constant name {shown}"), shown, call.this))
        }
        None => Ok((start, names)),
    }
}

fn step(vm: &mut Vm, call: &Call, scope: Value, index: usize) -> Result<ConstantSearch<'static>> {
    let Some(class) = scope.as_class() else {
        let shown = vm.inspect(scope)?;
        return Err(vm.type_error(format!("{shown} does not refer to class/module")));
    };
    Ok(match (flag(call, 1), index) {
        (false, _) => ConstantSearch::Own(class),
        (true, 0) => ConstantSearch::Inherited(class),
        (true, _) => ConstantSearch::Scoped(class),
    })
}

fn get(vm: &mut Vm, call: &Call) -> Result {
    let (start, names) = path(vm, call)?;
    names.into_iter().enumerate().try_fold(vm.class_value(start), |scope, (index, name)| {
        let search = step(vm, call, scope, index)?;
        let Some((value, holder)) = vm.find_constant(search, name)? else {
            return vm.call(scope, sym!("const_missing"), &[name.into()]);
        };
        if vm.classes.definition(holder).constant(name).is_some_and(|constant| constant.deprecated) {
            warn_deprecated(vm, holder, name)?;
        }
        Ok(value)
    })
}

fn locate_path(vm: &mut Vm, call: &Call) -> Result<Option<(ClassId, Sym)>> {
    let (start, names) = path(vm, call)?;
    let mut scope = vm.class_value(start);
    for (index, &name) in names.iter().enumerate() {
        let search = step(vm, call, scope, index)?;
        if index + 1 == names.len() {
            return Ok(locate(vm, search, name)?.map(|holder| (holder, name)));
        }
        let Some((value, _)) = vm.find_constant(search, name)? else { break };
        scope = value;
    }
    Ok(None)
}

fn location(vm: &mut Vm, call: &Call) -> Result {
    let constant = locate_path(vm, call)?.and_then(|(holder, name)| vm.classes.definition(holder).constant(name));
    Ok(constant.map_or(Value::NIL, |constant| match &constant.location {
        Some((source, line)) if !source.builtin => source_location(vm, source, *line),
        _ => vm.array(&[]).into(),
    }))
}

/// The public constants of `holders`, then those of `class`.
fn list(vm: &Vm, mut holders: Vec<ClassId>, class: ClassId, inherits: bool) -> Value {
    holders.push(class);
    holders.extend(
        vm.classes.ancestors(class).take_while(|&holder| inherits && (holder != ClassId::OBJECT || holder == class)),
    );
    let mut privacy = IndexMap::with_capacity_and_hasher(64, foldhash::fast::RandomState::default());
    for &holder in &holders {
        for (name, constant) in
            vm.classes.definition(holder).constants().filter(|&(name, _)| !vm.is_unset_constant(holder, name))
        {
            privacy.entry(name).or_insert(constant.private || !is_constant_name(name));
        }
    }
    symbol_list(vm, privacy.into_iter().filter(|&(_, is_private)| !is_private).map(|(name, _)| name))
}

fn undefined(vm: &Vm, class: ClassId, name: Sym) -> Unwind {
    vm.name_error(format!("constant {}::{name} not defined", vm.class_name(class)), name, vm.class_value(class))
}

fn mark(vm: &mut Vm, call: &Call, change: fn(&mut Constant)) -> Result {
    let class = to_class(vm, call.this)?;
    vm.check_class_frozen(class)?;
    if call.is_empty() {
        vm.warn_verbose(format!("{} with no argument is just ignored", call.context.get(vm).name))?;
    }
    for &name in call.args() {
        let name = vm.to_sym(name)?;
        vm.constant_mut(class, name).map(change).ok_or_else(|| undefined(vm, class, name))?;
    }
    Ok(call.this)
}

fn remove(vm: &mut Vm, call: &Call) -> Result {
    let (class, name) = (to_class(vm, call.this)?, vm.to_sym(call[0])?);
    if !is_constant_name(name) {
        return Err(vm.name_error(format!("'{name}' is not allowed as a constant name"), name, call.this));
    }
    vm.check_frozen(call.this)?;
    let value = vm.own_constant(class, name).and_then(|value| value.ok());
    match vm.remove_constant(class, name) {
        Some(removed) if removed.deprecated => warn_deprecated(vm, class, name)?,
        Some(_) => {}
        None if locate(vm, ConstantSearch::Scoped(class), name)?.is_some() => {
            return Err(vm.name_error(format!("cannot remove {}::{name}", vm.class_name(class)), name, call.this));
        }
        None => return Err(undefined(vm, class, name)),
    }
    Ok(value.into())
}

fn warn_deprecated(vm: &mut Vm, class: ClassId, name: Sym) -> Result<()> {
    vm.warn_deprecated(format!("constant {}::{name} is deprecated", vm.class_name(class)))
}

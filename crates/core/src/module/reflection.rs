//! Listing methods, and asking whether one is defined.

use super::flag;
use crate::support::classes::to_class;
use crate::support::names::symbol_list;
use indexmap::IndexMap;
use rutile_vm::class::{MethodBody, Visibility};
use rutile_vm::prelude::*;

type Filter = &'static [Visibility];

const VISIBLE: Filter = &[Visibility::Public, Visibility::Protected];
const PUBLIC: Filter = &[Visibility::Public];
const PROTECTED: Filter = &[Visibility::Protected];
const PRIVATE: Filter = &[Visibility::Private];

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::MODULE)
        .method("instance_methods", 0..=1, |vm, call| instance_methods(vm, call, VISIBLE))
        .method("public_instance_methods", 0..=1, |vm, call| instance_methods(vm, call, PUBLIC))
        .method("protected_instance_methods", 0..=1, |vm, call| instance_methods(vm, call, PROTECTED))
        .method("private_instance_methods", 0..=1, |vm, call| instance_methods(vm, call, PRIVATE))
        .method("method_defined?", 1..=2, |vm, call| is_defined(vm, call, VISIBLE))
        .method("public_method_defined?", 1..=2, |vm, call| is_defined(vm, call, PUBLIC))
        .method("protected_method_defined?", 1..=2, |vm, call| is_defined(vm, call, PROTECTED))
        .method("private_method_defined?", 1..=2, |vm, call| is_defined(vm, call, PRIVATE))
        .method("undefined_instance_methods", 0, |vm, call| {
            let methods = vm.classes.definition(to_class(vm, call.this)?).methods();
            Ok(symbol_list(
                vm,
                methods.filter(|(_, entry)| matches!(entry.method.body, MethodBody::Undefined)).map(|(name, _)| name),
            ))
        });
    boot.class(ClassId::KERNEL)
        .method(
            "methods",
            0..=1,
            |vm, call| if flag(call, 0) { methods(vm, call, VISIBLE) } else { singleton_methods(vm, call) },
        )
        .method("public_methods", 0..=1, |vm, call| methods(vm, call, PUBLIC))
        .method("protected_methods", 0..=1, |vm, call| methods(vm, call, PROTECTED))
        .method("private_methods", 0..=1, |vm, call| methods(vm, call, PRIVATE))
        .method("singleton_methods", 0..=1, singleton_methods);
}

/// The first holder of each name decides whether it is listed.
fn list(vm: &Vm, holders: impl IntoIterator<Item = ClassId>, filter: Filter) -> Value {
    let mut listed = IndexMap::with_capacity_and_hasher(64, foldhash::fast::RandomState::default());
    for (name, entry) in holders.into_iter().flat_map(|holder| vm.classes.definition(holder).methods()) {
        listed
            .entry(name)
            .or_insert(filter.contains(&entry.visibility) && !matches!(entry.method.body, MethodBody::Undefined));
    }
    symbol_list(vm, listed.into_iter().filter(|&(_, is_listed)| is_listed).map(|(name, _)| name))
}

fn instance_methods(vm: &mut Vm, call: &Call, filter: Filter) -> Result {
    let class = to_class(vm, call.this)?;
    Ok(if flag(call, 0) { list(vm, vm.classes.ancestors(class), filter) } else { list(vm, [class], filter) })
}

fn methods(vm: &mut Vm, call: &Call, filter: Filter) -> Result {
    let (class, real) = (vm.class_of(call.this), vm.classes.real_class(call.this));
    Ok(match flag(call, 0) {
        true => list(vm, vm.classes.ancestors(class), filter),
        false => list(vm, vm.classes.ancestors(class).take_while(|&holder| holder != real).chain([real]), filter),
    })
}

fn singleton_methods(vm: &mut Vm, call: &Call) -> Result {
    let singletons = vm
        .classes
        .superclasses(vm.class_of(call.this))
        .take_while(|&class| vm.classes.definition(class).is_singleton());
    Ok(match flag(call, 0) {
        true => list(vm, singletons.flat_map(|class| vm.classes.definition(class).chain().iter().copied()), VISIBLE),
        false => list(vm, vm.classes.existing_singleton_class(call.this), VISIBLE),
    })
}

fn is_defined(vm: &mut Vm, call: &Call, filter: Filter) -> Result {
    let (class, name) = (to_class(vm, call.this)?, vm.to_sym(call[0])?);
    let visibility = match flag(call, 1) {
        true => vm.find_method(class, name).map(|found| found.get(vm).visibility),
        false => vm
            .classes
            .definition(class)
            .method(name)
            .filter(|entry| !matches!(entry.method.body, MethodBody::Undefined))
            .map(|entry| entry.visibility),
    };
    Ok(visibility.is_some_and(|visibility| filter.contains(&visibility)).into())
}

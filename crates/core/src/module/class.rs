//! Class.

use crate::support::classes::{class_list, do_nothing, run_hook, to_class};
use rutile_vm::class::{Allocator, ClassKind, MethodBody, MethodEntry, Visibility};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    let exceptions = boot.vm.metaclass(ClassId::EXCEPTION);
    let name = sym!("exception");
    boot.vm.set_method(exceptions, name, Some(MethodEntry::new(name, MethodBody::Construct, Visibility::Public)));
    boot.class(ClassId::CLASS)
        .method("allocate", 0, allocate)
        .method("superclass", 0, |vm, call| {
            if is_uninitialized(vm, call.this) {
                return Err(vm.type_error("uninitialized class"));
            }
            Ok(vm.classes.definition(to_class(vm, call.this)?).superclass.map(|class| vm.class_value(class)).into())
        })
        .method("subclasses", 0, subclasses)
        .method("attached_object", 0, attached_object)
        .private_method("initialize", 0..=1, |vm, call| match is_uninitialized(vm, call.this) {
            true => {
                call.get(0).map(|superclass| check_inheritable(vm, superclass)).transpose()?;
                Err(vm.error(ClassId::NOT_IMPLEMENTED_ERROR, "can't initialize a class made by Class.allocate"))
            }
            false => Err(vm.type_error("already initialized class")),
        })
        .private_method("inherited", 1, do_nothing);
    boot.primitive("new_class", 2, new_class);
}

fn allocate(vm: &mut Vm, call: &Call) -> Result {
    let class = to_class(vm, call.this)?;
    if class != ClassId::CLASS {
        return vm.allocate(class);
    }
    let blank = vm.new_class(ClassId::BASIC_OBJECT);
    vm.class_def_mut(blank).allocator = Allocator::Undefined;
    vm.init_ivar(vm.class_value(blank), sym!("uninitialized"), Value::TRUE);
    Ok(vm.class_value(blank))
}

fn is_uninitialized(vm: &Vm, class: Value) -> bool {
    vm.ivar(class, sym!("uninitialized")).is_truthy()
}

pub fn check_inheritable(vm: &Vm, superclass: Value) -> Result<ClassId> {
    match superclass.as_class().map(|class| (class, vm.classes.definition(class).kind)) {
        Some((ClassId::CLASS, _)) => Err(vm.type_error("can't make subclass of Class")),
        Some(_) if is_uninitialized(vm, superclass) => Err(vm.type_error("can't inherit uninitialized class")),
        Some((class, ClassKind::Class)) => Ok(class),
        Some((_, ClassKind::Singleton | ClassKind::Metaclass(_))) => {
            Err(vm.type_error("can't make subclass of singleton class"))
        }
        _ => {
            let is_special = [Value::NIL, Value::TRUE, Value::FALSE].contains(&superclass);
            let given = format!("{}{}", if is_special { "" } else { "an instance of " }, vm.describe(superclass));
            Err(vm.type_error(format!("superclass must be an instance of Class (given {given})")))
        }
    }
}

/// Takes the receiver of `new`, and the superclass.
fn new_class(vm: &mut Vm, call: &Call) -> Result {
    if call[0].as_class() != Some(ClassId::CLASS) {
        return Err(vm.type_error("can't create instance of singleton class"));
    }
    let class = vm.new_class(check_inheritable(vm, call[1])?);
    let class = vm.class_value(class);
    run_hook(vm, call[1], sym!("inherited"), class)?;
    Ok(class)
}

fn subclasses(vm: &mut Vm, call: &Call) -> Result {
    let parent = to_class(vm, call.this)?;
    let mut children = smallvec::SmallVec::<[_; 16]>::from_slice(vm.classes.subclasses(parent));
    children.retain(|&mut class| !vm.classes.is_internal(vm.class_value(class)));
    children.reverse();
    Ok(class_list(vm, children))
}

fn attached_object(vm: &mut Vm, call: &Call) -> Result {
    let class = to_class(vm, call.this)?;
    vm.attached_object(class)
        .ok_or_else(|| vm.type_error(format!("'{}' is not a singleton class", vm.class_name(class))))
}

/// A metaclass that a program can hold needs its own, or it would not be a kind of `Class.singleton_class`.
pub fn expose_singleton_class(vm: &mut Vm, object: Value) -> Result {
    let singleton = vm.singleton_class(object)?;
    if vm.is_booted() && object.as_class().is_some() {
        vm.metaclass(singleton);
    }
    Ok(vm.class_value(singleton))
}

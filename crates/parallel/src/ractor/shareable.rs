//! Which objects Ruby calls shareable, and making them so.

use super::{Handle, port, procs};
use crate::copier::stand_ins::stand_in_ivars;
use crate::sharing::parts::{list_parts, walk};
use rutile_core::Passage;
use rutile_core::regexp::MatchData;
use rutile_vm::prelude::*;

#[derive(PartialEq, Eq)]
pub enum Nature {
    /// Nothing in it can change, or it is a handle to something that all heaps have.
    Shareable,
    /// It is shareable if it is frozen and its parts are shareable.
    Freezable,
    Unshareable,
}

pub fn define(boot: &mut Boot, ractor: ClassId) {
    boot.class(ractor).singleton_method("shareable?", 1, |vm, call| Ok(is_shareable(vm, call[0]).into()));
    boot.primitive("make_shareable", 1, |vm, call| make_shareable(vm, call[0]).and(Ok(call[0]))).primitive(
        "copy_as_for_ractor",
        1,
        |vm, call| crate::copier::Message::encode_for_ractor(vm, call[0], "value")?.decode(vm),
    );
}

/// For a cell that is neither a class nor shared.
pub fn nature(vm: &Vm, object: Value) -> Nature {
    let is_handle = || {
        object.as_data::<Handle>().is_some()
            || port::is_port(object)
            || crate::channel::is_channel(object)
            || crate::actor::is_actor(object)
    };
    let has_copy = || {
        object.as_data::<MatchData>().is_some()
            || Passage::of(vm, object).is_some()
            || object.portable_payload().is_some()
    };
    match object.kind() {
        Kind::String | Kind::Array | Kind::Hash | Kind::Range => Nature::Freezable,
        Kind::Float | Kind::BigInteger => Nature::Shareable,
        Kind::Object if vm.classes.is_a(object, ClassId::BINDING) => Nature::Unshareable,
        Kind::Object if stand_in_ivars(vm, vm.classes.real_class(object)).is_some() => Nature::Unshareable,
        Kind::Object => Nature::Freezable,
        Kind::Proc if procs::is_isolated(vm, object) => Nature::Freezable,
        Kind::Data if is_handle() || object.class_is(ClassId::ENCODING) => Nature::Shareable,
        Kind::Data if object.is_plain_payload() || object.is_shareable_once_frozen() || has_copy() => Nature::Freezable,
        _ => Nature::Unshareable,
    }
}

pub fn is_shareable(vm: &Vm, value: Value) -> bool {
    // A method's Proc has its receiver join this walk. `nature` would start another, and go round a cycle for ever.
    let nature_within = |object: Value, pending: &mut Vec<Value>| match procs::bound_receiver(vm, object) {
        Some(receiver) => {
            pending.push(receiver);
            Nature::Freezable
        }
        None => nature(vm, object),
    };
    let visit = |object: Value, pending: &mut Vec<Value>| match nature_within(object, pending) {
        Nature::Shareable => Ok(()),
        Nature::Freezable if object.is_frozen() => {
            if vm.twin_of(object).is_none() {
                list_parts(vm, object, pending);
            }
            Ok(())
        }
        _ => Err(()),
    };
    walk(vec![value], visit).is_ok()
}

/// Comes before a value is sent. If it is shareable, it will arrive as the same object each time, and come back as itself.
#[inline]
pub fn keep_identity(vm: &Vm, value: Value) {
    let may_need_it = value.is_heap() && value.is_frozen() && !value.is_shared() && value.as_class().is_none();
    if may_need_it
        && vm.passport_of(value).is_none()
        && !value.as_string().is_some_and(|string| vm.is_interned(string))
        && (vm.make_twin_if_large(value) || is_shareable(vm, value))
    {
        vm.issue_passport(value);
    }
}

fn make_shareable(vm: &mut Vm, root: Value) -> Result<()> {
    walk(vec![root], |object, pending| {
        if object.is_proc() && !procs::is_isolated(vm, object) {
            procs::isolate_in_place(vm, object)?;
        }
        let is_bound = object.class_is(ClassId::METHOD) && !is_shareable(vm, vm.ivar(object, sym!("receiver")));
        match nature(vm, object) {
            Nature::Shareable => return Ok(()),
            Nature::Unshareable => return Err(refuse(vm, object, "")),
            Nature::Freezable if is_bound => return Err(refuse(vm, object, " because it refers unshareable objects")),
            Nature::Freezable => freeze(vm, object)?,
        }
        list_parts(vm, object, pending);
        Ok(())
    })
}

/// By its own `freeze`, which may add to it first.
fn freeze(vm: &mut Vm, object: Value) -> Result<()> {
    if !object.is_frozen() {
        vm.call(object, sym!("freeze"), &[])?;
    }
    if object.is_frozen() {
        Ok(())
    } else {
        Err(crate::error(vm, "Ractor::Error", "#freeze does not freeze object correctly"))
    }
}

fn refuse(vm: &mut Vm, object: Value, reason: &str) -> Unwind {
    vm.inspect(object).map_or_else(std::convert::identity, |shown| {
        crate::error(vm, "Ractor::Error", format!("can not make shareable object for {shown}{reason}"))
    })
}

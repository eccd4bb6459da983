//! Reading elements and slices by position.

use super::{check_length, count, required_span, span};
use crate::support::elements::{at, dig, position};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::ARRAY)
        .method("length", 0, |vm, call| Ok(call.array(vm)?.len().into()))
        .alias("size", "length")
        .method("empty?", 0, |vm, call| Ok(call.array(vm)?.is_empty().into()))
        .method("[]", Frameless(1..=2), index)
        .alias("slice", "[]")
        .method("at", 1, |vm, call| call.array(vm).and_then(|array| at(vm, array, call[0])))
        .method("first", Frameless(0..=1), first)
        .method("last", Frameless(0..=1), last)
        .method("take", Frameless(1), |vm, call| {
            let taken = count(vm, call[0], "attempt to take negative size")?;
            Ok(call.array(vm)?.slice(vm, 0..taken).into())
        })
        .method("drop", Frameless(1), |vm, call| {
            let dropped = count(vm, call[0], "attempt to drop negative size")?;
            let array = call.array(vm)?;
            Ok(array.slice(vm, dropped.min(array.len())..array.len()).into())
        })
        .method("values_at", Frameless(0..), values_at)
        .method("dig", Frameless(1..), |vm, call| dig(vm, call.this, call.args(), true))
        .method("to_a", Frameless(0), |vm, call| {
            Ok(if vm.classes.real_class(call.this) == ClassId::ARRAY {
                call.this
            } else {
                call.array(vm)?.dup(vm).into()
            })
        })
        .method("to_ary", 0, |_, call| Ok(call.this))
        .method("deconstruct", 0, |_, call| Ok(call.this))
        .singleton_method("try_convert", 1, |vm, call| Ok(vm.try_ary(call[0])?.into()));
    boot.primitive("array_copy", Frameless(1), |vm, call| Ok(vm.to_ary(call[0])?.dup(vm).into()));
    boot.primitive("dig", 2, |vm, call| {
        let path = vm.to_ary(call[1])?.to_vec(vm);
        dig(vm, call[0], &path, false)
    });
}

/// The start and length of the slice that the arguments name, clamped to the Array.
pub(super) fn slice_bounds(vm: &mut Vm, array: Array, call: &Call) -> Result<Option<(usize, usize)>> {
    let bounds = match call[0].as_range() {
        Some(range) if call.len() == 1 => span(vm, range, array.len())?,
        _ => {
            let (start, length) = (vm.to_int(call[0])?, vm.to_int(call[1])?);
            position(start, array.len()).zip(length.try_into().ok())
        }
    };
    Ok(bounds.and_then(|(start, length)| Some((start, length.min(array.len().checked_sub(start)?)))))
}

fn index(vm: &mut Vm, call: &Call) -> Result {
    let array = call.array(vm)?;
    if call.len() == 2 || call[0].as_range().is_some() {
        return Ok(slice_bounds(vm, array, call)?.map(|(start, length)| array.slice(vm, start..start + length)).into());
    }
    if call[0].is_heap()
        && vm
            .class_named(&[sym!("Enumerator"), sym!("ArithmeticSequence")])
            .is_ok_and(|class| vm.classes.is_a(call[0], class))
    {
        return vm.tail_call(Value::PRIMITIVE, sym!("array_slice_by_sequence"), &[call.this, call[0]], None);
    }
    at(vm, array, call[0])
}

fn first(vm: &mut Vm, call: &Call) -> Result {
    let array = call.array(vm)?;
    let Some(wanted) = call.get(0) else { return Ok(array.at(vm, 0)) };
    let wanted = count(vm, wanted, "negative array size")?;
    Ok(array.slice(vm, 0..wanted).into())
}

fn last(vm: &mut Vm, call: &Call) -> Result {
    let array = call.array(vm)?;
    let Some(wanted) = call.get(0) else { return Ok(array.at(vm, array.len().saturating_sub(1))) };
    let wanted = count(vm, wanted, "negative array size")?;
    Ok(array.slice(vm, array.len().saturating_sub(wanted)..array.len()).into())
}

fn values_at(vm: &mut Vm, call: &Call) -> Result {
    let array = call.array(vm)?;
    let mut values = Vec::with_capacity(call.len());
    for &selector in call.args() {
        if let Some(range) = selector.as_range() {
            let (start, length) = required_span(vm, range, array.len())?;
            check_length(vm, length, || vm.index_error(format!("index {} too big", length - 1)))?;
            values.extend((start..start + length).map(|index| array.at(vm, index)));
        } else {
            values.push(at(vm, array, selector)?);
        }
    }
    Ok(vm.array(&values).into())
}

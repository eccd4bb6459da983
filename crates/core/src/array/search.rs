//! Finding elements, and comparing and hashing whole Arrays.

use super::sort::plain_order;
use crate::numeric::ordering_value;
use crate::support::hash_codes::{code_value, element_code, is_leaf, mix, structural_code};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::ARRAY)
        .method("include?", Frameless(1), |vm, call| Ok(find(vm, call.this, call[0], 0)?.is_some().into()))
        .method("delete", 1, delete)
        .method("assoc", 1, |vm, call| associate(vm, call, 0))
        .method("rassoc", 1, |vm, call| associate(vm, call, 1))
        .method("==", Frameless(1), equal)
        .method("eql?", Frameless(1), |vm, call| match call[0].as_array() {
            Some(other) => call.array(vm).and_then(|array| all_pairs(vm, sym!("eql?"), array, other, Vm::eql)),
            None => Ok(Value::FALSE),
        })
        .method("<=>", Frameless(1), compare)
        .method("hash", Frameless(0), hash);
    boot.primitive("array_index", Frameless(2), |vm, call| Ok(find(vm, call[0], call[1], 0)?.into()));
    boot.primitive("array_count", 2, |vm, call| {
        let (mut count, mut from) = (0usize, 0);
        while let Some(found) = find(vm, call[0], call[1], from)? {
            (count, from) = (count + 1, found + 1);
        }
        Ok(count.into())
    });
}

fn find(vm: &mut Vm, array: Value, wanted: Value, mut index: usize) -> Result<Option<usize>> {
    let array = vm.to_ary(array)?;
    while let Some(element) = array.get(vm, index) {
        if vm.equal(element, wanted)? {
            return Ok(Some(index));
        }
        index += 1;
    }
    Ok(None)
}

fn delete(vm: &mut Vm, call: &Call) -> Result {
    let array = call.array(vm)?;
    let Some(mut kept) = find(vm, call.this, call[0], 0)? else {
        return call.block.map_or(Ok(Value::NIL), |block| vm.yield_to(block, call.args()));
    };
    vm.check_frozen(call.this)?;
    let (mut deleted, mut read) = (array.at(vm, kept), kept + 1);
    while let Some(element) = array.get(vm, read) {
        if vm.equal(element, call[0])? {
            deleted = element;
        } else {
            array.set(vm, kept, element)?;
            kept += 1;
        }
        read += 1;
    }
    array.truncate(vm, kept.min(array.len()))?;
    Ok(deleted)
}

fn associate(vm: &mut Vm, call: &Call, column: usize) -> Result {
    let (array, mut index) = (call.array(vm)?, 0);
    while let Some(element) = array.get(vm, index) {
        if let Some(row) = vm.try_ary(element)?
            && let Some(key) = row.get(vm, column)
            && vm.equal(key, call[0])?
        {
            return Ok(row.into());
        }
        index += 1;
    }
    Ok(Value::NIL)
}

/// Whether no element can lead back to the Array, so that recursion needs no guard.
fn is_flat(vm: &Vm, array: Array) -> bool {
    (0..array.len()).all(|index| is_leaf(vm, array.at(vm, index)))
}

/// Runs `visit`, which gets true if the same pair is being visited already.
fn guarded(vm: &mut Vm, name: Sym, pair: (Array, Array), visit: impl FnOnce(&mut Vm, bool) -> Result) -> Result {
    // Scanning a long Array would cost more than the guard, when the first elements may decide.
    if pair.0.len() <= 8 && is_flat(vm, pair.0) {
        return visit(vm, false);
    }
    vm.check_native_stack()?;
    vm.guard_recursion(name, pair.0.into(), pair.1.into(), visit)
}

fn all_pairs(
    vm: &mut Vm,
    name: Sym,
    array: Array,
    other: Array,
    same: fn(&mut Vm, Value, Value) -> Result<bool>,
) -> Result {
    if array.value() == other.value() || array.len() != other.len() {
        return Ok((array.len() == other.len()).into());
    }
    let Some(mut index) = (0..array.len()).find(|&index| array.get(vm, index) != other.get(vm, index)) else {
        return Ok(Value::TRUE);
    };
    guarded(vm, name, (array, other), |vm, recursive| {
        while !recursive && let Some((a, b)) = array.get(vm, index).zip(other.get(vm, index)) {
            if !same(vm, a, b)? {
                return Ok(Value::FALSE);
            }
            index += 1;
        }
        Ok((array.len() == other.len()).into())
    })
}

fn equal(vm: &mut Vm, call: &Call) -> Result {
    let array = call.array(vm)?;
    match call[0].as_array() {
        Some(other) => all_pairs(vm, sym!("=="), array, other, Vm::equal),
        None => Ok((vm.responds_to(call[0], sym!("to_ary"))? && vm.equal(call[0], call.this)?).into()),
    }
}

fn compare(vm: &mut Vm, call: &Call) -> Result {
    let array = call.array(vm)?;
    let Some(other) = vm.try_ary(call[0])? else { return Ok(Value::NIL) };
    guarded(vm, sym!("<=>"), (array, other), |vm, recursive| {
        let mut index = 0;
        let settled = recursive || array.value() == other.value();
        while !settled && let Some((a, b)) = array.get(vm, index).zip(other.get(vm, index)) {
            let order = match plain_order(vm, a, b) {
                Some(order) => ordering_value(order),
                None => vm.call(a, sym!("<=>"), &[b])?,
            };
            if order.as_int() != Some(0) {
                return Ok(order);
            }
            index += 1;
        }
        Ok(ordering_value(array.len().cmp(&other.len())))
    })
}

fn hash(vm: &mut Vm, call: &Call) -> Result {
    let array = call.array(vm)?;
    let combine = |vm: &mut Vm| {
        let (mut code, mut index) = (array.len() as u64, 0);
        while let Some(element) = array.get(vm, index) {
            (code, index) = (mix(code, element_code(vm, element)?), index + 1);
        }
        Ok(code)
    };
    let code = if is_flat(vm, array) { combine(vm)? } else { structural_code(vm, call.this, combine)? };
    Ok(code_value(code))
}

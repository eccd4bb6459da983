//! Sorting, and the least and greatest element. Sorts are stable.

use crate::numeric::Number;
use rutile_vm::prelude::*;
use std::cmp::Ordering;

/// Runs this short are sorted by insertion.
const SHORT_RUN: usize = 6;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::ARRAY)
        .method("min", Frameless(0..=1), |vm, call| min_or_max(vm, call, Ordering::Less))
        .method("max", Frameless(0..=1), |vm, call| min_or_max(vm, call, Ordering::Greater))
        .method("sort", Frameless(0), |vm, call| match call.block {
            None => sorted(vm, call).map(|values| vm.array(&values).into()),
            block => {
                let copy = call.array(vm)?.dup(vm);
                vm.tail_call(Value::PRIMITIVE, sym!("array_merge_sort"), &[copy.into()], block)
            }
        })
        .method("sort!", 0, |vm, call| {
            let array = super::mutable(vm, call)?;
            if call.block.is_some() {
                return vm.tail_call(Value::PRIMITIVE, sym!("array_sort_in_place"), &[call.this], call.block);
            }
            let values = sorted(vm, call)?;
            array.assign(vm, &values).map(|()| call.this)
        });
    boot.primitive("array_sort_by_keys", Frameless(2), |vm, call| {
        let (values, keys) = (vm.to_ary(call[0])?.to_vec(vm), vm.to_ary(call[1])?.to_vec(vm));
        let values = sort_by_keys(vm, keys.into_iter().zip(values).collect())?;
        Ok(vm.array(&values).into())
    });
    boot.primitive("array_minmax", 1, |vm, call| {
        let bounds = [extreme(vm, call[0], Ordering::Less)?, extreme(vm, call[0], Ordering::Greater)?];
        Ok(vm.array(&bounds).into())
    });
}

/// The order of two numbers or two Strings, where it takes no call to find it.
#[inline]
pub fn plain_order(vm: &Vm, a: Value, b: Value) -> Option<Ordering> {
    if let (Some(a), Some(b)) = (a.as_int(), b.as_int()) {
        return Some(a.cmp(&b));
    }
    match (a.as_string(), b.as_string()) {
        (Some(left), Some(right)) if vm.is_builtin_method(a, sym!("<=>")) => {
            Some(left.bytes(vm).cmp(right.bytes(vm))).filter(|order| order.is_ne() || left.equals(right))
        }
        _ => Number::of(vm, a).compare(Number::of(vm, b)),
    }
}

/// As `plain_order`, also for Arrays of those.
#[inline]
fn key_order(vm: &Vm, a: Value, b: Value, plain_arrays: bool) -> Option<Ordering> {
    let (Some(left), Some(right), true) = (a.as_array(), b.as_array(), plain_arrays) else {
        return plain_order(vm, a, b);
    };
    for index in 0..left.len().min(right.len()) {
        let order = plain_order(vm, left.at(vm, index), right.at(vm, index))?;
        if order.is_ne() {
            return Some(order);
        }
    }
    Some(left.len().cmp(&right.len()))
}

fn sorted(vm: &mut Vm, call: &Call) -> Result<Vec<Value>> {
    let mut values = call.array(vm)?.to_vec(vm);
    if values.iter().any(|value| value.as_int().is_none()) {
        return sort_by_keys(vm, values.iter().map(|&value| (value, value)).collect());
    }
    values.sort_unstable_by_key(|value| value.as_int());
    Ok(values)
}

/// The values of `(key, value)` pairs, in order of key.
fn sort_by_keys(vm: &mut Vm, mut pairs: Vec<(Value, Value)>) -> Result<Vec<Value>> {
    let first = pairs.first().map_or(Value::NIL, |pair| pair.0);
    let class = vm.class_of(first);
    let uniform = vm.is_builtin_method(first, sym!("<=>")) && pairs.iter().all(|pair| vm.class_of(pair.0) == class);
    if uniform && let Some(sorted) = sort_totally(&pairs, |key| key.as_int()) {
        return Ok(sorted);
    }
    if uniform && let Some(sorted) = sort_totally(&pairs, |key| key.as_float().and_then(float_rank)) {
        return Ok(sorted);
    }
    let encoding = first.as_string().map(|string| string.encoding());
    let text = |key: Value| key.as_string().filter(|key| Some(key.encoding()) == encoding).map(|key| key.bytes(vm));
    if uniform && let Some(sorted) = sort_totally(&pairs, text) {
        return Ok(sorted);
    }
    let names: Vec<Sym> =
        pairs.iter().map_while(|pair| pair.0.as_sym()).filter(|name| name.bytes().is_ascii()).collect();
    if uniform && names.len() == pairs.len() {
        let mut order: Vec<(&[u8], Value)> =
            names.iter().map(Sym::bytes).zip(pairs.iter().map(|pair| pair.1)).collect();
        order.sort_by_key(|entry| entry.0);
        return Ok(order.into_iter().map(|entry| entry.1).collect());
    }
    merge_sort(&mut pairs, &mut Vec::new(), &mut |(a, _), (b, _)| {
        vm.scoped(|vm| key_order(vm, a, b, uniform).map_or_else(|| vm.compare(a, b), Ok))
    })?;
    Ok(pairs.into_iter().map(|pair| pair.1).collect())
}

/// An integer that orders as the Float does; none for NaN.
fn float_rank(float: f64) -> Option<i64> {
    let magnitude = float.abs().to_bits() as i64;
    (!float.is_nan()).then_some(if float < 0.0 { -magnitude } else { magnitude })
}

/// Sorts with the standard library if every key has a rank in a total order.
fn sort_totally<K: Ord>(pairs: &[(Value, Value)], rank: impl Fn(Value) -> Option<K>) -> Option<Vec<Value>> {
    let mut ranked = pairs.iter().map(|&(key, value)| Some((rank(key)?, value))).collect::<Option<Vec<_>>>()?;
    ranked.sort_by(|a, b| a.0.cmp(&b.0));
    Some(ranked.into_iter().map(|pair| pair.1).collect())
}

/// Unlike the standard library's sorts, this one takes a comparison that fails or contradicts itself.
fn merge_sort<T: Copy>(
    items: &mut [T],
    scratch: &mut Vec<T>,
    compare: &mut impl FnMut(T, T) -> Result<Ordering>,
) -> Result<()> {
    if items.len() <= SHORT_RUN {
        for end in 1..items.len() {
            let mut at = end;
            while at > 0 && compare(items[at - 1], items[at])?.is_gt() {
                items.swap(at - 1, at);
                at -= 1;
            }
        }
        return Ok(());
    }
    let middle = items.len() / 2;
    merge_sort(&mut items[..middle], scratch, compare)?;
    merge_sort(&mut items[middle..], scratch, compare)?;
    scratch.clear();
    scratch.extend_from_slice(&items[..middle]);
    let (mut left, mut right) = (0, middle);
    while left < middle {
        let target = left + right - middle;
        if right < items.len() && compare(scratch[left], items[right])?.is_gt() {
            (items[target], right) = (items[right], right + 1);
        } else {
            (items[target], left) = (scratch[left], left + 1);
        }
    }
    Ok(())
}

fn min_or_max(vm: &mut Vm, call: &Call, wanted: Ordering) -> Result {
    let count = call.get(0).unwrap_or(Value::NIL);
    if count.is_nil() && call.block.is_none() {
        return extreme(vm, call.this, wanted);
    }
    let arguments = [call.array(vm)?.dup(vm).into(), count, (wanted as i32).into()];
    vm.tail_call(Value::PRIMITIVE, sym!("enumerable_extreme"), &arguments, call.block)
}

fn extreme(vm: &mut Vm, array: Value, wanted: Ordering) -> Result {
    let array = vm.to_ary(array)?;
    let (mut best, mut index) = (array.at(vm, 0), 1);
    if let Some(mut small) = best.as_int() {
        while let Some(next) = array.int_at(index) {
            (small, index) = (if wanted.is_lt() { small.min(next) } else { small.max(next) }, index + 1);
        }
        best = vm.int(small);
    }
    if let Some(mut text) = best.as_string().filter(|_| vm.is_builtin_method(best, sym!("<=>"))) {
        let is_alike = |next: &Str| {
            next.value().class_is(vm.class_of(best)) && Some(next.encoding()) == best.as_string().map(Str::encoding)
        };
        while let Some(next) = array.get(vm, index).and_then(Value::as_string).filter(is_alike) {
            (text, index) = (if next.bytes(vm).cmp(text.bytes(vm)) == wanted { next } else { text }, index + 1);
        }
        best = text.into();
    }
    while let Some(value) = array.get(vm, index) {
        let order = plain_order(vm, best, value).map_or_else(|| vm.compare(best, value), Ok)?;
        (best, index) = (if order == wanted.reverse() { value } else { best }, index + 1);
    }
    Ok(best)
}

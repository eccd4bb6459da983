//! Integer's bitwise operators, in two's complement.

use super::arithmetic::exact;
use crate::numeric::{Number, big_of};
use num_bigint::BigInt;
use num_traits::Signed;
use rutile_vm::prelude::*;

/// A left shift this wide would take half a gigabyte, and is refused.
const MAX_SHIFT: u64 = 1 << 32;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::INTEGER)
        .method("&", Frameless(1), |vm, call| bitwise(vm, call, sym!("&"), |a, b| a & b, |a, b| a & b))
        .method("|", Frameless(1), |vm, call| bitwise(vm, call, sym!("|"), |a, b| a | b, |a, b| a | b))
        .method("^", Frameless(1), |vm, call| bitwise(vm, call, sym!("^"), |a, b| a ^ b, |a, b| a ^ b))
        .method("~", 0, |vm, call| {
            Ok(call.this.as_int().map_or_else(|| vm.big(!&*big_of(vm, call.this)), |small| vm.int(!small)))
        })
        .method("<<", Frameless(1), |vm, call| {
            saturated(vm, call[0]).and_then(|count| shift_left(vm, call.this, count))
        })
        .method(">>", Frameless(1), |vm, call| {
            saturated(vm, call[0]).and_then(|count| shift_left(vm, call.this, -count))
        })
        .method("[]", 1..=2, bit)
        .method("bit_length", Frameless(0), bit_length);
}

#[inline]
fn bitwise(
    vm: &mut Vm,
    call: &Call,
    operator: Sym,
    small: fn(i64, i64) -> i64,
    big: fn(&BigInt, &BigInt) -> BigInt,
) -> Result {
    match exact(vm, call.this, call[0], |a, b| Some(small(a, b)), big) {
        Some(result) => Ok(result),
        None => vm.tail_call(Value::PRIMITIVE, sym!("coerce_bitwise"), &[call.this, operator.into(), call[0]], None),
    }
}

/// A bit count, where any big Integer is as good as infinite.
fn saturated(vm: &mut Vm, count: Value) -> Result<i64> {
    let count = vm.to_integer(count)?;
    Ok(count.as_int().unwrap_or_else(|| if big_of(vm, count).is_negative() { -i64::MAX } else { i64::MAX }))
}

fn shift_left(vm: &mut Vm, integer: Value, count: i64) -> Result {
    let width = count.unsigned_abs();
    match integer.as_int() {
        Some(0) => Ok(integer),
        Some(small) if count <= 0 => Ok(vm.int(small >> width.min(63))),
        Some(small) if count < 63 && (small << width) >> width == small => Ok(vm.int(small << width)),
        _ if count <= 0 => Ok(vm.big(&*big_of(vm, integer) >> width)),
        _ if width >= MAX_SHIFT => Err(vm.range_error("shift width too big")),
        _ => {
            vm.check_size(width as usize / 8)?;
            Ok(vm.big(&*big_of(vm, integer) << width))
        }
    }
}

fn bit(vm: &mut Vm, call: &Call) -> Result {
    if call.len() == 2 {
        return vm.tail_call(Value::PRIMITIVE, sym!("integer_bit_field"), &[call.this, call[0], call[1]], None);
    }
    if call[0].as_range().is_some() {
        return vm.tail_call(Value::PRIMITIVE, sym!("integer_bit_range"), &[call.this, call[0]], None);
    }
    let index = saturated(vm, call[0])?;
    let set = index >= 0
        && match Number::of(vm, call.this) {
            Number::Small(small) => (small >> index.min(63)) & 1 == 1,
            _ => big_of(vm, call.this).bit(index as u64),
        };
    Ok(u8::from(set).into())
}

fn bit_length(vm: &mut Vm, call: &Call) -> Result {
    Ok(match Number::of(vm, call.this) {
        Number::Small(small) => (64 - (small ^ (small >> 63)).leading_zeros()).into(),
        Number::Big(big) if big.is_negative() => vm.uint((!big).bits()),
        _ => vm.uint(big_of(vm, call.this).bits()),
    })
}

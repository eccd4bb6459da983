//! Range's accessors and its hottest tests. The rest is Ruby.

use crate::array::sort::plain_order;
use rutile_vm::prelude::*;
use std::cmp::Ordering;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::RANGE)
        .method("begin", Frameless(0), |vm, call| Ok(range(vm, call.this)?.low(vm)))
        .method("end", Frameless(0), |vm, call| Ok(range(vm, call.this)?.high(vm)))
        .method("exclude_end?", Frameless(0), |vm, call| Ok(range(vm, call.this)?.is_exclusive().into()))
        .private_method("initialize_copy", 1, |vm, call| {
            vm.check_frozen(call.this)?;
            let other = range(vm, call[0])?;
            range(vm, call.this)?.fill(vm, other.low(vm), other.high(vm), other.is_exclusive());
            Ok(call.this)
        })
        .method("cover?", Frameless(1), |vm, call| match call[0].as_range() {
            Some(_) => vm.tail_call(Value::PRIMITIVE, sym!("range_covers_range?"), &[call.this, call[0]], None),
            None => covers(vm, call.this, call[0]),
        })
        .method("include?", Frameless(1), |vm, call| match range(vm, call.this)?.low(vm).as_int() {
            Some(_) => covers(vm, call.this, call[0]),
            None => vm.tail_call(Value::PRIMITIVE, sym!("range_includes?"), &[call.this, call[0]], None),
        })
        .alias("member?", "include?")
        .method("===", Frameless(1), |vm, call| covers(vm, call.this, call[0]));
    boot.primitive("range_low", 1, |vm, call| Ok(range(vm, call[0])?.low(vm)));
    boot.primitive("range_high", 1, |vm, call| Ok(range(vm, call[0])?.high(vm)));
    boot.primitive("range_exclusive?", 1, |vm, call| Ok(range(vm, call[0])?.is_exclusive().into()));
    boot.primitive("range_covers?", Frameless(2), |vm, call| covers(vm, call[0], call[1]));
    boot.primitive("range_order", Frameless(2), |vm, call| {
        Ok(order(vm, call[0], call[1])?.map(|order| order as i32).into())
    });
    boot.primitive("range_initialize", 4, |vm, call| {
        range(vm, call[0])?.initialize(vm, call[1], call[2], call[3].is_truthy())?;
        Ok(call[0])
    });
    boot.primitive("range_integers", 2, |vm, call| {
        let (low, end) = (vm.to_int(call[0])?, vm.to_int(call[1])?);
        vm.check_size((end.saturating_sub(low).max(0) as usize).saturating_mul(size_of::<Value>()))?;
        Ok(vm.array(&(low..end).map(|number| vm.int(number)).collect::<Vec<_>>()).into())
    });
    // Halfway by rank: consecutive Floats have consecutive ranks.
    boot.primitive("float_between", Frameless(2), |vm, call| {
        let rank = |float: f64| i128::from(float.abs().to_bits()) * if float < 0.0 { -1 } else { 1 };
        let middle = (rank(vm.to_float(call[0])?) + rank(vm.to_float(call[1])?) + 1) >> 1;
        Ok(vm.float(f64::from_bits(middle.unsigned_abs() as u64).copysign(middle as i64 as f64)))
    });
}

fn range(vm: &Vm, value: Value) -> Result<Range> {
    value
        .as_range()
        .ok_or_else(|| vm.type_error(format!("wrong argument type {} (expected Range)", vm.describe(value))))
}

/// `a <=> b`; none if they cannot be compared.
#[inline]
fn order(vm: &mut Vm, a: Value, b: Value) -> Result<Option<Ordering>> {
    if let Some(order) = plain_order(vm, a, b) {
        return Ok(Some(order));
    }
    let result = vm.call(a, sym!("<=>"), &[b])?;
    if result.is_nil() { Ok(None) } else { vm.ordering(result, a, b).map(Some) }
}

fn covers(vm: &mut Vm, this: Value, value: Value) -> Result {
    let range = range(vm, this)?;
    let (low, high) = (range.low(vm), range.high(vm));
    let below_end = if range.is_exclusive() { Ordering::is_lt } else { Ordering::is_le };
    let covered = (low.is_nil() || order(vm, low, value)?.is_some_and(Ordering::is_le))
        && (high.is_nil() || order(vm, value, high)?.is_some_and(below_end));
    Ok(covered.into())
}

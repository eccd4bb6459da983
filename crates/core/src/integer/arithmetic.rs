//! Integer's arithmetic operators.

use super::stepwise::{self, long_operands};
use crate::float;
use crate::numeric::{Number, big_of, coerce, float_operands, zero_division};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, Zero};
use rutile_vm::prelude::*;

/// CRuby refuses a power that may need more bits than this.
const MAX_POWER_BITS: u64 = 1 << 34;
/// Of the part of a power that is not a shift. This many bits take many minutes.
const MAX_MULTIPLIED_BITS: u64 = 1 << 30;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::INTEGER)
        .method("+", Frameless(1), |vm, call| match add(vm, call.this, call[0]) {
            Some(sum) => Ok(sum),
            None => float::operate(vm, call, sym!("+"), |a, b| a + b),
        })
        .method("-", Frameless(1), |vm, call| match exact(vm, call.this, call[0], i64::checked_sub, |a, b| a - b) {
            Some(difference) => Ok(difference),
            None => float::operate(vm, call, sym!("-"), |a, b| a - b),
        })
        .method("*", Frameless(1), multiply)
        .method("/", Frameless(1), |vm, call| match quotient(vm, call)? {
            Some(quotient) => Ok(quotient),
            None => float::operate(vm, call, sym!("/"), |a, b| a / b),
        })
        .method("%", Frameless(1), modulo)
        .alias("modulo", "%")
        .method("div", Frameless(1), div)
        .method("divmod", Frameless(1), divmod)
        .method("fdiv", Frameless(1), fdiv)
        .method("**", Frameless(1), power)
        .method("pow", 1..=2, |vm, call| if call.len() == 1 { power(vm, call) } else { modular_power(vm, call) })
        .method("-@", 0, |vm, call| {
            Ok(call.this.as_int().map_or_else(|| vm.big(-&*big_of(vm, call.this)), |small| vm.int(-small)))
        })
        .method("abs", 0, |vm, call| {
            Ok(call.this.as_int().map_or_else(|| vm.big(big_of(vm, call.this).abs()), |small| vm.int(small.abs())))
        })
        .alias("magnitude", "abs");
    boot.primitive("integer_ratio", 2, |vm, call| Ok(vm.float(ratio(vm, call[0], call[1]))));
}

/// Applies an operator to two Integers; none if an operand is something else.
#[inline]
pub(super) fn exact(
    vm: &Vm,
    left: Value,
    right: Value,
    small: impl Fn(i64, i64) -> Option<i64>,
    big: impl Fn(&BigInt, &BigInt) -> BigInt,
) -> Option<Value> {
    if let Some(result) = left.as_int().zip(right.as_int()).and_then(|(a, b)| small(a, b)) {
        return Some(vm.int(result));
    }
    let (right, left) = (Number::of(vm, right).to_big()?, Number::of(vm, left).to_big()?);
    Some(vm.big(big(&left, &right)))
}

fn add(vm: &Vm, left: Value, right: Value) -> Option<Value> {
    exact(vm, left, right, i64::checked_add, |a, b| a + b)
}

fn check_divisor(vm: &Vm, divisor: Value) -> Result<()> {
    if divisor.as_int() == Some(0) { Err(zero_division(vm)) } else { Ok(()) }
}

fn multiply(vm: &mut Vm, call: &Call) -> Result {
    if let Some((a, b)) = long_operands(vm, call.this, call[0]) {
        vm.check_size((a.bits() + b.bits()) as usize / 8)?;
        return stepwise::multiply(vm, &a, &b).map(|product| vm.big(product));
    }
    match exact(vm, call.this, call[0], i64::checked_mul, |a, b| a * b) {
        Some(product) => Ok(product),
        None => float::operate(vm, call, sym!("*"), |a, b| a * b),
    }
}

/// The quotient and the modulus, if finding them may take long.
#[inline]
fn divide_long(vm: &mut Vm, call: &Call) -> Result<Option<(BigInt, BigInt)>> {
    check_divisor(vm, call[0])?;
    long_operands(vm, call.this, call[0]).map(|(a, b)| stepwise::divide(vm, &a, &b)).transpose()
}

fn quotient(vm: &mut Vm, call: &Call) -> Result<Option<Value>> {
    if let Some((quotient, _)) = divide_long(vm, call)? {
        return Ok(Some(vm.big(quotient)));
    }
    Ok(exact(vm, call.this, call[0], |a, b| Some(Integer::div_floor(&a, &b)), BigInt::div_floor))
}

fn modulo(vm: &mut Vm, call: &Call) -> Result {
    if let Some((_, modulus)) = divide_long(vm, call)? {
        return Ok(vm.big(modulus));
    }
    match exact(vm, call.this, call[0], |a, b| Some(a.mod_floor(&b)), BigInt::mod_floor) {
        Some(modulus) => Ok(modulus),
        None if call[0].as_float() == Some(0.0) => Err(zero_division(vm)),
        None => float::operate(vm, call, sym!("%"), float::modulo),
    }
}

fn div(vm: &mut Vm, call: &Call) -> Result {
    if let Some(quotient) = quotient(vm, call)? {
        return Ok(quotient);
    }
    match float_operands(vm, call) {
        Some((_, 0.0)) => Err(zero_division(vm)),
        Some((a, b)) => float::to_integer(vm, (a / b).floor()),
        None => coerce(vm, call, sym!("div")),
    }
}

fn divmod(vm: &mut Vm, call: &Call) -> Result {
    check_divisor(vm, call[0])?;
    let pair = if let (Some(a), Some(b)) = (call.this.as_int(), call[0].as_int()) {
        let (quotient, modulus) = a.div_mod_floor(&b);
        [vm.int(quotient), vm.int(modulus)]
    } else if call[0].is_integer() {
        let (quotient, modulus) =
            divide_long(vm, call)?.unwrap_or_else(|| big_of(vm, call.this).div_mod_floor(&big_of(vm, call[0])));
        [vm.big(quotient), vm.big(modulus)]
    } else {
        return float::divmod(vm, call);
    };
    Ok(vm.array(&pair).into())
}

fn fdiv(vm: &mut Vm, call: &Call) -> Result {
    if call[0].is_integer() {
        return Ok(vm.float(ratio(vm, call.this, call[0])));
    }
    float::operate(vm, call, sym!("fdiv"), |a, b| a / b)
}

/// The Float nearest to the quotient of two Integers.
fn ratio(vm: &Vm, numerator: Value, denominator: Value) -> f64 {
    let exactly = |integer: Value| integer.as_int().filter(|small| small.abs() < 1 << 53).map(|small| small as f64);
    if let Some((a, b)) = exactly(numerator).zip(exactly(denominator)) {
        return a / b;
    }
    let (a, b) = (big_of(vm, numerator), big_of(vm, denominator));
    let magnitude = if b.is_zero() {
        f64::INFINITY
    } else {
        let shift = 66 + b.bits() as i64 - a.bits() as i64;
        let (quotient, rest) = (a.magnitude() << shift.max(0)).div_rem(&(b.magnitude() << (-shift).max(0)));
        float::scaled(&quotient, -shift, !rest.is_zero())
    };
    if a.is_negative() == b.is_negative() { magnitude } else { -magnitude }
}

fn power(vm: &mut Vm, call: &Call) -> Result {
    if !call[0].is_integer() {
        return float::power(vm, call);
    }
    let small = call.this.as_int().zip(call[0].as_int());
    if let Some(power) = small.and_then(|(base, exponent)| base.checked_pow(exponent.try_into().ok()?)) {
        return Ok(vm.int(power));
    }
    let (base, exponent) = (big_of(vm, call.this).into_owned(), big_of(vm, call[0]).into_owned());
    match call.this.as_int() {
        Some(0) if exponent.is_negative() => return Err(zero_division(vm)),
        Some(-1) if exponent.is_even() => return Ok(1.into()),
        Some(-1..=1) => return Ok(call.this),
        _ => {}
    }
    let count = u64::try_from(exponent.magnitude()).unwrap_or(u64::MAX);
    let bits = count.saturating_mul(base.bits());
    let twos = base.trailing_zeros().unwrap_or(0);
    if bits > MAX_POWER_BITS || count.saturating_mul(base.bits() - twos - 1) > MAX_MULTIPLIED_BITS {
        return Err(vm.argument_error("exponent is too large"));
    }
    vm.check_size(bits as usize / 8)?;
    let power = stepwise::power(vm, &(base >> twos), count).map(|odd| vm.big(odd << (twos * count)))?;
    if exponent.is_negative() {
        return vm.tail_call(Value::PRIMITIVE, sym!("rational"), &[1.into(), power], None);
    }
    Ok(power)
}

fn modular_power(vm: &mut Vm, call: &Call) -> Result {
    if !call[0].is_integer() {
        return Err(vm.type_error("Integer#pow() 2nd argument not allowed unless a 1st argument is integer"));
    }
    if big_of(vm, call[0]).is_negative() {
        return Err(vm.range_error("Integer#pow() 1st argument cannot be negative when 2nd argument specified"));
    }
    if !call[1].is_integer() {
        return Err(vm.type_error("Integer#pow() 2nd argument not allowed unless all arguments are integers"));
    }
    check_divisor(vm, call[1])?;
    if let (Some(base), Some(mut exponent), Some(modulus @ 1..)) =
        (call.this.as_int(), call[0].as_int(), call[1].as_int())
    {
        let multiply = |a: i64, b: i64| (a as u128 * b as u128 % modulus as u128) as i64;
        let (mut square, mut power) = (base.rem_euclid(modulus), 1 % modulus);
        while exponent > 0 {
            if exponent & 1 == 1 {
                power = multiply(power, square);
            }
            square = multiply(square, square);
            exponent >>= 1;
        }
        return Ok(vm.int(power));
    }
    let [base, exponent, modulus] = [call.this, call[0], call[1]].map(|integer| big_of(vm, integer).into_owned());
    stepwise::modular_power(vm, &base, &exponent, &modulus).map(|power| vm.big(power))
}

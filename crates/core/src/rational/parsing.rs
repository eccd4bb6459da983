//! Reading a Rational from text such as `"1_000.5e-3/7"`.

use super::from_big;
use crate::number_parsing::{Decimal, scale, split_sign};
use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};
use rutile_vm::prelude::*;

fn fraction(vm: &mut Vm, decimal: &Decimal) -> Result<(BigInt, BigInt)> {
    let (units, power) = decimal.value(vm)?;
    Ok(match power {
        _ if units.is_zero() => (units, BigInt::one()),
        _ if power.is_negative() => (units, scale(vm, BigInt::one(), &-power)?),
        _ => (scale(vm, units, &power)?, BigInt::one()),
    })
}

/// `[number, rest]` for the Rational at the start of the text, or nil.
pub fn scan(vm: &mut Vm, call: &Call) -> Result {
    let text = vm.to_str(call[0])?;
    let (is_negative, unsigned) = split_sign(text.bytes(vm));
    let (upper, mut rest) = Decimal::scan(unsigned, b"e");
    if upper.is_empty() {
        return Ok(Value::NIL);
    }
    let mut lower = None;
    if let [b'/', after @ ..] = rest
        && after.first().is_some_and(u8::is_ascii_digit)
    {
        let (decimal, after) = Decimal::scan(after, b"e");
        (lower, rest) = (Some(decimal), after);
    }
    let rest = text.slice(vm, text.len() - rest.len()..text.len());
    let (mut numerator, mut denominator) = fraction(vm, &upper)?;
    if let Some(lower) = lower {
        let (divisor, multiplier) = fraction(vm, &lower)?;
        (numerator, denominator) = (numerator * multiplier, denominator * divisor);
    }
    let number = from_big(vm, if is_negative { -numerator } else { numerator }, denominator)?;
    Ok(vm.array(&[number, rest.into()]).into())
}

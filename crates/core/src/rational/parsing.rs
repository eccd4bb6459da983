//! Reading a Rational from text such as `"1_000.5e-3/7"`, and a Complex from such as `"1/2-3.5i"` or `"2@1.5"`.

use super::{complex, from_big, from_small};
use crate::number_parsing::{Decimal, ascii_compatible, integer_prefix, scale, skip_space, split_sign, strict_float};
use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};
use rutile_vm::prelude::*;
use smallvec::SmallVec;

/// A number at the start of some text, and the rest of that.
type Scanned<'text> = Result<Option<(Value, &'text [u8])>>;

fn fraction(vm: &mut Vm, decimal: &Decimal) -> Result<(BigInt, BigInt)> {
    let (units, power) = decimal.value(vm)?;
    Ok(match power {
        _ if units.is_zero() => (units, BigInt::one()),
        _ if power.is_negative() => (units, scale(vm, BigInt::one(), &-power)?),
        _ => (scale(vm, units, &power)?, BigInt::one()),
    })
}

/// `(text, is_strict)`: the number, or nil if there is none. Strictly, only white space may follow it.
pub fn parse(vm: &mut Vm, call: &Call, scan: for<'text> fn(&mut Vm, &'text [u8]) -> Scanned<'text>) -> Result {
    let text = SmallVec::<[u8; 64]>::from_slice(ascii_compatible(vm, call[0])?.bytes(vm));
    if call[1].is_truthy() && text.contains(&0) {
        return Err(vm.argument_error("string contains null byte"));
    }
    let scanned = scan(vm, skip_space(&text))?.filter(|(_, rest)| !call[1].is_truthy() || skip_space(rest).is_empty());
    Ok(scanned.map(|(number, _)| number).into())
}

pub fn scan_rational<'text>(vm: &mut Vm, text: &'text [u8]) -> Scanned<'text> {
    let (is_negative, unsigned) = split_sign(text);
    let (upper, mut rest) = Decimal::scan(unsigned, b"e");
    if upper.is_empty() {
        return Ok(None);
    }
    let mut lower = None;
    if let [b'/', after @ ..] = rest
        && after.first().is_some_and(u8::is_ascii_digit)
    {
        let (decimal, after) = Decimal::scan(after, b"e");
        (lower, rest) = (Some(decimal), after);
    }
    let small = || {
        let ((a, b), (c, d)) = (upper.small_fraction()?, lower.as_ref().map_or(Some((1, 1)), Decimal::small_fraction)?);
        a.checked_mul(if is_negative { -d } else { d }).zip(b.checked_mul(c))
    };
    if let Some((numerator, denominator)) = small() {
        return Ok(Some((from_small(vm, numerator, denominator)?, rest)));
    }
    let (mut numerator, mut denominator) = fraction(vm, &upper)?;
    if let Some(lower) = lower {
        let (divisor, multiplier) = fraction(vm, &lower)?;
        (numerator, denominator) = (numerator * multiplier, denominator * divisor);
    }
    let number = from_big(vm, if is_negative { -numerator } else { numerator }, denominator)?;
    Ok(Some((number, rest)))
}

/// What follows the digits that the text starts with, which single underscores may separate.
fn after_digits(mut text: &[u8]) -> Option<&[u8]> {
    text.first().filter(|first| first.is_ascii_digit())?;
    while let [b'0'..=b'9', rest @ ..] | [b'_', b'0'..=b'9', rest @ ..] = text {
        text = rest;
    }
    Some(text)
}

/// An Integer, a Float or a Rational.
fn scan_real<'text>(vm: &mut Vm, text: &'text [u8]) -> Scanned<'text> {
    let unsigned = split_sign(text).1;
    let whole = after_digits(unsigned);
    let decimals = whole.unwrap_or(unsigned).strip_prefix(b".").and_then(after_digits);
    let Some(rest) = decimals.or(whole) else { return Ok(None) };
    let exponent = if let [b'e' | b'E', signed @ ..] = rest { after_digits(split_sign(signed).1) } else { None };
    let rest = exponent.unwrap_or(rest);
    let before = |rest: &[u8]| &text[..text.len() - rest.len()];
    Ok(match rest.strip_prefix(b"/").and_then(after_digits) {
        Some(rest) => scan_rational(vm, before(rest))?.map(|(number, _)| (number, rest)),
        None if decimals.or(exponent).is_some() => strict_float(before(rest)).map(|float| (vm.float(float), rest)),
        None => Some((integer_prefix(vm, before(rest))?, rest)),
    })
}

/// A multiple of i.
fn scan_imaginary<'text>(vm: &mut Vm, text: &'text [u8]) -> Scanned<'text> {
    let (is_negative, unsigned) = split_sign(text);
    let (factor, rest) = scan_real(vm, text)?.unwrap_or((if is_negative { -1 } else { 1 }.into(), unsigned));
    Ok(if let [b'i' | b'I' | b'j' | b'J', rest @ ..] = rest { Some((factor, rest)) } else { None })
}

pub fn scan_complex<'text>(vm: &mut Vm, text: &'text [u8]) -> Scanned<'text> {
    if let Some((imaginary, rest)) = scan_imaginary(vm, text)? {
        return Ok(Some((complex(vm, 0.into(), imaginary), rest)));
    }
    let Some((real, rest)) = scan_real(vm, text)? else { return Ok(None) };
    if let [b'@', angle @ ..] = rest
        && let Some((angle, rest)) = scan_real(vm, angle)?
    {
        return Ok(Some((vm.call(Value::PRIMITIVE, sym!("complex_polar"), &[real, angle])?, rest)));
    }
    let imaginary = if let [b'+' | b'-', ..] = rest { scan_imaginary(vm, rest)? } else { None };
    let (imaginary, rest) = imaginary.unwrap_or((0.into(), rest));
    Ok(Some((complex(vm, real, imaginary), rest)))
}

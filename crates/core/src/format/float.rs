//! The conversions `%f %e %g %a`.

use super::Spec;
use crate::integer::stepwise;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive, Zero};
use rutile_vm::prelude::*;
use std::fmt::Write;

/// No Float has more decimals than this; further ones are zeros.
const EXACT_DECIMALS: usize = 1100;

pub(super) fn format(vm: &mut Vm, spec: Spec, conversion: u8, argument: Value) -> Result<String> {
    let precision = spec.precision.unwrap_or(6);
    spec.check_room(vm)?;
    if conversion == b'f' && (argument.is_integer() || vm.classes.is_a(argument, ClassId::RATIONAL)) {
        let (numerator, denominator) =
            (vm.call(argument, sym!("numerator"), &[])?, vm.call(argument, sym!("denominator"), &[])?);
        if let (Some(numerator), Some(denominator)) = (vm.to_big(numerator), vm.to_big(denominator)) {
            return Ok(spec.number(
                spec.sign(numerator.is_negative()),
                "0",
                &exact(vm, numerator.abs(), denominator, precision)?,
            ));
        }
    }
    let number = match argument.as_float() {
        Some(number) => number,
        None => {
            let converted = vm.call(vm.class_value(ClassId::KERNEL), sym!("Float"), &[argument])?;
            vm.to_float(converted)?
        }
    };
    let sign = spec.sign(number.is_sign_negative() && !number.is_nan());
    if !number.is_finite() {
        return Ok([sign, if number.is_nan() { "NaN" } else { "Inf" }].concat());
    }
    let (marker, mut digits, exponent) = match conversion.to_ascii_lowercase() {
        b'f' => ("", fixed(number.abs(), precision), String::new()),
        b'e' => {
            let (digits, exponent) = scientific(number.abs(), precision);
            ("", digits, format!("e{exponent:+03}"))
        }
        b'g' => general(number.abs(), precision.max(1), spec.alternate),
        _ => hexadecimal(number.abs(), spec.precision),
    };
    if spec.alternate && !digits.contains('.') {
        digits.push('.');
    }
    let text = spec.number(&[sign, marker].concat(), "0", &(digits + &exponent));
    Ok(if conversion.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text })
}

/// A fraction, rounded half up.
fn exact(vm: &mut Vm, numerator: BigInt, denominator: BigInt, decimals: usize) -> Result<String> {
    const DIGITS_AT_ONCE: usize = 18;
    let (whole, mut rest) = stepwise::divide(vm, &numerator, &denominator)?;
    let (mut digits, mut missing) = (stepwise::to_text(vm, whole, 10)?, decimals);
    // Long division, whose time is linear in the decimals, unlike scaling by their power of ten.
    while missing > 0 && !rest.is_zero() {
        if missing > 1 << 12 || denominator.bits() > 1 << 16 {
            vm.interrupt_point()?;
        }
        let count = missing.min(DIGITS_AT_ONCE);
        let (next, left) = (rest * 10u64.pow(count as u32)).div_rem(&denominator);
        _ = write!(digits, "{:0count$}", next.to_u64().unwrap_or_default());
        (rest, missing) = (left, missing - count);
    }
    digits += &"0".repeat(missing);
    if rest * 2 >= denominator {
        round_up(&mut digits);
    }
    if decimals > 0 {
        digits.insert(digits.len() - decimals, '.');
    }
    Ok(digits)
}

fn round_up(digits: &mut String) {
    let kept = digits.trim_end_matches('9').len();
    let nines = digits.drain(kept..).count();
    let last = digits.pop().map_or(b'0', |digit| digit as u8);
    digits.push(char::from(last + 1));
    digits.extend(std::iter::repeat_n('0', nines));
}

/// Ruby takes a short number that reads as a tie, like 2.675 to two places, for a true one and rounds it to even. This
/// moves such a number to the side that does so; `kept` gives the significant digits kept for a decimal exponent.
fn settle_tie(number: f64, kept: impl FnOnce(i64) -> i64) -> f64 {
    const MOST_DIGITS: i64 = 14;
    let shortest = format!("{number:e}");
    let (digits, exponent) = shortest.split_once('e').unwrap_or_default();
    let (digits, kept) = (digits.replace('.', ""), kept(exponent.parse().unwrap_or(0)));
    match digits.as_bytes() {
        [.., last, b'5'] if digits.len() as i64 == kept + 1 && kept <= MOST_DIGITS => {
            if last % 2 == 0 {
                number.next_down()
            } else {
                number.next_up()
            }
        }
        _ => number,
    }
}

/// Scaling by an exact power of ten errs by under 0.02 here, so away from a tie it rounds as the exact digits do.
fn fixed_by_scaling(number: f64, decimals: usize) -> Option<String> {
    let unit = 10u64.pow((decimals <= 14).then_some(decimals as u32)?);
    let scaled = number * unit as f64;
    (scaled < 1e14 && (scaled - scaled.round()).abs() < 0.4).then(|| {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(scaled.round() as u64);
        let mut text = String::with_capacity(20);
        text.extend(std::iter::repeat_n('0', (decimals + 1).saturating_sub(digits.len())));
        text.push_str(digits);
        if decimals > 0 {
            text.insert(text.len() - decimals, '.');
        }
        text
    })
}

fn fixed(number: f64, decimals: usize) -> String {
    if let Some(text) = fixed_by_scaling(number, decimals) {
        return text;
    }
    let number = settle_tie(number, |exponent| exponent + 1 + decimals as i64);
    let exact = decimals.min(EXACT_DECIMALS);
    format!("{number:.exact$}") + &"0".repeat(decimals - exact)
}

/// As `fixed_by_scaling`, for a number that does not round up to the next power of ten.
fn scientific_by_scaling(number: f64, decimals: usize) -> Option<(String, i64)> {
    let exponent = (1e-5..1e15).contains(&number).then(|| number.log10().floor() as i32)?;
    let shift = (decimals < 14).then_some(decimals as i32 - exponent)?;
    let (factor, unit) = (10u64.pow(shift.unsigned_abs()) as f64, 10u64.pow(decimals as u32) as f64);
    let scaled = if shift < 0 { number / factor } else { number * factor };
    ((unit + 0.5..10.0 * unit - 1.0).contains(&scaled) && (scaled - scaled.round()).abs() < 0.4).then(|| {
        let mut digits = String::with_capacity(24) + itoa::Buffer::new().format(scaled.round() as u64);
        if decimals > 0 {
            digits.insert(1, '.');
        }
        (digits, exponent.into())
    })
}

fn scientific(number: f64, decimals: usize) -> (String, i64) {
    if let Some(parts) = scientific_by_scaling(number, decimals) {
        return parts;
    }
    let number = settle_tie(number, |_| decimals as i64 + 1);
    let exact = decimals.min(EXACT_DECIMALS);
    let text = format!("{number:.exact$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.to_owned() + &"0".repeat(decimals - exact), exponent.parse().unwrap_or(0))
}

fn general(number: f64, significant: usize, keeps_zeros: bool) -> (&'static str, String, String) {
    let (mut digits, exponent) = scientific(number, significant - 1);
    let is_fixed = (-4..significant as i64).contains(&exponent);
    if is_fixed {
        digits = fixed(number, (significant as i64 - 1 - exponent) as usize);
    }
    if !keeps_zeros && digits.contains('.') {
        digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
    }
    ("", digits, if is_fixed { String::new() } else { format!("e{exponent:+03}") })
}

fn hexadecimal(number: f64, precision: Option<usize>) -> (&'static str, String, String) {
    const FRACTION_DIGITS: usize = 13;
    let (fraction, exponent) = libm::frexp(number);
    let kept = precision.unwrap_or(FRACTION_DIGITS).min(FRACTION_DIGITS);
    let mut mantissa = libm::ldexp(fraction, 1 + 4 * kept as i32).round_ties_even() as u64;
    let mut exponent = if number == 0.0 { 0 } else { exponent - 1 };
    if mantissa >> (4 * kept) > 1 {
        mantissa /= 2;
        exponent += 1;
    }
    let all = format!("{mantissa:0width$x}", width = kept + 1);
    let decimals = match precision {
        Some(precision) => all[1..].to_owned() + &"0".repeat(precision - kept),
        None => all[1..].trim_end_matches('0').to_owned(),
    };
    ("0x", [&all[..1], if decimals.is_empty() { "" } else { "." }, &decimals].concat(), format!("p{exponent:+}"))
}

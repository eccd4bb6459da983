//! BigDecimals to and from text.

use super::decimal::Decimal;
use num_traits::{Signed, ToPrimitive, Zero};
use rutile_core::integer::stepwise;
use rutile_core::number_parsing::{self, skip_space, split_sign};
use rutile_vm::prelude::*;
use std::iter::repeat_n;

/// `None` if it must be all a number, and is not.
pub fn parse(vm: &mut Vm, text: &[u8], is_strict: bool) -> Result<Option<Decimal>> {
    /// Any power beyond this overflows just the same.
    const FAR: i128 = 1 << 100;
    let word = skip_space(text);
    let word = &word[..word.iter().rposition(|&byte| !skip_space(&[byte]).is_empty()).map_or(0, |last| last + 1)];
    let (is_negative, unsigned) = split_sign(word);
    let magnitude = match unsigned {
        b"Infinity" => Decimal::special(f64::INFINITY),
        b"NaN" if word == unsigned => Decimal::special(f64::NAN),
        _ => {
            let (number, rest) = number_parsing::Decimal::scan(unsigned, b"ed");
            if is_strict && (number.is_empty() || rest.iter().any(|&byte| byte != b'_')) {
                return Ok(None);
            }
            let (units, power) = number.value(vm)?;
            let far = if power.is_negative() { -FAR } else { FAR };
            let power = if units.is_zero() {
                0
            } else {
                power.to_i128().filter(|power| (-FAR..FAR).contains(power)).unwrap_or(far)
            };
            Decimal::new(vm, units, power)?
        }
    };
    Ok(Some(if is_negative { magnitude.negated() } else { magnitude }))
}

/// With a space after each group, of which the first has `first` digits.
fn push_grouped(out: &mut Vec<u8>, digits: impl Iterator<Item = u8>, group: usize, first: usize) {
    if group == 0 {
        return out.extend(digits);
    }
    for (index, digit) in digits.enumerate() {
        if index > 0 && index % group == first % group {
            out.push(b' ');
        }
        out.push(digit);
    }
}

/// The format may have a sign for positive numbers, the size of groups of digits, and F for plain notation.
pub fn format(vm: &mut Vm, decimal: Decimal, format: &[u8]) -> Result<Vec<u8>> {
    let mut out = Vec::with_capacity(32);
    match format.first() {
        _ if decimal.proxy.is_nan() => return Ok(b"NaN".to_vec()),
        _ if decimal.proxy.is_sign_negative() => out.push(b'-'),
        sign => out.extend(sign.filter(|sign| b"+ ".contains(sign))),
    }
    if decimal.is_special() {
        out.extend_from_slice(if decimal.proxy == 0.0 { b"0.0" } else { b"Infinity" });
        return Ok(out);
    }
    let group = format.iter().filter(|byte| byte.is_ascii_digit());
    let group = group.fold(0usize, |size, digit| size.saturating_mul(10).saturating_add(usize::from(digit - b'0')));
    let (mut buffer, long, exponent) = (itoa::Buffer::new(), String::new(), decimal.exponent());
    let long = if decimal.units.bits() > 64 { stepwise::to_text(vm, decimal.units.abs(), 10)? } else { long };
    let digits = decimal.units.magnitude().to_u64().map_or(&*long, |small| buffer.format(small)).as_bytes();
    if !format.iter().any(|byte| b"fF".contains(byte)) {
        out.extend_from_slice(b"0.");
        push_grouped(&mut out, digits.iter().copied(), group, 0);
        out.push(b'e');
        out.extend_from_slice(itoa::Buffer::new().format(exponent).as_bytes());
        return Ok(out);
    }
    vm.check_size(decimal.precision().try_into().unwrap_or(usize::MAX))?;
    let (whole, fraction) = digits.split_at(exponent.clamp(0, decimal.size) as usize);
    let trailing = if whole.is_empty() { 1 } else { decimal.power.max(0) as usize };
    push_grouped(&mut out, whole.iter().copied().chain(repeat_n(b'0', trailing)), group, whole.len() + trailing);
    out.push(b'.');
    let leading = if fraction.is_empty() { 1 } else { (-exponent).max(0) as usize };
    push_grouped(&mut out, repeat_n(b'0', leading).chain(fraction.iter().copied()), group, 0);
    Ok(out)
}

//! Reading single fields of a date: numbers, names and zones.

use bstr::ByteSlice;
use num_bigint::BigInt;
use rutile_core::number_parsing::{natural, scale, split_sign};
use rutile_core::rational;
use rutile_core::system::{bytes, items};
use rutile_core::time::strftime::{DAYS, MONTHS};
use rutile_vm::prelude::*;

/// At most `most` digits, and the rest.
pub fn split_digits(text: &[u8], most: usize) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count())
}

/// Digits, perhaps after a sign.
pub fn signed(vm: &mut Vm, text: &[u8]) -> Result<BigInt> {
    let (is_negative, digits) = split_sign(text);
    natural(vm, split_digits(digits, usize::MAX).0).map(|number| if is_negative { -number } else { number })
}

/// The digits after a decimal point, as a Rational.
pub fn fraction(vm: &mut Vm, digits: &[u8]) -> Result {
    let (numerator, denominator) = (natural(vm, digits)?, scale(vm, 1.into(), &digits.len().into())?);
    rational::from_big(vm, numerator, denominator)
}

/// The position of the name that the text starts with, in full or by its first three letters, and how long that is.
pub fn find_name(names: &[&str], text: &[u8]) -> Option<(usize, usize)> {
    let starts_with =
        |name: &str| text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name.as_bytes()));
    let index = names.iter().position(|name| starts_with(&name[..3]))?;
    Some((index, if starts_with(names[index]) { names[index].len() } else { 3 }))
}

/// Seconds east of Greenwich, or nil if the zone is not understood.
pub fn zone_offset(vm: &mut Vm, zone: Str) -> Result {
    if let [sign @ (b'+' | b'-'), digits @ ..] = zone.bytes(vm)
        && let [_, _, b':', _, _] | [_, _, _, _] = digits
        && digits.iter().all(|&byte| byte.is_ascii_digit() || byte == b':')
    {
        let (sign, digits) = (if *sign == b'-' { -1 } else { 1 }, smallvec::SmallVec::<[u8; 8]>::from_slice(digits));
        return numeric_offset(vm, sign, &digits);
    }
    let zone = bstr::join(" ", zone.bytes(vm).to_ascii_lowercase().fields_with(|letter| letter.is_ascii_whitespace()));
    let summer = zone.strip_suffix(b" daylight time").or_else(|| zone.strip_suffix(b" dst"));
    let name = summer.or_else(|| zone.strip_suffix(b" standard time")).unwrap_or(&zone);
    let number = [&b"gmt"[..], b"utc", b"ut"].iter().find_map(|prefix| name.strip_prefix(*prefix)).unwrap_or(name);
    if let [sign @ (b'+' | b'-'), digits @ ..] = number {
        return numeric_offset(vm, if *sign == b'-' { -1 } else { 1 }, digits);
    }
    let names = vm.call(Value::PRIMITIVE, sym!("date_zone_names"), &[]).and_then(|names| vm.to_hash(names))?;
    let minutes = names.get(vm, vm.new_string(name, Encoding::UTF_8).into())?.and_then(Value::as_int);
    Ok(minutes.map(|minutes| vm.int(60 * minutes + if summer.is_some() { 3600 } else { 0 })).into())
}

/// The digits after one of these marks, if there are any, and the rest.
fn after<'a>(marks: &[u8], text: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let (_, rest) = text.split_first().filter(|(mark, _)| marks.contains(mark))?;
    Some(split_digits(rest, usize::MAX)).filter(|(digits, _)| !digits.is_empty())
}

/// Such as `9`, `0930`, `9:30:15` or `9.5`.
fn numeric_offset(vm: &mut Vm, sign: i64, text: &[u8]) -> Result {
    let number =
        |digits: &[u8]| digits.iter().fold(0, |number, digit| (number * 10 + i64::from(digit - b'0')).min(100));
    let (hours, rest) = split_digits(text, usize::MAX);
    let (fields, decimals) = match (after(b":", rest), after(b".,", rest)) {
        _ if hours.is_empty() => return Ok(Value::NIL),
        (Some((minutes, rest)), _) => ([hours, minutes, after(b":", rest).unwrap_or_default().0], &[][..]),
        (_, Some((decimals, _))) => ([hours, &[], &[]], decimals),
        _ => {
            let (hours, rest) = hours.split_at(2 - hours.len() % 2);
            let (minutes, rest) = split_digits(rest, 2);
            return Ok(vm.int(sign * (number(hours) * 3600 + number(minutes) * 60 + number(split_digits(rest, 2).0))));
        }
    };
    let [hours @ 0..24, minutes @ 0..60, seconds @ 0..60] = fields.map(number) else { return Ok(Value::NIL) };
    if decimals.is_empty() {
        return Ok(vm.int(sign * (hours * 3600 + minutes * 60 + seconds)));
    }
    let (part, unit) = (natural(vm, decimals)?, scale(vm, 1.into(), &decimals.len().into())?);
    let total = (&unit * (hours * 3600 + minutes * 60 + seconds) + part * 3600) * sign;
    rational::from_big(vm, total, unit).map(|total| rational::integer_if_whole(vm, total))
}

/// `(names, texts, pivot)`: the fields that a standard's pattern has captured. A short year below the pivot is after 2000.
pub fn of_standard(vm: &mut Vm, call: &Call) -> Result {
    let (fields, pivot) = (vm.hash(), BigInt::from(vm.to_int(call[2])?));
    for (name, captured) in items(vm, call[0]).into_iter().zip(items(vm, call[1])).filter(|(_, text)| !text.is_nil()) {
        let text = smallvec::SmallVec::<[u8; 32]>::from_slice(bytes(vm, captured));
        let value = match name.as_sym().as_ref().map_or(&[][..], Sym::bytes) {
            b"zone" | b"era" => captured,
            b"wday" => find_name(&DAYS, &text).map(|(index, _)| index).into(),
            b"mon" if let Some((index, _)) = find_name(&MONTHS, &text) => (index + 1).into(),
            b"sec_fraction" => fraction(vm, &text)?,
            b"year" | b"cwyear" if text.len() < 4 => {
                signed(vm, &text).map(|year| vm.big(if year >= pivot { year + 1900 } else { year + 2000 }))?
            }
            _ => signed(vm, &text).map(|number| vm.big(number))?,
        };
        fields.set(vm, name, value)?;
    }
    if let Some(zone) = fields.get(vm, sym!("zone").into())?.and_then(Value::as_string) {
        zone_offset(vm, zone).and_then(|offset| fields.set(vm, sym!("offset").into(), offset))?;
    }
    Ok(fields.into())
}

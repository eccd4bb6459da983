//! Reads text as a format directs.

use super::fields::{find_name, fraction, signed, split_digits, zone_offset};
use num_bigint::BigInt;
use rutile_core::rational;
use rutile_core::time::strftime::{DAYS, MONTHS, expansion};
use rutile_vm::prelude::*;
use std::ops::RangeInclusive;

struct Reader<'a> {
    rest: &'a [u8],
    encoding: Encoding,
    fields: Hash,
    century: Option<BigInt>,
    /// 0 or 12.
    half_day: Option<i64>,
}

/// `(text, format)`: the fields, or nil.
pub fn read(vm: &mut Vm, call: &Call) -> Result {
    let (text, format) = (vm.to_str(call[0])?, vm.to_str(call[1])?);
    let (encoding, text, format) = (text.encoding(), text.bytes(vm).to_vec(), format.bytes(vm).to_vec());
    let mut reader = Reader { rest: &text, encoding, fields: vm.hash(), century: None, half_day: None };
    if !reader.follow(vm, &format)? {
        return Ok(Value::NIL);
    }
    if !reader.rest.is_empty() {
        reader.set(vm, sym!("leftover"), vm.new_string(reader.rest, encoding))?;
    }
    if let Some(century) = &reader.century {
        for name in [sym!("year"), sym!("cwyear")] {
            if let Some(year) = reader.fields.get(vm, name.into())?.and_then(|year| vm.to_big(year)) {
                reader.set(vm, name, vm.big(century * 100 + year))?;
            }
        }
    }
    if let Some(half_day) = reader.half_day
        && let Some(hour) = reader.fields.get(vm, sym!("hour").into())?.and_then(Value::as_int)
    {
        reader.set(vm, sym!("hour"), vm.int(hour % 12 + half_day))?;
    }
    Ok(reader.fields.into())
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// The letter of the directive that the format starts with, and what follows it.
fn directive(format: &[u8]) -> Option<(u8, &[u8])> {
    match format.strip_prefix(b"%")? {
        [b'E', letter, rest @ ..] if b"cCxXyY".contains(letter) => Some((*letter, rest)),
        [b'O', letter, rest @ ..] if b"deHImMSuUVwWy".contains(letter) => Some((*letter, rest)),
        [b':', b'z', rest @ ..] | [b':', b':', b'z', rest @ ..] | [b':', b':', b':', b'z', rest @ ..] => {
            Some((b'z', rest))
        }
        [letter, rest @ ..] => Some((*letter, rest)),
        [] => None,
    }
}

fn starts_with_number(format: &[u8]) -> bool {
    format.first().is_some_and(u8::is_ascii_digit)
        || directive(format).is_some_and(|(letter, _)| b"CDdeFGgHIjkLlMmNQRrSsTUuVvWwXxYy".contains(&letter))
}

impl<'a> Reader<'a> {
    /// Gives true, as does each step that has found what it looks for.
    fn set(&self, vm: &mut Vm, name: Sym, value: impl Into<Value>) -> Result<bool> {
        self.fields.set(vm, name.into(), value.into()).map(|()| true)
    }

    fn follow(&mut self, vm: &mut Vm, mut format: &[u8]) -> Result<bool> {
        while let [byte, after_byte @ ..] = format {
            let is_found;
            (is_found, format) = match directive(format) {
                Some((letter, rest)) => (self.convert(vm, letter, starts_with_number(rest))?, rest),
                None if is_space(*byte) => (self.skip_spaces(), after_byte),
                None => (self.skip(&[*byte]), after_byte),
            };
            if !is_found {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        self.rest.split_off(..length).unwrap_or_default()
    }

    fn skip(&mut self, literal: &[u8]) -> bool {
        self.rest.strip_prefix(literal).map(|rest| self.rest = rest).is_some()
    }

    fn skip_spaces(&mut self) -> bool {
        self.take(self.rest.iter().take_while(|&&byte| is_space(byte)).count());
        true
    }

    /// At most `most` digits, with any one of `signs` before them.
    fn digits(&mut self, signs: &[u8], most: usize) -> Option<&'a [u8]> {
        let sign = usize::from(self.rest.first().is_some_and(|sign| signs.contains(sign)));
        let count = split_digits(&self.rest[sign..], most).0.len();
        (count > 0).then(|| self.take(sign + count))
    }

    fn small(&mut self, width: usize, range: RangeInclusive<i32>) -> Option<i32> {
        let digits = self.digits(b"", width)?;
        Some(digits.iter().fold(0, |number, digit| number * 10 + i32::from(digit - b'0')))
            .filter(|number| range.contains(number))
    }

    /// Two digits, of which the first may be a space.
    fn padded(&mut self, range: RangeInclusive<i32>) -> Option<i32> {
        let width = if self.skip(b" ") { 1 } else { 2 };
        self.small(width, range)
    }

    fn name(&mut self, names: &[&str]) -> Option<i32> {
        let (index, length) = find_name(names, self.rest)?;
        self.take(length);
        Some(index as i32)
    }

    /// A number of no fixed width stops at its usual one if it `is_crowded` by another.
    fn convert(&mut self, vm: &mut Vm, letter: u8, is_crowded: bool) -> Result<bool> {
        let width = |usual| if is_crowded { usual } else { usize::MAX };
        let year = if matches!(letter, b'G' | b'g') { sym!("cwyear") } else { sym!("year") };
        let (name, number) = match letter {
            b'A' | b'a' => (sym!("wday"), self.name(&DAYS)),
            b'B' | b'b' | b'h' => (sym!("mon"), self.name(&MONTHS).map(|index| index + 1)),
            b'd' | b'e' => (sym!("mday"), self.padded(1..=31)),
            b'H' | b'k' => (sym!("hour"), self.padded(0..=24)),
            b'I' | b'l' => (sym!("hour"), self.padded(1..=12)),
            b'U' => (sym!("wnum0"), self.padded(0..=53)),
            b'W' => (sym!("wnum1"), self.padded(0..=53)),
            b'j' => (sym!("yday"), self.small(3, 1..=366)),
            b'M' => (sym!("min"), self.small(2, 0..=59)),
            b'm' => (sym!("mon"), self.small(2, 1..=12)),
            b'S' => (sym!("sec"), self.small(2, 0..=60)),
            b'u' => (sym!("cwday"), self.small(1, 1..=7)),
            b'w' => (sym!("wday"), self.small(1, 0..=6)),
            b'V' => (sym!("cweek"), self.small(2, 1..=53)),
            b'y' | b'g' => {
                let number = self.small(2, 0..=99);
                self.century.get_or_insert_with(|| if number >= Some(69) { 19 } else { 20 }.into());
                (year, number)
            }
            b'C' => {
                self.century = self.digits(b"+-", width(2)).map(|digits| signed(vm, digits)).transpose()?;
                return Ok(self.century.is_some());
            }
            b'Y' | b'G' => {
                let Some(digits) = self.digits(b"+-", width(4)) else { return Ok(false) };
                self.century = None;
                return signed(vm, digits).and_then(|number| self.set(vm, year, vm.big(number)));
            }
            b's' | b'Q' => {
                let Some(digits) = self.digits(b"-", usize::MAX) else { return Ok(false) };
                let count = signed(vm, digits)?;
                let seconds = if letter == b's' { vm.big(count) } else { rational::from_big(vm, count, 1000.into())? };
                return self.set(vm, sym!("seconds"), seconds);
            }
            b'L' | b'N' => {
                let Some(digits) = self.digits(b"", width(if letter == b'L' { 3 } else { 9 })) else {
                    return Ok(false);
                };
                return fraction(vm, digits).and_then(|fraction| self.set(vm, sym!("sec_fraction"), fraction));
            }
            b'P' | b'p' => {
                let Some(index) = ["am", "pm", "a.m.", "p.m."].iter().position(|half| {
                    self.rest.get(..half.len()).is_some_and(|start| start.eq_ignore_ascii_case(half.as_bytes()))
                }) else {
                    return Ok(false);
                };
                self.take(if index < 2 { 2 } else { 4 });
                self.half_day = Some(index as i64 % 2 * 12);
                return Ok(true);
            }
            b'Z' | b'z' => return self.zone(vm),
            b'n' | b't' => return Ok(self.skip_spaces()),
            b'%' => return Ok(self.skip(b"%")),
            b'v' => return self.follow(vm, b"%e-%b-%Y"),
            _ if let Some(format) = expansion(letter) => return self.follow(vm, format),
            _ => return Ok(self.skip(&[b'%', letter])),
        };
        number.map_or(Ok(false), |number| self.set(vm, name, number))
    }

    fn zone(&mut self, vm: &mut Vm) -> Result<bool> {
        let found =
            vm.call(Value::PRIMITIVE, sym!("date_leading_zone"), &[vm.new_string(self.rest, self.encoding).into()])?;
        let Some(zone) = found.as_string() else { return Ok(false) };
        self.take(zone.len());
        self.set(vm, sym!("zone"), zone)?;
        zone_offset(vm, zone).and_then(|offset| self.set(vm, sym!("offset"), offset))
    }
}

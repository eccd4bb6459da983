//! `strftime` for Time and Date, whose flags, widths and defaults differ from C's and from jiff's.

use super::calendar::NANOSECONDS;
use crate::integer::stepwise;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive};
use rutile_vm::prelude::*;
use smallvec::SmallVec;
use std::iter::repeat_n;

pub const DAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// As in CRuby, the result may be at most this many times as long as the format.
const MAX_GROWTH: usize = 8192;

#[derive(Clone, Copy)]
pub enum Zone {
    /// That of this Time.
    Of(Value),
    /// A Date's, whose name is its offset. A Date also has `%Q` and `%+`, and takes a last `%` as it stands.
    Date,
}

/// What a calendar and a clock show.
pub struct Reading {
    pub year: BigInt,
    pub month: i64,
    pub day: i64,
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
    pub weekday: i64,
    pub year_day: i64,
    pub offset: i64,
    pub is_utc: bool,
    /// Nanoseconds since 1970, as a fraction.
    pub ticks: (BigInt, BigInt),
    pub zone: Zone,
}

#[derive(Clone, Copy, Default)]
struct Flags {
    unpadded: bool,
    padding: Option<u8>,
    upper: bool,
    swap_case: bool,
    colons: usize,
    width: Option<usize>,
}

impl Flags {
    /// Reads what stands between `%` and the conversion, and gives the rest.
    #[inline]
    fn parse(mut text: &[u8]) -> (Self, &[u8]) {
        let mut flags = Self::default();
        if text.first().is_some_and(|byte| byte.is_ascii_alphabetic() && !b"EO".contains(byte)) {
            return (flags, text);
        }
        while let [byte, rest @ ..] = text {
            match (byte, flags.width) {
                (b'0'..=b'9', Some(width)) => {
                    flags.width = Some(width.saturating_mul(10).saturating_add(usize::from(byte - b'0')))
                }
                (b'1'..=b'9', None) => flags.width = Some(usize::from(byte - b'0')),
                (b'0', None) => flags.padding = Some(b'0'),
                (b'_', None) => flags.padding = Some(b' '),
                (b'-', None) => flags.unpadded = true,
                (b'^', None) => flags.upper = true,
                (b'#', None) => flags.swap_case = true,
                _ => break,
            }
            text = rest;
        }
        flags.colons = text.iter().take_while(|&&byte| byte == b':').count();
        match &text[flags.colons..] {
            [b'E', rest @ ..] if rest.first().is_some_and(|byte| b"cCxXyY".contains(byte)) => (flags, rest),
            [b'O', rest @ ..] if rest.first().is_some_and(|byte| b"deHkIlmMSuUVwWy".contains(byte)) => (flags, rest),
            rest => (flags, rest),
        }
    }

    #[inline]
    fn number(self, out: &mut Vec<u8>, number: i64, width: usize, padding: u8) {
        match (number, width, self.width, self.padding.unwrap_or(padding), self.unpadded) {
            (0..100, 2, None, b'0', false) => out.extend([b'0' + number as u8 / 10, b'0' + number as u8 % 10]),
            _ => self.digits(out, itoa::Buffer::new().format(number), width, padding),
        }
    }

    fn big_number(self, out: &mut Vec<u8>, number: &BigInt, width: usize) {
        match number.to_i64() {
            Some(small) => self.number(out, small, width, b'0'),
            None => self.digits(out, &number.to_string(), width, b'0'),
        }
    }

    fn digits(self, out: &mut Vec<u8>, signed: &str, width: usize, padding: u8) {
        let width = if self.unpadded { 0 } else { self.width.unwrap_or(width) };
        let padding = self.padding.unwrap_or(padding);
        let (sign, digits) = signed.as_bytes().split_at(usize::from(padding == b'0' && signed.starts_with('-')));
        out.extend_from_slice(sign);
        out.extend(repeat_n(padding, width.saturating_sub(signed.len())));
        out.extend_from_slice(digits);
    }

    /// Pads, and changes the case of, what has been written since `start`.
    fn settle(self, out: &mut Vec<u8>, start: usize) {
        let missing = if self.unpadded { 0 } else { self.width.unwrap_or(0).saturating_sub(out.len() - start) };
        if missing > 0 {
            out.splice(start..start, repeat_n(self.padding.unwrap_or(b' '), missing));
        }
        if self.upper {
            out[start..].make_ascii_uppercase();
        }
    }

    fn text(self, out: &mut Vec<u8>, text: impl AsRef<[u8]>) {
        let start = out.len();
        out.extend_from_slice(text.as_ref());
        self.settle(out, start);
    }

    /// A name in mixed case, which `#` puts in capitals.
    fn name(self, out: &mut Vec<u8>, name: &str) {
        Self { upper: self.upper || self.swap_case, ..self }.text(out, name);
    }

    /// A name in capitals, which `#` puts in lower case.
    fn capitals(self, out: &mut Vec<u8>, name: &[u8]) {
        let start = out.len();
        self.text(out, name);
        if self.swap_case {
            out[start..].make_ascii_lowercase();
        }
    }

    fn year(self, out: &mut Vec<u8>, year: &BigInt) {
        self.big_number(out, year, if year.is_negative() { 5 } else { 4 });
    }
}

/// The format that a conversion stands for. `strptime` reads them too.
pub fn expansion(conversion: u8) -> Option<&'static [u8]> {
    Some(match conversion {
        b'c' => b"%a %b %e %H:%M:%S %Y",
        b'D' | b'x' => b"%m/%d/%y",
        b'F' => b"%Y-%m-%d",
        b'R' => b"%H:%M",
        b'r' => b"%I:%M:%S %p",
        b'T' | b'X' => b"%H:%M:%S",
        b'v' => b"%e-%^b-%Y",
        b'+' => b"%a %b %e %H:%M:%S %Z %Y",
        _ => return None,
    })
}

impl Reading {
    pub fn format(&self, vm: &mut Vm, template: Str) -> Result {
        if !template.encoding().is_ascii_compatible() {
            return Err(vm.argument_error("format should have ASCII compatible encoding"));
        }
        let bytes = SmallVec::<[u8; 64]>::from_slice(template.bytes(vm));
        self.text(vm, &bytes, template.encoding())
    }

    pub fn ascii_text(&self, vm: &mut Vm, template: &[u8]) -> Result {
        self.text(vm, template, Encoding::US_ASCII)
    }

    fn text(&self, vm: &mut Vm, template: &[u8], encoding: Encoding) -> Result {
        let mut out = Vec::with_capacity(template.len() + 32);
        self.render(vm, template, &mut out)?;
        Ok(vm.string_from_vec(out, encoding).into())
    }

    pub fn render(&self, vm: &mut Vm, template: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let (start, mut rest) = (out.len(), template);
        while let [byte, after_byte @ ..] = rest {
            rest = after_byte;
            if *byte != b'%' {
                out.push(*byte);
                continue;
            }
            let (flags, after) = Flags::parse(rest);
            if flags.width.is_some_and(|width| width.saturating_add(out.len() - start) > template.len() * MAX_GROWTH) {
                let template = String::from_utf8_lossy(template);
                return Err(vm.os_error(std::io::Error::from_raw_os_error(libc::ERANGE), &template));
            }
            match after {
                [conversion, after @ ..]
                    if (flags.colons == 0 || *conversion == b'z') && self.convert(vm, *conversion, flags, out)? =>
                {
                    rest = after
                }
                [] if flags.colons == 0 && matches!(self.zone, Zone::Of(_)) => {
                    return Err(vm.argument_error(format!("invalid format: {}", String::from_utf8_lossy(template))));
                }
                _ => out.push(b'%'),
            }
        }
        Ok(())
    }

    /// False if there is no such conversion.
    fn convert(&self, vm: &mut Vm, conversion: u8, flags: Flags, out: &mut Vec<u8>) -> Result<bool> {
        let (day, month) = (|| DAYS[self.weekday as usize % 7], || MONTHS[(self.month + 11) as usize % 12]);
        let (hour12, from_monday) = (|| (self.hour + 11) % 12 + 1, || (self.weekday + 6) % 7);
        let since_1970 = |unit: i64| self.ticks.0.div_floor(&(&self.ticks.1 * unit));
        let (hundred, is_date) = (|| BigInt::from(100), matches!(self.zone, Zone::Date));
        match conversion {
            b'A' => flags.name(out, day()),
            b'a' => flags.name(out, &day()[..3]),
            b'B' => flags.name(out, month()),
            b'b' | b'h' => flags.name(out, &month()[..3]),
            b'C' => flags.big_number(out, &self.year.div_floor(&hundred()), 2),
            b'd' => flags.number(out, self.day, 2, b'0'),
            b'e' => flags.number(out, self.day, 2, b' '),
            b'G' => flags.year(out, &self.iso_week().0),
            b'g' => flags.big_number(out, &self.iso_week().0.mod_floor(&hundred()), 2),
            b'H' => flags.number(out, self.hour, 2, b'0'),
            b'I' => flags.number(out, hour12(), 2, b'0'),
            b'j' => flags.number(out, self.year_day, 3, b'0'),
            b'k' => flags.number(out, self.hour, 2, b' '),
            b'L' => self.push_fraction(vm, flags.width.unwrap_or(3), out)?,
            b'l' => flags.number(out, hour12(), 2, b' '),
            b'M' => flags.number(out, self.minute, 2, b'0'),
            b'm' => flags.number(out, self.month, 2, b'0'),
            b'N' => self.push_fraction(vm, flags.width.unwrap_or(9), out)?,
            b'n' => flags.text(out, "\n"),
            b'P' => flags.name(out, if self.hour < 12 { "am" } else { "pm" }),
            b'p' => flags.capitals(out, if self.hour < 12 { b"AM" } else { b"PM" }),
            b'Q' if is_date => flags.big_number(out, &since_1970(1_000_000), 1),
            b'S' => flags.number(out, self.second, 2, b'0'),
            b's' => flags.big_number(out, &since_1970(NANOSECONDS), 1),
            b't' => flags.text(out, "\t"),
            b'U' => flags.number(out, (self.year_day + 6 - self.weekday) / 7, 2, b'0'),
            b'u' => flags.number(out, from_monday() + 1, 1, b'0'),
            b'V' => flags.number(out, self.iso_week().1, 2, b'0'),
            b'W' => flags.number(out, (self.year_day + 6 - from_monday()) / 7, 2, b'0'),
            b'w' => flags.number(out, self.weekday, 1, b'0'),
            b'Y' => flags.year(out, &self.year),
            b'y' => flags.big_number(out, &self.year.mod_floor(&hundred()), 2),
            b'Z' => self.push_zone_name(vm, flags, out)?,
            b'z' if flags.colons <= 3 => self.push_offset(flags, out),
            b'%' => flags.text(out, "%"),
            _ => {
                let Some(template) = expansion(conversion).filter(|_| is_date || conversion != b'+') else {
                    return Ok(false);
                };
                let start = out.len();
                self.render(vm, template, out)?;
                Flags { unpadded: false, ..flags }.settle(out, start);
            }
        }
        Ok(true)
    }

    /// So many decimals of the second.
    pub fn push_fraction(&self, vm: &mut Vm, width: usize, out: &mut Vec<u8>) -> Result<()> {
        let (ticks, denominator) = &self.ticks;
        vm.check_size(width)?;
        if denominator.is_one() {
            let small = ticks.to_i64().or_else(|| (ticks % NANOSECONDS).to_i64()).unwrap_or(0);
            let end = out.len() + width;
            Flags::default().number(out, small.rem_euclid(NANOSECONDS), 9, b'0');
            out.resize(end, b'0');
            return Ok(());
        }
        let second = denominator * NANOSECONDS;
        let scaled = ticks.mod_floor(&second) * stepwise::power(vm, &10.into(), width as u64)?;
        let digits =
            stepwise::divide(vm, &scaled, &second).and_then(|(digits, _)| stepwise::to_text(vm, digits, 10))?;
        Flags::default().digits(out, &digits, width, b'0');
        Ok(())
    }

    /// A week belongs to the year that holds its Thursday.
    fn iso_week(&self) -> (BigInt, i64) {
        let length = |year: &BigInt| {
            let divides = |divisor: i32| year.is_multiple_of(&divisor.into());
            365 + i64::from(divides(4) && (!divides(100) || divides(400)))
        };
        let thursday = self.year_day - 1 - (self.weekday + 6) % 7 + 3;
        if thursday < 0 {
            let year = &self.year - 1;
            let week = (thursday + length(&year)) / 7 + 1;
            (year, week)
        } else if thursday >= length(&self.year) {
            (&self.year + 1, 1)
        } else {
            (self.year.clone(), thursday / 7 + 1)
        }
    }

    fn push_zone_name(&self, vm: &mut Vm, flags: Flags, out: &mut Vec<u8>) -> Result<()> {
        let Zone::Of(time) = self.zone else {
            let start = out.len();
            self.push_offset(Flags { colons: 1, ..Flags::default() }, out);
            flags.settle(out, start);
            return Ok(());
        };
        let name = vm.call(Value::PRIMITIVE, sym!("time_zone_abbreviation"), &[time])?;
        let name = vm.to_str(name)?;
        if !name.is_empty() {
            flags.capitals(out, name.bytes(vm));
        }
        Ok(())
    }

    fn push_offset(&self, flags: Flags, out: &mut Vec<u8>) {
        let (hours, minutes, seconds) = (self.offset.abs() / 3600, self.offset.abs() / 60 % 60, self.offset.abs() % 60);
        let tail: &[i64] = match flags.colons {
            3 if minutes == 0 && seconds == 0 => &[],
            3 if seconds == 0 => &[minutes],
            0 | 1 => &[minutes],
            _ => &[minutes, seconds],
        };
        let separator = &b":"[..flags.colons.min(1)];
        // RFC 3339 writes "-00:00" for a time in UTC whose local offset is unknown.
        let sign = if self.offset < 0 || (self.is_utc && flags.unpadded) { b'-' } else { b'+' };
        let width = flags.width.unwrap_or(0).saturating_sub(tail.len() * (2 + separator.len())).max(3);
        let mut buffer = itoa::Buffer::new();
        let hours = buffer.format(hours).as_bytes();
        let missing = width.saturating_sub(hours.len() + 1);
        if flags.padding == Some(b' ') {
            out.extend(repeat_n(b' ', missing).chain([sign]));
        } else {
            out.extend([sign].into_iter().chain(repeat_n(b'0', missing)));
        }
        out.extend_from_slice(hours);
        for &part in tail {
            out.extend_from_slice(separator);
            Flags::default().number(out, part, 2, b'0');
        }
    }
}

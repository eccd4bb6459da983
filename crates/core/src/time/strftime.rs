//! `Time#strftime`, whose flags, widths and defaults differ from C's and from jiff's.

use super::{join_cycles, split_cycles};
use crate::numeric::big_of;
use num_bigint::BigInt;
use rutile_vm::prelude::*;
use smallvec::SmallVec;
use std::iter::repeat_n;

const DAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS: [&str; 12] = [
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

/// `year`, `epoch` and the parts of `fraction` are Integers of any size.
struct Moment {
    time: Value,
    year: Value,
    month: i64,
    day: i64,
    hour: i64,
    minute: i64,
    second: i64,
    weekday: i64,
    year_day: i64,
    offset: i64,
    is_utc: bool,
    epoch: Value,
    fraction: (Value, Value),
}

type Output = SmallVec<[u8; 64]>;

#[derive(Clone, Copy, Default)]
struct Flags {
    unpadded: bool,
    padding: Option<u8>,
    upper: bool,
    swap_case: bool,
    colons: usize,
    width: Option<usize>,
}

/// Formats a Time given as the Array that `Primitive.time_format_fields` makes.
pub(super) fn format(vm: &mut Vm, call: &Call) -> Result {
    let (fields, template) = (vm.to_ary(call[0])?, vm.to_str(call[1])?);
    if !template.encoding().is_ascii_compatible() {
        return Err(vm.argument_error("format should have ASCII compatible encoding"));
    }
    let civil = vm.to_ary(fields.at(vm, 0))?;
    let [month, day, hour, minute, second, weekday, year_day] =
        std::array::from_fn(|index| civil.at(vm, index + 1).as_int().unwrap_or(0));
    let [offset, is_utc, epoch, numerator, denominator, time] = std::array::from_fn(|index| fields.at(vm, index + 1));
    let (year, offset, is_utc) = (civil.at(vm, 0), offset.as_int().unwrap_or(0), is_utc.is_truthy());
    let fraction = (numerator, denominator);
    let moment =
        Moment { time, year, month, day, hour, minute, second, weekday, year_day, offset, is_utc, epoch, fraction };
    let (bytes, mut output) = (Output::from_slice(template.bytes(vm)), Output::new());
    moment.render(vm, &bytes, &mut output)?;
    Ok(vm.new_string(&output, template.encoding()).into())
}

impl Flags {
    /// Reads what stands between `%` and the conversion, and gives the rest.
    fn parse(mut text: &[u8]) -> (Self, &[u8]) {
        let mut flags = Self::default();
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

    fn number(self, out: &mut Output, number: i64, width: usize, padding: u8) {
        self.digits(out, itoa::Buffer::new().format(number), width, padding);
    }

    fn integer(self, vm: &Vm, out: &mut Output, number: Value, width: usize) {
        match number.as_int() {
            Some(number) => self.number(out, number, width, b'0'),
            None => self.digits(out, &big_of(vm, number).to_string(), width, b'0'),
        }
    }

    fn digits(self, out: &mut Output, digits: &str, width: usize, padding: u8) {
        let width = if self.unpadded { 0 } else { self.width.unwrap_or(width) };
        let padding = self.padding.unwrap_or(padding);
        let (sign, rest) = digits.as_bytes().split_at(usize::from(padding == b'0' && digits.starts_with('-')));
        let filling = repeat_n(padding, width.saturating_sub(digits.len()));
        sign.iter().copied().chain(filling).chain(rest.iter().copied()).for_each(|byte| out.push(byte));
    }

    fn text(self, out: &mut Output, text: impl AsRef<[u8]>) {
        let start = out.len();
        out.extend_from_slice(text.as_ref());
        self.adjust(out, start);
    }

    /// Pads the text that has been written from `start` on, and sets its case.
    fn adjust(self, out: &mut Output, start: usize) {
        if let Some(width) = self.width.filter(|_| !self.unpadded) {
            out.insert_many(start, repeat_n(self.padding.unwrap_or(b' '), width.saturating_sub(out.len() - start)));
        }
        if self.upper {
            out[start..].make_ascii_uppercase();
        }
    }

    /// A name in mixed case, which `#` puts in capitals.
    fn name(self, out: &mut Output, name: &str) {
        Self { upper: self.upper || self.swap_case, ..self }.text(out, name);
    }

    /// A name in capitals, which `#` puts in lower case.
    fn capitals(self, out: &mut Output, name: &[u8]) {
        let start = out.len();
        self.text(out, name);
        if self.swap_case {
            out[start..].make_ascii_lowercase();
        }
    }

    fn year(self, vm: &Vm, out: &mut Output, year: Value) {
        self.integer(vm, out, year, if year.as_int().is_some_and(|year| year < 0) { 5 } else { 4 });
    }
}

impl Moment {
    fn render(&self, vm: &mut Vm, template: &[u8], out: &mut Output) -> Result<()> {
        let (mut rest, limit) = (template, out.len() + template.len() * MAX_GROWTH);
        while let Some((&byte, after_percent)) = rest.split_first() {
            rest = after_percent;
            if byte != b'%' {
                out.push(byte);
                continue;
            }
            let (flags, after) = Flags::parse(after_percent);
            if flags.width.unwrap_or(0).saturating_add(out.len()) > limit {
                let template = String::from_utf8_lossy(template);
                return Err(vm.os_error(std::io::Error::from_raw_os_error(libc::ERANGE), &template));
            }
            let is_converted = match after.first() {
                Some(&conversion) if flags.colons == 0 || conversion == b'z' => {
                    self.convert(vm, conversion, flags, out)?
                }
                None if flags.colons == 0 => {
                    return Err(vm.argument_error(format!("invalid format: {}", String::from_utf8_lossy(template))));
                }
                _ => false,
            };
            if is_converted { rest = &after[1..] } else { out.push(b'%') }
        }
        Ok(())
    }

    /// False for what is no conversion.
    fn convert(&self, vm: &mut Vm, conversion: u8, flags: Flags, out: &mut Output) -> Result<bool> {
        let (day, month) = (DAYS[self.weekday as usize % 7], MONTHS[(self.month + 11) as usize % 12]);
        let (hour12, from_monday) = ((self.hour + 11) % 12 + 1, (self.weekday + 6) % 7);
        let mut expand = |template: &str| {
            let start = out.len();
            self.render(vm, template.as_bytes(), out).map(|()| Flags { unpadded: false, ..flags }.adjust(out, start))
        };
        match conversion {
            b'A' => flags.name(out, day),
            b'a' => flags.name(out, &day[..3]),
            b'B' => flags.name(out, month),
            b'b' | b'h' => flags.name(out, &month[..3]),
            b'C' => flags.integer(vm, out, split_cycles(vm, self.year, 100).0, 2),
            b'c' => expand("%a %b %e %H:%M:%S %Y")?,
            b'D' | b'x' => expand("%m/%d/%y")?,
            b'd' => flags.number(out, self.day, 2, b'0'),
            b'e' => flags.number(out, self.day, 2, b' '),
            b'F' => expand("%Y-%m-%d")?,
            b'G' => flags.year(vm, out, self.iso_week(vm).0),
            b'g' => flags.number(out, split_cycles(vm, self.iso_week(vm).0, 100).1, 2, b'0'),
            b'H' => flags.number(out, self.hour, 2, b'0'),
            b'I' => flags.number(out, hour12, 2, b'0'),
            b'j' => flags.number(out, self.year_day, 3, b'0'),
            b'k' => flags.number(out, self.hour, 2, b' '),
            b'L' => self.fraction_digits(vm, out, flags.width.unwrap_or(3)),
            b'l' => flags.number(out, hour12, 2, b' '),
            b'M' => flags.number(out, self.minute, 2, b'0'),
            b'm' => flags.number(out, self.month, 2, b'0'),
            b'N' => self.fraction_digits(vm, out, flags.width.unwrap_or(9)),
            b'n' => flags.text(out, "\n"),
            b'P' => flags.name(out, if self.hour < 12 { "am" } else { "pm" }),
            b'p' => flags.capitals(out, if self.hour < 12 { b"AM" } else { b"PM" }),
            b'R' => expand("%H:%M")?,
            b'r' => expand("%I:%M:%S %p")?,
            b'S' => flags.number(out, self.second, 2, b'0'),
            b's' => flags.integer(vm, out, self.epoch, 1),
            b'T' | b'X' => expand("%H:%M:%S")?,
            b't' => flags.text(out, "\t"),
            b'U' => flags.number(out, (self.year_day + 6 - self.weekday) / 7, 2, b'0'),
            b'u' => flags.number(out, from_monday + 1, 1, b'0'),
            b'V' => flags.number(out, self.iso_week(vm).1, 2, b'0'),
            b'v' => expand("%e-%^b-%Y")?,
            b'W' => flags.number(out, (self.year_day + 6 - from_monday) / 7, 2, b'0'),
            b'w' => flags.number(out, self.weekday, 1, b'0'),
            b'Y' => flags.year(vm, out, self.year),
            b'y' => flags.number(out, split_cycles(vm, self.year, 100).1, 2, b'0'),
            b'Z' => {
                let name = vm.call(Value::PRIMITIVE, sym!("time_zone_abbreviation"), &[self.time])?;
                let name = vm.to_str(name)?;
                if !name.is_empty() {
                    flags.capitals(out, name.bytes(vm));
                }
            }
            b'z' if flags.colons <= 3 => self.write_offset(out, flags),
            b'%' => flags.text(out, "%"),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn fraction_digits(&self, vm: &Vm, out: &mut Output, width: usize) {
        let (numerator, denominator) = self.fraction;
        let scaled = |numerator: i64| numerator.checked_mul(10i64.checked_pow(width.try_into().ok()?)?);
        let digits = match numerator.as_int().and_then(scaled).zip(denominator.as_int()) {
            Some((scaled, denominator)) => vm.int(scaled / denominator),
            None => vm.big(&*big_of(vm, numerator) * BigInt::from(10).pow(width as u32) / &*big_of(vm, denominator)),
        };
        Flags::default().integer(vm, out, digits, width);
    }

    /// A week belongs to the year that holds its Thursday.
    fn iso_week(&self, vm: &Vm) -> (Value, i64) {
        let (cycles, year) = split_cycles(vm, self.year, 400);
        let length = |year: i64| 365 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
        let (year, thursday) = match self.year_day - 1 - (self.weekday + 6) % 7 + 3 {
            thursday if thursday < 0 => (year - 1, thursday + length(year - 1)),
            thursday if thursday >= length(year) => (year + 1, 0),
            thursday => (year, thursday),
        };
        (join_cycles(vm, cycles, 400, year), thursday / 7 + 1)
    }

    fn write_offset(&self, out: &mut Output, flags: Flags) {
        let (hours, minutes, seconds) = (self.offset.abs() / 3600, self.offset.abs() / 60 % 60, self.offset.abs() % 60);
        let tail: &[i64] = match flags.colons {
            3 if minutes == 0 && seconds == 0 => &[],
            3 if seconds == 0 => &[minutes],
            0 | 1 => &[minutes],
            _ => &[minutes, seconds],
        };
        // RFC 3339 writes "-00:00" for a time in UTC whose local offset is unknown.
        let sign = if self.offset < 0 || (self.is_utc && flags.unpadded) { b'-' } else { b'+' };
        let (separator, plain) = (if flags.colons == 0 { "" } else { ":" }, Flags::default());
        let width = flags.width.unwrap_or(0).saturating_sub(tail.len() * (2 + separator.len())).max(3);
        let is_spaced = flags.padding == Some(b' ');
        out.extend(repeat_n(b' ', if is_spaced { width - 2 - usize::from(hours > 9) } else { 0 }));
        out.push(sign);
        plain.number(out, hours, if is_spaced { 0 } else { width - 1 }, b'0');
        for &part in tail {
            plain.text(out, separator);
            plain.number(out, part, 2, b'0');
        }
    }
}

//! `Time#strftime`, whose flags, widths and defaults differ from C's and from jiff's.

use crate::numeric::big_of;
use num_bigint::BigInt;
use num_integer::Integer;
use rutile_vm::prelude::*;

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

struct Moment {
    time: Value,
    year: BigInt,
    month: i64,
    day: i64,
    hour: i64,
    minute: i64,
    second: i64,
    weekday: i64,
    year_day: i64,
    offset: i64,
    is_utc: bool,
    epoch: BigInt,
    fraction: (BigInt, BigInt),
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

/// Formats a Time given as the Array that `Primitive.time_format_fields` makes.
pub(super) fn format(vm: &mut Vm, call: &Call) -> Result {
    let (fields, template) = (vm.to_ary(call[0])?, vm.to_str(call[1])?);
    if !template.encoding().is_ascii_compatible() {
        return Err(vm.argument_error("format should have ASCII compatible encoding"));
    }
    let big = |index| big_of(vm, fields.at(vm, index)).into_owned();
    let [month, day, hour, minute, second, weekday, year_day, offset] =
        std::array::from_fn(|index| fields.at(vm, index + 1).as_int().unwrap_or(0));
    let (is_utc, time) = (fields.at(vm, 9).is_truthy(), fields.at(vm, 13));
    let (year, epoch, fraction) = (big(0), big(10), (big(11), big(12)));
    let moment =
        Moment { time, year, month, day, hour, minute, second, weekday, year_day, offset, is_utc, epoch, fraction };
    let bytes = template.bytes(vm).to_vec();
    let text = moment.render(vm, &bytes)?;
    Ok(vm.string_from_vec(text, template.encoding()).into())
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

    fn number(self, number: impl ToString, width: usize, padding: u8) -> Vec<u8> {
        let digits = number.to_string();
        let width = if self.unpadded { 0 } else { self.width.unwrap_or(width) };
        let padding = self.padding.unwrap_or(padding);
        let sign_length = usize::from(padding == b'0' && digits.starts_with('-'));
        let (sign, digits) = digits.as_bytes().split_at(sign_length);
        [sign, &vec![padding; width.saturating_sub(sign.len() + digits.len())], digits].concat()
    }

    fn text(self, text: impl AsRef<[u8]>) -> Vec<u8> {
        let text = text.as_ref();
        let width = if self.unpadded { 0 } else { self.width.unwrap_or(0) };
        let mut padded = [&vec![self.padding.unwrap_or(b' '); width.saturating_sub(text.len())], text].concat();
        if self.upper {
            padded.make_ascii_uppercase();
        }
        padded
    }

    /// A name in mixed case, which `#` puts in capitals.
    fn name(self, name: &str) -> Vec<u8> {
        Self { upper: self.upper || self.swap_case, ..self }.text(name)
    }

    /// A name in capitals, which `#` puts in lower case.
    fn capitals(self, name: &[u8]) -> Vec<u8> {
        if self.swap_case { self.text(name).to_ascii_lowercase() } else { self.text(name) }
    }

    fn year(self, year: &BigInt) -> Vec<u8> {
        self.number(year, if year < &BigInt::ZERO { 5 } else { 4 }, b'0')
    }
}

impl Moment {
    fn render(&self, vm: &mut Vm, template: &[u8]) -> Result<Vec<u8>> {
        let (mut output, mut rest) = (Vec::new(), template);
        while let Some(start) = memchr::memchr(b'%', rest) {
            output.extend_from_slice(&rest[..start]);
            let (flags, after) = Flags::parse(&rest[start + 1..]);
            if flags.width.unwrap_or(0).saturating_add(output.len()) > template.len() * MAX_GROWTH {
                let template = String::from_utf8_lossy(template);
                return Err(vm.os_error(std::io::Error::from_raw_os_error(libc::ERANGE), &template));
            }
            let converted = match after.first() {
                Some(&conversion) if flags.colons == 0 || conversion == b'z' => self.convert(vm, conversion, flags)?,
                None if flags.colons == 0 => {
                    return Err(vm.argument_error(format!("invalid format: {}", String::from_utf8_lossy(template))));
                }
                _ => None,
            };
            rest = if converted.is_some() { &after[1..] } else { &rest[start + 1..] };
            output.extend(converted.unwrap_or(vec![b'%']));
        }
        output.extend_from_slice(rest);
        Ok(output)
    }

    fn convert(&self, vm: &mut Vm, conversion: u8, flags: Flags) -> Result<Option<Vec<u8>>> {
        let (day, month) = (DAYS[self.weekday as usize % 7], MONTHS[(self.month + 11) as usize % 12]);
        let (hour12, from_monday) = ((self.hour + 11) % 12 + 1, (self.weekday + 6) % 7);
        let hundred = BigInt::from(100);
        let mut expand = |template: &str| {
            self.render(vm, template.as_bytes()).map(|text| Flags { unpadded: false, ..flags }.text(text))
        };
        Ok(Some(match conversion {
            b'A' => flags.name(day),
            b'a' => flags.name(&day[..3]),
            b'B' => flags.name(month),
            b'b' | b'h' => flags.name(&month[..3]),
            b'C' => flags.number(self.year.div_floor(&hundred), 2, b'0'),
            b'c' => expand("%a %b %e %H:%M:%S %Y")?,
            b'D' | b'x' => expand("%m/%d/%y")?,
            b'd' => flags.number(self.day, 2, b'0'),
            b'e' => flags.number(self.day, 2, b' '),
            b'F' => expand("%Y-%m-%d")?,
            b'G' => flags.year(&self.iso_week().0),
            b'g' => flags.number(self.iso_week().0.mod_floor(&hundred), 2, b'0'),
            b'H' => flags.number(self.hour, 2, b'0'),
            b'I' => flags.number(hour12, 2, b'0'),
            b'j' => flags.number(self.year_day, 3, b'0'),
            b'k' => flags.number(self.hour, 2, b' '),
            b'L' => self.fraction_digits(flags.width.unwrap_or(3)),
            b'l' => flags.number(hour12, 2, b' '),
            b'M' => flags.number(self.minute, 2, b'0'),
            b'm' => flags.number(self.month, 2, b'0'),
            b'N' => self.fraction_digits(flags.width.unwrap_or(9)),
            b'n' => flags.text("\n"),
            b'P' => flags.name(if self.hour < 12 { "am" } else { "pm" }),
            b'p' => flags.capitals(if self.hour < 12 { b"AM" } else { b"PM" }),
            b'R' => expand("%H:%M")?,
            b'r' => expand("%I:%M:%S %p")?,
            b'S' => flags.number(self.second, 2, b'0'),
            b's' => flags.number(&self.epoch, 1, b'0'),
            b'T' | b'X' => expand("%H:%M:%S")?,
            b't' => flags.text("\t"),
            b'U' => flags.number((self.year_day + 6 - self.weekday) / 7, 2, b'0'),
            b'u' => flags.number(from_monday + 1, 1, b'0'),
            b'V' => flags.number(self.iso_week().1, 2, b'0'),
            b'v' => expand("%e-%^b-%Y")?,
            b'W' => flags.number((self.year_day + 6 - from_monday) / 7, 2, b'0'),
            b'w' => flags.number(self.weekday, 1, b'0'),
            b'Y' => flags.year(&self.year),
            b'y' => flags.number(self.year.mod_floor(&hundred), 2, b'0'),
            b'Z' => {
                let name = vm.call(Value::PRIMITIVE, sym!("time_zone_abbreviation"), &[self.time])?;
                let name = vm.to_str(name)?;
                if name.is_empty() { Vec::new() } else { flags.capitals(name.bytes(vm)) }
            }
            b'z' if flags.colons <= 3 => self.offset_text(flags),
            b'%' => flags.text("%"),
            _ => return Ok(None),
        }))
    }

    fn fraction_digits(&self, width: usize) -> Vec<u8> {
        let (numerator, denominator) = &self.fraction;
        let digits = numerator * BigInt::from(10).pow(width as u32) / denominator;
        Flags::default().number(digits, width, b'0')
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

    fn offset_text(&self, flags: Flags) -> Vec<u8> {
        let (hours, minutes, seconds) = (self.offset.abs() / 3600, self.offset.abs() / 60 % 60, self.offset.abs() % 60);
        let tail = match flags.colons {
            0 => format!("{minutes:02}"),
            3 if minutes == 0 && seconds == 0 => String::new(),
            3 if seconds == 0 => format!(":{minutes:02}"),
            1 => format!(":{minutes:02}"),
            _ => format!(":{minutes:02}:{seconds:02}"),
        };
        // RFC 3339 writes "-00:00" for a time in UTC whose local offset is unknown.
        let sign = if self.offset < 0 || (self.is_utc && flags.unpadded) { '-' } else { '+' };
        let width = flags.width.unwrap_or(0).saturating_sub(tail.len()).max(3);
        let hours = hours.to_string();
        let head = match flags.padding {
            Some(b' ') => format!("{}{sign}{hours}", " ".repeat(width.saturating_sub(hours.len() + 1))),
            _ => format!("{sign}{}{hours}", "0".repeat(width.saturating_sub(hours.len() + 1))),
        };
        (head + &tail).into_bytes()
    }
}

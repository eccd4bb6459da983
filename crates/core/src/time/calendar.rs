//! Between seconds since 1970 and the Gregorian calendar, for any year.

use crate::numeric::big_of;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{ToPrimitive, Zero};
use rutile_vm::prelude::*;

pub const NANOSECONDS: i64 = 1_000_000_000;
/// The calendar repeats after 400 years, which lets a bounded library serve any year.
pub const CYCLE_SECONDS: i64 = 146_097 * 86_400;
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

pub struct Civil {
    cycles: BigInt,
    pub clock: DateTime,
    /// In a leap second, `clock` stands at the second before.
    pub is_leap: bool,
}

impl Civil {
    #[inline]
    pub fn at(vm: &Vm, seconds: Value) -> Self {
        let (cycles, seconds) = match seconds.as_int() {
            Some(seconds) if seconds.abs() < 16 * CYCLE_SECONDS => (BigInt::ZERO, seconds),
            _ => {
                let (cycles, seconds) = big_of(vm, seconds).div_mod_floor(&CYCLE_SECONDS.into());
                (cycles, seconds.to_i64().unwrap_or(0))
            }
        };
        Self {
            cycles,
            clock: Offset::UTC.to_datetime(Timestamp::from_second(seconds).unwrap_or_default()),
            is_leap: false,
        }
    }

    pub fn second(&self) -> i16 {
        i16::from(self.clock.second()) + i16::from(self.is_leap)
    }

    pub fn year(&self) -> BigInt {
        if self.cycles.is_zero() { self.clock.year().into() } else { &self.cycles * 400 + self.clock.year() }
    }

    #[inline]
    pub fn year_value(&self, vm: &Vm) -> Value {
        if self.cycles.is_zero() { self.clock.year().into() } else { vm.big(self.year()) }
    }

    /// `[year, month, day, hour, minute, second, weekday, day of year]`
    pub fn to_array(&self, vm: &Vm) -> Value {
        let clock = self.clock;
        let weekday = clock.weekday().to_sunday_zero_offset();
        let [month, day, hour, minute, second, weekday] =
            [clock.month(), clock.day(), clock.hour(), clock.minute(), self.second() as i8, weekday]
                .map(|field| Value::from(i16::from(field)));
        vm.array(&[self.year_value(vm), month, day, hour, minute, second, weekday, clock.day_of_year().into()]).into()
    }
}

/// A String is read as a decimal, and anything else is left as it is.
fn spelled(vm: &mut Vm, value: Value) -> Result {
    if value.as_string().is_none() {
        return Ok(value);
    }
    vm.call(vm.class_value(ClassId::KERNEL), sym!("Integer"), &[value, 10.into()])
}

/// It is the least by default. CRuby names the field only if the value is not far out, that is, at most `nearby`.
fn field(vm: &mut Vm, value: Value, (least, most): (i64, i64), nearby: i64, name: &str) -> Result<i64> {
    let Some(value) = value.present() else { return Ok(least) };
    let value = spelled(vm, value).and_then(|value| vm.to_int(value))?;
    if (least..=most).contains(&value) {
        return Ok(value);
    }
    Err(vm.argument_error(format!("{} out of range", if (0..=nearby).contains(&value) { name } else { "argument" })))
}

fn month_number(vm: &mut Vm, month: Value) -> Result {
    let Some(name) = (if month.is_integer() { None } else { vm.try_str(month)? }) else { return Ok(month) };
    let index = MONTHS.iter().position(|known| known.as_bytes().eq_ignore_ascii_case(name.bytes(vm)));
    Ok(index.map_or(name.into(), |index| (index + 1).into()))
}

/// `(year, month, day, hour, minute, second)`: the exact seconds from the start of 1970 to that reading of a clock.
pub fn seconds(vm: &mut Vm, call: &Call) -> Result {
    let year = spelled(vm, call[0]).and_then(|year| vm.to_integer(year))?;
    let month = month_number(vm, call[1]).and_then(|month| field(vm, month, (1, 12), 15, "mon"))?;
    let (day, hour) = (field(vm, call[2], (1, 31), 31, "mday")?, field(vm, call[3], (0, 24), 31, "hour")?);
    let minute = field(vm, call[4], (0, if hour == 24 { 0 } else { 59 }), 63, "min")?;
    let mut second = spelled(vm, call[5].present().unwrap_or(0.into()))?;
    let mut whole_second = second;
    if !second.is_integer() {
        second = vm.call(Value::PRIMITIVE, sym!("time_exact"), &[second])?;
        whole_second = vm.call(second, sym!("floor"), &[])?;
    }
    field(vm, whole_second, (0, if hour == 24 { 0 } else { 60 }), 63, "sec")?;

    let (cycles, year) = match year.as_int() {
        Some(year) if year.abs() < 9999 => (BigInt::ZERO, year as i16),
        _ => {
            let (cycles, year) = big_of(vm, year).div_mod_floor(&400.into());
            (cycles, year.to_i16().unwrap_or(0))
        }
    };
    let start = Date::new(year, month as i8, 1).and_then(|date| Offset::UTC.to_timestamp(date.into()));
    let start = start.map_err(|_| vm.argument_error("argument out of range"))?.as_second();
    let within_cycle = start + (day - 1) * 86_400 + hour * 3600 + minute * 60;
    match second.as_int() {
        Some(second) if cycles.is_zero() => Ok(vm.int(within_cycle + second)),
        _ => vm.call(vm.big(cycles * CYCLE_SECONDS + within_cycle), sym!("+"), &[second]),
    }
}

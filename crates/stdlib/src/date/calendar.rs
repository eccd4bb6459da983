//! Conversions between Julian day numbers and calendars.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive, Zero};
use rutile_vm::prelude::*;

/// After so many days both calendars repeat, weekdays included.
const PERIOD: i64 = 213_447_717;
/// Years and days below this are counted as they are.
const NEAR: i64 = 1 << 40;

/// It counts within one period, so that any year is a small number.
pub struct Calendar {
    /// The first day of the Gregorian calendar.
    start: f64,
    periods: BigInt,
}

/// Years are counted from March, which puts the leap day last.
pub fn count_days(year: i64, month: i64, day: i64, is_gregorian: bool) -> i64 {
    let year = year - i64::from(month < 3);
    let days = 365 * year + year.div_euclid(4) + (153 * (month - 3).rem_euclid(12) + 2) / 5 + day + 1_721_117;
    if is_gregorian { days - year.div_euclid(100) + year.div_euclid(400) + 2 } else { days }
}

impl Calendar {
    #[inline]
    pub fn around_day(vm: &Vm, jd: Value, start: f64) -> (Self, i64) {
        Self::around(vm, jd, start, |_| PERIOD)
    }

    #[inline]
    pub fn around_year(vm: &Vm, year: Value, start: f64) -> (Self, i64) {
        Self::around(vm, year, start, Self::years_in_period)
    }

    #[inline]
    fn around(vm: &Vm, number: Value, start: f64, period: fn(f64) -> i64) -> (Self, i64) {
        if let Some(near) = number.as_int().filter(|number| number.abs() < NEAR) {
            return (Self { start, periods: BigInt::ZERO }, near);
        }
        let number = vm.to_big(number).unwrap_or_default();
        let start =
            if start.is_infinite() { start } else { f64::INFINITY * if number.is_negative() { 1.0 } else { -1.0 } };
        let (periods, rest) = number.div_mod_floor(&period(start).into());
        (Self { start, periods }, rest.to_i64().unwrap_or(0))
    }

    fn years_in_period(start: f64) -> i64 {
        if start < 0.0 { 584_400 } else { 584_388 }
    }

    #[inline]
    pub fn whole_day(&self, vm: &Vm, jd: i64) -> Value {
        if self.periods.is_zero() { vm.int(jd) } else { vm.big(&self.periods * PERIOD + jd) }
    }

    #[inline]
    pub fn whole_year(&self, vm: &Vm, year: i64) -> Value {
        if self.periods.is_zero() {
            vm.int(year)
        } else {
            vm.big(&self.periods * Self::years_in_period(self.start) + year)
        }
    }

    /// The year, month and day.
    #[inline]
    pub fn civil(&self, jd: i64) -> [i64; 3] {
        let (mut days, mut centuries) = (jd - 1_721_118, 0);
        if jd as f64 >= self.start {
            centuries = (4 * (days - 2) + 3).div_euclid(146_097);
            days -= 2 + (146_097 * centuries).div_euclid(4);
        }
        let years = (4 * days + 3).div_euclid(1461);
        days -= (1461 * years).div_euclid(4);
        let months = (5 * days + 2) / 153;
        [100 * centuries + years + months / 10, (months + 2) % 12 + 1, days - (153 * months + 2) / 5 + 1]
    }

    /// This and its kin give `None` for a day that does not exist. Negative numbers count from the end.
    pub fn civil_day(&self, year: i64, month: i64, day: i64) -> Option<i64> {
        let month = Some(if month < 0 { month + 13 } else { month }).filter(|month| (1..=12).contains(month))?;
        if day < 0 {
            let jd = self.last_up_to(year, month, 31)? + day + 1;
            return (self.civil(jd)[..2] == [year, month]).then_some(jd);
        }
        let gregorian = count_days(year, month, day, true);
        if gregorian as f64 >= self.start && (1..=28).contains(&day) {
            return Some(gregorian);
        }
        let jd = if (gregorian as f64) < self.start { count_days(year, month, day, false) } else { gregorian };
        (self.civil(jd) == [year, month, day]).then_some(jd)
    }

    pub fn last_up_to(&self, year: i64, month: i64, day: i64) -> Option<i64> {
        (1..=day).rev().find_map(|day| self.civil_day(year, month, day))
    }

    pub fn new_year(&self, year: i64) -> i64 {
        (1..=31).find_map(|day| self.civil_day(year, 1, day)).unwrap_or_else(|| count_days(year, 1, 1, true))
    }

    fn within(&self, year: i64, jd: i64) -> Option<i64> {
        (self.civil(jd)[0] == year).then_some(jd)
    }

    pub fn ordinal_day(&self, year: i64, day: i64) -> Option<i64> {
        self.within(year, if day < 0 { self.new_year(year + 1) + day } else { self.new_year(year) + day - 1 })
    }

    fn first_monday(&self, year: i64) -> i64 {
        (self.new_year(year) + 3).div_euclid(7) * 7
    }

    pub fn commercial_day(&self, year: i64, week: i64, day: i64) -> Option<i64> {
        let (first, following, day) =
            (self.first_monday(year), self.first_monday(year + 1), day + if day < 0 { 8 } else { 0 });
        let jd = if week < 0 { following + 7 * week } else { first + 7 * (week - 1) } + day - 1;
        ((1..=7).contains(&day) && (first..following).contains(&jd)).then_some(jd)
    }

    /// The commercial year and week.
    pub fn commercial(&self, jd: i64) -> (i64, i64) {
        let year = self.civil(jd)[0];
        let year = [year + 1, year].into_iter().find(|&year| self.first_monday(year) <= jd).unwrap_or(year - 1);
        (year, (jd - self.first_monday(year)) / 7 + 1)
    }

    /// Week 1 starts on the year's first Sunday (`first_day` 0) or Monday (1).
    pub fn numbered_week_day(&self, year: i64, week: i64, day: i64, first_day: i64) -> Option<i64> {
        let seventh = self.new_year(year) + 6;
        self.within(year, seventh - (seventh + 1 - first_day).rem_euclid(7) + 7 * (week - 1) + day)
    }
}

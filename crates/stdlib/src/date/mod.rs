//! Date's fields, order and arithmetic. A Date is a plain object: its local day, the nanoseconds since that began, its
//! offset in seconds, and the day on which its calendar turns Gregorian.

mod calendar;
mod fields;
mod strptime;

use crate::native::failure;
use calendar::Calendar;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;
use rutile_core::rational;
use rutile_core::support::hash_codes::{code_value, mix};
use rutile_core::time::strftime::{Reading, Zone};
use rutile_vm::prelude::*;
use std::cmp::Ordering;

const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;
const UNIX_EPOCH: i64 = 2_440_588;
const ITALY: f64 = 2_299_161.0;

static FIELDS: Fields<4> = Fields::new(["jd", "nanoseconds", "offset", "start"]);

pub fn define(vm: &mut Vm, _: &Call) -> Result {
    let mut boot = Boot { vm };
    let class = boot.define_class(ClassId::OBJECT, "Date", ClassId::OBJECT);
    boot.class(class)
        .private_method("initialize", 0..=4, initialize)
        .method("year", Frameless(0), |vm, call| {
            field(vm, call, |calendar, jd| calendar.whole_year(vm, calendar.civil(jd)[0]))
        })
        .method("mon", Frameless(0), |vm, call| field(vm, call, |calendar, jd| vm.int(calendar.civil(jd)[1])))
        .alias("month", "mon")
        .method("mday", Frameless(0), |vm, call| field(vm, call, |calendar, jd| vm.int(calendar.civil(jd)[2])))
        .alias("day", "mday")
        .method("yday", Frameless(0), |vm, call| {
            field(vm, call, |calendar, jd| vm.int(jd - calendar.new_year(calendar.civil(jd)[0]) + 1))
        })
        .method("cwyear", 0, |vm, call| {
            field(vm, call, |calendar, jd| calendar.whole_year(vm, calendar.commercial(jd).0))
        })
        .method("cweek", 0, |vm, call| field(vm, call, |calendar, jd| vm.int(calendar.commercial(jd).1)))
        .method("+", 1, |vm, call| moved(vm, call, call[0]))
        .method("-", 1, subtract)
        .method(">>", 1, add_months)
        .method("<=>", 1, |vm, call| match order(vm, call) {
            Some(order) => Ok((order as i32).into()),
            None => vm.tail_call(Value::PRIMITIVE, sym!("date_compare"), &[call.this, call[0]], None),
        })
        .method("eql?", Frameless(1), |vm, call| Ok((order(vm, call) == Some(Ordering::Equal)).into()))
        .method("hash", Frameless(0), |vm, call| {
            let date = Date::of(vm, call.this);
            let low_bits = date.small_instant().map(|instant| instant.unsigned_abs() as u64);
            Ok(code_value(mix(0, low_bits.or_else(|| date.instant(vm).0.iter_u64_digits().next()).unwrap_or(0))))
        })
        .method("to_s", 0, |vm, call| Date::of(vm, call.this).reading(vm).ascii_text(vm, b"%Y-%m-%d"));
    boot.primitive("date_text", 2, |vm, call| {
        let template = vm.to_str(call[1])?;
        if !template.encoding().is_ascii_compatible() {
            return Err(vm.argument_error("invalid format (should have ASCII compatible encoding)"));
        }
        Date::of(vm, call[0]).reading(vm).format(vm, template)
    })
    .primitive("date_start", 1, |vm, call| start(vm, Some(call[0])).map(|start| vm.float(start)))
    .primitive("date_integer", 2, |vm, call| integer(vm, call[0], call[1]))
    .primitive("date_place", 5, |vm, call| place(vm, call[0], &call.args()[1..]))
    .primitive("date_make", 5, |vm, call| {
        let date = vm.allocate(call[0].as_class().unwrap_or(ClassId::OBJECT))?;
        place(vm, date, &call.args()[1..])
    })
    .primitive("date_civil", 2, |vm, call| {
        let (calendar, jd) = Calendar::around_day(vm, call[0], call[1].as_float().unwrap_or(ITALY));
        let [year, month, day] = calendar.civil(jd);
        Ok(vm.array(&[calendar.whole_year(vm, year), vm.int(month), vm.int(day)]).into())
    })
    .primitive("date_from_civil", 4, |vm, call| {
        find_day(vm, call, |calendar, year, [month, day]| calendar.civil_day(year, month, day))
    })
    .primitive("date_from_ordinal", 3, |vm, call| {
        find_day(vm, call, |calendar, year, [day]| calendar.ordinal_day(year, day))
    })
    .primitive("date_from_commercial", 4, |vm, call| {
        find_day(vm, call, |calendar, year, [week, day]| calendar.commercial_day(year, week, day))
    })
    .primitive("date_from_week", 5, |vm, call| {
        find_day(vm, call, |calendar, year, [week, day, first]| calendar.numbered_week_day(year, week, day, first))
    })
    .primitive("date_strptime", 2, strptime::read)
    .primitive("date_zone_offset", 1, |vm, call| vm.to_str(call[0]).and_then(|zone| fields::zone_offset(vm, zone)))
    .primitive("date_standard_fields", 3, fields::of_standard);
    Ok(Value::NIL)
}

#[derive(Clone, Copy)]
struct Date {
    jd: Value,
    /// An Integer or a Rational.
    nanoseconds: Value,
    offset: i64,
    start: f64,
}

impl Date {
    /// One that was never initialised is the first day of all.
    #[inline]
    fn of(vm: &Vm, date: Value) -> Self {
        let [jd, nanoseconds, offset, start] = vm.fields(date, &FIELDS);
        Self {
            jd: jd.present().unwrap_or(0.into()),
            nanoseconds: nanoseconds.present().unwrap_or(0.into()),
            offset: offset.as_int().unwrap_or(0),
            start: start.as_float().unwrap_or(ITALY),
        }
    }

    #[inline]
    fn store(self, vm: &Vm, date: Value) -> Value {
        vm.init_fields(date, &FIELDS, [self.jd, self.nanoseconds, vm.int(self.offset), vm.float(self.start)]);
        date
    }

    /// Nanoseconds since the universal midnight that starts day zero, as a fraction.
    fn instant(self, vm: &Vm) -> (BigInt, BigInt) {
        let (nanoseconds, denominator) = rational::parts(vm, self.nanoseconds);
        let midnight = vm.to_big(self.jd).unwrap_or_default() * DAY - BigInt::from(self.offset) * SECOND;
        (midnight * &denominator + nanoseconds, denominator)
    }

    #[inline]
    fn small_instant(self) -> Option<i128> {
        let [jd, nanoseconds, offset] = [self.jd.as_int()?, self.nanoseconds.as_int()?, self.offset].map(i128::from);
        Some(jd * i128::from(DAY) + nanoseconds - offset * i128::from(SECOND))
    }

    /// In nanoseconds, as a fraction.
    fn since(self, vm: &Vm, earlier: Self) -> (BigInt, BigInt) {
        let ((a, b), (c, d)) = (self.instant(vm), earlier.instant(vm));
        (a * &d - c * &b, b * d)
    }

    fn reading(self, vm: &Vm) -> Reading {
        let (calendar, jd) = Calendar::around_day(vm, self.jd, self.start);
        let [year, month, day] = calendar.civil(jd);
        let seconds = self.nanoseconds.as_int().map(|nanoseconds| nanoseconds / SECOND).unwrap_or_else(|| {
            let (nanoseconds, denominator) = rational::parts(vm, self.nanoseconds);
            (nanoseconds / denominator / SECOND).to_i64().unwrap_or(0)
        });
        let epoch = Self { jd: vm.int(UNIX_EPOCH), nanoseconds: 0.into(), offset: 0, ..self };
        let small_ticks = self.small_instant().zip(epoch.small_instant()).map(|(instant, epoch)| instant - epoch);
        Reading {
            year: vm.to_big(calendar.whole_year(vm, year)).unwrap_or_default(),
            month,
            day,
            hour: seconds / 3600,
            minute: seconds / 60 % 60,
            second: seconds % 60,
            weekday: (jd + 1).rem_euclid(7),
            year_day: jd - calendar.new_year(year) + 1,
            offset: self.offset,
            is_utc: false,
            ticks: small_ticks.map_or_else(|| self.since(vm, epoch), |ticks| (ticks.into(), 1.into())),
            zone: Zone::Date,
        }
    }
}

#[inline]
fn field(vm: &Vm, call: &Call, pick: impl Fn(&Calendar, i64) -> Value) -> Result {
    let jd = vm.ivar(call.this, sym!("jd"));
    let (calendar, jd) = Calendar::around_day(vm, jd, vm.ivar(call.this, sym!("start")).as_float().unwrap_or(ITALY));
    Ok(pick(&calendar, jd))
}

fn invalid(vm: &mut Vm) -> Unwind {
    failure(vm, "Date::Error", "invalid date")
}

fn start(vm: &mut Vm, given: Option<Value>) -> Result<f64> {
    let start = given.map_or(Ok(ITALY), |start| vm.to_float(start))?;
    if start.is_infinite() || (2_298_874.0..=2_426_355.0).contains(&start) {
        return Ok(start);
    }
    vm.warn_verbose("invalid start is ignored").map(|()| ITALY)
}

fn integer(vm: &mut Vm, value: Value, name: Value) -> Result {
    if value.is_integer() {
        return Ok(value);
    }
    let number = vm.call(Value::PRIMITIVE, sym!("date_number"), &[value, name])?;
    vm.call(number, sym!("to_i"), &[]).and_then(|whole| vm.to_integer(whole))
}

/// A month, week or day. One that is far out stays so.
fn part(number: Value) -> i64 {
    const FAR: i64 = 1 << 20;
    number.as_int().map_or(FAR, |number| number.clamp(-FAR, FAR))
}

/// `(year, parts..., start)`: the day's number, or nil.
fn find_day<const N: usize>(vm: &mut Vm, call: &Call, find: fn(&Calendar, i64, [i64; N]) -> Option<i64>) -> Result {
    let (year, start) = (vm.to_integer(call[0])?, vm.to_float(call[N + 1])?);
    let (calendar, year) = Calendar::around_year(vm, year, start);
    Ok(find(&calendar, year, std::array::from_fn(|index| part(call[index + 1])))
        .map(|jd| calendar.whole_day(vm, jd))
        .into())
}

fn initialize(vm: &mut Vm, call: &Call) -> Result {
    let start = start(vm, call.get(3))?;
    let mut given =
        |index, default: i32, name: Sym| integer(vm, call.get(index).unwrap_or(default.into()), name.into());
    let (day, month, year) = (given(2, 1, sym!("day"))?, given(1, 1, sym!("month"))?, given(0, -4712, sym!("year"))?);
    let (calendar, year) = Calendar::around_year(vm, year, start);
    let jd = calendar.civil_day(year, part(month), part(day)).ok_or_else(|| invalid(vm))?;
    Ok(Date { jd: calendar.whole_day(vm, jd), nanoseconds: 0.into(), offset: 0, start }.store(vm, call.this))
}

/// Takes `[jd, nanoseconds, offset, start]`, where the nanoseconds may reach into other days.
fn place(vm: &mut Vm, date: Value, state: &[Value]) -> Result {
    let jd = state[0].present().ok_or_else(|| invalid(vm)).and_then(|jd| vm.to_integer(jd))?;
    let (offset, start) = (vm.to_int(state[2])?, vm.to_float(state[3])?);
    let (jd, nanoseconds) = match (jd.as_int(), rational::integer_if_whole(vm, state[1]).as_int()) {
        (Some(jd), Some(nanoseconds)) => {
            (vm.int(jd + nanoseconds.div_euclid(DAY)), vm.int(nanoseconds.rem_euclid(DAY)))
        }
        _ => {
            let exact = vm.call(state[1], sym!("to_r"), &[])?;
            let (nanoseconds, denominator) = rational::parts(vm, exact);
            let (days, rest) = nanoseconds.div_mod_floor(&(&denominator * DAY));
            let rest = rational::from_big(vm, rest, denominator)?;
            (vm.big(days + vm.to_big(jd).unwrap_or_default()), rational::integer_if_whole(vm, rest))
        }
    };
    Ok(Date { jd, nanoseconds, offset, start }.store(vm, date))
}

fn like(vm: &mut Vm, original: Value, date: Date) -> Result {
    vm.allocate(vm.classes.real_class(original)).map(|new| date.store(vm, new))
}

fn moved(vm: &mut Vm, call: &Call, days: Value) -> Result {
    let date = Date::of(vm, call.this);
    match date.jd.as_int().zip(days.as_int()) {
        Some((jd, days)) => like(vm, call.this, Date { jd: vm.int(jd + days), ..date }),
        None => vm.tail_call(Value::PRIMITIVE, sym!("date_add"), &[call.this, days], None),
    }
}

#[inline]
fn other_date(vm: &Vm, call: &Call) -> Option<Date> {
    vm.classes.is_a(call[0], call.context.get(vm).owner).then(|| Date::of(vm, call[0]))
}

#[inline]
fn order(vm: &Vm, call: &Call) -> Option<Ordering> {
    let (left, right) = (Date::of(vm, call.this), other_date(vm, call)?);
    Some(match left.small_instant().zip(right.small_instant()) {
        Some((left, right)) => left.cmp(&right),
        None => left.since(vm, right).0.cmp(&BigInt::ZERO),
    })
}

fn subtract(vm: &mut Vm, call: &Call) -> Result {
    let Some(other) = other_date(vm, call) else {
        let days = match call[0].as_int() {
            Some(days) => vm.int(-days),
            None if vm.classes.is_a(call[0], ClassId::NUMERIC) => vm.call(call[0], sym!("-@"), &[])?,
            None => return Err(vm.type_error("expected numeric")),
        };
        return moved(vm, call, days);
    };
    let date = Date::of(vm, call.this);
    let small = date.small_instant().zip(other.small_instant()).and_then(|(left, right)| (left - right).to_i64());
    if let Some(nanoseconds) = small {
        return rational::from_small(vm, nanoseconds, DAY);
    }
    let (nanoseconds, denominator) = date.since(vm, other);
    rational::from_big(vm, nanoseconds, denominator * DAY)
}

/// The day stays, unless the month lacks it.
fn add_months(vm: &mut Vm, call: &Call) -> Result {
    let date = Date::of(vm, call.this);
    let (calendar, jd) = Calendar::around_day(vm, date.jd, date.start);
    let [year, month, day] = calendar.civil(jd);
    let (year, month) = match call[0].as_int() {
        Some(months) => {
            (calendar.whole_year(vm, year + (month - 1 + months).div_euclid(12)), (month - 1 + months).rem_euclid(12))
        }
        None => {
            let arguments = [calendar.whole_year(vm, year), vm.int(month), call[0]];
            let moved =
                vm.call(Value::PRIMITIVE, sym!("date_add_months"), &arguments).and_then(|pair| vm.to_ary(pair))?;
            (moved.at(vm, 0), part(moved.at(vm, 1)))
        }
    };
    let (calendar, year) = Calendar::around_year(vm, year, date.start);
    let jd = calendar.last_up_to(year, month + 1, day).ok_or_else(|| invalid(vm))?;
    like(vm, call.this, Date { jd: calendar.whole_day(vm, jd), ..date })
}

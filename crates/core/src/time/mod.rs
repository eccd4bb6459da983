//! Time: its fields, zones and formats. Arithmetic and the reading of arguments are in Ruby.

mod calendar;
mod leap_seconds;
mod parse;
pub mod strftime;
mod zones;

use crate::rational;
use calendar::{Civil, NANOSECONDS};
use num_integer::Integer;
use rustix::time::{ClockId, clock_gettime};
use rutile_vm::Moment;
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use rutile_vm::sched::simulation::Simulation;
use strftime::{Reading, Zone};

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::TIME)
        .singleton_method("monotonic", 0, |vm, _| Ok(vm.float(Moment::now().as_monotonic())))
        .singleton_keyword_method("now", 0, &["in"], now)
        .singleton_keyword_method("at", 1..=3, &["in"], at)
        .method("year", Frameless(0), |vm, call| Ok(civil(vm, call.this)?.year_value(vm)))
        .method("mon", Frameless(0), |vm, call| field(vm, call, |clock| clock.month().into()))
        .alias("month", "mon")
        .method("mday", Frameless(0), |vm, call| field(vm, call, |clock| clock.day().into()))
        .alias("day", "mday")
        .method("hour", Frameless(0), |vm, call| field(vm, call, |clock| clock.hour().into()))
        .method("min", Frameless(0), |vm, call| field(vm, call, |clock| clock.minute().into()))
        .method("sec", Frameless(0), |vm, call| Ok(civil(vm, call.this)?.second().into()))
        .method("wday", Frameless(0), |vm, call| {
            field(vm, call, |clock| clock.weekday().to_sunday_zero_offset().into())
        })
        .method("yday", Frameless(0), |vm, call| field(vm, call, |clock| clock.day_of_year()))
        .method("to_i", Frameless(0), |vm, call| Ok(seconds_of(vm, ticks(vm, call.this)?)))
        .alias("tv_sec", "to_i")
        .method("<=>", 1, compare)
        .method("strftime", 1, |vm, call| {
            let template = vm.to_str(call[0])?;
            if template.is_empty() {
                vm.warn_verbose("strftime called with empty format string")?;
            }
            reading(vm, call.this)?.format(vm, template)
        })
        .method("to_s", 0, |vm, call| {
            let reading = reading(vm, call.this)?;
            reading.ascii_text(vm, if reading.is_utc { b"%Y-%m-%d %H:%M:%S UTC" } else { b"%Y-%m-%d %H:%M:%S %z" })
        })
        .method("xmlschema", 0..=1, xmlschema)
        .alias("iso8601", "xmlschema");
    boot.primitive("time_now", 0, |vm, _| Ok(present_ticks(vm)));
    boot.primitive("time_ticks", Frameless(1), |vm, call| ticks(vm, call[0]));
    boot.primitive("time_civil", 1, |vm, call| Ok(civil(vm, call[0])?.to_array(vm)));
    boot.primitive("time_weekday", Frameless(1), |vm, call| {
        Ok(i16::from(civil(vm, call[0])?.clock.weekday().to_sunday_zero_offset()).into())
    });
    boot.primitive("time_text", 2, |vm, call| {
        let template = vm.to_str(call[1])?.bytes(vm).to_vec();
        reading(vm, call[0])?.ascii_text(vm, &template)
    });
    boot.primitive("time_seconds", 6, calendar::seconds);
    boot.primitive("time_parse", 2, parse::parse);
    zones::define(boot);
}

fn present_ticks(vm: &Vm) -> Value {
    let now = clock_gettime(ClockId::Realtime);
    let simulated = process().simulation().map(Simulation::time_of_day);
    vm.int(simulated.unwrap_or(now.tv_sec * NANOSECONDS + now.tv_nsec))
}

/// The zone that the `in:` keyword names, which is the local one by default.
fn named_zone(vm: &mut Vm, call: &Call) -> Result {
    let Some(zone) = call.keyword(0).and_then(Value::present) else { return Ok(sym!("local").into()) };
    vm.call(Value::PRIMITIVE, sym!("time_zone_from"), &[call.this, zone])
}

fn new_time(vm: &mut Vm, call: &Call, ticks: Value) -> Result {
    let zone = named_zone(vm, call)?;
    let time = vm.allocate(call.this.as_class().unwrap_or(ClassId::TIME))?;
    zones::place(vm, time, ticks, zone)
}

fn now(vm: &mut Vm, call: &Call) -> Result {
    new_time(vm, call, present_ticks(vm))
}

fn at(vm: &mut Vm, call: &Call) -> Result {
    let unit = match call.get(2) {
        Some(unit) if unit == sym!("nsec").into() => Some(1),
        unit => unit.is_none_or(|unit| unit == sym!("usec").into()).then_some(1000),
    };
    let small = || {
        let fraction = call.get(1).map_or(Some(0), Value::as_int)?.checked_mul(unit?)?;
        call[0].as_int()?.checked_mul(NANOSECONDS)?.checked_add(fraction)
    };
    match small() {
        Some(ticks) => new_time(vm, call, vm.int(ticks)),
        None => {
            let arguments = [&[call.this, call.keyword(0).into()], call.args()].concat();
            vm.tail_call(Value::PRIMITIVE, sym!("time_at"), &arguments, None)
        }
    }
}

static MOMENT: Fields<3> = Fields::new(["ticks", "offset", "leaps"]);

/// Exact nanoseconds since 1970.
#[inline]
fn ticks(vm: &Vm, time: Value) -> Result {
    let uninitialized = || vm.type_error(format!("uninitialized {}", vm.class_name_of(time)));
    vm.fields(time, &MOMENT)[0].present().ok_or_else(uninitialized)
}

#[inline]
fn seconds_of(vm: &Vm, ticks: Value) -> Value {
    ticks.as_int().map(|ticks| vm.int(ticks.div_euclid(NANOSECONDS))).unwrap_or_else(|| {
        let (numerator, denominator) = rational::parts(vm, ticks);
        vm.big(numerator.div_floor(&(denominator * NANOSECONDS)))
    })
}

/// What the clocks of the Time's zone read.
#[inline]
fn civil(vm: &Vm, time: Value) -> Result<Civil> {
    let [known, offset, leaps] = vm.fields(time, &MOMENT);
    let (ticks, leaps) = (known.present().map_or_else(|| ticks(vm, time), Ok)?, leaps.as_int());
    if let (Some(ticks), Some(offset), None) = (ticks.as_int(), offset.as_int(), leaps) {
        return Ok(Civil::at(vm, vm.int(ticks.div_euclid(NANOSECONDS).saturating_add(offset))));
    }
    let ((ticks, per_tick), (offset, per_second)) = (rational::parts(vm, ticks), rational::parts(vm, offset));
    let per_tick = per_tick * NANOSECONDS;
    let seconds = (ticks * &per_second + offset * &per_tick).div_floor(&(per_tick * per_second)) - leaps.unwrap_or(0);
    let mut civil = Civil::at(vm, vm.big(seconds));
    civil.is_leap = vm.ivar(time, sym!("is_leap")).is_truthy();
    Ok(civil)
}

#[inline]
fn field(vm: &Vm, call: &Call, pick: impl Fn(jiff::civil::DateTime) -> i16) -> Result {
    Ok(pick(civil(vm, call.this)?.clock).into())
}

fn compare(vm: &mut Vm, call: &Call) -> Result {
    if !vm.classes.is_a(call[0], ClassId::TIME) {
        return vm.tail_call(Value::PRIMITIVE, sym!("time_compare_in_reverse"), &[call.this, call[0]], None);
    }
    let (left, right) = (ticks(vm, call.this)?, ticks(vm, call[0])?);
    Ok((rational::compare(vm, left, right)? as i32).into())
}

fn reading(vm: &mut Vm, time: Value) -> Result<Reading> {
    let (civil, ticks, offset) = (civil(vm, time)?, ticks(vm, time)?, vm.ivar(time, sym!("offset")));
    let offset = if offset.as_int().is_some() { offset } else { vm.call(offset, sym!("round"), &[])? };
    let clock = civil.clock;
    Ok(Reading {
        year: civil.year(),
        month: clock.month().into(),
        day: clock.day().into(),
        hour: clock.hour().into(),
        minute: clock.minute().into(),
        second: civil.second().into(),
        weekday: clock.weekday().to_sunday_zero_offset().into(),
        year_day: clock.day_of_year().into(),
        offset: offset.as_int().unwrap_or(0),
        is_utc: vm.ivar(time, sym!("kind")) == sym!("utc").into(),
        ticks: rational::parts(vm, ticks),
        zone: Zone::Of(time),
    })
}

fn xmlschema(vm: &mut Vm, call: &Call) -> Result {
    let digits = call.get(0).map_or(Ok(0), |digits| vm.to_int(digits))?;
    let (reading, mut text) = (reading(vm, call.this)?, Vec::with_capacity(40));
    reading.render(vm, b"%Y-%m-%dT%H:%M:%S", &mut text)?;
    if digits > 0 {
        text.push(b'.');
        reading.push_fraction(vm, digits as usize, &mut text)?;
    }
    reading.render(vm, if reading.is_utc { b"Z" } else { b"%:z" }, &mut text)?;
    Ok(vm.new_string(&text, Encoding::UTF_8).into())
}

//! Clocks, the calendar and time zones. Time's own methods are Ruby.

mod parse;
mod strftime;

use crate::numeric::big_of;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive};
use rustix::time::{ClockId, clock_gettime};
use rutile_vm::Moment;
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use rutile_vm::sched::simulation::Simulation;
use std::os::unix::ffi::OsStringExt;

/// The Gregorian calendar repeats after 400 years, which lets a bounded library serve any year.
const CYCLE_SECONDS: i64 = 146_097 * 86_400;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::TIME).singleton_method("monotonic", 0, |vm, _| Ok(vm.float(Moment::now().as_monotonic())));
    boot.primitive("time_now", 0, |vm, _| {
        let now = clock_gettime(ClockId::Realtime);
        let simulated = process().simulation().map(Simulation::time_of_day);
        Ok(vm.int(simulated.unwrap_or(now.tv_sec * 1_000_000_000 + now.tv_nsec)))
    });
    // Sets a Time's state from the other arguments, and forgets its fields.
    boot.primitive("time_assign", 6, |vm, call| {
        let names = [sym!("ticks"), sym!("kind"), sym!("offset"), sym!("zone"), sym!("dst"), sym!("civil")];
        for (index, name) in names.into_iter().enumerate() {
            vm.init_ivar(call[0], name, call.get(index + 1).unwrap_or(Value::NIL));
        }
        Ok(call[0])
    });
    boot.primitive("time_parse", 2, parse::parse);
    boot.primitive("time_fields", Frameless(1), fields);
    boot.primitive("time_month_start", Frameless(2), month_start);
    boot.primitive("time_zone_at", 1, zone_at);
    boot.primitive("time_zone_offsets", 1, zone_offsets);
    boot.primitive("time_format", 2, strftime::format);
}

fn out_of_range(vm: &Vm) -> Unwind {
    vm.argument_error("argument out of range")
}

/// How many whole cycles an Integer holds, and what is left.
fn split_cycles(vm: &Vm, number: Value, cycle: i64) -> (Value, i64) {
    if let Some(number) = number.as_int() {
        return (vm.int(number.div_euclid(cycle)), number.rem_euclid(cycle));
    }
    let (cycles, rest) = big_of(vm, number).div_mod_floor(&cycle.into());
    (vm.big(cycles), rest.to_i64().unwrap_or(0))
}

fn join_cycles(vm: &Vm, cycles: Value, cycle: i64, rest: i64) -> Value {
    let small = cycles.as_int().and_then(|cycles| cycles.checked_mul(cycle)?.checked_add(rest));
    small.map_or_else(|| vm.big(&*big_of(vm, cycles) * cycle + rest), |joined| vm.int(joined))
}

/// `[year, month, day, hour, minute, second, weekday, day of year]` at so many seconds from 1970.
fn fields(vm: &mut Vm, call: &Call) -> Result {
    let (cycles, seconds) = split_cycles(vm, call[0], CYCLE_SECONDS);
    let civil = Offset::UTC.to_datetime(Timestamp::from_second(seconds).map_err(|_| out_of_range(vm))?);
    let weekday = civil.weekday().to_sunday_zero_offset();
    let [month, day, hour, minute, second, weekday] =
        [civil.month(), civil.day(), civil.hour(), civil.minute(), civil.second(), weekday]
            .map(|field| i32::from(field).into());
    let year = join_cycles(vm, cycles, 400, civil.year().into());
    Ok(vm.array(&[year, month, day, hour, minute, second, weekday, i32::from(civil.day_of_year()).into()]).into())
}

/// The seconds from 1970 to the start of a month.
fn month_start(vm: &mut Vm, call: &Call) -> Result {
    let month = vm.to_int(call[1])?;
    let (cycles, year) = split_cycles(vm, call[0], 400);
    let start = Date::new(year as i16, month as i8, 1).and_then(|date| Offset::UTC.to_timestamp(date.into()));
    Ok(join_cycles(vm, cycles, CYCLE_SECONDS, start.map_err(|_| out_of_range(vm))?.as_second()))
}

/// The zone that a value of `TZ` names, kept until that changes.
#[derive(Clone, Trace)]
#[trace(skip)]
struct LocalZone {
    name: Option<Vec<u8>>,
    zone: TimeZone,
}

impl Payload for LocalZone {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

fn local_zone(vm: &Vm) -> &TimeZone {
    let name = std::env::var_os("TZ").map(OsStringExt::into_vec);
    let cached = vm.ivar(Value::PRIMITIVE, sym!("local_zone")).as_data::<LocalZone>();
    let current = cached.filter(|cached| cached.get(vm).name == name).unwrap_or_else(|| {
        let zone = TimeZone::try_system_with_tz_env(name.as_deref()).unwrap_or(TimeZone::UTC);
        let found = vm.new_data(ClassId::OBJECT, LocalZone { name, zone });
        vm.init_ivar(Value::PRIMITIVE, sym!("local_zone"), found.into());
        found
    });
    &current.get(vm).zone
}

/// A moment in the library's range at which every zone has the same rules as at `seconds`.
fn equivalent_moment(vm: &Vm, seconds: Value) -> Result<Timestamp> {
    let limit = 2 * CYCLE_SECONDS;
    let seconds = seconds.as_int().filter(|seconds| seconds.abs() < limit).unwrap_or_else(|| {
        let seconds = big_of(vm, seconds);
        if seconds.is_negative() { -limit } else { limit + (&*seconds % CYCLE_SECONDS).to_i64().unwrap_or(0) }
    });
    Timestamp::from_second(seconds).map_err(|_| out_of_range(vm))
}

/// `[offset, abbreviation, daylight saving]` in the zone `TZ` at so many seconds from 1970.
fn zone_at(vm: &mut Vm, call: &Call) -> Result {
    let info = local_zone(vm).to_offset_info(equivalent_moment(vm, call[0])?);
    let abbreviation = vm.interned_string(info.abbreviation().as_bytes(), Encoding::US_ASCII);
    Ok(vm.array(&[info.offset().seconds().into(), abbreviation.into(), info.dst().is_dst().into()]).into())
}

/// The offsets that a reading of the local clock may have: two when clocks have gone back.
fn zone_offsets(vm: &mut Vm, call: &Call) -> Result {
    let reading = Offset::UTC.to_datetime(equivalent_moment(vm, call[0])?);
    let (first, last) = match local_zone(vm).to_ambiguous_timestamp(reading).offset() {
        AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Gap { before: offset, .. } => (offset, offset),
        AmbiguousOffset::Fold { before, after } => (before, after),
    };
    Ok(vm.array(&[first.seconds().into(), last.seconds().into()]).into())
}

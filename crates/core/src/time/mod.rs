//! Clocks, the calendar and time zones. Time's own methods are Ruby.

mod strftime;

use crate::numeric::big_of;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive};
use rustix::time::{ClockId, clock_gettime};
use rutile_vm::Moment;
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use rutile_vm::sched::simulation::Simulation;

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
    boot.primitive("time_fields", 1, fields);
    boot.primitive("time_month_start", 2, month_start);
    boot.primitive("time_zone_at", 2, zone_at);
    boot.primitive("time_zone_offsets", 2, zone_offsets);
    boot.primitive("time_format", 2, strftime::format);
}

fn out_of_range(vm: &Vm) -> Unwind {
    vm.argument_error("argument out of range")
}

/// `[year, month, day, hour, minute, second, weekday, day of year]` at so many seconds from 1970.
fn fields(vm: &mut Vm, call: &Call) -> Result {
    let (cycles, seconds) = big_of(vm, call[0]).div_mod_floor(&CYCLE_SECONDS.into());
    let moment = Timestamp::from_second(seconds.to_i64().unwrap_or(0)).map_err(|_| out_of_range(vm))?;
    let civil = Offset::UTC.to_datetime(moment);
    let small = [
        civil.month(),
        civil.day(),
        civil.hour(),
        civil.minute(),
        civil.second(),
        civil.weekday().to_sunday_zero_offset(),
    ];
    let mut fields = vec![vm.big(cycles * 400 + civil.year())];
    fields.extend(small.map(|field| Value::from(i32::from(field))));
    fields.push(i32::from(civil.day_of_year()).into());
    Ok(vm.array(&fields).into())
}

/// The seconds from 1970 to the start of a month.
fn month_start(vm: &mut Vm, call: &Call) -> Result {
    let month = vm.to_int(call[1])?;
    let (cycles, year) = big_of(vm, call[0]).div_mod_floor(&BigInt::from(400));
    let start =
        Date::new(year.to_i16().unwrap_or(0), month as i8, 1).and_then(|date| Offset::UTC.to_timestamp(date.into()));
    Ok(vm.big(cycles * CYCLE_SECONDS + start.map_err(|_| out_of_range(vm))?.as_second()))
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

fn local_zone(vm: &mut Vm, tz: Value) -> TimeZone {
    let name = tz.as_string().map(|name| name.bytes(vm));
    if let Some(cached) = vm.ivar(Value::PRIMITIVE, sym!("local_zone")).as_data::<LocalZone>()
        && cached.get(vm).name.as_deref() == name
    {
        return cached.get(vm).zone.clone();
    }
    let zone = TimeZone::try_system_with_tz_env(name).unwrap_or(TimeZone::UTC);
    let cached = vm.new_data(ClassId::OBJECT, LocalZone { name: name.map(<[u8]>::to_vec), zone: zone.clone() });
    vm.init_ivar(Value::PRIMITIVE, sym!("local_zone"), cached.into());
    zone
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
    let zone = local_zone(vm, call[0]);
    let info = zone.to_offset_info(equivalent_moment(vm, call[1])?);
    let abbreviation = vm.interned_string(info.abbreviation().as_bytes(), Encoding::US_ASCII);
    Ok(vm.array(&[info.offset().seconds().into(), abbreviation.into(), info.dst().is_dst().into()]).into())
}

/// The offsets that a reading of the local clock may have: two when clocks have gone back.
fn zone_offsets(vm: &mut Vm, call: &Call) -> Result {
    let reading = Offset::UTC.to_datetime(equivalent_moment(vm, call[1])?);
    let (first, last) = match local_zone(vm, call[0]).to_ambiguous_timestamp(reading).offset() {
        AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Gap { before: offset, .. } => (offset, offset),
        AmbiguousOffset::Fold { before, after } => (before, after),
    };
    Ok(vm.array(&[first.seconds().into(), last.seconds().into()]).into())
}

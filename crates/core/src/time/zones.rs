//! Placing a Time in a zone: `:utc`, `:local`, an offset in seconds, or a timezone object.

use super::calendar::CYCLE_SECONDS;
use super::leap_seconds::LeapSeconds;
use super::seconds_of;
use crate::numeric::big_of;
use crate::rational;
use crate::system::environment_version;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use num_traits::{Signed, ToPrimitive};
use rutile_vm::prelude::*;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

pub fn define(boot: &mut Boot) {
    boot.primitive("time_assign", 6, |vm, call| Ok(assign(vm, call[0], [call[1], call[2], call[3], call[4], call[5]])));
    boot.primitive("time_place", 3, |vm, call| place(vm, call[0], call[1], call[2]));
    boot.primitive("time_parse_offset", Frameless(1), parse_offset);
    boot.primitive("time_local_offset", 2, local_offset);
    boot.primitive("time_leap_seconds", Frameless(2), |vm, call| {
        Ok(vm.int(local_zone(vm).leaps.before(saturated(vm, call[0]), call[1].is_truthy())))
    });
}

/// The zone that text such as `"+09:00"`, `"UTC"` or `"A"` names, or nil.
fn parse_offset(vm: &mut Vm, call: &Call) -> Result {
    let text = vm.to_str(call[0])?;
    let (sign, hours, minutes, seconds): (u8, &[u8], &[u8], &[u8]) = match text.bytes(vm) {
        _ if !text.is_ascii() => return Ok(Value::NIL),
        name if name == b"Z" || name.eq_ignore_ascii_case(b"UTC") => return Ok(sym!("utc").into()),
        [letter @ b'A'..=b'Y'] => {
            let hours = b"YXWVUTSRQPON-ABCDEFGHIKLM".iter().position(|known| known == letter);
            return Ok(hours.map(|hours| (hours as i32 - 12) * 3600).into());
        }
        all @ [sign @ (b'+' | b'-'), _, _, rest @ ..] => match rest {
            [] => (*sign, &all[1..3], b"00", b"00"),
            [_, _] | [b':', _, _] => (*sign, &all[1..3], &rest[rest.len() - 2..], b"00"),
            [_, _, _, _] => (*sign, &all[1..3], &rest[..2], &rest[2..]),
            [b':', _, _, b':', _, _] => (*sign, &all[1..3], &rest[1..3], &rest[4..]),
            _ => return Ok(Value::NIL),
        },
        _ => return Ok(Value::NIL),
    };
    let number = |pair: &[u8]| Some(char::from(pair[0]).to_digit(10)? * 10 + char::from(pair[1]).to_digit(10)?);
    let [Some(hours), Some(minutes @ ..60), Some(seconds @ ..60)] = [hours, minutes, seconds].map(number) else {
        return Ok(Value::NIL);
    };
    match (sign, (hours * 3600 + minutes * 60 + seconds) as i32) {
        (_, 86_400..) => Err(vm.argument_error("utc_offset out of range")),
        (b'-', 0) => Ok(sym!("utc").into()),
        (sign, offset) => Ok(if sign == b'-' { -offset } else { offset }.into()),
    }
}

#[inline]
fn assign(vm: &Vm, time: Value, state: [Value; 5]) -> Value {
    static STATE: Fields<5> = Fields::new(["ticks", "kind", "offset", "zone", "dst"]);
    static LEAPS: Fields<1> = Fields::new(["leaps"]);
    vm.init_fields(time, &STATE, state);
    let leaps = &local_zone(vm).leaps;
    if !leaps.is_empty() || !vm.fields(time, &LEAPS)[0].is_nil() {
        let (total, is_leap) = leaps.at(saturated(vm, seconds_of(vm, state[0])));
        vm.init_ivar(time, sym!("leaps"), vm.int(total));
        vm.init_ivar(time, sym!("is_leap"), is_leap.into());
    }
    time
}

fn saturated(vm: &Vm, seconds: Value) -> i64 {
    seconds.as_int().unwrap_or_else(|| if big_of(vm, seconds).is_negative() { i64::MIN } else { i64::MAX })
}

/// Makes `time` the moment `ticks`, seen from `zone`. It may end in a tail action.
pub fn place(vm: &mut Vm, time: Value, ticks: Value, zone: Value) -> Result {
    let ticks = rational::integer_if_whole(vm, ticks);
    let state = if zone == sym!("local").into() {
        let info = local_zone(vm).zone.to_offset_info(equivalent_moment(vm, seconds_of(vm, ticks)));
        let abbreviation = vm.interned_string(info.abbreviation().as_bytes(), Encoding::US_ASCII);
        [ticks, zone, info.offset().seconds().into(), abbreviation.into(), info.dst().is_dst().into()]
    } else if zone == sym!("utc").into() {
        [ticks, zone, 0.into(), Value::NIL, Value::FALSE]
    } else if rational::is_exact(vm, zone) {
        [ticks, sym!("fixed").into(), zone, Value::NIL, Value::FALSE]
    } else {
        return vm.tail_call(Value::PRIMITIVE, sym!("time_place_by_object"), &[time, ticks, zone], None);
    };
    Ok(assign(vm, time, state))
}

/// The zone that a value of `TZ` names, kept until that changes.
#[derive(Clone, Trace)]
#[trace(skip)]
struct LocalZone {
    /// Of the environment, when `TZ` was last read.
    version: u64,
    name: Option<OsString>,
    zone: TimeZone,
    leaps: LeapSeconds,
}

impl Payload for LocalZone {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

fn local_zone(vm: &Vm) -> &LocalZone {
    let version = environment_version();
    let cached = vm.ivar(Value::PRIMITIVE, sym!("local_zone")).as_data::<LocalZone>().map(|cached| cached.get(vm));
    if let Some(cached) = cached.filter(|cached| cached.version == version) {
        return cached;
    }
    let name = std::env::var_os("TZ");
    let known = cached.filter(|cached| cached.name == name).map(|cached| (cached.zone.clone(), cached.leaps.clone()));
    let (zone, leaps) = known.or_else(|| LeapSeconds::with_zone(name.as_deref())).unwrap_or_else(|| {
        let zone = TimeZone::try_system_with_tz_env(name.as_deref().map(OsStrExt::as_bytes));
        (zone.unwrap_or(TimeZone::UTC), LeapSeconds::default())
    });
    let fresh = vm.new_data(ClassId::OBJECT, LocalZone { version, name, zone, leaps });
    vm.init_ivar(Value::PRIMITIVE, sym!("local_zone"), fresh.into());
    fresh.get(vm)
}

/// A moment in the library's range at which every zone has the same rules as at `seconds`.
fn equivalent_moment(vm: &Vm, seconds: Value) -> Timestamp {
    let limit = 2 * CYCLE_SECONDS;
    let seconds = seconds.as_int().filter(|seconds| seconds.abs() < limit).unwrap_or_else(|| {
        let seconds = big_of(vm, seconds);
        if seconds.is_negative() { -limit } else { limit + (&*seconds % CYCLE_SECONDS).to_i64().unwrap_or(0) }
    });
    Timestamp::from_second(seconds).unwrap_or_default()
}

/// `(seconds, is_earlier)`: the offset when the local clock reads that. Where it does so twice, the flag chooses.
fn local_offset(vm: &mut Vm, call: &Call) -> Result {
    let (LocalZone { zone, leaps, .. }, moment) = (local_zone(vm), equivalent_moment(vm, call[0]));
    let reading = Offset::UTC.to_datetime(moment + SignedDuration::from_secs(leaps.before(moment.as_second(), false)));
    let offset = match zone.to_ambiguous_timestamp(reading).offset() {
        AmbiguousOffset::Fold { after, .. } if !call[1].is_truthy() => after,
        AmbiguousOffset::Unambiguous { offset }
        | AmbiguousOffset::Gap { before: offset, .. }
        | AmbiguousOffset::Fold { before: offset, .. } => offset,
    };
    Ok(offset.seconds().into())
}

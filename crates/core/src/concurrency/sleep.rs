//! Sleeping, and the durations that waits take.

use rutile_vm::Moment;
use rutile_vm::prelude::*;
use rutile_vm::sched::{Wait, WaitKind, Wake};
use std::time::Duration;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::KERNEL).module_function("sleep", 0..=1, sleep);
    boot.primitive("deadline", 1, |vm, call| {
        Ok(interval(vm, call[0])?.map(|delay| vm.int(Moment::after(delay).as_nanos())).into())
    })
    .primitive("doze", 2, doze)
    .primitive("set_alarm", 2, set_alarm)
    .primitive("cancel_alarm", 1, cancel_alarm);
}

static SLEEP: WaitKind = WaitKind { can_deadlock: false, suits_fiber_scheduler: false, ..DOZE };
/// `Thread.stop` and `Mutex#sleep`: waiting for another thread's wakeup.
static DOZE: WaitKind = WaitKind { ends_on_wakeup: true, ..WaitKind::new(awake) };

fn awake(vm: &mut Vm, wait: Wait, wake: Wake) -> Result {
    let since = wait.extra(vm).as_int().unwrap_or(0);
    match wake {
        Wake::Interrupted if vm.fiber_scheduler().is_none() => vm.park(wait),
        Wake::TimedOut if wait.kind.can_deadlock => Ok(Value::NIL),
        _ => Ok(vm.int((Moment::coarse_now().as_nanos() - since + NANOS_PER_SECOND / 2) / NANOS_PER_SECOND)),
    }
}

fn sleep(vm: &mut Vm, call: &Call) -> Result {
    if let Some(scheduler) = vm.fiber_scheduler() {
        return vm.tail_call(Value::PRIMITIVE, sym!("sleep_in_scheduler"), &[&[scheduler], call.args()].concat(), None);
    }
    let deadline = interval(vm, call.get(0).into())?.map(Moment::after);
    vm.park(Wait::new(&SLEEP, ()).with(vm.int(Moment::coarse_now().as_nanos())).until(deadline))
}

/// Takes what reports should name, and the result of `Primitive.deadline`. Gives nil if that passed.
fn doze(vm: &mut Vm, call: &Call) -> Result {
    let deadline = call[1].present().map(|nanos| vm.to_int(nanos)).transpose()?.map(Moment::from_nanos);
    vm.park(Wait::new(&DOZE, call[0]).with(vm.int(Moment::coarse_now().as_nanos())).until(deadline))
}

fn set_alarm(vm: &mut Vm, call: &Call) -> Result {
    let deadline = timeout_deadline(vm, call[0])?.unwrap_or_else(|| Moment::after(Duration::MAX));
    let key = vm.set_alarm(deadline, call[1]);
    Ok(vm.uint(key))
}

fn cancel_alarm(vm: &mut Vm, call: &Call) -> Result {
    let key = vm.to_int(call[0])? as u64;
    Ok(vm.remove_alarm(vm.current_thread(), key).is_some().into())
}

/// The argument of `sleep`. `None` is for ever.
fn interval(vm: &mut Vm, value: Value) -> Result<Option<Duration>> {
    let seconds = if value.is_nil() {
        return Ok(None);
    } else if value.is_integer() || value.as_float().is_some() {
        vm.to_float(value)?
    } else {
        let parts = vm.try_call(value, sym!("divmod"), &[1.into()])?.and_then(Value::as_array);
        let parts = parts
            .ok_or_else(|| vm.type_error(format!("can't convert {} into time interval", vm.class_name_of(value))))?;
        let nanos = vm.call(parts.at(vm, 1), sym!("*"), &[1_000_000_000.into()])?;
        vm.to_float(parts.at(vm, 0))? + vm.to_float(nanos)? / 1e9
    };
    match Duration::try_from_secs_f64(seconds) {
        Ok(duration) if duration.as_secs() <= i64::MAX as u64 => Ok(Some(duration)),
        _ if seconds < 0.0 => Err(vm.argument_error("time interval must not be negative")),
        _ if seconds.is_nan() => Err(vm.error(ClassId::FLOAT_DOMAIN_ERROR, "NaN out of Time range")),
        _ => Err(vm.range_error(format!(
            "{} out of Time range",
            if seconds.is_finite() { format!("{seconds:.6}") } else { "Inf".into() }
        ))),
    }
}

/// The deadline for a `timeout` of any number of seconds. `None` is for ever.
pub fn timeout_deadline(vm: &mut Vm, seconds: Value) -> Result<Option<Moment>> {
    let Some(seconds) = seconds.present() else { return Ok(None) };
    vm.to_float(seconds).map(Moment::after_seconds)
}

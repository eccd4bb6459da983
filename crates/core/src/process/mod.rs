//! Process: its constants and clocks, and starting and waiting for children.

mod children;
mod heap_ids;
mod title;

use crate::c_constants;
use crate::system::raw;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    let process = boot.define_module(ClassId::OBJECT, "Process");
    c_constants!(boot, process, "O_":
        WNOHANG WUNTRACED PRIO_PROCESS PRIO_PGRP PRIO_USER RLIMIT_AS RLIMIT_CORE RLIMIT_CPU RLIMIT_DATA RLIMIT_FSIZE
        RLIMIT_MEMLOCK RLIMIT_MSGQUEUE RLIMIT_NICE RLIMIT_NOFILE RLIMIT_NPROC RLIMIT_RSS RLIMIT_RTPRIO RLIMIT_RTTIME
        RLIMIT_SIGPENDING RLIMIT_STACK CLOCK_REALTIME CLOCK_MONOTONIC CLOCK_PROCESS_CPUTIME_ID CLOCK_THREAD_CPUTIME_ID
        CLOCK_REALTIME_ALARM CLOCK_REALTIME_COARSE CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC_RAW CLOCK_BOOTTIME
        CLOCK_BOOTTIME_ALARM CLOCK_TAI);
    let unlimited = boot.vm.uint(libc::RLIM_INFINITY);
    boot.class(process)
        .constant("RLIM_INFINITY", unlimited)
        .constant("RLIM_SAVED_CUR", unlimited)
        .constant("RLIM_SAVED_MAX", unlimited)
        .module_function("clock_gettime", 1..=2, |vm, call| read_clock(vm, call, false))
        .module_function("clock_getres", 1..=2, |vm, call| read_clock(vm, call, true));
    boot.primitive("fork", 0, |vm, _| {
        let pid = vm.fork()?;
        if pid == 0 {
            crate::io::forget_standard_locks();
            raw::forget_environment_lock();
        }
        Ok(pid.into())
    });
    boot.primitive("set_process_title", 1, title::set_title);
    children::define(boot);
    heap_ids::define(boot);
}

/// The clock that a symbol names, and the resolution in nanoseconds that it is cut to.
fn named_clock(name: &[u8]) -> Option<(i32, i64)> {
    Some(match name {
        b"CLOCK_REALTIME" => (libc::CLOCK_REALTIME, 1),
        b"CLOCK_MONOTONIC" => (libc::CLOCK_MONOTONIC, 1),
        b"CLOCK_PROCESS_CPUTIME_ID" => (libc::CLOCK_PROCESS_CPUTIME_ID, 1),
        b"CLOCK_THREAD_CPUTIME_ID" => (libc::CLOCK_THREAD_CPUTIME_ID, 1),
        b"TIME_BASED_CLOCK_REALTIME" => (libc::CLOCK_REALTIME, 1_000_000_000),
        b"GETTIMEOFDAY_BASED_CLOCK_REALTIME" => (libc::CLOCK_REALTIME, 1000),
        b"TIMES_BASED_CLOCK_MONOTONIC" => (libc::CLOCK_MONOTONIC, 10_000_000),
        b"TIMES_BASED_CLOCK_PROCESS_CPUTIME_ID" => (libc::CLOCK_PROCESS_CPUTIME_ID, 10_000_000),
        b"GETRUSAGE_BASED_CLOCK_PROCESS_CPUTIME_ID" | b"CLOCK_BASED_CLOCK_PROCESS_CPUTIME_ID" => {
            (libc::CLOCK_PROCESS_CPUTIME_ID, 1000)
        }
        _ => return None,
    })
}

fn read_clock(vm: &mut Vm, call: &Call, wants_resolution: bool) -> Result {
    let (clock, step) = match call[0].as_sym() {
        Some(name) => named_clock(name.bytes()).unwrap_or((i32::MAX, 1)),
        None => (i32::try_from(vm.to_int(call[0])?).unwrap_or(i32::MAX), 1),
    };
    let (seconds, nanoseconds) = raw::clock(clock, wants_resolution).or_else(|error| {
        let shown = format!("clock_{}({})", if wants_resolution { "getres" } else { "gettime" }, vm.inspect(call[0])?);
        Err(vm.os_error(error, &shown))
    })?;
    let total = match rutile_vm::process::process().simulation().filter(|_| !wants_resolution) {
        Some(simulation) if [libc::CLOCK_REALTIME, libc::CLOCK_REALTIME_COARSE].contains(&clock) => {
            simulation.time_of_day()
        }
        Some(simulation) => simulation.uptime(),
        None if clock == libc::CLOCK_THREAD_CPUTIME_ID && !wants_resolution => vm.thread_cpu_time().as_nanos() as i64,
        None => seconds * 1_000_000_000 + nanoseconds,
    };
    let total = if wants_resolution { total.max(step) } else { total - total % step };
    let unit = call.get(1).filter(|unit| !unit.is_nil());
    Ok(match unit.map(|unit| unit.as_sym().unwrap_or(sym!(""))).as_ref().map(Sym::bytes) {
        None | Some(b"float_second") => vm.float(total as f64 / 1e9),
        Some(b"float_millisecond") => vm.float(total as f64 / 1e6),
        Some(b"float_microsecond") => vm.float(total as f64 / 1e3),
        Some(b"hertz") if wants_resolution => vm.float(1e9 / total as f64),
        Some(b"second") => vm.int(total / 1_000_000_000),
        Some(b"millisecond") => vm.int(total / 1_000_000),
        Some(b"microsecond") => vm.int(total / 1000),
        Some(b"nanosecond") => vm.int(total),
        Some(_) => {
            let unit = vm.to_s(call[1])?;
            return Err(vm.argument_error(format!("unexpected unit: {}", unit.text(vm))));
        }
    })
}

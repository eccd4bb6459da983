//! Shares the CPU time of an OS thread out among the green threads that run on it.
//!
//! Reading that time is a system call, which is too slow for every switch. So until the program first asks, it is read
//! only every few milliseconds, at points that a thread passes when it has competition or stops running alone.

use crate::exec::Vm;
use crate::os::{Moment, read_clock};
use std::cell::Cell;
use std::time::Duration;

thread_local! {
    /// How much of this OS thread's time has been charged or written off, and when.
    static CHARGED: Cell<(Duration, Option<Moment>)> = const { Cell::new((Duration::ZERO, None)) };
}

#[derive(Default)]
pub(super) struct CpuMeter {
    /// Whether every switch is charged.
    pub is_exact: bool,
}

impl CpuMeter {
    /// Gives the time since it was last restarted.
    pub fn restart(&self) -> Duration {
        let now = read_clock(libc::CLOCK_THREAD_CPUTIME_ID);
        now.saturating_sub(CHARGED.replace((now, Some(Moment::coarse_now()))).0)
    }

    #[inline]
    fn is_due(&self) -> bool {
        CHARGED.get().1 != Some(Moment::coarse_now())
    }
}

impl Vm {
    pub fn thread_cpu_time(&mut self) -> Duration {
        self.scheduler.cpu_meter.is_exact = true;
        self.charge_cpu_time();
        self.current_thread().peek().cpu_time
    }

    #[cold]
    pub(super) fn charge_cpu_time(&mut self) {
        let used = self.scheduler.cpu_meter.restart();
        self.current_thread().get_mut(self).cpu_time += used;
    }

    pub(super) fn sample_cpu_time(&mut self) {
        if self.scheduler.cpu_meter.is_due() {
            self.charge_cpu_time();
        }
    }

    /// For a heap that has just come to this OS thread, whose time so far was not its own.
    pub(super) fn resume_cpu_meter(&self) {
        let meter = &self.scheduler.cpu_meter;
        if meter.is_exact || meter.is_due() {
            meter.restart();
        }
    }
}

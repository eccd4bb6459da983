//! Shares the CPU time of a heap's OS thread out among its green threads.
//!
//! Reading that time is a system call, which is too slow for every switch. So until the program first asks, it is read
//! only every few milliseconds, at points that a thread passes when it has competition or stops running alone.

use crate::exec::Vm;
use crate::os::{Moment, read_clock};
use std::time::Duration;

#[derive(Default)]
pub(super) struct CpuMeter {
    charged: Duration,
    sampled_at: Option<Moment>,
    /// Whether every switch is charged.
    pub is_exact: bool,
}

impl CpuMeter {
    /// Gives the time since it was last restarted.
    pub fn restart(&mut self) -> Duration {
        let now = read_clock(libc::CLOCK_THREAD_CPUTIME_ID);
        now.saturating_sub(std::mem::replace(&mut self.charged, now))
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
        let now = Some(Moment::coarse_now());
        if std::mem::replace(&mut self.scheduler.cpu_meter.sampled_at, now) != now {
            self.charge_cpu_time();
        }
    }
}

//! When a heap asks the timer thread for ticks.

use crate::base::attention;
use crate::exec::{Vm, process};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

impl Vm {
    #[inline]
    pub(super) fn start_ticking(&mut self) {
        if !std::mem::replace(&mut self.scheduler.is_ticking, true) && self.scheduler.simulation.is_none() {
            self.sample_cpu_time();
            self.mailbox.attention.wants_ticks.store(true, SeqCst);
            let ticker = &process().os_threads().ticker;
            if !std::mem::replace(&mut self.scheduler.run_queue.is_known_to_ticker, true)
                || !ticker.is_awake.load(SeqCst)
            {
                self.scheduler.run_queue.lacks_ticker = !ticker.enlist(self.mailbox.clone());
                self.tick_unaided();
            }
        }
    }

    /// With no timer thread every interrupt point is a tick. That is slow, but timeouts and preemption still work.
    pub(super) fn tick_unaided(&mut self) {
        if self.scheduler.run_queue.lacks_ticker && self.scheduler.is_ticking {
            self.request(attention::TICK);
        }
    }

    pub(super) fn stop_ticking(&mut self) {
        self.scheduler.is_ticking = false;
        self.scheduler.run_queue.lacks_ticker = false;
        self.mailbox.attention.wants_ticks.store(false, Relaxed);
    }
}

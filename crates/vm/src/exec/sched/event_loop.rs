//! Timers, and the only place where a heap's OS thread blocks.

use super::{Interrupt, Scheduler, Thread, Waiter, Wake};
use crate::base::Value;
use crate::exec::{Vm, process};
use crate::gc::{Data, Held};
use crate::os::{Moment, carriers, doorbell};
use rutile_compiler::sym;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// About what it costs to fall asleep and be woken. Another heap's answer usually comes sooner.
const SPIN: Duration = Duration::from_micros(30);
const SPINS_PER_YIELD: u32 = 64;

/// What a timer refers to is a living thread or its current fiber, so timers need no tracing.
#[derive(Clone, Copy)]
pub(super) enum Timer {
    EndWait(Waiter),
    Alarm(Data<Thread>),
    /// Names its threads by the ticket in its key.
    CheckLockCycle,
}

/// By deadline, then by a ticket.
pub(super) type Timers = BTreeMap<(Moment, u64), Timer>;

impl Scheduler {
    pub(super) fn start_wait_timer(&mut self, deadline: Moment, waiter: Waiter) {
        self.timers.insert((deadline, waiter.ticket), Timer::EndWait(waiter));
    }
}

impl Vm {
    /// At the deadline, the current thread runs `Primitive.alarm_rang(argument)`. Gives a key to cancel it with.
    pub fn set_alarm(&mut self, deadline: Moment, argument: Value) -> u64 {
        let (thread, key) = (self.current_thread(), self.scheduler.next_ticket());
        thread.get_mut(self).alarms.push((deadline, key, Held(argument)));
        self.scheduler.timers.insert((deadline, key), Timer::Alarm(thread));
        self.show_timer_to_simulation(deadline);
        self.scheduler.open_waits += 1;
        self.start_ticking();
        key
    }

    /// Gives the alarm's argument, unless it has rung.
    pub fn remove_alarm(&mut self, thread: Data<Thread>, key: u64) -> Option<Held> {
        let index = thread.peek().alarms.iter().rposition(|&(_, known, _)| known == key)?;
        let (deadline, _, argument) = thread.get_mut(self).alarms.remove(index);
        self.scheduler.timers.remove(&(deadline, key));
        self.scheduler.open_waits -= 1;
        Some(argument)
    }

    pub(super) fn remove_alarms(&mut self, thread: Data<Thread>) {
        while let Some(&(_, key, _)) = thread.peek().alarms.last() {
            self.remove_alarm(thread, key);
        }
    }

    fn fire_timers(&mut self) {
        if self.scheduler.timers.is_empty() {
            return;
        }
        let now = Moment::now();
        while let Some(due) = self.scheduler.timers.first_entry().filter(|first| first.key().0 <= now) {
            match due.remove_entry() {
                (_, Timer::EndWait(waiter)) => _ = self.end_wait(waiter, Wake::TimedOut, true),
                ((_, key), Timer::Alarm(thread)) => {
                    let argument = self.remove_alarm(thread, key).unwrap_or_default();
                    self.interrupt(thread, Interrupt::Call(sym!("alarm_rang"), argument));
                }
                ((_, ticket), Timer::CheckLockCycle) => self.report_lock_cycle(ticket),
            }
        }
    }

    /// Wakes whoever is due, without blocking.
    pub(super) fn poll_events(&mut self) {
        self.fire_timers();
        if self.scheduler.io.is_awaited() {
            self.poll_io(Some(Duration::ZERO));
        }
    }

    /// Takes in all that could let a thread run, without blocking.
    #[inline]
    pub(super) fn catch_up(&mut self) {
        self.read_news();
        self.fire_timers();
        self.announce_wakes_in_thread();
    }

    /// No thread can run. Blocks until something may have changed that.
    pub(super) fn idle(&mut self) {
        self.sample_cpu_time();
        self.catch_up();
        let expects_another_heap = !self.scheduler.remote_waiters.is_empty() && !self.scheduler.io.is_awaited();
        if !self.scheduler.run_queue.is_empty() || (expects_another_heap && self.spin()) {
            return;
        }
        let (deadline, stuck) = self.plan_sleep();
        if self.scheduler.io.is_awaited() {
            self.poll_io(deadline.map(Moment::remaining));
        } else {
            self.mailbox.block(stuck, deadline.map(Moment::remaining));
        }
    }

    /// Has `notify` called whenever no thread can run. Mail that it causes ends the sleep at once.
    pub fn before_each_sleep(&mut self, notify: impl Fn() + 'static) {
        self.scheduler.before_sleep = Some(Box::new(notify));
    }

    /// Besides the current one.
    pub fn has_runnable_threads(&self) -> bool {
        !self.scheduler.run_queue.is_empty()
    }

    /// Comes before any sleep of the heap. Gives its first timer, and `STUCK` or 0.
    pub(super) fn plan_sleep(&mut self) -> (Option<Moment>, u32) {
        process().before_any_sleep.get().into_iter().for_each(|notify| notify());
        self.scheduler.before_sleep.iter().for_each(|notify| notify());
        self.stop_ticking();
        let deadline = self.scheduler.timers.first_key_value().map(|(&(deadline, _), _)| deadline);
        // If no wait can end by itself, the only possible timer is a check for a lock cycle. With one heap, sleeping
        // until that would only delay the deadlock error.
        let is_stuck = self.scheduler.is_stuck() && (deadline.is_none() || process().heap_count() == 1);
        (deadline, if is_stuck { doorbell::STUCK } else { 0 })
    }

    /// Spins for a moment, in the hope that another heap acts meanwhile. It gives false at once if its OS thread has
    /// other work.
    pub fn spin_if_idle(&self, moment: Duration) -> bool {
        if carriers::has_waiting_task()
            || !self.scheduler.run_queue.is_empty()
            || self.scheduler.io.is_awaited()
            || self.scheduler.simulation.is_some()
            || self.fiber_scheduler().is_some()
            || process().heap_count() == 1
        {
            return false;
        }
        let started = Instant::now();
        while started.elapsed() < moment && self.attention() == 0 {
            std::hint::spin_loop();
        }
        self.attention() == 0
    }

    /// True if news came.
    fn spin(&self) -> bool {
        carriers::give_up_seat();
        let started = Instant::now();
        while started.elapsed() < SPIN {
            for _ in 0..SPINS_PER_YIELD {
                if self.mailbox.has_news() {
                    return true;
                }
                std::hint::spin_loop();
            }
            // The other heap may be waiting for this very core.
            std::thread::yield_now();
        }
        false
    }
}

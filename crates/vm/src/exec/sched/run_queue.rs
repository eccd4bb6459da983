//! Which thread runs next, and for how long.
//!
//! A thread that a timer or I/O has woken is urgent: it goes first, but for one tick only. Urgent
//! threads that have held the heap for two ticks give the others one.

use super::{Scheduler, Thread, ThreadState};
use crate::base::{Unwind, attention};
use crate::exec::Vm;
use crate::exec::sched::simulation::Leaving;
use crate::gc::Data;
use std::collections::VecDeque;

const TICKS_PER_SLICE: u16 = 10;
const MAX_URGENT_STREAK: u8 = 2;

#[derive(Default)]
pub(super) struct RunQueue {
    urgent: VecDeque<Data<Thread>>,
    normal: VecDeque<Data<Thread>>,
    current_is_urgent: bool,
    /// Ticks in a row that found an urgent thread running while others waited.
    urgent_streak: u8,
    pub is_known_to_ticker: bool,
    pub lacks_ticker: bool,
}

impl RunQueue {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.urgent.is_empty() && self.normal.is_empty()
    }

    pub fn take(&mut self, id: u32) -> Data<Thread> {
        let position = self.normal.iter().position(|thread| thread.peek().id == id);
        position.and_then(|position| self.normal.remove(position)).expect("a simulation picks a runnable thread")
    }

    #[inline]
    fn pop(&mut self) -> Option<Data<Thread>> {
        self.current_is_urgent =
            !self.urgent.is_empty() && (self.urgent_streak < MAX_URGENT_STREAK || self.normal.is_empty());
        if self.current_is_urgent {
            return self.urgent.pop_front();
        }
        self.urgent_streak = 0;
        self.normal.pop_front()
    }
}

impl Scheduler {
    pub(super) fn has_competition(&self) -> bool {
        !self.run_queue.is_empty() || !self.timers.is_empty() || self.io.is_awaited()
    }
}

impl Vm {
    #[inline]
    pub(super) fn make_runnable(&mut self, thread: Data<Thread>, is_urgent: bool) {
        let ready = thread.get_mut(self);
        (ready.state, ready.ticks) = (ThreadState::Runnable, 0);
        let queue = &mut self.scheduler.run_queue;
        if self.scheduler.simulation.is_some() {
            queue.normal.push_back(thread);
            return self.offer_to_simulation(thread);
        }
        if is_urgent {
            queue.urgent.push_back(thread)
        } else {
            queue.normal.push_back(thread)
        }
        if self.current_thread().peek().state == ThreadState::Runnable
            && (thread != self.current_thread() || !is_urgent)
        {
            self.start_ticking();
        }
    }

    /// Leaves the current thread, which is parked, queued or dead, for the next that can run.
    #[inline]
    pub(super) fn switch_thread(&mut self) -> Unwind {
        let is_exact = self.scheduler.cpu_meter.is_exact;
        if is_exact && self.scheduler.simulation.is_none() {
            self.charge_cpu_time();
        }
        let next = if self.scheduler.is_observed { self.next_observed_thread() } else { self.next_thread() };
        // A simulation comes here at every step, and mostly goes on with the same thread.
        if is_exact && self.scheduler.simulation.is_some() && next != Some(self.current_thread()) {
            self.charge_cpu_time();
        }
        match next {
            Some(thread) => self.switch_to(thread),
            None => {
                self.scheduler.is_resting = true;
                self.caches.start_epoch();
                Unwind::SWITCHED
            }
        }
    }

    /// For a heap that is resting. False if it has no thread to run yet.
    pub(super) fn take_up_next_thread(&mut self) -> bool {
        self.catch_up();
        let Some(thread) = self.scheduler.run_queue.pop() else { return false };
        self.scheduler.is_resting = false;
        if self.scheduler.is_observed {
            self.observe_start();
        }
        _ = self.switch_to(thread);
        true
    }

    #[inline(always)]
    fn switch_to(&mut self, thread: Data<Thread>) -> Unwind {
        self.scheduler.thread = Some(thread);
        if !thread.peek().interrupts.is_empty() {
            self.request(attention::INTERRUPT);
        }
        if !self.scheduler.is_ticking && self.scheduler.has_competition() {
            self.start_ticking();
        }
        self.switch_stacks(thread.peek().fiber())
    }

    /// `None` if the heap is to rest.
    #[inline(always)]
    fn next_thread(&mut self) -> Option<Data<Thread>> {
        loop {
            match self.scheduler.run_queue.pop() {
                None if !self.may_leave_thread() => self.idle(),
                next => return next,
            }
        }
    }

    #[cold]
    fn next_observed_thread(&mut self) -> Option<Data<Thread>> {
        self.observe_pause(self.scheduler.leaving.unwrap_or(Leaving::Yielding));
        let thread = match self.scheduler.simulation {
            Some(simulation) => Some(self.next_simulated_thread(simulation)),
            None => self.next_thread(),
        };
        self.scheduler.leaving = None;
        thread.inspect(|_| self.observe_start())
    }

    /// Charges a tick to the current thread. True if that has put it back in a queue.
    pub(super) fn tick(&mut self) -> bool {
        self.sample_cpu_time();
        self.poll_events();
        if !self.scheduler.has_competition() {
            self.stop_ticking();
        }
        self.tick_unaided();
        let thread = self.current_thread();
        let running = thread.get_mut(self);
        running.ticks = running.ticks.saturating_add(1);
        let has_used_slice = running.ticks >= (TICKS_PER_SLICE << 3 >> (3 - running.priority));
        let queue = &mut self.scheduler.run_queue;
        if queue.is_empty() {
            return false;
        }
        if queue.current_is_urgent {
            queue.urgent_streak = queue.urgent_streak.saturating_add(1);
        }
        if has_used_slice || queue.current_is_urgent {
            self.make_runnable(thread, false);
        } else if queue.urgent.is_empty() {
            return false;
        } else {
            queue.normal.push_front(thread);
        }
        self.scheduler.leaving = self.scheduler.is_observed.then_some(Leaving::Preemptible);
        true
    }
}

//! Deadlocks of the whole program, and lock cycles among some of its threads.

use super::{Interrupt, Mutex, Scheduler, Thread, Timer, Wait, Waiter, Wake};
use crate::base::{ClassId, Value};
use crate::exec::{Vm, process};
use crate::gc::{Data, Held};
use crate::os::Moment;
use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// A cycle that something breaks sooner, as `Thread#kill` may, is not reported.
const CYCLE_PATIENCE: Duration = Duration::from_secs(1);
/// Keeps the search at each wait, and the length of a report, bounded.
const MAX_LISTED: usize = 100;

/// What the main heap has asked the others about a deadlock.
pub(super) struct Inquiry {
    /// If the main heap has waited anew since, the answers are about an earlier deadlock.
    last_ticket: u64,
    /// By the heap's number.
    answers: Arc<parking_lot::Mutex<BTreeMap<u64, String>>>,
}

/// The thread that must act before a wait for `object` can end.
pub(crate) fn holder_of(object: Value) -> Option<Data<Thread>> {
    object
        .as_data::<Thread>()
        .filter(|thread| thread.peek().is_alive())
        .or_else(|| object.as_data::<Mutex>()?.peek().holder())
}

impl Scheduler {
    /// Whether nothing in this heap can wake it.
    pub(super) fn is_stuck(&self) -> bool {
        let involves_others = !self.remote_waiters.is_empty() || process().heap_count() > 1;
        let trap_may_help = involves_others && process().signals.has_traps();
        self.open_waits == 0 && !trap_may_help && !self.ignores_deadlock
    }
}

impl Vm {
    /// `Thread.ignore_deadlock`.
    pub fn ignores_deadlock(&mut self) -> &mut bool {
        &mut self.scheduler.ignores_deadlock
    }

    /// Collects what the threads of the other heaps wait for, in two calls. The first asks them, which wakes them. When they
    /// have answered and are stuck again, the deadlock is detected again, and the second call gives their answers.
    fn inquire(&mut self) -> Option<String> {
        let last_ticket = self.scheduler.last_ticket;
        let earlier = self.scheduler.deadlock_inquiry.take().filter(|inquiry| inquiry.last_ticket == last_ticket);
        if let Some(inquiry) = earlier {
            return Some(std::mem::take(&mut *inquiry.answers.lock()).into_values().collect());
        }
        let others: Vec<_> = process().heaps().into_iter().filter(|heap| heap.id != self.mailbox.id).collect();
        if others.is_empty() {
            return Some(String::new());
        }
        let inquiry = self.scheduler.deadlock_inquiry.insert(Inquiry { last_ticket, answers: Arc::default() });
        for heap in others {
            let answers = inquiry.answers.clone();
            heap.post(move |vm| {
                let waits = vm.describe_waits(&vm.threads());
                answers.lock().insert(vm.mailbox.id, waits);
            });
        }
        None
    }

    pub(super) fn report_deadlock(&mut self) {
        let Some(other_heaps) = self.inquire() else { return };
        let own = self.describe_waits(&self.threads());
        let mut message = format!("No live threads left. Deadlock?\n{own}{other_heaps}");
        for failure in process().unjoined_failures.lock().iter().filter_map(Weak::upgrade).take(MAX_LISTED) {
            _ = writeln!(message, "* an isolated thread that nobody has joined failed: {failure}");
        }
        let error = self.error(ClassId::FATAL, message);
        let main = self.main_thread();
        // A mask or an uninterruptible wait must not hide it.
        if let Some((_, waiter)) = self.wait_of(main) {
            self.end_wait(waiter, Wake::Interrupted, true);
            waiter.fiber.get_mut(self).resume = super::fiber::Resume::Abort(error);
        } else {
            self.interrupt(main, Interrupt::Raise(Held(error.0)));
        }
    }

    /// What a wait is for, and who must act to end it.
    pub(crate) fn describe_wait(&self, wait: &Wait) -> String {
        let object = wait.awaited();
        match holder_of(object) {
            Some(holder) if holder.value() == object => format!("Thread: the end of {}", self.thread_title(holder)),
            Some(holder) => format!("{} held by {}", self.describe_awaited(object), self.thread_title(holder)),
            None if object.is_nil() && wait.deadline.is_some() => "its sleep to end".to_owned(),
            None => self.describe_awaited(object),
        }
    }

    fn describe_waits(&self, threads: &[Data<Thread>]) -> String {
        let mut text = String::new();
        for &thread in threads.iter().take(MAX_LISTED) {
            let Some((wait, waiter)) = self.wait_of(thread) else { continue };
            _ = write!(text, "* {} waits for {}", self.thread_title(thread), self.describe_wait(&wait));
            let locations = self.capture_backtrace_of(waiter.fiber).locations(self);
            if let Some((source, line)) = locations.first().and_then(|top| Some((top.source.clone()?, top.line))) {
                _ = write!(text, " at {}:{line}", String::from_utf8_lossy(&source.path));
            }
            text.push('\n');
        }
        if threads.len() > MAX_LISTED {
            _ = writeln!(text, "* and {} more", threads.len() - MAX_LISTED);
        }
        text
    }

    /// The threads of the cycle that `thread` closes by waiting for `object`, if no wait in it can time out.
    fn lock_cycle(&self, thread: Data<Thread>, mut object: Value) -> Option<Vec<Data<Thread>>> {
        let mut cycle = Vec::new();
        while cycle.len() < MAX_LISTED {
            let holder = holder_of(object)?;
            if holder == thread {
                cycle.insert(0, thread);
                return Some(cycle);
            }
            object = self
                .wait_of(holder)
                .filter(|(wait, _)| !wait.is_open() && holder.peek().alarms.is_empty())?
                .0
                .object(self);
            cycle.push(holder);
        }
        None
    }

    /// The current thread is about to wait for a lock or another thread, with no deadline.
    pub fn watch_for_lock_cycle(&mut self, object: Value, waiter: Waiter) {
        // A simulation would jump to the timer, and report a cycle that is about to be a deadlock.
        let is_alone = self.scheduler.simulation.is_some()
            && self.scheduler.run_queue.is_empty()
            && self.scheduler.open_waits == 0;
        if !is_alone && self.lock_cycle(self.current_thread(), object).is_some() {
            self.scheduler.timers.insert((Moment::after(CYCLE_PATIENCE), waiter.ticket), Timer::CheckLockCycle);
        }
    }

    pub(super) fn report_lock_cycle(&mut self, ticket: u64) {
        let waits = self.scheduler.threads.iter().filter_map(|&thread| Some((thread, self.wait_of(thread)?)));
        let mut closing =
            waits.filter(|(thread, (_, waiter))| waiter.ticket == ticket && thread.peek().alarms.is_empty());
        let Some(cycle) = closing.next().and_then(|(thread, (wait, _))| self.lock_cycle(thread, wait.object(self)))
        else {
            return;
        };
        // If a member has parked anew since, its own timer reports the cycle.
        if cycle.iter().all(|&thread| self.wait_of(thread).is_some_and(|(_, waiter)| waiter.ticket <= ticket)) {
            _ = std::io::stderr().write_all(format!("rutile: lock cycle\n{}", self.describe_waits(&cycle)).as_bytes());
        }
    }
}

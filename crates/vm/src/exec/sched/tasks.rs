//! Heaps as tasks, which hold an OS thread only while they have something to do.
//!
//! Invariant: a heap leaves its OS thread only when none of its native stacks is in use. So no Rust or C frame ever moves
//! between threads, and code beneath Ruby may keep thread-local state across any call.

use super::Mailbox;
use crate::base::{Result, Value, attention};
use crate::exec::{Process, Vm, process};
use crate::gc::Collection;
use crate::os::{Moment, carriers, doorbell, futex, monitor};
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::RecvTimeoutError;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// A heap that has been idle this long gives back the memory of its garbage.
const TIDY_AFTER: Duration = Duration::from_secs(1);

/// For a future that never yields, since its heap stays on its OS thread.
pub(super) fn run_in_place<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("a heap that stays on its thread blocks instead"),
    }
}

/// # Safety
/// The future must own all in it that is not `Send`, and what it borrows must outlive it.
unsafe fn new_task(future: impl Future<Output = ()>) -> async_task::Runnable {
    let schedule = |task| carriers::schedule(task, || process().os_threads().carriers);
    // SAFETY: as the caller promises. One thread polls it at a time, and it keeps no thread-local state while it yields.
    let (task, handle) = unsafe { async_task::spawn_unchecked(future, schedule) };
    handle.detach();
    task
}

impl Process {
    /// Runs the life of a heap, or of several in turn. The future may wait only in `Vm::run_as_task` and `Mailbox::await_start`.
    pub fn spawn_heap<F: Future<Output = ()> + 'static>(
        &self,
        life: impl FnOnce() -> F + Send + 'static,
    ) -> std::io::Result<()> {
        if self.simulation().is_some() {
            return self.spawn(|| run_in_place(life()));
        }
        self.os_threads().carriers.prepare()?;
        // SAFETY: the future is made from what is `Send`, and its heaps share with others only what is.
        unsafe { new_task(async { life().await }) }.schedule();
        Ok(())
    }

    /// Comes before a task blocks its OS thread other than in its heap's event loop.
    pub fn prepare_to_block(&self) {
        carriers::give_up_seat();
    }
}

impl Mailbox {
    /// Waits until the time of `schedule_start`, a `hurry` or a `stop`.
    pub async fn await_start(&self, start: Option<Moment>) {
        if let Some(simulation) = process().simulation() {
            return simulation.await_first_turn(self.id);
        }
        if start.is_some() {
            self.learn_waker().await;
        }
        while start.is_some_and(|start| !start.remaining().is_zero()) && self.go_away_until_hurried() {
            self.stay_away(start).await;
        }
        self.take(attention::HURRY);
    }

    /// Comes before the heap first goes `AWAY`.
    fn learn_waker(&self) -> impl Future<Output = ()> {
        std::future::poll_fn(|context| {
            self.waker.get_or_init(|| context.waker().clone());
            Poll::Ready(())
        })
    }

    /// For a heap that has gone `AWAY`: yields until it is woken, or the deadline comes.
    async fn stay_away(&self, deadline: Option<Moment>) {
        let mut has_yielded = false;
        std::future::poll_fn(|context| {
            // Most waits end by news, and so never read the clock.
            let may_be_due = std::mem::replace(&mut has_yielded, true) && !self.is_awake();
            if may_be_due && deadline.is_some_and(|deadline| deadline.remaining().is_zero()) {
                self.wake_self();
            }
            if self.is_awake() {
                return Poll::Ready(());
            }
            deadline.into_iter().for_each(|deadline| self.set_alarm(deadline, context.waker()));
            Poll::Pending
        })
        .await
    }

    /// One that is set for sooner stays, so that a timeout on each of many short waits costs no change.
    fn set_alarm(&self, deadline: Moment, waker: &Waker) {
        let mut alarm = self.alarm.lock();
        if alarm.is_none_or(|set| set > deadline || set.remaining().is_zero()) {
            let monitor = &process().os_threads().carriers.monitor;
            alarm.replace(deadline).into_iter().for_each(|old| monitor.remove_alarm((old, self.id)));
            monitor.set_alarm((deadline, self.id), waker.clone());
        }
    }

    pub(super) fn remove_alarm(&self) {
        let alarm = self.alarm.lock().take();
        alarm.into_iter().for_each(|old| process().os_threads().carriers.monitor.remove_alarm((old, self.id)));
    }
}

impl Vm {
    /// From here on the heap has the OS thread that it is on to itself. It is for native code that keeps thread-local state
    /// between calls, or that may block.
    pub fn pin_to_os_thread(&mut self) {
        self.scheduler.is_pinned_to_thread = true;
        carriers::give_up_seat();
    }

    /// As `run`, for the main heap. Its thread waits if the heap goes on elsewhere, as it does to take turns with others.
    /// A child that is forked there lacks that thread, and so ends in place, with `exit_status`.
    pub fn run_program(
        &mut self,
        task: impl FnOnce(&mut Vm) -> Result + 'static,
        exit_status: fn(&Vm) -> u8,
    ) -> Result {
        monitor::set_errand(|| process().main_heap().alert(0));
        let (first_thread, (ended, end)) = (std::thread::current().id(), std::sync::mpsc::sync_channel(1));
        let (forks, mut outcome) = (process().forks.load(Relaxed), Ok(Value::NIL));
        let program = async {
            outcome = self.run_as_task(task).await;
            if process().forks.load(Relaxed) != forks && std::thread::current().id() != first_thread {
                process().prepare_exit();
                std::process::exit(exit_status(self).into());
            }
        };
        let announced = async move {
            program.await;
            _ = ended.send(());
        };
        // SAFETY: this thread touches nothing that the future borrows until that is done with it, or has been dropped.
        unsafe { new_task(announced) }.run();
        let mut attempts = std::iter::repeat_with(|| end.recv_timeout(futex::LONG_SLEEP));
        let ending = attempts.find(|&ending| ending != Err(RecvTimeoutError::Timeout));
        assert_eq!(ending, Some(Ok(())), "the main heap has panicked");
        outcome
    }

    /// For a heap that has no thread to run: whether to give up its OS thread instead of blocking that.
    #[inline]
    pub(super) fn may_leave_thread(&self) -> bool {
        let scheduler = &self.scheduler;
        let takes_turns = || !scheduler.remote_waiters.is_empty() && process().heap_count() > 1;
        scheduler.is_task
            && !scheduler.is_pinned_to_thread
            && !scheduler.io.is_awaited()
            && scheduler.simulation.is_none()
            && !self.native_stacks.is_any_in_use()
            && (self.classes.is_seeded || takes_turns())
    }

    /// For an idle heap that is on no native stack. It returns once a thread is current again, or the heap is stopped.
    pub(super) async fn rest(&mut self) {
        self.mailbox.learn_waker().await;
        let (mut tidy_at, mut has_slept) = (self.is_untidy().then(|| Moment::coarse_now().plus(TIDY_AFTER)), false);
        while !self.take_up_next_thread() && !self.scheduler.is_stopped {
            if !self.may_leave_thread() {
                self.idle();
                continue;
            }
            if tidy_at.take_if(|due| has_slept && due.remaining().is_zero()).is_some() {
                self.collect(Collection::Minor);
                self.give_back_spare_memory();
                continue;
            }
            self.sample_cpu_time();
            self.native_stacks.release_idle();
            let (deadline, stuck) = self.plan_sleep();
            if self.mailbox.fall_asleep(doorbell::AWAY | stuck) {
                self.mailbox.stay_away(deadline.into_iter().chain(tidy_at).min()).await;
                self.resume_cpu_meter();
                has_slept = true;
            }
        }
    }
}

//! Taking back a blocking system call whose caller has stopped waiting, so that it takes no data or lock later.
//!
//! The call's OS thread is sent SIGVTALRM, which Ruby reserves, and the call fails with `EINTR`. A signal that comes
//! just before the call is lost, so it is sent again until the job has ended.
//!
//! Invariant: the signal is sent only under the `stage` lock while the stage is `Running`, so it never reaches a
//! thread that has gone on to another job. No other lock is taken under it.

use crate::os::set_action;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

const RESEND_AFTER: Duration = Duration::from_millis(1);
/// Some calls, such as those on a stalled network mount, ignore signals. The heap does not wait longer for them.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
enum Stage {
    Queued,
    Running(libc::pthread_t),
    Ended { has_happened: bool },
}

/// What a job and its caller share.
pub struct Retraction {
    is_requested: AtomicBool,
    stage: Mutex<Stage>,
    has_ended: Condvar,
    /// A forked child has a copy of the caller's side, but not the job's thread.
    process_id: u32,
}

extern "C" fn do_nothing(_: libc::c_int) {}

impl Retraction {
    pub(super) fn new() -> Self {
        Self {
            is_requested: false.into(),
            stage: Stage::Queued.into(),
            has_ended: Condvar::new(),
            process_id: std::process::id(),
        }
    }

    pub fn is_requested(&self) -> bool {
        self.is_requested.load(SeqCst)
    }

    /// Makes the call until no signal cuts it short. `None` if it has been retracted.
    pub fn attempt<T>(&self, mut call: impl FnMut() -> rustix::io::Result<T>) -> Option<rustix::io::Result<T>> {
        let mut outcomes = std::iter::from_fn(|| (!self.is_requested()).then(&mut call));
        outcomes.find(|outcome| !matches!(outcome, Err(rustix::io::Errno::INTR)))
    }

    fn lock(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn run<T>(&self, job: impl FnOnce(&Self) -> Option<T>) -> Option<T> {
        // SAFETY: it has no preconditions.
        *self.lock() = Stage::Running(unsafe { libc::pthread_self() });
        let outcome = if self.is_requested() { None } else { job(self) };
        *self.lock() = Stage::Ended { has_happened: outcome.is_some() };
        self.has_ended.notify_all();
        outcome
    }

    /// # Safety
    /// The thread is alive.
    pub unsafe fn interrupt_system_call(thread: libc::pthread_t) {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| _ = set_action(libc::SIGVTALRM, do_nothing as *const () as _, 0));
        // SAFETY: as the caller promises.
        unsafe { libc::pthread_kill(thread, libc::SIGVTALRM) };
    }

    /// Returns once the job can do nothing more. True if it has had its effect after all.
    pub(super) fn request(&self) -> bool {
        if self.process_id != std::process::id() {
            return false;
        }
        self.is_requested.store(true, SeqCst);
        let (mut stage, since) = (self.lock(), Instant::now());
        while let (Stage::Running(thread), true) = (*stage, since.elapsed() < PATIENCE) {
            // SAFETY: the thread is alive, since it cannot leave this stage while the lock is held.
            unsafe { Self::interrupt_system_call(thread) };
            stage = self.has_ended.wait_timeout(stage, RESEND_AFTER).unwrap_or_else(PoisonError::into_inner).0;
        }
        matches!(*stage, Stage::Ended { has_happened: true })
    }
}

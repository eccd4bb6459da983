//! OS threads for carriers, and for calls that cannot be polled. The pool crates keep their state where a forked child
//! cannot reset it, so this one is ours.
//!
//! Invariants:
//! - `state` is the only lock, and no job runs under it.
//! - Every queued job has an idle worker on its way, unless the limit on workers is reached.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Condvar, PoisonError};
use std::time::Duration;

const IDLE_LIFE: Duration = Duration::from_secs(5);

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    workers: usize,
    idle: usize,
}

#[derive(Default)]
pub(crate) struct Pool {
    /// Not parking_lot's: its table would keep a sleeping worker in a forked child, and lose other wake-ups there.
    state: std::sync::Mutex<State>,
    has_job: Condvar,
    /// Offloaded calls that have not finished.
    pub calls: AtomicUsize,
    pub errands: AtomicUsize,
}

impl Pool {
    fn lock(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn has_calls(&self) -> bool {
        self.calls.load(SeqCst) > 0
    }

    pub fn submit(self: &Arc<Self>, job: Job, limit: usize) -> std::io::Result<()> {
        let mut state = self.lock();
        if state.jobs.len() >= state.idle && state.workers < limit {
            let pool = self.clone();
            std::thread::Builder::new().name("rutile-pool".into()).spawn(move || pool.work())?;
            state.workers += 1;
        }
        state.jobs.push_back(job);
        self.has_job.notify_one();
        Ok(())
    }

    fn work(&self) {
        let mut state = self.lock();
        loop {
            while let Some(job) = state.jobs.pop_front() {
                drop(state);
                job();
                state = self.lock();
            }
            state.idle += 1;
            let wait;
            (state, wait) = self.has_job.wait_timeout(state, IDLE_LIFE).unwrap_or_else(PoisonError::into_inner);
            state.idle -= 1;
            if wait.timed_out() && state.jobs.is_empty() {
                state.workers -= 1;
                return;
            }
        }
    }
}

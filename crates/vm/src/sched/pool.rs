//! OS threads for heaps, and for calls that cannot be polled. The pool crates keep their state where a forked child
//! cannot reset it, so this one is ours.

use super::{Wait, WaitKind, Wake};
use crate::process::process;
use crate::{ClassId, Payload, Result, Vm};
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

/// A job may block for good, as opening a FIFO does, so the limit is high. Further jobs queue.
const MAX_WORKERS: usize = 512;
const IDLE_LIFE: Duration = Duration::from_secs(5);

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(super) struct State {
    jobs: VecDeque<Job>,
    workers: usize,
    idle: usize,
}

#[derive(Default)]
pub(crate) struct Pool {
    state: Mutex<State>,
    has_job: Condvar,
}

impl Pool {
    fn submit(self: &Arc<Self>, job: Job, limit: usize) -> std::io::Result<()> {
        let mut state = self.state.lock();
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
        let mut state = self.state.lock();
        loop {
            while let Some(job) = state.jobs.pop_front() {
                parking_lot::MutexGuard::unlocked(&mut state, job);
            }
            state.idle += 1;
            let timed_out = self.has_job.wait_for(&mut state, IDLE_LIFE).timed_out();
            state.idle -= 1;
            if timed_out && state.jobs.is_empty() {
                state.workers -= 1;
                return;
            }
        }
    }
}

impl crate::process::Process {
    /// Runs `job` on an OS thread of its own, an idle one if there is any.
    pub fn spawn(&self, job: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        self.os_threads().pool.submit(Box::new(job), usize::MAX)
    }
}

/// What the job and its caller share. Whichever looks second finds what the other left.
struct Exchange<T> {
    result: Option<T>,
    waker: Option<super::RemoteWaker>,
}

type Attempt = Box<dyn FnMut(&mut Vm) -> Option<Result>>;

/// Finishes the call if the job is done, and otherwise leaves a waker with it.
struct Offloaded(Option<Attempt>);

impl Payload for Offloaded {}

static JOB: WaitKind = WaitKind { can_deadlock: false, suits_fiber_scheduler: false, ..WaitKind::new(await_job) };

fn await_job(vm: &mut Vm, wait: Wait, _: Wake) -> Result {
    let job = wait.object(vm).as_data::<Offloaded>().expect("the wait is for a job");
    let mut attempt = job.get_mut(vm).0.take().expect("a job is finished once");
    attempt(vm).unwrap_or_else(|| {
        job.get_mut(vm).0 = Some(attempt);
        vm.park(wait)
    })
}

impl Vm {
    /// Runs `job` in the pool while only the caller waits, then `finish` here. If the caller is
    /// interrupted, the job's result is dropped. A tail action.
    pub fn offload<T: Send + 'static>(
        &mut self,
        job: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut Vm, T) -> Result + 'static,
    ) -> Result {
        let exchange = Arc::new(Mutex::new(Exchange { result: None, waker: None }));
        let shared = exchange.clone();
        let submitted = process().os_threads().pool.submit(
            Box::new(move || {
                let result = job();
                let mut shared = shared.lock();
                shared.result = Some(result);
                shared.waker.take().inspect(|waker| waker.wake());
            }),
            MAX_WORKERS,
        );
        submitted.map_err(|error| self.os_error(error, ""))?;
        let mut finish = Some(finish);
        let attempt = move |vm: &mut Vm| {
            let mut shared = exchange.lock();
            let Some(result) = shared.result.take() else {
                shared.waker = Some(vm.remote_waker(&JOB));
                return None;
            };
            drop(shared);
            finish.take().map(|finish| finish(vm, result))
        };
        let job = self.new_data(ClassId::INTERNAL, Offloaded(Some(Box::new(attempt))));
        await_job(self, Wait::new(&JOB, job), Wake::Interrupted)
    }
}

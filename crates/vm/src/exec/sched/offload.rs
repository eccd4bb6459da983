//! Calls that cannot be polled, which run in the pool while only their caller waits.
//!
//! Invariants:
//! - The job stores its result before it takes `wakers`. So whoever finds `wakers` empty finds the result.
//! - The job owns no value, and only the caller's heap runs `finish`.
//!
//! Locks: `result` and `wakers` are never held together, and the wakers are called after both are released.

use super::{RemoteWaker, Retraction, Wait, WaitKind, Wake};
use crate::base::{ClassId, Result, Value};
use crate::exec::{Process, Vm, process};
use crate::gc::{Data, Payload, Trace};
use parking_lot::Mutex;
use rutile_compiler::sym;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// A job may block for good, as opening a FIFO does, so the limit is high. Further jobs queue.
const MAX_WORKERS: usize = 512;
const ERRAND_GRACE: Duration = Duration::from_secs(1);

impl Process {
    /// Runs `job` on an OS thread of its own, an idle one if there is any.
    pub fn spawn(&self, job: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        self.os_threads().pool.submit(Box::new(job), usize::MAX)
    }

    /// The same, for a short job that tidies up outside the process, and so must not be lost to a prompt exit.
    pub fn spawn_errand(&self, job: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        let pool = self.os_threads().pool.clone();
        pool.errands.fetch_add(1, SeqCst);
        let counter = pool.clone();
        let errand = move || {
            job();
            counter.errands.fetch_sub(1, SeqCst);
        };
        self.spawn(errand).inspect_err(|_| _ = pool.errands.fetch_sub(1, SeqCst))
    }

    /// Comes before the exit, which it delays by `ERRAND_GRACE` at most.
    pub(crate) fn finish_errands(&self) {
        let start = Instant::now();
        while self.os_threads().pool.errands.load(SeqCst) > 0 && start.elapsed() < ERRAND_GRACE {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// It is `Send` so that it can capture no value, which the collector would not see.
type Finish = Box<dyn FnOnce(&mut Vm) -> Result + Send>;

#[derive(Trace)]
#[trace(skip)]
struct Offloaded {
    /// Those who wait for the job; `None` once it is done.
    wakers: Arc<Mutex<Option<Vec<RemoteWaker>>>>,
    finish: Option<Finish>,
    retraction: Option<Arc<Retraction>>,
}

impl Offloaded {
    /// True if the job has had its effect after all.
    fn retract(&self) -> bool {
        self.finish.is_some() && self.retraction.as_ref().is_some_and(|retraction| retraction.request())
    }
}

/// The caller's fiber has been collected, or its heap stopped.
impl Drop for Offloaded {
    fn drop(&mut self) {
        self.retract();
    }
}

impl Payload for Offloaded {}

/// The wait of the caller, which then finishes the call.
static JOB: WaitKind =
    WaitKind { suits_fiber_scheduler: false, withdraw: |vm, wait| vm.retract_operation(wait.object(vm)), ..OPERATION };
/// The wait of whoever calls the operation that a fiber scheduler was given.
static OPERATION: WaitKind = WaitKind { can_deadlock: false, ..WaitKind::new(await_job) };

fn await_job(vm: &mut Vm, wait: Wait, _: Wake) -> Result {
    let job: Data<Offloaded> = wait.object(vm).as_data().ok_or_else(|| vm.type_error("not an operation"))?;
    let wakers = job.get(vm).wakers.clone();
    let is_running = wakers.lock().as_mut().map(|wakers| wakers.push(vm.remote_waker(wait.kind))).is_some();
    if is_running {
        return vm.park(wait);
    }
    let finish = job.get_mut(vm).finish.take_if(|_| !wait.kind.suits_fiber_scheduler);
    finish.map_or(Ok(Value::NIL), |finish| finish(vm))
}

impl Vm {
    /// Runs `job` in the pool while only the caller waits, then `finish` here. If the caller is
    /// interrupted, the job runs on and its result is dropped, so it must take nothing that others could miss.
    /// A tail action.
    pub fn offload<T: Send + 'static>(
        &mut self,
        job: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut Vm, T) -> Result + Send + 'static,
    ) -> Result {
        self.start_operation(job, finish, None)
    }

    /// The same, for a job that may wait for ever or that takes something. If the caller is interrupted, the job is
    /// asked to give up, and gives `None` if it has had no effect yet. Unless the interrupt raises, `finish` gets that
    /// `None`, and the caller should try again.
    pub fn offload_retractable<T: Send + 'static>(
        &mut self,
        job: impl FnOnce(&Retraction) -> Option<T> + Send + 'static,
        finish: impl FnOnce(&mut Vm, Option<T>) -> Result + Send + 'static,
    ) -> Result {
        self.check_blocking_interrupts()?;
        let retraction = Arc::new(Retraction::new());
        let shared = retraction.clone();
        self.start_operation(move || shared.run(job), finish, Some(retraction))
    }

    fn start_operation<T: Send + 'static>(
        &mut self,
        job: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut Vm, T) -> Result + Send + 'static,
        retraction: Option<Arc<Retraction>>,
    ) -> Result {
        let scheduler = self.scheduler_with(sym!("blocking_operation_wait"))?;
        let (result, wakers) = (Arc::new(Mutex::new(None)), Arc::new(Mutex::new(Some(Vec::<RemoteWaker>::new()))));
        let shared = (result.clone(), wakers.clone());
        let (pool, (done, finished)) = (process().os_threads().pool.clone(), std::sync::mpsc::channel::<()>());
        let counter = pool.clone();
        pool.calls.fetch_add(1, SeqCst);
        let run = move || {
            let outcome = job();
            *shared.0.lock() = Some(outcome);
            let wakers = shared.1.lock().take();
            wakers.into_iter().flatten().for_each(|waker| waker.wake());
            counter.calls.fetch_sub(1, SeqCst);
            drop(done);
        };
        if let Err(error) = pool.submit(Box::new(run), MAX_WORKERS) {
            pool.calls.fetch_sub(1, SeqCst);
            return Err(self.os_error(error, ""));
        }
        // A call that ends promptly then takes no part in a simulated schedule, which can so repeat.
        if self.scheduler.simulation.is_some() {
            _ = finished.recv_timeout(Duration::from_millis(50));
        }
        let finish = move |vm: &mut Vm| {
            let outcome = result.lock().take().expect("the job is done");
            finish(vm, outcome)
        };
        let job =
            self.new_data(ClassId::INTERNAL, Offloaded { wakers, finish: Some(Box::new(finish)), retraction }).value();
        match scheduler {
            Some(scheduler) => self.tail_call(Value::PRIMITIVE, sym!("offload_in_scheduler"), &[scheduler, job], None),
            None => self.finish_operation(job),
        }
    }

    /// The caller has stopped waiting for the job. True if it has had its effect after all.
    pub fn retract_operation(&self, job: Value) -> bool {
        let Some(job) = job.as_data::<Offloaded>().map(|job| job.get(self)) else { return false };
        let has_happened = job.retract();
        // Its result follows in a moment. Parking for that would only meet the same interrupt again.
        while has_happened && job.wakers.lock().is_some() {
            std::thread::yield_now();
        }
        has_happened
    }

    /// Waits until the job behind `Primitive.offload_in_scheduler` is done. A tail action.
    pub fn await_operation(&mut self, job: Value) -> Result {
        await_job(self, Wait::new(&OPERATION, job), Wake::Interrupted)
    }

    /// The same, and then gives the result of the offloaded call. A tail action.
    pub fn finish_operation(&mut self, job: Value) -> Result {
        await_job(self, Wait::new(&JOB, job), Wake::Interrupted)
    }
}

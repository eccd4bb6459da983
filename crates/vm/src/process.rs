//! The one object that all heaps share.

use crate::class::ClassIds;
use crate::interp::compiled::{Shared, Worker};
use crate::object::shape::Shapes;
use crate::observe::Observer;
use crate::sched::simulation::Simulation;
use crate::sched::{Mailbox, Pool, Signals, StackPool, Ticker};
use arc_swap::{ArcSwap, Guard};
use foldhash::SharedSeed;
use foldhash::fast::SeedableRandomState;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicIsize, AtomicU32, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock, Weak};
use std::time::Duration;

pub struct Process {
    pub(crate) class_ids: ClassIds,
    pub(crate) shapes: Shapes,
    hasher: OnceLock<SeedableRandomState>,
    os_threads: ArcSwap<OsThreads>,
    pub(crate) stacks: StackPool,
    pub signals: Signals,
    /// Heaps that are running, or that a timer or I/O may yet wake. At zero, the program is deadlocked.
    pub(crate) active_heaps: AtomicIsize,
    heaps: Mutex<Vec<Arc<Mailbox>>>,
    heap_count: AtomicUsize,
    last_heap_id: AtomicU64,
    last_thread_id: AtomicU32,
    pub(crate) simulation: OnceLock<Simulation>,
    pub observer: Observer,
    pub jit: Shared,
    before_exit: boxcar::Vec<(u32, Box<dyn Fn() + Send + Sync>)>,
    /// How many isolated threads and supervised children live, and how many may; 0 stands for the default.
    pub isolated_threads: AtomicUsize,
    pub isolated_limit: AtomicUsize,
    /// A line for each isolated thread that has failed, which lives until the failure is raised or printed.
    pub(crate) unjoined_failures: Mutex<Vec<Weak<String>>>,
    pub(crate) gc_stress_period: u32,
    /// Unless it is 0, dead cells are poisoned, and one collection in this many is checked.
    pub(crate) gc_verify_period: u32,
    main_heap: OnceLock<Arc<Mailbox>>,
    last_serial: AtomicU64,
}

/// The helpers that have OS threads. A forked child starts with new ones.
#[derive(Default)]
pub(crate) struct OsThreads {
    pub ticker: Arc<Ticker>,
    pub pool: Arc<Pool>,
    pub compiler: Arc<Worker>,
}

static PROCESS: LazyLock<Process> = LazyLock::new(|| Process {
    class_ids: ClassIds::default(),
    shapes: Shapes::default(),
    hasher: OnceLock::new(),
    os_threads: ArcSwap::default(),
    stacks: StackPool::default(),
    signals: Signals::default(),
    active_heaps: AtomicIsize::new(0),
    heaps: Mutex::default(),
    heap_count: AtomicUsize::new(0),
    last_heap_id: AtomicU64::new(0),
    last_thread_id: AtomicU32::new(0),
    simulation: OnceLock::new(),
    observer: Observer::default(),
    jit: Shared::default(),
    before_exit: boxcar::Vec::new(),
    isolated_threads: AtomicUsize::new(0),
    isolated_limit: AtomicUsize::new(0),
    unjoined_failures: Mutex::default(),
    gc_stress_period: period("RUTILE_GC_STRESS"),
    gc_verify_period: period("RUTILE_GC_VERIFY"),
    main_heap: OnceLock::new(),
    last_serial: AtomicU64::new(0),
});

fn period(variable: &str) -> u32 {
    std::env::var(variable).ok().and_then(|period| period.parse().ok()).unwrap_or(0)
}

#[inline]
pub fn process() -> &'static Process {
    &PROCESS
}

/// A point on the monotonic clock, in nanoseconds as `Time.monotonic` reads it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, crate::Trace)]
pub struct Moment(u64);

impl Moment {
    pub fn now() -> Self {
        Self::read(libc::CLOCK_MONOTONIC)
    }

    /// Quicker, and up to a few milliseconds behind.
    pub fn coarse_now() -> Self {
        Self::read(libc::CLOCK_MONOTONIC_COARSE)
    }

    fn read(clock: libc::clockid_t) -> Self {
        if let Some(simulation) = process().simulation() {
            return simulation.now();
        }
        Self(crate::sched::read_clock(clock).as_nanos() as u64)
    }

    pub fn after(delay: Duration) -> Self {
        Self(Self::now().0.saturating_add(delay.as_nanos().try_into().unwrap_or(u64::MAX)).min(i64::MAX as u64))
    }

    /// `None` for a time too far off to come.
    pub fn after_seconds(seconds: f64) -> Option<Self> {
        Duration::try_from_secs_f64(seconds.max(0.0)).ok().map(Self::after)
    }

    /// Rounded up, so that a wait until then does not end early.
    pub fn from_monotonic(seconds: f64) -> Self {
        Self(((seconds * 1e9).ceil() as u64).saturating_add(1).min(i64::MAX as u64))
    }

    pub fn as_monotonic(self) -> f64 {
        self.0 as f64 / 1e9
    }

    /// Zero once it has passed.
    pub fn remaining(self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(Self::now().0))
    }

    pub fn elapsed(self) -> Duration {
        Duration::from_nanos(Self::now().0.saturating_sub(self.0))
    }

    pub fn as_nanos(self) -> i64 {
        self.0 as i64
    }

    pub fn from_nanos(nanos: i64) -> Self {
        Self(nanos as u64)
    }
}

impl Process {
    /// A number that no other call gives, and never 0.
    pub fn serial(&self) -> u64 {
        self.last_serial.fetch_add(1, Ordering::Relaxed) + 1
    }

    #[inline]
    pub fn simulation(&self) -> Option<&Simulation> {
        self.simulation.get()
    }

    /// Makes `hash` values follow a seed. It must come before the first heap.
    pub fn seed_hashes(&self, seed: u64) {
        self.hasher.get_or_init(|| SeedableRandomState::with_seed(seed, SharedSeed::global_fixed()));
    }

    pub(crate) fn hasher(&self) -> SeedableRandomState {
        self.hasher.get_or_init(SeedableRandomState::random).clone()
    }

    pub(crate) fn add_heap(&self, make: impl FnOnce(u64) -> Mailbox) -> Arc<Mailbox> {
        let mailbox = Arc::new(make(self.last_heap_id.fetch_add(1, Ordering::Relaxed) + 1));
        self.heaps.lock().push(mailbox.clone());
        self.heap_count.fetch_add(1, Ordering::SeqCst);
        mailbox
    }

    pub(crate) fn remove_heap(&self, id: u64) {
        self.heaps.lock().retain(|heap| heap.id != id);
        self.heap_count.fetch_sub(1, Ordering::SeqCst);
    }

    pub(crate) fn heaps(&self) -> Vec<Arc<Mailbox>> {
        self.heaps.lock().clone()
    }

    pub(crate) fn heap_count(&self) -> usize {
        self.heap_count.load(Ordering::SeqCst)
    }

    /// Has a deadlock report give this line, for as long as it lives.
    pub fn list_unjoined_failure(&self, line: &Arc<String>) {
        let mut lines = self.unjoined_failures.lock();
        if lines.len() == lines.capacity() {
            lines.retain(|line| line.strong_count() > 0);
            let living = lines.len();
            lines.reserve(living);
        }
        lines.push(Arc::downgrade(line));
    }

    /// Never 0.
    pub(crate) fn next_thread_id(&self) -> u32 {
        self.last_thread_id.fetch_add(1, Ordering::Relaxed) % u32::MAX + 1
    }

    /// Has `prepare_exit` run `action`, in this process and not in one that it forks.
    pub fn before_exit(&self, action: impl Fn() + Send + Sync + 'static) {
        self.before_exit.push((std::process::id(), Box::new(action)));
    }

    /// Comes before every way in which Rutile ends the process.
    pub fn prepare_exit(&self) {
        self.finish_errands();
        self.before_exit
            .iter()
            .filter(|(_, (owner, _))| *owner == std::process::id())
            .for_each(|(_, (_, action))| action());
    }

    pub(crate) fn os_threads(&self) -> Guard<Arc<OsThreads>> {
        self.os_threads.load()
    }

    pub(crate) fn forget_os_threads(&self) {
        std::mem::forget(self.os_threads.swap(Arc::default()));
    }

    pub(crate) fn set_main_heap(&self, mailbox: &Arc<Mailbox>) {
        self.main_heap.get_or_init(|| mailbox.clone());
    }

    pub fn main_heap(&self) -> &Arc<Mailbox> {
        self.main_heap.get().expect("the first heap registers itself")
    }
}

pub(crate) fn physical_memory() -> usize {
    // SAFETY: `sysconf` only reads settings.
    let (pages, page_size) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    (pages as usize).saturating_mul(page_size as usize)
}

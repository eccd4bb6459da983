//! The one object that all heaps share.
//!
//! Locks: each guards one list, is held only to read or change that list, and has no other lock taken under it.

use crate::exec::jit::{Shared, Worker};
use crate::exec::observe::{Observer, Profiler};
use crate::exec::sched::simulation::Simulation;
use crate::exec::sched::{Mailbox, Signals, StackPool};
use crate::os::carriers::{self, Carriers};
use crate::os::{Pool, Ticker};
use arc_swap::{ArcSwap, Guard};
use foldhash::SharedSeed;
use foldhash::fast::SeedableRandomState;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicIsize, AtomicU32, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock, Weak};

pub struct Process {
    hasher: OnceLock<SeedableRandomState>,
    os_threads: ArcSwap<OsThreads>,
    pub(crate) stacks: StackPool,
    pub signals: Signals,
    /// Heaps that are running, or that a timer or I/O may yet wake. At zero, the program is deadlocked.
    pub(crate) active_heaps: AtomicIsize,
    heaps: Mutex<BTreeMap<u64, Arc<Mailbox>>>,
    /// How many forks lie between the first process and this one.
    pub forks: AtomicU32,
    heap_count: AtomicUsize,
    last_heap_id: AtomicU64,
    last_thread_id: AtomicU32,
    pub(crate) simulation: OnceLock<Simulation>,
    pub observer: Observer,
    pub profiler: Profiler,
    pub jit: Shared,
    before_exit: boxcar::Vec<(u32, Box<dyn Fn() + Send + Sync>)>,
    /// Called whenever a heap has no thread to run.
    pub before_any_sleep: OnceLock<fn()>,
    /// How many isolated threads and supervised children live, and how many may; 0 stands for the default.
    pub isolated_threads: AtomicUsize,
    pub isolated_limit: AtomicUsize,
    /// A line for each isolated thread that has failed, which lives until the failure is raised or printed.
    pub(crate) unjoined_failures: Mutex<Vec<Weak<String>>>,
    main_heap: OnceLock<Arc<Mailbox>>,
}

/// The helpers that have OS threads. A forked child starts with new ones.
pub(crate) struct OsThreads {
    pub carriers: &'static Carriers,
    pub ticker: Arc<Ticker>,
    pub pool: Arc<Pool>,
    pub compiler: Arc<Worker>,
}

impl Default for OsThreads {
    fn default() -> Self {
        let pool = Arc::<Pool>::default();
        Self { carriers: Carriers::new(pool.clone()), pool, ticker: Arc::default(), compiler: Arc::default() }
    }
}

static PROCESS: LazyLock<Process> = LazyLock::new(|| Process {
    hasher: OnceLock::new(),
    os_threads: ArcSwap::default(),
    stacks: StackPool::default(),
    signals: Signals::default(),
    active_heaps: AtomicIsize::new(0),
    heaps: Mutex::default(),
    forks: AtomicU32::new(0),
    heap_count: AtomicUsize::new(0),
    last_heap_id: AtomicU64::new(0),
    last_thread_id: AtomicU32::new(0),
    simulation: OnceLock::new(),
    observer: Observer::default(),
    profiler: Profiler::default(),
    jit: Shared::default(),
    before_exit: boxcar::Vec::new(),
    before_any_sleep: OnceLock::new(),
    isolated_threads: AtomicUsize::new(0),
    isolated_limit: AtomicUsize::new(0),
    unjoined_failures: Mutex::default(),
    main_heap: OnceLock::new(),
});

#[inline]
pub fn process() -> &'static Process {
    &PROCESS
}

static ID: AtomicU32 = AtomicU32::new(0);

impl Process {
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
        self.heaps.lock().insert(mailbox.id, mailbox.clone());
        self.heap_count.fetch_add(1, Ordering::SeqCst);
        mailbox
    }

    pub(crate) fn remove_heap(&self, id: u64) {
        self.heaps.lock().remove(&id);
        self.heap_count.fetch_sub(1, Ordering::SeqCst);
    }

    pub(crate) fn heaps(&self) -> Vec<Arc<Mailbox>> {
        self.heaps.lock().values().cloned().collect()
    }

    /// For a forked child, in which only the main heap lives on.
    pub(crate) fn forget_other_heaps(&self) {
        for heap in self.heaps().into_iter().filter(|heap| heap.id != self.main_heap().id) {
            self.signals.forget_heap(&heap);
            self.remove_heap(heap.id);
        }
        self.active_heaps.store(1, Ordering::SeqCst);
        self.forks.fetch_add(1, Ordering::SeqCst);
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

    /// For a process with one thread, which gets the number that this gives.
    pub(crate) fn restart_thread_ids(&self) -> u32 {
        self.last_thread_id.store(0, Ordering::Relaxed);
        self.next_thread_id()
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

    /// The system's id for the process, which it is asked for once.
    pub fn id(&self) -> u32 {
        if ID.load(Ordering::Relaxed) == 0 {
            ID.store(std::process::id(), Ordering::Relaxed);
        }
        ID.load(Ordering::Relaxed)
    }

    /// For a forked child.
    pub(crate) fn forget_os_threads(&self) {
        ID.store(0, Ordering::Relaxed);
        std::mem::forget(self.os_threads.swap(Arc::default()));
        carriers::forget_seat();
    }

    pub(crate) fn set_main_heap(&self, mailbox: &Arc<Mailbox>) {
        self.main_heap.get_or_init(|| mailbox.clone());
    }

    pub fn main_heap(&self) -> &Arc<Mailbox> {
        self.main_heap.get().expect("the first heap registers itself")
    }
}

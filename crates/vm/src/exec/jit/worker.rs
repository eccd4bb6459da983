//! The compiler's settings and its OS thread, which all heaps share.
//!
//! Invariant: a job holds only a copied profile, so the compiler reads no heap. It reaches one through its `Inbox`, weakly,
//! since the heap may end first.
//!
//! Lock order: `turn`, `busy`, `queue`. A job runs under `busy` alone, and then takes the locks of the statistics, the library and its
//! inbox, one at a time.

use super::library::Claim;
use super::{Library, Linker, Profile, SharedCode, stats};
use crate::code::{Address, Assumption};
use crate::exec::{Vm, process};
use crate::os::{CodeMemory, return_freed_memory};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

/// Compiling this many bytes takes megabytes, spread over many of the allocator's pages.
const LARGE_CODE: usize = 8 << 10;
const PATIENCE_PER_OP: Duration = Duration::from_micros(200);

#[derive(Clone, Copy)]
pub struct Settings {
    /// Fails with the reason why the code stays interpreted.
    pub translate: fn(&Profile) -> Result<Translation, String>,
    /// Compiles everything when it is first reached, on the program's thread, and takes side exits at random.
    pub is_stressed: bool,
    /// Compiles on the program's thread, so that what is compiled does not depend on timing.
    pub is_synchronous: bool,
    pub keeps_stats: bool,
    /// How many bytes of machine code the process may have.
    pub code_limit: usize,
}

/// What the compiler makes.
pub struct Translation {
    pub code: CodeMemory,
    pub assumptions: Vec<Assumption>,
    pub linker: Linker,
    /// Each `SideExit`, encoded.
    pub exits: Box<[u8]>,
    /// Whether it is lean, and has passed over something that full code would inline.
    pub may_improve: bool,
    /// How many of its calls are inlined, and how many outside its cold paths need frames written.
    pub inlined_calls: u64,
    pub full_calls: u64,
}

#[derive(Default)]
pub struct Shared {
    settings: OnceLock<Settings>,
    code_bytes: AtomicUsize,
    pub(super) stats: Mutex<stats::Stats>,
}

impl Vm {
    /// Turns the JIT on for all heaps.
    pub fn enable_jit(&mut self, settings: Settings) {
        if process().jit.settings.get_or_init(|| settings).is_stressed {
            self.caches.units.stress();
        }
    }
}

impl Shared {
    #[inline]
    pub fn settings(&self) -> Option<&Settings> {
        self.settings.get()
    }

    pub(super) fn has_code_room(&self) -> bool {
        self.code_bytes.load(Relaxed) < self.code_limit()
    }

    pub(super) fn code_limit(&self) -> usize {
        self.settings().map_or(0, |settings| settings.code_limit)
    }

    pub(super) fn count_code(&self, bytes: usize) {
        self.code_bytes.fetch_add(bytes, Relaxed);
    }

    pub(super) fn release_code(&self, bytes: usize) {
        self.code_bytes.fetch_sub(bytes, Relaxed);
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// By serial number, the code with its links.
type Finished = Vec<(u64, Option<(Arc<SharedCode>, Vec<Address>)>)>;

/// Where one heap's results wait for it.
#[derive(Default)]
pub(super) struct Inbox {
    has_news: AtomicBool,
    finished: Mutex<Finished>,
}

impl Inbox {
    #[inline]
    pub fn take(&self) -> Option<Finished> {
        (self.has_news.load(Relaxed) && self.has_news.swap(false, Acquire))
            .then(|| std::mem::take(&mut *lock(&self.finished)))
    }
}

pub(super) struct Job {
    pub profile: Profile,
    pub claim: Claim,
    pub inbox: Weak<Inbox>,
}

impl Job {
    pub fn start(self) {
        let is_synchronous = process().jit.settings().is_some_and(|settings| settings.is_synchronous);
        if is_synchronous { self.run() } else { process().os_threads().compiler.submit(self) }
    }

    /// A call tree turns hot all at once. Its leaves go first: they compile quickest, and all its callers gain.
    fn due(&self) -> Instant {
        let within_reach = self.profile.units.values().filter(|unit| unit.feedback.is_some());
        Instant::now() + PATIENCE_PER_OP * within_reach.map(|unit| unit.code.body().ops.len() as u32).sum::<u32>()
    }

    fn run(self) {
        let Some(settings) = process().jit.settings() else { return };
        let started = Instant::now();
        let outcome = match catch_unwind(AssertUnwindSafe(|| (settings.translate)(&self.profile))) {
            Ok(outcome) => outcome,
            // A fault in the compiler need not end the program, but the tests must not miss it.
            Err(_) if settings.is_stressed => std::process::abort(),
            Err(_) => Err("the compiler failed".to_owned()),
        };
        stats::count_compilation(&self.profile, &outcome, started.elapsed());
        let is_large = outcome.as_ref().is_ok_and(|translation| translation.code.size() > LARGE_CODE);
        let linked = outcome.ok().map(|translation| SharedCode::new(&self.profile, translation));
        if let Some((shared, _)) = &linked {
            process().os_threads().compiler.library.publish(self.claim, shared.clone());
        }
        if let Some(inbox) = self.inbox.upgrade() {
            lock(&inbox.finished).push((self.profile.serial, linked));
            inbox.has_news.store(true, Release);
        }
        if is_large && !settings.is_stressed {
            return_freed_memory();
        }
    }
}

#[derive(Default)]
struct Queue {
    /// By when each is due, and its serial number.
    jobs: BTreeMap<(Instant, u64), Job>,
    is_served: bool,
}

/// Compiles one job at a time, on a thread that it borrows from the pool.
#[derive(Default)]
pub(crate) struct Worker {
    /// Here so that a forked child has a new one, with no lock held and no claim that nobody will meet.
    pub(super) library: Library,
    queue: Mutex<Queue>,
    busy: Mutex<()>,
    /// Held by whoever wants `busy` next, so that a pause is not kept waiting by a long queue.
    turn: Mutex<()>,
}

impl Worker {
    fn submit(self: &Arc<Self>, job: Job) {
        let mut queue = lock(&self.queue);
        queue.jobs.insert((job.due(), job.profile.serial), job);
        if !queue.is_served {
            // With no OS thread to be had, the job waits for the next submission.
            let worker = self.clone();
            queue.is_served = process().spawn(move || worker.serve()).is_ok();
        }
    }

    fn serve(&self) {
        loop {
            let _busy = self.pause();
            let mut queue = lock(&self.queue);
            let Some((_, job)) = queue.jobs.pop_first() else { return queue.is_served = false };
            drop(queue);
            job.run();
        }
    }

    /// Waits for the job in hand, so that a fork copies no lock that the compiler holds.
    pub fn pause(&self) -> MutexGuard<'_, ()> {
        let _turn = lock(&self.turn);
        lock(&self.busy)
    }
}

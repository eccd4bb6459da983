//! Many tasks on a few OS threads. A task is a heap's whole life, and a *carrier* is a thread of the pool that polls them.
//!
//! A task that is woken goes in the slot of the carrier that woke it, and no other thread is told. If the waker then waits,
//! as one of two that take turns does, the same carrier runs the other with no system call and a warm cache. If it does not,
//! an idle carrier or the monitor moves the task to the one queue. General executors tell another thread at once, or never
//! take from the slot, and cannot add threads for tasks that do not yield.
//!
//! Tasks are never preempted. There is a carrier for each core, and the monitor adds more while the queue stands still, so
//! that the kernel shares the cores out. A carrier that is about to block gives up its *seat*, and no longer counts.
//!
//! Invariant: while a task waits, in a slot or in the queue, the monitor is watching. All other wake-ups only save time.
//!
//! Locks: `state`, then the pool's. No task runs under either.

use super::monitor::{self, Monitor};
use super::slot::{Filled, Slot};
use super::{Pool, cores};
use async_task::Runnable;
use std::cell::Cell;
use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// About what it costs to fall asleep and be woken.
const SEARCH: Duration = Duration::from_micros(40);
/// A waker that is about to wait has done so by then.
const GRACE: Duration = Duration::from_micros(4);
/// Tasks that keep waking one another let the queue go first this often.
const MAX_STREAK: u64 = 32;

/// What a carrier holds while it counts. Aligned, so that two share no cache line.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Seat {
    pub slot: Slot,
    /// How many polls it has begun.
    pub turns: AtomicU64,
    /// Its last task was taken from it, so its next had better get a carrier at once.
    was_robbed: AtomicBool,
}

#[derive(Default)]
pub(super) struct State {
    pub queue: VecDeque<Runnable>,
    /// How many have ever left the queue.
    pub served: u64,
    pub is_watched: bool,
    free_seats: Vec<&'static Seat>,
}

pub(crate) struct Carriers {
    pool: Arc<Pool>,
    /// The standard library's, like the pool's.
    state: Mutex<State>,
    pub(super) seats: boxcar::Vec<Seat>,
    queued: AtomicUsize,
    /// How many carriers have a seat, and how many of those are looking for a task.
    pub(super) seated: AtomicUsize,
    searching: AtomicUsize,
    pub monitor: Monitor,
}

#[derive(Clone, Copy)]
enum Place {
    Seated(&'static Carriers, &'static Seat),
    /// A forked child's only thread, which belongs to the parent's carriers.
    Orphaned,
    Elsewhere,
}

thread_local!(static PLACE: Cell<Place> = const { Cell::new(Place::Elsewhere) });

impl Seat {
    #[inline]
    fn take_task(&self) -> Option<Runnable> {
        self.slot.take().map(task_from_word)
    }
}

fn task_from_word(word: usize) -> Runnable {
    // SAFETY: `schedule` made the word from a task, and a slot gives each out once.
    unsafe { Runnable::from_raw(NonNull::new_unchecked(std::ptr::with_exposed_provenance_mut(word))) }
}

/// Whether a task is waiting that this OS thread would run if its present one stopped.
#[inline]
pub(crate) fn has_waiting_task() -> bool {
    matches!(PLACE.get(), Place::Seated(carriers, seat) if seat.slot.is_filled() || carriers.queued.load(Relaxed) > 0)
}

/// Comes before this OS thread blocks, or runs what may. It then serves only its present task, until that yields.
#[inline]
pub(crate) fn give_up_seat() {
    if let Place::Seated(carriers, seat) = PLACE.get() {
        carriers.stand_up(seat);
    }
}

pub(crate) fn forget_seat() {
    PLACE.set(Place::Orphaned);
}

/// `carriers` is asked only on a thread that has no seat.
#[inline]
pub(crate) fn schedule(task: Runnable, carriers: impl FnOnce() -> &'static Carriers) {
    let Place::Seated(carriers, seat) = PLACE.get() else { return carriers().enqueue(task) };
    match seat.slot.fill(task.into_raw().as_ptr().expose_provenance()) {
        Filled::InPlaceOf(displaced) => return carriers.enqueue(task_from_word(displaced)),
        Filled::Unwatched => monitor::ring(),
        Filled::Quietly => {}
    }
    if seat.was_robbed.load(Relaxed) {
        carriers.summon();
    }
}

impl Carriers {
    /// A process has one, and each forked child another.
    pub fn new(pool: Arc<Pool>) -> &'static Self {
        let (state, seats, queued, seated, searching, monitor) = Default::default();
        Box::leak(Box::new(Self { pool, state, seats, queued, seated, searching, monitor }))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Comes before a new task is scheduled. It fails if the system has no thread that could run it.
    pub fn prepare(&'static self) -> std::io::Result<()> {
        self.monitor.start(self)?;
        if self.seated.load(Relaxed) == 0 { self.add_carrier() } else { Ok(()) }
    }

    pub(super) fn enqueue(&'static self, task: Runnable) {
        let mut state = self.lock();
        state.queue.push_back(task);
        self.queued.store(state.queue.len(), SeqCst);
        let was_watched = std::mem::replace(&mut state.is_watched, true);
        drop(state);
        self.summon();
        if !was_watched {
            monitor::ring();
        }
    }

    fn dequeue(&self) -> Option<Runnable> {
        let mut state = (self.queued.load(SeqCst) > 0).then(|| self.lock())?;
        let task = state.queue.pop_front()?;
        state.served += 1;
        self.queued.store(state.queue.len(), SeqCst);
        Some(task)
    }

    /// Sees that some carrier is looking for a task, if a core is free for one.
    pub(super) fn summon(&'static self) {
        if self.searching.load(SeqCst) == 0 && self.seated.load(SeqCst) < cores() {
            // The monitor tries again.
            _ = self.add_carrier();
        }
    }

    pub(super) fn add_carrier(&'static self) -> std::io::Result<()> {
        self.seated.fetch_add(1, SeqCst);
        self.searching.fetch_add(1, SeqCst);
        self.pool.submit(Box::new(|| self.carry()), usize::MAX).inspect_err(|_| {
            self.seated.fetch_sub(1, SeqCst);
            self.searching.fetch_sub(1, SeqCst);
        })
    }

    /// For a thread that has been counted.
    fn sit_down(&'static self) -> &'static Seat {
        let seat = self.lock().free_seats.pop().unwrap_or_else(|| &self.seats[self.seats.push(Seat::default())]);
        PLACE.set(Place::Seated(self, seat));
        seat
    }

    #[cold]
    fn stand_up(&'static self, seat: &'static Seat) {
        PLACE.set(Place::Elsewhere);
        let left_over = seat.take_task();
        seat.was_robbed.store(false, Relaxed);
        self.lock().free_seats.push(seat);
        self.seated.fetch_sub(1, SeqCst);
        match left_over {
            Some(task) => self.enqueue(task),
            None if self.queued.load(SeqCst) > 0 => self.summon(),
            None => {}
        }
    }

    /// It starts out counted as seated and as searching.
    fn carry(&'static self) {
        let mut seat = self.sit_down();
        let mut next = self.search();
        while let Some(task) = next {
            seat.turns.store(seat.turns.load(Relaxed) + 1, Relaxed);
            task.run();
            match PLACE.get() {
                Place::Seated(..) => {}
                Place::Elsewhere => {
                    self.seated.fetch_add(1, SeqCst);
                    seat = self.sit_down();
                }
                // The locks of its pool may have been held at the fork, and its end would be the end of the child's leader.
                Place::Orphaned => loop {
                    std::thread::park();
                },
            }
            next = self.next_task(seat);
        }
        self.stand_up(seat);
    }

    #[inline]
    fn next_task(&'static self, seat: &Seat) -> Option<Runnable> {
        let Some(own) = seat.take_task() else {
            return self.dequeue().or_else(|| {
                self.searching.fetch_add(1, SeqCst);
                self.search()
            });
        };
        seat.was_robbed.store(false, Relaxed);
        match seat.turns.load(Relaxed).is_multiple_of(MAX_STREAK).then(|| self.dequeue()).flatten() {
            Some(queued) => {
                self.enqueue(own);
                Some(queued)
            }
            None => Some(own),
        }
    }

    /// For a carrier that is counted as searching, which it then no longer is.
    fn search(&'static self) -> Option<Runnable> {
        let started = Instant::now();
        let is_worth_it = || started.elapsed() < SEARCH && self.seated.load(Relaxed) <= cores();
        let mut found = self.dequeue();
        while found.is_none() && is_worth_it() {
            found = self.rob(|| self.queued.load(Relaxed) > 0).or_else(|| self.dequeue());
        }
        self.searching.fetch_sub(1, SeqCst);
        if found.is_some() && self.queued.load(SeqCst) > 0 {
            self.summon();
        }
        found
    }

    /// Waits a moment, and takes a task that has been in a slot throughout. It gives up once `has_better` holds.
    pub(super) fn rob(&self, has_better: impl Fn() -> bool) -> Option<Runnable> {
        let filled = self.seats.iter().filter(|(_, seat)| seat.slot.is_filled());
        let seen: smallvec::SmallVec<[_; 8]> = filled.map(|(_, seat)| (seat, seat.turns.load(Relaxed))).collect();
        let started = Instant::now();
        while started.elapsed() < GRACE {
            if has_better() {
                return None;
            }
            std::hint::spin_loop();
        }
        let mut stale = seen.into_iter().filter(|&(seat, turns)| seat.turns.load(Relaxed) == turns);
        stale.find_map(|(seat, _)| seat.take_task().inspect(|_| seat.was_robbed.store(true, Relaxed)))
    }
}

//! The carriers' one overseer. It frees tasks from the slots of busy carriers, adds carriers while the queue stands still,
//! and keeps the alarms of tasks that have no thread. It sleeps while there is nothing to watch.
//!
//! Locks: `alarms`, under which no other is taken. Tasks are woken after it is released.

use super::carriers::Carriers;
use super::{Moment, futex};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

/// It looks less and less often while tasks take turns by themselves.
const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);
/// How long the queue may stand still, for each carrier that has a seat. So tasks that end by themselves get few threads.
const PATIENCE: Duration = Duration::from_micros(100);
/// It watches a little longer than needed, so that tasks that are busy off and on need not wake it each time.
const QUIET_ROUNDS: u32 = 8;

/// These are the process's, so that a signal handler can reach them.
static BELL: AtomicU32 = AtomicU32::new(0);
static ERRAND: OnceLock<fn()> = OnceLock::new();
static HAS_ERRAND: AtomicBool = AtomicBool::new(false);

pub(super) fn ring() {
    if BELL.swap(1, SeqCst) == 0 {
        futex::wake(&BELL);
    }
}

/// Names the one thing that the monitor does for those who may take no lock.
pub(crate) fn set_errand(errand: fn()) {
    ERRAND.get_or_init(|| errand);
}

pub(crate) fn request_errand() {
    HAS_ERRAND.store(true, SeqCst);
    ring();
}

/// When it is due, and a number that no other alarm has.
pub(crate) type Alarm = (Moment, u64);

#[derive(Default)]
pub(crate) struct Monitor {
    has_thread: AtomicBool,
    alarms: Mutex<BTreeMap<Alarm, Waker>>,
}

impl Monitor {
    fn alarms(&self) -> MutexGuard<'_, BTreeMap<Alarm, Waker>> {
        self.alarms.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn start(&self, carriers: &'static Carriers) -> std::io::Result<()> {
        // Only the main heap can be the first to ask, since every other is a task.
        if !self.has_thread.load(Relaxed) {
            std::thread::Builder::new().name("rutile-monitor".into()).spawn(move || watch(carriers))?;
            self.has_thread.store(true, Relaxed);
        }
        Ok(())
    }

    pub fn set_alarm(&self, alarm: Alarm, waker: Waker) {
        let mut alarms = self.alarms();
        let is_first = alarms.first_key_value().is_none_or(|(&first, _)| alarm < first);
        alarms.insert(alarm, waker);
        drop(alarms);
        if is_first {
            ring();
        }
    }

    pub fn remove_alarm(&self, alarm: Alarm) {
        let _waker = self.alarms().remove(&alarm);
    }

    /// Gives the time until the next.
    fn ring_alarms(&self) -> Option<Duration> {
        let (mut alarms, now) = (self.alarms(), Moment::now());
        let due: Vec<_> =
            std::iter::from_fn(|| Some(alarms.first_entry().filter(|it| it.key().0 <= now)?.remove())).collect();
        let next = alarms.first_key_value().map(|(&(deadline, _), _)| deadline);
        drop(alarms);
        due.into_iter().for_each(Waker::wake);
        next.map(Moment::remaining)
    }
}

fn watch(carriers: &'static Carriers) {
    let (mut pause, mut quiet_rounds, mut last_turns) = (SHORTEST_PAUSE, 0, 0);
    let mut last_progress = (0, Instant::now());
    loop {
        BELL.store(0, SeqCst);
        if HAS_ERRAND.swap(false, SeqCst) {
            ERRAND.get().into_iter().for_each(|errand| errand());
        }
        let next_alarm = carriers.monitor.ring_alarms();
        pause = (pause * 2).min(LONGEST_PAUSE);
        let is_any_filled = || carriers.seats.iter().any(|(_, seat)| seat.slot.is_filled());
        while let Some(task) = is_any_filled().then(|| carriers.rob(|| false)).flatten() {
            carriers.enqueue(task);
            pause = SHORTEST_PAUSE;
        }
        let patience = tend_queue(carriers, &mut last_progress);
        let turns = carriers.seats.iter().map(|(_, seat)| seat.turns.load(Relaxed)).sum();
        quiet_rounds = if std::mem::replace(&mut last_turns, turns) == turns { quiet_rounds + 1 } else { 0 };
        if quiet_rounds >= QUIET_ROUNDS && stop_watching(carriers) {
            futex::wait(&BELL, 0, next_alarm);
            (pause, quiet_rounds, last_progress.1) = (SHORTEST_PAUSE / 2, 0, Instant::now());
        } else {
            futex::wait(&BELL, 0, [Some(pause), patience, next_alarm].into_iter().flatten().min());
        }
    }
}

/// `last_progress` is how many tasks had been served when that last changed, and when. Gives the time until it must look
/// again, if any task waits.
fn tend_queue(carriers: &'static Carriers, last_progress: &mut (u64, Instant)) -> Option<Duration> {
    let state = carriers.lock();
    let (is_empty, served) = (state.queue.is_empty(), state.served);
    drop(state);
    let patience = PATIENCE * carriers.seated.load(Relaxed).max(1) as u32;
    if is_empty || served != last_progress.0 {
        *last_progress = (served, Instant::now());
    } else if last_progress.1.elapsed() >= patience {
        // With no thread to be had, the tasks wait their turn.
        _ = carriers.add_carrier();
        last_progress.1 = Instant::now();
    }
    (!is_empty).then(|| {
        carriers.summon();
        patience
    })
}

/// False if a task is waiting. Otherwise whoever next leaves one somewhere rings.
fn stop_watching(carriers: &Carriers) -> bool {
    let mut state = carriers.lock();
    state.is_watched = !state.queue.is_empty();
    !state.is_watched && carriers.seats.iter().all(|(_, seat)| seat.slot.stop_watching())
}

//! The process's one timer thread. It asks for the attention of every heap whose running thread has
//! competition, once a millisecond, and sleeps while none has.

use super::{Mailbox, attention};
use crate::Vm;
use crate::process::process;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(1);
/// It keeps going a little while unneeded, so that a heap that is busy off and on need not wake it each time.
const IDLE_TICKS: u32 = 8;

#[derive(Default)]
pub(super) struct State {
    heaps: Vec<Weak<Mailbox>>,
    has_thread: bool,
}

#[derive(Default)]
pub(crate) struct Ticker {
    /// The standard library's, like the pool's, since this thread is asleep on it during a fork.
    state: Mutex<State>,
    needed: Condvar,
    is_awake: AtomicBool,
}

impl Ticker {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self) {
        let mut idle = 0;
        loop {
            std::thread::sleep(TICK);
            let mut state = self.lock();
            idle += 1;
            // Cleared before the last look, so that a heap either is seen or sees that it must wake us.
            self.is_awake.store(idle <= IDLE_TICKS, SeqCst);
            state.heaps.retain(|heap| heap.strong_count() > 0);
            for heap in state.heaps.iter().filter_map(Weak::upgrade).filter(|heap| heap.wants_ticks.load(SeqCst)) {
                heap.set(attention::TICK);
                idle = 0;
            }
            if idle > IDLE_TICKS {
                drop(self.needed.wait(state));
                idle = 0;
            }
        }
    }

    /// False if the system has no thread to spare for it.
    fn enlist(self: &Arc<Self>, mailbox: &Arc<Mailbox>) -> bool {
        let mut state = self.lock();
        if !state.heaps.iter().any(|heap| heap.as_ptr() == Arc::as_ptr(mailbox)) {
            state.heaps.push(Arc::downgrade(mailbox));
        }
        let ticker = self.clone();
        state.has_thread = state.has_thread
            || std::thread::Builder::new().name("rutile-ticker".into()).spawn(move || ticker.run()).is_ok();
        self.is_awake.store(state.has_thread, SeqCst);
        self.needed.notify_one();
        state.has_thread
    }
}

impl Vm {
    #[inline]
    pub(super) fn start_ticking(&mut self) {
        if !std::mem::replace(&mut self.scheduler.is_ticking, true) && self.scheduler.simulation.is_none() {
            self.sample_cpu_time();
            self.mailbox.wants_ticks.store(true, SeqCst);
            let ticker = &process().os_threads().ticker;
            if !std::mem::replace(&mut self.scheduler.run_queue.is_known_to_ticker, true)
                || !ticker.is_awake.load(SeqCst)
            {
                self.scheduler.run_queue.lacks_ticker = !ticker.enlist(&self.mailbox);
                self.tick_unaided();
            }
        }
    }

    /// With no timer thread every interrupt point is a tick. That is slow, but timeouts and preemption still work.
    pub(super) fn tick_unaided(&mut self) {
        if self.scheduler.run_queue.lacks_ticker && self.scheduler.is_ticking {
            self.request(attention::TICK);
        }
    }

    pub(super) fn stop_ticking(&mut self) {
        self.scheduler.is_ticking = false;
        self.scheduler.run_queue.lacks_ticker = false;
        self.mailbox.wants_ticks.store(false, Relaxed);
    }
}

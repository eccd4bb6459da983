//! The process's one timer thread. It asks for the attention of every heap whose running thread has
//! competition, once a millisecond, and sleeps while none has.
//!
//! Invariant: a heap sets `wants_ticks` and then reads `is_awake`; the thread clears `is_awake` and then reads
//! `wants_ticks`. Both use `SeqCst`, so the thread sees the heap, or the heap wakes the thread. `state` is the only lock.

use crate::base::{Attention, SharedAttention, attention};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(1);
/// It keeps going a little while unneeded, so that a heap that is busy off and on need not wake it each time.
const IDLE_TICKS: u32 = 8;

#[derive(Default)]
struct State {
    heaps: Vec<Weak<dyn AsRef<Attention> + Send + Sync>>,
    has_thread: bool,
}

#[derive(Default)]
pub(crate) struct Ticker {
    /// The standard library's, like the pool's, since this thread is asleep on it during a fork.
    state: Mutex<State>,
    needed: Condvar,
    pub is_awake: AtomicBool,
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
            for heap in state.heaps.iter().filter_map(Weak::upgrade) {
                let heap = (*heap).as_ref();
                if heap.wants_ticks.load(SeqCst) {
                    heap.request(attention::TICK);
                    idle = 0;
                }
            }
            if idle > IDLE_TICKS {
                drop(self.needed.wait(state));
                idle = 0;
            }
        }
    }

    /// False if the system has no thread to spare for it.
    pub fn enlist(self: &Arc<Self>, new: SharedAttention) -> bool {
        let mut state = self.lock();
        if !state.heaps.iter().any(|heap| std::ptr::addr_eq(heap.as_ptr(), Arc::as_ptr(&new))) {
            state.heaps.push(Arc::downgrade(&new));
        }
        let ticker = self.clone();
        state.has_thread = state.has_thread
            || std::thread::Builder::new().name("rutile-ticker".into()).spawn(move || ticker.run()).is_ok();
        self.is_awake.store(state.has_thread, SeqCst);
        self.needed.notify_one();
        state.has_thread
    }
}

//! The attention word: one bit for each reason why running code must look up from its work.
//!
//! The interpreter and compiled code test the whole word at each safepoint, so all those reasons cost one load.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

pub const COLLECT: u32 = 1;
/// End the heap at once, running no Ruby.
pub const STOP: u32 = 2;
pub const TICK: u32 = 4;
pub const MAIL: u32 = 8;
pub const SIGNAL: u32 = 16;
pub const DEADLOCK: u32 = 32;
/// The current thread has interrupts to look at.
pub const INTERRUPT: u32 = 64;
/// Always set under a simulation, so that every interrupt point is a step.
pub const SIMULATED: u32 = 128;
/// The profiler wants a sample.
pub const SAMPLE: u32 = 1 << 15;

/// Ends the wait of a heap that has not started. The bits above it are those of `os::doorbell`.
pub const HURRY: u32 = 1 << 27;

/// What is handled even where threads may not switch.
pub const SAFEPOINT: u32 = COLLECT | STOP | SAMPLE;
pub const FROM_OUTSIDE: u32 = STOP | MAIL | SIGNAL | DEADLOCK;

#[derive(Default)]
pub struct Attention {
    pub(crate) word: AtomicU32,
    /// Whether the timer thread should set `TICK`.
    pub(crate) wants_ticks: AtomicBool,
}

/// The word sits beside the rest of what other OS threads touch, in the same cache line. The lower layers see only the word.
pub type SharedAttention = Arc<dyn AsRef<Attention> + Send + Sync>;

impl AsRef<Attention> for Attention {
    fn as_ref(&self) -> &Attention {
        self
    }
}

impl Attention {
    #[inline(always)]
    pub(crate) fn get(&self) -> u32 {
        self.word.load(Relaxed)
    }

    /// Sets bits, and wakes nobody.
    #[inline]
    pub(crate) fn request(&self, bits: u32) {
        if self.get() & bits != bits {
            self.word.fetch_or(bits, Relaxed);
        }
    }
}

//! How a heap falls asleep and is woken. It knows no VM, so `tests/loom.rs` can model-check this very file.
//!
//! A heap's attention word also tells how it sleeps, in bits that are clear while it runs. So one change to one word both
//! gives it news and claims the duty to wake it, and a sender makes no system call while the heap is awake.
//!
//! Invariants:
//! - A heap falls asleep only if it has no news, and whoever clears its state must wake it.
//! - `active` counts the heaps that are not stuck, and is never too low: a sender counts a heap again before it wakes it.

use super::sync::{AtomicIsize, AtomicU32};
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// Its OS thread waits on the word.
pub const BLOCKED: u32 = 1 << 28;
/// Its OS thread waits in its poller.
pub const POLLING: u32 = 1 << 29;
/// It has no OS thread.
pub const AWAY: u32 = 1 << 30;
/// With one of those: nothing of its own could wake it.
pub const STUCK: u32 = 1 << 31;
pub const ASLEEP: u32 = BLOCKED | POLLING | AWAY | STUCK;

pub struct Doorbell<'a> {
    pub word: &'a AtomicU32,
    pub active: &'a AtomicIsize,
    /// Runs when no heap is active.
    pub on_standstill: &'a dyn Fn(),
}

impl Doorbell<'_> {
    /// False if one of the bits of `news` is set. One that is `STUCK` must then sleep until someone has rung.
    #[inline]
    pub fn fall_asleep(&self, how: u32, news: u32) -> bool {
        let is_asleep =
            self.word.fetch_update(AcqRel, Acquire, |word| (word & news == 0).then_some(word | how)).is_ok();
        if is_asleep && how & STUCK != 0 {
            self.deactivate();
        }
        is_asleep
    }

    /// Sets `bits`. If the heap sleeps in one of the ways in `reach`, it is now awake and the caller must see that it runs.
    /// Gives how it slept.
    #[inline]
    pub fn ring(&self, bits: u32, reach: u32) -> u32 {
        let mut word = self.word.load(Acquire);
        loop {
            let ended = if word & reach != 0 { word & ASLEEP } else { 0 };
            if ended & STUCK != 0 {
                self.active.fetch_add(1, AcqRel);
            }
            match self.word.compare_exchange(word, (word | bits) & !ended, AcqRel, Acquire) {
                Ok(_) => return word & ASLEEP,
                Err(changed) => word = changed,
            }
            if ended & STUCK != 0 {
                self.deactivate();
            }
        }
    }

    #[inline]
    pub fn deactivate(&self) {
        if self.active.fetch_sub(1, AcqRel) == 1 {
            (self.on_standstill)();
        }
    }
}

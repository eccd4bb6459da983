//! Where a carrier keeps the task that its present one has just woken. It knows no task, so `tests/loom.rs` can
//! model-check this very file.
//!
//! Invariants:
//! - Only its carrier fills it, and exactly one of those who try to take a task gets it.
//! - A task is never left where nobody will look: the monitor stops watching only an empty slot, and whoever fills that
//!   learns so in the same step.

use super::sync::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// Any other value is a task.
const UNWATCHED: usize = 0;
const EMPTY: usize = 1;

#[derive(Default)]
pub struct Slot(AtomicUsize);

pub enum Filled {
    Quietly,
    /// The caller must wake the monitor.
    Unwatched,
    InPlaceOf(usize),
}

impl Slot {
    #[inline]
    pub fn fill(&self, task: usize) -> Filled {
        match self.0.swap(task, AcqRel) {
            UNWATCHED => Filled::Unwatched,
            EMPTY => Filled::Quietly,
            displaced => Filled::InPlaceOf(displaced),
        }
    }

    #[inline]
    pub fn is_filled(&self) -> bool {
        self.0.load(Acquire) > EMPTY
    }

    #[inline]
    pub fn take(&self) -> Option<usize> {
        self.0.fetch_update(AcqRel, Acquire, |task| (task > EMPTY).then_some(EMPTY)).ok()
    }

    /// For the monitor, before it sleeps. False if it must not.
    pub fn stop_watching(&self) -> bool {
        self.0.fetch_update(AcqRel, Acquire, |task| (task <= EMPTY).then_some(UNWATCHED)).is_ok()
    }
}

//! The counters that are compiled into a file while `Coverage` is set up. All heaps that run the code share them.

use crate::marks::Extent;
use parking_lot::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// What to count.
#[derive(Clone, Copy, Debug, Default)]
pub struct Measures {
    pub lines: bool,
    pub branches: bool,
    pub methods: bool,
}

/// A construct that chooses among arms, such as an `if`.
#[derive(Debug)]
pub struct Decision {
    pub kind: &'static str,
    pub extent: Extent,
    pub arms: Vec<Arm>,
}

#[derive(Debug)]
pub struct Arm {
    pub kind: &'static str,
    pub extent: Extent,
    pub counter: u32,
}

#[derive(Debug)]
pub struct FileCoverage {
    pub counts_methods: bool,
    pub last_line: i32,
    /// For each counter, the line of its statement. An arm's has none.
    pub lines: Box<[Option<i32>]>,
    pub decisions: Box<[Decision]>,
    pub is_running: AtomicBool,
    counters: Box<[Counter]>,
    /// The lines of the statements that have run for the first time, in that order.
    first_runs: Mutex<Vec<i32>>,
}

#[derive(Debug, Default)]
struct Counter {
    count: AtomicU64,
    has_run: AtomicBool,
}

impl FileCoverage {
    pub(crate) fn new(measures: Measures, last_line: i32, lines: Vec<Option<i32>>, decisions: Vec<Decision>) -> Self {
        Self {
            counts_methods: measures.methods,
            last_line: if measures.lines { last_line } else { 0 },
            counters: lines.iter().map(|_| Counter::default()).collect(),
            lines: lines.into(),
            decisions: decisions.into(),
            is_running: false.into(),
            first_runs: Mutex::default(),
        }
    }

    #[inline]
    pub fn hit(&self, counter: u32) {
        let Counter { count, has_run } = &self.counters[counter as usize];
        if self.is_running.load(Relaxed) && count.fetch_add(1, Relaxed) == 0 && !has_run.swap(true, Relaxed) {
            self.first_runs.lock().extend(self.lines[counter as usize]);
        }
    }

    pub fn count(&self, counter: u32) -> u64 {
        self.counters[counter as usize].count.load(Relaxed)
    }

    pub fn first_runs(&self) -> Vec<i32> {
        self.first_runs.lock().clone()
    }

    pub fn clear(&self) {
        self.counters.iter().for_each(|counter| counter.count.store(0, Relaxed));
        self.first_runs.lock().clear();
    }
}

//! Counting a heap's cells. They are counted as runs are handed out, so allocating one costs nothing more.

use super::heap::{CELL_SIZES, Pages};
use super::{Heap, Page};
use crate::base::Value;
use std::time::Duration;

/// The cells of one size.
#[derive(Clone, Copy, Default)]
pub struct Census {
    pub cell_size: usize,
    pub pages: usize,
    pub cells: usize,
    /// Those that the last collection kept.
    pub old: usize,
    /// Those and all that have been allocated since.
    pub live: usize,
    pub ever_allocated: usize,
}

/// One collection, for `GC::Profiler`.
#[derive(Clone, Copy)]
pub struct CollectionRecord {
    pub is_major: bool,
    pub was_asked_for: bool,
    /// The process's CPU time when it ended.
    pub cpu_time: Duration,
    pub duration: Duration,
    pub used_bytes: usize,
    pub total_bytes: usize,
    pub cells: usize,
}

impl Heap {
    pub const SIZE_CLASSES: usize = CELL_SIZES.len();

    pub(super) fn allocated_in(&self, class: usize) -> usize {
        let run = &self.runs[class];
        (self.handed_out[class].get() - (run.limit.get() - run.cursor.get())) / CELL_SIZES[class]
    }

    /// It takes constant time, unlike `census`.
    pub fn allocated_objects(&self) -> usize {
        (0..Self::SIZE_CLASSES).map(|class| self.allocated_in(class)).sum::<usize>() - self.storage_cells.get()
    }

    pub fn census(&self) -> [Census; Self::SIZE_CLASSES] {
        std::array::from_fn(|class| {
            let pages = &self.pages.borrow()[class];
            let all = || pages.iter().flat_map(Pages::all);
            let (old, ever_allocated) = (all().map(Page::marked_count).sum(), self.allocated_in(class));
            let live = old + ever_allocated - self.allocated_at_collection[class];
            Census {
                cell_size: CELL_SIZES[class],
                pages: all().count(),
                cells: all().map(Page::capacity).sum(),
                old,
                live,
                ever_allocated,
            }
        })
    }

    /// Since the last collection.
    pub fn bytes_allocated_outside(&self) -> usize {
        let in_cells =
            |class: usize| self.handed_out[class].get() - self.allocated_at_collection[class] * CELL_SIZES[class];
        self.allocated.get().saturating_sub((0..Self::SIZE_CLASSES).map(in_cells).sum())
    }

    /// Gives back what is left of each run.
    pub(super) fn end_runs(&self) {
        for (run, handed_out) in self.runs.iter().zip(&self.handed_out) {
            handed_out.update(|bytes| bytes - (run.limit.replace(run.cursor.get()) - run.cursor.get()));
        }
    }

    pub(crate) fn list_new_cells(&mut self, is_on: bool) {
        self.end_runs();
        *self.new_cells.get_mut() = is_on.then(Vec::new);
    }

    pub(crate) fn take_new_cells(&mut self) -> Vec<Value> {
        self.new_cells.get_mut().as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// While it is on, each collection adds to `collection_records`.
    pub fn record_collections(&mut self, is_on: bool) {
        self.policy.is_recording = is_on;
    }

    pub fn is_recording_collections(&self) -> bool {
        self.policy.is_recording
    }

    pub fn collection_records(&mut self) -> &mut Vec<CollectionRecord> {
        &mut self.policy.records
    }

    pub(super) fn record_collection(&mut self, duration: Duration) {
        let (census, stats) = (self.census(), self.gc_stats());
        self.policy.records.push(CollectionRecord {
            is_major: stats.was_major,
            was_asked_for: stats.was_asked_for,
            cpu_time: crate::os::read_clock(libc::CLOCK_PROCESS_CPUTIME_ID),
            duration,
            used_bytes: census.iter().map(|size| size.live * size.cell_size).sum(),
            total_bytes: census.iter().map(|size| size.cells * size.cell_size).sum(),
            cells: census.iter().map(|size| size.cells).sum(),
        });
    }
}

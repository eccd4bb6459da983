//! The heap's own part in a collection: when one is due, and what comes before and after marking.
//!
//! A minor collection keeps the mark bits, so it traces only young cells, from the roots and the remembered set. Its
//! survivors are old at once. A major one clears the bits and traces everything.

use super::heap::Pages;
use super::{CollectionRecord, Heap, Page, Tracer, is_marked};
use crate::base::Value;
use crate::os::{SMALL_CHUNK, reserve};
use std::mem::take;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Small enough to stay in cache, large enough that few temporaries are caught alive.
const MIN_NURSERY: usize = 2 << 20;
/// A heap that may be one of thousands starts with less, and doubles that each time that it fills it this quickly.
const BUSY_FILLING: Duration = Duration::from_millis(50);
const MAX_NURSERY_FOR_SURVIVORS: usize = 32 << 20;
/// Survivors are old at once, so the nursery grows until only one part in this many survives, up to a share of the old generation.
const SURVIVOR_SHARE: usize = 12;
const OLD_SHARE: usize = 3;
const MIN_OLD_LIMIT: usize = 4 << 20;
/// Under stress, one collection in this many is major.
const STRESS_MAJOR_PERIOD: u64 = 64;
/// Under stress, collections keep their pace while each rescans no more than this.
const STRESS_RESCAN: usize = 64 << 10;
/// Past that, they rescan this many bytes for each one allocated.
const STRESS_RESCAN_SHARE: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collection {
    Minor,
    Major,
}

#[derive(Clone, Copy, Default)]
pub struct GcStats {
    pub minor_count: u64,
    pub major_count: u64,
    pub old_bytes: usize,
    pub allocated_bytes: u64,
    pub time: Duration,
    /// About the last collection.
    pub was_major: bool,
    pub was_asked_for: bool,
}

impl GcStats {
    pub fn count(&self) -> u64 {
        self.minor_count + self.major_count
    }
}

/// How often to collect, and to verify, for those who test the collector. 0 is never.
struct Debugging {
    stress_period: u32,
    verify_period: u32,
}

static DEBUGGING: LazyLock<Debugging> = LazyLock::new(|| {
    let period = |variable| std::env::var(variable).ok().and_then(|period| period.parse().ok()).unwrap_or(0);
    Debugging { stress_period: period("RUTILE_GC_STRESS"), verify_period: period("RUTILE_GC_VERIFY") }
});

pub(super) struct Policy {
    /// How much may be allocated before the next collection.
    pub nursery: usize,
    /// What that is never less than.
    least_nursery: usize,
    /// When the last collection ended, while that may grow.
    last_collection: Option<Instant>,
    /// What had been allocated when it last gave back its spare memory. `None` if it never does.
    tidied_at: Option<u64>,
    old_limit: usize,
    /// Collect after this many allocations, unless it is 0.
    pub stress_period: u32,
    /// Under stress, how much to allocate first all the same, so that filling a large Array is not quadratic.
    stress_pause: usize,
    disabled: bool,
    /// Whether only the program may start a major collection.
    is_minor_only: bool,
    stats: GcStats,
    pub is_recording: bool,
    pub records: Vec<CollectionRecord>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            nursery: MIN_NURSERY,
            least_nursery: MIN_NURSERY,
            last_collection: None,
            tidied_at: None,
            old_limit: MIN_OLD_LIMIT,
            stress_period: 0,
            stress_pause: 0,
            disabled: false,
            is_minor_only: false,
            stats: GcStats::default(),
            is_recording: false,
            records: Vec::new(),
        }
    }
}

impl Heap {
    pub fn gc_stats(&self) -> GcStats {
        self.policy.stats
    }

    /// For a heap that may be one of many.
    pub(crate) fn start_small(&mut self) {
        let policy = &mut self.policy;
        (policy.least_nursery, policy.tidied_at) = (SMALL_CHUNK, Some(policy.stats.allocated_bytes));
        (policy.nursery, policy.last_collection) = (policy.nursery.min(SMALL_CHUNK), None);
    }

    /// Whether it may hold more garbage than an idle heap should.
    #[inline]
    pub(crate) fn is_untidy(&self) -> bool {
        let Policy { tidied_at, stats, disabled, stress_period, .. } = self.policy;
        !disabled && stress_period == 0 && tidied_at.is_some_and(|at| stats.allocated_bytes > at)
    }

    /// For an idle heap that has just collected.
    pub(crate) fn give_back_spare_memory(&mut self) {
        self.spare_pages.get_mut().discard_all();
        self.pages.get_mut().iter().flatten().flat_map(|pages| &pages.available).for_each(Page::discard_tail);
        self.start_small();
    }

    pub fn is_gc_stressed(&self) -> bool {
        self.policy.stress_period > 0
    }

    /// Under stress, the first safepoint after every `period` allocations collects. 0 turns it off.
    pub fn set_gc_stress(&mut self, period: u32) {
        self.policy.stress_period = period;
        self.policy.nursery = if period == 1 { 0 } else { MIN_NURSERY };
        self.end_runs();
    }

    /// Gives the previous setting.
    pub fn set_gc_disabled(&mut self, disabled: bool) -> bool {
        std::mem::replace(&mut self.policy.disabled, disabled)
    }

    pub fn allows_major_collections(&self) -> bool {
        !self.policy.is_minor_only
    }

    pub fn allow_major_collections(&mut self, is_allowed: bool) {
        self.policy.is_minor_only = !is_allowed;
    }

    pub fn needs_major_collection(&self) -> bool {
        self.policy.stats.old_bytes > self.policy.old_limit
    }

    /// The collection to run now that the heap has asked for one, and whether the old generation has outgrown its limit.
    pub(crate) fn due_collection(&self) -> Option<(Collection, bool)> {
        let Policy { stats, stress_period, stress_pause, is_minor_only, disabled, .. } = self.policy;
        let is_stressed = stress_period > 0;
        if disabled || is_stressed && self.allocated.get() < stress_pause {
            return None;
        }
        let is_outgrown = self.needs_major_collection() && !is_minor_only;
        let is_major =
            is_outgrown || is_stressed && !is_minor_only && stats.count().is_multiple_of(STRESS_MAJOR_PERIOD);
        Some((if is_major { Collection::Major } else { Collection::Minor }, is_outgrown))
    }

    /// Gives the remembered set and the tenured values, which only a minor collection needs.
    pub(crate) fn begin_collection(&mut self, major: bool, is_asked_for: bool) -> (Vec<Value>, Vec<Value>) {
        (self.policy.stats.was_major, self.policy.stats.was_asked_for) = (major, is_asked_for);
        for pages in self.pages.get_mut().iter_mut().flatten().filter(|_| major) {
            pages.used.append(&mut pages.available);
            pages.used.append(&mut pages.crowded);
            pages.used.iter().for_each(Page::clear_marks);
        }
        (take(self.remembered.get_mut()), take(self.tenured.get_mut()))
    }

    /// Frees what has not been marked. `rescanned` is how much of the old generation a minor collection had to read.
    pub(crate) fn finish_collection(&mut self, tracer: &Tracer, rescanned: usize, started: Instant) {
        let (major, is_verifying, mut reached) = (tracer.is_major(), DEBUGGING.verify_period > 0, tracer.bytes);
        if major {
            self.interned_strings.get_mut().retain(|&mut string| is_marked(string));
            reached += self.symbols.release_unmarked(tracer);
        }
        self.clear_weak_refs(major);
        self.release_dead_owners(major);
        self.plan_next(major, reached, rescanned);
        if is_verifying {
            self.pages.get_mut().iter().flatten().flat_map(|pages| &pages.used).for_each(Page::poison_unmarked);
        }
        self.sort_pages(is_verifying && !major);
        reserve::tend(major);
        self.policy.stats.time += started.elapsed();
        if self.policy.is_recording {
            self.record_collection(started.elapsed());
        }
    }

    pub(crate) fn is_verification_due(&self) -> bool {
        DEBUGGING.verify_period > 0 && self.policy.stats.count().is_multiple_of(DEBUGGING.verify_period.into())
    }

    /// Boot is spared, since it is the same in every run.
    pub(crate) fn apply_stress_setting(&mut self) {
        if DEBUGGING.stress_period > 0 {
            self.set_gc_stress(DEBUGGING.stress_period);
        }
    }

    pub(crate) fn marked_cells(&self) -> Vec<Value> {
        let pages = self.pages.borrow();
        let pages = pages.iter().flatten().flat_map(Pages::all);
        pages.flat_map(Page::marked_cells).collect()
    }

    fn release_dead_owners(&mut self, major: bool) {
        let young = self.young_owners.get_mut();
        if major {
            young.append(&mut self.old_owners);
        }
        for cell in young.drain(..) {
            if is_marked(cell) { self.old_owners.push(cell) } else { (self.release)(cell) }
        }
    }

    /// The nursery grows with the work of the last minor collection, so that rescanning a large
    /// Array or stack costs a constant per byte allocated.
    fn plan_next(&mut self, major: bool, reached: usize, rescanned: usize) {
        let policy = &mut self.policy;
        let (allocated, tenured) = (self.allocated.take(), self.tenured_bytes.take());
        policy.stats.allocated_bytes += allocated as u64;
        if major {
            policy.stats.major_count += 1;
            policy.stats.old_bytes = reached;
            policy.old_limit = MIN_OLD_LIMIT.max(reached + reached / 2);
        } else {
            policy.stats.minor_count += 1;
            // What a remembered cell grew by was allocated since the last collection.
            policy.stats.old_bytes += reached + tenured + rescanned.min(allocated);
            if policy.stress_period == 0 {
                let for_survivors =
                    (reached * SURVIVOR_SHARE).min(MAX_NURSERY_FOR_SURVIVORS).min(policy.stats.old_bytes / OLD_SHARE);
                let last = (policy.least_nursery < MIN_NURSERY).then(|| policy.last_collection.replace(Instant::now()));
                if last.flatten().is_some_and(|last| last.elapsed() < BUSY_FILLING) {
                    policy.least_nursery *= 2;
                }
                policy.nursery = policy.least_nursery.max(2 * rescanned).max(for_survivors);
            } else {
                policy.stress_pause = rescanned.saturating_sub(STRESS_RESCAN) / STRESS_RESCAN_SHARE;
            }
        }
    }

    /// If it `goes_on`, allocation continues where it was, so that a poisoned cell is not reused at once.
    fn sort_pages(&mut self, goes_on: bool) {
        self.end_runs();
        self.allocated_at_collection = std::array::from_fn(|class| self.allocated_in(class));
        let spare = self.spare_pages.get_mut();
        for (pages, run) in self.pages.get_mut().iter_mut().zip(&self.runs) {
            let Some(pages) = pages else { continue };
            let kept = usize::from(goes_on && !pages.used.is_empty());
            if kept == 0 {
                run.cursor.set(0);
            }
            run.limit.set(run.cursor.get());
            for page in pages.used.drain(..pages.used.len() - kept) {
                if page.is_empty() {
                    spare.put(page);
                } else if page.is_crowded() {
                    pages.crowded.push(page);
                } else {
                    pages.available.push(page);
                }
            }
        }
        // The old generation is about to take back what it has freed.
        let Policy { nursery, least_nursery, old_limit, stats, .. } = self.policy;
        let growth = if stats.was_asked_for { 0 } else { old_limit.saturating_sub(stats.old_bytes) };
        spare.trim((2 * nursery.max(least_nursery)).max(nursery + growth));
    }
}

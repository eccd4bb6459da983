//! When and how a collection runs.
//!
//! A minor collection keeps the mark bits, so it traces only young cells, from the roots and the
//! remembered set; survivors are old at once. A major one clears the bits and traces everything.

use super::page::Page;
use super::{Heap, Trace, Tracer, allocator, is_marked, tracer};
use crate::object::symbol::Symbols;
use crate::process::process;
use crate::{Value, Vm};
use std::cell::{Cell, RefCell};
use std::mem::take;
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant};

/// Small enough to stay in cache, large enough that few temporaries are caught alive.
const MIN_NURSERY: usize = 4 << 20;
const MAX_NURSERY_FOR_SURVIVORS: usize = 32 << 20;
const MIN_OLD_LIMIT: usize = 8 << 20;
/// Under stress, one collection in this many is major.
const STRESS_MAJOR_PERIOD: u64 = 64;
/// Under stress, collections keep their pace while each rescans no more than this.
const STRESS_RESCAN: usize = 64 << 10;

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
}

pub(super) struct Policy {
    /// How much may be allocated before the next collection.
    pub nursery: usize,
    old_limit: usize,
    /// Collect after this many allocations, unless it is 0.
    pub stress_period: u32,
    /// Under stress, how much to allocate first all the same, so that filling a large Array is not quadratic.
    stress_pause: usize,
    disabled: bool,
    stats: GcStats,
    /// The young, then the old.
    weak_refs: [RefCell<Vec<Weak<Target>>>; 2],
}

type Target = Cell<Option<Value>>;

const YOUNG: usize = 0;

impl Default for Policy {
    fn default() -> Self {
        let (stats, weak_refs) = Default::default();
        Self {
            nursery: MIN_NURSERY,
            old_limit: MIN_OLD_LIMIT,
            stress_period: 0,
            stress_pause: 0,
            disabled: false,
            stats,
            weak_refs,
        }
    }
}

/// Refers to a value without keeping it alive.
#[derive(Clone)]
pub struct WeakRef(Rc<Target>);

impl Trace for WeakRef {
    fn trace(&self, _keeps_nothing_alive: &mut Tracer) {}
}

impl WeakRef {
    pub fn get(&self, vm: &Vm) -> Option<Value> {
        self.0.get().map(|value| vm.root(value))
    }
}

impl Vm {
    pub fn weak_ref(&self, value: Value) -> WeakRef {
        let weak = WeakRef(Rc::new(Cell::new(Some(value))));
        if value.is_heap() || value.as_sym().is_some_and(|name| !name.is_pinned()) {
            self.heap.policy.weak_refs[YOUNG].borrow_mut().push(Rc::downgrade(&weak.0));
        }
        weak
    }

    pub fn gc_stats(&self) -> GcStats {
        self.heap.policy.stats
    }

    pub fn is_gc_stressed(&self) -> bool {
        self.heap.policy.stress_period > 0
    }

    /// Under stress, the first safepoint after every `period` allocations collects. 0 turns it off.
    pub fn set_gc_stress(&mut self, period: u32) {
        self.heap.policy.stress_period = period;
        self.heap.policy.nursery = if period == 1 { 0 } else { MIN_NURSERY };
        self.heap.runs.iter().for_each(|run| run.limit.set(run.cursor.get()));
    }

    /// Gives the previous setting.
    pub fn set_gc_disabled(&mut self, disabled: bool) -> bool {
        std::mem::replace(&mut self.heap.policy.disabled, disabled)
    }

    /// Every live cell, internal ones included.
    pub fn all_objects(&mut self) -> Vec<Value> {
        self.collect(Collection::Major);
        self.heap.marked_cells().into_iter().map(|cell| self.root(cell)).collect()
    }

    pub(crate) fn collect_as_needed(&mut self) {
        let Policy { stats, stress_period, stress_pause, old_limit, disabled, .. } = self.heap.policy;
        let major_turn = stress_period > 0 && (stats.minor_count + stats.major_count) % STRESS_MAJOR_PERIOD == 0;
        if disabled || stress_period > 0 && self.heap.allocated.get() < stress_pause {
            return;
        }
        let is_outgrown = stats.old_bytes > old_limit;
        self.collect(if major_turn || is_outgrown { Collection::Major } else { Collection::Minor });
        if is_outgrown {
            allocator::return_freed_memory();
        }
    }

    pub fn collect(&mut self, collection: Collection) {
        let started = Instant::now();
        let major = collection == Collection::Major;
        if major {
            self.discard_inexact_image();
        }
        let mut tracer = if major { Tracer::major(self.classes.id_limit()) } else { Tracer::default() };
        let remembered = take(self.heap.remembered.get_mut());
        let tenured = take(self.heap.tenured.get_mut());
        if major {
            for pages in self.heap.pages.get_mut() {
                pages.used.append(&mut pages.available);
                pages.used.append(&mut pages.crowded);
                pages.used.iter().for_each(Page::clear_marks);
            }
            self.trace_permanent_classes(&mut tracer);
            self.trace_compilations(&mut tracer);
        } else {
            remembered.into_iter().for_each(|cell| tracer.scan(self, cell));
        }
        self.trace_roots(&mut tracer);
        let rescanned = if major { 0 } else { take(&mut tracer.bytes) };
        if !major {
            tracer.mark_all(&tenured);
        }
        tracer.drain(self);
        if major {
            self.trace_caches(&mut tracer);
        }
        let GcStats { minor_count, major_count, .. } = self.heap.policy.stats;
        let verify_period = process().gc_verify_period;
        if !major && verify_period > 0 && (minor_count + major_count) % u64::from(verify_period) == 0 {
            self.verify_marks();
        }

        self.prune_weak_tables(major.then_some(&tracer));
        if major {
            tracer.bytes += self.symbols.release_unmarked(&tracer);
        }
        self.heap.clear_weak_refs(major, &self.symbols);
        self.heap.release_dead_owners(major);
        self.heap.plan_next(major, tracer.bytes, rescanned);
        if verify_period > 0 {
            self.heap.poison_dead_cells();
        }
        self.heap.sort_pages(verify_period > 0 && !major);
        self.tend_reserve(collection);
        self.heap.policy.stats.time += started.elapsed();
        self.observe_collection(started.elapsed(), major);
    }
}

impl Heap {
    fn clear_weak_refs(&mut self, major: bool, symbols: &Symbols) {
        let is_alive = |target: Value| target.as_sym().map_or_else(|| is_marked(target), |name| symbols.has(name));
        let [young, old] = self.policy.weak_refs.each_mut().map(RefCell::get_mut);
        if major {
            young.append(old);
        }
        for weak in take(young) {
            match weak.upgrade() {
                Some(target) if target.get().is_some_and(is_alive) => old.push(weak),
                Some(target) => target.set(None),
                None => {}
            }
        }
    }

    fn release_dead_owners(&mut self, major: bool) {
        let young = self.young_owners.get_mut();
        if major {
            young.append(&mut self.old_owners);
        }
        for cell in young.drain(..) {
            if is_marked(cell) { self.old_owners.push(cell) } else { tracer::release(cell) }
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
                let for_survivors = (reached * 4).min(MAX_NURSERY_FOR_SURVIVORS).min(policy.stats.old_bytes / 4);
                policy.nursery = MIN_NURSERY.max(rescanned).max(for_survivors);
            } else {
                policy.stress_pause = rescanned.saturating_sub(STRESS_RESCAN) / 64;
            }
        }
    }

    /// If it `goes_on`, allocation continues where it was, so that a poisoned cell is not reused at once.
    fn sort_pages(&mut self, goes_on: bool) {
        let spare = self.spare_pages.get_mut();
        for (pages, run) in self.pages.get_mut().iter_mut().zip(&self.runs) {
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
        spare.trim(2 * self.policy.nursery.max(MIN_NURSERY));
    }
}

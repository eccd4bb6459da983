//! A collection: finding the roots, tracing each kind of cell, and pruning the weak tables.

use super::Vm;
use crate::base::{Age, ClassId, Kind, Value, flags};
use crate::code::Env;
use crate::gc::{Collection, RegionCensus, Trace, Tracer, is_marked};
use crate::object::{Array, Str};
use crate::os::return_collected_memory;
use std::mem::take;
use std::time::Instant;

impl Vm {
    pub(crate) fn collect_as_needed(&mut self) {
        let Some((collection, is_outgrown)) = self.due_collection() else { return };
        self.run_collection(collection, false);
        if is_outgrown {
            return_collected_memory();
        }
    }

    pub fn collect(&mut self, collection: Collection) {
        self.run_collection(collection, true);
    }

    fn run_collection(&mut self, collection: Collection, is_asked_for: bool) {
        self.charge_allocations();
        let (started, major) = (Instant::now(), collection == Collection::Major);
        if major {
            self.discard_inexact_image();
        }
        let _census = major.then(RegionCensus::begin);
        let guest = self.guest.clone();
        guest.iter().for_each(|guest| guest.begin_collection(self, self.occupancy_with_regions(major)));
        let (remembered, tenured) = self.begin_collection(major, is_asked_for);
        let (tracer, rescanned) = if major { (self.mark_all(), 0) } else { self.mark_young(&remembered, &tenured) };
        if !major && self.is_verification_due() {
            self.verify_marks();
        }
        let _released_regions = major.then(|| self.release_unmet_regions(&tracer));
        guest.iter().for_each(|guest| guest.prune(is_marked));
        self.ivars.prune(major);
        self.tracing.allocations.prune(major);
        self.queue_finalizers(major);
        if major && self.classes.free_unmarked(&tracer) {
            self.discard_image();
        }
        self.finish_collection(&tracer, rescanned, started);
        guest.iter().for_each(|guest| self.without_frames(|vm| guest.end_collection(vm)));
        self.observe_collection(started.elapsed(), major);
    }

    /// Every live cell, internal ones included.
    pub fn all_objects(&mut self) -> Vec<Value> {
        self.collect(Collection::Major);
        self.marked_cells().into_iter().map(|cell| self.root(cell)).collect()
    }

    /// Also gives how many bytes of old cells and stacks it had to read.
    fn mark_young(&mut self, remembered: &[Value], tenured: &[Value]) -> (Tracer, usize) {
        let mut tracer = Tracer::default();
        remembered.iter().for_each(|&cell| self.scan(cell, &mut tracer));
        self.trace_roots(&mut tracer);
        let rescanned = take(&mut tracer.bytes);
        tracer.mark_all(tenured);
        self.drain(&mut tracer);
        (tracer, rescanned)
    }

    fn mark_all(&mut self) -> Tracer {
        let mut tracer = Tracer::major(self.classes.id_limit());
        self.trace_permanent(&mut tracer);
        self.install_finished_code();
        self.caches.machine_code.get_mut().trace_requests(&mut tracer);
        self.trace_roots(&mut tracer);
        self.drain(&mut tracer);

        // A live unit keeps the methods that it has called, and so perhaps further units.
        self.caches.units.trace_symbol_callers(&mut tracer);
        let mut unreached = self.caches.units.all();
        while self.caches.trace_reached_units(&mut unreached, &mut tracer) {
            self.drain(&mut tracer);
        }
        self.caches.forget_unmarked(&unreached, &tracer);
        tracer
    }

    pub(super) fn trace_permanent(&self, tracer: &mut Tracer) {
        self.classes.trace_permanent(tracer);
        self.trace_region_classes(tracer);
        if let Some(seed) = self.seed() {
            seed.each_kept(&mut |value| value.trace(tracer));
        }
    }

    pub(super) fn trace_class(&self, class: ClassId, tracer: &mut Tracer) {
        self.classes.trace(class, tracer, |code| self.caches.units.existing(code).into());
    }

    pub(super) fn trace_roots(&mut self, tracer: &mut Tracer) {
        if self.stack.shrink() {
            self.caches.start_epoch();
        }
        self.stack.trace(tracer);
        tracer.count(self.stack.size());
        tracer.mark_all(self.heap.roots.values());
        tracer.mark_all(&[self.main, self.family]);
        self.globals.trace(tracer);
        self.caches.units.trace(tracer);
        self.scheduler.trace(tracer);
        self.tracing.trace(tracer);
        self.guest.iter().for_each(|guest| guest.trace(tracer));
    }

    fn drain(&self, tracer: &mut Tracer) {
        tracer.long_arrays.get_or_insert_default();
        loop {
            while let Some(cell) = tracer.pending.pop() {
                self.scan(cell, tracer);
            }
            if !Array::trace_next_part(tracer) {
                let Some(class) = tracer.pending_classes.pop() else { return };
                self.trace_class(class, tracer);
            }
        }
    }

    #[inline(always)]
    pub(super) fn scan(&self, cell: Value, tracer: &mut Tracer) {
        cell.header().age.set(Age::Old);
        self.trace_contents(cell, tracer);
    }

    #[inline(always)]
    pub(super) fn trace_contents(&self, cell: Value, tracer: &mut Tracer) {
        let header = cell.header();
        tracer.mark_class(header.class.get());
        if header.has(flags::SIDE) {
            self.ivars.trace_aside(cell, tracer);
        }
        match header.kind {
            Kind::Object => cell.slots().iter().for_each(|slot| tracer.mark_value(slot.get())),
            Kind::Class => tracer.mark_class(ClassId(header.extra.get())),
            Kind::String | Kind::MovedString => Str(cell).trace_bytes(tracer),
            Kind::Array | Kind::MovedArray => Array(cell).trace_items(tracer),
            Kind::Env => Env(cell).trace_scope(tracer),
            Kind::Poisoned => panic!("use of a freed cell"),
            _ => {
                if let Some(payload) = cell.payload_type() {
                    (payload.trace)(cell, tracer);
                }
            }
        }
    }
}

/// Frees what a dead cell owns outside the heap.
pub(super) fn release(cell: Value) {
    match cell.kind() {
        Kind::String | Kind::MovedString => Str(cell).release(),
        Kind::Array | Kind::MovedArray => Array(cell).release(),
        Kind::Env => Env(cell).release(),
        _ => {
            if let Some(payload) = cell.payload_type() {
                (payload.release)(cell);
            }
        }
    }
}

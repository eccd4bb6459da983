//! The collector's figures, under the names that CRuby gives them. A slot is a cell, and all are those of the current heap.

use rutile_vm::prelude::*;
use rutile_vm::{Census, CollectionRecord};
use std::cell::OnceCell;

/// How to read one figure. Those that need a census take time in proportion to the heap.
type Figure = (&'static str, fn(&Survey) -> usize);

/// The heap, and its census once a figure has needed that.
struct Survey<'vm> {
    vm: &'vm Vm,
    census: OnceCell<Vec<Census>>,
}

impl<'vm> Survey<'vm> {
    fn of(vm: &'vm Vm) -> Self {
        Self { vm, census: OnceCell::new() }
    }

    fn total(&self, read: fn(&Census) -> usize) -> usize {
        self.census.get_or_init(|| self.vm.census().into()).iter().map(read).sum()
    }
}

const FIGURES: [Figure; 17] = [
    ("count", |heap| heap.vm.gc_stats().count() as usize),
    ("heap_allocated_pages", |heap| heap.total(|size| size.pages)),
    ("heap_available_slots", |heap| heap.total(|size| size.cells)),
    ("heap_live_slots", |heap| heap.total(|size| size.live)),
    ("heap_free_slots", |heap| heap.total(|size| size.cells - size.live)),
    ("heap_marked_slots", |heap| heap.total(|size| size.old)),
    ("heap_eden_pages", |heap| heap.total(|size| size.pages)),
    ("total_allocated_objects", |heap| heap.vm.allocated_objects()),
    ("total_freed_objects", |heap| heap.total(|size| size.ever_allocated - size.live)),
    ("malloc_increase_bytes", |heap| heap.vm.bytes_allocated_outside()),
    ("minor_gc_count", |heap| heap.vm.gc_stats().minor_count as usize),
    ("major_gc_count", |heap| heap.vm.gc_stats().major_count as usize),
    // No object ever moves.
    ("compact_count", |_| 0),
    ("total_moved_objects", |_| 0),
    ("old_objects", |heap| heap.total(|size| size.old)),
    ("old_bytes", |heap| heap.vm.gc_stats().old_bytes),
    ("total_allocated_bytes", |heap| heap.vm.gc_stats().allocated_bytes as usize),
];

pub fn define(boot: &mut Boot) {
    boot.primitive("gc_statistics", 0, |vm, _| {
        let heap = Survey::of(vm);
        Ok(table(vm, FIGURES.map(|(name, read)| (name, read(&heap).into()))))
    })
    .primitive("gc_statistic", 1, |vm, call| {
        let figure =
            FIGURES.iter().find(|(name, _)| call[0].as_sym().as_ref().map(Sym::bytes) == Some(name.as_bytes()));
        Ok(figure.map(|(_, read)| read(&Survey::of(vm))).into())
    })
    .primitive("gc_size_classes", 0, |vm, _| Ok(vm.array(&vm.census().map(|size| size_class(vm, size))).into()))
    .primitive("gc_latest", 0, |vm, _| {
        let stats = vm.gc_stats();
        Ok(vm.array(&[stats.was_major, stats.was_asked_for, vm.needs_major_collection()].map(Value::from)).into())
    })
    .primitive("gc_allows_major", 0..=1, |vm, call| {
        call.get(0).into_iter().for_each(|setting| vm.allow_major_collections(setting.is_truthy()));
        Ok(vm.allows_major_collections().into())
    })
    .primitive("gc_recording", 0..=1, |vm, call| {
        call.get(0).into_iter().for_each(|setting| vm.record_collections(setting.is_truthy()));
        Ok(vm.is_recording_collections().into())
    })
    .primitive("gc_records", 0, |vm, _| {
        let records = vm.collection_records().clone();
        Ok(vm.array(&records.into_iter().map(|record| collection(vm, record)).collect::<Vec<_>>()).into())
    })
    .primitive("gc_clear_records", 0, |vm, _| {
        vm.collection_records().clear();
        Ok(Value::NIL)
    });
}

fn table<const N: usize>(vm: &Vm, figures: [(&str, Value); N]) -> Value {
    let table = vm.hash();
    figures.into_iter().for_each(|(name, figure)| table.insert_distinct(vm, Sym::new(name).into(), figure));
    table.into()
}

fn size_class(vm: &Vm, size: Census) -> Value {
    let figures = [
        ("slot_size", size.cell_size),
        ("heap_live_slots", size.live),
        ("heap_free_slots", size.cells - size.live),
        ("heap_eden_pages", size.pages),
        ("heap_eden_slots", size.cells),
        ("total_allocated_objects", size.ever_allocated),
        ("total_freed_objects", size.ever_allocated - size.live),
    ];
    table(vm, figures.map(|(name, figure)| (name, figure.into())))
}

fn collection(vm: &Vm, record: CollectionRecord) -> Value {
    let figures = [
        ("GC_FLAGS", vm.array(&[record.is_major.into(), record.was_asked_for.into()]).into()),
        ("GC_TIME", vm.float(record.duration.as_secs_f64())),
        ("GC_INVOKE_TIME", vm.float(record.cpu_time.saturating_sub(record.duration).as_secs_f64())),
        ("HEAP_USE_SIZE", record.used_bytes.into()),
        ("HEAP_TOTAL_SIZE", record.total_bytes.into()),
        ("HEAP_TOTAL_OBJECTS", record.cells.into()),
        ("MOVED_OBJECTS", 0usize.into()),
        ("GC_IS_MARKED", Value::TRUE),
    ];
    table(vm, figures)
}

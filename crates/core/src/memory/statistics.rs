//! The collector's figures, under the names that CRuby gives them. A slot is a cell, and all are those of the current heap.

use rutile_vm::prelude::*;
use rutile_vm::{Census, CollectionRecord};

/// How to read one figure. Those that need a census take time in proportion to the heap.
type Figure = (&'static str, fn(&Vm) -> usize);

const FIGURES: [Figure; 17] = [
    ("count", |vm| vm.gc_stats().count() as usize),
    ("heap_allocated_pages", |vm| total(vm, |size| size.pages)),
    ("heap_available_slots", |vm| total(vm, |size| size.cells)),
    ("heap_live_slots", |vm| total(vm, |size| size.live)),
    ("heap_free_slots", |vm| total(vm, |size| size.cells - size.live)),
    ("heap_marked_slots", |vm| total(vm, |size| size.old)),
    ("heap_eden_pages", |vm| total(vm, |size| size.pages)),
    ("total_allocated_objects", |vm| vm.allocated_objects()),
    ("total_freed_objects", |vm| total(vm, |size| size.ever_allocated - size.live)),
    ("malloc_increase_bytes", |vm| vm.bytes_allocated_outside()),
    ("minor_gc_count", |vm| vm.gc_stats().minor_count as usize),
    ("major_gc_count", |vm| vm.gc_stats().major_count as usize),
    // No object ever moves.
    ("compact_count", |_| 0),
    ("total_moved_objects", |_| 0),
    ("old_objects", |vm| total(vm, |size| size.old)),
    ("old_bytes", |vm| vm.gc_stats().old_bytes),
    ("total_allocated_bytes", |vm| vm.gc_stats().allocated_bytes as usize),
];

pub fn define(boot: &mut Boot) {
    boot.primitive("gc_statistics", 0, |vm, _| Ok(table(vm, FIGURES.map(|(name, read)| (name, read(vm).into())))))
        .primitive("gc_statistic", 1, |vm, call| {
            let figure =
                FIGURES.iter().find(|(name, _)| call[0].as_sym().as_ref().map(Sym::bytes) == Some(name.as_bytes()));
            Ok(figure.map(|(_, read)| read(vm)).into())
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

fn total(vm: &Vm, read: fn(&Census) -> usize) -> usize {
    vm.census().iter().map(read).sum()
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

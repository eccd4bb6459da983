//! Cells that hold what has outgrown a String, an Array or a Hash. Unlike the allocator's memory, one is made by bumping
//! a pointer and needs no freeing.

use super::{Heap, MAX_CELL, Tracer, cell_size};
use crate::base::{ClassId, HEADER_SIZE, Header, Kind, Value};

pub(crate) const MAX_STORAGE: usize = MAX_CELL - HEADER_SIZE;

/// Unwritten memory, which lives as long as its owner marks it.
pub(crate) struct Storage<T> {
    pub start: *mut T,
    pub capacity: usize,
}

impl Heap {
    /// Room for at least `count` items of `owner`, unless that is too much for a cell.
    #[inline(always)]
    pub(crate) fn allocate_storage<T>(&self, owner: Value, count: usize) -> Option<Storage<T>> {
        (count <= MAX_STORAGE / size_of::<T>()).then(|| {
            let size = cell_size(HEADER_SIZE + (count * size_of::<T>()).max(1));
            let cell = self.allocate_cell(size, Header::new(ClassId::INTERNAL, Kind::Storage));
            self.storage_cells.update(|cells| cells + 1);
            self.remember(owner);
            Storage { start: cell.contents(), capacity: (size - HEADER_SIZE) / size_of::<T>() }
        })
    }
}

impl Tracer {
    #[inline(always)]
    pub(crate) fn mark_storage<T>(&mut self, start: *mut T) {
        self.mark_value(Value::from_bits((start as usize - HEADER_SIZE) as u64));
    }
}

//! The vector of a Hash's entries, which lies in `Storage` while it is short.

use crate::base::Value;
use crate::gc::{Heap, MAX_STORAGE, Storage, Trace, Tracer};
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

const MAX_IN_CELL: usize = MAX_STORAGE / size_of::<Entry>();

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub hash: u64,
    /// `UNSET` once removed.
    pub key: Value,
    pub value: Value,
}

pub(super) struct Entries {
    start: *mut Entry,
    len: u32,
    capacity: u32,
}

impl Default for Entries {
    #[inline(always)]
    fn default() -> Self {
        Self { start: NonNull::dangling().as_ptr(), len: 0, capacity: 0 }
    }
}

impl Entries {
    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.capacity as usize
    }

    /// The bytes that it has from the allocator.
    #[inline(always)]
    pub fn outside_size(&self) -> usize {
        if self.capacity() > MAX_IN_CELL { self.capacity() * size_of::<Entry>() } else { 0 }
    }

    /// `owner` is the Hash, and `capacity` more than it has.
    #[inline]
    pub fn grow(&mut self, heap: &Heap, owner: Value, capacity: usize) {
        let Some(Storage { start, capacity }) = heap.allocate_storage::<Entry>(owner, capacity) else {
            return self.grow_outside(heap, owner, capacity);
        };
        if !self.is_empty() {
            // SAFETY: the storage is new, and has room for them.
            unsafe { start.copy_from_nonoverlapping(self.start, self.len()) };
        }
        (self.start, self.capacity) = (start, capacity as u32);
    }

    fn grow_outside(&mut self, heap: &Heap, owner: Value, capacity: usize) {
        let size = self.outside_size();
        let mut entries = ManuallyDrop::new(self.take_outside().unwrap_or_default());
        let len = entries.len();
        entries.reserve_exact(capacity - len);
        entries.extend_from_slice(self);
        let capacity = u32::try_from(entries.capacity()).expect("memory ends first");
        (self.start, self.len, self.capacity) = (entries.as_mut_ptr(), entries.len() as u32, capacity);
        heap.register_owner(owner);
        heap.count_allocation(self.outside_size() - size);
    }

    /// If the entries are the allocator's, it gives them up.
    #[inline]
    fn take_outside(&mut self) -> Option<Vec<Entry>> {
        (self.outside_size() > 0).then(|| {
            let taken = ManuallyDrop::new(std::mem::take(self));
            // SAFETY: `grow_outside` took these from a vector.
            unsafe { Vec::from_raw_parts(taken.start, taken.len(), taken.capacity()) }
        })
    }

    /// There must be room.
    #[inline(always)]
    pub fn append(&mut self, entries: &[Entry]) {
        assert!(self.len() + entries.len() <= self.capacity());
        // SAFETY: there is room, and they are borrowed from elsewhere.
        unsafe { self.start.add(self.len()).copy_from_nonoverlapping(entries.as_ptr(), entries.len()) };
        self.len += entries.len() as u32;
    }

    pub fn close_gaps(&mut self) {
        let mut kept = 0;
        for at in 0..self.len() {
            self[kept] = self[at];
            kept += usize::from(self[at].key != Value::UNSET);
        }
        self.len = kept as u32;
    }
}

impl Deref for Entries {
    type Target = [Entry];

    #[inline(always)]
    fn deref(&self) -> &[Entry] {
        // SAFETY: the first `len` are written.
        unsafe { std::slice::from_raw_parts(self.start, self.len as usize) }
    }
}

impl DerefMut for Entries {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Entry] {
        // SAFETY: as in `deref`, and no other Hash has them.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len as usize) }
    }
}

impl Drop for Entries {
    #[inline]
    fn drop(&mut self) {
        self.take_outside();
    }
}

impl Trace for Entries {
    fn trace(&self, tracer: &mut Tracer) {
        if (1..=MAX_IN_CELL).contains(&self.capacity()) {
            tracer.mark_storage(self.start);
        }
        for entry in self.iter() {
            tracer.mark_value(entry.key);
            tracer.mark_value(entry.value);
        }
    }
}

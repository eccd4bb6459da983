//! Arrays: inline when short, otherwise a window into a buffer, so that both ends change in O(1).
//! A large slice or copy shares the buffer until either side is written.

use super::handle;
use crate::base::{Age, ClassId, HEADER_SIZE, Header, Kind, Value};
use crate::gc::{Heap, MAX_STORAGE, Storage, Tracer, cell_size};
use crate::os::reserve;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Range;

handle!(Array, Array, as_array);

#[repr(C)]
struct Layout {
    items: Cell<*mut Value>,
    len: Cell<usize>,
    /// Counted from `items`; 0 while the items are shared.
    capacity: Cell<usize>,
    /// The start of its `BUFFER`, or the hidden Array that holds what is `SHARED`. Otherwise the inline items begin here.
    buffer: Cell<*mut Value>,
}

impl Layout {
    #[inline(always)]
    fn set(&self, items: *mut Value, len: usize, capacity: usize, buffer: *mut Value) {
        self.items.set(items);
        self.len.set(len);
        self.capacity.set(capacity);
        self.buffer.set(buffer);
    }
}

const BUFFER: u8 = 16;
const SHARED: u8 = 32;
/// Its `BUFFER` is `Storage`, and not the allocator's.
const IN_CELL: u8 = 64;
/// Fewer items than this are quicker to copy than to share.
const MIN_SHARED: usize = 256;
const _: () = assert!(MIN_SHARED * size_of::<Value>() > MAX_STORAGE, "a holder takes over only the allocator's memory");
const FIXED_SIZE: usize = HEADER_SIZE + size_of::<Layout>() - size_of::<Value>();
const MIN_INLINE: usize = 3;
const MAX_INLINE: usize = 15;
const TRACED_AT_ONCE: usize = 1024;

/// For compiled code.
pub mod offsets {
    use super::*;
    use std::mem::offset_of;

    pub const ITEMS: i32 = (HEADER_SIZE + offset_of!(Layout, items)) as i32;
    pub const LEN: i32 = (HEADER_SIZE + offset_of!(Layout, len)) as i32;
    pub const CAPACITY: i32 = (HEADER_SIZE + offset_of!(Layout, capacity)) as i32;
    pub const INLINE_ITEMS: i32 = FIXED_SIZE as i32;
    pub const MIN_INLINE: usize = super::MIN_INLINE;
    pub const MAX_INLINE: usize = super::MAX_INLINE;
    /// The flag of an Array whose items must not be written.
    pub const SHARED: u8 = super::SHARED;
}

impl Heap {
    #[inline]
    pub fn array(&self, items: &[Value]) -> Array {
        let array = self.array_with_capacity(items.len());
        // SAFETY: the new array has room for the items, and cannot overlap them.
        unsafe { array.layout().items.get().copy_from_nonoverlapping(items.as_ptr(), items.len()) };
        array.layout().len.set(items.len());
        array
    }

    /// Of at most `len` items, with no copy in between.
    #[inline]
    pub fn array_from(&self, len: usize, items: impl IntoIterator<Item = Value>) -> Array {
        let array = self.array_with_capacity(len);
        if len > MAX_INLINE {
            items.into_iter().take(len).for_each(|item| array.append(self, item));
            return array;
        }
        for (index, item) in items.into_iter().take(len).enumerate() {
            // SAFETY: the new array has room for `len` items. It is young, since nothing can collect meanwhile.
            unsafe { array.layout().items.get().add(index).write(item) };
            array.layout().len.set(index + 1);
        }
        array
    }

    #[inline]
    pub fn array_with_capacity(&self, capacity: usize) -> Array {
        let inline = if capacity > MAX_INLINE { MIN_INLINE } else { capacity.max(MIN_INLINE) };
        let size = cell_size(FIXED_SIZE + inline * size_of::<Value>());
        let array = Array(self.allocate_cell(size, Header::new(ClassId::ARRAY, Kind::Array)));
        let layout = array.0.contents::<Layout>();
        // SAFETY: the cell has room for the layout, and for this many items from its last field on.
        unsafe {
            let items = Cell::new((&raw mut (*layout).buffer).cast());
            let capacity = Cell::new((size - FIXED_SIZE) / size_of::<Value>());
            layout.write(Layout { items, len: Cell::new(0), capacity, buffer: Cell::default() });
        }
        if capacity > MAX_INLINE {
            array.move_to_buffer(self, 0, capacity);
        }
        self.root(array.0);
        array
    }

    /// An empty instance of Array or a subclass.
    #[inline]
    pub fn array_of(&self, class: ClassId, capacity: usize) -> Array {
        let array = self.array_with_capacity(capacity);
        array.0.header().class.set(class);
        array
    }
}

impl Array {
    #[inline(always)]
    fn layout(&self) -> &Layout {
        // SAFETY: an Array cell holds a layout.
        unsafe { &*self.0.contents() }
    }

    /// Not rooted, and valid only until the array changes.
    #[inline(always)]
    pub(crate) fn items(&self) -> &[Value] {
        // SAFETY: the first `len` items are initialised.
        unsafe { std::slice::from_raw_parts(self.layout().items.get(), self.layout().len.get()) }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.layout().len.get()
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn get(self, heap: &Heap, index: usize) -> Option<Value> {
        self.items().get(index).map(|&item| heap.root(item))
    }

    #[inline(always)]
    pub fn at(self, heap: &Heap, index: usize) -> Value {
        self.get(heap, index).unwrap_or(Value::NIL)
    }

    /// The item, if it is a small Integer. A loop over these is quick, since it roots nothing.
    #[inline(always)]
    pub fn int_at(self, index: usize) -> Option<i64> {
        self.items().get(index)?.as_int()
    }

    /// Its items at the Integers in `indices`, and nil for any other.
    pub fn pick(self, heap: &Heap, indices: Array) -> Array {
        let item = |index: &Value| Some(*self.items().get(index.as_int()? as usize)?);
        heap.array_from(indices.len(), indices.items().iter().map(|index| item(index).unwrap_or(Value::NIL)))
    }

    /// Whether both hold the very same objects.
    pub fn has_same_items(self, other: Array) -> bool {
        let difference = |bits: u64, (left, right): (&Value, &Value)| bits | (left.bits() ^ right.bits());
        // With no early exit, the loop is vectorised.
        self.len() == other.len() && self.items().iter().zip(other.items()).fold(0, difference) == 0
    }

    pub fn to_vec(self, heap: &Heap) -> Vec<Value> {
        heap.root_all(self.items());
        self.items().to_vec()
    }

    pub fn slice(self, heap: &Heap, range: Range<usize>) -> Array {
        let end = range.end.min(self.len());
        let items = &self.items()[range.start.min(end)..end];
        // A small part is copied, so that it neither keeps a large buffer alive nor makes the next write copy that.
        if items.len() < MIN_SHARED || items.len() < self.len() / 2 {
            return heap.array(items);
        }
        let slice = heap.array(&[]);
        slice.share(items, self.holder(heap));
        slice
    }

    /// The hidden Array that owns the items, which takes the buffer over if there is none yet. One that heaps share
    /// never changes, and so serves itself.
    fn holder(self, heap: &Heap) -> Array {
        if self.0.is_shared() {
            return self;
        }
        if !self.0.header().has(SHARED) {
            let holder = heap.array_of(ClassId::INTERNAL, 0);
            let Layout { items, len, capacity, buffer } = self.layout();
            holder.layout().set(items.get(), len.get(), capacity.get(), buffer.get());
            holder.0.header().set(BUFFER, true);
            heap.register_owner(holder.0);
            self.share(holder.items(), holder);
            heap.remember(self.0);
        }
        Array(Value::from_bits(self.layout().buffer.get() as u64))
    }

    fn share(self, items: &[Value], holder: Array) {
        self.layout().set(items.as_ptr().cast_mut(), items.len(), 0, holder.0.bits() as *mut Value);
        self.0.header().set(BUFFER | IN_CELL, false);
        self.0.header().set(SHARED, true);
    }

    pub fn dup(self, heap: &Heap) -> Array {
        self.slice(heap, 0..self.len())
    }

    /// Whether there is memory for one more item.
    #[inline(always)]
    pub(crate) fn can_grow(self) -> bool {
        self.len() < self.layout().capacity.get() || reserve::has_room_for(self.len() * size_of::<Value>())
    }

    /// Pushes with no frozen check, for an array that is still being built.
    #[inline(always)]
    pub fn append(self, heap: &Heap, item: Value) {
        if self.len() >= self.layout().capacity.get() {
            self.move_to_buffer(heap, 0, (self.len() * 2).max(8));
        }
        // SAFETY: there is room, and shared items have none.
        unsafe { self.layout().items.get().add(self.len()).write(item) };
        self.layout().len.update(|len| len + 1);
        heap.barrier(self.0, item);
    }

    #[inline(always)]
    pub(crate) fn overwrite(self, heap: &Heap, index: usize, item: Value) {
        assert!(index < self.len());
        if self.0.header().has(SHARED) {
            self.move_to_buffer(heap, 0, self.len());
        }
        // SAFETY: in bounds, as just checked.
        unsafe { self.layout().items.get().add(index).write(item) };
        heap.barrier(self.0, item);
    }

    #[inline]
    pub(crate) fn permute_unchecked(self, heap: &Heap, change: impl FnOnce(&mut [Value])) {
        if self.0.header().has(SHARED) {
            self.move_to_buffer(heap, 0, self.len());
            heap.remember(self.0);
        }
        // SAFETY: the items are its own, and `change` has no heap through which to reach them otherwise.
        change(unsafe { std::slice::from_raw_parts_mut(self.layout().items.get(), self.len()) });
    }

    #[inline]
    pub(crate) fn shorten(self, len: usize) {
        self.layout().len.set(len.min(self.len()));
    }

    /// Gives back a buffer that is mostly empty.
    #[inline]
    pub(crate) fn trim_buffer(self, heap: &Heap) {
        if self.layout().capacity.get() > MAX_STORAGE / size_of::<Value>()
            && self.len() < self.layout().capacity.get() / 8
        {
            self.move_to_buffer(heap, 0, self.len() * 2);
        }
    }

    /// Replaces `removed` items from `start` on, first padding with nil up to `start`. `None` if memory is short.
    pub(crate) fn splice_unchecked(self, heap: &Heap, start: usize, removed: usize, inserted: &[Value]) -> Option<()> {
        let len = self.len();
        let removed = removed.min(len.saturating_sub(start));
        let tail = len.saturating_sub(start + removed);
        let new_len = start + inserted.len() + tail;
        if start == 0 && inserted.is_empty() && self.0.header().has(SHARED) {
            self.layout().items.set(self.layout().items.get().wrapping_add(removed));
        } else if start == 0 && self.0.header().has(BUFFER) && (tail > MAX_INLINE || (tail > 0 && inserted.is_empty()))
        {
            self.move_front(heap, removed, inserted.len());
        } else {
            if new_len.max(len) > self.layout().capacity.get() {
                reserve::has_room_for(new_len * size_of::<Value>()).then_some(())?;
                self.move_to_buffer(heap, 0, if new_len > len { new_len.max(len * 2) } else { len });
            }
            let items = self.layout().items.get();
            // SAFETY: the capacity covers both the old and the new length.
            unsafe {
                (len..start).for_each(|index| items.add(index).write(Value::NIL));
                items.add(start + inserted.len()).copy_from(items.add(start + removed), tail);
            }
        }
        // SAFETY: the gap was just made, and no caller's slice points into this array.
        unsafe { self.layout().items.get().add(start).copy_from_nonoverlapping(inserted.as_ptr(), inserted.len()) };
        self.layout().len.set(new_len);
        // One young item has the whole Array remembered.
        if self.0.header().age.get() == Age::Old {
            let is_young = |item: &&Value| item.is_heap() && item.header().age.get() == Age::Young;
            inserted.iter().rfind(is_young).into_iter().for_each(|&item| heap.barrier(self.0, item));
        }
        Some(())
    }

    /// Drops `removed` items from the front and leaves a gap of `added` there, moving only the window.
    fn move_front(self, heap: &Heap, removed: usize, added: usize) {
        if self.headroom() + removed < added {
            self.move_to_buffer(heap, added + self.len() / 2, self.len() + self.len() / 4);
        }
        let layout = self.layout();
        layout.items.update(|items| items.wrapping_add(removed).wrapping_sub(added));
        layout.capacity.update(|capacity| capacity - removed + added);
    }

    fn headroom(self) -> usize {
        let owner = self.0.header().has(BUFFER);
        if owner {
            (self.layout().items.get() as usize - self.layout().buffer.get() as usize) / size_of::<Value>()
        } else {
            0
        }
    }

    #[inline(never)]
    fn move_to_buffer(self, heap: &Heap, headroom: usize, capacity: usize) {
        let in_cell = heap.allocate_storage(self.0, headroom + capacity);
        let is_in_cell = in_cell.is_some();
        let buffer = in_cell.unwrap_or_else(|| {
            let mut buffer = ManuallyDrop::new(Vec::<Value>::with_capacity(headroom + capacity));
            heap.register_owner(self.0);
            heap.count_allocation(buffer.capacity() * size_of::<Value>());
            Storage { start: buffer.as_mut_ptr(), capacity: buffer.capacity() }
        });
        let items = buffer.start.wrapping_add(headroom);
        // SAFETY: callers ask for a capacity of at least the length.
        unsafe { items.copy_from_nonoverlapping(self.layout().items.get(), self.len()) };
        self.release();
        self.0.header().set(SHARED, false);
        self.0.header().set(BUFFER, true);
        self.0.header().set(IN_CELL, is_in_cell);
        self.layout().set(items, self.len(), buffer.capacity - headroom, buffer.start);
    }

    #[inline]
    pub(crate) fn release(self) {
        if self.0.header().has(BUFFER) && !self.0.header().has(IN_CELL) {
            // SAFETY: the buffer came from a vector of this capacity.
            drop(unsafe {
                Vec::from_raw_parts(self.layout().buffer.get(), 0, self.headroom() + self.layout().capacity.get())
            });
        }
    }

    #[inline]
    pub(crate) fn trace_items(self, tracer: &mut Tracer) {
        if self.0.header().has(SHARED) {
            return tracer.mark_value(Value::from_bits(self.layout().buffer.get() as u64));
        }
        if self.0.header().has(IN_CELL) {
            tracer.mark_storage(self.layout().buffer.get());
        } else if self.0.header().has(BUFFER) {
            tracer.count(self.layout().capacity.get() * size_of::<Value>());
        }
        match &mut tracer.long_arrays {
            Some(long_arrays) if self.len() > TRACED_AT_ONCE => long_arrays.push((self.0, 0)),
            _ => tracer.mark_all(self.items()),
        }
    }

    /// Marks the next part of a long Array that has been put off, so that the work list stays short. False if none is left.
    pub(crate) fn trace_next_part(tracer: &mut Tracer) -> bool {
        let Some(long_arrays) = &mut tracer.long_arrays else { return false };
        let Some((array, start)) = long_arrays.pop() else { return false };
        let (array, end) = (Self(array), start + TRACED_AT_ONCE);
        long_arrays.extend((end < array.len()).then_some((array.0, end)));
        tracer.mark_all(&array.items()[start..end.min(array.len())]);
        true
    }
}

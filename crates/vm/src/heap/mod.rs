//! One heap's memory: a non-moving, generational mark-sweep collector with sticky mark bits.
//!
//! Allocation never collects. It asks for a collection, which happens at the next safepoint, so code
//! between two safepoints may hold values anywhere.

mod allocator;
mod block;
mod cell;
mod collector;
mod data;
mod page;
mod reserve;
mod roots;
mod trace;
mod tracer;
mod verify;

pub use allocator::Allocator as ProcessAllocator;
pub use cell::Kind;
pub(crate) use cell::{Age, HEADER_SIZE, Header, flags};
pub use collector::{Collection, GcStats, WeakRef};
pub(crate) use data::PAYLOAD_OFFSET;
pub use data::{BlankCopy, Data, Held, Payload, Portable};
pub(crate) use page::is_marked;
pub use roots::RootMark;
pub(crate) use roots::Roots;
pub use trace::{Trace, holds_no_value};
pub use tracer::Tracer;

use crate::sched::attention;
use crate::{Value, Vm};
use page::{GRANULE, Page, SparePages};
use std::cell::{Cell, RefCell};

const CELL_SIZES: [usize; 13] = [32, 48, 64, 80, 96, 112, 128, 160, 192, 256, 320, 384, 512];
pub(crate) const MAX_CELL: usize = CELL_SIZES[CELL_SIZES.len() - 1];

/// The size class for each number of granules.
const SIZE_CLASSES: [u8; MAX_CELL / GRANULE + 1] = {
    let mut classes = [0; MAX_CELL / GRANULE + 1];
    let (mut granules, mut class) = (0, 0);
    while granules < classes.len() {
        if granules * GRANULE > CELL_SIZES[class] {
            class += 1;
        }
        classes[granules] = class as u8;
        granules += 1;
    }
    classes
};

#[inline(always)]
const fn size_class(bytes: usize) -> usize {
    SIZE_CLASSES[bytes.div_ceil(GRANULE)] as usize
}

/// The size of the cell that a request for `bytes` gets.
#[inline(always)]
pub(crate) const fn cell_size(bytes: usize) -> usize {
    CELL_SIZES[size_class(bytes)]
}

/// A value that may be stored where minor collections do not look. Only `Vm::tenure` makes one.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Tenured(Value);

impl Tenured {
    pub(crate) const UNSET: Self = Self(Value::UNSET);

    /// Not rooted.
    #[inline(always)]
    pub(crate) fn value(self) -> Value {
        self.0
    }

    #[inline]
    pub fn get(self, vm: &Vm) -> Value {
        vm.root(self.0)
    }
}

#[derive(Default)]
#[repr(C)]
struct Run {
    cursor: Cell<usize>,
    limit: Cell<usize>,
}

#[derive(Default)]
struct Pages {
    /// Allocated from since the last collection; the last is the current one.
    used: Vec<Page>,
    available: Vec<Page>,
    crowded: Vec<Page>,
}

#[derive(Default)]
pub(crate) struct Heap {
    runs: [Run; CELL_SIZES.len()],
    pages: RefCell<[Pages; CELL_SIZES.len()]>,
    spare_pages: RefCell<SparePages>,
    /// Bytes allocated since the last collection, outside memory included.
    allocated: Cell<usize>,
    stress_count: Cell<u32>,
    remembered: RefCell<Vec<Value>>,
    /// Roots of the next collection only. See `Vm::tenure`.
    tenured: RefCell<Vec<Value>>,
    tenured_bytes: Cell<usize>,
    young_owners: RefCell<Vec<Value>>,
    old_owners: Vec<Value>,
    policy: collector::Policy,
}

impl Vm {
    /// A cell of at least `bytes`, with its contents unwritten. It is not rooted.
    #[inline(always)]
    pub(crate) fn allocate_cell(&self, bytes: usize, header: Header) -> Value {
        let class = size_class(bytes);
        let run = &self.heap.runs[class];
        if run.cursor.get() == run.limit.get() {
            self.refill(class);
        }
        let address = run.cursor.get();
        run.cursor.set(address + CELL_SIZES[class]);
        // SAFETY: the run is free memory of a page, a whole number of cells long.
        unsafe { (address as *mut Header).write(header) };
        Value::from_bits(address as u64)
    }

    #[cold]
    fn refill(&self, class: usize) {
        let run = &self.heap.runs[class];
        let pages = &mut self.heap.pages.borrow_mut()[class];
        let mut found = pages.used.last().and_then(|page| page.free_run(run.cursor.get()));
        let (start, mut limit) = loop {
            if let Some(free) = found {
                break free;
            }
            let page =
                pages.available.pop().unwrap_or_else(|| self.heap.spare_pages.borrow_mut().take(CELL_SIZES[class]));
            found = page.free_run(page.start());
            pages.used.push(page);
        };
        if self.heap.policy.stress_period > 0 {
            limit = start + CELL_SIZES[class];
            self.heap.stress_count.update(|count| (count + 1) % self.heap.policy.stress_period);
            if self.heap.stress_count.get() == 0 {
                self.request(attention::COLLECT);
            }
        }
        run.cursor.set(start);
        run.limit.set(limit);
        self.count_allocation(limit - start);
        self.notice_shortage();
    }

    /// Counts memory towards the next collection.
    #[inline]
    pub fn count_allocation(&self, bytes: usize) {
        let allocated = self.heap.allocated.get().saturating_add(bytes);
        self.heap.allocated.set(allocated);
        if allocated > self.heap.policy.nursery {
            self.request(attention::COLLECT);
        }
    }

    /// Counts memory that only a major collection can free.
    pub(crate) fn count_tenured(&self, bytes: usize) {
        self.heap.tenured_bytes.update(|tenured| tenured + bytes);
        self.count_allocation(bytes);
    }

    /// Notes that `cell` holds something that must be released when it dies.
    #[inline]
    pub(crate) fn register_owner(&self, cell: Value) {
        if !cell.header().has(flags::OWNER) {
            cell.header().set(flags::OWNER, true);
            self.heap.young_owners.borrow_mut().push(cell);
        }
    }

    /// Every object with a `T` that owns outside memory, dead ones that have not been freed included.
    pub(crate) fn owners_of_type<T: Payload>(&self) -> Vec<Data<T>> {
        self.heap.old_owners.iter().chain(&*self.heap.young_owners.borrow()).filter_map(|cell| cell.as_data()).collect()
    }

    /// The write barrier: `holder` now points to `value`.
    #[inline(always)]
    pub(crate) fn barrier(&self, holder: Value, value: Value) {
        if holder.header().age.get() == Age::Old && value.is_heap() && value.header().age.get() == Age::Young {
            self.add_to_remembered(holder);
        }
    }

    /// The write barrier for a change of any extent.
    #[inline(always)]
    pub(crate) fn remember(&self, holder: Value) {
        if holder.header().age.get() == Age::Old {
            self.add_to_remembered(holder);
        }
    }

    #[cold]
    fn add_to_remembered(&self, holder: Value) {
        holder.header().age.set(Age::Remembered);
        self.heap.remembered.borrow_mut().push(holder);
    }

    /// Keeps `value` until a major collection. This is the write barrier of the tables that only
    /// major collections trace or prune: classes, caches and the like.
    pub fn tenure(&self, value: Value) -> Tenured {
        if value.is_heap() && value.header().age.get() == Age::Young {
            self.heap.tenured.borrow_mut().push(value);
        }
        Tenured(value)
    }
}

impl Heap {
    pub const fn run_offset(bytes: usize) -> usize {
        std::mem::offset_of!(Self, runs) + size_class(bytes) * size_of::<Run>()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for &cell in self.young_owners.get_mut().iter().chain(&self.old_owners) {
            tracer::release(cell);
        }
    }
}

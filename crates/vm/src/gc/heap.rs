//! One heap's memory: allocating cells, and the write barrier.

use super::{Data, GRANULE, Page, Payload, Policy, Roots, SparePages, Symbols, WeakRefs, run_after};
use crate::base::{Age, Header, SharedAttention, Value, attention, flags};
use crate::os::reserve;
use foldhash::fast::SeedableRandomState;
use hashbrown::HashTable;
use std::cell::{Cell, RefCell};

pub(super) const CELL_SIZES: [usize; 15] = [32, 48, 64, 80, 96, 112, 128, 160, 192, 256, 320, 384, 512, 768, 1024];
pub(crate) const MAX_CELL: usize = CELL_SIZES[CELL_SIZES.len() - 1];
/// For the lists that every heap fills at once.
const FIRST_ROOM: usize = 32;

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

/// A value that may be stored where minor collections do not look. Only `Heap::tenure` makes one.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Tenured(pub(super) Value);

impl Tenured {
    pub(crate) const UNSET: Self = Self(Value::UNSET);

    /// Not rooted.
    #[inline(always)]
    pub(crate) fn value(self) -> Value {
        self.0
    }

    #[inline]
    pub fn get(self, heap: &Heap) -> Value {
        heap.root(self.0)
    }
}

#[derive(Default)]
#[repr(C)]
pub(super) struct Run {
    pub(super) cursor: Cell<usize>,
    pub(super) limit: Cell<usize>,
}

#[derive(Default)]
pub(super) struct Pages {
    /// Allocated from since the last collection; the last is the current one.
    pub(super) used: Vec<Page>,
    pub(super) available: Vec<Page>,
    pub(super) crowded: Vec<Page>,
}

impl Pages {
    pub(super) fn all(&self) -> impl Iterator<Item = &Page> {
        self.used.iter().chain(&self.available).chain(&self.crowded)
    }
}

/// The cells of one `Vm`, which dereferences to this. Nothing here can run Ruby, raise or collect.
pub struct Heap {
    pub(super) runs: [Run; CELL_SIZES.len()],
    /// `None` for a size that has never been used, which is most of them in a short life.
    pub(super) pages: RefCell<[Option<Pages>; CELL_SIZES.len()]>,
    pub(super) spare_pages: RefCell<SparePages>,
    /// Bytes allocated since the last collection, outside memory included.
    pub(super) allocated: Cell<usize>,
    /// For each size, the bytes of all its runs so far.
    pub(super) handed_out: [Cell<usize>; CELL_SIZES.len()],
    /// For each size, how many cells had been allocated by the last collection.
    pub(super) allocated_at_collection: [usize; CELL_SIZES.len()],
    /// The cells that have been allocated, while anyone wants to know.
    pub(super) new_cells: RefCell<Option<Vec<Value>>>,
    /// How many of all the cells so far were `Storage`, and so no object.
    pub(super) storage_cells: Cell<usize>,
    stress_count: Cell<u32>,
    pub(super) remembered: RefCell<Vec<Value>>,
    /// Roots of the next collection only. See `Heap::tenure`.
    pub(super) tenured: RefCell<Vec<Value>>,
    pub(super) tenured_bytes: Cell<usize>,
    pub(super) young_owners: RefCell<Vec<Value>>,
    pub(super) old_owners: Vec<Value>,
    pub(super) policy: Policy,
    pub(super) weak_refs: WeakRefs,
    /// The watched objects that have changed, while anyone wants to know.
    pub(super) written: RefCell<Option<Vec<Value>>>,
    pub(crate) roots: Roots,
    pub(crate) symbols: Symbols,
    pub(crate) hasher: SeedableRandomState,
    /// Weak: pruned by major collections.
    pub(crate) interned_strings: RefCell<HashTable<Value>>,
    attention: SharedAttention,
    /// Frees what a dead cell owns outside the heap, which only the layers above can tell.
    pub(super) release: fn(Value),
}

impl Heap {
    pub(crate) fn new(attention: SharedAttention, hasher: SeedableRandomState, release: fn(Value)) -> Self {
        Self {
            runs: Default::default(),
            pages: RefCell::default(),
            spare_pages: RefCell::default(),
            allocated: Cell::new(0),
            handed_out: Default::default(),
            allocated_at_collection: Default::default(),
            new_cells: RefCell::default(),
            storage_cells: Cell::new(0),
            stress_count: Cell::new(0),
            remembered: RefCell::default(),
            tenured: RefCell::new(Vec::with_capacity(FIRST_ROOM)),
            tenured_bytes: Cell::new(0),
            young_owners: RefCell::new(Vec::with_capacity(FIRST_ROOM)),
            old_owners: Vec::new(),
            policy: Policy::default(),
            weak_refs: WeakRefs::default(),
            written: RefCell::default(),
            roots: Roots::with_capacity(FIRST_ROOM),
            symbols: Symbols::default(),
            hasher,
            interned_strings: RefCell::default(),
            attention,
            release,
        }
    }

    #[cold]
    fn request_collection(&self) {
        (*self.attention).as_ref().request(attention::COLLECT);
    }

    /// A cell of at least `bytes`, with its contents unwritten. It is not rooted.
    #[inline(always)]
    pub(crate) fn allocate_cell(&self, bytes: usize, header: Header) -> Value {
        let class = size_class(bytes);
        let run = &self.runs[class];
        if run.cursor.get() == run.limit.get() {
            self.refill(class);
        }
        let address = run.cursor.get();
        run.cursor.set(address + CELL_SIZES[class]);
        // SAFETY: the run is free memory of a page, a whole number of cells long.
        unsafe { (address as *mut Header).write(header) };
        Value::from_bits(address as u64)
    }

    /// Among survivors a run is short, so going on to the page's next one must be quick.
    #[inline(never)]
    fn refill(&self, class: usize) {
        let is_watched = self.policy.stress_period > 0 || self.new_cells.borrow().is_some();
        let cursor = self.runs[class].cursor.get();
        match (cursor != 0 && !is_watched).then(|| run_after(cursor, CELL_SIZES[class])).flatten() {
            Some((start, limit)) => self.start_run(class, start, limit),
            None => self.refill_slowly(class),
        }
    }

    #[inline(always)]
    fn start_run(&self, class: usize, start: usize, limit: usize) {
        self.handed_out[class].update(|bytes| bytes + (limit - start));
        self.runs[class].cursor.set(start);
        self.runs[class].limit.set(limit);
        self.count_allocation(limit - start);
    }

    #[cold]
    #[inline(never)]
    fn refill_slowly(&self, class: usize) {
        let run = &self.runs[class];
        let mut pages = self.pages.borrow_mut();
        let pages = pages[class].get_or_insert_default();
        let mut found = pages.used.last().and_then(|page| page.free_run(run.cursor.get()));
        let (start, mut limit) = loop {
            if let Some(free) = found {
                break free;
            }
            let page = pages.available.pop().unwrap_or_else(|| self.spare_pages.borrow_mut().take(CELL_SIZES[class]));
            found = page.free_run(page.start());
            pages.used.push(page);
        };
        if self.policy.stress_period > 0 {
            limit = start + CELL_SIZES[class];
            self.stress_count.update(|count| (count + 1) % self.policy.stress_period);
            if self.stress_count.get() == 0 {
                self.request_collection();
            }
        }
        if let Some(cells) = &mut *self.new_cells.borrow_mut() {
            limit = start + CELL_SIZES[class];
            cells.push(Value::from_bits(start as u64));
        }
        self.start_run(class, start, limit);
        if reserve::has_run_out() {
            self.request_collection();
        }
    }

    /// Counts memory towards the next collection.
    #[inline]
    pub fn count_allocation(&self, bytes: usize) {
        let allocated = self.allocated.get().saturating_add(bytes);
        self.allocated.set(allocated);
        if allocated > self.policy.nursery {
            self.request_collection();
        }
    }

    /// Counts memory that only a major collection can free.
    pub(crate) fn count_tenured(&self, bytes: usize) {
        self.tenured_bytes.update(|tenured| tenured + bytes);
        self.count_allocation(bytes);
    }

    /// Notes that `cell` holds something that must be released when it dies.
    #[inline]
    pub(crate) fn register_owner(&self, cell: Value) {
        if !cell.header().has(flags::OWNER) {
            cell.header().set(flags::OWNER, true);
            self.young_owners.borrow_mut().push(cell);
        }
    }

    /// Every object with a `T` that owns outside memory, dead ones that have not been freed included.
    pub fn owners_of_type<T: Payload>(&self) -> Vec<Data<T>> {
        self.old_owners.iter().chain(&*self.young_owners.borrow()).filter_map(|cell| cell.as_data()).collect()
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
        self.remembered.borrow_mut().push(holder);
    }

    /// Keeps `value` until a major collection. This is the write barrier of the tables that only
    /// major collections trace or prune: classes, caches and the like.
    pub fn tenure(&self, value: Value) -> Tenured {
        if value.is_heap() && value.header().age.get() == Age::Young {
            self.tenured.borrow_mut().push(value);
        }
        Tenured(value)
    }

    pub(crate) const fn run_offset(bytes: usize) -> usize {
        std::mem::offset_of!(Self, runs) + size_class(bytes) * size_of::<Run>()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for &cell in self.young_owners.get_mut().iter().chain(&self.old_owners) {
            (self.release)(cell);
        }
    }
}

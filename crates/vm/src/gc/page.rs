//! Pages of equal-sized cells. A cell is in use if its mark bit is set or it was allocated since the
//! last collection, so dead cells need no sweeping: the allocator bumps through unmarked runs.

use super::{RegionId, has_met_region, meet_region};
use crate::base::{ClassId, Header, Kind, Value, serial};
use crate::os::{Chunk, PAGE_SIZE};
use std::cell::Cell;
use std::rc::Rc;

pub(super) const GRANULE: usize = 16;
/// A word of these is tagged as a pointer, and lies outside the address space.
const POISON: u8 = 0xd8;
const WORDS: usize = PAGE_SIZE / GRANULE / 64;
const FIRST_CELL: usize = size_of::<PageHeader>().next_multiple_of(64);

struct PageHeader {
    /// One bit per granule, set for the first granule of a marked cell.
    marks: [Cell<u64>; WORDS],
    cell_size: usize,
    marked: Cell<usize>,
    /// 0 unless the page is sealed.
    region: Cell<RegionId>,
    /// Of a sealed page. Unlike its address, it is never used again.
    serial: Cell<u64>,
}

/// Owns one aligned page.
pub(super) struct Page(usize, Rc<Chunk>);

/// Pages that hold no live cell.
#[derive(Default)]
pub(super) struct SparePages {
    pages: Vec<Page>,
    /// The chunk whose pages from this address on have never been used.
    fresh: Option<Page>,
    /// The size of all its heap's chunks.
    owned: usize,
}

impl SparePages {
    pub fn take(&mut self, cell_size: usize) -> Page {
        self.pages.pop().unwrap_or_else(|| self.take_fresh()).format(cell_size)
    }

    fn take_fresh(&mut self) -> Page {
        let page = self.fresh.take().unwrap_or_else(|| {
            let chunk = Chunk::following(self.owned);
            self.owned += chunk.size;
            Page(chunk.start, Rc::new(chunk))
        });
        self.fresh = Some(page.0 + PAGE_SIZE)
            .filter(|&next| next < page.1.start + page.1.size)
            .map(|next| Page(next, page.1.clone()));
        page
    }

    pub fn put(&mut self, page: Page) {
        self.pages.push(page);
    }

    /// Gives the system the memory of every spare page.
    pub fn discard_all(&mut self) {
        self.trim(0);
        self.pages.iter().for_each(|page| page.1.discard(page.0, PAGE_SIZE));
    }

    /// Frees chunks that are wholly spare, while more than `wanted` bytes would remain.
    pub fn trim(&mut self, wanted: usize) {
        let mut surplus = self.pages.len().saturating_sub(wanted / PAGE_SIZE);
        if surplus == 0 {
            return;
        }
        self.pages.sort_by_key(|page| page.0);
        let mut kept = Vec::new();
        for pages in self.pages.chunk_by(|left, right| Rc::ptr_eq(&left.1, &right.1)) {
            if pages.len() * PAGE_SIZE == pages[0].1.size && surplus >= pages.len() {
                surplus -= pages.len();
                self.owned -= pages[0].1.size;
            } else {
                kept.extend(pages.iter().map(|page| Page(page.0, page.1.clone())));
            }
        }
        self.pages = kept;
    }
}

impl Value {
    /// The page that a cell is in, and the word and the bit of its mark.
    #[inline(always)]
    fn mark_bit(&self) -> (&PageHeader, &Cell<u64>, u64) {
        let address = self.bits() as usize;
        // SAFETY: a cell lies in a live page, and pages are aligned to their size.
        let page = unsafe { &*((address & !(PAGE_SIZE - 1)) as *const PageHeader) };
        let granule = (address % PAGE_SIZE) / GRANULE;
        (page, &page.marks[granule / 64], 1 << (granule % 64))
    }

    /// For a shared cell.
    pub(crate) fn region(self) -> RegionId {
        self.mark_bit().0.region.get()
    }

    /// For a shared cell: an object id that is the same in every heap, and far above those that heaps give.
    pub(crate) fn shared_id(self) -> i64 {
        (1 << 60) + (self.mark_bit().0.serial.get() as usize * PAGE_SIZE + self.bits() as usize % PAGE_SIZE) as i64
    }
}

pub(crate) fn is_marked(cell: Value) -> bool {
    let (page, word, bit) = cell.mark_bit();
    word.get() & bit != 0 || page.region.get() != 0 && has_met_region(page.region.get())
}

pub(crate) fn size_of_cell(cell: Value) -> usize {
    cell.mark_bit().0.cell_size
}

/// Starts to load a cell that will soon be scanned.
#[inline(always)]
pub(super) fn prefetch(_cell: Value) {
    // SAFETY: a prefetch reads nothing that the program can see, and every x86-64 has the instruction.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_cell.bits() as *const i8)
    };
}

/// Marks a cell, and gives its size unless it was marked already.
#[inline(always)]
pub(super) fn mark_cell(cell: Value) -> Option<usize> {
    let (page, word, bit) = cell.mark_bit();
    if word.get() & bit != 0 {
        return None;
    }
    if page.region.get() != 0 {
        meet_region(page.region.get());
        return None;
    }
    word.set(word.get() | bit);
    page.marked.set(page.marked.get() + 1);
    Some(page.cell_size)
}

/// The first run of free cells at or after `from`, which is a cell's start or end in a page of that size.
#[inline(always)]
pub(super) fn run_after(mut from: usize, cell_size: usize) -> Option<(usize, usize)> {
    let page = (from - 1) & !(PAGE_SIZE - 1);
    // SAFETY: the address is in a formatted page, and pages are aligned to their size.
    let marks = unsafe { &(*(page as *const PageHeader)).marks };
    let (first_word, rest) = loop {
        if from + cell_size > page + PAGE_SIZE {
            return None;
        }
        let granule = (from - page) / GRANULE;
        match marks[granule / 64 % WORDS].get() >> (granule % 64) {
            rest if rest & 1 == 0 => break (granule / 64, rest),
            _ => from += cell_size,
        }
    };
    if rest != 0 {
        return Some((from, from + rest.trailing_zeros() as usize * GRANULE));
    }
    let limit = match (first_word + 1..WORDS).find(|&word| marks[word].get() != 0) {
        Some(word) => page + (word * 64 + marks[word].get().trailing_zeros() as usize) * GRANULE,
        None => page + PAGE_SIZE - (PAGE_SIZE - FIRST_CELL) % cell_size,
    };
    Some((from, limit))
}

impl Page {
    fn format(self, cell_size: usize) -> Self {
        let (marked, region, serial) = Default::default();
        let header = PageHeader { marks: [const { Cell::new(0) }; WORDS], cell_size, marked, region, serial };
        // SAFETY: the page is ours, and aligned for its header.
        unsafe { (self.0 as *mut PageHeader).write(header) };
        self
    }

    fn header(&self) -> &PageHeader {
        // SAFETY: `SparePages::take` formats every page that it hands out.
        unsafe { &*(self.0 as *const PageHeader) }
    }

    pub fn seal(&self, region: RegionId) {
        self.header().region.set(region);
        self.header().serial.set(serial());
    }

    pub fn clear_marks(&self) {
        let header = self.header();
        header.marks.iter().for_each(|word| word.set(0));
        header.marked.set(0);
    }

    /// Gives the system the memory past the last marked cell.
    pub fn discard_tail(&self) {
        let used =
            self.marked_cells().last().map_or(self.start(), |last| last.bits() as usize + self.header().cell_size);
        let start = used.next_multiple_of(rustix::param::page_size()).min(self.0 + PAGE_SIZE);
        self.1.discard(start, self.0 + PAGE_SIZE - start);
    }

    pub fn is_empty(&self) -> bool {
        self.header().marked.get() == 0
    }

    pub fn marked_count(&self) -> usize {
        self.header().marked.get()
    }

    pub fn capacity(&self) -> usize {
        (PAGE_SIZE - FIRST_CELL) / self.header().cell_size
    }

    /// Whether so little is free that allocating here would be slow.
    pub fn is_crowded(&self) -> bool {
        let header = self.header();
        header.marked.get() * header.cell_size > PAGE_SIZE / 4 * 3
    }

    pub fn start(&self) -> usize {
        self.0 + FIRST_CELL
    }

    fn end(&self) -> usize {
        self.0 + PAGE_SIZE - (PAGE_SIZE - FIRST_CELL) % self.header().cell_size
    }

    /// The first run of free cells at or after `from`.
    pub fn free_run(&self, from: usize) -> Option<(usize, usize)> {
        if self.is_empty() {
            return (from < self.end()).then(|| (from, self.end()));
        }
        run_after(from, self.header().cell_size)
    }

    /// Makes any use of a dead cell fail: its class is none, and its fields point nowhere.
    pub fn poison_unmarked(&self) {
        let (size, mut from) = (self.header().cell_size, self.start());
        while let Some((start, limit)) = self.free_run(from) {
            // SAFETY: the run is free memory of this page, a whole number of cells long.
            unsafe {
                (start as *mut u8).write_bytes(POISON, limit - start);
                let poisoned = || Header::new(ClassId::NONE, Kind::Poisoned);
                (start..limit).step_by(size).for_each(|cell| (cell as *mut Header).write(poisoned()));
            }
            from = limit;
        }
    }

    pub fn marked_cells(&self) -> impl Iterator<Item = Value> {
        let cells = (self.start()..self.end()).step_by(self.header().cell_size);
        cells.map(|address| Value::from_bits(address as u64)).filter(|&cell| is_marked(cell))
    }
}

/// Which of a page's cells were in use at one moment.
pub(super) struct PageOccupancy {
    address: usize,
    cells: std::ops::Range<usize>,
    cell_size: usize,
    /// Every cell below this is in use, whether marked or not.
    filled_to: usize,
    marks: Option<Box<[u64; WORDS]>>,
}

impl Page {
    pub fn occupancy(&self, filled_to: usize) -> PageOccupancy {
        let header = self.header();
        let marks = (filled_to < self.end()).then(|| Box::new(header.marks.each_ref().map(Cell::get)));
        PageOccupancy {
            address: self.0,
            cells: self.start()..self.end(),
            cell_size: header.cell_size,
            filled_to,
            marks,
        }
    }
}

impl PageOccupancy {
    pub fn address(&self) -> usize {
        self.address
    }

    pub fn cell_at(&self, word: usize) -> Option<Value> {
        let cell = self.cells.contains(&word).then(|| word - (word - self.cells.start) % self.cell_size)?;
        let granule = (cell - self.address) / GRANULE;
        let is_marked = self.marks.as_ref().is_some_and(|marks| marks[granule / 64] >> (granule % 64) & 1 == 1);
        // SAFETY: a cell that is in use has a header, and so does one that has been poisoned.
        let is_poisoned = || unsafe { (*(cell as *const Header)).kind == Kind::Poisoned };
        ((is_marked || cell < self.filled_to) && !is_poisoned()).then(|| Value::from_bits(cell as u64))
    }
}

//! Pages of equal-sized cells. A cell is in use if its mark bit is set or it was allocated since the
//! last collection, so dead cells need no sweeping: the allocator bumps through unmarked runs.

use crate::Value;
use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::cell::Cell;
use std::rc::Rc;

pub(super) const PAGE_SIZE: usize = 32 << 10;
pub(super) const GRANULE: usize = 16;
const WORDS: usize = PAGE_SIZE / GRANULE / 64;
const FIRST_CELL: usize = size_of::<PageHeader>().next_multiple_of(64);
/// The allocator pads each aligned request by about its alignment, so pages are bought many at a time.
const PAGES_PER_BLOCK: usize = 30;
const BLOCK_LAYOUT: Layout = match Layout::from_size_align(PAGES_PER_BLOCK * PAGE_SIZE, PAGE_SIZE) {
    Ok(layout) => layout,
    Err(_) => panic!("the page size is a power of two"),
};

struct PageHeader {
    /// One bit per granule, set for the first granule of a marked cell.
    marks: [Cell<u64>; WORDS],
    cell_size: usize,
    marked: Cell<usize>,
}

/// Owns the memory of some consecutive pages.
struct Block(usize);

/// Owns one aligned page.
pub(super) struct Page(usize, Rc<Block>);

/// Pages that hold no live cell.
#[derive(Default)]
pub(super) struct SparePages(Vec<Page>);

impl SparePages {
    pub fn take(&mut self, cell_size: usize) -> Page {
        if self.0.is_empty() {
            // SAFETY: the layout is not empty.
            let address = unsafe { alloc(BLOCK_LAYOUT) };
            if address.is_null() {
                handle_alloc_error(BLOCK_LAYOUT);
            }
            let block = Rc::new(Block(address as usize));
            self.0.extend((0..PAGES_PER_BLOCK).rev().map(|index| Page(block.0 + index * PAGE_SIZE, block.clone())));
        }
        self.0.pop().expect("a block has pages").format(cell_size)
    }

    pub fn put(&mut self, page: Page) {
        self.0.push(page);
    }

    /// Frees blocks that are wholly spare, while more than `wanted` bytes would remain.
    pub fn trim(&mut self, wanted: usize) {
        let mut surplus = self.0.len().saturating_sub(wanted / PAGE_SIZE) / PAGES_PER_BLOCK;
        if surplus == 0 {
            return;
        }
        self.0.sort_by_key(|page| page.0);
        let mut kept = Vec::new();
        for pages in self.0.chunk_by(|left, right| Rc::ptr_eq(&left.1, &right.1)) {
            if pages.len() == PAGES_PER_BLOCK && surplus > 0 {
                surplus -= 1;
            } else {
                kept.extend(pages.iter().map(|page| Page(page.0, page.1.clone())));
            }
        }
        self.0 = kept;
    }
}

fn header_at<'page>(address: usize) -> &'page PageHeader {
    // SAFETY: callers pass an address inside a live page, and pages are aligned to their size.
    unsafe { &*((address & !(PAGE_SIZE - 1)) as *const PageHeader) }
}

fn mark_bit<'page>(address: usize) -> (&'page Cell<u64>, u64) {
    let granule = (address % PAGE_SIZE) / GRANULE;
    (&header_at(address).marks[granule / 64], 1 << (granule % 64))
}

pub(crate) fn is_marked(cell: Value) -> bool {
    let (word, bit) = mark_bit(cell.bits() as usize);
    word.get() & bit != 0
}

/// Marks a cell, and gives its size unless it was marked already.
#[inline(always)]
pub(super) fn mark(cell: Value) -> Option<usize> {
    let (word, bit) = mark_bit(cell.bits() as usize);
    if word.get() & bit != 0 {
        return None;
    }
    word.set(word.get() | bit);
    let page = header_at(cell.bits() as usize);
    page.marked.set(page.marked.get() + 1);
    Some(page.cell_size)
}

impl Page {
    fn format(self, cell_size: usize) -> Self {
        let header = PageHeader { marks: [const { Cell::new(0) }; WORDS], cell_size, marked: Cell::new(0) };
        // SAFETY: the page is ours, and aligned for its header.
        unsafe { (self.0 as *mut PageHeader).write(header) };
        self
    }

    pub fn clear_marks(&self) {
        let header = header_at(self.0);
        header.marks.iter().for_each(|word| word.set(0));
        header.marked.set(0);
    }

    pub fn is_empty(&self) -> bool {
        header_at(self.0).marked.get() == 0
    }

    /// Whether so little is free that allocating here would be slow.
    pub fn is_crowded(&self) -> bool {
        let header = header_at(self.0);
        header.marked.get() * header.cell_size > PAGE_SIZE / 8 * 7
    }

    pub fn start(&self) -> usize {
        self.0 + FIRST_CELL
    }

    fn end(&self) -> usize {
        self.0 + PAGE_SIZE - (PAGE_SIZE - FIRST_CELL) % header_at(self.0).cell_size
    }

    fn next_marked(&self, from: usize) -> usize {
        let granule = (from - self.0) / GRANULE;
        let mut mask = u64::MAX << (granule % 64);
        for (index, word) in header_at(self.0).marks.iter().enumerate().skip(granule / 64) {
            if word.get() & mask != 0 {
                return self.0 + (index * 64 + (word.get() & mask).trailing_zeros() as usize) * GRANULE;
            }
            mask = u64::MAX;
        }
        self.end()
    }

    /// The first run of free cells at or after `from`.
    pub fn free_run(&self, mut from: usize) -> Option<(usize, usize)> {
        let end = self.end();
        while from < end {
            let limit = self.next_marked(from);
            if limit > from {
                return Some((from, limit));
            }
            from += header_at(self.0).cell_size;
        }
        None
    }

    pub fn marked_cells(&self) -> impl Iterator<Item = Value> {
        let cells = (self.start()..self.end()).step_by(header_at(self.0).cell_size);
        cells.map(|address| Value::from_bits(address as u64)).filter(|&cell| is_marked(cell))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and its last page is gone.
        unsafe { dealloc(self.0 as *mut u8, BLOCK_LAYOUT) }
    }
}

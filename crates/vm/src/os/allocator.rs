//! The process's allocator: mimalloc, after a region that start-up fills from one end.
//!
//! mimalloc spreads the few megabytes of a boot over five times the space, and each page of that is a fault or is
//! zeroed as part of a huge one. The region is dense, and is never reused, so it wastes at most its own size.

use super::{Moment, reserve};
use mimalloc::MiMalloc;
use rustix::mm::{Advice, madvise};
use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicUsize};
use std::time::Duration;

pub(crate) const HUGE_PAGE: usize = 2 << 20;
/// Start-up and a first library fit. Past it mimalloc reserves 1 GiB, more than a later `setrlimit` may allow.
const REGION_SIZE: usize = 3 * HUGE_PAGE;
const WORD: usize = size_of::<usize>();
/// How much of mimalloc's space is too thinly used for huge pages.
const SPARSE_SPACE: usize = 96 << 20;

/// The region is the aligned part of this.
static mut SPACE: [u8; REGION_SIZE + HUGE_PAGE] = [0; _];
static USED: AtomicUsize = AtomicUsize::new(0);

pub struct ProcessAllocator;

#[inline(always)]
fn is_in_region(memory: *mut u8) -> bool {
    memory.addr().wrapping_sub((&raw const SPACE).addr()) < REGION_SIZE + HUGE_PAGE
}

/// Zeroed memory, until the first request that does not fit.
#[inline(always)]
fn take_from_region(layout: Layout) -> Option<*mut u8> {
    if USED.load(Relaxed) >= REGION_SIZE { None } else { advance(layout) }
}

#[inline(never)]
fn advance(layout: Layout) -> Option<*mut u8> {
    let region = (&raw mut SPACE).cast::<u8>().map_addr(|address| address.next_multiple_of(HUGE_PAGE));
    // Every piece starts on a word, so most need no padding.
    let size =
        layout.size().next_multiple_of(WORD).min(REGION_SIZE) + layout.align().saturating_sub(WORD).min(REGION_SIZE);
    let used = USED.fetch_add(size, Relaxed);
    if used == 0 {
        advise(region, REGION_SIZE, Advice::LinuxHugepage);
    }
    if used + size < REGION_SIZE {
        let slack = layout.align() - 1;
        return Some(region.map_addr(|address| (address + used + slack) & !slack));
    }
    if used < REGION_SIZE {
        keep_sparse_space_small();
    }
    None
}

/// mimalloc asks for huge pages everywhere, but what it hands out first is spread over many size classes and OS threads.
#[cold]
fn keep_sparse_space_small() {
    // By default it gives back only whole huge pages, so one live block would keep 2 MiB.
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_min_size, 64);
    // SAFETY: the layout is not empty.
    let first = unsafe { MiMalloc.alloc(Layout::new::<u8>()) };
    advise(first.map_addr(|address| address.next_multiple_of(HUGE_PAGE)), SPARSE_SPACE, Advice::LinuxNoHugepage);
}

fn advise(start: *mut u8, size: usize, advice: Advice) {
    // SAFETY: advice on the size of pages changes no contents, and fails harmlessly where nothing is mapped.
    _ = unsafe { madvise(start.cast(), size, advice) };
}

#[inline(always)]
fn with_reserve(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let memory = allocate();
    if memory.is_null() && reserve::give_up() { allocate() } else { memory }
}

/// Gives the system the memory that has been freed, which mimalloc would otherwise keep for a while.
pub(crate) fn return_freed_memory() {
    mimalloc::collect(true);
}

/// The same, now and then, as heaps that have done much come to their end. mimalloc gives back only what has lain
/// unused for seconds. With heaps coming and going little does, and each lays it out otherwise, so the process would slowly
/// grow to hold every page that any of them had touched.
pub(crate) fn return_memory_of_ended_heaps() {
    static DUE: AtomicI64 = AtomicI64::new(0);
    return_freed_memory_if_due(&DUE, Duration::from_millis(250));
}

/// The same after a major collection. In a small heap those follow each other so closely that what went back would only
/// be faulted in again.
pub(crate) fn return_collected_memory() {
    static DUE: AtomicI64 = AtomicI64::new(0);
    return_freed_memory_if_due(&DUE, Duration::from_millis(50));
}

fn return_freed_memory_if_due(due: &AtomicI64, period: Duration) {
    let now = Moment::coarse_now();
    if due.fetch_update(Relaxed, Relaxed, |due| (due <= now.as_nanos()).then(|| now.plus(period).as_nanos())).is_ok() {
        return_freed_memory();
    }
}

// SAFETY: `USED` only grows, so the region hands out each byte once, and only mimalloc's own memory goes back to it.
unsafe impl GlobalAlloc for ProcessAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        take_from_region(layout).unwrap_or_else(|| with_reserve(|| unsafe { MiMalloc.alloc(layout) }))
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        take_from_region(layout).unwrap_or_else(|| with_reserve(|| unsafe { MiMalloc.alloc_zeroed(layout) }))
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        if !is_in_region(memory) {
            // SAFETY: as above.
            unsafe { MiMalloc.dealloc(memory, layout) }
        }
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that the new layout is valid, and that `memory` holds the old one.
        unsafe {
            if !is_in_region(memory) {
                return with_reserve(|| MiMalloc.realloc(memory, layout, size));
            }
            if size <= layout.size() {
                return memory;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(memory, layout.size());
            }
            moved
        }
    }
}

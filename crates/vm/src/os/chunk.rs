//! The memory behind pages.
//!
//! A huge page makes first use and every later access quicker, but costs 2 MiB however little of it is used.
//! In a virtual machine that gives free memory back to its host, it can also take milliseconds to get. So a heap starts on
//! small chunks of ordinary pages, of which it pays only for what it touches.
//!
//! Locks: `SPARE`, under which no other is taken.

use super::HUGE_PAGE;
use parking_lot::Mutex;
use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous, munmap};
use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) const PAGE_SIZE: usize = 32 << 10;
/// It has a page for each size of cell.
pub(crate) const SMALL_CHUNK: usize = 16 * PAGE_SIZE;
/// The allocator pads each aligned request by about its alignment, so pages are bought many at a time.
const ALLOCATED: Layout = layout(30 * PAGE_SIZE, PAGE_SIZE);
/// This much is all that a small program fills.
const BEFORE_HUGE_PAGES: usize = 8 << 20;
/// How many spare small chunks keep their memory, so that the next heaps start without page faults.
const MAX_WARM: usize = 32;

/// Small chunks that nobody has: warm ones, and those that take no memory.
static SPARE: Mutex<[Vec<usize>; 2]> = Mutex::new([Vec::new(), Vec::new()]);

const fn layout(size: usize, alignment: usize) -> Layout {
    match Layout::from_size_align(size, alignment) {
        Ok(layout) => layout,
        Err(_) => panic!("the alignment is a power of two"),
    }
}

/// Owns some consecutive pages.
pub(crate) struct Chunk {
    pub start: usize,
    pub size: usize,
}

impl Chunk {
    /// The next chunk of a heap that has so many bytes of them.
    pub fn following(owned: usize) -> Self {
        static IS_BOOTING: AtomicBool = AtomicBool::new(true);
        let mapped = match owned {
            // The allocator's first memory is one huge page already.
            0 if IS_BOOTING.load(Relaxed) && IS_BOOTING.swap(false, Relaxed) => None,
            0..HUGE_PAGE if owned.is_multiple_of(SMALL_CHUNK) => Self::small(),
            0..BEFORE_HUGE_PAGES => Self::large(Advice::LinuxNoHugepage),
            _ => Self::large(Advice::LinuxHugepage),
        };
        // The allocator may have memory to spare, and has the reserve.
        mapped.unwrap_or_else(Self::allocated)
    }

    fn allocated() -> Self {
        // SAFETY: the layout is not empty.
        let start = unsafe { alloc(ALLOCATED) } as usize;
        if start == 0 {
            handle_alloc_error(ALLOCATED);
        }
        Self { start, size: ALLOCATED.size() }
    }

    fn small() -> Option<Self> {
        let spare = SPARE.lock().iter_mut().find_map(Vec::pop);
        let start = spare.or_else(|| {
            let start = std::mem::ManuallyDrop::new(Self::large(Advice::LinuxNoHugepage)?).start;
            SPARE.lock()[1].extend((start + SMALL_CHUNK..start + HUGE_PAGE).step_by(SMALL_CHUNK));
            Some(start)
        })?;
        Some(Self { start, size: SMALL_CHUNK })
    }

    fn large(page_size: Advice) -> Option<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: it maps fresh memory, then gives back the two ends that are not part of the chunk.
        unsafe {
            let mapped = mmap_anonymous(std::ptr::null_mut(), 2 * HUGE_PAGE, access, MapFlags::PRIVATE).ok()?;
            // The later of two aligned places adjoins the chunk before it, so that the kernel keeps one mapping for both.
            let before = HUGE_PAGE - mapped.addr() % HUGE_PAGE;
            let start = mapped.byte_add(before);
            _ = munmap(mapped, before);
            _ = munmap(start.byte_add(HUGE_PAGE), HUGE_PAGE - before);
            _ = madvise(start, HUGE_PAGE, page_size);
            Some(Self { start: start as usize, size: HUGE_PAGE })
        }
    }

    /// Gives the system the memory of a part that holds nothing, which reads as zeros afterwards.
    pub fn discard(&self, start: usize, size: usize) {
        assert!(self.start <= start && start + size <= self.start + self.size);
        // SAFETY: the chunk owns that memory, and nothing relies on what it held.
        _ = unsafe { madvise(start as *mut _, size, Advice::LinuxDontNeed) };
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        if self.size == SMALL_CHUNK {
            let mut spare = SPARE.lock();
            if spare[0].len() < MAX_WARM {
                return spare[0].push(self.start);
            }
            drop(spare);
            self.discard(self.start, self.size);
            return SPARE.lock()[1].push(self.start);
        }
        // SAFETY: its size tells how it was allocated, and its last page is gone.
        unsafe {
            if self.size == ALLOCATED.size() {
                dealloc(self.start as *mut u8, ALLOCATED);
            } else {
                _ = munmap(self.start as *mut _, self.size);
            }
        }
    }
}

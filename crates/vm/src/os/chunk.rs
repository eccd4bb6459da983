//! The memory behind pages.
//!
//! A huge page makes first use and every later access quicker, but costs 2 MiB however little of it is used.
//! In a virtual machine that gives free memory back to its host, it can also take milliseconds to get.

use super::HUGE_PAGE;
use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous, munmap};
use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};

pub(crate) const PAGE_SIZE: usize = 32 << 10;
/// The allocator pads each aligned request by about its alignment, so pages are bought many at a time.
const SMALL: Layout = layout(30 * PAGE_SIZE, PAGE_SIZE);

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
    /// The next chunk of a heap that has taken `count`.
    pub fn following(count: usize) -> Self {
        match count {
            0 => Self::small(),
            // These hold the first nursery, which is all that a short program fills.
            1 | 2 => Self::large(Advice::LinuxNoHugepage),
            _ => Self::large(Advice::LinuxHugepage),
        }
    }

    /// For a heap that may stay small.
    fn small() -> Self {
        // SAFETY: the layout is not empty.
        let start = unsafe { alloc(SMALL) } as usize;
        if start == 0 {
            handle_alloc_error(SMALL);
        }
        Self { start, size: SMALL.size() }
    }

    fn large(page_size: Advice) -> Self {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: it maps fresh memory, then gives back the two ends that are not part of the chunk.
        unsafe {
            let Ok(mapped) = mmap_anonymous(std::ptr::null_mut(), 2 * HUGE_PAGE, access, MapFlags::PRIVATE) else {
                // The allocator may have memory to spare, and has the reserve.
                return Self::small();
            };
            let before = mapped.align_offset(HUGE_PAGE);
            let start = mapped.byte_add(before);
            _ = munmap(mapped, before);
            _ = munmap(start.byte_add(HUGE_PAGE), HUGE_PAGE - before);
            _ = madvise(start, HUGE_PAGE, page_size);
            Self { start: start as usize, size: HUGE_PAGE }
        }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: its size tells how it was allocated, and its last page is gone.
        unsafe {
            if self.size == SMALL.size() {
                dealloc(self.start as *mut u8, SMALL);
            } else {
                _ = munmap(self.start as *mut _, self.size);
            }
        }
    }
}

//! Executable memory. Functions are packed side by side, so a page is writable only while one is being added to it.
//!
//! Locks: `ARENAS`, under which no other is taken.

use parking_lot::Mutex;
use range_alloc::RangeAllocator;
use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect, munmap};
use std::io;
use std::ops::Range;
use wasmtime_internal_jit_icache_coherence::{clear_cache, pipeline_flush_mt};

const ARENA_SIZE: usize = 1 << 20;
/// Of each function, which is more than any constant in one needs.
const ALIGNMENT: usize = 32;

static ARENAS: Mutex<Vec<RangeAllocator<usize>>> = Mutex::new(Vec::new());

/// Owns one function's machine code.
pub struct CodeMemory(Range<usize>);

impl CodeMemory {
    /// The code must hold no address of itself.
    pub fn new(code: &[u8]) -> io::Result<Self> {
        let (size, mut arenas) = (code.len().next_multiple_of(ALIGNMENT), ARENAS.lock());
        let place = loop {
            match arenas.iter_mut().find_map(|arena| arena.allocate_range(size).ok()) {
                Some(place) => break place,
                None => arenas.push(map_arena(size.next_multiple_of(ARENA_SIZE))?),
            }
        };
        let copied = copy_into(place.start, code);
        drop(arenas);
        let memory = Self(place);
        copied.map(|()| memory)
    }

    pub fn address(&self) -> usize {
        self.0.start
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }
}

fn map_arena(size: usize) -> io::Result<RangeAllocator<usize>> {
    // SAFETY: it maps fresh memory.
    let start = unsafe { mmap_anonymous(std::ptr::null_mut(), size, ProtFlags::empty(), MapFlags::PRIVATE)? } as usize;
    Ok(RangeAllocator::new(start..start + size))
}

/// The pages stay executable throughout, since other OS threads may be running the neighbours.
fn copy_into(address: usize, code: &[u8]) -> io::Result<()> {
    let first_page = address - address % rustix::param::page_size();
    let (length, runnable) = (address + code.len() - first_page, MprotectFlags::READ | MprotectFlags::EXEC);
    // SAFETY: the pages are an arena's, nothing else has these bytes, and the lock keeps other writers off the pages.
    unsafe {
        mprotect(first_page as *mut _, length, runnable | MprotectFlags::WRITE)?;
        (address as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len());
        mprotect(first_page as *mut _, length, runnable)?;
        clear_cache(address as *const _, code.len()).map_err(io::Error::other)?;
    }
    pipeline_flush_mt().map_err(io::Error::other)
}

impl Drop for CodeMemory {
    fn drop(&mut self) {
        let mut arenas = ARENAS.lock();
        let index = arenas.iter().position(|arena| arena.initial_range().contains(&self.0.start));
        let index = index.expect("an arena outlives its code");
        arenas[index].free_range(self.0.clone());
        if arenas[index].is_empty() {
            let whole = arenas.remove(index).initial_range().clone();
            // SAFETY: it holds no code any more.
            _ = unsafe { munmap(whole.start as *mut _, whole.len()) };
        }
    }
}

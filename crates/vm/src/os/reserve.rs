//! Running out of memory.
//!
//! Rust cannot unwind from a failed allocation. So where the system limits memory, the process keeps some in reserve,
//! untouched. The allocator gives that up and tries again, and the heap that failed collects at its next safepoint.
//! Unless that wins the reserve back, it raises NoMemoryError. What may not fit in the reserve asks `check_size` first.
//!
//! Invariant: whoever swaps the pointer out of `RESERVE` owns that memory. No lock is taken, since the allocator calls this.

use mimalloc::MiMalloc;
use rustix::process::{Resource, getrlimit};
use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{LazyLock, Once};

/// An allocation of up to this size asks no leave, since any reserve covers it.
const UNCHECKED: usize = 4 << 20;
/// Where the system sets no limit, it refuses no allocation of up to this size.
const UNCHECKED_WITHOUT_LIMIT: usize = 256 << 20;
/// The reserve's share of a limit.
const SHARE: usize = 8;
/// The reserve where the kernel refuses to overcommit, and so sets a limit that varies.
const STRICT_RESERVE: usize = 128 << 20;

/// Null, or an allocation whose first word is its size.
static RESERVE: AtomicPtr<usize> = AtomicPtr::new(std::ptr::null_mut());
static RESERVE_SIZE: AtomicUsize = AtomicUsize::new(0);

thread_local!(static HAS_RUN_OUT: Cell<bool> = const { Cell::new(false) });

fn layout(size: usize) -> Layout {
    Layout::array::<usize>(size.div_ceil(size_of::<usize>())).expect("the size is within the machine's memory")
}

fn wanted_size() -> usize {
    static IS_STRICT: LazyLock<bool> =
        LazyLock::new(|| std::fs::read("/proc/sys/vm/overcommit_memory").is_ok_and(|mode| mode.starts_with(b"2")));
    let limit = [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min();
    let share = limit.map(|limit| (limit as usize).min(physical_memory()) / SHARE);
    share.unwrap_or(if *IS_STRICT { STRICT_RESERVE } else { 0 })
}

/// Replaces the reserve, and tells whether there was one.
fn replace(reserve: *mut usize, size: usize) -> bool {
    RESERVE_SIZE.store(size, Relaxed);
    let old = RESERVE.swap(reserve, AcqRel);
    if !old.is_null() {
        // SAFETY: the swap made it ours, and `take` allocated it with the size that it holds.
        unsafe { MiMalloc.dealloc(old.cast(), layout(old.read())) };
    }
    !old.is_null()
}

fn take(size: usize) -> bool {
    // SAFETY: the layout is not empty, and has room for the word.
    unsafe {
        let reserve = MiMalloc.alloc(layout(size.max(1))).cast::<usize>();
        if !reserve.is_null() {
            reserve.write(size.max(1));
            replace(reserve, size);
        }
        !reserve.is_null()
    }
}

/// Whether the reserve is whole, or can be made so.
fn restore() -> bool {
    let wanted = wanted_size();
    RESERVE_SIZE.load(Relaxed) >= wanted || take(wanted)
}

/// For the allocator. Tells whether it is worth another try.
#[cold]
pub(crate) fn give_up() -> bool {
    let had_one = replace(std::ptr::null_mut(), 0);
    HAS_RUN_OUT.set(HAS_RUN_OUT.get() || had_one);
    had_one
}

fn would_fit(size: usize) -> bool {
    // SAFETY: the layout is not empty, and what it gives goes straight back. Its pages are never touched.
    unsafe {
        let trial = MiMalloc.alloc(layout(size));
        if !trial.is_null() {
            MiMalloc.dealloc(trial, layout(size));
        }
        !trial.is_null()
    }
}

#[cold]
fn is_within_reach(bytes: usize) -> bool {
    // Twice the size, since many results are built in a buffer and then copied.
    (bytes <= UNCHECKED_WITHOUT_LIMIT && wanted_size() == 0) || (bytes <= physical_memory() / 2 && would_fit(2 * bytes))
}

fn physical_memory() -> usize {
    // SAFETY: `sysconf` only reads settings.
    let (pages, page_size) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    (pages as usize).saturating_mul(page_size as usize)
}

/// Whether an allocation of this size would succeed.
#[inline]
pub(crate) fn has_room_for(bytes: usize) -> bool {
    bytes <= UNCHECKED || is_within_reach(bytes)
}

/// Whether this OS thread has spent the reserve.
#[inline]
pub(crate) fn has_run_out() -> bool {
    HAS_RUN_OUT.get()
}

/// For the end of a collection. A program may lower its own limit at any time, so each major one looks again.
pub(crate) fn tend(is_major: bool) {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| _ = restore());
    if is_major && !has_run_out() {
        restore();
    }
}

/// For a heap that has spent the reserve and then collected. False if memory is still short.
pub(crate) fn recover() -> bool {
    HAS_RUN_OUT.set(false);
    let is_whole = restore();
    if !is_whole {
        // A smaller one covers the next failure, and leaves the program some room to handle this one.
        let mut sizes = std::iter::successors(Some(wanted_size()), |size| Some(size / 8 * 7));
        sizes.find(|&size| size < UNCHECKED || would_fit(size) && take(size / 8 * 7));
    }
    is_whole
}

//! What the VM needs of the operating system: memory, clocks, signals and threads. It knows no heap.

mod allocator;
pub(crate) mod carriers;
mod chunk;
mod clock;
mod code_memory;
pub(crate) mod doorbell;
pub(crate) mod futex;
mod interest;
pub(crate) mod monitor;
mod pool;
pub(crate) mod reserve;
mod signal;
mod slot;
mod ticker;

/// What the lock-free code is built on. The model checker supplies its own.
mod sync {
    pub use std::sync::atomic::{AtomicIsize, AtomicU32, AtomicUsize};
}

pub use allocator::ProcessAllocator;
pub(crate) use allocator::{HUGE_PAGE, return_collected_memory, return_freed_memory, return_memory_of_ended_heaps};
pub(crate) use chunk::{Chunk, PAGE_SIZE, SMALL_CHUNK};
pub use clock::Moment;
pub(crate) use clock::read_clock;
pub use code_memory::CodeMemory;
pub use interest::Interest;
pub(crate) use pool::Pool;
pub(crate) use signal::{HeldSignals, SIGNAL_LIMIT, set_action};
pub(crate) use ticker::Ticker;

/// How many the process may use, as it was when this was first asked.
pub fn cores() -> usize {
    static CORES: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

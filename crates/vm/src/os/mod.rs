//! What the VM needs of the operating system: memory, clocks, signals and threads. It knows no heap.

mod allocator;
mod chunk;
mod clock;
mod interest;
mod pool;
pub(crate) mod reserve;
mod signal;
mod ticker;

pub use allocator::ProcessAllocator;
pub(crate) use allocator::{HUGE_PAGE, return_freed_memory};
pub(crate) use chunk::{Chunk, PAGE_SIZE};
pub use clock::Moment;
pub(crate) use clock::read_clock;
pub use interest::Interest;
pub(crate) use pool::Pool;
pub(crate) use signal::{SIGNAL_LIMIT, set_action};
pub(crate) use ticker::Ticker;

//! One heap's memory: a non-moving, generational mark-sweep collector with sticky mark bits.
//!
//! Allocation never collects. It asks for a collection, which happens at the next safepoint, so code between two safepoints
//! may hold values anywhere. The layers above know the roots and the kinds of cells, so `exec::collect` does the marking.

mod census;
mod cycle;
mod data;
mod heap;
mod occupancy;
mod page;
mod roots;
mod shared;
mod storage;
mod symbols;
mod trace;
mod tracer;
mod watch;
mod weak;

pub use census::{Census, CollectionRecord};
use cycle::Policy;
pub use cycle::{Collection, GcStats};
pub(crate) use data::PAYLOAD_OFFSET;
pub use data::{BlankCopy, Data, Held, Payload, Portable};
pub use heap::{Heap, Tenured};
pub(crate) use heap::{MAX_CELL, cell_size};
pub use occupancy::Occupancy;
use page::{GRANULE, Page, PageOccupancy, SparePages, mark_cell, prefetch, run_after};
pub(crate) use page::{is_marked, size_of_cell};
pub use roots::RootMark;
pub(crate) use roots::Roots;
pub use rutile_derive::Trace;
pub(crate) use shared::{RegionCensus, RegionId, has_met_region, meet_region};
pub(crate) use storage::{MAX_STORAGE, Storage};
pub(crate) use symbols::{Inheritance, Symbols};
pub use trace::{Trace, holds_no_value};
pub use tracer::Tracer;
pub use weak::WeakRef;
use weak::WeakRefs;

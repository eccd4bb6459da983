//! Seeing what a program does: a record of a whole run, a dump of one moment, samples, coverage, and the events and
//! allocations that the program itself asks for. Only `events` runs any Ruby.

mod allocations;
mod coverage;
mod dump;
mod events;
mod profile;
mod record;
mod references;

pub use crate::code::{Events, Listening, event, events_of};
pub use allocations::AllocationSite;
use allocations::Allocations;
pub use coverage::CoveredMethod;
use coverage::CoveredMethods;
pub use dump::{FiberDump, HeapDump, ThreadDump, format_dump};
pub use events::TraceEvent;
pub(crate) use events::Tracing;
pub use profile::{Function, Profiler, Samples};
pub use record::{Event, Happening, Observer, Origin, Pause, Place, Touch};

//! Seeing what threads do: a record of a whole run, and a dump of one moment. Neither runs any Ruby.

mod dump;
mod record;

pub use dump::{FiberDump, HeapDump, ThreadDump, format_dump};
pub use record::{Event, Happening, Observer, Pause, Place};

//! The VM's side of the JIT: when to compile, what the compiler may know, and what compiled code calls.
//!
//! Compiled code keeps values in machine registers and leaves inlined frames unwritten. But before any call that may run
//! Ruby, it makes the VM stack exactly what the interpreter would have. So it holds nothing that the rest of the VM needs,
//! and it can deoptimise after any call just by returning `LEAVE`. In the middle of an instruction it takes a side exit,
//! which rebuilds the frames first.

mod adoption;
mod calls;
mod engine;
mod enter;
mod exit_table;
mod exits;
mod gather;
mod key;
pub mod layout;
mod leaves;
mod library;
mod linker;
mod policy;
mod premises;
mod profile;
mod stats;
mod worker;

pub(crate) use calls::Floor;
use calls::{call_uncompiled, has_native_room, shielded};
pub(crate) use engine::Engine;
use enter::unit_at;
use exit_table::ExitTable;
pub use exit_table::{ExitFrame, FrameHeader, ParentSource, Reason, SideExit, Source};
use gather::Gatherer;
pub use layout::Helper;
use library::{Library, SharedCode, Subject};
pub use linker::Linker;
pub use policy::MAX_LEAN_CALLEE;
pub use premises::Question;
pub use profile::{
    Action, BlockProfile, Callee, Feedback, Home, Initializer, Intact, Known, NativeMethod, OwnClasses, Place, Profile,
    RubyMethod, SiteProfile, Start, UnitProfile, place_of,
};
pub use stats::report;
pub(crate) use worker::Worker;
use worker::{Inbox, Job, lock};
pub use worker::{Settings, Shared, Translation};

pub use crate::code::{Address, Assumption, Link, MAX_KNOWN_BLOCKS, link, note, seen};
pub use crate::os::CodeMemory;

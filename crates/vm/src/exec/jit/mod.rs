//! The VM's side of the JIT: when to compile, what the compiler may know, and what compiled code calls.
//!
//! Compiled code keeps values in machine registers and leaves inlined frames unwritten. But before any call that may run
//! Ruby, it makes the VM stack exactly what the interpreter would have. So it holds nothing that the rest of the VM needs,
//! and it can deoptimise after any call just by returning `LEAVE`. In the middle of an instruction it takes a side exit,
//! which rebuilds the frames first.

mod calls;
mod engine;
mod enter;
mod exit_table;
mod exits;
mod gather;
mod key;
pub mod layout;
mod leaves;
mod policy;
mod profile;
mod stats;
mod worker;

pub(crate) use calls::Floor;
use calls::{call_uncompiled, has_native_room, shielded};
pub(crate) use engine::Engine;
use enter::unit_at;
pub use exit_table::{ExitFrame, ExitTable, FrameHeader, ParentSource, Reason, SideExit, Source};
use gather::Gatherer;
pub use layout::Helper;
pub use policy::MAX_LEAN_CALLEE;
pub use profile::{
    Action, BlockProfile, Callee, Feedback, Initializer, Intact, Known, NativeMethod, Place, Profile, RubyMethod,
    SiteProfile, Start, UnitProfile, place_of,
};
pub use stats::report;
pub(crate) use worker::Worker;
use worker::{Inbox, Job, lock};
pub use worker::{Settings, Shared, Translation};

pub use crate::code::{Address, Assumption, MAX_KNOWN_BLOCKS, note, seen};
pub use crate::os::CodeMemory;

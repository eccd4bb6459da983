//! Running Ruby. The interpreter, the JIT's runtime, the scheduler and the collector's marking call one another, so they
//! are one layer.

mod collect;
mod guest;
pub(crate) mod interp;
pub mod jit;
pub mod observe;
pub mod process;
pub(crate) mod runtime;
pub mod sched;
mod sharing;
mod verify;
mod vm;

use collect::release;
pub use guest::Guest;
pub use process::{Process, process};
pub use sharing::{NotPlain, Region, SharedCell};
pub use vm::Vm;

//! The VM's side of the JIT: when to compile, what the compiler may know, and what compiled code calls.
//!
//! Compiled code keeps values in machine registers and leaves inlined frames unwritten, but before any
//! call that may run Ruby it makes the VM stack exactly what the interpreter would have. So it holds
//! nothing that the rest of the VM needs, and it can be abandoned after any call by returning `LEAVE`.
//! Whatever could make it wrong, such as a definition, a moved stack or a fiber switch, starts a new
//! *epoch*, and compiled code that was called in an earlier one leaves as soon as control is back.

mod assumptions;
mod calls;
mod entries;
mod exits;
mod gather;
mod key;
pub mod layout;
mod leaves;
mod profile;
mod stats;
mod worker;

pub use assumptions::Assumption;
pub(crate) use assumptions::Watch;
pub(crate) use calls::Floor;
pub(crate) use entries::Entries;
pub use exits::{Exit, ExitFrame, FrameHeader, ParentSource, Reason, Source};
pub use layout::Helper;
pub use profile::*;
pub use stats::report;
pub use worker::{Settings, Translation};
pub(crate) use worker::{Shared, Worker};

use super::Unwind;
use std::cell::{Cell, RefCell};

/// Takes the VM and the frame to run. It gives the frame's result, or `layout::LEAVE`.
type MachineCode = unsafe extern "C" fn(*mut crate::Vm, *mut super::frame::Frame) -> u64;

/// One heap's compiled code.
pub(crate) struct Engine {
    epoch: Cell<u64>,
    /// What the interpreter must do next, while compiled code is leaving.
    pending: Unwind,
    /// Whether every compiled caller must leave too.
    is_stale: bool,
    /// Rust's unwinding, which cannot pass compiled frames and so is carried around them.
    unwinding: Option<std::ptr::NonNull<dyn std::any::Any + Send>>,
    /// How many runs of compiled code are on some native stack.
    active: usize,
    /// Under stress, how many more chances to leave pass before one is taken.
    fuel: u64,
    registry: RefCell<assumptions::Registry>,
}

impl Default for Engine {
    fn default() -> Self {
        let (epoch, registry) = Default::default();
        Self { epoch, pending: Unwind::PUSHED, is_stale: false, unwinding: None, active: 0, fuel: 5, registry }
    }
}

impl Engine {
    /// Makes all compiled code that is waiting for a call leave once that call is over.
    #[inline(always)]
    pub fn start_epoch(&self) {
        self.epoch.update(|epoch| epoch + 1);
    }
}

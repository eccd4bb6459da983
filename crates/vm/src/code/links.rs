//! What ties machine code to one heap.
//!
//! Code that heaps share holds no address of any of them. Each gives it a table of *links* as its first argument: a few
//! fixed words, then the cells that it names. The main heap's code holds those words itself, and has the table for its exits.

use super::{Address, Frame};

/// An index into a table of links.
pub type Link = u32;

/// The fixed words of a table.
pub mod link {
    use super::Link;

    pub const VM: Link = 0;
    /// The address of the attention word.
    pub const ATTENTION: Link = 1;
    pub const EXITS: Link = 2;
    pub const FIRST_FREE: Link = 3;
}

/// Takes its links, and the frame to run. It gives the frame's result, or `layout::LEAVE`.
pub(crate) type Function = unsafe extern "C" fn(*const Address, *mut Frame) -> u64;

/// The two lie side by side, so that a call need not wait for the table to be loaded.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct MachineCode {
    pub function: Function,
    pub links: *const Address,
}

impl MachineCode {
    /// # Safety
    /// The links must be alive, and the code must be for the top frame of their heap, as that stands.
    #[inline(always)]
    pub unsafe fn run(self, frame: *mut Frame) -> u64 {
        // SAFETY: as the caller promises.
        unsafe { (self.function)(self.links, frame) }
    }
}

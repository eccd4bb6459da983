//! How compiled code describes its side exits. Few are ever taken, so they are kept encoded.

use crate::code::Link;
use rutile_compiler::Reg;
use serde::{Deserialize, Serialize};

/// The side exits of one compilation.
pub(super) struct ExitTable {
    pub serial: u64,
    pub encoded: Box<[u8]>,
}

impl ExitTable {
    pub fn exit_at(&self, offset: usize) -> SideExit {
        postcard::from_bytes(&self.encoded[offset..]).expect("the code gives the offset of an exit")
    }
}

#[derive(Serialize, Deserialize)]
pub struct SideExit {
    pub reason: Reason,
    /// The compiled frame, then those that were inlined into it.
    pub frames: Vec<ExitFrame>,
}

impl SideExit {
    /// Gives its offset.
    pub fn append_to(&self, encoded: &mut Vec<u8>) -> usize {
        let offset = encoded.len();
        *encoded = postcard::to_extend(self, std::mem::take(encoded)).expect("a vector has room");
        offset
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    Mismatch,
    Unreached,
    /// A check that was moved before a loop has failed.
    UnsteadyLoop,
    /// The attention word is set, or lean code has counted down. The code goes on afterwards, if it can.
    Attention,
    /// The stack lacks room for what the code may push.
    NoRoom {
        frames: usize,
        registers: usize,
    },
    Forced,
}

#[derive(Serialize, Deserialize)]
pub struct ExitFrame {
    pub unit: Link,
    /// The call that it waits in; in the last frame, the instruction to run next.
    pub position: usize,
    /// `None` if the frame has been written already.
    pub header: Option<FrameHeader>,
    /// The unit of the block that it is passing, unless the frame says so already.
    pub literal_block: Option<Link>,
    /// The registers that are not up to date.
    pub registers: Vec<(Reg, Source)>,
}

#[derive(Serialize, Deserialize)]
pub struct FrameHeader {
    pub context: Source,
    pub block: Source,
    pub parent: ParentSource,
    pub marks: u32,
}

#[derive(Serialize, Deserialize)]
pub enum ParentSource {
    None,
    /// An index into `SideExit::frames`.
    Frame(usize),
    Scope(Source),
}

#[derive(Serialize, Deserialize)]
pub enum Source {
    Immediate(u64),
    Linked(Link),
    /// An index into the words that the code hands over.
    Word(usize),
    /// The same, for the bits of a Float.
    Float(usize),
    /// The block that this one of `SideExit::frames` is passing.
    Block(usize),
    /// A Hash that has not been made yet, with the ids of its Symbols.
    Keywords(Vec<(u32, Source)>),
}

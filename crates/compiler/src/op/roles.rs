//! The terms in which an instruction is declared: the roles of its operands, and its effects.

use super::Reg;
use crate::Sym;

/// Defines `Role`, and in `stored` the type of the field that holds an operand of each role.
macro_rules! roles {
    ($($(#[$doc:meta])* $role:ident($stored:ty $(, $detail:ty)?),)*) => {
        /// An operand, with what its instruction does with it. A second field comes from the other operands.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Role {
            $($(#[$doc])* $role($stored $(, $detail)?),)*
        }

        pub(super) mod stored {
            use super::{Reg, Sym};
            $(pub type $role = $stored;)*
        }
    };
}

roles! {
    Read(Reg),
    /// Gets the instruction's result.
    Write(Reg),
    /// Is read, and then gets the result.
    ReadWrite(Reg),
    /// Is written only if the instruction jumps.
    WriteIfJumping(Reg),
    /// Is read, and given a value if it was unset.
    Fill(Reg),
    /// The first of so many consecutive registers.
    ReadRun(Reg, usize),
    WriteRun(Reg, usize),

    /// A local of the scope so many levels out. Level 0 is the frame's own.
    ReadVariable(Reg, u16),
    WriteVariable(Reg, u16),
    FillVariable(Reg, u16),

    /// Indexes `Body::sites`.
    Site(u32),
    Receiver(Reg),
    /// The first of the registers that this site passes, its `&block` included.
    Arguments(Reg, u32),
    /// A call's only argument, held in the instruction itself.
    IntegerArgument(i16),

    /// How far to jump, counted from the following instruction.
    Offset(i32),

    Integer(i32),
    Flag(bool),
    Name(Sym),
    Count(u16),
    Depth(u16),
    /// Indexes `Body::literals`.
    LiteralIndex(u32),
    /// Indexes `Body::children`.
    ChildIndex(u32),
    /// Picks the instruction's own inline cache.
    CacheSlot(u32),
    /// Counts up to `Body::once_slots`.
    OnceSlot(u16),
    /// Picks a counter of the file's `FileCoverage`.
    Counter(u32),
}

/// Where an instruction goes next, unless it raises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// To the following instruction.
    Continues,
    /// To its `Offset`.
    Jumps,
    /// To either of those.
    Branches,
    /// Out of the frame, or to one of its handlers.
    Leaves,
}

/// What an instruction has to do with Ruby's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockUse {
    NoBlock,
    /// It gives a callee the block that its site names.
    PassesBlock,
    /// It calls the enclosing method's block.
    Yields,
    /// It asks whether the enclosing method has one.
    TestsBlock,
    /// It loads that block for the next call to pass on.
    ForwardsBlock,
    /// It reads a variable that may be a `&block` parameter.
    ReadsBlockParam,
}

//! The machine's instructions. Numbers in them are indices into a `Program`'s tables, or into the machine's registers.
//!
//! Group `n` is kept in registers `2n` and `2n + 1`. A register that an instruction writes gets its old value back when
//! the machine backtracks past that instruction.

use crate::Target;
use crate::sets::{CharSet, NextSet};
use crate::tree::{Anchor, Backreference};
use std::ops::Range;

pub type Address = u32;
pub type Register = u32;

#[derive(Clone, Copy)]
pub enum Op {
    Byte(u8),
    Literal {
        start: u32,
        end: u32,
    },
    Folded {
        start: u32,
        end: u32,
    },
    Set(u32),
    /// A look-ahead for one character.
    Peek {
        set: u32,
        is_negated: bool,
    },
    /// A greedy repeat of one character. If it has a `follow`, it gives characters back, to where that guard admits.
    Run {
        set: u32,
        min: u32,
        max: u32,
        follow: Option<u32>,
    },
    /// The rounds of a lazy repeat of one character after which the guard `follow` would refuse.
    SkipUntil {
        set: u32,
        follow: u32,
    },
    Grapheme,
    Anchor(Anchor),
    /// Steps back this many characters.
    Back(u32),
    Backreference(u32),

    Jump(Address),
    /// Goes to `first`, and to `second` if that fails. Each is left out if its guard, `guards` or the next, refuses.
    Fork {
        first: Address,
        second: Address,
        guards: u32,
    },
    /// Goes where a table says for the next byte.
    Switch(u32),
    /// Goes to `otherwise` unless one of a backreference's groups has been captured.
    IfCaptured {
        reference: u32,
        otherwise: Address,
    },
    /// Fails, or skips to the end of an atomic group, if that is how the choice after it turned out before.
    Recall(u32),

    /// Sets a group's start, and forgets its end.
    Open(u32),
    Close(u32),
    /// Captures a group that may have been entered again by a call, and whose start was therefore kept in a register.
    CloseFrom {
        group: u32,
        start: Register,
    },
    /// Notes a capture for backreferences that name a level.
    Record(u32),
    SavePosition(Register),
    RestorePosition(Register),

    ResetCount(Register),
    /// Heads a counted loop. Skips the choice that follows, to `body` or `exit`, unless the count leaves both open.
    CheckCount {
        count: Register,
        min: u32,
        max: u32,
        body: Address,
        exit: Address,
    },
    /// Counts a round, up to `limit`.
    Count {
        count: Register,
        limit: u32,
    },
    /// Leaves a loop whose round took nothing since `start` was saved, unless it has yet to count to `min`.
    ExitIfEmpty {
        start: Register,
        count: Register,
        min: u32,
        exit: Address,
        has_groups: bool,
    },

    /// Saves the height of the stack of choices.
    Mark(Register),
    /// Drops the choices made since the mark.
    Cut(Register),
    /// The same, and then fails.
    Reject(Register),

    /// Starts `(?~...)`. The register holds the earliest end of a forbidden match so far.
    ResetBound(Register),
    /// Lowers the bound to here, for good, and fails.
    Forbid(Register),
    /// Fails at the bound. Else it takes a character and goes to `again`, or failing that goes on.
    Extend {
        bound: Register,
        again: Address,
    },

    /// Calls the subroutine of a group.
    Call(u32),
    Return(u32),
    Succeed,
}

#[derive(Clone, Default)]
pub struct Subroutine {
    pub entry: Address,
    /// Each call has its own values in these.
    pub registers: Range<Register>,
}

/// A choice whose outcomes are remembered. They depend on the loops around it, so it has a slot for each of their states.
pub struct MemoPoint {
    pub first_slot: u32,
    /// The register of each counted loop, and how many values it takes.
    pub counts: Vec<(Register, u32)>,
    /// The registers that tell where the present rounds started, of the loops whose rounds may be empty.
    pub round_starts: Vec<Register>,
    /// The `Cut` or `Reject` of the atomic group or look-ahead around it, if skipping to there loses no capture.
    pub shortcut: Option<Address>,
}

pub struct Program {
    pub target: Target,
    pub ops: Vec<Op>,
    pub literals: Vec<u8>,
    pub sets: Vec<CharSet>,
    pub guards: Vec<NextSet>,
    pub switches: Vec<[Address; 257]>,
    pub backreferences: Vec<Backreference>,
    /// By group. Empty if nothing is called.
    pub subroutines: Vec<Subroutine>,
    pub memo_points: Vec<MemoPoint>,
    pub register_count: u32,
    /// The first of three registers that point into the machine's records.
    pub record_registers: Register,
    /// Whether some of its work escapes the memo.
    pub repeats_work: bool,
}

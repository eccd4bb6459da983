//! The instruction set.
//!
//! A frame's registers are `self` (register 0), its locals (parameters first), then temporaries.
//! Locals start as nil; a temporary holds junk until it is written. The engines trust the compiler:
//! every register, table index and jump target must be in range.
//!
//! An instruction reads all its operands before it writes `dst`, and writes nothing if it raises, so
//! `dst` may be an operand or a local. Wherever `dst` exists it is the first field: a returning
//! frame finds its destination there. A jump's `offset` counts from the following instruction.
//!
//! What is neither hot nor control flow has no instruction, and is a call on `Primitive`.

use crate::Sym;
use serde::{Deserialize, Serialize};

pub type Reg = u16;

/// The register that holds `self`.
pub const SELF: Reg = 0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[repr(u16)]
#[rustfmt::skip]
pub enum Op {
    Move { dst: Reg, src: Reg },
    LoadNil { dst: Reg },
    LoadBool { dst: Reg, value: bool },
    LoadInt { dst: Reg, value: i32 },
    LoadSymbol { dst: Reg, name: Sym },
    /// `Body::literals[index]`, made once per heap. A string is frozen and interned.
    LoadLiteral { dst: Reg, index: u32 },
    /// The receiver of the runtime's hidden methods.
    LoadPrimitive { dst: Reg },
    /// If `StoreOnce` has filled `slot` in this heap, loads it and jumps.
    LoadOnce { dst: Reg, slot: u16, offset: i32 },
    StoreOnce { src: Reg, slot: u16 },

    /// A fresh copy of the string `Body::literals[index]`.
    /// It is chilled if no `frozen_string_literal` setting decided that it may change.
    NewString { dst: Reg, is_chilled: bool, index: u32 },
    /// `src` if it is a String, else the result of `site` (`to_s`, private allowed) on it.
    ToString { dst: Reg, src: Reg, site: u32 },
    /// Joins `count` registers into a new String that starts out in the source's encoding. A part
    /// that is no String (its `to_s` misbehaved) reads as `#<Class:0x...>`.
    Interpolate { dst: Reg, first: Reg, count: u16 },
    NewArray { dst: Reg, first: Reg, count: u16 },
    /// Appends `count` registers to an Array, with no dispatch.
    ArrayPush { array: Reg, first: Reg, count: u16 },
    /// Appends `*src` (through `to_a`) to an Array.
    ArrayPushSplat { array: Reg, src: Reg },
    /// A Hash from `pairs` keys and values in alternate registers.
    NewHash { dst: Reg, first: Reg, pairs: u16 },
    NewRange { dst: Reg, low: Reg, high: Reg, exclusive: bool },
    /// Spreads `src` (through `to_ary`) over `before` registers, one for the rest if `rest`, and
    /// `after` more, from `first` on.
    Destructure { first: Reg, src: Reg, before: u16, after: u16, rest: bool },

    /// Register `index` of the scope `depth` (at least 1) levels out.
    GetOuter { dst: Reg, depth: u16, index: Reg },
    SetOuter { src: Reg, depth: u16, index: Reg },
    /// Reads a local that may be unset, `depth` 0 included. A method's `&block` parameter is unset
    /// until this makes its Proc; any other unset local reads as nil. Every read of a method's
    /// block parameter, and every read by `eval` code of a local from outside it, uses this.
    GetLazyLocal { dst: Reg, depth: u16, index: Reg },
    /// Like `GetLazyLocal` on a method's block parameter, but makes no Proc. `dst` must be a
    /// temporary, and may serve only as the next call's `BlockArg::Register`.
    PassBlockParam { dst: Reg, depth: u16, index: Reg },
    /// Whether a `yield` would do what `call` on this block parameter does, so that no Proc is needed.
    IsBareBlock { dst: Reg, depth: u16, index: Reg },
    /// `slot` counts up to `Body::ivar_sites`, one per instruction.
    GetIvar { dst: Reg, slot: u32, name: Sym },
    SetIvar { src: Reg, slot: u32, name: Sym },
    /// A lexical constant. `slot` counts up to `Body::constant_sites`, one per instruction.
    GetConstant { dst: Reg, slot: u32, name: Sym },
    /// `scope::name`, where `dst` holds the scope on entry (so `dst` must be a temporary).
    GetScopedConstant { dst: Reg, slot: u32, name: Sym },
    GetGlobal { dst: Reg, name: Sym },
    SetGlobal { src: Reg, name: Sym },

    /// Calls `Body::sites[site]`, whose arguments start at `args`. Each instruction has its own site.
    Call { dst: Reg, receiver: Reg, args: Reg, site: u32 },
    /// As `Call`, for a site with a block.
    CallWithBlock { dst: Reg, receiver: Reg, args: Reg, site: u32 },
    /// The compiler spells out the arguments of a bare `super`. `BlockArg::None` passes the method's block.
    Super { dst: Reg, args: Reg, site: u32 },
    Yield { dst: Reg, args: Reg, site: u32 },
    /// Whether the enclosing method has a block.
    BlockGiven { dst: Reg },

    // Operators: `site` is the ordinary one-argument call that they fall back on.
    Add { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    Sub { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    Mul { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    Div { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    Mod { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    BitAnd { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    BitOr { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    BitXor { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    Shl { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    Shr { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    Eq { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    Ne { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    Lt { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    Le { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    Gt { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    Ge { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    /// `lhs === rhs`.
    CaseEq { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    /// `lhs[rhs]`.
    Index { dst: Reg, lhs: Reg, rhs: Reg, site: u32 },
    /// `receiver[args] = args + 1`. `dst` is a temporary that receives junk.
    SetIndex { dst: Reg, receiver: Reg, args: Reg, site: u32 },
    Not { dst: Reg, src: Reg, site: u32 },
    // The same, with a small Integer literal on the right.
    AddInt { dst: Reg, lhs: Reg, rhs: i16, site: u32 },
    SubInt { dst: Reg, lhs: Reg, rhs: i16, site: u32 },
    MulInt { dst: Reg, lhs: Reg, rhs: i16, site: u32 },
    DivInt { dst: Reg, lhs: Reg, rhs: i16, site: u32 },
    ModInt { dst: Reg, lhs: Reg, rhs: i16, site: u32 },
    EqInt { dst: Reg, lhs: Reg, rhs: i16, site: u32 },
    LtInt { dst: Reg, lhs: Reg, rhs: i16, site: u32 },
    LeInt { dst: Reg, lhs: Reg, rhs: i16, site: u32 },
    GtInt { dst: Reg, lhs: Reg, rhs: i16, site: u32 },
    GeInt { dst: Reg, lhs: Reg, rhs: i16, site: u32 },

    // Unchecked access for core Ruby, spelt `Primitive.array_size(array)` and `Primitive.array_at(array, index)`.
    ArraySize { dst: Reg, array: Reg },
    /// nil past the end.
    ArrayAt { dst: Reg, array: Reg, index: Reg },

    Jump { offset: i32 },
    /// Jumps if the truth of `src` equals `when`. Directly after a comparison that wrote `src`, the two run as one.
    Branch { src: Reg, when: bool, offset: i32 },
    /// Jumps if whether `src` is nil equals `when`.
    BranchNil { src: Reg, when: bool, offset: i32 },
    /// Jumps if the optional or keyword parameter was passed; otherwise sets it to nil.
    BranchGiven { param: Reg, offset: i32 },
    /// A `Jump` that is a safepoint, and outside core Ruby an interrupt point. Every cycle holds one.
    Loop { offset: i32 },
    /// An interrupt point in core Ruby, spelt `Primitive.interrupt_point`.
    InterruptPoint,

    /// Leaves this frame (so also `next` in a block). Enclosing `ensure` code of this frame has been
    /// run inline before it, and it lies outside their handlers.
    Return { src: Reg },
    /// `break` out of a block. It unwinds like an exception, so this frame's handlers run.
    Break { src: Reg },
    /// `return` in a block or in `eval` code. It unwinds likewise.
    ReturnFromBlock { src: Reg },
    /// Carries on with what a handler caught in `src`.
    Rethrow { src: Reg },

    /// Defines `Body::children[child]` under its own name, and gives that name.
    DefineMethod { dst: Reg, child: u32 },
    DefineSingletonMethod { dst: Reg, object: Reg, child: u32 },
    /// Runs `Body::children[child]` as the body of the class or module in `class`.
    RunBody { dst: Reg, class: Reg, child: u32 },
    /// Hands register 1 back to the native method that called into Ruby. The compiler never emits it.
    Halt { dst: Reg },
}

const _: () = assert!(size_of::<Op>() == 12);

/// An instruction as the method call that it is, or falls back on.
#[derive(Clone, Copy)]
pub struct CallOp {
    pub dst: Reg,
    pub receiver: Reg,
    pub operands: Operands,
    pub site: u32,
}

#[derive(Clone, Copy)]
pub enum Operands {
    /// As many registers as the site has arguments.
    From(Reg),
    Integer(i16),
}

impl Op {
    /// `None` for `super` and `yield` too, which name no receiver.
    #[inline]
    #[rustfmt::skip]
    pub fn as_call(self) -> Option<CallOp> {
        use Op::*;
        let (dst, receiver, operands, site) = match self {
            Call { dst, receiver, args, site } | CallWithBlock { dst, receiver, args, site }
            | SetIndex { dst, receiver, args, site } => (dst, receiver, Operands::From(args), site),
            ToString { dst, src, site } | Not { dst, src, site } => (dst, src, Operands::From(src), site),
            Add { dst, lhs, rhs, site } | Sub { dst, lhs, rhs, site } | Mul { dst, lhs, rhs, site }
            | Div { dst, lhs, rhs, site } | Mod { dst, lhs, rhs, site } | BitAnd { dst, lhs, rhs, site }
            | BitOr { dst, lhs, rhs, site } | BitXor { dst, lhs, rhs, site } | Shl { dst, lhs, rhs, site }
            | Shr { dst, lhs, rhs, site } | Eq { dst, lhs, rhs, site } | Ne { dst, lhs, rhs, site }
            | Lt { dst, lhs, rhs, site } | Le { dst, lhs, rhs, site } | Gt { dst, lhs, rhs, site }
            | Ge { dst, lhs, rhs, site } | CaseEq { dst, lhs, rhs, site }
            | Index { dst, lhs, rhs, site } => (dst, lhs, Operands::From(rhs), site),
            AddInt { dst, lhs, rhs, site } | SubInt { dst, lhs, rhs, site } | MulInt { dst, lhs, rhs, site }
            | DivInt { dst, lhs, rhs, site } | ModInt { dst, lhs, rhs, site } | EqInt { dst, lhs, rhs, site }
            | LtInt { dst, lhs, rhs, site } | LeInt { dst, lhs, rhs, site } | GtInt { dst, lhs, rhs, site }
            | GeInt { dst, lhs, rhs, site } => (dst, lhs, Operands::Integer(rhs), site),
            _ => return None,
        };
        Some(CallOp { dst, receiver, operands, site })
    }
}

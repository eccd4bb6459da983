//! The instruction set. Each instruction is declared here once, as
//! `Name { operand: Role, ... } => Control, BlockUse;`, in the terms of `roles.rs`. `Op` and all that
//! `queries.rs` tells about an instruction follow from that line.
//!
//! A frame's registers are `self` (register 0), its locals (parameters first), then temporaries.
//! Locals start as nil; a temporary holds junk until it is written. The engines trust the compiler:
//! every register, table index and jump target must be in range.
//!
//! An instruction reads all its operands before it writes `dst`, and writes nothing if it raises, so
//! `dst` may be an operand or a local. Wherever `dst` exists it is the first field: a returning
//! frame finds its destination there.
//!
//! What is neither hot nor control flow has no instruction, and is a call on `Primitive`.

mod declare;
mod queries;
mod roles;

pub use queries::{CallOp, Operands, VariableUse, jump_target};
pub use roles::{BlockUse, Control, Role};

pub type Reg = u16;

/// The register that holds `self`.
pub const SELF: Reg = 0;

declare::instructions! {
    Move { dst: Write, src: Read } => Continues, NoBlock;
    LoadNil { dst: Write } => Continues, NoBlock;
    LoadBool { dst: Write, value: Flag } => Continues, NoBlock;
    LoadInt { dst: Write, value: Integer } => Continues, NoBlock;
    LoadSymbol { dst: Write, name: Name } => Continues, NoBlock;
    /// `Body::literals[index]`, made once per heap. A string is frozen and interned.
    LoadLiteral { dst: Write, index: LiteralIndex } => Continues, NoBlock;
    /// The receiver of the runtime's hidden methods.
    LoadPrimitive { dst: Write } => Continues, NoBlock;
    /// If `StoreOnce` has filled `slot` in this heap, loads it and jumps.
    LoadOnce { dst: WriteIfJumping, slot: OnceSlot, offset: Offset } => Branches, NoBlock;
    StoreOnce { src: Read, slot: OnceSlot } => Continues, NoBlock;

    /// A fresh copy of the string `Body::literals[index]`.
    /// It is chilled if no `frozen_string_literal` setting decided that it may change.
    NewString { dst: Write, is_chilled: Flag, index: LiteralIndex } => Continues, NoBlock;
    /// `src` if it is a String, else the result of `site` (`to_s`, private allowed) on it.
    ToString { dst: Write, src: Receiver, site: Site } => Continues, NoBlock;
    /// Joins `count` registers into a new String that starts out in the source's encoding. A part
    /// that is no String (its `to_s` misbehaved) reads as `#<Class:0x...>`.
    Interpolate { dst: Write, first: ReadRun(count.into()), count: Count } => Continues, NoBlock;
    NewArray { dst: Write, first: ReadRun(count.into()), count: Count } => Continues, NoBlock;
    /// Appends `count` registers to an Array, with no dispatch.
    ArrayPush { array: Read, first: ReadRun(count.into()), count: Count } => Continues, NoBlock;
    /// Appends `*src` (through `to_a`) to an Array.
    ArrayPushSplat { array: Read, src: Read } => Continues, NoBlock;
    /// A Hash from `pairs` keys and values in alternate registers.
    NewHash { dst: Write, first: ReadRun(usize::from(pairs) * 2), pairs: Count } => Continues, NoBlock;
    NewRange { dst: Write, low: Read, high: Read, exclusive: Flag } => Continues, NoBlock;
    /// Spreads `src` (through `to_ary`) over `before` registers, one for the rest if `rest`, and
    /// `after` more, from `first` on.
    Destructure {
        first: WriteRun(usize::from(before) + usize::from(rest) + usize::from(after)),
        src: Read,
        before: Count,
        after: Count,
        rest: Flag,
    } => Continues, NoBlock;

    /// Register `index` of the scope `depth` (at least 1) levels out.
    GetOuter { dst: Write, depth: Depth, index: ReadVariable(depth) } => Continues, NoBlock;
    SetOuter { src: Read, depth: Depth, index: WriteVariable(depth) } => Continues, NoBlock;
    /// Reads a local that may be unset, `depth` 0 included. A method's `&block` parameter is unset
    /// until this makes its Proc; any other unset local reads as nil. Every read of a method's
    /// block parameter, and every read by `eval` code of a local from outside it, uses this.
    GetLazyLocal { dst: Write, depth: Depth, index: FillVariable(depth) } => Continues, ReadsBlockParam;
    /// Like `GetLazyLocal` on a method's block parameter, but makes no Proc. `dst` must be a
    /// temporary, and may serve only as the next call's `BlockArg::Register`.
    PassBlockParam { dst: Write, depth: Depth, index: ReadVariable(depth) } => Continues, ForwardsBlock;
    /// Whether a `yield` would do what `call` on this block parameter does, so that no Proc is needed.
    IsBareBlock { dst: Write, depth: Depth, index: ReadVariable(depth) } => Continues, ReadsBlockParam;
    /// `slot` counts up to `Body::ivar_sites`, one per instruction.
    GetIvar { dst: Write, slot: CacheSlot, name: Name } => Continues, NoBlock;
    SetIvar { src: Read, slot: CacheSlot, name: Name } => Continues, NoBlock;
    /// A lexical constant. `slot` counts up to `Body::constant_sites`, one per instruction.
    GetConstant { dst: Write, slot: CacheSlot, name: Name } => Continues, NoBlock;
    /// `scope::name`, where `dst` holds the scope on entry (so `dst` must be a temporary).
    GetScopedConstant { dst: ReadWrite, slot: CacheSlot, name: Name } => Continues, NoBlock;
    GetGlobal { dst: Write, name: Name } => Continues, NoBlock;
    SetGlobal { src: Read, name: Name } => Continues, NoBlock;

    /// Calls `Body::sites[site]`, whose arguments start at `args`. Each instruction has its own site.
    Call { dst: Write, receiver: Receiver, args: Arguments(site), site: Site } => Continues, NoBlock;
    /// As `Call`, for a site with a block.
    CallWithBlock { dst: Write, receiver: Receiver, args: Arguments(site), site: Site } => Continues, PassesBlock;
    /// The compiler spells out the arguments of a bare `super`. `BlockArg::None` passes the method's block.
    Super { dst: Write, args: Arguments(site), site: Site } => Continues, PassesBlock;
    Yield { dst: Write, args: Arguments(site), site: Site } => Continues, Yields;
    /// Whether the enclosing method has a block.
    BlockGiven { dst: Write } => Continues, TestsBlock;

    // Operators: `site` is the ordinary one-argument call that they fall back on.
    Add { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    Sub { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    Mul { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    Div { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    Mod { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    BitAnd { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    BitOr { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    BitXor { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    Shl { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    Shr { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    Eq { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    Ne { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    Lt { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    Le { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    Gt { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    Ge { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    /// `lhs === rhs`.
    CaseEq { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    /// `lhs[rhs]`.
    Index { dst: Write, lhs: Receiver, rhs: Arguments(site), site: Site } => Continues, NoBlock;
    /// `receiver[args] = args + 1`. `dst` is a temporary that receives junk.
    SetIndex { dst: Write, receiver: Receiver, args: Arguments(site), site: Site } => Continues, NoBlock;
    Not { dst: Write, src: Receiver, site: Site } => Continues, NoBlock;
    // The same, with a small Integer literal on the right.
    AddInt { dst: Write, lhs: Receiver, rhs: IntegerArgument, site: Site } => Continues, NoBlock;
    SubInt { dst: Write, lhs: Receiver, rhs: IntegerArgument, site: Site } => Continues, NoBlock;
    MulInt { dst: Write, lhs: Receiver, rhs: IntegerArgument, site: Site } => Continues, NoBlock;
    DivInt { dst: Write, lhs: Receiver, rhs: IntegerArgument, site: Site } => Continues, NoBlock;
    ModInt { dst: Write, lhs: Receiver, rhs: IntegerArgument, site: Site } => Continues, NoBlock;
    EqInt { dst: Write, lhs: Receiver, rhs: IntegerArgument, site: Site } => Continues, NoBlock;
    LtInt { dst: Write, lhs: Receiver, rhs: IntegerArgument, site: Site } => Continues, NoBlock;
    LeInt { dst: Write, lhs: Receiver, rhs: IntegerArgument, site: Site } => Continues, NoBlock;
    GtInt { dst: Write, lhs: Receiver, rhs: IntegerArgument, site: Site } => Continues, NoBlock;
    GeInt { dst: Write, lhs: Receiver, rhs: IntegerArgument, site: Site } => Continues, NoBlock;

    // Unchecked access for core Ruby, spelt `Primitive.array_size(array)` and `Primitive.array_at(array, index)`.
    ArraySize { dst: Write, array: Read } => Continues, NoBlock;
    /// nil past the end.
    ArrayAt { dst: Write, array: Read, index: Read } => Continues, NoBlock;

    Jump { offset: Offset } => Jumps, NoBlock;
    /// Jumps if the truth of `src` equals `when`. Directly after a comparison that wrote `src`, the two run as one.
    Branch { src: Read, when: Flag, offset: Offset } => Branches, NoBlock;
    /// Jumps if whether `src` is nil equals `when`.
    BranchNil { src: Read, when: Flag, offset: Offset } => Branches, NoBlock;
    /// Jumps if the optional or keyword parameter was passed; otherwise sets it to nil.
    BranchGiven { param: Fill, offset: Offset } => Branches, NoBlock;
    /// A short cut through the `when` tests that follow, of which at most `tests` compare `src` with an immediate. Running
    /// them instead has the same outcome. `slot` is for an engine's table of `Body::switch_cases`.
    Switch { src: Read, tests: Count, slot: OnceSlot } => Continues, NoBlock;
    /// A `Jump` that is a safepoint, and outside core Ruby an interrupt point. Every cycle holds one.
    Loop { offset: Offset } => Jumps, NoBlock;
    /// An interrupt point in core Ruby, spelt `Primitive.interrupt_point`.
    InterruptPoint => Continues, NoBlock;

    /// Leaves this frame (so also `next` in a block). Enclosing `ensure` code of this frame has been
    /// run inline before it, and it lies outside their handlers.
    Return { src: Read } => Leaves, NoBlock;
    /// `break` out of a block. It unwinds like an exception, so this frame's handlers run.
    Break { src: Read } => Leaves, NoBlock;
    /// `return` in a block or in `eval` code. It unwinds likewise.
    ReturnFromBlock { src: Read } => Leaves, NoBlock;
    /// Carries on with what a handler caught in `src`.
    Rethrow { src: Read } => Leaves, NoBlock;

    /// Defines `Body::children[child]` under its own name, and gives that name.
    DefineMethod { dst: Write, child: ChildIndex } => Continues, NoBlock;
    DefineSingletonMethod { dst: Write, object: Read, child: ChildIndex } => Continues, NoBlock;
    /// Runs `Body::children[child]` as the body of the class or module in `class`.
    RunBody { dst: Write, class: Read, child: ChildIndex } => Continues, NoBlock;
    // Emitted only for `Coverage`.
    Count { counter: Counter } => Continues, NoBlock;
    /// Counts a call, if the frame runs as a method.
    CountCall => Continues, NoBlock;
    /// Stands in for an instruction that `TracePoint` watches, whose operands stay in place. The compiler never emits it.
    Trap => Continues, NoBlock;
    /// Hands register 1 back to the native method that called into Ruby. The compiler never emits it.
    Halt { dst: Read } => Leaves, NoBlock;
}

const _: () = assert!(size_of::<Op>() == 12);

//! What the translator knows at one point of one path.

use crate::emit::BasicBlock;
use cranelift_codegen::ir;
use rutile_vm::{ClassId, Kind, Value};

/// A Ruby value, in whatever form the code has it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Val {
    /// Not loaded: the value is only in the frame's register in memory, or is dead.
    Stored,
    Const(u64),
    Word(ir::Value),
    /// An unboxed Float.
    Float(ir::Value),
    /// A machine flag that stands for `true` or `false`.
    Bool(ir::Value),
    /// The literal block that the frame at this depth is passing.
    Block(usize),
    /// The keywords of an anonymous `**`, whose Hash is made only if needed. It indexes `Translator::keywords`.
    Keywords(usize),
}

/// Whether a constant is the address of a cell, which the code must load from its links.
pub fn is_cell(bits: u64) -> bool {
    bits & 7 == 0
}

impl Val {
    pub const NIL: Self = Self::Const(Value::NIL.bits());
    pub const TRUE: Self = Self::Const(Value::TRUE.bits());
    pub const FALSE: Self = Self::Const(Value::FALSE.bits());
    pub const UNSET: Self = Self::Const(rutile_vm::jit::layout::UNSET);

    pub fn of(value: impl Into<Value>) -> Self {
        Self::Const(value.into().bits())
    }

    pub fn as_integer(self) -> Option<i64> {
        if let Self::Const(bits) = self { (bits & 1 == 1).then_some(bits as i64 >> 1) } else { None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum Ty {
    #[default]
    Any,
    /// An immediate Integer, not a large one.
    Integer,
    Float,
    /// nil, true, false, a Symbol or a marker.
    Atom,
    Cell(Option<Kind>),
}

/// What guards have shown about a value.
#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub struct Fact {
    pub ty: Ty,
    pub unboxed: Option<ir::Value>,
    pub class: Option<ClassId>,
    /// For a frame's context: the keys under which its constants and its `super` calls are cached.
    pub constant_key: Option<u64>,
    pub super_key: Option<u32>,
    pub transient: TransientFacts,
}

/// The facts about a heap object that any call may invalidate.
#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub struct TransientFacts {
    pub shape: Option<u32>,
    /// An Array's length.
    pub len: Option<usize>,
    pub is_writable: bool,
    /// Allocated since the last safepoint, so that it needs no write barrier.
    pub is_young: bool,
}

fn common<T: PartialEq>(left: Option<T>, right: Option<T>) -> Option<T> {
    left.filter(|left| Some(left) == right.as_ref())
}

impl Fact {
    /// What holds whichever of the two does.
    pub fn meet(self, other: Self) -> Self {
        let ty = match (self.ty, other.ty) {
            (left, right) if left == right => left,
            (Ty::Cell(_), Ty::Cell(_)) => Ty::Cell(None),
            _ => Ty::Any,
        };
        let (left, right) = (self.transient, other.transient);
        let transient = TransientFacts {
            len: common(left.len, right.len),
            shape: common(left.shape, right.shape),
            is_writable: left.is_writable && right.is_writable,
            is_young: left.is_young && right.is_young,
        };
        let (constant_key, super_key) =
            (common(self.constant_key, other.constant_key), common(self.super_key, other.super_key));
        Self {
            ty,
            class: common(self.class, other.class),
            unboxed: common(self.unboxed, other.unboxed),
            constant_key,
            super_key,
            transient,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
/// What one register holds.
pub struct Slot {
    pub val: Val,
    /// Whether the register in the frame holds it too.
    pub is_saved: bool,
}

impl Slot {
    pub const STORED: Self = Self { val: Val::Stored, is_saved: true };

    pub fn unsaved(val: Val) -> Self {
        Self { val, is_saved: val == Val::Stored }
    }
}

/// How much of a frame is in memory.
#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub struct FrameState {
    /// Its header is in memory: every field but its position and its registers.
    pub is_written: bool,
    /// So are its position and the block that it is passing.
    pub is_positioned: bool,
    /// The VM may have stored state in it, such as `$~`, so its header must not be written again.
    pub is_pinned: bool,
    /// Its registers may be on the heap, where any call may change its locals.
    pub may_escape: bool,
}

impl FrameState {
    pub fn union(self, other: Self) -> Self {
        Self {
            is_written: self.is_written || other.is_written,
            is_positioned: self.is_positioned || other.is_positioned,
            is_pinned: self.is_pinned || other.is_pinned,
            may_escape: self.may_escape || other.may_escape,
        }
    }
}

#[derive(Clone, Default)]
pub struct State {
    /// The registers of all frames, the root's first.
    pub slots: Vec<Slot>,
    pub frames: Vec<FrameState>,
    pub facts: Vec<(Val, Fact)>,
    /// Whether there has been an interrupt point since the head of the loop and the last call.
    pub had_interrupt_point: bool,
    /// The current instruction's side exit, made for its first guard and shared by the rest.
    pub side_exit: Option<BasicBlock>,
}

impl State {
    pub fn fact(&self, val: Val) -> Option<Fact> {
        self.facts.iter().rev().find(|(subject, _)| *subject == val).map(|&(_, fact)| fact)
    }

    pub fn weaken_facts(&mut self, change: impl Fn(&mut TransientFacts)) {
        self.facts.iter_mut().for_each(|(_, fact)| change(&mut fact.transient));
    }
}

/// A path that has been suspended: its last basic block is still open.
pub struct Edge {
    pub basic_block: BasicBlock,
    pub state: State,
}

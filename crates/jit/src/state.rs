//! What the translator knows at one point of one path.

use cranelift_codegen::ir;
use rutile_vm::{ClassId, Kind, Value};

/// A Ruby value, in whatever form the code has it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Val {
    /// Only in its register in the frame, or never needed again.
    Stored,
    Const(u64),
    Word(ir::Value),
    /// An unboxed Float.
    Float(ir::Value),
    /// True unless it is 0.
    Bool(ir::Value),
    /// The literal block that the frame at this depth is passing.
    Block(usize),
    /// The Hash of an anonymous `**`, which has not been made. It indexes `Translator::keywords`.
    Keywords(usize),
}

impl Val {
    pub const NIL: Self = Self::Const(Value::NIL.bits());
    pub const TRUE: Self = Self::Const(Value::TRUE.bits());
    pub const FALSE: Self = Self::Const(Value::FALSE.bits());
    pub const UNSET: Self = Self::Const(rutile_vm::compiled::layout::UNSET);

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
    /// One that fits in a word.
    Integer,
    Float,
    /// nil, true, false, a Symbol or a marker.
    Atom,
    Cell(Option<Kind>),
}

/// What a check has shown about a value.
#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub struct Fact {
    pub ty: Ty,
    pub unboxed: Option<ir::Value>,
    pub class: Option<ClassId>,
    /// For a frame's context.
    pub constant_key: Option<u64>,
    pub super_key: Option<u32>,
    pub passing: Passing,
}

/// The facts about a cell that any call may end.
#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub struct Passing {
    pub shape: Option<u32>,
    /// For an Array.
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
        let (left, right) = (self.passing, other.passing);
        let passing = Passing {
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
            passing,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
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
    /// All but its position and its registers.
    pub is_written: bool,
    /// Its position too, and the block that it is passing.
    pub is_positioned: bool,
    /// It may have state of its own, so it must not be written afresh.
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
    pub has_polled: bool,
    /// Where a failed check in this instruction goes, once one has needed it.
    pub exit: Option<ir::Block>,
}

impl State {
    pub fn fact(&self, val: Val) -> Option<Fact> {
        self.facts.iter().rev().find(|(subject, _)| *subject == val).map(|&(_, fact)| fact)
    }

    pub fn weaken(&mut self, change: impl Fn(&mut Passing)) {
        self.facts.iter_mut().for_each(|(_, fact)| change(&mut fact.passing));
    }
}

/// A path whose last block has not been ended yet.
pub struct Edge {
    pub block: ir::Block,
    pub state: State,
}

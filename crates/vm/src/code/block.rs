//! Blocks and Procs.

use super::{Env, Unit};
use crate::base::{Kind, Value};
use crate::gc::{Data, Heap, Payload, Trace};
use rutile_compiler::{Code, Sym};
use std::sync::Arc;

/// The block of a call. It is good only until that call returns; to keep it, make it a Proc.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Block(pub(crate) Value);

impl Block {
    /// `None` unless the value is a Proc.
    pub fn from_proc(value: Value) -> Option<Self> {
        value.is_proc().then_some(Self(value))
    }

    /// Whether it was written at the call, rather than passed with `&`.
    pub fn is_literal(self) -> bool {
        self.0.as_frame_block().is_some()
    }

    /// The method name, for `&:name`.
    pub fn symbol(self) -> Option<Sym> {
        self.0.as_sym().or_else(|| self.0.as_proc()?.peek().symbol())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Trace)]
#[repr(C, u8)]
pub(crate) enum ProcBody {
    Code { unit: Data<Unit>, env: Env },
    Symbol(Sym),
}

#[derive(Clone, Copy, PartialEq, Eq, Trace)]
pub struct Proc {
    pub(crate) body: ProcBody,
    pub is_lambda: bool,
}

/// For compiled code.
pub mod offsets {
    use super::Proc;
    use crate::gc::PAYLOAD_OFFSET;
    use std::mem::offset_of;

    /// A byte, which is 0 for code and not for a Symbol. The `repr` of `ProcBody` fixes the next two.
    pub const IS_SYMBOL: i32 = (PAYLOAD_OFFSET + offset_of!(Proc, body)) as i32;
    pub const UNIT: i32 = IS_SYMBOL + 8;
    pub const ENV: i32 = IS_SYMBOL + 16;
    pub const IS_LAMBDA: i32 = (PAYLOAD_OFFSET + offset_of!(Proc, is_lambda)) as i32;
}

impl Payload for Proc {
    const KIND: Kind = Kind::Proc;
}

impl Proc {
    pub(crate) fn for_unit(unit: Data<Unit>, env: Env, is_lambda: bool) -> Self {
        Self { body: ProcBody::Code { unit, env }, is_lambda }
    }

    pub fn for_symbol(name: Sym) -> Self {
        Self { body: ProcBody::Symbol(name), is_lambda: true }
    }

    pub fn symbol(&self) -> Option<Sym> {
        if let ProcBody::Symbol(name) = self.body { Some(name) } else { None }
    }

    pub fn code(&self) -> Option<Arc<Code>> {
        if let ProcBody::Code { unit, .. } = self.body { Some(unit.peek().code.clone()) } else { None }
    }

    /// The scope in which the block was written.
    pub fn env(&self, heap: &Heap) -> Option<Env> {
        if let ProcBody::Code { env, .. } = self.body { Some(Env(heap.root(env.0))) } else { None }
    }
}

impl Value {
    #[inline]
    pub fn as_proc(self) -> Option<Data<Proc>> {
        self.as_data()
    }
}

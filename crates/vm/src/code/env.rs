//! Scopes on the heap. Making a Proc, Binding or continuation moves a frame's registers to an `Env`,
//! and the frame goes on using them there.

use super::{Block, Context, Scope, mark};
use crate::base::{ClassId, HEADER_SIZE, Header, Kind, Value, flags};
use crate::gc::{Data, Heap, MAX_CELL, Tracer};
use crate::object::handle;
use rutile_compiler::Code;
use std::sync::Arc;

handle!(
    /// The local variables of one activation, and the scopes around it.
    Env, Env, as_env
);

impl Env {
    #[inline(always)]
    pub(crate) fn scope(&self) -> &Scope {
        // SAFETY: an Env cell holds a scope.
        unsafe { &*self.scope_address() }
    }

    #[inline(always)]
    pub(crate) fn scope_address(self) -> *mut Scope {
        self.0.contents()
    }

    /// The caller applies the write barrier.
    #[inline(always)]
    pub(crate) fn change<R>(self, change: impl FnOnce(&mut Scope) -> R) -> R {
        // SAFETY: as in `scope`, and no reference from there is kept across a change.
        change(unsafe { &mut *self.scope_address() })
    }

    pub fn code(self, _heap: &Heap) -> Arc<Code> {
        self.scope().unit().code.clone()
    }

    pub fn this(self, heap: &Heap) -> Value {
        heap.root(self.scope().registers()[0])
    }

    pub fn context(self, heap: &Heap) -> Data<Context> {
        heap.root(self.scope().context.value());
        self.scope().context
    }

    pub fn parent(self, heap: &Heap) -> Option<Env> {
        self.scope().parent().map(|parent| Env(heap.root(parent.env)))
    }

    /// What `yield` calls here.
    pub fn block(self, heap: &Heap) -> Option<Block> {
        heap.root(self.scope().block).present().map(Block)
    }

    pub fn is_lambda(self) -> bool {
        self.scope().has(mark::LAMBDA)
    }

    pub fn is_isolated(self) -> bool {
        self.scope().has(mark::ISOLATED)
    }

    /// For a new scope, in which no code will run.
    pub fn isolate(self) {
        self.change(|scope| scope.marks |= mark::ISOLATED);
    }

    /// Register 0 is `self`.
    pub fn set_local(self, heap: &Heap, register: usize, value: Value) {
        assert!(register < self.scope().unit().locals);
        self.change(|scope| scope.registers_mut()[register] = value);
        heap.barrier(self.0, value);
    }

    /// For a copy that is being built. `block` is a Proc, a Symbol or nil.
    pub fn set_block(self, heap: &Heap, block: Value) {
        self.change(|scope| scope.block = block);
        heap.barrier(self.0, block);
    }

    pub(crate) fn set_specials(self, heap: &Heap, specials: Value) {
        self.change(|scope| scope.specials = specials);
        heap.barrier(self.0, specials);
    }

    pub(crate) fn trace_scope(self, tracer: &mut Tracer) {
        self.scope().trace(tracer);
        // The temporaries matter only to a live frame, which marks them.
        tracer.mark_all(&self.scope().registers()[..self.scope().unit().locals]);
    }

    pub(crate) fn release(self) {
        debug_assert!(self.0.header().has(flags::OWNER));
        let registers = std::ptr::slice_from_raw_parts_mut(self.scope().regs, self.0.header().extra.get() as usize);
        // SAFETY: an owner's registers are a boxed slice of this length.
        drop(unsafe { Box::from_raw(registers) });
    }
}

impl Heap {
    /// An Env like `scope`, with its registers nil.
    pub(crate) fn allocate_env(&self, scope: Scope) -> Env {
        let count = scope.unit().registers;
        let fixed = HEADER_SIZE + size_of::<Scope>();
        let inline = fixed + count * size_of::<Value>() <= MAX_CELL;
        let size = if inline { fixed + count * size_of::<Value>() } else { fixed };
        let env = Env(self.allocate_cell(size, Header::new(ClassId::INTERNAL, Kind::Env)));
        let regs: *mut Value = if inline {
            env.0.contents::<Scope>().wrapping_add(1).cast()
        } else {
            env.0.header().extra.set(count as u32);
            self.register_owner(env.0);
            self.count_allocation(count * size_of::<Value>());
            Box::into_raw(vec![Value::NIL; count].into_boxed_slice()).cast()
        };
        // SAFETY: the cell has room for the scope, and `regs` for the registers.
        unsafe {
            env.0.contents::<Scope>().write(Scope { regs, env: env.0, marks: scope.marks | mark::ESCAPED, ..scope });
            (0..count).for_each(|register| regs.add(register).write(Value::NIL));
        }
        env
    }
}

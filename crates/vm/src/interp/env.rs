//! Scopes on the heap. Making a Proc, Binding or continuation moves a frame's registers to an `Env`,
//! and the frame goes on using them there.

use super::compiled::note;
use super::frame::{Entry, Scope, mark};
use super::{Block, Proc, Result, Unit, Unwind};
use crate::class::Context;
use crate::heap::{HEADER_SIZE, Header, MAX_CELL, flags};
use crate::{ClassId, Data, Kind, Tracer, Value, Vm};
use rutile_compiler::Code;
use smallvec::SmallVec;
use std::sync::Arc;

crate::object::handle!(
    /// The local variables of one activation, and the scopes around it.
    Env, Env, as_env
);

/// Frames whose `Env` does not point to its parent and block yet.
type Unlinked = SmallVec<[*mut Scope; 8]>;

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
    fn change<R>(self, change: impl FnOnce(&mut Scope) -> R) -> R {
        // SAFETY: as in `scope`, and no reference from there is kept across a change.
        change(unsafe { &mut *self.scope_address() })
    }

    pub fn code(self, _vm: &Vm) -> Arc<Code> {
        self.scope().unit().code.clone()
    }

    pub fn this(self, vm: &Vm) -> Value {
        vm.root(self.scope().registers()[0])
    }

    pub fn context(self, vm: &Vm) -> Data<Context> {
        vm.root(self.scope().context.value());
        self.scope().context
    }

    pub fn parent(self, vm: &Vm) -> Option<Env> {
        self.scope().parent().map(|parent| Env(vm.root(parent.env)))
    }

    /// What `yield` calls here.
    pub fn block(self, vm: &Vm) -> Option<Block> {
        vm.root(self.scope().block).present().map(Block)
    }

    pub fn is_lambda(self) -> bool {
        self.scope().has(mark::LAMBDA)
    }

    /// `register` counts from 1, as `Body::locals` says.
    pub fn local(self, vm: &Vm, register: usize) -> Value {
        // SAFETY: this Env is live.
        vm.root(unsafe { vm.lazy_local(self.scope_address(), register) })
    }

    /// Register 0 is `self`.
    pub fn set_local(self, vm: &Vm, register: usize, value: Value) {
        assert!(register < self.scope().unit().locals);
        self.change(|scope| scope.registers_mut()[register] = value);
        vm.barrier(self.0, value);
    }

    /// For a copy that is being built. `block` is a Proc, a Symbol or nil.
    pub fn set_block(self, vm: &Vm, block: Value) {
        self.change(|scope| scope.block = block);
        vm.barrier(self.0, block);
    }

    pub(crate) fn set_specials(self, vm: &Vm, specials: Value) {
        self.change(|scope| scope.specials = specials);
        vm.barrier(self.0, specials);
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

impl Vm {
    /// An Env like `scope`, with its registers nil.
    fn allocate_env(&self, scope: Scope) -> Env {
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

    /// A fresh scope for `code`. With a parent, the code sees that scope's locals and block.
    pub fn new_env(&self, code: &Arc<Code>, this: Value, context: Data<Context>, parent: Option<Env>) -> Env {
        let env = self.allocate_env(Scope {
            regs: std::ptr::null_mut(),
            unit: self.unit(code),
            context,
            block: parent.map_or(Value::NIL, |parent| parent.scope().block),
            parent: parent.map_or(std::ptr::null_mut(), Env::scope_address),
            env: Value::NIL,
            specials: Value::NIL,
            marks: 0,
        });
        env.change(|scope| scope.registers_mut()[0] = this);
        Env(self.root(env.0))
    }

    /// Runs the code of a scope from `new_env`, once: a script, or `eval`. A tail action.
    pub fn tail_run(&mut self, env: Env) -> Result {
        let via = self.leave_native();
        self.reserve_frame(env.scope().unit().registers)?;
        let Scope { unit, context, block, parent, .. } = *env.scope();
        let top = self.stack.top().top;
        self.stack.push(top, Entry { unit, context, block, parent, marks: 0 });
        let frame = self.stack.top_mut();
        (frame.scope, frame.top) = (*env.scope(), top);
        self.note_via(via);
        Err(Unwind::PUSHED)
    }

    /// Moves the scope of the frame at `index`, those around it and those of its block to the heap.
    pub(super) fn escape(&self, index: usize) -> Env {
        let mut unlinked = Unlinked::new();
        // SAFETY: the stack does not move here.
        let scope = unsafe { &mut (*self.stack.frame_address(index)).scope };
        let env = self.move_registers(scope, &mut unlinked);
        self.link(unlinked);
        Env(self.root(env.0))
    }

    /// The Proc for the literal block that the frame at `offset` is passing.
    pub(super) fn capture_block(&self, offset: usize, is_lambda: bool) -> Value {
        let mut unlinked = Unlinked::new();
        let captured = self.proc_of_frame(offset, is_lambda, &mut unlinked);
        self.link(unlinked);
        self.root(captured)
    }

    fn move_registers(&self, scope: &mut Scope, unlinked: &mut Unlinked) -> Env {
        if !scope.has(mark::ESCAPED) {
            self.note_frame(scope.frame(), note::ESCAPES);
            let env = self.allocate_env(*scope);
            env.change(|copy| copy.registers_mut().swap_with_slice(scope.registers_mut()));
            *scope = *env.scope();
            unlinked.push(scope);
        }
        Env(scope.env)
    }

    fn proc_of_frame(&self, offset: usize, is_lambda: bool, unlinked: &mut Unlinked) -> Value {
        // SAFETY: the stack does not move here.
        let frame = unsafe { &mut *self.stack.frame_at(offset) };
        if !frame.passing.is_proc() {
            let env = self.move_registers(&mut frame.scope, unlinked);
            let unit = Data::<Unit>::assume(frame.passing);
            frame.passing = self.allocate_data(ClassId::PROC, Proc::for_unit(unit, env, is_lambda)).value();
        }
        frame.passing
    }

    /// A loop, since a chain of blocks that yield to one another may be as long as the stack.
    fn link(&self, mut unlinked: Unlinked) {
        while let Some(scope) = unlinked.pop() {
            // SAFETY: it is in a frame, and the stack has not moved since it was listed.
            let scope = unsafe { &mut *scope };
            // SAFETY: a parent outlives its blocks.
            if let Some(parent) = unsafe { scope.parent.as_mut() } {
                scope.parent = self.move_registers(parent, &mut unlinked).scope_address();
            }
            if let Some(offset) = scope.block.as_frame_block() {
                scope.block = self.proc_of_frame(offset, false, &mut unlinked);
            }
            Env(scope.env).change(|copy| (copy.parent, copy.block) = (scope.parent, scope.block));
        }
    }

    /// A local that may be unset. A method's block parameter becomes a Proc here.
    ///
    /// # Safety
    /// `scope` must be in a frame or a live Env.
    pub(super) unsafe fn lazy_local(&self, scope: *const Scope, register: usize) -> Value {
        // SAFETY: as the caller promises. It is copied, since making the Proc may move its registers.
        let read = || unsafe { *scope };
        let before = read();
        if let Some(value) = before.registers()[..before.unit().locals][register].if_set() {
            return value;
        }
        let params = &before.unit().body().params;
        if !params.block || register != params.registers() {
            return Value::NIL;
        }
        let block = before.block.present().map(|block| self.make_proc(Block(block))).into();
        let mut after = read();
        after.registers_mut()[register] = block;
        if after.has(mark::ESCAPED) {
            self.barrier(after.env, block);
        }
        block
    }
}

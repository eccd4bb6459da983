//! Moving a frame's registers to the heap, and running code in a scope that is there.

use crate::base::{ClassId, Result, Unwind, Value};
use crate::code::{Block, Context, Env, NewFrame, Proc, Scope, Unit, mark, note};
use crate::exec::Vm;
use crate::gc::Data;
use rutile_compiler::Code;
use smallvec::SmallVec;
use std::sync::Arc;

/// Frames whose `Env` does not point to its parent and block yet.
type Unlinked = SmallVec<[*mut Scope; 8]>;

impl Env {
    /// `register` counts from 1, as `Body::locals` says.
    pub fn local(self, vm: &Vm, register: usize) -> Value {
        // SAFETY: this Env is live.
        vm.root(unsafe { vm.lazy_local(self.scope_address(), register) })
    }
}

impl Vm {
    /// A fresh scope for `code`. With a parent, the code sees that scope's locals and block.
    pub fn new_env(&self, code: &Arc<Code>, this: Value, context: Data<Context>, parent: Option<Env>) -> Env {
        let env = self.allocate_env(Scope {
            regs: std::ptr::null_mut(),
            unit: self.caches.units.of(self, code),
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
        self.stack.push(top, NewFrame { unit, context, block, parent, marks: 0 });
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
            self.caches.note_frame(&self.classes, scope.frame(), note::ESCAPES);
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
        if !frame.literal_block.is_proc() {
            let env = self.move_registers(&mut frame.scope, unlinked);
            let unit = Data::<Unit>::assume(frame.literal_block);
            frame.literal_block = self.allocate_data(ClassId::PROC, Proc::for_unit(unit, env, is_lambda)).value();
        }
        frame.literal_block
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

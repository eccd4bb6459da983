//! Pushing and popping the frames of the running fiber.

use crate::base::{Result, Value};
use crate::code::{NewFrame, destination, mark};
use crate::exec::Vm;
use std::ptr::null_mut;

impl Vm {
    /// After this, pointers into the stack must be read again.
    #[inline(always)]
    pub(crate) fn reserve_frame(&mut self, registers: usize) -> Result<()> {
        if self.stack.has_room(registers) { Ok(()) } else { self.grow_stack(registers) }
    }

    #[cold]
    pub(crate) fn grow_stack(&mut self, registers: usize) -> Result<()> {
        let size = self.stack.size();
        if !self.stack.reserve(1, registers) {
            return Err(self.stack_overflow());
        }
        self.count_allocation(self.stack.size() - size);
        self.caches.start_epoch();
        Ok(())
    }

    #[inline]
    pub(crate) fn pop_frame(&mut self) {
        let scope = &self.stack.top().scope;
        if scope.has(mark::ESCAPED) {
            // The frame wrote to its Env with no barrier, as long as it was a root.
            self.remember(scope.env);
        }
        self.stack.top = self.stack.top.wrapping_sub(1);
    }

    /// Pushes a boundary or base frame.
    #[inline]
    pub(crate) fn push_trampoline(&mut self, marks: u32) {
        let (unit, context) = self.caches.units.trampoline(self);
        let regs = if marks == mark::BASE { self.stack.regs } else { self.stack.top().top };
        self.stack.push(regs, NewFrame { unit, context, block: Value::NIL, parent: null_mut(), marks });
        self.boundaries_pushed += 1;
        let frame = self.stack.top_mut();
        frame.pc = frame.pc.wrapping_add(1);
        frame.scope.registers_mut().copy_from_slice(&[Value::from(self.boundaries_pushed), Value::NIL]);
    }

    /// Gives a fiber that starts to run its stack.
    pub(crate) fn push_base_frame(&mut self) {
        self.stack.reserve(1, 2);
        self.count_allocation(self.stack.size());
        self.push_trampoline(mark::BASE);
    }

    /// Hands a result to the instruction that the top frame is running.
    #[inline(always)]
    pub(crate) fn deliver(&mut self, value: Value) {
        let frame = self.stack.top();
        // SAFETY: an instruction that awaits a result has its destination register first.
        unsafe { frame.scope.regs.add(destination(frame.pc)).write(value) };
    }

    /// Makes the top frame run its current instruction again.
    pub(crate) fn rewind(&mut self) {
        self.stack.top_mut().pc = self.stack.top().pc.wrapping_sub(1);
    }
}

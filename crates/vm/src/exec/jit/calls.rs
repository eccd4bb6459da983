//! Calls between compiled code and the rest of the VM, where Ruby may run.
//!
//! The argument for the `unsafe` here: compiled code calls these with the VM that it is linked to,
//! with its frames written and `stack.top` set, and with pointers that it keeps alive.

use super::layout::{LEAVE, NATIVE_RESERVE};
use crate::base::{Result, Unwind, Value, attention};
use crate::code::{
    Address, Block, Call, CallCache, Context, Frame, MachineCode, circumstance, destination, event, mark,
};
use crate::exec::Vm;
use crate::exec::interp::{BlockTarget, NativeFn, Unwound};
use crate::gc::Data;
use rutile_compiler::Op;
use rutile_compiler::op::{CallOp, Operands};
use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::NonNull;

/// Marks the frame of compiled code that has called into the interpreter. The interpreter runs only the frames above it,
/// and returns to the compiled code when they are gone.
#[derive(Clone, Copy)]
pub(crate) struct Floor {
    pub(crate) frame: *mut Frame,
    epoch: u64,
}

impl Floor {
    pub const NONE: Self = Self { frame: std::ptr::null_mut(), epoch: 0 };

    #[inline(always)]
    fn at(frame: *mut Frame, vm: &Vm) -> Self {
        Self { frame, epoch: vm.caches.epoch() }
    }

    #[inline(always)]
    fn holds(self, vm: &Vm) -> bool {
        self.epoch == vm.caches.epoch()
    }

    /// Whether the interpreter must hand control back to the compiled code.
    #[inline(always)]
    pub(crate) fn is_reached(self, vm: &Vm) -> bool {
        !self.frame.is_null() && (vm.stack.top == self.frame || !self.holds(vm))
    }
}

#[inline(always)]
pub(super) fn has_native_room(vm: &Vm) -> bool {
    let marker = 0u8;
    &raw const marker as usize > vm.native_stacks.limit + NATIVE_RESERVE
}

/// An abandoned native stack is unwound as by a panic, but compiled frames have no unwind tables. So this catches the
/// unwinding, has the compiled code return `LEAVE`, and `run_compiled` resumes it beneath.
#[inline(always)]
pub(super) fn shielded(vm: &mut Vm, action: impl FnOnce(&mut Vm) -> u64) -> u64 {
    catch_unwind(AssertUnwindSafe(|| action(vm))).unwrap_or_else(|payload| {
        vm.jit.unwinding = NonNull::new(Box::into_raw(payload));
        vm.leave(Unwind::PUSHED, true)
    })
}

/// Starts the top frame's running instruction with `action`, and sees it to its end.
#[inline(always)]
fn call_out(vm: &mut Vm, action: impl FnOnce(&mut Vm) -> Result) -> u64 {
    shielded(vm, |vm| {
        let floor = Floor::at(vm.stack.top, vm);
        match action(vm) {
            Ok(value) if floor.holds(vm) && vm.attention() == 0 => {
                vm.heap.roots.release();
                value.bits()
            }
            Err(next) if next.is_action() && !floor.holds(vm) && vm.attention() == 0 => vm.leave(next, true),
            outcome => vm.finish(floor, outcome),
        }
    })
}

/// `values` holds the receiver, the block and then `count` arguments.
#[inline(always)]
fn native_call<'call>(function: usize, context: u64, values: *const Value, count: usize) -> (NativeFn, Call<'call>) {
    // SAFETY: see the module's argument.
    let (function, this, block, args) = unsafe {
        let args = std::slice::from_raw_parts(values.add(2), count);
        (std::mem::transmute::<usize, NativeFn>(function), *values, *values.add(1), args)
    };
    let context: Data<Context> = Data::assume(Value::from_bits(context));
    (function, Call::new(context, this, args, block.present().map(Block)))
}

/// With `HAS_KEYWORDS`, the last argument is a Hash that has been made of them.
pub(super) extern "C" fn call_native<const HAS_KEYWORDS: bool>(
    vm: &mut Vm,
    function: usize,
    context: u64,
    values: *const Value,
    count: usize,
) -> u64 {
    let (function, mut call) = native_call(function, context, values, count);
    call.has_keywords = HAS_KEYWORDS;
    call_out(vm, |vm| vm.run_as_native(&call, function))
}

/// The same with no frames written. It gives `LEAVE` if the method must be called again with them.
pub(super) extern "C" fn call_frameless(
    vm: &mut Vm,
    function: usize,
    context: u64,
    values: *const Value,
    count: usize,
) -> u64 {
    let (function, call) = native_call(function, context, values, count);
    let result = vm.without_frames(|vm| function(vm, &call));
    vm.heap.roots.release();
    result.map_or(LEAVE, Value::bits)
}

/// Runs the top frame's instruction as the interpreter would, with its operands in the frame.
pub(super) extern "C" fn run_instruction(vm: &mut Vm) -> u64 {
    // SAFETY: `pc` is just past an instruction.
    let op = unsafe { &*vm.stack.top().pc.sub(1) };
    call_out(vm, |vm| vm.perform(op))
}

/// Goes on after a callee has deoptimised. `frame` is the caller's.
pub(super) extern "C" fn resume_call(vm: &mut Vm, frame: *mut Frame) -> u64 {
    if vm.jit.is_stale {
        return LEAVE;
    }
    shielded(vm, |vm| vm.run_down_to(Floor::at(frame, vm), vm.jit.pending))
}

/// Stands in for the compiled code of a unit that has none, or has one for each block.
pub(super) unsafe extern "C" fn call_uncompiled(units: *const Address, frame: *mut Frame) -> u64 {
    // SAFETY: the units are part of the VM on whose stack the caller has pushed `frame`.
    unsafe {
        let vm = &mut *((units as Address - offset_of!(Vm, caches.units)) as *mut Vm);
        vm.stack.top = frame;
        match (*frame).scope.unit().entry_points.is_warm().then(|| vm.find_code(circumstance::CALL)).flatten() {
            Some(code) => code.run(frame),
            None => vm.leave(Unwind::PUSHED, false),
        }
    }
}

impl Vm {
    #[inline(always)]
    pub(super) fn leave(&mut self, next: Unwind, is_stale: bool) -> u64 {
        (self.jit.pending, self.jit.is_stale) = (next, is_stale);
        LEAVE
    }

    /// Runs the top frame. Gives its result once it has been popped, or else what to do next.
    #[inline(always)]
    pub(super) fn run_compiled(&mut self, code: MachineCode) -> Result {
        let frame = self.stack.top;
        self.caches.machine_code.get_mut().active += 1;
        // SAFETY: the code is linked to this VM, and was compiled for where this frame stands.
        let result = unsafe { code.run(frame) };
        self.caches.machine_code.get_mut().active -= 1;
        if result == LEAVE {
            if let Some(payload) = self.jit.unwinding.take() {
                // SAFETY: `shielded` took it from a box.
                resume_unwind(unsafe { Box::from_raw(payload.as_ptr()) });
            }
            return Err(self.jit.pending);
        }
        self.stack.top = frame.wrapping_sub(1);
        // SAFETY: code returns a result only if the stack has not moved.
        let scope = unsafe { &(*frame).scope };
        Ok(if scope.has(mark::CONSTRUCTOR) { scope.registers()[0] } else { Value::from_bits(result) })
    }

    /// Does what the interpreter does with the outcome of an instruction.
    #[inline(never)]
    fn finish(&mut self, floor: Floor, mut outcome: Result) -> u64 {
        if outcome == Err(Unwind::PUSHED) && floor.holds(self) {
            if self.stack.top == floor.frame {
                // It had no result to deliver.
                self.heap.roots.release();
                return Value::NIL.bits();
            }
            if self.stack.top().scope.has(mark::FRESH) {
                self.heap.roots.release();
                outcome = self.enter_fresh_frame();
                if let Ok(value) = outcome
                    && floor.holds(self)
                    && self.stack.top == floor.frame
                    && self.attention() == 0
                {
                    return value.bits();
                }
            }
        }
        let step = self.take_outcome(outcome).err().unwrap_or(Unwind::PUSHED);
        self.run_down_to(floor, step)
    }

    /// Carries out `step` and interprets the frames above the floor, until the floor has its result.
    #[inline(always)]
    fn run_down_to(&mut self, floor: Floor, mut step: Unwind) -> u64 {
        loop {
            // The hooks of an unwinding run Ruby, which a floor could not survive.
            let is_watched = step != Unwind::PUSHED && self.tracing.events & event::UNWINDING != 0;
            if !floor.holds(self) || step == Unwind::SWITCHED || is_watched {
                return self.leave(step, true);
            }
            if step != Unwind::PUSHED && !matches!(self.unwind(step, floor.frame), Unwound::Caught) {
                return self.leave(step, false);
            }
            self.heap.roots.release();
            if !floor.is_reached(self) {
                step = self.interpret(floor).err().unwrap_or(Unwind::PUSHED);
            } else if !floor.holds(self) {
                return self.leave(Unwind::PUSHED, true);
            } else if self.attention() & attention::INTERRUPT != 0 {
                // Compiled code has fewer interrupt points, and a thread's own interrupt must not come late.
                return self.leave(Unwind::PUSHED, false);
            } else {
                let frame = self.stack.top();
                // SAFETY: the instruction has had a result delivered.
                return unsafe { *frame.scope.regs.add(destination(frame.pc)) }.bits();
            }
        }
    }

    #[inline(always)]
    pub(crate) fn perform(&mut self, op: &Op) -> Result {
        let scope = &self.stack.top().scope;
        let unit = scope.unit;
        let unit = unit.peek();
        if let Op::Yield { args, site, .. } = *op {
            let cache = &unit.calls[site as usize];
            // SAFETY: the call copies them first.
            let args = unsafe { scope.arguments(args, cache.site().argument_count()) };
            return self.yield_with(cache, scope.block, args);
        }
        let Some(CallOp { receiver, operands, site, .. }) = op.as_call() else { return self.run_slowly(op) };
        let (cache, literal) = (&unit.calls[site as usize], &mut [Value::NIL]);
        let block = match op.block_site() {
            Some((first, _)) => self.site_block(cache, first.into(), Value::NIL)?,
            None => Value::NIL,
        };
        let scope = &self.stack.top().scope;
        let args: &[Value] = match operands {
            // SAFETY: the call copies them first.
            Operands::From(first) => unsafe { scope.arguments(first, cache.site().argument_count()) },
            Operands::Integer(number) => {
                literal[0] = number.into();
                literal
            }
        };
        self.call_from_site(cache, scope.registers()[usize::from(receiver)], args, block)
    }

    #[inline(always)]
    fn yield_with(&mut self, cache: &CallCache, block: Value, args: &[Value]) -> Result {
        if cache.is_plain
            && !block.is_nil()
            && let BlockTarget::Code { unit, parent, is_lambda: false } = self.block_target(Block(block))
            && unit.peek().plain_params != usize::MAX
            && !(unit.peek().spreads && args.len() == 1)
            && self.stack.has_room(unit.peek().registers)
        {
            cache.note_block(unit);
            return self.push_block(unit, parent, 0, args);
        }
        self.yield_from_site(cache, args)
    }
}

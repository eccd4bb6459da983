//! Native code calling Ruby, and the loop that drives the interpreter.

use super::Unwound;
use crate::base::{ClassId, Result, Unwind, Value};
use crate::code::{Args, Block, event, mark};
use crate::exec::Vm;
use crate::exec::jit::Floor;
use rutile_compiler::{Sym, sym};
impl Vm {
    /// Carries out `step` and all that follows, until the nearest boundary frame has its result.
    /// With no boundary on this native stack it serves one fiber after another, until the heap rests or has its result.
    pub(crate) fn execute(&mut self, mut step: Unwind) -> Result {
        loop {
            step = match step {
                Unwind::PUSHED => {
                    self.heap.roots.release();
                    match self.interpret(Floor::NONE) {
                        Ok(value) if self.stack.top().scope.has(mark::BOUNDARY) => return Ok(value),
                        Ok(value) => self.finish_fiber(Ok(value)),
                        Err(unwind) => unwind,
                    }
                }
                Unwind::SWITCHED if self.is_done_with_native_stack() => return Ok(Value::NIL),
                Unwind::SWITCHED => self.enter_fiber(),
                thrown => self.catch(thrown)?,
            };
        }
    }

    /// Unwinds the current fiber, and gives the next step. It fails with what has reached a boundary.
    pub(crate) fn catch(&mut self, mut thrown: Unwind) -> Result<Unwind> {
        let is_watched = self.tracing.events & event::UNWINDING != 0;
        match if is_watched { self.unwind_reporting(&mut thrown) } else { self.unwind(thrown, std::ptr::null()) } {
            Unwound::Caught => Ok(Unwind::PUSHED),
            Unwound::AtBoundary => Err(thrown),
            Unwound::AtBase => Ok(self.finish_fiber(Err(thrown))),
        }
    }

    /// Runs a tail action, or a wait, to its end and gives the result. Until then the fiber keeps a
    /// native stack, so a native that has nothing left to do should return the action instead.
    #[inline]
    pub fn nested(&mut self, action: impl FnOnce(&mut Vm) -> Result) -> Result {
        let outer_roots = self.push_boundary()?;
        let started = action(self);
        self.finish_boundary(started, outer_roots)
    }

    fn push_boundary(&mut self) -> Result<usize> {
        self.check_native_stack()?;
        self.reserve_frame(2)?;
        self.pin_native_stack()?;
        self.push_trampoline(mark::BOUNDARY);
        let held = self.heap.roots.values().len();
        Ok(std::mem::replace(&mut self.heap.roots.base, held))
    }

    fn finish_boundary(&mut self, started: Result, outer_roots: usize) -> Result {
        let result = started.or_else(|step| self.execute(step));
        self.pop_frame();
        self.unpin_native_stack();
        self.heap.roots.release();
        self.heap.roots.base = outer_roots;
        self.root(result.unwrap_or_else(|unwind| unwind.0));
        result
    }

    /// Private methods are allowed.
    pub fn call(&mut self, this: Value, name: Sym, positional: &[Value]) -> Result {
        self.call_with_args(name, &Args::new(this, positional, None))
    }

    pub fn call_with_args(&mut self, name: Sym, args: &Args) -> Result {
        self.root(args.this);
        self.root_all(args.positional);
        let result = self.nested(|vm| vm.send(name, args, false))?;
        // Without this safepoint, a native that calls only other natives would never collect the garbage that they make.
        if self.attention() != 0 {
            self.safepoint()?;
        }
        Ok(result)
    }

    pub fn yield_to(&mut self, block: Block, positional: &[Value]) -> Result {
        self.nested(|vm| vm.tail_yield(block, &Args::new(Value::NIL, positional, None)))
    }

    /// Calls a method if the object has it, or says that it does, as CRuby's conversions do.
    pub fn try_call(&mut self, this: Value, name: Sym, positional: &[Value]) -> Result<Option<Value>> {
        let claimed = self.ask_override(this, sym!("respond_to?"), name, true)?;
        if claimed == Some(false) {
            return Ok(None);
        }
        if self.find_method(this.class(), name).is_some() {
            return self.call(this, name, positional).map(Some);
        }
        let promised = self.ask_override(this, sym!("respond_to_missing?"), name, true)?;
        let handler = self.peek_method(this.class(), sym!("method_missing"));
        if promised == Some(false) || handler.is_none_or(|handler| handler.peek().is_kernels) {
            return Ok(None);
        }
        let is_refusal = |vm: &Vm, error: Value| {
            vm.classes.is_a(error, ClassId::NO_METHOD_ERROR) && promised.is_none() && claimed.is_none()
        };
        match self.call(this, name, positional) {
            Err(unwind) if unwind.exception().is_some_and(|error| is_refusal(self, error)) => Ok(None),
            result => result.map(Some),
        }
    }
}

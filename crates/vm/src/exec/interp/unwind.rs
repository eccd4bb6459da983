//! Leaving frames early: exceptions, `break`, `return`, `throw` and `kill`.

use super::{Backtrace, Continuation};
use crate::base::{ClassId, Kind, Unwind, Value};
use crate::code::{Frame, Scope, mark, note};
use crate::exec::Vm;
use crate::gc::{Data, Payload, Trace};
use rutile_compiler::code::{BlockArg, CodeKind, ErrorRegion, Handler};
use rutile_compiler::{Op, sym};
use std::sync::Arc;

#[derive(Clone, Copy, Trace)]
pub(crate) enum Jump {
    /// Unwinds until the stack is this deep, and gives the value to the call that is running there.
    Land {
        depth: usize,
        value: Value,
    },
    KillThread,
    KillFiber,
    /// Leaves native frames on the way to a continuation, and runs no `ensure`.
    Continue {
        continuation: Data<Continuation>,
        value: Value,
    },
}

impl Unwind {
    pub(crate) fn jump(self) -> Option<Jump> {
        self.0.as_data::<Jump>().map(|jump| *jump.peek())
    }
}

impl Jump {
    /// The depth that it lands at, and its value.
    pub fn landing(self) -> Option<(usize, Value)> {
        if let Self::Land { depth, value } = self { Some((depth, value)) } else { None }
    }
}

impl Payload for Jump {
    const KIND: Kind = Kind::Jump;
}

pub(crate) enum Unwound {
    /// The top frame is ready to go on.
    Caught,
    AtBoundary,
    AtBase,
}

impl Vm {
    pub(crate) fn jump(&self, jump: Jump) -> Unwind {
        Unwind(self.new_data(ClassId::INTERNAL, jump).value())
    }

    /// Gives an exception that is being raised for the first time its backtrace and cause.
    pub(crate) fn note_raise(&mut self, unwind: Unwind) {
        let Some(exception) = unwind.exception().filter(|exception| !exception.is_frozen()) else { return };
        if self.ivar(exception, sym!("backtrace")).is_nil() {
            let backtrace = self.new_data(ClassId::INTERNAL, Backtrace::capture(&self.stack, None));
            self.init_ivar(exception, sym!("backtrace"), backtrace.value());
            let cause = self.current_error();
            if cause != exception && self.find_ivar(exception, sym!("cause")).is_none() {
                self.init_ivar(exception, sym!("cause"), cause);
            }
        }
    }

    /// `floor` counts as a boundary frame, if it is not null.
    pub(crate) fn unwind(&mut self, thrown: Unwind, floor: *const Frame) -> Unwound {
        self.note_raise(thrown);
        let jump = thrown.jump();
        loop {
            let marks = self.stack.top().scope.marks;
            match jump {
                Some(Jump::Land { depth, value }) if depth == self.stack.depth() => {
                    self.deliver(value);
                    return Unwound::Caught;
                }
                _ if std::ptr::eq(self.stack.top, floor) => return Unwound::AtBoundary,
                Some(Jump::Continue { continuation, value }) if self.try_restore(continuation, value) => {
                    return Unwound::Caught;
                }
                _ if marks & mark::BOUNDARY != 0 => return Unwound::AtBoundary,
                _ if marks & mark::BASE != 0 => return Unwound::AtBase,
                Some(Jump::Continue { .. }) => {}
                _ if self.stack.top_mut().catch(thrown, jump.is_none()) => return Unwound::Caught,
                _ => {}
            }
            self.pop_frame();
        }
    }

    /// A jump that makes the frame at `index` return `value`.
    fn return_from(&self, index: usize, value: Value) -> Unwind {
        let scope = &self.stack.frames()[index].scope;
        self.jump(Jump::Land {
            depth: index,
            value: if scope.has(mark::CONSTRUCTOR) { scope.registers()[0] } else { value },
        })
    }

    fn live_frame_of(&self, scope: &Scope) -> Option<usize> {
        self.stack.frames().iter().rposition(|frame| frame.scope.is(scope))
    }

    pub(super) fn break_from_block(&mut self, value: Value) -> Unwind {
        let scope = &self.stack.top().scope;
        if scope.has(mark::LAMBDA) {
            return self.return_from(self.stack.depth() - 1, value);
        }
        // The frame that wrote the block must still be in the very call that it passed it to.
        let is_passing = |&index: &usize| {
            let frame = &self.stack.frames()[index];
            let unit = frame.scope.unit();
            let op = unit.position(frame.pc).map(|position| unit.body().ops[position]);
            let Some((_, site)) = op.and_then(Op::block_site) else { return false };
            let BlockArg::Literal(child) = unit.body().sites[site as usize].block else { return false };
            Arc::ptr_eq(&unit.body().children[child as usize], &scope.unit().code)
        };
        match scope.parent().and_then(|parent| self.live_frame_of(parent)).filter(is_passing) {
            Some(index) => self.jump(Jump::Land { depth: index + 1, value }),
            None => self.local_jump_error("break from proc-closure", sym!("break"), value),
        }
    }

    pub(super) fn return_from_block(&mut self, value: Value) -> Unwind {
        let mut from = self.stack.depth() - 1;
        loop {
            let mut chain = self.stack.frames()[from].scope.chain();
            let home = chain.find(|scope| {
                scope.has(mark::LAMBDA) || scope.parent.is_null() || scope.unit().code.kind == CodeKind::Script
            });
            match home.and_then(|home| Some((self.live_frame_of(home)?, &home.unit().code))) {
                Some((index, code)) if code.kind != CodeKind::Class => return self.return_from(index, value),
                // `class << object` returns from the code that it is in.
                Some((index, code)) if code.name == sym!("singleton class") => from = index - 1,
                _ => return self.local_jump_error("unexpected return", sym!("return"), value),
            }
        }
    }

    /// Makes the calling frame, which is core Ruby, the target of `throw tag`.
    pub fn mark_catch(&mut self, tag: Value) {
        self.caches.note_frame(&self.classes, self.stack.top(), note::KEEPS_STATE);
        let scope = &mut self.stack.top_mut().scope;
        (scope.marks, scope.specials) = (scope.marks | mark::CATCH, tag);
    }

    /// The jump that returns `value` from the innermost frame marked with `tag`, if there is one.
    pub fn throw(&self, tag: Value, value: Value) -> Option<Unwind> {
        let index = self
            .stack
            .frames()
            .iter()
            .rposition(|frame| frame.scope.has(mark::CATCH) && frame.scope.specials == tag)?;
        Some(self.return_from(index, value))
    }

    /// Whether a frame above `depth` is running an `ensure` clause for an exception of this class.
    pub(crate) fn is_in_ensure_for(&self, class: ClassId, depth: usize) -> bool {
        self.stack.frames().iter().skip(depth).any(|frame| {
            let body = frame.scope.unit().body();
            frame.errors().any(|(region, error)| {
                body.handlers.iter().any(|handler| handler.is_ensure && handler.target == region.start)
                    && self.classes.is_a(error, class)
            })
        })
    }

    /// `$!`.
    pub fn current_error(&self) -> Value {
        let handled = self.stack.frames().iter().rev().find_map(|frame| frame.errors().next()).map(|(_, error)| error);
        self.root(handled.unwrap_or_else(|| self.current_fiber().peek().outer_error.0))
    }
}

impl Frame {
    /// The exceptions that this frame is handling, the innermost first.
    #[inline]
    fn errors(&self) -> impl Iterator<Item = (ErrorRegion, Value)> {
        let unit = self.scope.unit();
        let is_running = move |region: &ErrorRegion| {
            unit.position(self.pc).is_some_and(|at| (region.start..region.end).contains(&(at as u32)))
        };
        let regions = unit.body().error_regions.iter().copied().filter(is_running);
        regions.filter_map(|region| {
            Some((region, Unwind(self.scope.registers()[usize::from(region.caught)]).exception()?))
        })
    }

    /// The innermost one that wants what was thrown.
    #[inline]
    pub(crate) fn handler(&self, is_exception: bool) -> Option<Handler> {
        let unit = self.scope.unit();
        let position = unit.position(self.pc)? as u32;
        let mut active = unit.body().handlers.iter().filter(|handler| (handler.start..handler.end).contains(&position));
        active.find(|handler| is_exception || handler.is_ensure).copied()
    }

    /// Sends control to that handler, if there is one.
    fn catch(&mut self, thrown: Unwind, is_exception: bool) -> bool {
        let Some(handler) = self.handler(is_exception) else { return false };
        self.scope.registers_mut()[usize::from(handler.caught)] = thrown.0;
        self.scope.marks |= mark::HANDLING;
        self.pc = self.scope.unit().ops.get().wrapping_add(handler.target as usize);
        true
    }
}

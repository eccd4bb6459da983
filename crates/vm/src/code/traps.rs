//! Traps: how `TracePoint` hears of what a unit does.
//!
//! A unit that has something to report gets its own copy of the instructions, in which each one that matters is replaced by
//! `Op::Trap`. Positions stay the same. Such a unit is interpreted, and all others are left as they are. Traps that nobody
//! needs any more are taken out when one is next hit.

use super::{Stack, Unit};
use hashbrown::HashMap;
use rutile_compiler::code::CodeKind;
use rutile_compiler::marks::{Mark, MarkKind};
use rutile_compiler::op::jump_target;
use rutile_compiler::{Code, Op};
use std::cell::{Cell, OnceCell};
use std::sync::Arc;

/// A set of the bits in `event`.
pub type Events = u32;

/// `TracePoint` lists its names in this order.
pub mod event {
    use super::Events;

    pub const LINE: Events = 1;
    pub const CLASS: Events = 1 << 1;
    pub const END: Events = 1 << 2;
    pub const CALL: Events = 1 << 3;
    pub const RETURN: Events = 1 << 4;
    pub const C_CALL: Events = 1 << 5;
    pub const C_RETURN: Events = 1 << 6;
    pub const RAISE: Events = 1 << 7;
    pub const B_CALL: Events = 1 << 8;
    pub const B_RETURN: Events = 1 << 9;
    pub const THREAD_BEGIN: Events = 1 << 10;
    pub const THREAD_END: Events = 1 << 11;
    pub const FIBER_SWITCH: Events = 1 << 12;
    pub const SCRIPT_COMPILED: Events = 1 << 13;
    pub const RESCUE: Events = 1 << 14;
    /// No hook hears of it. It keeps the place that allocations are charged to.
    pub const STEP: Events = 1 << 15;
    /// Nor of this. A simulation sees what is read and written, and may switch threads at a jump.
    pub const ACCESS: Events = 1 << 16;

    /// Those that an exception or a jump can cause.
    pub const UNWINDING: Events = END | RETURN | C_RETURN | RAISE | B_RETURN;
}

/// What a heap is listening for.
#[derive(Default)]
pub struct Listening {
    pub everywhere: Events,
    /// Further events in particular code, which the table keeps alive.
    pub targets: HashMap<*const Code, (Arc<Code>, Events)>,
}

impl Listening {
    pub(crate) fn in_code(&self, code: &Arc<Code>) -> Events {
        self.everywhere | self.targets.get(&Arc::as_ptr(code)).map_or(0, |&(_, events)| events)
    }
}

#[derive(Default)]
pub(crate) struct Traps {
    /// Those that the traps were laid for.
    events: Cell<Events>,
    is_any_laid: Cell<bool>,
    /// Once made it is kept, since frames point into it. An unused one at each end keeps it apart from the original.
    ops: OnceCell<Box<[Cell<Op>]>>,
}

/// A block counts as a method too, since it may be the body of one.
pub fn events_of(mark: MarkKind, code: CodeKind) -> Events {
    use event::*;
    match (mark, code) {
        (MarkKind::Line, _) => LINE,
        (MarkKind::Rescue, _) => RESCUE,
        (MarkKind::Enter, CodeKind::Class) => CLASS,
        (MarkKind::Leave, CodeKind::Class) => END,
        (MarkKind::Enter, CodeKind::Method) => CALL,
        (MarkKind::Leave, CodeKind::Method) => RETURN,
        (MarkKind::Enter, CodeKind::Block { .. }) => CALL | B_CALL,
        (MarkKind::Leave, CodeKind::Block { .. }) => RETURN | B_RETURN,
        _ => 0,
    }
}

impl Unit {
    pub(crate) fn has_traps(&self) -> bool {
        self.traps.is_any_laid.get()
    }

    pub(crate) fn has_traps_for(&self, events: Events) -> bool {
        events & !self.traps.events.get() == 0
    }

    pub(crate) fn marks_at(&self, position: usize) -> &[Mark] {
        let marks = &self.body().marks;
        let marks = &marks[marks.partition_point(|mark| (mark.position as usize) < position)..];
        &marks[..marks.partition_point(|mark| mark.position as usize == position)]
    }

    fn trapped_positions(&self, events: Events) -> Vec<bool> {
        let ops = &self.body().ops;
        let mut is_trapped = vec![events & event::STEP != 0; ops.len()];
        if events & (event::C_CALL | event::C_RETURN | event::FIBER_SWITCH) != 0 {
            for (position, op) in ops.iter().enumerate() {
                if position == 0 || op.as_call().is_some() || matches!(op, Op::Super { .. } | Op::Yield { .. }) {
                    is_trapped.iter_mut().skip(position).take(2).for_each(|is_trapped| *is_trapped = true);
                }
            }
        }
        if events & event::ACCESS != 0 {
            use Op::*;
            for (op, is_trapped) in ops.iter().zip(&mut is_trapped) {
                *is_trapped |= matches!(op, Jump { .. } | Branch { .. } | BranchNil { .. })
                    || matches!(op, GetIvar { .. } | GetOuter { .. } | GetGlobal { .. })
                    || matches!(op, SetIvar { .. } | SetOuter { .. } | SetGlobal { .. })
                    || matches!(op, Call { .. } | CallWithBlock { .. } | Super { .. })
                    || matches!(op, Index { .. } | SetIndex { .. } | Shl { .. });
            }
        }
        for mark in self.body().marks.iter().filter(|mark| events & events_of(mark.kind, self.code.kind) != 0) {
            is_trapped[mark.position as usize] = true;
        }
        for mark in &self.body().marks {
            let position = mark.position as usize;
            if let (MarkKind::BackEdge { .. }, Op::Loop { offset }) = (mark.kind, ops[position]) {
                is_trapped[position] |= is_trapped[jump_target(position, offset)];
            }
        }
        is_trapped
    }

    /// Leaves it with the traps for just these events. If it had none before, its frames must then `follow_traps`.
    pub(crate) fn lay_traps(&self, events: Events) {
        if self.is_builtin || self.traps.events.replace(events) == events {
            return;
        }
        let (original, is_trapped) = (&self.body().ops, self.trapped_positions(events));
        self.traps.is_any_laid.set(is_trapped.contains(&true));
        if !self.has_traps() && self.traps.ops.get().is_none() {
            return;
        }
        let ops = self
            .traps
            .ops
            .get_or_init(|| [Op::Trap].iter().chain(original).chain(&[Op::Trap]).copied().map(Cell::new).collect());
        let ops = &ops[1..];
        self.ops.set(ops.as_ptr().cast());
        for ((op, original), is_trapped) in ops.iter().zip(original).zip(is_trapped) {
            let tag_of = std::ptr::from_ref(if is_trapped { &Op::Trap } else { original });
            // SAFETY: `Op` is `repr(u16)`. The operands stay, for the original and for a frame that is running it.
            unsafe { op.as_ptr().cast::<u16>().write(tag_of.cast::<u16>().read()) };
        }
    }

    /// The same place in the instructions that the unit runs now.
    pub(crate) fn current_pc(&self, pc: *const Op) -> *const Op {
        self.ops.get().wrapping_add(self.position(pc).map_or(0, |position| position + 1))
    }
}

impl Stack {
    /// Moves each frame to its unit's own copy of the instructions.
    pub(crate) fn follow_traps(&self) {
        for index in 0..self.depth() {
            // SAFETY: the frames up to the top are initialised, and the interpreter reads `pc` again after any call.
            let frame = unsafe { &mut *self.frame_address(index) };
            frame.pc = frame.scope.unit().current_pc(frame.pc);
        }
    }
}

//! The heads of loops. Each is made from what earlier passes saw come round, and each back edge that
//! does not fit widens that hint.

use crate::merge::Meeting;
use crate::state::{Edge, Fact, FrameState, Passing, Slot, Ty, Val};
use crate::translator::Translator;
use cranelift_codegen::ir::types::{F64, I64};
use rutile_vm::compiled::Reason;

/// How a slot's value goes round. Each holds all that the ones before it do, but for `Float` and `Integer`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
enum Carry {
    #[default]
    Unchanged,
    Integer,
    Float,
    Word,
    Stored,
}

impl Carry {
    fn union(self, other: Self) -> Self {
        if (self.min(other), self.max(other)) == (Self::Integer, Self::Float) { Self::Word } else { self.max(other) }
    }

    fn of(ty: Ty) -> Self {
        match ty {
            Ty::Integer => Self::Integer,
            Ty::Float => Self::Float,
            _ => Self::Word,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Default)]
struct SlotHint {
    carry: Carry,
    /// Whether it comes round saved; `None` until it has come round.
    is_saved: Option<bool>,
}

/// Which facts from before the loop do not last in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
enum Loss {
    #[default]
    None,
    Passing,
    All,
}

#[derive(Clone, PartialEq, Default)]
pub struct LoopHint {
    slots: Vec<SlotHint>,
    frames: Vec<FrameState>,
    loss: Loss,
}

pub struct LoopHead {
    meeting: Meeting,
    carries: Vec<Carry>,
}

impl Translator<'_> {
    fn hint(&mut self, position: usize) -> &mut LoopHint {
        let (slots, frames) = (self.state.slots.len(), self.state.frames.len());
        self.memory.loops.entry((self.top().path, position)).or_insert_with(|| LoopHint {
            slots: vec![SlotHint::default(); slots],
            frames: vec![FrameState::default(); frames],
            loss: Loss::None,
        })
    }

    pub fn start_loop(&mut self) {
        let position = self.top().position;
        let hint = self.hint(position).clone();
        let carries: Vec<Carry> =
            hint.slots.iter().enumerate().map(|(slot, hint)| self.prepare_carry(slot, hint.carry)).collect();
        // A `**` becomes a word when it is saved, which must be before the head takes its value.
        for slot in (0..carries.len()).filter(|&slot| hint.slots[slot].is_saved == Some(true)) {
            self.save_slot(slot);
        }
        let mut meeting = Meeting { block: self.emit.next_block(), state: self.state.clone(), carried: Vec::new() };
        for (slot, &carry) in carries.iter().enumerate() {
            let val = match carry {
                Carry::Unchanged => continue,
                Carry::Stored => Val::Stored,
                Carry::Float => Val::Float(self.emit.param(meeting.block, F64)),
                Carry::Word => Val::Word(self.emit.param(meeting.block, I64)),
                Carry::Integer => {
                    let word = self.emit.param(meeting.block, I64);
                    self.integer_val(word)
                }
            };
            meeting.carried.extend((carry != Carry::Stored).then_some(slot));
            meeting.state.slots[slot] =
                Slot { val, is_saved: carry == Carry::Stored || hint.slots[slot].is_saved == Some(true) };
        }
        let state = &mut meeting.state;
        state.frames.iter_mut().zip(&hint.frames).for_each(|(frame, &wanted)| *frame = frame.union(wanted));
        (state.has_polled, state.exit) = (false, None);
        match hint.loss {
            Loss::None => state.weaken(|passing| passing.is_young = false),
            Loss::Passing => state.weaken(|passing| *passing = Passing::default()),
            Loss::All => state.facts.clear(),
        }
        self.arrive(&meeting);
        self.take_up(Edge { block: meeting.block, state: meeting.state.clone() });
        self.top_mut().loop_heads.insert(position, LoopHead { meeting, carries });
    }

    /// A number that comes round is checked for once, before the loop, unless that has failed before.
    fn prepare_carry(&mut self, slot: usize, wanted: Carry) -> Carry {
        if !matches!(wanted, Carry::Integer | Carry::Float) {
            return wanted;
        }
        let val = self.read_slot(slot);
        let top = self.top();
        let is_read = slot < top.base
            || !top.body.children.is_empty()
            || top.analysis.before[top.position].contains(slot - top.base);
        if self.ty(val) == Ty::Any && is_read && !self.profile.unsteady_loops.contains(&top.op_address(top.position)) {
            self.state.exit = Some(self.state.exit.unwrap_or_else(|| self.exit_block(Reason::UnsteadyLoop)));
            _ = if wanted == Carry::Integer { self.expect_integer(val) } else { self.expect_float(val) };
        }
        wanted.union(Carry::of(self.ty(val)))
    }

    /// Ends the path at the head of a loop. False if that has not been translated yet.
    pub fn close_loop(&mut self, position: usize) -> bool {
        let Some(head) = self.top_mut().loop_heads.remove(&position) else { return false };
        let (analysis, depth) = (self.top().analysis.clone(), self.depth());
        self.keep_only(&analysis.before[position]);
        self.state.frames[depth].is_positioned = false;
        let before = self.hint(position).clone();
        let mut hint = before.clone();
        let mut fits = self.widen_facts(&head, &mut hint);
        for (slot, hint) in hint.slots.iter_mut().enumerate() {
            fits &= self.widen_slot(&head, slot, hint);
        }
        for ((hint, arriving), expected) in
            hint.frames.iter_mut().zip(&self.state.frames).zip(&head.meeting.state.frames)
        {
            if expected.union(*arriving) != *expected {
                (*hint, fits) = (hint.union(*arriving), false);
            }
        }
        self.is_unsettled |= hint != before;
        *self.hint(position) = hint;
        if fits {
            self.arrive(&head.meeting)
        } else {
            self.unsettle()
        }
        self.top_mut().loop_heads.insert(position, head);
        true
    }

    fn widen_facts(&self, head: &LoopHead, hint: &mut LoopHint) -> bool {
        let loss_of = |&(val, expected): &(Val, Fact)| match expected.meet(self.fact(val)) {
            kept if kept == expected => Loss::None,
            kept if Fact { passing: expected.passing, ..kept } == expected => Loss::Passing,
            _ => Loss::All,
        };
        let loss = head.meeting.state.facts.iter().map(loss_of).max().unwrap_or_default();
        hint.loss = hint.loss.max(loss);
        loss == Loss::None
    }

    fn widen_slot(&self, head: &LoopHead, slot: usize, hint: &mut SlotHint) -> bool {
        let (arriving, expected, carry) = (self.state.slots[slot], head.meeting.state.slots[slot], head.carries[slot]);
        let as_typed = Carry::of(self.ty(arriving.val));
        let is_same = arriving.val == expected.val;
        let (wanted, fits) = match carry {
            Carry::Stored => return true,
            _ if arriving.val == Val::Stored => (if is_same { carry } else { Carry::Stored }, is_same),
            Carry::Unchanged if is_same || (expected.val == Val::Stored && arriving.is_saved) => {
                let is_news = as_typed != Carry::Word && self.fact_in(&head.meeting.state, expected.val).ty == Ty::Any;
                (if is_news { as_typed } else { carry }, true)
            }
            Carry::Unchanged => (as_typed, false),
            _ => (as_typed, carry.union(as_typed) == carry),
        };
        hint.carry = hint.carry.union(wanted);
        if hint.carry != Carry::Unchanged || arriving.is_saved != expected.is_saved {
            hint.is_saved = Some(hint.is_saved.unwrap_or(true) && arriving.is_saved);
        }
        fits
    }
}

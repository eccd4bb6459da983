//! Loop heads. A head must be emitted before its back edges are known, so it is built from a hint that earlier passes
//! left. A back edge that does not fit the head generalises the hint, and asks for another pass.

use crate::merge::MergePoint;
use crate::state::{Edge, Fact, FrameState, Slot, TransientFacts, Ty, Val};
use crate::translator::Translator;
use cranelift_codegen::ir::types::{F64, I64};
use rutile_vm::jit::Reason;

/// How a slot's value is carried from one iteration to the next, from most specific to most general. `Integer` and
/// `Float` exclude each other, and generalise to `Word`.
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
    /// Whether every back edge has it saved in the frame too; `None` until one has been seen.
    is_saved: Option<bool>,
}

/// Which of the facts known before the loop its body invalidates.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
enum Loss {
    #[default]
    None,
    Transient,
    All,
}

#[derive(Clone, PartialEq, Default)]
pub struct LoopHint {
    slots: Vec<SlotHint>,
    frames: Vec<FrameState>,
    loss: Loss,
}

pub struct LoopHead {
    merge: MergePoint,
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
        // Saving a `Val::Keywords` makes its Hash, which must happen before the head takes the value.
        for slot in (0..carries.len()).filter(|&slot| hint.slots[slot].is_saved == Some(true)) {
            self.save_slot(slot);
        }
        let mut merge =
            MergePoint { basic_block: self.emit.next_basic_block(), state: self.state.clone(), carried: Vec::new() };
        for (slot, &carry) in carries.iter().enumerate() {
            let val = match carry {
                Carry::Unchanged => continue,
                Carry::Stored => Val::Stored,
                Carry::Float => Val::Float(self.emit.param(merge.basic_block, F64)),
                Carry::Word => Val::Word(self.emit.param(merge.basic_block, I64)),
                Carry::Integer => {
                    let word = self.emit.param(merge.basic_block, I64);
                    self.integer_val(word)
                }
            };
            merge.carried.extend((carry != Carry::Stored).then_some(slot));
            merge.state.slots[slot] =
                Slot { val, is_saved: carry == Carry::Stored || hint.slots[slot].is_saved == Some(true) };
        }
        let state = &mut merge.state;
        state.frames.iter_mut().zip(&hint.frames).for_each(|(frame, &wanted)| *frame = frame.union(wanted));
        (state.had_interrupt_point, state.side_exit) = (false, None);
        match hint.loss {
            Loss::None => state.weaken_facts(|transient| transient.is_young = false),
            Loss::Transient => state.weaken_facts(|transient| *transient = TransientFacts::default()),
            Loss::All => state.facts.clear(),
        }
        self.arrive(&merge);
        self.resume_path(Edge { basic_block: merge.basic_block, state: merge.state.clone() });
        self.top_mut().loop_heads.insert(position, LoopHead { merge, carries });
    }

    /// A slot that the loop keeps as a number is guarded once, before the loop, unless that guard has failed before.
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
            self.state.side_exit = Some(self.state.side_exit.unwrap_or_else(|| self.side_exit(Reason::UnsteadyLoop)));
            _ = if wanted == Carry::Integer { self.expect_integer(val) } else { self.expect_float(val) };
        }
        wanted.union(Carry::of(self.ty(val)))
    }

    /// Ends the path with a back edge to a loop's head. False if that head has not been translated yet.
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
        for ((hint, arriving), expected) in hint.frames.iter_mut().zip(&self.state.frames).zip(&head.merge.state.frames)
        {
            if expected.union(*arriving) != *expected {
                (*hint, fits) = (hint.union(*arriving), false);
            }
        }
        self.is_unsettled |= hint != before;
        *self.hint(position) = hint;
        if fits {
            self.arrive(&head.merge)
        } else {
            self.unsettle()
        }
        self.top_mut().loop_heads.insert(position, head);
        true
    }

    /// Generalises the hint to cover this back edge's facts. Gives whether the head covers them already.
    fn widen_facts(&self, head: &LoopHead, hint: &mut LoopHint) -> bool {
        let loss_of = |&(val, expected): &(Val, Fact)| match expected.meet(self.fact(val)) {
            kept if kept == expected => Loss::None,
            kept if Fact { transient: expected.transient, ..kept } == expected => Loss::Transient,
            _ => Loss::All,
        };
        let loss = head.merge.state.facts.iter().map(loss_of).max().unwrap_or_default();
        hint.loss = hint.loss.max(loss);
        loss == Loss::None
    }

    /// The same for one slot.
    fn widen_slot(&self, head: &LoopHead, slot: usize, hint: &mut SlotHint) -> bool {
        let (arriving, expected, carry) = (self.state.slots[slot], head.merge.state.slots[slot], head.carries[slot]);
        let as_typed = Carry::of(self.ty(arriving.val));
        let is_same = arriving.val == expected.val;
        let (wanted, fits) = match carry {
            Carry::Stored => return true,
            _ if arriving.val == Val::Stored => (if is_same { carry } else { Carry::Stored }, is_same),
            Carry::Unchanged if is_same || (expected.val == Val::Stored && arriving.is_saved) => {
                let is_news = as_typed != Carry::Word && self.fact_in(&head.merge.state, expected.val).ty == Ty::Any;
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

//! Where paths meet.

use crate::state::{Edge, Fact, FrameState, Slot, State, Ty, Val};
use crate::translator::Translator;
use cranelift_codegen::ir::{self, types::F64, types::I8, types::I64};

/// A block at which paths meet, with what holds there.
pub struct Meeting {
    pub block: ir::Block,
    pub state: State,
    /// The slots whose values are the block's parameters, in order.
    pub carried: Vec<usize>,
}

impl Translator<'_> {
    /// Goes on where all the edges lead, after `tidy` has been applied to each.
    pub fn join_where(&mut self, mut edges: Vec<Edge>, tidy: impl Fn(&mut Self)) {
        for edge in &mut edges {
            std::mem::swap(&mut self.state, &mut edge.state);
            tidy(self);
            std::mem::swap(&mut self.state, &mut edge.state);
        }
        if edges.len() == 1 {
            return self.take_up(edges.remove(0));
        }
        let meeting = self.plan_meeting(&edges);
        for edge in edges {
            self.take_up(edge);
            self.arrive(&meeting);
        }
        self.take_up(Edge { block: meeting.block, state: meeting.state });
    }

    fn plan_meeting(&mut self, edges: &[Edge]) -> Meeting {
        let is_cold = edges.iter().all(|edge| self.emit.function.layout.is_cold(edge.block));
        let (block, first) = (self.emit.new_block(is_cold), &edges[0].state);
        let states = || edges.iter().map(|edge| &edge.state);
        let shared_fact = |&(val, fact): &(Val, Fact)| {
            states().try_fold(fact, |fact, state| Some(fact.meet(state.fact(val)?))).map(|fact| (val, fact))
        };
        let state = State {
            slots: Vec::with_capacity(first.slots.len()),
            frames: (0..first.frames.len())
                .map(|depth| meet_frames(states().map(|state| state.frames[depth])))
                .collect(),
            facts: first.facts.iter().filter_map(shared_fact).collect(),
            has_polled: states().all(|state| state.has_polled),
            exit: None,
        };
        let mut meeting = Meeting { block, state, carried: Vec::new() };
        for slot in 0..first.slots.len() {
            let vals = || states().map(|state| state.slots[slot].val);
            let is_saved = states().all(|state| state.slots[slot].is_saved);
            let val = if vals().all(|val| val == first.slots[slot].val) {
                first.slots[slot].val
            } else if is_saved && vals().any(|val| val == Val::Stored) {
                Val::Stored
            } else {
                let facts = states().map(|state| self.fact_in(state, state.slots[slot].val));
                let fact = facts.reduce(Fact::meet).unwrap_or_default();
                let is_truth = |val: Val| matches!(val, Val::Bool(_) | Val::TRUE | Val::FALSE);
                meeting.carried.push(slot);
                if vals().all(is_truth) {
                    Val::Bool(self.emit.param(block, I8))
                } else if fact.ty == Ty::Float {
                    Val::Float(self.emit.param(block, F64))
                } else {
                    let word = Val::Word(self.emit.param(block, I64));
                    if fact != Fact::default() {
                        meeting.state.facts.push((word, fact));
                    }
                    word
                }
            };
            meeting.state.slots.push(Slot { val, is_saved });
        }
        meeting
    }

    /// Ends the path by making it fit the meeting.
    pub fn arrive(&mut self, meeting: &Meeting) {
        for (depth, wanted) in meeting.state.frames.iter().enumerate() {
            if wanted.is_positioned {
                self.position_frame(depth);
            } else if wanted.is_written {
                self.write_frame(depth);
            }
        }
        for (slot, wanted) in meeting.state.slots.iter().enumerate() {
            if wanted.is_saved {
                self.save_slot(slot);
            }
        }
        let mut arguments = Vec::with_capacity(meeting.carried.len());
        for &slot in &meeting.carried {
            let val = self.read_slot(slot);
            arguments.push(match meeting.state.slots[slot].val {
                Val::Bool(_) => self.truth(val),
                Val::Float(_) => self.unbox(val),
                _ => self.word(val),
            });
        }
        self.emit.jump(meeting.block, &arguments);
    }
}

/// A frame that only some paths have written is written again when it is needed, unless it is pinned.
fn meet_frames(frames: impl Iterator<Item = FrameState> + Clone) -> FrameState {
    let any = frames.clone().fold(FrameState::default(), FrameState::union);
    if any.is_pinned && (any.may_escape || !any.is_positioned) {
        return any;
    }
    let is_written = any.is_pinned || frames.clone().all(|frame| frame.is_written);
    FrameState { is_written, is_positioned: frames.into_iter().all(|frame| frame.is_positioned), ..any }
}

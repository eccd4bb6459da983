//! Merging paths: what still holds where several reach the same instruction.

use crate::emit::BasicBlock;
use crate::state::{Edge, Fact, FrameState, Slot, State, Ty, Val};
use crate::translator::Translator;
use cranelift_codegen::ir::types::{F64, I8, I64};

/// A basic block at which paths merge, with the state that holds there.
pub struct MergePoint {
    pub basic_block: BasicBlock,
    pub state: State,
    /// The slots whose values differ by path, and so are the basic block's parameters, in order.
    pub carried: Vec<usize>,
}

impl Translator<'_> {
    /// Applies `tidy` to each path, merges them, and continues on the merged one.
    pub fn merge_paths(&mut self, mut edges: Vec<Edge>, tidy: impl Fn(&mut Self)) {
        for edge in &mut edges {
            std::mem::swap(&mut self.state, &mut edge.state);
            tidy(self);
            std::mem::swap(&mut self.state, &mut edge.state);
        }
        if edges.len() == 1 {
            return self.resume_path(edges.remove(0));
        }
        let merge = self.plan_merge(&edges);
        for edge in edges {
            self.resume_path(edge);
            self.arrive(&merge);
        }
        self.resume_path(Edge { basic_block: merge.basic_block, state: merge.state });
    }

    fn plan_merge(&mut self, edges: &[Edge]) -> MergePoint {
        let is_cold = edges.iter().all(|edge| self.emit.function.layout.is_cold(edge.basic_block));
        let (basic_block, first) = (self.emit.new_basic_block(is_cold), &edges[0].state);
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
            had_interrupt_point: states().all(|state| state.had_interrupt_point),
            side_exit: None,
        };
        let mut merge = MergePoint { basic_block, state, carried: Vec::new() };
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
                merge.carried.push(slot);
                if vals().all(is_truth) {
                    Val::Bool(self.emit.param(basic_block, I8))
                } else if fact.ty == Ty::Float {
                    Val::Float(self.emit.param(basic_block, F64))
                } else {
                    let word = Val::Word(self.emit.param(basic_block, I64));
                    if fact != Fact::default() {
                        merge.state.facts.push((word, fact));
                    }
                    word
                }
            };
            merge.state.slots.push(Slot { val, is_saved });
        }
        merge
    }

    /// Ends the path with a jump to the merge point, first storing and converting whatever that expects.
    pub fn arrive(&mut self, merge: &MergePoint) {
        for (depth, wanted) in merge.state.frames.iter().enumerate() {
            if wanted.is_positioned {
                self.position_frame(depth);
            } else if wanted.is_written {
                self.write_frame(depth);
            }
        }
        for (slot, wanted) in merge.state.slots.iter().enumerate() {
            if wanted.is_saved {
                self.save_slot(slot);
            }
        }
        let mut arguments = Vec::with_capacity(merge.carried.len());
        for &slot in &merge.carried {
            let val = self.read_slot(slot);
            arguments.push(match merge.state.slots[slot].val {
                Val::Bool(_) => self.truth(val),
                Val::Float(_) => self.unbox(val),
                _ => self.word(val),
            });
        }
        self.emit.jump(merge.basic_block, &arguments);
    }
}

/// A frame that only some paths have written counts as unwritten, and is written again when needed. A pinned one cannot
/// be, so the other paths must write it now.
fn meet_frames(frames: impl Iterator<Item = FrameState> + Clone) -> FrameState {
    let any = frames.clone().fold(FrameState::default(), FrameState::union);
    if any.is_pinned && (any.may_escape || !any.is_positioned) {
        return any;
    }
    let is_written = any.is_pinned || frames.clone().all(|frame| frame.is_written);
    FrameState { is_written, is_positioned: frames.into_iter().all(|frame| frame.is_positioned), ..any }
}

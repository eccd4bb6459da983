//! Frames, real and inlined: where they are, writing them before a call, and what a call may do to them.

use crate::analysis::{Analysis, outer_writes};
use crate::emit::WORD;
use crate::loops::LoopHead;
use crate::state::{Edge, FrameState, Slot, TransientFacts, Val};
use crate::translator::{Flow, Translator};
use cranelift_codegen::ir::{self, types::I32, types::I64};
use fixedbitset::FixedBitSet;
use hashbrown::HashMap;
use rutile_compiler::code::{BlockArg, Body};
use rutile_compiler::op::BlockUse;
use rutile_compiler::{Op, Reg};
use rutile_vm::Value;
use rutile_vm::jit::layout::{LEAVE, frame, vm};
use rutile_vm::jit::{Address, Assumption, Feedback, Helper, UnitProfile, note};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

/// The scope around a block.
#[derive(Clone, Copy)]
pub enum Parent {
    None,
    /// The root or an inlined frame, by its depth.
    Frame(usize),
    /// A scope known only at run time. Unless it `is_older` than the root frame, it may be the escaped copy of one of
    /// our frames.
    Scope {
        address: ir::Value,
        is_older: bool,
    },
}

/// The root or an inlined call: what is known about it whichever path is taken.
pub struct Activation<'p> {
    pub address: Address,
    pub unit: &'p UnitProfile,
    pub body: &'p Body,
    pub analysis: Rc<Analysis>,
    /// Where its registers start in `State::slots`.
    pub base: usize,
    pub context: Val,
    pub block: Val,
    pub parent: Parent,
    pub marks: u32,
    /// A hash of the chain of calls that leads here, which identifies the activation from pass to pass.
    pub path: u64,
    /// The instruction that is being translated.
    pub position: usize,
    /// The paths that wait to be translated, keyed by their turn, with the position that they have reached.
    pub pending: BTreeMap<usize, (usize, Vec<Edge>)>,
    pub loop_heads: HashMap<usize, LoopHead>,
}

impl<'p> Activation<'p> {
    pub fn feedback(&self) -> &'p Feedback {
        self.unit.feedback.as_ref().expect("only code with feedback is translated")
    }

    pub fn op(&self) -> Op {
        self.body.ops[self.position]
    }

    pub fn notes(&self) -> u8 {
        self.feedback().notes[self.position]
    }

    pub fn slot(&self, register: Reg) -> usize {
        self.base + usize::from(register)
    }

    pub fn slots(&self) -> Range<usize> {
        self.base..self.base + self.unit.registers
    }

    pub fn locals(&self) -> Range<usize> {
        self.base + 1..self.base + 1 + self.body.locals.len()
    }

    pub fn is_builtin(&self) -> bool {
        self.unit.code.source.builtin
    }

    pub fn op_address(&self, position: usize) -> Address {
        self.unit.ops + position * size_of::<Op>()
    }

    /// The unit of the literal block that the running instruction passes, if that has ever run.
    pub fn passed_block(&self) -> Option<Address> {
        let (_, site) = self.op().block_site()?;
        let is_literal = matches!(self.body.sites[site as usize].block, BlockArg::Literal(_));
        self.feedback().sites[site as usize].block.filter(|_| is_literal)
    }
}

impl Translator<'_> {
    /// Adds a frame that is not in memory, with nothing known about its registers.
    pub fn push_activation(&mut self, address: Address, context: Val, block: Val, parent: Parent, marks: u32) {
        let (unit, base) = (&self.profile.units[&address], self.state.slots.len());
        let body = unit.code.body();
        let analysis =
            self.memory.analyses.entry(address).or_insert_with(|| Rc::new(Analysis::of(body, unit.registers))).clone();
        let mut hasher = DefaultHasher::new();
        (self.activations.last().map(|caller| (caller.path, caller.position)), address).hash(&mut hasher);
        let (path, position, pending, loop_heads) = (hasher.finish(), 0, BTreeMap::new(), HashMap::new());
        let activation = Activation {
            address,
            unit,
            body,
            analysis,
            base,
            context,
            block,
            parent,
            marks,
            path,
            position,
            pending,
            loop_heads,
        };
        self.activations.push(activation);
        self.state.slots.resize(base + unit.registers, Slot::STORED);
        self.state.frames.push(FrameState::default());
        let registers = self.state.slots.len() - self.activations[0].unit.registers;
        self.room = (self.room.0.max(self.depth()), self.room.1.max(registers));
        self.assume(Assumption::Holds(address));
    }

    /// Drops the frames from `depth` on, on this path.
    pub fn pop_frames(&mut self, depth: usize) {
        self.state.slots.truncate(self.activations[depth].base);
        self.state.frames.truncate(depth);
    }

    pub fn frame_address(&mut self, depth: usize) -> ir::Value {
        self.emit.add(self.root, depth as i64 * i64::from(frame::SIZE))
    }

    pub fn load_field(&mut self, depth: usize, field: i32) -> ir::Value {
        self.emit.load(self.root, depth as i32 * frame::SIZE + field)
    }

    /// The offset of a slot on the stack from `free_registers`.
    fn stack_offset(&self, slot: usize) -> i32 {
        (slot as i32 - self.activations[0].unit.registers as i32) * WORD
    }

    fn slot_address(&mut self, slot: usize) -> (ir::Value, i32) {
        let depth = self.activations.iter().rposition(|activation| activation.base <= slot).unwrap_or(0);
        if self.state.frames[depth].may_escape {
            (self.load_field(depth, frame::REGISTERS), (slot - self.activations[depth].base) as i32 * WORD)
        } else {
            (self.free_registers, self.stack_offset(slot))
        }
    }

    pub fn read_slot(&mut self, slot: usize) -> Val {
        if self.state.slots[slot].val == Val::Stored {
            let (base, offset) = self.slot_address(slot);
            self.state.slots[slot].val = Val::Word(self.emit.load(base, offset));
        }
        self.state.slots[slot].val
    }

    pub fn read_at(&mut self, depth: usize, register: Reg) -> Val {
        self.read_slot(self.activations[depth].slot(register))
    }

    pub fn save_slot(&mut self, slot: usize) {
        if let Slot { val, is_saved: false } = self.state.slots[slot] {
            let word = self.word(val);
            let (base, offset) = self.slot_address(slot);
            self.emit.store(word, base, offset);
            let val = if matches!(val, Val::Keywords(_)) { Val::Word(word) } else { val };
            self.state.slots[slot] = Slot { val, is_saved: true };
        }
    }

    /// Forgets the top frame's temporaries that are not `live`. Locals are always kept, since a Binding may show them.
    pub fn keep_only(&mut self, live: &FixedBitSet) {
        let top = self.top();
        for slot in top.locals().end..top.slots().end {
            if !live.contains(slot - self.top().base) {
                self.state.slots[slot] = Slot::STORED;
            }
        }
    }

    /// Forgets the operands that are now dead. No guard of this instruction may follow, since a deopt would need them.
    pub fn drop_operands(&mut self) {
        let analysis = self.top().analysis.clone();
        self.keep_only(&analysis.across[self.top().position]);
        self.state.side_exit = None;
    }

    /// Writes an inlined frame to memory, but for its position and registers.
    pub fn write_frame(&mut self, depth: usize) {
        if std::mem::replace(&mut self.state.frames[depth].is_written, true) {
            return;
        }
        let activation = &self.activations[depth];
        let &Activation { address, context, block, parent, marks, .. } = activation;
        let Range { start, end } = activation.slots();
        let [registers, top] =
            [start, end].map(|slot| self.emit.add(self.free_registers, self.stack_offset(slot).into()));
        let parent = match parent {
            Parent::None => self.emit.constant(0),
            Parent::Frame(parent) => self.frame_address(parent),
            Parent::Scope { address, .. } => address,
        };
        let (nil, null, unit) =
            (self.emit.constant(Value::NIL.bits()), self.emit.constant(0), self.emit.linked(address));
        let fields = [
            (frame::REGISTERS, registers),
            (frame::UNIT, unit),
            (frame::CONTEXT, self.word(context)),
            (frame::BLOCK, self.word(block)),
            (frame::PARENT, parent),
            (frame::ENV, nil),
            (frame::SPECIALS, nil),
            (frame::TOP, top),
            (frame::NATIVE, null),
            (frame::LITERAL_BLOCK, nil),
        ];
        let offset = depth as i32 * frame::SIZE;
        fields.into_iter().for_each(|(field, value)| self.emit.store(value, self.root, offset + field));
        self.emit.store_constant(I32, marks.into(), self.root, offset + frame::MARKS);
    }

    fn store_pc(&mut self, depth: usize, next: usize) {
        let pc = self.activations[depth].op_address(next);
        self.emit.store_constant(I64, pc as u64, self.root, depth as i32 * frame::SIZE + frame::PC);
    }

    /// Also writes where the frame is, and the literal block that it is passing.
    pub fn position_frame(&mut self, depth: usize) {
        self.write_frame(depth);
        if !std::mem::replace(&mut self.state.frames[depth].is_positioned, true) {
            self.store_pc(depth, self.activations[depth].position + 1);
            if let Some(block) = self.hold_passed_block(depth) {
                let block = self.emit.linked(block);
                self.emit.store(block, self.root, depth as i32 * frame::SIZE + frame::LITERAL_BLOCK);
            }
        }
    }

    /// The unit of the literal block that the frame is passing. The compiled code keeps it alive.
    pub fn hold_passed_block(&mut self, depth: usize) -> Option<Address> {
        self.activations[depth].passed_block().inspect(|&block| self.assume(Assumption::Holds(block)))
    }

    /// Makes the frames up to `depth`, and all registers, what the interpreter would have.
    fn write_frames(&mut self, depth: usize) {
        (0..=depth).for_each(|depth| self.position_frame(depth));
        (0..self.state.slots.len()).for_each(|slot| self.save_slot(slot));
        self.makes_calls = true;
        self.full_calls += u64::from(!self.emit.is_cold());
    }

    /// Calls a helper that may run Ruby. That may call `block`, and so change the variables that it closes over.
    pub fn call_out(&mut self, helper: Helper, block: Val, arguments: impl FnOnce(&mut Self) -> Vec<ir::Value>) -> Val {
        self.write_frames(self.depth());
        let top = self.frame_address(self.depth());
        self.emit.store_in_vm(top, vm::TOP);
        let arguments = arguments(self);
        let result = self.emit.call(helper, &arguments);
        self.leave_if_told(result);
        self.forget_after_call(block);
        Val::Word(result)
    }

    /// Calls the code of the top activation, whose arguments are bound, and pops it.
    pub fn call_activation(&mut self, reachable_block: Val) -> Val {
        let depth = self.depth();
        self.write_frame(depth);
        self.store_pc(depth, 0);
        self.write_frames(depth - 1);
        let (unit, callee) = (self.top().address, self.frame_address(depth));
        self.pop_frames(depth);
        self.activations.pop();
        let result = self.emit.call_unit(unit, callee);
        let (has_left, root, leave) = (self.emit.equals(result, LEAVE), self.root, self.leave_target());
        let result = self.emit.unless(has_left, result, |emit| {
            let caller = emit.add(root, (depth as i64 - 1) * i64::from(frame::SIZE));
            let result = emit.call(Helper::ResumeCall, &[caller]);
            let must_leave = emit.equals(result, LEAVE);
            emit.branch_off_if(must_leave, true, leave);
            result
        });
        self.forget_after_call(reachable_block);
        Val::Word(result)
    }

    /// Has the VM run the instruction, with its operands in the frame.
    pub fn run_in_vm(&mut self) -> Flow<Val> {
        let (op, body) = (self.top().op(), self.top().body);
        let block = match op.block_use() {
            BlockUse::PassesBlock => {
                let (first, site) = op.block_site().expect("it passes a block");
                let site = &body.sites[site as usize];
                match site.block {
                    BlockArg::Register => self.read(first + site.argument_count() as Reg),
                    BlockArg::None => self.top().block,
                    BlockArg::Literal(_) => Val::Block(self.depth()),
                }
            }
            BlockUse::Yields => self.top().block,
            BlockUse::NoBlock | BlockUse::TestsBlock | BlockUse::ForwardsBlock | BlockUse::ReadsBlockParam => Val::NIL,
        };
        let result = self.call_out(Helper::RunInstruction, block, |_| Vec::new());
        let base = self.top().base;
        op.each_written(|register| self.state.slots[base + register] = Slot::STORED);
        Some(result)
    }

    /// Forgets all that a call may have changed. `block` is the one that the callee was given.
    fn forget_after_call(&mut self, block: Val) {
        self.state.weaken_facts(|transient| *transient = TransientFacts::default());
        (self.state.had_interrupt_point, self.state.side_exit) = (false, None);
        for (activation, frame) in self.activations.iter().zip(&mut self.state.frames) {
            frame.may_escape |= activation.notes() & note::ESCAPES != 0;
            frame.is_pinned |= frame.may_escape || activation.notes() & note::KEEPS_STATE != 0;
            if frame.may_escape {
                self.state.slots[activation.locals()].fill(Slot::STORED);
            }
        }
        self.forget_writes_of(block);
    }

    /// Forgets the variables that `block` assigns, and those of the block that it may yield to in turn.
    fn forget_writes_of(&mut self, block: Val) {
        match block {
            Val::Block(depth) => {
                let activation = &self.activations[depth];
                let Some((_, site)) = activation.op().block_site() else { return };
                let BlockArg::Literal(child) = activation.body.sites[site as usize].block else { return };
                for (levels, register) in outer_writes(activation.body.children[child as usize].body()) {
                    if let Ok(owner) = self.enclosing_frame(depth, levels - 1) {
                        self.state.slots[self.activations[owner].slot(register)] = Slot::STORED;
                    }
                }
                self.forget_writes_of(self.activations[depth].block);
            }
            Val::Word(word) if !self.older_blocks.contains(&word) && !self.is_cell(block) => {
                (0..self.activations.len()).for_each(|depth| self.forget_writes_of_own(depth));
            }
            _ => {}
        }
    }

    /// An unknown block may be one of this frame's own, and so may have assigned any of its locals.
    fn forget_writes_of_own(&mut self, depth: usize) {
        if !self.activations[depth].body.children.is_empty() {
            self.state.slots[self.activations[depth].locals()].fill(Slot::STORED);
        }
    }

    /// The depth of the frame `levels` scopes out. If that is not one of ours, gives the last known scope and the
    /// levels left.
    pub fn enclosing_frame(&self, mut depth: usize, levels: u16) -> Result<usize, (Parent, u16)> {
        for remaining in (0..levels).rev() {
            match self.activations[depth].parent {
                Parent::Frame(parent) => depth = parent,
                unknown => return Err((unknown, remaining)),
            }
        }
        Ok(depth)
    }

    /// Stores and forgets the locals of escaped frames, before an access through a scope that may alias them.
    pub fn release_escaped_locals(&mut self) {
        for depth in
            (0..self.activations.len()).filter(|&depth| self.state.frames[depth].may_escape).collect::<Vec<_>>()
        {
            for slot in self.activations[depth].locals() {
                self.save_slot(slot);
                self.state.slots[slot] = Slot::STORED;
            }
        }
    }

    /// Prepares for the frames from `depth` on to end. An escaped frame writes its Env with no barrier, so that is
    /// remembered now.
    pub fn close_frames(&mut self, depth: usize) {
        for depth in depth..self.activations.len() {
            if self.state.frames[depth].may_escape {
                self.activations[depth].locals().for_each(|slot| self.save_slot(slot));
                let env = self.load_field(depth, frame::ENV);
                let is_cell = self.emit.has_tag(env, 7, 0);
                self.emit.unless(is_cell, env, |emit| emit.call(Helper::Remember, &[env]));
            }
        }
    }
}

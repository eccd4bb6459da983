//! Side exits and safepoints. Each has a table from which the VM rebuilds the frames to deopt.

use crate::emit::{BasicBlock, WORD, ins};
use crate::frames::Parent;
use crate::state::{Val, is_cell};
use crate::translator::{Flow, Translator};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, types::I32, types::I64};
use rutile_compiler::Reg;
use rutile_vm::jit::layout::{LEAVE, NATIVE_RESERVE, SAFEPOINT, frame, unit, vm};
use rutile_vm::jit::{Address, ExitFrame, FrameHeader, Helper, ParentSource, Reason, SideExit, Source};

/// Under `RUTILE_JIT_STRESS`, one instruction in this many gets a side exit that is taken now and then.
const FORCED_EXIT_SPACING: usize = 5;

impl Translator<'_> {
    /// Tells the VM where to find `val`. What is known only at run time is added to `words`, which the exit spills.
    fn source(&mut self, val: Val, words: &mut Vec<ir::Value>) -> Source {
        let mut hand_over = |word: ir::Value| {
            words.iter().position(|&known| known == word).unwrap_or_else(|| {
                words.push(word);
                words.len() - 1
            })
        };
        match val {
            Val::Const(bits) if is_cell(bits) => Source::Linked(self.emit.linker.link(bits as Address)),
            Val::Const(bits) => Source::Immediate(bits),
            Val::Float(number) => Source::Float(hand_over(number)),
            Val::Block(depth) => Source::Block(depth),
            Val::Keywords(index) => {
                let pairs = self.keywords[index].clone();
                Source::Keywords(pairs.into_iter().map(|(name, val)| (name.id(), self.source(val, words))).collect())
            }
            _ => Source::Word(hand_over(self.word(val))),
        }
    }

    fn describe_frame(&mut self, depth: usize, words: &mut Vec<ir::Value>) -> ExitFrame {
        let (activation, state) = (&self.activations[depth], self.state.frames[depth]);
        let (unit, position, slots) = (activation.address, activation.position, activation.slots());
        let (context, block, parent, marks) =
            (activation.context, activation.block, activation.parent, activation.marks);
        let header = (!state.is_written).then(|| FrameHeader {
            context: self.source(context, words),
            block: self.source(block, words),
            parent: match parent {
                Parent::None => ParentSource::None,
                Parent::Frame(parent) => ParentSource::Frame(parent),
                Parent::Scope { address, .. } => ParentSource::Scope(self.source(Val::Word(address), words)),
            },
            marks,
        });
        let literal_block =
            if state.is_positioned || depth == self.depth() { None } else { self.hold_passed_block(depth) };
        let unsaved: Vec<_> =
            self.state.slots[slots].iter().copied().enumerate().filter(|(_, slot)| !slot.is_saved).collect();
        let registers =
            unsaved.into_iter().map(|(register, slot)| (register as Reg, self.source(slot.val, words))).collect();
        let (unit, literal_block) =
            (self.emit.linker.link(unit), literal_block.map(|block| self.emit.linker.link(block)));
        ExitFrame { unit, position, header, literal_block, registers }
    }

    /// Spills the frames' live values, and gives the offset of their description.
    fn prepare_exit(&mut self, reason: Reason) -> ir::Value {
        let mut words = Vec::new();
        let frames = (0..self.activations.len()).map(|depth| self.describe_frame(depth, &mut words)).collect();
        let offset = SideExit { reason, frames }.append_to(&mut self.encoded_exits);
        self.emit.spill(&words);
        self.emit.constant(offset as u64)
    }

    fn take_exit(&mut self, offset: ir::Value) -> ir::Value {
        let words = self.emit.spill(&[]);
        self.emit.call(Helper::TakeExit, &[self.root, self.emit.links, offset, words])
    }

    /// Fills a new cold basic block, and comes back to the current one.
    fn out_of_line(&mut self, fill: impl FnOnce(&mut Self)) -> BasicBlock {
        let cold = self.emit.new_basic_block(true);
        let current = std::mem::replace(&mut self.emit.current, cold);
        fill(self);
        self.emit.current = current;
        cold
    }

    /// A basic block that deopts, so that the interpreter runs the current instruction from its start.
    pub fn side_exit(&mut self, reason: Reason) -> BasicBlock {
        let tail = self.exit_tail.unwrap_or_else(|| {
            self.out_of_line(|translator| {
                let exit = translator.emit.param(translator.emit.current, I64);
                let leave = translator.take_exit(exit);
                ins!(translator.emit, return_(&[leave]));
            })
        });
        self.exit_tail = Some(tail);
        self.out_of_line(|translator| {
            let exit = translator.prepare_exit(reason);
            translator.emit.jump(tail, &[exit]);
        })
    }

    /// Ends the path with a side exit.
    pub fn deopt<T>(&mut self, reason: Reason) -> Flow<T> {
        let exit = self.side_exit(reason);
        self.emit.jump(exit, &[]);
        None
    }

    /// A basic block that returns to the interpreter with no deopt, for when all frames are in memory already.
    pub fn leave_target(&mut self) -> BasicBlock {
        let target = self.leave_target.unwrap_or_else(|| {
            self.out_of_line(|translator| {
                let leave = translator.emit.constant(LEAVE);
                ins!(translator.emit, return_(&[leave]));
            })
        });
        *self.leave_target.insert(target)
    }

    /// A helper gives `LEAVE` in place of a result when compiled code may not go on.
    pub fn leave_if_told(&mut self, result: ir::Value) {
        let (must_leave, leave) = (self.emit.equals(result, LEAVE), self.leave_target());
        self.emit.branch_off_if(must_leave, true, leave);
    }

    /// A safepoint, which may be an interrupt point too. It is left out if this path has just passed an interrupt
    /// point.
    pub fn safepoint(&mut self, is_interrupt_point: bool) {
        if self.state.had_interrupt_point {
            return;
        }
        let after = self.emit.next_basic_block();
        let detour = self.out_of_line(|translator| {
            let exit = translator.prepare_exit(Reason::Attention);
            let result = translator.take_exit(exit);
            translator.leave_if_told(result);
            translator.emit.jump(after, &[]);
        });
        if self.profile.is_lean {
            let owner = self.emit.linked(self.profile.owner);
            let before = self.emit.load_as(I32, owner, unit::SAFEPOINTS_LEFT);
            let left = self.emit.add(before, -1);
            self.emit.store(left, owner, unit::SAFEPOINTS_LEFT);
            let is_up = self.emit.compare(IntCC::SignedLessThanOrEqual, left, 0);
            self.emit.branch_off_if(is_up, true, detour);
        }
        let attention = self.emit.load_attention();
        let attention = if is_interrupt_point { attention } else { self.emit.mask(attention, SAFEPOINT.into()) };
        self.emit.branch(attention, detour, after);
        self.emit.current = after;
        self.state.had_interrupt_point = is_interrupt_point;
        self.state.weaken_facts(|transient| transient.is_young = false);
    }

    /// Checks that the stacks have room for all inlined frames. It runs first, but is emitted last, once their size is
    /// known.
    pub fn check_room(&mut self) {
        let (frames, registers) = self.room;
        if frames == 0 && !self.makes_calls {
            return;
        }
        let exit = self.side_exit(Reason::NoRoom { frames, registers });
        let require = |emit: &mut crate::emit::Emitter, low: ir::Value, margin: i64, high: ir::Value| {
            let needed = emit.add(low, margin);
            let fits = ins!(emit, icmp(IntCC::UnsignedLessThanOrEqual, needed, high));
            emit.branch_off_if(fits, false, exit);
        };
        let emit = &mut self.emit;
        if frames > 0 {
            let [frames_end, registers_end] = [vm::FRAMES_END, vm::REGISTERS_END].map(|field| emit.load_from_vm(field));
            require(emit, self.root, (frames as i64 + 1) * i64::from(frame::SIZE), frames_end);
            require(emit, self.free_registers, registers as i64 * i64::from(WORD), registers_end);
        }
        if self.makes_calls {
            let (limit, pointer) = (emit.load_from_vm(vm::NATIVE_LIMIT), ins!(emit, get_stack_pointer(I64)));
            require(emit, limit, NATIVE_RESERVE as i64, pointer);
        }
    }

    pub fn force_exits_under_stress(&mut self) {
        if self.profile.is_stressed && (self.spent + self.profile.serial as usize).is_multiple_of(FORCED_EXIT_SPACING) {
            let fuel = self.emit.load_from_vm(vm::FUEL);
            let fuel = self.emit.add(fuel, -1);
            self.emit.store_in_vm(fuel, vm::FUEL);
            let exit = self.side_exit(Reason::Forced);
            self.emit.branch_off_if(fuel, false, exit);
        }
    }
}

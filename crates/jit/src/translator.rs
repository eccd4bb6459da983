//! One pass: the order in which instructions are visited, and how an instruction picks among its cases.

use crate::analysis::Analysis;
use crate::emit::{BasicBlock, Emitter, ins};
use crate::frames::{Activation, Parent};
use crate::loops::LoopHint;
use crate::state::{Edge, FrameState, Slot, State, Ty, Val};
use cranelift_codegen::ir;
use cranelift_codegen::isa::CallConv;
use hashbrown::{HashMap, HashSet};
use rutile_compiler::code::CodeKind;
use rutile_compiler::op::jump_target;
use rutile_compiler::{Op, Reg, Sym};
use rutile_vm::jit::layout::frame;
use rutile_vm::jit::{Address, Assumption, BlockProfile, Known, Linker, Profile, Reason, Start, note};
use std::rc::Rc;

/// `None` once the path has ended: it has jumped, returned or deopted.
pub type Flow<T = ()> = Option<T>;

/// After this many compilations of an entry, code that has not run yet is compiled too, in place of a side exit.
const ATTEMPTS_UNTIL_THOROUGH: u32 = 4;
/// After this many, an instruction calls the VM for the cases that it does not cover, and never deopts for them.
const ATTEMPTS_UNTIL_CAUTIOUS: u32 = 8;
/// Bounds the time that Cranelift takes.
const MAX_IR_INSTRUCTIONS: usize = 150_000;

/// What one pass hands on to the next.
#[derive(Default)]
pub struct PassMemory {
    pub analyses: HashMap<Address, Rc<Analysis>>,
    /// By the activation's `path` and the position of the loop's head.
    pub loops: HashMap<(u64, usize), LoopHint>,
}

#[derive(Clone, Copy)]
pub struct KnownBlock {
    pub val: Val,
    /// Its unit and the scope around it, unless it is a Symbol.
    pub code: Option<(Address, ir::Value)>,
}

/// A settled pass's IR, with what the VM must keep beside the machine code.
pub struct Draft {
    pub function: ir::Function,
    pub assumptions: Vec<Assumption>,
    pub linker: Linker,
    pub exits: Box<[u8]>,
    pub may_improve: bool,
    pub inlined_calls: u64,
    pub full_calls: u64,
}

pub struct Translator<'p> {
    pub profile: &'p Profile,
    pub memory: &'p mut PassMemory,
    pub emit: Emitter,
    pub state: State,
    /// The root, then the calls that are being inlined.
    pub activations: Vec<Activation<'p>>,
    /// Collects the paths on which a guard missed, for the instruction's next case. With `None`, a miss deopts.
    pub misses: Option<Vec<Edge>>,
    /// The root frame; its registers, while they are on the stack; and where those of the next frame start.
    pub root: ir::Value,
    pub root_registers: ir::Value,
    pub free_registers: ir::Value,
    /// One for each block that the profile names.
    pub known_blocks: Vec<KnownBlock>,
    /// Blocks made before the root frame was pushed. They cannot close over any of our frames.
    pub older_blocks: HashSet<ir::Value>,
    /// The types of values that need no guard, since the instruction that made them fixes the type.
    pub types: HashMap<ir::Value, Ty>,
    pub constants: HashMap<u64, Known>,
    pub keywords: Vec<Vec<(Sym, Val)>>,
    pub assumptions: HashSet<Assumption>,
    pub encoded_exits: Vec<u8>,
    pub exit_tail: Option<BasicBlock>,
    pub leave_target: Option<BasicBlock>,
    /// The most frames and registers that are ever above the root.
    pub room: (usize, usize),
    pub makes_calls: bool,
    /// Lean code has passed over something that full code might inline.
    pub may_improve: bool,
    /// For `--jit-stats`.
    pub inlined_calls: u64,
    pub full_calls: u64,
    /// How many instructions have been translated.
    pub spent: usize,
    /// A loop's head did not fit a back edge, so there must be another pass.
    pub is_unsettled: bool,
}

impl<'p> Translator<'p> {
    pub fn new(profile: &'p Profile, memory: &'p mut PassMemory, convention: CallConv) -> Self {
        let (mut emit, root) = Emitter::new(convention, profile);
        let root_registers = emit.load(root, frame::REGISTERS);
        let free_registers = match profile.start {
            Start::Osr { is_escaped: true, .. } => emit.load(root, frame::TOP),
            _ => emit.add(root_registers, profile.units[&profile.root].registers as i64 * 8),
        };
        Self {
            profile,
            memory,
            emit,
            state: State::default(),
            activations: Vec::new(),
            misses: None,
            root,
            root_registers,
            free_registers,
            known_blocks: Vec::new(),
            older_blocks: HashSet::new(),
            types: HashMap::new(),
            constants: HashMap::new(),
            keywords: Vec::new(),
            assumptions: HashSet::new(),
            encoded_exits: Vec::new(),
            exit_tail: None,
            leave_target: None,
            room: (0, 0),
            makes_calls: false,
            may_improve: false,
            inlined_calls: 0,
            full_calls: 0,
            spent: 0,
            is_unsettled: false,
        }
    }

    /// `None` if there must be another pass.
    pub fn translate(mut self) -> Result<Option<Draft>, String> {
        let position = self.push_root();
        let prologue = Edge { basic_block: self.emit.current, state: self.state.clone() };
        let body = self.emit.next_basic_block();
        self.emit.current = body;
        self.start_root();
        self.run_activation(position);
        if self.is_too_large() {
            return Err("it is too large".to_owned());
        }
        self.resume_path(prologue);
        self.top_mut().position = position;
        self.check_room();
        self.emit.jump(body, &[]);
        let assumptions = self.assumptions.drain().collect();
        let Self { emit, encoded_exits, may_improve, inlined_calls, full_calls, is_unsettled, .. } = self;
        let (Emitter { function, linker, .. }, exits) = (emit, encoded_exits.as_slice().into());
        let draft = Draft { function, assumptions, linker, exits, may_improve, inlined_calls, full_calls };
        Ok((!is_unsettled).then_some(draft))
    }

    fn is_too_large(&self) -> bool {
        self.emit.function.dfg.num_insts() > MAX_IR_INSTRUCTIONS
    }

    /// Pushes the root's activation. Gives the position at which it starts: 0, or a loop's head for OSR.
    fn push_root(&mut self) -> usize {
        let (profile, root) = (self.profile, self.root);
        let [context, block, parent] =
            [frame::CONTEXT, frame::BLOCK, frame::PARENT].map(|field| self.emit.load_lazily(root, field));
        self.older_blocks.insert(block);
        let block =
            if let [BlockProfile::Symbol(name)] = profile.blocks[..] { Val::of(name) } else { Val::Word(block) };
        let parent = Parent::Scope { address: parent, is_older: true };
        self.push_activation(profile.root, Val::Word(context), block, parent, 0);
        let (position, may_escape) = match profile.start {
            Start::Osr { position, is_escaped } => (position, is_escaped),
            Start::Call => (0, false),
        };
        self.state.frames[0] = FrameState { is_written: true, is_positioned: false, is_pinned: true, may_escape };
        self.top_mut().position = position;
        if profile.start == Start::Call {
            let (body, kind) = (self.top().body, self.top().unit.code.kind);
            let parameters = body.params.registers();
            self.state.slots[parameters + 1..=body.locals.len()].fill(Slot { val: Val::NIL, is_saved: true });
            if body.params.block && kind == CodeKind::Method {
                self.state.slots[parameters].val = Val::UNSET;
            }
        }
        position
    }

    fn start_root(&mut self) {
        let this = self.emit.load_lazily(self.root_registers, 0);
        // An escape clears the registers on the stack, so `self` is loaded at once if the frame may escape.
        let escapes = self.top().feedback().notes.iter().any(|notes| notes & note::ESCAPES != 0);
        self.state.slots[0].val = Val::Word(if escapes { self.emit.load(self.root_registers, 0) } else { this });
        if let Some((register, class)) = self.profile.receiver {
            let receiver = self.read(register);
            self.learn_class_of_cell(receiver, class);
        }
        let mut val = self.top().block;
        for &block in &self.profile.blocks {
            match block {
                BlockProfile::Symbol(name) => self.known_blocks.push(KnownBlock { val: Val::of(name), code: None }),
                BlockProfile::Code(unit) => {
                    let scope = self.scope_of_known_block(val, unit);
                    self.known_blocks.push(KnownBlock { val, code: Some((unit, scope)) });
                    let next = self.emit.load(scope, frame::BLOCK);
                    self.older_blocks.insert(next);
                    val = Val::Word(next);
                }
            }
        }
    }

    pub fn top(&self) -> &Activation<'p> {
        self.activations.last().expect("the root is never popped")
    }

    pub fn top_mut(&mut self) -> &mut Activation<'p> {
        self.activations.last_mut().expect("the root is never popped")
    }

    pub fn depth(&self) -> usize {
        self.activations.len() - 1
    }

    /// Translates all that the top activation can reach from the current path.
    pub fn run_activation(&mut self, position: usize) {
        let outer_misses = self.misses.take();
        self.assume(Assumption::Frames(self.top().address));
        self.queue(self.depth(), position * 2, position);
        while let Some((_, (position, edges))) = self.top_mut().pending.pop_first().filter(|_| !self.is_too_large()) {
            self.top_mut().position = position;
            let live = self.top().analysis.clone();
            self.merge_paths(edges, |translator| translator.keep_only(&live.before[position]));
            if live.loop_ends[position].is_some() {
                self.start_loop();
            }
            self.spent += 1;
            self.force_exits_under_stress();
            if let Some(result) = self.instruction(self.top().op()) {
                self.finish(result);
            }
        }
        self.misses = outer_misses;
    }

    pub fn resume_path(&mut self, edge: Edge) {
        (self.emit.current, self.state) = (edge.basic_block, edge.state);
    }

    pub fn suspend_path(&mut self) -> Edge {
        Edge { basic_block: self.emit.current, state: std::mem::take(&mut self.state) }
    }

    fn queue(&mut self, depth: usize, order: usize, position: usize) {
        self.state.side_exit = None;
        self.state.frames[depth].is_positioned = false;
        let edge = self.suspend_path();
        self.activations[depth].pending.entry(order).or_insert_with(|| (position, Vec::new())).1.push(edge);
    }

    /// Ends the path with a jump to `position` in the frame at `depth`. All of a loop is translated before what follows
    /// it.
    pub fn go_to(&mut self, depth: usize, mut position: usize) {
        let activation = &self.activations[depth];
        if position <= activation.position {
            let end = activation.analysis.loop_ends[position].expect("a jump back leads to a loop's head");
            if !self.close_loop(position) {
                self.queue(depth, end * 2 + 1, position);
            }
            return;
        }
        // Jump threading: a branch whose outcome is known on this path is followed now, before a merge loses that.
        while activation.analysis.loop_ends[position].is_none() {
            position = match activation.body.ops[position] {
                Op::Jump { offset: offset @ 0.. } => jump_target(position, offset),
                Op::Branch { src, when, offset: offset @ 0.. } => {
                    let Some(truth) = self.known_truth(self.state.slots[activation.slot(src)].val) else { break };
                    if truth == when { jump_target(position, offset) } else { position + 1 }
                }
                _ => break,
            };
        }
        self.queue(depth, position * 2, position);
    }

    /// Ends the running instruction of the frame at `depth`, which must be the last in the state.
    pub fn finish_at(&mut self, depth: usize, result: Val) {
        let activation = &self.activations[depth];
        if let Some(dst) = activation.op().destination() {
            self.state.slots[activation.slot(dst)] = Slot::unsaved(result);
        }
        self.go_to(depth, activation.position + 1);
    }

    pub fn finish(&mut self, result: Val) {
        self.finish_at(self.depth(), result);
    }

    pub fn read(&mut self, register: Reg) -> Val {
        self.read_at(self.depth(), register)
    }

    pub fn read_run(&mut self, first: Reg, count: usize) -> Vec<Val> {
        (0..count).map(|index| self.read(first + index as Reg)).collect()
    }

    pub fn write(&mut self, register: Reg, val: Val) {
        let slot = self.top().slot(register);
        self.state.slots[slot] = Slot::unsaved(val);
    }

    pub fn assume(&mut self, assumption: Assumption) {
        self.assumptions.insert(assumption);
    }

    /// Splits off a path on which the truth of `condition` is `when`, finishes the instruction there by `rest`, and
    /// continues on the other.
    pub fn fork(&mut self, condition: ir::Value, when: bool, is_cold: bool, rest: impl FnOnce(&mut Self) -> Flow<Val>) {
        let (basic_block, state) = (self.emit.new_basic_block(is_cold || self.emit.is_cold()), self.state.clone());
        self.emit.branch_off_if(condition, when, basic_block);
        let other = self.suspend_path();
        self.resume_path(Edge { basic_block, state });
        if let Some(result) = rest(self) {
            self.finish(result);
        }
        self.resume_path(other);
    }

    fn miss_target(&mut self) -> BasicBlock {
        match &mut self.misses {
            Some(misses) => {
                let basic_block = self.emit.next_basic_block();
                misses.push(Edge { basic_block, state: self.state.clone() });
                basic_block
            }
            None => {
                let exit = self.state.side_exit.unwrap_or_else(|| self.side_exit(Reason::Mismatch));
                *self.state.side_exit.insert(exit)
            }
        }
    }

    /// Misses unless `condition` is set. The instruction must have had no effect yet.
    pub fn guard(&mut self, condition: ir::Value) {
        let miss = self.miss_target();
        self.emit.branch_off_if(condition, false, miss);
    }

    pub fn guard_not(&mut self, condition: ir::Value) {
        let miss = self.miss_target();
        self.emit.branch_off_if(condition, true, miss);
    }

    /// A guard that is known to fail.
    pub fn miss<T>(&mut self) -> Flow<T> {
        let miss = self.miss_target();
        self.emit.jump(miss, &[]);
        None
    }

    /// Finishes the instruction by `case`, and continues on the paths on which a guard of that missed.
    pub fn attempt(&mut self, case: impl FnOnce(&mut Self) -> Flow<Val>) -> Flow {
        let outer = self.misses.replace(Vec::new());
        if let Some(result) = case(self) {
            self.finish(result);
        }
        let misses = std::mem::replace(&mut self.misses, outer).filter(|misses| !misses.is_empty())?;
        self.merge_paths(misses, |_| {});
        Some(())
    }

    /// Tries each case in turn. If all miss, it deopts; but the VM runs the instruction instead if `is_open`, which
    /// says that other cases are expected, or if it has deopted here twice.
    pub fn choose<C>(
        &mut self,
        cases: &[C],
        is_open: bool,
        mut run: impl FnMut(&mut Self, &C) -> Flow<Val>,
    ) -> Flow<Val> {
        let is_open = is_open || self.has_failed_twice();
        let Some((last, others)) = cases.split_last() else {
            let is_reached =
                self.top().notes() & note::REACHED != 0 || self.profile.attempts >= ATTEMPTS_UNTIL_THOROUGH;
            return if is_open || is_reached { self.run_in_vm() } else { self.deopt(Reason::Unreached) };
        };
        for case in others {
            self.attempt(|translator| run(translator, case))?;
        }
        if !is_open {
            return run(self, last);
        }
        self.attempt(|translator| run(translator, last))?;
        self.turn_cold();
        self.run_in_vm()
    }

    /// `choose`, for an instruction with a single fast case.
    pub fn only(&mut self, case: impl Fn(&mut Self) -> Flow<Val>) -> Flow<Val> {
        self.choose(&[()], self.has_failed(), |translator, ()| case(translator))
    }

    pub fn turn_cold(&mut self) {
        let cold = self.emit.new_basic_block(true);
        self.emit.jump(cold, &[]);
        self.emit.current = cold;
    }

    /// Whether earlier code has deopted at this instruction, so that it should now guess less.
    pub fn has_failed(&self) -> bool {
        self.top().notes() & note::FAILED_ONCE != 0 || self.profile.attempts >= ATTEMPTS_UNTIL_CAUTIOUS
    }

    pub fn has_failed_twice(&self) -> bool {
        self.top().notes() & note::FAILED_TWICE != 0 || self.profile.attempts >= ATTEMPTS_UNTIL_CAUTIOUS
    }

    /// Ends a path of a pass that will be thrown away.
    pub fn unsettle(&mut self) {
        self.is_unsettled = true;
        ins!(self.emit, trap(ir::TrapCode::STACK_OVERFLOW));
    }
}

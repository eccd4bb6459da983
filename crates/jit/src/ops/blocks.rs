//! Blocks: yielding to them, their outer variables, and leaving them early.

use super::arguments::Arguments;
use super::calls::NewFrame;
use crate::analysis::is_ensured;
use crate::emit::{BasicBlock, WORD, ins};
use crate::frames::{Activation, Parent};
use crate::state::{Slot, Ty, Val};
use crate::translator::{Flow, KnownBlock, Translator};
use cranelift_codegen::ir::{self, types::I8, types::I64};
use rutile_compiler::code::CodeKind;
use rutile_compiler::{Reg, Sym};
use rutile_vm::Kind;
use rutile_vm::jit::layout::{FRAME_BLOCK_TAG, SYMBOL_TAG, cell, frame, proc, vm};
use rutile_vm::jit::{Address, Assumption, seen};

/// A scope that the running code can see.
#[derive(Clone, Copy)]
enum Outer {
    Frame(usize),
    Scope { address: ir::Value, is_older: bool },
}

impl Translator<'_> {
    pub fn known_block(&self, block: Val) -> Option<KnownBlock> {
        self.known_blocks.iter().copied().find(|known| known.val == block)
    }

    pub fn block_given(&mut self) -> Val {
        let block = self.top().block;
        if self.known_block(block).is_some() {
            return Val::TRUE;
        }
        let is_nil = self.identity(block, Val::NIL);
        self.negation(is_nil)
    }

    fn is_older(&self, block: Val) -> bool {
        matches!(block, Val::Word(word) if self.older_blocks.contains(&word))
    }

    pub fn yield_op(&mut self, first: Reg, site: u32) -> Flow<Val> {
        self.with_arguments(site, first, Val::NIL, |translator, arguments| translator.yield_with(site, arguments))
    }

    fn yield_with(&mut self, site: u32, arguments: &Arguments) -> Flow<Val> {
        let (block, profile) = (self.top().block, self.site(site).1);
        let known = self.known_block(block).and_then(|known| known.code);
        let unit = match (block, known) {
            (Val::Const(bits), _) if bits & 0xff == SYMBOL_TAG => {
                if self.top().is_builtin() {
                    self.safepoint(true);
                }
                return self.call_symbol(Sym::from_id((bits >> 32) as u32), arguments);
            }
            (Val::Block(depth), _) => self.activations[depth].passed_block(),
            (_, Some((unit, _))) => Some(unit),
            (Val::NIL, _) => return self.run_in_vm(),
            _ if profile.seen & seen::IRREGULAR != 0 => return self.run_in_vm(),
            _ => profile.block,
        };
        if unit.is_some_and(|unit| !self.can_yield(unit, arguments, false)) {
            return self.run_in_vm();
        }
        self.choose(unit.as_slice(), false, |translator, &unit| {
            let outer = match (block, known) {
                (Val::Block(depth), _) => Outer::Frame(depth),
                (_, Some((_, address))) => Outer::Scope { address, is_older: true },
                _ => Outer::Scope {
                    address: translator.expect_block(block, unit)?,
                    is_older: translator.is_older(block),
                },
            };
            translator.run_block(unit, outer, block, arguments, false)
        })
    }

    fn spreads(&self, unit: Address, arguments: &Arguments) -> bool {
        self.profile.units[&unit].code.body().params.spreads
            && arguments.positional.len() == 1
            && arguments.keywords.is_empty()
    }

    pub fn can_yield(&self, unit: Address, arguments: &Arguments, is_lambda: bool) -> bool {
        let params = &self.profile.units[&unit].code.body().params;
        if !is_lambda && self.spreads(unit, arguments) {
            params.registers() == params.required.into()
        } else {
            self.plan_binding(unit, arguments, is_lambda).is_some()
        }
    }

    fn call_symbol(&mut self, name: Sym, arguments: &Arguments) -> Flow<Val> {
        let (&[this], [], Some(profile)) =
            (&arguments.positional[..], &arguments.keywords[..], self.profile.symbol_calls.get(&name))
        else {
            return self.run_in_vm();
        };
        let arguments = Arguments::plain(&[]);
        let (callees, is_open) = self.plausible_callees(profile, this, &arguments);
        self.choose(&callees, is_open || callees.is_empty(), |translator, callee| {
            translator.call(callee, this, &arguments)
        })
    }

    /// The scope around a block that needs no guard, since the VM chose this code for that very block.
    pub fn scope_of_known_block(&mut self, block: Val, unit: Address) -> ir::Value {
        self.assume(Assumption::Holds(unit));
        let word = self.word(block);
        let [in_frame, as_proc, after] = [(); 3].map(|()| self.emit.next_basic_block());
        let (proc, scope) = (self.emit.param(as_proc, I64), self.emit.param(after, I64));
        let is_in_frame = self.emit.has_tag(word, 0xff, FRAME_BLOCK_TAG);
        ins!(self.emit, brif(is_in_frame, in_frame, &[], as_proc, &[word.into()]));
        self.emit.current = in_frame;
        self.follow_frame_block(word, unit, after, as_proc);
        self.emit.current = as_proc;
        let env_scope = self.scope_of_proc(proc);
        self.emit.jump(after, &[env_scope]);
        self.emit.current = after;
        scope
    }

    /// A block with no Proc is a reference to the frame that passes it. Jumps to `bare` with that frame if it is
    /// passing `unit`, and otherwise to `other` with what it passes, which is then a Proc.
    fn follow_frame_block(&mut self, block: ir::Value, unit: Address, bare: BasicBlock, other: BasicBlock) {
        let (frames, offset) = (self.emit.load_from_vm(vm::FRAMES), ins!(self.emit, ushr_imm_u(block, 8)));
        let writer = ins!(self.emit, iadd(frames, offset));
        let passed = self.emit.load(writer, frame::LITERAL_BLOCK);
        let matches = self.emit.is_linked(passed, unit);
        ins!(self.emit, brif(matches, bare, &[writer.into()], other, &[passed.into()]));
    }

    fn scope_of_proc(&mut self, proc: ir::Value) -> ir::Value {
        let env = self.emit.load(proc, proc::ENV);
        self.emit.add(env, cell::CONTENTS.into())
    }

    pub fn call_proc(&mut self, proc: Val, unit: Address, is_lambda: bool, arguments: &Arguments) -> Flow<Val> {
        self.assume(Assumption::Holds(unit));
        let word = self.word(proc);
        let address = self.expect_proc(word, unit, is_lambda);
        self.run_block(unit, Outer::Scope { address, is_older: false }, Val::NIL, arguments, is_lambda)
    }

    /// Misses unless the block runs `unit`, and not as a lambda. Gives the scope around it.
    fn expect_block(&mut self, block: Val, unit: Address) -> Flow<ir::Value> {
        self.assume(Assumption::Holds(unit));
        if !self.is_older(block) {
            let proc = self.expect_kind(block, Kind::Proc)?;
            return Some(self.expect_proc(proc, unit, false));
        }
        let word = self.word(block);
        let [as_proc, after] = [(); 2].map(|()| self.emit.next_basic_block());
        let (proc, scope) = (self.emit.param(as_proc, I64), self.emit.param(after, I64));
        let (in_frame, is_in_frame) = (self.emit.next_basic_block(), self.emit.has_tag(word, 0xff, FRAME_BLOCK_TAG));
        ins!(self.emit, brif(is_in_frame, in_frame, &[], as_proc, &[word.into()]));

        self.emit.current = in_frame;
        self.follow_frame_block(word, unit, after, as_proc);

        self.emit.current = as_proc;
        let is_cell = self.emit.has_tag(proc, 7, 0);
        self.guard(is_cell);
        let is_proc = self.has_kind(proc, Kind::Proc);
        self.guard(is_proc);
        let env_scope = self.expect_proc(proc, unit, false);
        self.emit.jump(after, &[env_scope]);
        self.emit.current = after;
        Some(scope)
    }

    fn expect_proc(&mut self, proc: ir::Value, unit: Address, is_lambda: bool) -> ir::Value {
        let is_code = self.emit.field_equals(I8, proc, proc::IS_SYMBOL, 0);
        self.guard(is_code);
        let body = self.emit.load(proc, proc::UNIT);
        let is_expected = self.emit.is_linked(body, unit);
        self.guard(is_expected);
        let is_of_kind = self.emit.field_equals(I8, proc, proc::IS_LAMBDA, is_lambda.into());
        self.guard(is_of_kind);
        self.scope_of_proc(proc)
    }

    fn run_block(
        &mut self,
        unit: Address,
        outer: Outer,
        reach: Val,
        arguments: &Arguments,
        is_lambda: bool,
    ) -> Flow<Val> {
        let binding = if !is_lambda && self.spreads(unit, arguments) {
            let count = self.profile.units[&unit].code.body().params.required;
            let items = self.leading_items(arguments.positional[0], count.into())?;
            self.plan_binding(unit, &Arguments::plain(&items), false)
        } else {
            self.plan_binding(unit, arguments, is_lambda)
        };
        let (context, parent) = match outer {
            Outer::Frame(depth) => (self.activations[depth].context, Parent::Frame(depth)),
            Outer::Scope { address, is_older } => {
                (Val::Word(self.emit.load(address, frame::CONTEXT)), Parent::Scope { address, is_older })
            }
        };
        let (this, block) = (self.read_in(outer, 0), self.block_of(outer));
        self.enter(
            &NewFrame { unit, this, context, block, parent, marks: if is_lambda { frame::LAMBDA } else { 0 }, reach },
            binding.expect("it was found to fit"),
        )
    }

    fn outer(&mut self, levels: u16) -> Outer {
        match self.enclosing_frame(self.depth(), levels) {
            Ok(depth) => Outer::Frame(depth),
            Err((Parent::Scope { address, is_older }, remaining)) => {
                if !is_older {
                    self.release_escaped_locals();
                }
                Outer::Scope {
                    address: (0..remaining).fold(address, |scope, _| self.emit.load(scope, frame::PARENT)),
                    is_older,
                }
            }
            Err(_) => unreachable!("a method has no outer variables"),
        }
    }

    fn read_in(&mut self, outer: Outer, register: Reg) -> Val {
        match outer {
            Outer::Frame(depth) => self.read_at(depth, register),
            Outer::Scope { address, .. } => {
                let registers = self.emit.load(address, frame::REGISTERS);
                Val::Word(self.emit.load(registers, i32::from(register) * WORD))
            }
        }
    }

    fn block_of(&mut self, outer: Outer) -> Val {
        match outer {
            Outer::Frame(depth) => self.activations[depth].block,
            Outer::Scope { address, is_older } => {
                let is_around = |pair: &&[KnownBlock]| pair[0].code.is_some_and(|(_, scope)| scope == address);
                if let Some(pair) = self.known_blocks.windows(2).find(is_around) {
                    return pair[1].val;
                }
                let block = self.emit.load(address, frame::BLOCK);
                self.older_blocks.extend(is_older.then_some(block));
                Val::Word(block)
            }
        }
    }

    pub fn read_outer(&mut self, levels: u16, register: Reg) -> Val {
        let outer = self.outer(levels);
        self.read_in(outer, register)
    }

    pub fn write_outer(&mut self, levels: u16, register: Reg, src: Reg) -> Flow<Val> {
        let val = self.read(src);
        match self.outer(levels) {
            Outer::Frame(depth) => self.state.slots[self.activations[depth].slot(register)] = Slot::unsaved(val),
            Outer::Scope { address, .. } => {
                let (word, registers) = (self.word(val), self.emit.load(address, frame::REGISTERS));
                self.emit.store(word, registers, i32::from(register) * WORD);
                if !matches!(self.ty(val), Ty::Integer | Ty::Atom) {
                    let env = self.emit.load(address, frame::ENV);
                    self.barrier(Val::Word(env), val, word);
                }
            }
        }
        Some(val)
    }

    pub fn read_lazy_local(&mut self, levels: u16, register: Reg) -> Flow<Val> {
        let outer = self.outer(levels);
        let val = self.read_in(outer, register);
        match self.identity(val, Val::UNSET) {
            Val::FALSE => return Some(val),
            Val::Bool(is_unset) => self.fork(is_unset, false, false, |_| Some(val)),
            _ => {}
        }
        let block = self.block_of(outer);
        match self.identity(block, Val::NIL) {
            Val::TRUE => return Some(Val::NIL),
            Val::Bool(is_nil) => self.fork(is_nil, true, false, |_| Some(Val::NIL)),
            _ => {}
        }
        let result = self.run_in_vm();
        if let Outer::Frame(depth) = outer {
            self.state.slots[self.activations[depth].slot(register)] = Slot::STORED;
        }
        result
    }

    pub fn pass_block_param(&mut self, levels: u16, register: Reg) -> Flow<Val> {
        let outer = self.outer(levels);
        let (val, block) = (self.read_in(outer, register), self.block_of(outer));
        match self.identity(val, Val::UNSET) {
            Val::FALSE => return Some(val),
            Val::Bool(is_unset) if self.has_failed() => self.fork(is_unset, false, false, |_| Some(val)),
            Val::Bool(is_unset) => self.guard(is_unset),
            _ => {}
        }
        Some(block)
    }

    pub fn is_bare_block(&mut self, levels: u16, register: Reg) -> Val {
        let outer = self.outer(levels);
        let (val, block) = (self.read_in(outer, register), self.block_of(outer));
        let is_unset = self.identity(val, Val::UNSET);
        match block {
            Val::Word(word) if self.profile.intact.proc_call => {
                let (is_literal, is_unset) = (self.emit.has_tag(word, 0xff, FRAME_BLOCK_TAG), self.truth(is_unset));
                Val::Bool(ins!(self.emit, band(is_literal, is_unset)))
            }
            Val::Block(_) if self.profile.intact.proc_call => is_unset,
            _ => Val::FALSE,
        }
    }

    fn runs_ensure_from(&self, depth: usize) -> bool {
        self.activations[depth..].iter().any(|activation| is_ensured(activation.body, activation.position))
    }

    pub fn break_from_block(&mut self, src: Reg) -> Flow<Val> {
        match self.top().parent {
            _ if self.top().marks & frame::LAMBDA != 0 => self.return_from_block(src),
            Parent::Frame(writer) if !self.runs_ensure_from(writer + 1) => {
                let result = self.read(src);
                self.close_frames(writer + 1);
                self.pop_frames(writer + 1);
                self.finish_at(writer, result);
                None
            }
            _ => self.throw(),
        }
    }

    pub fn return_from_block(&mut self, src: Reg) -> Flow<Val> {
        let parent = |&depth: &usize| {
            if let Parent::Frame(parent) = self.activations[depth].parent { Some(parent) } else { None }
        };
        let home = std::iter::successors(Some(self.depth()), parent).last().unwrap_or(0);
        let Activation { unit, marks, .. } = self.activations[home];
        if (unit.code.kind != CodeKind::Method && marks & frame::LAMBDA == 0) || self.runs_ensure_from(home) {
            return self.throw();
        }
        let result = self.read(src);
        self.return_from(home, result)
    }
}

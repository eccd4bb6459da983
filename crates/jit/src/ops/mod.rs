//! The translation of each instruction.

mod arguments;
mod arrays;
mod blocks;
mod calls;
mod intrinsics;
mod numbers;
mod objects;
mod operators;
mod switch;

use crate::emit::ins;
use crate::state::{Slot, Ty, Val};
use crate::translator::{Flow, Translator};
use rutile_compiler::op::jump_target;
use rutile_compiler::{Op, Reg, Sym};
use rutile_vm::jit::layout::{cell, frame};
use rutile_vm::jit::{Assumption, Helper, Known, Question, Reason};
use rutile_vm::{ClassId, Kind, Value};

impl Translator<'_> {
    /// Gives the result, which is ignored for an instruction that has no destination.
    #[deny(clippy::wildcard_enum_match_arm)]
    pub fn instruction(&mut self, op: Op) -> Flow<Val> {
        let (feedback, unit) = (self.top().feedback(), self.top().address);
        match op {
            Op::Move { src, .. } => Some(self.read(src)),
            Op::LoadNil { .. } => Some(Val::NIL),
            Op::LoadBool { value, .. } => Some(Val::of(value)),
            Op::LoadInt { value, .. } => Some(Val::of(value)),
            Op::LoadSymbol { name, .. } => Some(Val::of(name)),
            Op::LoadPrimitive { .. } => Some(Val::of(Value::PRIMITIVE)),
            Op::LoadLiteral { index, .. } => match feedback.literals[index as usize] {
                Some(known) => Some(self.cached(Question::Literal { unit, index }, known)),
                None => self.choose(&[(); 0], false, |_, ()| None),
            },
            Op::LoadOnce { dst, slot, offset } => match feedback.once[usize::from(slot)] {
                Some(known) => {
                    let val = self.cached(Question::Once { unit, slot: slot.into() }, known);
                    self.write(dst, val);
                    self.jump(offset)
                }
                None => self.deopt(Reason::Unreached),
            },
            Op::NewString { index, is_chilled, .. } => {
                self.choose(feedback.literals[index as usize].as_slice(), false, |translator, &literal| {
                    let literal = translator.cached(Question::Literal { unit, index }, literal);
                    let arguments = [translator.word(literal), translator.emit.constant(is_chilled.into())];
                    let string = translator.emit.call(Helper::CopyString, &arguments);
                    Some(translator.new_instance(string, ClassId::STRING))
                })
            }
            Op::Interpolate { first, count, .. } => self.only(|translator| {
                let parts = translator.read_run(first, count.into());
                let [parts, count] = translator.spill_vals(&parts);
                let encoding = translator.emit.constant(translator.top().unit.code.source.encoding.index().into());
                let string = translator.call_leaf(Helper::Interpolate, &[parts, count, encoding]);
                Some(translator.new_instance(string, ClassId::STRING))
            }),
            Op::NewHash { first, pairs, .. } => self.only(|translator| {
                let items = translator.read_run(first, usize::from(pairs) * 2);
                let items = translator.spill_vals(&items);
                let hash = translator.call_leaf(Helper::NewHash, &items);
                Some(translator.new_instance(hash, ClassId::HASH))
            }),
            Op::NewRange { low, high, exclusive, .. } => self.only(|translator| {
                let (low, high) = (translator.read(low), translator.read(high));
                let (low, high) = (translator.expect_bound(low)?, translator.expect_bound(high)?);
                let exclusive = translator.emit.constant(exclusive.into());
                let range = translator.emit.call(Helper::NewRange, &[low, high, exclusive]);
                Some(translator.new_instance(range, ClassId::RANGE))
            }),
            Op::NewArray { first, count, .. } => {
                let items = self.read_run(first, count.into());
                Some(self.new_array(&items))
            }
            Op::ArrayPush { array, first, count } => {
                let (array, items) = (self.read(array), self.read_run(first, count.into()));
                for item in items {
                    self.append(array, item, |translator, arguments| translator.emit.call(Helper::Append, arguments));
                }
                Some(Val::NIL)
            }
            Op::ArrayPushSplat { array, src } => self.only(|translator| {
                let (array, items) = (translator.read(array), translator.read(src));
                let words = [translator.word(array), translator.expect_kind(items, Kind::Array)?];
                translator.call_leaf(Helper::AppendAll, &words);
                translator.state.weaken_facts(|transient| transient.len = None);
                Some(Val::NIL)
            }),
            Op::Destructure { first, src, before, after: 0, rest: false } => self.only(|translator| {
                let array = translator.read(src);
                let items = translator.leading_items(array, before.into())?;
                items.into_iter().zip(first..).for_each(|(item, register)| translator.write(register, item));
                Some(Val::NIL)
            }),
            Op::ArraySize { array, .. } => self.array_size_op(array),
            Op::ArrayAt { array, index, .. } => self.array_at_op(array, index),

            Op::GetOuter { depth, index, .. } => Some(self.read_outer(depth, index)),
            Op::SetOuter { src, depth, index } => self.write_outer(depth, index, src),
            Op::GetLazyLocal { depth, index, .. } => self.read_lazy_local(depth, index),
            Op::PassBlockParam { depth, index, .. } => self.pass_block_param(depth, index),
            Op::IsBareBlock { depth, index, .. } => Some(self.is_bare_block(depth, index)),
            Op::GetGlobal { name, .. } if !self.has_failed() => {
                let name = self.word(Val::of(name));
                Some(Val::Word(self.call_leaf(Helper::ReadGlobal, &[name])))
            }
            Op::SetGlobal { src, name } if !self.has_failed() => {
                let words = [Val::of(name), self.read(src)].map(|val| self.word(val));
                Some(Val::Word(self.call_leaf(Helper::WriteGlobal, &words)))
            }
            Op::GetIvar { slot, name, .. } => self.access_own_ivar(slot, name, None),
            Op::SetIvar { src, slot, name } => self.access_own_ivar(slot, name, Some(src)),
            Op::GetConstant { slot, name, .. } => self.read_constant(slot, name, None),
            Op::GetScopedConstant { dst, slot, name } => self.read_constant(slot, name, Some(dst)),

            Op::Super { args, site, .. } => self.call_super(args, site),
            Op::Yield { args, site, .. } => self.yield_op(args, site),
            Op::BlockGiven { .. } => Some(self.block_given()),

            Op::Jump { offset } => self.jump(offset),
            Op::Branch { src, when, offset } => {
                let val = self.read(src);
                self.branch(val, when, offset)
            }
            Op::BranchNil { src, when, offset } => {
                let val = self.read(src);
                let is_nil = self.identity(val, Val::NIL);
                self.branch(is_nil, when, offset)
            }
            Op::BranchGiven { param, offset } => {
                let val = self.read(param);
                let is_unset = self.identity(val, Val::UNSET);
                self.branch(is_unset, false, offset)?;
                self.write(param, Val::NIL);
                Some(Val::NIL)
            }
            Op::Switch { src, .. } => self.switch(src),
            Op::Loop { offset } => {
                self.safepoint(!self.top().is_builtin());
                self.jump(offset)
            }
            Op::InterruptPoint => {
                self.safepoint(true);
                Some(Val::NIL)
            }
            Op::Return { src } => {
                // An inlined return needs no interrupt point, unless it returns to core Ruby, whose loops rely on it.
                let is_interrupt_point = !self.top().is_builtin();
                let caller = self.depth().checked_sub(1).map(|depth| &self.activations[depth]);
                if caller.is_none_or(|caller| is_interrupt_point && caller.is_builtin()) {
                    self.safepoint(is_interrupt_point);
                }
                let result = self.read(src);
                self.return_from(self.depth(), result)
            }
            Op::Count { counter } => {
                // The unit, which the code holds, keeps its file alive.
                let file = self.top().unit.code.source.coverage.get().expect("a file with counters has their table");
                let arguments =
                    [std::ptr::from_ref(&**file) as u64, counter.into()].map(|word| self.emit.constant(word));
                self.emit.call(Helper::Count, &arguments);
                Some(Val::NIL)
            }
            Op::Break { src } => self.break_from_block(src),
            Op::ReturnFromBlock { src } => self.return_from_block(src),
            Op::Rethrow { .. } | Op::Halt { .. } => self.throw(),

            Op::Call { .. }
            | Op::CallWithBlock { .. }
            | Op::ToString { .. }
            | Op::Not { .. }
            | Op::Index { .. }
            | Op::SetIndex { .. }
            | Op::Add { .. }
            | Op::Sub { .. }
            | Op::Mul { .. }
            | Op::Div { .. }
            | Op::Mod { .. }
            | Op::BitAnd { .. }
            | Op::BitOr { .. }
            | Op::BitXor { .. }
            | Op::Shl { .. }
            | Op::Shr { .. }
            | Op::Eq { .. }
            | Op::Ne { .. }
            | Op::Lt { .. }
            | Op::Le { .. }
            | Op::Gt { .. }
            | Op::Ge { .. }
            | Op::CaseEq { .. }
            | Op::AddInt { .. }
            | Op::SubInt { .. }
            | Op::MulInt { .. }
            | Op::DivInt { .. }
            | Op::ModInt { .. }
            | Op::EqInt { .. }
            | Op::LtInt { .. }
            | Op::LeInt { .. }
            | Op::GtInt { .. }
            | Op::GeInt { .. } => self.call_op(op, op.as_call().expect("it is declared with a receiver")),

            // Rare instructions, and the forms of those above that have no fast path.
            Op::StoreOnce { .. }
            | Op::Destructure { .. }
            | Op::GetGlobal { .. }
            | Op::SetGlobal { .. }
            | Op::DefineMethod { .. }
            | Op::DefineSingletonMethod { .. }
            | Op::CountCall
            | Op::Trap
            | Op::RunBody { .. } => self.run_in_vm(),
        }
    }

    /// The value that one of the unit's slots holds.
    fn cached(&mut self, slot: Question, known: Known) -> Val {
        self.emit.linker.rely_on_value(slot, known);
        self.constant(known)
    }

    fn jump<T>(&mut self, offset: i32) -> Flow<T> {
        self.go_to(self.depth(), jump_target(self.top().position, offset));
        None
    }

    fn branch(&mut self, val: Val, when: bool, offset: i32) -> Flow<Val> {
        match self.known_truth(val) {
            Some(truth) if truth == when => return self.jump(offset),
            Some(_) => return Some(Val::NIL),
            None => {}
        }
        let settle = |translator: &mut Self, truth: bool| {
            let slots = translator.state.slots.iter_mut().filter(|slot| slot.val == val && matches!(val, Val::Bool(_)));
            slots.for_each(|slot| *slot = Slot { val: Val::of(truth), ..*slot });
        };
        let truth = self.truth(val);
        self.fork(truth, when, false, |translator| {
            settle(translator, when);
            translator.jump(offset)
        });
        settle(self, !when);
        Some(Val::NIL)
    }

    /// Makes the frame at `depth` give `result`, and ends those above it.
    pub fn return_from(&mut self, depth: usize, mut result: Val) -> Flow<Val> {
        if self.activations[depth].marks & frame::CONSTRUCTOR != 0 {
            result = self.read_at(depth, 0);
        }
        self.close_frames(depth);
        if depth == 0 {
            let result = self.word(result);
            ins!(self.emit, return_(&[result]));
        } else {
            self.pop_frames(depth);
            self.finish_at(depth - 1, result);
        }
        None
    }

    /// For an instruction that always unwinds.
    pub fn throw(&mut self) -> Flow<Val> {
        self.run_in_vm();
        let leave = self.leave_target();
        self.emit.jump(leave, &[]);
        None
    }

    fn expect_bound(&mut self, bound: Val) -> Flow<cranelift_codegen::ir::Value> {
        if bound == Val::NIL { Some(self.word(bound)) } else { self.expect_integer(bound) }
    }

    /// For a cell that a helper has just made.
    pub fn new_instance(&mut self, cell: cranelift_codegen::ir::Value, class: ClassId) -> Val {
        let kind: Option<Kind> = crate::values::kind_of_instances(class);
        let val = self.typed(cell, Ty::Cell(kind));
        self.learn(val, |fact| fact.class = Some(class));
        val
    }

    /// A constant is cached under the key of the frame's context, or under the scope that it is looked up in.
    fn read_constant(&mut self, slot: u32, name: Sym, scope: Option<Reg>) -> Flow<Val> {
        let scope = scope.map(|scope| self.read(scope));
        let cached = &self.top().feedback().constants[slot as usize];
        self.choose(cached.as_slice(), false, |translator, &(key, known)| {
            let unit = translator.top().address;
            translator.emit.linker.rely_on_constant(unit, slot, scope.is_some(), (key, known));
            match scope {
                Some(scope) => translator.expect_scope(scope, key)?,
                None => translator.expect_constant_key(key)?,
            }
            translator.assume(Assumption::Constant(name));
            Some(translator.constant(known))
        })
    }

    fn expect_scope(&mut self, scope: Val, expected: u64) -> Flow {
        if expected & 7 == 0 {
            self.assume(Assumption::Sees(expected as usize));
        }
        self.expect_identical(scope, Val::Const(expected))
    }

    pub fn expect_identical(&mut self, val: Val, expected: Val) -> Flow {
        match self.identity(val, expected) {
            Val::Bool(matches) => self.guard(matches),
            Val::TRUE => {}
            _ => return self.miss(),
        }
        Some(())
    }

    fn expect_constant_key(&mut self, key: u64) -> Flow {
        let context = self.top().context;
        match self.fact(context).constant_key {
            Some(known) if known != key => return self.miss(),
            Some(_) => {}
            None => {
                let address = self.word(context);
                let actual = self.emit.load(address, cell::CONSTANT_KEY);
                let matches = self.emit.is_linked(actual, key as usize);
                self.guard(matches);
                self.learn(context, |fact| fact.constant_key = Some(key));
            }
        }
        Some(())
    }
}

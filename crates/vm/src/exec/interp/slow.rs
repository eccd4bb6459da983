//! The instructions that are not hot, and the rare cases of those that are.

use super::BindMode;
use crate::base::{Kind, Result, Shape, Unwind, Value};
use crate::class::{ConstantSearch, Visibility};
use crate::code::{Args, Context, IvarCache, NewFrame, Scope, Unit, mark};
use crate::exec::Vm;
use crate::object::{Array, Chill, Str};
use rutile_compiler::{Op, Reg, Sym};
use smallvec::SmallVec;

/// For an instruction that has no result to deliver: go on with the top frame as it now is.
const DONE: Result = Err(Unwind::PUSHED);

impl Vm {
    #[inline(always)]
    pub(super) fn register(&self, index: Reg) -> Value {
        self.stack.top().scope.registers()[usize::from(index)]
    }

    #[inline(always)]
    fn register_run(&self, first: Reg, count: usize) -> &[Value] {
        self.stack.top().scope.register_run(first, count)
    }

    #[inline(never)]
    pub(crate) fn run_slowly(&mut self, op: &Op) -> Result {
        let Scope { unit, context, block, .. } = self.stack.top().scope;
        let (unit, this) = (unit.peek(), self.register(0));
        match *op {
            Op::LoadLiteral { index, .. } => Ok(unit.literal(self, index as usize)),
            Op::NewString { index, is_chilled, .. } => {
                let string = Str(unit.literal(self, index as usize)).dup(self);
                if is_chilled {
                    string.chill(self, Chill::Literal);
                }
                Ok(string.value())
            }
            Op::StoreOnce { src, slot } => {
                unit.once[usize::from(slot)].set(self.tenure(self.register(src)));
                DONE
            }
            Op::Interpolate { first, count, .. } => {
                // SAFETY: joining Strings runs no Ruby.
                let parts = unsafe { self.stack.top().scope.arguments(first, count.into()) };
                Ok(self.interpolate(parts, unit.code.source.encoding)?.value())
            }
            Op::NewArray { first, count, .. } => Ok(self.array(self.register_run(first, count.into())).value()),
            Op::ArrayPush { array, first, count } => {
                self.register_run(first, count.into())
                    .iter()
                    .for_each(|&item| Array(self.register(array)).append(self, item));
                DONE
            }
            Op::ArrayPushSplat { array, src } => {
                let (array, value) = (Array(self.register(array)), self.register(src));
                match self.splat_array(value)? {
                    Some(items) => array.concat(self, items)?,
                    None if value.is_nil() => {}
                    None => array.append(self, value),
                }
                DONE
            }
            Op::NewHash { first, pairs, .. } => {
                let hash = self.hash();
                hash.reserve(self, pairs.into());
                for key in (first..first + 2 * pairs).step_by(2) {
                    hash.set(self, self.register(key), self.register(key + 1))?;
                }
                Ok(hash.value())
            }
            Op::NewRange { low, high, exclusive, .. } => {
                Ok(self.range(self.register(low), self.register(high), exclusive)?.value())
            }
            Op::Destructure { first, src, before, after, rest } => {
                self.destructure(first, src, before.into(), after.into(), rest)
            }
            Op::GetLazyLocal { depth, index, .. } => {
                let scope = self.stack.top().scope.chain().nth(depth.into()).expect("the scope exists");
                // SAFETY: it is the running frame's, or around that.
                Ok(unsafe { self.lazy_local(scope, index.into()) })
            }
            Op::GetIvar { slot, name, .. } => {
                self.cache_ivar(unit, slot, this, name, false);
                Ok(self.ivar(this, name))
            }
            Op::SetIvar { src, slot, name } => {
                self.cache_ivar(unit, slot, this, name, true);
                self.set_ivar(this, name, self.register(src)).and(DONE)
            }
            Op::GetConstant { slot, name, .. } => {
                let lexical = context.peek().lexical();
                self.cache_constant(unit, slot, context.peek().constant_key, ConstantSearch::Lexical(&lexical), name)
            }
            Op::GetScopedConstant { dst, slot, name } => {
                let holder = self.register(dst);
                let Some(class) = holder.as_class().or((holder == Value::PRIMITIVE).then_some(holder.class())) else {
                    let shown = self.inspect(holder)?;
                    return Err(self.type_error(format!("{shown} is not a class/module")));
                };
                self.cache_constant(unit, slot, holder.bits(), ConstantSearch::Scoped(class), name)
            }
            Op::GetGlobal { name, .. } => {
                if !unit.is_builtin && !self.is_global_defined(name) {
                    self.warn_verbose(format!("global variable '{name}' not initialized"))?;
                }
                self.global(name)
            }
            Op::SetGlobal { src, name } => self.set_global(name, self.register(src)).and(DONE),
            Op::Super { args, site, .. } => {
                let cache = &unit.calls[site as usize];
                let block = self.site_block(cache, args.into(), block)?;
                // SAFETY: the call copies them first.
                let args = unsafe { self.stack.top().scope.arguments(args, cache.site().argument_count()) };
                self.call_super(cache, args, block)
            }
            Op::Loop { offset } => {
                self.reach_checkpoint(!unit.is_builtin)?;
                self.stack.top_mut().pc = self.stack.top().pc.wrapping_offset(offset as isize);
                DONE
            }
            Op::InterruptPoint => self.reach_checkpoint(true).and(DONE),
            Op::Return { src } => {
                self.reach_checkpoint(!unit.is_builtin)?;
                Ok(self.leave_frame(src))
            }
            Op::Count { counter } => {
                unit.code.source.coverage.get().into_iter().for_each(|file| file.hit(counter));
                DONE
            }
            Op::CountCall => {
                self.count_call();
                DONE
            }
            Op::Trap => self.run_trap(),
            Op::Break { src } => Err(self.break_from_block(self.register(src))),
            Op::ReturnFromBlock { src } => Err(self.return_from_block(self.register(src))),
            Op::Rethrow { src } => Err(Unwind(self.register(src))),
            Op::DefineMethod { child, .. } => {
                self.define_method(context, unit.body().children[child as usize].clone(), None)
            }
            Op::DefineSingletonMethod { object, child, .. } => {
                self.define_method(context, unit.body().children[child as usize].clone(), Some(self.register(object)))
            }
            Op::RunBody { class, child, .. } => {
                let (class, unit) =
                    (self.register(class), self.caches.units.of(self, &unit.body().children[child as usize]));
                let id = if class == Value::PRIMITIVE {
                    class.class()
                } else {
                    class.as_class().expect("a class was opened")
                };
                let context = self.new_context(Context::new(context.peek().lexical().nest(id), Visibility::Public));
                self.reserve_frame(unit.peek().registers)?;
                let entry = NewFrame { unit, context, block: Value::NIL, parent: std::ptr::null_mut(), marks: 0 };
                self.enter(entry, &Args::new(class, &[], None), BindMode { is_strict: true, block_param: Value::NIL })
                    .and(DONE)
            }
            // Listed, so that a new instruction does not compile until it has an arm here.
            Op::Move { .. }
            | Op::LoadNil { .. }
            | Op::LoadBool { .. }
            | Op::LoadInt { .. }
            | Op::LoadSymbol { .. }
            | Op::LoadPrimitive { .. }
            | Op::LoadOnce { .. }
            | Op::ToString { .. }
            | Op::GetOuter { .. }
            | Op::SetOuter { .. }
            | Op::PassBlockParam { .. }
            | Op::IsBareBlock { .. }
            | Op::Call { .. }
            | Op::CallWithBlock { .. }
            | Op::Yield { .. }
            | Op::BlockGiven { .. }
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
            | Op::Index { .. }
            | Op::SetIndex { .. }
            | Op::Not { .. }
            | Op::AddInt { .. }
            | Op::SubInt { .. }
            | Op::MulInt { .. }
            | Op::DivInt { .. }
            | Op::ModInt { .. }
            | Op::EqInt { .. }
            | Op::LtInt { .. }
            | Op::LeInt { .. }
            | Op::GtInt { .. }
            | Op::GeInt { .. }
            | Op::ArraySize { .. }
            | Op::ArrayAt { .. }
            | Op::Jump { .. }
            | Op::Branch { .. }
            | Op::BranchNil { .. }
            | Op::BranchGiven { .. }
            | Op::Switch { .. }
            | Op::Halt { .. } => unreachable!("{op:?} always completes in the main loop"),
        }
    }

    /// Pops the top frame, and gives what it returns.
    pub(super) fn leave_frame(&mut self, result: Reg) -> Value {
        let value = self.register(if self.stack.top().scope.has(mark::CONSTRUCTOR) { 0 } else { result });
        self.pop_frame();
        value
    }

    /// A safepoint and, after a call from the program's code to a built-in method, an interrupt point.
    #[cold]
    pub(super) fn end_instruction(&mut self, has_delivered: bool) -> Result<()> {
        self.safepoint()?;
        let frame = self.stack.top();
        let unit = frame.scope.unit();
        let op = unit
            .position(frame.pc)
            .filter(|_| has_delivered && !unit.is_builtin)
            .map(|position| unit.body().ops[position]);
        match op {
            Some(Op::Call { site, .. } | Op::CallWithBlock { site, .. })
                if unit.calls[site as usize].ends_in_interrupt_point() =>
            {
                self.pass_after_call()
            }
            // Only a simulation stops after an operator, such as a Queue's `<<`, or after a built-in `super`.
            Some(
                Op::Shl { site, .. }
                | Op::Index { site, .. }
                | Op::SetIndex { site, .. }
                | Op::Add { site, .. }
                | Op::Sub { site, .. }
                | Op::BitOr { site, .. }
                | Op::BitAnd { site, .. }
                | Op::CaseEq { site, .. }
                | Op::Super { site, .. },
            ) if self.scheduler.simulation.is_some() && unit.calls[site as usize].ends_in_interrupt_point() => {
                self.pass_after_call()
            }
            _ => Ok(()),
        }
    }

    fn destructure(&mut self, first: Reg, src: Reg, before: usize, after: usize, rest: bool) -> Result {
        let value = self.register(src);
        let items =
            SmallVec::<[Value; 8]>::from_slice(self.try_ary(value)?.as_ref().map_or(&[value][..], Array::items));
        let (leading, remaining) = items.split_at(before.min(items.len()));
        let (middle, trailing) = remaining.split_at(remaining.len().saturating_sub(after));
        let middle = rest.then(|| self.array(middle).value());
        let count = before + usize::from(rest) + after;
        let registers = self.stack.top_mut().scope.registers_mut();
        let targets = if count == 0 { &mut [] } else { &mut registers[usize::from(first)..][..count] };
        let (leading_targets, others) = targets.split_at_mut(before);
        let (rest_target, trailing_targets) = others.split_at_mut(usize::from(rest));
        for (targets, values) in [(leading_targets, leading), (trailing_targets, trailing)] {
            targets.iter_mut().enumerate().for_each(|(index, target)| *target = values.get(index).copied().into());
        }
        rest_target.copy_from_slice(middle.as_slice());
        DONE
    }

    fn cache_ivar(&self, unit: &Unit, slot: u32, this: Value, name: Sym, for_write: bool) {
        unit.ivar_shapes[slot as usize].add(if this.is_heap() { this.header().shape.get() } else { Shape::NONE });
        if this.kind() != Kind::Object {
            return;
        }
        let shape = this.header().shape.get();
        let place = self.ivars.placement(shape, name);
        let is_known = place.is_present() || (for_write && place.next != Shape::INVALID);
        if is_known && place.is_inline(this) {
            unit.ivars[slot as usize].set(IvarCache { shape, next: place.next, slot: place.index.into() });
        }
    }

    fn cache_constant(&mut self, unit: &Unit, slot: u32, key: u64, search: ConstantSearch, name: Sym) -> Result {
        let cache = &unit.constants[slot as usize];
        if cache.key.get() == key {
            return Ok(cache.value.get());
        }
        let known = self.caches.lookups.constants.borrow().get(&name).and_then(|values| values.get(&key).copied());
        let (value, is_cacheable) =
            known.map_or_else(|| self.read_constant(search, name), |value| Ok((value, true)))?;
        if is_cacheable {
            if cache.key.replace(key) == 0 {
                self.caches.lookups.watch_constant(name, cache);
            } else if known.is_none() {
                self.caches.lookups.constants.borrow_mut().entry(name).or_default().insert(key, value);
            }
            cache.value.set(value);
        }
        Ok(value)
    }
}

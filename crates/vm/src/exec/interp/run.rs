//! The interpreter's loop, with the common case of each hot instruction.
//!
//! The argument for the `unsafe` here: the compiler keeps every register, table index and jump in
//! range; `frame`, `regs` and `pc` describe the top frame, and are read again after anything that
//! may push a frame, move the stack, move the registers to the heap or lay traps.

use super::BlockTarget;
use super::operators as integer;
use crate::base::{ClassId, Result, Unwind, Value, attention, flags};
use crate::code::{Block, Call, CallCache, Frame, NewFrame, Route, Scope, destination, mark, seen};
use crate::exec::Vm;
use crate::exec::jit::Floor;
use crate::object::Array;
use rutile_compiler::Op;
use std::hint::cold_path;
use std::ptr::null_mut;

/// A native call with more arguments takes the general route.
pub(super) const MAX_FAST_NATIVE_ARGS: usize = 4;

/// Hides a counter from the optimiser. These loops mostly run once or twice, and are slower when they
/// are unrolled or turned into calls to memcpy.
#[inline(always)]
fn opaque(mut counter: usize) -> usize {
    // SAFETY: the template holds no instruction.
    unsafe { std::arch::asm!("/* {} */", inout(reg) counter, options(pure, nomem, nostack, preserves_flags)) };
    counter
}

/// Keeps the code around it from becoming a conditional move, which would make the next fetch wait.
#[inline(always)]
fn keep_branch() {
    // SAFETY: the template is empty.
    unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
}

/// # Safety
/// Both must hold `count` values.
#[inline(always)]
unsafe fn copy_values(from: *const Value, to: *mut Value, count: usize) {
    let mut index = 0;
    while index < count {
        // SAFETY: as the caller promises.
        unsafe { to.add(index).write(from.add(index).read()) };
        index = opaque(index + 1);
    }
}

/// Fills a new frame's `self` and locals: `count` arguments, then nil.
///
/// # Safety
/// `window` must have room for `locals`, and `args` must hold `count`, which is less than `locals`.
#[inline(always)]
pub(super) unsafe fn fill_window(window: *mut Value, this: Value, args: *const Value, count: usize, locals: usize) {
    // SAFETY: as the caller promises.
    unsafe {
        window.write(this);
        copy_values(args, window.add(1), count);
        let mut index = count + 1;
        while index < locals {
            window.add(index).write(Value::NIL);
            index = opaque(index + 1);
        }
    }
}

/// Marks a method's parameters past the first `given` as not passed.
///
/// # Safety
/// `window` must hold `self` and the parameters.
#[inline(always)]
pub(super) unsafe fn leave_unset(window: *mut Value, mut given: usize, params: usize) {
    while given < params {
        given = opaque(given + 1);
        // SAFETY: as the caller promises.
        unsafe { window.add(given).write(Value::UNSET) };
    }
}

impl Vm {
    /// Ends an instruction that has left the fast path, unless control must leave the interpreter.
    #[inline(always)]
    pub(crate) fn take_outcome(&mut self, outcome: Result) -> Result<()> {
        match outcome {
            Ok(value) => self.deliver(value),
            Err(Unwind::PUSHED) => {}
            Err(unwind) => return Err(unwind),
        }
        self.heap.roots.release();
        if self.attention() == 0 { Ok(()) } else { self.end_instruction(outcome.is_ok()) }
    }

    /// As `take_outcome`, and offers each new frame to compiled code until there is one to interpret.
    #[inline(always)]
    fn settle(&mut self, mut outcome: Result, floor: Floor) -> Result<()> {
        loop {
            self.take_outcome(outcome)?;
            if floor.is_reached(self) {
                return Err(Unwind::PUSHED);
            }
            if !self.stack.top().scope.has(mark::FRESH) {
                return Ok(());
            }
            outcome = self.enter_fresh_frame();
        }
    }

    /// Runs from the top frame until a `Halt`, or until something unwinds or switches fibers. With a
    /// floor it stops there instead, and what it gives for `Ok` means nothing.
    pub(crate) fn interpret(&mut self, floor: Floor) -> Result {
        if self.stack.top().scope.has(mark::FRESH) {
            self.settle(Err(Unwind::PUSHED), floor)?;
        } else if self.stack.top().scope.has(mark::HANDLING)
            && let Some(outcome) = self.enter_handler()
        {
            self.settle(outcome, floor)?;
        }
        // SAFETY: see the module's argument.
        unsafe {
            let mut frame: *mut Frame = self.stack.top;
            let mut pc: *const Op = (*frame).pc;
            let mut regs: *mut Value = (*frame).scope.regs;
            let mut operand: Value;

            macro_rules! reg {
                ($index:expr) => {
                    *regs.add(usize::from($index))
                };
            }
            macro_rules! unit {
                () => {
                    (*frame).scope.unit()
                };
            }
            macro_rules! cache {
                ($site:expr) => {
                    unit!().calls.get_unchecked($site as usize)
                };
            }
            macro_rules! outer {
                ($depth:expr) => {{
                    let mut scope: *mut Scope = (*frame).scope.parent;
                    let mut depth = usize::from($depth);
                    while depth > 1 {
                        scope = (*scope).parent;
                        depth = opaque(depth - 1);
                    }
                    &mut *scope
                }};
            }

            // Core Ruby has safepoints but no interrupt points.
            macro_rules! may_pass {
                () => {
                    self.attention() == 0 || {
                        cold_path();
                        unit!().is_builtin && self.attention() & attention::SAFEPOINT == 0
                    }
                };
            }

            'next: loop {
                macro_rules! next {
                    () => {
                        continue 'next
                    };
                    ($dst:expr, $value:expr) => {{
                        reg!($dst) = $value;
                        continue 'next;
                    }};
                }
                macro_rules! jump {
                    ($offset:expr) => {{
                        pc = pc.offset($offset as isize);
                        continue 'next;
                    }};
                }
                // A comparison runs the branch that tests it, which saves a dispatch.
                macro_rules! decide {
                    ($dst:expr, $truth:expr) => {{
                        let truth: bool = $truth;
                        reg!($dst) = truth.into();
                        if let Op::Branch { src, when, offset } = *pc
                            && src == $dst
                        {
                            pc = pc.add(1);
                            if truth == when {
                                keep_branch();
                                jump!(offset);
                            }
                        }
                        continue 'next;
                    }};
                }
                macro_rules! push {
                    ($entry:expr, $this:expr, $args:expr, $count:expr) => {{
                        let (entry, window): (NewFrame, *mut Value) = ($entry, (*frame).top);
                        let callee = entry.unit.peek();
                        if frame.add(1) != self.stack.frames_end
                            && window.wrapping_add(callee.registers) <= self.stack.regs_end
                        {
                            fill_window(window, $this, $args, $count, callee.locals);
                            (pc, regs) = (callee.ops.get(), window);
                            frame = self.stack.push_above(frame, window, entry);
                            true
                        } else {
                            cold_path();
                            false
                        }
                    }};
                }

                let op = pc;
                pc = pc.add(1);
                let outcome: Result = 'outcome: {
                    // An instruction either goes on by itself, or gives the call that it needs made.
                    let (dst, this, args, cache, block): (u16, Value, *const Value, &CallCache, Value) = 'call: {
                        macro_rules! fall_back {
                            ($dst:expr, $lhs:expr, $rhs:expr, $site:expr) => {{
                                operand = $rhs;
                                break 'call ($dst, $lhs, &raw const operand, cache!($site), Value::NIL);
                            }};
                        }
                        macro_rules! arithmetic {
                            ($dst:expr, $lhs:expr, $rhs:expr, $site:expr, $integer:ident $(, $float:tt)?) => {{
                                let (lhs, rhs): (Value, Value) = (reg!($lhs), $rhs);
                                if self.are_integers(lhs, rhs) {
                                    if let Some(result) = integer::$integer(lhs, rhs) {
                                        next!($dst, result);
                                    }
                                }
                                $(else if let Some(result) = self.as_floats(cache!($site), lhs, rhs).and_then(|(lhs, rhs)| Value::try_float(lhs $float rhs)) {
                                    next!($dst, result);
                                })?
                                fall_back!($dst, lhs, rhs, $site)
                            }};
                        }
                        macro_rules! compare {
                            ($dst:expr, $lhs:expr, $rhs:expr, $site:expr, $test:tt $(, $if_equal:expr)?) => {{
                                let (lhs, rhs): (Value, Value) = (reg!($lhs), $rhs);
                                if self.are_integers(lhs, rhs) {
                                    decide!($dst, (lhs.bits() as i64) $test (rhs.bits() as i64));
                                }
                                if let Some((lhs, rhs)) = self.as_floats(cache!($site), lhs, rhs) {
                                    decide!($dst, lhs $test rhs);
                                }
                                $(if let Some(equal) = self.inline_equal(cache!($site), lhs, rhs) {
                                    decide!($dst, equal == $if_equal);
                                })?
                                fall_back!($dst, lhs, rhs, $site)
                            }};
                        }

                        match *op {
                            Op::Move { dst, src } => next!(dst, reg!(src)),
                            Op::LoadNil { dst } => next!(dst, Value::NIL),
                            Op::LoadBool { dst, value } => next!(dst, value.into()),
                            Op::LoadInt { dst, value } => next!(dst, value.into()),
                            Op::LoadSymbol { dst, name } => next!(dst, name.into()),
                            Op::LoadPrimitive { dst } => next!(dst, Value::PRIMITIVE),
                            Op::LoadLiteral { dst, index } => {
                                if let Some(value) =
                                    unit!().literals.get_unchecked(index as usize).get().value().if_set()
                                {
                                    next!(dst, value);
                                }
                            }
                            Op::LoadOnce { dst, slot, offset } => {
                                if let Some(value) =
                                    unit!().once.get_unchecked(usize::from(slot)).get().value().if_set()
                                {
                                    reg!(dst) = value;
                                    jump!(offset);
                                }
                                next!();
                            }
                            Op::ToString { dst, src, site } => {
                                if reg!(src).as_string().is_some() {
                                    next!(dst, reg!(src));
                                }
                                fall_back!(dst, reg!(src), Value::NIL, site)
                            }

                            Op::GetOuter { dst, depth, index } => {
                                next!(dst, *outer!(depth).regs.add(usize::from(index)))
                            }
                            Op::SetOuter { src, depth, index } => {
                                let scope = outer!(depth);
                                *scope.regs.add(usize::from(index)) = reg!(src);
                                if scope.has(mark::ESCAPED) {
                                    self.barrier(scope.env, reg!(src));
                                }
                                next!();
                            }
                            Op::PassBlockParam { dst, depth, index } => {
                                let scope = if depth == 0 { &mut (*frame).scope } else { outer!(depth) };
                                next!(dst, (*scope.regs.add(usize::from(index))).if_set().unwrap_or(scope.block));
                            }
                            Op::IsBareBlock { dst, depth, index } => {
                                let scope = if depth == 0 { &mut (*frame).scope } else { outer!(depth) };
                                let is_bare = *scope.regs.add(usize::from(index)) == Value::UNSET
                                    && scope.block.as_frame_block().is_some();
                                decide!(dst, is_bare && self.caches.fast_paths.proc_call);
                            }
                            Op::GetIvar { dst, slot, .. } => {
                                let (this, cache) = (*regs, unit!().ivars.get_unchecked(slot as usize).get());
                                if this.is_heap() && this.header().shape.get() == cache.shape {
                                    next!(dst, *this.contents::<Value>().add(cache.slot as usize));
                                }
                            }
                            Op::SetIvar { src, slot, .. } => {
                                let (this, cache) = (*regs, unit!().ivars.get_unchecked(slot as usize).get());
                                if this.is_heap()
                                    && this.header().shape.get() == cache.shape
                                    && !this.header().has(flags::GUARDED)
                                {
                                    this.header().shape.set(cache.next);
                                    *this.contents::<Value>().add(cache.slot as usize) = reg!(src);
                                    self.barrier(this, reg!(src));
                                    next!();
                                }
                            }
                            Op::GetConstant { dst, slot, .. } => {
                                let cache = unit!().constants.get_unchecked(slot as usize);
                                if cache.key.get() == (*frame).scope.context.peek().constant_key {
                                    next!(dst, cache.value.get());
                                }
                            }
                            Op::GetScopedConstant { dst, slot, .. } => {
                                let cache = unit!().constants.get_unchecked(slot as usize);
                                if cache.key.get() == reg!(dst).bits() {
                                    next!(dst, cache.value.get());
                                }
                            }

                            Op::Call { dst, receiver, args, site } => {
                                break 'call (
                                    dst,
                                    reg!(receiver),
                                    regs.add(usize::from(args)),
                                    cache!(site),
                                    Value::NIL,
                                );
                            }
                            Op::CallWithBlock { dst, receiver, args, site } => {
                                let cache = cache!(site);
                                let block = if let Some(literal) = cache.block.get() {
                                    (*frame).literal_block = literal.value();
                                    Value::frame_block(frame as usize - self.stack.frames as usize)
                                } else {
                                    (*frame).pc = pc;
                                    let block = self.site_block(cache, usize::from(args), Value::NIL);
                                    frame = self.stack.top;
                                    (pc, regs) = ((*frame).pc, (*frame).scope.regs);
                                    let Ok(block) = block else { break 'outcome block };
                                    block
                                };
                                break 'call (dst, reg!(receiver), regs.add(usize::from(args)), cache, block);
                            }
                            Op::Yield { args, site, .. } => {
                                let (cache, block) = (cache!(site), (*frame).scope.block);
                                (*frame).pc = pc;
                                if cache.is_plain
                                    && !block.is_nil()
                                    && let BlockTarget::Code { unit, parent, is_lambda: false } =
                                        self.block_target(Block(block))
                                    && unit.peek().plain_params != usize::MAX
                                {
                                    let (mut args, mut count) =
                                        (regs.add(usize::from(args)).cast_const(), usize::from(cache.positional));
                                    let mut is_ready = true;
                                    if unit.peek().spreads && count == 1 {
                                        match (*args).as_array() {
                                            Some(array) => (args, count) = (array.items().as_ptr(), array.len()),
                                            None => is_ready = false,
                                        }
                                    }
                                    let entry = NewFrame {
                                        unit,
                                        context: (*parent).context,
                                        block: (*parent).block,
                                        parent,
                                        marks: 0,
                                    };
                                    if is_ready
                                        && push!(entry, *(*parent).regs, args, count.min(unit.peek().plain_params))
                                    {
                                        cache.note_block(unit);
                                        if unit.peek().entry_points.is_warm() {
                                            break 'outcome self.enter_call();
                                        }
                                        next!();
                                    }
                                }
                                let registers = std::slice::from_raw_parts(
                                    regs.add(usize::from(args)),
                                    cache.site().argument_count(),
                                );
                                break 'outcome self.yield_from_site(cache, registers);
                            }
                            Op::BlockGiven { dst } => decide!(dst, !(*frame).scope.block.is_nil()),

                            Op::Add { dst, lhs, rhs, site } => arithmetic!(dst, lhs, reg!(rhs), site, add, +),
                            Op::Sub { dst, lhs, rhs, site } => arithmetic!(dst, lhs, reg!(rhs), site, subtract, -),
                            Op::Mul { dst, lhs, rhs, site } => arithmetic!(dst, lhs, reg!(rhs), site, multiply, *),
                            Op::Div { dst, lhs, rhs, site } => arithmetic!(dst, lhs, reg!(rhs), site, divide, /),
                            Op::Mod { dst, lhs, rhs, site } => arithmetic!(dst, lhs, reg!(rhs), site, modulo),
                            Op::BitAnd { dst, lhs, rhs, site } => arithmetic!(dst, lhs, reg!(rhs), site, bit_and),
                            Op::BitOr { dst, lhs, rhs, site } => arithmetic!(dst, lhs, reg!(rhs), site, bit_or),
                            Op::BitXor { dst, lhs, rhs, site } => arithmetic!(dst, lhs, reg!(rhs), site, bit_xor),
                            Op::Shr { dst, lhs, rhs, site } => arithmetic!(dst, lhs, reg!(rhs), site, shift_right),
                            Op::Shl { dst, lhs, rhs, site } => {
                                if let Some(array) = self.inline_push(reg!(lhs), reg!(rhs)) {
                                    cache!(site).note(seen::COLLECTION);
                                    next!(dst, array);
                                }
                                arithmetic!(dst, lhs, reg!(rhs), site, shift_left)
                            }
                            Op::AddInt { dst, lhs, rhs, site } => arithmetic!(dst, lhs, rhs.into(), site, add, +),
                            Op::SubInt { dst, lhs, rhs, site } => arithmetic!(dst, lhs, rhs.into(), site, subtract, -),
                            Op::MulInt { dst, lhs, rhs, site } => arithmetic!(dst, lhs, rhs.into(), site, multiply, *),
                            Op::DivInt { dst, lhs, rhs, site } => arithmetic!(dst, lhs, rhs.into(), site, divide, /),
                            Op::ModInt { dst, lhs, rhs, site } => arithmetic!(dst, lhs, rhs.into(), site, modulo),
                            Op::Eq { dst, lhs, rhs, site } => compare!(dst, lhs, reg!(rhs), site, ==, true),
                            Op::CaseEq { dst, lhs, rhs, site } => {
                                let target = &*cache!(site).first.as_ptr();
                                if target.route == Route::KindOf
                                    && target.class == reg!(lhs).class()
                                    && let Some(class) = reg!(lhs).as_class()
                                {
                                    decide!(dst, self.classes.is_a(reg!(rhs), class));
                                }
                                compare!(dst, lhs, reg!(rhs), site, ==, true)
                            }
                            Op::Ne { dst, lhs, rhs, site } => compare!(dst, lhs, reg!(rhs), site, !=, false),
                            Op::Lt { dst, lhs, rhs, site } => compare!(dst, lhs, reg!(rhs), site, <),
                            Op::Le { dst, lhs, rhs, site } => compare!(dst, lhs, reg!(rhs), site, <=),
                            Op::Gt { dst, lhs, rhs, site } => compare!(dst, lhs, reg!(rhs), site, >),
                            Op::Ge { dst, lhs, rhs, site } => compare!(dst, lhs, reg!(rhs), site, >=),
                            Op::EqInt { dst, lhs, rhs, site } => compare!(dst, lhs, rhs.into(), site, ==),
                            Op::LtInt { dst, lhs, rhs, site } => compare!(dst, lhs, rhs.into(), site, <),
                            Op::LeInt { dst, lhs, rhs, site } => compare!(dst, lhs, rhs.into(), site, <=),
                            Op::GtInt { dst, lhs, rhs, site } => compare!(dst, lhs, rhs.into(), site, >),
                            Op::GeInt { dst, lhs, rhs, site } => compare!(dst, lhs, rhs.into(), site, >=),
                            Op::Not { dst, src, site } => {
                                if reg!(src).bits() & 7 == 4 && self.caches.fast_paths.atoms {
                                    decide!(dst, !reg!(src).is_truthy());
                                }
                                fall_back!(dst, reg!(src), Value::NIL, site)
                            }
                            Op::Index { dst, lhs, rhs, site } => {
                                if let Some(item) = self.inline_index(cache!(site), reg!(lhs), reg!(rhs)) {
                                    next!(dst, item);
                                }
                                fall_back!(dst, reg!(lhs), reg!(rhs), site)
                            }
                            Op::SetIndex { dst, receiver, args, site } => {
                                if self.inline_set_index(reg!(receiver), reg!(args), reg!(args + 1)).is_some() {
                                    next!();
                                }
                                break 'call (
                                    dst,
                                    reg!(receiver),
                                    regs.add(usize::from(args)),
                                    cache!(site),
                                    Value::NIL,
                                );
                            }
                            Op::ArrayPush { array, first, count: 1 } => {
                                Array(reg!(array)).append(self, reg!(first));
                                next!();
                            }
                            Op::ArraySize { dst, array } => {
                                next!(dst, reg!(array).as_array().map_or(0, Array::len).into())
                            }
                            Op::ArrayAt { dst, array, index } => {
                                let index = (reg!(index).bits() as i64 >> 1) as usize;
                                next!(
                                    dst,
                                    reg!(array).as_array().and_then(|array| array.items().get(index).copied()).into()
                                );
                            }

                            Op::Jump { offset } => jump!(offset),
                            Op::Branch { src, when, offset } => {
                                if reg!(src).is_truthy() == when {
                                    keep_branch();
                                    jump!(offset);
                                }
                                next!();
                            }
                            Op::BranchNil { src, when, offset } => {
                                if reg!(src).is_nil() == when {
                                    keep_branch();
                                    jump!(offset);
                                }
                                next!();
                            }
                            Op::BranchGiven { param, offset } => {
                                if reg!(param) != Value::UNSET {
                                    jump!(offset);
                                }
                                next!(param, Value::NIL);
                            }
                            Op::Switch { src, slot, .. } => {
                                if let Some(position) = unit!().position(pc) {
                                    jump!(
                                        self.switch(unit!(), position, slot, reg!(src)) as isize
                                            - position as isize
                                            - 1
                                    );
                                }
                                next!();
                            }
                            Op::Loop { offset } => {
                                if may_pass!() {
                                    if unit!().entry_points.is_warm() {
                                        (*frame).pc = pc.offset(offset as isize);
                                        break 'outcome self.enter_loop();
                                    }
                                    jump!(offset);
                                }
                            }
                            Op::InterruptPoint => {
                                if self.attention() == 0 {
                                    next!();
                                }
                            }
                            Op::Return { src } => {
                                let marks = (*frame).scope.marks;
                                if marks & mark::ESCAPED == 0
                                    && (self.attention() == 0
                                        || (may_pass!() && (*frame.sub(1)).scope.unit().is_builtin))
                                {
                                    let mut value = reg!(src);
                                    if marks & mark::CONSTRUCTOR != 0 {
                                        keep_branch();
                                        value = *regs;
                                    }
                                    frame = frame.sub(1);
                                    self.stack.top = frame;
                                    (pc, regs) = ((*frame).pc, (*frame).scope.regs);
                                    *regs.add(destination(pc)) = value;
                                    if frame == floor.frame {
                                        return Ok(value);
                                    }
                                    next!();
                                }
                            }
                            Op::Halt { dst } => return Ok(reg!(dst)),
                            Op::StoreOnce { .. }
                            | Op::NewString { .. }
                            | Op::Interpolate { .. }
                            | Op::NewArray { .. }
                            | Op::ArrayPush { .. }
                            | Op::ArrayPushSplat { .. }
                            | Op::NewHash { .. }
                            | Op::NewRange { .. }
                            | Op::Destructure { .. }
                            | Op::GetLazyLocal { .. }
                            | Op::GetGlobal { .. }
                            | Op::SetGlobal { .. }
                            | Op::Super { .. }
                            | Op::Break { .. }
                            | Op::ReturnFromBlock { .. }
                            | Op::Rethrow { .. }
                            | Op::DefineMethod { .. }
                            | Op::DefineSingletonMethod { .. }
                            | Op::Count { .. }
                            | Op::CountCall
                            | Op::Trap
                            | Op::RunBody { .. } => {}
                        }
                        (*frame).pc = pc;
                        break 'outcome self.run_slowly(&*op);
                    };

                    (*frame).pc = pc;
                    let class = this.class();
                    if (*cache.first.as_ptr()).class == class || cache.promote(|target| target.class == class) {
                        let (target, count) = (&*cache.first.as_ptr(), usize::from(cache.positional));
                        let context = target.context.unwrap_unchecked();
                        let has_slot = || this.is_heap() && this.header().shape.get().0 == target.guard;
                        let slot = || this.contents::<Value>().add(usize::from(target.slot));
                        if target.route == Route::Direct || target.route == Route::Construct {
                            let (unit, mut this, mut marks) = (target.unit.unwrap_unchecked(), this, 0);
                            if target.route == Route::Construct {
                                (this, marks) = (
                                    self.allocate_object(ClassId(target.guard), usize::from(target.slot)),
                                    mark::CONSTRUCTOR,
                                );
                            }
                            if push!(NewFrame { unit, context, block, parent: null_mut(), marks }, this, args, count) {
                                leave_unset(regs, count, unit.peek().params);
                                if unit.peek().entry_points.is_warm() {
                                    break 'outcome self.enter_call();
                                }
                                next!();
                            }
                        } else if target.route == Route::Native || target.route == Route::KindOf {
                            let function = target.native.unwrap_unchecked().get();
                            // The registers may move while the native runs, so it gets a copy.
                            let mut copy = [std::mem::MaybeUninit::<Value>::uninit(); MAX_FAST_NATIVE_ARGS];
                            let copy = copy.as_mut_ptr().cast::<Value>();
                            copy_values(args, copy, count);
                            let call = Call::new(
                                context,
                                this,
                                std::slice::from_raw_parts(copy, count),
                                block.present().map(Block),
                            );
                            let outcome = self.run_as_native(&call, function);
                            frame = self.stack.top;
                            if let Ok(value) = outcome
                                && may_pass!()
                            {
                                (pc, regs) = ((*frame).pc, (*frame).scope.regs);
                                self.heap.roots.release();
                                next!(dst, value);
                            }
                            break 'outcome outcome;
                        } else if target.route == Route::Reader && has_slot() {
                            next!(dst, *slot());
                        } else if target.route == Route::Writer && has_slot() && !this.header().has(flags::GUARDED) {
                            *slot() = *args;
                            self.barrier(this, *args);
                            next!(dst, *args);
                        }
                    }
                    self.call_from_site(
                        cache,
                        this,
                        std::slice::from_raw_parts(args, cache.site().argument_count()),
                        block,
                    )
                };

                self.settle(outcome, floor)?;
                frame = self.stack.top;
                (pc, regs) = ((*frame).pc, (*frame).scope.regs);
            }
        }
    }
}

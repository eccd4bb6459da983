//! Calls of methods: finding the callee by the receiver's class, and inlining or calling it.

use super::arguments::{Arguments, BindingPlan};
use crate::frames::Parent;
use crate::state::{Slot, TransientFacts, Ty, Val};
use crate::translator::{Flow, Translator};
use cranelift_codegen::ir;
use rutile_compiler::code::{BlockArg, CallSite};
use rutile_compiler::{Reg, sym};
use rutile_vm::jit::layout::{SYMBOL_TAG, frame};
use rutile_vm::jit::{
    Action, Address, Assumption, Callee, Helper, Initializer, MAX_LEAN_CALLEE, NativeMethod, RubyMethod, SiteProfile,
    seen,
};
use rutile_vm::{ClassId, Kind};
use std::cmp::Reverse;

/// How many instructions a function may have before it inlines only tiny methods.
const BUDGET: usize = 400;
/// The budget for inlining a block, or a method that is given one, which gains most.
const BLOCK_BUDGET: usize = 1000;
/// The same in Cranelift's instructions, which its time and memory follow.
const MAX_IR_FOR_METHODS: usize = 4_000;
const MAX_IR_FOR_BLOCKS: usize = 8_000;
/// A method this small takes less code than its call.
const TINY: usize = 8;
const MAX_METHOD: usize = 90;
const MAX_DEPTH: usize = 12;
/// An iterator, a helper, its own block and the program's.
const ITERATOR_DEPTH: usize = 4;
/// Lean code inlines small methods this deep, and blocks with their iterators up to this budget.
const MAX_LEAN_NESTING: usize = 2;
const LEAN_BUDGET: usize = 400;
const MAX_LEAN_CALLEES: usize = 4;
/// Core Ruby's sites serve the whole program, so with this many classes they say nothing about one caller.
const MAX_CORE_CALLEES: usize = 3;
const MAX_SHARED_CALLEES: usize = 2;

/// What a new frame runs, with its `self`, context, block and enclosing scope.
pub struct NewFrame {
    pub unit: Address,
    pub this: Val,
    pub context: Val,
    pub block: Val,
    pub parent: Parent,
    pub marks: u32,
    /// The block that the callee can call, and through which it may change our frames' variables.
    pub reach: Val,
}

impl<'p> Translator<'p> {
    pub fn site(&self, site: u32) -> (&'p CallSite, &'p SiteProfile) {
        (&self.top().body.sites[site as usize], &self.top().feedback().sites[site as usize])
    }

    /// The callees that are worth a case, and whether there may be others.
    pub fn plausible_callees(
        &mut self,
        profile: &SiteProfile,
        this: Val,
        arguments: &Arguments,
    ) -> (Vec<Callee>, bool) {
        let (class, super_key) = (self.known_class(this), self.fact(self.top().context).super_key);
        let mut callees: Vec<Callee> =
            profile.callees.iter().copied().filter(|callee| class.is_none_or(|class| class == callee.class)).collect();
        callees.retain(|callee| callee.super_key == 0 || super_key.is_none_or(|key| key == callee.super_key));
        let is_settled = class.is_some() && !callees.is_empty();
        let is_open = !is_settled && (profile.is_full || profile.seen & seen::IRREGULAR != 0);
        if class.is_none() && self.top().is_builtin() && callees.len() > MAX_CORE_CALLEES {
            return (Vec::new(), true);
        }
        let needs_call = |callee: &&Callee| match callee.action {
            Action::Native(native) => native.answer.is_none(),
            action => !matches!(action, Action::Response { .. } | Action::Reader { .. }),
        };
        if self.profile.is_lean && callees.iter().filter(needs_call).count() > MAX_LEAN_CALLEES {
            self.may_improve = true;
            return (Vec::new(), true);
        }
        let count = callees.len();
        callees.retain(|callee| self.can_call(callee, arguments));
        let is_open = is_open || callees.len() < count;
        (callees, is_open)
    }

    fn can_call(&self, callee: &Callee, arguments: &Arguments) -> bool {
        match callee.action {
            Action::Ruby(method) | Action::Construct { initializer: Initializer::Ruby(method), .. } => {
                self.plan_binding(method.unit, arguments, true).is_some()
            }
            Action::Construct { initializer: Initializer::Frameless(native), .. } => {
                arguments.block == Val::NIL
                    && arguments.keywords.is_empty()
                    && arguments.suit(native)
                    && !self.has_failed()
            }
            Action::Native(native) => arguments.suit(native),
            Action::Closure(method, _) => arguments.block == Val::NIL && self.can_yield(method.unit, arguments, true),
            Action::CallProc { unit, is_lambda } => self.can_yield(unit, arguments, is_lambda),
            Action::Send { name, method } => {
                arguments.after(name).is_some_and(|rest| self.plan_binding(method.unit, &rest, true).is_some())
            }
            Action::Response { name, .. } => arguments.after(name).is_some(),
            Action::Other => false,
            _ => true,
        }
    }

    /// The block that the site passes; `None` if only the VM can tell. `default` is for a site that names none.
    pub fn site_block(&mut self, site: u32, first: Reg, default: Val) -> Option<Val> {
        let (site, profile) = self.site(site);
        match site.block {
            BlockArg::None => Some(default),
            BlockArg::Literal(_) => profile.block.map(|_| Val::Block(self.depth())),
            BlockArg::Register => {
                let block = self.read(first + site.argument_count() as Reg);
                (profile.seen & seen::REFINED == 0).then_some(block)
            }
        }
    }

    /// Misses unless `&block` can pass the value on with no call of `to_proc`.
    fn expect_passable(&mut self, block: Val) -> Flow {
        match block {
            Val::NIL | Val::Block(_) => Some(()),
            Val::Const(bits) if bits & 0xff == SYMBOL_TAG && self.profile.intact.symbol_to_proc => {
                self.assume(Assumption::Method(sym!("to_proc"), ClassId::SYMBOL));
                Some(())
            }
            Val::Word(word) if self.older_blocks.contains(&word) => Some(()),
            _ if self.activations.iter().any(|activation| activation.block == block) && self.ty(block) == Ty::Any => {
                Some(())
            }
            _ => self.expect_kind(block, Kind::Proc).map(drop),
        }
    }

    pub fn call_super(&mut self, first: Reg, site: u32) -> Flow<Val> {
        self.with_arguments(site, first, self.top().block, |it, arguments| it.call_super_with(site, arguments))
    }

    fn call_super_with(&mut self, site: u32, arguments: &Arguments) -> Flow<Val> {
        let (this, context) = (self.read(0), self.top().context);
        let (callees, is_open) = self.plausible_callees(self.site(site).1, this, arguments);
        self.choose(&callees, is_open, |translator, callee| {
            if translator.fact(context).super_key.is_none() {
                let address = translator.word(context);
                let matches = translator.emit.has_super_key(address, callee.super_key);
                translator.guard(matches);
                translator.learn(context, |fact| fact.super_key = Some(callee.super_key));
            } else if translator.fact(context).super_key != Some(callee.super_key) {
                return translator.miss();
            }
            translator.call(callee, this, arguments)
        })
    }

    pub fn call(&mut self, callee: &Callee, this: Val, arguments: &Arguments) -> Flow<Val> {
        self.emit.linker.rely_on_callee(callee);
        self.expect_class(this, callee.class)?;
        self.act(callee, callee.action, this, arguments)
    }

    /// Of a site that has met too many classes for a case each, a callee for each method that several of them share.
    pub fn shared_callees(&self, profile: &SiteProfile, arguments: &Arguments) -> Vec<Callee> {
        let sharers =
            |callee: &Callee| profile.callees.iter().filter(|other| other.shared_as == callee.shared_as).count();
        let is_wanted =
            |callee: &Callee| callee.shared_as.is_some() && sharers(callee) > 1 && self.can_call(callee, arguments);
        let mut shared: Vec<Callee> = profile.callees.iter().copied().filter(is_wanted).collect();
        shared.sort_by_key(|callee| (Reverse(sharers(callee)), callee.shared_as));
        shared.dedup_by_key(|callee| callee.shared_as);
        shared.truncate(MAX_SHARED_CALLEES);
        shared
    }

    /// Misses unless the receiver's class finds the same method as the callee's, which the heap's table tells.
    pub fn call_shared(&mut self, callee: &Callee, this: Val, arguments: &Arguments) -> Flow<Val> {
        let (context, action) = callee.shared_as.zip(callee.action.for_any_class()).expect("it was chosen for that");
        self.emit.linker.rely_on_callee(callee);
        self.assume(Assumption::Holds(context));
        let words = [self.word(this), self.word(Val::of(callee.name))];
        let found = self.emit.call(Helper::FindMethod, &words);
        let matches = self.emit.is_linked(found, context);
        self.guard(matches);
        self.act(callee, action, this, arguments)
    }

    fn act(&mut self, callee: &Callee, action: Action, this: Val, arguments: &Arguments) -> Flow<Val> {
        self.expect_passable(arguments.block)?;
        self.assume(Assumption::Method(callee.name, callee.class));
        if let Some(owner) = callee.protected_in {
            self.expect_caller_to_be(owner, callee.class);
        }
        match action {
            Action::Ruby(method) => self.call_method(method, this, arguments, 0, None),
            Action::Closure(method, scope) => self.call_method(method, this, arguments, frame::LAMBDA, Some(scope)),
            Action::CallProc { unit, is_lambda } => self.call_proc(this, unit, is_lambda, arguments),
            Action::Construct { class, slots, initializer } => {
                self.assume(Assumption::Method(sym!("initialize"), class));
                self.pause_before_builtin_new(initializer, arguments);
                let object = self.blank_instance(class, slots);
                match initializer {
                    Initializer::Ruby(method) => self.call_method(method, object, arguments, frame::CONSTRUCTOR, None),
                    Initializer::Frameless(native) => Some(self.call_frameless(native, object, &arguments.positional)),
                }
                .map(|_| object)
            }
            Action::Native(native) => self.call_native(native, this, arguments),
            Action::Send { name, method } => {
                self.assume(Assumption::Method(name, callee.class));
                self.call_method(method, this, &arguments.after(name).expect("the callee was chosen for that"), 0, None)
            }
            Action::Response { name, answer } => {
                self.assume(Assumption::Method(name, callee.class));
                self.assume(Assumption::Method(sym!("respond_to_missing?"), callee.class));
                Some(Val::of(answer))
            }
            Action::Reader { name, shape } => self.access_attribute(this, name, shape, None),
            Action::Writer { name, shape } => self.access_attribute(this, name, shape, Some(arguments.positional[0])),
            Action::Other => unreachable!("such a callee gets no case"),
        }
    }

    /// The guard for a protected method: `self` must be an `owner`. `receiver` is a class known to descend from that.
    fn expect_caller_to_be(&mut self, owner: ClassId, receiver: ClassId) {
        let caller = self.read(0);
        if self.known_class(caller) != Some(receiver) {
            let is_related = self.ask_is_a(caller, owner);
            self.guard(is_related);
        }
    }

    /// A built-in `new` ends in an interrupt point, on which `@lock ||= Mutex.new` may race. Compiled code can stop only
    /// between instructions, and with no arguments no program can tell that it stops before this one.
    fn pause_before_builtin_new(&mut self, initializer: Initializer, arguments: &Arguments) {
        let is_builtin = match initializer {
            Initializer::Ruby(method) => self.profile.units[&method.unit].code.source.builtin,
            Initializer::Frameless(_) => true,
        };
        if is_builtin && arguments.positional.is_empty() && !self.top().is_builtin() {
            let had_one = std::mem::take(&mut self.state.had_interrupt_point);
            self.safepoint(true);
            self.state.had_interrupt_point = had_one;
        }
    }

    fn blank_instance(&mut self, class: ClassId, slots: Option<usize>) -> Val {
        slots.map(|slots| self.new_object(class, slots)).unwrap_or_else(|| {
            let number = self.emit.class_argument(class);
            let instance = self.call_leaf(Helper::NewInstance, &[number]);
            self.new_instance(instance, class)
        })
    }

    /// `scope` is the one around the body of a `define_method`.
    fn call_method(
        &mut self,
        method: RubyMethod,
        this: Val,
        arguments: &Arguments,
        marks: u32,
        scope: Option<Address>,
    ) -> Flow<Val> {
        let context = Val::Const(method.context as u64);
        self.assume(Assumption::Holds(method.context));
        self.learn(context, |fact| {
            (fact.constant_key, fact.super_key) = (Some(method.constant_key), Some(method.super_key))
        });
        let binding = self.plan_binding(method.unit, arguments, true).expect("the callee was chosen for that");
        let (block, parent) = match scope.map(|scope| self.emit.linked(scope)) {
            Some(address) => {
                (Val::Word(self.emit.load(address, frame::BLOCK)), Parent::Scope { address, is_older: false })
            }
            None => (arguments.block, Parent::None),
        };
        self.enter(
            &NewFrame { unit: method.unit, this, context, block, parent, marks, reach: arguments.block },
            binding,
        )
    }

    /// Calls or inlines the new frame. Only a call gives a result: inlined code finishes the instruction at each of its
    /// returns.
    pub fn enter(&mut self, new: &NewFrame, binding: BindingPlan) -> Flow<Val> {
        let parameters = self.bind(binding);
        let inlines = self.should_inline(new) && (!self.profile.is_lean || self.suits_lean_code(new));
        self.may_improve |= !inlines && self.profile.is_lean;
        self.drop_operands();
        self.push_activation(new.unit, new.context, new.block, new.parent, new.marks);
        let (base, locals) = (self.top().base, self.top().locals());
        self.state.slots[base] = Slot::unsaved(new.this);
        let values = parameters.into_iter().chain(std::iter::repeat(Val::NIL));
        self.state.slots[locals].iter_mut().zip(values).for_each(|(slot, val)| *slot = Slot::unsaved(val));
        if !inlines {
            return Some(self.call_activation(new.reach));
        }
        self.inlined_calls += 1;
        self.run_activation(0);
        self.activations.pop();
        None
    }

    fn should_inline(&self, new: &NewFrame) -> bool {
        let unit = &self.profile.units[&new.unit];
        let size = unit.code.body().ops.len();
        let nesting = self.activations.iter().filter(|activation| activation.address == new.unit).count();
        if unit.feedback.is_none() || self.depth() >= MAX_DEPTH || self.emit.is_cold() {
            return false;
        }
        let has_block = new.reach != Val::NIL;
        if self.emit.function.dfg.num_insts() > if has_block { MAX_IR_FOR_BLOCKS } else { MAX_IR_FOR_METHODS } {
            return false;
        }
        if self.is_iterator(new) && !self.has_room_for_block() {
            return false;
        }
        if has_block && (unit.code.source.builtin || nesting == 0) {
            return nesting < 4 && self.spent + size <= BLOCK_BUDGET;
        }
        // A recursive method spends its time in its own compiled code, so a copy in each caller would only slow
        // compiling.
        if nesting == 0 && self.calls_itself(new.unit) {
            return false;
        }
        // A small recursive method is inlined into itself, since half of its calls may be base cases.
        let max_nesting = if size <= MAX_METHOD / 3 && self.spent < BUDGET / 4 { 2 } else { 0 };
        nesting <= max_nesting && (size <= TINY || (size <= MAX_METHOD && self.spent + size <= BUDGET))
    }

    /// Whether the program's own code is calling a method of the core with a block.
    fn is_iterator(&self, new: &NewFrame) -> bool {
        let is_method = matches!(new.parent, Parent::None);
        is_method
            && new.reach != Val::NIL
            && self.profile.units[&new.unit].code.source.builtin
            && !self.top().is_builtin()
    }

    /// An iterator that is called gets code of its own, with its block inlined. That beats a copy here that calls the block.
    fn has_room_for_block(&self) -> bool {
        self.depth() + ITERATOR_DEPTH <= MAX_DEPTH
            && self.spent <= BLOCK_BUDGET * 3 / 4
            && self.emit.function.dfg.num_insts() <= MAX_IR_FOR_BLOCKS * 3 / 4
    }

    /// A block and its iterator would otherwise be compiled together elsewhere, so inlining them adds no code.
    fn suits_lean_code(&self, new: &NewFrame) -> bool {
        let size = self.profile.units[&new.unit].code.body().ops.len();
        let runs_own_block = matches!(new.reach, Val::Block(_)) || self.known_block(new.reach).is_some();
        let methods =
            self.activations[1..].iter().filter(|it| matches!(it.parent, Parent::None) && it.block == Val::NIL);
        self.spent + size <= LEAN_BUDGET
            && (runs_own_block || size <= MAX_LEAN_CALLEE && methods.count() < MAX_LEAN_NESTING)
    }

    fn calls_itself(&self, unit: Address) -> bool {
        let sites = self.profile.units[&unit].feedback.iter().flat_map(|feedback| &feedback.sites);
        sites.flat_map(|site| &site.callees).any(|callee| matches!(callee.action, Action::Ruby(it) if it.unit == unit))
    }

    fn call_native(&mut self, native: NativeMethod, this: Val, arguments: &Arguments) -> Flow<Val> {
        let (positional, block) = (&arguments.positional[..], arguments.block);
        if !arguments.keywords.is_empty() {
            let all = [positional, &[self.keyword_hash(arguments.keywords.clone())]].concat();
            self.drop_operands();
            return Some(self.call_out(Helper::CallNativeWithKeywords, block, |it| {
                it.native_arguments(native, [this, block], &all)
            }));
        }
        if let Some(answer) = native.answer {
            return Some(self.constant(answer));
        }
        let is_frameless = native.is_frameless && block == Val::NIL;
        match self.intrinsic(native, this, positional).filter(|_| block == Val::NIL) {
            Some(intrinsic) if !self.has_failed() => return intrinsic(self, this, positional),
            Some(intrinsic) => {
                self.attempt(|translator| intrinsic(translator, this, positional))?;
                if is_frameless && !self.has_failed_twice() {
                    return Some(self.call_frameless(native, this, positional));
                }
            }
            None if is_frameless && !self.has_failed() => return Some(self.call_frameless(native, this, positional)),
            None => {}
        }
        self.drop_operands();
        Some(self.call_out(Helper::CallNative, block, |it| it.native_arguments(native, [this, block], positional)))
    }

    fn call_frameless(&mut self, native: NativeMethod, this: Val, positional: &[Val]) -> Val {
        let arguments = self.native_arguments(native, [this, Val::NIL], positional);
        let result = self.call_leaf(Helper::CallFrameless, &arguments);
        self.state.weaken_facts(|transient| *transient = TransientFacts::default());
        Val::Word(result)
    }

    fn native_arguments(
        &mut self,
        native: NativeMethod,
        this_and_block: [Val; 2],
        positional: &[Val],
    ) -> Vec<ir::Value> {
        self.assume(Assumption::Holds(native.context));
        let [values, _] = self.spill_vals(&[&this_and_block, positional].concat());
        let count = self.emit.constant(positional.len() as u64);
        vec![self.emit.address(native.function), self.emit.linked(native.context), values, count]
    }
}

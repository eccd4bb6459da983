//! Copying the inline caches of some code, and of what it calls, into a `Profile`.

use super::policy::may_inline;
use super::{
    Action, Callee, Feedback, Initializer, Intact, Known, NativeMethod, OwnClasses, RubyMethod, SiteProfile,
    UnitProfile,
};
use crate::base::{ClassId, Shape, Value};
use crate::class::{Lexical, MethodBody, Visibility};
use crate::code::{Address, Block, CallCache, Context, Route, Target, Unit, seen};
use crate::exec::Vm;
use crate::exec::interp::BlockTarget;
use crate::gc::Data;
use hashbrown::HashMap;
use rutile_compiler::code::CallStyle;
use rutile_compiler::{Op, Sym, sym};
use std::collections::VecDeque;

/// How many instructions' caches are copied besides the root's. It bounds the program's pause.
const MAX_GATHERED: usize = 4000;
const MAX_GATHERED_FOR_LEAN: usize = 1000;

#[derive(Default)]
pub(super) struct Gathered {
    pub units: HashMap<Address, UnitProfile>,
    pub symbol_calls: HashMap<Sym, SiteProfile>,
    /// The cells and classes that it names, which must outlive the compilation.
    pub cells: Vec<Value>,
    pub classes: Vec<ClassId>,
    pub own_classes: OwnClasses,
}

/// What the instructions say about a call site.
#[derive(Clone, Copy, Default)]
pub(super) struct SiteUse {
    pub site: Option<(Address, u32)>,
    pub is_super: bool,
    pub is_builtin: bool,
    /// A guess at its first argument.
    pub first_symbol: Option<Sym>,
}

pub(super) struct Gatherer<'vm> {
    vm: &'vm Vm,
    is_lean: bool,
    queue: VecDeque<Data<Unit>>,
    gathered: Gathered,
}

pub(super) fn address_of<T>(data: Data<T>) -> Address {
    Value::from(data).bits() as Address
}

impl<'vm> Gatherer<'vm> {
    pub fn new(vm: &'vm Vm, is_lean: bool) -> Self {
        Self { vm, is_lean, queue: VecDeque::new(), gathered: Gathered::default() }
    }

    pub fn own_classes(&self) -> &OwnClasses {
        &self.gathered.own_classes
    }

    /// The first unit that was added is the root, which is copied whatever its size.
    pub fn finish(mut self) -> Gathered {
        let (mut spent, budget) = (None, if self.is_lean { MAX_GATHERED_FOR_LEAN } else { MAX_GATHERED });
        while let Some(unit) = self.queue.pop_front() {
            let size = unit.peek().body().ops.len();
            if !unit.peek().has_traps()
                && spent.is_none_or(|spent| may_inline(unit.peek(), self.is_lean) && spent + size <= budget)
            {
                spent = Some(spent.map_or(0, |spent| spent + size));
                let feedback = Some(self.feedback(unit));
                self.gathered.units.entry(address_of(unit)).and_modify(|profile| profile.feedback = feedback);
            }
        }
        self.gathered
    }

    pub fn add_unit(&mut self, unit: Data<Unit>) -> Address {
        self.gathered.units.entry(address_of(unit)).or_insert_with(|| {
            self.queue.push_back(unit);
            self.gathered.cells.push(unit.value());
            let Unit { code, registers, ops, .. } = unit.peek();
            UnitProfile { code: code.clone(), registers: *registers, ops: ops.get() as Address, feedback: None }
        });
        address_of(unit)
    }

    pub fn add_symbol_call(&mut self, name: Sym) {
        if let Some(caller) = self.vm.caches.units.symbol_caller(name) {
            let site = self.site(&caller.peek().calls[0], SiteUse::default());
            self.gathered.symbol_calls.insert(name, site);
        }
    }

    fn feedback(&mut self, unit: Data<Unit>) -> Feedback {
        let (address, unit) = (address_of(unit), unit.peek());
        let ops = &unit.body().ops;
        for pair in ops.windows(2) {
            if let [Op::LoadSymbol { name, .. }, Op::CallWithBlock { .. }] = pair {
                self.add_symbol_call(*name);
            }
        }
        let use_of = |index: usize| SiteUse {
            site: Some((address, index as u32)),
            is_builtin: unit.is_builtin,
            ..SiteUse::default()
        };
        let (mut uses, mut symbols): (Vec<_>, _) = ((0..unit.calls.len()).map(use_of).collect(), HashMap::new());
        for &op in ops {
            match op {
                Op::LoadSymbol { dst, name } => _ = symbols.insert(dst, name),
                Op::Super { site, .. } => uses[site as usize].is_super = true,
                Op::Call { args, site, .. } | Op::CallWithBlock { args, site, .. } => {
                    let has_arguments = unit.calls[site as usize].positional > 0;
                    uses[site as usize].first_symbol = has_arguments.then(|| symbols.remove(&args)).flatten();
                }
                _ => {}
            }
        }
        let constants = unit.constants.iter().map(|cache| (cache.key.get(), cache.value.get()));
        Feedback {
            notes: unit.notes.iter().map(|note| note.get()).collect(),
            sites: unit.calls.iter().zip(uses).map(|(cache, used)| self.site(cache, used)).collect(),
            shapes: unit.ivar_shapes.iter().map(|seen| seen.iter().map(|shape| shape.0).collect()).collect(),
            constants: constants.map(|(key, value)| (key != 0).then(|| (key, self.known(value)))).collect(),
            literals: unit
                .literals
                .iter()
                .map(|slot| slot.get().value().if_set().map(|value| self.known(value)))
                .collect(),
            once: unit.once.iter().map(|slot| slot.get().value().if_set().map(|value| self.known(value))).collect(),
        }
    }

    pub fn known(&mut self, value: Value) -> Known {
        self.gathered.cells.push(value);
        Known { bits: value.bits(), kind: value.kind(), as_class: value.as_class().inspect(|&it| self.add_class(it)) }
    }

    fn add_class(&mut self, class: ClassId) {
        let classes = &self.vm.classes;
        self.gathered.classes.push(class);
        if classes.is_seeded && !classes.is_permanent(class) {
            let named = classes.definition(class).attached_class().unwrap_or(class);
            self.gathered.own_classes.entry(class).or_insert_with(|| classes.definition(named).name.clone());
        }
    }

    fn site(&mut self, cache: &CallCache, used: SiteUse) -> SiteProfile {
        let targets = cache.targets();
        SiteProfile {
            seen: cache.seen.get(),
            callees: targets.iter().filter_map(|target| self.callee(cache, target, used)).collect(),
            block: cache.block.get().map(|block| self.add_unit(block)),
            is_full: cache.is_full(),
        }
    }

    pub fn callee(&mut self, cache: &CallCache, target: &Target, used: SiteUse) -> Option<Callee> {
        let (context, SiteUse { site, is_super, is_builtin, first_symbol }) = (target.context?, used);
        let reflection = first_symbol.and_then(|name| self.reflection(cache, context, target.class, name));
        let shape = (target.guard != Shape::INVALID.0 && !is_super).then_some(target.guard);
        let given = usize::from(cache.positional);
        let action = match context.peek().body()? {
            _ if reflection.is_some() => reflection,
            _ if target.route == Route::Construct => self.construct(ClassId(target.guard)),
            _ if target.route == Route::CallProc => self.called_proc(cache),
            MethodBody::Construct => {
                self.vm.classes.definition(target.class).attached_class().and_then(|class| self.construct(class))
            }
            MethodBody::Ruby { .. } => self.ruby_method(context).map(Action::Ruby),
            MethodBody::Closure(_) => self.closure(context),
            MethodBody::Native(_) => self.native(context, target.class).map(Action::Native),
            &MethodBody::Reader(name) if cache.is_plain && given == 0 => Some(Action::Reader { name, shape }),
            &MethodBody::Writer(name) if cache.is_plain && given == 1 => Some(Action::Writer { name, shape }),
            _ => None,
        };
        self.add_class(target.class);
        let (name, super_key) = if is_super { (context.peek().name, target.guard) } else { (cache.site().name, 0) };
        let protected_in = self.vm.protector(cache.site(), context).inspect(|&owner| self.add_class(owner));
        let action = action.unwrap_or(Action::Other);
        let depends_on_caller = is_super
            || protected_in.is_some()
            || Lexical::may_refine(name)
            || (is_builtin && cache.site().style != CallStyle::Explicit);
        let shared_as = (!depends_on_caller && action.for_any_class().is_some()).then(|| address_of(context));
        self.gathered.cells.push(context.value());
        Some(Callee { site, class: target.class, super_key, name, protected_in, shared_as, action })
    }

    /// For `send` and `respond_to?`, if they are likely to be given this name.
    fn reflection(&mut self, cache: &CallCache, context: Data<Context>, class: ClassId, name: Sym) -> Option<Action> {
        let method =
            context.peek().method.as_ref().filter(|_| context.peek().is_kernels && !Lexical::may_refine(name))?;
        match method.name.bytes() {
            b"respond_to?" if cache.is_plain && cache.positional == 1 => {
                Some(Action::Response { name, answer: self.vm.known_response(class, name, false)? })
            }
            sender @ (b"send" | b"__send__" | b"public_send") => {
                let is_visible =
                    |found: &Data<Context>| sender != b"public_send" || found.peek().visibility == Visibility::Public;
                let method = self.ruby_method(self.vm.peek_method(class, name).filter(is_visible)?)?;
                Some(Action::Send { name, method })
            }
            _ => None,
        }
    }

    fn native(&mut self, context: Data<Context>, receiver: ClassId) -> Option<NativeMethod> {
        let (method, origin) = (context.peek().method.as_ref()?, context.peek().super_origin);
        let MethodBody::Native(native) = &method.body else { return None };
        self.gathered.cells.push(context.value());
        let is_module = |&class: &ClassId| self.vm.classes.definition(class).is_module();
        let owner = self.vm.classes.definition(origin).attached_class().filter(is_module).unwrap_or(origin);
        // The compiler knows some of the core's methods by owner and name, which an extension's must not pass for.
        let owner = if native.foreign.is_some() { ClassId::INTERNAL } else { owner };
        let real_class =
            self.vm.classes.superclasses(receiver).find(|&class| !self.vm.classes.definition(class).is_singleton());
        let answer = real_class.filter(|_| owner == ClassId::KERNEL && method.name == sym!("class"));
        Some(NativeMethod {
            function: native.function.get() as Address,
            context: address_of(context),
            owner,
            name: method.name,
            is_frameless: native.is_frameless,
            arity: native.arity,
            names_keywords: !native.keywords.is_empty(),
            answer: answer.map(|class| self.known(self.vm.class_value(class))),
        })
    }

    fn construct(&mut self, class: ClassId) -> Option<Action> {
        let context = self.vm.find_method(class, sym!("initialize"))?;
        let initializer = match self.ruby_method(context) {
            Some(method) => Initializer::Ruby(method),
            None => Initializer::Frameless(self.native(context, class).filter(|it| it.is_frameless)?),
        };
        self.add_class(class);
        let slots = self.vm.classes.has_plain_instances(class).then(|| self.vm.classes.inline_slots(self.vm, class));
        Some(Action::Construct { class, slots, initializer })
    }

    fn called_proc(&mut self, cache: &CallCache) -> Option<Action> {
        let is_lambda = match cache.seen.get() & (seen::LAMBDA | seen::PROC | seen::IRREGULAR) {
            seen::LAMBDA => true,
            seen::PROC => false,
            _ => return None,
        };
        Some(Action::CallProc { unit: self.add_unit(cache.block.get()?), is_lambda })
    }

    fn closure(&mut self, context: Data<Context>) -> Option<Action> {
        let &Context { closure, constant_key, super_key, .. } = context.peek();
        let BlockTarget::Code { unit, parent, .. } = self.vm.block_target(Block::from_proc(closure.0)?) else {
            return None;
        };
        self.gathered.cells.push(context.value());
        let method = RubyMethod { unit: self.add_unit(unit), context: address_of(context), constant_key, super_key };
        Some(Action::Closure(method, parent as Address))
    }

    fn ruby_method(&mut self, context: Data<Context>) -> Option<RubyMethod> {
        let &Context { unit, constant_key, super_key, .. } = context.peek();
        self.gathered.cells.push(context.value());
        Some(RubyMethod { unit: self.add_unit(unit?), context: address_of(context), constant_key, super_key })
    }
}

impl Vm {
    pub(super) fn intact_operators(&self) -> Intact {
        let paths = &self.caches.fast_paths;
        let has_own_each = |class: ClassId| {
            self.find_method(class, sym!("each"))
                .is_some_and(|each| each.peek().method.as_ref().is_some_and(|it| it.is_builtin()))
        };
        Intact {
            proc_call: paths.proc_call,
            array_each: has_own_each(ClassId::ARRAY),
            range_each: has_own_each(ClassId::RANGE),
            hash_each: has_own_each(ClassId::HASH),
            integer: paths.integer_tag != 0,
            float: paths.float_tag == 2,
            array: paths.array != ClassId::NONE,
            hash: paths.hash != ClassId::NONE,
            string: paths.string != ClassId::NONE,
            atoms: paths.atoms,
            symbol_to_proc: self.is_builtin_method(sym!("to_proc").into(), sym!("to_proc")),
        }
    }
}

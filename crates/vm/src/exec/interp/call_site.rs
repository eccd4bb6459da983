//! A call instruction off the fast path: filling its cache, and gathering its arguments.

use super::{BlockTarget, MAX_FAST_NATIVE_ARGS, Missing, Rebinding};
use crate::base::{ClassId, Kind, Result, Value};
use crate::class::{ClassKind, MethodBody, Visibility};
use crate::code::{Args, Block, Call, CallCache, Context, Keywords, NewFrame, Route, Scope, Target, mark, seen};
use crate::exec::Vm;
use crate::gc::Data;
use rutile_compiler::code::{BlockArg, CallSite, CallStyle};
use rutile_compiler::{Sym, sym};
use smallvec::SmallVec;
use std::ptr::null_mut;

impl CallCache {
    /// CRuby looks for interrupts after a built-in method, unless that is one of those that it runs inline.
    /// The program's own methods have had their interrupt point at their `return`.
    pub(super) fn ends_in_interrupt_point(&self) -> bool {
        use ClassId as C;
        let Target { class, context: Some(context), .. } = self.first.get() else { return false };
        let is_inline = match self.site().name.bytes() {
            b"nil?" | b"class" | b"frozen?" | b"freeze" | b"block_given?" | b"call" => true,
            b"[]" | b"[]=" | b"<<" | b"+" | b"===" if [C::STRING, C::ARRAY, C::HASH].contains(&class) => true,
            b"size" | b"length" | b"empty?" | b"succ" | b"-@" | b"first" | b"last" | b"min" | b"max" | b"hash"
            | b"pack" => [C::STRING, C::ARRAY, C::HASH].contains(&class),
            _ => [C::PRIMITIVE, C::INTEGER, C::FLOAT, C::SYMBOL, C::NIL].contains(&class),
        };
        let method = context.peek().method.as_ref();
        !is_inline
            && method.is_some_and(|method| {
                method.is_builtin() && !matches!(method.body, MethodBody::Reader(_) | MethodBody::Writer(_))
            })
    }
}

impl Vm {
    /// Makes the call, and leaves its target first in the cache if it may be cached.
    #[inline]
    pub(crate) fn call_from_site(
        &mut self,
        cache: &CallCache,
        this: Value,
        registers: &[Value],
        block: Value,
    ) -> Result {
        let class = this.class();
        let is_found = cache.first.get().class == class
            || cache.promote(|target| target.class == class)
            || self.retarget(cache, class);
        let quickly = if is_found { self.call_quickly(cache.first.get(), this, registers, block) } else { None };
        quickly.unwrap_or_else(|| self.call_generally(cache, is_found, this, registers, block))
    }

    /// Puts the class's method first in a megamorphic site, which is watched already. False if it needs resolving.
    #[inline]
    fn retarget(&self, cache: &CallCache, class: ClassId) -> bool {
        let site = cache.site();
        let is_visible =
            |found: &Data<Context>| site.style != CallStyle::Explicit || found.peek().visibility == Visibility::Public;
        // Core Ruby may be due Integer's original operators.
        let is_ordinary =
            cache.is_megamorphic.get() && (class != ClassId::INTEGER || self.caches.fast_paths.integer_tag != 0);
        let found = is_ordinary.then(|| self.peek_method(class, site.name)).flatten().filter(is_visible);
        found.map(|context| cache.first.set(Self::target(cache, class, context))).is_some()
    }

    /// `None` unless the route needs no binding.
    #[inline(always)]
    fn call_quickly(&mut self, target: Target, this: Value, args: &[Value], block: Value) -> Option<Result> {
        let context = target.context?;
        match (target.route, target.unit, target.native) {
            (Route::Direct, Some(unit), _) if self.stack.has_room(unit.peek().registers) => {
                Some(self.push_simply(NewFrame { unit, context, block, parent: null_mut(), marks: 0 }, this, args))
            }
            (Route::Native | Route::KindOf, _, Some(function)) => {
                // The registers may move while the native runs.
                let copy: [Value; MAX_FAST_NATIVE_ARGS] = std::array::from_fn(|at| args.get(at).copied().into());
                let call = Call::new(context, this, &copy[..args.len()], block.present().map(Block));
                Some(self.run_as_native(&call, function.get()))
            }
            (Route::Reader, ..) if this.is_heap() && this.header().shape.get().0 == target.guard => {
                Some(Ok(this.slots()[usize::from(target.slot)].get()))
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn call_generally(
        &mut self,
        cache: &CallCache,
        is_found: bool,
        this: Value,
        registers: &[Value],
        block: Value,
    ) -> Result {
        let site = cache.site();
        let found = if is_found { Ok(cache.first.get()) } else { self.resolve(cache, this) };
        let block = block.present().map(Block);
        let mut target = match found {
            Ok(target) => target,
            Err(reason) => {
                cache.note(seen::IRREGULAR);
                return self.with_arguments(cache, this, registers, block, |vm, args| {
                    vm.call_missing(site.name, args, reason)
                });
            }
        };
        let mut context = target.context.expect("a target has a context");
        if self
            .protector(site, context)
            .is_some_and(|owner| !self.classes.is_a(self.stack.top().scope.registers()[0], owner))
        {
            return self.with_arguments(cache, this, registers, block, |vm, args| {
                vm.call_missing(site.name, args, Missing::Protected)
            });
        }
        match (target.route, context.peek().body()) {
            (Route::CallProc, _) => {
                if let Some(pushed) = self.call_proc(cache, this, registers) {
                    return pushed;
                }
            }
            (Route::Construct, _) => context = self.find_method(this.class(), site.name).expect("the site found it"),
            (_, Some(&(MethodBody::Reader(name) | MethodBody::Writer(name)))) if this.kind() == Kind::Object => {
                let place = self.ivars.placement(this.header().shape.get(), name);
                if place.is_present() && place.is_inline(this) {
                    (target.guard, target.slot) = (this.header().shape.get().0, place.index);
                    cache.first.set(target);
                }
            }
            _ => {}
        }
        self.root(context.value());
        self.with_arguments(cache, this, registers, block, |vm, args| vm.invoke(context, args))
    }

    /// Pushes the frame of a Proc whose parameters are just the arguments.
    #[inline(always)]
    fn call_proc(&mut self, cache: &CallCache, proc: Value, args: &[Value]) -> Option<Result> {
        let BlockTarget::Code { unit, parent, is_lambda } = self.block_target(Block::from_proc(proc)?) else {
            cache.note(seen::IRREGULAR);
            return None;
        };
        cache.note_block(unit);
        cache.note(if is_lambda { seen::LAMBDA } else { seen::PROC });
        let fits = unit.peek().plain_params == args.len() && (is_lambda || !unit.peek().spreads || args.len() != 1);
        (fits && self.stack.has_room(unit.peek().registers))
            .then(|| self.push_block(unit, parent, if is_lambda { mark::LAMBDA } else { 0 }, args))
    }

    /// For a call of a protected method, what the caller must be an instance of.
    #[inline]
    pub(crate) fn protector(&self, site: &CallSite, method: Data<Context>) -> Option<ClassId> {
        let &Context { visibility, owner, .. } = method.peek();
        (visibility == Visibility::Protected && site.style == CallStyle::Explicit).then(|| {
            if let ClassKind::Refinement(refined) = self.classes.definition(owner).kind { refined } else { owner }
        })
    }

    fn resolve(&mut self, cache: &CallCache, this: Value) -> std::result::Result<Target, Missing> {
        let (site, class, caller) = (cache.site(), this.class(), self.stack.top().scope);
        let lexical = caller.context.peek().lexical();
        let original = caller.unit().is_builtin.then(|| self.original_method(this, site, caller.context)).flatten();
        let Some(context) = original.or_else(|| self.find_refined_method(class, site.name, lexical.refinements()))
        else {
            return Err(match site.style {
                CallStyle::Variable => Missing::Variable,
                CallStyle::Function => Missing::Function,
                _ => Missing::Undefined,
            });
        };
        let mut target = match context.peek().visibility {
            Visibility::Private if site.style == CallStyle::Explicit => return Err(Missing::Private),
            // It depends on the caller's `self`, which the general route checks every time.
            Visibility::Protected if site.style == CallStyle::Explicit => {
                Target { class, context: Some(context), ..Target::EMPTY }
            }
            _ => Self::target(cache, class, context),
        };
        if matches!(context.peek().body(), Some(MethodBody::Construct)) && self.protector(site, context).is_none() {
            target = self.construct_target(cache, this, target).unwrap_or(target);
        }
        let may_call_originals =
            caller.unit().is_builtin && site.style != CallStyle::Explicit && this.as_class().is_some();
        if cache.is_full()
            && lexical.refinements().is_empty()
            && !may_call_originals
            && site.style != CallStyle::Original
        {
            cache.is_megamorphic.set(true);
        }
        self.caches.lookups.watch_method(class, site.name, cache);
        cache.add(target);
        Ok(target)
    }

    #[inline(always)]
    fn target(cache: &CallCache, class: ClassId, context: Data<Context>) -> Target {
        let (route, unit) = (Self::route(cache, context), context.peek().unit);
        let native = match unit.is_none().then(|| context.peek().body()).flatten() {
            Some(MethodBody::Native(native)) => Some(native.function),
            _ => None,
        };
        Target { class, route, context: Some(context), unit, native, ..Target::EMPTY }
    }

    #[inline(always)]
    fn route(cache: &CallCache, context: Data<Context>) -> Route {
        let given = usize::from(cache.positional);
        match context.peek().unit {
            _ if !cache.is_plain => Route::General,
            Some(unit) if unit.peek().takes_directly(given) => Route::Direct,
            Some(_) => Route::General,
            None => Self::builtin_route(cache, context, given),
        }
    }

    fn builtin_route(cache: &CallCache, context: Data<Context>, given: usize) -> Route {
        match context.peek().body() {
            Some(MethodBody::Native(_))
                if given == 1
                    && context.peek().owner == ClassId::MODULE
                    && context.peek().method.as_ref().is_some_and(|method| method.name == sym!("===")) =>
            {
                Route::KindOf
            }
            Some(MethodBody::Native(_))
                if cache.site().block == BlockArg::None
                    && context.peek().owner == ClassId::PROC
                    && context.peek().method.as_ref().is_some_and(|method| method.name == sym!("call")) =>
            {
                Route::CallProc
            }
            Some(MethodBody::Native(native)) if native.arity.accepts(given) && given <= MAX_FAST_NATIVE_ARGS => {
                Route::Native
            }
            Some(MethodBody::Reader(_)) if given == 0 => Route::Reader,
            Some(MethodBody::Writer(_)) if given == 1 => Route::Writer,
            _ => Route::General,
        }
    }

    fn construct_target(&self, cache: &CallCache, this: Value, target: Target) -> Option<Target> {
        let class = this.as_class()?;
        let initializer =
            self.find_method(class, sym!("initialize")).filter(|_| self.classes.has_plain_instances(class))?;
        (Self::route(cache, initializer) == Route::Direct).then(|| {
            self.caches.lookups.watch_method(class, sym!("initialize"), cache);
            let (slot, unit) = (self.classes.inline_slots(self, class) as u8, initializer.peek().unit);
            Target { route: Route::Construct, slot, guard: class.0, context: Some(initializer), unit, ..target }
        })
    }

    pub(super) fn call_super(&mut self, cache: &CallCache, registers: &[Value], block: Value) -> Result {
        let scope = &self.stack.top().scope;
        let (this, current, block) = (scope.registers()[0], scope.context, block.present().map(Block));
        let matches = |target: &Target| target.class == this.class() && target.guard == current.peek().super_key;
        if !matches(&cache.first.get()) && !cache.promote(matches) {
            let name = self.check_super(cache.site(), this, current)?;
            let (guard, is_full) = (current.peek().super_key, cache.is_full());
            let search = || self.find_super_method(this.class(), current);
            let found = if is_full {
                self.caches.lookups.super_method(this.class(), guard, name, cache, search)
            } else {
                search()
            };
            let Some(context) = found else {
                return self.with_arguments(cache, this, registers, block, |vm, args| {
                    vm.call_missing(name, args, Missing::Super)
                });
            };
            let mut target = Target { guard, ..Self::target(cache, this.class(), context) };
            // Other routes give `guard` another meaning, or know the site's name.
            if target.route != Route::Direct && target.route != Route::Native {
                target.route = Route::General;
            }
            cache.add(target);
            if !is_full {
                self.caches.lookups.watch_method(this.class(), name, cache);
            }
        }
        if let Some(outcome) = self.call_quickly(cache.first.get(), this, registers, block.map(|block| block.0).into())
        {
            return outcome;
        }
        let context = cache.first.get().context.expect("a target has a context");
        self.root(context.value());
        self.with_arguments(cache, this, registers, block, |vm, args| vm.invoke(context, args))
    }

    /// Gives the name that `super` looks for.
    fn check_super(&mut self, site: &CallSite, this: Value, current: Data<Context>) -> Result<Sym> {
        let Some(method) = &current.peek().method else {
            return Err(self.runtime_error("super called outside of method"));
        };
        if site.style == CallStyle::BareSuper && matches!(method.body, MethodBody::Closure(_)) {
            return Err(self.runtime_error(
                "implicit argument passing of super from method defined by define_method() is not supported. Specify all arguments explicitly.",
            ));
        }
        let owner = current.peek().owner;
        if !self.classes.definition(owner).is_module() && !self.classes.is_a(this, owner) {
            let (actual, expected) = (self.class_name_of(this), self.class_text(owner));
            return Err(self.type_error(format!(
                "self has wrong type to call super in this context: {actual} (expected {expected})"
            )));
        }
        Ok(method.name)
    }

    /// `&:name` with one argument.
    pub(super) fn call_symbol(&mut self, name: Sym, args: &Args) -> Result {
        let caller = self.caches.units.caller_of(self, name);
        let (cache, class) = (&caller.peek().calls[0], args.this.class());
        if cache.first.get().class != class && !cache.promote(|target| target.class == class) {
            let found = self.find_method(class, name).filter(|found| found.peek().visibility == Visibility::Public);
            let Some(context) = found else { return self.send(name, args, true) };
            if cache.is_megamorphic.replace(cache.is_full()) {
                cache.first.set(Target { class, context: Some(context), ..Target::EMPTY });
                return self.invoke(context, args);
            }
            cache.add(Target { class, context: Some(context), ..Target::EMPTY });
            self.caches.lookups.watch_method(class, name, cache);
        }
        let mut target = cache.first.get();
        let context = target.context.expect("a target has a context");
        if args.this.is_heap() {
            target.guard = args.this.header().shape.get().0;
            cache.first.set(target);
        }
        self.root(context.value());
        self.invoke(context, args)
    }

    pub(crate) fn yield_from_site(&mut self, cache: &CallCache, registers: &[Value]) -> Result {
        if self.attention() == 0 || !self.yields_to_programs_symbol() {
            return self.yield_registers(cache, registers);
        }
        // An interrupt may move the stack.
        let values = registers.to_vec();
        self.reach_checkpoint(true)?;
        self.yield_registers(cache, &values)
    }

    /// Whether the top frame is core Ruby whose block is a Symbol that the program has passed. Such a `yield` is an
    /// interrupt point, since the block has no `return` that could be one.
    #[cold]
    pub(crate) fn yields_to_programs_symbol(&self) -> bool {
        let symbol = |scope: &Scope| scope.block.present().and_then(|block| Block(block).symbol());
        let Some(name) = symbol(&self.stack.top().scope) else { return false };
        let core_frames = self.stack.frames().iter().rev().take_while(|frame| frame.scope.unit().is_builtin);
        core_frames.filter(|frame| !frame.scope.has(mark::TRAMPOLINE)).last().and_then(|frame| symbol(&frame.scope))
            == Some(name)
    }

    #[inline]
    fn yield_registers(&mut self, cache: &CallCache, registers: &[Value]) -> Result {
        let Some(block) = self.stack.top().scope.block.present() else { return Err(self.no_block_error()) };
        match self.block_target(Block(block)) {
            BlockTarget::Code { unit, is_lambda: false, .. } => cache.note_block(unit),
            _ => cache.note(seen::IRREGULAR),
        }
        self.with_arguments(cache, Value::NIL, registers, None, |vm, args| {
            vm.invoke_block(Block(block), args, Rebinding::default())
        })
    }

    /// The block that the top frame passes at this site, as a value; `default` if the site names none.
    pub(crate) fn site_block(&mut self, cache: &CallCache, first: usize, default: Value) -> Result {
        let frame = self.stack.top();
        match cache.site().block {
            BlockArg::None => Ok(default),
            BlockArg::Register => {
                let register = first + cache.site().argument_count();
                let (mut value, context) = (frame.scope.registers()[register], frame.scope.context);
                if value.is_nil() || value.as_frame_block().is_some() || value.is_proc() {
                    return Ok(value);
                }
                if context.peek().has_refinements() {
                    cache.note(seen::REFINED);
                    value = self.call(Value::PRIMITIVE, sym!("refined_block"), &[value, context.value()])?;
                }
                let block = self.to_block(value)?;
                Ok(block.map(|block| block.0).into())
            }
            BlockArg::Literal(_) => {
                let literal =
                    cache.block.get().or_else(|| self.caches.units.link_block(self, frame.scope.unit(), cache));
                self.stack.top_mut().literal_block = literal.into();
                Ok(Value::frame_block(self.stack.top as usize - self.stack.frames as usize))
            }
        }
    }

    /// Copies the arguments out of the registers, which may move, and expands splats.
    #[inline(always)]
    fn with_arguments(
        &mut self,
        cache: &CallCache,
        this: Value,
        registers: &[Value],
        block: Option<Block>,
        call: impl FnOnce(&mut Vm, &Args) -> Result,
    ) -> Result {
        let site = cache.site();
        // A loop is quicker than a call to memcpy for so few.
        let mut copy = SmallVec::<[Value; 8]>::new();
        registers.iter().for_each(|&value| copy.push(value));
        let (positional, rest) = copy.split_at(usize::from(site.positional));
        let (splat, listed) = rest.split_at(usize::from(site.keyword_splat));
        let mut args = Args { this, positional, keywords: Keywords::Listed(&site.keywords, listed), block };
        let mut spread = SmallVec::<[Value; 8]>::new();
        if site.splat {
            self.root(this);
            self.spread(positional, &mut spread)?;
            cache.note(seen::splat(spread.len() + 1 - positional.len()));
            if rest.is_empty() && spread.last().and_then(|last| last.as_hash()).is_some_and(|last| last.is_keywords()) {
                args.keywords = spread.pop().and_then(Value::as_hash).map_or(Keywords::None, Keywords::Hash);
            }
            args.positional = &spread;
        }
        if let &[splat] = splat
            && !splat.is_nil()
            && splat.as_hash().is_none_or(|hash| !hash.is_empty())
        {
            self.root(this);
            cache.note(seen::KEYWORDS);
            args.keywords = self.merge_keywords(splat, &site.keywords, listed)?;
        }
        call(self, &args)
    }

    fn spread(&mut self, positional: &[Value], spread: &mut SmallVec<[Value; 8]>) -> Result<()> {
        let (&last, leading) = positional.split_last().expect("a splat has a register");
        leading.iter().for_each(|&value| spread.push(self.root(value)));
        match last.as_array().map_or_else(|| self.splat_array(last), |array| Ok(Some(array)))? {
            Some(array) => {
                spread.reserve(array.len());
                array.items().iter().for_each(|&item| spread.push(self.root(item)));
            }
            None if last.is_nil() => {}
            None => spread.push(last),
        }
        Ok(())
    }

    fn merge_keywords(&mut self, splat: Value, names: &[Sym], values: &[Value]) -> Result<Keywords<'static>> {
        let mut hash = self.to_hash(splat)?;
        if !names.is_empty() {
            hash = hash.dup(self);
            names.iter().zip(values).try_for_each(|(&name, &value)| hash.set(self, name.into(), value))?;
        }
        Ok(Keywords::Hash(hash))
    }
}

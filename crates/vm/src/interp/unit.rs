//! One heap's instance of shared code: its inline caches and literals.

use super::compiled::{Entries, seen};
use crate::class::Context;
use crate::heap::is_marked;
use crate::object::shape::Shape;
use crate::{ClassId, Data, Payload, Tenured, Trace, Tracer, Value, Vm};
use hashbrown::HashMap;
use num_bigint::{BigInt, Sign};
use rutile_compiler::code::{BlockArg, Body, CallSite, CallStyle, CodeKind, Literal, SourceFile};
use rutile_compiler::{Code, Op, Sym, sym};
use smallvec::SmallVec;
use std::cell::{Cell, OnceCell, RefCell};
use std::ptr::NonNull;
use std::sync::Arc;

/// How a call site reaches the method that it has found.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Route {
    /// Ruby code whose parameters are exactly the site's arguments.
    Direct,
    Native,
    Reader,
    Writer,
    /// `Module#===`, which `case` and the core's type tests need no call for.
    KindOf,
    /// `Class#new` with a `Direct` initializer, which is the target's context.
    Construct,
    /// `Proc#call` with plain arguments and no block.
    CallProc,
    /// Arguments go through the binder.
    General,
}

#[derive(Clone, Copy)]
pub(crate) struct Target {
    /// The receiver's class.
    pub class: ClassId,
    pub route: Route,
    /// The inline slot of an attribute; for `Construct`, how many slots an instance gets.
    pub slot: u8,
    /// The shape for which `slot` holds; for `Construct`, the class id; for `super`, the caller's key.
    pub guard: u32,
    pub context: Option<Data<Context>>,
    pub unit: Option<Data<Unit>>,
    pub native: Option<crate::class::NativeFn>,
}

impl Target {
    pub const EMPTY: Self = Self {
        class: ClassId::NONE,
        route: Route::General,
        slot: 0,
        guard: Shape::INVALID.0,
        context: None,
        unit: None,
        native: None,
    };
}

pub(crate) struct CallCache {
    /// The most recent target.
    pub first: Cell<Target>,
    pub others: RefCell<Vec<Target>>,
    site: NonNull<CallSite>,
    pub positional: u16,
    /// Whether the site passes no splat and no keywords.
    pub is_plain: bool,
    /// Bits of `compiled::seen`.
    pub seen: Cell<u16>,
    /// The unit of the site's literal block, once it has run; for a `yield` or a `Proc#call`, that of the last block.
    pub block: Cell<Option<Data<Unit>>>,
}

impl CallCache {
    #[inline(always)]
    pub fn site(&self) -> &CallSite {
        // SAFETY: a cache is part of a unit, which keeps its code alive.
        unsafe { self.site.as_ref() }
    }

    #[inline(always)]
    pub fn note(&self, seen: u16) {
        self.seen.update(|known| known | seen);
    }

    #[inline(always)]
    pub fn note_block(&self, block: Data<Unit>) {
        if self.block.get() != Some(block) && self.block.replace(Some(block)).is_some() {
            self.note(seen::IRREGULAR);
        }
    }

    pub fn targets(&self) -> SmallVec<[Target; 2]> {
        let first = Some(self.first.get()).filter(|first| first.context.is_some());
        first.into_iter().chain(self.others.borrow().iter().copied()).collect()
    }

    pub fn retain(&self, keeps: impl Fn(&Target) -> bool) {
        self.others.borrow_mut().retain(&keeps);
        if self.first.get().context.is_some() && !keeps(&self.first.get()) {
            self.first.set(self.others.borrow_mut().pop().unwrap_or(Target::EMPTY));
        }
    }

    pub fn clear(&self) {
        self.first.set(Target::EMPTY);
        self.others.borrow_mut().clear();
    }
}

/// An inline cache that a table of watchers lists. A major collection empties the caches of the units that it is
/// about to free, and then drops the empty ones from those tables.
pub(crate) struct Watched<T>(NonNull<T>);

impl<T> Watched<T> {
    pub fn new(cache: &T) -> Self {
        Self(cache.into())
    }

    pub fn get(&self) -> &T {
        // SAFETY: it is dropped before its unit is.
        unsafe { self.0.as_ref() }
    }
}

impl<T> PartialEq for Watched<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Watched<T> {}

impl<T> std::hash::Hash for Watched<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

#[derive(Default)]
pub(crate) struct ConstantCache {
    /// The lexical scope's key or the scope's class object; 0 when empty.
    pub key: Cell<u64>,
    pub value: Cell<Value>,
}

impl ConstantCache {
    pub fn clear(&self) {
        self.key.set(0);
    }
}

#[derive(Clone, Copy)]
pub(crate) struct IvarCache {
    pub shape: Shape,
    /// The shape after a write.
    pub next: Shape,
    pub slot: u32,
}

/// The last few shapes that one instruction has met. A class's first instances often have shapes that never return.
pub(crate) struct SeenShapes([Cell<Shape>; 6]);

impl SeenShapes {
    pub fn add(&self, shape: Shape) {
        let mut moved = shape;
        for slot in &self.0 {
            moved = slot.replace(moved);
            if [shape, Shape::INVALID].contains(&moved) {
                break;
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Shape> {
        self.0.iter().map(Cell::get).take_while(|&shape| shape != Shape::INVALID)
    }
}

pub struct Unit {
    pub(crate) ops: *const Op,
    pub(crate) registers: usize,
    /// The registers that start out initialised: `self` and the locals.
    pub(crate) locals: usize,
    /// The number of parameters if all are required and positional, else `usize::MAX`.
    pub(crate) plain_params: usize,
    /// Likewise, but allowing a `&block`.
    pub(crate) direct_params: usize,
    pub(crate) spreads: bool,
    pub(crate) is_builtin: bool,
    /// Whether it may run or pass on its method's block.
    pub(crate) uses_block: bool,
    pub(crate) is_core_iterator: bool,
    pub(crate) entries: Entries,
    /// Bits of `compiled::note`, for each instruction.
    pub(crate) notes: Box<[Cell<u8>]>,
    pub(crate) ivar_shapes: Box<[SeenShapes]>,
    pub(crate) calls: Box<[CallCache]>,
    pub(crate) ivars: Box<[Cell<IvarCache>]>,
    pub(crate) constants: Box<[ConstantCache]>,
    pub(crate) literals: Box<[Cell<Tenured>]>,
    pub(crate) once: Box<[Cell<Tenured>]>,
    body: NonNull<Body>,
    pub(crate) code: Arc<Code>,
}

/// By hand, since most of its caches are weak.
impl Trace for Unit {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.mark_symbols_of(&self.code.source);
        self.literals.iter().chain(&self.once).for_each(|slot| slot.get().trace(tracer));
        self.calls.iter().for_each(|cache| tracer.mark_data(cache.block.get()));
    }
}

impl Payload for Unit {
    fn outside_size(&self) -> usize {
        512 + self.calls.len() * (size_of::<CallCache>() + size_of::<CallSite>()) + self.body().ops.len() * 16
    }
}

fn uses_block(body: &Body) -> bool {
    body.ops.iter().any(|op| matches!(op, Op::Yield { .. } | Op::PassBlockParam { .. } | Op::BlockGiven { .. }))
}

impl Unit {
    fn new(code: &Arc<Code>) -> Self {
        let body = code.body();
        let params = &body.params;
        let required = usize::from(params.required);
        let unset = |count: usize| (0..count).map(|_| Cell::new(Tenured::UNSET)).collect();
        let call_cache = |site: &CallSite| CallCache {
            first: Cell::new(Target::EMPTY),
            others: RefCell::default(),
            site: site.into(),
            positional: site.positional,
            is_plain: !site.splat && !site.keyword_splat && site.keywords.is_empty(),
            seen: Cell::new(0),
            block: Cell::new(None),
        };
        let ivar_cache = IvarCache { shape: Shape::INVALID, next: Shape::INVALID, slot: 0 };
        Self {
            ops: body.ops.as_ptr(),
            registers: usize::from(body.registers).max(body.locals.len() + 1),
            locals: body.locals.len() + 1,
            plain_params: if params.registers() == required { required } else { usize::MAX },
            direct_params: if params.registers() == required + usize::from(params.block) {
                required
            } else {
                usize::MAX
            },
            spreads: params.spreads,
            is_builtin: code.source.builtin,
            uses_block: uses_block(body),
            is_core_iterator: code.source.builtin && uses_block(body),
            entries: Entries::default(),
            notes: vec![Cell::new(0); body.ops.len()].into(),
            ivar_shapes: (0..body.ivar_sites).map(|_| SeenShapes([const { Cell::new(Shape::INVALID) }; _])).collect(),
            calls: body.sites.iter().map(call_cache).collect(),
            ivars: (0..body.ivar_sites).map(|_| Cell::new(ivar_cache)).collect(),
            constants: (0..body.constant_sites).map(|_| ConstantCache::default()).collect(),
            literals: unset(body.literals.len()),
            once: unset(usize::from(body.once_slots)),
            body: body.into(),
            code: code.clone(),
        }
    }

    #[inline(always)]
    pub(crate) fn body(&self) -> &Body {
        // SAFETY: the unit keeps its code alive.
        unsafe { self.body.as_ref() }
    }

    /// The index of the instruction that a frame with this `pc` is running; `None` before the first.
    #[inline]
    pub(crate) fn position(&self, pc: *const Op) -> Option<usize> {
        ((pc as usize - self.ops as usize) / size_of::<Op>()).checked_sub(1)
    }

    pub(crate) fn line(&self, pc: *const Op) -> i32 {
        self.position(pc).map_or(self.code.line, |position| self.body().lines[position])
    }
}

/// Weak: a major collection drops the units that no frame, Proc or method refers to.
#[derive(Default)]
pub(crate) struct Units {
    by_code: RefCell<HashMap<*const Code, Data<Unit>>>,
    /// For each `&:name`, a unit that never runs but whose one site caches that call.
    symbol_callers: RefCell<HashMap<Sym, Data<Unit>>>,
    /// The code and context of boundary and base frames.
    trampoline: OnceCell<(Data<Unit>, Data<Context>)>,
}

impl Units {
    pub fn trace(&self, tracer: &mut Tracer) {
        if let Some(&(unit, context)) = self.trampoline.get() {
            tracer.mark_all(&[unit.value(), context.value()]);
        }
    }

    /// A caller is only a cache, so it does not keep its Symbol alive.
    pub fn trace_symbol_callers(&self, tracer: &mut Tracer) {
        for (&name, &unit) in self.symbol_callers.borrow().iter() {
            if name.is_pinned() || tracer.has_marked_symbol(name) {
                tracer.mark_data(unit);
            }
        }
    }

    pub fn symbol_caller(&self, name: Sym) -> Option<Data<Unit>> {
        self.symbol_callers.borrow().get(&name).copied()
    }

    pub fn all(&self) -> Vec<Data<Unit>> {
        self.by_code.borrow().values().copied().collect()
    }

    pub fn prune(&mut self) {
        self.by_code.get_mut().retain(|_, unit| is_marked(unit.value()));
        self.symbol_callers.get_mut().retain(|_, unit| is_marked(unit.value()));
    }
}

impl Vm {
    pub(crate) fn existing_unit(&self, code: &Arc<Code>) -> Option<Data<Unit>> {
        self.units.by_code.borrow().get(&Arc::as_ptr(code)).copied()
    }

    pub(crate) fn unit(&self, code: &Arc<Code>) -> Data<Unit> {
        self.existing_unit(code).unwrap_or_else(|| {
            let unit = self.new_data(ClassId::INTERNAL, Unit::new(code));
            self.tenure(unit.value());
            self.adopt_symbols_of(&code.source);
            self.units.by_code.borrow_mut().insert(Arc::as_ptr(code), unit);
            unit
        })
    }

    #[cold]
    pub(crate) fn link_block(&self, parent: &Unit, cache: &CallCache) -> Option<Data<Unit>> {
        let BlockArg::Literal(child) = cache.site().block else { return None };
        cache.block.set(Some(self.unit(&parent.body().children[child as usize])));
        cache.block.get()
    }

    #[inline]
    pub(crate) fn symbol_caller(&self, name: Sym) -> Data<Unit> {
        *self.units.symbol_callers.borrow_mut().entry(name).or_insert_with(|| {
            let body = Body { sites: Box::new([CallSite::plain(name, CallStyle::Explicit, 0)]), ..Body::default() };
            self.unit(&Code::new(
                CodeKind::Script,
                name,
                self.trampoline().0.peek().code.source.naming(&[name]),
                0,
                body,
            ))
        })
    }

    #[inline]
    pub(crate) fn trampoline(&self) -> (Data<Unit>, Data<Context>) {
        *self.units.trampoline.get_or_init(|| {
            let source = SourceFile::without_text(b"", true);
            // The frame stands as if it had run the first, so a result lands in register 1.
            let ops = Box::new([Op::Halt { dst: 1 }; 2]);
            let body = Body { ops, lines: Box::new([0; 2]), registers: 2, ..Body::default() };
            let code = Code::new(CodeKind::Script, sym!(""), Arc::new(source), 0, body);
            (self.unit(&code), self.new_context(Context::new(Default::default(), crate::Visibility::Public)))
        })
    }

    #[inline]
    pub(crate) fn literal(&self, unit: &Unit, index: usize) -> Value {
        unit.literals[index].get().value().if_set().unwrap_or_else(|| {
            let value = match &unit.body().literals[index] {
                &Literal::Float(number) => self.float(number),
                Literal::Integer { negative, digits } => {
                    self.big(BigInt::from_slice(if *negative { Sign::Minus } else { Sign::Plus }, digits))
                }
                Literal::String { bytes, encoding } => {
                    let string = self.interned_string(bytes, *encoding);
                    string.validity();
                    string.value()
                }
            };
            unit.literals[index].set(self.tenure(value));
            value
        })
    }
}

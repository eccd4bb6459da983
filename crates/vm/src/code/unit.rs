//! One heap's instance of shared code: its inline caches and literals.

use super::{CallCache, ConstantCache, EntryPoints, IvarCache, SeenShapes, Target, Traps};
use crate::base::{Shape, Value};
use crate::gc::{Heap, Payload, Tenured, Trace, Tracer};
use num_bigint::{BigInt, Sign};
use rutile_compiler::code::{Body, CallSite, KeywordRest, Literal, Params};
use rutile_compiler::op::BlockUse;
use rutile_compiler::{Code, Op};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

pub struct Unit {
    /// Those of the shared code, or else the copy in `traps`.
    pub(crate) ops: Cell<*const Op>,
    pub(crate) registers: usize,
    /// The registers that start out initialised: `self` and the locals.
    pub(crate) locals: usize,
    /// The number of parameters if all are required and positional, else `usize::MAX`.
    pub(crate) plain_params: usize,
    /// For a method, the numbers of arguments that only need copying, with the rest of its parameters left unset.
    direct_counts: Range<u16>,
    /// How many registers the parameters fill.
    pub(crate) params: usize,
    pub(crate) spreads: bool,
    pub(crate) is_builtin: bool,
    /// Whether it may run or pass on its method's block.
    pub(crate) uses_block: bool,
    pub(crate) is_core_iterator: bool,
    pub(crate) entry_points: EntryPoints,
    /// Bits of `note`, for each instruction.
    pub(crate) notes: Box<[Cell<u8>]>,
    pub(crate) ivar_shapes: Box<[SeenShapes]>,
    pub(crate) calls: Box<[CallCache]>,
    pub(crate) ivars: Box<[Cell<IvarCache>]>,
    pub(crate) constants: Box<[ConstantCache]>,
    pub(crate) literals: Box<[Cell<Tenured>]>,
    pub(crate) once: Box<[Cell<Tenured>]>,
    pub(super) traps: Traps,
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
    body.ops
        .iter()
        .any(|op| matches!(op.block_use(), BlockUse::Yields | BlockUse::TestsBlock | BlockUse::ForwardsBlock))
}

fn direct_counts(params: &Params) -> Range<u16> {
    let collects = params.rest || params.keyword_rest == KeywordRest::Collect;
    let is_direct = !collects && params.post == 0 && !params.keywords.iter().any(|keyword| keyword.required);
    if is_direct { params.required..params.required + params.optional + 1 } else { 0..0 }
}

impl Unit {
    pub(super) fn new(code: &Arc<Code>, entry_points: EntryPoints) -> Self {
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
            is_megamorphic: Cell::new(false),
            seen: Cell::new(0),
            block: Cell::new(None),
        };
        let ivar_cache = IvarCache { shape: Shape::INVALID, next: Shape::INVALID, slot: 0 };
        Self {
            ops: Cell::new(body.ops.as_ptr()),
            registers: usize::from(body.registers).max(body.locals.len() + 1),
            locals: body.locals.len() + 1,
            plain_params: if params.registers() == required { required } else { usize::MAX },
            direct_counts: direct_counts(params),
            params: params.registers(),
            spreads: params.spreads,
            is_builtin: code.source.builtin,
            uses_block: uses_block(body),
            is_core_iterator: code.source.builtin && uses_block(body),
            entry_points,
            notes: vec![Cell::new(0); body.ops.len()].into(),
            ivar_shapes: (0..body.ivar_sites).map(|_| SeenShapes([const { Cell::new(Shape::INVALID) }; _])).collect(),
            calls: body.sites.iter().map(call_cache).collect(),
            ivars: (0..body.ivar_sites).map(|_| Cell::new(ivar_cache)).collect(),
            constants: (0..body.constant_sites).map(|_| ConstantCache::default()).collect(),
            literals: unset(body.literals.len()),
            once: unset(usize::from(body.once_slots)),
            traps: Traps::default(),
            body: body.into(),
            code: code.clone(),
        }
    }

    #[inline(always)]
    pub(crate) fn takes_directly(&self, count: usize) -> bool {
        (self.direct_counts.start.into()..self.direct_counts.end.into()).contains(&count)
    }

    #[inline(always)]
    pub(crate) fn body(&self) -> &Body {
        // SAFETY: the unit keeps its code alive.
        unsafe { self.body.as_ref() }
    }

    /// The index of the instruction that a frame with this `pc` is running; `None` before the first.
    #[inline]
    pub(crate) fn position(&self, pc: *const Op) -> Option<usize> {
        // A backtrace or a continuation may be from before the unit had a copy of its own.
        let shared = &self.body().ops;
        let offset = Some((pc as usize).wrapping_sub(shared.as_ptr() as usize))
            .filter(|&offset| offset <= size_of_val(&**shared));
        (offset.unwrap_or_else(|| pc as usize - self.ops.get() as usize) / size_of::<Op>()).checked_sub(1)
    }

    #[inline]
    pub(crate) fn literal(&self, heap: &Heap, index: usize) -> Value {
        self.literals[index].get().value().if_set().unwrap_or_else(|| {
            let value = match &self.body().literals[index] {
                &Literal::Float(number) => heap.float(number),
                Literal::Integer { negative, digits } => {
                    heap.big(BigInt::from_slice(if *negative { Sign::Minus } else { Sign::Plus }, digits))
                }
                Literal::String { bytes, encoding } => {
                    let string = heap.interned_string(bytes, *encoding);
                    string.validity();
                    string.value()
                }
            };
            self.literals[index].set(heap.tenure(value));
            value
        })
    }

    pub(crate) fn line(&self, pc: *const Op) -> i32 {
        self.position(pc).map_or(self.code.line, |position| self.body().lines[position])
    }
}

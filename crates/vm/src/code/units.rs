//! A heap's units, by the code that each runs.

use super::{CallCache, Context, EntryPoints, Function, Listening, MachineCode, Unit};
use crate::base::ClassId;
use crate::class::Visibility;
use crate::gc::{Data, Heap, Tracer, is_marked};
use hashbrown::HashMap;
use rutile_compiler::code::{BlockArg, Body, CallSite, CallStyle, CodeKind, SourceFile};
use rutile_compiler::{Code, Op, Sym, sym};
use std::cell::{OnceCell, RefCell};
use std::sync::{Arc, LazyLock};

/// A frame starts past the first `Halt`, as if waiting in it. A result then lands in register 1, and the second runs.
static TRAMPOLINE: LazyLock<Arc<Code>> = LazyLock::new(|| {
    let ops = Box::new([Op::Halt { dst: 1 }; 2]);
    let body = Body { ops, lines: Box::new([0; 2]), registers: 2, ..Body::default() };
    Code::new(CodeKind::Script, sym!(""), Arc::new(SourceFile::without_text(b"", true)), 0, body)
});

/// Weak: a major collection drops the units that no frame, Proc or method refers to.
pub(crate) struct Units {
    by_code: RefCell<HashMap<*const Code, Data<Unit>>>,
    /// For each `&:name`, a unit that never runs but whose one site caches that call.
    symbol_callers: RefCell<HashMap<Sym, Data<Unit>>>,
    /// The code and context of boundary and base frames.
    trampoline: OnceCell<(Data<Unit>, Data<Context>)>,
    /// What a call from compiled code runs if its callee has none. In place of links it gets the address of these units.
    uncompiled: Function,
    /// Under stress, every unit is warm at once.
    is_stressed: bool,
    pub listening: Listening,
}

impl Units {
    pub fn new(uncompiled: Function) -> Self {
        let (by_code, symbol_callers, trampoline, listening) = Default::default();
        Self { by_code, symbol_callers, trampoline, uncompiled, is_stressed: false, listening }
    }

    pub fn stress(&mut self) {
        self.is_stressed = true;
        self.all().iter().for_each(|unit| unit.peek().entry_points.warm_up());
    }

    fn entry_points(&self) -> EntryPoints {
        let uncompiled = MachineCode { function: self.uncompiled, links: std::ptr::from_ref(self).cast() };
        EntryPoints::new(uncompiled, self.is_stressed)
    }

    pub(crate) fn existing(&self, code: &Arc<Code>) -> Option<Data<Unit>> {
        self.by_code.borrow().get(&Arc::as_ptr(code)).copied()
    }

    pub(crate) fn of(&self, heap: &Heap, code: &Arc<Code>) -> Data<Unit> {
        self.existing(code).unwrap_or_else(|| {
            let unit = heap.new_data(ClassId::INTERNAL, Unit::new(code, self.entry_points()));
            unit.peek().lay_traps(self.listening.in_code(code));
            heap.tenure(unit.value());
            heap.adopt_symbols_of(&code.source);
            self.by_code.borrow_mut().insert(Arc::as_ptr(code), unit);
            unit
        })
    }

    #[cold]
    pub(crate) fn link_block(&self, heap: &Heap, parent: &Unit, cache: &CallCache) -> Option<Data<Unit>> {
        let BlockArg::Literal(child) = cache.site().block else { return None };
        cache.block.set(Some(self.of(heap, &parent.body().children[child as usize])));
        cache.block.get()
    }

    #[inline]
    pub(crate) fn caller_of(&self, heap: &Heap, name: Sym) -> Data<Unit> {
        *self.symbol_callers.borrow_mut().entry(name).or_insert_with(|| {
            let body = Body { sites: Box::new([CallSite::plain(name, CallStyle::Explicit, 0)]), ..Body::default() };
            self.of(heap, &Code::new(CodeKind::Script, name, TRAMPOLINE.source.naming(&[name]), 0, body))
        })
    }

    #[inline]
    pub(crate) fn trampoline(&self, heap: &Heap) -> (Data<Unit>, Data<Context>) {
        *self.trampoline.get_or_init(|| {
            (self.of(heap, &TRAMPOLINE), heap.new_context(Context::new(Default::default(), Visibility::Public)))
        })
    }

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

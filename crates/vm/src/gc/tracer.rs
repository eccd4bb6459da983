//! Marking: the work list of one collection.

use super::{Data, mark_cell, prefetch};
use crate::base::{ClassId, Value};
use fixedbitset::FixedBitSet;
use hashbrown::HashSet;
use rutile_compiler::Sym;
use rutile_compiler::code::SourceFile;
use std::sync::Arc;

/// The default is for a minor collection, which traces no classes and no Symbols.
#[derive(Default)]
pub struct Tracer {
    pub(crate) pending: Vec<Value>,
    /// Each with the index to go on from. `None` unless the list is being drained, which gets back to them.
    pub(crate) long_arrays: Option<Vec<(Value, usize)>>,
    marked_classes: Vec<bool>,
    pub(crate) pending_classes: Vec<ClassId>,
    marked_symbols: FixedBitSet,
    /// The evaluated sources whose Symbols are marked.
    pub(crate) marked_sources: HashSet<*const SourceFile>,
    /// The lexical scope whose classes were marked last. A class's methods mostly share one.
    pub(crate) last_lexical: usize,
    /// Bytes reached, outside memory included.
    pub(crate) bytes: usize,
    /// It marks nothing, and only lists in `pending` the cells that it is shown.
    is_listing: bool,
}

impl Tracer {
    pub(crate) fn major(classes: usize) -> Self {
        let marked_symbols = FixedBitSet::with_capacity(Sym::id_limit());
        Self { marked_classes: vec![false; classes], marked_symbols, ..Self::default() }
    }

    /// Whether it only lists what one object refers to, and marks nothing.
    pub fn is_listing(&self) -> bool {
        self.is_listing
    }

    pub(crate) fn listing() -> Self {
        Self { is_listing: true, ..Self::default() }
    }

    #[inline]
    pub(crate) fn mark_data<T>(&mut self, data: impl Into<Option<Data<T>>>) {
        self.mark_value(data.into().into());
    }

    #[inline(always)]
    pub(crate) fn mark_value(&mut self, value: Value) {
        if value.is_heap() {
            if let Some(size) = if self.is_listing { Some(0) } else { mark_cell(value) } {
                self.bytes += size;
                prefetch(value);
                self.pending.push(value);
            }
        } else if let Some(name) = value.as_sym()
            && self.is_major()
        {
            self.marked_symbols.grow_and_insert(name.id() as usize);
        }
    }

    pub(crate) fn mark_symbols_of(&mut self, source: &Arc<SourceFile>) {
        if let Some(symbols) = &source.symbols
            && self.is_major()
            && self.marked_sources.insert(Arc::as_ptr(source))
        {
            symbols.lock().iter().for_each(|name| self.mark_value(name.into()));
        }
    }

    pub(crate) fn has_marked_symbol(&self, name: Sym) -> bool {
        self.marked_symbols.contains(name.id() as usize)
    }

    pub(crate) fn marked_symbols(&self) -> impl Iterator<Item = Sym> {
        self.marked_symbols.ones().map(|id| Sym::from_id(id as u32))
    }

    #[inline]
    pub(crate) fn mark_all(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.mark_value(value));
    }

    #[inline]
    pub(crate) fn mark_class(&mut self, class: ClassId) {
        if let Some(marked @ false) = self.marked_classes.get_mut(class.index()) {
            *marked = true;
            self.pending_classes.push(class);
        }
    }

    #[inline]
    pub fn is_major(&self) -> bool {
        !self.marked_classes.is_empty()
    }

    pub(crate) fn has_marked_class(&self, class: ClassId) -> bool {
        self.marked_classes[class.index()]
    }

    #[inline]
    pub fn count(&mut self, bytes: usize) {
        self.bytes += bytes;
    }
}

//! Which Symbols a heap keeps alive.
//!
//! Invariant: each Symbol that the heap can reach is pinned, held by the heap, borrowed from a region that it holds, or
//! inherited from the heap that started it. So whatever brings one in (text, evaluated code, a message) holds it here, and
//! a major collection lets go of those that it has not marked.

use super::{Heap, Tracer};
use crate::base::Value;
use hashbrown::HashSet;
use rutile_compiler::code::SourceFile;
use rutile_compiler::{Encoding, Sym, SymbolSet};
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

/// About what a Symbol takes in the process's table and in a heap's set, besides its text.
const OVERHEAD: usize = 128;

/// The Symbols that a heap starts with, which its seed may name at any time.
pub(crate) type Inheritance = Arc<[Arc<SymbolSet>]>;

#[derive(Default)]
struct Holdings {
    set: SymbolSet,
    borrowed: Vec<Arc<SymbolSet>>,
    /// For new heaps, until `set` changes.
    bequest: OnceCell<Inheritance>,
    /// The evaluated sources whose Symbols are all in `set`. A unit keeps each alive until the next major collection.
    sources: HashSet<*const SourceFile>,
}

#[derive(Default)]
pub(crate) struct Symbols {
    held: RefCell<Holdings>,
    pub inherited: Inheritance,
}

impl Symbols {
    pub fn bequest(&self) -> Inheritance {
        let held = self.held.borrow();
        let make = || {
            self.inherited.iter().chain(&held.borrowed).cloned().chain([Arc::new(held.set.iter().collect())]).collect()
        };
        held.bequest.get_or_init(make).clone()
    }

    /// Whether this heap may use it.
    pub fn has(&self, name: Sym) -> bool {
        let held = self.held.borrow();
        self.is_lasting(name) || held.set.contains(name) || held.borrowed.iter().any(|set| set.contains(name))
    }

    pub fn borrow(&self, symbols: &Arc<SymbolSet>) {
        if !symbols.is_empty() {
            let held = &mut *self.held.borrow_mut();
            held.borrowed.push(symbols.clone());
            held.bequest.take();
        }
    }

    /// For a major collection. The heap goes on to hold those that it has marked.
    pub fn give_back(&mut self, symbols: &Arc<SymbolSet>, tracer: &Tracer) {
        if !symbols.is_empty() {
            let held = self.held.get_mut();
            held.set.extend(symbols.iter().filter(|&name| tracer.has_marked_symbol(name)));
            held.borrowed.retain(|set| !Arc::ptr_eq(set, symbols));
            held.bequest.take();
        }
    }

    /// Whether it lives as long as the heap does.
    pub fn is_lasting(&self, name: Sym) -> bool {
        name.is_pinned() || self.inherited.iter().any(|set| set.contains(name))
    }

    /// For a major collection. Gives the size of what is left.
    pub fn release_unmarked(&mut self, tracer: &Tracer) -> usize {
        let held = self.held.get_mut();
        let before = held.set.len();
        held.set.retain(|name| tracer.has_marked_symbol(name) && !name.is_pinned());
        held.sources.retain(|source| tracer.marked_sources.contains(source));
        if held.set.len() < before {
            held.bequest.take();
        }
        held.set.iter().map(weight).sum()
    }
}

fn weight(name: Sym) -> usize {
    OVERHEAD + name.bytes().len()
}

impl Heap {
    /// The Symbol for text that is known only at run time. It is rooted, and freed once nothing refers to it.
    pub fn intern(&self, bytes: &[u8], encoding: Encoding) -> Sym {
        self.hold(|set| set.intern(bytes, encoding))
    }

    pub fn intern_text(&self, text: &str) -> Sym {
        self.intern(text.as_bytes(), Encoding::UTF_8)
    }

    /// The Symbol for this text, if this heap has it already.
    pub fn existing_symbol(&self, bytes: &[u8], encoding: Encoding) -> Option<Sym> {
        let mut found = SymbolSet::default();
        Some(found.intern(bytes, encoding))
            .filter(|&name| self.symbols.has(name))
            .inspect(|&name| _ = self.root(name.into()))
    }

    /// The Symbol with this id, if this heap may use it.
    pub fn known_symbol(&self, id: u32) -> Option<Sym> {
        Some(Sym::from_id(id)).filter(|&name| (id as usize) < Sym::id_limit() && self.symbols.has(name))
    }

    /// Takes in Symbols that something else holds for now, such as a message.
    #[inline]
    pub fn adopt_symbols(&self, symbols: &SymbolSet) {
        for name in symbols.iter() {
            self.hold(|set| {
                set.insert(name);
                name
            });
        }
    }

    /// For the source of a new unit.
    pub(crate) fn adopt_symbols_of(&self, source: &Arc<SourceFile>) {
        let Some(symbols) = &source.symbols else { return };
        if self.symbols.held.borrow_mut().sources.insert(Arc::as_ptr(source)) {
            self.adopt_symbols(&symbols.lock());
        }
    }

    fn hold(&self, add: impl FnOnce(&mut SymbolSet) -> Sym) -> Sym {
        let held = &mut *self.symbols.held.borrow_mut();
        let before = held.set.len();
        let name = add(&mut held.set);
        if held.set.len() > before {
            held.bequest.take();
            self.count_tenured(weight(name));
        }
        self.root(name.into());
        name
    }

    /// Every Symbol that this heap may use.
    pub fn all_symbols(&self) -> Vec<Value> {
        let held = self.symbols.held.borrow();
        let sets = self.symbols.inherited.iter().chain(&held.borrowed).map(|set| &**set).chain([&held.set]);
        let mut all: Vec<Sym> = Sym::pinned().chain(sets.flat_map(SymbolSet::iter)).collect();
        all.sort_unstable();
        all.dedup();
        all.into_iter().map(|name| self.root(name.into())).collect()
    }
}

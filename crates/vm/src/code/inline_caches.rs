//! What one instruction remembers of its last runs.

use super::{Context, Unit, seen};
use crate::base::{ClassId, Shape, Value};
use crate::class::ErasedFn;
use crate::gc::Data;
use rutile_compiler::code::CallSite;
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

/// A site that has seen more classes than this looks the rest up in the heap's table each time.
const MAX_TARGETS: usize = 8;

/// How a call site reaches the method that it has found.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Route {
    /// Ruby code that takes the site's arguments as they are.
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
    pub native: Option<ErasedFn>,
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
    pub(super) site: NonNull<CallSite>,
    pub positional: u16,
    /// Whether the site passes no splat and no keywords.
    pub is_plain: bool,
    /// It has met more classes than it lists, and so finds each in the heap's table, which is quicker than a scan.
    pub is_megamorphic: Cell<bool>,
    /// Bits of `seen`.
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

    pub fn is_empty(&self) -> bool {
        self.first.get().context.is_none()
    }

    pub fn targets(&self) -> SmallVec<[Target; 2]> {
        let (first, others) = (self.first.get(), self.others.borrow());
        let is_repeated = self.is_megamorphic.get() && others.iter().any(|other| other.class == first.class);
        (!self.is_empty() && !is_repeated).then_some(first).into_iter().chain(others.iter().copied()).collect()
    }

    pub fn retain(&self, mut keeps: impl FnMut(&Target) -> bool) {
        self.others.borrow_mut().retain(&mut keeps);
        if !self.is_empty() && !keeps(&self.first.get()) {
            let other = self.others.borrow_mut().pop();
            other.map_or_else(|| self.clear(), |other| self.first.set(other));
        }
    }

    pub fn clear(&self) {
        self.first.set(Target::EMPTY);
        self.others.borrow_mut().clear();
        self.is_megamorphic.set(false);
    }

    /// Brings a known target to the front.
    #[inline]
    pub(crate) fn promote(&self, matches: impl Fn(&Target) -> bool) -> bool {
        if self.is_megamorphic.get() {
            return false;
        }
        let mut others = self.others.borrow_mut();
        others.iter_mut().find(|target| matches(target)).map(|target| *target = self.first.replace(*target)).is_some()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.is_megamorphic.get() || self.others.borrow().len() == MAX_TARGETS - 1
    }

    pub(crate) fn add(&self, target: Target) {
        let (previous, mut others) = (self.first.replace(target), self.others.borrow_mut());
        if previous.class != ClassId::NONE && others.len() < MAX_TARGETS - 1 {
            // Most sites that meet a second class meet no third.
            if others.is_empty() {
                others.reserve_exact(1);
            }
            others.push(previous);
        }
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

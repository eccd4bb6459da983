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

    /// Brings a known target to the front.
    #[inline]
    pub(crate) fn promote(&self, matches: impl Fn(&Target) -> bool) -> bool {
        let mut others = self.others.borrow_mut();
        others.iter_mut().find(|target| matches(target)).map(|target| *target = self.first.replace(*target)).is_some()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.others.borrow().len() == MAX_TARGETS - 1
    }

    pub(crate) fn add(&self, target: Target) {
        let (previous, mut others) = (self.first.replace(target), self.others.borrow_mut());
        if previous.class != ClassId::NONE && others.len() < MAX_TARGETS - 1 {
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

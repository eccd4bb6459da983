//! Lexical scope: the classes and refinements that surround some code. It is heap-free.

use crate::base::{ClassId, serial};
use crate::gc::{Trace, Tracer};
use rutile_compiler::Sym;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Set for the name of each method of any refinement in the process, and so for some others.
static REFINED_NAMES: [AtomicBool; 1024] = [const { AtomicBool::new(false) }; _];

fn refined_flag(name: Sym) -> &'static AtomicBool {
    &REFINED_NAMES[name.id() as usize % REFINED_NAMES.len()]
}

/// The default is the top level.
#[derive(Clone, Default)]
pub struct Lexical(Option<Arc<Level>>);

struct Level {
    class: ClassId,
    /// Receives `def`, but is skipped by constants and class variables, as under `class_eval { }`.
    is_transparent: bool,
    /// Under `instance_eval` of a string, the receiver's class. Its constants come before those further out.
    receiver_class: Option<ClassId>,
    outer: Lexical,
    /// Modules of kind `Refinement`, the most recently activated first.
    refinements: Arc<[ClassId]>,
    constant_key: u64,
}

impl Lexical {
    /// The scope of a class body.
    pub fn nest(&self, class: ClassId) -> Self {
        self.push(class, false, self.shared_refinements(), serial())
    }

    /// The scope of a string under `instance_eval`.
    pub fn nest_in_object(&self, singleton: ClassId, class: ClassId) -> Self {
        let mut nested = self.nest(singleton);
        nested.0.iter_mut().filter_map(Arc::get_mut).for_each(|level| level.receiver_class = Some(class));
        nested
    }

    /// The scope of a block under `class_eval` or `instance_eval`.
    pub fn with_definee(&self, class: ClassId) -> Self {
        self.push(class, true, self.shared_refinements(), self.constant_key())
    }

    /// False if every scope finds the same methods under this name.
    #[inline]
    pub fn may_refine(name: Sym) -> bool {
        refined_flag(name).load(Relaxed)
    }

    pub(super) fn note_refined(name: Sym) {
        refined_flag(name).store(true, Relaxed);
    }

    /// The scope after `using`. Later entries of `refinements` win.
    pub fn with_refinements(&self, refinements: &[ClassId]) -> Self {
        let fresh = refinements.iter().rev().filter(|refinement| !self.refinements().contains(refinement));
        self.push(self.definee(), true, fresh.chain(self.refinements()).copied().collect(), self.constant_key())
    }

    /// The scope that a method of `original` has in `copy`, whose constants and class variables it then uses.
    pub(super) fn moved(&self, original: ClassId, copy: ClassId) -> Self {
        let levels: Vec<&Level> = self.levels().collect();
        let Some(outermost) = levels.iter().rposition(|level| level.class == original) else { return self.clone() };
        let base = levels[outermost].outer.push(copy, false, levels[outermost].refinements.clone(), serial());
        levels[..outermost].iter().rev().fold(base, |outer, level| {
            let class = if level.class == original { copy } else { level.class };
            let constant_key = if level.is_transparent { outer.constant_key() } else { serial() };
            Self(Some(Arc::new(Level {
                class,
                outer,
                constant_key,
                refinements: level.refinements.clone(),
                ..**level
            })))
        })
    }

    fn push(&self, class: ClassId, is_transparent: bool, refinements: Arc<[ClassId]>, constant_key: u64) -> Self {
        Self(Some(Arc::new(Level {
            class,
            is_transparent,
            receiver_class: None,
            outer: self.clone(),
            refinements,
            constant_key,
        })))
    }

    fn shared_refinements(&self) -> Arc<[ClassId]> {
        self.0.as_ref().map(|level| level.refinements.clone()).unwrap_or_default()
    }

    fn levels(&self) -> impl Iterator<Item = &Level> {
        std::iter::successors(self.0.as_deref(), |level| level.outer.0.as_deref())
    }

    /// Where `def` puts a method.
    pub fn definee(&self) -> ClassId {
        self.0.as_ref().map_or(ClassId::OBJECT, |level| level.class)
    }

    /// `Module.nesting`.
    pub fn nesting(&self) -> impl Iterator<Item = ClassId> {
        self.levels().filter(|level| !level.is_transparent).map(|level| level.class)
    }

    /// The same, without the levels that `instance_eval` adds.
    pub fn class_bodies(&self) -> impl Iterator<Item = ClassId> {
        self.levels().filter(|level| !level.is_transparent && level.receiver_class.is_none()).map(|level| level.class)
    }

    /// The classes whose own constants are tried first, in order.
    pub(super) fn constant_scopes(&self) -> impl Iterator<Item = ClassId> {
        let opaque = self.levels().filter(|level| !level.is_transparent);
        opaque.flat_map(|level| std::iter::once(level.class).chain(level.receiver_class))
    }

    /// Where `NAME = value` puts a constant.
    pub fn constant_base(&self) -> ClassId {
        self.nesting().next().unwrap_or(ClassId::OBJECT)
    }

    pub fn refinements(&self) -> &[ClassId] {
        self.0.as_ref().map_or(&[], |level| &level.refinements)
    }

    /// Equal for scopes that resolve constants alike, and never 0.
    pub(crate) fn constant_key(&self) -> u64 {
        self.0.as_ref().map_or(u64::MAX, |level| level.constant_key)
    }

    /// Every class that it names.
    pub fn classes(&self) -> impl Iterator<Item = ClassId> {
        self.levels().map(|level| level.class).chain(self.refinements().iter().copied())
    }
}

impl Trace for Lexical {
    fn trace(&self, tracer: &mut Tracer) {
        let address = self.0.as_ref().map_or(0, |level| Arc::as_ptr(level).addr());
        if tracer.is_major() && std::mem::replace(&mut tracer.last_lexical, address) != address {
            self.classes().for_each(|class| tracer.mark_class(class));
        }
    }
}

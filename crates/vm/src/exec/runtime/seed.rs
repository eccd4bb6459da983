//! What one heap hands to a new one: shared definitions, and a source of the values that they name.

use super::GlobalTable;
use crate::base::{ClassId, Value};
use crate::class::DefinitionTable;
use crate::code::FastPaths;
use crate::exec::Vm;
use crate::gc::{Inheritance, Tenured};
use hashbrown::HashSet;
use rutile_compiler::{Code, Sym, sym};
use std::rc::Rc;
use std::sync::Arc;

/// Everything that has been defined so far. Taking and sharing it copies nothing.
#[derive(Clone)]
pub struct Definitions {
    classes: DefinitionTable,
    globals: GlobalTable,
    traced_globals: HashSet<Sym>,
    fast_paths: FastPaths,
    /// Keeps every name in these, and in any image that is made before the heap next changes.
    symbols: Inheritance,
}

/// Makes a new heap's values on first touch, without running Ruby. An `Err` says why one is missing.
pub trait Seed {
    fn constant(&self, vm: &Vm, class: ClassId, name: Sym) -> Result<Value, String>;
    /// Whether `constant` would give an `Err`.
    fn lacks_constant(&self, class: ClassId, name: Sym) -> bool;
    fn class_ivars(&self, vm: &Vm, class: ClassId) -> Vec<(Sym, Value)>;
    fn class_variables(&self, vm: &Vm, class: ClassId) -> Vec<(Sym, Value)>;
    fn has_main_ivars(&self) -> bool;
    fn main_ivars(&self, vm: &Vm) -> Vec<(Sym, Value)>;
    /// That of the class, or else of `main`, if it had one.
    fn object_id(&self, class: Option<ClassId>) -> Option<i64>;
    fn global_names(&self) -> Vec<Sym>;
    fn global(&self, vm: &Vm, name: Sym) -> Option<Value>;
    fn closure(&self, vm: &Vm, id: u64) -> Result<Value, String>;
    fn attached(&self, vm: &Vm, singleton: ClassId) -> Option<Value>;
    /// Every value that it has made and may give again.
    fn each_kept(&self, visit: &mut dyn FnMut(Tenured));
}

impl Vm {
    pub fn definitions(&self) -> Definitions {
        Definitions {
            classes: self.classes.definitions.clone(),
            globals: self.globals.table.clone(),
            traced_globals: self.globals.traced.clone(),
            fast_paths: self.caches.fast_paths.clone(),
            symbols: self.heap.symbols.bequest(),
        }
    }

    pub(crate) fn adopt_definitions(&mut self, definitions: Definitions, seed: Rc<dyn Seed>) {
        self.classes.permanent = definitions.classes.clone();
        self.classes.definitions = definitions.classes;
        self.classes.is_seeded = true;
        self.seed = Some(seed);
        self.globals.table = definitions.globals;
        self.globals.traced = definitions.traced_globals;
        self.caches.fast_paths = definitions.fast_paths;
        self.heap.symbols.inherited = definitions.symbols;
    }

    #[inline]
    pub(crate) fn seed_class_ivars(&self, class: ClassId, object: Value) {
        let Some(seed) = &self.seed else { return };
        if std::mem::take(&mut self.classes.state(self, class).awaits_seed) {
            for (name, value) in seed.class_variables(self, class) {
                self.classes.state(self, class).variables.insert(name, self.tenure(value));
            }
            seed.class_ivars(self, class).into_iter().for_each(|(name, value)| self.init_ivar(object, name, value));
        }
    }

    /// `main` gets its variables from the seed at first touch. Until then it has a shape of its own, so that no inline cache
    /// can answer a read without asking the seed.
    pub(crate) fn defer_main_ivars(&self) {
        if self.seed.as_ref().is_some_and(|seed| seed.has_main_ivars()) {
            self.init_ivar(self.main, sym!("is_seeded"), Value::TRUE);
            self.main_awaits_seed.set(true);
        }
    }

    /// Gives `main` its variables, if `object` is `main` and lacks them. True if it did so.
    #[inline]
    pub(crate) fn seed_main_ivars(&self, object: Value) -> bool {
        let is_due = object == self.main && self.main_awaits_seed.take();
        if let (true, Some(seed)) = (is_due, &self.seed) {
            seed.main_ivars(self).into_iter().for_each(|(name, value)| self.init_ivar(object, name, value));
        }
        is_due
    }

    /// Whether the class has a constant of this name whose value could not come to this heap.
    pub fn is_unset_constant(&self, class: ClassId, name: Sym) -> bool {
        self.seed().is_some_and(|seed| seed.lacks_constant(class, name))
            && matches!(self.own_constant(class, name), Some(Err(_)))
    }

    /// False for the main heap.
    pub fn is_seeded(&self) -> bool {
        self.classes.is_seeded
    }

    /// Whether this heap has caches for the code, or for any inside it.
    pub fn has_run(&self, code: &Arc<Code>) -> bool {
        self.caches.units.existing(code).is_some() || code.body().children.iter().any(|child| self.has_run(child))
    }

    pub(crate) fn seed(&self) -> Option<&dyn Seed> {
        self.seed.as_deref()
    }

    /// Whether this heap has read or written any variable of the class.
    pub fn has_touched(&self, class: ClassId) -> bool {
        !self.classes.is_seeded
            || self.classes.existing_value(class).is_some() && !self.classes.state(self, class).awaits_seed
    }

    /// Marks a stand-in for what could not come to this heap.
    pub fn mark_left_behind(&self, stand_in: Value) {
        self.init_ivar(stand_in, sym!("is_left_behind"), Value::TRUE);
    }

    pub fn is_left_behind(&self, object: Value) -> bool {
        self.ivar(object, sym!("is_left_behind")).is_truthy()
    }

    /// What to add to the message that says that `object` is closed, dead or unusable.
    pub fn heap_note(&self, object: Value) -> &'static str {
        if self.is_left_behind(object) {
            " (it belongs to another heap; make one for this heap with Rutile.on_new_heap)"
        } else {
            ""
        }
    }
}

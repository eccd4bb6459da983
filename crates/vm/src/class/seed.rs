//! What one heap hands to a new one: shared definitions, and a source of the values that they name.

use super::class_variables::ClassVariable;
use super::state::DefinitionTable;
use super::{ClassId, FastPaths};
use crate::globals::GlobalTable;
use crate::heap::flags;
use crate::object::symbol::Inheritance;
use crate::{Sym, Tracer, Value, Vm};
use std::any::Any;
use std::rc::Rc;

/// Everything that has been defined so far. Taking and sharing it copies nothing.
#[derive(Clone)]
pub struct Definitions {
    classes: DefinitionTable,
    globals: GlobalTable,
    fast_paths: FastPaths,
    /// Keeps every name in these, and in any image that is made before the heap next changes.
    symbols: Inheritance,
}

/// Makes a new heap's values on first touch, without running Ruby. An `Err` says why one is missing.
pub trait Seed {
    fn constant(&self, vm: &Vm, class: ClassId, name: Sym) -> Result<Value, String>;
    fn class_ivars(&self, vm: &Vm, class: ClassId) -> Vec<(Sym, Value)>;
    fn class_variables(&self, vm: &Vm, class: ClassId) -> Vec<(Sym, Value)>;
    fn closure(&self, vm: &Vm, id: u64) -> Result<Value, String>;
    fn attached(&self, vm: &Vm, singleton: ClassId) -> Option<Value>;
    /// Called by major collections only, so what the seed keeps must go through `Vm::keep`.
    fn trace(&self, tracer: &mut Tracer);
}

impl Vm {
    pub fn definitions(&self) -> Definitions {
        Definitions {
            classes: self.classes.definitions.clone(),
            globals: self.globals.table.clone(),
            fast_paths: self.fast_paths.clone(),
            symbols: self.symbols.bequest(),
        }
    }

    pub(crate) fn adopt_definitions(&mut self, definitions: Definitions, seed: Rc<dyn Seed>) {
        self.classes.permanent = definitions.classes.clone();
        self.classes.definitions = definitions.classes;
        self.classes.seed = Some(seed);
        self.globals.table = definitions.globals;
        self.fast_paths = definitions.fast_paths;
        self.symbols.inherited = definitions.symbols;
    }

    /// The write barrier for a value that a `Seed` keeps.
    pub fn keep(&self, value: Value) {
        self.tenure(value);
    }

    #[inline]
    pub(crate) fn seed_class_ivars(&self, class: ClassId, object: Value) {
        let Some(seed) = &self.classes.seed else { return };
        if std::mem::take(&mut self.class_state(class).awaits_seed) {
            for (name, value) in seed.class_variables(self, class) {
                self.tenure(value);
                self.class_state(class).variables.insert(name, ClassVariable { value, from_body: value });
            }
            seed.class_ivars(self, class).into_iter().for_each(|(name, value)| self.init_ivar(object, name, value));
        }
    }

    /// Whether this heap has read or written any variable of the class.
    pub fn has_touched(&self, class: ClassId) -> bool {
        !self.class_state(class).awaits_seed
    }

    /// The image of this heap that was last stored, if nothing in it has changed since.
    pub fn image(&self) -> Option<Rc<dyn Any>> {
        self.image.borrow().clone()
    }

    pub fn store_image(&self, image: Rc<dyn Any>) {
        self.image.replace(Some(image));
    }

    /// Makes the next change to `object` discard the stored image.
    pub fn watch_for_image(&self, object: Value) {
        object.header().set(flags::IMAGED, true);
    }

    pub fn is_watched_for_image(&self, object: Value) -> bool {
        object.is_heap() && object.header().has(flags::IMAGED)
    }

    pub fn discard_image(&self) {
        self.image.take();
    }

    #[cold]
    pub(crate) fn discard_image_of(&self, object: Value) {
        object.header().set(flags::IMAGED, false);
        self.discard_image();
    }
}

//! Which constant names an object, so that a frozen one keeps its identity on its way to another heap.

use super::ClassId;
use crate::process::process;
use crate::{Sym, Value, Vm};

#[derive(Clone, Copy)]
pub struct ConstantName {
    pub holder: ClassId,
    pub name: Sym,
    /// Equal in two heaps if one inherited the object, frozen, from the other, or both did from a third.
    pub origin: u64,
}

impl ConstantName {
    pub(super) fn new(holder: ClassId, name: Sym) -> Self {
        Self { holder, name, origin: process().serial() }
    }
}

impl Vm {
    /// The first constant that was given `object`, if it holds it still.
    #[inline]
    pub fn constant_naming(&self, object: Value) -> Option<ConstantName> {
        let known = self.classes.constant_names.borrow().get(&object).copied()?;
        self.find_class_def(known.holder)?;
        (self.own_constant(known.holder, known.name)? == Ok(object)).then_some(known)
    }

    pub fn set_constant_naming(&self, object: Value, name: ConstantName) {
        self.tenure(object);
        self.classes.constant_names.borrow_mut().insert(object, name);
    }

    /// For a value that has come from the seed, which has named it already if it is frozen.
    pub(super) fn name_seeded_constant(&self, class: ClassId, name: Sym, value: Value) {
        if value.is_heap() && !self.classes.constant_names.borrow().contains_key(&value) {
            self.set_constant_naming(value, ConstantName::new(class, name));
        }
    }
}

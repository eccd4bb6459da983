//! Which constant names an object, so that a frozen one keeps its identity on its way to another heap.

use crate::base::{ClassId, Value};
use crate::class::ConstantName;
use crate::exec::Vm;
use rutile_compiler::Sym;
impl Vm {
    /// The first constant that was given `object`, if it holds it still.
    #[inline]
    pub fn constant_naming(&self, object: Value) -> Option<ConstantName> {
        let known = self.classes.constant_names.borrow().get(&object).copied()?;
        self.classes.find(known.holder)?;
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

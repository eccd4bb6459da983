//! Class variables.

use crate::base::{ClassId, Result, Value};
use crate::class::ClassKind;
use crate::exec::Vm;
use rutile_compiler::Sym;
impl Vm {
    pub fn own_class_variables(&self, class: ClassId) -> Vec<(Sym, Value)> {
        self.seed_class_ivars(class, self.class_value(class));
        self.classes.state(self, class).variables.iter().map(|(&name, &value)| (name, value.get(self))).collect()
    }

    fn own_class_variable(&self, class: ClassId, name: Sym) -> Option<Value> {
        self.seed_class_ivars(class, self.class_value(class));
        self.classes.state(self, class).variables.get(&name).map(|&value| value.get(self))
    }

    /// The value that `class` sees, and the ancestor that holds it.
    pub fn find_class_variable(&self, class: ClassId, name: Sym) -> Result<Option<(Value, ClassId)>> {
        let holder = self.caches.lookups.variable_holders.borrow().get(&(class, name)).copied();
        if let Some(known) = holder.and_then(|holder| Some((self.own_class_variable(holder, name)?, holder))) {
            return Ok(Some(known));
        }
        let (first, rest) = match self.classes.definition(class).kind {
            ClassKind::Metaclass(of) => (Some(class), of),
            _ => (None, class),
        };
        let holders = first.into_iter().chain(self.classes.ancestors(rest));
        let mut found = holders.filter_map(|holder| Some((self.own_class_variable(holder, name)?, holder)));
        match (found.next(), found.last()) {
            (Some((_, near)), Some((_, far))) if near != far => {
                let (near, far) = (self.class_name(near), self.class_name(far));
                Err(self.runtime_error(format!("class variable {name} of {near} is overtaken by {far}")))
            }
            (nearest, _) => {
                self.caches
                    .lookups
                    .variable_holders
                    .borrow_mut()
                    .extend(nearest.map(|(_, holder)| ((class, name), holder)));
                Ok(nearest)
            }
        }
    }

    /// Assigns in the ancestor that has the variable, else in `class`.
    pub fn set_class_variable(&mut self, class: ClassId, name: Sym, value: Value) -> Result<()> {
        let holder = self.find_class_variable(class, name)?.map_or(class, |(_, holder)| holder);
        if self.class_value(holder).is_frozen() {
            return Err(self.frozen_error(self.class_value(holder)));
        }
        self.store_class_variable(holder, name, value);
        Ok(())
    }

    pub(super) fn store_class_variable(&self, class: ClassId, name: Sym, value: Value) {
        let value = self.tenure(value);
        let mut state = self.classes.state(self, class);
        self.note_write(state.object.value());
        if state.variables.insert(name, value).is_none() {
            self.caches.class_variable_added();
        }
    }

    pub fn remove_class_variable(&mut self, class: ClassId, name: Sym) -> Option<Value> {
        let value = self.own_class_variable(class, name)?;
        self.note_write(self.class_value(class));
        self.classes.state(self, class).variables.shift_remove(&name);
        Some(value)
    }
}

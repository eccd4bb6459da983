//! Class variables.

use crate::base::{ClassId, Result, Value};
use crate::class::ClassKind;
use crate::code::Context;
use crate::exec::Vm;
use crate::gc::Data;
use rutile_compiler::Sym;

impl Vm {
    /// The class whose variables code in this context uses. `None` at the top level.
    #[inline]
    pub fn class_variable_scope(&self, context: Data<Context>) -> Option<ClassId> {
        let has_own =
            |&class: &ClassId| matches!(self.classes.definition(class).kind, ClassKind::Class | ClassKind::Module);
        context.peek().lexical.borrow().class_bodies().find(has_own)
    }

    pub fn own_class_variables(&self, class: ClassId) -> Vec<(Sym, Value)> {
        self.seed_class_ivars(class, self.class_value(class));
        self.classes.state(self, class).variables.iter().map(|(&name, &value)| (name, value.get(self))).collect()
    }

    fn own_class_variable(&self, class: ClassId, name: Sym) -> Option<Value> {
        self.seed_class_ivars(class, self.class_value(class));
        self.classes.state(self, class).variables.get(&name).map(|&value| value.get(self))
    }

    /// The value that `class` sees, and the ancestor that holds it.
    #[inline]
    pub fn find_class_variable(&self, class: ClassId, name: Sym) -> Result<Option<(Value, ClassId)>> {
        let place = self.caches.lookups.variable_places.borrow().get(&(class, name)).copied();
        let Some((holder, index)) = place else { return self.search_class_variable(class, name) };
        Ok(Some((self.classes.state(self, holder).variables[index].get(self), holder)))
    }

    #[inline(never)]
    fn search_class_variable(&self, class: ClassId, name: Sym) -> Result<Option<(Value, ClassId)>> {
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
                let place_in = |holder| Some((holder, self.classes.state(self, holder).variables.get_index_of(&name)?));
                let place = nearest.and_then(|(_, holder)| place_in(holder));
                self.caches.lookups.variable_places.borrow_mut().extend(place.map(|place| ((class, name), place)));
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
            self.caches.forget_class_variables();
        }
    }

    pub fn remove_class_variable(&mut self, class: ClassId, name: Sym) -> Option<Value> {
        let value = self.own_class_variable(class, name)?;
        self.note_write(self.class_value(class));
        self.classes.state(self, class).variables.shift_remove(&name);
        self.caches.forget_class_variables();
        Some(value)
    }
}

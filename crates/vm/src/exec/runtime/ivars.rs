//! Instance variables and object ids. Those of classes and of `main` may have to come from the seed first.

use crate::base::{ClassId, Result, Value, flags};
use crate::exec::Vm;
use crate::object::{Fields, IvarTables, Stored};
use rutile_compiler::Sym;
impl Vm {
    pub fn new_object(&self, class: ClassId) -> Value {
        self.root(self.allocate_object(class, self.classes.inline_slots(self, class)))
    }

    /// The cell that keeps `object`'s variables, if it can have any.
    #[inline]
    fn ivar_holder(&self, object: Value) -> Option<Value> {
        let holder = if object == Value::PRIMITIVE { self.class_value(ClassId::PRIMITIVE) } else { object };
        if let Some(class) = holder.as_class() {
            self.seed_class_ivars(class, holder);
        }
        self.seed_main_ivars(holder);
        holder.is_heap().then_some(holder)
    }

    /// `None` if the variable is unset.
    #[inline]
    pub fn find_ivar(&self, object: Value, name: Sym) -> Option<Value> {
        self.ivars.in_slot(object, name).map(|value| self.root(value)).or_else(|| self.find_side_ivar(object, name))
    }

    #[inline(never)]
    fn find_side_ivar(&self, object: Value, name: Sym) -> Option<Value> {
        if object == Value::PRIMITIVE
            && let Some(known) = self.ivars.recent_class_read(ClassId::PRIMITIVE, name)
        {
            return known.map(|value| self.root(value));
        }
        // What has any variable there has had those of the seed.
        if object.is_heap() && object.header().has(flags::SIDE) {
            return self.ivars.aside(object, name).map(|value| self.root(value));
        }
        if self.seed_main_ivars(object) {
            return self.find_ivar(object, name);
        }
        self.ivars.aside(self.ivar_holder(object)?, name).map(|value| self.root(value))
    }

    #[inline]
    pub fn ivar(&self, object: Value, name: Sym) -> Value {
        self.find_ivar(object, name).unwrap_or(Value::NIL)
    }

    /// Nil for each that is unset.
    #[inline(always)]
    pub fn fields<const N: usize>(&self, object: Value, fields: &Fields<N>) -> [Value; N] {
        match fields.read_known(self, object) {
            Some(values) => values,
            None => self.search_fields(object, fields),
        }
    }

    #[inline(never)]
    fn search_fields<const N: usize>(&self, object: Value, fields: &Fields<N>) -> [Value; N] {
        if object != self.main {
            fields.learn_read(&self.ivars, object);
        }
        fields.symbols().map(|name| self.ivar(object, name))
    }

    /// As `init_ivar` for each. It is quickest for an object that has no variables yet.
    #[inline(always)]
    pub fn init_fields<const N: usize>(&self, object: Value, fields: &Fields<N>, values: [Value; N]) {
        if object == self.main || !fields.fill_known(self, object, values) {
            self.store_fields(object, fields, values);
        }
    }

    #[inline(never)]
    fn store_fields<const N: usize>(&self, object: Value, fields: &Fields<N>, values: [Value; N]) {
        let is_new = IvarTables::is_blank(object);
        fields.symbols().iter().zip(values).for_each(|(&name, value)| self.init_ivar(object, name, value));
        if is_new {
            fields.learn_fill(&self.ivars, object);
        }
    }

    #[inline]
    pub fn class_ivar(&self, class: ClassId, name: Sym) -> Value {
        match self.ivars.recent_class_read(class, name) {
            Some(value) => self.root(value.unwrap_or(Value::NIL)),
            None => self.ivar(self.class_value(class), name),
        }
    }

    pub fn set_ivar(&mut self, object: Value, name: Sym, value: Value) -> Result<()> {
        if object != Value::PRIMITIVE {
            self.check_frozen(object)?;
        }
        self.init_ivar(object, name, value);
        Ok(())
    }

    /// Sets a variable even on a frozen object, where it can only be a cache. One that heaps share goes without.
    #[inline]
    pub fn init_ivar(&self, object: Value, name: Sym, value: Value) {
        if object == self.main || !self.ivars.store_inline(self, object, name, value) {
            self.store_ivar(object, name, value);
        }
    }

    #[inline(never)]
    fn store_ivar(&self, object: Value, name: Sym, value: Value) {
        let Some(object) = self.ivar_holder(object).filter(|holder| !holder.is_shared()) else { return };
        self.note_write(object);
        let class = || self.classes.real_class(object);
        let stored = self.ivars.store(self, object, name, value, || self.classes.spend_shape(self, class()));
        if let Stored::Overflowing(slots) = stored
            && self.classes.widen_instances(self, class(), slots)
        {
            self.caches.instances_widened(&self.classes, class());
        }
    }

    /// False for most Strings, Arrays and Hashes, and far cheaper than `ivars`.
    #[inline]
    pub fn may_have_ivars(&self, object: Value) -> bool {
        !object.is_heap() || object.as_class().is_some() || IvarTables::may_hold_any(object)
    }

    /// All variables, hidden ones included, in the order in which they were set.
    pub fn ivars(&self, object: Value) -> Vec<(Sym, Value)> {
        let all = self.ivar_holder(object).map(|holder| self.ivars.all(holder)).unwrap_or_default();
        all.iter().for_each(|&(name, value)| self.root_all(&[name.into(), value]));
        all
    }

    /// Gives a new object all the variables of another.
    pub fn copy_ivars(&self, copy: Value, original: Value) {
        if self.may_have_ivars(original) && (original == self.main || !IvarTables::copy_slots(self, copy, original)) {
            self.ivars(original).into_iter().for_each(|(name, value)| self.init_ivar(copy, name, value));
        }
    }

    pub fn give_object_id(&self, object: Value, id: i64) {
        self.ivars.set_id(object, id);
    }

    pub fn remove_ivar(&mut self, object: Value, name: Sym) -> Result<Option<Value>> {
        self.check_frozen(object)?;
        let Some(removed) = self.find_ivar(object, name) else { return Ok(None) };
        let all = self.ivars(object);
        self.ivars.remove_all(object);
        all.into_iter().filter(|&(kept, _)| kept != name).for_each(|(kept, value)| self.init_ivar(object, kept, value));
        Ok(Some(removed))
    }

    /// The object's id, unless none has been asked for yet.
    pub fn known_object_id(&self, object: Value) -> Option<Value> {
        let is_known =
            !object.is_heap() || self.ivars.id_of(object).is_some() || self.inherited_object_id(object).is_some();
        is_known.then(|| self.object_id(object))
    }

    pub fn object_id(&self, object: Value) -> Value {
        if !object.is_heap() {
            let id = match object {
                Value::NIL => 8,
                Value::TRUE => 20,
                Value::FALSE => 0,
                _ => object.bits() as i64,
            };
            return self.int(id);
        }
        let known = if object.is_shared() { Some(object.shared_id()) } else { self.ivars.id_of(object) };
        Value::small(known.unwrap_or_else(|| {
            let of_twin = || self.twin_of(object).map(Value::shared_id);
            let id = self.inherited_object_id(object).or_else(of_twin).unwrap_or_else(|| {
                self.note_write(object);
                self.ivars.new_id()
            });
            self.give_object_id(object, id);
            id
        }))
    }

    /// The object's id, if it has one that no heap that outlives this one can have inherited.
    pub fn own_object_id(&self, object: Value) -> Option<i64> {
        self.ivars.id_of(object).filter(|&id| self.ivars.is_new_id(id))
    }

    /// Has the object keep its identity: while a heap has a copy of it, later copies arrive there as that one.
    pub fn issue_passport(&self, object: Value) {
        self.object_id(object).as_int().into_iter().for_each(|id| self.give_passport(object, id));
    }

    pub fn give_passport(&self, copy: Value, passport: i64) {
        self.ivars.set_passport(copy, passport);
    }

    #[inline]
    pub fn passport_of(&self, object: Value) -> Option<i64> {
        self.ivars.passport_of(object)
    }

    pub fn bearer_of(&self, passport: i64) -> Option<Value> {
        self.ivars.bearer_of(passport).map(|bearer| self.root(bearer))
    }

    /// That of a class or of `main` in the heap that started this one. Other objects get theirs as they are made.
    fn inherited_object_id(&self, object: Value) -> Option<i64> {
        (object.as_class().is_some() || object == self.main).then(|| self.seed()?.object_id(object.as_class()))?
    }
}

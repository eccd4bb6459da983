//! Making, naming and mixing classes as a program does, with the checks that may raise.

use crate::base::{ClassId, Result, Value};
use crate::class::{Allocator, ClassDef, ClassKind, Classes};
use crate::exec::Vm;
use crate::gc::Heap;
use rutile_compiler::{Sym, sym};
impl Vm {
    /// The one way to change the class table, after which the caches hear what it has to report.
    pub(crate) fn change_classes<T>(&mut self, change: impl FnOnce(&mut Classes, &Heap) -> T) -> T {
        let result = change(&mut self.classes, &self.heap);
        self.caches.invalidate(&mut self.classes);
        result
    }

    /// For names, allocators and the like, which no cache depends on.
    pub fn class_def_mut(&mut self, class: ClassId) -> &mut ClassDef {
        self.classes.definition_mut(class)
    }

    #[inline]
    pub fn class_value(&self, class: ClassId) -> Value {
        self.classes.value(self, class)
    }

    /// The singleton class of a class or module.
    pub fn metaclass(&mut self, class: ClassId) -> ClassId {
        self.change_classes(|classes, heap| classes.metaclass(heap, class))
    }

    /// For an instance of `class`, which the caller is to `attach`.
    pub fn new_singleton_class(&mut self, class: ClassId) -> ClassId {
        self.classes.new_singleton_class(class)
    }

    /// Makes `object`, which was allocated as an instance of the singleton class, its one instance.
    pub fn attach(&self, singleton: ClassId, object: Value) {
        self.classes.attach(self, singleton, object);
    }

    /// The object whose singleton class this is.
    pub fn attached_object(&self, class: ClassId) -> Option<Value> {
        match self.classes.definition(class).kind {
            ClassKind::Metaclass(of) => Some(self.class_value(of)),
            ClassKind::Singleton => {
                let attached = self.classes.state(self, class).attached.value().present();
                attached.or_else(|| self.seed()?.attached(self, class)).map(|object| self.root(object))
            }
            _ => None,
        }
    }

    /// Gives `target` the mixins, methods, constants and class variables of `source`, for `dup` and `clone`.
    pub fn copy_class_contents(&mut self, target: ClassId, source: ClassId) {
        let original = self.classes.definition(source).clone();
        let constants: Vec<(Sym, Value)> =
            original.constants().filter_map(|(name, _)| Some((name, self.own_constant(source, name)?.ok()?))).collect();
        for (name, value) in constants {
            self.classes.state(self, target).constants.insert(name, self.tenure(value));
        }
        for (name, value) in self.own_class_variables(source) {
            self.store_class_variable(target, name, value);
        }
        self.change_classes(|classes, _| classes.copy_definition(target, source));
    }

    /// An anonymous class. No hook runs.
    pub fn new_class(&mut self, superclass: ClassId) -> ClassId {
        let class = self.classes.lease_class(ClassKind::Class, Some(superclass), ClassId::CLASS);
        self.metaclass(class);
        self.class_value(class);
        class
    }

    /// An anonymous module that is an instance of `class`.
    pub fn new_module(&mut self, class: ClassId) -> ClassId {
        let module = self.classes.lease_class(ClassKind::Module, None, class);
        self.class_value(module);
        module
    }

    pub fn new_refinement(&mut self, refined: ClassId) -> ClassId {
        let refinement = self.classes.lease_class(ClassKind::Refinement(refined), None, ClassId::REFINEMENT);
        self.class_value(refinement);
        refinement
    }

    /// Freezes the class in this heap and in those that it starts from now on.
    pub fn freeze_class(&mut self, class: ClassId) {
        self.class_def_mut(class).is_frozen = true;
        self.freeze(self.class_value(class));
    }

    pub fn singleton_class(&mut self, object: Value) -> Result<ClassId> {
        if let Some(class) = object.as_class() {
            return Ok(self.metaclass(class));
        }
        if object.is_integer() || object.as_float().is_some() || object.as_sym().is_some() {
            return Err(self.type_error("can't define singleton"));
        }
        if !object.is_heap() || self.classes.existing_singleton_class(object).is_some() {
            return Ok(object.class());
        }
        if let Some(known) = object.is_shared().then(|| self.classes.attached_to(object)).flatten() {
            return Ok(known);
        }
        if !object.is_frozen() {
            self.thaw(object)?;
        }
        let singleton = self.new_singleton_class(object.class());
        self.change_classes(|classes, heap| {
            // A shared object keeps its class. Its singleton class is frozen, and so can never differ from that.
            if !object.is_shared() {
                classes.reclassify(heap, object, singleton);
            }
            classes.attach(heap, singleton, object);
            classes.inherit_frozen(heap, singleton, object);
        });
        Ok(singleton)
    }

    /// For `IO#reopen`. Both classes must lay their instances out alike.
    pub fn change_class(&mut self, object: Value, class: ClassId) {
        self.change_classes(|classes, heap| classes.reclassify(heap, object, class));
        self.barrier(object, self.class_value(class));
    }

    /// Makes objects that a Ractor has moved away frozen instances of `class`, which no method takes for what they were.
    pub fn mark_moved(&mut self, objects: &[Value], class: ClassId) {
        for &object in objects {
            self.freeze(object);
            self.change_class(object, class);
            object.disguise();
        }
    }

    pub fn allocate(&mut self, class: ClassId) -> Result {
        if self.classes.has_plain_instances(class) {
            return Ok(self.new_object(class));
        }
        if self.classes.definition(class).is_singleton() {
            return Err(self.type_error("can't create instance of singleton class"));
        }
        self.allocate_with(self.classes.allocator(class), class)
    }

    pub fn allocate_with(&mut self, allocator: Allocator, class: ClassId) -> Result {
        match allocator {
            Allocator::Foreign(function, _) => self.allocate_foreign(function, class),
            Allocator::Object => Ok(self.new_object(class)),
            Allocator::Native(allocate) => Ok(allocate(self, class)),
            Allocator::Module => {
                let module = self.new_module(class);
                Ok(self.class_value(module))
            }
            _ => Err(self.type_error(format!("allocator undefined for {}", self.class_name(class)))),
        }
    }

    /// The value's singleton class if it has one, else its class.
    #[inline]
    pub fn class_of(&self, value: Value) -> ClassId {
        value.class()
    }

    /// What `Module#to_s` gives.
    pub fn class_name(&self, class: ClassId) -> String {
        let definition = self.classes.definition(class);
        match (&definition.name, definition.kind) {
            (_, ClassKind::Metaclass(of)) => format!("#<Class:{}>", self.class_name(of)),
            (_, ClassKind::Singleton) => format!("#<Class:{}>", self.default_to_s(self.attached_object(class).into())),
            (Some(name), _) => name.to_string(),
            (None, _) => self.default_to_s(self.class_value(class)),
        }
    }

    pub fn class_name_of(&self, value: Value) -> String {
        self.class_name(self.classes.real_class(value))
    }

    /// No hook runs.
    pub fn include_module(&mut self, target: ClassId, module: ClassId) -> Result<()> {
        self.mix_in(target, module, false)
    }

    pub fn prepend_module(&mut self, target: ClassId, module: ClassId) -> Result<()> {
        self.mix_in(target, module, true)
    }

    fn mix_in(&mut self, target: ClassId, module: ClassId, prepend: bool) -> Result<()> {
        self.check_class_frozen(target)?;
        if self.classes.definition(module).chain.contains(&target) {
            return Err(self.argument_error(format!("cyclic {} detected", if prepend { "prepend" } else { "include" })));
        }
        self.change_classes(|classes, _| classes.mix_in(target, module, prepend));
        Ok(())
    }

    /// For the singleton class of a copy, which may be frozen already.
    pub fn mix_in_unchecked(&mut self, singleton: ClassId, module: ClassId, prepend: bool) {
        self.change_classes(|classes, _| classes.mix_in(singleton, module, prepend));
    }

    pub fn check_class_frozen(&mut self, class: ClassId) -> Result<()> {
        if !self.classes.is_booted {
            return Ok(());
        }
        let subject = self.attached_object(class).unwrap_or_else(|| self.class_value(class));
        if !subject.is_frozen() && !self.class_value(class).is_frozen() {
            return Ok(());
        }
        let noun = self.class_name_of(subject);
        let shown = self.to_s(subject)?;
        let error = self.error(ClassId::FROZEN_ERROR, format!("can't modify frozen {noun}: {}", shown.text(self)));
        Err(self.with_detail(error, sym!("receiver"), subject))
    }
}

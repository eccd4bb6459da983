//! Making classes, modules, singleton classes and instances.

use super::id::{Lease, Origin, PREDEFINED};
use super::{Allocator, ClassDef, ClassId, ClassKind, Constant, ConstantSlot, MethodBody};
use crate::object::shape::{MAX_INLINE_SLOTS, MAX_SHAPES_OF_CLASS};
use crate::process::process;
use crate::{Kind, Result, Sym, Value, Vm, sym};
use rutile_compiler::Op;

impl Vm {
    pub(crate) fn create_predefined_classes(&mut self) {
        let all =
            || PREDEFINED.iter().enumerate().map(|(index, (name, origin))| (ClassId(index as u32), *name, origin));
        for (class, _, origin) in all() {
            self.add_class(match *origin {
                Origin::Root => ClassDef::new(Lease(class), ClassKind::Class, None, ClassId::CLASS),
                Origin::Subclass(parent) => ClassDef::new(Lease(class), ClassKind::Class, Some(parent), ClassId::CLASS),
                Origin::Module => ClassDef::new(Lease(class), ClassKind::Module, None, ClassId::MODULE),
            });
        }
        self.class_def_mut(ClassId::MAIN).kind = ClassKind::Singleton;
        self.class_def_mut(ClassId::OBJECT).chain.push(ClassId::KERNEL);
        self.class_def_mut(ClassId::KERNEL).is_mixed_in = true;
        for (class, path, _) in all() {
            self.metaclass(class);
            if path.is_empty() {
                continue;
            }
            let definition = self.class_def_mut(class);
            (definition.name, definition.has_permanent_name) = (Some(path.into()), true);
            let (outer, name) = path.split_once("::").unwrap_or(("Object", path));
            if let Some((outer, ..)) = all().find(|&(_, known, _)| known == outer && class != ClassId::FATAL) {
                let constant =
                    Constant { slot: ConstantSlot::Class(class), private: false, deprecated: false, location: None };
                self.class_def_mut(outer).constants.insert(Sym::new(name), constant);
            }
        }
        let basic_object = self.class_def(ClassId::OBJECT).constants[&sym!("BasicObject")].clone();
        self.class_def_mut(ClassId::BASIC_OBJECT).constants.insert(sym!("BasicObject"), basic_object);
        self.assign_predefined_allocators();
    }

    fn assign_predefined_allocators(&mut self) {
        use ClassId as C;
        let mut assign = |class: ClassId, allocator: Allocator| self.class_def_mut(class).allocator = allocator;
        assign(C::BASIC_OBJECT, Allocator::Object);
        assign(C::MODULE, Allocator::Module);
        assign(C::STRING, Allocator::Native(|vm, class| vm.new_string_of(class, b"", crate::Encoding::BINARY).value()));
        assign(C::ARRAY, Allocator::Native(|vm, class| vm.array_of(class, 0).value()));
        assign(C::HASH, Allocator::Native(|vm, class| vm.blank_hash(class).value()));
        assign(C::RANGE, Allocator::Native(|vm, class| vm.blank_range(class).value()));
        for class in
            [C::CLASS, C::REFINEMENT, C::INTEGER, C::FLOAT, C::SYMBOL, C::NIL, C::TRUE, C::FALSE, C::PROC, C::THREAD]
        {
            assign(class, Allocator::Undefined);
        }
    }

    fn lease_class(&mut self, kind: ClassKind, superclass: Option<ClassId>, class: ClassId) -> ClassId {
        self.add_class(ClassDef::new(process().class_ids.lease(), kind, superclass, class))
    }

    /// An anonymous class. No hook runs.
    pub fn new_class(&mut self, superclass: ClassId) -> ClassId {
        let class = self.lease_class(ClassKind::Class, Some(superclass), ClassId::CLASS);
        self.metaclass(class);
        self.class_value(class);
        class
    }

    /// An anonymous module that is an instance of `class`.
    pub fn new_module(&mut self, class: ClassId) -> ClassId {
        let module = self.lease_class(ClassKind::Module, None, class);
        self.class_value(module);
        module
    }

    pub fn new_refinement(&mut self, refined: ClassId) -> ClassId {
        let refinement = self.lease_class(ClassKind::Refinement(refined), None, ClassId::REFINEMENT);
        self.class_value(refinement);
        refinement
    }

    /// The singleton class of a class or module.
    pub fn metaclass(&mut self, class: ClassId) -> ClassId {
        // Superclasses need theirs first. A loop does it, since a hierarchy may be very deep.
        let lacks_one =
            |&class: &ClassId| self.class_def(self.class_def(class).class).kind != ClassKind::Metaclass(class);
        let lacking: Vec<ClassId> = self.superclasses(class).take_while(lacks_one).collect();
        for &class in lacking.iter().rev() {
            let definition = self.class_def(class);
            let superclass = definition.superclass.map_or(definition.class, |parent| self.class_def(parent).class);
            let metaclass =
                self.lease_class(ClassKind::Metaclass(class), Some(superclass), self.class_def(superclass).class);
            self.class_def_mut(class).class = metaclass;
            if self.is_booted {
                let object = self.class_value(class);
                self.reclassify(object, metaclass);
                self.inherit_frozen(metaclass, object);
            } else if let Some(object) = self.existing_class_value(class) {
                object.header().class.set(metaclass);
            }
        }
        self.class_def(class).class
    }

    /// Compiled code counts on an object keeping its class within an epoch.
    fn reclassify(&self, object: Value, class: ClassId) {
        self.note_write(object);
        object.header().class.set(class);
        self.compiled.start_epoch();
    }

    fn inherit_frozen(&mut self, singleton: ClassId, object: Value) {
        let singleton = self.class_value(singleton);
        if object.is_frozen() {
            self.freeze(singleton);
        }
    }

    /// Freezes the class in this heap and in those that it starts from now on.
    pub fn freeze_class(&mut self, class: ClassId) {
        self.class_def_mut(class).is_frozen = true;
        self.freeze(self.class_value(class));
    }

    /// The object's own singleton class, if it has been given one.
    pub fn existing_singleton_class(&self, object: Value) -> Option<ClassId> {
        match self.class_def(object.class()).kind {
            ClassKind::Singleton => Some(object.class()),
            ClassKind::Metaclass(of) if object.as_class() == Some(of) => Some(object.class()),
            _ => None,
        }
    }

    pub fn singleton_class(&mut self, object: Value) -> Result<ClassId> {
        if let Some(class) = object.as_class() {
            return Ok(self.metaclass(class));
        }
        if object.is_integer() || object.as_float().is_some() || object.as_sym().is_some() {
            return Err(self.type_error("can't define singleton"));
        }
        if !object.is_heap() || self.existing_singleton_class(object).is_some() {
            return Ok(object.class());
        }
        if !object.is_frozen() {
            self.thaw(object)?;
        }
        let singleton = self.new_singleton_class(object.class());
        self.reclassify(object, singleton);
        self.attach(singleton, object);
        self.inherit_frozen(singleton, object);
        Ok(singleton)
    }

    /// For an instance of `class`, which the caller is to `attach`.
    pub fn new_singleton_class(&mut self, class: ClassId) -> ClassId {
        self.lease_class(ClassKind::Singleton, Some(class), self.class_def(class).class)
    }

    /// For `IO#reopen`. Both classes must lay their instances out alike.
    pub fn change_class(&mut self, object: Value, class: ClassId) {
        self.reclassify(object, class);
        self.barrier(object, self.class_value(class));
    }

    /// Gives `target` the mixins, methods, constants and class variables of `source`, for `dup` and `clone`.
    pub fn copy_class_contents(&mut self, target: ClassId, source: ClassId) {
        let original = self.class_def(source).clone();
        let constants: Vec<(Sym, Value)> =
            original.constants().filter_map(|(name, _)| Some((name, self.own_constant(source, name)?.ok()?))).collect();
        for (name, value) in constants {
            self.class_state(target).constants.insert(name, self.tenure(value));
        }
        for (name, value) in self.own_class_variables(source) {
            self.store_class_variable(target, name, value);
        }
        let copy = self.class_def_mut(target);
        copy.chain = original.chain.iter().map(|&class| if class == source { target } else { class }).collect();
        (copy.methods, copy.constants) = (original.methods.clone(), original.constants.clone());
        copy.allocator = original.allocator;
        self.caches.clear();
        self.discard_all_code();
    }

    pub fn allocator(&self, class: ClassId) -> Allocator {
        let mut allocators = self.superclasses(class).map(|class| self.class_def(class).allocator);
        allocators.find(|allocator| !matches!(allocator, Allocator::Inherited)).unwrap_or(Allocator::Undefined)
    }

    pub(crate) fn has_plain_instances(&self, class: ClassId) -> bool {
        self.class_def(class).kind == ClassKind::Class && matches!(self.allocator(class), Allocator::Object)
    }

    pub fn allocate(&mut self, class: ClassId) -> Result {
        if self.class_def(class).is_singleton() {
            return Err(self.type_error("can't create instance of singleton class"));
        }
        match self.allocator(class) {
            Allocator::Object => Ok(self.new_object(class)),
            Allocator::Native(allocate) => Ok(allocate(self, class)),
            Allocator::Module => {
                let module = self.new_module(class);
                Ok(self.class_value(module))
            }
            _ => Err(self.type_error(format!("allocator undefined for {}", self.class_name(class)))),
        }
    }

    /// An instance of a class that has a native allocator.
    pub(crate) fn allocate_natively(&self, class: ClassId) -> Option<Value> {
        let Allocator::Native(allocate) = self.allocator(class) else { return None };
        (!self.class_def(class).is_singleton()).then(|| allocate(self, class))
    }

    /// At first, room for what the `initialize` methods set; more once an instance has needed it.
    pub(crate) fn inline_slots(&self, class: ClassId) -> usize {
        let known = self.class_state(class).inline_slots;
        if known > 0 {
            return known;
        }
        let mut names = Vec::new();
        for entry in self.ancestors(class).filter_map(|class| self.class_def(class).method(sym!("initialize"))) {
            if let MethodBody::Ruby { code, .. } = &entry.method.body {
                names.extend(
                    code.body()
                        .ops
                        .iter()
                        .filter_map(|op| if let Op::SetIvar { name, .. } = op { Some(*name) } else { None }),
                );
            }
        }
        names.sort_unstable();
        names.dedup();
        let slots = names.len().clamp(2, MAX_INLINE_SLOTS).next_multiple_of(2);
        self.class_state(class).inline_slots = slots;
        slots
    }

    /// Whether the class's instances may have one more new shape.
    pub(crate) fn spend_shape_of(&self, class: ClassId) -> bool {
        let mut state = self.class_state(class);
        state.new_shapes += 1;
        state.new_shapes <= MAX_SHAPES_OF_CLASS
    }

    pub(crate) fn widen_instances(&self, class: ClassId, slots: usize) {
        if self.inline_slots(class) < slots {
            self.class_state(class).inline_slots = slots.next_multiple_of(2);
            self.forget_method(sym!("initialize"), class);
        }
    }

    /// Whether the value is one of the runtime's own objects, which programs must not see.
    pub fn is_internal(&self, value: Value) -> bool {
        let hidden = |class: ClassId| [ClassId::INTERNAL, ClassId::PRIMITIVE, ClassId::LAST_RESORT].contains(&class);
        let owner = value
            .as_class()
            .map(|class| if let ClassKind::Metaclass(of) = self.class_def(class).kind { of } else { class });
        value.kind() == Kind::Env || hidden(owner.unwrap_or(value.class()))
    }
}

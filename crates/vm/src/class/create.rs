//! Making classes, modules and singleton classes.

use super::{Allocator, Change, ClassDef, ClassKind, Classes, Constant, ConstantSlot, Lease, Method, MethodBody};
use crate::base::{ClassId, Origin, PREDEFINED, Value};
use crate::gc::Heap;
use rutile_compiler::{Encoding, Sym, sym};
use std::sync::Arc;

impl Classes {
    pub(crate) fn create_predefined(&mut self, heap: &Heap) {
        let all =
            || PREDEFINED.iter().enumerate().map(|(index, (name, origin))| (ClassId(index as u32), *name, origin));
        for (class, _, origin) in all() {
            self.add(match *origin {
                Origin::Root => ClassDef::new(Lease(class), ClassKind::Class, None, ClassId::CLASS),
                Origin::Subclass(parent) => ClassDef::new(Lease(class), ClassKind::Class, Some(parent), ClassId::CLASS),
                Origin::Module => ClassDef::new(Lease(class), ClassKind::Module, None, ClassId::MODULE),
            });
        }
        self.definition_mut(ClassId::MAIN).kind = ClassKind::Singleton;
        self.definition_mut(ClassId::OBJECT).chain.push(ClassId::KERNEL);
        self.definition_mut(ClassId::KERNEL).is_mixed_in = true;
        for (class, path, _) in all() {
            self.metaclass(heap, class);
            if path.is_empty() {
                continue;
            }
            let definition = self.definition_mut(class);
            (definition.name, definition.has_permanent_name) = (Some(path.into()), true);
            let (outer, name) = path.split_once("::").unwrap_or(("Object", path));
            if let Some((outer, ..)) = all().find(|&(_, known, _)| known == outer && class != ClassId::FATAL) {
                let constant =
                    Constant { slot: ConstantSlot::Class(class), private: false, deprecated: false, location: None };
                self.definition_mut(outer).constants.insert(Sym::new(name), constant);
            }
        }
        let basic_object = self.definition(ClassId::OBJECT).constants[&sym!("BasicObject")].clone();
        self.definition_mut(ClassId::BASIC_OBJECT).constants.insert(sym!("BasicObject"), basic_object);
        self.assign_predefined_allocators();
    }

    fn assign_predefined_allocators(&mut self) {
        use ClassId as C;
        let mut assign = |class: ClassId, allocator: Allocator| self.definition_mut(class).allocator = allocator;
        assign(C::BASIC_OBJECT, Allocator::Object);
        assign(C::MODULE, Allocator::Module);
        assign(C::STRING, Allocator::Native(|heap, class| heap.new_string_of(class, b"", Encoding::BINARY).value()));
        assign(C::ARRAY, Allocator::Native(|heap, class| heap.array_of(class, 0).value()));
        assign(C::HASH, Allocator::Native(|heap, class| heap.blank_hash(class).value()));
        assign(C::RANGE, Allocator::Native(|heap, class| heap.blank_range(class).value()));
        for class in
            [C::CLASS, C::REFINEMENT, C::INTEGER, C::FLOAT, C::SYMBOL, C::NIL, C::TRUE, C::FALSE, C::PROC, C::THREAD]
        {
            assign(class, Allocator::Undefined);
        }
    }

    pub(crate) fn lease_class(&mut self, kind: ClassKind, superclass: Option<ClassId>, class: ClassId) -> ClassId {
        self.add(ClassDef::new(Lease::new(), kind, superclass, class))
    }

    /// For an instance of `class`, which the caller is to `attach`.
    pub(crate) fn new_singleton_class(&mut self, class: ClassId) -> ClassId {
        self.lease_class(ClassKind::Singleton, Some(class), self.definition(class).class)
    }

    /// The object's own singleton class, if it has been given one.
    pub fn existing_singleton_class(&self, object: Value) -> Option<ClassId> {
        match self.definition(object.class()).kind {
            ClassKind::Singleton => Some(object.class()),
            ClassKind::Metaclass(of) if object.as_class() == Some(of) => Some(object.class()),
            _ => None,
        }
    }

    /// The singleton class of a class or module.
    pub(crate) fn metaclass(&mut self, heap: &Heap, class: ClassId) -> ClassId {
        // Superclasses need theirs first. A loop does it, since a hierarchy may be very deep.
        let lacks_one =
            |&class: &ClassId| self.definition(self.definition(class).class).kind != ClassKind::Metaclass(class);
        let lacking: Vec<ClassId> = self.superclasses(class).take_while(lacks_one).collect();
        for &class in lacking.iter().rev() {
            let definition = self.definition(class);
            let superclass = definition.superclass.map_or(definition.class, |parent| self.definition(parent).class);
            let metaclass =
                self.lease_class(ClassKind::Metaclass(class), Some(superclass), self.definition(superclass).class);
            self.definition_mut(class).class = metaclass;
            if self.is_booted {
                let object = self.value(heap, class);
                self.reclassify(heap, object, metaclass);
                self.inherit_frozen(heap, metaclass, object);
            } else if let Some(object) = self.existing_value(class) {
                object.header().class.set(metaclass);
            }
        }
        self.definition(class).class
    }

    pub(crate) fn reclassify(&mut self, heap: &Heap, object: Value, class: ClassId) {
        heap.note_write(object);
        object.header().class.set(class);
        self.changes.push(Change::ObjectClass);
    }

    pub(crate) fn inherit_frozen(&self, heap: &Heap, singleton: ClassId, object: Value) {
        let singleton = self.value(heap, singleton);
        if object.is_frozen() {
            heap.freeze(singleton);
        }
    }

    /// Gives `target`, which has none yet, the mixins, the methods and the names of constants of `source`.
    pub(crate) fn copy_definition(&mut self, target: ClassId, source: ClassId) {
        let original = self.definition(source).clone();
        let copy = self.definition_mut(target);
        copy.chain = original.chain.iter().map(|&class| if class == source { target } else { class }).collect();
        (copy.methods, copy.constants) = (original.methods.clone(), original.constants.clone());
        for entry in copy.methods.values_mut() {
            if let MethodBody::Ruby { code, lexical } = &entry.method.body
                && !code.source.builtin
            {
                let body = MethodBody::Ruby { code: code.clone(), lexical: lexical.moved(source, target) };
                entry.method = Arc::new(Method::new(entry.method.name, body));
            }
            entry.alias_owner = entry.alias_owner.filter(|&owner| owner != source);
        }
        copy.allocator = original.allocator;
        self.ancestry.clear();
        self.definition(target).chain.clone().into_iter().for_each(|module| self.report_contents(target, module));
        self.changes.push(Change::Ancestry);
    }
}

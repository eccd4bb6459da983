//! Declaring built-in classes and their native methods.

use crate::base::{ClassId, Value};
use crate::class::{Allocator, Arity, ErasedFn, MethodBody, MethodEntry, Native, Visibility};
use crate::exec::Vm;
use crate::exec::interp::NativeFn;
use crate::gc::Heap;
use rutile_compiler::Sym;
pub struct Boot<'vm> {
    pub vm: &'vm mut Vm,
}

pub struct ClassBuilder<'vm> {
    vm: &'vm mut Vm,
    class: ClassId,
}

/// Wraps the arity of a method that compiled code may call without writing its frames first.
///
/// Such a call cannot run Ruby: the attempt fails, and after any failure the method is called again in the usual way.
/// So the method must change nothing before the last point where it may fail, never wait, and ask
/// `Vm::require_frames` before it looks at its caller.
pub struct Frameless<A>(pub A);

/// An arity, bare or `Frameless`.
#[derive(Clone, Copy)]
pub struct Signature {
    arity: Arity,
    is_frameless: bool,
}

impl<A: Into<Arity>> From<A> for Signature {
    fn from(arity: A) -> Self {
        Self { arity: arity.into(), is_frameless: false }
    }
}

impl<A: Into<Arity>> From<Frameless<A>> for Signature {
    fn from(Frameless(arity): Frameless<A>) -> Self {
        Self { arity: arity.into(), is_frameless: true }
    }
}

impl Boot<'_> {
    pub fn class(&mut self, class: ClassId) -> ClassBuilder<'_> {
        ClassBuilder { vm: self.vm, class }
    }

    /// A method of `Primitive`, which only core Ruby can name.
    pub fn primitive(&mut self, name: &str, arity: impl Into<Signature>, function: NativeFn) -> &mut Self {
        self.class(ClassId::PRIMITIVE).method(name, arity, function);
        self
    }

    pub fn define_class(&mut self, outer: ClassId, name: &str, superclass: ClassId) -> ClassId {
        self.define(outer, name, |vm| vm.new_class(superclass))
    }

    pub fn define_module(&mut self, outer: ClassId, name: &str) -> ClassId {
        self.define(outer, name, |vm| vm.new_module(ClassId::MODULE))
    }

    fn define(&mut self, outer: ClassId, name: &str, create: impl FnOnce(&mut Vm) -> ClassId) -> ClassId {
        let existing = self.vm.own_constant(outer, Sym::new(name)).and_then(|value| value.ok()?.as_class());
        existing.unwrap_or_else(|| {
            let class = create(self.vm);
            self.vm.store_constant(outer, Sym::new(name), self.vm.class_value(class));
            class
        })
    }
}

impl ClassBuilder<'_> {
    fn add(&mut self, class: ClassId, name: &str, native: Native, visibility: Visibility) -> &mut Self {
        let name = Sym::new(name);
        self.vm.set_method(class, name, Some(MethodEntry::new(name, MethodBody::Native(native), visibility)));
        self
    }

    pub fn method(&mut self, name: &str, arity: impl Into<Signature>, function: NativeFn) -> &mut Self {
        self.keyword_method(name, arity, &[], function)
    }

    pub fn keyword_method(
        &mut self,
        name: &str,
        arity: impl Into<Signature>,
        keywords: &[&str],
        function: NativeFn,
    ) -> &mut Self {
        self.add(self.class, name, native(arity.into(), keywords, function), Visibility::Public)
    }

    pub fn private_method(&mut self, name: &str, arity: impl Into<Signature>, function: NativeFn) -> &mut Self {
        self.private_keyword_method(name, arity, &[], function)
    }

    pub fn private_keyword_method(
        &mut self,
        name: &str,
        arity: impl Into<Signature>,
        keywords: &[&str],
        function: NativeFn,
    ) -> &mut Self {
        self.add(self.class, name, native(arity.into(), keywords, function), Visibility::Private)
    }

    pub fn singleton_method(&mut self, name: &str, arity: impl Into<Signature>, function: NativeFn) -> &mut Self {
        self.singleton_keyword_method(name, arity, &[], function)
    }

    pub fn singleton_keyword_method(
        &mut self,
        name: &str,
        arity: impl Into<Signature>,
        keywords: &[&str],
        function: NativeFn,
    ) -> &mut Self {
        let metaclass = self.vm.metaclass(self.class);
        self.add(metaclass, name, native(arity.into(), keywords, function), Visibility::Public)
    }

    pub fn module_function(&mut self, name: &str, arity: impl Into<Signature>, function: NativeFn) -> &mut Self {
        let arity = arity.into();
        self.private_method(name, arity, function).singleton_method(name, arity, function)
    }

    pub fn alias(&mut self, alias: &str, original: &str) -> &mut Self {
        let entry = self.vm.classes.definition(self.class).method(Sym::new(original)).cloned();
        let entry = entry.expect("an alias follows its original").renamed(Sym::new(alias));
        self.vm.set_method(self.class, Sym::new(alias), Some(entry));
        self
    }

    pub fn constant(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        self.vm.store_constant(self.class, Sym::new(name), value.into());
        self
    }

    pub fn allocator(&mut self, allocate: fn(&Heap, ClassId) -> Value) -> &mut Self {
        self.vm.class_def_mut(self.class).allocator = Allocator::Native(allocate);
        self
    }

    pub fn no_allocator(&mut self) -> &mut Self {
        self.vm.class_def_mut(self.class).allocator = Allocator::Undefined;
        self
    }
}

fn native(Signature { arity, is_frameless }: Signature, keywords: &[&str], function: NativeFn) -> Native {
    Native {
        function: ErasedFn::new(function),
        arity,
        is_frameless,
        foreign: None,
        keywords: keywords.iter().map(|name| Sym::new(name)).collect(),
    }
}

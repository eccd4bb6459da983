//! Ancestry: walking it, naming it, and mixing modules into it.

use super::{ClassId, ClassKind};
use crate::{Result, Value, Vm};

impl Vm {
    /// The value's singleton class if it has one, else its class.
    #[inline]
    pub fn class_of(&self, value: Value) -> ClassId {
        value.class()
    }

    #[inline]
    pub fn real_class(&self, value: Value) -> ClassId {
        self.superclasses(value.class()).find(|&class| !self.class_def(class).is_singleton()).unwrap_or(ClassId::OBJECT)
    }

    /// `class` and its superclasses, without modules.
    #[inline]
    pub fn superclasses(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        std::iter::successors(Some(class), |&class| self.class_def(class).superclass)
    }

    /// In the order of method resolution.
    #[inline]
    pub fn ancestors(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        self.superclasses(class).flat_map(|class| self.class_def(class).chain.iter().copied())
    }

    /// `class <= ancestor`.
    #[inline]
    pub fn inherits(&self, class: ClassId, ancestor: ClassId) -> bool {
        let search = || self.superclasses(class).any(|class| self.class_def(class).chain.contains(&ancestor));
        class == ancestor || self.caches.ancestry.get_or_insert(class, ancestor, search)
    }

    #[inline]
    pub fn is_a(&self, value: Value, class: ClassId) -> bool {
        self.inherits(value.class(), class)
    }

    /// What `Module#to_s` gives.
    pub fn class_name(&self, class: ClassId) -> String {
        let definition = self.class_def(class);
        match (&definition.name, definition.kind) {
            (_, ClassKind::Metaclass(of)) => format!("#<Class:{}>", self.class_name(of)),
            (_, ClassKind::Singleton) => format!("#<Class:{}>", self.default_to_s(self.attached_object(class).into())),
            (Some(name), _) => name.to_string(),
            (None, _) => self.default_to_s(self.class_value(class)),
        }
    }

    pub fn class_name_of(&self, value: Value) -> String {
        self.class_name(self.real_class(value))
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
        if self.class_def(module).chain.contains(&target) {
            return Err(self.argument_error(format!("cyclic {} detected", if prepend { "prepend" } else { "include" })));
        }
        self.splice_module(target, module, prepend);
        Ok(())
    }

    /// For the singleton class of a copy, which may be frozen already.
    pub fn mix_in_unchecked(&mut self, singleton: ClassId, module: ClassId, prepend: bool) {
        self.splice_module(singleton, module, prepend);
    }

    fn splice_module(&mut self, target: ClassId, module: ClassId, prepend: bool) {
        let modules = self.class_def(module).chain.clone();
        let mut holders = vec![target];
        if self.class_def(target).is_mixed_in {
            let others = self.all_classes().filter(|other| other.id() != target && other.chain.contains(&target));
            holders.extend(others.map(|other| other.id()));
        }
        let own_prepends = self.class_def(target).chain.iter().position(|&class| class == target).unwrap_or(0);
        for holder in holders {
            self.splice_chain(holder, target, &modules, prepend.then_some(own_prepends));
        }
        for module in modules {
            if !self.class_def(module).is_mixed_in {
                self.class_def_mut(module).is_mixed_in = true;
            }
            let definition = self.class_def(module).clone();
            definition.constants.keys().for_each(|&name| self.forget_constant(name));
            for &name in definition.methods.keys() {
                self.forget_method(name, target);
                if prepend {
                    self.note_override(target, name);
                }
            }
        }
    }

    /// Puts `modules` into `holder`'s chain after `target`, or before it and its earlier `prepends`.
    fn splice_chain(&mut self, holder: ClassId, target: ClassId, modules: &[ClassId], prepends: Option<usize>) {
        let mut chain = self.class_def(holder).chain.clone();
        let superclass = self.class_def(holder).superclass;
        let mut anchor = chain.iter().position(|&class| class == target).unwrap_or(0);
        let mut position = prepends.map_or(anchor + 1, |prepends| anchor.saturating_sub(prepends));
        for &module in modules {
            let side = if prepends.is_some() { 0..anchor } else { 0..chain.len() };
            if let Some(present) = side.clone().find(|&index| chain[index] == module) {
                position = position.max(present + 1);
            } else if prepends.is_some() || !superclass.is_some_and(|superclass| self.inherits(superclass, module)) {
                chain.insert(position, module);
                anchor += usize::from(position <= anchor);
                position += 1;
            }
        }
        self.class_def_mut(holder).chain = chain;
        self.caches.forget_ancestry();
    }

    pub fn check_class_frozen(&mut self, class: ClassId) -> Result<()> {
        if !self.is_booted {
            return Ok(());
        }
        let subject = self.attached_object(class).unwrap_or_else(|| self.class_value(class));
        if !subject.is_frozen() && !self.class_value(class).is_frozen() {
            return Ok(());
        }
        let noun = self.class_name_of(subject);
        let shown = self.to_s(subject)?;
        let error = self.error(ClassId::FROZEN_ERROR, format!("can't modify frozen {noun}: {}", shown.text(self)));
        Err(self.with_detail(error, crate::sym!("receiver"), subject))
    }
}

//! Ancestry: walking it, and mixing modules into it.

use super::{Change, Classes};
use crate::base::{ClassId, Value};
impl Classes {
    #[inline]
    pub fn real_class(&self, value: Value) -> ClassId {
        self.superclasses(value.class())
            .find(|&class| !self.definition(class).is_singleton())
            .unwrap_or(ClassId::OBJECT)
    }

    /// `class` and its superclasses, without modules.
    #[inline]
    pub fn superclasses(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        std::iter::successors(Some(class), |&class| self.definition(class).superclass)
    }

    /// In the order of method resolution.
    #[inline]
    pub fn ancestors(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        self.superclasses(class).flat_map(|class| self.definition(class).chain.iter().copied())
    }

    /// `class <= ancestor`.
    #[inline]
    pub fn inherits(&self, class: ClassId, ancestor: ClassId) -> bool {
        let search = || self.superclasses(class).any(|class| self.definition(class).chain.contains(&ancestor));
        class == ancestor || self.ancestry.get_or_insert(class, ancestor, search)
    }

    #[inline]
    pub fn is_a(&self, value: Value, class: ClassId) -> bool {
        self.inherits(value.class(), class)
    }

    pub(crate) fn mix_in(&mut self, target: ClassId, module: ClassId, prepend: bool) {
        let modules = self.definition(module).chain.clone();
        let mut holders = vec![target];
        if self.definition(target).is_mixed_in {
            let others = self.all().filter(|other| other.id() != target && other.chain.contains(&target));
            holders.extend(others.map(|other| other.id()));
        }
        let own_prepends = self.prepended_count(target);
        for holder in holders {
            self.splice_chain(holder, target, &modules, prepend.then_some(own_prepends));
        }
        for module in modules {
            if !self.definition(module).is_mixed_in {
                self.definition_mut(module).is_mixed_in = true;
            }
            self.report_contents(target, module);
            if prepend {
                self.definition(module).clone().methods.keys().for_each(|&name| self.report_override(target, name));
            }
        }
    }

    /// `target` now has the methods and constants of `module`.
    pub(super) fn report_contents(&mut self, target: ClassId, module: ClassId) {
        let definition = self.definition(module).clone();
        self.changes.extend(definition.constants.keys().map(|&name| Change::Constant(name)));
        self.changes.extend(definition.methods.keys().map(|&name| Change::Method { owner: target, name }));
    }

    /// Puts `modules` into `holder`'s chain after `target`, or before it and its earlier `prepends`.
    fn splice_chain(&mut self, holder: ClassId, target: ClassId, modules: &[ClassId], prepends: Option<usize>) {
        let mut chain = self.definition(holder).chain.clone();
        let superclass = self.definition(holder).superclass;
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
        self.definition_mut(holder).chain = chain;
        if self.may_have_subclasses(holder) {
            self.ancestry.clear();
        } else {
            modules.iter().for_each(|&module| self.ancestry.remove(holder, module));
        }
        self.changes.push(Change::Ancestry);
    }
}

//! Finding methods, and forgetting what was found.
//!
//! Caches are weak. A definition empties those of its name. Only a major collection frees what they point
//! to, and it drops those entries, so they need no barrier and no check on a hit.

use super::recent::Recent;
use super::{ClassId, ClassKind, Context, MethodBody, MethodEntry, Visibility};
use crate::heap::is_marked;
use crate::interp::compiled::Watch;
use crate::interp::{CallCache, ConstantCache, Watched};
use crate::{Data, Result, Sym, Tracer, Value, Vm, sym};
use hashbrown::{HashMap, HashSet};
use std::cell::{Cell, RefCell};

#[derive(Default)]
struct Uses {
    classes: Vec<ClassId>,
    sites: HashSet<Watched<CallCache>>,
}

type Found = Option<Data<Context>>;

#[derive(Default)]
pub(crate) struct Caches {
    methods: RefCell<HashMap<(ClassId, Sym), Found>>,
    method_uses: RefCell<HashMap<Sym, Uses>>,
    constant_sites: RefCell<HashMap<Sym, Vec<Watched<ConstantCache>>>>,
    super_keys: Cell<u32>,
    /// Some of `methods`, which take no hashing to find.
    recent_methods: Recent<Sym, Found>,
    /// Whether a class is, or inherits from, another.
    pub(super) ancestry: Recent<ClassId, bool>,
    /// Which ancestor holds a class variable.
    pub(super) variable_holders: RefCell<HashMap<(ClassId, Sym), ClassId>>,
}

impl Caches {
    pub fn watch_method(&self, name: Sym, site: &CallCache) {
        self.method_uses.borrow_mut().entry(name).or_default().sites.insert(Watched::new(site));
    }

    pub fn watch_constant(&self, name: Sym, site: &ConstantCache) {
        self.constant_sites.borrow_mut().entry(name).or_default().push(Watched::new(site));
    }

    fn forget_method(&self, name: Sym) {
        if let Some(uses) = self.method_uses.borrow_mut().remove(&name) {
            uses.sites.iter().for_each(|site| site.get().clear());
            for class in uses.classes {
                self.methods.borrow_mut().remove(&(class, name));
                self.recent_methods.remove(class, name);
            }
        }
    }

    fn forget_constant(&self, name: Sym) {
        self.constant_sites.borrow_mut().remove(&name).into_iter().flatten().for_each(|site| site.get().clear());
    }

    /// Lets go of what a major collection has not marked, and of the sites that it has emptied.
    pub fn prune(&mut self, tracer: &Tracer) {
        let methods = self.methods.get_mut();
        methods.retain(|&(class, _), found| {
            tracer.has_marked_class(class) && found.is_some_and(|found| is_marked(found.value()))
        });
        self.method_uses.get_mut().retain(|&name, uses| {
            uses.classes.retain(|&class| methods.contains_key(&(class, name)));
            uses.sites.retain(|site| !site.get().targets().is_empty());
            !uses.classes.is_empty() || !uses.sites.is_empty()
        });
        self.constant_sites.get_mut().retain(|_, sites| {
            sites.retain(|site| site.get().key.get() != 0);
            !sites.is_empty()
        });
        self.recent_methods.clear();
        self.forget_ancestry();
    }

    pub(super) fn forget_ancestry(&self) {
        self.ancestry.clear();
        self.variable_holders.borrow_mut().clear();
    }

    pub fn clear(&self) {
        self.forget_ancestry();
        self.recent_methods.clear();
        self.methods.borrow_mut().clear();
        self.method_uses.borrow_mut().drain().flat_map(|(_, uses)| uses.sites).for_each(|site| site.get().clear());
        self.constant_sites.borrow_mut().drain().flat_map(|(_, sites)| sites).for_each(|site| site.get().clear());
    }

    pub fn next_super_key(&self) -> u32 {
        self.super_keys.update(|key| key.wrapping_add(1).max(1));
        self.super_keys.get()
    }
}

impl Vm {
    /// The methods of this name that `owner` and its descendants find may have changed.
    pub(super) fn forget_method(&self, name: Sym, owner: ClassId) {
        self.caches.forget_method(name);
        self.notice_change(Watch::Method(name), owner);
    }

    pub(super) fn forget_constant(&self, name: Sym) {
        self.caches.forget_constant(name);
        self.notice_change(Watch::Constant(name), ClassId::NONE);
    }

    /// The method that instances of `class` have under `name`, whatever its visibility.
    #[inline]
    pub fn find_method(&self, class: ClassId, name: Sym) -> Option<Data<Context>> {
        let found = self.caches.recent_methods.get_or_insert(class, name, || self.find_and_cache(class, name));
        self.root(found.into());
        found
    }

    #[inline(never)]
    fn find_and_cache(&self, class: ClassId, name: Sym) -> Option<Data<Context>> {
        if let Some(&known) = self.caches.methods.borrow().get(&(class, name)) {
            return known;
        }
        let found = self.search(class, name, 0, &[]);
        self.caches.methods.borrow_mut().insert((class, name), found);
        self.caches.method_uses.borrow_mut().entry(name).or_default().classes.push(class);
        found
    }

    /// As seen from a scope with these refinements.
    pub fn find_refined_method(&self, class: ClassId, name: Sym, refinements: &[ClassId]) -> Option<Data<Context>> {
        let refines = |&refinement: &ClassId| {
            self.ancestors(refinement).any(|module| self.class_def(module).method(name).is_some())
        };
        if refinements.iter().any(refines) {
            self.search(class, name, 0, refinements)
        } else {
            self.find_method(class, name)
        }
    }

    /// Where `super` goes from `current`, for an instance of `class`.
    pub fn find_super_method(&self, class: ClassId, current: Data<Context>) -> Option<Data<Context>> {
        let current = current.get(self);
        let name = current.method.as_ref()?.name;
        let (origin, past) = match self.class_def(current.super_origin).kind {
            ClassKind::Refinement(refined) => (refined, 0),
            _ => (current.super_origin, 1),
        };
        let positions = self.ancestors(class).enumerate().filter(|&(_, ancestor)| ancestor == origin);
        // A module's method that was bound to a stranger goes on from the receiver's own class.
        let skip =
            positions.take(usize::from(current.occurrence) + 1).last().map_or(0, |(position, _)| position + past);
        self.search(class, name, skip, &[])
    }

    /// An entry for what `find_method` would find, as an alias needs. Unlike that, it readies no code for a call.
    pub fn find_entry(&self, class: ClassId, name: Sym) -> Option<MethodEntry> {
        let (_, owner, entry) = self.locate(class, name, 0, &[])?;
        Some(MethodEntry { alias_owner: entry.alias_owner.or(Some(owner)), ..entry })
    }

    fn search(&self, class: ClassId, name: Sym, skip: usize, refinements: &[ClassId]) -> Option<Data<Context>> {
        let (position, owner, entry) = self.locate(class, name, skip, refinements)?;
        let mut context = self.method_context(name, &entry, owner);
        context.occurrence = self.ancestors(class).take(position).filter(|&earlier| earlier == owner).count() as u8;
        let context = self.new_context(context);
        self.tenure(context.value());
        Some(context)
    }

    /// Gives the position among the ancestors, the owner, and the entry with the visibility that holds.
    fn locate(
        &self,
        class: ClassId,
        name: Sym,
        skip: usize,
        refinements: &[ClassId],
    ) -> Option<(usize, ClassId, MethodEntry)> {
        let mut visibility = None;
        for (position, ancestor) in self.ancestors(class).enumerate().skip(skip) {
            let refining =
                refinements.iter().filter(|&&module| self.class_def(module).kind == ClassKind::Refinement(ancestor));
            for owner in refining.copied().chain([ancestor]) {
                let Some(entry) = self.class_def(owner).method(name) else { continue };
                let visibility = *visibility.get_or_insert(entry.visibility);
                match entry.method.body {
                    MethodBody::Inherited => {}
                    MethodBody::Undefined => return None,
                    _ => return Some((position, owner, MethodEntry { visibility, ..entry.clone() })),
                }
            }
        }
        None
    }

    pub fn is_builtin_method(&self, value: Value, name: Sym) -> bool {
        let found = self.find_method(value.class(), name);
        found.and_then(|found| found.get(self).method.as_ref()).is_some_and(|method| method.is_builtin())
    }

    /// `Kernel#respond_to?` itself.
    pub fn has_method(&mut self, value: Value, name: Sym, include_private: bool) -> Result<bool> {
        let found = self.find_method(value.class(), name);
        if found.is_some_and(|found| include_private || found.get(self).visibility == Visibility::Public) {
            return Ok(true);
        }
        Ok(self.ask_override(value, sym!("respond_to_missing?"), name, include_private)?.unwrap_or(false))
    }

    /// Asks a program's own `respond_to?`, if there is one.
    pub fn responds_to(&mut self, value: Value, name: Sym) -> Result<bool> {
        match self.ask_override(value, sym!("respond_to?"), name, false)? {
            Some(answer) => Ok(answer),
            None => self.has_method(value, name, false),
        }
    }

    /// The answer of `respond_to?` or `respond_to_missing?`, if the program has defined it.
    pub(crate) fn ask_override(
        &mut self,
        value: Value,
        question: Sym,
        name: Sym,
        include_private: bool,
    ) -> Result<Option<bool>> {
        let Some(found) = self.find_method(value.class(), question) else { return Ok(None) };
        let found = found.get(self);
        if found.owner == ClassId::KERNEL && found.method.as_ref().is_some_and(|method| method.is_builtin()) {
            return Ok(None);
        }
        let takes_one = found.unit.is_some_and(|unit| {
            unit.peek().body().params.positional_registers() == 1 && unit.peek().body().params.required == 1
        });
        let only_name = takes_one || (question == sym!("respond_to?") && !include_private);
        let args = [name.into(), include_private.into()];
        Ok(Some(self.call(value, question, &args[..if only_name { 1 } else { 2 }])?.is_truthy()))
    }
}

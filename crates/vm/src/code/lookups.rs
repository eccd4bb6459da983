//! The heap's table of found methods, and which inline caches hold what under each name.
//!
//! All of it is weak. Only a major collection frees what an entry points to, and it drops the entry too. So an entry needs
//! no write barrier, and a hit needs no check.

use super::{CallCache, ConstantCache, Context, Watched};
use crate::base::{ClassId, Recent, Value};
use crate::class::{ClassKind, Classes};
use crate::gc::{Data, Tracer, is_marked};
use fixedbitset::FixedBitSet;
use hashbrown::{HashMap, HashSet};
use rutile_compiler::Sym;
use std::cell::{Cell, OnceCell, RefCell};

#[derive(Default)]
struct Uses {
    /// The classes for which the table or a site holds the name.
    classes: HashSet<ClassId>,
    sites: HashSet<Watched<CallCache>>,
    is_among_supers: bool,
}

/// Which ancestor holds a class variable, and where among its own.
type VariablePlace = (ClassId, usize);

type Found = Option<Data<Context>>;

#[derive(Default)]
pub(crate) struct Lookups {
    methods: RefCell<HashMap<(ClassId, Sym), Found>>,
    method_uses: RefCell<HashMap<Sym, Uses>>,
    constant_sites: RefCell<HashMap<Sym, Vec<Watched<ConstantCache>>>>,
    /// By name and then by `ConstantCache::key`, for the sites that meet more than one scope.
    pub constants: RefCell<HashMap<Sym, HashMap<u64, Value>>>,
    /// By name and then by class, which ancestor `const_get` finds a constant in.
    pub constant_holders: RefCell<HashMap<Sym, HashMap<ClassId, ClassId>>>,
    super_keys: Cell<u32>,
    /// Some of `methods`, which take no hashing to find.
    recent_methods: Recent<ClassId, Sym, Found, 16_384>,
    /// Where `super` has gone, by the key of the calling method, for sites that are full.
    recent_supers: OnceCell<Box<Recent<ClassId, u32, Found>>>,
    /// The superclasses of every class that has been searched.
    inherited: RefCell<FixedBitSet>,
    pub variable_places: RefCell<HashMap<(ClassId, Sym), VariablePlace>>,
}

impl Lookups {
    #[inline]
    pub fn method(&self, class: ClassId, name: Sym, search: impl FnOnce() -> Found) -> Found {
        self.recent_methods.get_or_insert(class, name, || self.find_and_cache(class, name, search))
    }

    #[inline(never)]
    fn find_and_cache(&self, class: ClassId, name: Sym, search: impl FnOnce() -> Found) -> Found {
        if let Some(&known) = self.methods.borrow().get(&(class, name)) {
            return known;
        }
        let found = search();
        self.methods.borrow_mut().insert((class, name), found);
        self.method_uses.borrow_mut().entry(name).or_default().classes.insert(class);
        found
    }

    /// `site` is the one that asks, and `key` that of its method.
    pub fn super_method(
        &self,
        class: ClassId,
        key: u32,
        name: Sym,
        site: &CallCache,
        search: impl FnOnce() -> Found,
    ) -> Found {
        self.recent_supers.get_or_init(Box::default).get_or_insert(class, key, || {
            self.watch_method(class, name, site);
            self.method_uses.borrow_mut().entry(name).or_default().is_among_supers = true;
            search()
        })
    }

    fn forget_supers(&self) {
        self.recent_supers.get().into_iter().for_each(|supers| supers.clear());
    }

    /// The site is about to hold what instances of `class` have under the name.
    pub fn watch_method(&self, class: ClassId, name: Sym, site: &CallCache) {
        let mut all = self.method_uses.borrow_mut();
        let uses = all.entry(name).or_default();
        uses.classes.insert(class);
        uses.sites.insert(Watched::new(site));
    }

    /// Comes with every search whose result is cached.
    pub fn note_search(&self, classes: &Classes, class: ClassId) {
        let mut inherited = self.inherited.borrow_mut();
        classes.superclasses(class).skip(1).for_each(|superclass| inherited.grow_and_insert(superclass.index()));
    }

    /// False for a class that no search for the name has passed through, such as a new one.
    pub(super) fn may_rely_on(&self, classes: &Classes, owner: ClassId, name: Sym) -> bool {
        self.method_uses.borrow().get(&name).is_some_and(|uses| {
            classes.find(owner).is_none_or(|owner| owner.is_mixed_in || matches!(owner.kind, ClassKind::Refinement(_)))
                || self.inherited.borrow().contains(owner.index())
                || uses.classes.contains(&owner)
        })
    }

    pub fn watch_constant(&self, name: Sym, site: &ConstantCache) {
        self.constant_sites.borrow_mut().entry(name).or_default().push(Watched::new(site));
    }

    /// Lets go of what a major collection has not marked, and of the sites that it has emptied.
    pub fn prune(&mut self, tracer: &Tracer) {
        let methods = self.methods.get_mut();
        methods.retain(|&(class, _), found| {
            tracer.has_marked_class(class) && found.is_some_and(|found| is_marked(found.value()))
        });
        self.method_uses.get_mut().retain(|&name, uses| {
            uses.sites.retain(|site| !site.get().is_empty());
            uses.classes.retain(|&class| {
                tracer.has_marked_class(class) && (!uses.sites.is_empty() || methods.contains_key(&(class, name)))
            });
            !uses.classes.is_empty() || !uses.sites.is_empty()
        });
        self.constant_sites.get_mut().retain(|_, sites| {
            sites.retain(|site| site.get().key.get() != 0);
            !sites.is_empty()
        });
        self.constants.get_mut().clear();
        self.constant_holders.get_mut().clear();
        self.recent_methods.clear();
        self.forget_supers();
        self.variable_places.borrow_mut().clear();
    }

    pub(super) fn forget_method(&self, name: Sym) {
        if let Some(uses) = self.method_uses.borrow_mut().remove(&name) {
            uses.sites.iter().for_each(|site| site.get().clear());
            if uses.is_among_supers {
                self.forget_supers();
            }
            for class in uses.classes {
                self.methods.borrow_mut().remove(&(class, name));
                self.recent_methods.remove(class, name);
            }
        }
    }

    pub(super) fn forget_constant(&self, name: Sym) {
        self.constants.borrow_mut().remove(&name);
        self.constant_holders.borrow_mut().remove(&name);
        self.constant_sites.borrow_mut().remove(&name).into_iter().flatten().for_each(|site| site.get().clear());
    }

    pub fn next_super_key(&self) -> u32 {
        self.super_keys.update(|key| key.wrapping_add(1).max(1));
        self.super_keys.get()
    }
}

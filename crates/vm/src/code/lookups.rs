//! The heap's table of found methods, and which inline caches hold what under each name.
//!
//! All of it is weak. Only a major collection frees what an entry points to, and it drops the entry too. So an entry needs
//! no write barrier, and a hit needs no check.

use super::{CallCache, ConstantCache, Context, Watched};
use crate::base::ClassId;
use crate::class::Recent;
use crate::gc::{Data, Tracer, is_marked};
use hashbrown::{HashMap, HashSet};
use rutile_compiler::Sym;
use std::cell::{Cell, RefCell};

#[derive(Default)]
struct Uses {
    classes: Vec<ClassId>,
    sites: HashSet<Watched<CallCache>>,
}

type Found = Option<Data<Context>>;

#[derive(Default)]
pub(crate) struct Lookups {
    methods: RefCell<HashMap<(ClassId, Sym), Found>>,
    method_uses: RefCell<HashMap<Sym, Uses>>,
    constant_sites: RefCell<HashMap<Sym, Vec<Watched<ConstantCache>>>>,
    super_keys: Cell<u32>,
    /// Some of `methods`, which take no hashing to find.
    recent_methods: Recent<Sym, Found>,
    /// Which ancestor holds a class variable.
    pub variable_holders: RefCell<HashMap<(ClassId, Sym), ClassId>>,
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
        self.method_uses.borrow_mut().entry(name).or_default().classes.push(class);
        found
    }

    pub fn watch_method(&self, name: Sym, site: &CallCache) {
        self.method_uses.borrow_mut().entry(name).or_default().sites.insert(Watched::new(site));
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
            uses.classes.retain(|&class| methods.contains_key(&(class, name)));
            uses.sites.retain(|site| !site.get().targets().is_empty());
            !uses.classes.is_empty() || !uses.sites.is_empty()
        });
        self.constant_sites.get_mut().retain(|_, sites| {
            sites.retain(|site| site.get().key.get() != 0);
            !sites.is_empty()
        });
        self.recent_methods.clear();
        self.variable_holders.borrow_mut().clear();
    }

    pub(super) fn forget_method(&self, name: Sym) {
        if let Some(uses) = self.method_uses.borrow_mut().remove(&name) {
            uses.sites.iter().for_each(|site| site.get().clear());
            for class in uses.classes {
                self.methods.borrow_mut().remove(&(class, name));
                self.recent_methods.remove(class, name);
            }
        }
    }

    pub(super) fn forget_constant(&self, name: Sym) {
        self.constant_sites.borrow_mut().remove(&name).into_iter().flatten().for_each(|site| site.get().clear());
    }

    pub(super) fn clear(&self) {
        self.variable_holders.borrow_mut().clear();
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

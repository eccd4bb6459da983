//! Global variables. Hooks and aliases are shared with new heaps; plain values come from the seed.

use super::Seed;
use crate::base::{ClassId, Result, Value};
use crate::exec::Vm;
use crate::gc::{Trace, Tracer};
use hashbrown::{HashMap, HashSet};
use rutile_compiler::{Sym, sym};
use std::sync::Arc;

#[derive(Clone, Copy, Trace)]
pub(crate) enum Global {
    /// Read and written by these methods of `Primitive`. A setter with two parameters also gets the name that was used.
    Hooked {
        getter: Sym,
        setter: Option<Sym>,
    },
    Alias(Sym),
}

pub(crate) type GlobalTable = Arc<HashMap<Sym, Global>>;

#[derive(Default)]
pub(crate) struct Globals {
    pub table: GlobalTable,
    values: HashMap<Sym, Value>,
    pub traced: HashSet<Sym>,
}

impl Globals {
    pub fn trace(&self, tracer: &mut Tracer) {
        self.values.iter().for_each(|(&name, &value)| (name, value).trace(tracer));
        if tracer.is_major() {
            self.table.iter().for_each(|(&name, &global)| (name, global).trace(tracer));
            self.traced.iter().for_each(|name| name.trace(tracer));
        }
    }

    /// A name that a variable and its aliases share.
    fn identity(&self, name: Sym) -> Sym {
        match self.resolve(name) {
            (_, Some(Global::Hooked { getter, .. })) => getter,
            (name, _) => name,
        }
    }

    /// The name that holds the value, and its hooks.
    fn resolve(&self, name: Sym) -> (Sym, Option<Global>) {
        match self.table.get(&name) {
            Some(&Global::Alias(original)) => (original, None),
            hooks => (name, hooks.copied()),
        }
    }
}

impl Vm {
    pub fn define_global(&mut self, name: Sym, getter: Sym, setter: Option<Sym>) {
        self.classes.has_new_definitions.set(true);
        Arc::make_mut(&mut self.globals.table).insert(name, Global::Hooked { getter, setter });
    }

    pub fn alias_global(&mut self, alias: Sym, original: Sym) {
        self.classes.has_new_definitions.set(true);
        let (original, hooks) = self.globals.resolve(original);
        Arc::make_mut(&mut self.globals.table).insert(alias, hooks.unwrap_or(Global::Alias(original)));
    }

    pub fn is_global_defined(&self, name: Sym) -> bool {
        let (name, hooks) = self.globals.resolve(name);
        hooks.is_some() || self.globals.values.contains_key(&name) || self.seeded_global(name).is_some()
    }

    pub fn global_names(&self) -> Vec<Sym> {
        let Globals { table, values, .. } = &self.globals;
        let seeded = self.seed().into_iter().flat_map(Seed::global_names);
        let untouched = seeded.filter(|name| !values.contains_key(name) && !table.contains_key(name));
        table.keys().chain(values.keys()).copied().chain(untouched).collect()
    }

    fn seeded_global(&self, name: Sym) -> Option<Value> {
        self.seed()?.global(self, name)
    }

    /// Brings a variable from the seed, unless the heap has it already.
    fn seed_global(&mut self, name: Sym) -> Option<Value> {
        self.globals
            .values
            .get(&name)
            .copied()
            .or_else(|| self.seeded_global(name).inspect(|&value| _ = self.globals.values.insert(name, value)))
    }

    /// Makes `plain_globals` complete.
    pub fn seed_all_globals(&mut self) {
        self.seed().map(Seed::global_names).into_iter().flatten().for_each(|name| _ = self.seed_global(name));
    }

    /// The variables that have no hook, in an order that holds until another is set. The values are not rooted.
    pub fn plain_globals(&self) -> impl Iterator<Item = (Sym, Value)> {
        self.globals.values.iter().map(|(&name, &value)| (name, value))
    }

    /// The value of a variable that has been set, and has no hook, alias or trace.
    #[inline]
    pub(crate) fn plain_global(&mut self, name: Sym) -> Option<&mut Value> {
        let Globals { table, values, traced } = &mut self.globals;
        values.get_mut(&name).filter(|_| traced.is_empty() && !table.contains_key(&name))
    }

    pub fn global(&mut self, name: Sym) -> Result {
        match self.globals.resolve(name) {
            (_, Some(Global::Hooked { getter, .. })) => self.call(Value::PRIMITIVE, getter, &[]),
            (name, _) => {
                let value = self.seed_global(name);
                Ok(self.root(value.into()))
            }
        }
    }

    /// Says whether assignments call `Primitive.run_global_traces`. Gives the name that they pass to it.
    pub fn trace_global(&mut self, name: Sym, is_traced: bool) -> Sym {
        self.classes.has_new_definitions.set(true);
        let name = self.globals.identity(name);
        _ = if is_traced { self.globals.traced.insert(name) } else { self.globals.traced.remove(&name) };
        name
    }

    pub fn set_global(&mut self, name: Sym, value: Value) -> Result<()> {
        self.store_global(name, value)?;
        if !self.globals.traced.is_empty() && self.globals.traced.contains(&self.globals.identity(name)) {
            self.call(Value::PRIMITIVE, sym!("run_global_traces"), &[self.globals.identity(name).into(), value])?;
        }
        Ok(())
    }

    fn store_global(&mut self, name: Sym, value: Value) -> Result<()> {
        match self.globals.resolve(name) {
            (_, Some(Global::Hooked { setter: Some(setter), .. })) => {
                let unit = self.find_method(ClassId::PRIMITIVE, setter).and_then(|found| found.get(self).unit);
                let count = unit.map_or(1, |unit| unit.peek().body().params.positional_registers());
                self.call(Value::PRIMITIVE, setter, &[value, name.into()][..count]).map(drop)
            }
            (_, Some(_)) => Err(self.name_error(format!("{name} is a read-only variable"), name, Value::NIL)),
            (name, None) => {
                self.globals.values.insert(name, value);
                Ok(())
            }
        }
    }
}

//! A new heap's side of an image, which makes each value on first touch.

use super::decode::{Decoder, Memo};
use super::graph::{Body, NodeId, Nodes, Ref};
use super::image::{Image, Root};
use super::stand_ins::describe;
use hashbrown::HashMap;
use rutile_core::Loan;
use rutile_vm::prelude::*;
use rutile_vm::{Seed, Tenured};
use std::cell::RefCell;
use std::sync::Arc;

/// All that a heap inherits.
pub struct Estate {
    pub image: Arc<Image>,
    /// For each `Body::File`.
    pub loans: HashMap<NodeId, Loan>,
    /// What `Process.pid` was where the image was made.
    pub process_id: i64,
}

pub struct HeapSeed {
    pub estate: Arc<Estate>,
    memo: RefCell<Memo>,
}

impl HeapSeed {
    pub fn new(estate: Arc<Estate>) -> Self {
        Self { estate, memo: RefCell::new(Memo::Sparse(HashMap::new())) }
    }

    pub fn image(&self) -> &Image {
        &self.estate.image
    }

    pub fn decode(&self, vm: &Vm, root: Ref) -> Value {
        Decoder::new(vm, self.image(), &mut self.memo.borrow_mut()).with_estate(&self.estate).decode(root)
    }

    /// `None` for what cannot cross, which leaves its variable unset.
    fn variable(&self, vm: &Vm, value: Ref) -> Option<Value> {
        self.image().left_behind(value).is_none().then(|| self.decode(vm, value))
    }

    fn variables(&self, vm: &Vm, pairs: &[Ref]) -> Vec<(Sym, Value)> {
        pairs.chunks(2).filter_map(|pair| Some((pair[0].as_sym()?, self.variable(vm, pair[1])?))).collect()
    }

    fn ivars_of(&self, holder: NodeId) -> &[Ref] {
        let (graph, node) = self.image().get(holder);
        graph.ivars(node)
    }

    /// `$stdout` and `$stderr` are the parent's if those are files, since what is written to a copy of anything else
    /// would be lost. `$stdin` is never unset.
    fn standard_stream(&self, vm: &Vm, name: Sym, value: Ref) -> Option<Value> {
        let standard = match name.bytes() {
            b"stdin" => return Some(self.decode(vm, value)),
            b"stdout" => sym!("STDOUT"),
            b"stderr" => sym!("STDERR"),
            _ => return None,
        };
        let node = self.image().node_of(value);
        let is_file = node
            .is_some_and(|node| vm.classes.inherits(node.class, ClassId::IO) && !matches!(node.body, Body::StandIn(_)));
        let standard = self.image().roots.constants.get(&(ClassId::OBJECT, standard)).cloned().and_then(Root::ok);
        Some(self.decode(vm, standard.filter(|_| !is_file).unwrap_or(value)))
    }
}

fn known(root: Option<&Root>) -> Root {
    root.cloned().unwrap_or_else(|| Err("it belongs to another heap".to_owned()))
}

impl Seed for HeapSeed {
    fn constant(&self, vm: &Vm, class: ClassId, name: Sym) -> std::result::Result<Value, String> {
        let root = known(self.image().roots.constants.get(&(class, name)))?;
        match self.image().left_behind(root) {
            Some(class) => Err(format!(
                "{} cannot cross to another heap; set it again with Rutile.on_new_heap",
                describe(vm, class)
            )),
            None => Ok(self.decode(vm, root)),
        }
    }

    fn lacks_constant(&self, class: ClassId, name: Sym) -> bool {
        let is_lacking = |root: &Root| !matches!(*root, Ok(root) if self.image().left_behind(root).is_none());
        self.image().roots.constants.get(&(class, name)).is_some_and(is_lacking)
    }

    fn class_ivars(&self, vm: &Vm, class: ClassId) -> Vec<(Sym, Value)> {
        let pairs = self.image().roots.classes.get(&class).map_or(&[][..], |&holder| self.ivars_of(holder));
        if class != ClassId::PRIMITIVE {
            return self.variables(vm, pairs);
        }
        let value = |name, value| self.standard_stream(vm, name, value).or_else(|| self.variable(vm, value));
        pairs
            .chunks(2)
            .filter_map(|pair| pair[0].as_sym().and_then(|name| Some((name, value(name, pair[1])?))))
            .collect()
    }

    fn class_variables(&self, vm: &Vm, class: ClassId) -> Vec<(Sym, Value)> {
        let holder = self.image().roots.classes.get(&class).map(|&holder| self.image().get(holder));
        self.variables(vm, holder.map_or(&[], |(graph, node)| graph.parts(node)))
    }

    fn has_main_ivars(&self) -> bool {
        !self.ivars_of(self.image().roots.main).is_empty()
    }

    fn main_ivars(&self, vm: &Vm) -> Vec<(Sym, Value)> {
        self.variables(vm, self.ivars_of(self.image().roots.main))
    }

    fn object_id(&self, class: Option<ClassId>) -> Option<i64> {
        let roots = &self.image().roots;
        let (graph, id) = self.image().find(*class.map_or(Some(&roots.main), |class| roots.classes.get(&class))?);
        graph.object_ids.get(&id).copied()
    }

    fn global_names(&self) -> Vec<Sym> {
        self.image().globals.keys().copied().collect()
    }

    fn global(&self, vm: &Vm, name: Sym) -> Option<Value> {
        self.variable(vm, *self.image().globals.get(&name)?)
    }

    fn closure(&self, vm: &Vm, id: u64) -> std::result::Result<Value, String> {
        known(self.image().roots.closures.get(&id)).map(|root| self.decode(vm, root))
    }

    fn attached(&self, vm: &Vm, singleton: ClassId) -> Option<Value> {
        self.image().attached.get(&singleton).map(|&id| self.decode(vm, Ref::Node(id)))
    }

    fn each_kept(&self, visit: &mut dyn FnMut(Tenured)) {
        if let Memo::Sparse(values) = &*self.memo.borrow() {
            values.values().copied().for_each(visit);
        }
    }
}

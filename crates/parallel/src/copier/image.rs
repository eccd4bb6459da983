//! What a new heap starts with: a copy of every constant, class-level variable and method closure.
//!
//! A heap keeps its last image, and uses it again until a definition or an object in it changes.

use super::as_loaded::{Records, records_of};
use super::decode::{Decoder, Memo};
use super::encode::{Encoder, Policy, Source, read_variable};
use super::graph::{Body, Graph, NodeId, Ref, Slot};
use hashbrown::{HashMap, HashSet};
use rutile_vm::class::{ClassKind, Definitions, MethodBody, Seed};
use rutile_vm::prelude::*;
use rutile_vm::sched::Mailbox;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

/// A value, or the reason why it did not cross.
type Root = std::result::Result<Ref, String>;
type Variables = HashMap<ClassId, Vec<(Sym, Ref)>>;

struct Image {
    definitions: Definitions,
    graph: Graph,
    constants: HashMap<(ClassId, Sym), Root>,
    class_ivars: Variables,
    class_variables: Variables,
    closures: HashMap<u64, Root>,
    attached: HashMap<ClassId, Ref>,
    /// For each node that leads to something that cannot cross, that thing's node.
    spoiled: HashMap<NodeId, NodeId>,
}

/// The heap's own view of its image.
pub struct ImageIndex {
    image: Arc<Image>,
    nodes: HashMap<Source, NodeId>,
    /// A write to a local is not watched, so captured variables are compared before each use.
    variables: Vec<(Value, Slot, Value)>,
}

impl ImageIndex {
    fn current(vm: &Vm) -> Result<Rc<Self>> {
        // Each scope is reachable through what came before it, so none is read after it may have died.
        let is_current = |index: &Rc<Self>| {
            index.variables.iter().all(|&(scope, slot, value)| {
                read_variable(vm, scope, slot) == value
                    && (!value.is_heap() || value == vm.main_object() || vm.is_watched_for_image(value))
            })
        };
        if let Some(index) = vm.image().and_then(|image| image.downcast::<Self>().ok()).filter(is_current) {
            return Ok(index);
        }
        let (mut index, holders) = Self::build(vm, Records::new())?;
        let former = records_of(vm, &holders);
        if !former.is_empty() {
            (index, _) = Self::build(vm, former)?;
        }
        index.nodes.keys().filter_map(Source::object).for_each(|object| vm.watch_for_image(object));
        // As an argument, such an object is refused even if the image has it as it once was.
        holders.iter().for_each(|&object| _ = index.nodes.remove(&Source::Object(object)));
        let index = Rc::new(index);
        vm.store_image(index.clone());
        Ok(index)
    }

    /// Also gives the objects that lead to a Thread.
    fn build(vm: &Vm, former: Records) -> Result<(Self, HashSet<Value>)> {
        let mut encoder = Encoder::new(vm, Policy::Image);
        encoder.former = former;
        let mut add = |value: Value| encoder.add_root(value, "");
        let (mut constants, mut closures, mut attached) = (HashMap::new(), HashMap::new(), HashMap::new());
        let (mut class_ivars, mut class_variables) = (Variables::new(), Variables::new());
        let heap_local =
            vm.ivar(Value::PRIMITIVE, sym!("heap_local")).as_array().map(|names| names.to_vec(vm)).unwrap_or_default();
        for definition in vm.all_classes() {
            let (class, object) = (definition.id(), vm.class_value(definition.id()));
            for (name, _) in definition.constants() {
                match vm.own_constant(class, name) {
                    Some(Ok(value)) if value.as_class().is_none() => {
                        _ = constants.insert((class, name), Ok(add(value)?))
                    }
                    Some(Err(reason)) => _ = constants.insert((class, name), Err(reason)),
                    _ => {}
                }
            }
            let travels = |name: Sym| class != ClassId::PRIMITIVE || !heap_local.contains(&name.into());
            for (name, value) in vm.ivars(object).into_iter().filter(|&(name, _)| travels(name)) {
                class_ivars.entry(class).or_default().push((name, add(value)?));
            }
            for (name, value) in vm.initial_class_variables(class) {
                class_variables.entry(class).or_default().push((name, add(value)?));
            }
            for (_, entry) in definition.methods() {
                if let MethodBody::Closure(id) = entry.method.body {
                    closures.insert(
                        id,
                        vm.method_closure(id).map_or_else(|reason| Ok(Err(reason)), |closure| add(closure).map(Ok))?,
                    );
                }
            }
            vm.watch_for_image(object);
        }

        let (mut threads, mut variables) = (Vec::new(), Vec::new());
        for (&(source, _), node) in encoder.sources.iter().zip(0..) {
            match source {
                Source::Variable(scope, slot) => variables.push((scope, slot, read_variable(vm, scope, slot))),
                Source::Object(object) => {
                    if matches!(encoder.graph.node(node).body, Body::Refused(_)) && vm.is_a(object, ClassId::THREAD) {
                        threads.push(node);
                    }
                    if vm.class_def(vm.class_of(object)).kind == ClassKind::Singleton {
                        attached.insert(vm.class_of(object), Ref::Node(node));
                    }
                }
            }
        }
        let holders = find_holders(&encoder.graph, threads);
        let holders = holders.keys().filter_map(|&node| encoder.sources[node as usize].0.object()).collect();
        let (graph, nodes) = encoder.finish();
        let (definitions, spoiled) = (vm.definitions(), find_spoiled(&graph));
        let image = Arc::new(Image {
            definitions,
            graph,
            constants,
            class_ivars,
            class_variables,
            closures,
            attached,
            spoiled,
        });
        Ok((Self { image, nodes, variables }, holders))
    }

    pub fn find(&self, vm: &Vm, object: Value) -> Option<NodeId> {
        let node = vm.is_watched_for_image(object).then(|| self.nodes.get(&Source::Object(object)))??;
        (!self.image.spoiled.contains_key(node)).then_some(*node)
    }
}

fn find_spoiled(graph: &Graph) -> HashMap<NodeId, NodeId> {
    let refused = graph.nodes.iter().zip(0..).filter(|(node, _)| matches!(node.body, Body::Refused(_)));
    find_holders(graph, refused.map(|(_, id)| id).collect())
}

/// For each node that leads to one of the causes, that cause.
fn find_holders(graph: &Graph, causes: Vec<NodeId>) -> HashMap<NodeId, NodeId> {
    if causes.is_empty() {
        return HashMap::new();
    }
    // The holders of each node form a list in `edges`, so that no node needs an allocation.
    let (mut latest, mut edges) = (vec![None; graph.nodes.len()], Vec::new());
    let mut pending: Vec<_> = causes.into_iter().map(|cause| (cause, cause)).collect();
    for (node, id) in graph.nodes.iter().zip(0..) {
        for reference in &graph.refs[node.start..node.end] {
            if let &Ref::Node(held) = reference {
                edges.push((id, latest[held as usize].replace(edges.len())));
            }
        }
    }
    let mut spoiled = HashMap::new();
    while let Some((node, cause)) = pending.pop() {
        if spoiled.try_insert(node, cause).is_ok() {
            let list = std::iter::successors(latest[node as usize], |&edge| edges[edge].1);
            pending.extend(list.map(|edge| (edges[edge].0, cause)));
        }
    }
    spoiled
}

pub struct HeapSeed {
    image: Arc<Image>,
    memo: RefCell<Memo>,
    top_level_binding: OnceCell<Held>,
}

impl HeapSeed {
    pub fn decode(&self, vm: &Vm, root: Ref) -> Value {
        Decoder::new(vm, &self.image.graph, &mut self.memo.borrow_mut()).decode(root)
    }

    fn value(&self, vm: &Vm, root: Ref) -> std::result::Result<Value, String> {
        let cause = if let Ref::Node(node) = root { self.image.spoiled.get(&node) } else { None };
        match cause.map(|&cause| &self.image.graph.node(cause).body) {
            Some(Body::Refused(what)) => Err(format!("{what} cannot cross to another heap")),
            _ => Ok(self.decode(vm, root)),
        }
    }

    fn root(&self, vm: &Vm, root: Option<&Root>) -> std::result::Result<Value, String> {
        self.value(vm, root.cloned().ok_or("it belongs to another heap")??)
    }

    fn variables(&self, vm: &Vm, table: &Variables, class: ClassId) -> Vec<(Sym, Value)> {
        table
            .get(&class)
            .into_iter()
            .flatten()
            .filter_map(|&(name, root)| Some((name, self.value(vm, root).ok()?)))
            .collect()
    }
}

impl Seed for HeapSeed {
    fn constant(&self, vm: &Vm, class: ClassId, name: Sym) -> std::result::Result<Value, String> {
        // A Binding cannot cross, so each heap has its own.
        if class == ClassId::OBJECT && name == sym!("TOPLEVEL_BINDING") {
            let make = || {
                let binding = rutile_core::new_top_level_binding(vm);
                vm.keep(binding);
                Held::new(binding)
            };
            return Ok(self.top_level_binding.get_or_init(make).get(vm));
        }
        self.root(vm, self.image.constants.get(&(class, name)))
    }

    fn class_ivars(&self, vm: &Vm, class: ClassId) -> Vec<(Sym, Value)> {
        self.variables(vm, &self.image.class_ivars, class)
    }

    fn class_variables(&self, vm: &Vm, class: ClassId) -> Vec<(Sym, Value)> {
        self.variables(vm, &self.image.class_variables, class)
    }

    fn closure(&self, vm: &Vm, id: u64) -> std::result::Result<Value, String> {
        self.root(vm, self.image.closures.get(&id))
    }

    fn attached(&self, vm: &Vm, singleton: ClassId) -> Option<Value> {
        self.value(vm, *self.image.attached.get(&singleton)?).ok()
    }

    fn trace(&self, tracer: &mut Tracer) {
        self.top_level_binding.get().iter().for_each(|held| tracer.mark(held));
        if let Memo::Sparse(values) = &*self.memo.borrow() {
            values.values().for_each(|held| tracer.mark(held));
        }
    }
}

/// All that it takes to start a heap on a callable and its arguments, any number of times.
pub struct Launch {
    image: Arc<Image>,
    graph: Graph,
    roots: [Ref; 2],
}

impl Launch {
    pub fn prepare(vm: &Vm, callable: Value, args: Value) -> Result<Self> {
        let index = ImageIndex::current(vm)?;
        let mut encoder = Encoder::new(vm, Policy::Arguments(&index));
        let roots = [encoder.add_root(callable, "the callable")?, encoder.add_root(args, "args")?];
        Ok(Self { image: index.image.clone(), graph: encoder.graph.holding_symbols(&roots), roots })
    }

    /// A heap for the calling OS thread, and in it the callable and the arguments.
    pub fn start(&self, mailbox: Arc<Mailbox>) -> (Box<Vm>, [Value; 2]) {
        let seed = Rc::new(HeapSeed {
            image: self.image.clone(),
            memo: RefCell::new(Memo::Sparse(HashMap::new())),
            top_level_binding: OnceCell::new(),
        });
        let vm = Vm::seeded(mailbox, self.image.definitions.clone(), seed.clone());
        let mut memo = Memo::dense(&self.graph);
        let mut decoder = Decoder::new(&vm, &self.graph, &mut memo).with_seed(&seed);
        let values = self.roots.map(|root| decoder.decode(root));
        (vm, values)
    }
}

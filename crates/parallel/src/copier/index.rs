//! A heap's own view of its image, with which it brings the image up to date.

use super::callables::read_variable;
use super::encode::{Encoder, Source};
use super::graph::{Body, NodeId, Nodes, Ref, Slot};
use super::image::{Image, Roots};
use hashbrown::HashMap;
use rutile_core::Loan;
use rutile_vm::Changes;
use rutile_vm::class::{ClassKind, ConstantSlot, MethodBody};
use rutile_vm::prelude::*;
use std::any::Any;
use std::sync::Arc;

pub struct ImageIndex {
    pub image: Arc<Image>,
    nodes: HashMap<Source, NodeId>,
    /// A write to a local or a global is not watched, so these are compared before each use.
    captured: Vec<(Value, Slot, Value)>,
    globals: Vec<(Sym, Value)>,
    files: HashMap<NodeId, Value>,
    /// Weak references whose targets a revision may yet bring in.
    severed: Vec<Value>,
    /// How much more may go into revisions before starting afresh is cheaper, and drops what they have made garbage.
    allowance: isize,
}

impl rutile_vm::Image for ImageIndex {
    fn is_exact(&self, vm: &Vm) -> bool {
        self.image.parts.len() == 1 && self.has_same_variables(vm)
    }
}

impl ImageIndex {
    /// Calls `read` with an index whose image shows the heap as it is now.
    pub fn with_current<T>(vm: &mut Vm, read: impl FnOnce(&Vm, &Self) -> Result<T>) -> Result<T> {
        let stored = vm.take_image().and_then(|(index, changes)| {
            let index: Box<dyn Any> = index;
            Some((index.downcast::<Self>().ok()?, changes))
        });
        let index = match stored {
            Some((index, changes)) if changes.is_empty() && index.has_same_variables(vm) => index,
            Some((index, changes)) if index.allowance > 0 && !index.gains_twins(vm, &changes) => {
                index.revise(vm, changes)?
            }
            _ => Self::build(vm)?,
        };
        let outcome = read(vm, &index);
        vm.store_image(index);
        outcome
    }

    fn has_same_variables(&self, vm: &Vm) -> bool {
        vm.plain_globals().eq(self.globals.iter().copied())
            && self.captured.iter().all(|&(scope, slot, value)| read_variable(vm, scope, slot) == value)
    }

    /// If so the image must be made afresh, since it may hold copies of their parts.
    fn gains_twins(&self, vm: &Vm, changes: &Changes) -> bool {
        changes.has_new_definitions && twin_large_constants(vm, |value| self.node_of(vm, value).is_none())
    }

    fn build(vm: &mut Vm) -> Result<Box<Self>> {
        vm.seed_all_globals();
        twin_large_constants(vm, |_| true);
        let (parts, revised, roots, globals, attached, holders_of_stand_ins) = Default::default();
        let definitions = vm.definitions();
        let image = Arc::new(Image { definitions, parts, revised, roots, globals, attached, holders_of_stand_ins });
        let (nodes, captured, globals, files, severed) = Default::default();
        let empty = Box::new(Self { image, nodes, captured, globals, files, severed, allowance: 0 });
        let mut index = empty.revise(vm, Changes { written: Vec::new(), has_new_definitions: true })?;
        index.allowance = -index.allowance;
        Ok(index)
    }

    /// Adds a part with what has changed.
    fn revise(mut self: Box<Self>, vm: &Vm, changes: Changes) -> Result<Box<Self>> {
        let (old, first) = (self.image.clone(), self.image.next_id());
        let gains_variables = changes
            .written
            .iter()
            .filter_map(|object| object.as_class())
            .any(|class| !old.roots.classes.contains_key(&class));
        let mut stale: Vec<_> = changes.written.into_iter().chain(self.severed.drain(..)).map(Source::Object).collect();
        for (scope, slot, value) in &mut self.captured {
            if std::mem::replace(value, read_variable(vm, *scope, *slot)) != *value {
                stale.push(Source::Variable(*scope, *slot));
            }
        }
        let mut encoder = Encoder::for_image(vm, std::mem::take(&mut self.nodes), first);
        let revisions: Vec<_> = stale.into_iter().filter_map(|source| encoder.add_revision(source)).collect();
        let mut revised = old.revised.clone();
        revised.extend(&revisions);
        let roots = if changes.has_new_definitions || gains_variables {
            Arc::new(find_roots(&mut encoder))
        } else {
            old.roots.clone()
        };
        self.globals = vm.plain_globals().collect();
        let globals = Arc::new(self.globals.iter().map(|&(name, value)| (name, encoder.reference(value))).collect());
        encoder.encode_pending("", 0)?;
        self.severed = encoder.link_weak_references();

        let mut attached = old.attached.clone();
        let (graph, sources);
        (graph, sources, self.nodes) = encoder.finish();
        let ids = revisions.iter().map(|&(id, _)| id).chain(first + revisions.len() as NodeId..);
        for ((source, node), id) in sources.into_iter().zip(&graph.nodes).zip(ids) {
            match source {
                Source::Variable(scope, slot) if id >= first => {
                    self.captured.push((scope, slot, read_variable(vm, scope, slot)));
                }
                Source::Object(object) => {
                    vm.watch_for_image(object);
                    if matches!(node.body, Body::File) {
                        self.files.insert(id, object);
                    }
                    if !node.class.is_predefined() && vm.classes.definition(node.class).kind == ClassKind::Singleton {
                        Arc::make_mut(&mut attached).insert(node.class, id);
                    }
                }
                _ => {}
            }
        }
        self.allowance -= (graph.size() + old.parts.len() + revised.len()) as isize;
        let parts = old.parts.iter().cloned().chain([Arc::new(graph)]).collect();
        let (definitions, holders_of_stand_ins) = (vm.definitions(), Default::default());
        self.image = Arc::new(Image { definitions, parts, revised, roots, globals, attached, holders_of_stand_ins });
        Ok(self)
    }

    pub fn node_of(&self, vm: &Vm, object: Value) -> Option<NodeId> {
        vm.is_watched_for_image(object).then(|| self.nodes.get(&Source::Object(object)).copied())?
    }

    /// A lock, a queue, a file or a connection is refused as an argument even if the image has it, since the caller
    /// would take it to be shared.
    pub fn may_be_argument(&self, id: NodeId) -> bool {
        !matches!(self.image.get(id).1.body, Body::Blank { .. } | Body::File)
            && self.image.left_behind(Ref::Node(id)).is_none()
    }

    pub fn lend_files(&self, vm: &Vm) -> HashMap<NodeId, Loan> {
        self.files.iter().filter_map(|(&id, &file)| Some((id, Loan::of(vm, file)?))).collect()
    }
}

/// Tells whether any constant that `is_new` got one.
fn twin_large_constants(vm: &Vm, is_new: impl Fn(Value) -> bool) -> bool {
    let mut has_made_one = false;
    for class in vm.classes.all() {
        for (name, _) in class.constants().filter(|(_, constant)| matches!(constant.slot, ConstantSlot::Value)) {
            let value = vm.own_constant(class.id(), name).and_then(std::result::Result::ok);
            has_made_one |=
                value.is_some_and(|value| value.is_frozen() && is_new(value) && vm.make_twin_if_large(value));
        }
    }
    has_made_one
}

fn find_roots(encoder: &mut Encoder) -> Roots {
    let vm = encoder.vm;
    let mut roots = Roots { main: encoder.enqueue(Source::Object(vm.main_object())), ..Roots::default() };
    for definition in vm.classes.all() {
        let (class, object) = (definition.id(), vm.class_value(definition.id()));
        if vm.ivars(object).is_empty()
            && vm.own_class_variables(class).is_empty()
            && vm.known_object_id(object).is_none()
        {
            vm.watch_for_image(object);
        } else {
            roots.classes.insert(class, encoder.enqueue(Source::Object(object)));
        }
        for (name, _) in definition.constants() {
            let value =
                vm.own_constant(class, name).filter(|value| !matches!(value, Ok(value) if value.as_class().is_some()));
            let Some(value) = value else { continue };
            let root = value.clone().map(|value| encoder.reference(value));
            if let (Ok(value), Ok(Ref::Shared(cell))) = (value, &root) {
                roots.named_twins.extend(vm.constant_naming(value).map(|naming| (*cell, naming)));
            }
            roots.constants.insert((class, name), root);
        }
        for (_, entry) in definition.methods() {
            if let MethodBody::Closure(id) = entry.method.body {
                roots.closures.insert(id, vm.method_closure(id).map(|closure| encoder.reference(closure)));
            }
        }
    }
    roots
}

//! Objects to a graph, breadth first, so that depth costs no native stack.

use super::callables::{Purpose, read_variable, receiver_to_send};
use super::graph::{Body, Graph, Naming, Node, NodeId, Ref, Slot};
use super::index::ImageIndex;
use super::stand_ins::{StandIn, describe, stand_in_ivars};
use hashbrown::HashMap;
use rutile_core::regexp::MatchData;
use rutile_core::{Passage, SentStream, Weak};
use rutile_vm::class::ClassKind;
use rutile_vm::prelude::*;
use rutile_vm::{Backtrace, Context, Immediate};

#[derive(Clone, Copy)]
pub enum Policy<'a> {
    Message,
    BareException,
    /// Streams and locks cross too, and twins stand for their originals.
    Ractor,
    /// So do closures, and objects keep their ids.
    RactorResult,
    /// The arguments of a new heap, which share identity with its image.
    Arguments(&'a ImageIndex),
    /// Closures, locks and files cross too, and what cannot gets a stand-in.
    Image,
}

impl Policy<'_> {
    fn is_for_ractor(self) -> bool {
        matches!(self, Self::Ractor | Self::RactorResult)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    /// For a class or `main`, its variables.
    Object(Value),
    Variable(Value, Slot),
    /// The Proc of a singleton method.
    MethodBody(Value),
}

/// What a node stands for, and how it was first reached.
#[derive(Clone, Copy)]
pub struct Origin {
    pub source: Source,
    /// In `Graph::refs`.
    pub position: usize,
    /// It is inside a frozen constant, so the receiver may not need it.
    is_optional: bool,
}

/// What could not cross, as a message describes it.
pub type Refusal = String;

/// Up to this many objects, a scan finds repeats faster than a table does.
const SCAN_LIMIT: usize = 16;
/// Room for the Strings of a small message, which would otherwise move as each is added.
const FIRST_BYTES: usize = 64;

pub struct Encoder<'a> {
    pub(super) vm: &'a Vm,
    pub(super) policy: Policy<'a>,
    pub graph: Graph,
    /// By node.
    pub(super) origins: Vec<Origin>,
    /// For an image, it has the nodes of the earlier parts too.
    seen: HashMap<Source, NodeId>,
    /// Whether the node that is being encoded is.
    is_optional: bool,
    heap_bound_classes: HashMap<ClassId, bool>,
}

impl<'a> Encoder<'a> {
    pub fn new(vm: &'a Vm, policy: Policy<'a>) -> Self {
        let (seen, heap_bound_classes) = Default::default();
        let graph = Graph { refs: Vec::with_capacity(SCAN_LIMIT), ..Graph::default() };
        let origins = Vec::with_capacity(SCAN_LIMIT);
        Self { vm, policy, graph, origins, seen, is_optional: false, heap_bound_classes }
    }

    /// For a part of an image whose earlier parts have the `known` nodes.
    pub fn for_image(vm: &'a Vm, mut known: HashMap<Source, NodeId>, first: NodeId) -> Self {
        /// The core's own constants come to about this many.
        const LEAST_NODES: usize = 896;
        known.reserve(LEAST_NODES.saturating_sub(known.len()));
        Self { graph: Graph { first, ..Graph::default() }, seen: known, ..Self::new(vm, Policy::Image) }
    }

    /// Encodes a value and all that it leads to.
    pub fn add_root(&mut self, value: Value, label: &str) -> Result<Ref> {
        self.is_optional = false;
        let (first, root) = (self.origins.len(), self.reference(value));
        self.encode_pending(label, first).map(|()| root)
    }

    /// Has what an earlier part holds encoded again. Gives its id, and that of its new contents.
    pub fn add_revision(&mut self, source: Source) -> Option<(NodeId, NodeId)> {
        let ids = (*self.seen.get(&source)?, self.next_id());
        if let Source::Object(object) = source {
            self.vm.watch_for_image(object);
        }
        self.origins.push(Origin { source, position: 0, is_optional: false });
        Some(ids)
    }

    /// A refusal gives the path from the node `root`, which it calls `label`.
    pub fn encode_pending(&mut self, label: &str, root: usize) -> Result<()> {
        while let Some(&Origin { source, is_optional, .. }) = self.origins.get(self.graph.nodes.len()) {
            let start = self.graph.refs.len();
            self.is_optional = is_optional;
            let node = match self.encode(source) {
                Ok(node) => node,
                Err(what) if self.is_optional => {
                    self.graph.refs.truncate(start);
                    self.node(ClassId::INTERNAL, Body::Refused(what), start)
                }
                Err(what) => return Err(self.refusal(&what, label, root)),
            };
            self.graph.nodes.reserve(self.origins.len() - self.graph.nodes.len());
            self.graph.nodes.push(node);
        }
        Ok(())
    }

    /// For a finished part of an image. Gives the weak references whose targets live but are not in the image.
    pub fn link_weak_references(&mut self) -> Vec<Value> {
        let (vm, mut severed) = (self.vm, Vec::new());
        for index in 0..self.origins.len() {
            let (Body::Weak(_), Source::Object(weak)) = (&self.graph.nodes[index].body, self.origins[index].source)
            else {
                continue;
            };
            let Some(target) = Weak::target(vm, weak) else { continue };
            let is_cell = target.is_heap() && target.as_class().is_none() && target != vm.main_object();
            let needs_node = is_cell && self.shared_reference(target).is_none();
            let is_known = |&node: &NodeId| node >= self.graph.first || vm.is_watched_for_image(target);
            if !needs_node || self.seen.get(&Source::Object(target)).is_some_and(is_known) {
                self.graph.nodes[index].body = Body::Weak(Some(self.reference(target)));
            } else {
                severed.push(weak);
            }
        }
        severed
    }

    /// The part of an image, what each of its nodes stands for, and the id of all that the image now has.
    pub fn finish(self) -> (Graph, Vec<Source>, HashMap<Source, NodeId>) {
        (self.graph, self.origins.into_iter().map(|origin| origin.source).collect(), self.seen)
    }

    #[inline]
    pub(super) fn reference(&mut self, value: Value) -> Ref {
        if let Some(immediate) = Immediate::new(value) {
            return Ref::Immediate(immediate);
        }
        if let Some(class) = value.as_class() {
            return Ref::Class(self.note_class(class));
        }
        if value == self.vm.main_object() {
            return Ref::Main;
        }
        if let Policy::Arguments(index) = self.policy
            && let Some(node) = index.node_of(self.vm, value).filter(|&node| index.may_be_argument(node))
        {
            return Ref::Imaged(node);
        }
        let shared = value.is_frozen().then(|| self.shared_reference(value)).flatten();
        shared.unwrap_or_else(|| Ref::Node(self.enqueue(Source::Object(value))))
    }

    /// For a value that crosses by reference. A twin never does in a channel's message, where a program could tell.
    fn shared_reference(&mut self, value: Value) -> Option<Ref> {
        let takes_twins = !matches!(self.policy, Policy::Message | Policy::BareException);
        let twin = || self.vm.twin_of(value).filter(|_| takes_twins && !self.seen.contains_key(&Source::Object(value)));
        let (cell, region) = self.vm.shared_cell(if value.is_shared() { value } else { twin()? })?;
        (takes_twins || !region.is_twin).then(|| {
            self.graph.regions.entry(cell.region_id()).or_insert(region);
            Ref::Shared(cell)
        })
    }

    /// That of the node that is being encoded.
    pub(super) fn current_id(&self) -> NodeId {
        self.graph.first + self.graph.nodes.len() as NodeId
    }

    fn next_id(&self) -> NodeId {
        self.graph.first + self.origins.len() as NodeId
    }

    pub(super) fn enqueue(&mut self, source: Source) -> NodeId {
        let next = self.next_id();
        let node = if let Policy::Image = self.policy {
            let node = self.seen.entry(source).or_insert(next);
            // An object that was made only to be encoded may have died, and left its address to this one.
            if matches!(source, Source::Object(object) if *node < self.graph.first && !self.vm.is_watched_for_image(object))
            {
                *node = next;
            }
            *node
        } else if self.origins.len() < SCAN_LIMIT {
            self.origins.iter().position(|known| known.source == source).map_or(next, |known| known as NodeId)
        } else {
            if self.seen.is_empty() {
                self.seen.extend(self.origins.iter().zip(0..).map(|(known, node)| (known.source, node)));
            }
            *self.seen.entry(source).or_insert(next)
        };
        if node == next {
            self.origins.push(Origin { source, position: self.graph.refs.len(), is_optional: self.is_optional });
        }
        node
    }

    #[inline]
    pub(super) fn push(&mut self, value: impl Into<Value>) {
        let reference = self.reference(value.into());
        self.graph.refs.push(reference);
    }

    pub(super) fn note_class(&mut self, class: ClassId) -> ClassId {
        if !matches!(self.policy, Policy::Image | Policy::Arguments(_)) {
            super::classes::note(self.vm, &mut self.graph, class);
        }
        class
    }

    /// With the references from `start` on as its parts.
    fn node(&self, class: ClassId, body: Body, start: usize) -> Node {
        let end = self.graph.refs.len();
        Node { class, is_frozen: false, body, start, ivars: end, end }
    }

    fn encode(&mut self, source: Source) -> std::result::Result<Node, Refusal> {
        let (vm, start) = (self.vm, self.graph.refs.len());
        let value = match source {
            Source::Object(value) => value,
            Source::Variable(scope, slot) => {
                self.push(scope);
                self.push(read_variable(vm, scope, slot));
                return Ok(self.node(ClassId::INTERNAL, Body::Variable(slot), start));
            }
            Source::MethodBody(callable) => {
                let callable = callable.as_proc().ok_or("a singleton method")?;
                let body = self.encode_proc(callable.get(vm), Purpose::MethodBody)?;
                return Ok(self.node(ClassId::PROC, body, start));
            }
        };
        if self.policy.is_for_ractor() && crate::ractor::is_moved(value) {
            return Ok(Node { is_frozen: true, ..self.node(vm.class_of(value), Body::Object, start) });
        }
        self.note_identity(value);
        match self.policy {
            Policy::Image if value.as_class().is_some() || value == vm.main_object() => {
                return Ok(self.encode_variables(value));
            }
            Policy::Arguments(index) if index.node_of(vm, value).is_some() => {
                return Err(describe(vm, vm.class_of(value)));
            }
            Policy::Arguments(_) | Policy::BareException => {}
            _ if value.is_frozen() => self.note_constant(value),
            _ => {}
        }
        let body = self.encode_body(value)?;
        let mut node = self.node(vm.class_of(value), body, start);
        // A Binding's variables hold its scope.
        let is_binding =
            matches!(node.body, Body::TopLevelBinding | Body::StandIn(_)) && vm.classes.is_a(value, ClassId::BINDING);
        if !matches!(node.body, Body::Constant(..)) && !is_binding {
            node.class = self.encode_class(node.class)?;
            if vm.may_have_ivars(value) {
                self.encode_ivars(value);
            }
        }
        if let Body::StandIn(StandIn::Object) = node.body {
            // These come last, so they win.
            for (name, value) in stand_in_ivars(vm, node.class).map(|ivars| ivars.entries(vm)).unwrap_or_default() {
                self.push(name);
                self.push(value);
            }
        }
        Ok(Node { is_frozen: value.is_frozen(), end: self.graph.refs.len(), ..node })
    }

    /// For the object that is being encoded.
    fn note_identity(&mut self, object: Value) {
        let (vm, node) = (self.vm, self.current_id());
        let id = match self.policy {
            Policy::Image => vm.known_object_id(object).and_then(Value::as_int),
            Policy::RactorResult => vm.own_object_id(object),
            _ => None,
        };
        self.graph.object_ids.extend(id.map(|id| (node, id)));
        if object.is_frozen() || object.kind() == Kind::Data {
            self.graph.passports.extend(vm.passport_of(object).map(|passport| (node, passport)));
        }
    }

    fn encode_variables(&mut self, holder: Value) -> Node {
        let (vm, start, class) = (self.vm, self.graph.refs.len(), holder.as_class());
        for (name, value) in class.map(|class| vm.own_class_variables(class)).unwrap_or_default() {
            self.push(name);
            self.push(value);
        }
        let node = self.node(ClassId::INTERNAL, Body::Variables, start);
        let heap_local = (class == Some(ClassId::PRIMITIVE)).then(|| vm.ivar(holder, sym!("heap_local")));
        let heap_local = heap_local.and_then(Value::as_array).map(|names| names.to_vec(vm)).unwrap_or_default();
        for (name, value) in vm.ivars(holder).into_iter().filter(|&(name, _)| !heap_local.contains(&name.into())) {
            self.push(name);
            self.push(value);
        }
        Node { end: self.graph.refs.len(), ..node }
    }

    /// For the frozen object that is being encoded.
    #[inline]
    fn note_constant(&mut self, object: Value) {
        if let Some(constant) = self.vm.constant_naming(object) {
            let (node, holder) = (self.current_id(), self.vm.classes.definition(constant.holder).clone());
            self.graph.names.push(Naming { node, holder, constant });
            self.is_optional = true;
        }
    }

    /// A new heap knows every singleton class. Any other receiver makes its own.
    fn encode_class(&mut self, class: ClassId) -> std::result::Result<ClassId, Refusal> {
        if class.is_predefined() || matches!(self.policy, Policy::Image | Policy::Arguments(_)) {
            return Ok(class);
        }
        let definition = self.vm.classes.definition(class);
        match (definition.kind, definition.superclass, self.policy) {
            (ClassKind::Singleton, Some(real), Policy::BareException) => Ok(self.note_class(real)),
            (ClassKind::Singleton, Some(real), _) => self.encode_singleton(class, real).map(|()| class),
            _ => Ok(self.note_class(class)),
        }
    }

    fn encode_ivars(&mut self, object: Value) {
        let vm = self.vm;
        let is_plain = |value: Value| {
            !value.is_heap()
                || value.class_is(ClassId::STRING)
                || vm.classes.is_a(value, ClassId::EXCEPTION)
                || value.as_data::<Backtrace>().is_some()
        };
        for (name, value) in vm.ivars(object) {
            if matches!(self.policy, Policy::BareException) && !is_plain(value) && name != sym!("backtrace") {
                continue;
            }
            self.push(name);
            let is_receiver = object.class_is(ClassId::METHOD) && name == sym!("receiver");
            self.push(if is_receiver { receiver_to_send(vm, object) } else { value });
        }
    }

    fn encode_body(&mut self, value: Value) -> std::result::Result<Body, Refusal> {
        let vm = self.vm;
        if let Some(string) = value.as_string() {
            let start = self.graph.bytes.len();
            if start == 0 {
                self.graph.bytes.reserve(string.len().max(FIRST_BYTES));
            }
            self.graph.bytes.extend_from_slice(string.bytes(vm));
            let is_interned = self.policy.is_for_ractor() && vm.is_interned(string);
            let body = if is_interned { Body::InternedString } else { Body::String };
            return Ok(body(start..self.graph.bytes.len(), string.encoding()));
        }
        if let Some(array) = value.as_array() {
            self.graph.refs.reserve(array.len());
            (0..array.len()).for_each(|index| self.push(array.at(vm, index)));
            return Ok(Body::Array);
        }
        if let Some(hash) = value.as_hash() {
            self.graph.refs.reserve(1 + 2 * hash.len());
            self.push(hash.default(vm));
            let mut position = 0;
            while let Some((at, key, item)) = hash.entry_from(vm, position) {
                self.push(key);
                self.push(item);
                position = at + 1;
            }
            return Ok(Body::Hash {
                is_identity: hash.is_identity(),
                has_default_proc: hash.has_default_proc(),
                is_keywords: hash.is_keywords(),
            });
        }
        if let Some(range) = value.as_range() {
            self.push(range.low(vm));
            self.push(range.high(vm));
            return Ok(Body::Range { is_exclusive: range.is_exclusive() });
        }
        if let Some(number) = value.as_float() {
            return Ok(Body::Float(number));
        }
        if let Some(callable) = value.as_proc() {
            return self.encode_proc(callable.get(vm), Purpose::Value);
        }
        if let Some(scope) = value.as_env() {
            self.push(scope.context(vm));
            self.push(scope.parent(vm));
            return Ok(Body::Scope { code: scope.code(vm), is_isolated: scope.is_isolated() });
        }
        self.encode_other(value)
    }

    fn encode_other(&mut self, value: Value) -> std::result::Result<Body, Refusal> {
        let (vm, is_image) = (self.vm, matches!(self.policy, Policy::Image));
        if is_image {
            if let Some(body) = self.encode_resource(value) {
                return Ok(body);
            }
        } else if let Some((holder, name)) = super::classes::own_constant_holding(vm, value) {
            return Ok(Body::Constant(holder, name));
        } else if self.policy.is_for_ractor() && Passage::of(vm, value).is_some() {
            let stream = SentStream::of(vm, value).map(|stream| Body::Portable(Box::new(stream)));
            return stream
                .or_else(|| SentStream::is_closed(vm, value).then_some(Body::StandIn(StandIn::Stream)))
                .ok_or_else(|| {
                    format!("{}, for which the process has no descriptor left,", describe(vm, vm.class_of(value)))
                });
        } else if (!vm.class_of(value).is_predefined() || value.kind() == Kind::Object)
            && [ClassId::IO, ClassId::BINDING].into_iter().any(|class| vm.classes.is_a(value, class))
        {
            return Err(describe(vm, vm.class_of(value)));
        }
        if value.kind() == Kind::Object {
            return Ok(Body::Object);
        }
        if let Some(context) = value.as_data::<Context>() {
            return Ok(self.encode_context(context.get(vm)));
        }
        if let Some(backtrace) = value.as_data::<Backtrace>() {
            return Ok(Body::Backtrace(backtrace.get(vm).locations(vm).into()));
        }
        if let Some(found) = value.as_data::<MatchData>().map(|found| found.get(vm)) {
            found.parts(vm).into_iter().for_each(|part| self.push(part));
            return Ok(Body::Match(Box::new(found.spans.clone())));
        }
        if is_image && value.as_data::<Weak>().is_some() {
            return Ok(Body::Weak(None));
        }
        if let Some(payload) = value.portable_payload() {
            return Ok(Body::Portable(payload));
        }
        let Some(blank) = value.blank_payload().filter(|_| is_image || self.policy.is_for_ractor()) else {
            return if is_image {
                Ok(Body::StandIn(StandIn::for_payload(value)))
            } else {
                Err(self.describe_resource(value))
            };
        };
        self.push(blank.contents);
        Ok(Body::Blank { setting: blank.setting, build: blank.build })
    }

    /// For an image: an IO that is no standard stream, a Binding or a connection.
    fn encode_resource(&mut self, value: Value) -> Option<Body> {
        let (vm, class) = (self.vm, self.vm.class_of(value));
        if value.kind() != Kind::Object {
            return match Passage::of(vm, value)? {
                Passage::Standard => None,
                Passage::Lent => Some(Body::File),
                Passage::Closed => Some(Body::StandIn(StandIn::Stream)),
            };
        }
        let is_bound = || vm.classes.inherits(class, ClassId::BINDING) || stand_in_ivars(vm, class).is_some();
        if !*self.heap_bound_classes.entry(class).or_insert_with(is_bound) {
            return None;
        }
        let is_top_level = vm.own_constant(ClassId::OBJECT, sym!("TOPLEVEL_BINDING")) == Some(Ok(value));
        Some(if is_top_level { Body::TopLevelBinding } else { Body::StandIn(StandIn::Object) })
    }
}

//! A deep copy of one value, good for any heap. Everyday data goes as a packet, and the rest as a graph.

use super::classes::{self, Substitutes};
use super::decode::{Decoder, Memo};
use super::encode::{Encoder, Policy};
use super::graph::{Graph, Ref};
use super::{constants, singletons};
use crate::actor::Request;
use rutile_vm::class::{ClassDef, ClassKind};
use rutile_vm::observe::Origin;
use rutile_vm::prelude::*;
use rutile_vm::{Immediate, Packet, SymbolSet};
use smallvec::SmallVec;
use std::sync::Arc;

/// The full copier has rules for their instances.
const NEVER_PACKED: [ClassId; 4] = [ClassId::EXCEPTION, ClassId::IO, ClassId::BINDING, ClassId::METHOD];

pub enum Message {
    Immediate(Immediate),
    Packet(Packet),
    NotedPacket(Box<(Packet, Notes)>),
    Graph(Box<(Graph, Ref)>),
    /// Only an actor's queue holds these.
    Request(Box<Request>),
    /// As it is queued while a trace is recorded.
    Traced(Box<(Origin, Message)>),
}

/// What a packet names and does not hold.
#[derive(Default)]
pub struct Notes {
    symbols: SymbolSet,
    classes: SmallVec<[Arc<ClassDef>; 2]>,
}

impl Message {
    /// Raises TypeError for what cannot cross, calling the value `label`.
    #[inline]
    pub fn encode(vm: &Vm, value: Value, label: &str) -> Result<Self> {
        Self::pack(vm, value).map_or_else(|| Self::encode_as(vm, value, label, Policy::Message), Ok)
    }

    /// As Ractors send: a shareable value keeps its identity, and is not copied again if it is large.
    pub fn encode_for_ractor(vm: &Vm, value: Value, label: &str) -> Result<Self> {
        let packed = (!value.is_heap() || !value.is_frozen()).then(|| Self::pack(vm, value)).flatten();
        packed.map_or_else(|| Self::encode_as(vm, value, label, Policy::Ractor), Ok)
    }

    /// The same, for a list of values, each of which may be shareable.
    pub fn encode_graph_for_ractor(vm: &Vm, list: Value, label: &str) -> Result<Self> {
        Self::encode_as(vm, list, label, Policy::Ractor)
    }

    /// For a Symbol that is pinned.
    pub fn symbol(name: Sym) -> Self {
        Self::Immediate(Immediate::new(name.into()).expect("a Symbol is immediate"))
    }

    pub fn encode_ractor_result(vm: &Vm, value: Value) -> Result<Self> {
        Self::encode_as(vm, value, "the result", Policy::RactorResult)
    }

    #[inline]
    fn pack(vm: &Vm, value: Value) -> Option<Self> {
        // A Symbol that may be freed needs notes to hold it.
        let immediate = Immediate::new(value).filter(|_| value.as_sym().is_none_or(Sym::is_pinned));
        immediate.map(Self::Immediate).or_else(|| Self::pack_objects(vm, value))
    }

    fn pack_objects(vm: &Vm, value: Value) -> Option<Self> {
        let (mut notes, mut last_class) = (Notes::default(), ClassId::OBJECT);
        let mut admits_class = |class: ClassId| {
            let definition = vm.classes.definition(class);
            if !class.is_predefined() && !notes.classes.iter().any(|noted| noted.id() == class) {
                notes.classes.push(definition.clone());
            }
            definition.kind == ClassKind::Class && !NEVER_PACKED.iter().any(|&other| vm.classes.inherits(class, other))
        };
        let admits = |object: Value| {
            let class = vm.class_of(object);
            let has_identity = || vm.constant_naming(object).is_some() || vm.passport_of(object).is_some();
            (object.kind() != Kind::Object || std::mem::replace(&mut last_class, class) == class || admits_class(class))
                && !(object.is_frozen() && has_identity())
        };
        let packet = Packet::pack(value, &mut notes.symbols, admits)?;
        let is_bare = notes.symbols.is_empty() && notes.classes.is_empty();
        Some(if is_bare { Self::Packet(packet) } else { Self::NotedPacket(Box::new((packet, notes))) })
    }

    pub(super) fn encode_as(vm: &Vm, value: Value, label: &str, policy: Policy) -> Result<Self> {
        let mut encoder = Encoder::new(vm, policy);
        let root = encoder.add_root(value, label)?;
        encoder.graph.hold_symbols(&[root]);
        Ok(Self::Graph(Box::new((encoder.graph, root))))
    }

    #[inline]
    pub fn decode(&self, vm: &mut Vm) -> Result {
        if let Self::Immediate(immediate) = self { Ok(immediate.value()) } else { self.decode_objects(vm) }
    }

    fn decode_objects(&self, vm: &mut Vm) -> Result {
        match self {
            Self::Immediate(immediate) => Ok(immediate.value()),
            Self::Packet(packet) => Ok(packet.unpack(vm, std::convert::identity)),
            Self::NotedPacket(parts) => Self::decode_packet(vm, &parts.0, &parts.1),
            Self::Graph(parts) => Self::decode_graph(vm, &parts.0, parts.1),
            Self::Request(request) => request.message.decode(vm),
            Self::Traced(parts) => parts.1.decode(vm),
        }
    }

    fn decode_packet(vm: &Vm, packet: &Packet, notes: &Notes) -> Result {
        vm.adopt_symbols(&notes.symbols);
        let mut substitutes = Substitutes::new();
        for class in notes.classes.iter().filter(|class| vm.classes.find(class.id()).is_none()) {
            let found = classes::counterpart(vm, class).ok_or_else(|| classes::missing(vm, class.name.as_deref()))?;
            substitutes.insert(class.id(), found);
        }
        Ok(packet.unpack(vm, |class| substitutes.get(&class).copied().unwrap_or(class)))
    }

    fn decode_graph(vm: &mut Vm, graph: &Graph, root: Ref) -> Result {
        vm.adopt_symbols(&graph.symbols);
        graph.regions.values().for_each(|region| vm.count_region(region));
        let mut substitutes = classes::find_substitutes(vm, graph)?;
        let mut memo = Memo::dense(graph);
        constants::resolve(vm, graph, &substitutes, &mut memo);
        let mut singletons = singletons::make(vm, graph, &mut substitutes, &memo)?;
        let value = Decoder::new(vm, graph, &mut memo).with_substitutes(&substitutes).decode_whole(root)?;
        // An object inside a constant that this heap has too is made only if a singleton method leads to it.
        loop {
            let made: Vec<_> = singletons.extract_if(.., |singleton| memo.get(vm, singleton.node).is_some()).collect();
            if made.is_empty() {
                return Ok(value);
            }
            made.into_iter().try_for_each(|singleton| singleton.fill(vm, graph, &substitutes, &mut memo))?;
        }
    }
}

//! The heap-free form of objects.

use super::singletons::Singleton;
use super::stand_ins::StandIn;
use hashbrown::HashMap;
use rutile_core::regexp::Spans;
use rutile_vm::class::{ClassDef, ConstantName, Method};
use rutile_vm::prelude::*;
use rutile_vm::{Code, DefaultVisibility, Immediate, Lexical, Location, Region, SharedCell, SymbolSet, Visibility};
use std::ops::Range;
use std::sync::Arc;

pub type NodeId = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ref {
    Immediate(Immediate),
    Node(NodeId),
    /// A node of the image that the graph's heap starts from.
    Imaged(NodeId),
    Class(ClassId),
    /// A value in one of the graph's regions.
    Shared(SharedCell),
    /// The receiving heap's own top-level `self`.
    Main,
}

impl Ref {
    pub fn as_sym(self) -> Option<Sym> {
        if let Self::Immediate(immediate) = self { immediate.value().as_sym() } else { None }
    }
}

/// Each kind lists its parts, which are the node's first references.
pub enum Body {
    Object,
    String(Range<usize>, Encoding),
    /// Between Ractors: it arrives as the receiver's own `-string`.
    InternedString(Range<usize>, Encoding),
    Float(f64),
    /// Its items.
    Array,
    /// Its default, then keys and values.
    Hash {
        is_identity: bool,
        has_default_proc: bool,
        is_keywords: bool,
    },
    /// Its ends.
    Range {
        is_exclusive: bool,
    },
    Portable(Box<dyn Portable>),
    /// Its contents.
    Blank {
        setting: u64,
        build: fn(&Heap, ClassId, Value, u64) -> Value,
    },
    /// An object that every heap has its own of, such as STDOUT, by the constant that holds it.
    Constant(ClassId, Sym),
    Backtrace(Arc<[Location]>),
    /// A MatchData's pattern and subject.
    Match(Box<Spans>),
    SymbolProc(Sym),
    /// A Proc that needs no outer scope: its context and its `self`.
    ClosedProc {
        code: Arc<Code>,
        is_lambda: bool,
        is_isolated: bool,
    },
    /// Its scope, then the variables that it uses.
    Closure {
        code: Arc<Code>,
        is_lambda: bool,
    },
    /// Its context and its parent.
    Scope {
        code: Arc<Code>,
        is_isolated: bool,
    },
    /// Its scope and its value.
    Variable(Slot),
    /// Its owner, its origin for `super`, and its Proc if it is a `define_method` body.
    Context(Box<ContextParts>),
    /// What it was. A message may hold one inside a frozen constant, which is an error only if the receiver lacks that.
    Refused(String),

    // Only an image holds the rest.
    /// Those of a class or of `main`. Its parts are the names and values of class variables.
    Variables,
    File,
    /// Its target, which is `None` if nothing else in the image leads to that.
    Weak(Option<Ref>),
    TopLevelBinding,
    StandIn(StandIn),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot {
    Register(usize),
    Block,
}

pub struct ContextParts {
    pub method: Option<Arc<Method>>,
    pub name: Sym,
    pub visibility: Visibility,
    pub default_visibility: DefaultVisibility,
    pub lexical: Lexical,
}

pub struct Node {
    pub class: ClassId,
    pub is_frozen: bool,
    pub body: Body,
    /// In `Graph::refs`: the parts from `start`, then names and values of instance variables up to `end`.
    pub start: usize,
    pub ivars: usize,
    pub end: usize,
}

/// A class that the receiver may lack, and what can stand in for it.
pub struct ClassNote {
    /// Holding it keeps its id from being given to another class.
    pub definition: Arc<ClassDef>,
    /// The class whose singleton class it is, or for an exception class its superclasses.
    pub related: Vec<Arc<ClassDef>>,
}

/// A frozen object, and the constant that names it.
pub struct Naming {
    pub node: NodeId,
    pub holder: Arc<ClassDef>,
    pub constant: ConstantName,
}

#[derive(Default)]
pub struct Graph {
    /// The id of its first node: 0, but for a later part of an image.
    pub first: NodeId,
    pub nodes: Vec<Node>,
    pub refs: Vec<Ref>,
    pub bytes: Vec<u8>,
    pub classes: HashMap<ClassId, ClassNote>,
    /// These two are in order of their nodes.
    pub singletons: Vec<Singleton>,
    pub names: Vec<Naming>,
    /// For an image, since a program may keep ids as keys, and for a Ractor's result, which CRuby hands over as it is.
    pub object_ids: HashMap<NodeId, i64>,
    pub passports: HashMap<NodeId, i64>,
    /// By id.
    pub regions: HashMap<u64, Arc<Region>>,
    /// Keeps its Symbols on the way. An image needs none, since its definitions hold all that the heap had.
    pub symbols: SymbolSet,
}

impl Graph {
    /// For a finished graph, before its heap may collect.
    pub fn hold_symbols(&mut self, roots: &[Ref]) {
        for reference in self.refs.iter().chain(roots) {
            if let Ref::Immediate(immediate) = reference {
                self.symbols.extend(immediate.value().as_sym());
            }
        }
        for node in &self.nodes {
            match &node.body {
                &Body::Constant(_, name) | &Body::SymbolProc(name) => self.symbols.insert(name),
                Body::Context(parts) => {
                    self.symbols.insert(parts.name);
                    self.symbols.extend(parts.method.iter().flat_map(|method| method.names()));
                }
                _ => {}
            }
        }
        self.symbols.extend(self.names.iter().map(|naming| naming.constant.name));
        for (name, entry, _) in self.singletons.iter().flat_map(|singleton| &singleton.methods) {
            self.symbols.extend(entry.method.names().chain([*name]));
        }
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[(id - self.first) as usize]
    }

    #[inline]
    pub fn parts(&self, node: &Node) -> &[Ref] {
        &self.refs[node.start..node.ivars]
    }

    #[inline]
    pub fn ivars(&self, node: &Node) -> &[Ref] {
        &self.refs[node.ivars..node.end]
    }

    pub fn naming(&self, id: NodeId) -> Option<&Naming> {
        self.names.binary_search_by_key(&id, |naming| naming.node).ok().map(|index| &self.names[index])
    }

    /// The class of a node in a message, past any singleton class.
    pub fn real_class(&self, id: NodeId) -> ClassId {
        let singleton = self.singletons.binary_search_by_key(&id, |singleton| singleton.node);
        singleton.map_or(self.node(id).class, |index| self.singletons[index].superclass)
    }

    /// Roughly the work that went into it.
    pub fn size(&self) -> usize {
        const PER_NODE: usize = 8;
        const BYTES_PER_UNIT: usize = 16;
        self.nodes.len() * PER_NODE + self.refs.len() + self.bytes.len() / BYTES_PER_UNIT
    }
}

/// A graph, or an image's several.
pub trait Nodes {
    /// The graph that has the node's present contents, and their id in it.
    fn find(&self, id: NodeId) -> (&Graph, NodeId);

    fn region(&self, cell: SharedCell) -> &Arc<Region>;

    #[inline]
    fn get(&self, id: NodeId) -> (&Graph, &Node) {
        let (graph, id) = self.find(id);
        (graph, graph.node(id))
    }
}

impl Nodes for Graph {
    #[inline]
    fn find(&self, id: NodeId) -> (&Graph, NodeId) {
        (self, id)
    }

    fn region(&self, cell: SharedCell) -> &Arc<Region> {
        &self.regions[&cell.region_id()]
    }
}

//! The heap-free form of objects.

use rutile_vm::class::{ClassDef, DefaultVisibility, Method};
use rutile_vm::prelude::*;
use rutile_vm::{Code, Immediate, Lexical, Location, SymbolSet, Visibility};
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
    /// The receiving heap's own top-level `self`.
    Main,
}

/// Each kind lists its parts, which are the node's first references.
pub enum Body {
    Object,
    String(Range<usize>, Encoding),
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
        build: fn(&Vm, ClassId, Value, u64) -> Value,
    },
    /// An object that every heap has its own of, such as STDOUT, by the constant that holds it.
    Constant(ClassId, Sym),
    Backtrace(Arc<[Location]>),
    SymbolProc(Sym),
    /// A Proc that needs no outer scope: its context and its `self`.
    ClosedProc {
        code: Arc<Code>,
        is_lambda: bool,
    },
    /// Its scope, then the variables that it uses.
    Closure {
        code: Arc<Code>,
        is_lambda: bool,
    },
    /// Its context and its parent.
    Scope(Arc<Code>),
    /// Its scope and its value.
    Variable(Slot),
    /// Its owner, its origin for `super`, and its Proc if it is a `define_method` body.
    Context(Box<ContextParts>),
    /// What it was. Only an image holds one, and nothing that leads to it is ever decoded.
    Refused(String),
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

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub refs: Vec<Ref>,
    pub bytes: Vec<u8>,
    pub classes: Vec<ClassNote>,
    /// The modules that objects were extended with.
    pub extensions: Vec<(NodeId, Vec<ClassId>)>,
    /// Keeps its Symbols on the way. An image needs none, since its definitions hold all that the heap had.
    pub symbols: SymbolSet,
}

impl Graph {
    /// For a finished graph, before its heap may collect.
    pub fn holding_symbols(mut self, roots: &[Ref]) -> Self {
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
        self
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    #[inline]
    pub fn parts(&self, node: &Node) -> &[Ref] {
        &self.refs[node.start..node.ivars]
    }
}

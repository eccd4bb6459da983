//! The one copier. It turns objects into a heap-free graph and back, running no Ruby either way.
//!
//! A message is a small graph that is decoded whole. An image is the graph of everything that a new
//! heap starts with, decoded piece by piece on first touch.

mod callables;
mod captures;
mod classes;
mod constants;
mod decode;
mod encode;
mod exception;
mod graph;
mod image;
mod index;
mod launch;
mod refusal;
mod seed;
mod singletons;
pub mod stand_ins;

pub use exception::SentException;
pub use launch::Launch;

use decode::{Decoder, Memo};
use encode::{Encoder, Policy};
use graph::{Graph, Ref};
use rutile_vm::Immediate;
use rutile_vm::prelude::*;

/// A deep copy of one value, good for any heap.
pub enum Message {
    Immediate(Immediate),
    Graph(Box<(Graph, Ref)>),
}

impl Message {
    /// Raises TypeError for what cannot cross, calling the value `label`.
    #[inline]
    pub fn encode(vm: &Vm, value: Value, label: &str) -> Result<Self> {
        // A Symbol that may be freed needs a graph to hold it.
        Immediate::new(value).filter(|_| value.as_sym().is_none_or(Sym::is_pinned)).map_or_else(
            || Self::encode_as(vm, value, label, Policy::Message),
            |immediate| Ok(Self::Immediate(immediate)),
        )
    }

    fn encode_as(vm: &Vm, value: Value, label: &str, policy: Policy) -> Result<Self> {
        let mut encoder = Encoder::new(vm, policy);
        let root = encoder.add_root(value, label)?;
        encoder.graph.hold_symbols(&[root]);
        Ok(Self::Graph(Box::new((encoder.graph, root))))
    }

    #[inline]
    pub fn decode(&self, vm: &mut Vm) -> Result {
        match self {
            Self::Immediate(immediate) => Ok(immediate.value()),
            Self::Graph(parts) => Self::decode_graph(vm, &parts.0, parts.1),
        }
    }

    fn decode_graph(vm: &mut Vm, graph: &Graph, root: Ref) -> Result {
        vm.adopt_symbols(&graph.symbols);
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

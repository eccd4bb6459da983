//! The one copier. It turns objects into a heap-free graph and back, running no Ruby either way.
//!
//! A message is a small graph that is decoded whole. An image is the graph of everything that a new
//! heap starts with, decoded piece by piece on first touch.

pub mod as_loaded;
mod captures;
mod classes;
mod decode;
mod encode;
mod graph;
mod image;
mod refusal;

pub use image::Launch;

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

    /// An exception with only its message, backtrace, cause and such details as are plain.
    pub fn encode_bare_exception(vm: &Vm, exception: Value) -> Result<Self> {
        Self::encode_as(vm, exception, "the exception", Policy::BareException)
    }

    fn encode_as(vm: &Vm, value: Value, label: &str, policy: Policy) -> Result<Self> {
        let mut encoder = Encoder::new(vm, policy);
        let root = encoder.add_root(value, label)?;
        Ok(Self::Graph(Box::new((encoder.graph.holding_symbols(&[root]), root))))
    }

    #[inline]
    pub fn decode(&self, vm: &mut Vm) -> Result {
        match self {
            Self::Immediate(immediate) => Ok(immediate.value()),
            Self::Graph(parts) => Self::decode_graph(vm, &parts.0, parts.1),
        }
    }

    fn decode_graph(vm: &mut Vm, graph: &Graph, root: Ref) -> Result {
        let substitutes = classes::find_substitutes(vm, graph)?;
        let mut memo = Memo::dense(graph);
        let value = Decoder::new(vm, graph, &mut memo).with_substitutes(&substitutes).decode(root);
        for (node, modules) in &graph.extensions {
            let singleton = vm.singleton_class(memo.get(vm, *node).into())?;
            for &module in modules.iter().rev() {
                vm.extend_unchecked(singleton, substitutes.get(&module).copied().unwrap_or(module));
            }
        }
        Ok(value)
    }
}

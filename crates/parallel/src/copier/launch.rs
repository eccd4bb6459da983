//! All that it takes to start a heap on a callable and its arguments, any number of times.

use super::decode::{Decoder, Memo};
use super::encode::{Encoder, Policy};
use super::graph::{Graph, Ref};
use super::index::ImageIndex;
use super::seed::{Estate, HeapSeed};
use rutile_vm::prelude::*;
use rutile_vm::sched::Mailbox;
use std::rc::Rc;
use std::sync::Arc;

pub struct Launch {
    estate: Arc<Estate>,
    graph: Graph,
    roots: [Ref; 3],
    ignores_deadlock: bool,
}

impl Launch {
    pub fn prepare(vm: &mut Vm, callable: Value, args: Value) -> Result<Self> {
        let (hooks, ignores_deadlock) = (vm.ivar(Value::PRIMITIVE, sym!("new_heap_hooks")), *vm.ignores_deadlock());
        ImageIndex::with_current(vm, |vm, index| {
            let mut encoder = Encoder::new(vm, Policy::Arguments(index));
            let roots = [
                encoder.reference(hooks),
                encoder.add_root(callable, "the callable")?,
                encoder.add_root(args, "args")?,
            ];
            let estate = Arc::new(Estate { image: index.image.clone(), loans: index.lend_files(vm) });
            encoder.graph.hold_symbols(&roots);
            Ok(Self { estate, graph: encoder.graph, roots, ignores_deadlock })
        })
    }

    /// A heap, and in it the `on_new_heap` blocks or nil, the callable and the arguments.
    pub fn start(&self, mailbox: Arc<Mailbox>) -> (Box<Vm>, [Value; 3]) {
        let seed = Rc::new(HeapSeed::new(self.estate.clone()));
        let mut vm = Vm::seeded(mailbox, seed.image().definitions.clone(), seed.clone());
        *vm.ignores_deadlock() = self.ignores_deadlock;
        vm.adopt_symbols(&self.graph.symbols);
        let mut memo = Memo::dense(&self.graph);
        let mut decoder = Decoder::new(&vm, &self.graph, &mut memo).with_seed(&seed);
        let values = self.roots.map(|root| decoder.decode(root));
        (vm, values)
    }
}

//! All that it takes to start a heap on a callable and its arguments, any number of times.

use super::callables::receiver_to_send;
use super::decode::{Decoder, Memo};
use super::encode::{Encoder, Policy};
use super::graph::{Graph, Ref};
use super::index::ImageIndex;
use super::seed::{Estate, HeapSeed};
use super::stand_ins::process_id;
use rutile_core::plain_method;
use rutile_vm::prelude::*;
use rutile_vm::sched::Mailbox;
use rutile_vm::{Context, Immediate};
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone)]
pub struct Launch {
    estate: Arc<Estate>,
    graph: Arc<Graph>,
    /// The parts of a `Start`.
    roots: [Ref; 3],
    ignores_deadlock: bool,
    /// One more argument, which tells apart heaps that start from one image.
    number: Option<Immediate>,
}

/// A launch that Ruby holds, to start several heaps from one image.
#[derive(Trace)]
#[trace(skip)]
pub struct Prepared(pub Arc<Launch>);

impl Payload for Prepared {}

/// What a new heap runs. Each has an Array of arguments.
#[derive(Clone, Copy)]
pub enum Start {
    /// `hooks` are the `on_new_heap` blocks, or nil.
    Callable { hooks: Value, callable: Value, arguments: Value },
    /// The usual start, which needs no Method object.
    Method { method: Data<Context>, receiver: Value, arguments: Array },
}

impl Launch {
    pub fn prepare(vm: &mut Vm, callable: Value, args: Value) -> Result<Self> {
        let (hooks, ignores_deadlock) = (vm.ivar(Value::PRIMITIVE, sym!("new_heap_hooks")), *vm.ignores_deadlock());
        let process_id = process_id(vm);
        ImageIndex::with_current(vm, |vm, index| {
            let mut encoder = Encoder::new(vm, Policy::Arguments(index));
            let is_usual = hooks.is_nil() && !ends_in_keywords(vm, args) && index.node_of(vm, callable).is_none();
            let method = is_usual.then(|| plain_method(vm, callable)).flatten();
            let [first, second] = match method {
                Some(method) => [
                    encoder.add_root(method.value(), "the callable")?,
                    encoder.add_root(receiver_to_send(vm, callable), "the callable.receiver")?,
                ],
                None => [encoder.reference(hooks), encoder.add_root(callable, "the callable")?],
            };
            let roots = [first, second, encoder.add_root(args, "args")?];
            let estate = Arc::new(Estate { image: index.image.clone(), loans: index.lend_files(vm), process_id });
            encoder.graph.hold_symbols(&roots);
            Ok(Self { estate, graph: Arc::new(encoder.graph), roots, ignores_deadlock, number: None })
        })
    }

    pub fn numbered(&self, number: Value) -> Self {
        Self { number: Immediate::new(number), ..self.clone() }
    }

    pub fn start(&self, mailbox: Arc<Mailbox>) -> (Box<Vm>, Start) {
        let seed = Rc::new(HeapSeed::new(self.estate.clone()));
        let mut vm = Vm::seeded(mailbox, seed.image().definitions.clone(), seed.clone());
        *vm.ignores_deadlock() = self.ignores_deadlock;
        vm.adopt_symbols(&self.graph.symbols);
        let mut memo = Memo::dense(&self.graph);
        let mut decoder = Decoder::new(&vm, &*self.graph, &mut memo).with_seed(&seed);
        let [first, second, arguments] = self.roots.map(|root| decoder.decode(root));
        arguments.as_array().zip(self.number).into_iter().for_each(|(list, number)| list.append(&vm, number.value()));
        let start = match first.as_data().zip(arguments.as_array()) {
            Some((method, arguments)) => Start::Method { method, receiver: second, arguments },
            None => Start::Callable { hooks: first, callable: second, arguments },
        };
        (vm, start)
    }
}

impl Start {
    /// A tail action.
    pub fn run(self, vm: &mut Vm) -> Result {
        match self {
            Self::Method { method, receiver, arguments } => {
                let arguments = arguments.to_vec(vm);
                vm.check_interrupts()?;
                vm.tail_invoke(method, &Args::new(receiver, &arguments, None))
            }
            Self::Callable { hooks, callable, arguments } => match arguments.as_array().map(|list| list.to_vec(vm)) {
                Some(list) if hooks.is_nil() && callable.as_sym().is_none() && !ends_in_keywords(vm, arguments) => {
                    vm.check_interrupts()?;
                    vm.tail_send(sym!("call"), &Args::new(callable, &list, None), true)
                }
                _ => vm.tail_call(Value::PRIMITIVE, sym!("isolated_main"), &[hooks, callable, arguments], None),
            },
        }
    }
}

fn ends_in_keywords(vm: &Vm, arguments: Value) -> bool {
    let last = arguments.as_array().and_then(|list| Some(list.at(vm, list.len().checked_sub(1)?)));
    last.and_then(Value::as_hash).is_some_and(Hash::is_keywords)
}

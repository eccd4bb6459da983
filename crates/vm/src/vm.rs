//! One heap and everything that belongs to it.

use crate::class::{Caches, Classes, Definitions, FastPaths, MethodBody, MethodEntry, Seed, StoredImage};
use crate::globals::Globals;
use crate::heap::{Heap, Roots, is_marked};
use crate::interp::compiled::Engine;
use crate::interp::{Missing, Stack, Units};
use crate::object::IvarTables;
use crate::object::symbol::Symbols;
use crate::process::process;
use crate::sched::{Mailbox, NativeStacks, Scheduler};
use crate::{ClassId, Code, Context, Lexical, Result, Str, Trace, Tracer, Value, Visibility, sym};
use foldhash::fast::SeedableRandomState;
use hashbrown::HashTable;
use std::cell::RefCell;
use std::marker::PhantomPinned;
use std::rc::Rc;
use std::sync::Arc;

pub struct Vm {
    /// The running fiber's stack.
    pub(crate) stack: Stack,
    pub(crate) mailbox: Arc<Mailbox>,
    pub(crate) fast_paths: FastPaths,
    pub(crate) roots: Roots,
    pub(crate) hasher: SeedableRandomState,
    pub(crate) scheduler: Scheduler,
    pub(crate) native_stacks: NativeStacks,
    pub(crate) classes: Classes,
    pub(crate) caches: Caches,
    pub(crate) units: Units,
    pub(crate) ivars: IvarTables,
    pub(crate) globals: Globals,
    pub(crate) symbols: Symbols,
    /// Weak: pruned by major collections.
    pub(crate) interned_strings: RefCell<HashTable<Str>>,
    pub(crate) image: RefCell<StoredImage>,
    pub(crate) main: Value,
    /// The isolated threads and supervisors that this heap has started, in a form that the VM need not know.
    family: Value,
    pub(crate) is_booted: bool,
    pub(crate) chills_strings: bool,
    pub(crate) last_missing: Missing,
    pub(crate) boundaries_pushed: usize,
    /// Dropped after all that points into it.
    pub(crate) heap: Heap,
    /// After even the heap, which unwinds the native stacks that compiled code may be on.
    pub(crate) compiled: Engine,
    /// Suspended native stacks point to the VM, so it must not move, and `&mut Vm` is not unique.
    _pinned: PhantomPinned,
}

impl Vm {
    /// The process's first heap, with the predefined classes but no methods.
    pub fn new() -> Box<Self> {
        let mut vm = Self::empty(Mailbox::new());
        process().set_main_heap(&vm.mailbox);
        vm.create_predefined_classes();
        let new = MethodEntry::new(sym!("new"), MethodBody::Construct, Visibility::Public);
        vm.set_method(ClassId::CLASS, sym!("new"), Some(new));
        vm.start();
        vm
    }

    /// A further heap, for the calling OS thread.
    pub fn seeded(mailbox: Arc<Mailbox>, definitions: Definitions, seed: Rc<dyn Seed>) -> Box<Self> {
        let mut vm = Self::empty(mailbox);
        vm.adopt_definitions(definitions, seed);
        vm.is_booted = true;
        vm.start();
        vm
    }

    fn empty(mailbox: Arc<Mailbox>) -> Box<Self> {
        mailbox.bind_to_this_thread();
        Box::new(Self {
            stack: Stack::default(),
            mailbox,
            fast_paths: FastPaths::default(),
            roots: Roots::default(),
            hasher: process().hasher(),
            scheduler: Scheduler::default(),
            native_stacks: NativeStacks::default(),
            classes: Classes::default(),
            caches: Caches::default(),
            units: Units::default(),
            ivars: IvarTables::default(),
            globals: Globals::default(),
            symbols: Symbols::default(),
            interned_strings: RefCell::default(),
            image: RefCell::default(),
            main: Value::NIL,
            family: Value::NIL,
            is_booted: false,
            chills_strings: false,
            last_missing: Missing::default(),
            boundaries_pushed: 0,
            heap: Heap::default(),
            compiled: Engine::default(),
            _pinned: PhantomPinned,
        })
    }

    fn start(&mut self) {
        self.main = self.allocate_object(ClassId::MAIN, 6);
        self.attach(ClassId::MAIN, self.main);
        self.defer_main_ivars();
        self.create_main_thread();
        self.join_observation();
        if process().gc_stress_period > 0 && self.is_booted {
            self.set_gc_stress(process().gc_stress_period);
        }
    }

    /// The top-level `self`.
    pub fn main_object(&self) -> Value {
        self.main
    }

    pub fn family(&self) -> Value {
        self.family
    }

    pub fn set_family(&mut self, family: Value) {
        self.family = family;
    }

    pub fn is_booted(&self) -> bool {
        self.is_booted
    }

    /// Runs a script at the top level. A tail action.
    pub fn tail_run_script(&mut self, code: &Arc<Code>) -> Result {
        let context = self.new_context(Context::new(Lexical::default(), Visibility::Private));
        self.tail_run(self.new_env(code, self.main, context, None))
    }

    pub(crate) fn trace_roots(&mut self, tracer: &mut Tracer) {
        if self.stack.shrink() {
            self.compiled.start_epoch();
        }
        self.stack.trace(tracer);
        tracer.count(self.stack.size());
        tracer.mark_all(self.roots.values());
        tracer.mark_all(&[self.main, self.family]);
        self.globals.trace(tracer);
        self.units.trace(tracer);
        self.scheduler.trace(tracer);
    }

    /// Runs between marking and freeing. A major collection passes its tracer.
    pub(crate) fn prune_weak_tables(&mut self, major: Option<&Tracer>) {
        self.ivars.prune(major.is_some());
        self.queue_finalizers(major.is_some());
        if let Some(tracer) = major {
            self.interned_strings.get_mut().retain(|string| is_marked(string.value()));
            self.free_unmarked_classes(tracer);
        }
    }
}

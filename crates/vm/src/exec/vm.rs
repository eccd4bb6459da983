//! One heap and everything that belongs to it.

use super::sharing::Regions;
use super::{Guest, process, release};
use crate::base::{ClassId, Result, Value};
use crate::class::{Classes, Lexical, MethodBody, MethodEntry, Visibility};
use crate::code::{Caches, Context, Stack};
use crate::exec::interp::Missing;
use crate::exec::jit::Engine;
use crate::exec::observe::Tracing;
use crate::exec::runtime::{Definitions, Globals, Image, Seed};
use crate::exec::sched::{Mailbox, NativeStacks, Scheduler};
use crate::gc::Heap;
use crate::object::IvarTables;
use crate::os::return_memory_of_ended_heaps;
use rutile_compiler::{Code, sym};
use std::cell::Cell;
use std::marker::PhantomPinned;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::Arc;

/// It dereferences to its `Heap`, so that `vm` serves wherever only allocating or reading is needed.
pub struct Vm {
    /// The running fiber's stack.
    pub(crate) stack: Stack,
    pub(crate) mailbox: Arc<Mailbox>,
    pub(crate) scheduler: Scheduler,
    pub(crate) native_stacks: NativeStacks,
    pub classes: Classes,
    pub(crate) ivars: IvarTables,
    pub(crate) globals: Globals,
    pub(crate) seed: Option<Rc<dyn Seed>>,
    pub(crate) main_awaits_seed: Cell<bool>,
    pub(crate) image: Cell<Option<Box<dyn Image>>>,
    pub(crate) main: Value,
    /// The isolated threads and supervisors that this heap has started, in a form that the VM need not know.
    pub(super) family: Value,
    pub(crate) chills_strings: bool,
    pub(crate) last_missing: Missing,
    pub(crate) boundaries_pushed: usize,
    pub(crate) tracing: Tracing,
    /// Dropped after all that points into it.
    pub(crate) heap: Heap,
    pub(super) regions: Regions,
    /// After the heap, whose objects it frees.
    pub(crate) guest: Option<Rc<dyn Guest>>,
    /// After even the heap, which unwinds the native stacks that compiled code may be on.
    pub(crate) caches: Caches,
    pub(crate) jit: Engine,
    /// Suspended native stacks point to the VM, so it must not move, and `&mut Vm` is not unique.
    _pinned: PhantomPinned,
}

impl Deref for Vm {
    type Target = Heap;

    #[inline(always)]
    fn deref(&self) -> &Heap {
        &self.heap
    }
}

impl DerefMut for Vm {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Heap {
        &mut self.heap
    }
}

impl Vm {
    /// The process's first heap, with the predefined classes but no methods.
    pub fn new() -> Box<Self> {
        let mut vm = Self::empty(Mailbox::new());
        process().set_main_heap(&vm.mailbox);
        vm.change_classes(Classes::create_predefined);
        let new = MethodEntry::new(sym!("new"), MethodBody::Construct, Visibility::Public);
        vm.set_method(ClassId::CLASS, sym!("new"), Some(new));
        vm.start();
        vm
    }

    /// A further heap.
    pub fn seeded(mailbox: Arc<Mailbox>, definitions: Definitions, seed: Rc<dyn Seed>) -> Box<Self> {
        let mut vm = Self::empty(mailbox);
        vm.adopt_definitions(definitions, seed);
        vm.classes.is_booted = true;
        vm.start_small();
        vm.start();
        vm
    }

    /// For a further heap that has run to its end.
    pub fn dispose(self: Box<Self>) {
        let has_done_much = self.gc_stats().count() > 0;
        drop(self);
        if has_done_much {
            return_memory_of_ended_heaps();
        }
    }

    fn empty(mailbox: Arc<Mailbox>) -> Box<Self> {
        // Allocated first, so that its tables are written where they stay.
        Box::write(
            Box::new_uninit(),
            Self {
                stack: Stack::default(),
                heap: Heap::new(mailbox.clone(), process().hasher(), release),
                mailbox,
                scheduler: Scheduler::default(),
                native_stacks: NativeStacks::default(),
                classes: Classes::default(),
                ivars: IvarTables::default(),
                globals: Globals::default(),
                seed: None,
                main_awaits_seed: Cell::new(false),
                image: Cell::new(None),
                main: Value::NIL,
                family: Value::NIL,
                regions: Regions::default(),
                chills_strings: false,
                last_missing: Missing::default(),
                boundaries_pushed: 0,
                tracing: Tracing::default(),
                guest: None,
                caches: Self::new_caches(),
                jit: Engine::default(),
                _pinned: PhantomPinned,
            },
        )
    }

    fn start(&mut self) {
        self.main = self.allocate_object(ClassId::MAIN, 6);
        self.attach(ClassId::MAIN, self.main);
        self.defer_main_ivars();
        self.create_main_thread();
        self.join_observation();
        if self.classes.is_booted {
            self.apply_stress_setting();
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
        self.classes.is_booted
    }

    /// Runs a script at the top level. A tail action.
    pub fn tail_run_script(&mut self, code: &Arc<Code>) -> Result {
        let context = self.new_context(Context::new(Lexical::default(), Visibility::Private));
        self.tail_run(self.new_env(code, self.main, context, None))
    }
}

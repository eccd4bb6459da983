//! What one heap keeps for its extensions, and their part in its collections.

use super::{Frame, Invocation, Word, enter, load, value};
use crate::api::data::{Disposal, is_wrapped};
use crate::api::gvl::Errand;
use crate::api::variables::HookedVariable;
use crate::library::Copies;
use hashbrown::HashMap;
use rutile_vm::jit::layout::SYMBOL_TAG;
use rutile_vm::prelude::*;
use rutile_vm::{Guest, Occupancy};
use std::cell::{Cell, RefCell};
use std::mem::take;
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::sync::Arc;

thread_local! {
    /// Set while a `dmark` function runs.
    static MARKING: Cell<(*const State, *mut Tracer)> = const { Cell::new((null(), null_mut())) };
}

pub struct State {
    vm: *mut Vm,
    pub(super) newest_frame: Cell<*const Frame>,
    /// Set while this heap repeats an `Init_` that another has run.
    pub is_replaying: Cell<bool>,
    /// C variables that hold values, and how often each was registered.
    pub addresses: RefCell<HashMap<*const Word, usize>>,
    /// What stays for good.
    kept: RefCell<hashbrown::HashSet<Value>>,
    /// The wrapped data that declares no write barriers, which every collection must therefore read.
    pub unprotected: RefCell<Vec<Value>>,
    /// The young wrapped data that C was holding at the last collection. It may not have been filled in yet, and
    /// extensions leave out the barrier then, since CRuby promotes nothing so soon.
    in_progress: RefCell<Vec<Value>>,
    /// The data of dead objects: what may be freed within the collection, and what must wait until Ruby can run.
    pub disposals: RefCell<Vec<Disposal>>,
    pub deferred: RefCell<Vec<Disposal>>,
    /// What `TYPE` gives for plain instances. A major collection may free a class, and so empties it.
    pub types: RefCell<HashMap<ClassId, i32>>,
    pub variables: RefCell<HashMap<Sym, HookedVariable>>,
    /// The calls without the GVL that are running.
    pub errands: RefCell<Vec<Arc<Errand>>>,
    stand_ins: RefCell<HashMap<Value, Str>>,
    occupancy: RefCell<Option<Occupancy>>,
    /// Last, since all of the above may call into them.
    pub copies: Copies,
}

impl State {
    #[inline(always)]
    pub fn of(vm: &mut Vm) -> *const Self {
        // Nothing else sets a guest.
        vm.guest().map(|guest| Rc::as_ptr(guest).cast()).unwrap_or_else(|| Self::install(vm))
    }

    /// For a heap that is running C.
    pub fn existing(vm: &Vm) -> &Self {
        // SAFETY: as above.
        unsafe { &*Rc::as_ptr(vm.guest().expect("an extension has been loaded")).cast() }
    }

    /// It outlives every use of the VM.
    #[inline(always)]
    pub fn get<'heap>(vm: &mut Vm) -> &'heap Self {
        // SAFETY: the VM keeps it until it is dropped itself.
        unsafe { &*Self::of(vm) }
    }

    #[cold]
    fn install(vm: &mut Vm) -> *const Self {
        vm.pin_to_os_thread();
        let state = Rc::new(Self {
            vm,
            newest_frame: Cell::new(null()),
            is_replaying: Cell::new(false),
            addresses: RefCell::default(),
            kept: RefCell::default(),
            unprotected: RefCell::default(),
            in_progress: RefCell::default(),
            disposals: RefCell::default(),
            deferred: RefCell::default(),
            types: RefCell::default(),
            variables: RefCell::default(),
            errands: RefCell::default(),
            stand_ins: RefCell::default(),
            occupancy: RefCell::default(),
            copies: Copies::default(),
        });
        vm.set_guest(state.clone());
        Rc::as_ptr(&state)
    }

    pub fn keep(&self, vm: &Vm, value: Value) {
        self.kept.borrow_mut().insert(vm.tenure(value).get(vm));
    }

    /// This heap's copy of a String that others are reading, and that therefore cannot be lent.
    pub fn stand_in(&self, vm: &Vm, shared: Str) -> Str {
        *self
            .stand_ins
            .borrow_mut()
            .entry(shared.value())
            .or_insert_with(|| vm.new_string(shared.bytes(vm), shared.encoding()))
    }

    /// `None` outside a `dmark` function. No Ruby can run in `action`.
    pub fn while_marking<T>(action: impl FnOnce(&mut Vm, &Self) -> T) -> Option<T> {
        // SAFETY: the collector is waiting for that function, in the middle of no change to the VM.
        unsafe { MARKING.get().0.as_ref().map(|state| (*state.vm).without_frames(|vm| action(vm, state))) }
    }

    pub fn is_marking() -> bool {
        !MARKING.get().0.is_null()
    }

    /// Marks what the word refers to, if it refers to anything.
    pub fn trace_word(&self, tracer: &mut Tracer, word: Word) {
        self.referent(word).trace(tracer);
    }

    fn referent(&self, word: Word) -> Option<Value> {
        if word as u32 == SYMBOL_TAG as u32 {
            // SAFETY: the heap is being collected, and so is alive.
            return unsafe { &*self.vm }.known_symbol((word >> 32) as u32).map(Value::from);
        }
        self.occupancy.borrow().as_ref()?.object_at(word as usize)
    }

    /// Runs a `dmark` function.
    pub fn mark_with<T>(&self, tracer: &mut Tracer, mark: impl FnOnce() -> T) -> T {
        let outer = MARKING.replace((self, tracer));
        let result = mark();
        MARKING.set(outer);
        result
    }

    /// For `dmark` functions. Elsewhere it does nothing.
    #[inline]
    pub fn mark(word: Word, is_certain: bool) {
        let (state, tracer) = MARKING.get();
        // SAFETY: `mark_with` borrows both while they are set.
        if let Some((state, tracer)) = unsafe { state.as_ref().zip(tracer.as_mut()) } {
            if is_certain { value(word).trace(tracer) } else { state.trace_word(tracer, word) }
        }
    }

    /// An error ends only the `dfree` function that it came from.
    pub fn dispose(&self, vm: *mut Vm, queue: &RefCell<Vec<Disposal>>) {
        let invocation = Invocation::new(Value::NIL);
        for disposal in queue.take() {
            _ = enter(vm, self, &invocation, || disposal.run());
        }
    }
}

impl Guest for State {
    fn begin_collection(&self, vm: &Vm, occupancy: Occupancy) {
        self.occupancy.replace(Some(occupancy));
        let in_progress = self.in_progress.take();
        self.unprotected.borrow().iter().chain(&in_progress).for_each(|&object| vm.note_foreign_write(object));
    }

    fn trace(&self, tracer: &mut Tracer) {
        Frame::trace_from(self.newest_frame.get(), tracer, &|tracer, word| {
            let referent = self.referent(word);
            self.in_progress.borrow_mut().extend(referent.filter(|&it| is_wrapped(it)));
            referent.trace(tracer);
        });
        self.addresses.borrow().keys().for_each(|&address| self.trace_word(tracer, load(address)));
        self.stand_ins.borrow().values().for_each(|copy| copy.trace(tracer));
        if tracer.is_major() {
            self.kept.borrow().iter().for_each(|value| value.trace(tracer));
            self.types.borrow_mut().clear();
        }
    }

    fn prune(&self, is_alive: fn(Value) -> bool) {
        self.unprotected.borrow_mut().retain(|&object| is_alive(object));
        self.stand_ins.borrow_mut().retain(|&shared, _| is_alive(shared));
    }

    fn end_collection(&self, vm: &mut Vm) {
        self.occupancy.take();
        self.dispose(vm, &self.disposals);
        if !self.deferred.borrow().is_empty() {
            vm.queue_finalizer(vm.ivar(Value::PRIMITIVE, sym!("c_disposer")));
        }
    }

    fn end_heap(&self) {
        take(&mut *self.errands.borrow_mut()).iter().for_each(|errand| errand.abandon());
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.dispose(null_mut(), &self.disposals);
        self.dispose(null_mut(), &self.deferred);
    }
}

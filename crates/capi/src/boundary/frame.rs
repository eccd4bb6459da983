//! Calls from Rust into C, and back.
//!
//! Each call into C has a `Frame`. An error in the API ends that call with `longjmp`, which passes only frames of C and
//! of Rust that own nothing. A panic, or the unwinding of an abandoned stack, takes the same way and goes on from there.
//!
//! The collector reads each frame's part of the stack, from where it last called the API up to its landing.

use super::mirrors::Mirrors;
use super::{State, Word};
use rutile_vm::Context;
use rutile_vm::prelude::*;
use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::{null, null_mut};

unsafe extern "C" {
    fn rutile_try(landing: *mut *mut c_void, function: extern "C" fn(*mut c_void), argument: *mut c_void) -> i32;
    fn rutile_throw(landing: *mut c_void) -> !;
}

thread_local! {
    /// Null unless C is running on a heap's behalf.
    static RUNNING: Cell<*const Frame> = const { Cell::new(null()) };
}

/// Why a call into C ended early.
#[derive(Clone, Copy)]
pub enum Exit {
    Unwind(Unwind),
    /// `rb_iter_break`, on its way to the block's caller.
    Break(Value),
}

impl Exit {
    pub fn root(&self, vm: &Vm) {
        match *self {
            Self::Unwind(unwind) => vm.root_unwind(unwind),
            Self::Break(value) => _ = vm.root(value),
        }
    }
}

/// One run of a method or block that is written in C. Its callbacks share it.
pub struct Invocation {
    pub this: Value,
    pub method: Option<Data<Context>>,
    pub block: Option<Block>,
    pub has_keywords: bool,
    /// Whether `rb_iter_break` has a block to leave.
    pub can_break: bool,
    /// What `rb_protect` has caught, for `rb_jump_tag`.
    pub caught: Cell<Option<Exit>>,
    /// `$!` as it was before C first set it.
    pub outer_error: Cell<Option<Value>>,
    /// The arguments, where C may overwrite them.
    pub arguments: *const [Word],
    pub mirrors: Mirrors,
}

impl Invocation {
    #[inline(always)]
    pub fn new(this: Value) -> Self {
        Self {
            this,
            method: None,
            block: None,
            has_keywords: false,
            can_break: false,
            caught: Cell::new(None),
            outer_error: Cell::new(None),
            arguments: &[],
            mirrors: Mirrors::default(),
        }
    }

    /// Runs `function`, which calls C, as the whole of this invocation.
    #[inline(always)]
    pub fn run<T>(&self, vm: &mut Vm, function: impl FnOnce() -> T + Copy) -> std::result::Result<T, Exit> {
        vm.check_native_stack().map_err(Exit::Unwind)?;
        let result = enter(vm, State::of(vm), self, function);
        if self.mirrors.is_in_use() {
            self.mirrors.reconcile_all(vm);
        }
        if let Some(error) = self.outer_error.get() {
            vm.replace_outer_error(error);
        }
        result
    }

    /// The same, where there is no block to leave.
    #[inline(always)]
    pub fn finish<T>(&self, vm: &mut Vm, function: impl FnOnce() -> T + Copy) -> Result<T> {
        self.run(vm, function).map_err(|exit| match exit {
            Exit::Unwind(unwind) => unwind,
            Exit::Break(value) => vm.local_jump_error("break from proc-closure", sym!("break"), value),
        })
    }

    fn trace(&self, tracer: &mut Tracer, trace_word: &impl Fn(&mut Tracer, Word)) {
        match self.caught.get() {
            Some(Exit::Unwind(unwind)) => unwind.trace(tracer),
            Some(Exit::Break(value)) => value.trace(tracer),
            None => {}
        }
        self.outer_error.get().trace(tracer);
        // SAFETY: they outlast the invocation.
        unsafe { &*self.arguments }.iter().for_each(|&word| trace_word(tracer, word));
        self.mirrors.trace(tracer, trace_word);
    }
}

#[cfg(target_arch = "x86_64")]
const CALLEE_SAVED: usize = 6;
#[cfg(target_arch = "aarch64")]
const CALLEE_SAVED: usize = 20;

#[repr(C)]
pub struct Frame {
    /// The stack pointer at its last call of the API, or 0, and then the registers that C may have kept values in.
    machine: Cell<(usize, MaybeUninit<[Word; CALLEE_SAVED]>)>,
    /// Null while the heap is being dropped.
    vm: *mut Vm,
    state: *const State,
    invocation: *const Invocation,
    landing: Cell<*mut c_void>,
    kept: Cell<Word>,
    exit: Cell<Option<Exit>>,
    panic: Cell<Option<Box<dyn Any + Send>>>,
    /// In the list of the heap's frames, whose fibers end them in any order.
    older: Cell<*const Frame>,
    newer: Cell<*const Frame>,
}

impl Drop for Frame {
    #[inline(always)]
    fn drop(&mut self) {
        let (older, newer) = (self.older.get(), self.newer.get());
        // SAFETY: a frame in the list is alive, since this is the only way out of it.
        unsafe {
            older.as_ref().inspect(|older| older.newer.set(newer));
            newer.as_ref().map_or(&self.state().newest_frame, |newer| &newer.older).set(older);
        }
    }
}

impl Frame {
    /// Whether the calling code is C that a heap is running.
    pub fn is_running() -> bool {
        !RUNNING.get().is_null()
    }

    /// For what may be called with or without a heap, and neither raises nor collects.
    pub fn with_heap<T>(action: impl FnOnce(&Vm, &Frame) -> T) -> Option<T> {
        // SAFETY: the frame is running, and so nothing else is using its VM.
        unsafe { RUNNING.get().as_ref().and_then(|frame| Some(action(frame.vm.as_ref()?, frame))) }
    }

    /// The same, also while the heap is being dropped.
    pub fn with_state(action: impl FnOnce(&State)) {
        // SAFETY: a running frame is alive.
        unsafe { RUNNING.get().as_ref() }.map(Frame::state).map_or((), action)
    }

    #[inline(always)]
    pub fn state(&self) -> &State {
        // SAFETY: it is dropped after the heap's stacks.
        unsafe { &*self.state }
    }

    #[inline(always)]
    pub fn invocation(&self) -> &Invocation {
        // SAFETY: `enter` borrows it for as long as the frame lives.
        unsafe { &*self.invocation }
    }

    /// Runs a callback, and gives how it ended.
    #[inline(always)]
    pub fn attempt<T>(&self, vm: &mut Vm, callback: impl FnOnce() -> T + Copy) -> std::result::Result<T, Exit> {
        vm.check_foreign_stack().map_err(Exit::Unwind)?;
        enter(vm, self.state, self.invocation(), callback)
    }

    /// Runs a callback, and passes on an early end.
    #[inline(always)]
    pub fn call_back<T>(&self, vm: &mut Vm, callback: impl FnOnce() -> T + Copy) -> Result<T> {
        self.attempt(vm, callback).map_err(|exit| self.pass_on(vm, exit))
    }

    /// Keeps what the word refers to, if anything, while `action` runs.
    pub fn keeping<T>(&self, word: Word, action: impl FnOnce() -> T) -> T {
        let outer = self.kept.replace(word);
        let result = action();
        self.kept.set(outer);
        result
    }

    /// What a function of the API gives in order to end this frame by `exit`.
    pub fn pass_on(&self, vm: &Vm, exit: Exit) -> Unwind {
        match exit {
            Exit::Unwind(unwind) => unwind,
            Exit::Break(value) => {
                self.exit.set(Some(exit));
                vm.local_jump_error("break from proc-closure", sym!("break"), value)
            }
        }
    }

    /// Visits the words that this frame and all older ones may be keeping values in.
    pub(super) fn trace_from(mut next: *const Frame, tracer: &mut Tracer, trace_word: &impl Fn(&mut Tracer, Word)) {
        // SAFETY: a frame in the list is alive, and waiting in `serve` or about to call C.
        while let Some(frame) = unsafe { next.as_ref() } {
            let (low, registers) = frame.machine.get();
            if low != 0 {
                // SAFETY: `save_machine` wrote them.
                unsafe { registers.assume_init() }.into_iter().for_each(|word| trace_word(tracer, word));
                for address in (low..frame.landing.get() as usize).step_by(size_of::<Word>()) {
                    // SAFETY: it lies in a live stack. The read is volatile, since the word may never have been written.
                    trace_word(tracer, unsafe { (address as *const Word).read_volatile() });
                }
            }
            trace_word(tracer, frame.kept.get());
            frame.invocation().trace(tracer, trace_word);
            next = frame.older.get();
        }
    }

    /// A register that the caller has changed is on the stack, above this stack pointer.
    #[inline(always)]
    fn save_machine(&self) {
        // SAFETY: it writes the words of `machine`, and nothing else.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!(
                "mov [rax], rsp", "mov [rax + 8], rbx", "mov [rax + 16], rbp", "mov [rax + 24], r12",
                "mov [rax + 32], r13", "mov [rax + 40], r14", "mov [rax + 48], r15",
                in("rax") self.machine.as_ptr(), options(preserves_flags),
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!(
                "mov x1, sp", "str x1, [x0]", "stp x19, x20, [x0, 8]", "stp x21, x22, [x0, 24]", "stp x23, x24, [x0, 40]",
                "stp x25, x26, [x0, 56]", "stp x27, x28, [x0, 72]", "stp x29, x30, [x0, 88]", "stp d8, d9, [x0, 104]",
                "stp d10, d11, [x0, 120]", "stp d12, d13, [x0, 136]", "stp d14, d15, [x0, 152]",
                in("x0") self.machine.as_ptr(), out("x1") _, options(preserves_flags),
            );
        }
    }
}

/// Calls C. `function` is `Copy`, and must make nothing that needs dropping, since a jump may pass over it.
#[inline(always)]
pub fn enter<T, F: FnOnce() -> T + Copy>(
    vm: *mut Vm,
    state: *const State,
    invocation: &Invocation,
    function: F,
) -> std::result::Result<T, Exit> {
    extern "C" fn start<T, F: FnOnce() -> T + Copy>(call: *mut c_void) {
        // SAFETY: `enter` passes this pair.
        let (function, result) = unsafe { &mut *call.cast::<(F, MaybeUninit<T>)>() };
        result.write(function());
    }

    let frame = Frame {
        machine: Cell::new((0, MaybeUninit::uninit())),
        vm,
        state,
        invocation,
        landing: Cell::new(null_mut()),
        kept: Cell::new(0),
        exit: Cell::new(None),
        panic: Cell::new(None),
        older: Cell::new(null()),
        newer: Cell::new(null()),
    };
    frame.older.set(frame.state().newest_frame.replace(&frame));
    // SAFETY: a frame in the list is alive.
    unsafe { frame.older.get().as_ref() }.inspect(|older| older.newer.set(&frame));

    let mut call = (function, MaybeUninit::uninit());
    RUNNING.set(&frame);
    // SAFETY: `start` is given the pair that it expects.
    let was_left = unsafe { rutile_try(frame.landing.as_ptr(), start::<T, F>, (&raw mut call).cast()) } != 0;
    RUNNING.set(null());
    if !was_left {
        // SAFETY: `start` has returned.
        return Ok(unsafe { call.1.assume_init() });
    }
    Err(frame.exit.get().unwrap_or_else(|| resume_unwind(frame.panic.take().expect("a jump has a reason"))))
}

type Service<'a> = &'a mut dyn FnMut(&mut Vm, &Frame) -> Result<()>;

/// Does the work of one function of the API. It returns only if `service` has succeeded.
#[inline(never)]
pub fn serve(service: Service) {
    // SAFETY: a running frame is alive.
    let Some(frame) = (unsafe { RUNNING.replace(null()).as_ref() }) else { return serve_without_frame(service) };
    frame.save_machine();
    if provide(frame, service) {
        return RUNNING.set(frame);
    }
    // SAFETY: the landing is in a call that has not returned, and no frame in between owns anything.
    unsafe { rutile_throw(frame.landing.get()) }
}

/// A `dmark` function has no frame, since few call more than `rb_gc_mark`. One may read objects, and no more.
#[cold]
fn serve_without_frame(service: Service) {
    let (invocation, service) = (Invocation::new(Value::NIL), &raw mut *service);
    let serve_in_frame = |vm: &mut Vm, state: &State| {
        // SAFETY: the closure that it points to outlasts the call.
        enter(vm, state, &invocation, || serve(unsafe { &mut *service })).is_ok()
    };
    let problem = match State::while_marking(serve_in_frame) {
        Some(true) => return,
        Some(false) => "raised or called Ruby while it was being marked",
        None => "called Ruby's API without the GVL",
    };
    eprintln!("rutile: [BUG] a C extension {problem}");
    std::process::abort();
}

/// The same where a heap is running the caller, and nothing elsewhere.
pub fn try_serve(service: Service) {
    if Frame::with_heap(|_, _| ()).is_some() {
        serve(service);
    }
}

#[inline(always)]
fn provide(frame: &Frame, service: Service) -> bool {
    // SAFETY: whoever called C is waiting for it, and is not using the VM.
    let Some(vm) = (unsafe { frame.vm.as_mut() }) else {
        frame.exit.set(Some(Exit::Break(Value::NIL)));
        return false;
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let (roots, mirrors) = (vm.root_mark(), &frame.invocation().mirrors);
        if mirrors.is_in_use() {
            mirrors.reconcile_recent(vm);
        }
        let result = vm.check_foreign_stack().and_then(|()| service(vm, frame));
        if mirrors.is_in_use() {
            mirrors.reconcile_recent(vm);
        }
        result.inspect(|()| vm.drop_roots(roots, &[]))
    }));
    match outcome {
        Ok(Ok(())) => return true,
        Ok(Err(unwind)) => frame.exit.set(frame.exit.get().or(Some(Exit::Unwind(unwind)))),
        Err(panic) => frame.panic.set(Some(panic)),
    }
    false
}

//! The native stacks that the interpreter runs on.
//!
//! One stack serves any number of fibers in turn. Only a fiber that is switched out with a native
//! method beneath it keeps the stack that it was on, and the heap then goes on with another. A stack
//! that is abandoned is unwound when it is dropped, which runs Rust's destructors and no Ruby.
//!
//! Locks: `spare`, shared by all heaps. No other is taken under it.

use super::tasks::run_in_place;
use super::{Fiber, Resume};
use crate::base::{ClassId, Result, Unwind, Value};
use crate::exec::{Vm, process};
use crate::gc::{Data, Roots, Trace, Tracer};
use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, Yielder};
use parking_lot::Mutex;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// As much as CRuby's main thread has. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 8 << 20;
/// Room for the deepest native method that does not check for itself, and for raising the error.
const RED_ZONE: usize = 512 << 10;
/// Each stack takes two of the about 65,000 mappings that Linux allows a process by default.
const MAX_STACKS: usize = 28_000;
const MAX_SPARE: usize = 16;
/// A heap that calls Ruby from a native method needs two.
const MAX_SPARE_OF_THREAD: usize = 2;
/// What a kept stack counts towards the next collection.
pub(super) const TYPICAL_USE: usize = 32 << 10;

/// The memory of one stack. Each that lives counts against `MAX_STACKS`.
struct Memory(DefaultStack);

impl Drop for Memory {
    fn drop(&mut self) {
        process().stacks.mapped.fetch_sub(1, Relaxed);
    }
}

// SAFETY: it only forwards to a stack that keeps the trait's promises.
unsafe impl Stack for Memory {
    fn base(&self) -> corosensei::stack::StackPointer {
        self.0.base()
    }

    fn limit(&self) -> corosensei::stack::StackPointer {
        self.0.limit()
    }
}

#[derive(Default)]
pub(crate) struct StackPool {
    spare: Mutex<Vec<Memory>>,
    mapped: AtomicUsize,
}

thread_local! {
    /// The heaps that take turns on an OS thread use the same stack, which is still in the cache.
    static SPARE: RefCell<Vec<Memory>> = const { RefCell::new(Vec::new()) };
}

impl StackPool {
    fn put(&self, memory: Memory) {
        SPARE.with_borrow_mut(|own| {
            if own.len() < MAX_SPARE_OF_THREAD {
                return own.push(memory);
            }
            let mut spare = self.spare.lock();
            if spare.len() < MAX_SPARE {
                spare.push(memory);
            }
        });
    }

    fn take(&self) -> Option<Memory> {
        SPARE.with_borrow_mut(Vec::pop).or_else(|| self.spare.lock().pop()).or_else(|| {
            let stack = (self.mapped.load(Relaxed) < MAX_STACKS).then(|| DefaultStack::new(STACK_SIZE).ok())??;
            self.mapped.fetch_add(1, Relaxed);
            Some(Memory(stack))
        })
    }
}

struct NativeStack {
    coroutine: Coroutine<(), (), (), Memory>,
    limit: usize,
}

impl NativeStack {
    /// For a stack with no native method on it.
    fn recycle(mut self) {
        // SAFETY: it has not started, has ended, or is suspended in `align_native_stack` under only `execute`,
        // and neither owns anything.
        unsafe { self.coroutine.force_reset() };
        process().stacks.put(self.coroutine.into_stack());
    }
}

/// What a fiber keeps while it is switched out in the middle of a native method.
pub(super) struct Pinned {
    stack: NativeStack,
    roots: Vec<Value>,
    roots_base: usize,
    boundaries: usize,
    _counted: Rc<()>,
}

impl Trace for Pinned {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.mark_all(&self.roots);
    }
}

#[derive(Default)]
pub(crate) struct NativeStacks {
    idle: Vec<NativeStack>,
    /// The fiber whose native methods are on the running stack, and how many of them are calling Ruby.
    pub(super) owner: Option<Data<Fiber>>,
    boundaries: usize,
    /// The lowest address that the running stack may safely reach.
    pub(crate) limit: usize,
    yielder: Option<*const Yielder<(), ()>>,
    /// Each `Pinned` holds it, and so is counted until it is taken up again or collected.
    pins: OnceCell<Rc<()>>,
}

impl NativeStacks {
    /// Whether any fiber is in the middle of a native method.
    #[inline]
    pub(super) fn is_any_in_use(&self) -> bool {
        self.owner.is_some() || self.pins.get().is_some_and(|pins| Rc::strong_count(pins) > 1)
    }

    /// Whether little of the running stack is in use.
    #[inline]
    pub(super) fn is_shallow(&self) -> bool {
        const LITTLE: usize = 256 << 10;
        let marker = 0u8;
        (&raw const marker as usize).saturating_sub(self.limit) > STACK_SIZE - RED_ZONE - LITTLE
    }

    #[inline]
    pub(super) fn release_idle(&mut self) {
        self.idle.drain(..).for_each(NativeStack::recycle);
    }
}

impl Drop for NativeStacks {
    fn drop(&mut self) {
        self.release_idle();
    }
}

impl Vm {
    /// Runs `task` on the main thread, with the heap's other threads beside it, until it has its result.
    /// The task may end in a tail action. Once the heap has been stopped, this gives nil at once.
    pub fn run(&mut self, task: impl FnOnce(&mut Vm) -> Result + 'static) -> Result {
        self.scheduler.is_task = false;
        run_in_place(self.drive(task))
    }

    /// The same, but while the heap is idle it yields, and may then go on in another OS thread.
    pub async fn run_as_task(&mut self, task: impl FnOnce(&mut Vm) -> Result + 'static) -> Result {
        self.scheduler.is_task = true;
        let outcome = self.drive(task).await;
        self.sample_cpu_time();
        outcome
    }

    async fn drive(&mut self, task: impl FnOnce(&mut Vm) -> Result + 'static) -> Result {
        self.scheduler.main_task = Some(Box::new(task));
        self.current_fiber().get_mut(self).resume = Resume::MainTask;
        while !self.scheduler.is_stopped {
            let mut stack = self.stack_for_current_fiber()?;
            self.native_stacks.limit = stack.limit;
            stack.coroutine.resume(());
            self.native_stacks.limit = 0;
            if stack.coroutine.done() {
                stack.recycle();
            } else if !self.scheduler.is_stopped {
                self.put_away(stack);
            } else {
                drop(stack);
            }
            if let Some(outcome) = self.scheduler.main_outcome.take() {
                return outcome;
            }
            if self.scheduler.is_resting {
                self.rest().await;
            }
        }
        Ok(Value::NIL)
    }

    pub fn is_stopped(&self) -> bool {
        self.scheduler.is_stopped
    }

    fn stack_for_current_fiber(&mut self) -> Result<NativeStack> {
        let fiber = self.current_fiber();
        let Some(pinned) = fiber.get_mut(self).pinned.take() else {
            return self.native_stacks.idle.pop().map_or_else(|| self.new_native_stack(), Ok);
        };
        (*self.heap.roots.values(), self.heap.roots.base) = (pinned.roots, pinned.roots_base);
        (self.native_stacks.owner, self.native_stacks.boundaries) = (Some(fiber), pinned.boundaries);
        Ok(pinned.stack)
    }

    fn put_away(&mut self, stack: NativeStack) {
        if let Some(owner) = self.native_stacks.owner.take() {
            let mut roots: Roots = std::mem::take(&mut self.heap.roots);
            let boundaries = std::mem::take(&mut self.native_stacks.boundaries);
            let (roots_base, _counted) = (roots.base, self.native_stacks.pins.get_or_init(Rc::default).clone());
            let pinned = Pinned { stack, roots_base, roots: std::mem::take(roots.values()), boundaries, _counted };
            if !std::mem::replace(&mut owner.get_mut(self).has_pinned, true) {
                self.count_allocation(TYPICAL_USE);
            }
            owner.get_mut(self).pinned = Some(Box::new(pinned));
        } else if self.native_stacks.idle.len() < MAX_SPARE {
            self.native_stacks.idle.push(stack);
        } else {
            stack.recycle();
        }
    }

    fn new_native_stack(&mut self) -> Result<NativeStack> {
        let Some(memory) = process().stacks.take() else {
            return Err(self.error(
                ClassId::FIBER_ERROR,
                "can't allocate a machine stack: too many fibers are suspended inside built-in methods",
            ));
        };
        let (limit, vm) = (memory.limit().get() + RED_ZONE, std::ptr::from_mut(self));
        let coroutine = Coroutine::with_stack(memory, move |yielder: &Yielder<(), ()>, ()| {
            // SAFETY: the VM is boxed and outlives its stacks, and only one of them runs at a time.
            let vm = unsafe { &mut *vm };
            vm.native_stacks.yielder = Some(yielder);
            _ = vm.execute(Unwind::SWITCHED);
        });
        Ok(NativeStack { coroutine, limit })
    }

    /// Hands control to `run`, until it picks this stack again.
    pub(super) fn suspend_native_stack(&mut self) {
        let yielder = self.native_stacks.yielder.expect("Ruby runs inside Vm::run");
        // SAFETY: it lives at the bottom of the stack that is running.
        unsafe { (*yielder).suspend(()) };
        self.native_stacks.yielder = Some(yielder);
    }

    /// Whether the interpreter's outermost loop may return, since the heap rests or has its result.
    #[inline(always)]
    pub(crate) fn is_done_with_native_stack(&self) -> bool {
        (self.scheduler.is_resting || self.scheduler.main_outcome.is_some()) && self.native_stacks.owner.is_none()
    }

    /// Returns once this native stack is one that the current fiber can run on.
    #[inline]
    pub(super) fn align_native_stack(&mut self) {
        while self.scheduler.main_outcome.is_some() || !self.is_native_stack_aligned() {
            self.suspend_native_stack();
        }
    }

    #[inline(always)]
    pub(super) fn is_native_stack_aligned(&self) -> bool {
        let fiber = self.current_fiber();
        self.native_stacks.owner.map_or_else(|| fiber.peek().pinned.is_none(), |owner| owner == fiber)
    }

    /// A native method is about to call Ruby, so a fiber switch would leave this stack with the fiber. The spare stack that
    /// the heap would then need is made now, while a failure can still be raised as an error.
    #[inline]
    pub(crate) fn pin_native_stack(&mut self) -> Result<()> {
        if self.native_stacks.idle.is_empty() {
            let spare = self.new_native_stack()?;
            self.native_stacks.idle.push(spare);
        }
        self.native_stacks.owner = Some(self.current_fiber());
        self.native_stacks.boundaries += 1;
        Ok(())
    }

    #[inline]
    pub(crate) fn unpin_native_stack(&mut self) {
        self.native_stacks.boundaries -= 1;
        if self.native_stacks.boundaries == 0 {
            self.native_stacks.owner = None;
        }
    }

    /// Runs `action` so that it fails where it would call Ruby, or where it asks `require_frames`.
    #[inline(always)]
    pub fn without_frames<T>(&mut self, action: impl FnOnce(&mut Vm) -> T) -> T {
        let limit = std::mem::replace(&mut self.native_stacks.limit, usize::MAX);
        let result = action(self);
        self.native_stacks.limit = limit;
        result
    }

    /// Fails in a native method that compiled code has called without writing its frames.
    #[inline]
    pub fn require_frames(&self) -> Result<()> {
        if self.has_frames() { Ok(()) } else { Err(self.stack_overflow()) }
    }

    #[inline]
    pub(crate) fn has_frames(&self) -> bool {
        self.native_stacks.limit != usize::MAX
    }

    /// Raises SystemStackError when little of the native stack is left.
    #[inline]
    pub fn check_native_stack(&self) -> Result<()> {
        let marker = 0u8;
        if (&raw const marker as usize) < self.native_stacks.limit { Err(self.stack_overflow()) } else { Ok(()) }
    }
}

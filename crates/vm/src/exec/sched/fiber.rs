//! Fibers, and switching between them.

use super::{Guard, Pinned, TYPICAL_USE, Thread, Wait, Wake};
use crate::base::{ClassId, Result, Unwind, Value};
use crate::code::{Args, Block, Call, Context, Keywords, Stack, event};
use crate::exec::Vm;
use crate::exec::interp::{Backtrace, Jump};
use crate::gc::{Data, Held, Payload, Trace};
use hashbrown::HashSet;
use rutile_compiler::Sym;
use smallvec::SmallVec;

const RESUMED_DEAD: &str = "attempt to resume a terminated fiber";
/// In bytes. A fiber that gets a larger one might hold it for long.
const LARGEST_SPARE_STACK: usize = 2 << 10;

#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum FiberState {
    #[default]
    Created,
    /// It is its thread's current fiber.
    Resumed,
    Suspended,
    Terminated,
}

/// What a fiber does first when it next runs.
#[derive(Clone, Copy, Default, Trace)]
pub(super) enum Resume {
    /// Goes on with its top frame.
    #[default]
    Proceed,
    /// Calls its body with the items of an Array, or with nothing for nil.
    Start {
        args: Value,
        has_keywords: bool,
    },
    MainTask,
    Deliver(Value),
    Throw(Unwind),
    /// Returns from `Thread.pass`.
    AfterPass,
    Woken(#[trace(skip)] Wake),
    /// Gives up its wait, and raises.
    Abort(Unwind),
}

/// What one fiber hands to the next.
#[derive(Clone, Copy)]
pub enum Handover<'a> {
    Values { values: &'a [Value], has_keywords: bool },
    Raise(Value),
    Kill,
}

#[derive(Default, Trace)]
pub struct Fiber {
    /// `None` until it is initialised.
    pub thread: Option<Data<Thread>>,
    #[trace(skip)]
    pub state: FiberState,
    /// A blocking fiber never uses the fiber scheduler.
    pub is_blocking: bool,
    /// Suspended by `Fiber.yield`, rather than by a transfer or by resuming another.
    pub is_yielding: bool,
    pub(super) has_pinned: bool,
    /// It was last resumed by `resume_in_place`, and has not yielded since.
    pub(super) is_in_place: bool,
    /// While this is set, only a wait may switch threads or deliver an interrupt.
    pub(super) is_atomic: bool,
    pub body: Held,
    /// The Hashes behind `Thread#[]` and `Fiber.[]`, or nil.
    pub locals: Held,
    pub storage: Held,
    /// A number that each finalizer replaces while it runs. A continuation may be called only under the number that it was
    /// captured under, so it cannot jump into or out of a finalizer.
    pub zone: usize,
    /// `$!` outside every `rescue`.
    pub outer_error: Held,
    pub(super) resumer: Option<Data<Fiber>>,
    pub(super) resuming: Option<Data<Fiber>>,
    pub(crate) stack: Stack,
    pub(super) resume: Resume,
    pub(super) pinned: Option<Box<Pinned>>,
    pub(super) wait: Option<Wait>,
    /// Identifies the wait that it is parked in; 0 if there is none. A waker must show the same ticket.
    pub(super) ticket: u64,
    /// The same, for a wait that goes through the fiber scheduler.
    pub(super) scheduled_ticket: u64,
    pub(super) blocker: Held,
    pub(super) guards: Vec<Guard>,
    /// The native method that it was switched out in.
    pub(super) waiting_in: Option<Data<Context>>,
    /// The scope whose `$~` and `$_` this fiber has its own copy of, and that copy.
    pub(crate) home: Held,
    pub(crate) specials: Held,
    #[trace(skip)]
    pub(crate) recursion: Option<Box<HashSet<(Sym, u64, u64)>>>,
}

impl Payload for Fiber {
    fn outside_size(&self) -> usize {
        self.stack.size() + if self.pinned.is_some() { TYPICAL_USE } else { 0 }
    }
}

impl Fiber {
    /// What it is parked on, or has its fiber scheduler wait for.
    pub(crate) fn awaited(&self) -> Option<Value> {
        self.wait
            .filter(|_| self.ticket != 0)
            .map(|wait| wait.awaited())
            .or((self.scheduled_ticket != 0).then_some(self.blocker.0))
    }
}

impl Vm {
    /// Readies a blank fiber to run `body`, a Proc, on the current thread.
    pub fn initialize_fiber(&mut self, fiber: Data<Fiber>, body: Value) {
        let mut home = body.as_proc().and_then(|body| body.get(self).env(self));
        while let Some(parent) = home.and_then(|env| env.parent(self)) {
            home = Some(parent);
        }
        let thread = self.current_thread();
        let fiber = fiber.get_mut(self);
        (fiber.thread, fiber.body, fiber.home) = (Some(thread), Held(body), Held::new(home));
    }

    #[cold]
    fn refuse(&self, reason: &str) -> Result {
        Err(self.error(ClassId::FIBER_ERROR, reason))
    }

    #[inline]
    fn check_switch(&self, fiber: Data<Fiber>, if_dead: &str) -> Result {
        match fiber.peek() {
            Fiber { thread: None, .. } => self.refuse("uninitialized Fiber"),
            Fiber { state: FiberState::Terminated, .. } => {
                self.refuse(&[if_dead, self.heap_note(fiber.value())].concat())
            }
            Fiber { thread, .. } if *thread != self.scheduler.thread => self.refuse("fiber called across threads"),
            _ => Ok(Value::NIL),
        }
    }

    /// A tail action.
    #[inline]
    pub fn resume_fiber(&mut self, fiber: Data<Fiber>, handover: Handover) -> Result {
        self.check_switch(fiber, RESUMED_DEAD)?;
        let current = self.current_fiber();
        match fiber.peek() {
            _ if fiber == current => return self.refuse("attempt to resume the current fiber"),
            Fiber { resumer: Some(_), .. } => return self.refuse("attempt to resume a resumed fiber (double resume)"),
            Fiber { resuming: Some(_), .. } => return self.refuse("attempt to resume a resuming fiber"),
            Fiber { is_yielding: false, state: FiberState::Suspended, .. } => {
                return self.refuse("attempt to resume a transferring fiber");
            }
            _ => {}
        }
        current.get_mut(self).resuming = Some(fiber);
        fiber.get_mut(self).resumer = Some(current);
        match self.plain_value(fiber, handover) {
            Some(value) if self.may_resume_in_place() => self.resume_in_place(fiber, value),
            _ => Err(self.hand_over(fiber, handover)),
        }
    }

    /// A tail action.
    #[inline]
    pub fn yield_fiber(&mut self, values: &[Value]) -> Result {
        let current = self.current_fiber().get_mut(self);
        let Some(resumer) = current.resumer.take() else {
            return self.refuse("attempt to yield on a not resumed fiber");
        };
        current.is_yielding = true;
        let (is_in_place, handover) =
            (std::mem::take(&mut current.is_in_place), Handover::Values { values, has_keywords: false });
        Err(match self.plain_value(resumer, handover) {
            Some(value) if is_in_place => self.yield_in_place(resumer, value),
            _ => self.hand_over(resumer, handover),
        })
    }

    /// A tail action.
    pub fn transfer_to_fiber(&mut self, fiber: Data<Fiber>, handover: Handover) -> Result {
        self.check_switch(fiber, "dead fiber called")?;
        match fiber.peek() {
            Fiber { resuming: Some(_), .. } => self.refuse("attempt to transfer to a resuming fiber"),
            Fiber { is_yielding: true, .. } => self.refuse("attempt to transfer to a yielding fiber"),
            _ => Err(self.hand_over(fiber, handover)),
        }
    }

    /// Raises in or kills a fiber that has started, wherever it stands. A tail action.
    pub fn throw_into_fiber(&mut self, mut fiber: Data<Fiber>, handover: Handover) -> Result {
        self.check_switch(fiber, RESUMED_DEAD)?;
        while let Some(inner) = fiber.peek().resuming {
            fiber = inner;
        }
        if fiber.peek().is_yielding {
            self.resume_fiber(fiber, handover)
        } else {
            self.transfer_to_fiber(fiber, handover)
        }
    }

    #[inline(always)]
    fn hand_over(&mut self, fiber: Data<Fiber>, handover: Handover) -> Unwind {
        match self.plain_value(fiber, handover) {
            Some(value) => self.pass_value(fiber, value),
            None => self.hand_over_anything(fiber, handover),
        }
    }

    /// The value of the common switch: to a suspended fiber, with one value, on the same native stack.
    #[inline(always)]
    fn plain_value(&self, fiber: Data<Fiber>, handover: Handover) -> Option<Value> {
        let (target, Handover::Values { values: values @ ([] | [_]), .. }) = (fiber.peek(), handover) else {
            return None;
        };
        let is_plain =
            target.state == FiberState::Suspended && target.pinned.is_none() && self.native_stacks.owner.is_none();
        is_plain.then(|| values.first().copied().into())
    }

    #[inline(always)]
    fn pass_value(&mut self, fiber: Data<Fiber>, value: Value) -> Unwind {
        self.exchange_fibers(fiber);
        self.caches.start_epoch();
        self.deliver(value);
        Unwind::PUSHED
    }

    /// Suspends the current fiber in its native method, and makes `fiber` current.
    #[inline(always)]
    pub(super) fn exchange_fibers(&mut self, fiber: Data<Fiber>) -> &mut Fiber {
        let (native, stack) = (self.suspend_native(), self.stack.take());
        let current = self.current_fiber().get_mut(self);
        (current.waiting_in, current.state) = (native, FiberState::Suspended);
        current.stack.put(stack);
        self.scheduler.fiber = Some(fiber);
        self.current_thread().get_mut(self).fiber = Some(fiber);
        let next = fiber.get_mut(&mut self.heap);
        (next.state, next.is_yielding, next.resuming, next.waiting_in) = (FiberState::Resumed, false, None, None);
        self.stack.put(next.stack.take());
        next
    }

    #[inline(never)]
    fn hand_over_anything(&mut self, fiber: Data<Fiber>, handover: Handover) -> Unwind {
        let resume = match handover {
            Handover::Values { values, has_keywords } if fiber.peek().state == FiberState::Created => {
                self.start_with(values, has_keywords)
            }
            Handover::Values { values: &[], .. } => Resume::Deliver(Value::NIL),
            Handover::Values { values: &[value], .. } => Resume::Deliver(value),
            Handover::Values { values, .. } => Resume::Deliver(self.array(values).value()),
            Handover::Raise(exception) => Resume::Throw(Unwind(exception)),
            Handover::Kill => Resume::Throw(self.jump(Jump::KillFiber)),
        };
        let (native, current) = (self.suspend_native(), self.current_fiber().get_mut(self));
        (current.waiting_in, current.state) = (native, FiberState::Suspended);
        self.continue_thread_with(fiber, resume)
    }

    pub(super) fn start_with(&self, values: &[Value], has_keywords: bool) -> Resume {
        Resume::Start { args: (!values.is_empty()).then(|| self.array(values)).into(), has_keywords }
    }

    #[inline(always)]
    fn continue_thread_with(&mut self, fiber: Data<Fiber>, resume: Resume) -> Unwind {
        let next = fiber.get_mut(self);
        (next.state, next.is_yielding, next.resuming) = (FiberState::Resumed, false, None);
        self.current_thread().get_mut(self).fiber = Some(fiber);
        let switched = self.switch_stacks(fiber);
        // With no native stack to change, the running interpreter loop simply goes on with the other frames.
        if let Resume::Deliver(value) = resume
            && self.is_native_stack_aligned()
        {
            fiber.get_mut(self).waiting_in = None;
            self.deliver(value);
            return Unwind::PUSHED;
        }
        fiber.get_mut(self).resume = resume;
        switched
    }

    /// Makes `fiber` the running one. A fiber joins the remembered set as it stops running, which is why
    /// a minor collection can skip all the stacks that have not run since the last.
    #[inline(always)]
    pub(super) fn switch_stacks(&mut self, fiber: Data<Fiber>) -> Unwind {
        let (previous, stack) = (self.current_fiber(), self.stack.take());
        if previous.peek().state != FiberState::Terminated {
            previous.get_mut(self).stack.put(stack);
        } else if stack.depth() == 0 && stack.size() <= LARGEST_SPARE_STACK {
            self.scheduler.spare_stack = stack;
        }
        let stack = fiber.get_mut(self).stack.take();
        self.stack.put(stack);
        self.caches.start_epoch();
        self.scheduler.fiber = Some(fiber);
        Unwind::SWITCHED
    }

    /// Takes up the fiber that has just become current.
    #[inline]
    pub(crate) fn enter_fiber(&mut self) -> Unwind {
        self.align_native_stack();
        let fiber = self.current_fiber().get_mut(self);
        let (resume, native) = (std::mem::take(&mut fiber.resume), fiber.waiting_in.take());
        let result = match resume {
            Resume::Proceed => return self.proceed(),
            Resume::Deliver(value) => Ok(value),
            Resume::Start { args, has_keywords } => self.start_fiber(args, has_keywords),
            Resume::MainTask => {
                self.push_base_frame();
                if let (Some(simulation), false) =
                    (self.scheduler.simulation, self.scheduler.has_had_turn || self.is_main_heap())
                {
                    self.scheduler.has_had_turn = true;
                    self.hold_heap(simulation, None);
                }
                self.scheduler.main_task.take().map_or(Ok(Value::NIL), |task| task(self))
            }
            Resume::Throw(unwind) => self.return_to_native(native, |_| Err(unwind)),
            Resume::AfterPass => self.return_to_native(native, |vm| vm.check_interrupts().map(Value::from)),
            Resume::Abort(unwind) => {
                let wait = fiber.wait.take().expect("an aborted fiber was waiting");
                (wait.kind.withdraw)(self, &wait);
                self.return_to_native(native, |_| Err(unwind))
            }
            Resume::Woken(wake) => {
                let wait = fiber.wait.take().expect("a woken fiber was waiting");
                self.return_to_native(native, |vm| vm.finish_wait(wait, wake))
            }
        };
        result.map_or_else(std::convert::identity, |value| {
            self.deliver(value);
            Unwind::PUSHED
        })
    }

    /// Resumes a preempted thread. If it stopped just after a call, it takes its pending interrupts here. Otherwise it
    /// runs its last instruction again, which is an interrupt point.
    fn proceed(&mut self) -> Unwind {
        let is_after_call = std::mem::take(&mut self.current_thread().get_mut(self).is_after_call);
        if is_after_call {
            self.check_interrupts_unless_in_grace().err().unwrap_or(Unwind::PUSHED)
        } else {
            Unwind::PUSHED
        }
    }

    /// Runs the rest of the native method that the fiber was switched out in.
    #[inline(always)]
    fn return_to_native(&mut self, native: Option<Data<Context>>, rest: impl FnOnce(&mut Vm) -> Result) -> Result {
        let context = native.unwrap_or_else(|| self.caches.units.trampoline(self).1);
        self.run_as_native(&Call::new(context, Value::NIL, &[], None), |vm, _| rest(vm))
    }

    fn start_fiber(&mut self, args: Value, has_keywords: bool) -> Result {
        std::mem::swap(&mut self.stack, &mut self.scheduler.spare_stack);
        self.push_base_frame();
        let values: SmallVec<[Value; 4]> =
            args.as_array().map(|args| (0..args.len()).map(|index| args.at(self, index)).collect()).unwrap_or_default();
        self.report_thread(event::THREAD_BEGIN)?;
        self.check_interrupts()?;
        let mut args = Args::new(Value::NIL, &values, None);
        if let (true, Some((last, leading))) = (has_keywords, values.split_last()) {
            (args.positional, args.keywords) = (leading, last.as_hash().map_or(Keywords::None, Keywords::Hash));
        }
        let body = self.current_fiber().peek().body.0;
        match body.as_sym() {
            Some(primitive) => self.tail_send(primitive, &Args { this: Value::PRIMITIVE, ..args }, false),
            None => self.tail_yield(Block(body), &args),
        }
    }

    /// The current fiber has unwound to its base frame.
    pub(crate) fn finish_fiber(&mut self, result: Result) -> Unwind {
        let (fiber, root) = (self.current_fiber(), self.current_thread().peek().root_fiber());
        if fiber == root {
            return self.finish_thread(result);
        }
        self.pop_frame();
        let finished = fiber.get_mut(self);
        finished.state = FiberState::Terminated;
        let innermost = || std::iter::successors(Some(root), |fiber| fiber.peek().resuming).last();
        let next = finished.resumer.take().or_else(innermost).unwrap_or(root);
        let resume = match result {
            Ok(value) => Resume::Deliver(value),
            Err(unwind) if matches!(unwind.jump(), Some(Jump::KillFiber)) => Resume::Deliver(Value::NIL),
            Err(unwind) => Resume::Throw(unwind),
        };
        self.continue_thread_with(next, resume)
    }

    pub(crate) fn capture_backtrace_of(&self, fiber: Data<Fiber>) -> Backtrace {
        let stack = if fiber == self.current_fiber() { &self.stack } else { &fiber.peek().stack };
        Backtrace::capture(stack, fiber.peek().waiting_in)
    }

    pub fn backtrace_of(&self, fiber: Data<Fiber>) -> Data<Backtrace> {
        self.new_data(ClassId::INTERNAL, self.capture_backtrace_of(fiber))
    }
}

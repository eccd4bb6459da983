//! Threads: starting and ending them.

use super::{Fiber, FiberState, Interrupt, Mask, Mutex, Resume, WaitQueue};
use crate::base::{ClassId, Result, Unwind, Value};
use crate::exec::{Vm, process};
use crate::gc::{Data, Held, Payload, Trace};
use crate::os::Moment;
use rutile_compiler::sym;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum ThreadState {
    #[default]
    Uninitialized,
    /// Running, or in a run queue.
    Runnable,
    Parked,
    Dead,
}

#[derive(Default, Trace)]
pub struct Thread {
    #[trace(skip)]
    pub state: ThreadState,
    /// Unique in the process, in order of starting.
    pub id: u32,
    /// From -3 to 3.
    pub priority: i8,
    /// It has been told to die, or is unwinding to do so.
    pub is_killed: bool,
    pub in_trap: bool,
    /// What it has used of the processor, as far as `CpuMeter` has charged it.
    #[trace(skip)]
    pub(super) cpu_time: Duration,
    /// Only a main thread sets this: it is ending the heap's other threads, and no more may start.
    pub is_winding_down: bool,
    pub reports_exception: bool,
    pub aborts_on_exception: bool,
    /// Ticks of its time slice that it has used.
    pub(super) ticks: u16,
    pub name: Held,
    /// Its index, if it runs a supervisor's child.
    #[trace(skip)]
    pub supervised_as: Option<u32>,
    pub group: Held,
    /// The Hash behind `thread_variable_get`, or nil.
    pub variables: Held,
    pub fiber_scheduler: Held,
    /// The block's value, or the exception that ended it. In an isolated thread's handle, the way to those.
    pub result: Held,
    pub has_failed: bool,
    pub joiners: WaitQueue,
    /// `handle_interrupt`, the innermost last.
    pub masks: Vec<Mask>,
    pub(super) fiber: Option<Data<Fiber>>,
    root_fiber: Option<Data<Fiber>>,
    pub(super) interrupts: VecDeque<Interrupt>,
    pub(super) locks: SmallVec<[Data<Mutex>; 1]>,
    /// Each with its timer's key and the argument for `Primitive.alarm_rang`.
    pub(super) alarms: Vec<(Moment, u64, Held)>,
    /// It has just completed a channel operation. Interrupts skip the next interrupt point, so that a message that it took
    /// reaches the program's variable.
    pub has_grace: bool,
    /// A simulation has just picked it at the instruction that it will now run again.
    pub(super) was_just_chosen: bool,
    /// In a simulation, it last stopped running by `Thread.pass` or at the end of its slice.
    pub(super) gave_way: bool,
    /// It was preempted after a call had returned.
    pub(super) is_after_call: bool,
    /// Its place in the list of living threads, and its rank in order of creation.
    index: usize,
    serial: u64,
}

impl Payload for Thread {}

impl Thread {
    pub fn is_alive(&self) -> bool {
        matches!(self.state, ThreadState::Runnable | ThreadState::Parked)
    }

    /// The fiber that runs when the thread does.
    pub fn fiber(&self) -> Data<Fiber> {
        self.fiber.expect("a thread is made with its root fiber")
    }

    /// Whether it is running a finalizer, or a fiber that one has resumed.
    pub fn is_in_finalizer(&self) -> bool {
        std::iter::successors(self.fiber, |fiber| fiber.peek().resumer).any(|fiber| fiber.peek().zone != 0)
    }

    /// After a fork, the thread ends with the fiber that forked.
    pub(super) fn make_fiber_root(&mut self) {
        self.root_fiber = self.fiber;
    }

    pub fn root_fiber(&self) -> Data<Fiber> {
        self.root_fiber.expect("a thread is made with its root fiber")
    }
}

impl Vm {
    /// A thread that has not started.
    pub fn new_thread(&mut self, class: ClassId) -> Data<Thread> {
        let fiber =
            self.new_data(ClassId::FIBER, Fiber { state: FiberState::Resumed, is_blocking: true, ..Fiber::default() });
        let thread = self.new_data(class, Thread { fiber: Some(fiber), root_fiber: Some(fiber), ..Thread::default() });
        fiber.get_mut(self).thread = Some(thread);
        thread
    }

    /// What a new heap gets in place of a fiber, which cannot cross.
    pub fn dead_fiber(&self, class: ClassId) -> Data<Fiber> {
        self.new_data(
            class,
            Fiber { state: FiberState::Terminated, thread: Some(self.main_thread()), ..Fiber::default() },
        )
    }

    /// What a new heap gets in place of a thread, which cannot cross.
    pub fn dead_thread(&self, class: ClassId) -> Data<Thread> {
        let fiber = Some(self.dead_fiber(ClassId::FIBER));
        self.new_data(class, Thread { state: ThreadState::Dead, fiber, root_fiber: fiber, ..Thread::default() })
    }

    pub(crate) fn create_main_thread(&mut self) {
        let thread = self.new_thread(ClassId::THREAD);
        thread.get_mut(self).reports_exception = true;
        self.enlist(thread);
        self.resume_cpu_meter();
        let scheduler = &mut self.scheduler;
        (scheduler.main_thread, scheduler.thread, scheduler.fiber) = (Some(thread), Some(thread), thread.peek().fiber);
    }

    fn enlist(&mut self, thread: Data<Thread>) {
        let (index, serial) = (self.scheduler.threads.len(), self.scheduler.next_ticket());
        let listed = thread.get_mut(self);
        (listed.state, listed.index, listed.serial) = (ThreadState::Runnable, index, serial);
        listed.id = process().next_thread_id();
        self.scheduler.threads.push(thread);
        self.scheduler.young_threads.push(thread);
    }

    /// Lets a new thread run `body`: a Proc, or the name of a method of `Primitive`.
    pub fn start_thread(&mut self, thread: Data<Thread>, body: Value, args: &[Value], has_keywords: bool) {
        let (fiber, resume) = (thread.peek().root_fiber(), self.start_with(args, has_keywords));
        self.initialize_fiber(fiber, body);
        let fiber = fiber.get_mut(self);
        (fiber.thread, fiber.resume) = (Some(thread), resume);
        self.enlist(thread);
        self.make_runnable(thread, false);
    }

    /// The living threads, the oldest first.
    pub fn threads(&self) -> Vec<Data<Thread>> {
        let mut threads = self.scheduler.threads.to_vec();
        threads.sort_unstable_by_key(|thread| thread.peek().serial);
        threads.iter().for_each(|thread| _ = self.root(thread.value()));
        threads
    }

    pub fn thread_count(&self) -> usize {
        self.scheduler.threads.len()
    }

    /// The current thread's root fiber has unwound to its base frame.
    pub(super) fn finish_thread(&mut self, result: Result) -> Unwind {
        let thread = self.current_thread();
        if thread == self.main_thread() {
            if self.scheduler.has_adopted_main {
                _ = self.call(
                    Value::PRIMITIVE,
                    sym!("finish_forked"),
                    &[result.err().and_then(Unwind::exception).into()],
                );
            }
            self.pop_frame();
            self.root(result.unwrap_or_else(|unwind| unwind.0));
            self.scheduler.main_outcome =
                Some(result.or_else(|unwind| unwind.exception().map_or(Ok(Value::NIL), |_| result)));
            return Unwind::SWITCHED;
        }
        self.root(result.unwrap_or_else(|unwind| unwind.0));
        let result = self.report_thread(crate::code::event::THREAD_END).and(result);
        let failure = result.err().and_then(Unwind::exception);
        let ending = thread.get_mut(self);
        (ending.result, ending.has_failed) = (Held::new(result.ok().or(failure)), failure.is_some());
        if failure.is_some() || !ending.fiber_scheduler.is_nil() {
            // Nothing is left to hand a further error to.
            _ = self.call(Value::PRIMITIVE, sym!("thread_ending"), &[thread.value(), failure.into()]);
        }
        self.pop_frame();
        self.retire(thread);
        self.switch_thread()
    }

    /// Ends a thread where it stands, with no unwinding.
    pub(super) fn retire(&mut self, thread: Data<Thread>) {
        while let Some(&lock) = thread.peek().locks.last() {
            self.release_mutex(lock);
        }
        self.remove_alarms(thread);
        let dead = thread.get_mut(self);
        dead.state = ThreadState::Dead;
        dead.interrupts.clear();
        let (index, mut joiners) = (dead.index, std::mem::take(&mut dead.joiners));
        thread.peek().fiber().get_mut(self).state = FiberState::Terminated;
        self.scheduler.threads.swap_remove(index);
        if let Some(&moved) = self.scheduler.threads.get(index) {
            moved.get_mut(self).index = index;
        }
        while let Some(joiner) = joiners.pop() {
            self.wake(joiner);
        }
    }

    /// Lets the other runnable threads go first. A tail action.
    pub fn pass(&mut self) -> Result {
        self.read_news();
        self.poll_events();
        if self.scheduler.run_queue.is_empty() && self.scheduler.simulation.is_none() {
            return self.check_interrupts().map(Value::from);
        }
        let (native, fiber) = (self.suspend_native(), self.current_fiber().get_mut(self));
        (fiber.waiting_in, fiber.resume) = (native, Resume::AfterPass);
        self.make_runnable(self.current_thread(), false);
        Err(self.switch_thread())
    }
}

//! Green threads, fibers, and the one way to wait.
//!
//! Invariants:
//! - One fiber of a heap runs at a time. Its stack is `Vm::stack`; every other fiber holds its own.
//! - A thread is in a run queue exactly when it is `Runnable` and not current.
//! - A parked fiber has a ticket. Waking takes the ticket away, so exactly one waker wins.
//! - Other OS threads touch nothing here. They post to the heap's `Mailbox`.

mod cpu_meter;
mod deadlock;
mod event_loop;
mod fiber;
mod fiber_scheduler;
mod finalizers;
mod fork;
mod guard;
mod in_place;
mod interrupts;
mod io;
mod mailbox;
mod mutex;
mod native_stacks;
mod offload;
mod park;
mod reactor;
mod retraction;
mod run_queue;
mod signals;
pub mod simulation;
mod tasks;
mod thread;
mod ticking;

pub(crate) use deadlock::holder_of;
use event_loop::Timer;
use fiber::Resume;
pub use fiber::{Fiber, FiberState, Handover};
pub use guard::Cancellable;
use guard::Guard;
pub use interrupts::{Interrupt, Mask, Timing};
use io::Listener;
use mailbox::Mail;
pub use mailbox::{Mailbox, RemoteWaker};
pub use mutex::Mutex;
pub(crate) use native_stacks::{NativeStacks, StackPool};
use native_stacks::{Pinned, TYPICAL_USE};
pub use park::{Wait, WaitKind, WaitQueue, Waiter, Wake};
pub use reactor::Reactor;
pub use retraction::Retraction;
pub use signals::Signals;
pub use thread::{Thread, ThreadState};

use crate::base::Result;
use crate::code::Stack;
use crate::exec::Vm;
use crate::gc::{Data, Trace, Tracer};
use crate::os::Moment;
use hashbrown::HashMap;
use smallvec::SmallVec;

type MainTask = Box<dyn FnOnce(&mut Vm) -> Result>;

#[derive(Default)]
pub(crate) struct Scheduler {
    fiber: Option<Data<Fiber>>,
    thread: Option<Data<Thread>>,
    main_thread: Option<Data<Thread>>,
    /// The living threads, in no order.
    threads: SmallVec<[Data<Thread>; 1]>,
    /// Those started since the last collection. A minor one need not visit the rest.
    young_threads: SmallVec<[Data<Thread>; 1]>,
    run_queue: run_queue::RunQueue,
    timers: event_loop::Timers,
    io: io::IoWaiters,
    /// The waiters that another OS thread may wake, by ticket.
    remote_waiters: HashMap<u64, Waiter>,
    /// How many waits can end with no help from another thread. With none, an idle heap is stuck.
    open_waits: usize,
    last_ticket: u64,
    scheduled: fiber_scheduler::ScheduledWaits,
    finalizers: finalizers::Finalizers,
    cpu_meter: cpu_meter::CpuMeter,
    /// Swapped with the inbox, so that neither allocates anew.
    spare_inbox: Vec<mailbox::Mail>,
    /// That of the last fiber to end, for the next to start.
    spare_stack: Stack,
    before_sleep: Option<Box<dyn Fn()>>,
    is_ticking: bool,
    ignores_deadlock: bool,
    deadlock_inquiry: Option<deadlock::Inquiry>,
    /// Whether a simulation or a record needs to hear of every switch.
    pub is_observed: bool,
    pub simulation: Option<&'static simulation::Simulation>,
    /// Why the current thread is about to be switched out, where its state does not say.
    leaving: Option<simulation::Leaving>,
    pub running_since: Option<Moment>,
    /// The name that the record last saw each thread with, by identity.
    pub titles: HashMap<simulation::Actor, u64>,
    /// How many more steps a simulation need not hear of, while the first timer is this one and no other thread can run.
    solo_steps: (u64, Option<Moment>),
    /// For a story: the variable that each object was last read from, by the object's address.
    holders: HashMap<u64, rutile_compiler::Sym>,
    /// Whether a simulation has let this heap's main thread start.
    has_had_turn: bool,
    main_task: Option<MainTask>,
    main_outcome: Option<Result>,
    is_stopped: bool,
    /// Whether it runs in `run_as_task`, and so may leave its OS thread, unless it is pinned to that.
    is_task: bool,
    is_pinned_to_thread: bool,
    /// No thread can run, and the heap is on its way off its native stack or has left it. The current thread is the last that ran.
    is_resting: bool,
    /// A fork has made an ordinary thread the main one, so no code below it ends the program.
    has_adopted_main: bool,
    /// Whether a forked child must catch again the signals that its parent has left to the system.
    restores_signals: bool,
}

impl Scheduler {
    pub fn trace(&mut self, tracer: &mut Tracer) {
        let threads = if tracer.is_major() { &self.threads } else { &self.young_threads };
        threads.iter().filter(|thread| thread.peek().is_alive()).for_each(|&thread| tracer.mark_data(thread));
        self.young_threads.clear();
        tracer.mark_data(self.fiber);
        tracer.mark_data(self.thread);
        self.spare_stack.trace(tracer);
        self.io.trace(tracer);
        self.remote_waiters.values().for_each(|waiter| waiter.trace(tracer));
        self.scheduled.trace(tracer);
        self.finalizers.trace(tracer);
    }
}

impl Vm {
    #[inline(always)]
    pub fn current_fiber(&self) -> Data<Fiber> {
        self.scheduler.fiber.expect("a heap starts with its main thread")
    }

    #[inline(always)]
    pub fn current_thread(&self) -> Data<Thread> {
        self.scheduler.thread.expect("a heap starts with its main thread")
    }

    pub fn main_thread(&self) -> Data<Thread> {
        self.scheduler.main_thread.expect("a heap starts with its main thread")
    }
}

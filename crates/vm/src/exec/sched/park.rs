//! The one way to wait.
//!
//! A blocking method registers a `Waiter` with whatever will wake it, and returns `park(wait)`. It is
//! then gone from the native stack. When the fiber runs again, its interrupts are handled, and the
//! wait's `resume` function finishes the method: it gives the result, or parks again.

use super::{Fiber, RemoteWaker, Resume, Scheduler, Thread, ThreadState};
use crate::base::{Result, Value};
use crate::exec::Vm;
use crate::exec::observe::Happening;
use crate::gc::{Data, Held, Trace};
use crate::os::Moment;
use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Wake {
    /// Woken by what it waited for, or by `Thread#wakeup`.
    Signalled,
    TimedOut,
    /// Woken by an interrupt that raised nothing, such as a trap handler.
    Interrupted,
}

pub struct WaitKind {
    pub resume: fn(&mut Vm, Wait, Wake) -> Result,
    /// Runs when a timeout or an interrupt ends the wait, since `resume` may then never run. It removes the waiter from
    /// where it registered, or hands a wake that it can no longer use to the next waiter. It gives true if the operation
    /// completed anyway: `resume` then runs as if signalled, and the interrupt is delivered after it.
    pub withdraw: fn(&mut Vm, &Wait) -> bool,
    /// Whether only another thread can end it, if it has no deadline.
    pub can_deadlock: bool,
    pub ends_on_wakeup: bool,
    pub is_interruptible: bool,
    /// Whether a non-blocking fiber waits through its scheduler's `block` and `unblock`.
    pub suits_fiber_scheduler: bool,
}

impl WaitKind {
    pub const fn new(resume: fn(&mut Vm, Wait, Wake) -> Result) -> Self {
        Self {
            resume,
            withdraw: |_, _| false,
            can_deadlock: true,
            ends_on_wakeup: false,
            is_interruptible: true,
            suits_fiber_scheduler: true,
        }
    }
}

#[derive(Clone, Copy, Trace)]
pub struct Wait {
    #[trace(skip)]
    pub kind: &'static WaitKind,
    /// What is waited for, as reports name it.
    object: Held,
    /// Anything else that `resume` needs.
    extra: Held,
    #[trace(skip)]
    pub deadline: Option<Moment>,
}

impl Wait {
    #[inline]
    pub fn new(kind: &'static WaitKind, object: impl Into<Value>) -> Self {
        Self { kind, object: Held::new(object), extra: Held::NIL, deadline: None }
    }

    #[inline]
    pub fn with(self, extra: impl Into<Value>) -> Self {
        Self { extra: Held::new(extra), ..self }
    }

    #[inline]
    pub fn until(self, deadline: Option<Moment>) -> Self {
        Self { deadline, ..self }
    }

    #[inline]
    pub fn object(&self, vm: &Vm) -> Value {
        self.object.get(vm)
    }

    #[inline]
    pub fn extra(&self, vm: &Vm) -> Value {
        self.extra.get(vm)
    }

    pub(super) fn awaited(&self) -> Value {
        self.object.0
    }

    /// Whether it can end with no help from another thread.
    pub fn is_open(&self) -> bool {
        !self.kind.can_deadlock || self.deadline.is_some()
    }
}

/// Names one wait of one fiber, by its ticket. Waking through it does nothing once that wait has ended.
#[derive(Clone, Copy, PartialEq, Eq, Trace)]
pub struct Waiter {
    pub(super) fiber: Data<Fiber>,
    pub(super) ticket: u64,
}

impl Waiter {
    #[inline]
    pub fn is_waiting(&self) -> bool {
        self.fiber.peek().ticket == self.ticket || self.fiber.peek().scheduled_ticket == self.ticket
    }
}

/// Waiters in order of arrival. One whose wait has ended stays until it is reached or swept, so that
/// a timeout costs no search.
#[derive(Default, Trace)]
pub struct WaitQueue(VecDeque<Waiter>);

impl WaitQueue {
    #[inline]
    pub fn push(&mut self, waiter: Waiter) {
        if self.0.len() == self.0.capacity() {
            self.0.retain(Waiter::is_waiting);
            self.0.reserve(self.0.len());
        }
        self.0.push_back(waiter);
    }

    /// The first that is still waiting.
    #[inline]
    pub fn pop(&mut self) -> Option<Waiter> {
        std::iter::from_fn(|| self.0.pop_front()).find(Waiter::is_waiting)
    }

    /// False also if it holds only waits that have ended.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count(&self) -> usize {
        self.0.iter().filter(|waiter| waiter.is_waiting()).count()
    }
}

impl Scheduler {
    pub(super) fn next_ticket(&mut self) -> u64 {
        self.last_ticket += 1;
        self.last_ticket
    }
}

impl Vm {
    /// The waiter for the `park` that follows. No Ruby may run in between.
    #[inline]
    pub fn waiter(&mut self, kind: &WaitKind) -> Waiter {
        let (fiber, ticket) = (self.current_fiber(), self.scheduler.next_ticket());
        if self.waits_through_scheduler(kind) {
            fiber.get_mut(self).scheduled_ticket = ticket;
        } else {
            fiber.get_mut(self).ticket = ticket;
        }
        Waiter { fiber, ticket }
    }

    /// As `waiter`, for a waker on any OS thread.
    pub fn remote_waker(&mut self, kind: &WaitKind) -> RemoteWaker {
        let waiter = self.waiter(kind);
        self.waker_for(waiter)
    }

    pub fn waker_for(&mut self, waiter: Waiter) -> RemoteWaker {
        self.scheduler.remote_waiters.insert(waiter.ticket, waiter);
        RemoteWaker { mailbox: self.mailbox.clone(), ticket: waiter.ticket }
    }

    /// Takes back a waiter or waker when there turns out to be no need to park.
    pub fn cancel_waiter(&mut self) {
        let fiber = self.current_fiber().get_mut(self);
        // A blocking fiber's `scheduled_ticket` is that of an outer wait, in whose hook it has come to wait again.
        let is_scheduled = fiber.ticket == 0 && !fiber.is_blocking;
        let ticket = std::mem::take(if is_scheduled { &mut fiber.scheduled_ticket } else { &mut fiber.ticket });
        self.scheduler.remote_waiters.remove(&ticket);
    }

    /// A tail action.
    #[inline]
    pub fn park(&mut self, mut wait: Wait) -> Result {
        let (thread, fiber) = (self.current_thread(), self.current_fiber());
        if self.must_not_wait(wait.kind) {
            self.cancel_waiter();
            return self.finish_wait(wait, Wake::Interrupted);
        }
        let is_scheduled = self.waits_through_scheduler(wait.kind);
        let waiter = match if is_scheduled { fiber.peek().scheduled_ticket } else { fiber.peek().ticket } {
            0 => self.waiter(wait.kind),
            ticket => Waiter { fiber, ticket },
        };
        if wait.kind.is_interruptible && !fiber.peek().guards.is_empty() {
            self.arm_guards(&mut wait, waiter);
        }
        if is_scheduled {
            return self.park_in_fiber_scheduler(wait);
        }
        self.scheduler.io.note_start(wait.kind);
        self.publish_main_state(thread, true);
        self.scheduler.open_waits += usize::from(wait.is_open());
        if let Some(deadline) = wait.deadline {
            self.scheduler.start_wait_timer(deadline, waiter);
            self.show_timer_to_simulation(deadline);
        }
        let (native, parked) = (self.suspend_native(), fiber.get_mut(self));
        (parked.wait, parked.waiting_in) = (Some(wait), native);
        thread.get_mut(self).state = ThreadState::Parked;
        Err(self.switch_thread())
    }

    /// False if that wait has ended already.
    #[inline]
    pub fn wake(&mut self, waiter: Waiter) -> bool {
        self.end_wait(waiter, Wake::Signalled, false)
    }

    pub(super) fn end_wait(&mut self, Waiter { fiber, ticket }: Waiter, wake: Wake, is_urgent: bool) -> bool {
        if fiber.peek().ticket != ticket {
            return fiber.peek().scheduled_ticket == ticket && self.unblock_later(fiber);
        }
        let woken = fiber.get_mut(self);
        (woken.ticket, woken.resume) = (0, Resume::Woken(wake));
        let (wait, thread) = woken.wait.zip(woken.thread).expect("a fiber with a ticket is parked");
        self.scheduler.open_waits -= usize::from(wait.is_open());
        if let Some(deadline) = wait.deadline {
            self.scheduler.timers.remove(&(deadline, ticket));
        }
        if !self.scheduler.remote_waiters.is_empty() {
            self.scheduler.remote_waiters.remove(&ticket);
        }
        self.scheduler.io.note_end(wait.kind);
        self.publish_main_state(thread, false);
        // What is urgent comes from a timer, I/O or another heap, and not from the current thread.
        self.observe(|vm| (!is_urgent && thread != vm.current_thread()).then(|| Happening::Woke(thread.peek().id)));
        self.make_runnable(thread, is_urgent);
        true
    }

    /// Ends the fiber's wait if that is a sleep. False if it is not asleep.
    pub fn wake_sleeper(&mut self, fiber: Data<Fiber>) -> bool {
        let Fiber { ticket, scheduled_ticket, wait, .. } = *fiber.peek();
        let ticket = if wait.is_some_and(|wait| wait.kind.ends_on_wakeup) { ticket } else { scheduled_ticket };
        ticket != 0 && self.wake(Waiter { fiber, ticket })
    }

    /// The same for one that fell asleep through its fiber scheduler, whose hook may be in a sleep of its own.
    pub fn wake_scheduled_sleeper(&mut self, fiber: Data<Fiber>) -> bool {
        match fiber.peek().scheduled_ticket {
            0 => self.wake_sleeper(fiber),
            ticket => self.wake(Waiter { fiber, ticket }),
        }
    }

    /// The wait that a thread is parked in, and its waiter.
    pub fn wait_of(&self, thread: Data<Thread>) -> Option<(Wait, Waiter)> {
        let fiber = thread.peek().fiber();
        let wait = fiber.peek().wait.filter(|_| thread.peek().state == ThreadState::Parked)?;
        Some((wait, Waiter { fiber, ticket: fiber.peek().ticket }))
    }

    /// Whether an interrupt or a cancellation is due where the current fiber would block.
    #[inline]
    fn must_not_wait(&self, kind: &WaitKind) -> bool {
        kind.is_interruptible
            && (self.has_deliverable_interrupt(self.current_thread(), true) || self.tripped_guard().is_some())
    }

    #[inline]
    pub(super) fn finish_wait(&mut self, wait: Wait, mut wake: Wake) -> Result {
        let is_interrupted = self.must_not_wait(wait.kind);
        if wake != Wake::Signalled || is_interrupted {
            self.root_all(&[wait.object.0, wait.extra.0]);
            if (wait.kind.withdraw)(self, &wait) {
                wake = Wake::Signalled;
            } else if is_interrupted {
                self.check_blocking_interrupts()?;
            }
        }
        (wait.kind.resume)(self, wait, wake)
    }
}

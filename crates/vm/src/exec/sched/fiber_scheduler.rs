//! Waits of non-blocking fibers, which go through the `block` and `unblock` hooks of a fiber scheduler.
//! The hooks themselves are called from core Ruby.

use super::{Fiber, Scheduler, Wait, WaitKind, Wake};
use crate::base::{ClassId, Result, Value, attention};
use crate::exec::Vm;
use crate::gc::{Data, Held, Payload, Trace, Tracer};
use rutile_compiler::{Sym, sym};
#[derive(Trace)]
struct ScheduledWait {
    wait: Wait,
    ticket: u64,
    /// What the fiber was waiting for already, if the hook of that wait has made this one.
    outer_blocker: Held,
}

impl Payload for ScheduledWait {}

/// The fibers that have been woken, and whose schedulers have not been told.
#[derive(Default)]
pub(super) struct ScheduledWaits(Vec<Data<Fiber>>);

impl ScheduledWaits {
    pub fn trace(&self, tracer: &mut Tracer) {
        self.0.iter().for_each(|&fiber| tracer.mark_data(fiber));
    }
}

impl Scheduler {
    /// The arguments of `Primitive.unblock_in_scheduler`: a scheduler, a blocker and a fiber, over and over.
    pub(super) fn take_unblocks(&mut self) -> Vec<Value> {
        let fibers = std::mem::take(&mut self.scheduled.0);
        let scheduler = |fiber: Data<Fiber>| fiber.peek().thread.map(|thread| thread.peek().fiber_scheduler.0).into();
        fibers.into_iter().flat_map(|fiber| [scheduler(fiber), fiber.peek().blocker.0, fiber.value()]).collect()
    }
}

impl Vm {
    /// The scheduler that the current fiber must wait through, if any.
    #[inline]
    pub fn fiber_scheduler(&self) -> Option<Value> {
        if self.current_fiber().peek().is_blocking {
            None
        } else {
            self.current_thread().peek().fiber_scheduler.get(self).present()
        }
    }

    #[inline]
    pub(super) fn waits_through_scheduler(&self, kind: &WaitKind) -> bool {
        kind.suits_fiber_scheduler && self.fiber_scheduler().is_some()
    }

    pub(super) fn park_in_fiber_scheduler(&mut self, wait: Wait) -> Result {
        let (fiber, blocker) = (self.current_fiber(), wait.object(self));
        let blocker = blocker.present().unwrap_or(fiber.value());
        let outer_blocker = std::mem::replace(&mut fiber.get_mut(self).blocker, Held(blocker));
        let ticket = fiber.peek().scheduled_ticket;
        let token = self.new_data(ClassId::INTERNAL, ScheduledWait { wait, ticket, outer_blocker });
        let timeout = wait.deadline.map(|deadline| self.float(deadline.remaining().as_secs_f64()));
        let arguments = [token.value(), blocker, timeout.into(), wait.kind.ends_on_wakeup.into()];
        self.tail_call(Value::PRIMITIVE, sym!("block_in_scheduler"), &arguments, None)
    }

    /// Whether the fiber is still inside a wait that has been ended for it.
    pub fn is_woken(&self, fiber: Data<Fiber>) -> bool {
        !fiber.peek().blocker.0.is_nil() && fiber.peek().scheduled_ticket == 0
    }

    /// The scheduler that the current fiber waits through, if it has this optional hook.
    #[inline]
    pub fn scheduler_with(&mut self, hook: Sym) -> Result<Option<Value>> {
        let Some(scheduler) = self.fiber_scheduler() else { return Ok(None) };
        Ok(self.responds_to(scheduler, hook)?.then_some(scheduler))
    }

    /// Ends the wait behind a token of `Primitive.block_in_scheduler`, and says how it ended.
    fn close_scheduled_wait(&mut self, token: Value) -> Result<(Wait, Wake)> {
        let token = token.as_data::<ScheduledWait>().ok_or_else(|| self.type_error("not a wait"))?;
        let ScheduledWait { wait, ticket, outer_blocker } = *token.peek();
        self.scheduler.remote_waiters.remove(&ticket);
        let fiber = self.current_fiber().get_mut(self);
        fiber.blocker = outer_blocker;
        let was_woken = std::mem::take(&mut fiber.scheduled_ticket) != ticket;
        // This wait has taken the outer one's ticket, so that may have missed its wake. Waking it makes it look again.
        if !outer_blocker.is_nil() {
            self.unblock_later(self.current_fiber());
        }
        let has_expired = wait.deadline.is_some_and(|deadline| deadline.remaining().is_zero());
        Ok((
            wait,
            if was_woken {
                Wake::Signalled
            } else if has_expired {
                Wake::TimedOut
            } else {
                Wake::Interrupted
            },
        ))
    }

    /// `block` has returned. A tail action.
    pub fn finish_scheduled_wait(&mut self, token: Value) -> Result {
        let (wait, wake) = self.close_scheduled_wait(token)?;
        self.finish_wait(wait, wake)
    }

    /// `block` has raised.
    pub fn abandon_scheduled_wait(&mut self, token: Value) -> Result<()> {
        let (wait, _) = self.close_scheduled_wait(token)?;
        (wait.kind.withdraw)(self, &wait);
        Ok(())
    }

    pub(super) fn unblock_later(&mut self, fiber: Data<Fiber>) -> bool {
        let ticket = std::mem::take(&mut fiber.get_mut(self).scheduled_ticket);
        self.scheduler.remote_waiters.remove(&ticket);
        self.scheduler.scheduled.0.push(fiber);
        self.request(attention::INTERRUPT);
        true
    }

    /// Tells fiber schedulers of the wakes that the running native method has made.
    #[inline]
    pub fn announce_wakes(&mut self) -> Result<()> {
        if self.scheduler.scheduled.0.is_empty() { Ok(()) } else { self.call_unblock_hooks() }
    }

    #[cold]
    fn call_unblock_hooks(&mut self) -> Result<()> {
        let unblocks = self.scheduler.take_unblocks();
        self.call(Value::PRIMITIVE, sym!("unblock_in_scheduler"), &unblocks).map(drop)
    }

    /// The same for wakes that no method made, such as one from another heap. A hook may take locks, so
    /// it gets a thread of its own rather than running in the middle of the scheduler's code.
    pub(super) fn announce_wakes_in_thread(&mut self) {
        if !self.scheduler.scheduled.0.is_empty() {
            let (unblocks, thread) = (self.scheduler.take_unblocks(), self.new_thread(ClassId::THREAD));
            self.start_thread(thread, sym!("unblock_in_scheduler").into(), &unblocks, false);
        }
    }
}

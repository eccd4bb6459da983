//! The lock behind Mutex and Monitor. It belongs to a fiber, and is released when that fiber's thread ends.
//!
//! An unlock wakes the first waiter to try again, so a running thread may take the lock first and no
//! convoy forms. Once a waiter has lost that race, the next unlock hands the lock over directly.

use super::{Fiber, Thread, Wait, WaitKind, WaitQueue, Wake};
use crate::base::Result;
use crate::exec::Vm;
use crate::gc::{BlankCopy, Data, Payload, Trace};
#[derive(Default, Trace)]
pub struct Mutex {
    owner: Option<Data<Fiber>>,
    waiters: WaitQueue,
    hands_over: bool,
    /// How often a Monitor's owner has entered it.
    pub depth: u32,
}

impl Payload for Mutex {
    const STATE_CROSSES: bool = false;

    fn blank_copy(&self) -> Option<BlankCopy> {
        BlankCopy::of::<Self>()
    }
}

impl Mutex {
    #[inline]
    pub fn owner(&self) -> Option<Data<Fiber>> {
        self.owner
    }

    pub(super) fn holder(&self) -> Option<Data<Thread>> {
        self.owner?.peek().thread
    }
}

static LOCK: WaitKind = WaitKind { withdraw, ..WaitKind::new(retry) };
/// Taking a lock back after `Mutex#sleep`, which must happen whatever is raised.
static RELOCK: WaitKind = WaitKind { is_interruptible: false, ..LOCK };

fn mutex_of(vm: &Vm, wait: &Wait) -> Data<Mutex> {
    Data::assume(wait.object(vm))
}

fn retry(vm: &mut Vm, wait: Wait, wake: Wake) -> Result {
    let mutex = mutex_of(vm, &wait);
    if mutex.peek().owner == Some(vm.current_fiber()) || vm.try_lock(mutex) {
        return Ok(mutex.value());
    }
    mutex.get_mut(vm).hands_over |= wake == Wake::Signalled;
    vm.wait_for_lock(mutex, wait.kind)
}

/// A waiter that will not take the lock passes on the lock, or its turn.
fn withdraw(vm: &mut Vm, wait: &Wait) -> bool {
    let mutex = mutex_of(vm, wait);
    if mutex.peek().owner.is_none_or(|owner| owner == vm.current_fiber()) {
        vm.release_mutex(mutex);
    }
    false
}

impl Vm {
    #[inline]
    pub fn try_lock(&mut self, mutex: Data<Mutex>) -> bool {
        let is_free = mutex.peek().owner.is_none();
        if is_free {
            self.grant(mutex, self.current_fiber());
        }
        is_free
    }

    #[inline]
    fn grant(&mut self, mutex: Data<Mutex>, fiber: Data<Fiber>) {
        mutex.get_mut(self).owner = Some(fiber);
        if let Some(thread) = fiber.peek().thread {
            thread.get_mut(self).locks.push(mutex);
        }
    }

    /// Gives the mutex once it is held. A tail action.
    #[inline]
    pub fn lock(&mut self, mutex: Data<Mutex>, is_interruptible: bool) -> Result {
        if self.try_lock(mutex) {
            return Ok(mutex.value());
        }
        if mutex.peek().owner == Some(self.current_fiber()) {
            return Err(self.thread_error("deadlock; recursive locking"));
        }
        if mutex.peek().holder() == Some(self.current_thread()) && self.fiber_scheduler().is_none() {
            return Err(self.thread_error("deadlock; lock already owned by another fiber belonging to the same thread"));
        }
        self.wait_for_lock(mutex, if is_interruptible { &LOCK } else { &RELOCK })
    }

    fn wait_for_lock(&mut self, mutex: Data<Mutex>, kind: &'static WaitKind) -> Result {
        let waiter = self.waiter(kind);
        mutex.get_mut(self).waiters.push(waiter);
        self.watch_for_lock_cycle(mutex.value(), waiter);
        self.park(Wait::new(kind, mutex))
    }

    #[inline]
    pub fn unlock(&mut self, mutex: Data<Mutex>) -> Result<()> {
        match mutex.peek().owner {
            None => Err(self.thread_error("Attempt to unlock a mutex which is not locked")),
            Some(owner) if owner != self.current_fiber() => {
                Err(self.thread_error("Attempt to unlock a mutex which is locked by another thread/fiber"))
            }
            Some(_) => {
                self.release_mutex(mutex);
                Ok(())
            }
        }
    }

    /// False, with nothing done, unless the current fiber holds it and nobody waits.
    #[inline]
    pub fn unlock_quietly(&mut self, mutex: Data<Mutex>) -> bool {
        let thread = self.current_thread();
        let is_quiet = mutex.peek().owner == Some(self.current_fiber())
            && mutex.peek().waiters.is_empty()
            && thread.peek().locks.last() == Some(&mutex);
        if is_quiet {
            thread.get_mut(self).locks.pop();
            let released = mutex.get_mut(self);
            (released.owner, released.depth) = (None, 0);
        }
        is_quiet
    }

    #[inline]
    pub(super) fn release_mutex(&mut self, mutex: Data<Mutex>) {
        if let Some(holder) = mutex.peek().holder() {
            let locks = &mut holder.get_mut(self).locks;
            if locks.last() == Some(&mutex) {
                locks.pop();
            } else {
                locks.retain(|held| *held != mutex);
            }
        }
        let released = mutex.get_mut(self);
        (released.owner, released.depth) = (None, 0);
        if let Some(waiter) = released.waiters.pop() {
            if std::mem::take(&mut released.hands_over) {
                self.grant(mutex, waiter.fiber);
            }
            self.wake(waiter);
        }
    }
}

//! Guards: inside one, every wait of a fiber is a cancellation point.

use super::{RemoteWaker, Wait, Waiter};
use crate::base::{ClassId, Result, Value};
use crate::exec::Vm;
use crate::gc::{Held, Trace};
use crate::os::Moment;
use rutile_compiler::sym;
use std::sync::Arc;

/// A cancellation token, as the scheduler sees it. Any heap may cancel it.
pub trait Cancellable: Send + Sync {
    /// True once cancelled, or past its deadline.
    fn is_cancelled(&self) -> bool;
    fn deadline(&self) -> Option<Moment>;
    /// Nudges the waker on cancellation, or at once if that has happened. Gives a key to unsubscribe with.
    fn subscribe(&self, waker: RemoteWaker) -> u64;
    fn unsubscribe(&self, key: u64);
}

#[derive(Trace)]
pub(super) struct Guard {
    /// Its `checkpoint` method raises the cancellation.
    token: Held,
    /// `None` for a shield, which keeps the guards around it away from the waits inside.
    #[trace(skip)]
    state: Option<Arc<dyn Cancellable>>,
    /// The exception class of a cancellation, and the frames that lie inside the guard.
    cancelled: ClassId,
    depth: usize,
    #[trace(skip)]
    subscription: Option<u64>,
}

impl Guard {
    fn unsubscribe(&mut self) {
        self.subscription.take().into_iter().zip(&self.state).for_each(|(key, state)| state.unsubscribe(key));
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.unsubscribe();
    }
}

impl Vm {
    pub fn push_guard(&mut self, token: Value, state: Option<Arc<dyn Cancellable>>, cancelled: ClassId) {
        let guard = Guard { token: Held(token), state, cancelled, depth: self.stack.depth(), subscription: None };
        self.current_fiber().get_mut(self).guards.push(guard);
    }

    pub fn pop_guard(&mut self) {
        self.current_fiber().get_mut(self).guards.pop();
    }

    /// The guards that apply here, with their positions. A guard does not apply inside an `ensure` clause
    /// that its own cancellation is unwinding.
    fn active_guards(&self) -> impl Iterator<Item = (usize, &Arc<dyn Cancellable>)> {
        let guards = self.current_fiber().get(self).guards.iter().enumerate().rev();
        let unshielded = guards.map_while(|(index, guard)| Some((index, guard, guard.state.as_ref()?)));
        unshielded
            .filter(|(_, guard, _)| !self.is_in_ensure_for(guard.cancelled, guard.depth))
            .map(|(index, _, state)| (index, state))
    }

    pub fn is_guarded(&self) -> bool {
        self.active_guards().next().is_some()
    }

    /// The token of an active guard that has been cancelled.
    #[inline]
    pub(super) fn tripped_guard(&self) -> Option<Value> {
        let guards = Some(&self.current_fiber().get(self).guards).filter(|guards| !guards.is_empty())?;
        self.active_guards().find(|(_, state)| state.is_cancelled()).map(|(index, _)| guards[index].token.get(self))
    }

    pub(super) fn raise_cancellation(&mut self, token: Value) -> Result<()> {
        self.call(token, sym!("checkpoint"), &[]).map(drop)
    }

    /// Makes the wait end when an active guard is cancelled or expires.
    #[cold]
    pub(super) fn arm_guards(&mut self, wait: &mut Wait, waiter: Waiter) {
        let active: Vec<_> = self.active_guards().map(|(index, state)| (index, state.clone())).collect();
        for (index, state) in active {
            let waker = self.waker_for(waiter);
            let guard = &mut waiter.fiber.get_mut(self).guards[index];
            guard.unsubscribe();
            guard.subscription = Some(state.subscribe(waker));
            wait.deadline = wait.deadline.into_iter().chain(state.deadline()).min();
        }
    }
}

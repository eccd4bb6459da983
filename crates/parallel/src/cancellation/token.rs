//! The state behind a cancellation source and its tokens, shared between heaps.
//!
//! Invariants:
//! - `cancelled` is set once, under the `listeners` lock, and the listeners are taken in the same step. So a child or a
//!   waiter that registers either sees the cancellation or is told of it.
//! - A deadline needs no timer here: `reason` reads the clock, and each guarded wait sets its own timeout.
//! - A child holds its parent, and a parent holds its children weakly.
//!
//! Lock order: a parent's `listeners`, then its new child's or a heap's mailbox. `cancel` holds one lock at a time.

use hashbrown::HashMap;
use parking_lot::Mutex;
use rutile_vm::Moment;
use rutile_vm::sched::{Cancellable, RemoteWaker};
use std::sync::{Arc, OnceLock, Weak};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// By its own source.
    Asked,
    Parent,
    Deadline,
}

#[derive(Default)]
struct Listeners {
    children: Vec<Weak<State>>,
    wakers: HashMap<u64, RemoteWaker>,
    last_key: u64,
}

pub struct State {
    /// Read without a lock.
    cancelled: OnceLock<Reason>,
    /// The earliest up the chain, also as `Time.monotonic` gives it.
    pub deadline: Option<(Moment, f64)>,
    listeners: Mutex<Listeners>,
    /// Keeps the sources in between alive, so that an ancestor's cancellation still reaches this one.
    parent: Option<Arc<State>>,
}

impl State {
    pub fn new(parent: Option<Arc<State>>, deadline: Option<(Moment, f64)>) -> Arc<Self> {
        let deadline = deadline
            .into_iter()
            .chain(parent.as_ref().and_then(|parent| parent.deadline))
            .min_by_key(|&(moment, _)| moment);
        let state = Arc::new(Self { cancelled: OnceLock::new(), deadline, listeners: Mutex::default(), parent });
        if let Some(parent) = &state.parent {
            let children = &mut parent.listeners.lock().children;
            if parent.cancelled.get().is_some() {
                state.settle(Reason::Parent);
            } else {
                if children.len() == children.capacity() {
                    children.retain(|child| child.strong_count() > 0);
                    children.reserve(children.len());
                }
                children.push(Arc::downgrade(&state));
            }
        }
        state
    }

    /// A cancellation or the deadline, whichever came first.
    pub fn reason(&self) -> Option<Reason> {
        self.cancelled.get().copied().or_else(|| self.deadline?.0.remaining().is_zero().then_some(Reason::Deadline))
    }

    /// Marks it cancelled, and gives the listeners that must be told.
    fn settle(&self, reason: Reason) -> Listeners {
        let mut listeners = self.listeners.lock();
        let reason = self.reason().unwrap_or(reason);
        self.cancelled.get_or_init(|| reason);
        std::mem::take(&mut listeners)
    }

    pub fn cancel(&self) {
        let mut pending = vec![self.settle(Reason::Asked)];
        while let Some(Listeners { children, wakers, .. }) = pending.pop() {
            wakers.values().for_each(RemoteWaker::nudge);
            pending.extend(children.iter().filter_map(Weak::upgrade).map(|child| child.settle(Reason::Parent)));
        }
    }
}

/// A long chain is freed in a loop, not by recursion.
impl Drop for State {
    fn drop(&mut self) {
        let mut parent = self.parent.take();
        while let Some(mut last) = parent.and_then(Arc::into_inner) {
            parent = last.parent.take();
        }
    }
}

impl Cancellable for State {
    fn is_cancelled(&self) -> bool {
        self.reason().is_some()
    }

    fn deadline(&self) -> Option<Moment> {
        self.deadline.map(|(moment, _)| moment)
    }

    fn subscribe(&self, waker: RemoteWaker) -> u64 {
        let listeners = &mut *self.listeners.lock();
        listeners.last_key += 1;
        if self.cancelled.get().is_some() {
            waker.nudge();
        } else {
            listeners.wakers.insert(listeners.last_key, waker);
        }
        listeners.last_key
    }

    fn unsubscribe(&self, key: u64) {
        self.listeners.lock().wakers.remove(&key);
    }
}

//! How channels and their waiters work together. It knows no VM, so `tests/loom.rs` can model-check this very file.
//!
//! Invariants:
//! - A call that must wait queues one *ticket* on every channel that it waits on. A ticket is *settled* once, under its
//!   own lock, by a peer or by its owner withdrawing. A waiter's message moves only in that step.
//! - A live receiver waits only while the buffer is empty, and a live sender only while it is full.
//! - Settled tickets stay in queues until they are reached or swept, so withdrawing costs no search.
//! - While nobody waits, the buffered messages may be *lent* to the *front*, a second queue with its own lock, where
//!   receivers take them without contending with senders. Every other operation moves them back first, in
//!   `Channel::lock`, and so sees one buffer.
//!
//! Lock order: channels by address, then a front or one ticket at a time. Waiters are woken after unlocking.

use super::sync::{Arc, Mutex, MutexGuard};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::mem::MaybeUninit;

/// How many messages an empty buffer may keep room for.
const IDLE_CAPACITY: usize = 1024;
const SHORT_BATCH: usize = 64;

pub trait Waker: Clone {
    fn wake(&self);
}

/// How a call ended. An index is a position among the channels that it was given.
pub enum Outcome<M> {
    Received(usize, M),
    Sent(usize),
    /// Every channel is closed (and drained). A sender gets its message back.
    Closed(Option<M>),
    /// Nothing happened: it would have had to wait, or was withdrawn, or should look again.
    Nothing(Option<M>),
}

pub enum Attempt<M, W> {
    Done(Outcome<M>),
    Waiting(Arc<Ticket<M, W>>),
}

enum Slot<M> {
    /// With the message, for a sender.
    Open(Option<M>),
    Settled(Outcome<M>),
}

pub struct Ticket<M, W> {
    slot: Mutex<Slot<M>>,
    waker: W,
}

impl<M, W: Waker> Ticket<M, W> {
    fn new(message: Option<M>, waker: W) -> Arc<Self> {
        Arc::new(Self { slot: Mutex::new(Slot::Open(message)), waker })
    }

    fn is_open(&self) -> bool {
        matches!(*self.slot.lock(), Slot::Open(_))
    }

    /// If the ticket is open, settles it with what `settle` makes of its message.
    fn settle(&self, wakes: &mut Wakes<W>, settle: impl FnOnce(Option<M>) -> Outcome<M>) -> bool {
        let mut slot = self.slot.lock();
        let Slot::Open(message) = &mut *slot else { return false };
        *slot = Slot::Settled(settle(message.take()));
        wakes.0.push(self.waker.clone());
        true
    }

    /// Ends the wait, and gives how it ended. Asking again gives `Nothing`.
    pub fn withdraw(&self) -> Outcome<M> {
        match std::mem::replace(&mut *self.slot.lock(), Slot::Settled(Outcome::Nothing(None))) {
            Slot::Open(message) => Outcome::Nothing(message),
            Slot::Settled(outcome) => outcome,
        }
    }
}

/// Wakes on drop. It is made before any lock is taken, so that it drops after they are released.
struct Wakes<W: Waker>(SmallVec<[W; 2]>);

impl<W: Waker> Drop for Wakes<W> {
    fn drop(&mut self) {
        self.0.iter().for_each(W::wake);
    }
}

struct Waiters<M, W>(VecDeque<(Arc<Ticket<M, W>>, usize)>);

impl<M, W: Waker> Waiters<M, W> {
    fn push(&mut self, ticket: &Arc<Ticket<M, W>>, index: usize) {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|(ticket, _)| ticket.is_open());
            self.0.reserve(self.0.len());
        }
        self.0.push_back((ticket.clone(), index));
    }

    /// Settles the first open ticket.
    fn serve(&mut self, wakes: &mut Wakes<W>, mut settle: impl FnMut(usize, Option<M>) -> Outcome<M>) -> bool {
        std::iter::from_fn(|| self.0.pop_front())
            .any(|(ticket, index)| ticket.settle(wakes, |message| settle(index, message)))
    }

    /// Settles every open ticket with `Nothing`, so that its owner tries again.
    fn dismiss(&mut self, wakes: &mut Wakes<W>) {
        while self.serve(wakes, |_, message| Outcome::Nothing(message)) {}
    }

    #[inline(always)]
    fn has_open(&mut self) -> bool {
        !self.0.is_empty() && self.sweep_to_open()
    }

    fn sweep_to_open(&mut self) -> bool {
        while self.0.pop_front_if(|(ticket, _)| !ticket.is_open()).is_some() {}
        !self.0.is_empty()
    }
}

/// What a watcher waits for. It moves no message, so the condition may have ended by the time that the watcher runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hint {
    Readable,
    Writable,
    Closed,
}

struct State<M, W> {
    buffer: VecDeque<M>,
    /// The front holds at most this many messages, which are older than those in the buffer.
    lent: usize,
    is_closed: bool,
    receivers: Waiters<M, W>,
    senders: Waiters<M, W>,
    /// By `Hint`.
    watchers: [Waiters<M, W>; 3],
}

pub struct Channel<M, W> {
    pub capacity: usize,
    state: Mutex<State<M, W>>,
    front: Front<M>,
}

/// Aligned, so that it shares no cache line with what senders use.
#[repr(align(128))]
struct Front<M>(Mutex<Loan<M>>);

struct Loan<M> {
    messages: VecDeque<M>,
    was_short: bool,
}

impl<M, W> Channel<M, W> {
    fn lock(&self) -> MutexGuard<'_, State<M, W>> {
        let mut state = self.state.lock();
        if std::mem::take(&mut state.lent) > 0 {
            let front = &mut self.front.0.lock().messages;
            front.append(&mut state.buffer);
            std::mem::swap(front, &mut state.buffer);
        }
        state
    }
}

impl<M, W: Waker> State<M, W> {
    /// Whether nobody waits for a message or for room.
    fn is_unattended(&mut self) -> bool {
        let [readable, writable, _] = &mut self.watchers;
        !(self.receivers.has_open() || self.senders.has_open() || readable.has_open() || writable.has_open())
    }

    /// The empty buffer's cache lines belong to the receiver's core. Writing them all now fetches them together, where
    /// otherwise each send would stall on one while it holds the lock.
    #[cold]
    fn claim_buffer(&mut self) {
        let mut buffer = Vec::from(std::mem::take(&mut self.buffer));
        buffer.spare_capacity_mut().iter_mut().take(self.lent * 2).for_each(|slot| *slot = MaybeUninit::zeroed());
        self.buffer = buffer.into();
    }

    fn hint(&mut self, hint: Hint, wakes: &mut Wakes<W>) {
        self.watchers[hint as usize].dismiss(wakes);
    }

    fn take(&mut self, capacity: usize, wakes: &mut Wakes<W>) -> Option<M> {
        // A waiting sender's message goes through the buffer even at capacity 0, which keeps messages in order.
        if self.buffer.len() <= capacity {
            self.senders.serve(wakes, |index, message| {
                self.buffer.extend(message);
                Outcome::Sent(index)
            });
        }
        let message = self.buffer.pop_front()?;
        if self.buffer.len() < capacity {
            self.hint(Hint::Writable, wakes);
        }
        if self.buffer.capacity() > IDLE_CAPACITY && self.buffer.len() < self.buffer.capacity() / 8 {
            self.buffer.shrink_to(self.buffer.capacity() / 2);
        }
        Some(message)
    }

    /// Gives the message back if no receiver waits.
    fn hand_over(&mut self, message: M, wakes: &mut Wakes<W>) -> Option<M> {
        let mut message = Some(message);
        self.receivers.serve(wakes, |index, _| {
            message.take().map_or(Outcome::Nothing(None), |message| Outcome::Received(index, message))
        });
        message
    }

    /// Gives the message back if there is no room.
    fn give(&mut self, message: M, capacity: usize, wakes: &mut Wakes<W>) -> Option<M> {
        let message = self.hand_over(message, wakes)?;
        if self.buffer.len() >= capacity {
            return Some(message);
        }
        self.buffer.push_back(message);
        self.hint(Hint::Readable, wakes);
        None
    }

    fn is_ready(&mut self, hint: Hint, capacity: usize) -> bool {
        self.is_closed
            || match hint {
                Hint::Readable => !self.buffer.is_empty() || self.senders.has_open(),
                Hint::Writable => self.buffer.len() < capacity || self.receivers.has_open(),
                Hint::Closed => false,
            }
    }
}

type OneLocked<'a, M, W> = (&'a Channel<M, W>, MutexGuard<'a, State<M, W>>);

/// Several channels, locked together. One may be listed more than once.
struct Locked<'a, M, W>(SmallVec<[OneLocked<'a, M, W>; 2]>);

impl<'a, M, W> Locked<'a, M, W> {
    #[inline]
    fn new(channels: &[&'a Channel<M, W>]) -> Self {
        let mut ordered = SmallVec::<[&Channel<M, W>; 2]>::from_slice(channels);
        ordered.sort_unstable_by_key(|channel| std::ptr::from_ref(*channel));
        ordered.dedup_by_key(|channel| std::ptr::from_ref(*channel));
        Self(ordered.into_iter().map(|channel| (channel, channel.lock())).collect())
    }

    #[inline]
    fn state(&mut self, channel: &Channel<M, W>) -> &mut State<M, W> {
        let position = self.0.partition_point(|(locked, _)| std::ptr::from_ref(*locked) < std::ptr::from_ref(channel));
        &mut self.0[position].1
    }
}

impl<M, W: Waker> Channel<M, W> {
    pub fn new(capacity: usize) -> Self {
        let waiters = || Waiters(VecDeque::new());
        let watchers = [waiters(), waiters(), waiters()];
        let state = State {
            buffer: VecDeque::new(),
            lent: 0,
            is_closed: false,
            receivers: waiters(),
            senders: waiters(),
            watchers,
        };
        let front = Front(Mutex::new(Loan { messages: VecDeque::new(), was_short: false }));
        Self { capacity, state: Mutex::new(state), front }
    }

    /// Whether a batch is so small that sender and receiver would mostly trade cache lines. The quick calls then refuse
    /// once, so that the faster side pauses and the next batch is larger.
    fn is_short_batch(&self, messages: usize) -> bool {
        messages < (self.capacity / 16).min(SHORT_BATCH)
    }

    /// The fast path of `receive`. `None` means to try that, not that the channel is empty.
    #[inline]
    pub fn receive_quickly(&self) -> Option<M> {
        let mut loan = self.front.0.lock();
        if !loan.messages.is_empty() || std::mem::take(&mut loan.was_short) {
            return loan.messages.pop_front();
        }
        drop(loan);
        self.lend()
    }

    /// Moves the whole buffer to the front, if nobody waits, and takes its first message.
    fn lend(&self) -> Option<M> {
        let mut state = self.state.lock();
        let mut loan = self.front.0.lock();
        if loan.messages.is_empty() && state.is_unattended() {
            loan.messages.shrink_to(IDLE_CAPACITY);
            std::mem::swap(&mut loan.messages, &mut state.buffer);
            state.lent = loan.messages.len();
            loan.was_short = state.lent > 0 && self.is_short_batch(state.lent);
        }
        loan.messages.pop_front()
    }

    /// The fast path of `send`. It gives the message back if that has to be tried.
    #[inline]
    pub fn send_quickly(&self, message: M) -> Option<M> {
        let mut state = self.state.lock();
        if state.lent > 0 && state.buffer.len() + state.lent >= self.capacity {
            state.lent = self.front.0.lock().messages.len();
            if self.is_short_batch(self.capacity.saturating_sub(state.buffer.len() + state.lent)) {
                return Some(message);
            }
        }
        if state.is_closed || !state.is_unattended() || state.buffer.len() + state.lent >= self.capacity {
            return Some(message);
        }
        if state.buffer.is_empty() && state.lent >= SHORT_BATCH {
            state.claim_buffer();
        }
        state.buffer.push_back(message);
        None
    }

    /// Takes from the first channel that has a message. Otherwise it waits, if `waker` gives a waker.
    #[inline]
    pub fn receive(channels: &[&Self], waker: impl FnOnce() -> Option<W>) -> Attempt<M, W> {
        let mut wakes = Wakes(SmallVec::new());
        let mut locked = Locked::new(channels);
        for (index, channel) in channels.iter().enumerate() {
            if let Some(message) = locked.state(channel).take(channel.capacity, &mut wakes) {
                return Attempt::Done(Outcome::Received(index, message));
            }
        }
        Self::enlist(channels, &mut locked, None, waker, |state, ticket, index, capacity| {
            state.receivers.push(ticket, index);
            if capacity == 0 {
                state.hint(Hint::Writable, &mut wakes);
            }
        })
    }

    /// Sends to the first open channel that has room or a receiver. Otherwise as `receive`.
    #[inline]
    pub fn send(channels: &[&Self], mut message: M, waker: impl FnOnce() -> Option<W>) -> Attempt<M, W> {
        let mut wakes = Wakes(SmallVec::new());
        let mut locked = Locked::new(channels);
        for (index, channel) in channels.iter().enumerate() {
            let state = locked.state(channel);
            if !state.is_closed {
                let Some(refused) = state.give(message, channel.capacity, &mut wakes) else {
                    return Attempt::Done(Outcome::Sent(index));
                };
                message = refused;
            }
        }
        Self::enlist(channels, &mut locked, Some(message), waker, |state, ticket, index, capacity| {
            state.senders.push(ticket, index);
            if capacity == 0 {
                state.hint(Hint::Readable, &mut wakes);
            }
        })
    }

    /// Queues one ticket on each open channel, unless all are closed or the call may not wait.
    fn enlist(
        channels: &[&Self],
        locked: &mut Locked<M, W>,
        message: Option<M>,
        waker: impl FnOnce() -> Option<W>,
        mut queue: impl FnMut(&mut State<M, W>, &Arc<Ticket<M, W>>, usize, usize),
    ) -> Attempt<M, W> {
        if locked.0.iter().all(|(_, state)| state.is_closed) {
            return Attempt::Done(Outcome::Closed(message));
        }
        let Some(waker) = waker() else { return Attempt::Done(Outcome::Nothing(message)) };
        let ticket = Ticket::new(message, waker);
        for (index, channel) in channels.iter().enumerate() {
            if !locked.state(channel).is_closed {
                queue(locked.state(channel), &ticket, index, channel.capacity);
            }
        }
        Attempt::Waiting(ticket)
    }

    /// A ticket that is settled once any of the hints may hold; `None` if one holds now.
    pub fn watch(hints: &[(&Self, Hint)], waker: W) -> Option<Arc<Ticket<M, W>>> {
        let ticket = Ticket::new(None, waker);
        for &(channel, hint) in hints {
            let mut state = channel.lock();
            if state.is_ready(hint, channel.capacity) {
                ticket.withdraw();
                return None;
            }
            state.watchers[hint as usize].push(&ticket, 0);
        }
        Some(ticket)
    }

    /// Returns a message whose receiver was gone before it could take it, ahead of all others.
    pub fn put_back(&self, message: M) {
        let mut wakes = Wakes(SmallVec::new());
        let mut state = self.lock();
        if let Some(message) = state.hand_over(message, &mut wakes) {
            state.buffer.push_front(message);
            state.hint(Hint::Readable, &mut wakes);
        }
    }

    pub fn close(&self) {
        let mut wakes = Wakes(SmallVec::new());
        let state = &mut *self.lock();
        state.is_closed = true;
        [&mut state.receivers, &mut state.senders]
            .into_iter()
            .chain(&mut state.watchers)
            .for_each(|waiters| waiters.dismiss(&mut wakes));
    }

    pub fn is_ready(&self, hint: Hint) -> bool {
        self.lock().is_ready(hint, self.capacity)
    }

    pub fn buffered(&self) -> usize {
        self.lock().buffer.len()
    }
}

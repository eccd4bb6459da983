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

pub trait Waker {
    fn wake(&self);
}

/// What a call wants of its channels: to receive from the first so many, and to send to the rest.
pub struct Cases<M> {
    pub receiving: usize,
    /// One for each of the rest, or one for all of them.
    pub offers: SmallVec<[M; 1]>,
}

impl<M> Cases<M> {
    #[inline]
    pub fn receive(channels: usize) -> Self {
        Self { receiving: channels, offers: SmallVec::new() }
    }

    #[inline]
    pub fn send(message: M) -> Self {
        Self { receiving: 0, offers: SmallVec::from_buf([message]) }
    }

    pub fn sends(&self) -> bool {
        !self.offers.is_empty()
    }

    /// Where the message for the channel at `index` is.
    #[inline]
    fn offer_for(&self, index: usize) -> usize {
        (index - self.receiving).min(self.offers.len() - 1)
    }
}

/// How a call ended. An index is a position among the channels that it was given.
pub enum Outcome<M> {
    Received(usize, M),
    Sent(usize),
    /// Every channel is closed (and drained). A sender gets its messages back.
    Closed(Cases<M>),
    /// Nothing happened: it would have had to wait, or was withdrawn, or should look again.
    Nothing(Cases<M>),
}

pub enum Attempt<M, W> {
    Done(Outcome<M>),
    Waiting(Arc<Ticket<M, W>>),
}

enum Slot<M> {
    Open(Cases<M>),
    Settled(Outcome<M>),
}

pub struct Ticket<M, W> {
    slot: Mutex<Slot<M>>,
    waker: W,
}

impl<M, W: Waker> Ticket<M, W> {
    fn new(cases: Cases<M>, waker: W) -> Arc<Self> {
        Arc::new(Self { slot: Mutex::new(Slot::Open(cases)), waker })
    }

    fn is_open(&self) -> bool {
        matches!(*self.slot.lock(), Slot::Open(_))
    }

    /// If the ticket is open, settles it with what `settle` makes of its cases.
    #[inline]
    fn settle(&self, settle: impl FnOnce(Cases<M>) -> Outcome<M>) -> bool {
        let mut slot = self.slot.lock();
        let Slot::Open(cases) = &mut *slot else { return false };
        *slot = Slot::Settled(settle(std::mem::replace(cases, Cases::receive(0))));
        true
    }

    /// Ends the wait, and gives how it ended. Asking again gives `Nothing`.
    #[inline]
    pub fn withdraw(&self) -> Outcome<M> {
        match std::mem::replace(&mut *self.slot.lock(), Slot::Settled(Outcome::Nothing(Cases::receive(0)))) {
            Slot::Open(cases) => Outcome::Nothing(cases),
            Slot::Settled(outcome) => outcome,
        }
    }
}

/// Wakes on drop. It is made before any lock is taken, so that it drops after they are released.
struct Wakes<M, W: Waker>(SmallVec<[Arc<Ticket<M, W>>; 2]>);

impl<M, W: Waker> Drop for Wakes<M, W> {
    #[inline]
    fn drop(&mut self) {
        self.0.iter().for_each(|ticket| ticket.waker.wake());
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
    #[inline]
    fn serve(&mut self, wakes: &mut Wakes<M, W>, mut settle: impl FnMut(usize, Cases<M>) -> Outcome<M>) -> bool {
        let mut waiting = std::iter::from_fn(|| self.0.pop_front());
        let served = waiting.find(|(ticket, index)| ticket.settle(|cases| settle(*index, cases)));
        served.map(|(ticket, _)| wakes.0.push(ticket)).is_some()
    }

    /// Settles every open ticket with `Nothing`, so that its owner tries again.
    fn dismiss(&mut self, wakes: &mut Wakes<M, W>) {
        while self.serve(wakes, |_, cases| Outcome::Nothing(cases)) {}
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
    state: OwnLines<Mutex<State<M, W>>>,
    front: OwnLines<Mutex<Loan<M>>>,
}

/// Senders write the state, receivers the front, and both read the capacity, so no two may share a cache line.
#[repr(align(128))]
struct OwnLines<T>(T);

struct Loan<M> {
    messages: VecDeque<M>,
    was_short: bool,
}

impl<M, W> Channel<M, W> {
    fn lock(&self) -> MutexGuard<'_, State<M, W>> {
        let mut state = self.state.0.lock();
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

    fn hint(&mut self, hint: Hint, wakes: &mut Wakes<M, W>) {
        self.watchers[hint as usize].dismiss(wakes);
    }

    fn take(&mut self, capacity: usize, wakes: &mut Wakes<M, W>) -> Option<M> {
        // A waiting sender's message goes through the buffer even at capacity 0, which keeps messages in order.
        if self.buffer.len() <= capacity {
            self.senders.serve(wakes, |index, mut cases| {
                self.buffer.push_back(cases.offers.swap_remove(cases.offer_for(index)));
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
    fn hand_over(&mut self, message: M, wakes: &mut Wakes<M, W>) -> Option<M> {
        let mut message = Some(message);
        self.receivers.serve(wakes, |index, cases| {
            message.take().map_or(Outcome::Nothing(cases), |message| Outcome::Received(index, message))
        });
        message
    }

    /// Gives the message back if there is no room.
    fn give(&mut self, message: M, capacity: usize, wakes: &mut Wakes<M, W>) -> Option<M> {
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

/// The locks of a call's channels, of which it may list one more than once.
trait Locks<M, W> {
    fn state(&mut self, channel: &Channel<M, W>) -> &mut State<M, W>;
}

impl<M, W> Locks<M, W> for MutexGuard<'_, State<M, W>> {
    #[inline(always)]
    fn state(&mut self, _: &Channel<M, W>) -> &mut State<M, W> {
        self
    }
}

type OneLocked<'a, M, W> = (&'a Channel<M, W>, MutexGuard<'a, State<M, W>>);

/// In order of address.
struct SeveralLocks<'a, M, W>(SmallVec<[OneLocked<'a, M, W>; 2]>);

impl<'a, M, W> SeveralLocks<'a, M, W> {
    fn new(channels: &'a [Arc<Channel<M, W>>]) -> Self {
        let mut ordered: SmallVec<[&Channel<M, W>; 2]> = channels.iter().map(|channel| &**channel).collect();
        ordered.sort_unstable_by_key(|channel| std::ptr::from_ref(*channel));
        ordered.dedup_by_key(|channel| std::ptr::from_ref(*channel));
        Self(ordered.into_iter().map(|channel| (channel, channel.lock())).collect())
    }
}

impl<M, W> Locks<M, W> for SeveralLocks<'_, M, W> {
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
        let front = OwnLines(Mutex::new(Loan { messages: VecDeque::new(), was_short: false }));
        Self { capacity, state: OwnLines(Mutex::new(state)), front }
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
        let mut state = self.state.0.lock();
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
        let mut state = self.state.0.lock();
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

    /// Carries out the first case that can go on. Otherwise it waits, if `waker` gives a waker.
    #[inline]
    pub fn select(channels: &[Arc<Self>], cases: Cases<M>, waker: impl FnOnce() -> Option<W>) -> Attempt<M, W> {
        let mut wakes = Wakes(SmallVec::new());
        match channels {
            [only] => Self::select_locked(channels, only.lock(), cases, waker, &mut wakes),
            _ => Self::select_locked(channels, SeveralLocks::new(channels), cases, waker, &mut wakes),
        }
    }

    #[inline(always)]
    fn select_locked(
        channels: &[Arc<Self>],
        mut locks: impl Locks<M, W>,
        mut cases: Cases<M>,
        waker: impl FnOnce() -> Option<W>,
        wakes: &mut Wakes<M, W>,
    ) -> Attempt<M, W> {
        let receiving = cases.receiving;
        for (index, channel) in channels.iter().enumerate() {
            let state = locks.state(channel);
            if index < receiving {
                if let Some(message) = state.take(channel.capacity, wakes) {
                    return Attempt::Done(Outcome::Received(index, message));
                }
            } else if !state.is_closed {
                let place = cases.offer_for(index);
                match state.give(cases.offers.remove(place), channel.capacity, wakes) {
                    Some(refused) => cases.offers.insert(place, refused),
                    None => return Attempt::Done(Outcome::Sent(index)),
                }
            }
        }
        if channels.iter().all(|channel| locks.state(channel).is_closed) {
            return Attempt::Done(Outcome::Closed(cases));
        }
        let Some(waker) = waker() else { return Attempt::Done(Outcome::Nothing(cases)) };
        let ticket = Ticket::new(cases, waker);
        for (index, channel) in channels.iter().enumerate() {
            let state = locks.state(channel);
            if !state.is_closed {
                if index < receiving { &mut state.receivers } else { &mut state.senders }.push(&ticket, index);
                if channel.capacity == 0 {
                    state.hint(if index < receiving { Hint::Writable } else { Hint::Readable }, wakes);
                }
            }
        }
        Attempt::Waiting(ticket)
    }

    /// A ticket that is settled once any of the hints may hold; `None` if one holds now.
    pub fn watch(hints: &[(&Self, Hint)], waker: W) -> Option<Arc<Ticket<M, W>>> {
        let ticket = Ticket::new(Cases::receive(0), waker);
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

    /// Whether anyone waits for a message or for room.
    pub fn is_attended(&self) -> bool {
        !self.state.0.lock().is_unattended()
    }

    pub fn is_closed(&self) -> bool {
        self.state.0.lock().is_closed
    }

    pub fn buffered(&self) -> usize {
        self.lock().buffer.len()
    }
}

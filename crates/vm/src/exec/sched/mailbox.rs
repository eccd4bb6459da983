//! The only part of a heap that other OS threads touch: its attention word, its inbox, and how to wake it.
//!
//! Invariants:
//! - A heap that is about to sleep publishes its state and then reads the attention word. A sender sets the word and
//!   then reads the state. Both use `SeqCst`, so at least one sees the other, and a sender makes no system call while
//!   the heap is awake.
//! - `Process::active_heaps` is never too low: a sender counts a stuck heap again before it wakes it.
//!
//! Locks: `inbox` is held only to push or to swap, so it may be taken under any other lock. `alert` takes none.

use super::{Thread, Wake};
use crate::base::{Attention, attention};
use crate::exec::{Vm, process};
use crate::gc::Data;
use crate::os::Moment;
use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use polling::Poller;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Sleep {
    Awake,
    Parked,
    Polling,
    /// Parked, with nothing of its own that could wake it. It does not count as active.
    Stuck,
}

pub(super) enum Mail {
    Wake(u64, Wake),
    Task(Box<dyn FnOnce(&mut Vm) + Send>),
}

/// Aligned so that two heaps' words never share a cache line.
#[derive(Default)]
#[repr(align(128))]
pub struct Mailbox {
    /// The heap's number: 1 for the main one, then in order of creation.
    pub id: u64,
    pub(super) attention: Attention,
    sleep: AtomicU8,
    is_main_parked: AtomicBool,
    is_hurried: AtomicBool,
    inbox: Mutex<Vec<Mail>>,
    thread: OnceLock<std::thread::Thread>,
    /// Made when the heap first waits for I/O, and again after a fork. The outer cell spares other heaps the cost of
    /// dropping an `ArcSwap`, which visits every OS thread.
    pub(super) poller: OnceLock<ArcSwapOption<Poller>>,
}

impl AsRef<Attention> for Mailbox {
    fn as_ref(&self) -> &Attention {
        &self.attention
    }
}

impl Mailbox {
    /// For a heap that is about to start. It counts as running until `retire`.
    pub fn new() -> Arc<Self> {
        process().active_heaps.fetch_add(1, SeqCst);
        let mailbox = process().add_heap(|id| Self { id, ..Self::default() });
        process().simulation().into_iter().for_each(|simulation| simulation.add_heap(&mailbox));
        mailbox
    }

    pub(crate) fn is_awake(&self) -> bool {
        self.sleep.load(SeqCst) == Sleep::Awake as u8
    }

    /// The heap has ended, and has woken whoever waited for that.
    pub fn retire(&self) {
        process().signals.forget_heap(self);
        process().remove_heap(self.id);
        // Whatever was posted is dropped, so that nobody waits for an answer.
        self.take_mail(&mut Vec::new());
        Self::deactivate();
        process().simulation().into_iter().for_each(|simulation| simulation.remove_heap(self.id));
    }

    /// Sets when a heap that has not started may do so. The caller must still be running in a heap.
    pub fn schedule_start(&self, start: Moment) {
        process().simulation().into_iter().for_each(|simulation| simulation.delay_heap(self.id, start));
    }

    /// Blocks the OS thread that is to run the heap, until the time of `schedule_start`, a `hurry` or a `stop`.
    pub fn await_start(&self, start: Option<Moment>) {
        self.bind_to_this_thread();
        if let Some(simulation) = process().simulation() {
            return simulation.await_first_turn(self.id);
        }
        let is_patient = || !self.is_told_to_stop() && !self.is_hurried.load(SeqCst);
        while let Some(left) = start.map(Moment::remaining).filter(|left| !left.is_zero() && is_patient()) {
            self.sleep.store(Sleep::Parked as u8, SeqCst);
            if is_patient() {
                std::thread::park_timeout(left);
            }
            self.sleep.store(Sleep::Awake as u8, SeqCst);
        }
    }

    /// For a heap that has ended and waits for those that it has stopped: under a simulation, lets them run.
    /// False if there is none, and they run anyway.
    pub fn let_stopped_heaps_end(&self) -> bool {
        process().simulation().map(|simulation| simulation.settle(self.id)).is_some()
    }

    pub fn is_told_to_stop(&self) -> bool {
        self.attention.word.load(SeqCst) & attention::STOP != 0
    }

    pub(super) fn with_poller(&self, action: impl FnOnce(&Poller)) {
        if let Some(poller) = self.poller.get().map(ArcSwapOption::load).as_deref().and_then(Option::as_ref) {
            action(poller);
        }
    }

    pub(super) fn take_poller(&self) -> Option<Arc<Poller>> {
        self.poller.get()?.swap(None)
    }

    pub(crate) fn bind_to_this_thread(&self) {
        self.thread.get_or_init(std::thread::current);
    }

    /// Whether the heap's main thread was waiting a moment ago.
    pub fn is_main_parked(&self) -> bool {
        self.is_main_parked.load(Relaxed)
    }

    fn deactivate() {
        if process().active_heaps.fetch_sub(1, SeqCst) == 1 {
            process().main_heap().alert(attention::DEADLOCK);
        }
    }

    /// Runs `task` in the heap, between two instructions or while it is idle. It must not call Ruby.
    pub fn post(&self, task: impl FnOnce(&mut Vm) + Send + 'static) {
        self.send(Mail::Task(Box::new(task)));
    }

    /// Ends the heap's `Vm::run` at its next safepoint, whatever it is doing or waiting for.
    pub fn stop(&self) {
        self.alert(attention::STOP);
    }

    /// Ends the wait of a heap that has not started.
    pub fn hurry(&self) {
        self.is_hurried.store(true, SeqCst);
        self.alert(attention::MAIL);
    }

    fn send(&self, mail: Mail) {
        self.inbox.lock().push(mail);
        self.alert(attention::MAIL);
    }

    /// Keeps every sender out, across a fork.
    pub(super) fn hold_inbox(&self) -> impl Drop {
        self.inbox.lock()
    }

    pub(super) fn take_mail(&self, into: &mut Vec<Mail>) {
        std::mem::swap(&mut *self.inbox.lock(), into);
    }

    /// Sets bits and wakes the heap. It takes no lock, so a signal handler may call it.
    pub(super) fn alert(&self, bits: u32) {
        self.attention.word.fetch_or(bits, SeqCst);
        if self.sleep.load(SeqCst) == Sleep::Awake as u8 {
            return;
        }
        // The heap is counted before it can run, so the count is never too low.
        process().active_heaps.fetch_add(1, SeqCst);
        let sleep = self.sleep.swap(Sleep::Awake as u8, SeqCst);
        if sleep == Sleep::Polling as u8 {
            self.with_poller(|poller| _ = poller.notify());
        } else if sleep != Sleep::Awake as u8 {
            self.thread.get().into_iter().for_each(std::thread::Thread::unpark);
        }
        if sleep != Sleep::Stuck as u8 {
            Self::deactivate();
        }
    }

    /// Clears these bits, and gives those of them that were set.
    pub(crate) fn take(&self, bits: u32) -> u32 {
        if self.attention.word.load(Relaxed) & bits == 0 {
            0
        } else {
            self.attention.word.fetch_and(!bits, SeqCst) & bits
        }
    }

    pub(super) fn has_news(&self) -> bool {
        self.attention.word.load(SeqCst) & attention::FROM_OUTSIDE != 0
    }

    /// Publishes how the heap is about to sleep, then sleeps by calling `block`. It skips that if news has come already.
    pub(super) fn sleep(&self, how: Sleep, block: impl FnOnce()) {
        self.sleep.store(how as u8, SeqCst);
        if how == Sleep::Stuck && !self.has_news() {
            Self::deactivate();
            // Only a sender may end this sleep, since it is the sender that counts the heap again.
            while self.sleep.load(SeqCst) == Sleep::Stuck as u8 {
                std::thread::park();
            }
            return;
        }
        if !self.has_news() {
            block();
        }
        if self.sleep.swap(Sleep::Awake as u8, SeqCst) == Sleep::Awake as u8 && how == Sleep::Stuck {
            // A sender counted this heap, which had not yet stopped counting itself.
            Self::deactivate();
        }
    }
}

/// Lets any OS thread wake one wait of one fiber.
#[derive(Clone)]
pub struct RemoteWaker {
    pub(super) mailbox: Arc<Mailbox>,
    pub(super) ticket: u64,
}

impl RemoteWaker {
    /// Does nothing if that wait has ended.
    pub fn wake(&self) {
        self.mailbox.send(Mail::Wake(self.ticket, Wake::Signalled));
    }

    /// Makes the fiber look at its interrupts and guards, and otherwise wait on.
    pub fn nudge(&self) {
        self.mailbox.send(Mail::Wake(self.ticket, Wake::Interrupted));
    }
}

impl Vm {
    #[inline(always)]
    pub(crate) fn attention(&self) -> u32 {
        self.mailbox.attention.get()
    }

    pub(crate) fn attention_address(&self) -> usize {
        self.mailbox.attention.word.as_ptr() as usize
    }

    #[inline]
    pub(crate) fn request(&self, bits: u32) {
        self.mailbox.attention.request(bits);
    }

    #[inline]
    pub(super) fn publish_main_state(&self, thread: Data<Thread>, is_parked: bool) {
        if self.scheduler.main_thread == Some(thread) {
            self.mailbox.is_main_parked.store(is_parked, Relaxed);
        }
    }

    pub fn mailbox(&self) -> &Arc<Mailbox> {
        &self.mailbox
    }

    pub fn is_main_heap(&self) -> bool {
        Arc::ptr_eq(&self.mailbox, process().main_heap())
    }
}

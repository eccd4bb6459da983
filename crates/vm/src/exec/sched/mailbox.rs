//! The only part of a heap that other OS threads touch: its attention word, its inbox, and how to wake it.
//!
//! `os::doorbell` has the rules for falling asleep and being woken.
//!
//! Locks: `inbox` is held only to push or to swap, so it may be taken under any other lock. `alert` may take the
//! carriers' locks, and `alert_without_locks` takes none.

use super::{Thread, Wake};
use crate::base::{Attention, attention};
use crate::exec::{Vm, process};
use crate::gc::Data;
use crate::os::doorbell::{self, Doorbell};
use crate::os::{Moment, carriers, futex, monitor};
use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use polling::Poller;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::Duration;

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
    is_main_parked: AtomicBool,
    inbox: Mutex<Vec<Mail>>,
    /// That of the heap's task, and when the monitor is to wake that.
    pub(super) waker: OnceLock<Waker>,
    pub(super) alarm: Mutex<Option<Moment>>,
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

    /// The heap has ended, and has woken whoever waited for that.
    pub fn retire(&self) {
        process().signals.forget_heap(self);
        process().remove_heap(self.id);
        // Whatever was posted is dropped, so that nobody waits for an answer.
        self.take_mail(&mut Vec::new());
        self.remove_alarm();
        self.doorbell().deactivate();
        process().simulation().into_iter().for_each(|simulation| simulation.remove_heap(self.id));
    }

    /// Sets when a heap that has not started may do so. The caller must still be running in a heap.
    pub fn schedule_start(&self, start: Moment) {
        process().simulation().into_iter().for_each(|simulation| simulation.delay_heap(self.id, start));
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

    /// Whether the heap's main thread was waiting a moment ago.
    pub fn is_main_parked(&self) -> bool {
        self.is_main_parked.load(Relaxed)
    }

    #[inline(always)]
    fn doorbell(&self) -> Doorbell<'_> {
        let on_standstill = &|| process().main_heap().alert_without_locks(attention::DEADLOCK);
        Doorbell { word: &self.attention.word, active: &process().active_heaps, on_standstill }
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
        // A simulation looks only for mail.
        self.alert(attention::HURRY | attention::MAIL);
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

    /// Sets bits and wakes the heap.
    #[inline]
    pub(super) fn alert(&self, bits: u32) {
        match self.doorbell().ring(bits, doorbell::ASLEEP) {
            0 => {}
            slept if slept & doorbell::AWAY != 0 => self.waker.get().into_iter().for_each(Waker::wake_by_ref),
            slept => self.wake_thread(slept),
        }
    }

    /// The same for the main heap, from a signal handler. Only the monitor can give it a thread.
    pub(super) fn alert_without_locks(&self, bits: u32) {
        match self.doorbell().ring(bits, doorbell::BLOCKED | doorbell::POLLING) {
            0 => {}
            slept if slept & doorbell::AWAY != 0 => monitor::request_errand(),
            slept => self.wake_thread(slept),
        }
    }

    fn wake_thread(&self, slept: u32) {
        if slept & doorbell::POLLING != 0 {
            self.with_poller(|poller| _ = poller.notify());
        } else {
            futex::wake(&self.attention.word);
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

    /// False if news has come already.
    #[inline]
    pub(super) fn fall_asleep(&self, how: u32) -> bool {
        self.doorbell().fall_asleep(how, attention::FROM_OUTSIDE)
    }

    /// For a heap that has not started, and so has no use for other news.
    pub(super) fn go_away_until_hurried(&self) -> bool {
        self.doorbell().fall_asleep(doorbell::AWAY, attention::STOP | attention::HURRY)
    }

    #[inline]
    pub(crate) fn is_awake(&self) -> bool {
        self.attention.word.load(SeqCst) & doorbell::ASLEEP == 0
    }

    pub(super) fn wake_self(&self) {
        self.doorbell().ring(0, doorbell::ASLEEP);
    }

    /// Blocks the OS thread until there is news or the time is up. One that is `stuck` waits for news alone.
    pub(super) fn block(&self, stuck: u32, timeout: Option<Duration>) {
        carriers::give_up_seat();
        let mut is_asleep = self.fall_asleep(doorbell::BLOCKED | stuck);
        while is_asleep {
            let word = self.attention.word.load(SeqCst);
            if word & doorbell::ASLEEP != 0 {
                futex::wait(&self.attention.word, word, timeout.filter(|_| stuck == 0));
            }
            is_asleep = stuck != 0 && !self.is_awake();
        }
        self.wake_self();
    }

    /// The same, where `wait` waits in the heap's poller.
    pub(super) fn poll(&self, wait: impl FnOnce()) {
        carriers::give_up_seat();
        if self.fall_asleep(doorbell::POLLING) {
            wait();
            self.wake_self();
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

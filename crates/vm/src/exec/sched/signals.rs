//! Signals. A handler only counts the signal and alerts the main heap, whose main thread then runs
//! `Primitive.dispatch_signal(number)`.
//!
//! Invariant: the handler may interrupt any thread at any point, so it touches only atomics and takes no lock.
//!
//! Locks: `traps` is the only one, and nothing else is locked under it.

use super::{Interrupt, Mailbox};
use crate::base::attention;
use crate::exec::{Vm, process};
use crate::os::{SIGNAL_LIMIT, set_action};
use parking_lot::Mutex;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};

pub struct Signals {
    pending: [AtomicU32; SIGNAL_LIMIT],
    /// Which heaps have a handler for which signals.
    traps: Mutex<Vec<(i32, Arc<Mailbox>)>>,
    /// Whether there are any, which every heap asks before it sleeps.
    has_traps: AtomicBool,
}

impl Default for Signals {
    fn default() -> Self {
        Self { pending: [const { AtomicU32::new(0) }; SIGNAL_LIMIT], traps: Mutex::default(), has_traps: false.into() }
    }
}

extern "C" fn handle(signal: libc::c_int) {
    let saved = errno::errno();
    process().signals.pending[signal as usize].fetch_add(1, SeqCst);
    process().main_heap().alert_without_locks(attention::SIGNAL);
    errno::set_errno(saved);
}

impl Signals {
    /// Notes whether a heap has a handler for the signal. Gives whether any heap has one now.
    pub fn set_trap(&self, heap: &Arc<Mailbox>, signal: i32, has_handler: bool) -> bool {
        let mut traps = self.traps.lock();
        traps.retain(|(known, owner)| *known != signal || !Arc::ptr_eq(owner, heap));
        traps.extend(has_handler.then(|| (signal, heap.clone())));
        self.has_traps.store(!traps.is_empty(), SeqCst);
        traps.iter().any(|(known, _)| *known == signal)
    }

    pub(crate) fn forget_heap(&self, heap: &Mailbox) {
        if self.has_traps() {
            let mut traps = self.traps.lock();
            traps.retain(|(_, owner)| !std::ptr::eq(&**owner, heap));
            self.has_traps.store(!traps.is_empty(), SeqCst);
        }
    }

    pub(super) fn forget_pending(&self) {
        self.pending.iter().for_each(|pending| pending.store(0, SeqCst));
    }

    fn is_trapped(&self, signal: i32) -> bool {
        self.traps.lock().iter().any(|(known, _)| *known == signal)
    }

    pub(super) fn has_traps(&self) -> bool {
        self.has_traps.load(SeqCst)
    }

    /// The main heap if it has a handler or no heap has; else the heap that set one first.
    fn recipient(&self, signal: i32) -> Option<Arc<Mailbox>> {
        let traps = self.traps.lock();
        let mut heaps = traps.iter().filter(|(known, _)| *known == signal).map(|(_, heap)| heap);
        if heaps.clone().any(|heap| Arc::ptr_eq(heap, process().main_heap())) { None } else { heaps.next().cloned() }
    }

    /// Has the signal delivered to Ruby. Gives whether it was being ignored.
    pub fn catch(&self, signal: i32) -> io::Result<bool> {
        set_action(signal, handle as *const () as libc::sighandler_t, libc::SA_RESTART).map(|old| old == libc::SIG_IGN)
    }

    pub fn ignore(&self, signal: i32) -> io::Result<()> {
        set_action(signal, libc::SIG_IGN, 0).map(drop)
    }

    pub fn use_system_default(&self, signal: i32) -> io::Result<()> {
        set_action(signal, libc::SIG_DFL, 0).map(drop)
    }
}

impl Vm {
    pub(super) fn queue_signals(&mut self) {
        for (signal, pending) in process().signals.pending.iter().enumerate() {
            for _ in 0..pending.swap(0, SeqCst) {
                let deliver = move |vm: &mut Vm| vm.interrupt(vm.main_thread(), Interrupt::Trap(signal as i32));
                match process().signals.recipient(signal as i32) {
                    None if signal as i32 == libc::SIGQUIT && !process().signals.is_trapped(libc::SIGQUIT) => {
                        self.print_dump()
                    }
                    Some(heap) => heap.post(deliver),
                    None => deliver(self),
                }
            }
        }
    }
}

//! `fork`. Only the calling OS thread lives on in the child, so what the others owned is replaced
//! rather than unlocked or dropped.

use super::{ThreadState, attention};
use crate::process::process;
use crate::{Result, Vm};
use std::io;
use std::sync::atomic::Ordering::SeqCst;

impl Vm {
    /// Gives the child's id in the parent, and 0 in the child, where the caller is the only thread.
    pub fn fork(&mut self) -> Result<i32> {
        if process().isolated_threads.load(SeqCst) > 0 {
            return Err(self.thread_error("can't fork while an isolated thread is alive"));
        }
        // A heap that has been joined is still on its way out, and holds locks for a moment.
        while process().heap_count() > 1 {
            std::thread::yield_now();
        }
        let mailbox = self.mailbox.clone();
        let inbox = mailbox.hold_inbox();
        // SAFETY: the child goes on in Rust, which is sound because every lock that another thread could
        // hold is either held here or abandoned below.
        let pid = unsafe { libc::fork() };
        drop(inbox);
        match pid {
            -1 => return Err(self.os_error(io::Error::last_os_error(), "fork(2)")),
            0 => self.forget_parent(),
            _ => {}
        }
        Ok(pid)
    }

    fn forget_parent(&mut self) {
        process().forget_os_threads();
        process().signals.forget_pending();
        process().observer.take();
        self.mailbox.take(attention::SIGNAL);
        // Dropping the poller would change the epoll instance that the parent still uses.
        std::mem::forget(self.mailbox.poller.swap(None));
        let survivor = self.current_thread();
        for thread in self.threads().into_iter().filter(|&thread| thread != survivor) {
            self.wait_of(thread).into_iter().for_each(|(_, waiter)| _ = self.wake(waiter));
            self.retire(thread);
        }
        self.scheduler.simulation.into_iter().for_each(|simulation| simulation.forget_other_threads());
        self.scheduler.run_queue = Default::default();
        self.scheduler.io = Default::default();
        self.stop_ticking();
        survivor.get_mut(self).state = ThreadState::Runnable;
        self.scheduler.has_adopted_main = self.scheduler.has_adopted_main || survivor != self.main_thread();
        self.scheduler.main_thread = Some(survivor);
        if !self.scheduler.timers.is_empty() {
            self.start_ticking();
        }
    }
}

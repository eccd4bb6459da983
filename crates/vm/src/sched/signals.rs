//! Signals. A handler only counts the signal and alerts the main heap, whose main thread then runs
//! `Primitive.dispatch_signal(number)`.

use super::{Interrupt, attention};
use crate::Vm;
use crate::process::process;
use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicUsize};

const SIGNAL_LIMIT: usize = 65;

pub struct Signals {
    pending: [AtomicU32; SIGNAL_LIMIT],
    /// How many trap handlers the program has, in all heaps.
    pub traps: AtomicUsize,
}

impl Default for Signals {
    fn default() -> Self {
        Self { pending: [const { AtomicU32::new(0) }; SIGNAL_LIMIT], traps: AtomicUsize::new(0) }
    }
}

extern "C" fn handle(signal: libc::c_int) {
    let saved = errno::errno();
    process().signals.pending[signal as usize].fetch_add(1, SeqCst);
    process().main_heap().alert(attention::SIGNAL);
    errno::set_errno(saved);
}

/// `trap` can put a signal back to the system's own action, which the signal crates cannot.
fn set_action(signal: i32, action: libc::sighandler_t) -> io::Result<libc::sighandler_t> {
    if !(1..SIGNAL_LIMIT as i32).contains(&signal) {
        return Err(io::Error::from_raw_os_error(libc::EINVAL));
    }
    // SAFETY: a zeroed `sigaction` is valid, and `handle` uses only atomics and system calls.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        (new.sa_sigaction, new.sa_flags) = (action, libc::SA_RESTART);
        if libc::sigaction(signal, &raw const new, &raw mut old) == 0 {
            Ok(old.sa_sigaction)
        } else {
            Err(io::Error::last_os_error())
        }
    }
}

impl Signals {
    /// Has the signal delivered to Ruby. Gives whether it was being ignored.
    pub fn catch(&self, signal: i32) -> io::Result<bool> {
        set_action(signal, handle as *const () as libc::sighandler_t).map(|old| old == libc::SIG_IGN)
    }

    pub fn ignore(&self, signal: i32) -> io::Result<()> {
        set_action(signal, libc::SIG_IGN).map(drop)
    }

    pub fn use_system_default(&self, signal: i32) -> io::Result<()> {
        set_action(signal, libc::SIG_DFL).map(drop)
    }
}

impl Vm {
    pub(super) fn queue_signals(&mut self) {
        for (signal, pending) in process().signals.pending.iter().enumerate() {
            for _ in 0..pending.swap(0, SeqCst) {
                self.interrupt(self.main_thread(), Interrupt::Trap(signal as i32));
            }
        }
    }
}

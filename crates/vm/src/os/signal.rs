//! Setting what a signal does.

use std::io;

pub(crate) const SIGNAL_LIMIT: usize = 65;

/// `trap` can put a signal back to the system's own action, which the signal crates cannot.
pub(crate) fn set_action(
    signal: i32,
    action: libc::sighandler_t,
    flags: libc::c_int,
) -> io::Result<libc::sighandler_t> {
    if !(1..SIGNAL_LIMIT as i32).contains(&signal) {
        return Err(io::Error::from_raw_os_error(libc::EINVAL));
    }
    // SAFETY: a zeroed `sigaction` is valid, and our handlers use only atomics and system calls.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        (new.sa_sigaction, new.sa_flags) = (action, flags);
        if libc::sigaction(signal, &raw const new, &raw mut old) == 0 {
            Ok(old.sa_sigaction)
        } else {
            Err(io::Error::last_os_error())
        }
    }
}

/// While it lives, the calling thread takes no signal.
pub(crate) struct HeldSignals(libc::sigset_t);

impl HeldSignals {
    pub fn new() -> Self {
        // SAFETY: zeros are a valid set, and both calls only read and write the sets.
        unsafe {
            let (mut all, mut previous) = std::mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut previous);
            Self(previous)
        }
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        // SAFETY: it only reads the set.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

//! Sleeping on a word. Waking takes no lock, so a signal handler may do it.

use rustix::thread::futex::{self, Flags, Timespec};
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// The kernel resumes an endless sleep after a signal, and ThreadSanitizer would then never run the handler.
pub(crate) const LONG_SLEEP: Duration = Duration::from_secs(24 * 60 * 60);

/// Sleeps while the word is `expected`. It may return sooner.
pub(crate) fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let timeout = Timespec::try_from(timeout.unwrap_or(LONG_SLEEP).min(LONG_SLEEP)).ok();
    _ = futex::wait(word, Flags::PRIVATE, expected, timeout.as_ref());
}

pub(crate) fn wake(word: &AtomicU32) {
    _ = futex::wake(word, Flags::PRIVATE, 1);
}

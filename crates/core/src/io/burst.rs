//! Buffering standard output while it is written in quick succession.
//!
//! Writes are direct until they come fast enough to start a *burst*. Those of all heaps then gather in one buffer, which
//! is written when it is full, before any other write, before a heap sleeps, and by a timer that ends the burst when it
//! finds nothing. A pipe's buffer is no more than the pipe had room for, so writing it seldom has to wait.
//!
//! Locks: only heaps take `CURRENT`, so a forked child can replace what the timer's thread may have held. Nobody waits
//! for the descriptor under a lock, except in `finish`.

use super::descriptor::{ATOMIC_WRITE, Descriptor, Medium};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, Result};
use rutile_vm::process::process;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

/// The longest that output waits. So many direct writes within that time start a burst.
const DELAY: Duration = Duration::from_millis(2);
const WRITES_TO_START: u32 = 32;
const ROOM_ON_DISK: usize = 1 << 16;

static CURRENT: LazyLock<Mutex<Arc<Mutex<Burst>>>> = LazyLock::new(Mutex::default);
/// Spares every other write the locks.
static HAS_BYTES: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct Burst {
    bytes: Vec<u8>,
    /// Where they go. It is set by a burst's start.
    descriptor: Option<Descriptor>,
    is_on: bool,
    has_timer: bool,
    /// When the latest direct writes began, and how many they are.
    recent: Option<(Instant, u32)>,
}

pub fn current() -> Arc<Mutex<Burst>> {
    CURRENT.lock().clone()
}

/// For a forked child. The parent writes what was buffered.
pub fn forget() {
    *CURRENT.lock() = Arc::default();
    HAS_BYTES.store(false, Relaxed);
}

impl Burst {
    /// What could not be written stays, and ends the burst.
    fn drain(&mut self) -> Result<()> {
        while let (Some(descriptor), false) = (self.descriptor, self.bytes.is_empty()) {
            let written = descriptor.write_unordered(&self.bytes).inspect_err(|_| self.is_on = false)?;
            self.bytes.drain(..written);
        }
        HAS_BYTES.store(false, Relaxed);
        Ok(())
    }

    /// The same, for a caller that reports a failure, with which the bytes are gone.
    fn drain_or_drop(&mut self) -> Result<()> {
        self.drain().inspect_err(|&error| self.bytes.retain(|_| error == Errno::AGAIN))
    }

    /// Ends the burst. `AGAIN` means that some of it is still to be written.
    pub fn end(&mut self) -> Result<()> {
        self.is_on = false;
        self.drain_or_drop()
    }

    fn take(&mut self, descriptor: Descriptor, bytes: &[u8]) -> bool {
        let room = if descriptor.medium == Medium::Disk { ROOM_ON_DISK } else { ATOMIC_WRITE };
        if !self.is_on || bytes.len() > room || (self.bytes.len() + bytes.len() > room && self.drain().is_err()) {
            return false;
        }
        if self.bytes.is_empty() {
            if descriptor.medium != Medium::Disk && descriptor.check_ready(PollFlags::OUT).is_err() {
                return false;
            }
            HAS_BYTES.store(true, Relaxed);
        }
        self.bytes.extend_from_slice(bytes);
        true
    }
}

/// False if the bytes must be written directly.
#[inline]
pub fn take(descriptor: Descriptor, bytes: &[u8]) -> bool {
    CURRENT.lock().lock().take(descriptor, bytes)
}

/// Follows a direct write that could have been buffered, under the lock that keeps writes whole.
pub fn count_write(descriptor: Descriptor) {
    let (shared, now) = (current(), Instant::now());
    let mut burst = shared.lock();
    let (since, count) = burst.recent.filter(|&(since, _)| now - since < DELAY).unwrap_or((now, 0));
    burst.recent = Some((since, count + 1));
    if count < WRITES_TO_START || process().simulation().is_some() {
        return;
    }
    burst.recent = None;
    if rustix::termios::isatty(descriptor.fd()) {
        return;
    }
    if burst.descriptor.replace(descriptor).is_none() {
        process().before_exit(finish_or_complain);
        process().before_any_sleep.get_or_init(|| settle);
    }
    let timed = shared.clone();
    burst.has_timer = burst.has_timer || process().spawn(move || run_timer(&timed)).is_ok();
    burst.is_on = burst.has_timer;
}

fn run_timer(burst: &Mutex<Burst>) {
    loop {
        std::thread::sleep(DELAY);
        let mut burst = burst.lock();
        // The next write meets any other failure again, and reports it.
        if burst.bytes.is_empty() || burst.drain().is_err_and(|error| error != Errno::AGAIN) {
            (burst.is_on, burst.has_timer) = (false, false);
            return;
        }
    }
}

/// Writes what is buffered, as far as that needs no waiting.
#[inline]
pub fn settle() {
    if HAS_BYTES.load(Relaxed) {
        _ = CURRENT.lock().lock().drain();
    }
}

/// The same, for a caller that reports a failure. It is `AGAIN` if some is left.
#[inline]
pub fn flush() -> Result<()> {
    if HAS_BYTES.load(Relaxed) { CURRENT.lock().lock().drain_or_drop() } else { Ok(()) }
}

/// Comes before standard output stands for another file, and before the process ends or is replaced.
pub fn finish() -> Result<()> {
    let shared = current();
    let mut burst = shared.lock();
    loop {
        match (burst.end(), burst.descriptor) {
            (Err(Errno::AGAIN), Some(full)) => _ = poll(&mut [PollFd::new(&full.fd(), PollFlags::OUT)], None),
            (outcome, _) => return outcome,
        }
    }
}

pub fn finish_or_complain() {
    if let Some(error) = finish().err().filter(|&error| error != Errno::PIPE) {
        _ = writeln!(std::io::stderr(), "rutile: output was lost: {error}");
    }
}

//! Reading and writing without ever blocking the OS thread.
//!
//! A descriptor's own non-blocking flag is not relied on: it is shared with other processes, which may change it.

use crate::system::raw;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, OFlags};
use rustix::io::{Errno, ReadWriteFlags, Result, retry_on_intr};
use rustix::net::{RecvFlags, SendFlags};
use rutile_vm::sched::Retraction;
use std::io::IoSlice;
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, RawFd};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A pipe that polls as writable takes this much at once, and whole.
pub const ATOMIC_WRITE: usize = rustix::pipe::PIPE_BUF;

#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    /// Never makes anyone wait. `/dev/null` is one too.
    Disk,
    Socket,
    /// A pipe, a terminal or a device.
    Polled,
}

#[derive(Clone, Copy)]
pub struct Descriptor {
    pub number: RawFd,
    pub medium: Medium,
    /// It is open, and no pipe or socket.
    pub is_file: bool,
}

impl Descriptor {
    pub fn new(number: RawFd) -> Self {
        let status = rustix::fs::fstat(raw::borrow(number));
        let kind = status.map(|status| FileType::from_raw_mode(status.st_mode));
        let is_null = || status.is_ok_and(|status| status.st_rdev == rustix::fs::makedev(1, 3));
        let medium = match kind {
            Ok(FileType::RegularFile | FileType::Directory | FileType::BlockDevice) => Medium::Disk,
            // Another heap may reopen a standard stream as something else.
            Ok(FileType::CharacterDevice) if number > 2 && is_null() => Medium::Disk,
            Ok(FileType::Socket) if number > 2 => Medium::Socket,
            _ => Medium::Polled,
        };
        Self { number, medium, is_file: medium == Medium::Disk || kind == Ok(FileType::CharacterDevice) }
    }

    pub fn is_standard(self) -> bool {
        self.number <= 2
    }

    pub fn is_standard_output(self) -> bool {
        self.number == libc::STDOUT_FILENO
    }

    pub fn fd(self) -> BorrowedFd<'static> {
        raw::borrow(self.number)
    }

    pub fn check_ready(self, events: PollFlags) -> Result<()> {
        let ready = retry_on_intr(|| poll(&mut [PollFd::new(&self.fd(), events)], Some(&Timespec::default())))?;
        if ready > 0 { Ok(()) } else { Err(Errno::AGAIN) }
    }

    /// Fills the spare capacity of `buffer` as far as one call does.
    pub fn read(self, buffer: &mut Vec<u8>) -> Result<usize> {
        retry_on_intr(|| {
            let room = rustix::buffer::spare_capacity(buffer);
            match self.medium {
                Medium::Disk => rustix::io::read(self.fd(), room),
                Medium::Socket => rustix::net::recv(self.fd(), room, RecvFlags::DONTWAIT).map(|(count, _)| count),
                Medium::Polled => self.check_ready(PollFlags::IN).and_then(|()| rustix::io::read(self.fd(), room)),
            }
        })
    }

    /// What a socket holds now, as far as it fits in `room`. The call never waits, so no signal interrupts it.
    pub fn receive(self, room: &mut [MaybeUninit<u8>]) -> Result<&[u8]> {
        rustix::net::recv(self.fd(), room, RecvFlags::DONTWAIT).map(|((arrived, _), _)| &*arrived)
    }

    /// What standard output has buffered goes first.
    pub fn write(self, bytes: &[u8]) -> Result<usize> {
        if self.is_standard_output() {
            super::burst::flush()?;
        } else {
            super::burst::settle();
        }
        self.write_unordered(bytes)
    }

    pub fn write_unordered(self, bytes: &[u8]) -> Result<usize> {
        if let Some(outcome) = self.write_without_waiting(bytes) {
            return outcome;
        }
        let is_nonblocking = || rustix::fs::fcntl_getfl(self.fd()).is_ok_and(|flags| flags.contains(OFlags::NONBLOCK));
        retry_on_intr(|| match self.medium {
            Medium::Socket => rustix::net::send(self.fd(), bytes, SendFlags::DONTWAIT | SendFlags::NOSIGNAL),
            Medium::Polled if self.is_standard() || !is_nonblocking() => {
                self.check_ready(PollFlags::OUT)?;
                rustix::io::write(self.fd(), &bytes[..bytes.len().min(ATOMIC_WRITE)])
            }
            _ => rustix::io::write(self.fd(), bytes),
        })
    }

    /// One call in place of two, for the pipes that allow it.
    fn write_without_waiting(self, bytes: &[u8]) -> Option<Result<usize>> {
        static IS_REFUSED: AtomicBool = AtomicBool::new(false);
        if self.medium != Medium::Polled || self.is_file || IS_REFUSED.load(Relaxed) {
            return None;
        }
        match rustix::io::pwritev2(self.fd(), &[IoSlice::new(bytes)], u64::MAX, ReadWriteFlags::NOWAIT) {
            Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::PERM) => {
                IS_REFUSED.store(true, Relaxed);
                None
            }
            // It also means that the kernel could not take a lock or a page at once.
            Err(Errno::AGAIN | Errno::INTR) => None,
            outcome => Some(outcome),
        }
    }

    /// Writes until the descriptor is full, and gives how much it took.
    pub fn write_available(self, bytes: &[u8]) -> Result<usize> {
        let mut written = 0;
        while written < bytes.len() {
            match self.write(&bytes[written..]) {
                Err(Errno::AGAIN) => break,
                outcome => written += outcome?,
            }
        }
        Ok(written)
    }

    /// For the blocking pool only. Gives how much it wrote, which is all unless it was retracted.
    pub fn write_blocking(self, bytes: &[u8], retraction: &Retraction) -> Result<usize> {
        let mut written = 0;
        while written < bytes.len() && !retraction.is_requested() {
            match rustix::io::write(self.fd(), &bytes[written..]) {
                Err(Errno::INTR) => {}
                Err(Errno::AGAIN) => drop(poll(&mut [PollFd::new(&self.fd(), PollFlags::OUT)], None)),
                outcome => written += outcome?,
            }
        }
        Ok(written)
    }
}

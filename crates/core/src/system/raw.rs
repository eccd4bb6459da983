//! The system calls that have no safe wrapper. This is the crate's only `unsafe` code.
#![allow(unsafe_code)]

use parking_lot::RwLock;
use std::ffi::OsStr;
use std::io::{Error, Result};
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

fn checked<T: PartialEq + From<i8>>(result: T) -> Result<T> {
    if result == T::from(-1) { Err(Error::last_os_error()) } else { Ok(result) }
}

/// Ruby programs may name any descriptor by number. A negative one becomes one that is never open.
pub fn borrow(fd: RawFd) -> BorrowedFd<'static> {
    // SAFETY: the number is only passed to system calls, which answer EBADF if it is not open.
    unsafe { BorrowedFd::borrow_raw(if fd < 0 { RawFd::MAX } else { fd }) }
}

pub fn close(fd: RawFd) -> Result<()> {
    // SAFETY: no memory is involved, and the caller gives the descriptor up.
    checked(unsafe { libc::close(fd) }).map(drop)
}

pub fn duplicate_onto(source: RawFd, target: RawFd) -> Result<()> {
    // SAFETY: no memory is involved.
    checked(unsafe { libc::dup2(source, target) }).map(drop)
}

pub enum Argument<'a> {
    Number(i64),
    Buffer(&'a mut Vec<u8>),
}

/// `fcntl` or `ioctl`. The kernel checks a number that it takes for an address, and a buffer is first made as long as
/// any request can say it is.
pub fn control(is_ioctl: bool, fd: RawFd, request: i64, argument: Argument) -> Result<i32> {
    const MIN_BUFFER: usize = 256;
    let word = match argument {
        Argument::Number(number) => number as usize,
        Argument::Buffer(buffer) => {
            let declared = if is_ioctl { (request as usize >> 16) & 0x3fff } else { 0 };
            buffer.resize(buffer.len().max(declared).max(MIN_BUFFER), 0);
            buffer.as_mut_ptr() as usize
        }
    };
    // SAFETY: as above; a program that passes an address of its own making is outside what Ruby protects.
    checked(unsafe { if is_ioctl { libc::ioctl(fd, request as _, word) } else { libc::fcntl(fd, request as _, word) } })
}

pub fn kill(pid: i32, signal: i32) -> Result<()> {
    // The kernel would prefer the first thread, and the handler might then not have run when this returns on another.
    let is_own = pid == std::process::id() as i32 && (1..32).contains(&signal);
    // SAFETY: no memory is involved.
    checked(unsafe { if is_own { libc::raise(signal) } else { libc::kill(pid, signal) } }).map(drop)
}

/// The pid (zero if none is ready) and its raw status.
pub fn wait(pid: i32, flags: i32) -> Result<(i32, i32)> {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    checked(unsafe { libc::waitpid(pid, &mut status, flags) }).map(|pid| (pid, status))
}

/// A clock's time, or its resolution, in seconds and nanoseconds.
#[inline]
pub fn clock(id: i32, wants_resolution: bool) -> Result<(i64, i64)> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    let read = if wants_resolution { libc::clock_getres } else { libc::clock_gettime };
    // SAFETY: `time` outlives the call.
    checked(unsafe { read(id, &mut time) }).map(|_| (time.tv_sec, time.tv_nsec))
}

pub fn resource_limit(resource: u32) -> Result<[u64; 2]> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` outlives the call.
    checked(unsafe { libc::getrlimit(resource as _, &mut limit) }).map(|_| [limit.rlim_cur, limit.rlim_max])
}

pub fn set_resource_limit(resource: u32, [rlim_cur, rlim_max]: [u64; 2]) -> Result<()> {
    // SAFETY: the limit outlives the call.
    checked(unsafe { libc::setrlimit(resource as _, &libc::rlimit { rlim_cur, rlim_max }) }).map(drop)
}

/// The name must be non-empty and free of `=`, and neither may hold a NUL.
pub fn set_environment(name: &OsStr, value: Option<&OsStr>) {
    // SAFETY: Rust code reads the environment under the same lock. The C library reads it unlocked only to look up
    // hosts and users, which `environment_lock` keeps apart from this call.
    let _writing = environment_lock().write();
    unsafe { value.map_or_else(|| std::env::remove_var(name), |value| std::env::set_var(name, value)) }
}

/// Has the C library hold its own copy of each variable, in place of the one that the process started with.
pub fn copy_environment() {
    let is_settable = |name: &OsStr| !name.is_empty() && !name.as_encoded_bytes().contains(&b'=');
    let variables: Vec<_> = std::env::vars_os().filter(|(name, _)| is_settable(name)).collect();
    // In reverse, so that the first of two with one name stays in force.
    variables.iter().rev().for_each(|(name, value)| set_environment(name, Some(value)));
}

/// `area` is where the kernel says that the arguments are. It may take in the environment, once that has been copied.
pub fn overwrite_arguments(area: std::ops::Range<usize>, title: &[u8]) {
    // SAFETY: that memory is writable for the life of the process, and the arguments were copied out of it at the start.
    let area = unsafe { std::slice::from_raw_parts_mut(area.start as *mut u8, area.len()) };
    let length = title.len().min(area.len().saturating_sub(1));
    area[..length].copy_from_slice(&title[..length]);
    area[length..].fill(0);
}

/// Held for reading around calls into the C library that may read the environment.
pub fn environment_lock() -> &'static RwLock<()> {
    // SAFETY: it points to a static, or to a lock that has been leaked.
    unsafe { &*ENVIRONMENT_LOCK.load(SeqCst) }
}

static FIRST_ENVIRONMENT_LOCK: RwLock<()> = RwLock::new(());
static ENVIRONMENT_LOCK: AtomicPtr<RwLock<()>> = AtomicPtr::new((&raw const FIRST_ENVIRONMENT_LOCK).cast_mut());

/// For a forked child, which lacks the threads that may hold it for a name lookup.
pub fn forget_environment_lock() {
    ENVIRONMENT_LOCK.store(Box::into_raw(Box::default()), SeqCst);
}

/// What a child does between `fork` and `exec`.
#[derive(Default)]
pub struct ChildSetup {
    /// Descriptors from this one up are not inherited, unless they are targets below.
    pub close_from: Option<u32>,
    /// Each target with its source, or with none if it is to be closed.
    pub descriptors: Vec<(RawFd, Option<RawFd>)>,
    pub limits: Vec<(u32, [u64; 2])>,
    pub umask: Option<u32>,
    /// It starts a session, whose terminal is its standard input.
    pub takes_terminal: bool,
}

pub fn prepare_child(command: &mut Command, setup: ChildSetup) {
    let prepare = move || {
        if let Some(first) = setup.close_from {
            // SAFETY: no memory is involved.
            checked(unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })?;
        }
        for &(target, source) in &setup.descriptors {
            match source {
                Some(source) => duplicate_onto(source, target)?,
                None => drop(rustix::io::fcntl_setfd(borrow(target), rustix::io::FdFlags::CLOEXEC)),
            }
        }
        if setup.takes_terminal {
            rustix::process::setsid()?;
            rustix::process::ioctl_tiocsctty(borrow(0))?;
        }
        if let Some(mask) = setup.umask {
            rustix::process::umask(rustix::fs::Mode::from_bits_retain(mask));
        }
        setup.limits.iter().try_for_each(|&(resource, limit)| set_resource_limit(resource, limit))
    };
    // SAFETY: the closure makes only system calls: it neither allocates nor takes a lock.
    unsafe { command.pre_exec(prepare) };
}

/// One of the C library's converters of text.
pub struct Iconv(libc::iconv_t);

impl Iconv {
    pub fn to_utf8(from: &std::ffi::CStr) -> Option<Self> {
        // SAFETY: both names are terminated.
        let handle = unsafe { libc::iconv_open(c"UTF-8".as_ptr(), from.as_ptr()) };
        (handle as isize != -1).then(|| Self(handle))
    }

    /// For one character.
    pub fn convert(&mut self, character: &[u8]) -> Option<String> {
        let mut out = [0u8; 16];
        let (mut from, mut unread) = (character.as_ptr().cast_mut().cast(), character.len());
        let (mut to, mut room) = (out.as_mut_ptr().cast(), out.len());
        // SAFETY: the handle is open, each pointer has as many bytes as its count says, and the input is only read.
        let result = unsafe { libc::iconv(self.0, &mut from, &mut unread, &mut to, &mut room) };
        str::from_utf8(&out[..out.len() - room]).ok().filter(|_| result != usize::MAX).map(str::to_owned)
    }
}

impl Drop for Iconv {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is not used again.
        unsafe { libc::iconv_close(self.0) };
    }
}

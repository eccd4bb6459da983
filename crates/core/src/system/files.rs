//! System calls on paths and descriptors. Where either will do, a target is a path or a descriptor's number.

use super::{Reply, bytes, fd, int, list, os_text, raw, reply};
use rustix::fs::{self, AtFlags, CWD, FileType, Gid, Mode, OFlags, Timespec, Uid};
use rustix::io::{self, Errno};
use rustix::{pipe, process};
use rutile_vm::prelude::*;
use std::os::fd::AsRawFd;

pub fn define(boot: &mut Boot) {
    boot.primitive("sys_open", 3, open);
    boot.primitive("sys_stat", 2, stat);
    boot.primitive("sys_file_type", 2, |vm, call| {
        vm.blocking_point()?;
        let status = match call[0].as_string() {
            Some(path) => fs::statat(CWD, path.bytes(vm), follows(call[1])),
            None => fs::fstat(fd(call[0])),
        };
        reply(vm, status.map(|status| status.st_mode >> 12))
    });
    boot.primitive("sys_access", 3, |vm, call| {
        let ids = if call[2].is_truthy() { AtFlags::EACCESS } else { AtFlags::empty() };
        reply(vm, fs::accessat(CWD, bytes(vm, call[0]), fs::Access::from_bits_retain(int(call[1]) as _), ids))
    });
    boot.primitive("sys_chmod", 2, |vm, call| match call[0].as_string() {
        Some(path) => reply(vm, fs::chmod(path.bytes(vm), mode(call[1]))),
        None => reply(vm, fs::fchmod(fd(call[0]), mode(call[1]))),
    });
    boot.primitive("sys_lchmod", 2, |vm, call| {
        use nix::sys::stat::{FchmodatFlags::NoFollowSymlink, Mode, fchmodat};
        let mode = Mode::from_bits_retain(int(call[1]) as _);
        reply(vm, fchmodat(nix::fcntl::AT_FDCWD, bytes(vm, call[0]), mode, NoFollowSymlink))
    });
    boot.primitive("sys_chown", 4, chown);
    boot.primitive("sys_utime", 6, utime);
    boot.primitive("sys_truncate", 2, |vm, call| reply(vm, fs::ftruncate(fd(call[0]), int(call[1]) as u64)));
    boot.primitive("sys_memory_file", 0, |vm, _| reply(vm, fs::memfd_create("rutile", fs::MemfdFlags::CLOEXEC)));
    boot.primitive("sys_link", 2, |vm, call| reply(vm, fs::link(bytes(vm, call[0]), bytes(vm, call[1]))));
    boot.primitive("sys_symlink", 2, |vm, call| reply(vm, fs::symlink(bytes(vm, call[0]), bytes(vm, call[1]))));
    boot.primitive("sys_rename", 2, |vm, call| reply(vm, fs::rename(bytes(vm, call[0]), bytes(vm, call[1]))));
    boot.primitive("sys_unlink", 1, |vm, call| reply(vm, fs::unlink(bytes(vm, call[0]))));
    boot.primitive("sys_readlink", 1, |vm, call| reply(vm, fs::readlink(bytes(vm, call[0]), Vec::new())));
    boot.primitive("sys_realpath", 1, |vm, call| reply(vm, std::fs::canonicalize(os_text(vm, call[0]))));
    boot.primitive("sys_mkfifo", 2, |vm, call| reply(vm, fs::mkfifoat(CWD, bytes(vm, call[0]), mode(call[1]))));
    boot.primitive("sys_mkdir", 2, |vm, call| reply(vm, fs::mkdir(bytes(vm, call[0]), mode(call[1]))));
    boot.primitive("sys_rmdir", 1, |vm, call| reply(vm, fs::rmdir(bytes(vm, call[0]))));
    boot.primitive("sys_chroot", 1, |vm, call| reply(vm, process::chroot(bytes(vm, call[0]))));
    boot.primitive("sys_getcwd", 0, |vm, _| reply(vm, std::env::current_dir()));
    boot.primitive("sys_chdir", 1, |vm, call| {
        super::invocation::first_directory();
        match call[0].as_string() {
            Some(path) => reply(vm, process::chdir(path.bytes(vm))),
            None => reply(vm, process::fchdir(fd(call[0]))),
        }
    });
    boot.primitive("sys_entries", 1, |vm, call| {
        vm.blocking_point()?;
        reply(vm, entries(vm, call[0]))
    });
    boot.primitive("sys_umask", 1, |_, call| Ok(process::umask(mode(call[0])).bits().into()));
    boot.primitive("sys_pipe", 0, |vm, _| {
        let ends = pipe::pipe_with(pipe::PipeFlags::CLOEXEC | pipe::PipeFlags::NONBLOCK);
        reply(vm, ends.map(|(reader, writer)| list(vm, [reader, writer])))
    });
    boot.primitive("sys_dup", 1, |vm, call| reply(vm, io::fcntl_dupfd_cloexec(fd(call[0]), 3)));
    boot.primitive("sys_dup2", 2, |vm, call| reply(vm, raw::duplicate_onto(int(call[0]) as i32, int(call[1]) as i32)));
    boot.primitive("sys_isatty", 1, |_, call| Ok(rustix::termios::isatty(fd(call[0])).into()));
    boot.primitive("sys_fcntl", 3, |vm, call| control(vm, call, false));
    boot.primitive("sys_ioctl", 3, |vm, call| control(vm, call, true));
    boot.primitive("sys_seek", 3, seek);
    boot.primitive("sys_pread", 3, pread);
    boot.primitive("sys_pwrite", 3, |vm, call| {
        vm.blocking_point()?;
        reply(vm, io::pwrite(fd(call[0]), bytes(vm, call[1]), int(call[2]) as u64))
    });
    boot.primitive("sys_flock", 2, flock);
    boot.primitive("sys_fsync", 1, |vm, call| match io::fcntl_dupfd_cloexec(fd(call[0]), 3) {
        Ok(copy) => vm.offload(move || fs::fsync(copy), |vm, outcome| reply(vm, outcome)),
        failed => reply(vm, failed),
    });
}

fn mode(value: Value) -> Mode {
    Mode::from_bits_retain(int(value) as _)
}

fn follows(value: Value) -> AtFlags {
    if value.is_truthy() { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW }
}

/// Opening a FIFO waits for its other end, so that is done in the pool. `EINTR` asks for another try.
fn open(vm: &mut Vm, call: &Call) -> Result {
    vm.blocking_point()?;
    let (path, mode) = (bytes(vm, call[0]), mode(call[2]));
    let flags = OFlags::from_bits_retain(int(call[1]) as _) | OFlags::CLOEXEC;
    let may_wait = !flags.intersects(OFlags::NONBLOCK | OFlags::DIRECTORY);
    if may_wait && fs::stat(path).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::Fifo) {
        let path = path.to_vec();
        return vm.offload_retractable(
            move |retraction| retraction.attempt(|| fs::open(&path[..], flags, mode)),
            |vm, outcome| reply(vm, outcome.unwrap_or(Err(Errno::INTR))),
        );
    }
    reply(vm, fs::open(path, flags, mode))
}

/// `(target, follows_links)`: the fields in the order of `File::Stat`'s readers, with times in two parts.
fn stat(vm: &mut Vm, call: &Call) -> Result {
    vm.blocking_point()?;
    let wanted = fs::StatxFlags::BASIC_STATS | fs::StatxFlags::BTIME;
    let outcome = match call[0].as_string() {
        Some(path) => fs::statx(CWD, path.bytes(vm), follows(call[1]), wanted),
        None => fs::statx(fd(call[0]), "", AtFlags::EMPTY_PATH, wanted),
    };
    let fields = |stat: fs::Statx| {
        let device = |major, minor| [fs::makedev(major, minor), u64::from(major), u64::from(minor)];
        let small = [stat.stx_mode.into(), stat.stx_nlink, stat.stx_uid, stat.stx_gid, stat.stx_blksize].map(u64::from);
        let numbers = small.into_iter().chain([stat.stx_ino, stat.stx_size, stat.stx_blocks]);
        let numbers = numbers
            .chain(device(stat.stx_dev_major, stat.stx_dev_minor))
            .chain(device(stat.stx_rdev_major, stat.stx_rdev_minor));
        let birth = (stat.stx_mask & fs::StatxFlags::BTIME.bits() != 0).then_some(stat.stx_btime);
        let times = [stat.stx_atime, stat.stx_mtime, stat.stx_ctime].into_iter().chain(birth);
        let mut fields = Vec::with_capacity(22);
        numbers.for_each(|number| fields.push(vm.uint(number)));
        times.for_each(|time| fields.extend([vm.int(time.tv_sec), time.tv_nsec.into()]));
        vm.array(&fields).value()
    };
    reply(vm, outcome.map(fields))
}

/// `(target, owner, group, follows_links)`, where -1 leaves an id as it is.
fn chown(vm: &mut Vm, call: &Call) -> Result {
    let id = |value| Some(int(value) as u32).filter(|&id| id != u32::MAX);
    let (owner, group) = (id(call[1]).map(Uid::from_raw), id(call[2]).map(Gid::from_raw));
    match call[0].as_string() {
        Some(path) => reply(vm, fs::chownat(CWD, path.bytes(vm), owner, group, follows(call[3]))),
        None => reply(vm, fs::fchown(fd(call[0]), owner, group)),
    }
}

/// `(path, follows_links, access_seconds, access_nanoseconds, change_seconds, change_nanoseconds)`; nil is now.
fn utime(vm: &mut Vm, call: &Call) -> Result {
    let time = |at: usize| Timespec {
        tv_sec: call[at].as_int().unwrap_or(0),
        tv_nsec: call[at + 1].as_int().unwrap_or(fs::UTIME_NOW),
    };
    let times = fs::Timestamps { last_access: time(2), last_modification: time(4) };
    reply(vm, fs::utimensat(CWD, bytes(vm, call[0]), &times, follows(call[1])))
}

fn entries(vm: &Vm, target: Value) -> io::Result<Value> {
    let directory = match target.as_string() {
        Some(path) => fs::Dir::new(fs::open(path.bytes(vm), OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?)?,
        None => fs::Dir::read_from(fd(target))?,
    };
    let names: io::Result<Vec<_>> = directory.map(|entry| Ok(entry?.file_name().to_owned())).collect();
    Ok(list(vm, names?))
}

fn control(vm: &mut Vm, call: &Call, is_ioctl: bool) -> Result {
    let (fd, request) = (fd(call[0]).as_raw_fd(), int(call[1]));
    let outcome = match call[2].as_string() {
        Some(buffer) => buffer.modify(vm, |bytes| raw::control(is_ioctl, fd, request, raw::Argument::Buffer(bytes)))?,
        None => raw::control(is_ioctl, fd, request, raw::Argument::Number(int(call[2]))),
    };
    reply(vm, outcome)
}

fn seek(vm: &mut Vm, call: &Call) -> Result {
    let offset = vm.to_int(call[1])?;
    let position = match int(call[2]) as i32 {
        libc::SEEK_SET => Ok(fs::SeekFrom::Start(offset as u64)),
        libc::SEEK_CUR => Ok(fs::SeekFrom::Current(offset)),
        libc::SEEK_END => Ok(fs::SeekFrom::End(offset)),
        libc::SEEK_DATA => Ok(fs::SeekFrom::Data(offset as u64)),
        libc::SEEK_HOLE => Ok(fs::SeekFrom::Hole(offset as u64)),
        _ => Err(Errno::INVAL),
    };
    reply(vm, position.and_then(|position| fs::seek(fd(call[0]), position)))
}

fn pread(vm: &mut Vm, call: &Call) -> Result {
    vm.blocking_point()?;
    let len = int(call[1]) as usize;
    vm.check_size(len)?;
    let mut buffer = vec![0; len];
    let outcome = io::pread(fd(call[0]), &mut buffer[..], int(call[2]) as u64);
    reply(vm, outcome.map(|count| buffer[..count].to_vec().into_value(vm)))
}

/// Never waits: a wait in the pool could take the lock after its caller had been interrupted.
fn flock(vm: &mut Vm, call: &Call) -> Result {
    vm.blocking_point()?;
    let operation = match int(call[1]) as i32 & !libc::LOCK_NB {
        libc::LOCK_SH => Ok(fs::FlockOperation::NonBlockingLockShared),
        libc::LOCK_EX => Ok(fs::FlockOperation::NonBlockingLockExclusive),
        libc::LOCK_UN => Ok(fs::FlockOperation::Unlock),
        _ => Err(Errno::INVAL),
    };
    reply(vm, operation.and_then(|operation| fs::flock(fd(call[0]), operation)))
}

//! Opening and reading a regular file with no options. Each gives nil, having done nothing, if the case is not so plain,
//! and a negated errno if there is no such file.

use super::descriptor::{Descriptor, Medium};
use super::stream::{AUTOCLOSE, INITIALIZED, READABLE, Stream, WRITABLE};
use crate::encoding::default_external;
use rustix::fs::{self, FileType, Mode, OFlags};
use rustix::io::Errno;
use rutile_vm::prelude::*;
use std::io::Read;
use std::os::fd::{IntoRawFd, OwnedFd};

pub fn define(boot: &mut Boot) {
    boot.primitive("io_open_plainly", 3, open).primitive("io_read_plainly", 2, read);
}

/// The flags of a mode, and whether it is binary.
fn plain_mode(vm: &Vm, mode: Value) -> Option<(OFlags, bool)> {
    let Some(text) = mode.as_string() else {
        let flags = OFlags::from_bits_retain(if mode.is_nil() { 0 } else { mode.as_int()?.try_into().ok()? });
        let known = OFlags::WRONLY | OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC | OFlags::APPEND;
        return (known.contains(flags) && !flags.contains(OFlags::WRONLY | OFlags::RDWR)).then_some((flags, false));
    };
    let (first, modifiers) = text.bytes(vm).split_first().filter(|_| text.is_ascii())?;
    let (access, creation) = match first {
        b'r' => (OFlags::RDONLY, OFlags::empty()),
        b'w' => (OFlags::WRONLY, OFlags::CREATE | OFlags::TRUNC),
        b'a' => (OFlags::WRONLY, OFlags::CREATE | OFlags::APPEND),
        _ => return None,
    };
    let flags = creation | if modifiers.contains(&b'+') { OFlags::RDWR } else { access };
    modifiers.iter().all(|letter| b"+b".contains(letter)).then_some((flags, modifiers.contains(&b'b')))
}

fn has_plain_encodings(vm: &Vm) -> bool {
    vm.ivar(Value::PRIMITIVE, sym!("default_internal")).is_nil() && default_external(vm).is_ascii_compatible()
}

/// Gives its size too, or else the primitive's answer. It looks first, since opening anything else may wait or have effects.
fn open_regular(path: &[u8], flags: OFlags) -> std::result::Result<(OwnedFd, usize), Value> {
    let size = match fs::stat(path) {
        Ok(status) if FileType::from_raw_mode(status.st_mode) == FileType::RegularFile => status.st_size as usize,
        Err(Errno::NOENT) if flags.contains(OFlags::CREATE) => 0,
        Err(Errno::NOENT) => return Err((-libc::ENOENT).into()),
        _ => return Err(Value::NIL),
    };
    Ok((fs::open(path, flags | OFlags::CLOEXEC, Mode::from_bits_retain(0o666)).or(Err(Value::NIL))?, size))
}

/// `(io, path, mode)`
fn open(vm: &mut Vm, call: &Call) -> Result {
    vm.blocking_point()?;
    let (path, mode) = (vm.to_str(call[1])?, plain_mode(vm, call[2]).filter(|_| has_plain_encodings(vm)));
    let stream = call[0].as_data::<Stream>().filter(|stream| !stream.get(vm).has(INITIALIZED) && !call[0].is_frozen());
    let Some((stream, (flags, is_binary))) = stream.zip(mode) else { return Ok(Value::NIL) };
    let file = match open_regular(path.bytes(vm), flags) {
        Ok((file, _)) => file,
        Err(answer) => return Ok(answer),
    };
    let access = match flags & OFlags::ACCMODE {
        OFlags::RDWR => READABLE | WRITABLE,
        OFlags::WRONLY => WRITABLE,
        _ => READABLE,
    };
    let stream = stream.get_mut(vm);
    stream.attach(Descriptor { number: file.into_raw_fd(), medium: Medium::Disk, is_file: true }, access | AUTOCLOSE);
    stream.settings.external = is_binary.then_some(Encoding::BINARY);
    vm.init_ivar(call[0], sym!("path"), path.dup(vm).into());
    if is_binary {
        vm.init_ivar(call[0], sym!("binmode"), Value::TRUE);
    }
    Ok(call[0])
}

/// `(path, is_binary)`
fn read(vm: &mut Vm, call: &Call) -> Result {
    /// A stream reads more in steps, with interrupt points between them.
    const LARGEST: usize = 1 << 22;
    vm.blocking_point()?;
    if !has_plain_encodings(vm) || vm.scheduler_with(sym!("io_read"))?.is_some() {
        return Ok(Value::NIL);
    }
    // What the kernel makes up as it is read, such as the files of /proc, has no size.
    let (file, size) = match open_regular(vm.to_str(call[0])?.bytes(vm), OFlags::RDONLY) {
        Ok(opened @ (_, 1..=LARGEST)) => opened,
        other => return Ok(other.err().into()),
    };
    let mut bytes = Vec::with_capacity(size + 1);
    if std::fs::File::from(file).take(u64::MAX).read_to_end(&mut bytes).is_err() {
        return Ok(Value::NIL);
    }
    Ok(vm.string_from_vec(bytes, if call[1].is_truthy() { Encoding::BINARY } else { default_external(vm) }).into())
}

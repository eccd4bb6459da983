//! Output primitives, and the fast path of `IO#write`.

use super::descriptor::{ATOMIC_WRITE, Descriptor, Medium};
use super::stream::{BUFFER_SIZE, DECORATED, SYNC, Stream};
use super::{Open, burst, failure, initialized, open, writable};
use crate::encoding::codes::ascii_in;
use crate::system::{bytes, items, reply};
use parking_lot::Mutex;
use rustix::io::Errno;
use rutile_vm::prelude::*;
use rutile_vm::sched::Retraction;
use smallvec::SmallVec;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// Keeps the writes of all heaps to standard output, and those to standard error, whole. Only the blocking pool waits
/// for a descriptor while holding one.
static STANDARD_LOCKS: LazyLock<Mutex<[Arc<Mutex<()>>; 3]>> = LazyLock::new(Mutex::default);
const LOCK_PATIENCE: Duration = Duration::from_millis(1);

fn standard_lock(descriptor: Descriptor) -> Arc<Mutex<()>> {
    STANDARD_LOCKS.lock().get(descriptor.number as usize).cloned().unwrap_or_default()
}

/// For a forked child, which lacks the threads that may hold them.
pub fn forget_standard_locks() {
    *STANDARD_LOCKS.lock() = Default::default();
    burst::forget();
}

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::IO).method("write", 0.., write).method("puts", 0.., puts);
    boot.primitive("io_write_available", 2, |vm, call| {
        let (open, data) = (writable(vm, call[0])?, vm.to_str(call[1])?);
        write_available(vm, open, data.bytes(vm))
            .map(Value::from)
            .map_err(|error| failure(vm, call[0], error, "io_write"))
    });
    boot.primitive("io_copy_on_disk", 2, copy_on_disk);
    boot.primitive("io_write_once", 2, write_once);
    boot.primitive("io_ends_line?", Frameless(1), |vm, call| vm.to_str(call[0]).map(|text| ends_line(vm, text).into()));
    boot.primitive("io_write_in_pool", 2, write_in_pool);
    boot.primitive("io_flush", 1, |vm, call| {
        open(vm, call[0])?.0.get(vm).flush().map_err(|error| failure(vm, call[0], error, "rb_io_flush_raw"))?;
        Ok(call[0])
    });
    boot.primitive("io_has_output?", 1, |vm, call| Ok(open(vm, call[0])?.0.get(vm).has_output().into()));
    boot.primitive("io_flush_every_heap", 0, |_, _| {
        super::output::flush_every_heap();
        burst::finish_or_complain();
        Ok(Value::NIL)
    });
    boot.primitive("io_settle_standard_output", 0, |_, _| {
        burst::settle();
        Ok(Value::NIL)
    });
    boot.primitive("io_has_own_write?", 1, |vm, call| {
        Ok((call[0].as_data::<Stream>().is_some() && vm.is_builtin_method(call[0], sym!("write"))).into())
    });
}

fn needs_conversion(stream: &Stream, text: Str) -> bool {
    let differs = |external: Encoding| {
        external != Encoding::BINARY
            && external != text.encoding()
            && !(external.is_ascii_compatible() && text.is_ascii())
    };
    stream.has(DECORATED) || stream.settings.external.is_some_and(differs)
}

fn write(vm: &mut Vm, call: &Call) -> Result {
    let mut parts = SmallVec::<[Str; 4]>::new();
    for &argument in call.args() {
        parts.push(vm.to_s(argument)?);
    }
    if matches!(parts[..], [only] if only.is_empty()) {
        return initialized(vm, call.this).map(|_| 0.into());
    }
    write_parts(vm, call.this, &parts, parts.iter().map(|part| part.len()).sum::<usize>().into())
}

#[inline]
fn ends_line(vm: &Vm, text: Str) -> bool {
    let (bytes, encoding) = (text.bytes(vm), text.encoding());
    if encoding.is_ascii_compatible() { bytes.ends_with(b"\n") } else { bytes.ends_with(&ascii_in(encoding, b"\n")) }
}

fn puts(vm: &mut Vm, call: &Call) -> Result {
    let is_plain = |vm: &Vm, line: Value| {
        line.as_string().is_some() || (line.as_int().is_some() && vm.is_builtin_method(line, sym!("to_s")))
    };
    if !call.args().iter().all(|&line| is_plain(vm, line)) || !vm.is_builtin_method(call.this, sym!("write")) {
        return vm.tail_call(Value::PRIMITIVE, sym!("io_puts"), &[call.this, vm.array(call.args()).into()], None);
    }
    let (mut parts, newline) = (SmallVec::<[Str; 4]>::new(), vm.string("\n"));
    for &line in call.args() {
        let line = vm.to_s(line)?;
        parts.push(line);
        parts.extend((!ends_line(vm, line)).then_some(newline));
    }
    parts.extend(call.is_empty().then_some(newline));
    write_parts(vm, call.this, &parts, Value::NIL)
}

/// `result` is what to give back: the length of the parts, which conversion may change, or nil.
fn write_parts(vm: &mut Vm, io: Value, parts: &[Str], result: Value) -> Result {
    vm.blocking_point()?;
    let is_unusual = vm.scheduler_with(sym!("io_write"))?.is_some()
        || !vm.ivar(io, sym!("write_side")).is_nil()
        || !vm.ivar(io, sym!("write_lock")).is_nil();
    if is_unusual || writable(vm, io).map(|open| parts.iter().any(|&part| needs_conversion(open.0.get(vm), part)))? {
        let parts = vm.array(&parts.iter().map(|&part| part.into()).collect::<Vec<_>>());
        return vm.tail_call(Value::PRIMITIVE, sym!("io_write_parts"), &[io, parts.into(), result], None);
    }
    let mut joined = SmallVec::<[u8; 256]>::new();
    let data = match *parts {
        [only] => only.bytes(vm),
        _ => {
            vm.check_size(parts.iter().map(|part| part.len()).sum())?;
            parts.iter().for_each(|part| joined.extend_from_slice(part.bytes(vm)));
            &joined
        }
    };
    let rest = match (write_available(vm, writable(vm, io)?, data), parts) {
        (Err(error), _) => return Err(failure(vm, io, error, "io_write")),
        (Ok(written), _) if written == data.len() => return Ok(result),
        (Ok(written), [only]) => only.slice(vm, written..data.len()),
        (Ok(written), _) => vm.new_string(&data[written..], Encoding::BINARY),
    };
    let arguments = [io, rest.into(), result];
    vm.tail_call(Value::PRIMITIVE, sym!("io_write_rest"), &arguments, None)
}

/// Gives how much was taken.
fn write_available(vm: &Vm, (stream, descriptor): Open, data: &[u8]) -> rustix::io::Result<usize> {
    let state = stream.get(vm);
    state.give_back_input();
    state.awaits_answer.set(descriptor.medium == Medium::Socket);
    if descriptor.is_standard() {
        write_standard(descriptor, data, descriptor.is_standard_output() && !state.has(SYNC))
    } else if descriptor.medium != Medium::Disk || state.has(SYNC) || data.len() > BUFFER_SIZE {
        state.flush().and_then(|()| descriptor.write_available(data))
    } else {
        state.output().append(descriptor, data).map(|was_empty| {
            if was_empty {
                remember_unflushed(vm, stream);
            }
            data.len()
        })
    }
}

/// Lists a stream for `io_flush_all`. The list is short, so that it keeps few forgotten streams from being collected.
fn remember_unflushed(vm: &Vm, stream: Data<Stream>) {
    const MOST: usize = 32;
    let mut streams = items(vm, vm.ivar(Value::PRIMITIVE, sym!("unflushed_streams")));
    if streams.contains(&stream.value()) {
        return;
    }
    streams.retain(|other| other.as_data::<Stream>().is_some_and(|other| other.get(vm).has_output()));
    if streams.len() >= MOST {
        // What cannot be written stays buffered, and the stream's own next call reports the failure.
        _ = streams.remove(0).as_data::<Stream>().map(|oldest| oldest.get(vm).flush());
    }
    streams.push(stream.value());
    vm.init_ivar(Value::PRIMITIVE, sym!("unflushed_streams"), vm.array(&streams).into());
}

/// Takes nothing unless it can take everything at once.
fn write_standard(descriptor: Descriptor, bytes: &[u8], may_buffer: bool) -> rustix::io::Result<usize> {
    if may_buffer && burst::take(descriptor, bytes) {
        return Ok(bytes.len());
    }
    if descriptor.medium != Medium::Disk && bytes.len() > ATOMIC_WRITE {
        return Ok(0);
    }
    let lock = standard_lock(descriptor);
    let Some(_whole) = lock.try_lock_for(LOCK_PATIENCE) else { return Ok(0) };
    let written = descriptor.write_available(bytes)?;
    if may_buffer && written == bytes.len() {
        burst::count_write(descriptor);
    }
    Ok(written)
}

/// For a standard stream. Gives how much was written, which is all unless an interrupt came.
fn write_in_pool(vm: &mut Vm, call: &Call) -> Result {
    let (descriptor, data) = (writable(vm, call[0])?.1, bytes(vm, call[1]).to_vec());
    burst::settle();
    let (lock, burst) = (standard_lock(descriptor), descriptor.is_standard_output().then(burst::current));
    let write = move |retraction: &Retraction| {
        let try_lock = || lock.try_lock_for(10 * LOCK_PATIENCE).ok_or(Errno::INTR);
        let _whole = retraction.attempt(try_lock)?;
        let end_burst = || match burst.as_ref().map_or(Ok(()), |burst| burst.lock().end()) {
            Err(Errno::AGAIN) => {
                std::thread::sleep(LOCK_PATIENCE);
                Err(Errno::INTR)
            }
            outcome => outcome,
        };
        if let Err(error) = retraction.attempt(end_burst)? {
            return Some(Err(error));
        }
        Some(descriptor.write_blocking(&data, retraction)).filter(|&written| written != Ok(0))
    };
    vm.offload_retractable(write, |vm, written| reply(vm, written.unwrap_or(Ok(0))))
}

/// Has the kernel copy a piece from one file to another, and gives its size. Nil leaves the rest, and any error, to plain reads and writes.
fn copy_on_disk(vm: &mut Vm, call: &Call) -> Result {
    const PIECE: usize = 1 << 20;
    let on_disk = |io: Value| {
        let stream = io.as_data::<Stream>()?.get(vm);
        let descriptor =
            stream.descriptor.filter(|descriptor| descriptor.medium == Medium::Disk && !descriptor.is_standard())?;
        let is_settled = stream.flush().is_ok() && stream.input(vm).buffered().is_empty();
        is_settled.then(|| descriptor.fd())
    };
    let copy = |(from, to)| rustix::fs::copy_file_range(from, None, to, None, PIECE).ok();
    Ok(on_disk(call[0]).zip(on_disk(call[1])).and_then(copy).filter(|&count| count > 0).into())
}

/// One system call, past the buffer; false if it would have to wait.
fn write_once(vm: &mut Vm, call: &Call) -> Result {
    let (stream, descriptor) = writable(vm, call[0])?;
    stream.get(vm).give_back_input();
    let outcome = descriptor.write(bytes(vm, call[1]));
    if outcome == Err(Errno::AGAIN) { Ok(Value::FALSE) } else { reply(vm, outcome) }
}

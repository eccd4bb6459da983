//! IO's primitives. None of them waits: where one cannot go on it says so, and Ruby parks and tries again.

mod burst;
mod descriptor;
mod input;
mod loan;
mod opening;
mod output;
mod reading;
mod stream;
mod waiting;
mod writing;

pub use loan::{Loan, Passage, SentStream, closed_stream};
pub use reading::line_extent;
pub use writing::forget_standard_locks;

use crate::system::int;
use descriptor::Descriptor;
use rutile_vm::prelude::*;
use stream::{INITIALIZED, READABLE, Stream, WRITABLE};

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::IO)
        .allocator(|heap, class| heap.new_data(class, Stream::default()).value())
        .method("fileno", 0, fileno)
        .alias("to_i", "fileno");
    crate::c_constants!(boot, ClassId::IO, "O_": SEEK_SET SEEK_CUR SEEK_END SEEK_DATA SEEK_HOLE);
    crate::c_constants!(boot, ClassId::PRIMITIVE, "_": F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL O_DIRECTORY POLLERR POLLHUP POLLNVAL);
    boot.class(ClassId::PRIMITIVE)
        .constant("IO_READABLE", READABLE)
        .constant("IO_WRITABLE", WRITABLE)
        .constant("IO_SYNC", stream::SYNC)
        .constant("IO_AUTOCLOSE", stream::AUTOCLOSE)
        .constant("IO_DECORATED", stream::DECORATED);
    boot.primitive("io_fd", Frameless(1), |vm, call| Ok(open(vm, call[0])?.1.number.into()));
    boot.primitive("io_attach", 3, attach);
    boot.primitive("io_flags", Frameless(1), |vm, call| Ok(open(vm, call[0])?.0.get(vm).settings.flags.into()));
    boot.primitive("io_set_flag", 3, |vm, call| {
        let (settings, flag) = (&mut open(vm, call[0])?.0.get_mut(vm).settings, int(call[1]) as u8);
        settings.flags = if call[2].is_truthy() { settings.flags | flag } else { settings.flags & !flag };
        Ok(Value::NIL)
    });
    boot.primitive("io_closed?", Frameless(1), |vm, call| {
        Ok(initialized(vm, call[0])?.get(vm).descriptor.is_none().into())
    });
    boot.primitive("io_writable?", Frameless(1), |vm, call| Ok(initialized(vm, call[0])?.get(vm).has(WRITABLE).into()));
    boot.primitive("io_readable_fd", Frameless(1), |vm, call| Ok(readable(vm, call[0])?.1.number.into()));
    boot.primitive("io_writable_fd", Frameless(1), |vm, call| Ok(writable(vm, call[0])?.1.number.into()));
    boot.primitive("io_external", Frameless(1), |vm, call| {
        Ok(initialized(vm, call[0])?
            .get(vm)
            .settings
            .external
            .map(|external| crate::encoding::value_of(vm, external))
            .into())
    });
    boot.primitive("io_set_external", 2, |vm, call| {
        initialized(vm, call[0])?.get_mut(vm).settings.external = crate::encoding::as_encoding(vm, call[1]);
        Ok(Value::NIL)
    });
    boot.primitive("io_adopt_class", 2, |vm, call| {
        let (stream, other) = (open(vm, call[0])?.0, open(vm, call[1])?.0);
        vm.change_class(stream.value(), vm.classes.real_class(other.value()));
        Ok(call[0])
    });
    boot.primitive("io_leave_file", 1, |vm, call| {
        open(vm, call[0])?
            .0
            .get_mut(vm)
            .leave_file()
            .map_err(|error| failure(vm, call[0], error, "rb_io_flush_raw"))?;
        Ok(call[0])
    });
    boot.primitive("io_close", 1, close);
    opening::define(boot);
    reading::define(boot);
    waiting::define(boot);
    writing::define(boot);
}

type Open = (Data<Stream>, Descriptor);

#[inline]
fn initialized(vm: &Vm, io: Value) -> Result<Data<Stream>> {
    let stream = io.as_data::<Stream>().filter(|stream| stream.get(vm).has(INITIALIZED));
    stream.ok_or_else(|| vm.error(ClassId::IO_ERROR, "uninitialized stream"))
}

#[inline]
fn open(vm: &Vm, io: Value) -> Result<Open> {
    let stream = initialized(vm, io)?;
    Ok((stream, stream.get(vm).descriptor.ok_or_else(|| closed(vm, io))?))
}

#[cold]
fn closed(vm: &Vm, io: Value) -> Unwind {
    vm.error(ClassId::IO_ERROR, format!("closed stream{}", vm.heap_note(io)))
}

#[inline]
fn readable(vm: &Vm, io: Value) -> Result<Open> {
    let open = open(vm, io)?;
    if open.0.get(vm).has(READABLE) { Ok(open) } else { Err(vm.error(ClassId::IO_ERROR, "not opened for reading")) }
}

#[inline]
fn writable(vm: &Vm, io: Value) -> Result<Open> {
    let open = open(vm, io)?;
    if open.0.get(vm).has(WRITABLE) { Ok(open) } else { Err(vm.error(ClassId::IO_ERROR, "not opened for writing")) }
}

#[cold]
fn failure(vm: &mut Vm, io: Value, error: impl Into<std::io::Error>, function: &str) -> Unwind {
    let errno = error.into().raw_os_error().unwrap_or(libc::EIO);
    let arguments = [io, errno.into(), vm.string(function).into()];
    match vm.call(Value::PRIMITIVE, sym!("io_error"), &arguments) {
        Ok(exception) => vm.raise(exception),
        Err(unwind) => unwind,
    }
}

fn fileno(vm: &mut Vm, call: &Call) -> Result {
    Ok(open(vm, call.this)?.1.number.into())
}

/// `(io, fd, flags)`.
fn attach(vm: &mut Vm, call: &Call) -> Result {
    let stream = call[0].as_data::<Stream>().ok_or_else(|| vm.type_error("not an IO"))?.get_mut(vm);
    stream.attach(Descriptor::new(int(call[1]) as i32), int(call[2]) as u8);
    Ok(call[0])
}

fn close(vm: &mut Vm, call: &Call) -> Result {
    let stream = initialized(vm, call[0])?;
    if let Some(descriptor) = stream.get(vm).descriptor {
        vm.interrupt_io(descriptor.number);
        stream.get_mut(vm).close().map_err(|error| failure(vm, call[0], error, "fptr_finalize_flush"))?;
    }
    Ok(Value::NIL)
}

//! Streams and descriptors.

use super::calls::forward_list;
use super::data::{data_of, fill, wrap};
use super::errors::errno;
use super::prelude::*;
use std::ptr::null_mut;

/// `struct rb_io`: how a stream stood when C last asked.
#[derive(Clone, Copy)]
#[repr(C)]
struct CStream {
    stream: Word,
    path: Word,
    stdio: *mut libc::FILE,
    fd: Int,
    mode: Int,
}

extern "C" fn mark_stream(stream: *const CStream) {
    [load(stream).stream, load(stream).path].into_iter().for_each(|word| State::mark(word, true));
}

/// One for each stream, so that C may keep the pointer.
fn describe(vm: &mut Vm, stream: Value) -> Result<*mut CStream> {
    let facts = vm.call(Value::PRIMITIVE, sym!("c_stream_facts"), &[stream]).and_then(|facts| vm.to_ary(facts))?;
    if vm.ivar(stream, sym!("c_stream")).is_nil() {
        let holder = wrap(vm, 0, null_mut(), mark_stream as Function, usize::MAX as Function)?;
        fill(vm, holder, size_of::<CStream>()).map(|holder| vm.init_ivar(stream, sym!("c_stream"), holder))?;
    }
    let described = data_of(vm, vm.ivar(stream, sym!("c_stream"))).cast::<CStream>();
    let [fd, mode] = [0, 1].map(|at| facts.at(vm, at).as_int().unwrap_or(-1) as Int);
    store(described, CStream { stream: word(stream), path: word(facts.at(vm, 2)), fd, mode, ..load(described) });
    Ok(described)
}

fn check(vm: &mut Vm, described: Pointer, mode: Int) -> Result<()> {
    if described.is_null() {
        return Err(vm.error(ClassId::IO_ERROR, "uninitialized stream"));
    }
    vm.call(Value::PRIMITIVE, sym!("c_check_stream"), &[value(load(described.cast::<CStream>()).stream), mode.into()]).map(drop)
}

/// Nothing flushes it when the stream is closed, so it must hold nothing.
fn open_unbuffered(fd: Int, access: &std::ffi::CStr) -> *mut libc::FILE {
    // SAFETY: the mode is a C string, and the file is open if it is not null.
    unsafe {
        let file = libc::fdopen(fd, access.as_ptr());
        if !file.is_null() {
            libc::setvbuf(file, null_mut(), libc::_IONBF, 0);
        }
        file
    }
}

const READABLE: Int = 1;
const WRITABLE: Int = 2;
const EVENT_IN: Int = 1;
const EVENT_OUT: Int = 4;

fn seconds(vm: &Vm, timeout: Pointer) -> Value {
    let time = (!timeout.is_null()).then(|| load(timeout.cast::<Timeval>()));
    time.map(|time| vm.float(time.tv_sec as f64 + time.tv_usec as f64 / 1e6)).into()
}

fn wait_for_fd(vm: &mut Vm, fd: Int, events: Int, timeout: Value) -> Result<Int> {
    vm.call(Value::PRIMITIVE, sym!("c_wait_for_fd"), &[fd.into(), events.into(), timeout]).and_then(|ready| Int::from_ruby(ready, vm))
}

/// Waits if `errno` says that a call would have blocked. True if it should be made again.
fn wait_after_failure(vm: &mut Vm, fd: Int, events: Int) -> Result<bool> {
    match errno() {
        libc::EINTR => vm.check_interrupts().map(|()| true),
        libc::EAGAIN => wait_for_fd(vm, fd, events, Value::NIL).map(|_| true),
        _ => Ok(false),
    }
}

/// The sets are `fd_set`s, or null.
fn select(vm: &mut Vm, limit: Int, sets: [Pointer; 3], timeout: Pointer) -> Result<Int> {
    let sets = sets.map(|set| set.cast::<libc::fd_set>());
    let limit = limit.min(libc::FD_SETSIZE as Int);
    // SAFETY: see the crate's argument. Each descriptor is below FD_SETSIZE.
    let members = |set: *mut libc::fd_set| (0..limit).filter(move |&fd| !set.is_null() && unsafe { libc::FD_ISSET(fd, set) });
    let lists = sets.map(|set| vm.array(&members(set).map(Value::from).collect::<Vec<_>>()).value());
    let args = [vm.array(&lists).into(), seconds(vm, timeout)];
    let idle = vm.call(Value::PRIMITIVE, sym!("c_idle_descriptors"), &args).and_then(|idle| vm.to_ary(idle))?;
    for (set, idle) in sets.into_iter().zip(idle.to_vec(vm)) {
        // SAFETY: the same.
        vm.to_ary(idle)?.to_vec(vm).into_iter().flat_map(Value::as_int).for_each(|fd| unsafe { libc::FD_CLR(fd as Int, set) });
    }
    Ok(sets.into_iter().flat_map(members).count() as Int)
}

// SAFETY: these system calls check their own arguments.
plain! {
    fn rb_cloexec_open(path: Text, flags: Int, mode: UInt as "mode_t") -> Int => {
        unsafe { libc::open(path.0, flags | libc::O_CLOEXEC, mode) }
    }
    fn rb_cloexec_dup(fd: Int) -> Int => { unsafe { libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 3) } }
    fn rb_cloexec_fcntl_dupfd(fd: Int, lowest: Int) -> Int => {
        unsafe { libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, lowest.max(3)) }
    }
    fn rb_cloexec_pipe(ends: IntSlot) -> Int => { unsafe { libc::pipe2(ends, libc::O_CLOEXEC | libc::O_NONBLOCK) } }
    fn rb_fd_fix_cloexec(fd: Int) -> Void => {
        _ = unsafe { libc::fcntl(fd, libc::F_SETFD, if fd > 2 { libc::FD_CLOEXEC } else { 0 }) }
    }
    fn rb_fd_set_nonblock(fd: Int) -> Int => {
        unsafe { libc::fcntl(fd, libc::F_SETFL, libc::fcntl(fd, libc::F_GETFL) | libc::O_NONBLOCK) }
    }
}

api! { |vm, frame|
    fn rutile_describe_stream(stream: Value) -> Pointer as "rb_io_t *" => {
        describe(vm, stream).map(|described| described.cast())
    }
    fn rb_io_check_closed(described: Pointer as "rb_io_t *") -> Void => { check(vm, described, 0) }
    fn rb_io_check_readable(described: Pointer as "rb_io_t *") -> Void => { check(vm, described, READABLE) }
    fn rb_io_check_writable(described: Pointer as "rb_io_t *") -> Void => { check(vm, described, WRITABLE) }
    fn rb_io_read_pending(described: Pointer as "rb_io_t *") -> Bool => {
        let stream = value(load(described.cast::<CStream>()).stream);
        vm.call(Value::PRIMITIVE, sym!("io_buffered"), &[stream]).map(|count| count != 0.into())
    }
    fn rb_io_stdio_file(described: Pointer as "rb_io_t *") -> Pointer as "FILE *" => {
        let known = load(described.cast::<CStream>());
        let access = [c"r", c"r", c"w", c"r+"][(known.mode & (READABLE | WRITABLE)) as usize];
        let stdio = if known.stdio.is_null() { open_unbuffered(known.fd, access) } else { known.stdio };
        store(described.cast(), CStream { stdio, ..known });
        if stdio.is_null() { Err(vm.os_error(std::io::Error::last_os_error(), "")) } else { Ok(stdio.cast()) }
    }
    fn rb_io_descriptor(stream: Value) -> Int => ruby
    fn rb_io_mode(stream: Value) -> Int => ruby
    fn rb_io_get_io(object: Value) -> Value => { vm.call(Value::PRIMITIVE, sym!("to_io"), &[object]) }
    fn rb_io_check_io(object: Value) -> Value => {
        forward(vm, sym!("try_convert"), &[vm.class_value(ClassId::IO), object])
    }
    fn rb_io_get_write_io(stream: Value) -> Value => ruby
    fn rb_io_taint_check(stream: Value) -> Value => { vm.check_frozen(stream).map(|()| stream) }
    fn rb_io_path(stream: Value) -> Value => "path"
    fn rb_io_timeout(stream: Value) -> Value => "timeout"
    fn rb_io_set_timeout(stream: Value, timeout: Value) -> Value => "timeout="
    fn rb_io_closed_p(stream: Value) -> Value => "closed?"
    fn rb_io_close(stream: Value) -> Value => "close"
    fn rb_io_binmode(stream: Value) -> Value => "binmode"
    fn rb_io_flush(stream: Value) -> Value => "flush"
    fn rb_io_eof(stream: Value) -> Value => "eof?"
    fn rb_io_gets(stream: Value) -> Value => "gets"
    fn rb_io_getbyte(stream: Value) -> Value => "getbyte"
    fn rb_io_ungetbyte(stream: Value, byte: Value) -> Value => "ungetbyte"
    fn rb_io_ungetc(stream: Value, character: Value) -> Value => "ungetc"
    fn rb_io_write(stream: Value, text: Value) -> Value => { vm.call(stream, sym!("write"), &[text]) }
    fn rb_io_addstr(stream: Value, text: Value) -> Value => { vm.call(stream, sym!("write"), &[text]).map(|_| stream) }
    fn rb_io_print(argc: Int, argv: Values, stream: Value) -> Value => {
        forward_list(vm, sym!("print"), stream, argc, argv)
    }
    fn rb_io_printf(argc: Int, argv: Values, stream: Value) -> Value => {
        forward_list(vm, sym!("printf"), stream, argc, argv)
    }
    fn rb_io_puts(argc: Int, argv: Values, stream: Value) -> Value => {
        forward_list(vm, sym!("puts"), stream, argc, argv)
    }
    fn rb_io_fdopen(fd: Int, flags: Int, path: Text) -> Value => ruby
    fn rutile_open_descriptor(
        class: Value, fd: Int, mode: Int, path: Value, timeout: Value, internal: Enc, external: Enc, flags: Int,
        options: Value
    ) -> Value => ruby
    fn rb_file_open(path: Text, mode: Text) -> Value => ruby
    fn rb_file_open_str(path: Value, mode: Text) -> Value => ruby
    fn rb_get_path(path: Value) -> Value => { vm.call(Value::PRIMITIVE, sym!("to_path"), &[path]) }
    fn rb_file_expand_path(path: Value, base: Value) -> Value => ruby
    fn rb_file_absolute_path(path: Value, base: Value) -> Value => ruby
    fn rb_file_dirname(path: Value) -> Value => ruby

    fn rb_io_wait(stream: Value, events: Value, timeout: Value) -> Value => ruby
    fn rb_io_maybe_wait(error: Int, stream: Value, events: Value, timeout: Value) -> Value => ruby
    fn rb_io_maybe_wait_readable(error: Int, stream: Value, timeout: Value) -> Int => ruby
    fn rb_io_maybe_wait_writable(error: Int, stream: Value, timeout: Value) -> Int => ruby
    fn rb_io_wait_readable(fd: Int) -> Bool => { wait_after_failure(vm, fd, EVENT_IN) }
    fn rb_io_wait_writable(fd: Int) -> Bool => { wait_after_failure(vm, fd, EVENT_OUT) }
    fn rb_wait_for_single_fd(fd: Int, events: Int, timeout: Pointer as "struct timeval *") -> Int => {
        wait_for_fd(vm, fd, events, seconds(vm, timeout))
    }
    fn rb_thread_wait_fd(fd: Int) -> Int => { wait_for_fd(vm, fd, EVENT_IN, Value::NIL) }
    fn rb_thread_fd_writable(fd: Int) -> Int => { wait_for_fd(vm, fd, EVENT_OUT, Value::NIL) }
    fn rb_thread_fd_close(fd: Int) -> Void => {
        vm.interrupt_io(fd);
        Ok(())
    }
    fn rb_thread_fd_select(
        limit: Int, reading: Pointer as "rb_fdset_t *", writing: Pointer as "rb_fdset_t *",
        failing: Pointer as "rb_fdset_t *", timeout: Pointer as "struct timeval *"
    ) -> Int => {
        select(vm, limit, [reading, writing, failing], timeout)
    }
}

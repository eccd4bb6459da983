//! Allocation and the collector. Memory comes from `malloc`, since extensions mix `xfree` with `free`.

use super::data::{data_of, fill, wrap};
use super::prelude::*;
use rutile_vm::Collection;
use std::ptr::null_mut;

pub fn allocate(vm: &Vm, size: usize, is_zeroed: bool) -> Result<Pointer> {
    vm.count_allocation(size);
    // SAFETY: they take any size.
    let memory = unsafe { if is_zeroed { libc::calloc(size.max(1), 1) } else { libc::malloc(size.max(1)) } };
    if memory.is_null() { Err(vm.error(ClassId::NO_MEMORY_ERROR, "failed to allocate memory")) } else { Ok(memory) }
}

/// Counts new memory towards the next collection, or raises for want of it. With no heap, a failure gives null.
fn obtain(count: usize, size: usize, request: impl FnOnce(usize) -> Pointer) -> Pointer {
    let Some(bytes) = count.checked_mul(size).filter(|&bytes| bytes <= isize::MAX as usize) else {
        try_serve(&mut |vm, _| Err(vm.argument_error(format!("integer overflow: {count} * {size} > {}", usize::MAX))));
        return null_mut();
    };
    let memory = request(bytes.max(1));
    if memory.is_null() {
        try_serve(&mut |vm, _| Err(vm.error(ClassId::NO_MEMORY_ERROR, "failed to allocate memory")));
    }
    Frame::with_heap(|vm, _| vm.count_allocation(bytes));
    memory
}

/// The `dmark` of a temporary buffer, whose first word is its size.
extern "C" fn mark_buffer(buffer: Values) {
    slice(buffer, (load(buffer) / size_of::<Word>() as u64) as i64).iter().for_each(|&word| State::mark(word, false));
}

/// Keeps what follows the size aligned for any type.
const BUFFER_HEAD: usize = 16;

fn temporary_buffer(vm: &mut Vm, owner: Slot, size: usize) -> Result<Pointer> {
    let object = wrap(vm, 0, null_mut(), mark_buffer as Function, usize::MAX as Function)?;
    let buffer = fill(vm, object, size.saturating_add(BUFFER_HEAD)).map(|_| data_of(vm, object))?;
    store(buffer.cast(), size + BUFFER_HEAD);
    store(owner, word(object));
    Ok(buffer.wrapping_byte_add(BUFFER_HEAD))
}

fn barrier(holder: Value) {
    Frame::with_heap(|vm, _| Some(holder).filter(|holder| holder.is_heap()).inspect(|&holder| vm.note_foreign_write(holder)));
}

// SAFETY: the C library's functions get the pointers that the extension got from them.
plain! {
    fn ruby_xmalloc(size: Size) -> Pointer => { obtain(1, size, |bytes| unsafe { libc::malloc(bytes) }) }
    fn ruby_xmalloc2(count: Size, size: Size) -> Pointer => {
        obtain(count, size, |bytes| unsafe { libc::malloc(bytes) })
    }
    fn ruby_xcalloc(count: Size, size: Size) -> Pointer => {
        obtain(count, size, |bytes| unsafe { libc::calloc(bytes, 1) })
    }
    fn ruby_xrealloc(old: Pointer, size: Size) -> Pointer => {
        obtain(1, size, |bytes| unsafe { libc::realloc(old, bytes) })
    }
    fn ruby_xrealloc2(old: Pointer, count: Size, size: Size) -> Pointer => {
        obtain(count, size, |bytes| unsafe { libc::realloc(old, bytes) })
    }
    fn ruby_xfree(memory: Pointer) -> Void => { unsafe { libc::free(memory) } }
    fn rb_gc_adjust_memory_usage(change: Long as "ssize_t") -> Void => {
        _ = Frame::with_heap(|vm, _| vm.count_allocation(change.max(0) as usize))
    }

    fn rb_gc_mark(object: Word) -> Void => { State::mark(object, true) }
    fn rb_gc_mark_movable(object: Word) -> Void => { State::mark(object, true) }
    fn rb_gc_mark_and_move(slot: Slot) -> Void => { State::mark(load(slot), true) }
    fn rb_gc_mark_maybe(object: Word) -> Void => { State::mark(object, false) }
    fn rb_gc_mark_locations(start: Values, end: Values) -> Void => {
        slice(start, (end as i64 - start as i64) / size_of::<Word>() as i64)
            .iter()
            .for_each(|&word| State::mark(word, false))
    }
    fn rb_gc_location(object: Word) -> Word => { object }
    fn rb_during_gc() -> Bool => { State::is_marking() }
    fn rb_gc_writebarrier(holder: Value, _written: Word) -> Void => { barrier(holder) }
    fn rb_gc_unregister_address(address: Slot) -> Void => {
        Frame::with_state(|state| {
            let addresses = &mut *state.addresses.borrow_mut();
            if let Some(count @ 2..) = addresses.remove(&address.cast_const()) {
                addresses.insert(address, count - 1);
            }
        })
    }
}

api! { |vm, frame|
    fn rb_gc_register_address(address: Slot) -> Void => {
        *frame.state().addresses.borrow_mut().entry(address).or_default() += 1;
        Ok(())
    }
    fn rb_gc_register_mark_object(object: Value) -> Void => {
        frame.state().keep(vm, object);
        Ok(())
    }
    fn rb_gc_writebarrier_unprotect(object: Value) -> Void => {
        frame.state().unprotected.borrow_mut().extend(Some(object).filter(|&object| super::data::is_wrapped(object)));
        Ok(())
    }
    fn rb_alloc_tmp_buffer(owner: Slot as "volatile VALUE *", size: Long) -> Pointer => {
        usize::try_from(size)
            .map_err(|_| vm.argument_error("negative buffer size (or size too big)"))
            .and_then(|size| temporary_buffer(vm, owner, size))
    }
    fn rb_gc() -> Void => { vm.require_frames().map(|()| vm.collect(Collection::Major)) }
    fn rb_gc_start() -> Value => { vm.class_at("GC").and_then(|gc| forward(vm, sym!("start"), &[vm.class_value(gc)])) }
    fn rb_gc_count() -> Size => { Ok(vm.gc_stats().count() as usize) }
    fn rb_gc_enable() -> Value => { Ok(vm.set_gc_disabled(false).into()) }
    fn rb_gc_disable() -> Value => { Ok(vm.set_gc_disabled(true).into()) }
    fn rb_gc_stat(key: Value) -> Size => ruby
    fn rb_gc_latest_gc_info(key: Value) -> Value => ruby
    fn rb_define_finalizer(object: Value, finalizer: Value) -> Value => ruby
    fn rb_undefine_finalizer(object: Value) -> Value => ruby
}

//! Objects that wrap a C pointer. None can cross to another heap.

use super::prelude::*;
use rutile_vm::jit::layout::cell::CONTENTS;
use std::cell::Cell;
use std::ptr::{null, null_mut};

const FREE_IMMEDIATELY: Word = 1;
const FROZEN_SHAREABLE: Word = 1 << 8;
const WRITE_BARRIERS: Word = 1 << 5;
/// `dmark` is a list of offsets, which ends with all ones.
const DECLARES_MARKING: Word = 1 << 14;
/// In place of `dfree`: use `free`.
const DEFAULT_FREE: usize = usize::MAX;
/// Where untyped data has its `dfree`.
pub const TYPED_MARK: usize = 1;

pub fn define(boot: &mut Boot) {
    boot.primitive("dispose_of_deferred_data", 0, |vm, _| {
        let state = State::get(vm);
        state.dispose(vm, &state.deferred);
        Ok(Value::NIL)
    })
    .primitive("dispose_of_all_data", 0, |vm, _| {
        let state = State::get(vm);
        vm.owners_of_type::<Wrapped>().into_iter().for_each(|object| object.get(vm).give_up());
        [&state.disposals, &state.deferred].into_iter().for_each(|queue| state.dispose(vm, queue));
        Ok(Value::NIL)
    });
}

/// `rb_data_type_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct DataType {
    name: *const std::ffi::c_char,
    mark: Function,
    free: Function,
    size: Function,
    compact: Function,
    reserved: Pointer,
    parent: *const DataType,
    data: Pointer,
    flags: Word,
}

/// The payload, which C reads and writes as the end of `struct RData` or `struct RTypedData`.
#[repr(C)]
struct Wrapped {
    mark_or_type: Cell<Function>,
    free_or_mark: Cell<Function>,
    data: Cell<Pointer>,
    state: *const State,
}

/// The data of an object that is gone.
#[derive(Clone, Copy)]
pub struct Disposal(Function, Pointer);

impl Disposal {
    pub fn run(self) {
        // SAFETY: see the crate's argument.
        if self.0 as usize == DEFAULT_FREE { unsafe { libc::free(self.1) } } else { call_c(self.0, (self.1,)) }
    }
}

impl Wrapped {
    fn data_type(&self) -> Option<*const DataType> {
        (self.free_or_mark.get() as usize == TYPED_MARK).then(|| self.mark_or_type.get().cast())
    }

    fn state(&self) -> &State {
        // SAFETY: it outlives the heap.
        unsafe { &*self.state }
    }

    /// Queues its data to be freed.
    fn give_up(&self) {
        let data_type = self.data_type().map(load);
        let (free, flags) = data_type.map_or((self.free_or_mark.get(), 0), |known| (known.free, known.flags));
        let is_immediate = flags & FREE_IMMEDIATELY != 0 || free as usize == DEFAULT_FREE;
        let queue = if is_immediate { &self.state().disposals } else { &self.state().deferred };
        if !free.is_null() && !self.data.get().is_null() {
            queue.borrow_mut().push(Disposal(free, self.data.replace(null_mut())));
        }
    }
}

impl Drop for Wrapped {
    fn drop(&mut self) {
        self.give_up();
    }
}

impl Trace for Wrapped {
    fn trace(&self, tracer: &mut Tracer) {
        let (data, data_type) = (self.data.get(), self.data_type().map(load));
        let (mark, flags) = data_type.map_or((self.mark_or_type.get(), 0), |known| (known.mark, known.flags));
        // It may take as long as the data is large, so collections do not ask.
        if let Some(size) = data_type.map(|known| known.size).filter(|size| tracer.is_listing() && !size.is_null() && !data.is_null()) {
            let bytes = self.state().mark_with(tracer, || call_c(size, (data,)));
            tracer.count(bytes);
        }
        if data.is_null() || mark.is_null() {
            return;
        }
        if flags & DECLARES_MARKING == 0 {
            return self.state().mark_with(tracer, || call_c(mark, (data,)));
        }
        let offsets = (0..).map(|index| load(mark.cast::<usize>().wrapping_add(index))).take_while(|&at| at != usize::MAX);
        offsets.for_each(|offset| value(load(data.wrapping_byte_add(offset).cast())).trace(tracer));
    }
}

impl Payload for Wrapped {
    fn is_shareable_once_frozen(&self) -> bool {
        self.data_type().is_some_and(|known| load(known).flags & FROZEN_SHAREABLE != 0)
    }
}

pub fn is_wrapped(object: Value) -> bool {
    object.as_data::<Wrapped>().is_some()
}

pub fn is_typed(vm: &Vm, object: Value) -> bool {
    !type_of(vm, object).is_null()
}

/// The word after the header of every such object, by which the inline functions know one.
pub fn wrapper_mark(vm: &mut Vm) -> Result<Word> {
    wrap(vm, 0, null_mut(), null(), null()).map(|sample| load((sample.bits() + CONTENTS as Word) as Values))
}

/// The class may be 0. Only this function makes one, so that all have the same `wrapper_mark`.
#[inline(never)]
pub fn wrap(vm: &mut Vm, class: Word, data: Pointer, mark_or_type: Function, free_or_mark: Function) -> Result {
    let class = if class == 0 { ClassId::BASIC_OBJECT } else { ClassId::from_c(class, vm)? };
    vm.collect_if_due()?;
    let state = State::get(vm);
    let [mark_or_type, free_or_mark] = [mark_or_type, free_or_mark].map(Cell::new);
    let wrapped = Wrapped { mark_or_type, free_or_mark, data: Cell::new(data), state };
    let needs_rereading = wrapped.data_type().map(load).is_none_or(|it| !it.mark.is_null() && it.flags & WRITE_BARRIERS == 0);
    let object = vm.new_data(class, wrapped).value();
    if needs_rereading {
        state.unprotected.borrow_mut().push(object);
    }
    Ok(object)
}

pub fn data_of(vm: &Vm, object: Value) -> Pointer {
    object.as_data::<Wrapped>().map_or(null_mut(), |wrapped| wrapped.get(vm).data.get())
}

/// Gives it zeroed data of this size.
pub fn fill(vm: &mut Vm, object: Value, size: usize) -> Result {
    let data = super::memory::allocate(vm, size, true)?;
    object.as_data::<Wrapped>().into_iter().for_each(|wrapped| wrapped.get(vm).data.set(data));
    Ok(object)
}

fn inherits(data_type: *const DataType, ancestor: Pointer) -> bool {
    let mut chain = std::iter::successors(Some(data_type), |&it| Some(load(it).parent).filter(|parent| !parent.is_null()));
    !data_type.is_null() && chain.any(|known| known == ancestor.cast())
}

fn type_of(vm: &Vm, object: Value) -> *const DataType {
    object.as_data::<Wrapped>().and_then(|wrapped| wrapped.get(vm).data_type()).unwrap_or(null())
}

fn mismatch(vm: &Vm, object: Value, expected: Pointer) -> Unwind {
    let name = |data_type: *const DataType| String::from_utf8_lossy(Text(load(data_type).name).get().unwrap_or_default()).into_owned();
    let actual = Some(type_of(vm, object)).filter(|it| !it.is_null()).map_or_else(|| vm.describe(object), name);
    vm.type_error(format!("wrong argument type {actual} (expected {}){}", name(expected.cast()), vm.heap_note(object)))
}

api! { |vm, frame|
    fn rb_data_object_wrap(
        class: Word, data: Pointer, mark: Function as "RUBY_DATA_FUNC", free: Function as "RUBY_DATA_FUNC"
    ) -> Value => {
        wrap(vm, class, data, mark, free)
    }
    fn rb_data_object_zalloc(
        class: Word, size: Size, mark: Function as "RUBY_DATA_FUNC", free: Function as "RUBY_DATA_FUNC"
    ) -> Value => {
        wrap(vm, class, null_mut(), mark, free).and_then(|object| fill(vm, object, size))
    }
    fn rb_data_typed_object_wrap(
        class: Word, data: Pointer, data_type: Function as "const rb_data_type_t *"
    ) -> Value => {
        wrap(vm, class, data, data_type, TYPED_MARK as Function)
    }
    fn rb_data_typed_object_zalloc(
        class: Word, size: Size, data_type: Function as "const rb_data_type_t *"
    ) -> Value => {
        wrap(vm, class, null_mut(), data_type, TYPED_MARK as Function).and_then(|object| fill(vm, object, size))
    }
    fn rb_typeddata_inherited_p(
        child: Pointer as "const rb_data_type_t *", parent: Pointer as "const rb_data_type_t *"
    ) -> Bool => {
        Ok(inherits(child.cast(), parent))
    }
    fn rb_typeddata_is_kind_of(object: Value, data_type: Pointer as "const rb_data_type_t *") -> Bool => {
        Ok(inherits(type_of(vm, object), data_type))
    }
    fn rb_check_typeddata(object: Value, data_type: Pointer as "const rb_data_type_t *") -> Pointer => {
        if inherits(type_of(vm, object), data_type) {
            Ok(data_of(vm, object))
        } else {
            Err(mismatch(vm, object, data_type))
        }
    }
    fn rutile_unwrappable(object: Value) -> Never => {
        Err(vm.type_error(format!(
            "wrong argument type {} (expected Data){}",
            vm.describe(object),
            vm.heap_note(object)
        )))
    }
}

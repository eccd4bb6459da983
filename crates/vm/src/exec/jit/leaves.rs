//! What compiled code calls without writing its frames. None of these runs Ruby, raises or collects.
//! Those that can fail give `LEAVE`, having changed nothing.

use super::layout::LEAVE;
use crate::base::{ClassId, Header, Kind, Value, flags};
use crate::exec::Vm;
use crate::gc::Data;
use crate::object::{Array, Chill, Hash, Str};
use rutile_compiler::Encoding;
use rutile_compiler::coverage::FileCoverage;

/// The result is the caller's to keep alive.
#[inline(always)]
fn give(vm: &mut Vm, result: Option<Value>) -> u64 {
    vm.heap.roots.release();
    result.map_or(LEAVE, Value::bits)
}

fn values<'call>(first: *const Value, count: usize) -> &'call [Value] {
    // SAFETY: compiled code has written this many values there, and waits for the call.
    unsafe { std::slice::from_raw_parts(first, count) }
}

/// A cell for the caller to fill, header and all.
pub(super) extern "C" fn allocate(vm: &mut Vm, bytes: usize) -> Value {
    vm.allocate_cell(bytes, Header::new(ClassId::INTERNAL, Kind::Object))
}

pub(super) extern "C" fn box_float(vm: &mut Vm, bits: u64) -> u64 {
    give(vm, Some(vm.float(f64::from_bits(bits))))
}

pub(super) extern "C" fn remember(vm: &mut Vm, holder: Value) -> Value {
    vm.remember(holder);
    holder
}

pub(super) extern "C" fn new_array(vm: &mut Vm, items: *const Value, count: usize) -> u64 {
    give(vm, Some(vm.array(values(items, count)).value()))
}

pub(super) extern "C" fn append(vm: &mut Vm, array: Value, item: Value) -> Value {
    Array(array).append(vm, item);
    array
}

/// The same for a program's own Array, which may be as large as memory.
pub(super) extern "C" fn push(vm: &mut Vm, array: Value, item: Value) -> u64 {
    if Array(array).can_grow() { append(vm, array, item).bits() } else { LEAVE }
}

/// Both are Arrays, and the first is a literal that is being built.
pub(super) extern "C" fn append_all(vm: &mut Vm, array: Value, items: Value) -> u64 {
    let outcome = vm.without_frames(|vm| Array(array).concat(vm, Array(items)));
    give(vm, outcome.ok().map(|()| array))
}

/// From keys and values in turn.
pub(super) extern "C" fn new_hash(vm: &mut Vm, items: *const Value, count: usize) -> u64 {
    let hash = vm.hash();
    hash.reserve(vm, count / 2);
    let is_done = values(items, count).chunks_exact(2).all(|pair| hash.set_plain(vm, pair[0], pair[1]).is_some());
    give(vm, is_done.then(|| hash.value()))
}

pub(super) extern "C" fn index_hash(vm: &mut Vm, hash: Value, key: Value) -> u64 {
    Hash(hash).index_plain(vm, key).map_or(LEAVE, Value::bits)
}

pub(super) extern "C" fn store_in_hash(vm: &mut Vm, hash: Value, key: Value, value: Value) -> u64 {
    give(vm, Hash(hash).set_plain(vm, key, value).map(|()| value))
}

/// Both ends are Integers.
pub(super) extern "C" fn new_range(vm: &mut Vm, low: Value, high: Value, is_exclusive: u64) -> u64 {
    let range = vm.blank_range(ClassId::RANGE);
    range.fill(vm, low, high, is_exclusive != 0);
    range.value().header().set(flags::FROZEN, true);
    give(vm, Some(range.value()))
}

pub(super) extern "C" fn copy_string(vm: &mut Vm, literal: Value, is_chilled: u64) -> u64 {
    let string = Str(literal).dup(vm);
    if is_chilled != 0 {
        string.chill(vm, Chill::Literal);
    }
    give(vm, Some(string.value()))
}

pub(super) extern "C" fn interpolate(vm: &mut Vm, parts: *const Value, count: usize, encoding: u64) -> u64 {
    let joined = vm.join_plain(values(parts, count), Encoding::from_index(encoding as u8));
    give(vm, joined.map(Str::value))
}

/// `string` is a String.
pub(super) extern "C" fn append_string(vm: &mut Vm, string: Value, other: Value) -> u64 {
    let Some(other) = other.as_string() else { return LEAVE };
    if Str(string).append_plain(other) {
        return string.bits();
    }
    let outcome = vm.without_frames(|vm| Str(string).append(vm, other));
    give(vm, outcome.ok().map(|()| string))
}

/// `lhs` is a String.
pub(super) extern "C" fn string_equals(_: &mut Vm, lhs: Value, rhs: Value) -> u64 {
    match rhs.as_string() {
        Some(rhs) => Value::from(Str(lhs).equals(rhs)).bits(),
        None => LEAVE,
    }
}

/// Gives the method's context, or nil.
pub(super) extern "C" fn find_method(vm: &mut Vm, receiver: Value, name: Value) -> u64 {
    let found = name.as_sym().and_then(|name| vm.peek_method(receiver.class(), name));
    give(vm, Some(found.into()))
}

pub(super) extern "C" fn is_a(vm: &mut Vm, value: Value, class: u64) -> Value {
    vm.classes.is_a(value, ClassId(class as u32)).into()
}

pub(super) extern "C" fn read_ivar(vm: &mut Vm, object: Value, name: Value) -> u64 {
    let Some(name) = name.as_sym() else { return LEAVE };
    if object.kind() == Kind::Class && object.header().has(flags::SIDE) {
        return Value::from(vm.ivars.aside(object, name)).bits();
    }
    vm.ivars.in_slot(object, name).map_or_else(|| give(vm, Some(vm.ivar(object, name))), Value::bits)
}

pub(super) extern "C" fn write_ivar(vm: &mut Vm, object: Value, name: Value, value: Value) -> u64 {
    // A variable that does not fit widens the class, which may discard the calling code.
    let name = name.as_sym().filter(|&name| object.is_heap() && vm.find_ivar(object, name).is_some());
    let result = name.filter(|_| !object.header().has(flags::GUARDED)).map(|name| vm.init_ivar(object, name, value));
    give(vm, result.map(|()| value))
}

/// An instance that is no plain object.
pub(super) extern "C" fn new_instance(vm: &mut Vm, class: u64) -> u64 {
    let instance = vm.classes.allocate_natively(vm, ClassId(class as u32));
    give(vm, instance)
}

pub(super) extern "C" fn read_global(vm: &mut Vm, name: Value) -> u64 {
    name.as_sym().and_then(|name| vm.plain_global(name)).map_or(LEAVE, |slot| slot.bits())
}

pub(super) extern "C" fn write_global(vm: &mut Vm, name: Value, value: Value) -> u64 {
    name.as_sym().and_then(|name| vm.plain_global(name)).map_or(LEAVE, |slot| {
        *slot = value;
        value.bits()
    })
}

/// Gives `UNSET` for one that is not defined.
pub(super) extern "C" fn read_class_variable(vm: &mut Vm, context: Value, name: Value) -> u64 {
    let place = vm.class_variable_scope(Data::assume(context)).zip(name.as_sym());
    let found = place.and_then(|(class, name)| vm.without_frames(|vm| vm.find_class_variable(class, name)).ok());
    give(vm, found.map(|found| found.map_or(Value::UNSET, |(value, _)| value)))
}

pub(super) extern "C" fn count(_: &mut Vm, file: &FileCoverage, counter: u64) -> Value {
    file.hit(counter as u32);
    Value::NIL
}

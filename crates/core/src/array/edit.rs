//! Changing an Array in place.

use super::access::slice_bounds;
use super::{check_length, count, mutable, required_span};
use crate::support::elements::position;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::ARRAY)
        .method("<<", 1, |vm, call| call.array(vm)?.push(vm, call[0]).map(|()| call.this))
        .method("push", Frameless(0..), push)
        .alias("append", "push")
        .method("unshift", Frameless(0..), |vm, call| mutable(vm, call)?.unshift(vm, call.args()).map(|()| call.this))
        .alias("prepend", "unshift")
        .method("pop", 0..=1, pop)
        .method("shift", Frameless(0..=1), shift)
        .method("[]=", Frameless(2..=3), assign)
        .method("insert", 1.., insert)
        .method("concat", Frameless(0..), concat)
        .method("clear", Frameless(0), |vm, call| mutable(vm, call)?.truncate(vm, 0).map(|()| call.this))
        .method("replace", 1, |vm, call| replace(vm, call.this, call[0]))
        .private_method("initialize_copy", 1, |vm, call| replace(vm, call.this, call[0]))
        .method("delete_at", 1, delete_at)
        .method("slice!", 1..=2, remove_slice)
        .method("freeze", Frameless(0), |vm, call| {
            vm.freeze(call.this);
            Ok(call.this)
        })
        .singleton_method("[]", 0.., |vm, call| {
            let array = vm.allocate(call.this.as_class().unwrap_or(ClassId::ARRAY))?;
            vm.to_ary(array)?.extend(vm, call.args())?;
            Ok(array)
        });
    boot.primitive("array_replace", 2, |vm, call| replace(vm, call[0], call[1]));
    boot.primitive("array_concat", Frameless(2), |vm, call| {
        let (array, other) = (vm.to_ary(call[0])?, vm.to_ary(call[1])?);
        array.concat(vm, other).map(|()| call[0])
    });
    boot.primitive("array_set", Frameless(3), |vm, call| {
        let (array, index) = (vm.to_ary(call[0])?, count(vm, call[1], "negative index")?);
        array.set(vm, index, call[2]).map(|()| call[2])
    });
    boot.primitive("array_remove", 3, |vm, call| {
        let (array, start, end) = (vm.to_ary(call[0])?, vm.to_int(call[1])? as usize, vm.to_int(call[2])? as usize);
        remove(vm, array, start, end.min(array.len()).saturating_sub(start)).map(|()| call[0])
    });
    boot.primitive("array_reset", Frameless(2..=3), reset);
    boot.primitive("array_fill_span", 3, fill_span);
    boot.primitive("array_fill", Frameless(4), |vm, call| {
        let array = vm.to_ary(call[0])?;
        let range = vm.to_int(call[1])? as usize..vm.to_int(call[2])? as usize;
        array.fill(vm, range, call[3])?;
        Ok(call[0])
    });
}

fn push(vm: &mut Vm, call: &Call) -> Result {
    match call.args() {
        [value] => call.array(vm)?.push(vm, *value)?,
        values => mutable(vm, call)?.extend(vm, values)?,
    }
    Ok(call.this)
}

fn pop(vm: &mut Vm, call: &Call) -> Result {
    let array = mutable(vm, call)?;
    let Some(wanted) = call.get(0) else { return Ok(array.pop(vm)?.into()) };
    let wanted = count(vm, wanted, "negative array size")?.min(array.len());
    cut(vm, array, array.len() - wanted, wanted)
}

fn shift(vm: &mut Vm, call: &Call) -> Result {
    let array = mutable(vm, call)?;
    let Some(wanted) = call.get(0) else { return Ok(array.shift(vm)?.into()) };
    let wanted = count(vm, wanted, "negative array size")?.min(array.len());
    cut(vm, array, 0, wanted)
}

fn remove(vm: &mut Vm, array: Array, start: usize, length: usize) -> Result<()> {
    if start == 0 {
        (0..length).try_for_each(|_| array.shift(vm).map(drop))
    } else if length > 0 {
        array.splice(vm, start, length, &[])
    } else {
        Ok(())
    }
}

/// Removes a slice and gives it.
fn cut(vm: &mut Vm, array: Array, start: usize, length: usize) -> Result {
    let removed = array.slice(vm, start..start + length);
    remove(vm, array, start, length)?;
    Ok(removed.into())
}

fn write_position(vm: &Vm, index: i64, length: usize) -> Result<usize> {
    position(index, length)
        .ok_or_else(|| vm.index_error(format!("index {index} too small for array; minimum: {}", -(length as i64))))
}

fn splice(vm: &mut Vm, array: Array, start: usize, length: usize, values: &[Value]) -> Result<()> {
    if start > array.len() {
        let end = start + values.len();
        check_length(vm, end, || vm.index_error(format!("index {} too big", start.max(end - 1))))?;
    }
    array.splice(vm, start, length.min(array.len().saturating_sub(start)), values)
}

fn assign(vm: &mut Vm, call: &Call) -> Result {
    let array = mutable(vm, call)?;
    let value = call[call.len() - 1];
    let (start, length) = if call.len() == 3 {
        let (start, length) = (vm.to_int(call[0])?, vm.to_int(call[1])?);
        let length = length.try_into().map_err(|_| vm.index_error(format!("negative length ({length})")))?;
        (write_position(vm, start, array.len())?, length)
    } else if let Some(range) = call[0].as_range() {
        required_span(vm, range, array.len())?
    } else {
        let index = vm.to_int(call[0])?;
        let index = write_position(vm, index, array.len())?;
        if index > array.len() {
            check_length(vm, index + 1, || vm.index_error(format!("index {index} too big")))?;
        }
        array.set(vm, index, value)?;
        return Ok(value);
    };
    let values = vm.try_ary(value)?.map_or_else(|| vec![value], |values| values.to_vec(vm));
    splice(vm, array, start, length, &values)?;
    Ok(value)
}

fn insert(vm: &mut Vm, call: &Call) -> Result {
    let array = mutable(vm, call)?;
    let index = vm.to_int(call[0])?;
    if call.len() > 1 {
        match write_position(vm, index, array.len() + 1)? {
            0 => array.unshift(vm, &call.args()[1..])?,
            start => splice(vm, array, start, 0, &call.args()[1..])?,
        }
    }
    Ok(call.this)
}

fn concat(vm: &mut Vm, call: &Call) -> Result {
    let array = mutable(vm, call)?;
    if let [other] = call.args() {
        let other = vm.to_ary(*other)?;
        array.concat(vm, other)?;
        return Ok(call.this);
    }
    let mut values = Vec::new();
    for &other in call.args() {
        values.extend(vm.to_ary(other)?.to_vec(vm));
    }
    array.extend(vm, &values)?;
    Ok(call.this)
}

fn replace(vm: &mut Vm, array: Value, other: Value) -> Result {
    vm.check_frozen(array)?;
    let values = vm.to_ary(other)?.to_vec(vm);
    vm.to_ary(array)?.assign(vm, &values)?;
    Ok(array)
}

fn delete_at(vm: &mut Vm, call: &Call) -> Result {
    let (array, index) = (call.array(vm)?, vm.to_int(call[0])?);
    let Some(index) = position(index, array.len()).filter(|&index| index < array.len()) else { return Ok(Value::NIL) };
    let removed = array.at(vm, index);
    remove(vm, array, index, 1)?;
    Ok(removed)
}

fn remove_slice(vm: &mut Vm, call: &Call) -> Result {
    let array = mutable(vm, call)?;
    if call.len() == 1 && call[0].as_range().is_none() {
        return delete_at(vm, call);
    }
    slice_bounds(vm, array, call)?.map_or(Ok(Value::NIL), |(start, length)| cut(vm, array, start, length))
}

/// Makes an Array `size` copies of a value, or empty if no value is passed, and gives the size.
fn reset(vm: &mut Vm, call: &Call) -> Result {
    let (array, size) = (vm.to_ary(call[0])?, count(vm, call[1], "negative array size")?);
    check_length(vm, size, || vm.argument_error("array size too big"))?;
    array.assign(vm, &call.get(2).map_or_else(Vec::new, |value| vec![value; size]))?;
    Ok(size.into())
}

/// `[start, end]` for the arguments of `fill`, having padded the Array to `end`.
fn fill_span(vm: &mut Vm, call: &Call) -> Result {
    let array = vm.to_ary(call[0])?;
    let (start, length) = match call[1].as_range() {
        Some(range) if call[2].is_nil() => required_span(vm, range, array.len())?,
        _ => {
            let start = if call[1].is_nil() { 0 } else { vm.to_int(call[1])? };
            let start = position(start, array.len()).unwrap_or(0);
            let start = if call[2].is_nil() { start.min(array.len()) } else { start };
            (
                start,
                if call[2].is_nil() {
                    array.len().saturating_sub(start)
                } else {
                    match usize::try_from(vm.to_int(call[2])?) {
                        Ok(length) => length,
                        Err(_) => return vm.check_frozen(call[0]).map(|()| vm.array(&[0.into(), 0.into()]).into()),
                    }
                },
            )
        }
    };
    vm.check_frozen(call[0])?;
    let end = start + length;
    if end > array.len() {
        check_length(vm, end, || vm.argument_error("argument too big"))?;
        array.set(vm, end - 1, Value::NIL)?;
    }
    Ok(vm.array(&[start.into(), end.into()]).into())
}

//! Arrays.

use super::calls::forward_with_block;
use super::prelude::*;

fn with_capacity(vm: &mut Vm, capacity: Long) -> Result<Array> {
    let capacity = usize::try_from(capacity).map_err(|_| vm.argument_error("negative array size (or size too big)"))?;
    if capacity > isize::MAX as usize / size_of::<Value>() {
        return Err(vm.argument_error("array size too big"));
    }
    vm.check_size(capacity * size_of::<Value>())?;
    vm.collect_if_due()?;
    Ok(vm.array_with_capacity(capacity))
}

fn set(vm: &mut Vm, array: Array, index: Long, item: Value) -> Result<()> {
    let len = array.len() as i64;
    let at = usize::try_from(if index < 0 { index + len } else { index });
    let at = at.map_err(|_| vm.index_error(format!("index {index} too small for array; minimum: -{len}")))?;
    array.set(vm, at, item)
}

api! { |vm, frame|
    fn rb_ary_new() -> Array => { with_capacity(vm, 0) }
    fn rb_ary_new_capa(capacity: Long) -> Array => { with_capacity(vm, capacity) }
    fn rb_ary_new_from_values(count: Long, items: Values) -> Array => {
        let items = list(vm, count, items);
        with_capacity(vm, count).inspect(|array| items.iter().for_each(|&item| array.append(vm, item)))
    }
    fn rb_assoc_new(first: Value, second: Value) -> Array => {
        vm.collect_if_due().map(|()| vm.array(&[first, second]))
    }
    fn rb_ary_push(array: Array, item: Value) -> Array => { array.push(vm, item).map(|()| array) }
    fn rb_ary_pop(array: Array) -> Value => { array.pop(vm).map(Value::from) }
    fn rb_ary_shift(array: Array) -> Value => { array.shift(vm).map(Value::from) }
    fn rb_ary_unshift(array: Array, item: Value) -> Array => { array.unshift(vm, &[item]).map(|()| array) }
    fn rb_ary_store(array: Array, index: Long, item: Value) -> Void => { set(vm, array, index, item) }
    fn rb_ary_cat(array: Array, items: Values, count: Long) -> Array => {
        let items = list(vm, count, items);
        array.extend(vm, &items).map(|()| array)
    }
    fn rb_ary_clear(array: Array) -> Array => { array.truncate(vm, 0).map(|()| array) }
    fn rb_ary_dup(array: Array) -> Array => { Ok(array.dup(vm)) }
    fn rb_ary_resize(array: Array, len: Long) -> Array => {
        let resized = if len > array.len() as i64 {
            set(vm, array, len - 1, Value::NIL)
        } else {
            array.truncate(vm, len as usize)
        };
        resized.map(|()| array)
    }
    fn rb_ary_subseq(array: Array, start: Long, len: Long) -> Value => {
        let is_inside = (0..=array.len() as i64).contains(&start) && len >= 0;
        Ok(is_inside.then(|| array.slice(vm, start as usize..start.saturating_add(len) as usize)).into())
    }
    fn rb_ary_modify(array: Array) -> Void => { vm.check_frozen(array.value()) }
    fn rb_ary_to_ary(object: Value) -> Array => { Ok(vm.try_ary(object)?.unwrap_or_else(|| vm.array(&[object]))) }
    fn rb_check_array_type(object: Value) -> Value => { vm.try_ary(object).map(Value::from) }
    fn rb_ary_aref(argc: Int, argv: Values, array: Value) -> Value => {
        super::calls::forward_list(vm, sym!("[]"), array, argc, argv)
    }
    fn rb_ary_each(array: Value) -> Value => { forward_with_block(vm, frame, sym!("each"), array, &[]) }
    fn rb_ary_sort(array: Value) -> Value => { forward_with_block(vm, frame, sym!("sort"), array, &[]) }
    fn rb_ary_sort_bang(array: Value) -> Value => { forward_with_block(vm, frame, sym!("sort!"), array, &[]) }
    fn rb_ary_assoc(array: Array, key: Value) -> Value => "assoc"
    fn rb_ary_rassoc(array: Array, item: Value) -> Value => "rassoc"
    fn rb_ary_cmp(array: Array, other: Value) -> Value => "<=>"
    fn rb_ary_concat(array: Array, other: Value) -> Value => "concat"
    fn rb_ary_delete(array: Array, item: Value) -> Value => "delete"
    fn rb_ary_delete_at(array: Array, index: Long) -> Value => "delete_at"
    fn rb_ary_freeze(array: Array) -> Value => "freeze"
    fn rb_ary_includes(array: Array, item: Value) -> Value => "include?"
    fn rb_ary_join(array: Array, separator: Value) -> Value => "join"
    fn rb_ary_plus(array: Array, other: Value) -> Value => "+"
    fn rb_ary_replace(array: Array, other: Value) -> Value => "replace"
    fn rb_ary_reverse(array: Array) -> Value => "reverse!"
    fn rb_ary_rotate(array: Array, count: Long) -> Value => "rotate!"
    fn rb_ary_to_s(array: Array) -> Value => "inspect"
    fn rutile_array_items(array: Array) -> Values => {
        Ok(array.lend(vm).map_or_else(|| frame.invocation().mirrors.of(vm, array).cast_const(), |items| items.cast()))
    }
    fn rutile_array_slots(array: Array) -> Slot => { Ok(frame.invocation().mirrors.of(vm, array)) }
}

//! Structs, Ranges, Times and Regexps.

use super::prelude::*;

/// Stores the items of an Array that a helper gives, and tells whether it gave one.
fn spread(vm: &mut Vm, helper: Sym, args: &[Value], store_items: impl FnOnce(&[Value])) -> Result {
    let answer = vm.call(Value::PRIMITIVE, helper, args)?;
    Ok(answer.as_array().map_or(answer, |items| {
        store_items(&items.to_vec(vm));
        Value::TRUE
    }))
}

fn store_longs(slots: &[LongSlot], items: &[Value]) {
    slots.iter().zip(items).for_each(|(&slot, item)| store(slot, item.as_int().unwrap_or_default()));
}

fn new_time(vm: &mut Vm, seconds: Long, nanoseconds: Long, offset: Int) -> Result {
    vm.call(Value::PRIMITIVE, sym!("c_time"), &[vm.int(seconds), vm.int(nanoseconds), offset.into()])
}

fn new_regexp(vm: &mut Vm, source: &[u8], encoding: Enc, options: Int) -> Result {
    let source = vm.new_string(source, encoding.unwrap_or(Encoding::BINARY));
    vm.call(Value::PRIMITIVE, sym!("rb_reg_new_str"), &[source.into(), options.into()])
}

api! { |vm, frame|
    fn rutile_define_struct(outer: Value, name: Text, members: Value) -> Value => {
        let args = [outer, name.to_ruby(vm), members, frame.state().is_replaying.get().into()];
        vm.call(Value::PRIMITIVE, sym!("c_define_struct"), &args)
            .inspect(|&class| name.get().map_or((), |_| frame.state().keep(vm, class)))
    }
    fn rutile_define_data(superclass: Value, members: Value) -> Value => ruby
    fn rutile_member_count(class: Value) -> Long => ruby
    fn rb_struct_aref(record: Value, key: Value) -> Value => {
        if record.as_range().is_some() {
            vm.call(Value::PRIMITIVE, sym!("c_range_member"), &[record, key])
        } else {
            forward(vm, sym!("[]"), &[record, key])
        }
    }
    fn rb_struct_aset(record: Value, key: Value, item: Value) -> Value => "[]="
    fn rb_struct_getmember(record: Value, name: Sym) -> Value => ruby
    fn rb_struct_initialize(record: Value, items: Value) -> Value => ruby
    fn rb_struct_members(record: Value) -> Value => ruby
    fn rb_struct_s_members(class: Value) -> Value => ruby
    fn rb_struct_size(record: Value) -> Value => ruby
    fn rb_struct_alloc(class: Value, items: Value) -> Value => ruby
    fn rb_struct_alloc_noinit(class: ClassId) -> Value => { vm.allocate(class) }

    fn rb_range_new(low: Value, high: Value, is_exclusive: Bool) -> Value => {
        vm.range(low, high, is_exclusive).map(Value::from).inspect(|&range| vm.freeze(range))
    }
    fn rb_range_values(range: Value, low: Slot, high: Slot, is_exclusive: IntSlot) -> Bool => {
        let store_ends = |ends: &[Value]| {
            _ = (store(low, word(ends[0])), store(high, word(ends[1])), store(is_exclusive, ends[2].is_truthy().into()))
        };
        spread(vm, sym!("c_range_values"), &[range], store_ends).map(Value::is_truthy)
    }
    fn rb_range_beg_len(range: Value, start: LongSlot, len: LongSlot, size: Long, strictness: Int) -> Value => {
        spread(vm, sym!("c_range_span"), &[range, vm.int(size), strictness.into()], |span| {
            store_longs(&[start, len], span)
        })
    }
    fn rb_arithmetic_sequence_extract(
        object: Value, parts: Slot as "rb_arithmetic_sequence_components_t *"
    ) -> Bool => {
        let store_parts = |items: &[Value]| {
            (0..3).for_each(|at| store(parts.wrapping_add(at), word(items[at])));
            store(parts.wrapping_add(3).cast::<Int>(), items[3].is_truthy().into());
        };
        spread(vm, sym!("c_sequence_parts"), &[object], store_parts).map(Value::is_truthy)
    }
    fn rb_arithmetic_sequence_beg_len_step(
        object: Value, start: LongSlot, len: LongSlot, step: LongSlot, size: Long, strictness: Int
    ) -> Value => {
        spread(vm, sym!("c_sequence_span"), &[object, vm.int(size), strictness.into()], |span| {
            store_longs(&[start, len, step], span)
        })
    }

    fn rb_time_new(seconds: Long as "time_t", microseconds: Long) -> Value => {
        new_time(vm, seconds.saturating_add(microseconds / 1_000_000), microseconds % 1_000_000 * 1000, Int::MAX)
    }
    fn rb_time_nano_new(seconds: Long as "time_t", nanoseconds: Long) -> Value => {
        new_time(vm, seconds, nanoseconds, Int::MAX)
    }
    fn rb_time_timespec_new(time: Pointer as "const struct timespec *", offset: Int) -> Value => {
        let time = load(time.cast::<Timespec>());
        new_time(vm, time.tv_sec, time.tv_nsec, offset)
    }
    fn rb_time_num_new(seconds: Value, offset: Value) -> Value => ruby
    fn rb_time_interval(seconds: Value) -> Timeval => ruby
    fn rb_time_timeval(time: Value) -> Timeval => ruby
    fn rb_time_timespec(time: Value) -> Timespec => ruby
    fn rb_time_timespec_interval(seconds: Value) -> Timespec => ruby
    fn rb_time_utc_offset(time: Value) -> Value => "utc_offset"

    fn rb_reg_new(start: Bytes, len: Long, options: Int) -> Value => {
        new_regexp(vm, slice(start, len), None, options)
    }
    fn rb_enc_reg_new(start: Bytes, len: Long, encoding: Enc, options: Int) -> Value => {
        new_regexp(vm, slice(start, len), encoding, options)
    }
    fn rb_reg_new_str(source: Value, options: Int) -> Value => ruby
    fn rb_reg_regcomp(source: Value) -> Value => ruby
    fn rb_reg_quote(text: Value) -> Value => ruby
    fn rb_reg_options(regexp: Value) -> Int => "options"
    fn rb_reg_match(regexp: Value, text: Value) -> Value => "=~"
    fn rb_reg_search(regexp: Value, text: Value, start: Long, is_backward: Bool) -> Long => ruby
    fn rb_reg_nth_match(index: Int, found: Value) -> Value => ruby
    fn rb_reg_last_match(found: Value) -> Value => ruby
    fn rb_reg_match_pre(found: Value) -> Value => ruby
    fn rb_reg_match_post(found: Value) -> Value => ruby
    fn rutile_regexp_source(regexp: Value) -> Value => "source"
}

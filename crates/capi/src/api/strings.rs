//! Strings. Their bytes are lent to C as they lie.

use super::prelude::*;
use rutile_core::encoding::codes::unit_len;
use rutile_core::encoding::default_external;

pub fn lend(vm: &Vm, string: Str) -> Chars {
    let string = if string.value().is_shared() { State::existing(vm).stand_in(vm, string) } else { string };
    string.lend(vm, unit_len(string.encoding()))
}

fn to_len(vm: &Vm, len: Long) -> Result<usize> {
    let len = usize::try_from(len).map_err(|_| vm.argument_error("negative string size (or size too big)"))?;
    vm.check_size(len).map(|()| len)
}

/// A null `start` gives zeros. The String has room for its terminator, so that lending it moves nothing.
fn new(vm: &mut Vm, start: Bytes, len: Long, encoding: Enc) -> Result<Str> {
    let (size, encoding) = (to_len(vm, len)?, encoding.unwrap_or(Encoding::BINARY));
    let string = vm.string_with_capacity(size + unit_len(encoding), encoding);
    if start.is_null() { resize(vm, string, len, true)? } else { string.push_bytes(vm, slice(start, len))? };
    vm.collect_if_due().map(|()| string)
}

fn from_text(vm: &mut Vm, text: Text, encoding: Enc) -> Result<Str> {
    let bytes = text.bytes(vm)?;
    if encoding.is_some_and(|encoding| unit_len(encoding) > 1) {
        return Err(vm.argument_error("wchar encoding given"));
    }
    new(vm, bytes.as_ptr(), bytes.len() as i64, encoding)
}

fn external(vm: &mut Vm, start: Bytes, len: Long, encoding: Enc) -> Result {
    let args = [new(vm, start, len, None)?.into(), encoding.or_else(|| Some(default_external(vm))).to_ruby(vm)];
    vm.call(Value::PRIMITIVE, sym!("external_string"), &args)
}

fn external_text(vm: &mut Vm, text: Text, encoding: Enc) -> Result {
    let bytes = text.bytes(vm)?;
    external(vm, bytes.as_ptr(), bytes.len() as i64, encoding)
}

fn interned(vm: &Vm, bytes: &[u8], encoding: Enc) -> Result<Str> {
    Ok(vm.interned_string(bytes, encoding.unwrap_or(Encoding::BINARY)))
}

fn plainly_interned(vm: &Vm, bytes: &[u8]) -> Result<Str> {
    interned(vm, bytes, bytes.is_ascii().then_some(Encoding::US_ASCII))
}

/// Readies the String for C to write `capacity` bytes of it.
fn make_writable(vm: &mut Vm, string: Str, capacity: usize) -> Result<()> {
    // To terminate it again would overwrite what C may have written past its end.
    lend(vm, string);
    string.check_frozen_and_keep_loan(vm)?;
    vm.check_size(capacity)?;
    string.make_room(vm, capacity + unit_len(string.encoding()));
    string.forget_validity();
    Ok(())
}

/// The bytes that it gains are those that C has written, or zeros if it `clears`.
fn resize(vm: &mut Vm, string: Str, len: Long, clears: bool) -> Result<()> {
    let (old_len, len) = (string.len(), to_len(vm, len)?);
    vm.check_frozen(string.value())?;
    // What was never writable cannot have been written, and must not show what the memory held before.
    let written = if clears { old_len } else { string.writable_capacity().max(old_len) };
    string.make_room(vm, len.max(old_len) + unit_len(string.encoding()));
    // SAFETY: there is room for `len` bytes, and those that C has not written are cleared.
    unsafe {
        string.bytes(vm).as_ptr().cast_mut().add(written.min(len)).write_bytes(0, len.saturating_sub(written));
        string.set_len(len);
    }
    lend(vm, string);
    Ok(())
}

/// The bytes may be the String's own.
fn concatenate(vm: &mut Vm, string: Str, bytes: &[u8]) -> Result<Str> {
    let is_own = string.bytes(vm).as_ptr_range().contains(&bytes.as_ptr());
    if is_own { string.push_bytes(vm, &Vec::from(bytes)) } else { string.push_bytes(vm, bytes) }.map(|()| string)
}

fn convert_in_place(vm: &mut Vm, slot: Slot) -> Result<Str> {
    vm.to_str(value(load(slot))).inspect(|&string| store(slot, word(string)))
}

fn to_c_string(vm: &mut Vm, slot: Slot) -> Result<Chars> {
    let string = convert_in_place(vm, slot)?;
    match (unit_len(string.encoding()), string.bytes(vm)) {
        (1, bytes) if memchr::memchr(0, bytes).is_some() => Err(vm.argument_error("string contains null byte")),
        (unit @ 2.., bytes) if bytes.chunks_exact(unit).any(|unit| unit.iter().all(|&byte| byte == 0)) => {
            Err(vm.argument_error("string contains null char"))
        }
        _ => Ok(lend(vm, string)),
    }
}

fn copy(vm: &mut Vm, string: Str) -> Result<Str> {
    let class = vm.classes.real_class(string.value());
    let copy = vm.new_string_of(class, b"", string.encoding());
    copy.replace(vm, string)?;
    vm.collect_if_due().map(|()| copy)
}

fn set_locked(vm: &mut Vm, string: Str, is_locked: bool) -> Result<Str> {
    if string.value().is_frozen() {
        return Err(vm.frozen_error(string.value()));
    }
    if vm.ivar(string.value(), sym!("is_locked")).is_truthy() == is_locked {
        let state = if is_locked { "locking already locked" } else { "unlocking already unlocked" };
        return Err(vm.runtime_error(format!("temporal {state} string")));
    }
    lend(vm, string);
    string.set_locked(vm, is_locked);
    Ok(string)
}

api! { |vm, frame|
    fn rb_str_new(start: Bytes, len: Long) -> Str => { new(vm, start, len, None) }
    fn rb_utf8_str_new(start: Bytes, len: Long) -> Str => { new(vm, start, len, Some(Encoding::UTF_8)) }
    fn rb_usascii_str_new(start: Bytes, len: Long) -> Str => { new(vm, start, len, Some(Encoding::US_ASCII)) }
    fn rb_enc_str_new(start: Bytes, len: Long, encoding: Enc) -> Str => { new(vm, start, len, encoding) }
    fn rb_str_new_cstr(text: Text) -> Str => { from_text(vm, text, None) }
    fn rb_utf8_str_new_cstr(text: Text) -> Str => { from_text(vm, text, Some(Encoding::UTF_8)) }
    fn rb_usascii_str_new_cstr(text: Text) -> Str => { from_text(vm, text, Some(Encoding::US_ASCII)) }
    fn rb_enc_str_new_cstr(text: Text, encoding: Enc) -> Str => { from_text(vm, text, encoding) }
    fn rb_str_new_with_class(model: Value, start: Bytes, len: Long) -> Str => {
        Ok(vm.new_string_of(vm.classes.real_class(model), slice(start, len), Encoding::BINARY))
    }
    fn rb_str_buf_new(capacity: Long) -> Str => {
        vm.collect_if_due()?;
        Ok(vm.string_with_capacity(to_len(vm, capacity.max(0))? + 1, Encoding::BINARY))
            .inspect(|&new| _ = lend(vm, new))
    }
    fn rb_external_str_new(start: Bytes, len: Long) -> Value => { external(vm, start, len, None) }
    fn rb_external_str_new_with_enc(start: Bytes, len: Long, encoding: Enc) -> Value => {
        external(vm, start, len, encoding)
    }
    fn rb_locale_str_new(start: Bytes, len: Long) -> Value => { external(vm, start, len, Some(Encoding::UTF_8)) }
    fn rb_external_str_new_cstr(text: Text) -> Value => { external_text(vm, text, None) }
    fn rb_locale_str_new_cstr(text: Text) -> Value => { external_text(vm, text, Some(Encoding::UTF_8)) }
    fn rb_interned_str(start: Bytes, len: Long) -> Str => { plainly_interned(vm, slice(start, len)) }
    fn rb_interned_str_cstr(text: Text) -> Str => { plainly_interned(vm, text.bytes(vm)?) }
    fn rb_enc_interned_str(start: Bytes, len: Long, encoding: Enc) -> Str => {
        interned(vm, slice(start, len), encoding)
    }
    fn rb_enc_interned_str_cstr(text: Text, encoding: Enc) -> Str => { interned(vm, text.bytes(vm)?, encoding) }
    fn rb_str_to_interned_str(string: Str) -> Str => { interned(vm, string.bytes(vm), Some(string.encoding())) }
    fn rb_str_dup(string: Str) -> Str => { copy(vm, string) }
    fn rb_str_resurrect(string: Str) -> Str => { Ok(string.dup(vm)) }
    fn rb_str_new_frozen(string: Value) -> Value => {
        let copy = string.as_string().filter(|_| !string.is_frozen()).map(|string| copy(vm, string)).transpose()?;
        Ok(copy.map_or(string, Value::from)).inspect(|&frozen| vm.freeze(frozen))
    }

    fn rutile_string_bytes(string: Str) -> Chars => { Ok(lend(vm, string)) }
    fn rb_string_value(slot: Slot as "volatile VALUE *") -> Str => { convert_in_place(vm, slot) }
    fn rb_string_value_ptr(slot: Slot as "volatile VALUE *") -> Chars => {
        convert_in_place(vm, slot).map(|it| lend(vm, it))
    }
    fn rb_string_value_cstr(slot: Slot as "volatile VALUE *") -> Chars => { to_c_string(vm, slot) }
    fn rb_str_to_str(object: Value) -> Str => { vm.to_str(object) }
    fn rb_check_string_type(object: Value) -> Value => { vm.try_str(object).map(Value::from) }
    fn rb_obj_as_string(object: Value) -> Str => { vm.to_s(object) }

    fn rb_str_capacity(string: Str) -> Size => {
        Ok(string.writable_capacity().saturating_sub(unit_len(string.encoding())).max(string.len()))
    }
    fn rb_str_modify(string: Str) -> Void => { make_writable(vm, string, string.len()) }
    fn rb_str_modify_expand(string: Str, extra: Long) -> Void => {
        let extra = usize::try_from(extra).map_err(|_| vm.argument_error("negative expanding string size"))?;
        if extra >= isize::MAX as usize - string.len() {
            return Err(vm.argument_error("string size too big"));
        }
        make_writable(vm, string, string.len() + extra)
    }
    fn rb_str_set_len(string: Str, len: Long) -> Void => { resize(vm, string, len, false) }
    fn rb_str_resize(string: Str, len: Long) -> Str => { resize(vm, string, len, false).map(|()| string) }
    fn rutile_string_extend(string: Str, extra: Long) -> Chars => {
        let len = string.len();
        resize(vm, string, len as i64 + extra, true).map(|()| lend(vm, string).wrapping_add(len))
    }
    fn rb_str_drop_bytes(string: Str, count: Long) -> Str => {
        string.keep_range(vm, (count.max(0) as usize).min(string.len())..string.len()).map(|()| string)
    }
    fn rb_str_locktmp(string: Str) -> Str => { set_locked(vm, string, true) }
    fn rb_str_unlocktmp(string: Str) -> Str => { set_locked(vm, string, false) }
    fn rb_str_freeze(string: Value) -> Value => { Ok(string).inspect(|&string| vm.freeze(string)) }

    fn rb_str_cat(string: Str, start: Bytes, len: Long) -> Str => {
        if to_len(vm, len)? == 0 { Ok(string) } else { concatenate(vm, string, slice(start, len)) }
    }
    fn rb_str_cat_cstr(string: Str, text: Text) -> Str => {
        text.bytes(vm).and_then(|bytes| concatenate(vm, string, bytes))
    }
    fn rb_enc_str_buf_cat(string: Str, start: Bytes, len: Long, encoding: Enc) -> Str => {
        new(vm, start, len, encoding).and_then(|more| string.append(vm, more)).map(|()| string)
    }
    fn rb_str_append(string: Str, more: Value) -> Str => {
        vm.to_str(more).and_then(|more| string.append(vm, more)).map(|()| string)
    }
    fn rb_str_subseq(string: Str, start: Long, len: Long) -> Str => {
        let start = (start.max(0) as usize).min(string.len());
        let part = string.slice(vm, start..(start + len.max(0) as usize).min(string.len()));
        vm.collect_if_due().map(|()| part)
    }
    fn rb_str_hash(string: Str) -> ULong as "st_index_t" => { Ok(vm.builtin_hash(string.value())) }
    fn rb_str_hash_cmp(string: Str, other: Str) -> Bool => { Ok(!string.equals(other)) }
    fn rb_str_subpos(string: Str, start: Long, len: LongSlot) -> Chars => {
        let args = [string.into(), vm.int(start), vm.int(load(len))];
        let found = vm.call(Value::PRIMITIVE, sym!("c_byte_span"), &args)?.present();
        let span = found.map(|found| two_longs(vm, found)).transpose()?.inspect(|&(_, bytes)| store(len, bytes));
        Ok(span.map_or(std::ptr::null_mut(), |(offset, _)| lend(vm, string).wrapping_add(offset as usize)))
    }
    fn rb_str_format(argc: Int, argv: Values, format: Value) -> Value => {
        let args = [&[vm.class_value(ClassId::KERNEL), format], &list(vm, argc, argv)[..]].concat();
        forward(vm, sym!("format"), &args)
    }
    fn rb_f_sprintf(argc: Int, argv: Values) -> Value => {
        super::calls::forward_list(vm, sym!("format"), vm.class_value(ClassId::KERNEL), argc, argv)
    }
    fn rb_str_cmp(string: Str, other: Str) -> Int => "<=>"
    fn rb_str_concat(string: Str, more: Value) -> Value => "<<"
    fn rb_str_dump(string: Str) -> Value => "dump"
    fn rb_str_equal(string: Str, other: Value) -> Value => "=="
    fn rb_str_inspect(string: Str) -> Value => "inspect"
    fn rb_str_length(string: Str) -> Value => "size"
    fn rb_str_plus(string: Str, other: Value) -> Value => "+"
    fn rb_str_replace(string: Str, other: Value) -> Value => "replace"
    fn rb_str_split(string: Value, separator: Text) -> Value => ruby
    fn rb_str_strlen(string: Str) -> Long => "size"
    fn rb_str_substr(string: Str, start: Long, len: Long) -> Value => "[]"
    fn rb_str_succ(string: Str) -> Value => "succ"
    fn rb_str_times(string: Str, count: Value) -> Value => "*"
    fn rb_str_update(string: Str, start: Long, len: Long, replacement: Value) -> Void => "[]="
    fn rb_str_offset(string: Str, characters: Long) -> Long => ruby
    fn rb_str_sublen(string: Str, bytes: Long) -> Long => ruby
    fn rb_str_scrub(string: Str, replacement: Value) -> Value => ruby
    fn rutile_format_value(string: Str, object: Value, inspects: Bool, width: Int, precision: Int) -> Void => ruby
}

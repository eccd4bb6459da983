//! Symbols and IDs. An ID's Symbol is pinned, since C keeps IDs anywhere.

use super::prelude::*;
use parking_lot::Mutex;
use rutile_core::support::names::{is_constant_name, is_ivar_name, is_local_name};
use std::collections::BTreeSet;

/// Those below are operators of one character, which C writes as that character.
pub const FIRST_SYMBOL_ID: u64 = 128;

#[inline]
pub fn symbol_of(id: Word) -> Sym {
    match id.checked_sub(FIRST_SYMBOL_ID) {
        Some(id) => Sym::from_id(id as u32),
        None => Sym::intern_pinned(&[id as u8], Encoding::US_ASCII),
    }
}

/// For a Symbol that is pinned.
pub fn id_of(name: Sym) -> Word {
    match *name.bytes() {
        [operator] if operator.is_ascii_punctuation() && operator != b'_' => operator.into(),
        _ => u64::from(name.id()) + FIRST_SYMBOL_ID,
    }
}

pub fn pinned(name: Sym) -> Sym {
    if !name.is_pinned() {
        name.pin();
    }
    name
}

/// A name as a C string that stays for good. That of something anonymous stays only until a major collection.
pub fn lasting_text(vm: &Vm, text: Str) -> Text {
    static TEXTS: Mutex<BTreeSet<Box<[u8]>>> = Mutex::new(BTreeSet::new());
    if text.bytes(vm).starts_with(b"#<") {
        return Text(super::strings::lend(vm, vm.interned_string(text.bytes(vm), text.encoding())).cast());
    }
    let (terminated, texts) = ([text.bytes(vm), b"\0"].concat(), &mut *TEXTS.lock());
    if !texts.contains(&*terminated) {
        texts.insert(terminated.clone().into());
    }
    Text(texts.get(&*terminated).map_or(std::ptr::null(), |text| text.as_ptr().cast()))
}

fn intern(bytes: &[u8], encoding: Enc) -> Sym {
    let plain = if bytes.is_ascii() { Encoding::US_ASCII } else { Encoding::BINARY };
    Sym::intern_pinned(bytes, encoding.unwrap_or(plain))
}

fn from_string(vm: &mut Vm, string: Str) -> Result {
    if string.validity() == Validity::Broken { forward(vm, sym!("to_sym"), &[string.into()]) } else { Ok(string.to_sym(vm).into()) }
}

/// Looks without making one.
fn existing(vm: &Vm, bytes: &[u8], encoding: Enc) -> Option<Sym> {
    vm.existing_symbol(bytes, encoding.unwrap_or(Encoding::BINARY))
}

fn existing_for(vm: &mut Vm, slot: Slot) -> Result<Option<Sym>> {
    if let Some(name) = value(load(slot)).as_sym() {
        return Ok(Some(name));
    }
    let name = vm.to_str(value(load(slot))).inspect(|&name| store(slot, word(name)))?;
    Ok(existing(vm, name.bytes(vm), Some(name.encoding())))
}

fn name_of(vm: &Vm, name: Sym) -> Str {
    vm.interned_string(name.bytes(), name.encoding())
}

fn to_symbol(vm: &Vm, symbol: Value) -> Result<Sym> {
    symbol.as_sym().ok_or_else(|| rutile_core::support::classes::wrong_type(vm, symbol, "symbol"))
}

plain! {
    fn rb_intern(name: Text) -> Sym => { intern(name.get().unwrap_or_default(), None) }
    fn rb_intern2(start: Bytes, len: Long) -> Sym => { intern(slice(start, len), None) }
    fn rb_id2sym(name: Sym) -> Value => { name.into() }
    fn rb_is_const_id(name: Sym) -> Bool => { is_constant_name(name) }
    fn rb_is_instance_id(name: Sym) -> Bool => { is_ivar_name(name) }
    fn rb_is_local_id(name: Sym) -> Bool => { is_local_name(name) }
    fn rb_is_class_id(name: Sym) -> Bool => { name.bytes().len() > 2 && name.bytes().starts_with(b"@@") }
}

api! { |vm, frame|
    fn rb_intern3(start: Bytes, len: Long, encoding: Enc) -> Sym => {
        let name = vm.new_string(slice(start, len), encoding.unwrap_or(Encoding::BINARY));
        from_string(vm, name).and_then(|name| Sym::from_ruby(name, vm))
    }
    fn rb_intern_str(name: Str) -> Sym => { from_string(vm, name).and_then(|name| Sym::from_ruby(name, vm)) }
    fn rb_str_intern(name: Str) -> Value => { from_string(vm, name) }
    fn rb_sym2id(symbol: Value) -> Sym => { to_symbol(vm, symbol).map(pinned) }
    fn rb_to_id(name: Value) -> Sym => { vm.to_sym(name).map(pinned) }
    fn rb_to_symbol(name: Value) -> Value => { vm.to_sym(name).map(Value::from) }
    fn rb_check_id(name: Slot as "volatile VALUE *") -> Word as "ID" => {
        Ok(existing_for(vm, name)?.map_or(0, |it| id_of(pinned(it))))
    }
    fn rb_check_symbol(name: Slot as "volatile VALUE *") -> Value => { existing_for(vm, name).map(Value::from) }
    fn rb_check_id_cstr(start: Bytes, len: Long, encoding: Enc) -> Word as "ID" => {
        Ok(existing(vm, slice(start, len), encoding).map_or(0, |name| id_of(pinned(name))))
    }
    fn rb_check_symbol_cstr(start: Bytes, len: Long, encoding: Enc) -> Value => {
        Ok(existing(vm, slice(start, len), encoding).into())
    }
    fn rb_id2name(id: Word as "ID") -> Text => {
        Ok(if id == 0 { Text::NULL } else { lasting_text(vm, name_of(vm, symbol_of(id))) })
    }
    fn rb_id2str(id: Word as "ID") -> Word => { Ok(if id == 0 { 0 } else { word(name_of(vm, symbol_of(id))) }) }
    fn rb_sym2str(symbol: Value) -> Str => { to_symbol(vm, symbol).map(|name| name_of(vm, name)) }
    fn rb_sym_to_s(symbol: Value) -> Value => "to_s"
    fn rb_sym_to_proc(symbol: Value) -> Value => "to_proc"
}

//! Which names may be given to variables, constants and attributes.

use crate::encoding::tables::Table;
use crate::text::Text;
use rutile_vm::prelude::*;

fn is_word(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|first| !first.is_ascii_digit())
        && bytes.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii())
}

pub fn is_constant_name(name: Sym) -> bool {
    let bytes = name.bytes();
    if bytes.is_ascii() {
        return bytes.first().is_some_and(u8::is_ascii_uppercase) && is_word(bytes);
    }
    let encoding = name.encoding();
    let first_letter = || Table::of(encoding).decode(&bytes[..encoding.char_len(bytes)?]);
    // A letter in title case is not upper case, but has a lower one.
    let is_capital = |letter: char| letter.is_uppercase() || !letter.to_lowercase().eq([letter]);
    // The later bytes of a character may look like punctuation.
    let is_letter = |character: &[u8]| character.len() > 1 || is_word(&[b'_', character[0]]);
    Text::unchecked(bytes, encoding).chars().all(is_letter) && first_letter().is_some_and(is_capital)
}

pub fn is_local_name(name: Sym) -> bool {
    is_word(name.bytes()) && !is_constant_name(name)
}

/// Core Ruby's own instance variables have no `@`.
pub fn is_ivar_name(name: Sym) -> bool {
    name.bytes().strip_prefix(b"@").is_some_and(is_word)
}

fn checked(
    vm: &mut Vm,
    owner: Value,
    name: Value,
    is_valid: fn(Sym) -> bool,
    message: fn(Sym) -> String,
) -> Result<Sym> {
    let symbol = vm.to_sym(name)?;
    if is_valid(symbol) {
        return Ok(symbol);
    }
    let error = vm.name_error(message(symbol), symbol, owner);
    Err(vm.with_detail(error, sym!("name"), if name.as_string().is_some() { name } else { symbol.into() }))
}

pub fn constant_name(vm: &mut Vm, owner: Value, name: Value) -> Result<Sym> {
    checked(vm, owner, name, is_constant_name, |name| format!("wrong constant name {name}"))
}

pub fn ivar_name(vm: &mut Vm, owner: Value, name: Value) -> Result<Sym> {
    checked(vm, owner, name, is_ivar_name, |name| format!("'{name}' is not allowed as an instance variable name"))
}

pub fn class_variable_name(vm: &mut Vm, owner: Value, name: Value) -> Result<Sym> {
    let is_valid = |name: Sym| name.bytes().strip_prefix(b"@@").is_some_and(is_word);
    checked(vm, owner, name, is_valid, |name| format!("'{name}' is not allowed as a class variable name"))
}

pub fn attribute_name(vm: &mut Vm, owner: Value, name: Value) -> Result<Sym> {
    checked(vm, owner, name, |name| is_word(name.bytes()), |name| format!("invalid attribute name '{name}'"))
}

pub fn local_name(vm: &mut Vm, owner: Value, name: Value) -> Result<Sym> {
    checked(vm, owner, name, is_local_name, |name| format!("'{name}' is not allowed as a local variable name"))
}

pub fn affixed(vm: &Vm, prefix: &str, name: Sym, suffix: &str) -> Sym {
    vm.intern(&[prefix.as_bytes(), name.bytes(), suffix.as_bytes()].concat(), name.encoding())
}

pub fn symbol_list(vm: &Vm, names: impl IntoIterator<Item = Sym>) -> Value {
    vm.array(&names.into_iter().map(Value::from).collect::<smallvec::SmallVec<[_; 64]>>()).into()
}

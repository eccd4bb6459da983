//! Making, comparing and joining strings.

use super::edit::splice;
use crate::encoding::{self, codes};
use crate::text::{Text, invalid_sequence, is_broken};
use rutile_vm::prelude::*;
use std::cmp::Ordering;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING)
        .singleton_method("try_convert", 1, |vm, call| Ok(vm.try_str(call[0])?.into()))
        .keyword_method("initialize", Frameless(0..=1), &["encoding", "capacity"], initialize)
        .method("replace", 1, replace)
        .private_method("initialize_copy", 1, replace)
        .method("size", Frameless(0), |vm, call| Ok(Text::of(vm, call.string(vm)?).char_count().into()))
        .alias("length", "size")
        .method("empty?", 0, |vm, call| Ok(call.string(vm)?.is_empty().into()))
        .method("to_s", Frameless(0), to_s)
        .alias("to_str", "to_s")
        .method("to_sym", Frameless(0), to_sym)
        .alias("intern", "to_sym")
        .method("+@", Frameless(0), unfrozen)
        .method("-@", 0, deduplicated)
        .alias("dedup", "-@")
        .method("==", Frameless(1), equal)
        .alias("===", "==")
        .method("eql?", Frameless(1), eql)
        .method("hash", Frameless(0), |vm, call| Ok(vm.uint(vm.builtin_hash(call.this))))
        .method("<=>", Frameless(1), compare)
        .method("+", Frameless(1), plus)
        .method("*", Frameless(1), times)
        .method("<<", Frameless(1), |vm, call| append(vm, call.string(vm)?, call[0]))
        .method("concat", 0.., concat)
        .method("prepend", 0.., prepend)
        .method("clear", 0, |vm, call| call.string(vm)?.set_bytes(vm, Vec::new()).map(|()| call.this))
        .method("reverse", 0, reverse)
        .method("reverse!", 0, reverse_in_place)
        .method("ord", Frameless(0), ord)
        .method("chr", Frameless(0), chr)
        .method("encoding", Frameless(0), |vm, call| Ok(encoding::value_of(vm, call.string(vm)?.encoding())))
        .method("force_encoding", 1, force_encoding)
        .method("valid_encoding?", Frameless(0), |vm, call| Ok((!is_broken(call.string(vm)?)).into()))
        .method("ascii_only?", Frameless(0), ascii_only);
    boot.primitive("string_lock", 2, |vm, call| {
        let string = vm.to_str(call[0])?;
        if !call[0].is_frozen() {
            string.set_locked(vm, call[1].is_truthy());
        }
        Ok(Value::NIL)
    });
}

fn initialize(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    if !call.args().is_empty() {
        replace(vm, call)?;
    }
    if let Some(name) = call.keyword(0).filter(|name| !name.is_nil()) {
        let encoding = encoding::to_encoding(vm, name)?;
        string.set_encoding(vm, encoding)?;
    }
    if let Some(capacity) = call.keyword(1).filter(|capacity| !capacity.is_nil()) {
        vm.check_frozen(call.this)?;
        vm.to_int(capacity)?;
    }
    Ok(call.this)
}

fn replace(vm: &mut Vm, call: &Call) -> Result {
    vm.check_frozen(call.this)?;
    let other = vm.to_str(call[0])?;
    call.string(vm)?.replace(vm, other)?;
    Ok(call.this)
}

fn to_s(vm: &mut Vm, call: &Call) -> Result {
    Ok(if vm.classes.real_class(call.this) == ClassId::STRING { call.this } else { call.string(vm)?.dup(vm).into() })
}

fn to_sym(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    Ok(if is_broken(string) { vm.to_sym(call.this)? } else { string.to_sym(vm) }.into())
}

fn unfrozen(vm: &mut Vm, call: &Call) -> Result {
    let original = call.string(vm)?;
    if !call.this.is_frozen() && !original.is_chilled() {
        return Ok(call.this);
    }
    let class = vm.classes.real_class(call.this);
    if class == ClassId::STRING {
        return Ok(original.dup(vm).into());
    }
    let copy = vm.allocate(class)?;
    vm.to_str(copy)?.replace(vm, original)?;
    Ok(copy)
}

fn deduplicated(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    if vm.classes.real_class(call.this) == ClassId::STRING && vm.ivars(call.this).is_empty() {
        let can_serve = call.this.is_frozen() && !call.this.is_shared() && vm.class_of(call.this) == ClassId::STRING;
        return Ok(vm.intern_string(string.bytes(vm), string.encoding(), can_serve.then_some(string)).into());
    }
    let copy = if call.this.is_frozen() { call.this } else { vm.call(call.this, sym!("dup"), &[])? };
    vm.freeze(copy);
    Ok(copy)
}

fn equal(vm: &mut Vm, call: &Call) -> Result {
    match call[0].as_string() {
        Some(other) => Ok(call.string(vm)?.equals(other).into()),
        None => Ok((vm.responds_to(call[0], sym!("to_str"))? && vm.equal(call[0], call.this)?).into()),
    }
}

fn eql(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    Ok(call[0].as_string().is_some_and(|other| string.equals(other)).into())
}

pub fn order(vm: &Vm, left: Str, right: Str) -> Ordering {
    left.bytes(vm).cmp(right.bytes(vm)).then_with(|| {
        if left.equals(right) { Ordering::Equal } else { left.encoding().index().cmp(&right.encoding().index()) }
    })
}

fn compare(vm: &mut Vm, call: &Call) -> Result {
    match vm.try_str(call[0])? {
        Some(other) => Ok((order(vm, call.string(vm)?, other) as i32).into()),
        None => vm.tail_call(Value::PRIMITIVE, sym!("string_compare_reversed"), &[call.this, call[0]], None),
    }
}

fn plus(vm: &mut Vm, call: &Call) -> Result {
    let (left, right) = (call.string(vm)?, vm.to_str(call[0])?);
    vm.check_size(left.len() + right.len())?;
    let sum = vm.string_with_capacity(left.len() + right.len(), left.encoding());
    sum.append(vm, left)?;
    sum.append(vm, right)?;
    Ok(sum.into())
}

fn times(vm: &mut Vm, call: &Call) -> Result {
    let (string, count) = (call.string(vm)?, vm.to_int(call[0])?);
    if count < 0 {
        return Err(vm.argument_error("negative argument"));
    }
    let total = count.checked_mul(string.len() as i64).ok_or_else(|| vm.argument_error("argument too big"))?;
    vm.check_size(total as usize)?;
    Ok(vm.string_from_vec(string.bytes(vm).repeat(count as usize), string.encoding()).into())
}

#[inline]
fn append(vm: &mut Vm, string: Str, addition: Value) -> Result {
    if addition.is_integer() {
        let character = codes::character_of(vm, addition, string.encoding(), true)?;
        if !character.is_ascii() && string.encoding() == Encoding::UTF_8 {
            return string.append(vm, vm.new_string(&character, Encoding::UTF_8)).map(|()| string.into());
        }
        string.push_bytes(vm, &character)?;
        if string.encoding() == Encoding::US_ASCII && !character.is_ascii() {
            string.set_encoding(vm, Encoding::BINARY)?;
        }
    } else {
        let addition = vm.to_str(addition)?;
        string.append(vm, addition)?;
    }
    Ok(string.into())
}

/// The arguments joined apart from the receiver, which may be among them.
fn joined_arguments(vm: &mut Vm, call: &Call) -> Result<Str> {
    vm.check_frozen(call.this)?;
    let joined = vm.new_string(b"", call.string(vm)?.encoding());
    for &addition in call.args() {
        append(vm, joined, addition)?;
    }
    Ok(joined)
}

fn concat(vm: &mut Vm, call: &Call) -> Result {
    let addition = if call.len() == 1 { call[0] } else { joined_arguments(vm, call)?.into() };
    append(vm, call.string(vm)?, addition)
}

fn prepend(vm: &mut Vm, call: &Call) -> Result {
    let prefix = if call.len() == 1 { vm.to_str(call[0])? } else { joined_arguments(vm, call)? };
    splice(vm, call.string(vm)?, 0..0, prefix)?;
    Ok(call.this)
}

fn reversed(text: Text) -> Vec<u8> {
    if text.is_single_byte() {
        return text.bytes.iter().rev().copied().collect();
    }
    let mut bytes = vec![0; text.bytes.len()];
    let mut end = bytes.len();
    for character in text.chars() {
        bytes[end - character.len()..end].copy_from_slice(character);
        end -= character.len();
    }
    bytes
}

fn reverse(vm: &mut Vm, call: &Call) -> Result {
    let text = Text::of(vm, call.string(vm)?);
    Ok(vm.string_from_vec(reversed(text), text.encoding).into())
}

fn reverse_in_place(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    let bytes = reversed(Text::of(vm, string));
    string.set_bytes(vm, bytes)?;
    Ok(call.this)
}

fn ord(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    let text = Text::unchecked(string.bytes(vm), string.encoding());
    let first = text.chars().next().ok_or_else(|| vm.argument_error("empty string"))?;
    Ok(text.code(first).ok_or_else(|| invalid_sequence(vm, text.encoding))?.into())
}

fn chr(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    let first = Text::unchecked(string.bytes(vm), string.encoding()).chars().next();
    Ok(vm.new_string(first.unwrap_or_default(), string.encoding()).into())
}

fn force_encoding(vm: &mut Vm, call: &Call) -> Result {
    vm.check_frozen(call.this)?;
    let encoding = encoding::to_encoding(vm, call[0])?;
    call.string(vm)?.set_encoding(vm, encoding)?;
    Ok(call.this)
}

fn ascii_only(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    Ok((string.encoding().is_ascii_compatible() && string.is_ascii()).into())
}

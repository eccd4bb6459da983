//! Removing characters from the ends.

use super::edit::{Edit, copied, in_place};
use super::translate::Selection;
use crate::encoding::check_not_dummy;
use crate::encoding::codes::ascii_in;
use crate::text::{Text, comparable_str, invalid_sequence, is_broken, is_space};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING)
        .method("strip", Frameless(0..), |vm, call| copied(vm, call, strip::<true, true>))
        .method("strip!", 0.., |vm, call| in_place(vm, call, strip::<true, true>))
        .method("lstrip", 0.., |vm, call| copied(vm, call, strip::<true, false>))
        .method("lstrip!", 0.., |vm, call| in_place(vm, call, strip::<true, false>))
        .method("rstrip", 0.., |vm, call| copied(vm, call, strip::<false, true>))
        .method("rstrip!", 0.., |vm, call| in_place(vm, call, strip::<false, true>))
        .method("chomp", 0..=1, |vm, call| copied(vm, call, chomp))
        .method("chomp!", 0..=1, |vm, call| in_place(vm, call, chomp))
        .method("chop", 0, |vm, call| copied(vm, call, chop))
        .method("chop!", 0, |vm, call| in_place(vm, call, chop))
        .method("delete_prefix", 1, |vm, call| copied(vm, call, delete_prefix))
        .method("delete_prefix!", 1, |vm, call| in_place(vm, call, delete_prefix))
        .method("delete_suffix", 1, |vm, call| copied(vm, call, delete_suffix))
        .method("delete_suffix!", 1, |vm, call| in_place(vm, call, delete_suffix));
}

fn strip<const LEFT: bool, const RIGHT: bool>(vm: &mut Vm, string: Str, call: &Call) -> Result<Edit> {
    let selection = if call.args().is_empty() { None } else { Some(Selection::of(vm, string, call.args())?) };
    let text = Text::of(vm, string);
    let is_stripped = |character: &[u8]| -> Result<bool> {
        let code = match character {
            &[byte] if text.is_single_byte() => u32::from(byte),
            _ => text.code(character).ok_or_else(|| invalid_sequence(vm, text.encoding))?,
        };
        let is_blank = u8::try_from(code).is_ok_and(|byte| byte == 0 || is_space(byte));
        Ok(selection.as_ref().map_or(is_blank, |selection| selection.contains(code)))
    };
    let (mut start, mut end) = (0, text.bytes.len());
    while LEFT && start < end && is_stripped(&text.bytes[start..text.step(start)])? {
        start = text.step(start);
    }
    if RIGHT {
        check_not_dummy(vm, text.encoding)?;
    }
    if RIGHT && is_broken(string) {
        let message = format!("invalid byte sequence in {}", text.encoding.name());
        return Err(vm.error(ClassId::COMPATIBILITY_ERROR, message));
    }
    while RIGHT && start < end && is_stripped(&text.bytes[text.head_of(end - 1)..end])? {
        end = text.head_of(end - 1);
    }
    Ok(Edit::Keep(start..end))
}

/// `end`, moved back over the ASCII character `byte` if that comes just before it.
fn before(text: Text, end: usize, byte: u8) -> Option<usize> {
    if text.has_plain_ascii() && text.encoding.is_ascii_compatible() {
        return end.checked_sub(1).filter(|&start| text.bytes[start] == byte);
    }
    let character = ascii_in(text.encoding, &[byte]);
    text.bytes[..end].ends_with(&character).then(|| end - character.len()).filter(|&start| text.is_boundary(start))
}

/// `end`, moved back over one "\n" or "\r\n".
pub fn before_newline(text: Text, end: usize) -> Option<usize> {
    before(text, end, b'\n').map(|end| before(text, end, b'\r').unwrap_or(end))
}

fn chomp(vm: &mut Vm, string: Str, call: &Call) -> Result<Edit> {
    let Some(separator) = super::lines::record_separator(vm, call.get(0))? else { return Ok(Edit::Unchanged) };
    let text = Text::unchecked(string.bytes(vm), string.encoding());
    let mut end = string.len();
    if separator.is_empty() {
        while let Some(earlier) = before_newline(text, end) {
            end = earlier;
        }
    } else if separator.bytes(vm) == b"\n" || separator.bytes(vm) == &ascii_in(separator.encoding(), b"\n")[..] {
        end = before_newline(text, end).or_else(|| before(text, end, b'\r')).unwrap_or(end);
    } else if separator.len() <= string.len() {
        vm.compatible_encoding(string, separator)?;
        if !is_broken(separator) && text.ends_with(separator.bytes(vm)) {
            end -= separator.len();
        }
    }
    Ok(Edit::Keep(0..end))
}

fn chop(vm: &mut Vm, string: Str, _: &Call) -> Result<Edit> {
    let text = Text::unchecked(string.bytes(vm), string.encoding());
    let end = string.len();
    Ok(Edit::Keep(0..before_newline(text, end).unwrap_or_else(|| text.head_of(end.saturating_sub(1)))))
}

fn delete_prefix(vm: &mut Vm, string: Str, call: &Call) -> Result<Edit> {
    let prefix = vm.to_str(call[0])?;
    if !is_broken(prefix) {
        comparable_str(vm, string, prefix.into())?;
    }
    let is_present = Text::of(vm, string).starts_with(prefix.bytes(vm));
    Ok(if is_present { Edit::Keep(prefix.len()..string.len()) } else { Edit::Unchanged })
}

fn delete_suffix(vm: &mut Vm, string: Str, call: &Call) -> Result<Edit> {
    let suffix = comparable_str(vm, string, call[0])?;
    let is_present = !is_broken(suffix) && Text::of(vm, string).ends_with(suffix.bytes(vm));
    Ok(if is_present { Edit::Keep(0..string.len() - suffix.len()) } else { Edit::Unchanged })
}

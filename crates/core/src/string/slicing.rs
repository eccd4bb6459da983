//! Reading and replacing a part of a string.

use super::edit::splice;
use crate::regexp::{self, MatchData, Matcher};
use crate::text::positions::{Bounds, index_out_of_string, range_out_of_range};
use crate::text::{Text, comparable_str, is_broken};
use rutile_vm::prelude::*;
use std::ops::Range as Span;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING)
        .method("[]", Frameless(1..=2), |vm, call| slice(vm, call.string(vm)?, call.args()))
        .alias("slice", "[]")
        .method("[]=", 2..=3, assign)
        .method("slice!", 1..=2, remove)
        .method("insert", 2, insert);
}

/// Why a selector named no part: `[]` gives nil for all of these, and `[]=` raises.
enum Miss {
    Index(i64),
    NegativeLength(i64),
    Range,
    Substring,
    Regexp,
    NoSuchGroup(i64),
    UnmatchedGroup(usize),
}

type Located = std::result::Result<Span<usize>, Miss>;

#[inline]
fn chars_at(text: Text, index: i64, count: i64) -> Located {
    let count = usize::try_from(count).map_err(|_| Miss::NegativeLength(count))?;
    let start = text.offset_of(index).ok_or(Miss::Index(index))?;
    Ok(start..text.advance(start, count).unwrap_or(text.bytes.len()))
}

fn locate_group(vm: &mut Vm, string: Str, pattern: Value, group: Option<Value>) -> Result<Located> {
    let found = Matcher::new(vm, pattern, string)?.find_and_record(vm, 0)?;
    let Some(found) = found else { return Ok(Err(Miss::Regexp)) };
    let index = group.map_or(Ok(0), |group| MatchData::group_index(vm, found, group))?;
    let spans = &found.get(vm).spans;
    let group = if index < 0 { index + spans.len() as i64 } else { index };
    if group >= spans.len() as i64 || (index < 0 && group <= 0) {
        return Ok(Err(Miss::NoSuchGroup(index)));
    }
    let span = spans.get(group as usize).filter(|span| span.end <= string.len());
    Ok(span.ok_or(Miss::UnmatchedGroup(group as usize)))
}

fn locate(vm: &mut Vm, string: Str, selector: &[Value]) -> Result<Located> {
    let (first, second) = (selector[0], selector.get(1).copied());
    if regexp::is_regexp(first) {
        return locate_group(vm, string, first, second);
    }
    if let (Some(range), None) = (first.as_range(), second) {
        let bounds = Bounds::of(vm, range)?;
        let text = Text::of(vm, string);
        let chars = bounds.within(text.char_count()).ok_or(Miss::Range);
        return Ok(chars.and_then(|chars| chars_at(text, chars.start as i64, chars.len() as i64)));
    }
    if first.as_string().is_some() && second.is_none() {
        let needle = comparable_str(vm, string, first)?;
        let found = Text::of(vm, string).find(needle.bytes(vm), 0).filter(|_| !is_broken(needle));
        return Ok(found.map(|start| start..start + needle.len()).ok_or(Miss::Substring));
    }
    let (index, count) = (vm.to_int(first)?, second.map_or(Ok(1), |count| vm.to_int(count))?);
    Ok(chars_at(Text::of(vm, string), index, count))
}

/// As `locate`, but a lone index must name a character, not the end.
fn locate_existing(vm: &mut Vm, string: Str, selector: &[Value]) -> Result<Option<Span<usize>>> {
    let is_lone_index = || matches!(selector, &[one] if one.as_range().is_none() && one.as_string().is_none() && !regexp::is_regexp(one));
    Ok(locate(vm, string, selector)?.ok().filter(|span| !(span.is_empty() && is_lone_index())))
}

#[inline]
pub fn slice(vm: &mut Vm, string: Str, selector: &[Value]) -> Result {
    if let &[index] = selector
        && let Some(index) = index.as_int()
    {
        let text = Text::of(vm, string);
        let start = text.offset_of(index).filter(|&start| start < text.bytes.len());
        return Ok(start.map(|start| vm.new_string(&text.bytes[start..text.step(start)], text.encoding)).into());
    }
    let span = locate_existing(vm, string, selector)?;
    Ok(span.map(|span| selector[0].as_string().map_or_else(|| string.slice(vm, span), |needle| needle.dup(vm))).into())
}

fn assign(vm: &mut Vm, call: &Call) -> Result {
    let (string, value) = (call.string(vm)?, call[call.len() - 1]);
    if let Some(replacement) = value.as_string().filter(|_| call[0].as_int().is_some()) {
        vm.compatible_encoding(string, replacement)?;
    }
    let span = locate(vm, string, &call.args()[..call.len() - 1])?.map_err(|miss| match miss {
        Miss::Index(index) => index_out_of_string(vm, index),
        Miss::NegativeLength(count) => vm.index_error(format!("negative length {count}")),
        Miss::Range => range_out_of_range(vm, call[0]),
        Miss::Substring => vm.index_error("string not matched"),
        Miss::Regexp => vm.index_error("regexp not matched"),
        Miss::NoSuchGroup(index) => vm.index_error(format!("index {index} out of regexp")),
        Miss::UnmatchedGroup(index) => vm.index_error(format!("regexp group {index} not matched")),
    })?;
    let replacement = vm.to_str(value)?;
    splice(vm, string, span.start.min(string.len())..span.end.min(string.len()), replacement)?;
    Ok(value)
}

fn remove(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    vm.check_frozen(call.this)?;
    let Some(span) = locate_existing(vm, string, call.args())? else { return Ok(Value::NIL) };
    let removed = vm.new_string(&string.bytes(vm)[span.clone()], call[0].as_string().unwrap_or(string).encoding());
    let nothing = vm.new_string(b"", string.encoding());
    splice(vm, string, span, nothing)?;
    Ok(removed.into())
}

fn insert(vm: &mut Vm, call: &Call) -> Result {
    let (string, index, addition) = (call.string(vm)?, vm.to_int(call[0])?, vm.to_str(call[1])?);
    if index == -1 {
        string.append(vm, addition)?;
    } else {
        vm.compatible_encoding(string, addition)?;
        let index = if index < 0 { index + 1 } else { index };
        let offset = Text::of(vm, string).offset_of(index).ok_or_else(|| index_out_of_string(vm, index))?;
        splice(vm, string, offset..offset, addition)?;
    }
    Ok(call.this)
}

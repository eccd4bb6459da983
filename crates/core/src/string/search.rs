//! Finding a substring or a match.

use crate::regexp::{self, Matcher};
use crate::text::positions::{check_boundary, resolve};
use crate::text::{Text, comparable_str, is_broken};
use rutile_vm::prelude::*;
use std::ops::Range as Span;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING)
        .method("include?", Frameless(1), include)
        .method("index", Frameless(1..=2), |vm, call| index(vm, call, Unit::Char, Direction::Forward))
        .method("rindex", 1..=2, |vm, call| index(vm, call, Unit::Char, Direction::Backward))
        .method("byteindex", 1..=2, |vm, call| index(vm, call, Unit::Byte, Direction::Forward))
        .method("byterindex", 1..=2, |vm, call| index(vm, call, Unit::Byte, Direction::Backward))
        .method("start_with?", Frameless(0..), start_with)
        .method("end_with?", Frameless(0..), end_with)
        .method("partition", 1, |vm, call| partition(vm, call, Direction::Forward))
        .method("rpartition", 1, |vm, call| partition(vm, call, Direction::Backward))
        .method("=~", 1, match_operator)
        .method("match", 1.., match_pattern)
        .method("match?", 1..=2, matches);
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Char,
    Byte,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Forward,
    Backward,
}

/// `pattern` is a Regexp or a String.
fn find(vm: &mut Vm, string: Str, pattern: Value, from: usize, direction: Direction) -> Result<Option<Span<usize>>> {
    if let Some(needle) = pattern.as_string() {
        vm.compatible_encoding(string, needle)?;
        let (text, bytes) = (Text::of(vm, string), needle.bytes(vm));
        let start = if direction == Direction::Forward { text.find(bytes, from) } else { text.rfind(bytes, from) };
        return Ok(start.filter(|_| !is_broken(needle)).map(|start| start..start + bytes.len()));
    }
    let mut matcher = Matcher::new(vm, pattern, string)?;
    let found = if direction == Direction::Forward { matcher.find(vm, from)? } else { matcher.rfind(vm, from)? };
    matcher.record(vm);
    Ok(found)
}

fn regexp_or_string(vm: &mut Vm, pattern: Value) -> Result {
    Ok(if regexp::is_regexp(pattern) { pattern } else { vm.to_str(pattern)?.into() })
}

fn include(vm: &mut Vm, call: &Call) -> Result {
    let needle = vm.to_str(call[0])?;
    Ok(find(vm, call.string(vm)?, needle.into(), 0, Direction::Forward)?.is_some().into())
}

fn index(vm: &mut Vm, call: &Call, unit: Unit, direction: Direction) -> Result {
    let string = call.string(vm)?;
    let position = call.get(1).map(|position| vm.to_int(position)).transpose()?;
    let pattern = regexp_or_string(vm, call[0])?;
    let from = match position {
        None => Some(if direction == Direction::Forward { 0 } else { string.len() }),
        Some(position) => {
            let offset = match unit {
                Unit::Char => Text::of(vm, string).offset_of(position),
                Unit::Byte => resolve(position, string.len()),
            };
            offset.or((direction == Direction::Backward && position > 0).then_some(string.len()))
        }
    };
    let Some(from) = from else {
        if regexp::is_regexp(pattern) {
            vm.set_last_match(Value::NIL);
        }
        return Ok(Value::NIL);
    };
    if unit == Unit::Byte {
        check_boundary(vm, string, from)?;
    }
    let start = find(vm, string, pattern, from, direction)?.map(|span| span.start);
    Ok(start.map(|start| if unit == Unit::Byte { start } else { Text::of(vm, string).index_of(start) }).into())
}

fn start_with(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    for &prefix in call.args() {
        let is_match = if regexp::is_regexp(prefix) {
            let mut matcher = Matcher::new(vm, prefix, string)?;
            let found = matcher.match_at(vm, 0)?;
            matcher.record(vm);
            found.is_some()
        } else {
            let prefix = comparable_str(vm, string, prefix)?;
            Text::unchecked(string.bytes(vm), string.encoding()).starts_with(prefix.bytes(vm))
        };
        if is_match {
            return Ok(Value::TRUE);
        }
    }
    Ok(Value::FALSE)
}

fn end_with(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    for &suffix in call.args() {
        let suffix = comparable_str(vm, string, suffix)?;
        if Text::unchecked(string.bytes(vm), string.encoding()).ends_with(suffix.bytes(vm)) {
            return Ok(Value::TRUE);
        }
    }
    Ok(Value::FALSE)
}

fn partition(vm: &mut Vm, call: &Call, direction: Direction) -> Result {
    let string = call.string(vm)?;
    let pattern = if regexp::is_regexp(call[0]) { Some(call[0]) } else { vm.try_str(call[0])?.map(Value::from) };
    let pattern =
        pattern.ok_or_else(|| vm.type_error(format!("type mismatch: {} given", vm.class_name_of(call[0]))))?;
    let (from, fallback) = if direction == Direction::Forward { (0, string.len()) } else { (string.len(), 0) };
    let found = find(vm, string, pattern, from, direction)?;
    let separator = pattern.as_string().filter(|_| found.is_some());
    let span = found.unwrap_or(fallback..fallback);
    let middle = separator.map_or_else(|| string.slice(vm, span.clone()), |separator| separator.dup(vm));
    let parts = [string.slice(vm, 0..span.start), middle, string.slice(vm, span.end..string.len())];
    Ok(vm.array(&parts.map(Value::from)).into())
}

fn match_operator(vm: &mut Vm, call: &Call) -> Result {
    if regexp::is_regexp(call[0]) {
        return regexp::match_position(vm, call[0], call.this);
    }
    if call[0].as_string().is_some() {
        return Err(vm.type_error("type mismatch: String given"));
    }
    vm.tail_call(call[0], sym!("=~"), &[call.this], None)
}

fn match_pattern(vm: &mut Vm, call: &Call) -> Result {
    let regexp = regexp::to_regexp(vm, call[0])?;
    let mut arguments = smallvec::SmallVec::<[Value; 2]>::from_slice(call.args());
    arguments[0] = call.this;
    if call.block.is_some() {
        let arguments = [&[regexp], &arguments[..]].concat();
        return vm.tail_call(Value::PRIMITIVE, sym!("string_match_yielding"), &arguments, call.block);
    }
    vm.tail_call(regexp, sym!("match"), &arguments, None)
}

fn matches(vm: &mut Vm, call: &Call) -> Result {
    let regexp = regexp::to_regexp(vm, call[0])?;
    regexp::is_match(vm, regexp, call.this, call.get(1))
}

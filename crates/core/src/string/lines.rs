//! Cutting a string into lines, characters and code points.

use super::trim::before_newline;
use crate::encoding::codes::{ascii_in, is_dummy};
use crate::text::{Text, invalid_sequence};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING).keyword_method("lines", 0..=1, &["chomp"], lines).method("chars", 0, chars).method(
        "codepoints",
        0,
        codepoints,
    );
    boot.primitive("string_line_separator", 2, |vm, call| {
        let string = vm.to_str(call[0])?;
        Ok(line_separator(vm, string, Some(call[1]))?.into())
    });
    boot.primitive("string_line_at", 4, line_at);
    boot.primitive("string_char_at", 2, char_at);
    boot.primitive("string_copy", 1, |vm, call| Ok(vm.to_str(call[0])?.dup(vm).into()));
}

/// The argument if there is one, else `$/`; `None` stands for nil.
pub fn record_separator(vm: &mut Vm, argument: Option<Value>) -> Result<Option<Str>> {
    let separator = argument.unwrap_or_else(|| vm.ivar(Value::PRIMITIVE, sym!("record_separator")));
    if separator.is_nil() { Ok(None) } else { vm.to_str(separator).map(Some) }
}

fn line_separator(vm: &mut Vm, string: Str, argument: Option<Value>) -> Result<Option<Str>> {
    let Some(separator) = record_separator(vm, argument)? else { return Ok(None) };
    if separator.bytes(vm) == b"\n" && !string.encoding().is_ascii_compatible() {
        if is_dummy(string.encoding()) {
            return Ok(None);
        }
        return Ok(Some(vm.new_string(&ascii_in(string.encoding(), b"\n"), string.encoding())));
    }
    vm.compatible_encoding(string, separator)?;
    Ok(Some(separator))
}

/// Where a line's text ends, where its separator ends, and where the next line starts.
struct LineEnd {
    chomped: usize,
    whole: usize,
    next: usize,
}

fn line_end(text: Text, separator: Option<&[u8]>, start: usize) -> LineEnd {
    let len = text.bytes.len();
    let found = separator.and_then(|separator| {
        if separator.is_empty() {
            return paragraph_end(text, start);
        }
        let at = text.find(separator, start)?;
        let whole = at + separator.len();
        if matches!(separator, [b'\n']) && text.encoding.is_ascii_compatible() {
            let has_return = at > start && text.bytes[at - 1] == b'\r';
            return Some(LineEnd { chomped: at - usize::from(has_return), whole, next: whole });
        }
        let is_newline = separator == &ascii_in(text.encoding, b"\n")[..];
        let chomped = if is_newline { before_newline(text, whole).unwrap_or(at).max(start) } else { at };
        Some(LineEnd { chomped, whole, next: whole })
    });
    found.unwrap_or(LineEnd { chomped: len, whole: len, next: len })
}

/// A paragraph ends with two newlines; any more are skipped.
fn paragraph_end(text: Text, start: usize) -> Option<LineEnd> {
    let newlines = [ascii_in(text.encoding, b"\n"), ascii_in(text.encoding, b"\r\n")];
    let after_newline =
        |at: usize| newlines.iter().find(|end| text.bytes[at..].starts_with(end)).map(|end| at + end.len());
    let mut first = start;
    loop {
        first = text.find(&newlines[0], first)? + newlines[0].len();
        if let Some(whole) = after_newline(first) {
            let next = std::iter::successors(Some(whole), |&at| after_newline(at)).last()?;
            return Some(LineEnd { chomped: before_newline(text, first)?.max(start), whole, next });
        }
    }
}

fn next_line(vm: &Vm, string: Str, separator: Option<Str>, start: usize, chomp: bool) -> (Str, usize) {
    let end = line_end(Text::of(vm, string), separator.map(|separator| separator.bytes(vm)), start);
    (string.slice(vm, start..if chomp { end.chomped } else { end.whole }), end.next)
}

fn lines(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    let separator = line_separator(vm, string, call.get(0))?;
    let chomp = call.keyword(0).is_some_and(|chomp| chomp.is_truthy());
    if call.block.is_some() {
        let arguments = [call.this, separator.into(), chomp.into()];
        return vm.tail_call(Value::PRIMITIVE, sym!("string_each_line"), &arguments, call.block);
    }
    let (mut lines, mut start) = (Vec::new(), 0);
    while start < string.len() || (separator.is_none() && lines.is_empty()) {
        let (line, next) = next_line(vm, string, separator, start, chomp);
        lines.push(line.into());
        vm.check_progress(lines.len())?;
        start = next;
    }
    Ok(vm.array(&lines).into())
}

/// `(string, separator, chomp, cursor)`: the line at `cursor[0]`, which is advanced; nil at the end.
fn line_at(vm: &mut Vm, call: &Call) -> Result {
    let (string, cursor) = (vm.to_str(call[0])?, vm.to_ary(call[3])?);
    let start = cursor.at(vm, 0).as_int().unwrap_or_default() as usize;
    if start >= string.len() {
        return Ok(Value::NIL);
    }
    let (line, next) = next_line(vm, string, call[1].as_string(), start, call[2].is_truthy());
    cursor.set(vm, 0, next.into())?;
    Ok(line.into())
}

/// The character at a byte offset; nil at the end.
fn char_at(vm: &mut Vm, call: &Call) -> Result {
    let (string, offset) = (vm.to_str(call[0])?, vm.to_int(call[1])? as usize);
    let rest = string.bytes(vm).get(offset..).unwrap_or_default();
    let first = Text::unchecked(rest, string.encoding()).chars().next();
    Ok(first.map(|character| vm.new_string(character, string.encoding())).into())
}

fn chars(vm: &mut Vm, call: &Call) -> Result {
    if call.block.is_some() {
        return vm.tail_call(Value::PRIMITIVE, sym!("string_each_char"), &[call.this], call.block);
    }
    let text = Text::of(vm, call.string(vm)?);
    Ok(vm.collect_array(text.chars().map(|character| vm.new_string(character, text.encoding)))?.into())
}

fn codepoints(vm: &mut Vm, call: &Call) -> Result {
    if call.block.is_some() {
        return vm.tail_call(Value::PRIMITIVE, sym!("string_each_codepoint"), &[call.this], call.block);
    }
    let text = Text::of(vm, call.string(vm)?);
    let code =
        |character: &[u8]| if text.is_single_byte() { Some(u32::from(character[0])) } else { text.code(character) };
    vm.check_size(text.bytes.len() * size_of::<Value>())?;
    let codes: Option<Vec<Value>> = text.chars().map(|character| code(character).map(Value::from)).collect();
    Ok(vm.array(&codes.ok_or_else(|| invalid_sequence(vm, text.encoding))?).into())
}

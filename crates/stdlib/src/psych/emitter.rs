//! Takes events from Ruby. Each primitive has the emitter first, and gives the text that is ready or nil.

use super::events::{Collection, Event, Name};
use super::libyaml::Emitter;
use bstr::ByteSlice;
use rutile_vm::prelude::*;
use std::ffi::CString;

/// The libyaml of CRuby escapes characters beyond U+FFFF, and the port does not. So they are escaped beforehand, with
/// one of their own kind for the backslash, which the library would double.
const BACKSLASH: &str = "\u{10fffd}";
const DOUBLE_QUOTED: u32 = 3;

struct Writing {
    emitter: Emitter,
    is_utf8: bool,
}

/// It holds no value, but libyaml's state is not `Send`.
impl Trace for Writing {
    fn trace(&self, _: &mut Tracer) {}
}

impl Payload for Writing {
    fn outside_size(&self) -> usize {
        48 << 10
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("yaml_emitter", 0, |vm, _| {
        Ok(vm.new_data(ClassId::INTERNAL, Writing { emitter: Emitter::new(), is_utf8: true }).into())
    })
    .primitive("yaml_configure", 4, configure)
    .primitive("yaml_start_stream", 2, |vm, call| {
        let encoding = number(vm, call[1])?;
        writing(vm, call)?.get_mut(vm).is_utf8 = !matches!(encoding, 2 | 3);
        emit(vm, call, Event::StreamStart { encoding })
    })
    .primitive("yaml_end_stream", 1, |vm, call| emit(vm, call, Event::StreamEnd))
    .primitive("yaml_start_document", 4, start_document)
    .primitive("yaml_end_document", 2, |vm, call| {
        emit(vm, call, Event::DocumentEnd { is_implicit: call[1].is_truthy() })
    })
    .primitive("yaml_alias", 2, |vm, call| {
        let anchor = c_string(vm, call[1])?;
        emit(vm, call, Event::Alias(anchor))
    })
    .primitive("yaml_scalar", 7, scalar)
    .primitive("yaml_start_sequence", 5, |vm, call| open(vm, call, Event::SequenceStart))
    .primitive("yaml_end_sequence", 1, |vm, call| emit(vm, call, Event::SequenceEnd))
    .primitive("yaml_start_mapping", 5, |vm, call| open(vm, call, Event::MappingStart))
    .primitive("yaml_end_mapping", 1, |vm, call| emit(vm, call, Event::MappingEnd));
}

fn writing(vm: &Vm, call: &Call) -> Result<Data<Writing>> {
    call[0].as_data().ok_or_else(|| vm.type_error("uninitialized Psych::Emitter"))
}

fn emit(vm: &mut Vm, call: &Call, event: Event) -> Result {
    let state = writing(vm, call)?;
    let mut text = state.get_mut(vm).emitter.emit(&event).map_err(|problem| vm.runtime_error(problem))?;
    if !text.is_empty() && state.get(vm).is_utf8 {
        text = text.replace(BACKSLASH, "\\");
    }
    Ok((!text.is_empty()).then(|| vm.string_from_vec(text, Encoding::UTF_8)).into())
}

fn int(vm: &mut Vm, value: Value) -> Result<i32> {
    let wide = vm.to_int(value)?;
    i32::try_from(wide).map_err(|_| vm.range_error(format!("integer {wide} too big to convert to 'int'")))
}

fn number(vm: &mut Vm, value: Value) -> Result<u32> {
    Ok(int(vm, value)? as u32)
}

fn utf8(vm: &mut Vm, value: Value) -> Result<Vec<u8>> {
    let wrong = || vm.type_error(format!("wrong argument type {} (expected String)", vm.describe(value)));
    let mut text = value.as_string().ok_or_else(wrong)?;
    if text.encoding() != Encoding::UTF_8 {
        let converted = vm.call(Value::PRIMITIVE, sym!("yaml_utf8"), &[value])?;
        text = vm.to_str(converted)?;
    }
    Ok(text.bytes(vm).to_vec())
}

fn c_string(vm: &mut Vm, value: Value) -> Result<CString> {
    CString::new(utf8(vm, value)?).map_err(|_| vm.argument_error("string contains null byte"))
}

fn name(vm: &mut Vm, value: Value) -> Result<Name> {
    value.present().map(|value| c_string(vm, value)).transpose()
}

/// `(emitter, indentation, line_width, canonical)`
fn configure(vm: &mut Vm, call: &Call) -> Result {
    let (indentation, width) = (int(vm, call[1])?, int(vm, call[2])?);
    writing(vm, call)?.get_mut(vm).emitter.configure(indentation, width, call[3].is_truthy());
    Ok(Value::NIL)
}

/// `(emitter, version, tag_directives, implicit)`
fn start_document(vm: &mut Vm, call: &Call) -> Result {
    let (numbers, mut version, mut tags) = (vm.to_ary(call[1])?, None, Vec::new());
    if !numbers.is_empty() {
        version = Some([int(vm, numbers.at(vm, 0))?, int(vm, numbers.at(vm, 1))?]);
    }
    for directive in vm.to_ary(call[2])?.to_vec(vm) {
        let pair = vm.to_ary(directive)?;
        if pair.len() < 2 {
            return Err(vm.runtime_error("tag tuple must be of length 2"));
        }
        let (handle, prefix) = (vm.to_str(pair.at(vm, 0))?, vm.to_str(pair.at(vm, 1))?);
        tags.push([c_string(vm, handle.into())?, c_string(vm, prefix.into())?]);
    }
    emit(vm, call, Event::DocumentStart { version, tags, is_implicit: call[3].is_truthy() })
}

/// `None` if there is nothing to escape.
fn escape_astral(text: &[u8]) -> Option<String> {
    let text = text.iter().any(|&byte| byte >= 0xf0).then(|| str::from_utf8(text).ok())??;
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match u32::from(letter) {
            code @ 0x10000.. => escaped += &format!("{BACKSLASH}U{code:08X}"),
            _ => escaped.push(letter),
        }
    }
    Some(escaped)
}

/// `(emitter, value, anchor, tag, plain, quoted, style)`
fn scalar(vm: &mut Vm, call: &Call) -> Result {
    let (mut text, anchor, tag) = (utf8(vm, call[1])?, name(vm, call[2])?, name(vm, call[3])?);
    let (is_plain, is_quoted, mut style) = (call[4].is_truthy(), call[5].is_truthy(), number(vm, call[6])?);
    if writing(vm, call)?.get(vm).is_utf8
        && let Some(escaped) = escape_astral(&text)
    {
        (text, style) = (escaped.into_bytes(), DOUBLE_QUOTED);
    }
    emit(vm, call, Event::Scalar { text, anchor, tag, is_plain, is_quoted, style })
}

/// `(emitter, anchor, tag, implicit, style)`
fn open(vm: &mut Vm, call: &Call, event: fn(Collection) -> Event) -> Result {
    let (anchor, tag, style) = (name(vm, call[1])?, name(vm, call[2])?, number(vm, call[4])?);
    emit(vm, call, event(Collection { anchor, tag, is_implicit: call[3].is_truthy(), style }))
}

//! The inner loops of `encode` and `scrub`. Each runs up to the first problem, which Ruby then handles.

use super::codes::{invalid_len, unit_len, valid_prefix_len};
use super::tables::Table;
use super::to_encoding;
use rutile_compiler::encoding::Family;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("encoding_convertible?", 1, |vm, call| {
        Ok((!matches!(Table::of(to_encoding(vm, call[0])?), Table::Missing)).into())
    });
    boot.primitive("transcode_run", 4, transcode_run);
    boot.primitive("string_next_invalid", 2, next_invalid);
}

/// `(source, offset, from, destination)`: appends to `destination`, in its encoding. Gives nil at the end, else
/// `[problem, offset, length, detail]`. The detail is the number of bytes read past an invalid sequence, or the code
/// point of a character that the destination lacks.
fn transcode_run(vm: &mut Vm, call: &Call) -> Result {
    let (source, mut offset) = (vm.to_str(call[0])?, vm.to_int(call[1])? as usize);
    let (from, destination) = (to_encoding(vm, call[2])?, vm.to_str(call[3])?);
    let (decoder, encoder) = (Table::of(from), Table::of(destination.encoding()));
    let keeps_ascii = from.is_ascii_compatible() && destination.encoding().is_ascii_compatible();
    let (bytes, mut out) = (source.bytes(vm), Vec::new());
    let problem = loop {
        let rest = bytes.get(offset..).unwrap_or_default();
        let ascii = if keeps_ascii { encoding_rs::Encoding::ascii_valid_up_to(rest) } else { 0 };
        out.extend_from_slice(&rest[..ascii]);
        offset += ascii;
        let rest = &rest[ascii..];
        if rest.is_empty() {
            break None;
        }
        let Some(len) = from.char_len(rest) else {
            let (len, prefix) = (invalid_len(from, rest), valid_prefix_len(from, rest));
            let read_past = if prefix == 0 { 0 } else { (prefix + 1).saturating_sub(len).min(unit_len(from)) };
            let problem = if prefix == rest.len() { sym!("incomplete_input") } else { sym!("invalid_byte_sequence") };
            break Some((problem, len, Value::from(read_past.min(rest.len() - len))));
        };
        match decoder.decode(&rest[..len]) {
            Some(letter) if encoder.encode(letter, &mut out) => offset += len,
            letter => break Some((sym!("undefined_conversion"), len, letter.map(u32::from).into())),
        }
    };
    destination.push_bytes(vm, &out)?;
    Ok(problem.map(|(problem, len, detail)| vm.array(&[problem.into(), offset.into(), len.into(), detail])).into())
}

/// `(string, offset)`: `[offset, length]` of the next invalid sequence, or nil.
fn next_invalid(vm: &mut Vm, call: &Call) -> Result {
    let (string, offset) = (vm.to_str(call[0])?, vm.to_int(call[1])? as usize);
    let (encoding, mut rest) = (string.encoding(), string.bytes(vm).get(offset..).unwrap_or_default());
    if encoding.family() == Family::Utf8 {
        rest = &rest[encoding_rs::Encoding::utf8_valid_up_to(rest)..];
    }
    while let Some(len) = encoding.char_len(rest) {
        rest = &rest[len..];
    }
    let found = || vm.array(&[(string.len() - rest.len()).into(), invalid_len(encoding, rest).into()]);
    Ok((!rest.is_empty()).then(found).into())
}

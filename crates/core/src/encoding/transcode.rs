//! The inner loops of `encode` and `scrub`. Each runs up to the first problem, which Ruby then handles.

use super::codes::{invalid_len, unit_len, valid_prefix_len};
use super::tables::Table;
use super::to_encoding;
use rutile_compiler::encoding::Family;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("encoding_convertible?", 1, |vm, call| Ok(Table::of(to_encoding(vm, call[0])?).exists().into()));
    boot.primitive("transcode_run", 4..=6, transcode_run);
    boot.primitive("string_replace_invalid", 2, replace_invalid);
    boot.primitive("string_next_invalid", 2, next_invalid);
}

/// `(source, offset, from, destination)`: appends to `destination`, in its encoding. Gives nil at the end, else
/// `[problem, offset, length, detail]`. The detail is the number of bytes read past an invalid sequence, or the code
/// point of a character that the destination lacks. Two more arguments may give the bytes to put in place of what is
/// invalid and of what is undefined.
fn transcode_run(vm: &mut Vm, call: &Call) -> Result {
    let (source, mut offset) = (vm.to_str(call[0])?, vm.to_int(call[1])? as usize);
    let (from, destination) = (to_encoding(vm, call[2])?, vm.to_str(call[3])?);
    let (decoder, encoder) = (Table::of(from), Table::of(destination.encoding()));
    let respell = super::jis::respelling(from, destination.encoding());
    let keeps_ascii = from.is_ascii_compatible() && destination.encoding().is_ascii_compatible();
    let (bytes, mut out) = (source.bytes(vm), Vec::new());
    let [if_invalid, if_undefined] = [4, 5].map(|index| Some(call.get(index)?.as_string()?.bytes(vm)));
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
            if let Some(replacement) = if_invalid {
                out.extend_from_slice(replacement);
                offset += invalid_len(from, rest);
                continue;
            }
            let (len, prefix) = (invalid_len(from, rest), valid_prefix_len(from, rest));
            let read_past = if prefix == 0 { 0 } else { (prefix + 1).saturating_sub(len).min(unit_len(from)) };
            let is_cut_short = prefix == rest.len() || rest.len() < unit_len(from);
            let problem = if is_cut_short { sym!("incomplete_input") } else { sym!("invalid_byte_sequence") };
            break Some((problem, len, Value::from(read_past.min(rest.len() - len))));
        };
        let letter = decoder.decode(&rest[..len]);
        let is_converted = match respell {
            Some(respell) => respell(&rest[..len], &mut out),
            None => letter.is_some_and(|letter| encoder.encode(letter, &mut out)),
        };
        match (is_converted, if_undefined) {
            (true, _) => {}
            (false, Some(replacement)) => out.extend_from_slice(replacement),
            (false, None) => break Some((sym!("undefined_conversion"), len, letter.map(u32::from).into())),
        }
        offset += len;
    };
    destination.push_bytes(vm, &out)?;
    Ok(problem.map(|(problem, len, detail)| vm.array(&[problem.into(), offset.into(), len.into(), detail])).into())
}

/// The valid characters that `bytes` starts with, and the invalid sequence after them, which is empty at the end.
fn next_chunk(encoding: Encoding, bytes: &[u8]) -> (&[u8], &[u8]) {
    if encoding.family() == Family::Utf8
        && let Some(chunk) = bytes.utf8_chunks().next()
    {
        return (chunk.valid().as_bytes(), chunk.invalid());
    }
    let mut valid = 0;
    while let Some(len) = encoding.char_len(&bytes[valid..]) {
        valid += len;
    }
    let (valid, rest) = bytes.split_at(valid);
    (valid, &rest[..invalid_len(encoding, rest)])
}

/// `(string, offset)`: `[offset, length]` of the next invalid sequence, or nil.
fn next_invalid(vm: &mut Vm, call: &Call) -> Result {
    let (string, offset) = (vm.to_str(call[0])?, vm.to_int(call[1])? as usize);
    let (valid, invalid) = next_chunk(string.encoding(), string.bytes(vm).get(offset..).unwrap_or_default());
    Ok((!invalid.is_empty()).then(|| vm.array(&[(offset + valid.len()).into(), invalid.len().into()])).into())
}

fn replace_invalid(vm: &mut Vm, call: &Call) -> Result {
    let (string, replacement) = (vm.to_str(call[0])?, vm.to_str(call[1])?);
    let (mut rest, mut out) = (string.bytes(vm), Vec::with_capacity(string.len()));
    while !rest.is_empty() {
        let (valid, invalid) = next_chunk(string.encoding(), rest);
        out.extend_from_slice(valid);
        out.extend_from_slice(if invalid.is_empty() { invalid } else { replacement.bytes(vm) });
        rest = &rest[valid.len() + invalid.len()..];
    }
    Ok(vm.string_from_vec(out, string.encoding()).into())
}

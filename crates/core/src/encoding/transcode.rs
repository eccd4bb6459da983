//! The inner loops of `encode` and `scrub`. Each runs up to the first problem, which Ruby then handles.

use super::codes::{invalid_len, is_dummy, unit_len, valid_prefix_len};
use super::tables::Table;
use super::{as_encoding, mac, to_encoding};
use rutile_compiler::encoding::Family;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("encoding_convertible?", 1, |vm, call| Ok(Table::of(to_encoding(vm, call[0])?).exists().into()));
    boot.primitive("transcode_run", 4..=6, transcode_run);
    boot.primitive("mac_settled_length", 1, |vm, call| Ok(mac::settled_len(vm.to_str(call[0])?.bytes(vm)).into()));
    boot.primitive("encode_plainly", Frameless(2..=3), encode_plainly);
    boot.primitive("string_replace_invalid", 2, replace_invalid);
    boot.primitive("string_next_invalid", 2, next_invalid);
}

/// `(source, offset, from, destination)`: appends to `destination`, in its encoding. Gives nil at the end, else
/// `[problem, offset, length, detail]`. The detail is the number of bytes read past an invalid sequence, or the code
/// point of a character that the destination lacks. Two more arguments may give the bytes to put in place of what is
/// invalid and of what is undefined.
fn transcode_run(vm: &mut Vm, call: &Call) -> Result {
    let (source, mut offset) = (vm.to_str(call[0])?, vm.to_int(call[1])? as usize);
    let (from, destination, mut out) = (to_encoding(vm, call[2])?, vm.to_str(call[3])?, Vec::new());
    let repairs = [4, 5].map(|index| Some(call.get(index)?.as_string()?.bytes(vm)));
    let problem = convert(source.bytes(vm), &mut offset, [from, destination.encoding()], repairs, &mut out);
    destination.push_bytes(vm, &out)?;
    Ok(problem.map(|(problem, len, detail)| vm.array(&[problem.into(), offset.into(), len.into(), detail])).into())
}

/// `None` if there is any problem, or if either encoding needs more than a table.
pub fn convert_plainly(bytes: &[u8], from: Encoding, to: Encoding) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(bytes.len() * unit_len(to).max(2) / unit_len(from));
    if let (order @ (Family::Utf16Be | Family::Utf16Le), Encoding::UTF_8) = (from.family(), to) {
        let decoder = if order == Family::Utf16Be { encoding_rs::UTF_16BE } else { encoding_rs::UTF_16LE };
        return Some(decoder.decode_without_bom_handling_and_without_replacement(bytes)?.into_owned().into_bytes());
    }
    let is_plain = [from, to].into_iter().all(|side| !is_dummy(side) && Table::of(side).exists());
    (is_plain && convert(bytes, &mut 0, [from, to], [None; 2], &mut out).is_none()).then_some(out)
}

/// `(string, to, from)`: what `encode` gives with no options, or nil if that is not so simple. `from` may be left out.
fn encode_plainly(vm: &mut Vm, call: &Call) -> Result {
    let string = vm.to_str(call[0])?;
    let from = call.get(2).map_or(Some(string.encoding()), |from| as_encoding(vm, from));
    let Some((to, from)) = as_encoding(vm, call[1]).zip(from) else { return Ok(Value::NIL) };
    if to == from || (string.is_ascii() && from.is_ascii_compatible() && to.is_ascii_compatible()) {
        let copy = string.dup(vm);
        return copy.set_encoding(vm, to).map(|()| copy.into());
    }
    Ok(convert_plainly(string.bytes(vm), from, to).map(|bytes| vm.string_from_vec(bytes, to)).into())
}

/// Converts the valid UTF-8 that `bytes` starts with, if `to` is UTF-16 or UTF-32, and gives its length.
fn widen(bytes: &[u8], to: Encoding, out: &mut Vec<u8>) -> usize {
    if unit_len(to) == 1 || is_dummy(to) {
        return 0;
    }
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    match to.family() {
        Family::Utf16Be => text.encode_utf16().for_each(|unit| out.extend_from_slice(&unit.to_be_bytes())),
        Family::Utf16Le => text.encode_utf16().for_each(|unit| out.extend_from_slice(&unit.to_le_bytes())),
        Family::Utf32Be => text.chars().for_each(|letter| out.extend_from_slice(&u32::from(letter).to_be_bytes())),
        _ => text.chars().for_each(|letter| out.extend_from_slice(&u32::from(letter).to_le_bytes())),
    }
    text.len()
}

/// Moves `offset` to the first problem, and gives its kind, length and detail.
fn convert(
    bytes: &[u8],
    offset: &mut usize,
    [from, to]: [Encoding; 2],
    [if_invalid, if_undefined]: [Option<&[u8]>; 2],
    out: &mut Vec<u8>,
) -> Option<(Sym, usize, Value)> {
    let (decoder, encoder, respell) = (Table::of(from), Table::of(to), super::jis::respelling(from, to));
    let (composes, decomposes) = (from != to && mac::is_mac(from), from != to && mac::is_mac(to));
    let keeps_ascii = from.is_ascii_compatible() && to.is_ascii_compatible() && !composes;
    if from == Encoding::UTF_8 {
        *offset += widen(bytes.get(*offset..).unwrap_or_default(), to, out);
    }
    loop {
        let rest = bytes.get(*offset..).unwrap_or_default();
        let ascii = if keeps_ascii && rest.first().is_some_and(u8::is_ascii) {
            encoding_rs::Encoding::ascii_valid_up_to(rest)
        } else {
            0
        };
        out.extend_from_slice(&rest[..ascii]);
        *offset += ascii;
        let rest = &rest[ascii..];
        if rest.is_empty() {
            break None;
        }
        let Some(len) = from.char_len(rest) else {
            if let Some(replacement) = if_invalid {
                out.extend_from_slice(replacement);
                *offset += invalid_len(from, rest);
                continue;
            }
            let (len, prefix) = (invalid_len(from, rest), valid_prefix_len(from, rest));
            let read_past = if prefix == 0 { 0 } else { (prefix + 1).saturating_sub(len).min(unit_len(from)) };
            let is_cut_short = prefix == rest.len() || rest.len() < unit_len(from);
            let problem = if is_cut_short { sym!("incomplete_input") } else { sym!("invalid_byte_sequence") };
            break Some((problem, len, Value::from(read_past.min(rest.len() - len))));
        };
        let (letter, len) = match if composes { mac::first_composed(rest) } else { None } {
            Some((letter, len)) => (Some(letter), len),
            None => (decoder.decode(&rest[..len]), len),
        };
        let is_converted = match respell {
            Some(respell) => respell(&rest[..len], out),
            None if decomposes => letter.map(|letter| mac::push_decomposed(letter, out)).is_some(),
            None => letter.is_some_and(|letter| encoder.encode(letter, out)),
        };
        match (is_converted, if_undefined) {
            (true, _) => {}
            (false, Some(replacement)) => out.extend_from_slice(replacement),
            (false, None) => break Some((sym!("undefined_conversion"), len, letter.map(u32::from).into())),
        }
        *offset += len;
    }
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

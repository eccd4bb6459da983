//! Strings written as literals.

use crate::encoding::codes;
use crate::text::Text;
use crate::text::escapes::{display_encoding, is_printable, push_byte_escapes, push_code_escape};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING)
        .method("inspect", 0, |vm, call| Ok(inspect(vm, call.string(vm)?).into()))
        .method("dump", 0, dump);
}

fn short_escape(code: u32, next: Option<u32>) -> Option<u8> {
    Some(match u8::try_from(code).ok()? {
        quoted @ (b'"' | b'\\') => quoted,
        b'#' if next.is_some_and(|next| b"{$@".map(u32::from).contains(&next)) => b'#',
        control @ 7..=13 => b"abtnvfr"[usize::from(control - 7)],
        0x1b => b'e',
        _ => return None,
    })
}

/// Quotes `text`, leaving the valid characters that are not printable ASCII to `other`.
fn quoted(text: Text, other: impl Fn(&mut Vec<u8>, u32, &[u8])) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.bytes.len() + 2);
    out.push(b'"');
    let character_at = |offset: usize| text.bytes.get(offset..text.step(offset));
    let mut offset = 0;
    loop {
        let is_plain = |byte: &&u8| matches!(byte, b' ' | b'!' | b'$'..=b'[' | b']'..=b'~');
        let plain = if text.encoding.is_ascii_compatible() {
            text.bytes[offset..].iter().take_while(is_plain).count()
        } else {
            0
        };
        if plain > 0 {
            out.extend_from_slice(&text.bytes[offset..offset + plain]);
            offset += plain;
        }
        let Some(character) = character_at(offset) else { break };
        offset += character.len();
        let code = text.code(character);
        let next = if code == Some(b'#'.into()) { character_at(offset).and_then(|next| text.code(next)) } else { None };
        match (code, code.and_then(|code| short_escape(code, next))) {
            (_, Some(escape)) => out.extend([b'\\', escape]),
            (Some(code @ 0x20..0x7f), _) => out.push(code as u8),
            (Some(code), _) => other(&mut out, code, character),
            (None, _) => push_byte_escapes(&mut out, character),
        }
    }
    out.push(b'"');
    out
}

pub fn inspect(vm: &Vm, string: Str) -> Str {
    let (text, display) = (Text::of(vm, string), display_encoding(vm));
    if codes::is_dummy(text.encoding) {
        let mut out = vec![b'"'];
        for byte in text.bytes.chunks(1) {
            match short_escape(byte[0].into(), None).filter(|_| byte[0].is_ascii_control()) {
                Some(escape) => out.extend([b'\\', escape]),
                None => push_byte_escapes(&mut out, byte),
            }
        }
        out.push(b'"');
        return vm.string_from_vec(out, display);
    }
    let out = quoted(text, |out, code, character| {
        if text.encoding == display && is_printable(display, code) {
            out.extend_from_slice(character);
        } else {
            push_code_escape(out, code, codes::is_unicode(text.encoding));
        }
    });
    vm.string_from_vec(out, display)
}

fn dump(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    let encoding = string.encoding();
    let seen_as = if encoding == Encoding::UTF_8 { encoding } else { Encoding::BINARY };
    let mut out = quoted(Text::unchecked(string.bytes(vm), seen_as), |out, code, _| {
        push_code_escape(out, code, seen_as == Encoding::UTF_8 && code > 0x7f);
    });
    if encoding.is_ascii_compatible() {
        return Ok(vm.string_from_vec(out, encoding).into());
    }
    out.extend(format!(".dup.force_encoding(\"{}\")", encoding.name()).bytes());
    Ok(vm.string_from_vec(out, Encoding::BINARY).into())
}

//! Strings written as literals.

use super::text::Text;
use crate::encoding::{self, codes};
use ferroni::encodings::utf8::ONIG_ENCODING_UTF8;
use ferroni::oniguruma::ONIGENC_CTYPE_PRINT;
use ferroni::regenc::Encoding as _;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING)
        .method("inspect", 0, |vm, call| Ok(inspect(vm, call.string(vm)?).into()))
        .method("dump", 0, dump);
}

/// The encoding that `inspect` writes in.
pub fn display_encoding(vm: &Vm) -> Encoding {
    let encoding = encoding::default_internal(vm).unwrap_or_else(|| encoding::default_external(vm));
    if encoding.is_ascii_compatible() { encoding } else { Encoding::US_ASCII }
}

pub fn is_printable(encoding: Encoding, code: u32) -> bool {
    match code {
        0..0x80 => (0x20..0x7f).contains(&code),
        _ if codes::is_unicode(encoding) => code != 0x85 && ONIG_ENCODING_UTF8.is_code_ctype(code, ONIGENC_CTYPE_PRINT),
        _ => code >= 0xa0 && encoding != Encoding::BINARY,
    }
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

pub fn push_byte_escapes(out: &mut Vec<u8>, bytes: &[u8]) {
    bytes.iter().for_each(|byte| out.extend(format!("\\x{byte:02X}").bytes()));
}

pub fn push_code_escape(out: &mut Vec<u8>, code: u32, is_unicode: bool) {
    let escape = match (is_unicode, code) {
        (true, 0x10000..) => format!("\\u{{{code:X}}}"),
        (true, _) => format!("\\u{code:04X}"),
        (false, 0x100..) => format!("\\x{{{code:X}}}"),
        (false, _) => format!("\\x{code:02X}"),
    };
    out.extend(escape.bytes());
}

/// Quotes `text`, leaving the valid characters that are not printable ASCII to `other`.
fn quoted(text: Text, other: impl Fn(&mut Vec<u8>, u32, &[u8])) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.bytes.len() + 2);
    out.push(b'"');
    let mut chars = text.chars().map(|character| (text.code(character), character)).peekable();
    while let Some((code, character)) = chars.next() {
        let next = chars.peek().and_then(|next| next.0);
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

/// What an `inspect` method gave, with escapes for all that the display encoding cannot show.
pub fn displayable(vm: &Vm, string: Str) -> Str {
    if string.is_ascii() || string.encoding() == display_encoding(vm) {
        return string;
    }
    let (text, mut out) = (Text::of(vm, string), Vec::new());
    for character in text.chars() {
        match text.code(character) {
            Some(code @ 0x20..0x7f) => out.push(code as u8),
            Some(code) => push_code_escape(&mut out, code, codes::is_unicode(text.encoding)),
            None => push_byte_escapes(&mut out, character),
        }
    }
    vm.string_from_vec(out, Encoding::US_ASCII)
}

pub fn inspect(vm: &Vm, string: Str) -> Str {
    let (text, display) = (Text::of(vm, string), display_encoding(vm));
    if codes::is_dummy(text.encoding) {
        let mut out = vec![b'"'];
        push_byte_escapes(&mut out, text.bytes);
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

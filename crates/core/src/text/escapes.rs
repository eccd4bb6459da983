//! What can be shown as it is, and the escapes for the rest.

use super::Text;
use crate::encoding::{self, codes};
use ferroni::encodings::utf8::ONIG_ENCODING_UTF8;
use ferroni::oniguruma::ONIGENC_CTYPE_PRINT;
use ferroni::regenc::Encoding as _;
use rutile_vm::prelude::*;

/// The encoding that `inspect` writes in.
pub fn display_encoding(vm: &Vm) -> Encoding {
    let encoding = encoding::default_internal(vm).unwrap_or_else(|| encoding::default_external(vm));
    if encoding.is_ascii_compatible() { encoding } else { Encoding::US_ASCII }
}

pub fn is_printable(encoding: Encoding, code: u32) -> bool {
    match code {
        0..0x80 => (0x20..0x7f).contains(&code),
        // Latin, Cyrillic, kana, Han and Hangul need no search.
        0xa0..0x378 | 0x400..0x530 | 0x3041..0x3097 | 0x30a0..0x3100 | 0x4e00..0xa000 | 0xac00..0xd7a4
            if encoding == Encoding::UTF_8 =>
        {
            true
        }
        _ if codes::is_unicode(encoding) => code != 0x85 && ONIG_ENCODING_UTF8.is_code_ctype(code, ONIGENC_CTYPE_PRINT),
        _ => code >= 0xa0 && encoding != Encoding::BINARY,
    }
}

pub fn push_byte_escapes(out: &mut Vec<u8>, bytes: &[u8]) {
    bytes.iter().for_each(|&byte| push_code_escape(out, byte.into(), false));
}

pub fn push_code_escape(out: &mut Vec<u8>, code: u32, is_unicode: bool) {
    let (letter, width) = if is_unicode { (b'u', 4) } else { (b'x', 2) };
    let digits = (code.max(1).ilog2() / 4 + 1).max(width);
    out.extend([b'\\', letter]);
    out.extend((digits > width).then_some(b'{'));
    out.extend((0..digits).rev().map(|place| b"0123456789ABCDEF"[(code >> (4 * place) & 15) as usize]));
    out.extend((digits > width).then_some(b'}'));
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

//! Percent-encoding, and the reading of HTML's character references.

use rutile_core::encoding::to_encoding;
use rutile_vm::prelude::*;

pub fn define(vm: &mut Vm, _: &Call) -> Result {
    Boot { vm }
        .primitive("cgi_percent_encode", Frameless(2), percent_encode)
        .primitive("cgi_percent_decode", 3, percent_decode)
        .primitive("cgi_read_references", Frameless(1), read_references);
    Ok(Value::NIL)
}

/// `(text, is_form)`. A form has `+` for a space.
fn percent_encode(vm: &mut Vm, call: &Call) -> Result {
    let (text, is_form) = (vm.to_str(call[0])?, call[1].is_truthy());
    vm.check_size(3 * text.len())?;
    let mut out = Vec::with_capacity(text.len() * 3 / 2);
    for &byte in text.bytes(vm) {
        let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value & 15)];
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'.' | b'_' | b'~' => out.push(byte),
            b' ' if is_form => out.push(b'+'),
            _ => out.extend_from_slice(&[b'%', digit(byte >> 4), digit(byte)]),
        }
    }
    Ok(vm.string_from_vec(out, text.encoding()).into())
}

/// `(text, is_form, encoding)`. What is not valid in that encoding keeps the text's.
fn percent_decode(vm: &mut Vm, call: &Call) -> Result {
    let (text, is_form, encoding) = (vm.to_str(call[0])?, call[1].is_truthy(), to_encoding(vm, call[2])?);
    let (mut out, mut rest) = (Vec::with_capacity(text.len()), text.bytes(vm));
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    loop {
        let plain;
        (plain, rest) = rest.split_at(memchr::memchr2(b'%', b'+', rest).unwrap_or(rest.len()));
        out.extend_from_slice(plain);
        let byte;
        (byte, rest) = match rest {
            [b'%', high, low, after @ ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                ((high << 4 | low) as u8, after)
            }
            [b'+', after @ ..] if is_form => (b' ', after),
            [byte, after @ ..] => (*byte, after),
            [] => break,
        };
        out.push(byte);
    }
    let decoded = vm.string_from_vec(out, encoding);
    if encoding != text.encoding() && decoded.validity() == Validity::Broken {
        decoded.set_encoding(vm, text.encoding())?;
    }
    Ok(decoded.into())
}

/// The code that the text after an ampersand refers to, and what follows the semicolon.
fn reference(text: &[u8]) -> Option<(u32, &[u8])> {
    const NAMES: [(&[u8], u8); 5] =
        [(b"amp;", b'&'), (b"lt;", b'<'), (b"gt;", b'>'), (b"quot;", b'"'), (b"apos;", b'\'')];
    let (radix, digits) = match text {
        [b'#', b'x' | b'X', digits @ ..] => (16, digits),
        [b'#', digits @ ..] => (10, digits),
        _ => return NAMES.iter().find_map(|&(name, code)| Some((code.into(), text.strip_prefix(name)?))),
    };
    let (digits, rest) = digits.split_at(digits.iter().take_while(|&&byte| char::from(byte).is_digit(radix)).count());
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok().zip(rest.strip_prefix(b";"))
}

/// A reference to what the encoding may lack is left as it is.
fn read_references(vm: &mut Vm, call: &Call) -> Result {
    let text = vm.to_str(call[0])?;
    let limit = match text.encoding().name() {
        "UTF-8" => 0x10ffff,
        "ISO-8859-1" => 0x100,
        _ => 0x80,
    };
    let (mut out, mut rest) = (Vec::with_capacity(text.len()), text.bytes(vm));
    while let Some(at) = memchr::memchr(b'&', rest) {
        out.extend_from_slice(&rest[..at]);
        let found = reference(&rest[at + 1..]).filter(|&(code, _)| code < limit);
        let (code, after) = found.unwrap_or((b'&'.into(), &rest[at + 1..]));
        match char::from_u32(code) {
            _ if limit <= 0x100 => out.push(code as u8),
            Some(letter) => out.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()),
            // CRuby writes a surrogate as if it were a letter.
            None => out.extend([0xed, 0x80 | (code >> 6 & 0x3f) as u8, 0x80 | (code & 0x3f) as u8]),
        }
        rest = after;
    }
    out.extend_from_slice(rest);
    Ok(vm.string_from_vec(out, text.encoding()).into())
}

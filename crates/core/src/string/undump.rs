//! The inverse of `String#dump`.

use crate::text::is_space;
use rutile_vm::prelude::*;

const MALFORMED: &str = r#"invalid dumped string; not wrapped with '"' nor '"...".force_encoding("...")' form"#;
const BAD_UNICODE: &str = "invalid Unicode escape";

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING).method("undump", 0, |vm, call| {
        let dump = call.string(vm)?;
        if !dump.encoding().is_ascii_compatible() {
            let message = format!("ASCII incompatible encoding: {}", dump.encoding().name());
            return Err(vm.error(ClassId::COMPATIBILITY_ERROR, message));
        }
        let (bytes, encoding) = undump(dump.bytes(vm), dump.encoding()).map_err(|problem| vm.runtime_error(problem))?;
        Ok(vm.string_from_vec(bytes, encoding).into())
    });
}

type Parsed<T> = std::result::Result<T, &'static str>;

fn undump(dump: &[u8], own_encoding: Encoding) -> Parsed<(Vec<u8>, Encoding)> {
    let mut rest = match dump {
        _ if !dump.is_ascii() => return Err("non-ASCII character detected"),
        _ if dump.contains(&0) => return Err("string contains null byte"),
        [b'"', rest @ ..] if !rest.is_empty() => rest,
        _ => return Err(MALFORMED),
    };
    let (mut out, mut has_unicode, mut has_binary) = (Vec::with_capacity(dump.len()), false, false);
    let suffix = loop {
        let (byte, after) = match rest {
            [] => return Err("unterminated dumped string"),
            [b'\\'] => return Err("invalid escape"),
            [b'"', suffix @ ..] => break suffix,
            [b'\\', b'u', after @ ..] => {
                (rest, has_unicode) = (push_code_points(after, &mut out)?, true);
                continue;
            }
            [b'\\', b'x', after @ ..] => {
                let (byte, after) = hexadecimal(after, 2, 2).ok_or("invalid hex escape")?;
                has_binary |= byte > 0x7f;
                (byte as u8, after)
            }
            [b'\\', quoted @ (b'\\' | b'"' | b'#'), after @ ..] => (*quoted, after),
            [b'\\', b'e', after @ ..] => (0x1b, after),
            [b'\\', letter, after @ ..] if let Some(index) = b"abtnvfr".iter().position(|known| known == letter) => {
                (7 + index as u8, after)
            }
            [byte, after @ ..] => (*byte, after),
        };
        out.push(byte);
        rest = after;
    };
    let encoding = match suffix {
        _ if has_unicode && has_binary => return Err("hex escape and Unicode escape are mixed"),
        [] if has_unicode => Encoding::UTF_8,
        [] => own_encoding,
        _ => {
            let call = suffix.strip_prefix(b".dup").unwrap_or(suffix).strip_prefix(b".force_encoding(\"");
            let name = call.and_then(|call| call.strip_suffix(b"\")")).filter(|name| !name.contains(&b'"'));
            let name = name.ok_or(MALFORMED)?;
            if has_unicode {
                return Err("dumped string contained Unicode escape but used force_encoding");
            }
            Encoding::find(name).ok_or("dumped string has unknown encoding name")?
        }
    };
    Ok((out, encoding))
}

/// The number that from `least` to `most` digits spell, and the rest.
fn hexadecimal(text: &[u8], least: usize, most: usize) -> Option<(u32, &[u8])> {
    let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(16));
    let (count, number) = digits.fold((0, 0), |(count, number), digit| (count + 1, number << 4 | digit));
    (count >= least).then(|| (number, &text[count..]))
}

fn push_code_point(code: u32, out: &mut Vec<u8>) -> Parsed<()> {
    let problem = if code > 0x10ffff { "invalid Unicode codepoint (too large)" } else { "invalid Unicode codepoint" };
    out.extend_from_slice(char::from_u32(code).ok_or(problem)?.encode_utf8(&mut [0; 4]).as_bytes());
    Ok(())
}

/// Reads what follows `\u`, and gives the rest.
fn push_code_points<'a>(text: &'a [u8], out: &mut Vec<u8>) -> Parsed<&'a [u8]> {
    let Some(mut rest) = text.strip_prefix(b"{") else {
        let (code, rest) = hexadecimal(text, 4, 4).ok_or(BAD_UNICODE)?;
        return push_code_point(code, out).map(|()| rest);
    };
    loop {
        rest = match rest {
            [] => return Err("unterminated Unicode escape"),
            [b'}', after @ ..] => return Ok(after),
            [space, after @ ..] if is_space(*space) => after,
            _ => {
                let code = hexadecimal(rest, 1, 7).filter(|(_, after)| rest.len() - after.len() <= 6);
                let (code, after) = code.ok_or(BAD_UNICODE)?;
                push_code_point(code, out).map(|()| after)?
            }
        };
    }
}

//! HTML escaping, which `cgi/escape` shares.

use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("html_escape", Frameless(1), escape);
}

const NEEDS_ESCAPE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 256 {
        table[byte] = entity(byte as u8).is_some();
        byte += 1;
    }
    table
};

const fn entity(byte: u8) -> Option<&'static [u8]> {
    match byte {
        b'&' => Some(b"&amp;"),
        b'<' => Some(b"&lt;"),
        b'>' => Some(b"&gt;"),
        b'"' => Some(b"&quot;"),
        b'\'' => Some(b"&#39;"),
        _ => None,
    }
}

/// Gives nil if there is nothing to escape, and false if the encoding is not ASCII-compatible.
fn escape(vm: &mut Vm, call: &Call) -> Result {
    let text = vm.to_str(call[0])?;
    if !text.encoding().is_ascii_compatible() {
        return Ok(Value::FALSE);
    }
    let bytes = text.bytes(vm);
    let next = |bytes: &[u8]| bytes.iter().position(|&byte| NEEDS_ESCAPE[usize::from(byte)]);
    let Some(mut at) = next(bytes) else { return Ok(Value::NIL) };
    let (mut escaped, mut rest) = (Vec::with_capacity(bytes.len() + bytes.len() / 4 + 32), bytes);
    while let Some(entity) = rest.get(at).copied().and_then(entity) {
        escaped.extend_from_slice(&rest[..at]);
        escaped.extend_from_slice(entity);
        rest = &rest[at + 1..];
        at = next(rest).unwrap_or(rest.len());
    }
    escaped.extend_from_slice(rest);
    Ok(vm.string_from_vec(escaped, text.encoding()).into())
}

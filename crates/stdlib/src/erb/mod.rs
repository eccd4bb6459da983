//! HTML escaping, which `cgi/escape` shares.

use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("html_escape", 1, escape);
}

fn entity(byte: u8) -> Option<&'static [u8]> {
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
    if bytes.iter().all(|&byte| entity(byte).is_none()) {
        return Ok(Value::NIL);
    }
    let mut escaped = Vec::with_capacity(bytes.len() + 32);
    for &byte in bytes {
        match entity(byte) {
            Some(entity) => escaped.extend_from_slice(entity),
            None => escaped.push(byte),
        }
    }
    Ok(vm.string_from_vec(escaped, text.encoding()).into())
}

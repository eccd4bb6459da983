//! The methods that come in pairs, `strip` and `strip!`: each is written once, as an edit.

use rutile_vm::prelude::*;

pub enum Edit {
    Unchanged,
    Keep(std::ops::Range<usize>),
    Rewrite(Vec<u8>, Encoding),
}

impl Edit {
    pub fn rewrite_if_changed(vm: &Vm, string: Str, bytes: Vec<u8>) -> Self {
        if bytes == string.bytes(vm) { Self::Unchanged } else { Self::Rewrite(bytes, string.encoding()) }
    }
}

#[inline]
pub fn copied(vm: &mut Vm, call: &Call, edit: impl FnOnce(&mut Vm, Str, &Call) -> Result<Edit>) -> Result {
    let string = call.string(vm)?;
    Ok(match edit(vm, string, call)? {
        Edit::Unchanged => string.dup(vm),
        Edit::Keep(span) => string.slice(vm, span),
        Edit::Rewrite(bytes, encoding) => vm.string_from_vec(bytes, encoding),
    }
    .into())
}

/// Gives nil if nothing changed.
#[inline]
pub fn in_place(vm: &mut Vm, call: &Call, edit: impl FnOnce(&mut Vm, Str, &Call) -> Result<Edit>) -> Result {
    let string = call.string(vm)?;
    vm.check_frozen(call.this)?;
    match edit(vm, string, call)? {
        Edit::Unchanged => return Ok(Value::NIL),
        Edit::Keep(span) if span.len() == string.len() => return Ok(Value::NIL),
        Edit::Keep(span) => string.keep_range(vm, span)?,
        Edit::Rewrite(bytes, encoding) => {
            string.set_bytes(vm, bytes)?;
            string.set_encoding(vm, encoding)?;
        }
    }
    Ok(call.this)
}

/// Replaces a span of bytes with another string.
pub fn splice(vm: &mut Vm, string: Str, span: std::ops::Range<usize>, replacement: Str) -> Result<()> {
    const SHORT: usize = 64;
    let encoding = vm.compatible_encoding(string, replacement)?;
    vm.check_frozen(string.value())?;
    // The cheap cases also keep what is known of the string's validity, which spares a scan of all of it.
    if replacement.len() == span.len() && span.len() <= SHORT {
        for (index, offset) in span.enumerate() {
            let byte = replacement.bytes(vm)[index];
            string.set_byte(vm, offset, byte)?;
        }
    } else if replacement.is_empty() && span.start == 0 {
        string.keep_range(vm, span.end..string.len())?;
    } else if replacement.is_empty() && span.end == string.len() {
        string.keep_range(vm, 0..span.start)?;
    } else {
        let inserted = replacement.bytes(vm).to_vec();
        string.modify(vm, |bytes| drop(bytes.splice(span, inserted)))?;
    }
    if encoding != string.encoding() {
        string.set_encoding(vm, encoding)?;
    }
    Ok(())
}

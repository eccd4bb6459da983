//! Justifying a string within a width.

use crate::encoding::codes::ascii_in;
use crate::text::Text;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING)
        .method("ljust", 1..=2, |vm, call| justify(vm, call, |_| 0))
        .method("rjust", 1..=2, |vm, call| justify(vm, call, |missing| missing))
        .method("center", 1..=2, |vm, call| justify(vm, call, |missing| missing / 2));
}

fn justify(vm: &mut Vm, call: &Call, left_share: fn(usize) -> usize) -> Result {
    let (string, width) = (call.string(vm)?, vm.to_int(call[0])?);
    let padding = match call.get(1) {
        Some(padding) => vm.to_str(padding)?,
        None => vm.new_string(&ascii_in(string.encoding(), b" "), string.encoding()),
    };
    let encoding = vm.compatible_encoding(string, padding)?;
    if padding.is_empty() {
        return Err(vm.argument_error("zero width padding"));
    }
    let missing = (width.max(0) as usize).saturating_sub(Text::of(vm, string).char_count());
    if missing == 0 {
        return Ok(string.dup(vm).into());
    }
    let padding = Text::of(vm, padding);
    let size = (missing / padding.char_count()).saturating_mul(padding.bytes.len()).saturating_add(string.len());
    if size >= i64::MAX as usize {
        return Err(vm.argument_error("argument too big"));
    }
    vm.check_size(size)?;
    let mut bytes = Vec::with_capacity(size);
    let pad = |bytes: &mut Vec<u8>, count: usize| {
        let chars = padding.char_count();
        let (start, end) = (bytes.len(), bytes.len() + count / chars * padding.bytes.len());
        bytes.extend_from_slice(&padding.bytes[..padding.bytes.len().min(end - start)]);
        while bytes.len() < end {
            bytes.extend_from_within(start..bytes.len().min(start + end - bytes.len()));
        }
        bytes.extend(padding.chars().take(count % chars).flatten());
    };
    pad(&mut bytes, left_share(missing));
    bytes.extend_from_slice(string.bytes(vm));
    pad(&mut bytes, missing - left_share(missing));
    Ok(vm.string_from_vec(bytes, encoding).into())
}

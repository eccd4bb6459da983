//! Strings as bytes.

use super::edit::splice;
use crate::text::positions::{Bounds, check_boundary, index_out_of_string, range_out_of_range, resolve};
use rutile_vm::prelude::*;
use std::ops::Range as Span;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING)
        .method("bytesize", 0, |vm, call| Ok(call.string(vm)?.len().into()))
        .method("b", Frameless(0), binary_copy)
        .method("getbyte", Frameless(1), getbyte)
        .method("setbyte", Frameless(2), setbyte)
        .method("bytes", Frameless(0), bytes)
        .method("byteslice", Frameless(1..=2), byteslice)
        .method("bytesplice", 0.., bytesplice)
        .method("append_as_bytes", 0.., append_as_bytes)
        .method("sum", 0..=1, sum);
}

fn binary_copy(vm: &mut Vm, call: &Call) -> Result {
    let copy = call.string(vm)?.dup(vm);
    copy.set_encoding(vm, Encoding::BINARY)?;
    Ok(copy.into())
}

fn getbyte(vm: &mut Vm, call: &Call) -> Result {
    let index = vm.to_int(call[0])?;
    let bytes = call.string(vm)?.bytes(vm);
    Ok(resolve(index, bytes.len()).and_then(|index| bytes.get(index).copied()).into())
}

/// The lowest byte of an Integer of any size.
pub fn low_byte(vm: &mut Vm, value: Value) -> Result<u8> {
    let integer = vm.to_integer(value)?;
    Ok(match vm.as_big(integer) {
        Some(big) => big.to_signed_bytes_le()[0],
        None => integer.as_int().unwrap_or_default() as u8,
    })
}

fn setbyte(vm: &mut Vm, call: &Call) -> Result {
    let (string, index, byte) = (call.string(vm)?, vm.to_int(call[0])?, low_byte(vm, call[1])?);
    let offset = resolve(index, string.len()).filter(|&offset| offset < string.len());
    let offset = offset.ok_or_else(|| index_out_of_string(vm, index))?;
    string.set_byte(vm, offset, byte)?;
    Ok(call[1])
}

fn bytes(vm: &mut Vm, call: &Call) -> Result {
    if call.block.is_some() {
        return vm.tail_call(Value::PRIMITIVE, sym!("string_each_byte"), &[call.this], call.block);
    }
    vm.check_size(call.string(vm)?.len() * size_of::<Value>())?;
    let bytes: Vec<Value> = call.string(vm)?.bytes(vm).iter().map(|&byte| byte.into()).collect();
    Ok(vm.array(&bytes).into())
}

fn span_from(start: i64, count: i64, len: usize) -> Option<Span<usize>> {
    let start = resolve(start, len)?;
    Some(start..start + usize::try_from(count).ok()?.min(len - start))
}

fn byteslice(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    let span = match (call.get(1), call[0].as_range()) {
        (Some(count), _) => span_from(vm.to_int(call[0])?, vm.to_int(count)?, string.len()),
        (None, Some(range)) => Bounds::of(vm, range)?.within(string.len()),
        (None, None) => span_from(vm.to_int(call[0])?, 1, string.len()).filter(|span| !span.is_empty()),
    };
    Ok(span.map(|span| string.slice(vm, span)).into())
}

/// The bytes of `string` named by a Range, or by an index and a length.
fn splice_span(vm: &mut Vm, string: Str, arguments: &[Value]) -> Result<Span<usize>> {
    let span = if let &[start, count] = arguments {
        let (start, count) = (vm.to_int(start)?, vm.to_int(count)?);
        if count < 0 {
            return Err(vm.index_error(format!("negative length {count}")));
        }
        span_from(start, count, string.len()).ok_or_else(|| index_out_of_string(vm, start))?
    } else {
        let Some(range) = arguments[0].as_range() else {
            let found = vm.class_name_of(arguments[0]);
            return Err(vm.type_error(format!("wrong argument type {found} (expected Range)")));
        };
        Bounds::of(vm, range)?.within(string.len()).ok_or_else(|| range_out_of_range(vm, arguments[0]))?
    };
    check_boundary(vm, string, span.start)?;
    check_boundary(vm, string, span.end)?;
    Ok(span)
}

fn bytesplice(vm: &mut Vm, call: &Call) -> Result {
    let (string, arguments) = (call.string(vm)?, call.args());
    let target_len = match arguments.len() {
        2 => 1,
        3 if !arguments[0].is_integer() => 1,
        3 | 5 => 2,
        given => {
            return Err(vm.argument_error(format!("wrong number of arguments (given {given}, expected 2, 3, or 5)")));
        }
    };
    let span = splice_span(vm, string, &arguments[..target_len])?;
    let mut replacement = vm.to_str(arguments[target_len])?;
    if arguments.len() > target_len + 1 {
        let part = splice_span(vm, replacement, &arguments[target_len + 1..])?;
        replacement = replacement.slice(vm, part);
    }
    if span.end > string.len() {
        return Err(index_out_of_string(vm, span.end as i64));
    }
    splice(vm, string, span, replacement)?;
    Ok(call.this)
}

fn append_as_bytes(vm: &mut Vm, call: &Call) -> Result {
    let mut bytes = Vec::new();
    for &addition in call.args() {
        match addition.as_string() {
            Some(string) => bytes.extend_from_slice(string.bytes(vm)),
            None if addition.is_integer() => bytes.push(low_byte(vm, addition)?),
            None => {
                let found = vm.class_name_of(addition);
                return Err(vm.type_error(format!("wrong argument type {found} (expected String or Integer)")));
            }
        }
    }
    call.string(vm)?.push_bytes(vm, &bytes)?;
    Ok(call.this)
}

fn sum(vm: &mut Vm, call: &Call) -> Result {
    let bits = call.get(0).map_or(Ok(16), |bits| vm.to_int(bits))?;
    let total: u64 = call.string(vm)?.bytes(vm).iter().map(|&byte| u64::from(byte)).sum();
    Ok(vm.uint(if (1..64).contains(&bits) { total & ((1 << bits) - 1) } else { total }))
}

//! The half of the prism gem that CRuby has in C, on the parser that the compiler uses.

mod raw;
mod reader;
mod tree;

use crate::native::binary;
use corosensei::stack::DefaultStack;
use reader::Reader;
use rutile_core::system::{bytes, int, items, list};
use rutile_vm::prelude::*;
use std::ffi::{CStr, CString};

/// The start of the only serialised form that `reader` and `schema.rb` know.
const HEADER: &[u8] = b"PRISM\x02\x01\x00\x00";
/// Prism recurses up to 10,000 levels. Pages that are never touched cost nothing.
const MAX_LEVELS: usize = 20_000;
const STACK_PER_LEVEL: usize = 24 << 10;
const STACK_BASE: usize = 1 << 20;

pub fn define(boot: &mut Boot) {
    boot.primitive("prism_parse", 11, parse).primitive("prism_tree", 5, tree::build).primitive(
        "prism_query",
        3,
        |vm, call| Ok(raw::query(int(call[0]), bytes(vm, call[1]), &c_text(vm, call[2]).unwrap_or_default()).into()),
    );
}

fn c_text(vm: &Vm, value: Value) -> Option<CString> {
    CString::new(value.as_string()?.bytes(vm)).ok()
}

fn options(vm: &Vm, call: &Call) -> raw::Options {
    let scope = |scope: Value| {
        let parts = items(vm, scope);
        let locals = parts.iter().skip(1).map(|&name| bytes(vm, name).to_vec()).collect();
        (locals, parts.first().map_or(0, |&bits| int(bits) as u8))
    };
    raw::Options {
        wants_tokens: call[1].is_truthy(),
        path: c_text(vm, call[2]),
        line: int(call[3]) as i32,
        encoding: c_text(vm, call[4]),
        is_encoding_locked: call[4] == Value::FALSE,
        version: bytes(vm, call[5]).to_vec(),
        command_line: int(call[6]) as u8,
        frozen_string_literal: call[7].present().map(Value::is_truthy),
        is_main: call[8].is_truthy(),
        is_partial: call[9].is_truthy(),
        scopes: items(vm, call[10]).into_iter().map(scope).collect(),
    }
}

/// Gives the fields of `Parse`, in `parse.rb`. Locations are packed.
fn parse(vm: &mut Vm, call: &Call) -> Result {
    let (source, options) = (bytes(vm, call[0]), options(vm, call));
    if source.len() >= 1 << 30 {
        return Err(vm.argument_error("source of 1 GiB or more"));
    }
    let stack = DefaultStack::new(STACK_BASE + (2 * source.len()).min(MAX_LEVELS) * STACK_PER_LEVEL)
        .map_err(|_| vm.error(ClassId::NO_MEMORY_ERROR, "failed to allocate memory"))?;
    let parsed = corosensei::on_stack(stack, || raw::parse(source, &options));
    let mut reader = Reader { bytes: &parsed.serialized, position: 0 };
    if reader.take(HEADER.len()) != HEADER {
        return Err(vm.error(ClassId::NOT_IMPLEMENTED_ERROR, "unknown release of Prism's parser"));
    }
    let mut fields = metadata(vm, &mut reader, &parsed.diagnostics);
    let tokens = parsed.tokens.iter().map(|token| {
        list(vm, [name(token.kind), vm.uint((token.start as u64) << 32 | token.length as u64), token.state.into()])
    });
    fields.extend([list(vm, tokens), binary(vm, &parsed.serialized), reader.position.into()]);
    Ok(vm.array(&fields).into())
}

fn name(name: &CStr) -> Value {
    Sym::new(&name.to_string_lossy()).into()
}

fn metadata(vm: &Vm, reader: &mut Reader, names: &[&CStr]) -> Vec<Value> {
    let each = |reader: &mut Reader, read: &mut dyn FnMut(&mut Reader) -> Value| {
        list(vm, (0..reader.number()).map(|_| read(reader)))
    };
    let location = |reader: &mut Reader| vm.uint(reader.location());
    let encoding = binary(vm, reader.text());
    // The first line, which the caller chose, and a checksum.
    (_, _) = (reader.number(), reader.take(8));
    let offsets = each(reader, &mut |reader| reader.number().into());
    let comments = each(reader, &mut |reader| list(vm, [u32::from(reader.byte()).into(), location(reader)]));
    // No comments are attached to nodes.
    reader.number();
    let magic_comments = each(reader, &mut |reader| list(vm, [location(reader), location(reader)]));
    let data = (reader.byte() != 0).then(|| location(reader)).into();
    let mut names = names.iter();
    let mut diagnostic = |reader: &mut Reader| {
        reader.number();
        let kind = names.next().map(|&kind| name(kind)).into();
        list(vm, [kind, binary(vm, reader.text()), location(reader), u32::from(reader.byte()).into()])
    };
    let (errors, warnings) = (each(reader, &mut diagnostic), each(reader, &mut diagnostic));
    // Whether more text could mend the errors.
    reader.byte();
    vec![encoding, offsets, comments, magic_comments, data, errors, warnings]
}

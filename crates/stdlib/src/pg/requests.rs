//! The messages that the client sends.

use crate::database::with_link;
use bytes::BytesMut;
use postgres_protocol::IsNull;
use postgres_protocol::message::frontend;
use rutile_core::system::{bytes, int, items};
use rutile_vm::prelude::*;
use std::io;

/// `(link, kind, *arguments)`. A request that cannot be encoded raises, and none of it is queued.
pub fn queue(vm: &mut Vm, call: &Call) -> Result {
    let mut request = BytesMut::with_capacity(128);
    let kind = vm.to_sym(call[1])?.to_string();
    encode(vm, &kind, &call.args()[2..], &mut request).map_err(|error| vm.argument_error(error.to_string()))?;
    let starts_query = ["query", "sync"].contains(&&*kind);
    with_link(vm, call[0], |link| {
        link.wire()?.outbox.unsplit(request);
        link.is_busy |= starts_query;
        Ok(Value::NIL)
    })
}

fn text(vm: &Vm, value: Value) -> io::Result<&str> {
    let text = str::from_utf8(bytes(vm, value)).map_err(|_| io::Error::other("invalid byte sequence in UTF-8"))?;
    if text.contains('\0') { Err(io::Error::other("string contains null byte")) } else { Ok(text) }
}

fn encode(vm: &Vm, kind: &str, arguments: &[Value], out: &mut BytesMut) -> io::Result<()> {
    let parse = |name, sql, types, out: &mut BytesMut| {
        frontend::parse(name, text(vm, sql)?, items(vm, types).into_iter().map(|oid| int(oid) as u32), out)
    };
    match (kind, arguments) {
        ("query", &[sql]) => frontend::query(text(vm, sql)?, out)?,
        ("query_with", &[sql, types, formats, values, result_format]) => {
            parse("", sql, types, out)?;
            execute(vm, "", [formats, values, result_format], out)?;
        }
        ("prepare", &[name, sql, types]) => parse(text(vm, name)?, sql, types, out)?,
        ("execute", &[name, _types, formats, values, result_format]) => {
            execute(vm, text(vm, name)?, [formats, values, result_format], out)?;
        }
        ("describe", &[variant, name]) => frontend::describe(int(variant) as u8, text(vm, name)?, out)?,
        ("close", &[variant, name]) => frontend::close(int(variant) as u8, text(vm, name)?, out)?,
        _ => return encode_aside(vm, kind, arguments, out),
    }
    Ok(())
}

fn encode_aside(vm: &Vm, kind: &str, arguments: &[Value], out: &mut BytesMut) -> io::Result<()> {
    match (kind, arguments) {
        ("sync", []) => frontend::sync(out),
        ("flush", []) => frontend::flush(out),
        ("tls", []) => frontend::ssl_request(out),
        ("startup", settings) => {
            let texts = settings.iter().map(|&setting| text(vm, setting)).collect::<io::Result<Vec<_>>>()?;
            frontend::startup_message(texts.chunks_exact(2).map(|pair| (pair[0], pair[1])), out)?;
        }
        ("password", &[password]) => frontend::password_message(bytes(vm, password), out)?,
        ("sasl_start", &[mechanism, data]) => {
            frontend::sasl_initial_response(text(vm, mechanism)?, bytes(vm, data), out)?
        }
        ("sasl", &[data]) => frontend::sasl_response(bytes(vm, data), out)?,
        ("copy_data", &[data]) => frontend::CopyData::new(bytes(vm, data))?.write(out),
        ("copy_done", []) => frontend::copy_done(out),
        ("copy_fail", &[reason]) => frontend::copy_fail(text(vm, reason)?, out)?,
        ("cancel", &[process_id, secret]) => frontend::cancel_request(int(process_id) as i32, int(secret) as i32, out),
        ("terminate", []) => frontend::terminate(out),
        _ => return Err(io::Error::other("unknown request")),
    }
    Ok(())
}

fn execute(
    vm: &Vm,
    statement: &str,
    [formats, values, result_format]: [Value; 3],
    out: &mut BytesMut,
) -> io::Result<()> {
    let formats = items(vm, formats).into_iter().map(|format| int(format) as i16);
    let write = |value: Value, out: &mut BytesMut| {
        out.extend_from_slice(bytes(vm, value));
        Ok(if value.is_nil() { IsNull::Yes } else { IsNull::No })
    };
    frontend::bind("", statement, formats, items(vm, values), write, [int(result_format) as i16], out)
        .map_err(|_| io::Error::other("too many or too large parameters"))?;
    frontend::describe(b'P', "", out)?;
    frontend::execute("", 0, out)
}

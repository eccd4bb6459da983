//! A response's head, and the framing of its body.

use super::request::{decimal, lists};
use bstr::ByteSlice;
use http::StatusCode;
use rutile_vm::prelude::*;
use std::io::Write;
use std::time::SystemTime;

/// What a response depends on, of the request that it answers.
#[derive(Clone, Copy, Default)]
pub struct Exchange {
    pub is_head: bool,
    pub is_1_1: bool,
    pub keeps_alive: bool,
}

/// How the client learns where a body ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    NoBody,
    /// After this many more bytes.
    Length(u64),
    Chunked,
    Close,
}

impl Ending {
    /// Appends a piece of the body to `output`. False if it is more than was promised.
    pub fn encode(&mut self, piece: &[u8], output: &mut Vec<u8>) -> bool {
        match self {
            Self::Length(left) if *left < piece.len() as u64 => return false,
            Self::Length(left) => *left -= piece.len() as u64,
            Self::Chunked if !piece.is_empty() => _ = write!(output, "{:x}\r\n", piece.len()),
            Self::Chunked | Self::NoBody => return true,
            Self::Close => {}
        }
        output.extend_from_slice(piece);
        if *self == Self::Chunked {
            output.extend_from_slice(b"\r\n");
        }
        true
    }
}

/// What the app's headers say of matters that the server decides.
#[derive(Default)]
struct Declared {
    length: Option<u64>,
    /// The app has applied a transfer coding itself.
    is_encoded: bool,
    closes: bool,
    has_date: bool,
}

pub fn wrong_length(vm: &Vm) -> Unwind {
    vm.argument_error("the response's body does not have the length that content-length gives")
}

/// Appends the head to `output`, and clears `keeps_alive` if the connection must close afterwards.
pub fn write_head(
    vm: &mut Vm,
    status: Value,
    headers: Hash,
    body_length: Option<u64>,
    exchange: &mut Exchange,
    output: &mut Vec<u8>,
) -> Result<Ending> {
    let code = status.as_int().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
    let Some(code) = code.filter(|code| !code.is_informational()) else {
        let status = vm.inspect(status)?;
        return Err(vm.argument_error(format!("a response's status must be an Integer in 200..999, not {status}")));
    };
    for part in ["HTTP/1.1 ", code.as_str(), " ", code.canonical_reason().unwrap_or(""), "\r\n"] {
        output.extend_from_slice(part.as_bytes());
    }
    let declared = write_fields(vm, headers, output)?;
    let ending = match declared.length.or(body_length) {
        _ if code == StatusCode::NO_CONTENT || code == StatusCode::NOT_MODIFIED => Ending::NoBody,
        _ if declared.is_encoded => Ending::Close,
        // An app may leave out the body for HEAD, which then says nothing of its length.
        Some(0) | None if exchange.is_head && declared.length.is_none() => Ending::NoBody,
        Some(length) if !exchange.is_head && body_length.is_some_and(|actual| actual != length) => {
            return Err(wrong_length(vm));
        }
        Some(length) => Ending::Length(length),
        None if exchange.is_1_1 => Ending::Chunked,
        None => Ending::Close,
    };
    match ending {
        Ending::Length(length) => _ = write!(output, "content-length: {length}\r\n"),
        Ending::Chunked => write_field(b"transfer-encoding", b"chunked", output),
        Ending::NoBody | Ending::Close => {}
    }
    if !declared.has_date {
        _ = write!(output, "date: {}\r\n", httpdate::HttpDate::from(SystemTime::now()));
    }
    exchange.keeps_alive &= !declared.closes && ending != Ending::Close;
    if !exchange.keeps_alive {
        write_field(b"connection", b"close", output);
    } else if !exchange.is_1_1 {
        write_field(b"connection", b"keep-alive", output);
    }
    output.extend_from_slice(b"\r\n");
    Ok(if exchange.is_head { Ending::NoBody } else { ending })
}

fn write_fields(vm: &mut Vm, headers: Hash, output: &mut Vec<u8>) -> Result<Declared> {
    let mut declared = Declared::default();
    for (name, values) in headers.entries(vm) {
        let name = vm.to_s(name)?;
        if values.is_nil() || name.bytes(vm).starts_with(b"rack.") {
            continue;
        }
        let several = values.as_array().map(|values| values.to_vec(vm));
        for &value in several.as_deref().unwrap_or(&[values]) {
            let value = vm.to_s(value)?;
            if !declared.write(name.bytes(vm), value.bytes(vm), output) {
                let name = vm.inspect(name.into())?;
                return Err(vm.argument_error(format!("the response header {name} has an invalid name or value")));
            }
        }
    }
    Ok(declared)
}

impl Declared {
    /// False for a field that may not be sent.
    fn write(&mut self, name: &[u8], value: &[u8], output: &mut Vec<u8>) -> bool {
        let is_named = |known: &str| name.eq_ignore_ascii_case(known.as_bytes());
        // Rack 2 joins cookies with line feeds.
        if is_named("set-cookie") && value.contains(&b'\n') {
            return value.split_str("\n").filter(|one| !one.is_empty()).all(|one| self.write(name, one, output));
        }
        let is_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_!#$%&'*+.^`|~".contains(byte);
        let is_control = |&byte: &u8| byte.is_ascii_control() && byte != b'\t';
        if name.is_empty() || !name.iter().all(is_token) || value.iter().any(is_control) {
            return false;
        }
        if is_named("content-length") {
            return decimal(value).is_some_and(|length| *self.length.get_or_insert(length) == length);
        }
        if is_named("connection") {
            self.closes |= lists(value, "close");
            return true;
        }
        self.is_encoded |= is_named("transfer-encoding");
        self.has_date |= is_named("date");
        write_field(name, value, output);
        true
    }
}

fn write_field(name: &[u8], value: &[u8], output: &mut Vec<u8>) {
    [name, b": ", value, b"\r\n"].into_iter().for_each(|part| output.extend_from_slice(part));
}

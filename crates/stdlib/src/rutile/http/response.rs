//! A response's head, and the framing of its body.

use super::body::Decoder;
use super::request::{Framing, decimal, lists};
use bstr::ByteSlice;
use http::StatusCode;
use rutile_vm::prelude::*;
use std::cell::RefCell;
use std::io::Write;
use std::time::{SystemTime, UNIX_EPOCH};

/// Room for most heads.
pub const USUAL_HEAD: usize = 768;

/// What a response depends on, of the request that it answers.
#[derive(Clone, Copy, Default)]
pub struct Exchange {
    pub is_head: bool,
    pub is_1_1: bool,
    pub keeps_alive: bool,
}

/// What is known of a body before it is sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Body {
    Length(u64),
    File(u64),
    Unknown,
    /// The app takes the connection over after the head.
    Raw,
}

/// How the client learns where a body ends.
#[derive(Default)]
pub enum Ending {
    #[default]
    NoBody,
    /// After this many more bytes.
    Length(u64),
    Chunked,
    Close,
    /// The same, for HTTP/1.0 when the app has made chunks. With the decoder goes what it has yet to use.
    Unchunked(Box<(Decoder, Vec<u8>)>),
}

impl Ending {
    /// Appends a piece of the body to `output`. False if it does not fit what was promised.
    pub fn encode(&mut self, piece: &[u8], output: &mut Vec<u8>) -> bool {
        match self {
            Self::Length(left) if *left < piece.len() as u64 => return false,
            Self::Length(left) => *left -= piece.len() as u64,
            Self::Chunked if !piece.is_empty() => _ = write!(output, "{:x}\r\n", piece.len()),
            Self::Chunked | Self::NoBody => return true,
            Self::Close => {}
            Self::Unchunked(state) => {
                let (decoder, unused) = &mut **state;
                unused.extend_from_slice(piece);
                return decoder.decode(unused, output).map(|used| drop(unused.drain(..used))).is_ok();
            }
        }
        output.extend_from_slice(piece);
        if matches!(self, Self::Chunked) {
            output.extend_from_slice(b"\r\n");
        }
        true
    }

    /// False if the body is incomplete.
    pub fn finish(&mut self, output: &mut Vec<u8>) -> bool {
        match self {
            Self::Length(1..) => return false,
            Self::Unchunked(state) if !state.0.is_done() => return false,
            Self::Chunked => output.extend_from_slice(b"0\r\n\r\n"),
            _ => {}
        }
        *self = Self::NoBody;
        true
    }

    pub fn is_by_closing(&self) -> bool {
        matches!(self, Self::Close | Self::Unchunked(_))
    }
}

/// What the app's headers say of matters that the server decides.
#[derive(Default)]
struct Declared {
    length: Option<u64>,
    /// The transfer codings that the app has applied itself.
    codings: Vec<u8>,
    closes: bool,
    has_date: bool,
}

pub fn wrong_length(vm: &Vm) -> Unwind {
    vm.argument_error("the response's body does not have the length that its headers give")
}

/// Appends the head to `output`, and clears `keeps_alive` if the connection must close afterwards.
pub fn write_head(
    vm: &mut Vm,
    status: Value,
    headers: Hash,
    body: Body,
    exchange: &mut Exchange,
    output: &mut Vec<u8>,
) -> Result<(StatusCode, Ending)> {
    let code = status.as_int().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
    let is_upgrade = code == Some(StatusCode::SWITCHING_PROTOCOLS) && body == Body::Raw;
    let Some(code) = code.filter(|code| is_upgrade || !code.is_informational()) else {
        let status = vm.inspect(status)?;
        return Err(vm.argument_error(format!("a response's status must be an Integer in 200..999, not {status}")));
    };
    write_status(code, output);
    let declared = write_fields(vm, headers, output)?;
    let ending = declared.ending(vm, code, body, *exchange)?;
    match ending {
        Ending::Length(length) => write_length(length, output),
        Ending::NoBody if code == StatusCode::RESET_CONTENT => write_length(0, output),
        Ending::Chunked => write_field(b"transfer-encoding", b"chunked", output),
        Ending::Close if !declared.codings.is_empty() => write_field(b"transfer-encoding", &declared.codings, output),
        _ => {}
    }
    if !declared.has_date {
        write_date(output);
    }
    exchange.keeps_alive &= !declared.closes && !ending.is_by_closing() && body != Body::Raw;
    if is_upgrade {
        write_field(b"connection", b"upgrade", output);
    } else if !exchange.keeps_alive {
        write_field(b"connection", b"close", output);
    } else if !exchange.is_1_1 {
        write_field(b"connection", b"keep-alive", output);
    }
    output.extend_from_slice(b"\r\n");
    Ok((code, if exchange.is_head { Ending::NoBody } else { ending }))
}

pub fn write_hints(vm: &mut Vm, headers: Hash, output: &mut Vec<u8>) -> Result<()> {
    write_status(StatusCode::EARLY_HINTS, output);
    write_fields(vm, headers, output)?;
    output.extend_from_slice(b"\r\n");
    Ok(())
}

/// The server's own last response on a connection. Gives the size of its body.
pub fn write_refusal(status: StatusCode, exchange: Exchange, output: &mut Vec<u8>) -> u64 {
    let text = format!("{}\n", status.canonical_reason().unwrap_or_default());
    write_status(status, output);
    write_field(b"content-type", b"text/plain", output);
    if status == StatusCode::SERVICE_UNAVAILABLE {
        write_field(b"retry-after", b"1", output);
    }
    write_length(text.len() as u64, output);
    write_date(output);
    output.extend_from_slice(b"connection: close\r\n\r\n");
    let body = if exchange.is_head { "" } else { &text };
    output.extend_from_slice(body.as_bytes());
    body.len() as u64
}

fn write_status(code: StatusCode, output: &mut Vec<u8>) {
    for part in ["HTTP/1.1 ", code.as_str(), " ", code.canonical_reason().unwrap_or(""), "\r\n"] {
        output.extend_from_slice(part.as_bytes());
    }
}

fn write_length(length: u64, output: &mut Vec<u8>) {
    write_field(b"content-length", itoa::Buffer::new().format(length).as_bytes(), output);
}

fn write_date(output: &mut Vec<u8>) {
    thread_local!(static LAST: RefCell<(u64, String)> = const { RefCell::new((0, String::new())) });
    let now = SystemTime::now();
    let second = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    LAST.with_borrow_mut(|last| {
        if last.0 != second {
            *last = (second, httpdate::fmt_http_date(now));
        }
        write_field(b"date", last.1.as_bytes(), output);
    });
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
    fn ending(&self, vm: &Vm, code: StatusCode, body: Body, exchange: Exchange) -> Result<Ending> {
        let actual = if let Body::Length(length) | Body::File(length) = body { Some(length) } else { None };
        Ok(match self.length.or(actual) {
            _ if matches!(code.as_u16(), ..200 | 204 | 205 | 304) => Ending::NoBody,
            _ if !self.codings.is_empty() && exchange.is_1_1 => Ending::Close,
            _ if !self.codings.is_empty() => match Decoder::new(Framing::Chunked, u64::MAX, usize::MAX) {
                Ok(Some(decoder)) if self.codings.eq_ignore_ascii_case(b"chunked") && body != Body::Raw => {
                    Ending::Unchunked(Box::new((decoder, Vec::new())))
                }
                _ => return Err(vm.argument_error("this transfer-encoding cannot be sent to an HTTP/1.0 client")),
            },
            // An app may leave out the body for HEAD, which then says nothing of its length.
            Some(0) | None if exchange.is_head && self.length.is_none() => Ending::NoBody,
            Some(length) if !exchange.is_head && actual.is_some_and(|actual| actual != length) => {
                return Err(wrong_length(vm));
            }
            Some(length) => Ending::Length(length),
            None if exchange.is_1_1 && body != Body::Raw => Ending::Chunked,
            None => Ending::Close,
        })
    }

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
        if is_named("transfer-encoding") {
            self.codings.extend_from_slice(if self.codings.is_empty() { b"" } else { b", " });
            self.codings.extend_from_slice(value);
            return true;
        }
        self.has_date |= is_named("date");
        write_field(name, value, output);
        true
    }
}

fn write_field(name: &[u8], value: &[u8], output: &mut Vec<u8>) {
    [name, b": ", value, b"\r\n"].into_iter().for_each(|part| output.extend_from_slice(part));
}

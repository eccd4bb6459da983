//! A request's head, by RFC 9112. Whatever two parsers could frame differently is refused.

use bstr::ByteSlice;
use http::StatusCode;
use httparse::{Header, Status};
use std::mem::MaybeUninit;
use std::net::Ipv6Addr;

pub const MAX_FIELDS: usize = 128;
const BAD: StatusCode = StatusCode::BAD_REQUEST;
const TOO_LARGE: StatusCode = StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE;

#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    Length(u64),
    Chunked,
}

#[derive(Clone, Copy)]
pub struct Authority<'a> {
    pub whole: &'a str,
    pub name: &'a str,
    pub port: Option<&'a str>,
}

pub struct Head<'a> {
    pub len: usize,
    pub method: &'a str,
    pub target: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub authority: Option<Authority<'a>>,
    pub is_1_1: bool,
    pub fields: &'a [Header<'a>],
    pub framing: Framing,
    pub keeps_alive: bool,
    pub expects_continue: bool,
}

impl Head<'_> {
    /// Those that the client offers to switch to.
    pub fn protocols(&self) -> impl Iterator<Item = &[u8]> {
        let may_switch = || self.is_1_1 && values(self.fields, "connection").any(|options| lists(options, "upgrade"));
        let offers = values(self.fields, "upgrade").filter(move |_| may_switch());
        offers.flat_map(|names| names.split_str(",")).map(<[u8]>::trim_ascii).filter(|name| !name.is_empty())
    }
}

/// `None` while the head is incomplete.
pub fn parse<'a>(
    bytes: &'a [u8],
    max_size: usize,
    room: &'a mut [MaybeUninit<Header<'a>>],
) -> Result<Option<Head<'a>>, StatusCode> {
    let bytes = &bytes[..bytes.len().min(max_size)];
    let mut request = httparse::Request::new(&mut []);
    let len = match request.parse_with_uninit_headers(bytes, room) {
        Ok(Status::Complete(len)) => len,
        Ok(Status::Partial) if bytes.len() < max_size => return Ok(None),
        Ok(Status::Partial) if request.path.is_none() => return Err(StatusCode::URI_TOO_LONG),
        Ok(Status::Partial) | Err(httparse::Error::TooManyHeaders) => return Err(TOO_LARGE),
        Err(httparse::Error::Version) if names_a_version(bytes) => return Err(StatusCode::HTTP_VERSION_NOT_SUPPORTED),
        Err(_) => return Err(BAD),
    };
    if memchr::memchr_iter(b'\n', &bytes[..len]).any(|at| !bytes[..at].ends_with(b"\r")) {
        return Err(BAD);
    }
    let (method, target) = request.method.zip(request.path).ok_or(BAD)?;
    let (fields, is_1_1) = (&*request.headers, request.version == Some(1));
    let host = only(fields, "host")?.map(authority).transpose()?;
    if is_1_1 && host.is_none() {
        return Err(BAD);
    }
    let (target_authority, rest) = split_target(method, target)?;
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let expectation = only(fields, "expect")?.filter(|_| is_1_1);
    if expectation.is_some_and(|expected| !expected.eq_ignore_ascii_case(b"100-continue")) {
        return Err(StatusCode::EXPECTATION_FAILED);
    }
    let asks_to = |option| values(fields, "connection").any(|options| lists(options, option));
    Ok(Some(Head {
        len,
        method,
        target,
        path: if path.is_empty() { "/" } else { path },
        query,
        authority: target_authority.or(host),
        is_1_1,
        fields,
        framing: framing(fields, is_1_1)?,
        keeps_alive: !asks_to("close") && (is_1_1 || asks_to("keep-alive")),
        expects_continue: expectation.is_some(),
    }))
}

fn names_a_version(bytes: &[u8]) -> bool {
    bytes.splitn_str(3, " ").nth(2).is_some_and(|rest| matches!(rest.strip_prefix(b"HTTP/"), Some([b'0'..=b'9', ..])))
}

fn values<'a>(fields: &'a [Header], name: &str) -> impl Iterator<Item = &'a [u8]> {
    fields.iter().filter(move |field| field.name.eq_ignore_ascii_case(name)).map(|field| field.value)
}

/// A field that may not be repeated.
fn only<'a>(fields: &'a [Header], name: &str) -> Result<Option<&'a [u8]>, StatusCode> {
    let mut values = values(fields, name);
    let first = values.next();
    values.next().map_or(Ok(first), |_| Err(BAD))
}

pub fn lists(items: &[u8], wanted: &str) -> bool {
    items.split_str(",").any(|item| item.trim_ascii().eq_ignore_ascii_case(wanted.as_bytes()))
}

/// Digits alone. A number that overflows is the largest.
pub fn decimal(text: &[u8]) -> Option<u64> {
    let digits = text.to_str().ok().filter(|text| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()));
    digits.map(|digits| digits.parse().unwrap_or(u64::MAX))
}

fn framing(fields: &[Header], is_1_1: bool) -> Result<Framing, StatusCode> {
    match (only(fields, "content-length")?, only(fields, "transfer-encoding")?) {
        (None, None) => Ok(Framing::Length(0)),
        (Some(length), None) => decimal(length).map(Framing::Length).ok_or(BAD),
        (None, Some(codings)) if is_1_1 => match codings.rsplit_once_str(",") {
            None if lists(codings, "chunked") => Ok(Framing::Chunked),
            Some((inner, last)) if lists(last, "chunked") && !lists(inner, "chunked") => {
                Err(StatusCode::NOT_IMPLEMENTED)
            }
            _ => Err(BAD),
        },
        _ => Err(BAD),
    }
}

/// The authority of an absolute target, and the path and query.
fn split_target<'a>(method: &str, target: &'a str) -> Result<(Option<Authority<'a>>, &'a str), StatusCode> {
    match (method, target) {
        ("CONNECT", _) => Err(StatusCode::NOT_IMPLEMENTED),
        _ if target.contains('#') => Err(BAD),
        _ if target.starts_with('/') || (method, target) == ("OPTIONS", "*") => Ok((None, target)),
        _ => {
            let is_web = |scheme: &str| ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
            let (_, rest) = target.split_once("://").filter(|(scheme, _)| is_web(scheme)).ok_or(BAD)?;
            let (host, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
            Ok((Some(authority(host.as_bytes())?), rest))
        }
    }
}

fn authority(bytes: &[u8]) -> Result<Authority<'_>, StatusCode> {
    let whole = bytes.to_str().map_err(|_| BAD)?;
    let (name, port) = whole.rsplit_once(':').filter(|_| !whole.ends_with(']')).unwrap_or((whole, ""));
    let is_valid = match name.strip_prefix('[').and_then(|name| name.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,;=".contains(&byte)),
    };
    if !is_valid || name.is_empty() || !port.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(BAD);
    }
    Ok(Authority { whole, name, port: Some(port).filter(|port| !port.is_empty()) })
}

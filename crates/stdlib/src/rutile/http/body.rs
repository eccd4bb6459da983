//! Decoding a request's body as it arrives.

use super::request::Framing;
use http::StatusCode;
use httparse::Status;

const BAD: StatusCode = StatusCode::BAD_REQUEST;
const TOO_LARGE: StatusCode = StatusCode::PAYLOAD_TOO_LARGE;
/// Sixteen digits and CRLF. What a size line has beyond this counts as an extension.
const PLAIN_SIZE_LINE: usize = 18;

#[derive(Clone, Copy, PartialEq)]
enum Expecting {
    Bytes(u64),
    ChunkSize,
    ChunkBytes(u64),
    ChunkEnd,
    Trailer,
    Nothing,
}

pub struct Decoder {
    expecting: Expecting,
    body_room: u64,
    /// For chunk extensions and trailers, which are dropped.
    extras_room: usize,
    /// How much of an incomplete line is known to hold no line feed.
    searched: usize,
}

impl Decoder {
    /// `None` for a request with no body.
    pub fn new(framing: Framing, body_room: u64, extras_room: usize) -> Result<Option<Self>, StatusCode> {
        let expecting = match framing {
            Framing::Length(0) => return Ok(None),
            Framing::Length(length) if length > body_room => return Err(TOO_LARGE),
            Framing::Length(length) => Expecting::Bytes(length),
            Framing::Chunked => Expecting::ChunkSize,
        };
        Ok(Some(Self { expecting, body_room, extras_room, searched: 0 }))
    }

    pub fn is_done(&self) -> bool {
        self.expecting == Expecting::Nothing
    }

    /// Appends to `body` all that `input` holds of it, and gives how much of `input` that used.
    pub fn decode(&mut self, input: &[u8], body: &mut Vec<u8>) -> Result<usize, StatusCode> {
        let mut used = 0;
        while let step @ 1.. = self.step(&input[used..], body)? {
            used += step;
        }
        Ok(used)
    }

    fn step(&mut self, input: &[u8], body: &mut Vec<u8>) -> Result<usize, StatusCode> {
        let mut take = |left: u64, more: fn(u64) -> Expecting, next: Expecting| {
            let count = left.min(input.len() as u64);
            body.extend_from_slice(&input[..count as usize]);
            (count as usize, if count == left { next } else { more(left - count) })
        };
        let used;
        (used, self.expecting) = match self.expecting {
            Expecting::Bytes(left) => take(left, Expecting::Bytes, Expecting::Nothing),
            Expecting::ChunkBytes(left) => take(left, Expecting::ChunkBytes, Expecting::ChunkEnd),
            Expecting::ChunkEnd => match input {
                [b'\r', b'\n', ..] => (2, Expecting::ChunkSize),
                [] | [b'\r'] => return Ok(0),
                _ => return Err(BAD),
            },
            Expecting::ChunkSize => {
                let Some(line) = self.line(input, PLAIN_SIZE_LINE, TOO_LARGE)? else { return Ok(0) };
                let Ok(Status::Complete((_, size))) = httparse::parse_chunk_size(line) else { return Err(BAD) };
                // That parser takes a missing size for zero.
                if !line[0].is_ascii_hexdigit() {
                    return Err(BAD);
                }
                self.body_room = self.body_room.checked_sub(size).ok_or(TOO_LARGE)?;
                (line.len(), if size == 0 { Expecting::Trailer } else { Expecting::ChunkBytes(size) })
            }
            Expecting::Trailer => match self.line(input, 2, StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE)? {
                None => return Ok(0),
                Some(b"\r\n") => (2, Expecting::Nothing),
                Some(line) if httparse::parse_headers(line, &mut [httparse::EMPTY_HEADER]).is_err() => return Err(BAD),
                Some(line) => (line.len(), Expecting::Trailer),
            },
            Expecting::Nothing => return Ok(0),
        };
        Ok(used)
    }

    /// A whole line with its CRLF. All of it past `free` bytes counts as extras.
    fn line<'a>(&mut self, input: &'a [u8], free: usize, too_long: StatusCode) -> Result<Option<&'a [u8]>, StatusCode> {
        let end = memchr::memchr(b'\n', &input[self.searched..]).map(|at| self.searched + at + 1);
        let room = self.extras_room.checked_sub(end.unwrap_or(input.len()).saturating_sub(free)).ok_or(too_long)?;
        let Some(end) = end else {
            self.searched = input.len();
            return Ok(None);
        };
        (self.searched, self.extras_room) = (0, room);
        let text = input[..end].strip_suffix(b"\r\n").ok_or(BAD)?;
        if text.iter().any(|&byte| byte.is_ascii_control() && byte != b'\t') {
            return Err(BAD);
        }
        Ok(Some(&input[..end]))
    }
}

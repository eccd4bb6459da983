//! Characters in memory that C holds.

use super::prelude::*;
use rutile_core::encoding::codes::{code_of, encode_code, unit_len, valid_prefix_len};

fn known(encoding: Enc) -> Encoding {
    encoding.unwrap_or(Encoding::BINARY)
}

/// What is not valid counts as the shortest character.
pub fn width(encoding: Encoding, bytes: &[u8]) -> usize {
    encoding.char_len(bytes).unwrap_or(unit_len(encoding).min(bytes.len()))
}

/// Where each character starts.
fn starts(encoding: Encoding, bytes: &[u8]) -> impl Iterator<Item = usize> {
    let next = move |&at: &usize| Some(at + width(encoding, &bytes[at..])).filter(|&next| next < bytes.len());
    std::iter::successors((!bytes.is_empty()).then_some(0), next)
}

fn head(encoding: Encoding, start: Bytes, at: Bytes, end: Bytes) -> Chars {
    let (bytes, offset) = (span(start, end), span(start, at).len());
    let head = match encoding {
        _ if offset >= bytes.len() => offset,
        Encoding::UTF_8 => bytes[..=offset].iter().rposition(|&byte| byte & 0xc0 != 0x80).unwrap_or(0),
        _ => starts(encoding, bytes).take_while(|&head| head <= offset).last().unwrap_or(0),
    };
    start.wrapping_add(head).cast_mut()
}

pub fn put(buffer: Chars, bytes: &[u8]) -> Int {
    bytes.iter().enumerate().for_each(|(at, &byte)| store(buffer.wrapping_add(at), byte));
    bytes.len() as Int
}

plain! {
    fn rb_enc_mbclen(start: Bytes, end: Bytes, encoding: Enc) -> Int => {
        width(known(encoding), span(start, end)) as Int
    }
    fn rb_enc_precise_mbclen(start: Bytes, end: Bytes, encoding: Enc) -> Int => {
        const INVALID: Int = -1;
        const NEEDS_ONE_MORE: Int = -2;
        let (bytes, encoding) = (span(start, end), known(encoding));
        match (!bytes.is_empty()).then(|| encoding.char_len(bytes)).flatten() {
            Some(len) => len as Int,
            None if bytes.len() < 4 && valid_prefix_len(encoding, bytes) == bytes.len() => NEEDS_ONE_MORE,
            None => INVALID,
        }
    }
    fn rb_enc_mbc_to_codepoint(start: Bytes, end: Bytes, encoding: Enc) -> UInt => {
        let (bytes, encoding) = (span(start, end), known(encoding));
        if bytes.is_empty() { 0 } else { code_of(encoding, &bytes[..width(encoding, bytes)]) }
    }
    fn rb_enc_mbcput(code: UInt, buffer: Pointer, encoding: Enc) -> Int => {
        encode_code(known(encoding), code).map_or(0, |character| put(buffer.cast(), &character))
    }
    fn rb_enc_strlen(start: Bytes, end: Bytes, encoding: Enc) -> Long => {
        starts(known(encoding), span(start, end)).count() as Long
    }
    fn rb_enc_nth(start: Bytes, end: Bytes, index: Long, encoding: Enc) -> Chars => {
        let offset = starts(known(encoding), span(start, end)).nth(index as usize);
        offset.map_or(end, |offset| start.wrapping_add(offset)).cast_mut()
    }
    fn rb_enc_left_char_head(start: Bytes, at: Bytes, end: Bytes, encoding: Enc) -> Chars => {
        head(known(encoding), start, at, end)
    }
    fn rb_enc_prev_char(start: Bytes, at: Bytes, end: Bytes, encoding: Enc) -> Chars => {
        if at <= start { std::ptr::null_mut() } else { head(known(encoding), start, at.wrapping_sub(1), end) }
    }
}

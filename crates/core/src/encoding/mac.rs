//! UTF8-MAC, in which accents are letters of their own, as in the file names of HFS+.

use rutile_vm::prelude::Encoding;
use unicode_normalization::char::{compose, decompose_canonical};

pub fn is_mac(encoding: Encoding) -> bool {
    encoding.name() == "UTF8-MAC"
}

/// Apple leaves these whole, and all that came after Unicode 3.2.
fn stays_whole(letter: char) -> bool {
    match u32::from(letter) {
        code @ 0x1f71..=0x1f7d => code % 2 == 1,
        0x390 | 0x3b0 | 0x1fbb | 0x1fc9 | 0x1fcb | 0x1fdb | 0x1feb | 0x1fee | 0x1ff9 | 0x1ffb => true,
        code => matches!(code, 0x1b00..=0x1b7f | 0x2000..=0x2fff | 0xf900..=0xfaff | 0x1_0000..),
    }
}

pub fn push_decomposed(letter: char, out: &mut Vec<u8>) {
    let mut push = |part: char| out.extend_from_slice(part.encode_utf8(&mut [0; 4]).as_bytes());
    if stays_whole(letter) { push(letter) } else { decompose_canonical(letter, push) }
}

/// The first letter of `bytes` with the accents that join it, and the length of them all.
pub fn first_composed(bytes: &[u8]) -> Option<(char, usize)> {
    let (first, mut len) = bstr::decode_utf8(bytes);
    let mut letter = first?;
    while let (Some(next), width) = bstr::decode_utf8(&bytes[len..])
        && let Some(joined) = compose(letter, next).filter(|&joined| !stays_whole(joined))
    {
        (letter, len) = (joined, len + width);
    }
    Some((letter, len))
}

/// Whether text that has yet to come might add an accent to `letter`, which only `rest` follows.
fn may_grow(letter: char, rest: &[u8]) -> bool {
    !letter.is_control()
        && str::from_utf8(&rest[..rest.len().min(4)])
            .map_or_else(|error| error.valid_up_to() == 0 && error.error_len().is_none(), str::is_empty)
}

/// How much of `bytes` no later text can change.
pub fn settled_len(bytes: &[u8]) -> usize {
    let mut offset = 0;
    while offset < bytes.len() {
        match first_composed(&bytes[offset..]) {
            Some((letter, len)) if may_grow(letter, &bytes[offset + len..]) => break,
            found => offset += found.map_or(1, |(_, len)| len),
        }
    }
    offset
}

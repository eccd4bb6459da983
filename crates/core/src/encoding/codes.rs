//! Characters and their codes: a Unicode scalar in a Unicode encoding, else the bytes as one number.

use rutile_compiler::encoding::Family;
use rutile_vm::prelude::*;
use smallvec::SmallVec;

pub type Character = SmallVec<[u8; 8]>;

pub fn is_unicode(encoding: Encoding) -> bool {
    matches!(encoding.family(), Family::Utf8 | Family::Cesu8) || unit_len(encoding) > 1
}

pub fn is_dummy(encoding: Encoding) -> bool {
    encoding.family() == Family::Dummy
}

/// The length of the shortest character.
#[inline]
pub fn unit_len(encoding: Encoding) -> usize {
    match encoding.family() {
        Family::Utf16Be | Family::Utf16Le => 2,
        Family::Utf32Be | Family::Utf32Le => 4,
        _ => 1,
    }
}

/// The code of one valid character.
#[inline]
pub fn code_of(encoding: Encoding, character: &[u8]) -> u32 {
    let pair = |high: [u8; 2], low: [u8; 2]| {
        let bits = |unit| u32::from(u16::from_be_bytes(unit)) & 0x3ff;
        0x10000 + (bits(high) << 10 | bits(low))
    };
    match (encoding.family(), character) {
        (_, &[byte]) => byte.into(),
        (Family::Cesu8, &[_, a, b, _, c, d]) => pair([a >> 2, a << 6 | b & 0x3f], [c >> 2, c << 6 | d & 0x3f]),
        (Family::Utf8 | Family::Cesu8, _) => bstr::decode_utf8(character).0.map_or(0, u32::from),
        (Family::Utf16Be, &[a, b, c, d]) | (Family::Utf16Le, &[b, a, d, c]) => pair([a, b], [c, d]),
        (Family::Utf16Le | Family::Utf32Le, _) => {
            character.iter().rev().fold(0, |code, &byte| code << 8 | u32::from(byte))
        }
        _ => character.iter().fold(0, |code, &byte| code << 8 | u32::from(byte)),
    }
}

/// The character with this code, if the encoding has one.
pub fn encode_code(encoding: Encoding, code: u32) -> Option<Character> {
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        Some(char::from_u32(code)?.encode_utf16(&mut [0; 2]).iter().flat_map(|&unit| order(unit)).collect())
    };
    let bytes = match encoding.family() {
        Family::Cesu8 if code > 0xffff => {
            let spell = |&unit: &u16| [0xed, 0x80 | (unit >> 6) as u8 & 0x3f, 0x80 | unit as u8 & 0x3f];
            return Some(char::from_u32(code)?.encode_utf16(&mut [0; 2]).iter().flat_map(spell).collect());
        }
        Family::Utf8 | Family::Cesu8 => {
            return Some(Character::from_slice(char::from_u32(code)?.encode_utf8(&mut [0; 4]).as_bytes()));
        }
        Family::Utf16Be => return utf16(u16::to_be_bytes),
        Family::Utf16Le => return utf16(u16::to_le_bytes),
        Family::Utf32Be => Character::from_slice(&code.to_be_bytes()),
        Family::Utf32Le => Character::from_slice(&code.to_le_bytes()),
        _ => Character::from_slice(&code.to_be_bytes()[(code.leading_zeros() as usize / 8).min(3)..]),
    };
    (encoding.char_len(&bytes) == Some(bytes.len())).then_some(bytes)
}

/// ASCII text as `encoding` writes it.
#[inline]
pub fn ascii_in(encoding: Encoding, ascii: &[u8]) -> Character {
    if encoding.is_ascii_compatible() {
        return Character::from_slice(ascii);
    }
    ascii.iter().flat_map(|&byte| encode_code(encoding, byte.into()).unwrap_or_default()).collect()
}

/// The character for an Integer, or a RangeError. With `may_widen`, US-ASCII takes any byte.
pub fn character_of(vm: &Vm, integer: Value, encoding: Encoding, may_widen: bool) -> Result<Character> {
    let number = integer.as_int().ok_or_else(|| vm.range_error("bignum out of char range"))?;
    let encoding = if may_widen && encoding == Encoding::US_ASCII { Encoding::BINARY } else { encoding };
    let is_single = matches!(encoding.family(), Family::Ascii | Family::SingleByte | Family::Dummy);
    match u32::try_from(number) {
        Ok(code) if code <= 0xff || (!is_single && (!is_unicode(encoding) || code <= 0x10_ffff)) => {
            encode_code(encoding, code)
                .ok_or_else(|| vm.range_error(format!("invalid codepoint 0x{code:X} in {}", encoding.name())))
        }
        _ => Err(vm.range_error(format!("{number} out of char range"))),
    }
}

/// How many of the invalid bytes at the start of `bytes` begin a character, which is then cut short.
pub fn valid_prefix_len(encoding: Encoding, bytes: &[u8]) -> usize {
    // Whatever begins a character is completed by one of these.
    const ENDINGS: [&[u8]; 6] = [&[0xa1; 3], &[0x80; 3], &[0, 0, 0], &[0xdc; 3], &[0x30, 0x81, 0x30], &[0x81, 0x30]];
    const SURROGATES: [u8; 6] = [0xed, 0xa0, 0x80, 0xed, 0xb0, 0x80];
    let longest = if encoding.family() == Family::Cesu8 { SURROGATES.len() - 1 } else { 3 };
    let begins_character = |&len: &usize| {
        ENDINGS
            .into_iter()
            .chain((encoding.family() == Family::Cesu8).then(|| &SURROGATES[len..]))
            .any(|ending| encoding.char_len(&[&bytes[..len], ending].concat()).is_some_and(|whole| whole > len))
    };
    (1..=bytes.len().min(longest)).take_while(begins_character).last().unwrap_or(0)
}

/// The length of the invalid sequence at the start of `bytes`.
pub fn invalid_len(encoding: Encoding, bytes: &[u8]) -> usize {
    if encoding.family() == Family::Utf8 {
        return bstr::decode_utf8(bytes).1;
    }
    let (prefix, unit) = (valid_prefix_len(encoding, bytes), unit_len(encoding));
    if prefix == bytes.len() { prefix } else { (prefix - prefix % unit).max(unit).min(bytes.len()) }
}

//! Encodings: their names, and where their characters begin and end.

mod table;

use serde::{Deserialize, Serialize};
use table::ENCODINGS;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Encoding(u8);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Family {
    Ascii,
    SingleByte,
    Utf8,
    /// As UTF-8, but a letter beyond U+FFFF is written as its two surrogates.
    Cesu8,
    Utf16Be,
    Utf16Le,
    Utf32Be,
    Utf32Le,
    EucJp,
    Euc,
    EucTw,
    ShiftJis,
    DoubleByte,
    Gb18030,
    /// Stateful or otherwise opaque: treated as bytes.
    Dummy,
}

impl Encoding {
    pub const BINARY: Self = Self(0);
    pub const UTF_8: Self = Self(1);
    pub const US_ASCII: Self = Self(2);

    pub fn all() -> impl Iterator<Item = Self> {
        (0..ENCODINGS.len() as u8).map(Self)
    }

    pub fn find(name: &[u8]) -> Option<Self> {
        Self::all().find(|encoding| encoding.names().iter().any(|known| known.as_bytes().eq_ignore_ascii_case(name)))
    }

    #[inline]
    pub const fn from_index(index: u8) -> Self {
        Self(index)
    }

    #[inline]
    pub const fn index(self) -> u8 {
        self.0
    }

    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    pub fn names(self) -> &'static [&'static str] {
        ENCODINGS[usize::from(self.0)].0
    }

    #[inline]
    pub fn family(self) -> Family {
        ENCODINGS[usize::from(self.0)].1
    }

    #[inline]
    pub fn is_ascii_compatible(self) -> bool {
        use Family::*;
        self.0 <= Self::US_ASCII.0 || !matches!(self.family(), Utf16Be | Utf16Le | Utf32Be | Utf32Le | Dummy)
    }

    /// The length of the character that `bytes` starts with, or `None` if it starts with no valid one.
    #[inline]
    pub fn char_len(self, bytes: &[u8]) -> Option<usize> {
        if self.family() != Family::Utf8 {
            return self.other_char_len(bytes);
        }
        match bytes {
            [0..=0x7f, ..] => Some(1),
            [0xc2..=0xdf, 0x80..=0xbf, ..] => Some(2),
            // These are too long for their code, surrogates, or past the last code.
            [0xe0, 0x80..=0x9f, ..] | [0xed, 0xa0..=0xbf, ..] | [0xf0, 0x80..=0x8f, ..] | [0xf4, 0x90..=0xbf, ..] => {
                None
            }
            [0xe0..=0xef, 0x80..=0xbf, 0x80..=0xbf, ..] => Some(3),
            [0xf0..=0xf4, 0x80..=0xbf, 0x80..=0xbf, 0x80..=0xbf, ..] => Some(4),
            _ => None,
        }
    }

    fn other_char_len(self, bytes: &[u8]) -> Option<usize> {
        use Family::*;
        match (self.family(), bytes) {
            (_, []) => None,
            (SingleByte | Dummy, _) => Some(1),
            (Utf16Be, [0xd8..=0xdb, _, 0xdc..=0xdf, _, ..]) | (Utf16Le, [_, 0xd8..=0xdb, _, 0xdc..=0xdf, ..]) => {
                Some(4)
            }
            (Utf16Be, [high, _, ..]) | (Utf16Le, [_, high, ..]) => (!(0xd8..=0xdf).contains(high)).then_some(2),
            (Utf32Be, &[a, b, c, d, ..]) | (Utf32Le, &[d, c, b, a, ..]) => {
                char::from_u32(u32::from_be_bytes([a, b, c, d])).map(|_| 4)
            }
            (Utf16Be | Utf16Le | Utf32Be | Utf32Le, _) => None,
            (_, [0..=0x7f, ..]) | (ShiftJis, [0xa1..=0xdf, ..]) => Some(1),
            (Cesu8, [0xed, 0xa0..=0xaf, 0x80..=0xbf, 0xed, 0xb0..=0xbf, 0x80..=0xbf, ..]) => Some(6),
            (Cesu8, [..0xf0, ..]) => Self::UTF_8.char_len(bytes),
            (EucJp, [0x8f, 0xa1..=0xfe, 0xa1..=0xfe, ..]) => Some(3),
            (EucJp, [0x8e, 0xa1..=0xfe, ..]) | (EucJp | Euc | EucTw, [0xa1..=0xfe, 0xa1..=0xfe, ..]) => Some(2),
            (EucTw, [0x8e, 0xa1..=0xb0, 0xa1..=0xfe, 0xa1..=0xfe, ..]) => Some(4),
            (ShiftJis, [0x81..=0x9f | 0xe0..=0xfc, 0x40..=0x7e | 0x80..=0xfc, ..]) => Some(2),
            (Gb18030, [0x81..=0xfe, 0x30..=0x39, 0x81..=0xfe, 0x30..=0x39, ..]) => Some(4),
            (DoubleByte | Gb18030, [0x81..=0xfe, 0x40..=0x7e | 0x80..=0xfe, ..]) => Some(2),
            _ => None,
        }
    }

    pub fn is_valid(self, mut bytes: &[u8]) -> bool {
        match self.family() {
            Family::Utf8 => simdutf8::basic::from_utf8(bytes).is_ok(),
            Family::SingleByte | Family::Dummy => true,
            _ => {
                while let Some(len) = self.char_len(bytes) {
                    bytes = &bytes[len..];
                }
                bytes.is_empty()
            }
        }
    }
}

//! A string's bytes seen as characters. An invalid byte (or code unit) counts as one character.

pub mod escapes;
pub mod positions;

use crate::encoding::codes::{code_of, is_unicode, unit_len};
use memchr::memmem;
use rutile_compiler::encoding::Family;
use rutile_vm::prelude::*;

#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub bytes: &'a [u8],
    pub encoding: Encoding,
    layout: Layout,
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    SingleByte,
    /// With the String whose bytes they are, which may have an index of its characters.
    ValidUtf8(Str),
    Irregular,
}

/// From this many characters on, an index is quicker than walking.
const FAR: usize = 128;

fn is_utf8_head(byte: u8) -> bool {
    byte as i8 >= -0x40
}

impl<'a> Text<'a> {
    #[inline]
    pub fn of(vm: &'a Vm, string: Str) -> Self {
        let text = Self::unchecked(string.bytes(vm), string.encoding());
        match text.layout {
            Layout::SingleByte => text,
            _ if string.is_ascii() => Self { layout: Layout::SingleByte, ..text },
            _ if text.encoding.family() == Family::Utf8 && !is_broken(string) => {
                Self { layout: Layout::ValidUtf8(string), ..text }
            }
            _ => text,
        }
    }

    /// Makes no pass over the bytes, for work that touches only a few of them.
    #[inline]
    pub fn unchecked(bytes: &'a [u8], encoding: Encoding) -> Self {
        let is_single = matches!(encoding.family(), Family::Ascii | Family::SingleByte | Family::Dummy);
        Self { bytes, encoding, layout: if is_single { Layout::SingleByte } else { Layout::Irregular } }
    }

    #[inline]
    pub fn is_single_byte(self) -> bool {
        self.layout == Layout::SingleByte
    }

    #[inline]
    pub fn is_valid_utf8(self) -> bool {
        matches!(self.layout, Layout::ValidUtf8(_))
    }

    /// Whether a byte below 128 is always a character of its own.
    #[inline]
    pub fn has_plain_ascii(self) -> bool {
        self.is_single_byte()
            || matches!(
                self.encoding.family(),
                Family::Utf8 | Family::Cesu8 | Family::Euc | Family::EucJp | Family::EucTw
            )
    }

    /// The length of the character at `offset`, which is before the end.
    #[inline]
    pub fn char_len_at(self, offset: usize) -> usize {
        match self.layout {
            Layout::SingleByte => 1,
            Layout::ValidUtf8(_) => (self.bytes[offset].leading_ones() as usize).max(1),
            Layout::Irregular => {
                let rest = &self.bytes[offset..];
                self.encoding.char_len(rest).unwrap_or_else(|| unit_len(self.encoding).min(rest.len()))
            }
        }
    }

    /// The offset after the character at `offset`, or one past the end.
    #[inline]
    pub fn step(self, offset: usize) -> usize {
        offset + if offset < self.bytes.len() { self.char_len_at(offset) } else { 1 }
    }

    pub fn chars(self) -> impl Iterator<Item = &'a [u8]> {
        let mut offset = 0;
        std::iter::from_fn(move || {
            let start = offset;
            (start < self.bytes.len()).then(|| {
                offset = self.step(start);
                &self.bytes[start..offset]
            })
        })
    }

    /// The code of a character from `chars`, if it is a valid one.
    #[inline]
    pub fn code(self, character: &[u8]) -> Option<u32> {
        let is_valid = matches!(self.layout, Layout::ValidUtf8(_)) || self.encoding.char_len(character).is_some();
        is_valid.then(|| code_of(self.encoding, character))
    }

    #[inline]
    pub fn char_count(self) -> usize {
        self.index_of(self.bytes.len())
    }

    /// How many characters come before the byte at `offset`.
    #[inline]
    pub fn index_of(self, offset: usize) -> usize {
        match self.layout {
            Layout::SingleByte => offset,
            Layout::ValidUtf8(string) => {
                string.chars_before(offset).unwrap_or_else(|| bytecount::num_chars(&self.bytes[..offset]))
            }
            Layout::Irregular => Self { bytes: &self.bytes[..offset], ..self }.chars().count(),
        }
    }

    /// The offset `count` characters after `offset`, or `None` if that is past the end.
    #[inline]
    pub fn advance(self, mut offset: usize, mut count: usize) -> Option<usize> {
        const STRIDE: usize = 64;
        if self.is_single_byte() {
            return offset.checked_add(count).filter(|&end| end <= self.bytes.len());
        }
        if let Layout::ValidUtf8(string) = self.layout {
            if count > FAR
                && let Some(before) = string.chars_before(offset)
            {
                let wanted = before.checked_add(count)?;
                let (landmark, passed) = string.landmark(wanted);
                (offset, count) = (landmark, wanted - passed);
            }
            // `num_chars` counts the bytes that start a character, so a stride may end within one.
            while count >= STRIDE && offset + STRIDE <= self.bytes.len() {
                count -= bytecount::num_chars(&self.bytes[offset..offset + STRIDE]);
                offset += STRIDE;
            }
            offset += self.bytes[offset..].iter().take_while(|&&byte| !is_utf8_head(byte)).count();
        }
        while count > 0 && offset < self.bytes.len() {
            offset = self.step(offset);
            count -= 1;
        }
        (count == 0).then_some(offset)
    }

    /// The offset of the character at `index`, which counts from the end if negative.
    #[inline]
    pub fn offset_of(self, index: i64) -> Option<usize> {
        let distance = index.unsigned_abs() as usize;
        match self.layout {
            _ if index >= 0 => self.advance(0, distance),
            Layout::ValidUtf8(_) if distance <= FAR => {
                (0..self.bytes.len()).rev().filter(|&at| is_utf8_head(self.bytes[at])).nth(distance - 1)
            }
            _ => self.advance(0, self.char_count().checked_sub(distance)?),
        }
    }

    /// The start of the character that holds the byte at `offset`.
    pub fn head_of(self, offset: usize) -> usize {
        if self.is_single_byte() || offset >= self.bytes.len() {
            return offset;
        }
        if self.bytes[offset].is_ascii() && self.has_plain_ascii() {
            return offset;
        }
        if self.encoding == Encoding::UTF_8 {
            let head = (offset.saturating_sub(3)..=offset).rfind(|&at| is_utf8_head(self.bytes[at]));
            return head.filter(|&head| self.step(head) > offset).unwrap_or(offset);
        }
        let unit = unit_len(self.encoding);
        if is_unicode(self.encoding) {
            let aligned = offset - offset % unit;
            let longest = if self.encoding.family() == Family::Cesu8 { 6 } else { 4 };
            let mut candidates = (aligned.saturating_sub(longest - unit)..=aligned).step_by(unit);
            return candidates.find(|&head| self.step(head) > offset).unwrap_or(aligned);
        }
        // An ASCII byte ends its character, unless it is a digit in the middle of one in GB18030.
        let ends_character =
            |byte: &u8| byte.is_ascii() && !(byte.is_ascii_digit() && self.encoding.family() == Family::Gb18030);
        let mut head = self.bytes[..offset].iter().rposition(ends_character).map_or(0, |at| at + 1);
        while self.step(head) <= offset {
            head = self.step(head);
        }
        head
    }

    #[inline]
    pub fn is_boundary(self, offset: usize) -> bool {
        self.is_single_byte() || self.head_of(offset) == offset
    }

    /// The first place at or after `from` where `needle` starts a character.
    pub fn find(self, needle: &[u8], mut from: usize) -> Option<usize> {
        loop {
            let rest = self.bytes.get(from..)?;
            let found = if let [byte] = needle { memchr::memchr(*byte, rest) } else { memmem::find(rest, needle) };
            let at = from + found?;
            if self.is_boundary(at) {
                return Some(at);
            }
            from = at + 1;
        }
    }

    /// The last place at or before `from` where `needle` starts a character.
    pub fn rfind(self, needle: &[u8], mut from: usize) -> Option<usize> {
        loop {
            let at = memmem::rfind(&self.bytes[..self.bytes.len().min(from + needle.len())], needle)?;
            if self.is_boundary(at) {
                return Some(at);
            }
            from = at.checked_sub(1)?;
        }
    }

    pub fn starts_with(self, prefix: &[u8]) -> bool {
        self.bytes.starts_with(prefix) && self.is_boundary(prefix.len())
    }

    pub fn ends_with(self, suffix: &[u8]) -> bool {
        self.bytes.ends_with(suffix) && self.is_boundary(self.bytes.len() - suffix.len())
    }
}

pub fn is_broken(string: Str) -> bool {
    matches!(string.validity(), Validity::Broken)
}

pub fn invalid_sequence(vm: &Vm, encoding: Encoding) -> Unwind {
    vm.argument_error(format!("invalid byte sequence in {}", encoding.name()))
}

pub fn check_valid(vm: &Vm, string: Str) -> Result<()> {
    if is_broken(string) { Err(invalid_sequence(vm, string.encoding())) } else { Ok(()) }
}

/// Converts an argument to a String that can be compared with `string`.
#[inline]
pub fn comparable_str(vm: &mut Vm, string: Str, argument: Value) -> Result<Str> {
    let other = vm.to_str(argument)?;
    vm.compatible_encoding(string, other)?;
    Ok(other)
}

/// ASCII white space as Ruby counts it, which includes the vertical tab.
#[inline]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b'\t'..=b'\r' | b' ')
}

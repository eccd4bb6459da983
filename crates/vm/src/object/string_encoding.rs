//! A String's encoding, and its cached validity.

use super::Str;
use crate::base::{Value, flags};
use crate::gc::Heap;
use crate::os::reserve;
use rutile_compiler::Encoding;
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Validity {
    Ascii = 1,
    Valid,
    Broken,
}

const VALIDITY_SHIFT: u8 = 4;
pub(crate) const VALIDITY_MASK: u8 = 3 << VALIDITY_SHIFT;

impl Str {
    #[inline(always)]
    pub fn encoding(self) -> Encoding {
        Encoding::from_index(self.0.header().aux.get())
    }

    /// The caller sees to the validity.
    #[inline(always)]
    pub(crate) fn relabel(self, encoding: Encoding) {
        self.0.header().aux.set(encoding.index());
    }

    #[inline(always)]
    pub fn known_validity(self) -> Option<Validity> {
        let known = [None, Some(Validity::Ascii), Some(Validity::Valid), Some(Validity::Broken)];
        known[usize::from((self.0.header().flags.get() & VALIDITY_MASK) >> VALIDITY_SHIFT)]
    }

    #[inline(always)]
    pub(crate) fn set_validity(self, validity: Option<Validity>) {
        let flags = &self.0.header().flags;
        flags.set(flags.get() & !VALIDITY_MASK | validity.map_or(0, |known| known as u8) << VALIDITY_SHIFT);
    }

    #[inline]
    pub fn validity(self) -> Validity {
        self.known_validity().unwrap_or_else(|| self.scan_validity())
    }

    fn scan_validity(self) -> Validity {
        let validity = match self.encoding() {
            encoding if encoding.is_ascii_compatible() && self.peek().is_ascii() => Validity::Ascii,
            encoding if encoding.is_valid(self.peek()) => Validity::Valid,
            _ => Validity::Broken,
        };
        self.set_validity(Some(validity));
        validity
    }

    #[inline]
    pub fn is_ascii(self) -> bool {
        self.validity() == Validity::Ascii
    }

    #[inline]
    pub fn equals(self, other: Str) -> bool {
        self == other
            || self.peek() == other.peek()
                && (self.encoding() == other.encoding() || self.is_empty() || (self.is_ascii() && other.is_ascii()))
    }
}

impl Str {
    /// `<<`, if that needs no check, no change of encoding and no more room. Otherwise it does nothing, and gives false.
    #[inline(always)]
    pub(crate) fn append_plain(self, other: Str) -> bool {
        let (Some(own), Some(added)) = (self.known_validity(), other.known_validity()) else { return false };
        let keeps_encoding =
            self.encoding() == other.encoding() || added == Validity::Ascii && self.encoding() == Encoding::UTF_8;
        let is_plain = keeps_encoding && own.max(added) != Validity::Broken && self != other;
        let is_done = is_plain && !self.0.header().has(flags::GUARDED) && self.push_in_place(other.peek());
        if is_done {
            self.set_validity(Some(own.max(added)));
        }
        is_done
    }
}

impl Heap {
    /// Joins parts that are all ASCII, or valid in `encoding`.
    #[inline]
    pub(crate) fn join_plain(&self, parts: &[Value], encoding: Encoding) -> Option<Str> {
        let (mut len, mut validity) = (0, Validity::Ascii);
        for part in parts {
            let part = part.as_string().filter(|part| part.encoding() == encoding || part.is_ascii())?;
            (len, validity) = (len + part.len(), validity.max(part.validity()));
        }
        (validity != Validity::Broken && encoding.is_ascii_compatible() && reserve::has_room_for(len)).then(|| {
            let joined = self.string_with_capacity(len, encoding);
            parts.iter().for_each(|&part| joined.push_unchecked(self, Str(part).peek()));
            joined.set_validity(Some(validity));
            joined
        })
    }
}

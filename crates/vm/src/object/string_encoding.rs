//! A String's encoding, its cached validity, and the rules for mixing strings.

use super::Str;
use crate::{ClassId, Encoding, Result, Value, Vm};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Validity {
    Ascii = 1,
    Valid,
    Broken,
}

const VALIDITY_SHIFT: u8 = 4;
pub(super) const VALIDITY_MASK: u8 = 3 << VALIDITY_SHIFT;

impl Str {
    #[inline(always)]
    pub fn encoding(self) -> Encoding {
        Encoding::from_index(self.0.header().aux.get())
    }

    pub fn set_encoding(self, vm: &mut Vm, encoding: Encoding) -> Result<()> {
        vm.check_frozen(self.0)?;
        if encoding != self.encoding() {
            let stays_ascii = self.known_validity() == Some(Validity::Ascii) && encoding.is_ascii_compatible();
            self.0.header().aux.set(encoding.index());
            self.set_validity(stays_ascii.then_some(Validity::Ascii));
        }
        Ok(())
    }

    #[inline(always)]
    pub fn known_validity(self) -> Option<Validity> {
        let known = [None, Some(Validity::Ascii), Some(Validity::Valid), Some(Validity::Broken)];
        known[usize::from((self.0.header().flags.get() & VALIDITY_MASK) >> VALIDITY_SHIFT)]
    }

    #[inline(always)]
    pub(super) fn set_validity(self, validity: Option<Validity>) {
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
        self.peek() == other.peek()
            && (self.encoding() == other.encoding() || self.is_empty() || (self.is_ascii() && other.is_ascii()))
    }

    pub fn append(self, vm: &mut Vm, other: Str) -> Result<()> {
        vm.check_frozen(self.0)?;
        let encoding = vm.compatible_encoding(self, other)?;
        self.check_growth(vm, other.len())?;
        // Keeping the validity current spares a rescan of the whole string after each append.
        let validity = self.known_validity().map(|known| known.max(other.validity()));
        if other == self {
            self.push_unchecked(vm, &Vec::from(self.peek()));
        } else {
            self.push_unchecked(vm, other.peek());
        }
        self.0.header().aux.set(encoding.index());
        self.set_validity(validity.filter(|&validity| validity != Validity::Broken));
        Ok(())
    }
}

impl Vm {
    #[inline]
    pub fn compatible_encoding(&self, first: Str, second: Str) -> Result<Encoding> {
        let (left, right) = (first.encoding(), second.encoding());
        if left == right || second.is_empty() {
            return Ok(left);
        }
        if first.is_empty() {
            return Ok(if left.is_ascii_compatible() && second.is_ascii() { left } else { right });
        }
        if left.is_ascii_compatible() && right.is_ascii_compatible() {
            if second.is_ascii() {
                return Ok(left);
            }
            if first.is_ascii() {
                return Ok(right);
            }
        }
        let [left, right] = [left, right]
            .map(|encoding| if encoding == Encoding::BINARY { "BINARY (ASCII-8BIT)" } else { encoding.name() });
        Err(self.error(ClassId::COMPATIBILITY_ERROR, format!("incompatible character encodings: {left} and {right}")))
    }

    /// Joins parts that are all ASCII, or valid in `encoding`.
    #[inline]
    pub(crate) fn join_plain(&self, parts: &[Value], encoding: Encoding) -> Option<Str> {
        let (mut len, mut validity) = (0, Validity::Ascii);
        for part in parts {
            let part = part.as_string().filter(|part| part.encoding() == encoding || part.is_ascii())?;
            (len, validity) = (len + part.len(), validity.max(part.validity()));
        }
        (validity != Validity::Broken && encoding.is_ascii_compatible() && self.has_room_for(len)).then(|| {
            let joined = self.string_with_capacity(len, encoding);
            parts.iter().for_each(|&part| joined.push_unchecked(self, Str(part).peek()));
            joined.set_validity(Some(validity));
            joined
        })
    }

    /// Joins the parts of an interpolated string.
    pub(crate) fn interpolate(&mut self, parts: &[Value], encoding: Encoding) -> Result<Str> {
        if let Some(joined) = self.join_plain(parts, encoding) {
            return Ok(joined);
        }
        let len = parts.iter().filter_map(|part| part.as_string()).map(Str::len).sum();
        self.check_size(len)?;
        let joined = self.string_with_capacity(len, encoding);
        joined.set_validity(Some(Validity::Ascii));
        for &part in parts {
            let part = part.as_string().unwrap_or_else(|| self.string(&self.default_to_s(part)));
            joined.append(self, part)?;
        }
        Ok(joined)
    }
}

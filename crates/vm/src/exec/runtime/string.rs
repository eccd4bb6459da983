//! Changing and joining Strings as a program does, which may raise.

use crate::base::{ClassId, Result, Value};
use crate::exec::Vm;
use crate::gc::MAX_STORAGE;
use crate::object::{Str, Validity};
use rutile_compiler::Encoding;
use std::ops::Range;

impl Str {
    #[inline]
    pub fn push_bytes(self, vm: &mut Vm, bytes: &[u8]) -> Result<()> {
        vm.check_frozen(self.0)?;
        self.check_growth(vm, bytes.len())?;
        let holds =
            |&known: &Validity| known != Validity::Broken && self.encoding().is_ascii_compatible() && bytes.is_ascii();
        let validity = self.known_validity().filter(holds);
        self.push_unchecked(vm, bytes);
        self.set_validity(validity);
        Ok(())
    }

    /// For a string whose encoding is compatible with ASCII.
    pub fn append_ascii(self, vm: &mut Vm, text: &str) -> Result<()> {
        self.push_bytes(vm, text.as_bytes())
    }

    #[inline(always)]
    fn check_growth(self, vm: &Vm, extra: usize) -> Result<()> {
        let len = self.len() + extra;
        if len <= MAX_STORAGE || len <= self.buffer_capacity() { Ok(()) } else { vm.check_size(len) }
    }

    pub fn modify<R>(self, vm: &mut Vm, change: impl FnOnce(&mut Vec<u8>) -> R) -> Result<R> {
        vm.check_frozen(self.0)?;
        self.set_validity(None);
        Ok(self.edit(vm, 0, 0, change))
    }

    pub fn set_bytes(self, vm: &mut Vm, bytes: Vec<u8>) -> Result<()> {
        vm.check_frozen(self.0)?;
        self.set_validity(None);
        self.assign(vm, bytes);
        Ok(())
    }

    pub fn set_byte(self, vm: &mut Vm, index: usize, byte: u8) -> Result<()> {
        let stays_ascii = self.known_validity() == Some(Validity::Ascii) && byte.is_ascii();
        vm.check_frozen(self.0)?;
        self.overwrite(vm, index, byte);
        self.set_validity(stays_ascii.then_some(Validity::Ascii));
        Ok(())
    }

    /// Narrows the string to a range of its bytes without copying a buffer.
    pub fn keep_range(self, vm: &mut Vm, range: Range<usize>) -> Result<()> {
        vm.check_frozen(self.0)?;
        self.narrow(range);
        Ok(())
    }

    pub fn replace(self, vm: &mut Vm, other: Str) -> Result<()> {
        vm.check_frozen(self.0)?;
        if other == self {
            return Ok(());
        }
        self.copy_from(vm, other);
        Ok(())
    }

    pub fn set_encoding(self, vm: &mut Vm, encoding: Encoding) -> Result<()> {
        vm.check_frozen(self.0)?;
        if encoding != self.encoding() {
            let stays_ascii = self.known_validity() == Some(Validity::Ascii) && encoding.is_ascii_compatible();
            self.relabel(encoding);
            self.set_validity(stays_ascii.then_some(Validity::Ascii));
        }
        Ok(())
    }

    #[inline]
    pub fn append(self, vm: &mut Vm, other: Str) -> Result<()> {
        if self.append_plain(other) { Ok(()) } else { self.append_generally(vm, other) }
    }

    fn append_generally(self, vm: &mut Vm, other: Str) -> Result<()> {
        vm.check_frozen(self.0)?;
        let encoding = vm.compatible_encoding(self, other)?;
        self.check_growth(vm, other.len())?;
        // Keeping the validity current spares a rescan of the whole string after each append.
        let known = if self.len() <= MAX_STORAGE { Some(self.validity()) } else { self.known_validity() };
        let validity = known.map(|known| known.max(other.validity()));
        if other == self {
            self.push_unchecked(vm, &Vec::from(self.peek()));
        } else {
            self.push_unchecked(vm, other.peek());
        }
        self.relabel(encoding);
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

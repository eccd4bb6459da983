//! Lending the memory of a String or an Array to C.
//!
//! A lent object is guarded, so its next change ends the loan. Until then, what was checked at the loan still holds: a
//! String's bytes are followed by a terminator, and an Array holds no `false`, which C spells differently.

use super::{Array, Str};
use crate::base::{Value, flags};
use crate::gc::Heap;

// In the header's `extra`. Either tells the object from a chilled one.
pub const LENT: u32 = 1 << 16;
const WATCHED: u32 = 1 << 17;

impl Value {
    /// For a String or an Array.
    #[inline]
    pub(crate) fn has_loan(self) -> bool {
        self.header().extra.get() & (LENT | WATCHED) != 0
    }

    fn is_lent(self) -> bool {
        self.header().extra.get() & LENT != 0
    }

    pub(crate) fn start_loan(self, kind: u32) {
        self.header().set(flags::CHILLED, true);
        self.header().extra.update(|extra| extra | kind);
    }

    pub(crate) fn end_loan(self) {
        self.header().set(flags::CHILLED, false);
        self.header().extra.update(|extra| extra & !(LENT | WATCHED));
    }
}

impl Str {
    /// Its bytes, followed by `terminator` zeros. They stay put until the string changes. It must not be shared.
    pub fn lend(self, heap: &Heap, terminator: usize) -> *mut u8 {
        if !self.0.is_lent() {
            if !self.0.is_frozen() {
                self.set_chill(None);
                self.set_validity(None);
            }
            self.terminate(heap, terminator);
            self.0.start_loan(LENT);
        }
        self.peek().as_ptr().cast_mut()
    }
}

impl Array {
    /// Its items, unless one is `false`. They stay put until the Array changes.
    pub fn lend(self, _heap: &Heap) -> Option<*const Value> {
        if !self.0.has_loan() && !self.0.is_shared() && !self.items().contains(&Value::FALSE) {
            self.0.start_loan(LENT);
        }
        self.0.is_lent().then(|| self.items().as_ptr())
    }

    /// Makes `is_unchanged` true until the next change.
    pub fn watch(self, _heap: &Heap) {
        if !self.0.is_shared() {
            self.0.start_loan(WATCHED);
        }
    }

    pub fn is_unchanged(self) -> bool {
        self.0.is_shared() || self.0.header().extra.get() & WATCHED != 0
    }
}

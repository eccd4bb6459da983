//! Operators on numbers and other built-in values, as the interpreter inlines them. Each gives `None`
//! where the ordinary call must be made. None of them runs Ruby, raises or roots a value.

use crate::base::{Value, flags};
use crate::code::{CallCache, Unit, note, seen};
use crate::exec::Vm;
use crate::object::{Array, Hash, Str};
#[inline(always)]
fn signed(value: Value) -> i64 {
    value.bits() as i64
}

#[inline(always)]
fn tagged(bits: i64) -> Value {
    Value::from_bits(bits as u64)
}

// The integer forms work on tagged words: `2n + 1`.
#[inline(always)]
pub(super) fn add(lhs: Value, rhs: Value) -> Option<Value> {
    signed(lhs).checked_add(signed(rhs) - 1).map(tagged)
}

#[inline(always)]
pub(super) fn subtract(lhs: Value, rhs: Value) -> Option<Value> {
    signed(lhs).checked_sub(signed(rhs) - 1).map(tagged)
}

#[inline(always)]
pub(super) fn multiply(lhs: Value, rhs: Value) -> Option<Value> {
    (signed(lhs) - 1).checked_mul(signed(rhs) >> 1).map(|doubled| tagged(doubled + 1))
}

/// A negative divisor is rare, and left to the method.
#[inline(always)]
pub(super) fn divide(lhs: Value, rhs: Value) -> Option<Value> {
    (signed(rhs) > 1).then(|| Value::small((signed(lhs) >> 1).div_euclid(signed(rhs) >> 1)))
}

#[inline(always)]
pub(super) fn modulo(lhs: Value, rhs: Value) -> Option<Value> {
    (signed(rhs) > 1).then(|| Value::small((signed(lhs) >> 1).rem_euclid(signed(rhs) >> 1)))
}

#[inline(always)]
pub(super) fn bit_and(lhs: Value, rhs: Value) -> Option<Value> {
    Some(tagged(signed(lhs) & signed(rhs)))
}

#[inline(always)]
pub(super) fn bit_or(lhs: Value, rhs: Value) -> Option<Value> {
    Some(tagged(signed(lhs) | signed(rhs)))
}

#[inline(always)]
pub(super) fn bit_xor(lhs: Value, rhs: Value) -> Option<Value> {
    Some(tagged(signed(lhs) ^ signed(rhs) | 1))
}

#[inline(always)]
pub(super) fn shift_left(lhs: Value, rhs: Value) -> Option<Value> {
    let count = signed(rhs) >> 1;
    (0..62).contains(&count).then(|| multiply(lhs, Value::small(1 << count))).flatten()
}

#[inline(always)]
pub(super) fn shift_right(lhs: Value, rhs: Value) -> Option<Value> {
    let count = signed(rhs) >> 1;
    (0..64).contains(&count).then(|| tagged(signed(lhs) >> count | 1))
}

/// Beyond this, an Integer may change when it becomes a Float.
const EXACT_IN_FLOAT: u64 = 1 << 53;

impl Vm {
    #[inline(always)]
    pub(super) fn are_integers(&self, lhs: Value, rhs: Value) -> bool {
        lhs.bits() & rhs.bits() & self.caches.fast_paths.integer_tag != 0
    }

    /// Both operands as Floats, if at least one is a Float and the other is one or converts exactly.
    #[inline(always)]
    pub(super) fn as_floats(&self, cache: &CallCache, lhs: Value, rhs: Value) -> Option<(f64, f64)> {
        let exact = |value: Value| {
            value.as_int().filter(|number| number.unsigned_abs() <= EXACT_IN_FLOAT).map(|number| number as f64)
        };
        if lhs.bits() & 3 == self.caches.fast_paths.float_tag {
            cache.note(if rhs.as_int().is_some() { seen::FLOAT_AND_INTEGER } else { seen::FLOATS });
            Some((lhs.immediate_float(), if rhs.is_immediate_float() { rhs.immediate_float() } else { exact(rhs)? }))
        } else if rhs.is_immediate_float() && lhs.bits() & self.caches.fast_paths.integer_tag != 0 {
            cache.note(seen::INTEGER_AND_FLOAT);
            Some((exact(lhs)?, rhs.immediate_float()))
        } else {
            None
        }
    }

    #[inline(always)]
    pub(super) fn plain_array(&self, value: Value) -> Option<Array> {
        (value.is_heap() && value.header().class.get() == self.caches.fast_paths.array).then_some(Array(value))
    }

    #[inline(always)]
    fn is_plain_string(&self, value: Value) -> bool {
        value.is_heap() && value.header().class.get() == self.caches.fast_paths.string
    }

    /// `==` and `===` on anything but two numbers.
    #[inline(always)]
    pub(super) fn inline_equal(&self, cache: &CallCache, lhs: Value, rhs: Value) -> Option<bool> {
        if lhs.bits() & 7 == 4 {
            cache.note(seen::ATOM);
            return self.caches.fast_paths.atoms.then_some(lhs == rhs);
        }
        if self.is_plain_string(lhs) {
            cache.note(seen::STRING);
            return Some(Str(lhs).equals(rhs.as_string()?));
        }
        None
    }

    /// Where the `Switch` at `position` goes on.
    #[inline]
    pub(super) fn switch(&self, unit: &Unit, position: usize, slot: u16, subject: Value) -> usize {
        let paths = &self.caches.fast_paths;
        if (subject.as_int().is_some() || subject.bits() & 7 == 4) && paths.integer_tag != 0 && paths.atoms {
            return unit.switch_target(self, position, slot.into(), subject);
        }
        unit.notes[position].update(|notes| notes | note::TESTED);
        position + 1
    }

    #[inline(always)]
    pub(super) fn inline_index(&self, cache: &CallCache, receiver: Value, index: Value) -> Option<Value> {
        if let (Some(array), Some(index)) = (self.plain_array(receiver), index.as_int()) {
            let index = if index < 0 { index + array.len() as i64 } else { index };
            return Some(array.items().get(index as usize).copied().into());
        }
        if receiver.is_heap() && receiver.header().class.get() == self.caches.fast_paths.hash {
            cache.note(seen::COLLECTION);
            self.index_hash(Hash(receiver), index)
        } else {
            None
        }
    }

    #[inline(never)]
    fn index_hash(&self, hash: Hash, key: Value) -> Option<Value> {
        hash.index_plain(self, key)
    }

    #[inline(always)]
    pub(super) fn inline_set_index(&self, receiver: Value, index: Value, value: Value) -> Option<()> {
        let (array, index) = (self.plain_array(receiver)?, index.as_int()? as usize);
        (index < array.len() && !receiver.header().has(flags::GUARDED)).then(|| array.overwrite(self, index, value))
    }

    #[inline(always)]
    pub(super) fn inline_push(&self, receiver: Value, item: Value) -> Option<Value> {
        let takes_it = |array: &Array| !receiver.header().has(flags::GUARDED) && array.can_grow();
        self.plain_array(receiver).filter(takes_it)?.append(self, item);
        Some(receiver)
    }
}

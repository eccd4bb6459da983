//! A Ruby value in one 64-bit word.
//!
//! | Low bits | Meaning |
//! |---|---|
//! | `xx1` | Integer of 63 bits |
//! | `x10` | Float, rotated so that two exponent bits serve as the tag |
//! | `100` | nil, true, false, Symbol or an internal marker, told apart by the low byte |
//! | `000` | pointer to a cell of this heap |

use super::{ClassId, Kind, flags};
use rutile_compiler::Sym;
use std::marker::PhantomData;

/// The marker keeps values on their heap's OS thread.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(u64, PhantomData<*const ()>);

pub(crate) const SYMBOL_TAG: u64 = 0x1c;
pub(crate) const FRAME_BLOCK_TAG: u64 = 0x3c;
/// Makes the tag `10` for zero, the infinities and magnitudes from 2^-127 to 2^128.
pub(crate) const FLOAT_BIAS: u64 = (1 << 59) + (2 << 60);

impl Value {
    pub const NIL: Self = Self::from_bits(0x04);
    pub const FALSE: Self = Self::from_bits(0x0c);
    pub const TRUE: Self = Self::from_bits(0x14);
    /// The receiver of the runtime's hidden methods.
    pub const PRIMITIVE: Self = Self::from_bits(0x2c);
    /// An unset slot. Programs never see it.
    pub(crate) const UNSET: Self = Self::from_bits(0x24);

    pub const MAX_INT: i64 = i64::MAX >> 1;
    pub const MIN_INT: i64 = i64::MIN >> 1;

    #[inline(always)]
    pub(crate) const fn from_bits(bits: u64) -> Self {
        Self(bits, PhantomData)
    }

    /// # Safety
    /// The bits are those of a value that is alive in the running heap.
    #[inline(always)]
    pub const unsafe fn from_raw(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    #[inline(always)]
    pub const fn bits(self) -> u64 {
        self.0
    }

    /// `number` must lie in `MIN_INT..=MAX_INT`.
    #[inline(always)]
    pub(crate) const fn small(number: i64) -> Self {
        Self::from_bits(((number << 1) | 1) as u64)
    }

    #[inline(always)]
    pub const fn try_int(number: i64) -> Option<Self> {
        if number >= Self::MIN_INT && number <= Self::MAX_INT { Some(Self::small(number)) } else { None }
    }

    #[inline(always)]
    pub(crate) fn try_float(number: f64) -> Option<Self> {
        let bits = number.to_bits().wrapping_add(FLOAT_BIAS).rotate_left(4);
        (bits & 3 == 2).then_some(Self::from_bits(bits))
    }

    /// The bits by which `eql?` and `hash` go: -0.0 has those of 0.0.
    #[inline(always)]
    pub(crate) fn eql_bits(self) -> u64 {
        const ZERO: u64 = FLOAT_BIAS.rotate_left(4);
        const NEGATIVE_ZERO: u64 = FLOAT_BIAS.wrapping_add(1 << 63).rotate_left(4);
        if self.0 == NEGATIVE_ZERO { ZERO } else { self.0 }
    }

    #[inline(always)]
    pub(crate) fn is_immediate_float(self) -> bool {
        self.0 & 3 == 2
    }

    #[inline(always)]
    pub(crate) fn immediate_float(self) -> f64 {
        f64::from_bits(self.0.rotate_right(4).wrapping_sub(FLOAT_BIAS))
    }

    /// Stands for the literal block that the frame at this byte offset of the stack is passing.
    #[inline(always)]
    pub(crate) fn frame_block(offset: usize) -> Self {
        Self::from_bits((offset as u64) << 8 | FRAME_BLOCK_TAG)
    }

    #[inline(always)]
    pub(crate) fn as_frame_block(self) -> Option<usize> {
        (self.0 & 0xff == FRAME_BLOCK_TAG).then_some((self.0 >> 8) as usize)
    }

    #[inline(always)]
    pub fn is_nil(self) -> bool {
        self == Self::NIL
    }

    #[inline(always)]
    pub fn is_truthy(self) -> bool {
        self.0 | 8 != Self::FALSE.0
    }

    #[inline(always)]
    pub fn is_heap(self) -> bool {
        self.0 & 7 == 0
    }

    #[inline(always)]
    pub fn as_int(self) -> Option<i64> {
        (self.0 & 1 == 1).then_some(self.0 as i64 >> 1)
    }

    #[inline(always)]
    pub fn as_sym(self) -> Option<Sym> {
        (self.0 & 0xff == SYMBOL_TAG).then_some(Sym::from_id((self.0 >> 32) as u32))
    }

    /// `None` for nil.
    #[inline]
    pub fn present(self) -> Option<Self> {
        (!self.is_nil()).then_some(self)
    }

    #[inline(always)]
    pub(crate) fn if_set(self) -> Option<Self> {
        (self != Self::UNSET).then_some(self)
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        if self.is_heap() { self.header().kind } else { Kind::Immediate }
    }

    #[inline]
    pub fn is_integer(self) -> bool {
        self.as_int().is_some() || self.kind() == Kind::BigInteger
    }

    #[inline]
    pub fn is_proc(self) -> bool {
        self.kind() == Kind::Proc
    }

    #[inline]
    pub fn is_frozen(self) -> bool {
        !self.is_heap() || self.header().has(flags::FROZEN)
    }

    #[inline]
    pub fn as_class(self) -> Option<ClassId> {
        (self.kind() == Kind::Class).then(|| ClassId(self.header().extra.get()))
    }

    /// Whether it is a direct instance of `class`, with no singleton class.
    #[inline]
    pub fn class_is(self, class: ClassId) -> bool {
        self.class() == class
    }

    /// The value's class, or its singleton class if it has one.
    #[inline(always)]
    pub(crate) fn class(self) -> ClassId {
        /// By bits 3 to 5 of a value tagged `100`.
        const SPECIAL: [ClassId; 8] = {
            use ClassId as C;
            [C::NIL, C::FALSE, C::TRUE, C::SYMBOL, C::NIL, C::PRIMITIVE, C::NIL, C::NIL]
        };
        if self.is_heap() {
            self.header().class.get()
        } else if self.0 & 1 == 1 {
            ClassId::INTEGER
        } else if self.0 & 2 == 2 {
            ClassId::FLOAT
        } else {
            SPECIAL[(self.0 >> 3) as usize & 7]
        }
    }
}

/// A value that points into no heap, and so may be kept anywhere and sent to any thread. Whoever keeps a
/// Symbol so must also hold it in a `SymbolSet`, unless it is pinned.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Immediate(u64);

impl Immediate {
    pub fn new(value: Value) -> Option<Self> {
        (!value.is_heap()).then_some(Self(value.0))
    }

    pub fn value(self) -> Value {
        Value::from_bits(self.0)
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:?}({:#x})", self.kind(), self.0)
    }
}

impl Default for Value {
    fn default() -> Self {
        Self::NIL
    }
}

impl From<bool> for Value {
    #[inline(always)]
    fn from(truth: bool) -> Self {
        Self::from_bits(Self::FALSE.0 + 8 * u64::from(truth))
    }
}

impl From<()> for Value {
    fn from((): ()) -> Self {
        Self::NIL
    }
}

impl From<Sym> for Value {
    #[inline(always)]
    fn from(name: Sym) -> Self {
        Self::from_bits(u64::from(name.id()) << 32 | SYMBOL_TAG)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NIL, Into::into)
    }
}

macro_rules! from_small_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Value {
            #[inline(always)]
            fn from(number: $integer) -> Self {
                Self::small(number as i64)
            }
        }
    )*};
}
// A usize is a length or an index, and so fits.
from_small_integers!(u8, i16, u16, i32, u32, usize);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everyday_floats_are_immediate_and_keep_their_bits() {
        for number in [0.0, -0.0, 1.0, -2.5, 1e-38, 3e38, f64::INFINITY, f64::MIN_POSITIVE] {
            assert_eq!(Value::try_float(number).unwrap().immediate_float().to_bits(), number.to_bits());
        }
        assert!(Value::try_float(1e100).is_none());
    }

    #[test]
    fn only_nil_and_false_are_falsy() {
        assert!(!Value::NIL.is_truthy() && !Value::from(false).is_truthy());
        assert!([Value::from(true), 0.into(), Sym::from_id(0).into()].iter().all(|value| value.is_truthy()));
    }
}

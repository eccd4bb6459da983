//! The numbers that do not fit in a word.

use crate::base::{ClassId, HEADER_SIZE, Header, Kind, Value, flags};
use crate::gc::{Heap, Payload, Portable, Trace};
use num_bigint::BigInt;
use num_traits::ToPrimitive;

/// Always outside the range of an immediate Integer.
#[derive(Clone, Trace)]
#[trace(skip)]
struct BigInteger(BigInt);

impl Payload for BigInteger {
    const KIND: Kind = Kind::BigInteger;
    const IS_PLAIN_DATA: bool = true;

    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }

    fn outside_size(&self) -> usize {
        self.0.bits() as usize / 8
    }
}

impl Value {
    #[inline(always)]
    pub fn as_float(self) -> Option<f64> {
        if self.is_immediate_float() {
            Some(self.immediate_float())
        } else {
            // SAFETY: `boxed_float` wrote the number.
            (self.kind() == Kind::Float).then(|| unsafe { *self.contents::<f64>() })
        }
    }
}

impl Heap {
    #[inline]
    pub fn int(&self, number: i64) -> Value {
        Value::try_int(number).unwrap_or_else(|| self.big(number.into()))
    }

    #[inline]
    pub fn uint(&self, number: u64) -> Value {
        i64::try_from(number).map_or_else(|_| self.big(number.into()), |number| self.int(number))
    }

    pub fn big(&self, number: BigInt) -> Value {
        number.to_i64().and_then(Value::try_int).unwrap_or_else(|| {
            let value = self.new_data(ClassId::INTEGER, BigInteger(number)).value();
            value.header().set(flags::FROZEN, true);
            value
        })
    }

    pub fn as_big(&self, value: Value) -> Option<&BigInt> {
        value.as_data::<BigInteger>().map(|big| &big.get(self).0)
    }

    pub fn to_big(&self, value: Value) -> Option<BigInt> {
        value.as_int().map(BigInt::from).or_else(|| self.as_big(value).cloned())
    }

    #[inline(always)]
    pub fn float(&self, number: f64) -> Value {
        Value::try_float(number).unwrap_or_else(|| self.boxed_float(number))
    }

    #[cold]
    fn boxed_float(&self, number: f64) -> Value {
        let cell = self.allocate_cell(HEADER_SIZE + size_of::<f64>(), Header::new(ClassId::FLOAT, Kind::Float));
        cell.header().set(flags::FROZEN, true);
        // SAFETY: the cell has room for it.
        unsafe { cell.contents::<f64>().write(number) };
        self.root(cell)
    }
}

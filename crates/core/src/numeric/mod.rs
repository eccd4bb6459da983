//! What Integer and Float share: operand classification, comparison and coercion.

use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, ToPrimitive};
use rutile_vm::prelude::*;
use std::borrow::Cow;
use std::cmp::Ordering;

pub fn define(boot: &mut Boot) {
    for class in [ClassId::INTEGER, ClassId::FLOAT] {
        boot.class(class)
            .method("==", Frameless(1), equal)
            .alias("===", "==")
            .method("<=>", Frameless(1), three_way)
            .method("<", Frameless(1), |vm, call| relate(vm, call, sym!("<"), Ordering::is_lt))
            .method("<=", Frameless(1), |vm, call| relate(vm, call, sym!("<="), Ordering::is_le))
            .method(">", Frameless(1), |vm, call| relate(vm, call, sym!(">"), Ordering::is_gt))
            .method(">=", Frameless(1), |vm, call| relate(vm, call, sym!(">="), Ordering::is_ge));
    }
    boot.primitive("coercible?", 1, |vm, call| {
        Ok((vm.responds_to(call[0], sym!("coerce"))? || vm.find_method(vm.class_of(call[0]), sym!("coerce")).is_some())
            .into())
    });
}

/// An operand of a built-in operator.
#[derive(Clone, Copy)]
pub enum Number<'a> {
    Small(i64),
    Big(&'a BigInt),
    Float(f64),
    Other,
}

impl<'a> Number<'a> {
    #[inline]
    pub fn of(vm: &'a Vm, value: Value) -> Self {
        if let Some(small) = value.as_int() {
            Self::Small(small)
        } else if let Some(float) = value.as_float() {
            Self::Float(float)
        } else {
            vm.as_big(value).map_or(Self::Other, Self::Big)
        }
    }

    #[inline]
    pub fn to_f64(self) -> Option<f64> {
        match self {
            Self::Small(small) => Some(small as f64),
            Self::Big(big) => big.to_f64(),
            Self::Float(float) => Some(float),
            Self::Other => None,
        }
    }

    pub fn to_big(self) -> Option<Cow<'a, BigInt>> {
        match self {
            Self::Small(small) => Some(Cow::Owned(small.into())),
            Self::Big(big) => Some(Cow::Borrowed(big)),
            _ => None,
        }
    }

    /// The exact order of two numbers; none if either is NaN or no built-in number.
    #[inline]
    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Small(a), Self::Small(b)) => Some(a.cmp(&b)),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(&b),
            (Self::Other, _) | (_, Self::Other) => None,
            (integer, Self::Float(float)) => integer.compare_with_float(float),
            (Self::Float(float), integer) => integer.compare_with_float(float).map(Ordering::reverse),
            (Self::Big(a), Self::Big(b)) => Some(a.cmp(b)),
            (Self::Big(big), _) => Some(if big.is_negative() { Ordering::Less } else { Ordering::Greater }),
            (_, Self::Big(big)) => Some(if big.is_negative() { Ordering::Greater } else { Ordering::Less }),
        }
    }

    fn compare_with_float(self, float: f64) -> Option<Ordering> {
        if float.is_infinite() {
            return 0.0.partial_cmp(&float);
        }
        // Rounding keeps order, so only a tie needs exact arithmetic.
        match (self.to_f64()?.partial_cmp(&float)?, self) {
            (Ordering::Equal, Self::Small(small)) => Some(small.cmp(&(float as i64))),
            (Ordering::Equal, Self::Big(big)) => Some(big.cmp(&BigInt::from_f64(float)?)),
            (order, _) => Some(order),
        }
    }
}

/// The value of an Integer of any size (zero for anything else).
pub fn big_of(vm: &Vm, integer: Value) -> Cow<'_, BigInt> {
    Number::of(vm, integer).to_big().unwrap_or_default()
}

/// Both operands as Floats, if both are built-in numbers.
#[inline]
pub fn float_operands(vm: &Vm, call: &Call) -> Option<(f64, f64)> {
    Number::of(vm, call.this).to_f64().zip(Number::of(vm, call[0]).to_f64())
}

/// Finishes a binary operator through the `coerce` protocol.
pub fn coerce(vm: &mut Vm, call: &Call, operator: Sym) -> Result {
    vm.tail_call(Value::PRIMITIVE, sym!("coerce_binary"), &[call.this, operator.into(), call[0]], None)
}

pub fn zero_division(vm: &Vm) -> Unwind {
    vm.error(ClassId::ZERO_DIVISION_ERROR, "divided by 0")
}

pub fn ordering_value(order: Ordering) -> Value {
    (order as i32).into()
}

fn equal(vm: &mut Vm, call: &Call) -> Result {
    match Number::of(vm, call[0]) {
        Number::Other => Ok(vm.call(call[0], sym!("=="), &[call.this])?.is_truthy().into()),
        other => Ok((Number::of(vm, call.this).compare(other) == Some(Ordering::Equal)).into()),
    }
}

fn three_way(vm: &mut Vm, call: &Call) -> Result {
    match Number::of(vm, call[0]) {
        Number::Other => vm.tail_call(Value::PRIMITIVE, sym!("coerce_compare"), &[call.this, call[0]], None),
        other => Ok(Number::of(vm, call.this).compare(other).map(ordering_value).into()),
    }
}

#[inline]
fn relate(vm: &mut Vm, call: &Call, operator: Sym, holds: fn(Ordering) -> bool) -> Result {
    match Number::of(vm, call[0]) {
        Number::Other => {
            vm.tail_call(Value::PRIMITIVE, sym!("coerce_relation"), &[call.this, operator.into(), call[0]], None)
        }
        other => Ok(Number::of(vm, call.this).compare(other).is_some_and(holds).into()),
    }
}

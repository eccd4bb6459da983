//! Arithmetic. An Integer stays tagged, as `2n + 1`, and a Float is unboxed.

use crate::emit::ins;
use crate::state::Val;
use crate::translator::{Flow, Translator};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, types::F64};

/// Beyond this, an Integer may change when it becomes a Float.
const EXACT_IN_FLOAT: i64 = 1 << 53;

#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Compare(IntCC),
}

impl Arithmetic {
    pub fn suits_floats(self) -> bool {
        matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide | Self::Compare(_))
    }
}

fn float_test(test: IntCC) -> FloatCC {
    match test {
        IntCC::Equal => FloatCC::Equal,
        IntCC::NotEqual => FloatCC::NotEqual,
        IntCC::SignedLessThan => FloatCC::LessThan,
        IntCC::SignedLessThanOrEqual => FloatCC::LessThanOrEqual,
        IntCC::SignedGreaterThan => FloatCC::GreaterThan,
        _ => FloatCC::GreaterThanOrEqual,
    }
}

fn holds(test: IntCC, lhs: i64, rhs: i64) -> bool {
    match test {
        IntCC::Equal => lhs == rhs,
        IntCC::NotEqual => lhs != rhs,
        IntCC::SignedLessThan => lhs < rhs,
        IntCC::SignedLessThanOrEqual => lhs <= rhs,
        IntCC::SignedGreaterThan => lhs > rhs,
        _ => lhs >= rhs,
    }
}

impl Translator<'_> {
    /// Misses where the result is large, and for a divisor or a shift that is out of the ordinary.
    pub fn integers(&mut self, operation: Arithmetic, lhs: Val, rhs: Val) -> Flow<Val> {
        if let (Arithmetic::Compare(test), Some(lhs), Some(rhs)) = (operation, lhs.as_integer(), rhs.as_integer()) {
            return Some(Val::of(holds(test, lhs, rhs)));
        }
        let (left, right) = (self.expect_integer(lhs)?, self.expect_integer(rhs)?);
        let (doubled, number) = (self.emit.add(right, -1), self.untag(right));
        let word = match operation {
            Arithmetic::Compare(test) => return Some(Val::Bool(ins!(self.emit, icmp(test, left, right)))),
            Arithmetic::Add => self.unless_overflowed(|emit| ins!(emit, sadd_overflow(left, doubled))),
            Arithmetic::Subtract => self.unless_overflowed(|emit| ins!(emit, ssub_overflow(left, doubled))),
            Arithmetic::Multiply => {
                let factor = self.emit.add(left, -1);
                let product = self.unless_overflowed(|emit| ins!(emit, smul_overflow(factor, number)));
                self.emit.add(product, 1)
            }
            Arithmetic::Divide | Arithmetic::Modulo => {
                return Some(self.divide(operation, left, number, rhs.as_integer()));
            }
            Arithmetic::And => ins!(self.emit, band(left, right)),
            Arithmetic::Or => ins!(self.emit, bor(left, right)),
            Arithmetic::Xor => ins!(self.emit, bxor(left, doubled)),
            Arithmetic::ShiftLeft => {
                self.expect_shift(number, rhs);
                let before = self.emit.add(left, -1);
                let shifted = ins!(self.emit, ishl(before, number));
                let restored = ins!(self.emit, sshr(shifted, number));
                let is_whole = ins!(self.emit, icmp(IntCC::Equal, restored, before));
                self.guard(is_whole);
                self.emit.add(shifted, 1)
            }
            Arithmetic::ShiftRight => {
                self.expect_shift(number, rhs);
                let shifted = ins!(self.emit, sshr(left, number));
                ins!(self.emit, bor_imm_u(shifted, 1))
            }
        };
        Some(self.integer_val(word))
    }

    fn unless_overflowed(
        &mut self,
        operate: impl FnOnce(&mut crate::emit::Emitter) -> (ir::Value, ir::Value),
    ) -> ir::Value {
        let (result, has_overflowed) = operate(&mut self.emit);
        self.guard_not(has_overflowed);
        result
    }

    fn expect_shift(&mut self, count: ir::Value, val: Val) {
        if !matches!(val.as_integer(), Some(0..64)) {
            let is_small = self.emit.compare(IntCC::UnsignedLessThan, count, 64);
            self.guard(is_small);
        }
    }

    /// Rounds down: a negative dividend is complemented, divided and complemented again.
    fn divide(&mut self, operation: Arithmetic, left: ir::Value, divisor: ir::Value, known: Option<i64>) -> Val {
        if !matches!(known, Some(1..)) {
            let is_positive = self.emit.compare(IntCC::SignedGreaterThan, divisor, 0);
            self.guard(is_positive);
        }
        let dividend = self.untag(left);
        let quotient = match known.filter(|&known| known > 0 && (known as u64).is_power_of_two()) {
            Some(known) if operation == Arithmetic::Modulo => {
                let remainder = self.emit.mask(left, known as u64 * 2 - 1);
                return self.integer_val(remainder);
            }
            Some(known) => ins!(self.emit, sshr_imm_u(dividend, i64::from(known.ilog2()))),
            None => {
                let sign = ins!(self.emit, sshr_imm_u(dividend, 63));
                let magnitude = ins!(self.emit, bxor(dividend, sign));
                let divisor = known.map_or(divisor, |known| self.emit.constant(known.max(1) as u64));
                let quotient = ins!(self.emit, udiv(magnitude, divisor));
                ins!(self.emit, bxor(quotient, sign))
            }
        };
        if operation == Arithmetic::Divide {
            return self.tag(quotient);
        }
        let taken = ins!(self.emit, imul(quotient, divisor));
        let remainder = ins!(self.emit, isub(dividend, taken));
        self.tag(remainder)
    }

    pub fn integer_to_float(&mut self, val: Val) -> Flow<ir::Value> {
        let word = self.expect_integer(val)?;
        let number = self.untag(word);
        Some(match val.as_integer() {
            Some(known) => ins!(self.emit, f64const(known as f64)),
            None => ins!(self.emit, fcvt_from_sint(F64, number)),
        })
    }

    /// An Integer is compared exactly, so a large one misses.
    fn float_operand(&mut self, operation: Arithmetic, val: Val, is_integer: bool) -> Flow<ir::Value> {
        if !is_integer {
            return self.expect_float(val);
        }
        if matches!(operation, Arithmetic::Compare(_))
            && val.as_integer().is_none_or(|known| known.abs() > EXACT_IN_FLOAT)
        {
            let word = self.expect_integer(val)?;
            let offset = self.emit.add(word, EXACT_IN_FLOAT * 2);
            let is_exact = self.emit.compare(IntCC::UnsignedLessThan, offset, EXACT_IN_FLOAT as u64 * 4);
            self.guard(is_exact);
        }
        self.integer_to_float(val)
    }

    /// `are_integers` tells which of the two is an Integer.
    pub fn floats(&mut self, operation: Arithmetic, lhs: Val, rhs: Val, are_integers: [bool; 2]) -> Flow<Val> {
        let left = self.float_operand(operation, lhs, are_integers[0])?;
        let right = self.float_operand(operation, rhs, are_integers[1])?;
        Some(match operation {
            Arithmetic::Compare(test) => Val::Bool(ins!(self.emit, fcmp(float_test(test), left, right))),
            Arithmetic::Add => Val::Float(ins!(self.emit, fadd(left, right))),
            Arithmetic::Subtract => Val::Float(ins!(self.emit, fsub(left, right))),
            Arithmetic::Multiply => Val::Float(ins!(self.emit, fmul(left, right))),
            _ => Val::Float(ins!(self.emit, fdiv(left, right))),
        })
    }
}

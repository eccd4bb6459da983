//! A BigDecimal's value, and the arithmetic on it.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive, Zero};
use rutile_core::integer::stepwise;
use rutile_core::number_parsing::scale;
use rutile_vm::prelude::*;
use std::cmp::Ordering;

/// BigDecimal's `ROUND_` constants.
pub mod mode {
    pub const UP: i64 = 1;
    pub const DOWN: i64 = 2;
    pub const HALF_UP: i64 = 3;
    pub const HALF_DOWN: i64 = 4;
    pub const CEILING: i64 = 5;
    pub const FLOOR: i64 = 6;
    pub const HALF_EVEN: i64 = 7;
}

/// `units` times ten to the `power`, with no trailing zero in `units`. Zeros, infinities and NaN have no units.
#[derive(Clone)]
pub struct Decimal {
    pub units: BigInt,
    pub power: i128,
    /// The digits in `units`.
    pub size: i128,
    /// The Float that stands for one with no units, and 1 or -1 for the rest.
    pub proxy: f64,
}

/// Of a number of more than 64 bits, from its logarithm. `None` if it is too near a power of ten to tell.
fn digit_count(number: &BigInt) -> Option<usize> {
    let mut words = number.iter_u64_digits().rev();
    let top = (u128::from(words.next()?) << 64 | u128::from(words.next()?)) as f64;
    let logarithm = top.log10() + (words.len() * 64) as f64 * std::f64::consts::LOG10_2;
    ((logarithm - logarithm.round()).abs() > 1e-13 * logarithm).then_some(logarithm as usize + 1)
}

impl Decimal {
    pub fn special(proxy: f64) -> Self {
        Self { units: BigInt::ZERO, power: 0, size: 0, proxy }
    }

    pub fn new(vm: &mut Vm, units: BigInt, power: i128) -> Result<Self> {
        if units.is_zero() {
            return Ok(Self::special(0.0));
        }
        let (is_negative, proxy) = (units.is_negative(), if units.is_negative() { -1.0 } else { 1.0 });
        let (magnitude, size, zeros) = match units.magnitude().to_u64() {
            Some(mut small) => {
                let digits = small.ilog10() + 1;
                while small.is_multiple_of(10) {
                    small /= 10;
                }
                (small.into(), small.ilog10() as usize + 1, (digits - small.ilog10() - 1) as usize)
            }
            None if let Some(mut wide) = units.magnitude().to_u128() => {
                let (digits, mut zeros) = (wide.ilog10() as usize + 1, 0);
                for (unit, count) in [(100_000_000, 8), (10, 1)] {
                    while wide.trailing_zeros() >= count && wide.is_multiple_of(unit) {
                        (wide, zeros) = (wide / unit, zeros + count as usize);
                    }
                }
                (wide.into(), digits - zeros, zeros)
            }
            None if let Some(digits) = digit_count(&units)
                && let Some(mut low @ 1..) = (units.magnitude() % 10u64.pow(19)).to_u64() =>
            {
                let mut zeros = 0;
                while low.is_multiple_of(10) {
                    (low, zeros) = (low / 10, zeros + 1);
                }
                (if zeros == 0 { units.abs() } else { units.abs() / 10u64.pow(zeros as u32) }, digits - zeros, zeros)
            }
            None => {
                let text = stepwise::to_text(vm, units.abs(), 10)?;
                let size = text.trim_end_matches('0').len();
                let unit = scale(vm, 1.into(), &(text.len() - size).into())?;
                (stepwise::divide(vm, &units.abs(), &unit)?.0, size, text.len() - size)
            }
        };
        let units: BigInt = if is_negative { -magnitude } else { magnitude };
        let decimal = Self { units, power: power + zeros as i128, size: size as i128, proxy };
        Ok(match i64::try_from(decimal.exponent()) {
            Ok(_) => decimal,
            Err(_) => Self::special(proxy * if power > 0 { f64::INFINITY } else { 0.0 }),
        })
    }

    pub fn is_special(&self) -> bool {
        self.size == 0
    }

    pub fn exponent(&self) -> i128 {
        self.power + self.size
    }

    pub fn precision(&self) -> i128 {
        self.exponent().max(0) + (-self.power).max(0)
    }

    pub fn negated(self) -> Self {
        Self { units: -self.units, proxy: -self.proxy, ..self }
    }

    /// Both numbers' units at their common power, and that power.
    pub fn aligned(self, vm: &mut Vm, other: Self) -> Result<(BigInt, BigInt, i128)> {
        let power = self.power.min(other.power);
        let mut widen = |decimal: Self| match decimal.power - power {
            0 => Ok(decimal.units),
            shift => scale(vm, decimal.units, &shift.into()),
        };
        Ok((widen(self)?, widen(other)?, power))
    }

    pub fn compare(self, vm: &mut Vm, other: Self) -> Result<Option<Ordering>> {
        if self.is_special() || other.is_special() || self.proxy != other.proxy {
            return Ok(self.proxy.partial_cmp(&other.proxy));
        }
        Ok(Some(match self.exponent().cmp(&other.exponent()) {
            Ordering::Equal => self.aligned(vm, other).map(|(left, right, _)| left.cmp(&right))?,
            order if self.proxy < 0.0 => order.reverse(),
            order => order,
        }))
    }

    /// Exact, or else good for rounding to so many digits.
    pub fn sum(self, vm: &mut Vm, other: Self, digits: i128) -> Result<Self> {
        match (self.is_special(), other.is_special()) {
            (true, false) if self.proxy == 0.0 => return Ok(other),
            (false, true) if other.proxy == 0.0 => return Ok(self),
            (false, false) => {}
            _ => return Ok(Self::special(self.proxy + other.proxy)),
        }
        let (large, mut small) = if other.exponent() > self.exponent() { (other, self) } else { (self, other) };
        // A term far below the last digit kept only breaks ties.
        let floor = large.power.min(large.exponent() - digits) - 3;
        if digits > 0 && small.exponent() < floor {
            small = Self { units: small.units.signum(), power: floor, size: 1, ..small };
        }
        let (first, second, power) = large.aligned(vm, small)?;
        Self::new(vm, first + second, power)
    }

    pub fn product(self, vm: &mut Vm, other: Self) -> Result<Self> {
        if self.is_special() || other.is_special() {
            return Ok(Self::special(self.proxy * other.proxy));
        }
        let units = stepwise::multiply(vm, &self.units, &other.units)?;
        Self::new(vm, units, self.power + other.power)
    }

    /// Good for rounding to so many digits.
    pub fn quotient(self, vm: &mut Vm, other: Self, digits: i128) -> Result<Self> {
        if self.is_special() || other.is_special() {
            return Ok(Self::special(self.proxy / other.proxy));
        }
        let shift = (digits + other.size - self.size + 2).max(0);
        let narrow = || {
            let dividend =
                self.units.magnitude().to_u128()?.checked_mul(10u128.checked_pow(shift.try_into().ok()?)?)?;
            let (whole, rest) = dividend.div_rem(&other.units.magnitude().to_u128()?);
            i128::try_from(whole.checked_mul(10)?.checked_add(rest.min(1))?).ok()
        };
        if let Some(units) = narrow() {
            let units = units * (self.proxy * other.proxy) as i128;
            return Self::new(vm, units.into(), self.power - other.power - shift - 1);
        }
        let dividend = scale(vm, self.units.abs(), &shift.into())?;
        let (whole, rest) = stepwise::divide(vm, &dividend, &other.units.abs())?;
        // One more digit tells an exact quotient from one that goes on.
        let units = (whole * 10 + rest.signum()) * (self.proxy * other.proxy) as i32;
        Self::new(vm, units, self.power - other.power - shift - 1)
    }

    pub fn rounded(self, vm: &mut Vm, places: i128, mode: i64) -> Result<Self> {
        let dropped = -places - self.power;
        if self.is_special() || dropped <= 0 {
            return Ok(self);
        }
        let dropped = dropped.min(self.size + 1);
        let (kept, against_half) = match self.units.magnitude().to_u128().filter(|_| dropped < 38) {
            Some(units) if let (Ok(units), ..19) = (u64::try_from(units), dropped) => {
                let unit = 10u64.pow(dropped as u32);
                (BigInt::from(units / unit), (units % unit * 2).cmp(&unit))
            }
            Some(units) => {
                let unit = 10u128.pow(dropped as u32);
                (BigInt::from(units / unit), (units % unit * 2).cmp(&unit))
            }
            None => {
                let unit = scale(vm, 1.into(), &dropped.into())?;
                let (kept, rest) = stepwise::divide(vm, &self.units.abs(), &unit)?;
                (kept, (rest << 1u8).cmp(&unit))
            }
        };
        let rounds_away = match mode {
            mode::UP => true,
            mode::HALF_UP => against_half.is_ge(),
            mode::HALF_DOWN => against_half.is_gt(),
            mode::HALF_EVEN => against_half.is_gt() || (against_half.is_eq() && kept.is_odd()),
            mode::CEILING => self.proxy > 0.0,
            mode::FLOOR => self.proxy < 0.0,
            _ => false,
        };
        let kept = if rounds_away { kept + 1u8 } else { kept };
        if kept.is_zero() {
            return Ok(Self::special(self.proxy * 0.0));
        }
        Self::new(vm, if self.proxy < 0.0 { -kept } else { kept }, -places)
    }
}

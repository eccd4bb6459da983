//! Single steps of arithmetic on long Integers. `dashu` has the faster algorithms, and is worth converting to past a few
//! hundred digits; `num-bigint`, which holds the numbers, does the rest.

use dashu_int::fast_div::ConstDivisor;
use dashu_int::monty::MontgomeryRepr;
use dashu_int::ops::{DivRem, Gcd, SquareRoot};
use dashu_int::{UBig, Word};
use num_bigint::{BigInt, BigUint};
use num_integer::Integer;
use num_traits::Signed;

/// Below this, converting costs more than it saves.
const LONG_BITS: u64 = 1 << 11;

fn magnitude(number: &BigInt) -> UBig {
    UBig::from_words(&number.iter_u64_digits().collect::<Vec<Word>>())
}

fn natural(number: &UBig) -> BigInt {
    let halves = number.as_words().iter().flat_map(|&word| [word as u32, (word >> 32) as u32]);
    BigUint::new(halves.collect()).into()
}

fn signed(number: &UBig, is_negative: bool) -> BigInt {
    if is_negative { -natural(number) } else { natural(number) }
}

#[inline]
pub fn multiply(left: &BigInt, right: &BigInt) -> BigInt {
    if left.bits().min(right.bits()) <= LONG_BITS {
        return left * right;
    }
    let product =
        if left.magnitude() == right.magnitude() { magnitude(left).sqr() } else { magnitude(left) * magnitude(right) };
    signed(&product, left.sign() != right.sign())
}

/// Rounds the quotient down. The divisor is not zero.
#[inline]
pub fn divide(dividend: &BigInt, divisor: &BigInt) -> (BigInt, BigInt) {
    if divisor.bits().min(dividend.bits().saturating_sub(divisor.bits())) <= LONG_BITS {
        return dividend.div_mod_floor(divisor);
    }
    let (quotient, rest) = magnitude(dividend).div_rem(magnitude(divisor));
    let is_negative = dividend.sign() != divisor.sign();
    let truncated = (signed(&quotient, is_negative), signed(&rest, dividend.is_negative()));
    if is_negative && !rest.is_zero() { (truncated.0 - 1, truncated.1 + divisor) } else { truncated }
}

pub fn power(base: &BigInt, exponent: u64) -> BigInt {
    if base.bits() <= 1 || base.bits().saturating_mul(exponent) <= LONG_BITS {
        return num_traits::Pow::pow(base, exponent);
    }
    signed(&magnitude(base).pow(exponent as usize), base.is_negative() && exponent.is_odd())
}

/// The exponent is not negative, and the modulus not zero. The result has the modulus's sign.
pub fn modular_power(base: &BigInt, exponent: &BigInt, modulus: &BigInt) -> BigInt {
    if modulus.bits() == 1 {
        return BigInt::ZERO;
    }
    let (base, exponent) = (magnitude(&base.mod_floor(&modulus.abs())), magnitude(exponent));
    let power = if modulus.is_odd() {
        MontgomeryRepr::new(magnitude(modulus)).reduce(base).pow(&exponent).residue()
    } else {
        ConstDivisor::new(magnitude(modulus)).reduce(base).pow(&exponent).residue()
    };
    if modulus.is_negative() && !power.is_zero() { natural(&power) + modulus } else { natural(&power) }
}

/// Of a number that is not negative.
pub fn square_root(square: &BigInt) -> BigInt {
    natural(&magnitude(square).sqrt())
}

/// Of two numbers that are not both zero.
pub fn gcd(left: &BigInt, right: &BigInt) -> BigInt {
    natural(&magnitude(left).gcd(magnitude(right)))
}

/// The radix is from 2 to 36.
pub fn to_text(number: &BigInt, radix: u32) -> String {
    if number.bits() <= LONG_BITS || radix.is_power_of_two() {
        return number.to_str_radix(radix);
    }
    format!("{}{}", if number.is_negative() { "-" } else { "" }, magnitude(number).in_radix(radix as u8))
}

/// `digits` holds nothing but digits of that radix.
pub fn from_text(digits: &[u8], radix: u32) -> BigInt {
    let parsed = str::from_utf8(digits).ok().and_then(|text| UBig::from_str_radix(text, radix).ok());
    parsed.as_ref().map(natural).unwrap_or_default()
}

//! Arithmetic on huge Integers. The steps of `kernels` cannot be interrupted, so each operation is split here into steps
//! of some milliseconds at most, with interrupt points between them.

use super::kernels;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};
use rutile_vm::prelude::*;

/// Multiplying numbers of this size takes about five milliseconds. Smaller steps would forgo the fastest algorithm.
const STEP_BITS: u64 = 1 << 20;
/// Multiplying or dividing by a number no longer than this is hardly more than one pass over the other.
const SHORT_BITS: u64 = 1 << 10;
/// The digits that one step reads or writes.
const STEP_DIGITS: usize = 1 << 17;
/// Euclid's algorithm is quadratic, and finding every digit in a base of choice nearly so.
const QUADRATIC_STEP_BITS: u64 = 1 << 16;

/// Copies of two Integers, if multiplying or dividing them may take long.
#[inline]
pub fn long_operands(vm: &Vm, left: Value, right: Value) -> Option<(BigInt, BigInt)> {
    let (right, left) = (vm.as_big(right)?, vm.as_big(left)?);
    (left.bits().min(right.bits()) > SHORT_BITS).then(|| (left.clone(), right.clone()))
}

fn is_one_step(bits: u64, other_bits: u64) -> bool {
    bits.min(other_bits) <= SHORT_BITS || bits + other_bits <= 2 * STEP_BITS
}

/// The bits from `at` up, with the sign, and those below.
fn split(number: &BigInt, at: u64) -> (BigInt, BigInt) {
    (number >> at, number & ((BigInt::one() << at) - 1))
}

pub fn multiply(vm: &mut Vm, left: &BigInt, right: &BigInt) -> Result<BigInt> {
    if left.bits().min(right.bits()) > STEP_BITS / 8 {
        vm.interrupt_point()?;
    }
    if is_one_step(left.bits(), right.bits()) {
        return Ok(kernels::multiply(left, right));
    }
    let (short, long) = if left.bits() < right.bits() { (left, right) } else { (right, left) };
    if long.bits() > 2 * short.bits() {
        let at = long.bits() / 2;
        let (high, low) = split(long, at);
        return Ok((multiply(vm, &high, short)? << at) + multiply(vm, &low, short)?);
    }
    // Toom-3: each operand is a quadratic in 2^at, and their product is found from its values at five points.
    let at = long.bits() / 3;
    let values = |number: &BigInt| {
        let (upper, constant) = split(number, at);
        let (square, linear) = split(&upper, at);
        let even = &square + &constant;
        let at_two = (&square << 2u8) + (&linear << 1u8) + &constant;
        [constant, &even + &linear, even - linear, at_two, square]
    };
    let mut products: [BigInt; 5] = Default::default();
    for (product, (left, right)) in products.iter_mut().zip(values(left).into_iter().zip(values(right))) {
        *product = multiply(vm, &left, &right)?;
    }
    let [constant, at_one, at_minus_one, at_two, fourth] = products;
    let second = ((&at_one + &at_minus_one) >> 1u8) - &constant - &fourth;
    let odd = (at_one - at_minus_one) >> 1u8;
    let third = (((at_two - &constant - (&second << 2u8) - (&fourth << 4u8)) >> 1u8) - &odd) / 3u8;
    let first = odd - &third;
    Ok([third, second, first, constant].into_iter().fold(fourth, |sum, term| (sum << at) + term))
}

/// Rounds the quotient down. The divisor is not zero.
pub fn divide(vm: &mut Vm, dividend: &BigInt, divisor: &BigInt) -> Result<(BigInt, BigInt)> {
    let quotient_bits = dividend.bits().saturating_sub(divisor.bits());
    if quotient_bits.min(divisor.bits()) > STEP_BITS / 8 {
        vm.interrupt_point()?;
    }
    if quotient_bits.min(divisor.bits()) <= SHORT_BITS || dividend.bits() <= STEP_BITS {
        return Ok(kernels::divide(dividend, divisor));
    }
    if divisor.is_negative() {
        return divide(vm, &-dividend, &-divisor).map(|(quotient, rest)| (quotient, -rest));
    }
    if quotient_bits > divisor.bits() / 2 {
        let at = quotient_bits / 2;
        let (high, low) = split(dividend, at);
        let (upper, rest) = divide(vm, &high, divisor)?;
        let (lower, rest) = divide(vm, &((rest << at) + low), divisor)?;
        return Ok(((upper << at) + lower, rest));
    }
    // The divisor's top bits alone give a short quotient to within one or two.
    let at = divisor.bits() - quotient_bits - 2;
    let ((dividend_top, dividend_low), (divisor_top, divisor_low)) = (split(dividend, at), split(divisor, at));
    let (estimate, rest) = divide(vm, &dividend_top, &divisor_top)?;
    let (error, rest) = ((rest << at) + dividend_low - multiply(vm, &estimate, &divisor_low)?).div_mod_floor(divisor);
    Ok((estimate + error, rest))
}

pub fn power(vm: &mut Vm, base: &BigInt, exponent: u64) -> Result<BigInt> {
    if base.bits().saturating_mul(exponent) <= STEP_BITS {
        return Ok(kernels::power(base, exponent));
    }
    let root = power(vm, base, exponent / 2)?;
    let square = multiply(vm, &root, &root)?;
    if exponent.is_even() { Ok(square) } else { multiply(vm, &square, base) }
}

/// The exponent is not negative, and the modulus not zero.
pub fn modular_power(vm: &mut Vm, base: &BigInt, exponent: &BigInt, modulus: &BigInt) -> Result<BigInt> {
    let base = divide(vm, base, modulus)?.1;
    // That of RSA with 4096 bits.
    const STEP_COST: u64 = 1 << 36;
    if exponent.bits().max(64).saturating_mul(modulus.bits().max(512).saturating_pow(2)) <= STEP_COST {
        return Ok(kernels::modular_power(&base, exponent, modulus));
    }
    let mut power = BigInt::one().mod_floor(modulus);
    for bit in (0..exponent.bits()).rev() {
        vm.interrupt_point()?;
        let square = multiply(vm, &power, &power)?;
        power = divide(vm, &square, modulus)?.1;
        if exponent.bit(bit) {
            let product = multiply(vm, &power, &base)?;
            power = divide(vm, &product, modulus)?.1;
        }
    }
    Ok(power)
}

/// Of a number that is not negative.
pub fn square_root(vm: &mut Vm, square: &BigInt) -> Result<BigInt> {
    if square.bits() <= STEP_BITS {
        return Ok(kernels::square_root(square));
    }
    // The upper half gives a guess from above, and one of Newton's steps leaves that at most a little too high.
    let at = square.bits() / 4;
    let guess: BigInt = (square_root(vm, &(square >> (2 * at)))? + 1) << at;
    let mut root: BigInt = (divide(vm, square, &guess)?.0 + guess) >> 1;
    while multiply(vm, &root, &root)? > *square {
        root -= 1;
    }
    Ok(root)
}

pub fn gcd(vm: &mut Vm, left: &BigInt, right: &BigInt) -> Result<BigInt> {
    if let Some((left, right)) = left.magnitude().to_u128().zip(right.magnitude().to_u128()) {
        return Ok(left.gcd(&right).into());
    }
    let (mut large, mut small) = (left.abs(), right.abs());
    if large < small {
        std::mem::swap(&mut large, &mut small);
    }
    while !small.is_zero() {
        if large.bits() <= QUADRATIC_STEP_BITS {
            return Ok(kernels::gcd(&large, &small));
        }
        vm.interrupt_point()?;
        (large, small) = match euclid_steps(&large, &small) {
            Some([a, b, c, d]) => (&large * a + &small * b, large * c + small * d),
            None => {
                let rest = divide(vm, &large, &small)?.1;
                (small, rest)
            }
        };
    }
    Ok(large)
}

/// Lehmer's method: as many of Euclid's steps as the top bits alone decide, as a matrix. `None` if they decide none.
fn euclid_steps(large: &BigInt, small: &BigInt) -> Option<[i64; 4]> {
    let shift = large.bits().saturating_sub(62);
    let (mut x, mut y) = ((large >> shift).to_i64()?, (small >> shift).to_i64()?);
    let [mut a, mut b, mut c, mut d] = [1, 0, 0, 1];
    while let Some(quotient) =
        (x + a).checked_div(y + c).filter(|&quotient| Some(quotient) == (x + b).checked_div(y + d))
    {
        (a, b, c, d) = (c, d, a - quotient * c, b - quotient * d);
        (x, y) = (y, x - quotient * y);
    }
    (b != 0).then_some([a, b, c, d])
}

/// The digits of a number that is not negative, in any base, the least significant first.
pub fn digits(vm: &mut Vm, number: BigInt, base: BigInt) -> Result<Vec<BigInt>> {
    // Splitting by repeated squares of the base avoids a long division for every digit.
    let mut powers = vec![base];
    while let Some(last) = powers.last().filter(|last| 2 * last.bits() - 1 <= number.bits()) {
        powers.push(multiply(vm, last, last)?);
    }
    let (mut parts, is_long) = (vec![number], powers.iter().any(|power| power.bits() > QUADRATIC_STEP_BITS / 4));
    for power in powers.iter().rev() {
        for part in std::mem::take(&mut parts) {
            if is_long {
                vm.interrupt_point()?;
            }
            let (high, low) = divide(vm, &part, power)?;
            parts.extend([low, high]);
        }
        parts.pop_if(|top| top.is_zero());
    }
    Ok(parts)
}

/// The same for a base of at most 256.
pub fn small_digits(vm: &mut Vm, number: BigInt, radix: u32) -> Result<Vec<u8>> {
    const PART: usize = 2048;
    if number.bits() <= QUADRATIC_STEP_BITS || radix.is_power_of_two() {
        return Ok(number.to_radix_le(radix).1);
    }
    let mut all = Vec::new();
    for (index, part) in digits(vm, number, BigInt::from(radix).pow(PART as u32))?.into_iter().enumerate() {
        vm.interrupt_point()?;
        all.resize(index * PART, 0);
        all.extend(part.to_radix_le(radix).1);
    }
    Ok(all)
}

/// As `Integer#to_s`.
pub fn to_text(vm: &mut Vm, number: BigInt, radix: u32) -> Result<String> {
    if number.bits() <= STEP_BITS / 2 || radix.is_power_of_two() {
        return Ok(kernels::to_text(&number, radix));
    }
    let mut text = String::from(if number.is_negative() { "-" } else { "" });
    let unit = power(vm, &radix.into(), STEP_DIGITS as u64)?;
    for (index, part) in digits(vm, number.abs(), unit)?.iter().rev().enumerate() {
        vm.interrupt_point()?;
        let part = kernels::to_text(part, radix);
        text.extend(std::iter::repeat_n('0', if index == 0 { 0 } else { STEP_DIGITS - part.len() }));
        text.push_str(&part);
    }
    Ok(text)
}

/// `digits` holds nothing but digits of that radix.
pub fn from_text(vm: &mut Vm, digits: &[u8], radix: u32) -> Result<BigInt> {
    if digits.len() <= 3 * STEP_DIGITS || radix.is_power_of_two() {
        return Ok(kernels::from_text(digits, radix));
    }
    let mut parts = Vec::new();
    for part in digits.rchunks(STEP_DIGITS) {
        vm.interrupt_point()?;
        parts.push(kernels::from_text(part, radix));
    }
    // Each round joins neighbours, the less significant of which comes first.
    let mut unit = power(vm, &radix.into(), STEP_DIGITS as u64)?;
    loop {
        let mut rest = std::mem::take(&mut parts).into_iter();
        while let Some(low) = rest.next() {
            parts.push(multiply(vm, &rest.next().unwrap_or_default(), &unit)? + low);
        }
        if parts.len() == 1 {
            return Ok(parts.swap_remove(0));
        }
        unit = multiply(vm, &unit, &unit)?;
    }
}

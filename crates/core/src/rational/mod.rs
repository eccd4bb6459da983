//! Rationals and Complexes, which are frozen objects with two hidden parts. Rational's operators are here, and the other
//! methods are Ruby.

mod parsing;

use crate::integer::stepwise;
use crate::numeric::{big_of, coerce, zero_division};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};
use rutile_vm::prelude::*;
use std::cmp::Ordering;

/// In lowest terms, with a positive denominator.
type Fraction = (BigInt, BigInt);

static TERMS: Fields<2> = Fields::new(["numerator", "denominator"]);
static PARTS: Fields<2> = Fields::new(["real", "imaginary"]);

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::RATIONAL)
        .method("+", Frameless(1), |vm, call| add(vm, call, 1))
        .method("-", Frameless(1), |vm, call| add(vm, call, -1))
        .method("*", Frameless(1), |vm, call| multiply(vm, call, false))
        .method("/", Frameless(1), |vm, call| multiply(vm, call, true))
        .alias("quo", "/")
        .method("<=>", Frameless(1), |vm, call| match call[0] {
            other if is_exact(vm, other) => Ok((compare(vm, call.this, other)? as i32).into()),
            other if other.as_float().is_some() => inexactly(vm, call, sym!("<=>")),
            other => vm.tail_call(Value::PRIMITIVE, sym!("coerce_compare"), &[call.this, other], None),
        });
    boot.primitive("rational", Frameless(2), |vm, call| match (call[0].as_int(), call[1].as_int()) {
        (Some(numerator), Some(denominator)) => from_small(vm, numerator, denominator),
        _ => from_big(vm, big_of(vm, call[0]).into_owned(), big_of(vm, call[1]).into_owned()),
    });
    boot.primitive("rational_in_lowest_terms", Frameless(2), |vm, call| Ok(rational(vm, call[0], call[1])));
    boot.primitive("integer_if_whole", Frameless(1), |vm, call| Ok(integer_if_whole(vm, call[0])));
    boot.primitive("simplest_between", 2, simplest_between);
    boot.primitive("parse_rational", 2, |vm, call| parsing::parse(vm, call, parsing::scan_rational));
    boot.primitive("parse_complex", 2, |vm, call| parsing::parse(vm, call, parsing::scan_complex));
    boot.primitive("complex", Frameless(2), |vm, call| Ok(complex(vm, call[0], call[1])));
}

fn complex(vm: &Vm, real: Value, imaginary: Value) -> Value {
    pair(vm, ClassId::COMPLEX, &PARTS, [real, imaginary])
}

#[inline]
fn pair(vm: &Vm, class: ClassId, names: &Fields<2>, parts: [Value; 2]) -> Value {
    let number = vm.new_object(class);
    vm.init_fields(number, names, parts);
    vm.freeze(number);
    number
}

fn rational(vm: &Vm, numerator: Value, denominator: Value) -> Value {
    pair(vm, ClassId::RATIONAL, &TERMS, [numerator, denominator])
}

/// Whether it is an Integer or a Rational.
#[inline]
pub fn is_exact(vm: &Vm, number: Value) -> bool {
    number.is_integer() || vm.classes.is_a(number, ClassId::RATIONAL)
}

#[inline]
fn terms(vm: &Vm, number: Value) -> [Value; 2] {
    if number.is_integer() {
        return [number, 1.into()];
    }
    vm.fields(number, &TERMS)
}

/// The numerator and denominator of an Integer or a Rational. Anything else counts as zero.
#[inline]
pub fn parts(vm: &Vm, number: Value) -> Fraction {
    let [numerator, denominator] = terms(vm, number).map(|term| vm.to_big(term));
    (numerator.unwrap_or_default(), denominator.filter(BigInt::is_positive).unwrap_or_else(BigInt::one))
}

#[inline]
fn small_parts(vm: &Vm, left: Value, right: Value) -> Option<[i64; 4]> {
    let ([a, b], [c, d]) = (terms(vm, left), terms(vm, right));
    Some([a.as_int()?, b.as_int()?, c.as_int()?, d.as_int()?])
}

#[inline]
pub fn integer_if_whole(vm: &Vm, number: Value) -> Value {
    match is_exact(vm, number).then(|| terms(vm, number)) {
        Some([numerator, denominator]) if denominator == 1.into() => numerator,
        _ => number,
    }
}

pub fn from_small(vm: &mut Vm, numerator: i64, denominator: i64) -> Result {
    if denominator == 0 || numerator == i64::MIN || denominator == i64::MIN {
        return from_big(vm, numerator.into(), denominator.into());
    }
    // One division first, since the library's method takes a step for every bit of the larger.
    let divisor = denominator.gcd(&(numerator % denominator)) * denominator.signum();
    Ok(rational(vm, vm.int(numerator / divisor), vm.int(denominator / divisor)))
}

pub fn from_big(vm: &mut Vm, numerator: BigInt, denominator: BigInt) -> Result {
    if denominator.is_zero() {
        return Err(zero_division(vm));
    }
    let small = |number: &BigInt| number.to_i64().filter(|&small| small != i64::MIN);
    if let Some((numerator, denominator)) = small(&numerator).zip(small(&denominator)) {
        return from_small(vm, numerator, denominator);
    }
    let divisor = stepwise::gcd(vm, &numerator, &denominator)? * denominator.signum();
    let (numerator, denominator) = (quotient(vm, &numerator, &divisor)?, quotient(vm, &denominator, &divisor)?);
    Ok(rational(vm, vm.big(numerator), vm.big(denominator)))
}

fn wide(vm: &Vm, number: i128) -> Value {
    i64::try_from(number).map_or_else(|_| vm.big(number.into()), |number| vm.int(number))
}

fn quotient(vm: &mut Vm, dividend: &BigInt, divisor: &BigInt) -> Result<BigInt> {
    stepwise::divide(vm, dividend, divisor).map(|(quotient, _)| quotient)
}

/// For two Integers or Rationals.
#[inline]
pub fn compare(vm: &mut Vm, left: Value, right: Value) -> Result<Ordering> {
    if let Some([a, b, c, d]) = small_parts(vm, left, right).map(|parts| parts.map(i128::from)) {
        return Ok((a * d).cmp(&(c * b)));
    }
    let ((a, b), (c, d)) = (parts(vm, left), parts(vm, right));
    Ok(stepwise::multiply(vm, &a, &d)?.cmp(&stepwise::multiply(vm, &c, &b)?))
}

fn inexactly(vm: &mut Vm, call: &Call, operator: Sym) -> Result {
    if call[0].as_float().is_none() {
        return coerce(vm, call, operator);
    }
    let float = vm.call(call.this, sym!("to_f"), &[])?;
    vm.tail_call(float, operator, call.args(), None)
}

/// Large terms cancel before they are multiplied, which keeps the greatest common divisors small.
fn add(vm: &mut Vm, call: &Call, sign: i64) -> Result {
    if !is_exact(vm, call[0]) {
        return inexactly(vm, call, if sign > 0 { sym!("+") } else { sym!("-") });
    }
    let small = small_parts(vm, call.this, call[0])
        .and_then(|[a, b, c, d]| Some((a.checked_mul(d)?.checked_add((c * sign).checked_mul(b)?)?, b.checked_mul(d)?)));
    if let Some((numerator, denominator)) = small {
        return from_small(vm, numerator, denominator);
    }
    if let Some([a, b, c, d]) = small_parts(vm, call.this, call[0]) {
        let common = b.gcd(&d);
        let [a, b_only, c, d_only] = [a, b / common, c * sign, d / common].map(i128::from);
        let numerator = a * d_only + c * b_only;
        let divisor = i128::from(common.gcd(&((numerator % i128::from(common)) as i64)));
        let [numerator, denominator] = [numerator / divisor, b_only * (i128::from(d) / divisor)];
        return Ok(rational(vm, wide(vm, numerator), wide(vm, denominator)));
    }
    let ((a, b), (c, d)) = (parts(vm, call.this), parts(vm, call[0]));
    let common = stepwise::gcd(vm, &b, &d)?;
    let (b_only, d_only) = (quotient(vm, &b, &common)?, quotient(vm, &d, &common)?);
    let numerator = stepwise::multiply(vm, &a, &d_only)? + stepwise::multiply(vm, &c, &b_only)? * sign;
    let divisor = stepwise::gcd(vm, &numerator, &common)?;
    let (numerator, d) = (quotient(vm, &numerator, &divisor)?, quotient(vm, &d, &divisor)?);
    let denominator = stepwise::multiply(vm, &b_only, &d)?;
    Ok(rational(vm, vm.big(numerator), vm.big(denominator)))
}

fn multiply(vm: &mut Vm, call: &Call, inverts: bool) -> Result {
    if !is_exact(vm, call[0]) {
        return inexactly(vm, call, if inverts { sym!("/") } else { sym!("*") });
    }
    let small = small_parts(vm, call.this, call[0]).and_then(|[a, b, c, d]| {
        let (c, d) = if inverts { (d, c) } else { (c, d) };
        a.checked_mul(c).zip(b.checked_mul(d))
    });
    if let Some((numerator, denominator)) = small {
        return from_small(vm, numerator, denominator);
    }
    let ((a, b), (c, d)) = (parts(vm, call.this), parts(vm, call[0]));
    let (c, d) = if inverts { (d * c.signum(), c.abs()) } else { (c, d) };
    if d.is_zero() {
        return Err(zero_division(vm));
    }
    let (first, second) = (stepwise::gcd(vm, &a, &d)?, stepwise::gcd(vm, &c, &b)?);
    let (a, d) = (quotient(vm, &a, &first)?, quotient(vm, &d, &first)?);
    let (c, b) = (quotient(vm, &c, &second)?, quotient(vm, &b, &second)?);
    let (numerator, denominator) = (stepwise::multiply(vm, &a, &c)?, stepwise::multiply(vm, &b, &d)?);
    Ok(rational(vm, vm.big(numerator), vm.big(denominator)))
}

/// `(low, high)`, which differ.
fn simplest_between(vm: &mut Vm, call: &Call) -> Result {
    let (low, high) = (parts(vm, call[0]), parts(vm, call[1]));
    // No term of the expansion is much longer than the ends.
    let narrow = |(a, b): &Fraction| a.to_i128().zip(b.to_i128()).filter(|_| a.bits().max(b.bits()) < 120);
    if let Some((low, high)) = narrow(&low).zip(narrow(&high)) {
        let (numerator, denominator) = expand(low, high, |_| Ok(()))?;
        return Ok(rational(vm, wide(vm, numerator), wide(vm, denominator)));
    }
    let pause = |term: &BigInt| if term.bits() > 1 << 12 { vm.interrupt_point() } else { Ok(()) };
    let (numerator, denominator) = expand(low, high, pause)?;
    from_big(vm, numerator, denominator)
}

/// Expands both as continued fractions until a whole number lies between them.
fn expand<T: Integer + Clone>(
    mut low: (T, T),
    mut high: (T, T),
    mut pause: impl FnMut(&T) -> Result<()>,
) -> Result<(T, T)> {
    let (mut latest, mut previous) = ((T::one(), T::zero()), (T::zero(), T::one()));
    while !low.1.is_zero() && !high.1.is_zero() {
        pause(&low.1)?;
        let above = Integer::div_ceil(&low.0, &low.1);
        let is_between = above < Integer::div_ceil(&high.0, &high.1);
        let term = if is_between { above } else { above - T::one() };
        let next = (term.clone() * latest.0.clone() + previous.0, term.clone() * latest.1.clone() + previous.1);
        previous = std::mem::replace(&mut latest, next);
        if is_between {
            break;
        }
        let turn = |(numerator, denominator): (T, T)| (denominator.clone(), numerator - term.clone() * denominator);
        (low, high) = (turn(high), turn(low));
    }
    Ok(latest)
}

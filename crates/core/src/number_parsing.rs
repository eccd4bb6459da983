//! Reading Integers and Floats from text, leniently (`String#to_i`) or strictly (`Integer()`).

use crate::integer::stepwise;
use num_bigint::{BigInt, BigUint};
use num_traits::ToPrimitive;
use rutile_vm::prelude::*;
use smallvec::SmallVec;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING)
        .method("to_i", Frameless(0..=1), to_i)
        .method("hex", 0, |vm, call| lenient_integer(vm, call.this, 16))
        .method("oct", 0, |vm, call| lenient_integer(vm, call.this, -8))
        .method("to_f", Frameless(0), |vm, call| {
            let text = ascii_compatible(vm, call.this)?;
            Ok(vm.float(scan_float(text.bytes(vm), false).map_or(0.0, |(float, _)| float)))
        });
    boot.primitive("parse_integer", 2, |vm, call| {
        let text = ascii_compatible(vm, call[0])?;
        let base = vm.to_int(call[1])?;
        check_base(vm, base)?;
        let scanned = scan_integer(text.bytes(vm), base).filter(|(_, rest)| skip_space(rest).is_empty());
        scanned.map(|(numeral, _)| numeral).map_or(Ok(Value::NIL), |numeral| numeral.value(vm))
    });
    boot.primitive("parse_float", 1, |vm, call| {
        let text = ascii_compatible(vm, call[0])?;
        Ok(strict_float(text.bytes(vm)).map(|float| vm.float(float)).into())
    });
}

pub fn ascii_compatible(vm: &mut Vm, text: Value) -> Result<Str> {
    let text = vm.to_str(text)?;
    if text.encoding().is_ascii_compatible() {
        return Ok(text);
    }
    Err(vm.error(ClassId::COMPATIBILITY_ERROR, format!("ASCII incompatible encoding: {}", text.encoding().name())))
}

fn to_i(vm: &mut Vm, call: &Call) -> Result {
    let base = call.get(0).map_or(Ok(10), |base| vm.to_int(base))?;
    if base < 0 {
        return Err(vm.argument_error(format!("invalid radix {base}")));
    }
    check_base(vm, base)?;
    lenient_integer(vm, call.this, base)
}

fn check_base(vm: &Vm, base: i64) -> Result<()> {
    if base == 1 || base.unsigned_abs() > 36 {
        return Err(vm.argument_error(format!("invalid radix {}", base.unsigned_abs())));
    }
    Ok(())
}

fn lenient_integer(vm: &mut Vm, text: Value, base: i64) -> Result {
    let text = ascii_compatible(vm, text)?;
    scan_integer(text.bytes(vm), base).map(|(numeral, _)| numeral).map_or(Ok(0.into()), |numeral| numeral.value(vm))
}

/// The decimal Integer that `text` starts with.
pub fn integer_prefix(vm: &mut Vm, text: &[u8]) -> Result {
    scan_integer(text, 10).map_or(Ok(0.into()), |(numeral, _)| numeral.value(vm))
}

/// The Float that all of `text` spells.
pub fn strict_float(text: &[u8]) -> Option<f64> {
    scan_float(text, true).filter(|(_, rest)| skip_space(rest).is_empty()).map(|(float, _)| float)
}

pub fn skip_space(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| matches!(byte, b' ' | b'\t'..=b'\r')).count()..]
}

pub fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

type Digits = SmallVec<[u8; 32]>;

/// Moves a run of digits, which single underscores may separate, to `digits`, and gives the rest.
fn take_digits<'a>(text: &'a [u8], radix: u32, digits: &mut Digits) -> &'a [u8] {
    let is_digit = |at: usize| text.get(at).is_some_and(|&byte| char::from(byte).is_digit(radix));
    let mut at = 0;
    while is_digit(at) {
        digits.push(text[at]);
        at += if text.get(at + 1) == Some(&b'_') && is_digit(at + 2) { 2 } else { 1 };
    }
    &text[at..]
}

fn choose_radix(text: &[u8], base: i64) -> (u32, &[u8]) {
    let prefixed = match text {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'b' | b'B', ..] => Some(2),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'd' | b'D', ..] => Some(10),
        _ => None,
    };
    match prefixed {
        Some(radix) if base <= 0 || base == i64::from(radix) => (radix, &text[2..]),
        _ if base <= 0 && text.len() > 1 && text[0] == b'0' => (8, text),
        _ if base == 0 || base == -1 => (10, text),
        _ => (base.unsigned_abs() as u32, text),
    }
}

struct Numeral {
    negative: bool,
    digits: Digits,
    radix: u32,
}

impl Numeral {
    fn value(self, vm: &mut Vm) -> Result {
        let Self { negative, digits, radix } = self;
        if let Some(small) = str::from_utf8(&digits).ok().and_then(|text| i64::from_str_radix(text, radix).ok()) {
            return Ok(vm.int(if negative { -small } else { small }));
        }
        stepwise::from_text(vm, &digits, radix).map(|big| vm.big(if negative { -big } else { big }))
    }
}

/// A `base` of zero or less lets a prefix choose another.
fn scan_integer(text: &[u8], base: i64) -> Option<(Numeral, &[u8])> {
    let (negative, text) = split_sign(skip_space(text));
    let (radix, text) = choose_radix(text, base);
    let mut digits = Digits::new();
    let rest = take_digits(text, radix, &mut digits);
    (!digits.is_empty()).then_some((Numeral { negative, digits, radix }, rest))
}

fn scan_float(text: &[u8], allow_hex: bool) -> Option<(f64, &[u8])> {
    let (negative, text) = split_sign(skip_space(text));
    let (magnitude, rest) = match text {
        [b'0', b'x' | b'X', hex @ ..] if allow_hex => scan_hexadecimal(hex)?,
        _ => scan_decimal(text)?,
    };
    Some((if negative { -magnitude } else { magnitude }, rest))
}

/// Moves the signed exponent that follows `marker` to `digits`, if there is one, and gives the rest.
fn take_exponent<'a>(text: &'a [u8], marker: u8, digits: &mut Digits) -> &'a [u8] {
    let Some((_, signed)) = text.split_first().filter(|(first, _)| first.eq_ignore_ascii_case(&marker)) else {
        return text;
    };
    let (negative, unsigned) = split_sign(signed);
    if !unsigned.first().is_some_and(u8::is_ascii_digit) {
        return text;
    }
    digits.extend_from_slice(if negative { b"e-" } else { b"e" });
    take_digits(unsigned, 10, digits)
}

/// A decimal with no sign, to be read exactly.
#[derive(Default)]
pub struct Decimal {
    digits: Digits,
    decimals: usize,
    /// As `take_exponent` leaves it.
    exponent: Digits,
}

impl Decimal {
    /// Any of `markers` may start the exponent. Gives the rest too.
    pub fn scan<'a>(text: &'a [u8], markers: &[u8]) -> (Self, &'a [u8]) {
        let mut decimal = Self::default();
        let mut rest = take_digits(text, 10, &mut decimal.digits);
        if let [b'.', fraction @ ..] = rest {
            let whole_length = decimal.digits.len();
            rest = take_digits(fraction, 10, &mut decimal.digits);
            decimal.decimals = decimal.digits.len() - whole_length;
        }
        if let Some(marker) = rest.first().map(u8::to_ascii_lowercase).filter(|marker| markers.contains(marker)) {
            rest = take_exponent(rest, marker, &mut decimal.exponent);
        }
        (decimal, rest)
    }

    pub fn is_empty(&self) -> bool {
        self.digits.is_empty()
    }

    /// Its digits over a power of ten, if it is short and has no exponent.
    pub fn small_fraction(&self) -> Option<(i64, i64)> {
        let units = || self.digits.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0'));
        (self.exponent.is_empty() && self.digits.len() <= 18).then(|| (units(), 10i64.pow(self.decimals as u32)))
    }

    /// It is the first times ten to the second.
    pub fn value(&self, vm: &mut Vm) -> Result<(BigInt, BigInt)> {
        let (is_negative, exponent) = split_sign(self.exponent.get(1..).unwrap_or_default());
        let exponent = natural(vm, exponent)?;
        Ok((natural(vm, &self.digits)?, if is_negative { -exponent } else { exponent } - self.decimals))
    }
}

/// The number that these decimal digits spell.
pub fn natural(vm: &mut Vm, digits: &[u8]) -> Result<BigInt> {
    if digits.len() > u64::MAX.ilog10() as usize {
        return stepwise::from_text(vm, digits, 10);
    }
    Ok(digits.iter().fold(0u64, |number, digit| number * 10 + u64::from(digit - b'0')).into())
}

/// `number` times ten to a power that is not negative.
pub fn scale(vm: &mut Vm, number: BigInt, power: &BigInt) -> Result<BigInt> {
    if let Some(factor) = power.to_u32().and_then(|power| 10u128.checked_pow(power)) {
        return Ok(if factor == 1 { number } else { number * factor });
    }
    if let Some(power) = power.to_u16() {
        let factor = stepwise::power(vm, &10.into(), power.into())?;
        return stepwise::multiply(vm, &number, &factor);
    }
    // That refuses a power which is too large.
    let factor = vm.call(10.into(), sym!("**"), &[vm.big(power.clone())])?;
    stepwise::multiply(vm, &number, &vm.to_big(factor).unwrap_or_default())
}

fn scan_decimal(text: &[u8]) -> Option<(f64, &[u8])> {
    let mut digits = Digits::new();
    let mut rest = take_digits(text, 10, &mut digits);
    if let [b'.', fraction @ ..] = rest {
        digits.push(b'.');
        rest = take_digits(fraction, 10, &mut digits);
    }
    let rest = take_exponent(rest, b'e', &mut digits);
    Some((str::from_utf8(&digits).ok()?.parse().ok()?, rest))
}

fn scan_hexadecimal(text: &[u8]) -> Option<(f64, &[u8])> {
    let mut digits = Digits::new();
    let mut rest = take_digits(text, 16, &mut digits);
    let whole_length = digits.len();
    if let [b'.', fraction @ ..] = rest {
        rest = take_digits(fraction, 16, &mut digits);
    }
    if digits.is_empty() {
        return None;
    }
    let mut exponent = Digits::new();
    let rest = take_exponent(rest, b'p', &mut exponent);
    let exponent: f64 = exponent.get(1..).and_then(|text| str::from_utf8(text).ok()?.parse().ok()).unwrap_or(0.0);
    let scale = exponent - 4.0 * (digits.len() - whole_length) as f64;
    Some((crate::float::scaled(&BigUint::parse_bytes(&digits, 16)?, scale as i32 as i64, false), rest))
}

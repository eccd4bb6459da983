//! Integer, small and big.

mod arithmetic;
mod bits;
mod kernels;
pub mod stepwise;

use crate::encoding;
use crate::numeric::{Number, big_of};
use num_integer::Integer;
use num_traits::Signed;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::INTEGER)
        .method("to_s", Frameless(0..=1), to_s)
        .alias("inspect", "to_s")
        .method("to_f", 0, to_f)
        .method("to_i", 0, |_, call| Ok(call.this))
        .method("to_int", 0, |_, call| Ok(call.this))
        .method("ord", 0, |_, call| Ok(call.this))
        .method("zero?", 0, |_, call| Ok((call.this.as_int() == Some(0)).into()))
        .method("even?", 0, |vm, call| Ok(is_even(vm, call.this).into()))
        .method("odd?", 0, |vm, call| Ok((!is_even(vm, call.this)).into()))
        .method("size", 0, |vm, call| Ok(vm.uint(vm.as_big(call.this).map_or(8, |big| big.bits().div_ceil(8)))))
        .method("chr", Frameless(0..=1), chr)
        .method("gcd", Frameless(1), |vm, call| gcd(vm, call.this, call[0]))
        .singleton_method("sqrt", 1, sqrt);
    boot.primitive("integer_gcd", 2, |vm, call| gcd(vm, call[0], call[1]));
    boot.primitive("integer_small?", 1, |_, call| Ok(call[0].as_int().is_some().into()));
    boot.primitive("integer_digits", 2, digits);
    arithmetic::define(boot);
    bits::define(boot);
}

fn is_even(vm: &Vm, integer: Value) -> bool {
    integer.as_int().map_or_else(|| big_of(vm, integer).is_even(), |small| small & 1 == 0)
}

fn to_s(vm: &mut Vm, call: &Call) -> Result {
    let radix = call.get(0).map_or(Ok(10), |radix| vm.to_int(radix))?;
    if !(2..=36).contains(&radix) {
        return Err(vm.argument_error(format!("invalid radix {radix}")));
    }
    Ok(match call.this.as_int() {
        Some(small) if radix == 10 => vm.ascii_string(itoa::Buffer::new().format(small)),
        _ => {
            let text = stepwise::to_text(vm, big_of(vm, call.this).into_owned(), radix as u32)?;
            vm.ascii_string(&text)
        }
    }
    .into())
}

fn to_f(vm: &mut Vm, call: &Call) -> Result {
    let float = Number::of(vm, call.this).to_f64().unwrap_or_default();
    if float.is_infinite() {
        vm.warn_verbose("out of Float range")?;
    }
    Ok(vm.float(float))
}

fn chr(vm: &mut Vm, call: &Call) -> Result {
    let encoding = match (call.get(0), call.this.as_int()) {
        (Some(encoding), _) => encoding::to_encoding(vm, encoding)?,
        (None, Some(0..=0x7f)) => Encoding::US_ASCII,
        (None, Some(0x100..)) => encoding::default_internal(vm).unwrap_or(Encoding::BINARY),
        (None, _) => Encoding::BINARY,
    };
    let character = encoding::codes::character_of(vm, call.this, encoding, false)?;
    Ok(vm.new_string(&character, encoding).into())
}

fn gcd(vm: &mut Vm, a: Value, b: Value) -> Result {
    if !b.is_integer() {
        return Err(vm.type_error("not an integer"));
    }
    if let (Some(a), Some(b)) = (a.as_int(), b.as_int()) {
        return Ok(vm.int(a.gcd(&b)));
    }
    let (a, b) = (big_of(vm, a).into_owned(), big_of(vm, b).into_owned());
    stepwise::gcd(vm, &a, &b).map(|divisor| vm.big(divisor))
}

fn sqrt(vm: &mut Vm, call: &Call) -> Result {
    let square = vm.to_integer(call[0])?;
    match Number::of(vm, square) {
        // A Float's root is quicker, and rounds down to the same up to there.
        Number::Small(small) if (0..1 << 52).contains(&small) => Ok(vm.int((small as f64).sqrt() as i64)),
        Number::Small(small) if small >= 0 => Ok(vm.int(small.isqrt())),
        Number::Big(big) if big.is_positive() => stepwise::square_root(vm, &big.clone()).map(|root| vm.big(root)),
        _ => Err(crate::math::domain_error(vm, "\"isqrt\"")),
    }
}

/// The digits of a non-negative Integer in a base of at least 2, least significant first.
fn digits(vm: &mut Vm, call: &Call) -> Result {
    let (integer, base) = (big_of(vm, call[0]).into_owned(), big_of(vm, call[1]).into_owned());
    let digits: Vec<Value> = match u32::try_from(&base) {
        Ok(radix @ 2..=256) => stepwise::small_digits(vm, integer, radix)?.into_iter().map(Value::from).collect(),
        _ => stepwise::digits(vm, integer, base)?.into_iter().map(|digit| vm.big(digit)).collect(),
    };
    Ok(vm.array(&digits).into())
}

//! Float.

mod rounding;

use crate::numeric::{coerce, float_operands, zero_division};
use num_bigint::{BigInt, BigUint};
use num_traits::{Float, FromPrimitive, ToPrimitive};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::FLOAT)
        .method("+", Frameless(1), |vm, call| operate(vm, call, sym!("+"), |a, b| a + b))
        .method("-", Frameless(1), |vm, call| operate(vm, call, sym!("-"), |a, b| a - b))
        .method("*", Frameless(1), |vm, call| operate(vm, call, sym!("*"), |a, b| a * b))
        .method("/", Frameless(1), |vm, call| operate(vm, call, sym!("/"), |a, b| a / b))
        .method("quo", Frameless(1), |vm, call| operate(vm, call, sym!("/"), |a, b| a / b))
        .alias("fdiv", "quo")
        .method("%", Frameless(1), |vm, call| match float_operands(vm, call) {
            Some((_, 0.0)) => Err(zero_division(vm)),
            _ => operate(vm, call, sym!("%"), modulo),
        })
        .alias("modulo", "%")
        .method("divmod", 1, divmod)
        .method("**", Frameless(1), power)
        .method("-@", 0, |vm, call| Ok(vm.float(-this(call))))
        .method("abs", 0, |vm, call| Ok(vm.float(this(call).abs())))
        .alias("magnitude", "abs")
        .method("eql?", 1, |_, call| Ok((call[0].as_float() == Some(this(call))).into()))
        .method("hash", 0, |vm, call| Ok(crate::support::hash_codes::code_value(vm.builtin_hash(call.this))))
        .method("nan?", Frameless(0), |_, call| Ok(this(call).is_nan().into()))
        .method("finite?", Frameless(0), |_, call| Ok(this(call).is_finite().into()))
        .method("infinite?", Frameless(0), |_, call| {
            Ok(this(call).is_infinite().then(|| this(call).signum() as i32).into())
        })
        .method("zero?", Frameless(0), |_, call| Ok((this(call) == 0.0).into()))
        .method("positive?", 0, |_, call| Ok((this(call) > 0.0).into()))
        .method("negative?", 0, |_, call| Ok((this(call) < 0.0).into()))
        .method("next_float", 0, |vm, call| Ok(vm.float(this(call).next_up())))
        .method("prev_float", 0, |vm, call| Ok(vm.float(this(call).next_down())))
        .method("to_f", 0, |_, call| Ok(call.this))
        .method("to_i", 0, |vm, call| to_integer(vm, this(call)))
        .alias("to_int", "to_i")
        .method("to_s", Frameless(0), |vm, call| Ok(vm.ascii_string(&to_text(this(call))).into()))
        .alias("inspect", "to_s");
    for (name, value) in [
        ("INFINITY", f64::INFINITY),
        ("NAN", f64::NAN),
        ("EPSILON", f64::EPSILON),
        ("MAX", f64::MAX),
        ("MIN", f64::MIN_POSITIVE),
    ] {
        let value = boot.vm.float(value);
        boot.class(ClassId::FLOAT).constant(name, value);
    }
    boot.primitive("float_parts", 1, parts);
    boot.primitive("float_sign_bit?", 1, |_, call| Ok(call[0].as_float().is_some_and(f64::is_sign_negative).into()));
    rounding::define(boot);
}

fn this(call: &Call) -> f64 {
    call.this.as_float().unwrap_or_default()
}

/// A binary operator in floating point, or through `coerce` if the operand is no built-in number.
#[inline]
pub fn operate(vm: &mut Vm, call: &Call, name: Sym, operator: impl Fn(f64, f64) -> f64) -> Result {
    match float_operands(vm, call) {
        Some((a, b)) => Ok(vm.float(operator(a, b))),
        None => coerce(vm, call, name),
    }
}

/// The remainder with the divisor's sign.
pub fn modulo(a: f64, b: f64) -> f64 {
    let remainder = a % b;
    if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) { remainder + b } else { remainder }
}

pub fn divmod(vm: &mut Vm, call: &Call) -> Result {
    let Some((a, b)) = float_operands(vm, call) else { return coerce(vm, call, sym!("divmod")) };
    if b == 0.0 {
        return Err(zero_division(vm));
    }
    let (truncated, modulus) = (a % b, modulo(a, b));
    let quotient = if a.is_infinite() && b.is_finite() { a } else { ((a - truncated) / b).round() };
    let quotient = to_integer(vm, if modulus == truncated { quotient } else { quotient - 1.0 })?;
    Ok(vm.array(&[quotient, vm.float(modulus)]).into())
}

pub fn power(vm: &mut Vm, call: &Call) -> Result {
    match float_operands(vm, call) {
        // One multiplication rounds correctly, as `pow` does.
        Some((base, 2.0)) => Ok(vm.float(base * base)),
        Some((base, exponent)) if base < 0.0 && exponent != exponent.round() => {
            let polar = [vm.float((-base).powf(exponent)), vm.float(exponent)];
            vm.tail_call(Value::PRIMITIVE, sym!("complex_from_half_turns"), &polar, None)
        }
        Some((base, exponent)) => Ok(vm.float(base.powf(exponent))),
        None => coerce(vm, call, sym!("**")),
    }
}

/// Truncates to an Integer.
pub fn to_integer(vm: &Vm, float: f64) -> Result {
    if float.abs() < 9e18 {
        return Ok(vm.int(float as i64));
    }
    BigInt::from_f64(float).map(|big| vm.big(big)).ok_or_else(|| vm.error(ClassId::FLOAT_DOMAIN_ERROR, to_text(float)))
}

/// The Float nearest to `mantissa * 2**exponent`, or to a shade more than that if `inexact`.
pub fn scaled(mantissa: &BigUint, exponent: i64, inexact: bool) -> f64 {
    let dropped = (mantissa.bits() as i64 - 53).max(-1074 - exponent).max(0) as u64;
    let mut kept = (mantissa >> dropped).to_u64().unwrap_or_default();
    if dropped > 0 && mantissa.bit(dropped - 1) {
        let past_half = inexact || mantissa.trailing_zeros() < Some(dropped - 1);
        kept += u64::from(past_half || kept & 1 == 1);
    }
    libm::ldexp(kept as f64, (exponent + dropped as i64).clamp(-4096, 4096) as i32)
}

/// `[mantissa, exponent]`, Integers such that the Float is `mantissa * 2**exponent`.
fn parts(vm: &mut Vm, call: &Call) -> Result {
    let float = vm.to_float(call[0])?;
    if !float.is_finite() {
        return to_integer(vm, float);
    }
    let (mantissa, exponent, sign) = float.integer_decode();
    Ok(vm.array(&[vm.int(mantissa as i64 * i64::from(sign)), i32::from(exponent).into()]).into())
}

/// `Float#to_s`: the shortest digits that read back exactly.
pub fn to_text(float: f64) -> String {
    if !float.is_finite() {
        return if float.is_nan() {
            "NaN"
        } else if float > 0.0 {
            "Infinity"
        } else {
            "-Infinity"
        }
        .into();
    }
    if float == 0.0 || (1e-4..1e15).contains(&float.abs()) {
        return ryu::Buffer::new().format_finite(float).into();
    }
    let text = format!("{float:e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>().unwrap_or_default() {
        15 if float.fract() != 0.0 => ryu::Buffer::new().format_finite(float).into(),
        exponent => format!("{digits}{}e{exponent:+03}", if digits.contains('.') { "" } else { ".0" }),
    }
}

//! The Math module.

use num_traits::{Signed, ToPrimitive};
use rutile_vm::prelude::*;
use std::f64::consts;

pub fn define(boot: &mut Boot) {
    let math = ClassId::MATH;
    boot.define_class(math, "DomainError", ClassId::ARGUMENT_ERROR);
    let (pi, e) = (boot.vm.float(consts::PI), boot.vm.float(consts::E));
    boot.class(math)
        .constant("PI", pi)
        .constant("E", e)
        .module_function("sin", Frameless(1), |vm, call| unary(vm, call, f64::sin))
        .module_function("cos", Frameless(1), |vm, call| unary(vm, call, f64::cos))
        .module_function("tan", Frameless(1), |vm, call| unary(vm, call, f64::tan))
        .module_function("atan", Frameless(1), |vm, call| unary(vm, call, f64::atan))
        .module_function("sinh", Frameless(1), |vm, call| unary(vm, call, f64::sinh))
        .module_function("cosh", Frameless(1), |vm, call| unary(vm, call, f64::cosh))
        .module_function("tanh", Frameless(1), |vm, call| unary(vm, call, f64::tanh))
        .module_function("asinh", Frameless(1), |vm, call| unary(vm, call, libm::asinh))
        .module_function("exp", Frameless(1), |vm, call| unary(vm, call, f64::exp))
        .module_function("expm1", Frameless(1), |vm, call| unary(vm, call, f64::exp_m1))
        .module_function("cbrt", Frameless(1), |vm, call| unary(vm, call, libm::cbrt))
        .module_function("erf", Frameless(1), |vm, call| unary(vm, call, libm::erf))
        .module_function("erfc", Frameless(1), |vm, call| unary(vm, call, libm::erfc))
        .module_function("asin", Frameless(1), |vm, call| partial(vm, call, "asin", f64::asin))
        .module_function("acos", Frameless(1), |vm, call| partial(vm, call, "acos", f64::acos))
        .module_function("acosh", Frameless(1), |vm, call| partial(vm, call, "acosh", libm::acosh))
        .module_function("atanh", Frameless(1), |vm, call| partial(vm, call, "atanh", libm::atanh))
        .module_function("log1p", Frameless(1), |vm, call| partial(vm, call, "log1p", f64::ln_1p))
        .module_function("sqrt", Frameless(1), |vm, call| partial(vm, call, "sqrt", |x| x.sqrt() + 0.0))
        .module_function("gamma", Frameless(1), |vm, call| partial(vm, call, "gamma", gamma))
        .module_function("lgamma", Frameless(1), lgamma)
        .module_function("atan2", Frameless(2), |vm, call| binary(vm, call, f64::atan2))
        .module_function("hypot", Frameless(2), |vm, call| binary(vm, call, f64::hypot))
        .module_function("log", Frameless(1..=2), log)
        .module_function("log2", Frameless(1), |vm, call| {
            logarithm(vm, call[0], "log2", f64::log2).map(|log| vm.float(log))
        })
        .module_function("log10", Frameless(1), |vm, call| {
            logarithm(vm, call[0], "log10", f64::log10).map(|log| vm.float(log))
        })
        .module_function("frexp", Frameless(1), |vm, call| {
            let (fraction, exponent) = libm::frexp(real(vm, call[0])?);
            Ok(vm.array(&[vm.float(fraction), exponent.into()]).into())
        })
        .module_function("ldexp", Frameless(2), |vm, call| {
            let (fraction, exponent) = (real(vm, call[0])?, vm.to_int(call[1])?);
            Ok(vm.float(libm::ldexp(fraction, exponent.clamp(-4096, 4096) as i32)))
        });
}

pub fn domain_error(vm: &mut Vm, function: &str) -> Unwind {
    match vm.class_at("Math::DomainError") {
        Ok(class) => vm.error(class, format!("Numerical argument is out of domain - {function}")),
        Err(unwind) => unwind,
    }
}

/// Converts a Numeric, and nothing else that has `to_f`.
#[inline]
fn real(vm: &mut Vm, value: Value) -> Result<f64> {
    match value.as_float() {
        Some(float) => Ok(float),
        None if value.as_int().is_some() || vm.classes.is_a(value, ClassId::NUMERIC) => vm.to_float(value),
        None => Err(vm.type_error(format!("can't convert {} into Float", vm.describe(value)))),
    }
}

#[inline]
fn unary(vm: &mut Vm, call: &Call, function: impl Fn(f64) -> f64) -> Result {
    let x = real(vm, call[0])?;
    Ok(vm.float(function(x)))
}

fn binary(vm: &mut Vm, call: &Call, function: impl Fn(f64, f64) -> f64) -> Result {
    let (x, y) = (real(vm, call[0])?, real(vm, call[1])?);
    Ok(vm.float(function(x, y)))
}

/// A function that gives NaN outside its domain, where Ruby raises.
#[inline]
fn partial(vm: &mut Vm, call: &Call, name: &str, function: impl Fn(f64) -> f64) -> Result {
    let x = real(vm, call[0])?;
    let y = function(x);
    if y.is_nan() && !x.is_nan() { Err(domain_error(vm, name)) } else { Ok(vm.float(y)) }
}

fn gamma(x: f64) -> f64 {
    // The factorials that a Float holds exactly.
    if x.fract() == 0.0 && (1.0..=23.0).contains(&x) { (1..x as u32).map(f64::from).product() } else { libm::tgamma(x) }
}

fn lgamma(vm: &mut Vm, call: &Call) -> Result {
    let x = real(vm, call[0])?;
    if x == f64::NEG_INFINITY {
        return Err(domain_error(vm, "lgamma"));
    }
    let (log, sign) = if x == 0.0 { (f64::INFINITY, x.signum() as i32) } else { libm::lgamma_r(x) };
    Ok(vm.array(&[vm.float(log), sign.into()]).into())
}

/// Also serves Integers that are too big for a Float.
fn logarithm(vm: &mut Vm, value: Value, name: &str, log: fn(f64) -> f64) -> Result<f64> {
    if let Some(big) = vm.as_big(value).filter(|big| big.is_positive() && big.bits() >= 1023) {
        let dropped = big.bits() - 53;
        return Ok(log((big >> dropped).to_f64().unwrap_or_default()) + dropped as f64 * log(2.0));
    }
    let x = real(vm, value)?;
    if x < 0.0 { Err(domain_error(vm, name)) } else { Ok(log(x)) }
}

fn log(vm: &mut Vm, call: &Call) -> Result {
    let natural = logarithm(vm, call[0], "log", f64::ln)?;
    let divisor = call.get(1).map_or(Ok(1.0), |base| logarithm(vm, base, "log", f64::ln))?;
    Ok(vm.float(natural / divisor))
}

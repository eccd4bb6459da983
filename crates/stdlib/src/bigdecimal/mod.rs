//! BigDecimal's everyday methods. It is a frozen plain object with the fields of a `Decimal`, so that heaps can share it.

mod decimal;
mod text;

use decimal::{Decimal, mode};
use num_traits::ToPrimitive;
use rutile_core::number_parsing::scale;
use rutile_vm::prelude::*;
use smallvec::SmallVec;
use std::cmp::Ordering;

/// BigDecimal's `EXCEPTION_` constants.
const TRAP_INFINITY: i64 = 1;
const TRAP_NAN: i64 = 2;
const TRAP_UNDERFLOW: i64 = 4;
const TRAP_ZERO_DIVISION: i64 = 16;

static FIELDS: Fields<4> = Fields::new(["units", "power", "size", "proxy"]);

pub fn define(vm: &mut Vm, _: &Call) -> Result {
    let mut boot = Boot { vm };
    let class = boot.define_class(ClassId::OBJECT, "BigDecimal", ClassId::NUMERIC);
    boot.class(class)
        .method("+", Frameless(1), |vm, call| operate(vm, call, Operator::Add))
        .method("-", Frameless(1), |vm, call| operate(vm, call, Operator::Subtract))
        .method("*", Frameless(1), |vm, call| operate(vm, call, Operator::Multiply))
        .method("/", Frameless(1), |vm, call| operate(vm, call, Operator::Divide))
        .method("add", 2, |vm, call| operate(vm, call, Operator::Add))
        .method("sub", 2, |vm, call| operate(vm, call, Operator::Subtract))
        .method("mult", 2, |vm, call| operate(vm, call, Operator::Multiply))
        .private_method("quotient", 2, |vm, call| operate(vm, call, Operator::Divide))
        .method("<=>", Frameless(1), |vm, call| {
            compare(vm, call, sym!("<=>"), |order| order.map(|order| order as i32).into())
        })
        .method("==", Frameless(1), |vm, call| {
            compare(vm, call, sym!("=="), |order| order.is_some_and(Ordering::is_eq).into())
        })
        .alias("===", "==")
        .alias("eql?", "==")
        .method("<", Frameless(1), |vm, call| {
            compare(vm, call, sym!("<"), |order| order.is_some_and(Ordering::is_lt).into())
        })
        .method("<=", Frameless(1), |vm, call| {
            compare(vm, call, sym!("<="), |order| order.is_some_and(Ordering::is_le).into())
        })
        .method(">", Frameless(1), |vm, call| {
            compare(vm, call, sym!(">"), |order| order.is_some_and(Ordering::is_gt).into())
        })
        .method(">=", Frameless(1), |vm, call| {
            compare(vm, call, sym!(">="), |order| order.is_some_and(Ordering::is_ge).into())
        })
        .method("round", 0..=2, round)
        .method("truncate", 0..=1, |vm, call| cut(vm, call, mode::DOWN))
        .method("floor", 0..=1, |vm, call| cut(vm, call, mode::FLOOR))
        .method("ceil", 0..=1, |vm, call| cut(vm, call, mode::CEILING))
        .method("-@", Frameless(0), |vm, call| object(vm, read(vm, call.this).negated()))
        .method("abs", Frameless(0), |vm, call| match read(vm, call.this) {
            decimal if decimal.proxy.is_sign_negative() && !decimal.proxy.is_nan() => object(vm, decimal.negated()),
            _ => Ok(call.this),
        })
        .method("to_f", Frameless(0), to_f)
        .method("to_i", Frameless(0), |vm, call| integer(vm, read(vm, call.this)))
        .alias("to_int", "to_i")
        .method("to_s", 0..=1, to_s)
        .alias("inspect", "to_s");
    boot.primitive("decimal", 2, |vm, call| {
        let power = vm.to_big(call[1]).and_then(|power| power.to_i128()).unwrap_or(0);
        let decimal = Decimal::new(vm, vm.to_big(call[0]).unwrap_or_default(), power)?;
        object(vm, decimal)
    })
    .primitive("decimal_special", 1, |vm, call| {
        vm.to_float(call[0]).and_then(|float| object(vm, Decimal::special(float)))
    })
    .primitive("decimal_parse", 2, parse)
    .primitive("decimal_of_float", 1, |vm, call| {
        let decimal = vm.to_float(call[0]).and_then(|float| of_float(vm, float))?;
        object(vm, decimal)
    })
    .primitive("decimal_significant", 2, |vm, call| {
        let digits = vm.to_int(call[1])?;
        finish(vm, read(vm, call[0]), digits.into())
    })
    // These two are exact, whatever the limit.
    .primitive("decimal_sum", 2, |vm, call| {
        read(vm, call[0]).sum(vm, read(vm, call[1]), 0).and_then(|sum| object(vm, sum))
    })
    .primitive("decimal_product", 2, |vm, call| {
        read(vm, call[0]).product(vm, read(vm, call[1])).and_then(|product| object(vm, product))
    })
    .primitive("decimal_aligned", 2, |vm, call| {
        let (first, second, power) = read(vm, call[0]).aligned(vm, read(vm, call[1]))?;
        Ok(vm.array(&[vm.big(first), vm.big(second), vm.big(power.into())]).into())
    })
    .primitive("decimal_complaint", 1, |vm, call| vm.to_float(call[0]).map(|float| vm.string(complaint(float)).into()));
    Ok(Value::NIL)
}

/// A setting of the current fiber.
fn setting(vm: &mut Vm, key: Sym) -> Result<Option<i64>> {
    let Some(locals) = vm.current_fiber().get(vm).locals.get(vm).as_hash() else { return Ok(None) };
    Ok(locals.get(vm, key.into())?.and_then(Value::as_int))
}

fn rounding_mode(vm: &mut Vm) -> Result<i64> {
    Ok(setting(vm, sym!("BigDecimal.rounding_mode"))?.unwrap_or(mode::HALF_UP))
}

fn is_trapped(vm: &mut Vm, trap: i64) -> Result<bool> {
    Ok(setting(vm, sym!("BigDecimal.exception_mode"))?.is_some_and(|traps| traps & trap != 0))
}

fn complaint(float: f64) -> &'static str {
    match float {
        f64::INFINITY => "Computation results in 'Infinity'",
        f64::NEG_INFINITY => "Computation results in '-Infinity'",
        _ => "Computation results in 'NaN' (Not a Number)",
    }
}

#[inline]
fn read(vm: &Vm, number: Value) -> Decimal {
    let [units, power, size, proxy] = vm.fields(number, &FIELDS);
    Decimal {
        units: vm.to_big(units).unwrap_or_default(),
        power: power.as_int().map(i128::from).or_else(|| vm.as_big(power)?.to_i128()).unwrap_or(0),
        size: size.as_int().unwrap_or(0).into(),
        proxy: proxy.as_float().unwrap_or(0.0),
    }
}

fn class(vm: &Vm) -> ClassId {
    vm.ivar(Value::PRIMITIVE, sym!("decimal_class")).as_class().unwrap_or(ClassId::NUMERIC)
}

fn object(vm: &mut Vm, Decimal { units, power, size, proxy }: Decimal) -> Result {
    if !proxy.is_finite() && is_trapped(vm, if proxy.is_nan() { TRAP_NAN } else { TRAP_INFINITY })? {
        return Err(vm.error(ClassId::FLOAT_DOMAIN_ERROR, complaint(proxy)));
    }
    let number = vm.new_object(class(vm));
    let power = power.try_into().map_or_else(|_| vm.big(power.into()), |power| vm.int(power));
    vm.init_fields(number, &FIELDS, [vm.big(units), power, (size as usize).into(), vm.float(proxy)]);
    vm.freeze(number);
    Ok(number)
}

/// Rounded to so many significant digits, unless that is 0.
fn finish(vm: &mut Vm, mut decimal: Decimal, digits: i128) -> Result {
    if digits > 0 {
        let (places, mode) = (digits - decimal.exponent(), rounding_mode(vm)?);
        decimal = decimal.rounded(vm, places, mode)?;
    }
    object(vm, decimal)
}

/// Its shortest digits, or the first 16 of those.
fn of_float(vm: &mut Vm, float: f64) -> Result<Decimal> {
    if !float.is_finite() {
        return Ok(Decimal::special(float));
    }
    let shortest = text::parse(vm, ryu::Buffer::new().format_finite(float).as_bytes(), false)?;
    let shortest = shortest.unwrap_or(Decimal::special(0.0));
    let places = 16 - shortest.exponent();
    shortest.rounded(vm, places, mode::DOWN)
}

/// `(text, is_strict)`
fn parse(vm: &mut Vm, call: &Call) -> Result {
    let bytes = SmallVec::<[u8; 64]>::from_slice(vm.to_str(call[0])?.bytes(vm));
    if bytes.contains(&0) {
        return Err(vm.argument_error("string contains null byte"));
    }
    match text::parse(vm, &bytes, call[1].is_truthy())? {
        Some(decimal) => object(vm, decimal),
        None => {
            Err(vm.argument_error(format!("invalid value for BigDecimal(): \"{}\"", String::from_utf8_lossy(&bytes))))
        }
    }
}

/// A BigDecimal, an Integer or a Float.
#[inline]
fn plain_operand(vm: &mut Vm, call: &Call) -> Result<Option<Decimal>> {
    if vm.classes.is_a(call[0], call.context.get(vm).owner) {
        return Ok(Some(read(vm, call[0])));
    }
    match vm.to_big(call[0]) {
        Some(integer) => Decimal::new(vm, integer, 0).map(Some),
        None => call[0].as_float().map(|float| of_float(vm, float)).transpose(),
    }
}

#[derive(Clone, Copy)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// A second argument is the number of significant digits.
#[inline]
fn operate(vm: &mut Vm, call: &Call, operator: Operator) -> Result {
    let asked = call.get(1).map_or(Ok(0), |digits| vm.to_int(digits))?;
    if asked < 0 {
        return Err(vm.argument_error("negative precision"));
    }
    let right = match plain_operand(vm, call)? {
        Some(right) => right,
        None if vm.classes.is_a(call[0], ClassId::RATIONAL) => vm
            .call(Value::PRIMITIVE, sym!("decimal_operand"), &[call[0], call.this, vm.int(asked)])
            .map(|right| read(vm, right))?,
        None => {
            let name = [sym!("+"), sym!("-"), sym!("*"), sym!("/")][operator as usize];
            return vm.tail_call(Value::PRIMITIVE, sym!("decimal_coerce"), &[call.this, name.into(), call[0]], None);
        }
    };
    let left = read(vm, call.this);
    let mut digits =
        if asked > 0 { asked } else { setting(vm, sym!("BigDecimal.precision_limit"))?.unwrap_or(0) }.into();
    let result = match operator {
        Operator::Add => left.sum(vm, right, digits)?,
        Operator::Subtract => left.sum(vm, right.negated(), digits)?,
        Operator::Multiply => left.product(vm, right)?,
        Operator::Divide => {
            if right.proxy == 0.0 && !left.is_special() && is_trapped(vm, TRAP_ZERO_DIVISION)? {
                return Err(vm.error(ClassId::FLOAT_DOMAIN_ERROR, complaint(left.proxy / right.proxy)));
            }
            let usual = left.precision().max(right.precision()).max(16) + 16;
            if asked == 0 && !(1..usual).contains(&digits) {
                digits = usual;
            }
            left.quotient(vm, right, digits)?
        }
    };
    finish(vm, result, digits)
}

#[inline]
fn compare(vm: &mut Vm, call: &Call, operator: Sym, answer: impl Fn(Option<Ordering>) -> Value) -> Result {
    match plain_operand(vm, call)? {
        Some(right) => read(vm, call.this).compare(vm, right).map(answer),
        None => vm.tail_call(Value::PRIMITIVE, sym!("decimal_compare"), &[call.this, operator.into(), call[0]], None),
    }
}

fn to_f(vm: &mut Vm, call: &Call) -> Result {
    let decimal = read(vm, call.this);
    if decimal.is_special() {
        return Ok(vm.float(decimal.proxy));
    }
    // Both are exact as Floats, so the one operation rounds correctly.
    if let (Some(units), power @ -18..=0) = (decimal.units.to_i64().filter(|_| decimal.size <= 15), decimal.power) {
        return Ok(vm.float(units as f64 / 10i64.pow(-power as u32) as f64));
    }
    let text = text::format(vm, decimal, b"")?;
    let float = str::from_utf8(&text).ok().and_then(|text| text.parse::<f64>().ok()).unwrap_or(f64::NAN);
    if (float.is_infinite() && is_trapped(vm, TRAP_INFINITY)?) || (float == 0.0 && is_trapped(vm, TRAP_UNDERFLOW)?) {
        return Err(vm.error(ClassId::FLOAT_DOMAIN_ERROR, "BigDecimal to Float conversion"));
    }
    Ok(vm.float(float))
}

/// Toward zero.
fn integer(vm: &mut Vm, decimal: Decimal) -> Result {
    if !decimal.proxy.is_finite() {
        return Err(vm.error(ClassId::FLOAT_DOMAIN_ERROR, complaint(decimal.proxy)));
    }
    if let (Some(units), power @ -18..=0) = (decimal.units.to_i64(), decimal.power) {
        return Ok(vm.int(units / 10i64.pow(-power as u32)));
    }
    let Decimal { units, power, .. } = decimal.rounded(vm, 0, mode::DOWN)?;
    scale(vm, units, &power.into()).map(|integer| vm.big(integer))
}

fn rounded(vm: &mut Vm, number: Value, places: i64, mode: i64, as_integer: bool) -> Result {
    match read(vm, number).rounded(vm, places.into(), mode)? {
        decimal if as_integer => integer(vm, decimal),
        decimal if !decimal.proxy.is_finite() => Ok(number),
        decimal => object(vm, decimal),
    }
}

fn round(vm: &mut Vm, call: &Call) -> Result {
    let options = call.get(0).filter(|first| first.as_hash().is_some());
    let places = call.get(0).filter(|_| options.is_none()).map_or(Ok(0), |places| vm.to_int(places))?;
    let named = options.or(call.get(1)).and_then(Value::present);
    let mode = match named {
        Some(named) if let Some(known @ mode::UP..=mode::HALF_EVEN) = named.as_int() => known,
        Some(named) => vm.call(Value::PRIMITIVE, sym!("decimal_mode"), &[named]).and_then(|mode| vm.to_int(mode))?,
        None => rounding_mode(vm)?,
    };
    rounded(vm, call.this, places, mode, places < 1 && named.is_none())
}

fn cut(vm: &mut Vm, call: &Call, mode: i64) -> Result {
    let places = call.get(0).and_then(Value::present).map(|places| vm.to_int(places)).transpose()?;
    rounded(vm, call.this, places.unwrap_or(0), mode, places.is_none())
}

fn to_s(vm: &mut Vm, call: &Call) -> Result {
    let format: SmallVec<[u8; 16]> = match call.get(0).and_then(Value::present) {
        None => SmallVec::new(),
        Some(format) if let Some(text) = format.as_string() => text.bytes(vm).into(),
        Some(size) => match vm.to_int(size)? {
            ..1 => return Err(vm.argument_error("argument must be positive")),
            size => size.to_string().as_bytes().into(),
        },
    };
    text::format(vm, read(vm, call.this), &format).map(|text| vm.string_from_vec(text, Encoding::US_ASCII).into())
}

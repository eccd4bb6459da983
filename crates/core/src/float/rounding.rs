//! `Float#round`, `floor`, `ceil` and `truncate`.

use super::{this, to_integer};
use crate::encoding::check_ascii_compatible;
use rutile_vm::prelude::*;

/// With more digits than this the scaled Float is too coarse, and rounding goes through Rational.
const MAX_SCALED_DIGITS: i32 = 14;

#[derive(Clone, Copy)]
enum Mode {
    Floor,
    Ceil,
    HalfUp,
    HalfDown,
    HalfEven,
}

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::FLOAT)
        .method("floor", Frameless(0..=1), |vm, call| round(vm, call, Mode::Floor))
        .method("ceil", Frameless(0..=1), |vm, call| round(vm, call, Mode::Ceil))
        .method("truncate", 0..=1, |vm, call| {
            round(vm, call, if this(call).is_sign_negative() { Mode::Ceil } else { Mode::Floor })
        })
        .keyword_method("round", Frameless(0..=1), &["half"], |vm, call| {
            let mode = half_mode(vm, call.keyword(0).unwrap_or(Value::NIL))?;
            round(vm, call, mode)
        });
    boot.primitive("rounding_mode", 1, |vm, call| Ok(half_mode(vm, call[0])?.name().into()));
    boot.primitive("to_int32", Frameless(1), |vm, call| Ok(to_int32(vm, call[0])?.into()));
}

impl Mode {
    fn name(self) -> Sym {
        match self {
            Self::Floor => sym!("floor"),
            Self::Ceil => sym!("ceil"),
            Self::HalfUp => sym!("up"),
            Self::HalfDown => sym!("down"),
            Self::HalfEven => sym!("even"),
        }
    }

    /// Rounds `float * scale` to a whole number. A candidate is judged after scaling it back, so
    /// that a Float counts as the decimal that it prints as.
    fn apply(self, float: f64, scale: f64) -> f64 {
        let (magnitude, rounded) = (float.abs(), (float.abs() * scale).round());
        match self {
            Self::Floor => {
                let floor = (float * scale).floor();
                if scale > 1.0 && (floor + 1.0) / scale <= float { floor + 1.0 } else { floor }
            }
            Self::Ceil => (float * scale).ceil(),
            Self::HalfUp => (rounded + f64::from(scale > 1.0 && (rounded + 0.5) / scale <= magnitude)).copysign(float),
            Self::HalfDown => (rounded - f64::from((rounded - 0.5) / scale >= magnitude)).copysign(float),
            Self::HalfEven => {
                let below = (magnitude * scale).floor();
                if (below + 0.5) / scale == magnitude { below + below % 2.0 } else { rounded }.copysign(float)
            }
        }
    }
}

fn half_mode(vm: &mut Vm, half: Value) -> Result<Mode> {
    if half.is_nil() {
        return Ok(Mode::HalfUp);
    }
    let name = match half.as_sym() {
        Some(symbol) => Some(symbol.text().into_owned()),
        None => match vm.try_str(half)? {
            Some(name) => Some(check_ascii_compatible(vm, name.encoding()).map(|()| name.text(vm).into_owned())?),
            None => None,
        },
    };
    match name.as_deref().map(str::to_ascii_lowercase).as_deref() {
        Some("up") => Ok(Mode::HalfUp),
        Some("down") => Ok(Mode::HalfDown),
        Some("even") => Ok(Mode::HalfEven),
        _ => {
            let shown = name.map_or_else(|| vm.inspect(half), Ok)?;
            Err(vm.argument_error(format!("invalid rounding mode: {shown}")))
        }
    }
}

fn to_int32(vm: &mut Vm, value: Value) -> Result<i32> {
    let long = vm.to_int(value)?;
    let side = if long < 0 { "small" } else { "big" };
    long.try_into().map_err(|_| vm.range_error(format!("integer {long} too {side} to convert to 'int'")))
}

fn round(vm: &mut Vm, call: &Call, mode: Mode) -> Result {
    let float = this(call);
    let digits = call.get(0).map_or(Ok(0), |digits| to_int32(vm, digits))?;
    if digits <= 0 {
        let whole = match mode {
            Mode::Floor | Mode::Ceil => mode.apply(float, 1.0),
            _ if digits < 0 || float.abs() >= 2f64.powi(52) => float,
            _ => mode.apply(float, 1.0),
        };
        let integer = to_integer(vm, whole)?;
        if digits == 0 {
            return Ok(integer);
        }
        return vm.tail_call(
            Value::PRIMITIVE,
            sym!("integer_round"),
            &[integer, digits.into(), mode.name().into()],
            None,
        );
    }
    // Seventeen significant digits identify a Float, so rounding beyond them changes nothing.
    let binary_exponent = libm::frexp(float).1;
    let leading_digits = if binary_exponent > 0 { binary_exponent / 4 } else { binary_exponent / 3 - 1 };
    if float == 0.0 || !float.is_finite() || digits >= 17 - leading_digits {
        return Ok(call.this);
    }
    if digits > MAX_SCALED_DIGITS {
        let arguments = [call.this, digits.into(), mode.name().into()];
        return vm.tail_call(Value::PRIMITIVE, sym!("float_round_exactly"), &arguments, None);
    }
    let scale = 10f64.powi(digits);
    Ok(vm.float(mode.apply(float, scale) / scale))
}

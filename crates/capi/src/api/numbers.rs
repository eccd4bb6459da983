//! Numbers, and C's types for them.

use super::prelude::*;
use num_traits::{Signed, ToPrimitive};

/// An unsigned type takes the negative numbers of its signed twin too, and wraps them.
fn to_wide(vm: &mut Vm, number: Value, name: &str) -> Result<i128> {
    let fits = |number: &i128| (i64::MIN.into()..=if name.starts_with('u') { u64::MAX.into() } else { i128::from(i64::MAX) }).contains(number);
    if let Some(float) = number.as_float() {
        return float.to_i128().filter(fits).map_or_else(|| vm.to_int(number).map(i128::from), Ok);
    }
    if number.is_nil() {
        let message = if name.ends_with("long long") { "from nil" } else if name == "long" { "from nil to integer" } else { "of nil into Integer" };
        return Err(vm.type_error(format!("no implicit conversion {message}")));
    }
    let integer = vm.to_integer(number)?;
    let wide = integer.as_int().map(i128::from).or_else(|| vm.as_big(integer)?.to_i128());
    wide.filter(fits).ok_or_else(|| match vm.as_big(integer).is_some_and(Signed::is_negative) && name.starts_with('u') {
        true => vm.range_error(format!("bignum out of range of {name}")),
        false => vm.range_error(format!("bignum too big to convert into '{name}'")),
    })
}

fn to_narrow(vm: &mut Vm, number: Value, name: &str, bits: u32) -> Result<i64> {
    let is_unsigned = name.starts_with('u');
    let wide = to_wide(vm, number, if is_unsigned { "unsigned long" } else { "long" })?;
    let size = match wide {
        _ if wide < -(1 << (bits - 1)) => "small",
        _ if wide >= 1 << (bits - u32::from(!is_unsigned)) => "big",
        _ => return Ok(wide as i64),
    };
    Err(vm.range_error(format!("integer {wide} too {size} to convert to '{name}'")))
}

fn from_float(vm: &mut Vm, number: f64) -> Result {
    forward(vm, sym!("to_i"), &[vm.float(number)])
}

api! { |vm, frame|
    fn rb_num2long(number: Value) -> Long => { to_wide(vm, number, "long").map(|wide| wide as i64) }
    fn rb_num2ulong(number: Value) -> ULong => { to_wide(vm, number, "unsigned long").map(|wide| wide as u64) }
    fn rb_num2ll(number: Value) -> Long as "long long" => { to_wide(vm, number, "long long").map(|wide| wide as i64) }
    fn rb_num2ull(number: Value) -> ULong as "unsigned long long" => {
        to_wide(vm, number, "unsigned long long").map(|it| it as u64)
    }
    fn rb_num2int(number: Value) -> Long => { to_narrow(vm, number, "int", 32) }
    fn rb_num2uint(number: Value) -> ULong => { to_narrow(vm, number, "unsigned int", 32).map(|narrow| narrow as u64) }
    fn rb_num2short(number: Value) -> Int as "short" => {
        to_narrow(vm, number, "short", 16).map(|narrow| narrow as i32)
    }
    fn rb_num2ushort(number: Value) -> UInt as "unsigned short" => {
        to_narrow(vm, number, "unsigned short", 16).map(|it| (it as u16).into())
    }
    fn rb_num2fix(number: Value) -> Value => {
        let number = to_wide(vm, number, "long")? as i64;
        Value::try_int(number).ok_or_else(|| vm.range_error(format!("integer {number} out of range of fixnum")))
    }
    fn rb_num2dbl(number: Value) -> Double => { vm.to_float(number) }
    fn rb_big2dbl(number: Value) -> Double => "to_f"
    fn rb_int2inum(number: Long) -> Value => { vm.collect_if_due().map(|()| vm.int(number)) }
    fn rb_uint2inum(number: ULong) -> Value => { vm.collect_if_due().map(|()| vm.uint(number)) }
    fn rb_float_new_in_heap(number: Double) -> Value => { vm.collect_if_due().map(|()| vm.float(number)) }
    fn rb_dbl2big(number: Double) -> Value => { from_float(vm, number) }
    fn rutile_is_negative(number: Value) -> Bool => { Ok(vm.to_big(number).is_some_and(|number| number.is_negative())) }
    fn rb_to_int(object: Value) -> Value => { vm.to_integer(object) }
    fn rb_to_float(object: Value) -> Value => ruby
    fn rb_cmpint(result: Value, left: Value, right: Value) -> Int => {
        result.as_int().map_or_else(
            || vm.ordering(result, left, right).map(|order| order as Int),
            |number| Ok(number.signum() as Int),
        )
    }
    fn rb_cmperr(left: Value, right: Value) -> Void => { vm.ordering(Value::NIL, left, right).map(drop) }
    fn rb_num_zerodiv() -> Never => { Err(vm.error(ClassId::ZERO_DIVISION_ERROR, "divided by 0")) }
    fn rb_big2str(number: Value, base: Int) -> Value => "to_s"
    fn rb_fix2str(number: Value, base: Int) -> Value => "to_s"
    fn rb_big_cmp(left: Value, right: Value) -> Value => "<=>"
    fn rb_big_eq(left: Value, right: Value) -> Value => "=="
    fn rb_big_eql(left: Value, right: Value) -> Value => "eql?"
    fn rb_big_plus(left: Value, right: Value) -> Value => "+"
    fn rb_big_minus(left: Value, right: Value) -> Value => "-"
    fn rb_big_mul(left: Value, right: Value) -> Value => "*"
    fn rb_big_div(left: Value, right: Value) -> Value => "/"
    fn rb_big_idiv(left: Value, right: Value) -> Value => "div"
    fn rb_big_modulo(left: Value, right: Value) -> Value => "%"
    fn rb_big_divmod(left: Value, right: Value) -> Value => "divmod"
    fn rb_big_pow(left: Value, right: Value) -> Value => "**"
    fn rb_big_and(left: Value, right: Value) -> Value => "&"
    fn rb_big_or(left: Value, right: Value) -> Value => "|"
    fn rb_big_xor(left: Value, right: Value) -> Value => "^"
    fn rb_big_lshift(left: Value, right: Value) -> Value => "<<"
    fn rb_big_rshift(left: Value, right: Value) -> Value => ">>"
    fn rb_int_positive_pow(base: Long, exponent: ULong) -> Value => "**"
    fn rb_cstr2inum(text: Text, base: Int) -> Value => { parse(vm, text.to_ruby(vm), base, base == 0) }
    fn rb_str2inum(text: Value, base: Int) -> Value => { parse(vm, text, base, base == 0) }
    fn rb_cstr_to_inum(text: Text, base: Int, is_strict: Bool) -> Value => {
        parse(vm, text.to_ruby(vm), base, is_strict)
    }
    fn rb_str_to_inum(text: Value, base: Int, is_strict: Bool) -> Value => { parse(vm, text, base, is_strict) }
    fn rb_cstr_to_dbl(text: Text, is_strict: Bool) -> Double => ruby
    fn rb_str_to_dbl(text: Value, is_strict: Bool) -> Double => ruby
    fn rb_num_coerce_bin(left: Value, right: Value, operator: Sym) -> Value => ruby
    fn rb_num_coerce_bit(left: Value, right: Value, operator: Sym) -> Value => ruby
    fn rb_num_coerce_cmp(left: Value, right: Value, operator: Sym) -> Value => ruby
    fn rb_num_coerce_relop(left: Value, right: Value, operator: Sym) -> Value => ruby
    fn rb_Integer(object: Value) -> Value => ruby
    fn rb_Float(object: Value) -> Value => ruby
    fn rb_Rational(numerator: Value, denominator: Value) -> Value => ruby
    fn rb_rational_num(rational: Value) -> Value => "numerator"
    fn rb_rational_den(rational: Value) -> Value => "denominator"
    fn rb_flt_rationalize(number: Value) -> Value => "rationalize"
    fn rb_Complex(real: Value, imaginary: Value) -> Value => ruby
    fn rb_complex_new(real: Value, imaginary: Value) -> Value => ruby
    fn rb_complex_real(complex: Value) -> Value => "real"
    fn rb_complex_imag(complex: Value) -> Value => "imaginary"
}

fn parse(vm: &mut Vm, text: Value, base: Int, is_strict: bool) -> Result {
    let text = vm.to_str(text)?.value();
    let kernel = vm.class_value(ClassId::KERNEL);
    if is_strict { forward(vm, sym!("Integer"), &[kernel, text, base.into()]) } else { forward(vm, sym!("to_i"), &[text, base.into()]) }
}

//! Ruby's implicit conversions, with CRuby's errors.

use crate::base::{ClassId, Result, Unwind, Value};
use crate::exec::Vm;
use crate::object::{Array, Hash, Str};
use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};
use rutile_compiler::{Sym, sym};

impl Vm {
    /// How an error names a value's type.
    pub fn describe(&self, value: Value) -> String {
        match value {
            Value::NIL => "nil".to_owned(),
            Value::TRUE => "true".to_owned(),
            Value::FALSE => "false".to_owned(),
            _ => self.class_name_of(value),
        }
    }

    pub fn bad_conversion(&self, value: Value, target: &str, method: Sym, result: Value) -> Unwind {
        let (class, result) = (self.class_name_of(value), self.class_name_of(result));
        self.type_error(format!("can't convert {class} to {target} ({class}#{method} gives {result})"))
    }

    fn convert<T>(&mut self, value: Value, target: &str, method: Sym, cast: fn(Value) -> Option<T>) -> Result<T> {
        match self.try_call(value, method, &[])? {
            Some(result) => cast(result).ok_or_else(|| self.bad_conversion(value, target, method, result)),
            None => Err(self.type_error(format!("no implicit conversion of {} into {target}", self.describe(value)))),
        }
    }

    fn try_convert<T>(
        &mut self,
        value: Value,
        target: &str,
        method: Sym,
        cast: fn(Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let result = self.try_call(value, method, &[])?.and_then(Value::present);
        result.map(|result| cast(result).ok_or_else(|| self.bad_conversion(value, target, method, result))).transpose()
    }

    #[inline]
    pub fn to_str(&mut self, value: Value) -> Result<Str> {
        value.as_string().map_or_else(|| self.convert(value, "String", sym!("to_str"), Value::as_string), Ok)
    }

    #[inline]
    pub fn to_ary(&mut self, value: Value) -> Result<Array> {
        value.as_array().map_or_else(|| self.convert(value, "Array", sym!("to_ary"), Value::as_array), Ok)
    }

    #[inline]
    pub fn to_hash(&mut self, value: Value) -> Result<Hash> {
        value.as_hash().map_or_else(|| self.convert(value, "Hash", sym!("to_hash"), Value::as_hash), Ok)
    }

    #[inline]
    pub fn try_str(&mut self, value: Value) -> Result<Option<Str>> {
        value
            .as_string()
            .map_or_else(|| self.try_convert(value, "String", sym!("to_str"), Value::as_string), |own| Ok(Some(own)))
    }

    #[inline]
    pub fn try_ary(&mut self, value: Value) -> Result<Option<Array>> {
        value
            .as_array()
            .map_or_else(|| self.try_convert(value, "Array", sym!("to_ary"), Value::as_array), |own| Ok(Some(own)))
    }

    #[inline]
    pub fn try_hash(&mut self, value: Value) -> Result<Option<Hash>> {
        value
            .as_hash()
            .map_or_else(|| self.try_convert(value, "Hash", sym!("to_hash"), Value::as_hash), |own| Ok(Some(own)))
    }

    /// What `*value` spreads; `None` if it stands for itself, or is nil.
    #[inline]
    pub fn splat_array(&mut self, value: Value) -> Result<Option<Array>> {
        if value.is_nil() || value.as_array().is_some() {
            return Ok(value.as_array());
        }
        self.try_convert(value, "Array", sym!("to_a"), Value::as_array)
    }

    #[inline]
    pub fn to_sym(&mut self, value: Value) -> Result<Sym> {
        value.as_sym().map_or_else(|| self.convert_to_sym(value), Ok)
    }

    fn convert_to_sym(&mut self, value: Value) -> Result<Sym> {
        if let Some(string) = self.try_str(value)? {
            if !string.is_ascii() && !string.encoding().is_valid(string.bytes(self)) {
                let (encoding, shown) = (string.encoding().name(), self.inspect(string.value())?);
                return Err(
                    self.error(ClassId::ENCODING_ERROR, format!("invalid symbol in encoding {encoding} :{shown}"))
                );
            }
            return Ok(string.to_sym(self));
        }
        let shown = self.inspect(value)?;
        Err(self.type_error(format!("{shown} is not a symbol nor a string")))
    }

    /// An Integer of any size.
    pub fn to_integer(&mut self, value: Value) -> Result {
        match value.as_float().and_then(BigInt::from_f64) {
            _ if value.is_integer() => Ok(value),
            Some(truncated) => Ok(self.big(truncated)),
            None => self.convert(value, "Integer", sym!("to_int"), |result| result.is_integer().then_some(result)),
        }
    }

    #[inline]
    pub fn to_int(&mut self, value: Value) -> Result<i64> {
        value.as_int().map_or_else(|| self.convert_to_int(value), Ok)
    }

    fn convert_to_int(&mut self, value: Value) -> Result<i64> {
        if value.is_nil() {
            return Err(self.type_error("no implicit conversion from nil to integer"));
        }
        if let Some(number) = value.as_float() {
            return number.to_i64().ok_or_else(|| {
                let shown = if number.is_infinite() {
                    if number < 0.0 { "-Inf".to_owned() } else { "Inf".to_owned() }
                } else {
                    format!("{number:e}").replace('e', "e+")
                };
                self.range_error(format!("float {shown} out of range of integer"))
            });
        }
        let integer = self.to_integer(value)?;
        let fitting = integer.as_int().or_else(|| self.as_big(integer)?.to_i64());
        fitting.ok_or_else(|| self.range_error("bignum too big to convert into 'long'"))
    }

    #[inline]
    pub fn to_float(&mut self, value: Value) -> Result<f64> {
        value.as_float().or(value.as_int().map(|number| number as f64)).map_or_else(|| self.convert_to_float(value), Ok)
    }

    fn convert_to_float(&mut self, value: Value) -> Result<f64> {
        if let Some(number) = self.as_big(value).and_then(BigInt::to_f64) {
            return Ok(number);
        }
        if value.as_string().is_some() || [Value::NIL, Value::TRUE, Value::FALSE].contains(&value) {
            return Err(self
                .type_error(format!("no implicit conversion to float from {}", self.describe(value).to_lowercase())));
        }
        match self.try_call(value, sym!("to_f"), &[])? {
            Some(result) => result.as_float().ok_or_else(|| self.bad_conversion(value, "Float", sym!("to_f"), result)),
            None => Err(self.type_error(format!("can't convert {} into Float", self.describe(value)))),
        }
    }

    /// `#<Class:0x...>`.
    pub fn default_to_s(&self, value: Value) -> String {
        let class = if value.class() == ClassId::PRIMITIVE { ClassId::OBJECT } else { self.classes.real_class(value) };
        format!("#<{}:{:#018x}>", self.class_name(class), value.bits())
    }

    /// As string interpolation converts.
    pub fn to_s(&mut self, value: Value) -> Result<Str> {
        let converted = if value.as_string().is_some() { value } else { self.call(value, sym!("to_s"), &[])? };
        Ok(converted.as_string().unwrap_or_else(|| self.string(&self.default_to_s(value))))
    }

    /// For use in a message.
    pub fn inspect(&mut self, value: Value) -> Result<String> {
        let inspected = self.call(value, sym!("inspect"), &[])?;
        Ok(self.to_s(inspected)?.text(self).into_owned())
    }
}

//! Reading the String that `Time.new` takes, such as "2024-12-25 00:00:00 +09:00".

use num_bigint::BigInt;
use rutile_vm::prelude::*;

const NANOSECOND_DIGITS: usize = 9;

struct Reader<'text>(&'text [u8]);

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

impl<'text> Reader<'text> {
    fn take_while(&mut self, is_wanted: impl Fn(&u8) -> bool) -> &'text [u8] {
        let count = self.0.iter().take_while(|byte| is_wanted(byte)).count();
        self.0.split_off(..count).unwrap_or_default()
    }

    fn skip(&mut self, byte: u8) -> bool {
        self.0.first() == Some(&byte) && self.0.split_off_first().is_some()
    }

    fn two_digits(&mut self) -> Option<Value> {
        let &[tens, ones] = self.take_while(u8::is_ascii_digit) else { return None };
        Some(i32::from((tens - b'0') * 10 + (ones - b'0')).into())
    }

    fn field_after(&mut self, separator: u8) -> Option<Value> {
        self.skip(separator).then(|| self.two_digits())?
    }
}

/// The digits, followed by so many zeros.
fn integer(vm: &Vm, digits: &[u8], zeros: usize, sign: i64) -> Value {
    if digits.len() + zeros > 18 {
        return vm.big(BigInt::parse_bytes(digits, 10).unwrap_or_default() * BigInt::from(10).pow(zeros as u32) * sign);
    }
    let number = digits.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0'));
    vm.int(number * 10i64.pow(zeros as u32) * sign)
}

enum Refusal {
    Malformed,
    NoClock,
}

fn read(vm: &Vm, text: Str, precision: usize) -> std::result::Result<Array, Refusal> {
    use Refusal::{Malformed, NoClock};
    let mut reader = Reader(text.bytes(vm));
    let sign = if !reader.skip(b'+') && reader.skip(b'-') { -1 } else { 1 };
    let digits = Some(reader.take_while(u8::is_ascii_digit)).filter(|digits| digits.len() >= 4).ok_or(Malformed)?;
    let year = integer(vm, digits, 0, sign);
    if reader.0.is_empty() {
        return Ok(vm.array(&[year]));
    }
    let mut date_field = || {
        reader
            .field_after(b'-')
            .ok_or(Malformed)
            .and_then(|field| if reader.0.is_empty() { Err(NoClock) } else { Ok(field) })
    };
    let (month, day) = (date_field()?, date_field()?);
    if !reader.skip(b'T') && reader.take_while(is_space).is_empty() {
        return Err(Malformed);
    }
    let (Some(hour), Some(minute), Some(second)) =
        (reader.two_digits(), reader.field_after(b':'), reader.field_after(b':'))
    else {
        return Err(Malformed);
    };
    let has_point = reader.skip(b'.');
    let decimals = reader.take_while(u8::is_ascii_digit);
    let is_spaced = !reader.take_while(is_space).is_empty();
    let zone = reader.take_while(|byte| !is_space(byte));
    if has_point && decimals.is_empty() || !reader.0.is_empty() || zone.first().map_or(is_spaced, u8::is_ascii_digit) {
        return Err(Malformed);
    }
    let decimals = &decimals[..decimals.len().min(precision)];
    let fraction = integer(vm, decimals, NANOSECOND_DIGITS.saturating_sub(decimals.len()), 1);
    let finer_digits = decimals.len().saturating_sub(NANOSECOND_DIGITS).into();
    let zone = (!zone.is_empty()).then(|| vm.new_string(zone, text.encoding())).into();
    Ok(vm.array(&[year, month, day, hour, minute, second, fraction, finer_digits, zone]))
}

/// `(text, precision)` gives the fields from the year down, the fraction in nanoseconds times a power of ten, that
/// power, and the zone. A negative precision keeps every digit.
pub(super) fn parse(vm: &mut Vm, call: &Call) -> Result {
    let (text, precision) = (vm.to_str(call[0])?, vm.to_int(call[1])?);
    if !text.encoding().is_ascii_compatible() {
        return Err(vm.argument_error("time string should have ASCII compatible encoding"));
    }
    match read(vm, text, usize::try_from(precision).unwrap_or(usize::MAX)) {
        Ok(fields) => Ok(fields.into()),
        Err(Refusal::NoClock) => Err(vm.argument_error("no time information")),
        Err(Refusal::Malformed) => {
            let shown = vm.inspect(text.into())?;
            Err(vm.argument_error(format!("can't parse: {shown}")))
        }
    }
}

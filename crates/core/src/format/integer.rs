//! The conversions `%d %o %x %b`.

use super::Spec;
use crate::integer::stepwise;
use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use rutile_vm::prelude::*;

pub(super) fn format(vm: &mut Vm, spec: Spec, conversion: u8, argument: Value) -> Result<String> {
    let integer = match argument.as_float() {
        Some(_) => vm.to_integer(argument)?,
        None if argument.is_integer() => argument,
        None => vm.call(vm.class_value(ClassId::KERNEL), sym!("Integer"), &[argument])?,
    };
    spec.check_room(vm)?;
    let (radix, marker) = match conversion {
        b'o' => (8, "0"),
        b'x' | b'X' => (16, "0x"),
        b'b' | b'B' => (2, "0b"),
        _ => (10, ""),
    };
    let spec = Spec { zero: spec.zero && spec.precision.is_none(), ..spec };
    if let (10, Some(small), None) = (radix, integer.as_int(), spec.precision) {
        return Ok(spec.number(spec.sign(small < 0), "0", &small.unsigned_abs().to_string()));
    }
    let number = vm.to_big(integer).unwrap_or_default();
    let marker = if spec.alternate && !number.is_zero() { marker } else { "" };
    let text = if number.is_negative() && radix != 10 && !spec.plus && !spec.space {
        twos_complement(spec, &number, radix, if radix == 8 { "" } else { marker })
    } else {
        let is_hidden = number.is_zero() && spec.precision == Some(0) && !(spec.alternate && radix == 8);
        let digits = if is_hidden { String::new() } else { stepwise::to_text(vm, number.abs(), radix)? };
        let digits = "0".repeat(spec.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        let marker = if radix == 8 && digits.starts_with('0') { "" } else { marker };
        spec.number(&[spec.sign(number.is_negative()), marker].concat(), "0", &digits)
    };
    Ok(if conversion.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text })
}

/// A negative number with no sign: two dots stand for its endless run of top digits.
fn twos_complement(spec: Spec, number: &BigInt, radix: u32, marker: &str) -> String {
    let top = BigInt::from(radix - 1).to_str_radix(radix);
    let digit_bits = u64::from(radix.ilog2());
    let bits = (number.bits() / digit_bits + 2) * digit_bits;
    let digits = ((BigInt::from(1) << bits) + number).to_str_radix(radix);
    let digits = digits.trim_start_matches(&top);
    let run = spec.precision.unwrap_or(0).saturating_sub(2 + digits.len()).max(1);
    spec.number(&[marker, ".."].concat(), &top, &(top.repeat(run) + digits))
}

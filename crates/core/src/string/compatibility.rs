//! Which encoding two pieces of text have in common.

use crate::encoding::{as_encoding, value_of};
use crate::regexp::Regexp;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::ENCODING).singleton_method("compatible?", 2, |vm, call| {
        Ok(common(vm, call[0], call[1]).map(|found| value_of(vm, found)).into())
    });
}

fn encoding_of(vm: &Vm, value: Value) -> Option<Encoding> {
    let of_regexp = || Some(value.as_data::<Regexp>()?.get(vm).pattern()?.encoding);
    let of_text = value.as_string().map(|string| string.encoding()).or_else(|| value.as_sym().map(Sym::encoding));
    of_text.or_else(|| as_encoding(vm, value)).or_else(of_regexp)
}

/// The encoding that joining two objects would give, if they can be joined.
pub fn common(vm: &Vm, left: Value, right: Value) -> Option<Encoding> {
    let (first, second) = (encoding_of(vm, left)?, encoding_of(vm, right)?);
    let (left, right) = (left.as_string(), right.as_string());
    let is_empty = |string: Option<Str>| string.is_some_and(|string| string.is_empty());
    let is_ascii =
        |string: Option<Str>| string.is_some_and(|string| string.encoding().is_ascii_compatible() && string.is_ascii());
    if first == second || is_empty(right) {
        return Some(first);
    }
    if is_empty(left) && right.is_some() {
        return Some(if first.is_ascii_compatible() && is_ascii(right) { first } else { second });
    }
    match (left, right) {
        _ if !first.is_ascii_compatible() || !second.is_ascii_compatible() => None,
        (_, None) if second == Encoding::US_ASCII => Some(first),
        (None, _) if first == Encoding::US_ASCII => Some(second),
        (None, _) => is_ascii(right).then_some(second),
        _ if is_ascii(right) => Some(first),
        _ => is_ascii(left).then_some(second),
    }
}

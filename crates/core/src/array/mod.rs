//! Array, apart from `pack`.

mod access;
mod combine;
mod edit;
mod join;
mod search;
pub mod sort;
mod sum;

use crate::support::elements::position;
use rutile_vm::prelude::*;

/// CRuby's bound on an Array's length, past which it raises without trying to allocate.
const MAX_LENGTH: usize = (1 << 60) - 1;

pub fn define(boot: &mut Boot) {
    access::define(boot);
    combine::define(boot);
    edit::define(boot);
    join::define(boot);
    search::define(boot);
    sort::define(boot);
    sum::define(boot);
}

/// Refuses a length that no Array can have with `too_big`, and one that memory cannot hold.
fn check_length(vm: &Vm, length: usize, too_big: impl FnOnce() -> Unwind) -> Result<()> {
    if length > MAX_LENGTH {
        return Err(too_big());
    }
    vm.check_size(length * size_of::<Value>())
}

/// The receiver, which the method is about to change.
fn mutable(vm: &mut Vm, call: &Call) -> Result<Array> {
    vm.check_frozen(call.this)?;
    call.array(vm)
}

/// A count of elements, which may not be negative.
fn count(vm: &mut Vm, count: Value, if_negative: &str) -> Result<usize> {
    vm.to_int(count)?.try_into().map_err(|_| vm.argument_error(if_negative))
}

/// The start and length that `range` selects, both unclamped; none if it starts before the Array.
fn span(vm: &mut Vm, range: Range, length: usize) -> Result<Option<(usize, usize)>> {
    let (low, high) = (range.low(vm), range.high(vm));
    let start = if low.is_nil() { 0 } else { vm.to_int(low)? };
    let last = if high.is_nil() { -1 } else { vm.to_int(high)? };
    let last = if last < 0 { last + length as i64 } else { last };
    let end = last.saturating_add(i64::from(high.is_nil() || !range.is_exclusive()));
    Ok(position(start, length).map(|start| (start, end.saturating_sub(start as i64).max(0) as usize)))
}

/// As `span`, for methods that raise where a Range starts before the Array.
fn required_span(vm: &mut Vm, range: Range, length: usize) -> Result<(usize, usize)> {
    match span(vm, range, length)? {
        Some(span) => Ok(span),
        None => {
            let shown = vm.inspect(range.into())?;
            Err(vm.range_error(format!("{shown} out of range")))
        }
    }
}

//! Index and Range arguments.

use rutile_vm::prelude::*;

/// An index in `0..=len`, counting from the end if negative.
#[inline]
pub fn resolve(index: i64, len: usize) -> Option<usize> {
    let index = if index < 0 { index + len as i64 } else { index };
    usize::try_from(index).ok().filter(|&index| index <= len)
}

/// A Range's ends as integers. Converting them may run Ruby, so it is done before any length is read.
#[derive(Clone, Copy)]
pub struct Bounds {
    low: i64,
    high: i64,
    is_exclusive: bool,
}

impl Bounds {
    pub fn of(vm: &mut Vm, range: Range) -> Result<Self> {
        let (low, high) = (range.low(vm), range.high(vm));
        Ok(Self {
            low: if low.is_nil() { 0 } else { vm.to_int(low)? },
            high: if high.is_nil() { -1 } else { vm.to_int(high)? },
            is_exclusive: range.is_exclusive() && !high.is_nil(),
        })
    }

    pub fn within(self, len: usize) -> Option<std::ops::Range<usize>> {
        let start = resolve(self.low, len)?;
        let high = if self.high < 0 { self.high + len as i64 } else { self.high };
        let end = high.saturating_add(i64::from(!self.is_exclusive)).clamp(start as i64, len as i64);
        Some(start..end as usize)
    }
}

pub fn range_out_of_range(vm: &mut Vm, range: Value) -> Unwind {
    match vm.inspect(range) {
        Ok(shown) => vm.range_error(format!("{shown} out of range")),
        Err(unwind) => unwind,
    }
}

pub fn index_out_of_string(vm: &Vm, index: i64) -> Unwind {
    vm.index_error(format!("index {index} out of string"))
}

pub fn check_boundary(vm: &Vm, string: Str, offset: usize) -> Result<()> {
    if super::Text::unchecked(string.bytes(vm), string.encoding()).is_boundary(offset) {
        return Ok(());
    }
    Err(vm.index_error(format!("offset {offset} does not land on character boundary")))
}

//! Ranges.

use crate::{ClassId, Data, Kind, Payload, Result, Trace, Value, Vm, sym};

super::handle!(Range, Range, as_range);

#[derive(Trace)]
struct Bounds {
    low: Value,
    high: Value,
    exclusive: bool,
}

/// For compiled code.
pub mod offsets {
    use super::Bounds;
    use crate::heap::PAYLOAD_OFFSET;
    use std::mem::offset_of;

    pub const LOW: i32 = (PAYLOAD_OFFSET + offset_of!(Bounds, low)) as i32;
    pub const HIGH: i32 = (PAYLOAD_OFFSET + offset_of!(Bounds, high)) as i32;
    pub const IS_EXCLUSIVE: i32 = (PAYLOAD_OFFSET + offset_of!(Bounds, exclusive)) as i32;
}

impl Payload for Bounds {
    const KIND: Kind = Kind::Range;
}

impl Vm {
    pub fn range(&mut self, low: Value, high: Value, exclusive: bool) -> Result<Range> {
        let range = self.blank_range(ClassId::RANGE);
        range.initialize(self, low, high, exclusive)?;
        Ok(range)
    }

    pub fn blank_range(&self, class: ClassId) -> Range {
        Range(self.new_data(class, Bounds { low: Value::NIL, high: Value::NIL, exclusive: false }).value())
    }
}

impl Range {
    #[inline]
    fn bounds(self) -> Data<Bounds> {
        Data::assume(self.0)
    }

    #[inline]
    pub fn low(self, vm: &Vm) -> Value {
        vm.root(self.bounds().get(vm).low)
    }

    #[inline]
    pub fn high(self, vm: &Vm) -> Value {
        vm.root(self.bounds().get(vm).high)
    }

    #[inline]
    pub fn is_exclusive(self) -> bool {
        self.bounds().peek().exclusive
    }

    /// Checks that the ends are comparable, and freezes a direct instance of Range.
    pub fn initialize(self, vm: &mut Vm, low: Value, high: Value, exclusive: bool) -> Result<()> {
        vm.check_frozen(self.0)?;
        let plain = (low.as_int().is_some() && high.as_int().is_some()) || low.is_nil() || high.is_nil();
        if !plain && vm.try_call(low, sym!("<=>"), &[high])?.is_none_or(Value::is_nil) {
            return Err(vm.argument_error("bad value for range"));
        }
        self.fill(vm, low, high, exclusive);
        if self.0.class() == ClassId::RANGE {
            vm.freeze(self.0);
        }
        Ok(())
    }

    /// Sets the ends with no check, for a copy of a valid range.
    pub fn fill(self, vm: &Vm, low: Value, high: Value, exclusive: bool) {
        vm.remember(self.0);
        // SAFETY: no reference to the bounds outlives the accessors above.
        unsafe { self.bounds().address().write(Bounds { low, high, exclusive }) };
    }
}

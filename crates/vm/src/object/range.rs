//! Ranges.

use super::handle;
use crate::base::{ClassId, Kind, Value};
use crate::gc::{Data, Heap, Payload, Trace};
handle!(Range, Range, as_range);

#[derive(Trace)]
struct Bounds {
    low: Value,
    high: Value,
    exclusive: bool,
}

/// For compiled code.
pub mod offsets {
    use super::Bounds;
    use crate::gc::PAYLOAD_OFFSET;
    use std::mem::offset_of;

    pub const LOW: i32 = (PAYLOAD_OFFSET + offset_of!(Bounds, low)) as i32;
    pub const HIGH: i32 = (PAYLOAD_OFFSET + offset_of!(Bounds, high)) as i32;
    pub const IS_EXCLUSIVE: i32 = (PAYLOAD_OFFSET + offset_of!(Bounds, exclusive)) as i32;
}

impl Payload for Bounds {
    const KIND: Kind = Kind::Range;
}

impl Heap {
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
    pub fn low(self, heap: &Heap) -> Value {
        heap.root(self.bounds().get(heap).low)
    }

    #[inline]
    pub fn high(self, heap: &Heap) -> Value {
        heap.root(self.bounds().get(heap).high)
    }

    /// Not rooted.
    pub(super) fn peek_ends(self) -> [Value; 2] {
        [self.bounds().peek().low, self.bounds().peek().high]
    }

    #[inline]
    pub fn is_exclusive(self) -> bool {
        self.bounds().peek().exclusive
    }

    /// Sets the ends with no check, for a copy of a valid range.
    pub fn fill(self, heap: &Heap, low: Value, high: Value, exclusive: bool) {
        heap.remember(self.0);
        // SAFETY: no reference to the bounds outlives the accessors above.
        unsafe { self.bounds().address().write(Bounds { low, high, exclusive }) };
    }
}

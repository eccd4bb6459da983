//! For built-ins whose results may outgrow memory.

use crate::base::{Result, Value};
use crate::exec::Vm;
use crate::object::Array;
use crate::os::reserve;
/// So many cells fit in any reserve.
const PROGRESS_STEP: usize = 8192;

impl Vm {
    /// Makes room in a buffer whose final size only the work will tell.
    #[inline]
    pub fn reserve<T>(&self, buffer: &mut Vec<T>, extra: usize) -> Result<()> {
        if buffer.capacity() - buffer.len() < extra {
            self.check_size((buffer.len() + extra).saturating_mul(size_of::<T>()))?;
            buffer.reserve(extra);
        }
        Ok(())
    }

    /// For a native that makes objects without bound, and has made `count`. No safepoint would tell it to stop.
    #[inline]
    pub fn check_progress(&self, count: usize) -> Result<()> {
        // The root list grows beside the native's own.
        let is_short = || reserve::has_run_out() || !reserve::has_room_for(2 * count * size_of::<Value>());
        if count.is_multiple_of(PROGRESS_STEP) && is_short() { Err(self.no_memory_error()) } else { Ok(()) }
    }

    /// An Array of as many values as an iterator may make.
    #[inline]
    pub fn collect_array<T: Into<Value>>(&self, items: impl Iterator<Item = T>) -> Result<Array> {
        let mut values = Vec::with_capacity(items.size_hint().0.min(PROGRESS_STEP));
        for item in items {
            values.push(item.into());
            self.check_progress(values.len())?;
        }
        Ok(self.array(&values))
    }
}

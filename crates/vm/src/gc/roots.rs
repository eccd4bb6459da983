//! The values that running native methods hold. Whatever hands a value to a native pushes it here,
//! and the interpreter pops them all when that native returns. A native that loops drops them sooner, with `scoped`.

use super::Heap;
use crate::base::Value;
use std::cell::UnsafeCell;

#[derive(Default)]
pub(crate) struct Roots {
    values: UnsafeCell<Vec<Value>>,
    /// How many belong to natives that are waiting for a call into Ruby.
    pub base: usize,
}

#[derive(Clone, Copy)]
pub struct RootMark(usize);

impl Roots {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { values: UnsafeCell::new(Vec::with_capacity(capacity)), base: 0 }
    }

    #[inline(always)]
    pub fn release(&mut self) {
        debug_assert!(self.base <= self.values.get_mut().len());
        // SAFETY: nothing below the base is ever popped, and values need no dropping.
        unsafe { self.values.get_mut().set_len(self.base) };
    }

    #[inline]
    pub fn values(&mut self) -> &mut Vec<Value> {
        self.values.get_mut()
    }
}

impl Heap {
    /// Keeps `value` alive until the running native method returns.
    #[inline(always)]
    pub fn root(&self, value: Value) -> Value {
        if value.is_heap() || value.as_sym().is_some() {
            // SAFETY: references to the vector come only from `&mut Roots`, or last for this one push.
            unsafe { (*self.roots.values.get()).push(value) };
        }
        value
    }

    #[inline]
    pub fn root_mark(&mut self) -> RootMark {
        RootMark(self.roots.values().len())
    }

    /// For a loop that carries values from one round to the next: drops the roots since `mark`, but for `kept`.
    #[inline]
    pub fn drop_roots(&mut self, mark: RootMark, kept: &[Value]) {
        self.roots.values().truncate(mark.0);
        self.root_all(kept);
    }

    #[inline]
    pub(crate) fn root_all(&self, values: &[Value]) {
        // SAFETY: as in `root`, and nothing lends out the roots as a slice.
        unsafe { (*self.roots.values.get()).extend_from_slice(values) };
    }
}

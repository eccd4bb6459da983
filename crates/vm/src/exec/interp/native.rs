//! The type of a native method.

use crate::base::Result;
use crate::class::ErasedFn;
use crate::code::Call;
use crate::exec::Vm;
pub type NativeFn = fn(&mut Vm, &Call) -> Result;

impl ErasedFn {
    pub(crate) fn new(function: NativeFn) -> Self {
        // SAFETY: it is only kept, until `get` gives it its type back.
        Self(unsafe { std::mem::transmute::<NativeFn, fn()>(function) })
    }

    #[inline(always)]
    pub(crate) fn get(self) -> NativeFn {
        // SAFETY: only `new` makes one.
        unsafe { std::mem::transmute::<fn(), NativeFn>(self.0) }
    }
}

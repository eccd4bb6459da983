//! NoMemoryError. `os::reserve` says how the process survives a failed allocation.

use crate::base::{ClassId, Result, Unwind};
use crate::exec::Vm;
use crate::gc::Collection;
use crate::os::reserve;
impl Vm {
    /// Refuses a size that the machine cannot hold, before an allocation would abort the process.
    #[inline]
    pub fn check_size(&self, bytes: usize) -> Result<()> {
        if reserve::has_room_for(bytes) { Ok(()) } else { Err(self.no_memory_error()) }
    }

    pub(crate) fn no_memory_error(&self) -> Unwind {
        self.error(ClassId::NO_MEMORY_ERROR, "failed to allocate memory")
    }

    /// For a safepoint that may raise.
    #[inline]
    pub(crate) fn check_reserve(&mut self) -> Result<()> {
        if reserve::has_run_out() { self.recover_reserve() } else { Ok(()) }
    }

    #[cold]
    fn recover_reserve(&mut self) -> Result<()> {
        self.collect(Collection::Major);
        if reserve::recover() { Ok(()) } else { Err(self.no_memory_error()) }
    }
}

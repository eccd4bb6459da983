//! The system's clocks.

use std::time::Duration;

/// Through the C library, since rustix's own lookup of the vDSO crashes under Valgrind.
pub(crate) fn read_clock(clock: libc::clockid_t) -> Duration {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes to `now`.
    unsafe { libc::clock_gettime(clock, &raw mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

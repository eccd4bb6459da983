//! The system's clocks. A simulation may replace the monotonic one.

use std::sync::OnceLock;
use std::time::Duration;

static VIRTUAL_CLOCK: OnceLock<fn() -> Moment> = OnceLock::new();

/// A point on the monotonic clock, in nanoseconds as `Time.monotonic` reads it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Moment(u64);

impl Moment {
    /// From here on, all time in the process comes from `now`.
    pub(crate) fn use_virtual_clock(now: fn() -> Self) {
        VIRTUAL_CLOCK.get_or_init(|| now);
    }

    pub fn now() -> Self {
        Self::read(libc::CLOCK_MONOTONIC)
    }

    /// Quicker, and up to a few milliseconds behind.
    pub fn coarse_now() -> Self {
        Self::read(libc::CLOCK_MONOTONIC_COARSE)
    }

    fn read(clock: libc::clockid_t) -> Self {
        if let Some(now) = VIRTUAL_CLOCK.get() {
            return now();
        }
        Self(read_clock(clock).as_nanos() as u64)
    }

    pub fn after(delay: Duration) -> Self {
        Self::now().plus(delay)
    }

    pub fn plus(self, delay: Duration) -> Self {
        Self(self.0.saturating_add(delay.as_nanos().try_into().unwrap_or(u64::MAX)).min(i64::MAX as u64))
    }

    /// `None` for a time too far off to come.
    pub fn after_seconds(seconds: f64) -> Option<Self> {
        Duration::try_from_secs_f64(seconds.max(0.0)).ok().map(Self::after)
    }

    /// Rounded up, so that a wait until then does not end early.
    pub fn from_monotonic(seconds: f64) -> Self {
        Self(((seconds * 1e9).ceil() as u64).saturating_add(1).min(i64::MAX as u64))
    }

    pub fn as_monotonic(self) -> f64 {
        self.0 as f64 / 1e9
    }

    /// Zero once it has passed.
    pub fn remaining(self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(Self::now().0))
    }

    pub fn elapsed(self) -> Duration {
        Duration::from_nanos(Self::now().0.saturating_sub(self.0))
    }

    pub fn as_nanos(self) -> i64 {
        self.0 as i64
    }

    pub fn from_nanos(nanos: i64) -> Self {
        Self(nanos as u64)
    }
}

/// Through the C library, since rustix's own lookup of the vDSO crashes under Valgrind.
pub(crate) fn read_clock(clock: libc::clockid_t) -> Duration {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes to `now`.
    unsafe { libc::clock_gettime(clock, &raw mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

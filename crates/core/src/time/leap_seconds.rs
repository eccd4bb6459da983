//! Leap seconds, which the system's clock counts only in a zone such as `right/UTC`.

use jiff::tz::TimeZone;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// For each, the clock's count at it, and how many there have been then.
#[derive(Clone, Default)]
pub struct LeapSeconds(Vec<(i64, i64)>);

impl LeapSeconds {
    /// The zone that a value of `TZ` names, if it has leap seconds. Jiff reads past them.
    pub fn with_zone(name: Option<&OsStr>) -> Option<(TimeZone, Self)> {
        let name = name.map_or(&b"/etc/localtime"[..], OsStr::as_bytes);
        let folder = std::env::var_os("TZDIR").map_or_else(|| PathBuf::from("/usr/share/zoneinfo"), PathBuf::from);
        let path = folder.join(Path::new(OsStr::from_bytes(name.strip_prefix(b":").unwrap_or(name))));
        let data = path.is_file().then(|| std::fs::read(&path).ok())??;
        let parsed = tz::TimeZone::from_tz_data(&data).ok()?;
        let leaps = parsed.as_ref().leap_seconds().iter().map(|leap| (leap.unix_leap_time(), leap.correction().into()));
        let leaps = Some(Self(leaps.collect())).filter(|leaps| !leaps.is_empty())?;
        Some((TimeZone::tzif(&path.to_string_lossy(), &data).ok()?, leaps))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many the clock has counted at `seconds`, and whether that is one.
    pub fn at(&self, seconds: i64) -> (i64, bool) {
        self.0.iter().rfind(|leap| leap.0 <= seconds).map_or((0, false), |&(at, total)| (total, at == seconds))
    }

    /// How many come before a reading of UTC, given in seconds that leave them out. In those a minute's 61st second
    /// is the first of the next.
    pub fn before(&self, reading: i64, is_sixty: bool) -> i64 {
        let next_minute = |&(at, total): &(i64, i64)| at - total + 1;
        let last = self.0.iter().rfind(|leap| next_minute(leap) <= reading);
        last.map_or(0, |leap| leap.1 - i64::from(is_sixty && next_minute(leap) == reading))
    }
}

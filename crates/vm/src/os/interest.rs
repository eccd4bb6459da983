//! What a wait wants of a descriptor.

use rustix::event::PollFlags;

/// The bits are those of `IO::READABLE` and its kin.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Interest(pub(crate) u8);

impl Interest {
    pub const READ: Self = Self(1);
    pub const PRIORITY: Self = Self(2);
    pub const WRITE: Self = Self(4);
    pub(crate) const ANY: Self = Self(7);
    pub(crate) const POLL_FLAGS: [(Self, PollFlags); 3] =
        [(Self::READ, PollFlags::IN), (Self::PRIORITY, PollFlags::PRI), (Self::WRITE, PollFlags::OUT)];

    pub(crate) fn to_poll_flags(self) -> PollFlags {
        Self::POLL_FLAGS.into_iter().filter(|&(interest, _)| self.overlaps(interest)).map(|(_, flag)| flag).collect()
    }

    /// An error or a hang-up ends waits to read and to write, as it does under epoll.
    pub(crate) fn from_poll_flags(flags: PollFlags) -> Self {
        let has_failed = flags.intersects(PollFlags::ERR | PollFlags::HUP | PollFlags::NVAL);
        let ready = Self::POLL_FLAGS.into_iter().filter(|&(_, flag)| flags.contains(flag));
        ready.fold(if has_failed { Self::READ | Self::WRITE } else { Self(0) }, |all, (one, _)| all | one)
    }

    pub fn from_bits(bits: i64) -> Self {
        Self(bits as u8 & 7)
    }

    pub fn bits(self) -> u8 {
        self.0
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOr for Interest {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

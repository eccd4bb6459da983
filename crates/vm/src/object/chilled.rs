//! Strings that a later Ruby will freeze. They are marked only while deprecation warnings are on.

use super::Str;
use crate::base::flags;
const FROM_SYMBOL: u8 = 64;

/// Where a chilled string came from.
#[derive(Clone, Copy, PartialEq)]
pub enum Chill {
    Literal,
    Symbol,
}

impl Str {
    /// The origin of a string that is still chilled.
    pub fn chill_origin(self) -> Option<Chill> {
        self.is_chilled().then(|| if self.0.header().has(FROM_SYMBOL) { Chill::Symbol } else { Chill::Literal })
    }

    pub fn is_chilled(self) -> bool {
        self.0.header().has(flags::CHILLED) && !self.0.has_loan()
    }

    pub(crate) fn set_chill(self, origin: Option<Chill>) {
        self.0.header().set(flags::CHILLED, origin.is_some());
        self.0.header().set(FROM_SYMBOL, origin == Some(Chill::Symbol));
    }
}

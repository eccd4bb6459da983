//! Strings that a later Ruby will freeze. They are marked only while deprecation warnings are on.

use crate::heap::flags;
use crate::{Result, Str, Value, Vm};

const FROM_SYMBOL: u8 = 64;

/// Where a chilled string came from.
#[derive(Clone, Copy, PartialEq)]
pub enum Chill {
    Literal,
    Symbol,
}

impl Str {
    #[inline]
    pub fn chill(self, vm: &Vm, origin: Chill) {
        if vm.chills_strings {
            self.0.header().set(flags::CHILLED, true);
            self.0.header().set(FROM_SYMBOL, origin == Chill::Symbol);
        }
    }

    /// The origin of a string that is still chilled.
    pub fn chill_origin(self) -> Option<Chill> {
        self.is_chilled().then(|| if self.0.header().has(FROM_SYMBOL) { Chill::Symbol } else { Chill::Literal })
    }

    pub fn is_chilled(self) -> bool {
        self.0.header().has(flags::CHILLED)
    }
}

impl Vm {
    pub fn chills_strings(&self) -> bool {
        self.chills_strings
    }

    pub fn set_chills_strings(&mut self, chills: bool) {
        self.chills_strings = chills;
    }

    /// Warns about the first change to a chilled string.
    pub(crate) fn thaw(&mut self, object: Value) -> Result<()> {
        let Some(string) = object.as_string().filter(|string| string.is_chilled()) else { return Ok(()) };
        self.require_frames()?;
        let subject = match string.chill_origin() {
            Some(Chill::Symbol) => format!("string returned by :{}.to_s", string.text(self)),
            _ => "literal string".to_owned(),
        };
        object.header().set(flags::CHILLED, false);
        self.warn_deprecated(format!("{subject} will be frozen in the future"))
    }
}

//! Symbols: process-wide ids for names.
//!
//! A name in a source file or in Rust is *pinned*, and lives for ever. One that is made at run time lives while some
//! `SymbolSet` holds it, after which its id is reused.

mod set;
mod table;

pub use set::SymbolSet;

use crate::Encoding;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Sym(u32);

impl Sym {
    /// A pinned symbol, so not for a program's data.
    pub fn new(name: &str) -> Self {
        Self::intern_pinned(name.as_bytes(), Encoding::UTF_8)
    }

    pub fn intern_pinned(bytes: &[u8], encoding: Encoding) -> Self {
        table::intern(bytes, encoding, table::pin)
    }

    pub fn pin(self) {
        table::pin(self);
    }

    #[inline]
    pub fn is_pinned(self) -> bool {
        table::is_pinned(self)
    }

    pub fn pinned() -> impl Iterator<Item = Sym> {
        table::pinned()
    }

    /// Every id so far is below this.
    pub fn id_limit() -> usize {
        table::id_limit()
    }

    #[inline]
    pub const fn from_id(id: u32) -> Self {
        Self(id)
    }

    #[inline]
    pub const fn id(self) -> u32 {
        self.0
    }

    pub fn bytes(&self) -> &[u8] {
        &table::name(self).0
    }

    pub fn encoding(self) -> Encoding {
        table::name(&self).1
    }

    /// The name for use in a message.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes())
    }
}

/// The symbol for a fixed name, interned once per use site.
#[macro_export]
macro_rules! sym {
    ($name:expr) => {{
        static SYMBOL: ::std::sync::LazyLock<$crate::Sym> = ::std::sync::LazyLock::new(|| $crate::Sym::new($name));
        *SYMBOL
    }};
}

impl fmt::Display for Sym {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text())
    }
}

impl fmt::Debug for Sym {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, ":{self}")
    }
}

impl Serialize for Sym {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.bytes(), self.encoding()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Sym {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (bytes, encoding) = <(&[u8], Encoding)>::deserialize(deserializer)?;
        Ok(Self::intern_pinned(bytes, encoding))
    }
}

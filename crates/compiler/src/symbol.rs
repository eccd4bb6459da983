//! Symbols: process-wide ids for names. They are never freed, so code and method tables hold them bare.

use crate::Encoding;
use hashbrown::{DefaultHashBuilder, HashTable};
use parking_lot::RwLock;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;
use std::fmt;
use std::hash::BuildHasher;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Sym(u32);

type Name<'a> = (&'a [u8], Encoding);

/// Reading a name takes no lock; only interning does.
static NAMES: boxcar::Vec<Name<'static>> = boxcar::Vec::new();
static IDS: LazyLock<(DefaultHashBuilder, RwLock<HashTable<Sym>>)> =
    LazyLock::new(|| (DefaultHashBuilder::default(), RwLock::new(HashTable::with_capacity(4096))));

impl Sym {
    pub fn new(name: &str) -> Self {
        Self::intern(name.as_bytes(), Encoding::UTF_8)
    }

    pub fn intern(bytes: &[u8], encoding: Encoding) -> Self {
        let encoding = if encoding.is_ascii_compatible() && bytes.is_ascii() { Encoding::US_ASCII } else { encoding };
        let (hasher, ids) = &*IDS;
        let (hash, is_it) = (hasher.hash_one(bytes), |known: &Sym| NAMES[known.0 as usize] == (bytes, encoding));
        if let Some(&known) = ids.read().find(hash, is_it) {
            return known;
        }
        let add = || Sym(NAMES.push((Box::leak(bytes.into()), encoding)) as u32);
        *ids.write().entry(hash, is_it, |known| hasher.hash_one(known.bytes())).or_insert_with(add).get()
    }

    pub fn all() -> impl Iterator<Item = Sym> {
        NAMES.iter().map(|(id, _)| Sym(id as u32))
    }

    #[inline]
    pub const fn from_id(id: u32) -> Self {
        Self(id)
    }

    #[inline]
    pub const fn id(self) -> u32 {
        self.0
    }

    pub fn bytes(self) -> &'static [u8] {
        NAMES[self.0 as usize].0
    }

    pub fn encoding(self) -> Encoding {
        NAMES[self.0 as usize].1
    }

    /// The name for use in a message.
    pub fn text(self) -> Cow<'static, str> {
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
        let (bytes, encoding) = <Name<'de>>::deserialize(deserializer)?;
        Ok(Self::intern(bytes, encoding))
    }
}

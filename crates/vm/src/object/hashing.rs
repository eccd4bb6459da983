//! The hashes of words and of bytes.

use crate::base::Value;
use crate::gc::Heap;
use std::hash::{BuildHasher, Hasher};

/// Hashes fit an immediate Integer, so that a `hash` method can hand one on unchanged.
pub(crate) const HASH_MASK: u64 = Value::MAX_INT as u64;

impl Heap {
    #[inline(always)]
    pub(crate) fn hash_word(&self, word: u64) -> u64 {
        self.hasher.hash_one(word) & HASH_MASK
    }

    #[inline]
    pub(crate) fn hash_bytes(&self, bytes: &[u8]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(bytes);
        hasher.finish() & HASH_MASK
    }
}

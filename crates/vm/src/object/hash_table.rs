//! The storage of a Hash: entries in order of insertion, and an index once there are many.
//! It never compares keys itself, since that may run Ruby.

use crate::base::{Kind, Value};
use crate::gc::{Payload, Trace};
use hashbrown::HashTable;

/// Up to this many entries, a scan of the hashes beats an index.
const LINEAR_LIMIT: usize = 8;

#[derive(Clone, Copy, Trace)]
pub(super) struct Entry {
    pub hash: u64,
    /// `UNSET` once removed.
    pub key: Value,
    pub value: Value,
}

#[derive(Clone, Default, Trace)]
pub(super) struct Table {
    pub entries: Vec<Entry>,
    /// The positions of the live entries, if there are more than `LINEAR_LIMIT` positions.
    #[trace(skip)]
    index: Option<Box<HashTable<u32>>>,
    pub len: u32,
    /// No live entry comes before this position, which keeps `shift` O(1).
    pub first: u32,
    pub default: Value,
}

impl Payload for Table {
    const KIND: Kind = Kind::Hash;

    fn outside_size(&self) -> usize {
        self.entries.capacity() * (size_of::<Entry>() + size_of::<u64>())
    }
}

/// A program's `hash` may be as poor as a counter, and the index needs both high and low bits to vary.
#[inline(always)]
fn spread(hash: u64) -> u64 {
    let product = u128::from(hash) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

impl Table {
    /// The first position with this hash whose key `matches`.
    #[inline(always)]
    pub fn find(&self, hash: u64, mut matches: impl FnMut(usize, Value) -> bool) -> Option<usize> {
        let mut test = |at: usize, entry: &Entry| entry.hash == hash && matches(at, entry.key);
        match &self.index {
            None => {
                self.entries.iter().enumerate().position(|(at, entry)| entry.key != Value::UNSET && test(at, entry))
            }
            Some(index) => {
                index.find(spread(hash), |&at| test(at as usize, &self.entries[at as usize])).map(|&at| at as usize)
            }
        }
    }

    /// Adds an entry whose key is absent. Positions may change.
    #[inline]
    pub fn push(&mut self, entry: Entry) {
        if self.entries.len() == self.entries.capacity() && self.entries.len() > 2 * self.len as usize {
            self.entries.retain(|entry| entry.key != Value::UNSET);
            self.first = 0;
            self.index = None;
        }
        self.entries.push(entry);
        self.len += 1;
        self.extend_index();
    }

    #[inline]
    pub fn replace_entries(&mut self, entries: Vec<Entry>) {
        *self = Self { len: entries.len() as u32, entries, index: None, first: 0, default: self.default };
        self.extend_index();
    }

    /// Takes in the last entry, or all of them if there was no index.
    #[inline(always)]
    fn extend_index(&mut self) {
        let entries = &self.entries;
        if entries.len() > LINEAR_LIMIT {
            let unindexed = if self.index.is_some() { entries.len() - 1 } else { 0 };
            let index = self.index.get_or_insert_with(|| Box::new(HashTable::with_capacity(entries.capacity())));
            for at in (unindexed..entries.len()).filter(|&at| entries[at].key != Value::UNSET) {
                index.insert_unique(spread(entries[at].hash), at as u32, |&at| spread(entries[at as usize].hash));
            }
        }
    }

    pub fn remove(&mut self, position: usize) -> Entry {
        let entry = self.entries[position];
        self.entries[position] = Entry { key: Value::UNSET, value: Value::NIL, ..entry };
        self.len -= 1;
        if let Some(Ok(slot)) =
            self.index.as_mut().map(|index| index.find_entry(spread(entry.hash), |&at| at as usize == position))
        {
            slot.remove();
        }
        while self.entries.get(self.first as usize).is_some_and(|entry| entry.key == Value::UNSET) {
            self.first += 1;
        }
        entry
    }

    pub fn clear(&mut self) {
        *self = Self { default: self.default, ..Self::default() };
    }

    pub fn live(&self) -> impl Iterator<Item = &Entry> {
        self.entries[self.first as usize..].iter().filter(|entry| entry.key != Value::UNSET)
    }
}

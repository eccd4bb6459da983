//! The contents of a Hash: entries in order of insertion, and an index of them.
//! It never compares keys itself, since that may run Ruby.
//!
//! A method that may allocate takes the `owner`, which is the Hash.

use super::{Entries, Entry};
use crate::base::{Kind, Value};
use crate::gc::{Heap, Payload, Trace};
use hashbrown::HashTable;

const TAGGED: usize = 16;
const FIRST_CAPACITY: usize = 4;

#[derive(Clone)]
enum Index {
    /// For each of the first positions, a byte of its entry's hash, or 0. All are compared at once.
    Tags([u8; TAGGED]),
    /// The positions of the live entries.
    Table(Box<HashTable<u32>>),
}

impl Default for Index {
    #[inline(always)]
    fn default() -> Self {
        Self::Tags([0; TAGGED])
    }
}

#[derive(Default, Trace)]
pub(super) struct Table {
    pub entries: Entries,
    #[trace(skip)]
    index: Index,
    pub len: u32,
    /// No live entry comes before this position, which keeps `shift` O(1).
    pub first: u32,
    pub default: Value,
}

pub mod offsets {
    /// Of 32 bits.
    pub const LEN: i32 = (crate::gc::PAYLOAD_OFFSET + std::mem::offset_of!(super::Table, len)) as i32;
}

impl Payload for Table {
    const KIND: Kind = Kind::Hash;

    #[inline]
    fn outside_size(&self) -> usize {
        self.entries.outside_size() + if let Index::Table(table) = &self.index { table.allocation_size() } else { 0 }
    }
}

/// A program's `hash` may be as poor as a counter, and the index needs both high and low bits to vary.
#[inline(always)]
fn spread(hash: u64) -> u64 {
    let product = u128::from(hash) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
fn tag(hash: u64) -> u8 {
    hash as u8 | 0x80
}

/// The top bit of each byte that equals `tag`, and perhaps of some other tags.
#[inline(always)]
fn matching(tags: [u8; TAGGED], tag: u8) -> u128 {
    let repeated = |byte: u8| u128::from_le_bytes([byte; TAGGED]);
    let differences = u128::from_le_bytes(tags) ^ repeated(tag);
    differences.wrapping_sub(repeated(1)) & !differences & repeated(0x80)
}

impl Table {
    /// A position with this hash whose key `matches`.
    #[inline(always)]
    pub fn find(&self, hash: u64, mut matches: impl FnMut(Value) -> bool) -> Option<usize> {
        let mut test = |at: usize| self.entries[at].hash == hash && matches(self.entries[at].key);
        match &self.index {
            Index::Tags(tags) => {
                let mut candidates = matching(*tags, tag(hash));
                while candidates != 0 {
                    let at = candidates.trailing_zeros() as usize / 8;
                    if test(at) {
                        return Some(at);
                    }
                    candidates &= candidates - 1;
                }
                None
            }
            Index::Table(table) => table.iter_hash(spread(hash)).map(|&at| at as usize).find(|&at| test(at)),
        }
    }

    #[inline]
    pub fn reserve(&mut self, heap: &Heap, owner: Value, capacity: usize) {
        if capacity > self.entries.capacity() {
            self.entries.grow(heap, owner, capacity);
        }
    }

    /// Adds an entry whose key is absent. Positions may change.
    #[inline(always)]
    pub fn push(&mut self, heap: &Heap, owner: Value, entry: Entry) {
        if self.entries.len() == self.entries.capacity() {
            self.make_room(heap, owner);
        }
        let at = self.entries.len();
        self.entries.append(&[entry]);
        self.len += 1;
        match &mut self.index {
            Index::Tags(tags) if at < TAGGED => tags[at] = tag(entry.hash),
            _ => self.extend_index(heap, owner),
        }
    }

    #[inline(never)]
    fn make_room(&mut self, heap: &Heap, owner: Value) {
        if self.entries.len() > 2 * self.len as usize {
            self.entries.close_gaps();
            self.first = 0;
            self.rebuild_index();
        } else {
            self.entries.grow(heap, owner, (self.entries.len() * 2).max(FIRST_CAPACITY));
        }
    }

    /// Takes in the last entry.
    #[inline(never)]
    fn extend_index(&mut self, heap: &Heap, owner: Value) {
        let Index::Table(table) = &mut self.index else {
            self.rebuild_index();
            return self.own_index(heap, owner);
        };
        let hash_at = |&at: &u32| spread(self.entries[at as usize].hash);
        let last = self.entries.len() as u32 - 1;
        table.insert_unique(hash_at(&last), last, hash_at);
    }

    #[inline]
    fn own_index(&self, heap: &Heap, owner: Value) {
        if let Index::Table(table) = &self.index {
            heap.register_owner(owner);
            heap.count_allocation(table.allocation_size());
        }
    }

    /// After the entries' hashes or positions have changed.
    pub fn rebuild_index(&mut self) {
        let entries = &self.entries;
        let live = (0..entries.len() as u32).filter(|&at| entries[at as usize].key != Value::UNSET);
        self.index = if entries.len() <= TAGGED {
            let mut tags = [0; TAGGED];
            live.for_each(|at| tags[at as usize] = tag(entries[at as usize].hash));
            Index::Tags(tags)
        } else {
            let hash_at = |&at: &u32| spread(entries[at as usize].hash);
            let mut table = HashTable::with_capacity(entries.capacity());
            live.for_each(|at| _ = table.insert_unique(hash_at(&at), at, hash_at));
            Index::Table(Box::new(table))
        };
    }

    /// Takes all of another table but its default.
    #[inline]
    pub fn copy_from(&mut self, heap: &Heap, owner: Value, other: &Self) {
        self.clear();
        if other.len > 0 {
            self.entries.grow(heap, owner, other.entries.len());
            self.entries.append(&other.entries);
            (self.index, self.len, self.first) = (other.index.clone(), other.len, other.first);
            self.own_index(heap, owner);
        }
    }

    pub fn remove(&mut self, position: usize) -> Entry {
        let entry = self.entries[position];
        self.entries[position] = Entry { key: Value::UNSET, value: Value::NIL, ..entry };
        self.len -= 1;
        match &mut self.index {
            Index::Tags(tags) => tags[position] = 0,
            Index::Table(table) => {
                if let Ok(slot) = table.find_entry(spread(entry.hash), |&at| at as usize == position) {
                    slot.remove();
                }
            }
        }
        while self.entries.get(self.first as usize).is_some_and(|entry| entry.key == Value::UNSET) {
            self.first += 1;
        }
        entry
    }

    #[inline]
    pub fn clear(&mut self) {
        *self = Self { default: self.default, ..Self::default() };
    }

    pub fn live(&self) -> impl Iterator<Item = &Entry> {
        self.entries[self.first as usize..].iter().filter(|entry| entry.key != Value::UNSET)
    }
}

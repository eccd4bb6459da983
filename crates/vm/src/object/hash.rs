//! Hashes, as far as they need no call into Ruby.

use super::{Entry, Str, Table, handle};
use crate::base::{ClassId, Value, flags};
use crate::gc::{Data, Heap, Payload};
use crate::os::reserve;
use smallvec::SmallVec;

handle!(Hash, Hash, as_hash);

const IDENTITY: u8 = 16;
const DEFAULT_PROC: u8 = 32;
const KEYWORDS: u8 = 64;
/// Some keys' hashes are unknown, because they came from another heap. The next lookup computes them.
const STALE: u8 = 128;

impl Heap {
    #[inline]
    pub fn hash(&self) -> Hash {
        self.blank_hash(ClassId::HASH)
    }

    #[inline]
    pub fn blank_hash(&self, class: ClassId) -> Hash {
        Hash(self.root(self.allocate_data(class, Table::default()).value()))
    }
}

impl Value {
    /// Whether its code as a key is known without a call, and is the same for a copy in any heap.
    #[inline(always)]
    pub(crate) fn is_plain_key(self) -> bool {
        !self.is_heap() || self.class() == ClassId::STRING
    }
}

impl Hash {
    #[inline(always)]
    fn table(&self) -> &Table {
        // SAFETY: a Hash cell holds a table; this module keeps no such reference across a change or a call into Ruby.
        unsafe { &*Data::<Table>::assume(self.0).address() }
    }

    /// The caller applies the write barrier.
    #[inline(always)]
    fn change<R>(self, change: impl FnOnce(&mut Table) -> R) -> R {
        // SAFETY: as in `table`.
        change(unsafe { &mut *Data::<Table>::assume(self.0).address() })
    }

    #[inline]
    pub fn len(self) -> usize {
        self.table().len as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The hash and position of a key that can be compared without running Ruby.
    #[inline(always)]
    pub(crate) fn find_plain(self, heap: &Heap, key: Value) -> Option<(u64, Option<usize>)> {
        if self.0.header().has(STALE) {
            return None;
        }
        if self.is_identity() {
            let hash = heap.hash_word(key.bits());
            return Some((hash, self.table().find(hash, |known| known == key)));
        }
        if !key.is_heap() {
            let hash = heap.hash_word(key.eql_bits());
            return Some((hash, self.table().find(hash, |known| known.eql_bits() == key.eql_bits())));
        }
        let string = key.as_string().filter(|_| key.class() == ClassId::STRING)?;
        let hash = heap.hash_bytes(string.peek());
        Some((hash, self.table().find(hash, |known| known.as_string().is_some_and(|known| known.equals(string)))))
    }

    pub(crate) fn is_stale(self) -> bool {
        self.0.header().has(STALE)
    }

    pub(crate) fn set_stale(self, is_stale: bool) {
        self.0.header().set(STALE, is_stale);
    }

    /// Whether it is no more than its entries, whose codes are known.
    #[inline]
    pub(super) fn is_ordinary(self) -> bool {
        !self.0.header().has(IDENTITY | STALE) && self.table().default.is_nil()
    }

    #[inline]
    pub(super) fn coded_entries(&self) -> impl Iterator<Item = &Entry> {
        self.table().live()
    }

    /// Makes room for so many entries in all.
    #[inline]
    pub fn reserve(self, heap: &Heap, capacity: usize) {
        self.change(|table| table.reserve(heap, self.0, capacity));
    }

    /// For a new Hash: replaces each key and value, and keeps the codes.
    pub(super) fn redirect(self, counterpart: impl Fn(Value) -> Value) {
        let redirect =
            |entry: &mut Entry| (entry.key, entry.value) = (counterpart(entry.key), counterpart(entry.value));
        self.change(|table| table.entries.iter_mut().for_each(redirect));
    }

    /// Gives its keys these codes, in order.
    pub(crate) fn recode(self, codes: Vec<u64>) {
        self.change(|table| {
            let live = table.entries.iter_mut().filter(|entry| entry.key != Value::UNSET);
            live.zip(codes).for_each(|(entry, hash)| entry.hash = hash);
            table.rebuild_index();
        });
    }

    /// Not rooted.
    pub(super) fn peek_default(self) -> Value {
        self.table().default
    }

    pub(crate) fn keys_with(self, heap: &Heap, hash: u64) -> SmallVec<[Value; 2]> {
        let mut candidates = SmallVec::new();
        self.table().find(hash, |known| {
            candidates.push(heap.root(known));
            false
        });
        candidates
    }

    /// Of this very key.
    pub(crate) fn position_of(self, hash: u64, key: Value) -> Option<usize> {
        self.table().find(hash, |known| known == key)
    }

    /// Not rooted.
    #[inline]
    pub(crate) fn value_at(self, position: usize) -> Value {
        self.table().entries[position].value
    }

    /// Gives the value, not rooted.
    pub(crate) fn remove_at(self, position: usize) -> Value {
        self.change(|table| table.remove(position)).value
    }

    pub(crate) fn remove_all(self) {
        self.change(Table::clear);
    }

    /// `hash[key]`, not rooted, if that needs no call.
    #[inline]
    pub(crate) fn index_plain(self, heap: &Heap, key: Value) -> Option<Value> {
        match self.find_plain(heap, key)?.1 {
            Some(at) => Some(self.table().entries[at].value),
            None => (!self.has_default_proc()).then(|| self.table().default),
        }
    }

    /// As `set`, if that neither runs Ruby nor raises.
    #[inline]
    pub fn set_plain(self, heap: &Heap, key: Value, value: Value) -> Option<()> {
        if self.0.header().has(flags::GUARDED) {
            return None;
        }
        let found = self.find_plain(heap, key).filter(|found| found.1.is_some() || self.can_grow())?;
        self.store(heap, found, key, value, key.class() == ClassId::STRING)
    }

    /// Roughly how many bytes its entries take.
    pub(crate) fn entries_size(self) -> usize {
        self.table().entries.len() * (size_of::<Entry>() + size_of::<u64>())
    }

    /// Whether there is memory for one more entry.
    #[inline(always)]
    pub(crate) fn can_grow(self) -> bool {
        let table = self.table();
        table.entries.len() < table.entries.capacity()
            || table.entries.outside_size() == 0
            || reserve::has_room_for(table.outside_size())
    }

    /// For a live entry of a Hash that may be written.
    #[inline(always)]
    pub fn set_at(self, heap: &Heap, position: usize, value: Value) {
        self.change(|table| table.entries[position].value = value);
        heap.barrier(self.0, value);
    }

    /// If the key `is_string`, a frozen copy of it is stored. `None` for a new key during an iteration.
    #[inline(always)]
    pub(crate) fn store(
        self,
        heap: &Heap,
        found: (u64, Option<usize>),
        key: Value,
        value: Value,
        is_string: bool,
    ) -> Option<()> {
        match found {
            (_, Some(at)) => self.set_at(heap, at, value),
            _ if self.is_iterating() => return None,
            (hash, None) => {
                let mut key = key;
                if is_string && !key.is_frozen() && !self.is_identity() {
                    key = Str(key).dup(heap).0;
                    heap.freeze(key);
                }
                self.push(heap, Entry { hash, key, value });
            }
        }
        Some(())
    }

    /// Adds a key that is known to be absent, without running Ruby. The key need not be complete yet.
    pub fn insert_distinct(self, heap: &Heap, key: Value, value: Value) {
        let hash = match key.as_string() {
            _ if self.is_identity() => heap.hash_word(key.bits()),
            _ if !key.is_heap() => heap.hash_word(key.eql_bits()),
            Some(string) if key.class() == ClassId::STRING => heap.hash_bytes(string.peek()),
            _ => {
                self.0.header().set(STALE, true);
                heap.hash_word(key.bits())
            }
        };
        self.push(heap, Entry { hash, key, value });
    }

    #[inline]
    pub(super) fn push(self, heap: &Heap, entry: Entry) {
        self.change(|table| table.push(heap, self.0, entry));
        heap.barrier(self.0, entry.key);
        heap.barrier(self.0, entry.value);
    }

    pub fn entries(self, heap: &Heap) -> Vec<(Value, Value)> {
        let mut entries = Vec::with_capacity(self.len());
        entries.extend(self.table().live().map(|entry| (heap.root(entry.key), heap.root(entry.value))));
        entries
    }

    /// What `pick` makes of each key and value.
    #[inline]
    pub fn to_array(self, heap: &Heap, pick: impl Fn((Value, Value)) -> Value) -> super::Array {
        heap.array_from(self.len(), self.pairs().map(pick))
    }

    /// Not rooted.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (Value, Value)> {
        self.table().live().map(|entry| (entry.key, entry.value))
    }

    /// The first entry at or after `position`, with its own position. Positions hold during an iteration.
    #[inline]
    pub fn entry_from(self, heap: &Heap, position: usize) -> Option<(usize, Value, Value)> {
        let table = self.table();
        let mut rest = table.entries.iter().enumerate().skip(position.max(table.first as usize));
        rest.find(|(_, entry)| entry.key != Value::UNSET)
            .map(|(at, entry)| (at, heap.root(entry.key), heap.root(entry.value)))
    }

    pub fn begin_iteration(self, _heap: &Heap) {
        if !self.0.is_shared() {
            self.0.header().extra.update(|depth| depth.saturating_add(1));
        }
    }

    pub fn end_iteration(self, _heap: &Heap) {
        if !self.0.is_shared() {
            self.0.header().extra.update(|depth| depth.saturating_sub(1));
        }
    }

    #[inline]
    pub fn is_iterating(self) -> bool {
        self.0.header().extra.get() > 0
    }

    pub fn dup(self, heap: &Heap) -> Hash {
        let copy = heap.hash();
        copy.copy_entries(heap, self);
        copy
    }

    /// `other` must be another Hash.
    pub(crate) fn copy_entries(self, heap: &Heap, other: Hash) {
        self.change(|table| table.copy_from(heap, self.0, other.table()));
        for flag in [IDENTITY, STALE] {
            self.0.header().set(flag, other.0.header().has(flag));
        }
        heap.remember(self.0);
    }

    #[inline]
    pub fn is_identity(self) -> bool {
        self.0.header().has(IDENTITY)
    }

    #[inline]
    pub fn default(self, heap: &Heap) -> Value {
        heap.root(self.table().default)
    }

    #[inline]
    pub fn has_default_proc(self) -> bool {
        self.0.header().has(DEFAULT_PROC)
    }

    /// With no frozen check, for a hash that is still being built.
    pub fn init_default(self, heap: &Heap, default: Value, is_proc: bool) {
        self.change(|table| table.default = default);
        self.0.header().set(DEFAULT_PROC, is_proc);
        heap.barrier(self.0, default);
    }

    /// For a hash that is still empty, or about to be rebuilt.
    pub fn init_identity(self, _heap: &Heap) {
        self.0.header().set(IDENTITY, true);
    }

    /// Whether a splat that ends in this hash passes it as keywords (`ruby2_keywords`).
    #[inline]
    pub fn is_keywords(self) -> bool {
        self.0.header().has(KEYWORDS)
    }

    pub fn mark_keywords(self, _heap: &Heap) {
        self.0.header().set(KEYWORDS, true);
    }
}

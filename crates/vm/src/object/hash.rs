//! Hashes.

use super::hash_table::{Entry, Table};
use crate::heap::flags;
use crate::{ClassId, Data, Kind, Payload, Result, Value, Vm};
use smallvec::SmallVec;

super::handle!(Hash, Hash, as_hash);

const IDENTITY: u8 = 16;
const DEFAULT_PROC: u8 = 32;
const KEYWORDS: u8 = 64;
/// Some keys' hashes are unknown, because they came from another heap. The next lookup computes them.
const STALE: u8 = 128;

impl Vm {
    #[inline]
    pub fn hash(&self) -> Hash {
        self.blank_hash(ClassId::HASH)
    }

    #[inline]
    pub fn blank_hash(&self, class: ClassId) -> Hash {
        Hash(self.root(self.allocate_data(class, Table::default()).value()))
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
    fn find_plain(self, vm: &Vm, key: Value) -> Option<(u64, Option<usize>)> {
        if self.0.header().has(STALE) {
            return None;
        }
        if self.is_identity() {
            let hash = vm.hash_word(key.bits());
            return Some((hash, self.table().find(hash, |_, known| known == key)));
        }
        if !key.is_heap() {
            let hash = vm.hash_word(key.eql_bits());
            return Some((hash, self.table().find(hash, |_, known| known.eql_bits() == key.eql_bits())));
        }
        let string = key.as_string().filter(|_| key.class() == ClassId::STRING)?;
        let hash = vm.hash_bytes(string.peek());
        Some((hash, self.table().find(hash, |_, known| known.as_string().is_some_and(|known| known.equals(string)))))
    }

    #[inline]
    fn find(self, vm: &mut Vm, key: Value) -> Result<(u64, Option<usize>)> {
        match self.find_plain(vm, key) {
            Some(found) => Ok(found),
            None => self.find_by_dispatch(vm, key),
        }
    }

    fn find_by_dispatch(self, vm: &mut Vm, key: Value) -> Result<(u64, Option<usize>)> {
        if self.0.header().has(STALE) {
            self.rebuild(vm)?;
            return self.find(vm, key);
        }
        let hash = vm.hash_of(key)?;
        // `eql?` may change the table, so candidates are listed first and found again afterwards.
        let mut candidates = SmallVec::<[Value; 2]>::new();
        self.table().find(hash, |_, known| {
            candidates.push(vm.root(known));
            false
        });
        for candidate in candidates {
            if vm.eql(key, candidate)? {
                return Ok((hash, self.table().find(hash, |_, known| known == candidate)));
            }
        }
        Ok((hash, None))
    }

    #[inline]
    pub fn get(self, vm: &mut Vm, key: Value) -> Result<Option<Value>> {
        Ok(self.find(vm, key)?.1.map(|at| vm.root(self.table().entries[at].value)))
    }

    /// `hash[key]`, not rooted, if that needs no call.
    #[inline]
    pub(crate) fn index_plain(self, vm: &Vm, key: Value) -> Option<Value> {
        match self.find_plain(vm, key)?.1 {
            Some(at) => Some(self.table().entries[at].value),
            None => (!self.has_default_proc()).then(|| self.table().default),
        }
    }

    #[inline]
    pub fn set(self, vm: &mut Vm, key: Value, value: Value) -> Result<()> {
        vm.check_frozen(self.0)?;
        let found = self.find(vm, key)?;
        if found.1.is_none() && !self.can_grow(vm) {
            return Err(vm.no_memory_error());
        }
        self.store(vm, found, key, value)
            .ok_or_else(|| vm.runtime_error("can't add a new key into hash during iteration"))
    }

    /// As `set`, if that neither runs Ruby nor raises.
    #[inline]
    pub fn set_plain(self, vm: &Vm, key: Value, value: Value) -> Option<()> {
        if self.0.header().has(flags::GUARDED) {
            return None;
        }
        let found = self.find_plain(vm, key).filter(|found| found.1.is_some() || self.can_grow(vm))?;
        self.store(vm, found, key, value)
    }

    /// Whether there is memory for one more entry.
    #[inline(always)]
    fn can_grow(self, vm: &Vm) -> bool {
        let table = self.table();
        table.entries.len() < table.entries.capacity() || vm.has_room_for(table.outside_size())
    }

    #[inline(always)]
    fn store(self, vm: &Vm, found: (u64, Option<usize>), key: Value, value: Value) -> Option<()> {
        match found {
            (_, Some(at)) => {
                self.change(|table| table.entries[at].value = value);
                vm.barrier(self.0, value);
            }
            _ if self.is_iterating() => return None,
            (hash, None) => {
                let mut key = key;
                if key.kind() == Kind::String
                    && !key.is_frozen()
                    && !self.is_identity()
                    && vm.real_class(key) == ClassId::STRING
                {
                    key = super::Str(key).dup(vm).0;
                    vm.freeze(key);
                }
                self.push(vm, Entry { hash, key, value });
            }
        }
        Some(())
    }

    /// Adds a key that is known to be absent, without running Ruby. The key need not be complete yet.
    pub fn insert_distinct(self, vm: &Vm, key: Value, value: Value) {
        let hash = match key.as_string() {
            _ if self.is_identity() => vm.hash_word(key.bits()),
            _ if !key.is_heap() => vm.hash_word(key.eql_bits()),
            Some(string) if key.class() == ClassId::STRING => vm.hash_bytes(string.peek()),
            _ => {
                self.0.header().set(STALE, true);
                vm.hash_word(key.bits())
            }
        };
        self.push(vm, Entry { hash, key, value });
    }

    #[inline]
    fn push(self, vm: &Vm, entry: Entry) {
        let size = self.table().outside_size();
        self.change(|table| table.push(entry));
        if self.table().outside_size() > size {
            vm.register_owner(self.0);
            vm.count_allocation(self.table().outside_size() - size);
        }
        vm.barrier(self.0, entry.key);
        vm.barrier(self.0, entry.value);
    }

    pub fn remove(self, vm: &mut Vm, key: Value) -> Result<Option<Value>> {
        vm.check_frozen(self.0)?;
        Ok(self.find(vm, key)?.1.map(|at| vm.root(self.change(|table| table.remove(at)).value)))
    }

    pub fn shift(self, vm: &mut Vm) -> Result<Option<(Value, Value)>> {
        vm.check_frozen(self.0)?;
        Ok(self.entry_from(vm, 0).map(|(at, key, value)| {
            self.change(|table| table.remove(at));
            (key, value)
        }))
    }

    pub fn clear(self, vm: &mut Vm) -> Result<()> {
        vm.check_frozen(self.0)?;
        self.change(|table| table.clear());
        Ok(())
    }

    pub fn entries(self, vm: &Vm) -> Vec<(Value, Value)> {
        self.table().live().map(|entry| (vm.root(entry.key), vm.root(entry.value))).collect()
    }

    /// Not rooted.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (Value, Value)> {
        self.table().live().map(|entry| (entry.key, entry.value))
    }

    /// The first entry at or after `position`, with its own position. Positions hold during an iteration.
    #[inline]
    pub fn entry_from(self, vm: &Vm, position: usize) -> Option<(usize, Value, Value)> {
        let table = self.table();
        let mut rest = table.entries.iter().enumerate().skip(position.max(table.first as usize));
        rest.find(|(_, entry)| entry.key != Value::UNSET)
            .map(|(at, entry)| (at, vm.root(entry.key), vm.root(entry.value)))
    }

    pub fn begin_iteration(self, _vm: &Vm) {
        self.0.header().extra.update(|depth| depth.saturating_add(1));
    }

    pub fn end_iteration(self, _vm: &Vm) {
        self.0.header().extra.update(|depth| depth.saturating_sub(1));
    }

    #[inline]
    pub fn is_iterating(self) -> bool {
        self.0.header().extra.get() > 0
    }

    pub fn dup(self, vm: &Vm) -> Hash {
        let copy = vm.hash();
        copy.copy_entries(vm, self);
        copy
    }

    pub fn replace(self, vm: &mut Vm, other: Hash) -> Result<()> {
        vm.check_frozen(self.0)?;
        if other != self {
            self.refuse_during_iteration(vm, "can't replace hash during iteration")?;
            self.copy_entries(vm, other);
        }
        Ok(())
    }

    fn copy_entries(self, vm: &Vm, other: Hash) {
        let default = self.table().default;
        let mut copy = if other.is_empty() { Table::default() } else { other.table().clone() };
        copy.default = default;
        self.change(|table| *table = copy);
        for flag in [IDENTITY, STALE] {
            self.0.header().set(flag, other.0.header().has(flag));
        }
        if !other.is_empty() {
            vm.register_owner(self.0);
            vm.count_allocation(self.table().outside_size());
            vm.remember(self.0);
        }
    }

    fn refuse_during_iteration(self, vm: &Vm, message: &str) -> Result<()> {
        if self.is_iterating() { Err(vm.runtime_error(message)) } else { Ok(()) }
    }

    pub fn rehash(self, vm: &mut Vm) -> Result<()> {
        self.refuse_during_iteration(vm, "rehash during iteration")?;
        vm.check_frozen(self.0)?;
        self.rebuild(vm)
    }

    fn rebuild(self, vm: &mut Vm) -> Result<()> {
        let fresh = vm.hash();
        fresh.0.header().set(IDENTITY, self.is_identity());
        for (key, value) in self.entries(vm) {
            match fresh.find(vm, key)? {
                (_, Some(at)) => fresh.change(|table| table.entries[at].value = value),
                (hash, None) => fresh.push(vm, Entry { hash, key, value }),
            }
            vm.remember(fresh.0);
        }
        self.copy_entries(vm, fresh);
        Ok(())
    }

    #[inline]
    pub fn is_identity(self) -> bool {
        self.0.header().has(IDENTITY)
    }

    pub fn compare_by_identity(self, vm: &mut Vm) -> Result<()> {
        if self.is_identity() {
            return Ok(());
        }
        vm.check_frozen(self.0)?;
        self.refuse_during_iteration(vm, "compare_by_identity during iteration")?;
        self.0.header().set(IDENTITY, true);
        self.rebuild(vm)
    }

    #[inline]
    pub fn default(self, vm: &Vm) -> Value {
        vm.root(self.table().default)
    }

    #[inline]
    pub fn has_default_proc(self) -> bool {
        self.0.header().has(DEFAULT_PROC)
    }

    pub fn set_default(self, vm: &mut Vm, default: Value, is_proc: bool) -> Result<()> {
        vm.check_frozen(self.0)?;
        self.init_default(vm, default, is_proc);
        Ok(())
    }

    /// With no frozen check, for a hash that is still being built.
    pub fn init_default(self, vm: &Vm, default: Value, is_proc: bool) {
        self.change(|table| table.default = default);
        self.0.header().set(DEFAULT_PROC, is_proc);
        vm.barrier(self.0, default);
    }

    /// For a hash that is still empty.
    pub fn init_identity(self, _vm: &Vm) {
        self.0.header().set(IDENTITY, true);
    }

    /// Whether a splat that ends in this hash passes it as keywords (`ruby2_keywords`).
    #[inline]
    pub fn is_keywords(self) -> bool {
        self.0.header().has(KEYWORDS)
    }

    pub fn mark_keywords(self, _vm: &Vm) {
        self.0.header().set(KEYWORDS, true);
    }
}

//! `st_table`: a table of words that keeps their order, and may be changed while it is walked.

use super::prelude::*;
use super::utilities::hash_bytes;
use hashbrown::HashTable;

pub const STOP: Int = 1;
pub const DELETE: Int = 2;

/// `struct st_hash_type`.
#[derive(Clone, Copy)]
#[repr(C)]
struct KeyType {
    differs: extern "C" fn(Word, Word) -> Int,
    hash: extern "C" fn(Word) -> Word,
}

#[derive(Clone, Copy)]
struct Entry {
    hash: Word,
    key: Word,
    item: Word,
}

#[derive(Clone)]
#[repr(C)]
struct Table {
    /// The one field that C reads.
    count: usize,
    keys: KeyType,
    /// A removed one leaves a gap.
    entries: Vec<Option<Entry>>,
    positions: HashTable<usize>,
    /// How many walks are under way, during which no gap is closed.
    walks: usize,
}

/// No reference to the table is kept across a call into C, which may use it too.
#[derive(Clone, Copy)]
struct Handle(Pointer);

impl Handle {
    fn create(keys: KeyType) -> Pointer {
        Box::into_raw(Box::new(Table { count: 0, keys, entries: Vec::new(), positions: HashTable::new(), walks: 0 })).cast()
    }

    fn table<'brief>(self) -> &'brief mut Table {
        // SAFETY: see the crate's argument, and the type's.
        unsafe { &mut *self.0.cast() }
    }

    fn find(self, key: Word) -> (Word, Option<(usize, Entry)>) {
        let keys = self.table().keys;
        // The table uses the top bits, which a simple hash function leaves empty.
        let hash = (keys.hash)(key).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
        let Table { entries, positions, .. } = &*self.table();
        let mut candidates = positions.iter_hash(hash).filter_map(|&at| Some((at, entries[at]?)));
        (hash, candidates.find(|(_, entry)| entry.hash == hash && (entry.key == key || (keys.differs)(key, entry.key) == 0)))
    }

    fn add(self, entry: Entry) {
        let Table { count, entries, positions, walks, .. } = self.table();
        let is_sparse = *walks == 0 && entries.len() > 2 * *count + 8;
        if is_sparse {
            entries.retain(Option::is_some);
            positions.clear();
        }
        entries.push(Some(entry));
        let hash_at = |&at: &usize| entries[at].map_or(0, |entry| entry.hash);
        (if is_sparse { 0 } else { entries.len() - 1 }..entries.len()).for_each(|at| _ = positions.insert_unique(hash_at(&at), at, hash_at));
        *count += 1;
    }

    /// True if the key was there.
    fn set(self, key: Word, item: Word) -> bool {
        match self.find(key) {
            (_, Some((at, entry))) => self.table().entries[at].replace(Entry { item, ..entry }).is_some(),
            (hash, None) => (self.add(Entry { hash, key, item }), false).1,
        }
    }

    fn remove(self, at: usize) {
        let Table { count, entries, positions, .. } = self.table();
        if let Some(entry) = entries.get_mut(at).and_then(Option::take) {
            _ = positions.find_entry(entry.hash, |&known| known == at).map(|found| found.remove());
            *count -= 1;
        }
    }

    fn walk(self, visit: impl Fn(Entry) -> Int) {
        self.table().walks += 1;
        let mut at = 0;
        while let Some(&entry) = self.table().entries.get(at) {
            match entry.map(&visit) {
                Some(STOP) => break,
                Some(DELETE) => self.remove(at),
                _ => {}
            }
            at += 1;
        }
        self.table().walks -= 1;
    }

    fn update(self, key: Word, change: Function, argument: Word) -> bool {
        let (hash, found) = self.find(key);
        let (mut key, mut item) = found.map_or((key, 0), |(_, entry)| (entry.key, entry.item));
        match (call_c(change, (&raw mut key, &raw mut item, argument, Int::from(found.is_some()))), found) {
            (STOP, _) | (DELETE, None) => {}
            (DELETE, Some((at, _))) => self.remove(at),
            (_, Some((at, _))) => self.table().entries[at] = Some(Entry { hash, key, item }),
            (_, None) => self.add(Entry { hash, key, item }),
        }
        found.is_some()
    }

    fn mark(self, marks_keys: bool, marks_items: bool) {
        for entry in (!self.0.is_null()).then(|| &self.table().entries).into_iter().flatten().flatten() {
            [(entry.key, marks_keys), (entry.item, marks_items)].into_iter().filter(|it| it.1).for_each(|it| State::mark(it.0, true));
        }
    }
}

fn text(key: Word) -> Vec<u8> {
    Text(key as _).get().unwrap_or_default().to_vec()
}

extern "C" fn numbers_differ(left: Word, right: Word) -> Int {
    (left != right).into()
}

extern "C" fn hash_number(key: Word) -> Word {
    key
}

extern "C" fn texts_differ(left: Word, right: Word) -> Int {
    (Text(left as _).get() != Text(right as _).get()).into()
}

extern "C" fn hash_text(key: Word) -> Word {
    hash_bytes(Text(key as _).get().unwrap_or_default())
}

extern "C" fn folded_texts_differ(left: Word, right: Word) -> Int {
    (!text(left).eq_ignore_ascii_case(&text(right))).into()
}

extern "C" fn hash_folded_text(key: Word) -> Word {
    hash_bytes(&text(key).to_ascii_lowercase())
}

plain! {
    fn st_init_table(keys: Pointer as "const struct st_hash_type *") -> Pointer as "st_table *" => {
        Handle::create(load(keys.cast()))
    }
    fn st_init_numtable() -> Pointer as "st_table *" => {
        Handle::create(KeyType { differs: numbers_differ, hash: hash_number })
    }
    fn st_init_strtable() -> Pointer as "st_table *" => {
        Handle::create(KeyType { differs: texts_differ, hash: hash_text })
    }
    fn st_init_strcasetable() -> Pointer as "st_table *" => {
        Handle::create(KeyType { differs: folded_texts_differ, hash: hash_folded_text })
    }
    fn st_copy(table: Pointer as "st_table *") -> Pointer as "st_table *" => {
        Box::into_raw(Box::new(Handle(table).table().clone())).cast()
    }
    // SAFETY: `Handle::create` made it.
    fn st_free_table(table: Pointer as "st_table *") -> Void => {
        drop(unsafe { Box::from_raw(table.cast::<Table>()) })
    }
    fn st_clear(table: Pointer as "st_table *") -> Void => { Handle(table).walk(|_| DELETE) }
    fn st_memsize(table: Pointer as "const st_table *") -> Size => {
        let Table { entries, positions, .. } = &*Handle(table).table();
        size_of::<Table>() + entries.capacity() * size_of::<Option<Entry>>() + positions.allocation_size()
    }
    fn st_insert(table: Pointer as "st_table *", key: Word, item: Word) -> Bool => { Handle(table).set(key, item) }
    fn st_add_direct(table: Pointer as "st_table *", key: Word, item: Word) -> Void => {
        _ = Handle(table).set(key, item)
    }
    fn st_lookup(table: Pointer as "st_table *", key: Word, item: Slot) -> Bool => {
        Handle(table).find(key).1.inspect(|(_, entry)| store(item, entry.item)).is_some()
    }
    fn st_get_key(table: Pointer as "st_table *", key: Word, stored: Slot) -> Bool => {
        Handle(table).find(key).1.inspect(|(_, entry)| store(stored, entry.key)).is_some()
    }
    fn st_delete(table: Pointer as "st_table *", key: Slot, item: Slot) -> Bool => {
        let found = Handle(table)
            .find(load(key))
            .1
            .inspect(|&(at, entry)| _ = (Handle(table).remove(at), store(key, entry.key)));
        store(item, found.map_or(0, |(_, entry)| entry.item));
        found.is_some()
    }
    fn st_update(
        table: Pointer as "st_table *", key: Word, change: Function as "st_update_callback_func *", argument: Word
    ) -> Bool => {
        Handle(table).update(key, change, argument)
    }
    fn st_foreach(table: Pointer as "st_table *", visit: Function as "rutile_visitor", argument: Word) -> Int => {
        (Handle(table).walk(|entry| call_c(visit, (entry.key, entry.item, argument))), 0).1
    }
    fn rb_mark_tbl(table: Pointer as "st_table *") -> Void => { Handle(table).mark(false, true) }
    fn rb_mark_set(table: Pointer as "st_table *") -> Void => { Handle(table).mark(true, false) }
    fn rb_mark_hash(table: Pointer as "st_table *") -> Void => { Handle(table).mark(true, true) }
}

//! The process's table of names, with a count of who holds each.
//!
//! Invariants:
//! - A slot's name is written only under the write lock of `IDS`, and only while the slot has no holder.
//! - A count leaves zero only under that lock, read or write. So whoever sees zero under the write lock may free it.
//! - Whoever reads a name holds it, so reading takes no lock.
#![allow(unsafe_code)]

use super::Sym;
use crate::Encoding;
use hashbrown::{DefaultHashBuilder, HashTable};
use parking_lot::RwLock;
use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// The bit of a count that never goes away.
const PINNED: u32 = 1 << 31;

type Name = (Box<[u8]>, Encoding);

#[derive(Default)]
struct Slot {
    name: UnsafeCell<Option<Name>>,
    holders: AtomicU32,
}

// SAFETY: by the module's invariants, nobody reads a name while it is written.
unsafe impl Sync for Slot {}

struct Ids {
    by_name: HashTable<Sym>,
    /// The oldest is reused first, so that a use after freeing most likely finds an empty slot and panics.
    free: VecDeque<Sym>,
}

static SLOTS: boxcar::Vec<Slot> = boxcar::Vec::new();
static HASHER: LazyLock<DefaultHashBuilder> = LazyLock::new(DefaultHashBuilder::default);
static IDS: LazyLock<RwLock<Ids>> =
    LazyLock::new(|| RwLock::new(Ids { by_name: HashTable::with_capacity(4096), free: VecDeque::new() }));

#[inline]
fn slot(symbol: Sym) -> &'static Slot {
    &SLOTS[symbol.0 as usize]
}

#[inline]
pub(super) fn name(symbol: &Sym) -> &Name {
    // SAFETY: the caller holds the symbol or the lock, so the slot is not being written.
    unsafe { &*slot(*symbol).name.get() }.as_ref().expect("a Symbol in use has not been freed")
}

pub(super) fn id_limit() -> usize {
    SLOTS.count()
}

#[inline]
pub(super) fn is_pinned(symbol: Sym) -> bool {
    slot(symbol).holders.load(Relaxed) & PINNED != 0
}

pub(super) fn pinned() -> impl Iterator<Item = Sym> {
    SLOTS.iter().filter(|(_, slot)| slot.holders.load(Acquire) & PINNED != 0).map(|(id, _)| Sym(id as u32))
}

pub(super) fn pin(symbol: Sym) {
    if !is_pinned(symbol) {
        slot(symbol).holders.fetch_or(PINNED, AcqRel);
    }
}

pub(super) fn hold(symbol: Sym) {
    slot(symbol).holders.fetch_add(1, Relaxed);
}

/// Finds or adds a name. `keep` must hold or pin it, and runs before anyone could free it.
pub(super) fn intern(bytes: &[u8], encoding: Encoding, keep: impl FnOnce(Sym)) -> Sym {
    let encoding = if encoding.is_ascii_compatible() && bytes.is_ascii() { Encoding::US_ASCII } else { encoding };
    let hash = HASHER.hash_one(bytes);
    let is_it = |known: &Sym| matches!(name(known), (text, known) if **text == *bytes && *known == encoding);
    if let Some(&known) = IDS.read().by_name.find(hash, is_it) {
        keep(known);
        return known;
    }
    let Ids { by_name, free } = &mut *IDS.write();
    let add = || {
        let symbol = free.pop_front().unwrap_or_else(|| Sym(SLOTS.push(Slot::default()) as u32));
        // SAFETY: the slot has no holder, and this thread has the write lock.
        unsafe { *slot(symbol).name.get() = Some((bytes.into(), encoding)) };
        symbol
    };
    let symbol = *by_name.entry(hash, is_it, |known| HASHER.hash_one(known.bytes())).or_insert_with(add).get();
    keep(symbol);
    symbol
}

/// Gives up one hold on each, and frees those that nobody else has.
pub(super) fn release(symbols: impl Iterator<Item = Sym>) {
    /// How many are freed under one lock, which keeps other heaps from interning.
    const BATCH: usize = 256;
    let unheld: Vec<Sym> = symbols.filter(|&symbol| slot(symbol).holders.fetch_sub(1, AcqRel) == 1).collect();
    for batch in unheld.chunks(BATCH) {
        let Ids { by_name, free } = &mut *IDS.write();
        // Another thread may have found one since, and even freed it.
        for &symbol in batch.iter().filter(|&&symbol| slot(symbol).holders.load(Acquire) == 0) {
            // SAFETY: the slot has no holder, and this thread has the write lock.
            let Some((bytes, _)) = unsafe { &mut *slot(symbol).name.get() }.take() else { continue };
            if let Ok(entry) = by_name.find_entry(HASHER.hash_one(&*bytes), |&known| known == symbol) {
                entry.remove();
            }
            free.push_back(symbol);
        }
    }
}

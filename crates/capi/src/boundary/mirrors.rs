//! Copies of Arrays in C's spelling, for `RARRAY_PTR`. An Array's own memory cannot take C's `false`, nor a write with no
//! barrier.
//!
//! A mirror lasts as long as the invocation. It is reconciled with its Array when that ends, and around each call of the
//! API too while it is small and among the last few that C has asked for.

use super::{Word, value, word};
use indexmap::IndexMap;
use rutile_vm::prelude::*;
use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;

const MAX_RECENT: usize = 4;
const MAX_SMALL: usize = 256;

struct Mirror {
    array: Array,
    /// What C reads and writes.
    words: Box<[Word]>,
    /// What both held when they last agreed.
    agreed: Box<[Word]>,
}

impl Mirror {
    fn new(vm: &Vm, array: Array) -> Self {
        let words: Box<[Word]> = array.to_vec(vm).into_iter().map(word).collect();
        Self { array, agreed: words.clone(), words }
    }

    fn reconcile(&mut self, vm: &mut Vm) {
        let is_writable = !self.array.value().is_frozen();
        for (index, (own, agreed)) in self.words.iter_mut().zip(&mut self.agreed).enumerate().take(self.array.len()) {
            if *own != *agreed && is_writable {
                _ = self.array.set(vm, index, value(*own));
            }
            *own = word(self.array.at(vm, index));
            *agreed = *own;
        }
        self.array.watch(vm);
    }
}

#[derive(Default)]
struct Table {
    current: IndexMap<Value, Mirror, foldhash::fast::RandomState>,
    recent: VecDeque<Value>,
    /// Those of Arrays that have grown since. C may still point into them.
    outgrown: Vec<Box<[Word]>>,
}

#[derive(Default)]
pub struct Mirrors(OnceCell<Box<RefCell<Table>>>);

impl Mirrors {
    #[inline(always)]
    pub fn is_in_use(&self) -> bool {
        self.0.get().is_some()
    }

    fn table(&self) -> std::cell::RefMut<'_, Table> {
        self.0.get_or_init(Box::default).borrow_mut()
    }

    pub fn of(&self, vm: &mut Vm, array: Array) -> *mut Word {
        let table = &mut *self.table();
        let mirror = table.current.entry(array.value()).or_insert_with(|| Mirror::new(vm, array));
        if !array.is_unchanged() {
            mirror.reconcile(vm);
        }
        if array.len() > mirror.words.len() {
            mirror.reconcile(vm);
            table.outgrown.push(std::mem::replace(mirror, Mirror::new(vm, array)).words);
        }
        if array.len() <= MAX_SMALL && !table.recent.contains(&array.value()) {
            table.recent.truncate(MAX_RECENT - 1);
            table.recent.push_front(array.value());
        }
        mirror.words.as_mut_ptr()
    }

    #[cold]
    pub fn reconcile_recent(&self, vm: &mut Vm) {
        let table = &mut *self.table();
        for array in &table.recent {
            let mirror = &mut table.current[array];
            if mirror.words.len() <= MAX_SMALL {
                mirror.reconcile(vm);
            }
        }
    }

    #[cold]
    pub fn reconcile_all(&self, vm: &mut Vm) {
        self.table().current.values_mut().for_each(|mirror| mirror.reconcile(vm));
    }

    pub fn trace(&self, tracer: &mut Tracer, trace_word: &impl Fn(&mut Tracer, Word)) {
        let Some(table) = self.0.get() else { return };
        for mirror in table.borrow().current.values() {
            mirror.array.trace(tracer);
            mirror.words.iter().for_each(|&word| trace_word(tracer, word));
        }
    }
}

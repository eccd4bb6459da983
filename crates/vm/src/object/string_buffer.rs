//! The bytes of long Strings, and an index of the UTF-8 characters among them.
//!
//! Strings that share a buffer never change what it holds, but the one that reaches its end may add to it.

use std::cell::{Cell, OnceCell, RefCell, UnsafeCell};

/// The bytes for each entry of the index.
const BLOCK: usize = 256;

pub(super) struct Buffer {
    bytes: UnsafeCell<Vec<u8>>,
    /// How many characters start before the end of each block, as far as anyone has asked.
    index: OnceCell<Box<RefCell<Vec<usize>>>>,
    /// C has had its address. So the bytes may change unnoticed, and what follows them may be a terminator.
    pub is_exposed: Cell<bool>,
}

impl Buffer {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes: bytes.into(), index: OnceCell::new(), is_exposed: Cell::new(false) }
    }

    #[inline(always)]
    pub fn bytes(&self) -> &Vec<u8> {
        // SAFETY: `set_len` is the only change through a shared reference, and no caller keeps this one across it.
        unsafe { &*self.bytes.get() }
    }

    /// For a change that leaves so many bytes as they are.
    #[inline]
    pub fn bytes_mut(&mut self, kept: usize) -> &mut Vec<u8> {
        self.note_change(kept);
        self.bytes.get_mut()
    }

    #[inline]
    pub fn note_change(&self, offset: usize) {
        if let Some(index) = self.index.get() {
            index.borrow_mut().truncate(offset / BLOCK);
        }
    }

    /// # Safety
    /// That many bytes are initialised, or will be before they are read, and no String reaches past them.
    #[inline]
    pub unsafe fn set_len(&self, len: usize) {
        // SAFETY: as the caller promises.
        unsafe { (*self.bytes.get()).set_len(len) }
    }

    /// Extends the index until it suffices or covers every whole block, and reads it.
    fn with_index<T>(&self, suffices: impl Fn(&[usize]) -> bool, read: impl FnOnce(&[usize]) -> T) -> T {
        let mut index = self.index.get_or_init(Box::default).borrow_mut();
        let mut blocks = self.bytes().get(index.len() * BLOCK..).unwrap_or_default().chunks_exact(BLOCK);
        while !suffices(&index)
            && let Some(block) = blocks.next()
        {
            let count = index.last().unwrap_or(&0) + bytecount::num_chars(block);
            index.push(count);
        }
        read(&index)
    }

    pub fn chars_before(&self, offset: usize) -> usize {
        let blocks = offset / BLOCK;
        let before = self.with_index(|index| index.len() >= blocks, |index| *index[..blocks].last().unwrap_or(&0));
        before + bytecount::num_chars(&self.bytes()[blocks * BLOCK..offset])
    }

    /// The last start of a block that has at most `count` characters before it, and how many it has.
    pub fn landmark(&self, count: usize) -> (usize, usize) {
        let search = |index: &[usize]| {
            let blocks = index.partition_point(|&before| before <= count);
            (blocks * BLOCK, *index[..blocks].last().unwrap_or(&0))
        };
        self.with_index(|index| index.last().is_some_and(|&last| last > count), search)
    }
}

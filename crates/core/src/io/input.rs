//! Input that has been read from a descriptor but not yet given to the program.
//!
//! It is gathered here until a whole result is ready, so an interrupted reader loses nothing. Standard input has one
//! buffer for the process, so what one heap read ahead is there for the next reader.

use super::descriptor::{Descriptor, Medium};
use super::stream::BUFFER_SIZE;
use parking_lot::{Mutex, MutexGuard};
use rustix::io::Result;
use rutile_vm::Vm;
use rutile_vm::sched::Mailbox;
use std::cell::RefMut;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Weak};

/// A read for a given length asks for at most this much more than is already buffered, as the length may be far off.
const LARGEST_STEP: usize = 1 << 20;

static STANDARD: Mutex<Input> = Mutex::new(Input { bytes: Vec::new(), consumed: 0, pushed_back: 0, searched: None });
/// The heaps that have looked at standard input.
static STANDARD_READERS: Mutex<Vec<Weak<Mailbox>>> = Mutex::new(Vec::new());

#[derive(Default)]
pub struct Input {
    bytes: Vec<u8>,
    consumed: usize,
    /// How many of the first buffered bytes the program put there, so that the file may not have them.
    pushed_back: usize,
    /// How much of what is buffered is known not to hold this separator.
    pub searched: Option<(usize, Box<[u8]>)>,
}

/// No Ruby may run while one is held.
pub enum InputGuard<'stream> {
    Own(RefMut<'stream, Input>),
    Standard(MutexGuard<'static, Input>),
}

impl InputGuard<'_> {
    pub fn standard() -> Self {
        Self::Standard(STANDARD.lock())
    }
}

impl Deref for InputGuard<'_> {
    type Target = Input;

    #[inline]
    fn deref(&self) -> &Input {
        match self {
            Self::Own(input) => input,
            Self::Standard(input) => input,
        }
    }
}

impl DerefMut for InputGuard<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Input {
        match self {
            Self::Own(input) => input,
            Self::Standard(input) => input,
        }
    }
}

pub fn enrol_standard_reader(vm: &Vm) {
    let (mut readers, own) = (STANDARD_READERS.lock(), Arc::downgrade(vm.mailbox()));
    readers.retain(|reader| reader.strong_count() > 0 && !reader.ptr_eq(&own));
    readers.push(own);
}

/// Other heaps may be waiting on the descriptor for bytes that have just moved to the buffer.
pub fn wake_standard_readers(vm: &Vm) {
    let readers: Vec<_> = STANDARD_READERS.lock().iter().filter_map(Weak::upgrade).collect();
    for reader in readers.iter().filter(|reader| reader.id != vm.mailbox().id) {
        reader.post(|vm| vm.wake_readers(libc::STDIN_FILENO));
    }
}

impl Input {
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.bytes[self.consumed..]
    }

    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.consumed += count;
        self.pushed_back = self.pushed_back.saturating_sub(count);
        self.searched = None;
        if self.consumed == self.bytes.len() && self.bytes.capacity() > 8 * BUFFER_SIZE {
            (self.bytes, self.consumed) = (Vec::new(), 0);
        }
    }

    pub fn take(&mut self, count: usize) -> Vec<u8> {
        if self.consumed == 0 && count >= self.bytes.len() && count > BUFFER_SIZE {
            (self.pushed_back, self.searched) = (0, None);
            self.bytes.shrink_to_fit();
            return std::mem::take(&mut self.bytes);
        }
        let taken = self.buffered()[..count.min(self.buffered().len())].to_vec();
        self.consume(taken.len());
        taken
    }

    pub fn differs_from_file(&self) -> bool {
        self.pushed_back > 0
    }

    pub fn unread(&mut self, bytes: &[u8]) {
        let start = self.consumed.saturating_sub(bytes.len());
        if self.pushed_back > 0 || self.bytes[start..self.consumed] != *bytes {
            self.pushed_back += bytes.len();
        }
        self.bytes.splice(start..self.consumed, bytes.iter().copied());
        (self.consumed, self.searched) = (start, None);
    }

    /// Reads once, with room for about `wanted` more bytes. Zero means the end.
    pub fn fill(&mut self, descriptor: Descriptor, wanted: usize) -> Result<usize> {
        // A connection's buffer grows only with what arrives, so that many quiet ones stay small.
        if descriptor.medium == Medium::Socket && wanted <= BUFFER_SIZE {
            let mut room = [MaybeUninit::uninit(); BUFFER_SIZE];
            let arrived = descriptor.receive(&mut room)?;
            self.supply(arrived);
            return Ok(arrived.len());
        }
        self.make_room(wanted.clamp(BUFFER_SIZE, LARGEST_STEP));
        descriptor.read(&mut self.bytes)
    }

    /// Reads once, and at most `count` bytes, which leaves the rest to whoever shares the descriptor.
    pub fn fill_exactly(&mut self, descriptor: Descriptor, count: usize) -> Result<usize> {
        let mut bytes = Vec::with_capacity(count.min(LARGEST_STEP));
        let count = descriptor.read(&mut bytes)?;
        if self.buffered().is_empty() {
            (self.bytes, self.consumed) = (bytes, 0);
        } else {
            self.bytes.extend_from_slice(&bytes);
        }
        Ok(count)
    }

    pub fn supply(&mut self, bytes: &[u8]) {
        self.make_room(bytes.len());
        self.bytes.extend_from_slice(bytes);
    }

    fn make_room(&mut self, count: usize) {
        if self.consumed >= self.buffered().len() {
            self.bytes.drain(..std::mem::take(&mut self.consumed));
        }
        self.bytes.reserve(count);
    }
}

//! The state of an IO object: its descriptor and its buffers.
//!
//! Input is gathered here until a whole result is ready, so an interrupted reader loses nothing. Only output to a disk
//! is buffered, so flushing never has to wait.

use super::descriptor::{Descriptor, Medium};
use crate::system::raw;
use rustix::io::Result;
use rutile_vm::{
    Trace,
    prelude::{Encoding, Payload, Portable},
};
use std::mem::MaybeUninit;

pub const READABLE: u8 = 1;
pub const WRITABLE: u8 = 2;
pub const SYNC: u8 = 4;
pub const AUTOCLOSE: u8 = 8;
/// Written text needs more than a change of encoding.
pub const DECORATED: u8 = 16;
pub const INITIALIZED: u8 = 32;

pub const BUFFER_SIZE: usize = 8192;
/// A read for a given length asks for at most this much more than is already buffered, as the length may be far off.
const LARGEST_STEP: usize = 1 << 20;

#[derive(Default, Trace)]
#[trace(skip)]
pub struct Stream {
    pub descriptor: Option<Descriptor>,
    pub flags: u8,
    pub external: Option<Encoding>,
    pub line_number: i64,
    input: Vec<u8>,
    consumed: usize,
    /// How much of the buffered input is known not to hold this separator.
    pub searched: Option<(usize, Box<[u8]>)>,
    /// A fiber scheduler's read has met the end, and the next fill is to report it.
    pub has_met_end: bool,
    /// A socket that has been written since it was last filled.
    pub awaits_answer: bool,
    pub output: Vec<u8>,
}

/// What crosses to another heap of a standard stream.
impl Clone for Stream {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        (copy.descriptor, copy.flags, copy.external) = (self.descriptor, self.flags, self.external);
        copy
    }
}

impl Payload for Stream {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        self.descriptor.filter(|descriptor| descriptor.is_standard()).map(|_| Box::new(self.clone()) as _)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // There is no one left to tell of a failure.
        let _ = self.close();
    }
}

impl Stream {
    #[inline]
    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.input[self.consumed..]
    }

    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.consumed += count;
        self.searched = None;
        if self.consumed == self.input.len() && self.input.capacity() > 8 * BUFFER_SIZE {
            (self.input, self.consumed) = (Vec::new(), 0);
        }
    }

    pub fn take(&mut self, count: usize) -> Vec<u8> {
        if self.consumed == 0 && count >= self.input.len() && count > BUFFER_SIZE {
            self.searched = None;
            self.input.shrink_to_fit();
            return std::mem::take(&mut self.input);
        }
        let taken = self.buffered()[..count.min(self.buffered().len())].to_vec();
        self.consume(taken.len());
        taken
    }

    pub fn unread(&mut self, bytes: &[u8]) {
        let start = self.consumed.saturating_sub(bytes.len());
        self.input.splice(start..self.consumed, bytes.iter().copied());
        (self.consumed, self.searched) = (start, None);
    }

    /// Reads once, with room for about `wanted` more bytes. Zero means the end.
    pub fn fill(&mut self, descriptor: Descriptor, wanted: usize) -> Result<usize> {
        self.flush()?;
        // A connection's buffer grows only with what arrives, so that many quiet ones stay small.
        if descriptor.medium == Medium::Socket && wanted <= BUFFER_SIZE {
            let mut room = [MaybeUninit::uninit(); BUFFER_SIZE];
            let arrived = descriptor.receive(&mut room)?;
            self.make_room(arrived.len());
            self.input.extend_from_slice(arrived);
            return Ok(arrived.len());
        }
        self.make_room(wanted.clamp(BUFFER_SIZE, LARGEST_STEP));
        descriptor.read(&mut self.input)
    }

    /// Takes input that a fiber scheduler has read. None means the end.
    pub fn supply(&mut self, bytes: &[u8]) {
        self.make_room(bytes.len());
        self.input.extend_from_slice(bytes);
        self.has_met_end = bytes.is_empty();
    }

    fn make_room(&mut self, count: usize) {
        if self.consumed >= self.buffered().len() {
            self.input.drain(..std::mem::take(&mut self.consumed));
        }
        self.input.reserve(count);
    }

    /// Reads once, and at most `count` bytes, which leaves the rest to whoever shares the descriptor.
    pub fn fill_exactly(&mut self, descriptor: Descriptor, count: usize) -> Result<usize> {
        self.flush()?;
        let mut bytes = Vec::with_capacity(count.min(LARGEST_STEP));
        descriptor.read(&mut bytes)?;
        if self.buffered().is_empty() {
            (self.input, self.consumed) = (bytes, 0);
            return Ok(self.input.len());
        }
        self.input.extend_from_slice(&bytes);
        Ok(bytes.len())
    }

    /// Moves the descriptor back to where the program believes it is, if it can be moved.
    pub fn give_back_input(&mut self) {
        let (Some(descriptor), unread @ 1..) = (self.descriptor, self.buffered().len()) else { return };
        if descriptor.medium == Medium::Disk
            && rustix::fs::seek(descriptor.fd(), rustix::fs::SeekFrom::Current(-(unread as i64))).is_ok()
        {
            self.consume(unread);
        }
    }

    /// What could not be written stays buffered.
    pub fn flush(&mut self) -> Result<()> {
        while let (Some(descriptor), false) = (self.descriptor, self.output.is_empty()) {
            let written = descriptor.write(&self.output)?;
            self.output.drain(..written);
        }
        Ok(())
    }

    /// The process keeps its standard descriptors open, so that no file ever takes their numbers.
    pub fn close(&mut self) -> std::io::Result<()> {
        let flushed = self.flush();
        (self.input, self.consumed, self.searched, self.output) = (Vec::new(), 0, None, Vec::new());
        if let Some(descriptor) =
            self.descriptor.take().filter(|descriptor| !descriptor.is_standard() && self.has(AUTOCLOSE))
        {
            raw::close(descriptor.number)?;
        }
        Ok(flushed?)
    }
}

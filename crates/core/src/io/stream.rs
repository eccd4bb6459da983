//! The state of an IO object: its descriptor and its buffers.

use super::burst;
use super::descriptor::{Descriptor, Medium};
use super::input::{Input, InputGuard, enrol_standard_reader};
use super::loan::Source;
use super::output::Output;
use crate::system::raw;
use rustix::io::{Errno, Result};
use rutile_vm::prelude::*;
use std::cell::{Cell, OnceCell, RefCell};
use std::sync::{Arc, Weak};

pub const READABLE: u8 = 1;
pub const WRITABLE: u8 = 2;
pub const SYNC: u8 = 4;
pub const AUTOCLOSE: u8 = 8;
/// Written text needs more than a change of encoding.
pub const DECORATED: u8 = 16;
pub const INITIALIZED: u8 = 32;

pub const BUFFER_SIZE: usize = 8192;

/// What a handle in another heap starts with.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub flags: u8,
    pub external: Option<Encoding>,
    pub line_number: i64,
}

#[derive(Default, Trace)]
#[trace(skip)]
pub struct Stream {
    pub descriptor: Option<Descriptor>,
    pub settings: Settings,
    input: RefCell<Input>,
    /// A fiber scheduler's read has met the end, and the next fill is to report it.
    pub has_met_end: Cell<bool>,
    /// A socket that has been written since it was last filled.
    pub awaits_answer: Cell<bool>,
    has_read_standard_input: Cell<bool>,
    /// Another heap has lent it the file, and may read on from where this handle stops.
    is_borrowed: bool,
    output: OnceCell<Arc<Output>>,
    pub(super) lent: RefCell<Weak<Source>>,
}

/// What crosses to another heap of a standard stream.
struct Standard(Descriptor, Settings);

impl Portable for Standard {
    fn instantiate(&self, heap: &Heap, class: ClassId) -> Value {
        heap.new_data(class, Stream::new(Some(self.0), Settings { line_number: 0, ..self.1 })).value()
    }
}

impl Payload for Stream {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        let descriptor = self.descriptor.filter(|descriptor| descriptor.is_standard())?;
        Some(Box::new(Standard(descriptor, self.settings)))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // There is no one left to tell of a failure.
        let _ = self.close();
    }
}

impl Stream {
    pub fn new(descriptor: Option<Descriptor>, settings: Settings) -> Self {
        let mut stream = Self::default();
        (stream.descriptor, stream.settings) = (descriptor, settings);
        stream
    }

    pub(super) fn borrow_file(&mut self, output: Arc<Output>) {
        (self.output, self.is_borrowed) = (output.into(), true);
    }

    #[inline]
    pub fn has(&self, flag: u8) -> bool {
        self.settings.flags & flag != 0
    }

    #[inline]
    pub fn is_standard_input(&self) -> bool {
        self.descriptor.is_some_and(|descriptor| descriptor.number == libc::STDIN_FILENO)
    }

    #[inline]
    pub fn input(&self, vm: &Vm) -> InputGuard<'_> {
        if self.is_standard_input() && !self.has_read_standard_input.replace(true) {
            enrol_standard_reader(vm);
        }
        self.lock_input()
    }

    #[inline]
    pub(super) fn lock_input(&self) -> InputGuard<'_> {
        if self.is_standard_input() { InputGuard::standard() } else { InputGuard::Own(self.input.borrow_mut()) }
    }

    /// Moves the descriptor back to where the program believes it is, if it can be moved.
    #[inline]
    pub fn give_back_input(&self) {
        let Some(descriptor) = self.descriptor.filter(|descriptor| descriptor.medium == Medium::Disk) else { return };
        let mut input = self.lock_input();
        let unread = input.buffered().len();
        if unread > 0 && rustix::fs::seek(descriptor.fd(), rustix::fs::SeekFrom::Current(-(unread as i64))).is_ok() {
            input.consume(unread);
        }
    }

    #[inline]
    pub fn output(&self) -> &Arc<Output> {
        self.output.get_or_init(Output::new)
    }

    pub fn has_output(&self) -> bool {
        self.output.get().is_some_and(|output| !output.is_empty())
    }

    /// What could not be written stays buffered.
    #[inline]
    pub fn flush(&self) -> Result<()> {
        if self.descriptor.is_some_and(Descriptor::is_standard_output) {
            // If another process has filled the pipe meanwhile, the timer writes the rest.
            return burst::flush().or_else(|error| if error == Errno::AGAIN { Ok(()) } else { Err(error) });
        }
        self.output.get().map_or(Ok(()), |output| output.flush())
    }

    /// Comes before the descriptor is closed, or made to stand for another file.
    pub fn leave_file(&mut self) -> Result<()> {
        let Some(descriptor) = self.descriptor else { return Ok(()) };
        if std::mem::take(&mut self.is_borrowed) {
            self.give_back_input();
        }
        self.lent.take().upgrade().into_iter().for_each(|source| source.take_over(descriptor));
        if descriptor.is_standard_output() {
            burst::finish()?;
        }
        self.output.take().map_or(Ok(()), |output| output.leave(descriptor))
    }

    /// Any descriptor that it had is forgotten, not closed.
    pub fn attach(&mut self, descriptor: Descriptor, flags: u8) {
        _ = self.leave_file();
        *self.lock_input() = Input::default();
        (self.descriptor, self.settings.flags) = (Some(descriptor), flags | INITIALIZED);
    }

    /// The process keeps its standard descriptors open, so that no file ever takes their numbers.
    pub fn close(&mut self) -> std::io::Result<()> {
        let flushed = self.leave_file();
        self.input.take();
        if let Some(descriptor) =
            self.descriptor.take().filter(|descriptor| !descriptor.is_standard() && self.has(AUTOCLOSE))
        {
            raw::close(descriptor.number)?;
        }
        Ok(flushed?)
    }
}

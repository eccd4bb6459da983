//! Giving a new heap a handle of its own on an open file.
//!
//! Most heaps never touch most files, so the descriptor is duplicated only when the new heap first does, or when its
//! owner is about to close it.

use super::descriptor::Descriptor;
use super::output::Output;
use super::stream::{AUTOCLOSE, INITIALIZED, Settings, Stream};
use parking_lot::Mutex;
use rustix::io::fcntl_dupfd_cloexec;
use rutile_vm::prelude::*;
use std::os::fd::{AsFd, IntoRawFd, OwnedFd};
use std::sync::Arc;

/// Past the standard descriptors.
const LOWEST_NUMBER: i32 = 3;

/// Where the borrowers of a file find it.
pub struct Source(Mutex<Holder>);

enum Holder {
    Lender(Descriptor),
    Borrowers(OwnedFd),
    /// The lender closed it while the process had no descriptor to spare.
    Nobody,
}

impl Source {
    /// The lender's descriptor is about to be closed or replaced.
    pub(super) fn take_over(&self, descriptor: Descriptor) {
        *self.0.lock() = fcntl_dupfd_cloexec(descriptor.fd(), LOWEST_NUMBER).map_or(Holder::Nobody, Holder::Borrowers);
    }

    fn duplicate(&self) -> Option<OwnedFd> {
        match &*self.0.lock() {
            Holder::Lender(descriptor) => fcntl_dupfd_cloexec(descriptor.fd(), LOWEST_NUMBER).ok(),
            Holder::Borrowers(kept) => fcntl_dupfd_cloexec(kept.as_fd(), LOWEST_NUMBER).ok(),
            Holder::Nobody => None,
        }
    }
}

/// How an IO reaches a new heap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passage {
    /// It belongs to the process.
    Standard,
    Lent,
    /// A pipe or a socket, or it is closed already.
    Closed,
}

impl Passage {
    /// `None` for what is no IO.
    pub fn of(vm: &Vm, io: Value) -> Option<Self> {
        Some(match io.as_data::<Stream>()?.get(vm).descriptor {
            Some(descriptor) if descriptor.is_standard() => Self::Standard,
            Some(descriptor) if descriptor.is_file => Self::Lent,
            _ => Self::Closed,
        })
    }
}

/// Keeps a file open for the heaps that may ask for it.
pub struct Loan {
    source: Arc<Source>,
    output: Arc<Output>,
    settings: Settings,
}

impl Loan {
    pub fn of(vm: &Vm, io: Value) -> Option<Self> {
        let stream = io.as_data::<Stream>()?.get(vm);
        let descriptor = stream.descriptor?;
        // The borrower reads on from where the program is, unless that would cost the lender what `ungetc` gave it.
        if !stream.input(vm).differs_from_file() {
            stream.give_back_input();
        }
        let known = stream.lent.borrow().upgrade();
        let source = known.unwrap_or_else(|| Arc::new(Source(Mutex::new(Holder::Lender(descriptor)))));
        stream.lent.replace(Arc::downgrade(&source));
        Some(Self { source, output: stream.output().clone(), settings: stream.settings })
    }

    /// `None` if the process is out of descriptors.
    pub fn take(&self, vm: &Vm, class: ClassId) -> Option<Value> {
        Some(vm.new_data(class, self.open()?).value())
    }

    fn open(&self) -> Option<Stream> {
        let descriptor = Descriptor::new(self.source.duplicate()?.into_raw_fd());
        let settings = Settings { flags: self.settings.flags | AUTOCLOSE, ..self.settings };
        let mut stream = Stream::new(Some(descriptor), settings);
        stream.borrow_file(self.output.clone());
        Some(stream)
    }
}

/// An open stream of any kind in a message between Ractors, with a descriptor of its own and what had been read ahead.
pub struct SentStream(Loan, Vec<u8>);

impl SentStream {
    /// `None` if it is no open stream, or if the process is out of descriptors.
    pub fn of(vm: &Vm, io: Value) -> Option<Self> {
        let (stream, loan) = (io.as_data::<Stream>()?.get(vm), Loan::of(vm, io)?);
        let source = Arc::new(Source(Mutex::new(Holder::Borrowers(loan.source.duplicate()?))));
        Some(Self(Loan { source, ..loan }, stream.input(vm).buffered().to_vec()))
    }

    pub fn is_closed(vm: &Vm, io: Value) -> bool {
        io.as_data::<Stream>().is_some_and(|stream| stream.get(vm).descriptor.is_none())
    }

    /// For a stream that has been moved. A failure to flush is the receiver's to meet, since it has the buffer now.
    pub fn close_original(vm: &mut Vm, io: Value) {
        let Some(stream) = io.as_data::<Stream>() else { return };
        stream.get(vm).descriptor.into_iter().for_each(|descriptor| vm.interrupt_io(descriptor.number));
        _ = stream.get_mut(vm).close();
    }
}

impl Portable for SentStream {
    fn instantiate(&self, heap: &Heap, class: ClassId) -> Value {
        let Some(stream) = self.0.open() else { return closed_stream(heap, class) };
        stream.lock_input().supply(&self.1);
        heap.new_data(class, stream).value()
    }
}

pub fn closed_stream(heap: &Heap, class: ClassId) -> Value {
    heap.new_data(class, Stream::new(None, Settings { flags: INITIALIZED, ..Settings::default() })).value()
}

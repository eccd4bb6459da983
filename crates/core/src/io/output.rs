//! Buffered output. Only output to a disk is buffered, so flushing never has to wait.
//!
//! Every heap's handle on one open file shares one buffer, so ordered writes stay ordered. The process lists the
//! buffers, so that it can flush those of heaps that are still running when it ends.

use super::descriptor::Descriptor;
use super::stream::BUFFER_SIZE;
use parking_lot::Mutex;
use rustix::io::Result;
use rutile_vm::process::process;
use std::io::Write;
use std::sync::{Arc, Weak};

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { outputs: Vec::new(), process_id: 0 });

struct Registry {
    outputs: Vec<Weak<Output>>,
    /// The process that has arranged to flush them at its end. A forked child must do so again.
    process_id: u32,
}

pub struct Output(Mutex<Pending>);

#[derive(Default)]
struct Pending {
    bytes: Vec<u8>,
    /// That of the handle which wrote last. Every handle flushes before it closes.
    writer: Option<Descriptor>,
    /// The last flush failed, and its caller was told.
    has_failed: bool,
}

impl Pending {
    fn flush(&mut self) -> Result<()> {
        while let (Some(descriptor), false) = (self.writer, self.bytes.is_empty()) {
            let written = descriptor.write(&self.bytes);
            self.has_failed = written.is_err();
            self.bytes.drain(..written?);
        }
        Ok(())
    }
}

impl Output {
    pub fn new() -> Arc<Self> {
        let (output, mut registry) = (Arc::new(Self(Mutex::default())), REGISTRY.lock());
        if std::mem::replace(&mut registry.process_id, process().id()) != registry.process_id {
            process().before_exit(flush_every_heap);
        }
        let outputs = &mut registry.outputs;
        if outputs.len() == outputs.capacity() {
            outputs.retain(|output| output.strong_count() > 0);
            outputs.reserve(outputs.len());
        }
        outputs.push(Arc::downgrade(&output));
        output
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().bytes.is_empty()
    }

    /// Takes at most `BUFFER_SIZE` bytes, and says whether they are all that it now holds.
    #[inline]
    pub fn append(&self, writer: Descriptor, bytes: &[u8]) -> Result<bool> {
        let mut pending = self.0.lock();
        if pending.bytes.len() + bytes.len() > BUFFER_SIZE {
            pending.flush()?;
        }
        pending.writer = Some(writer);
        pending.bytes.extend_from_slice(bytes);
        Ok(pending.bytes.len() == bytes.len())
    }

    /// What could not be written stays buffered.
    pub fn flush(&self) -> Result<()> {
        self.0.lock().flush()
    }

    /// The last flush of the handle that has this descriptor.
    pub fn leave(&self, descriptor: Descriptor) -> Result<()> {
        let mut pending = self.0.lock();
        let flushed = pending.flush();
        if pending.writer.is_some_and(|writer| writer.number == descriptor.number) {
            *pending = Pending::default();
        }
        flushed
    }
}

/// Comes before the process ends or is replaced.
pub fn flush_every_heap() {
    let outputs: Vec<_> = REGISTRY.lock().outputs.iter().filter_map(Weak::upgrade).collect();
    for output in outputs {
        let mut pending = output.0.lock();
        if let (false, Err(error)) = (pending.has_failed, pending.flush()) {
            _ = writeln!(std::io::stderr(), "rutile: output was lost: {error}");
        }
    }
}

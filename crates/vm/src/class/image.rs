//! The image that a heap keeps for the heaps that it starts, and what has changed since it was made.

use crate::heap::flags;
use crate::{Value, Vm};
use std::any::Any;

/// It may refer to the objects that it watches without keeping them alive, since none is freed before a major
/// collection, and it is dropped before one unless it is exact.
pub trait Image: Any {
    /// Whether all that it refers to is still reachable, given that nothing watched has changed.
    fn is_exact(&self, vm: &Vm) -> bool;
}

#[derive(Default)]
pub struct Changes {
    /// The objects that were watched, and no longer are.
    pub written: Vec<Value>,
    /// A class, a method, a constant or the hooks of a global.
    pub has_new_definitions: bool,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.written.is_empty() && !self.has_new_definitions
    }
}

pub(crate) type StoredImage = Option<(Box<dyn Image>, Changes)>;

impl Vm {
    pub fn take_image(&self) -> StoredImage {
        self.image.take()
    }

    pub fn store_image(&self, image: Box<dyn Image>) {
        self.image.replace(Some((image, Changes::default())));
    }

    /// Has the next change to `object` listed.
    pub fn watch_for_image(&self, object: Value) {
        object.header().set(flags::IMAGED, true);
        self.tenure(object);
    }

    pub fn is_watched_for_image(&self, object: Value) -> bool {
        object.is_heap() && object.header().has(flags::IMAGED)
    }

    pub(crate) fn discard_image(&self) {
        self.image.take();
    }

    /// Comes before a major collection.
    pub(crate) fn discard_inexact_image(&mut self) {
        let stored = self.take_image();
        let is_exact = |(image, changes): &(Box<dyn Image>, Changes)| {
            changes.is_empty() && self.scoped(|vm| Ok(image.is_exact(vm))) == Ok(true)
        };
        let exact = stored.filter(is_exact);
        self.image.replace(exact);
    }

    pub(crate) fn note_definition(&self) {
        self.image.borrow_mut().iter_mut().for_each(|(_, changes)| changes.has_new_definitions = true);
    }

    #[inline(always)]
    pub(crate) fn note_write(&self, object: Value) {
        if object.header().has(flags::IMAGED) {
            self.note_watched_write(object);
        }
    }

    #[cold]
    fn note_watched_write(&self, object: Value) {
        object.header().set(flags::IMAGED, false);
        self.image.borrow_mut().iter_mut().for_each(|(_, changes)| changes.written.push(object));
    }
}

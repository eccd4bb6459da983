//! The image that a heap keeps for the heaps that it starts, and what has changed since it was made.

use crate::base::Value;
use crate::exec::Vm;
use std::any::Any;

/// An image names the objects that it watches without keeping them alive. That is safe because they are tenured, so only
/// a major collection can free one, and before that the image is dropped unless all of them are still reachable.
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

impl Vm {
    pub fn take_image(&self) -> Option<(Box<dyn Image>, Changes)> {
        let written = self.stop_listing_writes();
        Some((self.image.take()?, Changes { written, has_new_definitions: self.classes.has_new_definitions.get() }))
    }

    pub fn store_image(&self, image: Box<dyn Image>) {
        self.image.set(Some(image));
        self.classes.has_new_definitions.set(false);
        self.start_listing_writes();
    }

    pub(crate) fn discard_image(&self) {
        self.take_image();
    }

    /// Comes before a major collection.
    pub(crate) fn discard_inexact_image(&self) {
        if let Some((image, _)) =
            self.take_image().filter(|(image, changes)| changes.is_empty() && image.is_exact(self))
        {
            self.store_image(image);
        }
    }
}

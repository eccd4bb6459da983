//! Hearing which objects change, so that the image that seeds new heaps can be brought up to date.

use super::Heap;
use crate::base::{Value, flags};
impl Heap {
    /// Has the next change to `object` listed.
    pub fn watch_for_image(&self, object: Value) {
        if !object.is_shared() {
            object.header().set(flags::IMAGED, true);
            self.tenure(object);
        }
    }

    pub fn is_watched_for_image(&self, object: Value) -> bool {
        object.is_heap() && object.header().has(flags::IMAGED)
    }

    /// Starts an empty list of the watched objects that change.
    pub(crate) fn start_listing_writes(&self) {
        self.written.replace(Some(Vec::new()));
    }

    pub(crate) fn stop_listing_writes(&self) -> Vec<Value> {
        self.written.take().unwrap_or_default()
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
        self.written.borrow_mut().iter_mut().for_each(|written| written.push(object));
    }

    pub fn freeze(&self, object: Value) {
        if object.is_frozen() {
            return;
        }
        self.note_write(object);
        object.header().set(flags::FROZEN, true);
    }
}

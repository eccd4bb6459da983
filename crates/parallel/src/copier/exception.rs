//! An exception on its way to another heap. It always arrives, without the details that cannot.

use super::Message;
use super::encode::Policy;
use rutile_vm::prelude::*;
use std::sync::Arc;

/// The exception whole, then with only its message, backtrace, cause and such details as are plain.
#[derive(Clone, Default, Trace)]
#[trace(skip)]
pub struct SentException(Arc<[Message]>);

impl Payload for SentException {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

impl SentException {
    pub fn new(vm: &Vm, exception: Value) -> Self {
        let copy = |policy| Message::encode_as(vm, exception, "the exception", policy).ok();
        Self([Policy::Message, Policy::BareException].into_iter().filter_map(copy).collect())
    }

    /// If no copy serves, a ThreadError with this message.
    pub fn decode(&self, vm: &mut Vm, message: &str) -> Value {
        let copy = self.0.iter().find_map(|copy| copy.decode(vm).ok());
        copy.or_else(|| vm.thread_error(message).exception()).into()
    }
}

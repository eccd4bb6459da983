//! How a handshake reaches its `SSLSocket`. rustls asks through objects that must be `Sync`, and can hold no `Vm`.
#![allow(unsafe_code)]

use rutile_vm::prelude::*;
use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

#[derive(Default)]
pub struct Line {
    /// Set only during `open`.
    caller: Cell<Option<(NonNull<Vm>, Value)>>,
    /// What Ruby raised or threw, which goes on once rustls has returned.
    unwind: Cell<Option<Unwind>>,
    pub logged_keys: RefCell<Vec<String>>,
}

// SAFETY: only the session of an `SSLSocket` holds one, and that never leaves its heap's OS thread.
unsafe impl Send for Line {}
// SAFETY: as above.
unsafe impl Sync for Line {}

impl std::fmt::Debug for Line {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Line")
    }
}

impl Line {
    /// `work` may ask `socket`, which the calling native has rooted.
    pub fn open<T>(&self, vm: &mut Vm, socket: Value, work: impl FnOnce() -> T) -> Result<T> {
        self.caller.set(Some((vm.into(), socket)));
        let outcome = work();
        self.caller.set(None);
        self.unwind.take().map_or(Ok(outcome), Err)
    }

    /// `None` if Ruby did not return.
    pub fn ask<T>(&self, question: impl FnOnce(&mut Vm, Value) -> Result<T>) -> Option<T> {
        let (mut vm, socket) = self.caller.take()?;
        // SAFETY: `open` holds the only other reference, and does not use it meanwhile.
        let answer = question(unsafe { vm.as_mut() }, socket).map_err(|unwind| self.unwind.set(Some(unwind))).ok()?;
        self.caller.set(Some((vm, socket)));
        Some(answer)
    }
}

impl rustls::KeyLog for Line {
    fn log(&self, label: &str, client_random: &[u8], secret: &[u8]) {
        let [client_random, secret] =
            [client_random, secret].map(|it| it.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
        self.logged_keys.borrow_mut().push(format!("{label} {client_random} {secret}"));
    }
}

//! What `pg` and `mysql2` share: a connection whose running query is cancelled if its caller goes away.
//!
//! Cancelling takes a second connection, and must neither delay the interrupt nor need Ruby, since a supervisor's stop
//! only drops the heap. So the whole wire moves to another OS thread. While it is there, nothing can be sent on it.

pub mod rows;
pub mod wire;

use crate::native::{failure, payload};
use crate::openssl::session;
use crate::openssl::settings::Client;
use rutile_core::system::{bytes, fd, reply};
use rutile_vm::Interest;
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use std::io;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use wire::Wire;

/// How long a canceller waits for the server before it gives the connection up.
pub const PATIENCE: Duration = Duration::from_secs(10);

/// Ends the running query, and says whether the connection is fit for another.
pub type Canceller = Arc<dyn Fn(&mut Wire) -> bool + Send + Sync>;

enum State {
    Open(Box<Wire>),
    Cancelling(mpsc::Receiver<Box<Wire>>),
    Closed,
}

#[derive(Trace)]
#[trace(skip)]
pub struct Link {
    state: State,
    pub canceller: Option<Canceller>,
    /// A request is queued or sent, and its answer has not all been read.
    pub is_busy: bool,
    /// The server is reading a stream from us, and will heed nothing but its end.
    pub is_uploading: bool,
    /// What an idle connection sends when it is collected, so that the server does not log it as aborted.
    farewell: Vec<u8>,
    /// A forked child must leave its parent's queries alone.
    process_id: u32,
}

impl Payload for Link {}

impl Drop for Link {
    fn drop(&mut self) {
        if self.is_busy {
            self.cancel();
        } else if let State::Open(wire) = &mut self.state
            && self.process_id == std::process::id()
            && !self.farewell.is_empty()
        {
            wire.outbox.extend_from_slice(&self.farewell);
            _ = wire.exchange();
        }
    }
}

impl Link {
    fn new(state: State) -> Self {
        Self {
            state,
            canceller: None,
            is_busy: false,
            is_uploading: false,
            farewell: Vec::new(),
            process_id: std::process::id(),
        }
    }

    pub fn wire(&mut self) -> io::Result<&mut Wire> {
        match &mut self.state {
            State::Open(wire) => Ok(wire),
            _ => Err(io::Error::other("connection is closed")),
        }
    }

    fn cancel(&mut self) {
        let State::Open(_) = self.state else { return };
        let (sender, receiver) = mpsc::channel();
        let State::Open(mut wire) = std::mem::replace(&mut self.state, State::Cancelling(receiver)) else { return };
        if let Some(cancel) = self.canceller.clone().filter(|_| self.process_id == std::process::id()) {
            if self.is_uploading {
                wire.stop_sending();
            }
            // With no thread to be had, the wire is dropped, which closes it.
            _ = process().spawn_errand(move || if cancel(&mut wire) { _ = sender.send(wire) } else { wire.hang_up() });
        }
    }

    fn status(&mut self) -> Sym {
        if let State::Cancelling(receiver) = &self.state {
            self.state = match receiver.try_recv() {
                Ok(wire) => State::Open(wire),
                Err(mpsc::TryRecvError::Empty) if self.process_id == std::process::id() => return sym!("cancelling"),
                Err(_) => State::Closed,
            };
        }
        if self.wire().is_ok() { sym!("open") } else { sym!("closed") }
    }
}

/// Runs `work` on the link in `value`, and raises its failure in Ruby.
pub fn with_link<T>(vm: &mut Vm, value: Value, work: impl FnOnce(&mut Link) -> io::Result<T>) -> Result<T> {
    let outcome = match value.as_data::<Link>() {
        None if vm.is_left_behind(value) => work(&mut Link::new(State::Closed)),
        _ => work(payload::<Link>(vm, value)?.get_mut(vm)),
    };
    outcome.map_err(|error| broken(vm, error))
}

pub fn broken(vm: &mut Vm, error: io::Error) -> Unwind {
    failure(vm, "Rutile::DatabaseLink::Broken", error)
}

pub fn define(boot: &mut Boot) {
    rows::define(boot);
    // The link has a descriptor of its own, since the heap may close Ruby's before the cancellation is done.
    boot.primitive("link_open", 1, |vm, call| {
        let link =
            fd(call[0]).try_clone_to_owned().and_then(Wire::new).map(|wire| Link::new(State::Open(Box::new(wire))));
        reply(vm, link.map(|link| vm.new_data(ClassId::INTERNAL, link).value()))
    });
    boot.primitive("link_start_tls", 2, |vm, call| {
        let client = payload::<Client>(vm, call[1])?.get(vm).clone();
        with_link(vm, call[0], |link| link.wire()?.start_tls(client)).map(Value::from)
    });
    boot.primitive("link_tls_facts", 1, |vm, call| {
        let State::Open(wire) = &payload::<Link>(vm, call[0])?.get(vm).state else { return Ok(Value::NIL) };
        Ok(wire.tls().filter(|tls| !tls.is_handshaking()).map(|tls| session::facts(vm, tls)).into())
    });
    // Gives the events to wait for, or nil if something came.
    boot.primitive("link_exchange", 1, |vm, call| {
        with_link(vm, call[0], |link| {
            let wire = link.wire()?;
            let has_news = wire.exchange()?;
            let events = if wire.wants_write() { Interest::READ | Interest::WRITE } else { Interest::READ };
            Ok((!has_news).then_some(events.bits()).into())
        })
    });
    boot.primitive("link_farewell", 2, |vm, call| {
        let farewell = bytes(vm, call[1]).to_vec();
        with_link(vm, call[0], |link| {
            link.farewell = farewell;
            Ok(Value::NIL)
        })
    });
    boot.primitive("link_sent?", 1, |vm, call| with_link(vm, call[0], |link| Ok((!link.wire()?.has_unsent()).into())));
    boot.primitive("link_backlog", 1, |vm, call| with_link(vm, call[0], |link| Ok(link.wire()?.outbox.len().into())));
    boot.primitive("link_busy?", 1, |vm, call| with_link(vm, call[0], |link| Ok(link.is_busy.into())));
    boot.primitive("link_status", 1, |vm, call| with_link(vm, call[0], |link| Ok(link.status().into())));
    boot.primitive("link_cancel", 1, |vm, call| {
        payload::<Link>(vm, call[0])?.get_mut(vm).cancel();
        Ok(Value::NIL)
    });
    boot.primitive("link_close", 1, |vm, call| {
        with_link(vm, call[0], |link| {
            link.state = State::Closed;
            Ok(Value::NIL)
        })
    });
}

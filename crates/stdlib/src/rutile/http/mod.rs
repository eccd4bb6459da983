//! The web server's native half.
//!
//! One thread, the *front*, owns the sockets: it accepts, reads whole requests, and sends what a client was too slow to
//! take at once. Whole requests wait in one queue, from which each worker's threads take a *turn* when the worker is free.
//! A worker so holds nothing but the requests that it is answering, and only those are lost with it.
//!
//! A primitive that cannot go on parks its caller and gives true, which means "call again".

mod access_log;
mod body;
mod connection;
mod dispatch;
mod env;
mod front;
mod hub;
mod request;
mod response;
mod seat;
mod server;
mod tunnel;
mod turn;
mod upload;
mod wire;

use rutile_vm::prelude::*;
use rutile_vm::sched::{Wait, WaitKind};

static ON_THE_FRONT: WaitKind =
    WaitKind { can_deadlock: false, suits_fiber_scheduler: false, ..WaitKind::new(|_, _, _| Ok(Value::TRUE)) };

pub fn define(boot: &mut Boot) {
    seat::define(boot);
    server::define(boot);
    turn::define(boot);
}

fn payload<T: Payload>(vm: &Vm, value: Value) -> Result<Data<T>> {
    value.as_data().ok_or_else(|| vm.error(ClassId::IO_ERROR, format!("no part of a server{}", vm.heap_note(value))))
}

/// Follows `vm.remote_waker(&ON_THE_FRONT)`. A tail action.
fn await_front(vm: &mut Vm) -> Result {
    vm.park(Wait::new(&ON_THE_FRONT, vm.class_value(ClassId::IO)))
}

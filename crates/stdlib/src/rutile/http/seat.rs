//! How a worker's threads get requests. A worker has a *desk*, at which each thread that takes requests has a *seat*.

use super::dispatch::{Asker, Offer};
use super::hub::Hub;
use super::server::Handle;
use super::turn::Turn;
use super::{ON_THE_FRONT, await_front, payload};
use rutile_core::system::int;
use rutile_vm::prelude::*;
use std::sync::Arc;

#[derive(Trace)]
#[trace(skip)]
struct Desk {
    hub: Arc<Hub>,
    id: u64,
}

impl Payload for Desk {}

impl Drop for Desk {
    fn drop(&mut self) {
        self.hub.dispatch.leave(self.id);
    }
}

#[derive(Trace)]
#[trace(skip)]
struct Seat {
    hub: Arc<Hub>,
    desk: u64,
    id: u64,
    is_busy: bool,
}

impl Payload for Seat {}

pub fn define(boot: &mut Boot) {
    // `(hub, number, pid)`
    boot.primitive("http_join", 3, |vm, call| {
        let (hub, id) = (payload::<Handle>(vm, call[0])?.get(vm).0.clone(), rutile_vm::serial());
        hub.dispatch.join(id, int(call[1]) as usize, int(call[2]), vm.gc_stats().old_bytes);
        Ok(vm.new_data(ClassId::OBJECT, Desk { hub, id }).into())
    });
    // For a worker that has the heap to itself.
    boot.primitive("http_report_idleness", 1, |vm, call| {
        let desk = payload::<Desk>(vm, call[0])?.get(vm);
        let (hub, id) = (desk.hub.clone(), desk.id);
        vm.pin_to_os_thread();
        vm.before_each_sleep(move || hub.dispatch.note_idle(id));
        Ok(Value::NIL)
    });
    boot.primitive("http_leave_desk", 1, |vm, call| {
        let desk = payload::<Desk>(vm, call[0])?.get(vm);
        desk.hub.dispatch.leave(desk.id);
        Ok(Value::NIL)
    });
    boot.primitive("http_seat", 1, |vm, call| {
        let desk = payload::<Desk>(vm, call[0])?.get(vm);
        let seat = Seat { hub: desk.hub.clone(), desk: desk.id, id: rutile_vm::serial(), is_busy: false };
        Ok(vm.new_data(ClassId::OBJECT, seat).into())
    });
    boot.primitive("http_leave_seat", 1, |vm, call| {
        let seat = payload::<Seat>(vm, call[0])?.get_mut(vm);
        seat.hub.dispatch.unseat(seat.desk, seat.id, std::mem::take(&mut seat.is_busy));
        Ok(Value::NIL)
    });
    boot.primitive("http_next_turn", 1, next_turn);
    boot.primitive("http_memory", 0, |vm, _| Ok(vm.gc_stats().old_bytes.into()));
}

/// Nil once the worker is retired.
fn next_turn(vm: &mut Vm, call: &Call) -> Result {
    let (has_runnable_neighbours, memory) = (vm.has_runnable_threads(), vm.gc_stats().old_bytes);
    let data = payload::<Seat>(vm, call[0])?;
    let seat = data.get_mut(vm);
    let (hub, was_busy) = (seat.hub.clone(), std::mem::take(&mut seat.is_busy));
    let asker = Asker { desk: seat.desk, seat: seat.id, was_busy, has_runnable_neighbours, memory };
    match hub.dispatch.ask(&asker, || vm.remote_waker(&ON_THE_FRONT)) {
        Offer::Job(job) => {
            data.get_mut(vm).is_busy = true;
            Ok(vm.new_data(ClassId::OBJECT, Turn::new(hub, job)).into())
        }
        Offer::Parked => await_front(vm),
        Offer::Retired => Ok(Value::NIL),
    }
}

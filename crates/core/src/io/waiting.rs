//! Readiness of several descriptors. `io_poll` and `io_wait_any` take a flat list of descriptors and `poll` events.

use crate::system::{fd, int, items, list, reply};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rutile_vm::Interest;
use rutile_vm::prelude::*;
use std::time::Duration;

pub fn define(boot: &mut Boot) {
    boot.primitive("io_select_at_once", 1, select_at_once);
    boot.primitive("io_poll", 1, ready_events);
    boot.primitive("io_wait_any", 2, wait_any);
}

/// The events that each descriptor has now.
fn ready_events(vm: &mut Vm, call: &Call) -> Result {
    let watch = |pair: &[Value]| PollFd::from_borrowed_fd(fd(pair[0]), PollFlags::from_bits_retain(int(pair[1]) as _));
    let mut watched: Vec<PollFd> = items(vm, call[0]).chunks_exact(2).map(watch).collect();
    let outcome = rustix::io::retry_on_intr(|| poll(&mut watched, Some(&Timespec::default())));
    reply(vm, outcome.map(|_| list(vm, watched.iter().map(|one| u32::from(one.revents().bits())))))
}

fn wait_any(vm: &mut Vm, call: &Call) -> Result {
    let watch = |pair: &[Value]| (int(pair[0]) as i32, Interest::from_bits(int(pair[1])));
    let interests: Vec<_> = items(vm, call[0]).chunks_exact(2).map(watch).collect();
    let timeout = call[1].as_float().and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok());
    vm.wait_io(&interests, timeout)
}

/// Takes the three lists of `IO.select`, and gives those of the streams that are ready, or false if none is. It gives nil
/// unless all are open streams with one descriptor and no decoder.
fn select_at_once(vm: &mut Vm, call: &Call) -> Result {
    vm.blocking_point()?;
    let (mut watched, mut polled) = (Vec::new(), Vec::new());
    let kinds = [PollFlags::IN, PollFlags::OUT, PollFlags::PRI];
    for (list, events) in items(vm, call[0]).into_iter().zip(kinds).filter(|(list, _)| !list.is_nil()) {
        let Some(list) = list.as_array() else { return Ok(Value::NIL) };
        for io in list.to_vec(vm) {
            let is_plain = vm.ivar(io, sym!("write_side")).is_nil() && vm.ivar(io, sym!("decoder")).is_nil();
            let stream = io.as_data::<super::Stream>().filter(|_| is_plain).map(|stream| stream.get(vm));
            let Some((stream, descriptor)) = stream.and_then(|it| Some((it, it.descriptor?))) else {
                return Ok(Value::NIL);
            };
            watched.push((io, events, events == PollFlags::IN && !stream.input(vm).buffered().is_empty()));
            polled.push(PollFd::from_borrowed_fd(descriptor.fd(), events));
        }
    }
    // What counts as ready after a failure or a hang-up is decided in one place, in Ruby.
    let unusual = PollFlags::ERR | PollFlags::HUP | PollFlags::NVAL;
    if poll(&mut polled, Some(&Timespec::default())).is_err()
        || polled.iter().any(|fd| fd.revents().intersects(unusual))
    {
        return Ok(Value::NIL);
    }
    let ready = kinds.map(|kind| {
        let pairs = watched.iter().zip(&polled);
        let chosen = pairs
            .filter(|((_, events, is_buffered), fd)| *events == kind && (*is_buffered || !fd.revents().is_empty()));
        vm.array(&chosen.map(|((io, ..), _)| *io).collect::<Vec<_>>())
    });
    Ok(if ready.iter().all(|list| list.is_empty()) { Value::FALSE } else { vm.array(&ready.map(Value::from)).into() })
}

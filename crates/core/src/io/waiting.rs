//! Readiness of several descriptors. Both primitives take a flat list of descriptors and `poll` events.

use crate::system::{fd, int, items, list, reply};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rutile_vm::Interest;
use rutile_vm::prelude::*;
use std::time::Duration;

pub fn define(boot: &mut Boot) {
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

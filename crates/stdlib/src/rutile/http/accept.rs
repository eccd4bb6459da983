//! Accepting connections, and giving each to the worker that has the fewest.

use parking_lot::Mutex;
use rustix::net::{SocketFlags, acceptfrom_with};
use rutile_core::system::{fd, int, list, reply};
use rutile_vm::prelude::*;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// It counts towards its worker's load until it is dropped, which a worker's crash does too.
pub struct Socket {
    pub descriptor: OwnedFd,
    pub peer: Option<IpAddr>,
    load: Arc<AtomicUsize>,
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.load.fetch_sub(1, Relaxed);
    }
}

/// A socket on its way to a worker. Whoever takes it first owns it.
#[derive(Clone, Trace)]
#[trace(skip)]
struct Accepted(Arc<Mutex<Option<Socket>>>);

impl Payload for Accepted {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

/// How many connections each worker has.
#[derive(Trace)]
#[trace(skip)]
struct Loads(Vec<Arc<AtomicUsize>>);

impl Payload for Loads {}

pub fn define(boot: &mut Boot) {
    boot.primitive("http_loads", 1, |vm, call| {
        Ok(vm.new_data(ClassId::OBJECT, Loads((0..int(call[0])).map(|_| Arc::default()).collect())).into())
    });
    boot.primitive("http_total_load", 1, |vm, call| {
        Ok(loads(vm, call[0])?.iter().map(|load| load.load(Relaxed)).sum::<usize>().into())
    });
    boot.primitive("http_accept", 2, accept);
    boot.primitive("http_discard", 1, |vm, call| take(vm, call[0]).map(|_| Value::NIL));
}

fn loads(vm: &Vm, value: Value) -> Result<&[Arc<AtomicUsize>]> {
    value.as_data::<Loads>().map(|loads| &loads.get(vm).0[..]).ok_or_else(|| vm.type_error("not a server's loads"))
}

/// `(listener, loads)`: `[worker, socket]`, or a negated errno.
fn accept(vm: &mut Vm, call: &Call) -> Result {
    let lightest = loads(vm, call[1])?.iter().enumerate().min_by_key(|(_, load)| load.load(Relaxed));
    let (worker, load) = lightest.ok_or_else(|| vm.argument_error("a server needs a worker"))?;
    let accepted =
        acceptfrom_with(fd(call[0]), SocketFlags::NONBLOCK | SocketFlags::CLOEXEC).map(|(descriptor, peer)| {
            load.fetch_add(1, Relaxed);
            let peer = peer.and_then(|peer| SocketAddr::try_from(peer).ok()).map(|peer| peer.ip().to_canonical());
            let socket = Accepted(Arc::new(Mutex::new(Some(Socket { descriptor, peer, load: load.clone() }))));
            list(vm, [worker.into(), vm.new_data(ClassId::OBJECT, socket).value()])
        });
    reply(vm, accepted)
}

pub fn take(vm: &Vm, value: Value) -> Result<Socket> {
    let socket = value.as_data::<Accepted>().and_then(|accepted| accepted.get(vm).0.lock().take());
    socket.ok_or_else(|| vm.type_error("not an accepted socket"))
}

//! The primitives of the heap that runs a server. Their arguments are checked in `settings.rb`.

use super::access_log::AccessLog;
use super::front::Front;
use super::hub::{Hub, Limits, Mode};
use super::payload;
use rustix::fs::{MemfdFlags, memfd_create};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rutile_core::system::{bytes, fd, int, items, list, reply};
use rutile_vm::prelude::*;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

#[derive(Trace)]
#[trace(skip)]
struct Owner(Front);

impl Payload for Owner {}

/// How workers name the server.
#[derive(Clone, Trace)]
#[trace(skip)]
pub struct Handle(pub Arc<Hub>);

impl Payload for Handle {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("http_start", 5, start);
    boot.primitive("http_hub", 1, |vm, call| {
        Ok(vm.new_data(ClassId::OBJECT, Handle(front(vm, call)?.hub.clone())).into())
    });
    boot.primitive("http_adopt", 2, |vm, call| {
        let front = front(vm, call)?;
        reply(vm, duplicate(call[1]).map(|socket| front.adopt(socket)))
    });
    // `(front, hands_over)`
    boot.primitive("http_drain", 2, |vm, call| {
        front(vm, call)?.set_mode(if call[1].is_truthy() { Mode::HandingOver } else { Mode::Draining });
        Ok(Value::NIL)
    });
    boot.primitive("http_quiet?", 1, |vm, call| Ok(front(vm, call)?.is_quiet().into()));
    boot.primitive("http_retire_workers", 1, |vm, call| {
        front(vm, call)?.hub.dispatch.close();
        Ok(Value::NIL)
    });
    boot.primitive("http_stuck_workers", 1, |vm, call| {
        Ok(list(vm, std::mem::take(&mut *front(vm, call)?.hub.stuck_workers.lock())))
    });
    boot.primitive("http_stop", 1, |vm, call| {
        let kept = payload::<Owner>(vm, call[0])?.get_mut(vm).0.stop();
        Ok(list(vm, kept))
    });
    boot.primitive("http_memory_file", 0, |vm, _| reply(vm, memfd_create("handover", MemfdFlags::CLOEXEC)));
    boot.primitive("main_heap?", 0, |vm, _| Ok(vm.is_main_heap().into()));
    boot.primitive("http_statistics", 1, statistics);
}

fn front<'vm>(vm: &'vm Vm, call: &Call) -> Result<&'vm Front> {
    Ok(&payload::<Owner>(vm, call[0])?.get(vm).0)
}

pub fn duplicate(descriptor: Value) -> std::io::Result<OwnedFd> {
    fd(descriptor).try_clone_to_owned()
}

pub fn duration(seconds: Value) -> Duration {
    Duration::try_from_secs_f64(seconds.as_float().unwrap_or(0.0)).unwrap_or_default()
}

/// `(listener, workers, limits, [chain, key] or nil, log or nil)`. It keeps its own copies of the descriptors.
fn start(vm: &mut Vm, call: &Call) -> Result {
    let [header_size, body_size, connections, min_rate, header_timeout, transfer_timeout, idle_timeout] =
        items(vm, call[2])[..]
    else {
        return Err(vm.argument_error("not a server's limits"));
    };
    let count = |value: Value| int(value).cast_unsigned().max(1);
    let limits = Limits {
        header_size: count(header_size) as usize,
        body_size: count(body_size),
        connections: count(connections) as usize,
        min_rate: count(min_rate),
        header_timeout: duration(header_timeout),
        transfer_timeout: duration(transfer_timeout),
        idle_timeout: duration(idle_timeout),
    };
    let tls = match items(vm, call[3])[..] {
        [chain, key] => Some(tls_config(bytes(vm, chain), bytes(vm, key)).map_err(|why| vm.argument_error(why))?),
        _ => None,
    };
    let start = || {
        let log = call[4].present().map(duplicate).transpose()?.map(|log| AccessLog(log.into()));
        Front::start(Hub::new(limits, count(call[1]) as usize, tls, log)?, duplicate(call[0])?)
    };
    let front = start().map_err(|error| vm.os_error(error, "starting the server"))?;
    Ok(vm.new_data(ClassId::OBJECT, Owner(front)).into())
}

fn tls_config(chain: &[u8], key: &[u8]) -> std::result::Result<Arc<ServerConfig>, String> {
    let chain = CertificateDer::pem_slice_iter(chain).collect::<std::result::Result<Vec<_>, _>>();
    let chain = chain.ok().filter(|chain| !chain.is_empty()).ok_or("tls_cert holds no certificate in PEM")?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "tls_key holds no unencrypted private key in PEM")?;
    let mut config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| format!("tls_cert and tls_key cannot be used: {error}"))?;
    config.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
    Ok(Arc::new(config))
}

/// `[connections, queued, [[pid, busy, requests, memory, restarts], ...]]`
fn statistics(vm: &mut Vm, call: &Call) -> Result {
    let hub = &payload::<Handle>(vm, call[0])?.get(vm).0;
    let (queued, workers) = hub.dispatch.statistics();
    let workers = workers.into_iter().map(|it| {
        let pid = it.pid.map(|pid| vm.int(pid)).into();
        list(vm, [pid, it.busy.into(), vm.uint(it.requests), it.memory.into(), vm.uint(it.restarts)])
    });
    Ok(list(vm, [hub.connection_count().into(), queued.into(), list(vm, workers)]))
}

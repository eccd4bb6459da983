//! Ractor::Port: an unbounded channel from which only the Ractor that made it may receive.

use super::life::{self, Life};
use super::{classes, current, handle, moving, shareable};
use crate::channel::Channel;
use crate::channel::call::{Cases, Endpoint, Form, Operation, Outcome};
use crate::copier::Message;
use rutile_vm::prelude::*;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Trace)]
#[trace(skip)]
struct Port {
    channel: Arc<Channel>,
    owner: Arc<Life>,
    /// Among its owner's. The default port's is 0.
    number: u64,
}

impl Payload for Port {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

impl Port {
    fn is_closed(&self) -> bool {
        self.owner.ending.get().is_some() || self.channel.is_closed()
    }
}

pub fn define(boot: &mut Boot, ractor: ClassId, port_class: ClassId) {
    boot.class(port_class)
        .no_allocator()
        .keyword_method("send", 1, &["move"], |vm, call| send(vm, call, call.this))
        .method("<<", 1, |vm, call| send(vm, call, call.this))
        .method("receive", 0, |vm, call| receive(vm, call.this))
        .method("close", 0, |vm, call| close(vm, call.this).and(Ok(call.this)))
        .method("closed?", 0, |vm, call| Ok(port(vm, call.this)?.is_closed().into()));
    boot.class(ractor)
        .singleton_method("receive", 0, |vm, _| default_port(vm, current(vm).value()).and_then(|own| receive(vm, own)))
        .method("default_port", 0, |vm, call| default_port(vm, call.this))
        .keyword_method("send", 1, &["move"], send_to_ractor)
        .method("<<", 1, send_to_ractor)
        .method("monitor", 1, |vm, call| {
            Ok(handle(vm, call.this)?.get(vm).life.monitor(&port(vm, call[0])?.channel).into())
        })
        .method("unmonitor", 1, |vm, call| {
            handle(vm, call.this)?.get(vm).life.unmonitor(&port(vm, call[0])?.channel);
            Ok(call.this)
        });
    boot.primitive("new_port", 1, |vm, call| {
        let owner = current(vm).get(vm).life.clone();
        let number = owner.last_port_number.fetch_add(1, Relaxed) + 1;
        let class = call[0].as_class().unwrap_or(classes().port);
        Ok(instantiate(vm, class, Port { channel: life::new_port(), owner, number }))
    })
    .primitive("port_numbers", 1, |vm, call| {
        let port = port(vm, call[0])?;
        Ok(vm.array(&[vm.uint(port.owner.number), vm.uint(port.number)]).value())
    })
    .primitive("select_ports", 1, select);
}

pub fn is_port(value: Value) -> bool {
    value.as_data::<Port>().is_some()
}

fn instantiate(vm: &Vm, class: ClassId, port: Port) -> Value {
    let port = vm.new_data(class, port).value();
    vm.freeze(port);
    vm.issue_passport(port);
    port
}

fn port(vm: &Vm, value: Value) -> Result<&Port> {
    life::notice_fork();
    let wrong_type = || vm.type_error(format!("wrong argument type {} (expected Ractor::Port)", vm.describe(value)));
    Ok(value.as_data::<Port>().ok_or_else(wrong_type)?.get(vm))
}

fn default_port(vm: &mut Vm, ractor: Value) -> Result {
    let handle = handle(vm, ractor)?;
    if handle.get(vm).default_port.is_nil() {
        let owner = handle.get(vm).life.clone();
        let port = instantiate(vm, classes().port, Port { channel: owner.default_port.clone(), owner, number: 0 });
        handle.get_mut(vm).default_port = Held::new(port);
    }
    Ok(handle.get(vm).default_port.get(vm))
}

fn check_owner(vm: &mut Vm, value: Value, refusal: &str) -> Result<()> {
    let is_own = Arc::ptr_eq(&port(vm, value)?.owner, &current(vm).get(vm).life);
    if is_own { Ok(()) } else { Err(crate::error(vm, "Ractor::Error", refusal)) }
}

fn closed(vm: &mut Vm) -> Unwind {
    crate::error(vm, "Ractor::ClosedError", "The port was already closed")
}

const NOT_THE_OWNER: &str = "only allowed from the creator Ractor of this port";

static PORT: Endpoint = Endpoint {
    channel: |vm, value| Ok(&port(vm, value)?.channel),
    finish: |vm, target, outcome| match (outcome, target.as_array()) {
        (Outcome::Received(index, message), Some(_)) => {
            message.decode(vm).map(|value| vm.array(&[index.into(), value]).value())
        }
        (Outcome::Received(_, message), None) => message.decode(vm),
        (Outcome::Sent(_), _) => Ok(target),
        _ => Err(closed(vm)),
    },
};

fn send_to_ractor(vm: &mut Vm, call: &Call) -> Result {
    default_port(vm, call.this).and_then(|port| send(vm, call, port))
}

/// It never waits, since a port has no bound.
fn send(vm: &mut Vm, call: &Call, target: Value) -> Result {
    if port(vm, target)?.owner.ending.get().is_some() {
        return Err(closed(vm));
    }
    shareable::keep_identity(vm, call[0]);
    let message = Message::encode_for_ractor(vm, call[0], "value")?;
    Operation::new(target, Form::Other(&PORT)).start(vm, Some(message))?;
    if call.keyword(0).is_some_and(Value::is_truthy) {
        moving::give_up(vm, call[0]);
    }
    Ok(call.this)
}

fn receive(vm: &mut Vm, port: Value) -> Result {
    check_owner(vm, port, NOT_THE_OWNER)?;
    Operation::new(port, Form::Other(&PORT)).start(vm, None)
}

fn close(vm: &mut Vm, value: Value) -> Result<()> {
    check_owner(vm, value, "closing port by other ractors is not allowed")?;
    vm.let_other_heaps_run();
    port(vm, value).map(|port| port.channel.close())
}

/// Takes an Array that no program has, and gives an index in it and the message.
fn select(vm: &mut Vm, call: &Call) -> Result {
    let ports = vm.to_ary(call[0])?.to_vec(vm);
    for &value in &ports {
        check_owner(vm, value, NOT_THE_OWNER)?;
        if port(vm, value).is_ok_and(|port| port.is_closed() && port.channel.buffered() == 0) {
            return Err(closed(vm));
        }
    }
    Operation::new(call[0], Form::Other(&PORT)).select(vm, Cases::receive(ports.len()))
}

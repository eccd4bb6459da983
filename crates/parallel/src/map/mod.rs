//! The primitives of `Rutile.map`: lending its block to new heaps, and starting those.

use crate::channel::channel;
use crate::copier::{Launch, Prepared};
use crate::isolated;
use crate::sharing::parts::{Closure, list_parts, walk};
use rutile_core::regexp::MatchData;
use rutile_vm::prelude::*;
use std::sync::Arc;

pub fn define(boot: &mut Boot) {
    boot.primitive("cores", 0, |_, _| Ok(rutile_vm::cores().into()))
        .primitive("prepare_map_workers", 3, prepare_workers)
        .primitive("start_map_worker", 2, start_worker)
        .primitive("freeze_what_is_lent", 1, freeze_what_is_lent);
}

/// Takes the block and the two channels.
fn prepare_workers(vm: &mut Vm, call: &Call) -> Result {
    walk(vec![call[0]], |value, pending| {
        match Closure::of(vm, value) {
            Some(closure) => pending.extend(checked_values(vm, &closure)?),
            None if value.is_frozen() => _ = vm.make_twin_if_large(value),
            None => {}
        }
        Ok(())
    })?;
    // While a variable holds the block, it is part of the image, and so crosses by the rules of a new heap.
    let (holder, arguments) = (vm.class_value(ClassId::ISOLATED_THREAD), vm.array(call.args()).value());
    vm.init_ivar(holder, sym!("lent"), call[0]);
    let launch = Launch::prepare(vm, sym!("run_map_worker").into(), arguments);
    vm.init_ivar(holder, sym!("lent"), Value::NIL);
    Ok(vm.new_data(ClassId::INTERNAL, Prepared(Arc::new(launch?))).value())
}

fn checked_values(vm: &Vm, closure: &Closure) -> Result<Vec<Value>> {
    if let Some(&variable) = closure.captures.assigned.first().filter(|_| !closure.code.source.builtin) {
        let name = closure.name_of(vm, variable);
        return Err(vm.type_error(format!("a block that assigns the outer variable '{name}' cannot run in parallel")));
    }
    if closure.captures.uses_binding() {
        return Err(vm.type_error("a block that uses its binding cannot run in parallel; move that part to a method"));
    }
    Ok(closure.values(vm))
}

/// Takes what `prepare_workers` gave, and a channel to close when the worker has ended.
fn start_worker(vm: &mut Vm, call: &Call) -> Result {
    let launch = call[0].as_data::<Prepared>().ok_or_else(|| vm.type_error("not a launch"))?.get(vm).0.clone();
    let results = channel(vm, call[1])?.clone();
    isolated::start(vm, ClassId::ISOLATED_THREAD, launch, None, move || results.close())
}

/// Gives the Queues, which cannot be frozen. Locks, streams and channels stay usable, since nothing that is done to those is lost.
fn freeze_what_is_lent(vm: &mut Vm, call: &Call) -> Result {
    let (queue_class, queues) = (vm.class_at("Thread::Queue")?, vm.array(&[]));
    walk(vec![call[0]], |value, pending| {
        match value.kind() {
            Kind::Proc => pending.extend(Closure::of(vm, value).into_iter().flat_map(|closure| closure.values(vm))),
            _ if vm.classes.is_a(value, queue_class) => queues.append(vm, value),
            Kind::Data if !value.is_plain_payload() && value.as_data::<MatchData>().is_none() => {}
            Kind::Object if vm.is_left_behind(value) => {}
            _ => {
                list_parts(vm, value, pending);
                vm.freeze(value);
            }
        }
        Ok(())
    })
    .map(|()| queues.value())
}

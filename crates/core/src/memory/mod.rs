//! GC and ObjectSpace.

mod inspection;
mod statistics;
mod weak;
mod weak_maps;

pub use weak::Weak;

use rutile_vm::Collection;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    let gc = boot.define_module(ClassId::OBJECT, "GC");
    boot.class(gc)
        .singleton_keyword_method("start", 0, &["full_mark", "immediate_mark", "immediate_sweep"], start)
        .singleton_method("enable", 0, |vm, _| Ok(vm.set_gc_disabled(false).into()))
        .singleton_method("disable", 0, |vm, _| Ok(vm.set_gc_disabled(true).into()))
        .singleton_method("count", 0, |vm, _| Ok(vm.uint(vm.gc_stats().minor_count + vm.gc_stats().major_count)))
        .singleton_method("stress", 0, |vm, _| Ok(vm.is_gc_stressed().into()))
        .singleton_method("stress=", 1, set_stress);
    boot.primitive("gc_time", 0, |vm, _| Ok(vm.uint(vm.gc_stats().time.as_nanos() as u64)))
        .primitive("known_object_id", 1, |vm, call| Ok(vm.known_object_id(call[0]).into()))
        .primitive("objects_of", 1, objects_of)
        .primitive("finalizer_record", 1, |vm, call| Ok(vm.finalizer_record(call[0]).into()))
        .primitive("set_finalizer_record", 2, set_finalizer_record)
        .primitive("take_finalizer_records", 0, take_finalizer_records)
        .primitive("enter_zone", 0..=1, enter_zone)
        .primitive("proc_self", 1, |vm, call| {
            Ok(call[0].as_proc().and_then(|block| Some(block.get(vm).env(vm)?.this(vm))).into())
        })
        .primitive("object_id_of", 1, |vm, call| Ok(vm.object_id(call[0])))
        .primitive("collectable?", 1, |_, call| {
            Ok((call[0].is_heap() && !matches!(call[0].kind(), Kind::Float | Kind::BigInteger)).into())
        });
    inspection::define(boot);
    statistics::define(boot);
    weak::define(boot);
}

fn start(vm: &mut Vm, call: &Call) -> Result {
    vm.collect(if call.keyword(0).is_none_or(Value::is_truthy) { Collection::Major } else { Collection::Minor });
    vm.check_interrupts().map(Into::into)
}

fn set_stress(vm: &mut Vm, call: &Call) -> Result {
    vm.set_gc_stress(call[0].is_truthy().into());
    Ok(call[0])
}

fn objects_of(vm: &mut Vm, call: &Call) -> Result {
    let class = call[0].as_class().ok_or_else(|| vm.type_error("class or module required"))?;
    let mut objects = vm.all_objects();
    objects.retain(|object| object.as_class().is_none());
    // A class has no object until it is first touched.
    objects.extend(vm.classes.all().map(|definition| vm.class_value(definition.id())));
    objects.retain(|&object| !vm.classes.is_internal(object) && vm.classes.is_a(object, class));
    Ok(vm.array(&objects).into())
}

fn set_finalizer_record(vm: &mut Vm, call: &Call) -> Result {
    vm.check_frozen(call[0])?;
    vm.set_finalizer_record(call[0], call[1].present());
    Ok(call[1])
}

fn take_finalizer_records(vm: &mut Vm, _: &Call) -> Result {
    let records = vm.take_finalizer_records();
    Ok(vm.array(&records).into())
}

/// Moves the fiber to a zone, a new one unless it is given, and gives the one that it was in.
fn enter_zone(vm: &mut Vm, call: &Call) -> Result {
    let zone = call.get(0).and_then(Value::as_int).map_or_else(|| rutile_vm::serial() as usize, |zone| zone as usize);
    Ok(std::mem::replace(&mut vm.current_fiber().get_mut(vm).zone, zone).into())
}

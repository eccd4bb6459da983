//! Thread::Backtrace::Location.

use rutile_vm::prelude::*;
use rutile_vm::{Backtrace, Location};

pub fn define(boot: &mut Boot) {
    let backtrace = boot.define_class(ClassId::THREAD, "Backtrace", ClassId::OBJECT);
    let location = boot.define_class(backtrace, "Location", ClassId::OBJECT);
    boot.class(location)
        .no_allocator()
        .method("lineno", 0, |vm, call| Ok(this(vm, call)?.line.into()))
        .method("label", 0, |vm, call| Ok(vm.string(&this(vm, call)?.label).into()))
        .method("base_label", 0, |vm, call| {
            let (name, encoding) = &this(vm, call)?.base_label;
            Ok(vm.new_string(name, *encoding).into())
        })
        .method("path", 0, |vm, call| Ok(text(vm, this(vm, call)?.source.as_ref().map(|source| &*source.path))))
        .method("absolute_path", 0, |vm, call| {
            Ok(text(vm, this(vm, call)?.source.as_ref().and_then(|source| source.real_path.as_deref())))
        })
        .method("to_s", 0, |vm, call| Ok(text(vm, Some(&this(vm, call)?.to_bytes()))));
    boot.primitive("raw_backtrace?", 1, |_, call| Ok(call[0].as_data::<Backtrace>().is_some().into()))
        .primitive("backtrace_locations", 1, |vm, call| {
            let locations = call[0].as_data::<Backtrace>().map(|raw| raw.get(vm).locations(vm));
            locations.map_or(Ok(Value::NIL), |locations| list(vm, locations.into_iter()))
        })
        .primitive("location_node_id", 1, |vm, call| {
            let place = call[0].as_data::<Location>().and_then(|location| location.get(vm).place.as_ref());
            Ok(place.and_then(|(code, instruction)| code.body().nodes.at(*instruction)).into())
        })
        // `(start, length)`, without the built-in method that asks. Nil if it starts past the end.
        .primitive("current_locations", 0..=2, |vm, call| {
            let [start, length] = [0, 1].map(|index| call.get(index)?.as_int().map(|number| number.max(0) as usize));
            let found = vm.innermost_locations(start.unwrap_or(0) + 1, length.unwrap_or(usize::MAX));
            let found = found.or_else(|| start.is_none_or(|start| start == 0).then(Vec::new));
            found.map_or(Ok(Value::NIL), |locations| list(vm, locations.into_iter()))
        });
}

fn this<'vm>(vm: &'vm Vm, call: &Call) -> Result<&'vm Location> {
    Ok(call.data::<Location>(vm)?.get(vm))
}

fn text(vm: &Vm, bytes: Option<&[u8]>) -> Value {
    bytes.map(|bytes| vm.new_string(bytes, Encoding::UTF_8)).into()
}

fn list(vm: &mut Vm, locations: impl Iterator<Item = Location>) -> Result {
    let class = vm.class_named(&[sym!("Thread"), sym!("Backtrace"), sym!("Location")])?;
    Ok(vm.array(&locations.map(|location| vm.new_data(class, location).value()).collect::<Vec<_>>()).into())
}

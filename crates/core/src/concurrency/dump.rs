//! `Rutile.dump`.

use rutile_vm::observe::{FiberDump, HeapDump, ThreadDump};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::RUTILE).singleton_method("dump", 0, |vm, _| vm.dump(|vm, heaps| Ok(list(vm, &heaps, heap))));
}

fn list<T>(vm: &Vm, items: &[T], convert: fn(&Vm, &T) -> Value) -> Value {
    vm.array(&items.iter().map(|item| convert(vm, item)).collect::<Vec<_>>()).into()
}

fn text(vm: &Vm, text: Option<&String>) -> Value {
    text.map(|text| vm.string(text)).into()
}

fn table(vm: &Vm, fields: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let table = vm.hash();
    fields.into_iter().for_each(|(name, value)| table.insert_distinct(vm, Sym::new(name).into(), value));
    table.into()
}

fn heap(vm: &Vm, heap: &HeapDump) -> Value {
    table(
        vm,
        [("id", vm.uint(heap.id)), ("threads", heap.threads.as_ref().map(|threads| list(vm, threads, thread)).into())],
    )
}

fn thread(vm: &Vm, thread: &ThreadDump) -> Value {
    let status = vm.string(if thread.is_running { "run" } else { "sleep" }).value();
    let own = [("title", text(vm, Some(&thread.title))), ("name", text(vm, thread.name.as_ref())), ("status", status)];
    let fibers = list(vm, &thread.fibers, |vm, fiber| table(vm, position(vm, fiber)));
    table(vm, own.into_iter().chain(position(vm, &thread.current)).chain([("fibers", fibers)]))
}

fn position(vm: &Vm, fiber: &FiberDump) -> [(&'static str, Value); 3] {
    [
        ("waits_for", text(vm, fiber.waits_for.as_ref())),
        ("held_by", text(vm, fiber.held_by.as_ref())),
        ("backtrace", list(vm, &fiber.backtrace, |vm, line| vm.string(line).into())),
    ]
}

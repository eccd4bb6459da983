//! What a new heap gets in the place of a thing that cannot cross: one of the same class that is closed or dead.

use rutile_core::closed_stream;
use rutile_vm::class::ClassKind;
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use rutile_vm::sched::{Fiber, Thread};

/// Above every process id that a system gives.
const NO_PROCESS: i32 = i32::MAX;

pub fn define(boot: &mut Boot) {
    // Takes a class whose instances are connections, and a Hash of the variables that a stand-in has other values for.
    boot.primitive("bind_to_heap", 2, |vm, call| {
        vm.set_ivar(call[0], sym!("stand_in_ivars"), call[1]).map(Value::from)
    })
    .primitive("left_behind?", 1, |vm, call| Ok(vm.is_left_behind(call[0]).into()))
    .primitive("heap_note", 1, |vm, call| Ok(vm.string(vm.heap_note(call[0])).into()));
}

#[derive(Clone, Copy)]
pub enum StandIn {
    Stream,
    Thread,
    Fiber,
    /// A plain object, whose variables hold further stand-ins.
    Object,
    /// Any other native payload. Every native method refuses it.
    Payload,
}

#[derive(Trace)]
struct Absent;

impl Payload for Absent {}

impl StandIn {
    pub fn for_payload(value: Value) -> Self {
        match (value.as_data::<Thread>(), value.as_data::<Fiber>()) {
            (Some(_), _) => Self::Thread,
            (_, Some(_)) => Self::Fiber,
            _ => Self::Payload,
        }
    }

    pub fn make(self, vm: &Vm, class: ClassId) -> Value {
        let object = match self {
            Self::Stream => closed_stream(vm, class),
            Self::Thread => vm.dead_thread(class).value(),
            Self::Fiber => vm.dead_fiber(class).value(),
            Self::Object => vm.new_object(class),
            Self::Payload => vm.new_data(class, Absent).value(),
        };
        vm.mark_left_behind(object);
        object
    }
}

/// What `Primitive.bind_to_heap` was given for the class, if its instances cannot cross.
pub fn stand_in_ivars(vm: &Vm, class: ClassId) -> Option<Hash> {
    vm.classes.superclasses(class).find_map(|class| vm.ivar(vm.class_value(class), sym!("stand_in_ivars")).as_hash())
}

/// An instance of the class, as a message names it.
pub fn describe(vm: &Vm, class: ClassId) -> String {
    let definition = vm.classes.definition(class);
    let real = definition.superclass.filter(|_| definition.kind == ClassKind::Singleton).unwrap_or(class);
    format!("a {}", vm.class_name(real))
}

/// What `Process.pid` gives in this heap.
pub fn process_id(vm: &Vm) -> i64 {
    vm.ivar(Value::PRIMITIVE, sym!("own_pid")).as_int().unwrap_or_else(|| process().id().into())
}

/// A pool notices a fork by the process id that it noted, and then starts new threads or connections. For it to do so
/// in a new heap too, such a note arrives as this value. `None` if the variable is no such note.
pub fn outdated_process_id(name: Sym, value: Value, process_id: i64) -> Option<Value> {
    let is_note = value
        .as_int()
        .is_some_and(|number| name.bytes().starts_with(b"@") && name.bytes().ends_with(b"pid") && number == process_id);
    is_note.then(|| NO_PROCESS.into())
}

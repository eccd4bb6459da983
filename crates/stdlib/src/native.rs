//! What the primitives of several libraries share.

use rutile_vm::prelude::*;
use std::fmt::Display;

/// An error of a class that a library has defined in Ruby.
pub fn failure(vm: &mut Vm, class: &str, message: impl Display) -> Unwind {
    vm.class_at(class).map_or_else(|unwind| unwind, |class| vm.error(class, message.to_string()))
}

pub fn payload<T: Payload>(vm: &Vm, value: Value) -> Result<Data<T>> {
    value.as_data().ok_or_else(|| vm.type_error(format!("uninitialized object{}", vm.heap_note(value))))
}

pub fn binary(vm: &Vm, bytes: &[u8]) -> Value {
    vm.new_string(bytes, Encoding::BINARY).into()
}

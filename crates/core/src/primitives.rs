//! The general primitives that all core Ruby builds on: conversions, type tests and hidden state.

use rutile_vm::Visibility;
use rutile_vm::class::{Allocator, MethodBody, MethodEntry};
use rutile_vm::prelude::*;
use std::time::Duration;

pub fn define(boot: &mut Boot) {
    boot.primitive("to_int", Frameless(1), |vm, call| vm.to_integer(call[0]))
        .primitive("to_long", Frameless(1), |vm, call| vm.to_int(call[0]).map(|number| vm.int(number)))
        .primitive("to_float", Frameless(1), |vm, call| vm.to_float(call[0]).map(|number| vm.float(number)))
        .primitive("to_str", Frameless(1), |vm, call| vm.to_str(call[0]).map(Into::into))
        .primitive("to_ary", Frameless(1), |vm, call| vm.to_ary(call[0]).map(Into::into))
        .primitive("to_hash", Frameless(1), |vm, call| vm.to_hash(call[0]).map(Into::into))
        .primitive("to_sym", Frameless(1), |vm, call| vm.to_sym(call[0]).map(Into::into))
        .primitive("try_str", Frameless(1), |vm, call| vm.try_str(call[0]).map(Into::into))
        .primitive("try_ary", Frameless(1), |vm, call| vm.try_ary(call[0]).map(Into::into))
        .primitive("try_hash", Frameless(1), |vm, call| vm.try_hash(call[0]).map(Into::into))
        .primitive("to_s", Frameless(1), |vm, call| vm.to_s(call[0]).map(Into::into))
        .primitive("inspect", 1, |vm, call| crate::support::listing::inspected(vm, call[0]).map(Into::into))
        .primitive("class_of", Frameless(1), |vm, call| Ok(vm.class_value(vm.classes.real_class(call[0]))))
        .primitive("class_name", 1, |vm, call| Ok(vm.string(&vm.class_name_of(call[0])).into()))
        .primitive("describe", 1, |vm, call| Ok(vm.string(&vm.describe(call[0])).into()))
        .primitive("is_a?", Frameless(2), |vm, call| Ok(vm.classes.is_a(call[0], class_argument(vm, call[1])?).into()))
        .primitive("identical?", 2, |_, call| Ok((call[0] == call[1]).into()))
        .primitive("equal?", Frameless(2), |vm, call| vm.equal(call[0], call[1]).map(Into::into))
        .primitive("compare", Frameless(2), |vm, call| Ok((vm.compare(call[0], call[1])? as i32).into()))
        .primitive("ordering", Frameless(3), |vm, call| Ok((vm.ordering(call[0], call[1], call[2])? as i32).into()))
        .primitive("responds_to?", Frameless(2), responds_to)
        .primitive("check_frozen", 1, |vm, call| vm.check_frozen(call[0]).map(|()| call[0]))
        .primitive("freeze", 1, freeze)
        .primitive("allocate", Frameless(1), |vm, call| vm.allocate(class_argument(vm, call[0])?))
        .primitive("undefine_allocator", 1, undefine_allocator)
        .primitive("ivar", Frameless(2), |vm, call| vm.to_sym(call[1]).map(|name| vm.ivar(call[0], name)))
        .primitive("set_ivar", 3, set_ivar)
        .primitive("enter_recursion", 3, enter_recursion)
        .primitive("leave_recursion", 3, leave_recursion)
        .primitive("last_match", 0, |vm, _| Ok(vm.last_match()))
        .primitive("set_last_match", 1, set_last_match)
        .primitive("last_line", 0, |vm, _| Ok(vm.last_line()))
        .primitive("set_last_line", 1, set_last_line)
        .primitive("same_items?", Frameless(2), |_, call| {
            Ok(call[0]
                .as_array()
                .zip(call[1].as_array())
                .is_some_and(|(left, right)| left.has_same_items(right))
                .into())
        })
        .primitive("array_push", 2, |vm, call| vm.to_ary(call[0])?.push(vm, call[1]).map(|()| call[0]))
        .primitive("define_reader", 3, |vm, call| define_accessor(vm, call, MethodBody::Reader))
        .primitive("define_writer", 3, |vm, call| define_accessor(vm, call, MethodBody::Writer))
        .primitive("define_global", 2..=3, define_global)
        .primitive("wait_io", 3, wait_io);
}

fn class_argument(vm: &Vm, value: Value) -> Result<ClassId> {
    value.as_class().ok_or_else(|| vm.type_error("class or module required"))
}

fn responds_to(vm: &mut Vm, call: &Call) -> Result {
    let name = vm.to_sym(call[1])?;
    vm.responds_to(call[0], name).map(Into::into)
}

fn freeze(vm: &mut Vm, call: &Call) -> Result {
    vm.freeze(call[0]);
    Ok(call[0])
}

fn undefine_allocator(vm: &mut Vm, call: &Call) -> Result {
    vm.class_def_mut(class_argument(vm, call[0])?).allocator = Allocator::Undefined;
    Ok(Value::NIL)
}

fn set_ivar(vm: &mut Vm, call: &Call) -> Result {
    let name = vm.to_sym(call[1])?;
    vm.init_ivar(call[0], name, call[2]);
    Ok(call[2])
}

fn enter_recursion(vm: &mut Vm, call: &Call) -> Result {
    let purpose = vm.to_sym(call[0])?;
    Ok(vm.enter_recursion(purpose, call[1], call[2]).into())
}

fn leave_recursion(vm: &mut Vm, call: &Call) -> Result {
    let purpose = vm.to_sym(call[0])?;
    vm.leave_recursion(purpose, call[1], call[2]);
    Ok(Value::NIL)
}

fn set_last_match(vm: &mut Vm, call: &Call) -> Result {
    vm.set_last_match(call[0]);
    Ok(call[0])
}

fn set_last_line(vm: &mut Vm, call: &Call) -> Result {
    vm.set_last_line(call[0]);
    Ok(call[0])
}

fn define_accessor(vm: &mut Vm, call: &Call, body: fn(Sym) -> MethodBody) -> Result {
    let (class, name, variable) = (class_argument(vm, call[0])?, vm.to_sym(call[1])?, vm.to_sym(call[2])?);
    vm.add_method(class, name, MethodEntry::new(name, body(variable), Visibility::Public))?;
    Ok(name.into())
}

fn define_global(vm: &mut Vm, call: &Call) -> Result {
    let (name, getter) = (vm.to_sym(call[0])?, vm.to_sym(call[1])?);
    vm.define_global(name, getter, call.get(2).and_then(Value::as_sym));
    Ok(Value::NIL)
}

fn wait_io(vm: &mut Vm, call: &Call) -> Result {
    let (descriptor, interest) = (vm.to_int(call[0])? as i32, Interest::from_bits(vm.to_int(call[1])?));
    let seconds = call[2].present().map(|seconds| vm.to_float(seconds)).transpose()?;
    let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok());
    vm.wait_io(&[(descriptor, interest)], timeout)
}

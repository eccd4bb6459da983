//! `Struct#inspect` and `Data#inspect`.

use super::Layout;
use crate::support::listing::inspected;
use crate::support::names::{is_constant_name, is_local_name};
use rutile_vm::prelude::*;

pub fn inspect(vm: &mut Vm, object: Value, kind: &str) -> Result {
    let (layout, name) = (Layout::of(vm, vm.class_of(object))?, vm.class_name_of(object));
    vm.check_native_stack()?;
    vm.guard_recursion(sym!("inspect"), object, Value::NIL, |vm, is_recursive| {
        if is_recursive {
            return Ok(vm.string(&format!("#<{kind} {name}:...>")).into());
        }
        let text = vm.string_with_capacity(64, Encoding::UTF_8);
        let name = if name.starts_with('#') { "" } else { &name };
        ["#<", kind, " ", name].iter().try_for_each(|part| text.push_bytes(vm, part.as_bytes()))?;
        let mut separator = if name.is_empty() { "" } else { " " };
        for (member, value) in layout.members.to_vec(vm).into_iter().zip(layout.values(vm, object)) {
            text.push_bytes(vm, std::mem::replace(&mut separator, ", ").as_bytes())?;
            let label = match member.as_sym().filter(|&member| is_local_name(member) || is_constant_name(member)) {
                Some(plain) => vm.symbol_string(plain),
                None => inspected(vm, member)?,
            };
            text.append(vm, label)?;
            text.push_bytes(vm, b"=")?;
            inspected(vm, value).and_then(|value| text.append(vm, value))?;
        }
        text.push_bytes(vm, b">").map(|()| text.into())
    })
}

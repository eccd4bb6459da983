//! The directives `p` and `P`. A packed String keeps the Strings that it points to, and only those can be unpacked.

use rutile_vm::prelude::*;

/// A String that stays where it is until it changes, and its address.
pub fn pin(vm: &Vm, string: Str) -> (Str, usize) {
    let string = if string.value().is_shared() { string.dup(vm) } else { string };
    (string, string.lend(vm, 1).addr())
}

pub fn attach(vm: &Vm, packed: Str, pointees: &[(Str, usize)]) {
    let pairs: Vec<Value> =
        pointees.iter().flat_map(|&(string, address)| [string.into(), vm.uint(address as u64)]).collect();
    vm.init_ivar(packed.value(), sym!("pointees"), vm.array(&pairs).into());
}

/// `None` for a null pointer.
pub fn follow(vm: &Vm, packed: Value, address: usize) -> Result<Option<Str>> {
    if address == 0 {
        return Ok(None);
    }
    let pairs =
        vm.ivar(packed, sym!("pointees")).as_array().ok_or_else(|| vm.argument_error("no associated pointer"))?;
    let index = (0..pairs.len()).step_by(2).find(|&index| pairs.at(vm, index + 1).as_int() == Some(address as i64));
    index.map(|index| pairs.at(vm, index).as_string()).ok_or_else(|| vm.argument_error("non associated pointer"))
}

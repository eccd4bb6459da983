//! Hash codes of containers, which may contain themselves.

use rutile_vm::prelude::*;

/// The code of every container from which a cycle can be reached. Two such containers may be `eql?`
/// though their cycles close at different depths, so nothing inside them may count.
const CYCLIC: u64 = 0x5bd1_e995_5bd1_e995;

/// Whether the value holds no other, and so cannot lead into a cycle.
#[inline]
pub fn is_leaf(vm: &Vm, value: Value) -> bool {
    !value.is_heap() || vm.class_of(value) == ClassId::STRING
}

/// The code of an object that consists of `parts`.
pub fn parts_code(vm: &mut Vm, object: Value, seed: u64, parts: &[Value]) -> Result {
    let combine = |vm: &mut Vm| parts.iter().try_fold(seed, |code, &part| Ok(mix(code, vm.hash_of(part)?)));
    let flat = parts.iter().all(|&part| is_leaf(vm, part));
    if flat { combine(vm) } else { structural_code(vm, object, combine) }.map(code_value)
}

/// A program's own `hash` may wrap its parts in a new Array each time, so a cycle shows only at the object itself.
pub fn element_code(vm: &mut Vm, element: Value) -> Result<u64> {
    if is_leaf(vm, element) || vm.is_builtin_method(element, sym!("hash")) {
        return vm.hash_of(element);
    }
    guarded_code(vm, sym!("element_hash"), element, |vm| vm.hash_of(element))
}

/// A hash code as a small Integer.
pub fn code_value(code: u64) -> Value {
    (code as usize & Value::MAX_INT as usize).into()
}

/// Folds `part` into `code`, so that order matters.
#[inline]
pub fn mix(code: u64, part: u64) -> u64 {
    let product = u128::from(code.rotate_left(23) ^ part ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

/// The code that `combine` computes from the parts of `container`, unless they lead into a cycle.
pub fn structural_code(vm: &mut Vm, container: Value, combine: impl FnOnce(&mut Vm) -> Result<u64>) -> Result<u64> {
    guarded_code(vm, sym!("hash"), container, combine)
}

fn guarded_code(
    vm: &mut Vm,
    purpose: Sym,
    container: Value,
    combine: impl FnOnce(&mut Vm) -> Result<u64>,
) -> Result<u64> {
    let cycles_met = |vm: &Vm| crate::counters::get(vm, sym!("hash_cycles_met"));
    let before = cycles_met(vm);
    vm.check_native_stack()?;
    let code = vm.guard_recursion(purpose, container, Value::NIL, |vm, recursive| {
        if !recursive {
            return combine(vm);
        }
        crate::counters::set(vm, sym!("hash_cycles_met"), before + 1);
        Ok(CYCLIC)
    })?;
    Ok(if cycles_met(vm) == before { code } else { CYCLIC })
}

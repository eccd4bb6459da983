//! The primitives behind `require "continuation"`.

use rutile_vm::Continuation;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("with_continuation", 1, capture).primitive("continue", 2, |vm, call| {
        let continuation = call[0]
            .as_data::<Continuation>()
            .ok_or_else(|| vm.runtime_error(format!("uninitialized continuation{}", vm.heap_note(call[0]))))?;
        vm.call_continuation(continuation, call[1])
    });
}

fn capture(vm: &mut Vm, call: &Call) -> Result {
    let (block, class) = call
        .block
        .zip(call[0].as_class())
        .ok_or_else(|| vm.local_jump_error("no block given", sym!("noreason"), Value::NIL))?;
    let continuation = vm.capture_continuation(class);
    vm.tail_yield(block, &Args::new(Value::NIL, &[continuation.value()], None))
}

//! Hash functions that plug into `Digest::Base`.

use super::data::data_of;
use super::prelude::*;

/// `rb_digest_metadata_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Algorithm {
    version: Int,
    digest_len: usize,
    block_len: usize,
    context_size: usize,
    start: Function,
    update: Function,
    finish: Function,
}

/// Each takes the object that `rb_digest_make_metadata` gave. A context is a String.
pub fn define(boot: &mut Boot) {
    boot.primitive("c_digest_sizes", 1, |vm, call| {
        algorithm(vm, call).map(|it| vm.array(&[it.digest_len, it.block_len, it.context_size].map(Value::from)).into())
    })
    .primitive("c_digest_start", 2, |vm, call| step(vm, call, |algorithm| algorithm.start))
    .primitive("c_digest_update", 3, |vm, call| step(vm, call, |algorithm| algorithm.update))
    .primitive("c_digest_finish", 3, |vm, call| step(vm, call, |algorithm| algorithm.finish));
}

fn algorithm(vm: &Vm, call: &Call) -> Result<Algorithm> {
    let algorithm = Some(data_of(vm, call[0])).filter(|data| !data.is_null()).map(|data| load(data.cast()));
    algorithm.ok_or_else(|| vm.type_error(format!("wrong digest metadata{}", vm.heap_note(call[0]))))
}

/// Passes the context, and then any other String's bytes and length.
fn step(vm: &mut Vm, call: &Call, choose: fn(Algorithm) -> Function) -> Result {
    let (function, context) = (choose(algorithm(vm, call)?), vm.to_str(call[1])?);
    let other = call.get(2).map_or(Ok(context), |other| vm.to_str(other))?;
    let arguments = (super::strings::lend(vm, context), super::strings::lend(vm, other), other.len());
    Invocation::new(Value::NIL).finish(vm, || call_c::<()>(function, arguments)).map(|()| other.into())
}

api! { |vm, frame|
    fn rb_digest_namespace() -> Value => { vm.call(Value::PRIMITIVE, sym!("c_digest_namespace"), &[]) }
}

//! Proc, Method and UnboundMethod.

pub mod method;
mod procs;
pub mod signature;

pub(crate) use method::MethodObject;
pub(crate) use procs::signature;
pub(crate) use signature::Signature;

use rutile_vm::Boot;

pub fn define(boot: &mut Boot) {
    method::define(boot);
    procs::define(boot);
}

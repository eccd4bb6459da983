//! Proc, Method and UnboundMethod.

pub mod method;
mod procs;
pub mod signature;

use rutile_vm::Boot;

pub fn define(boot: &mut Boot) {
    method::define(boot);
    procs::define(boot);
}

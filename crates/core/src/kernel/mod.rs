//! BasicObject, Kernel and Binding.

mod binding;
mod copying;
mod eval;
mod frames;
mod ivars;
mod object;
pub mod version;

use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    binding::define(boot);
    copying::define(boot);
    eval::define(boot);
    frames::define(boot);
    ivars::define(boot);
    object::define(boot);
    version::define(boot);
}

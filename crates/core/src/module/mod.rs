//! Module, Class and Refinement.

mod ancestry;
pub mod class;
pub mod class_variables;
pub mod constants;
pub mod definitions;
mod identity;
pub mod refinements;
pub mod reflection;
pub mod visibility;

pub use class::check_inheritable;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    ancestry::define(boot);
    class::define(boot);
    class_variables::define(boot);
    constants::define(boot);
    definitions::define(boot);
    identity::define(boot);
    refinements::define(boot);
    reflection::define(boot);
    visibility::define(boot);
}

/// An optional argument that defaults to true.
pub fn flag(call: &Call, index: usize) -> bool {
    call.get(index).is_none_or(Value::is_truthy)
}

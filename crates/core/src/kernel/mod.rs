//! BasicObject, Kernel and Binding.

pub mod binding;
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

/// Warns about a place other than the running line.
pub fn warn_at(vm: &mut Vm, path: &[u8], line: i32, message: &[u8]) -> Result<()> {
    let text =
        vm.string_from_vec([path, format!(":{line}: warning: ").as_bytes(), message, b"\n"].concat(), Encoding::UTF_8);
    if !vm.global(sym!("$VERBOSE"))?.is_nil() {
        vm.call(Value::PRIMITIVE, sym!("emit_warning"), &[text.into(), Value::NIL])?;
    }
    Ok(())
}

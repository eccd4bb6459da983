//! Ruby's core classes: a folder or file per class, Rust and Ruby side by side.

mod callable;
mod exception;
mod kernel;
mod language;
mod loading;
mod module;
mod primitives;

pub use kernel::version::description;
pub use loading::{compile_source, top_level_env};

use rutile_vm::Boot;

/// Declares every native method of the core. The Ruby half runs afterwards.
pub fn define(boot: &mut Boot) {
    primitives::define(boot);
    callable::define(boot);
    exception::define(boot);
    kernel::define(boot);
    language::define(boot);
    loading::define(boot);
    module::define(boot);
}

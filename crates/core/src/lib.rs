//! Ruby's core classes: a folder or file per class, Rust and Ruby side by side.

mod primitives;

use rutile_vm::Boot;

/// Declares every native method of the core. The Ruby half runs afterwards.
pub fn define(boot: &mut Boot) {
    primitives::define(boot);
}

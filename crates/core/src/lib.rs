//! Ruby's core classes: a folder or file per class, Rust and Ruby side by side.

use rutile_vm::Boot;

/// Declares every native method of the core. The Ruby half runs afterwards.
pub fn define(_boot: &mut Boot) {}

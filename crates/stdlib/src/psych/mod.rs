//! What CRuby has in `psych.so`: YAML's events, read and written by a port of the same libyaml.

mod emitter;
mod events;
mod libyaml;
mod parser;

use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    emitter::define(boot);
    parser::define(boot);
}

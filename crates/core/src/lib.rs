//! Ruby's core classes: a folder or file per class, Rust and Ruby side by side.
//!
//! The modules form no cycle, which `tests/layers.rs` checks. What several need goes beneath them: in `support`,
//! in `text` for characters, or in `numeric` for numbers.

mod array;
mod callable;
mod concurrency;
mod counters;
pub mod encoding;
mod enumerable;
mod errno;
mod exception;
mod file;
mod float;
mod format;
mod hash;
pub mod integer;
mod io;
mod kernel;
mod language;
mod loading;
mod marshal;
mod math;
mod memory;
mod module;
pub mod number_parsing;
mod numeric;
mod pack;
mod primitives;
mod process;
mod random;
mod range;
pub mod rational;
pub mod regexp;
mod set;
mod string;
mod structs;
pub mod support;
mod symbol;
pub mod system;
pub mod text;
pub mod time;
mod tracing;

pub use callable::method::plain_method;
pub use callable::signature::Signature;
pub use io::{Loan, Passage, SentStream, closed_stream, line_extent};
pub use kernel::version::{COPYRIGHT, LANGUAGE_VERSION, description};
pub use loading::{compile_source, main_env, new_top_level_binding, top_level_scopes};
pub use memory::Weak;
pub use module::check_inheritable;

use rutile_vm::Boot;

/// Declares every native method of the core. The Ruby half runs afterwards.
pub fn define(boot: &mut Boot) {
    primitives::define(boot);
    counters::define(boot);
    concurrency::define(boot);
    memory::define(boot);
    callable::define(boot);
    exception::define(boot);
    kernel::define(boot);
    language::define(boot);
    loading::define(boot);
    module::define(boot);
    tracing::define(boot);

    numeric::define(boot);
    number_parsing::define(boot);
    integer::define(boot);
    float::define(boot);
    rational::define(boot);
    math::define(boot);
    random::define(boot);
    enumerable::define(boot);
    array::define(boot);
    hash::define(boot);
    range::define(boot);
    set::define(boot);
    structs::define(boot);
    time::define(boot);
    marshal::define(boot);
    encoding::define(boot);
    errno::define(boot);
    file::define(boot);
    format::define(boot);
    io::define(boot);
    pack::define(boot);
    process::define(boot);
    regexp::define(boot);
    string::define(boot);
    symbol::define(boot);
    system::define(boot);
}

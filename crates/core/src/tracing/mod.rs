//! The primitives of `TracePoint`, `Coverage` and debuggers, whose Ruby is loaded on first use.

mod coverage;
mod debugger;
mod trace_point;

pub use coverage::{measures, register_file};

pub fn define(boot: &mut rutile_vm::Boot) {
    coverage::define(boot);
    debugger::define(boot);
    trace_point::define(boot);
}

//! Rutile's virtual machine: values, collector, classes, interpreter, fibers, scheduler and event loop.
//!
//! A [`Vm`] is one heap, used by one OS thread. `unsafe` is confined to `heap`, `object`, `interp` and
//! the few files of `sched` that switch native stacks or talk to the kernel.

// For `#[derive(Trace)]`.
extern crate self as rutile_vm;

pub mod class;
mod globals;
mod heap;
mod interp;
mod native;
mod object;
pub mod observe;
pub mod process;
pub mod sched;
mod value;
mod vm;

pub use class::{ClassId, Context, Lexical, Visibility};
pub use heap::{
    BlankCopy, Collection, Data, GcStats, Held, Kind, Payload, Portable, ProcessAllocator, RootMark, Tenured, Trace,
    Tracer, WeakRef, holds_no_value,
};
pub use interp::compiled;
pub use interp::{
    Args, Backtrace, Block, Caller, Continuation, Env, Keywords, Location, Missing, Proc, Result, Unwind,
};
pub use native::{Boot, Call, ClassBuilder, Frameless, Signature};
pub use object::{Array, Chill, Hash, Range, Str, Validity};
pub use rutile_compiler::{Code, Encoding, Sym, SymbolSet, sym};
pub use rutile_derive::Trace;
pub use sched::Interest;
pub use value::{Immediate, Value};
pub use vm::Vm;

/// What nearly every built-in needs.
pub mod prelude {
    pub use crate::{
        Args, Array, Block, Boot, Call, ClassId, Data, Encoding, Frameless, Hash, Held, Interest, Kind, Payload,
        Portable, Range, Result, Str, Sym, Trace, Tracer, Unwind, Validity, Value, Vm, sym,
    };
}

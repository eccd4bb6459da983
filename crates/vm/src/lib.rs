//! Rutile's virtual machine. A [`Vm`] is one heap and all that runs in it, used by one OS thread at a time.
//!
//! The modules are layers, from the bottom up: `base`, `os`, `gc`, `object`, `class`, `code`, `exec`, `api`. Each uses
//! only those beneath it, and only the last two know `Vm`. `tests/layers.rs` checks that.
//!
//! `docs/architecture.md` defines the words that the comments use, such as unit, seed and tail action.

// For `#[derive(Trace)]`.
extern crate self as rutile_vm;

mod api;
mod base;
pub mod class;
mod code;
mod exec;
mod gc;
mod object;
mod os;

pub use api::{Boot, ClassBuilder, Frameless, Signature};
pub use base::{ClassId, Immediate, Kind, Result, Unwind, Value, serial};
pub use class::{Lexical, Visibility};
pub use code::{Args, Block, Call, Context, DefaultVisibility, Env, Keywords, Proc};
pub use exec::interp::{Backtrace, Caller, Continuation, Location, Missing, NativeFn};
pub use exec::runtime::{Changes, Definitions, Image, Seed};
pub use exec::{Guest, NotPlain, Region, SharedCell, Vm, jit, observe, process, sched};
pub use gc::{
    BlankCopy, Census, Collection, CollectionRecord, Data, GcStats, Heap, Held, Occupancy, Payload, Portable, RootMark,
    Tenured, Trace, Tracer, WeakRef, holds_no_value,
};
pub use object::{Array, Chill, Fields, Hash, Packet, Range, Str, Validity, lending};
pub use os::{Interest, Moment, ProcessAllocator, cores};
pub use rutile_compiler::{Code, Encoding, Sym, SymbolSet, sym};

/// What nearly every built-in needs.
pub mod prelude {
    pub use crate::{
        Args, Array, Block, Boot, Call, ClassId, Data, Encoding, Fields, Frameless, Hash, Heap, Held, Interest, Kind,
        Payload, Portable, Range, Result, Str, Sym, Trace, Tracer, Unwind, Validity, Value, Vm, sym,
    };
}

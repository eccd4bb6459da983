//! Compiles Ruby source to Rutile's bytecode. This crate knows no heap.
#![forbid(unsafe_code)]

pub mod code;
pub mod encoding;
pub mod op;
pub mod stored;
pub mod symbol;

pub use code::Code;
pub use encoding::Encoding;
pub use op::{Op, Reg};
pub use symbol::Sym;

//! Compiles Ruby source to Rutile's bytecode. This crate knows no heap.
#![deny(unsafe_code)]

pub mod captures;
pub mod code;
mod codegen;
mod compile;
pub mod coverage;
mod diagnostics;
pub mod encoding;
mod magic_comment;
pub mod marks;
mod nodes;
pub mod op;
pub mod stored;
mod survey;
pub mod switch;
pub mod symbol;

pub use code::Code;
pub use compile::{Compiled, Mode, RegexpText, Request, compile};
pub use diagnostics::{ErrorKind, SyntaxError, Warning};
pub use encoding::Encoding;
pub use nodes::NodeIds;
pub use op::{Op, Reg};
pub use symbol::{Sym, SymbolSet};

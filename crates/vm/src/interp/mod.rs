//! The interpreter and its frames.
//!
//! A call from Ruby to Ruby pushes a frame on the fiber's own stack and never recurses in Rust. Only
//! a native method that calls back into Ruby starts another interpreter loop, above a boundary frame.

mod arguments;
mod backtrace;
mod block;
mod cache_sweep;
mod call;
mod call_site;
mod caller;
pub mod compiled;
mod continuation;
mod env;
mod frame;
mod missing;
mod operators;
mod reentry;
mod run;
mod slow;
mod stack;
mod unit;
mod unwind;

pub use arguments::{Args, Keywords};
pub use backtrace::{Backtrace, Location};
pub use block::{Block, Proc};
pub use caller::Caller;
pub use continuation::Continuation;
pub use env::Env;
pub use missing::Missing;
pub(crate) use stack::Stack;
pub use unit::Unit;
pub(crate) use unit::{CallCache, ConstantCache, Units, Watched};
pub(crate) use unwind::Jump;
pub use unwind::{Result, Unwind};

//! How control and values pass between Rust and C.

#[macro_use]
mod export;
mod convert;
mod frame;
mod mirrors;
mod state;

pub use convert::*;
pub use export::forward;
pub use frame::{Exit, Frame, Invocation, enter, serve, try_serve};
pub use state::State;

//! The interpreter.
//!
//! A call from Ruby to Ruby pushes a frame on the fiber's own stack and never recurses in Rust. Only a native method that
//! calls back into Ruby starts another interpreter loop, above a boundary frame.

mod arguments;
mod backtrace;
mod block;
mod call;
mod call_site;
mod caller;
mod continuation;
mod escape;
mod frames;
mod inspection;
mod missing;
mod native;
mod operators;
mod reentry;
mod run;
mod slow;
mod trap;
mod unwind;

use arguments::BindMode;
pub use backtrace::{Backtrace, Location};
pub(crate) use block::BlockTarget;
use block::Rebinding;
pub use caller::Caller;
pub use continuation::Continuation;
pub use missing::Missing;
pub use native::NativeFn;
use run::{MAX_FAST_NATIVE_ARGS, fill_window, leave_unset};
pub(crate) use unwind::{Jump, Unwound};

//! What built-in methods are written against.

mod boot;
mod call;
mod compare;
mod convert;
mod errors;

pub use boot::{Boot, ClassBuilder, Frameless, Signature};
pub use call::Call;

//! What only built-in methods use. The rest of their API is what the layers beneath export.

mod boot;
mod memory;
mod receiver;

pub use boot::{Boot, ClassBuilder, Frameless, Signature};

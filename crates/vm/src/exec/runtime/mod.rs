//! Ruby's rules for objects, classes and variables: all that may raise, warn, or call a program's own method.

mod array;
mod class_variables;
mod classes;
mod compare;
mod constant_names;
mod constants;
mod convert;
mod definitions;
mod errors;
mod frozen;
mod globals;
mod hash;
mod image;
mod ivars;
mod lookup;
mod memory;
mod originals;
mod range;
mod scoped;
mod seed;
mod string;

pub(crate) use globals::{GlobalTable, Globals};
pub use image::{Changes, Image};
pub use seed::{Definitions, Seed};

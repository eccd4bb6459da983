//! Classes and modules.
//!
//! A class has two halves. Its definition (ancestry, methods, names of constants) is heap-free, shared
//! between heaps and copied on first write. Its state (the class object, the values of constants and
//! variables) belongs to one heap, and is made on first touch. Only major collections free a class.

mod class_variables;
mod constant_names;
mod constants;
mod context;
mod create;
mod definition;
mod hierarchy;
mod id;
mod image;
mod lexical;
mod lookup;
mod method;
mod method_table;
mod originals;
mod recent;
mod seed;
mod state;

pub use constant_names::ConstantName;
pub use constants::ConstantSearch;
pub use context::{Context, DefaultVisibility};
pub use definition::{Allocator, ClassDef, ClassKind, Constant, ConstantSlot};
pub use id::ClassId;
pub(crate) use id::ClassIds;
pub(crate) use image::StoredImage;
pub use image::{Changes, Image};
pub use lexical::Lexical;
pub(crate) use lookup::Caches;
pub use method::{Arity, Method, MethodBody, MethodEntry, Native, NativeFn, Visibility};
pub(crate) use method_table::FastPaths;
pub use seed::{Definitions, Seed};
pub(crate) use state::Classes;

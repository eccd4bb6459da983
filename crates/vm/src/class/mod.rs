//! The class table. It reports each `Change`, and knows no cache.
//!
//! A class has two halves. Its definition (ancestry, methods, names of constants) is heap-free, shared between heaps and
//! copied on first write. Its state (the class object, the values of constants and variables) belongs to one heap, and is
//! made on first touch. Only major collections free a class.

mod change;
mod constants;
mod create;
mod definition;
mod hierarchy;
mod instances;
mod lease;
mod lexical;
mod method;
mod methods;
mod table;

pub(crate) use change::Change;
pub use constants::{ConstantName, ConstantSearch};
pub use definition::{Allocator, ClassDef, ClassKind, Constant, ConstantSlot};
use lease::Lease;
pub use lexical::Lexical;
pub use method::{Arity, ErasedFn, Foreign, Method, MethodBody, MethodEntry, Native, Visibility};
pub use table::Classes;
pub(crate) use table::DefinitionTable;

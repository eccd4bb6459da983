//! The layouts of Strings, Arrays, Hashes, numbers and plain objects. Nothing here checks for frozen, raises or runs Ruby.

pub(crate) mod array;
mod chilled;
mod fields;
mod handle;
mod hash;
mod hash_entries;
pub(crate) mod hash_table;
mod hashing;
mod ivars;
pub mod lending;
mod number;
mod packet;
pub(crate) mod range;
mod shape;
pub(crate) mod string;
mod string_buffer;
mod string_encoding;
mod transplant;

pub use array::Array;
pub use chilled::Chill;
pub use fields::Fields;
pub(crate) use handle::handle;
pub use hash::Hash;
use hash_entries::{Entries, Entry};
use hash_table::Table;
pub(crate) use hashing::HASH_MASK;
pub(crate) use ivars::{IvarTables, Stored};
pub use packet::Packet;
pub use range::Range;
pub(crate) use shape::{MAX_INLINE_SLOTS, MAX_SHAPE_LEN, MAX_SHAPES_OF_CLASS, SHAPES};
pub use string::Str;
pub(crate) use string_encoding::VALIDITY_MASK;
pub use string_encoding::Validity;

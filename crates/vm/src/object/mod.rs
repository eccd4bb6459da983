//! The layouts of the objects that the engines know.

pub(crate) mod array;
mod chilled;
mod hash;
mod hash_table;
mod ivars;
mod number;
pub(crate) mod range;
pub(crate) mod shape;
pub(crate) mod string;
mod string_encoding;
pub(crate) mod symbol;

pub use array::Array;
pub use chilled::Chill;
pub use hash::Hash;
pub(crate) use ivars::IvarTables;
pub use range::Range;
pub use string::Str;
pub use string_encoding::Validity;

/// Declares a `Copy` wrapper for a value whose kind is known.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $kind:ident, $cast:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[repr(transparent)]
        pub struct $name(pub(crate) $crate::Value);

        impl $name {
            #[inline(always)]
            pub fn value(self) -> $crate::Value {
                self.0
            }
        }

        impl From<$name> for $crate::Value {
            #[inline(always)]
            fn from(handle: $name) -> Self {
                handle.0
            }
        }

        impl $crate::Value {
            #[inline(always)]
            pub fn $cast(self) -> Option<$name> {
                (self.kind() == $crate::Kind::$kind).then_some($name(self))
            }
        }
    };
}
pub(crate) use handle;

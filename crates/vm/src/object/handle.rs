//! Typed handles to cells.

/// Declares a `Copy` wrapper for a value whose kind is known.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $kind:ident, $cast:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[repr(transparent)]
        pub struct $name(pub(crate) $crate::base::Value);

        impl $name {
            #[inline(always)]
            pub fn value(self) -> $crate::base::Value {
                self.0
            }
        }

        impl $crate::gc::Trace for $name {
            #[inline(always)]
            fn trace(&self, tracer: &mut $crate::gc::Tracer) {
                tracer.mark_value(self.0);
            }
        }

        impl From<$name> for $crate::base::Value {
            #[inline(always)]
            fn from(handle: $name) -> Self {
                handle.0
            }
        }

        impl $crate::base::Value {
            #[inline(always)]
            pub fn $cast(self) -> Option<$name> {
                (self.kind() == $crate::base::Kind::$kind).then_some($name(self))
            }
        }
    };
}
pub(crate) use handle;

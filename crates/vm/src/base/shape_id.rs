//! The id of a shape, which a cell's header holds. `object` knows what each means.

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub(crate) struct Shape(pub u32);

impl Shape {
    /// The shape of whatever keeps all its variables in the side table.
    pub const NONE: Self = Self(0);
    /// Matches no object, for an empty cache.
    pub const INVALID: Self = Self(u32::MAX);

    /// The shape of a new object with this many inline slots.
    #[inline]
    pub const fn root(inline_slots: usize) -> Self {
        Self(inline_slots as u32)
    }
}

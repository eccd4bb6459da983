//! The header that every heap cell starts with, and raw access to what follows it.
//!
//! The argument for every dereference here: a heap `Value` that is in use points to a live cell,
//! because cells never move and are freed only at safepoints, where every value in use is reachable
//! from a VM frame, the native roots or another live cell. So a reference into a cell borrows the
//! value that it came from, and cannot outlast it.

use super::{ClassId, Shape, Value};
use std::cell::Cell;

/// Which layout follows the header.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Kind {
    Immediate,
    Object,
    Class,
    String,
    Array,
    Float,
    Env,
    /// The contents of another cell, which traces them.
    Storage,
    /// A dead cell, while the collector checks itself.
    Poisoned,
    /// What a Ractor has moved away. It keeps its layout, for any native method that is still reading it.
    MovedString,
    MovedArray,
    // The rest hold a `Payload`.
    Hash,
    MovedHash,
    Range,
    BigInteger,
    Proc,
    Jump,
    Data,
}

pub(crate) mod flags {
    pub const FROZEN: u8 = 1;
    /// Part of the image that seeds new heaps, which must hear of a write.
    pub const IMAGED: u8 = 2;
    /// Has an entry in the side table of instance variables.
    pub const SIDE: u8 = 4;
    /// Owns memory outside the heap, and is listed for release.
    pub const OWNER: u8 = 8;
    /// A String whose first change gives a warning, or what is lent to C. Other kinds may use the bit, at the cost of a slower check.
    pub const CHILLED: u8 = 128;
    pub const GUARDED: u8 = FROZEN | IMAGED | CHILLED;
    // The other three bits belong to the kind.
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Age {
    Young,
    /// Survived a collection, and points to no young cell.
    Old,
    /// Old, and in the remembered set.
    Remembered,
    /// In a region, where no barrier and no collection writes to it.
    Shared,
}

#[repr(C)]
pub(crate) struct Header {
    pub class: Cell<ClassId>,
    pub shape: Cell<Shape>,
    pub kind: Kind,
    pub flags: Cell<u8>,
    pub age: Cell<Age>,
    /// An object's inline slots; a string's encoding.
    pub aux: Cell<u8>,
    /// A class's id; a string's inline capacity; a hash's iteration depth.
    pub extra: Cell<u32>,
}

pub(crate) const HEADER_SIZE: usize = size_of::<Header>();
const _: () = assert!(HEADER_SIZE == 16);

impl Header {
    #[inline(always)]
    pub fn new(class: ClassId, kind: Kind) -> Self {
        Self {
            class: Cell::new(class),
            shape: Cell::new(Shape::NONE),
            kind,
            flags: Cell::new(0),
            age: Cell::new(Age::Young),
            aux: Cell::new(0),
            extra: Cell::new(0),
        }
    }

    #[inline(always)]
    pub fn has(&self, mask: u8) -> bool {
        self.flags.get() & mask != 0
    }

    #[inline(always)]
    pub fn set(&self, mask: u8, on: bool) {
        self.flags.set(if on { self.flags.get() | mask } else { self.flags.get() & !mask });
    }
}

impl Value {
    #[inline(always)]
    pub(crate) fn header(&self) -> &Header {
        debug_assert!(self.is_heap());
        // SAFETY: see the module's argument.
        let header = unsafe { &*(self.bits() as *const Header) };
        debug_assert!(header.kind != Kind::Poisoned, "use of a freed cell");
        header
    }

    /// Gives a String, an Array or a Hash the kind of one that has moved.
    pub(crate) fn disguise(self) {
        let kind = match self.header().kind {
            Kind::String => Kind::MovedString,
            Kind::Array => Kind::MovedArray,
            Kind::Hash => Kind::MovedHash,
            _ => return,
        };
        // SAFETY: the cell is live, and no reference to a header outlasts a call that may run Ruby.
        unsafe { (&raw mut (*(self.bits() as *mut Header)).kind).write(kind) };
    }

    /// The address just past the header.
    #[inline(always)]
    pub(crate) fn contents<T>(self) -> *mut T {
        (self.bits() as usize + HEADER_SIZE) as *mut T
    }

    /// A plain object's inline slots.
    #[inline(always)]
    pub(crate) fn slots(&self) -> &[Cell<Value>] {
        debug_assert!(self.kind() == Kind::Object);
        // SAFETY: `allocate_object` filled this many slots.
        unsafe { std::slice::from_raw_parts(self.contents(), usize::from(self.header().aux.get())) }
    }
}

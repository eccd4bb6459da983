//! What the interpreter records for the JIT, besides its inline caches.

use crate::base::Shape;
use std::cell::Cell;

/// What has happened at one instruction.
pub mod note {
    /// The frame's registers moved to the heap while it ran.
    pub const ESCAPES: u8 = 1;
    /// The frame got `$~`, `$_` or a `catch` tag while it ran.
    pub const KEEPS_STATE: u8 = 2;
    /// Compiled code came here, where the interpreter had never been.
    pub const REACHED: u8 = 4;
    pub const FAILED_ONCE: u8 = 8;
    pub const FAILED_TWICE: u8 = 16;
    /// A switch has come here.
    pub const SWITCHED_TO: u8 = 32;
    /// This switch has had to leave its subject to the tests.
    pub const TESTED: u8 = 64;
}

/// What a call site has met besides its targets. The commonest case of each operator, such as two
/// Integers, is not recorded.
pub mod seen {
    pub const FLOATS: u16 = 1;
    pub const FLOAT_AND_INTEGER: u16 = 2;
    pub const INTEGER_AND_FLOAT: u16 = 4;
    /// `==` on a Symbol, nil, true or false.
    pub const ATOM: u16 = 8;
    pub const STRING: u16 = 16;
    /// `[]` on a Hash, or `<<` on an Array.
    pub const COLLECTION: u16 = 32;
    /// A call that no cache can serve, or a `yield` to more than one block.
    pub const IRREGULAR: u16 = 64;
    /// A block argument that refinements may change.
    pub const REFINED: u16 = 128;
    /// `call` on a Proc that is a lambda, and on one that is not.
    pub const LAMBDA: u16 = 256;
    pub const PROC: u16 = 512;
    /// A `**` that was not empty.
    pub const KEYWORDS: u16 = 1024;
    pub const MAX_SPLAT: usize = 4;

    /// A `*` of an Array with so many items. None for a long one.
    pub const fn splat(len: usize) -> u16 {
        if len <= MAX_SPLAT { 2048 << len } else { 0 }
    }
}

/// The last few shapes that one instruction has met. A class's first instances often have shapes that never return.
pub(crate) struct SeenShapes(pub(super) [Cell<Shape>; 6]);

impl SeenShapes {
    pub fn add(&self, shape: Shape) {
        let mut moved = shape;
        for slot in &self.0 {
            moved = slot.replace(moved);
            if [shape, Shape::INVALID].contains(&moved) {
                break;
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Shape> {
        self.0.iter().map(Cell::get).take_while(|&shape| shape != Shape::INVALID)
    }
}

//! Shapes: process-wide ids for which instance variables a plain object has, and in which slots.
//!
//! An object with more variables than inline slots keeps an Array of the rest in its last slot.
//!
//! Inline caches and machine code hold shapes bare, so none is ever freed. Instead there are only so many, and an
//! object that needs one more keeps its variables in the side table, as Strings and Arrays do.
//!
//! All heaps share the table. A node never changes once it is added, so reading takes no lock. `transitions` is the only
//! lock, and nothing else is locked under it.

use crate::base::Shape;
use hashbrown::HashMap;
use parking_lot::RwLock;
use rutile_compiler::Sym;
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// What the largest cell of a plain object holds.
pub(crate) const MAX_INLINE_SLOTS: usize = 62;
/// Further variables go to the side table, which keeps lookups and the shape tree bounded.
pub(crate) const MAX_SHAPE_LEN: usize = 160;
/// How many new shapes the instances of one class may bring about, in one heap.
pub(crate) const MAX_SHAPES_OF_CLASS: usize = 2048;
const MAX_SHAPES: usize = 1 << 19;
/// A shape pins its name. This many names that were made at run time may be pinned so.
const MAX_PINNED_NAMES: usize = 1 << 14;

struct Node {
    parent: Shape,
    name: Sym,
    len: usize,
}

pub(crate) struct Shapes {
    nodes: boxcar::Vec<Node>,
    transitions: RwLock<HashMap<(Shape, Sym), Shape>>,
    pinned_names: AtomicUsize,
}

pub(crate) static SHAPES: LazyLock<Shapes> = LazyLock::new(Shapes::default);

impl Default for Shapes {
    fn default() -> Self {
        let roots = (0..=MAX_INLINE_SLOTS).map(|_| Node { parent: Shape::NONE, name: Sym::from_id(0), len: 0 });
        Self { nodes: roots.collect(), transitions: RwLock::default(), pinned_names: AtomicUsize::new(0) }
    }
}

impl Shapes {
    pub fn len(&self, shape: Shape) -> usize {
        self.nodes[shape.0 as usize].len
    }

    pub fn inline_slots(&self, shape: Shape) -> usize {
        let parent = |&shape: &Shape| (self.len(shape) > 0).then(|| self.nodes[shape.0 as usize].parent);
        std::iter::successors(Some(shape), parent).last().map_or(0, |root| root.0 as usize)
    }

    /// Each variable's index and name, the last first.
    pub fn variables(&self, shape: Shape) -> impl Iterator<Item = (usize, Sym)> {
        std::iter::successors(Some(&self.nodes[shape.0 as usize]), |node| Some(&self.nodes[node.parent.0 as usize]))
            .take_while(|node| node.len > 0)
            .map(|node| (node.len - 1, node.name))
    }

    /// The shape that adds `name` to `parent`, if there is one yet.
    pub fn known_child(&self, parent: Shape, name: Sym) -> Option<Shape> {
        self.transitions.read().get(&(parent, name)).copied()
    }

    /// `None` once there are too many.
    pub fn add_child(&self, parent: Shape, name: Sym) -> Option<Shape> {
        let may_pin = || self.pinned_names.fetch_add(1, Relaxed) < MAX_PINNED_NAMES;
        if self.nodes.count() >= MAX_SHAPES || !(name.is_pinned() || may_pin()) {
            return None;
        }
        name.pin();
        let node = Node { parent, name, len: self.len(parent) + 1 };
        Some(*self.transitions.write().entry((parent, name)).or_insert_with(|| Shape(self.nodes.push(node) as u32)))
    }
}

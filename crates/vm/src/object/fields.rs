//! Reading and writing several instance variables of a built-in object at once.
//!
//! Shapes are the same in every heap, so a `Fields` is a static, and remembers the last shape that it has met.

use super::{IvarTables, SHAPES};
use crate::base::{Kind, Shape, Value, flags};
use crate::gc::Heap;
use rutile_compiler::Sym;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The index of a variable that the shape lacks. No object has so many slots and is remembered.
const ABSENT: u64 = 15;
const NOTHING: u64 = (Shape::INVALID.0 as u64) << 32;

/// Up to eight names of hidden variables.
pub struct Fields<const N: usize> {
    names: [&'static str; N],
    symbols: OnceLock<[Sym; N]>,
    /// A shape, then four bits for the slot of each.
    read: AtomicU64,
    /// The shape of a new object, then the one that it has with just these, all inline.
    filled: AtomicU64,
}

impl<const N: usize> Fields<N> {
    pub const fn new(names: [&'static str; N]) -> Self {
        assert!(N <= 8);
        Self { names, symbols: OnceLock::new(), read: AtomicU64::new(NOTHING), filled: AtomicU64::new(NOTHING) }
    }

    pub(crate) fn symbols(&self) -> &[Sym; N] {
        self.symbols.get_or_init(|| self.names.map(Sym::new))
    }

    /// The low half of `known`, if its high half is the object's shape.
    #[inline(always)]
    fn entry_for(known: &AtomicU64, object: Value) -> Option<u32> {
        let known = known.load(Relaxed);
        (object.kind() == Kind::Object && object.header().shape.get().0 == (known >> 32) as u32).then_some(known as u32)
    }

    #[inline(always)]
    pub(crate) fn read_known(&self, heap: &Heap, object: Value) -> Option<[Value; N]> {
        let (indices, mut values) = (Self::entry_for(&self.read, object)?, [Value::NIL; N]);
        for (place, value) in values.iter_mut().enumerate() {
            if let Some(slot) = object.slots().get((indices >> (4 * place) & 15) as usize) {
                *value = heap.root(slot.get());
            }
        }
        Some(values)
    }

    pub(crate) fn learn_read(&self, ivars: &IvarTables, object: Value) {
        if let Some(shape) = inline_shape(object) {
            let places = self.symbols().iter().rev().map(|&name| ivars.placement(shape, name));
            let indices =
                places.fold(0, |all, place| all << 4 | if place.is_present() { place.index.into() } else { ABSENT });
            self.read.store(u64::from(shape.0) << 32 | indices, Relaxed);
        }
    }

    /// False, having done nothing, unless the object is new and of a known shape.
    #[inline(always)]
    pub(crate) fn fill_known(&self, heap: &Heap, object: Value, values: [Value; N]) -> bool {
        let shape = Self::entry_for(&self.filled, object).filter(|_| !object.header().has(flags::GUARDED));
        let Some(shape) = shape else { return false };
        object.header().shape.set(Shape(shape));
        for (slot, value) in object.slots().iter().zip(values) {
            slot.set(value);
            heap.barrier(object, value);
        }
        true
    }

    /// For an object that has just been given them all.
    pub(crate) fn learn_fill(&self, ivars: &IvarTables, object: Value) {
        let is_in_order = |shape: Shape| {
            self.symbols()
                .iter()
                .enumerate()
                .all(|(index, &name)| usize::from(ivars.placement(shape, name).index) == index)
        };
        if let Some(shape) = inline_shape(object).filter(|&shape| SHAPES.len(shape) == N && is_in_order(shape)) {
            self.filled.store(u64::from(Shape::root(object.slots().len()).0) << 32 | u64::from(shape.0), Relaxed);
        }
    }
}

/// That of a small plain object whose variables all lie in its slots.
fn inline_shape(object: Value) -> Option<Shape> {
    let shape = (object.kind() == Kind::Object).then(|| object.header().shape.get())?;
    let slots = object.slots().len();
    (shape != Shape::NONE && slots < ABSENT as usize && SHAPES.len(shape) <= slots).then_some(shape)
}

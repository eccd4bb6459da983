//! Where instance variables and object ids are kept.
//!
//! A plain object keeps its variables in slots described by its shape. Every other object, and a
//! plain one with very many variables or with no shape to be had, has an entry in a side table.

use super::{Array, MAX_INLINE_SLOTS, MAX_SHAPE_LEN, SHAPES};
use crate::base::{Answer, ClassId, HEADER_SIZE, Header, Kind, Recent, Shape, Value, flags};
use crate::gc::{Heap, Tracer, is_marked};
use foldhash::fast::RandomState;
use hashbrown::HashMap;
use indexmap::IndexMap;
use rutile_compiler::Sym;
use std::cell::{Cell, OnceCell, RefCell};
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

type SideIvars = IndexMap<Sym, Value, RandomState>;

/// What one shape says about one name.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    /// Where the variable is, or would go.
    pub index: u8,
    len: u8,
    /// The shape once the variable is set; `INVALID` until something has needed it.
    pub next: Shape,
}

impl Placement {
    fn find(shape: Shape, name: Sym) -> Self {
        let shapes = &*SHAPES;
        let len = shapes.len(shape);
        let found = shapes.variables(shape).find(|&(_, known)| known == name);
        let (index, next) = found.map_or((len, Shape::INVALID), |(index, _)| (index, shape));
        Self { index: index as u8, len: len as u8, next }
    }

    #[inline]
    pub fn is_present(self) -> bool {
        self.index < self.len
    }

    /// Whether the variable is in, or would go to, an inline slot.
    #[inline]
    pub fn is_inline(self, object: Value) -> bool {
        let (index, slots) = (usize::from(self.index), object.slots().len());
        index < slots - 1 || (index < slots && usize::from(self.len) <= slots)
    }
}

impl Answer for Placement {
    const BLANK: Self = Self { index: 0, len: 0, next: Shape::INVALID };
}

const SHORT_SHAPE: usize = 4;
/// About what one variable takes in the side table.
const SIDE_WEIGHT: usize = 64;
const SIDE_READS: usize = 32;
const NO_READ: (Value, Sym, Value) = (Value::NIL, Sym::from_id(0), Value::UNSET);

pub(crate) struct IvarTables {
    /// Direct-mapped, so that the common lookups take no lock and walk no tree.
    placements: Recent<Shape, Sym, Placement>,
    /// Behind those, since walking a long shape is slow. A major collection empties it.
    more_placements: RefCell<HashMap<(Shape, Sym), Placement>>,
    side: RefCell<HashMap<Value, SideIvars>>,
    /// Recent reads from `side`, for classes and for other objects. The latter is by address, so each collection empties it.
    class_reads: OnceCell<Box<Recent<ClassId, Sym, Option<Value>>>>,
    side_reads: [Cell<(Value, Sym, Value)>; SIDE_READS],
    ids: RefCell<HashMap<Value, i64>>,
    /// The objects that keep their identity between heaps, by id. Each has a *passport*.
    passports: RefCell<HashMap<i64, Value>>,
    /// What is left of the ids that it has taken from the process's, and the first that it ever took.
    spare_ids: RefCell<std::ops::Range<i64>>,
    first_id: Cell<Option<i64>>,
    /// Keys of the two tables that a minor collection may find dead.
    young_keys: RefCell<Vec<Value>>,
}

impl Default for IvarTables {
    #[inline(always)]
    fn default() -> Self {
        let (more_placements, side, ids, passports, spare_ids, first_id, young_keys) = Default::default();
        Self {
            placements: Recent::default(),
            side_reads: const { [const { Cell::new(NO_READ) }; _] },
            class_reads: OnceCell::new(),
            more_placements,
            side,
            ids,
            passports,
            spare_ids,
            first_id,
            young_keys,
        }
    }
}

pub(crate) enum Stored {
    Fitting,
    /// The object would have needed this many inline slots.
    Overflowing(usize),
}

impl Heap {
    /// Not rooted. `slots` is even, and at most `MAX_INLINE_SLOTS`.
    #[inline(always)]
    pub(crate) fn allocate_object(&self, class: ClassId, slots: usize) -> Value {
        let header = Header::new(class, Kind::Object);
        header.shape.set(Shape::root(slots));
        header.aux.set(slots as u8);
        let object = self.allocate_cell(HEADER_SIZE + slots * size_of::<Value>(), header);
        // SAFETY: the cell has room for the slots, of which there are at least two.
        unsafe {
            object.contents::<[Value; 2]>().write([Value::NIL; 2]);
            (1..slots / 2).for_each(|pair| object.contents::<[Value; 2]>().add(pair).write_volatile([Value::NIL; 2]));
        }
        object
    }
}

impl IvarTables {
    #[inline(always)]
    pub(crate) fn placement(&self, shape: Shape, name: Sym) -> Placement {
        self.placements.get_or_insert(shape, name, || self.find_placement(shape, name))
    }

    /// The variable, not rooted, if the object has it in a slot.
    #[inline]
    pub fn in_slot(&self, object: Value, name: Sym) -> Option<Value> {
        let place = (object.kind() == Kind::Object).then(|| self.placement(object.header().shape.get(), name))?;
        place.is_present().then(|| Self::read_slot(object, place))
    }

    /// The same, if the cell has it in the side table.
    #[inline(always)]
    pub fn aside(&self, object: Value, name: Sym) -> Option<Value> {
        object.header().has(flags::SIDE).then(|| self.read_side(object, name))?
    }

    /// What `aside` would give for the class, if it has been asked lately.
    #[inline(always)]
    pub fn recent_class_read(&self, class: ClassId, name: Sym) -> Option<Option<Value>> {
        self.class_reads.get()?.get(class, name)
    }

    pub fn is_blank(object: Value) -> bool {
        object.kind() == Kind::Object && object.header().shape.get() == Shape::root(object.slots().len())
    }

    /// False, having done nothing, unless the write needs no check and fits a slot under a known shape.
    #[inline(always)]
    pub fn store_inline(&self, heap: &Heap, object: Value, name: Sym, value: Value) -> bool {
        if object.kind() != Kind::Object || object.header().has(flags::GUARDED) {
            return false;
        }
        let place = self.placement(object.header().shape.get(), name);
        let fits = place.next != Shape::INVALID && place.is_inline(object);
        if fits {
            object.header().shape.set(place.next);
            object.slots()[usize::from(place.index)].set(value);
            heap.barrier(object, value);
        }
        fits
    }

    /// False, having done nothing, unless the original's variables all lie in slots, which the copy has too, unused.
    pub fn copy_slots(heap: &Heap, copy: Value, original: Value) -> bool {
        let is_plain = |object: Value| object.kind() == Kind::Object && !object.header().has(flags::SIDE);
        let fits = is_plain(original)
            && is_plain(copy)
            && copy.header().shape.get() == Shape::root(original.slots().len())
            && !original.slots().last().is_some_and(|last| last.get().class_is(ClassId::INTERNAL));
        if fits {
            copy.header().shape.set(original.header().shape.get());
            copy.slots().iter().zip(original.slots()).for_each(|(slot, value)| slot.set(value.get()));
            heap.remember(copy);
        }
        fits
    }

    #[inline]
    pub fn store(
        &self,
        heap: &Heap,
        object: Value,
        name: Sym,
        value: Value,
        may_add_shape: impl FnOnce() -> bool,
    ) -> Stored {
        let is_plain = object.kind() == Kind::Object;
        is_plain.then(|| self.store_in_slot(heap, object, name, value, may_add_shape)).flatten().unwrap_or_else(|| {
            self.store_aside(heap, object, name, value);
            Stored::Fitting
        })
    }

    #[inline]
    fn read_slot(object: Value, place: Placement) -> Value {
        let (index, slots) = (usize::from(place.index), object.slots());
        if place.is_inline(object) {
            slots[index].get()
        } else {
            Array(slots[slots.len() - 1].get()).items()[index + 1 - slots.len()]
        }
    }

    fn store_in_slot(
        &self,
        heap: &Heap,
        object: Value,
        name: Sym,
        value: Value,
        may_add_shape: impl FnOnce() -> bool,
    ) -> Option<Stored> {
        let shape = object.header().shape.get();
        let mut place = self.placement(shape, name);
        let (index, slots) = (usize::from(place.index), object.slots());
        if index >= MAX_SHAPE_LEN || shape == Shape::NONE {
            return None;
        }
        if place.next == Shape::INVALID {
            let Some(next) =
                SHAPES.known_child(shape, name).or_else(|| may_add_shape().then(|| SHAPES.add_child(shape, name))?)
            else {
                self.move_aside(heap, object);
                return None;
            };
            place.next = next;
            self.placements.insert(shape, name, place);
        }
        object.header().shape.set(place.next);
        let last = &slots[slots.len() - 1];
        if place.is_inline(object) {
            slots[index].set(value);
            heap.barrier(object, value);
        } else if place.is_present() {
            Array(last.get()).overwrite(heap, index + 1 - slots.len(), value);
        } else {
            if index == slots.len() {
                // The internal class hides it from ObjectSpace. A program must not resize it, since compiled code checks no bounds.
                let overflow = heap.array_of(ClassId::INTERNAL, 2);
                overflow.append(heap, last.replace(overflow.0));
                heap.remember(object);
            }
            Array(last.get()).append(heap, value);
            return Some(Stored::Overflowing((index + 1).min(MAX_INLINE_SLOTS)));
        }
        Some(Stored::Fitting)
    }

    fn store_aside(&self, heap: &Heap, object: Value, name: Sym, value: Value) {
        if !object.header().has(flags::SIDE) {
            object.header().set(flags::SIDE, true);
            self.young_keys.borrow_mut().push(object);
        }
        if self.side.borrow_mut().entry(object).or_default().insert(name, value).is_none() {
            heap.count_allocation(SIDE_WEIGHT);
        }
        match (object.as_class(), self.class_reads.get()) {
            (Some(class), Some(reads)) => reads.insert(class, name, Some(value)),
            (Some(_), None) => {}
            (None, _) => self.side_read(object, name).set((object, name, value)),
        }
        heap.barrier(object, value);
    }

    #[cold]
    fn move_aside(&self, heap: &Heap, object: Value) {
        let all = self.all(object);
        Self::empty_slots(object, Shape::NONE);
        all.into_iter().for_each(|(name, value)| self.store_aside(heap, object, name, value));
    }

    fn empty_slots(object: Value, shape: Shape) {
        object.header().shape.set(shape);
        object.slots().iter().for_each(|slot| slot.set(Value::NIL));
    }

    #[inline]
    pub fn may_hold_any(object: Value) -> bool {
        object.kind() == Kind::Object || object.header().has(flags::SIDE)
    }

    /// In the order in which they were set, and not rooted.
    pub fn all(&self, object: Value) -> Vec<(Sym, Value)> {
        let mut all = Vec::new();
        if object.kind() == Kind::Object {
            let shape = object.header().shape.get();
            let len = SHAPES.len(shape) as u8;
            all.extend(SHAPES.variables(shape).map(|(index, name)| {
                (name, Self::read_slot(object, Placement { index: index as u8, len, next: shape }))
            }));
            all.reverse();
        }
        if object.header().has(flags::SIDE) {
            all.extend(self.side.borrow().get(&object).into_iter().flatten().map(|(&name, &value)| (name, value)));
        }
        all
    }

    pub fn remove_all(&mut self, object: Value) {
        self.side.get_mut().remove(&object);
        self.forget_side_reads(object.as_class().is_some());
        if object.kind() == Kind::Object {
            Self::empty_slots(object, Shape::root(object.slots().len()));
        }
    }

    pub fn id_of(&self, object: Value) -> Option<i64> {
        self.ids.borrow().get(&object).copied()
    }

    /// One that no other heap gives.
    pub fn new_id(&self) -> i64 {
        const BATCH: i64 = 1024;
        static TAKEN: AtomicI64 = AtomicI64::new(2);
        let mut spare = self.spare_ids.borrow_mut();
        if spare.is_empty() {
            let start = TAKEN.fetch_add(BATCH, Relaxed);
            *spare = start..start + BATCH;
            self.first_id.update(|first| first.or(Some(start * 8)));
        }
        spare.start += 1;
        (spare.start - 1) * 8
    }

    /// False for one that the heap may have inherited.
    pub fn is_new_id(&self, id: i64) -> bool {
        self.first_id.get().is_some_and(|first| id >= first)
    }

    #[inline]
    pub fn passport_of(&self, object: Value) -> Option<i64> {
        let passports = self.passports.borrow();
        (!passports.is_empty()).then(|| self.id_of(object))?.filter(|id| passports.get(id) == Some(&object))
    }

    /// Not rooted.
    pub fn bearer_of(&self, passport: i64) -> Option<Value> {
        self.passports.borrow().get(&passport).copied()
    }

    pub fn set_passport(&self, object: Value, id: i64) {
        self.set_id(object, id);
        self.passports.borrow_mut().insert(id, object);
    }

    pub fn set_id(&self, object: Value, id: i64) {
        self.young_keys.borrow_mut().push(object);
        self.ids.borrow_mut().insert(object, id);
    }

    pub(crate) fn trace_aside(&self, object: Value, tracer: &mut Tracer) {
        for (&name, &value) in self.side.borrow().get(&object).into_iter().flatten() {
            tracer.count(SIDE_WEIGHT);
            tracer.mark_all(&[name.into(), value]);
        }
    }

    pub fn prune(&mut self, major: bool) {
        self.forget_side_reads(major);
        let (side, ids, passports) = (self.side.get_mut(), self.ids.get_mut(), self.passports.get_mut());
        for key in self.young_keys.get_mut().drain(..).filter(|&key| !is_marked(key)) {
            side.remove(&key);
            if let Some(id) = ids.remove(&key).filter(|id| passports.get(id) == Some(&key)) {
                passports.remove(&id);
            }
        }
        if major {
            self.more_placements.get_mut().clear();
            side.retain(|&key, _| is_marked(key));
            ids.retain(|&key, _| is_marked(key));
            passports.retain(|_, &mut bearer| is_marked(bearer));
        }
    }

    fn forget_side_reads(&self, of_classes_too: bool) {
        self.class_reads.get().filter(|_| of_classes_too).into_iter().for_each(|reads| reads.clear());
        self.side_reads.iter().for_each(|read| read.set(NO_READ));
    }

    #[inline]
    fn side_read(&self, object: Value, name: Sym) -> &Cell<(Value, Sym, Value)> {
        &self.side_reads[((object.bits() >> 5) as usize).wrapping_add(name.id() as usize) % SIDE_READS]
    }

    #[inline(always)]
    fn read_side(&self, object: Value, name: Sym) -> Option<Value> {
        if let Some(class) = object.as_class() {
            return self
                .class_reads
                .get_or_init(Box::default)
                .get_or_insert(class, name, || self.search_side(object, name));
        }
        let read = self.side_read(object, name);
        if (read.get().0, read.get().1) != (object, name) {
            read.set((object, name, self.search_side(object, name).unwrap_or(Value::UNSET)));
        }
        read.get().2.if_set()
    }

    #[inline(never)]
    fn search_side(&self, object: Value, name: Sym) -> Option<Value> {
        self.side.borrow().get(&object)?.get(&name).copied()
    }

    #[cold]
    fn find_placement(&self, shape: Shape, name: Sym) -> Placement {
        if SHAPES.len(shape) <= SHORT_SHAPE {
            return Placement::find(shape, name);
        }
        *self.more_placements.borrow_mut().entry((shape, name)).or_insert_with(|| Placement::find(shape, name))
    }
}

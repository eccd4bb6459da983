//! Plain objects, instance variables, freezing and object ids.
//!
//! A plain object keeps its variables in slots described by its shape. Every other object, and a
//! plain one with very many variables or with no shape to be had, has an entry in a side table.

use super::shape::{MAX_INLINE_SLOTS, MAX_SHAPE_LEN, Shape};
use crate::heap::{HEADER_SIZE, Header, flags, is_marked};
use crate::process::process;
use crate::{Array, ClassId, Kind, Result, Sym, Tracer, Value, Vm};
use foldhash::fast::RandomState;
use hashbrown::HashMap;
use indexmap::IndexMap;
use std::cell::{Cell, RefCell};

type SideIvars = IndexMap<Sym, Value, RandomState>;

/// What one shape says about one name.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    shape: Shape,
    name: Sym,
    /// Where the variable is, or would go.
    pub index: u8,
    len: u8,
    /// The shape once the variable is set; `INVALID` until something has needed it.
    pub next: Shape,
}

impl Placement {
    fn find(shape: Shape, name: Sym) -> Self {
        let shapes = &process().shapes;
        let len = shapes.len(shape);
        let found = shapes.variables(shape).find(|&(_, known)| known == name);
        let (index, next) = found.map_or((len, Shape::INVALID), |(index, _)| (index, shape));
        Self { shape, name, index: index as u8, len: len as u8, next }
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

const PLACEMENTS: usize = 256;
const SHORT_SHAPE: usize = 4;
/// About what one variable takes in the side table.
const SIDE_WEIGHT: usize = 64;
const SIDE_READS: usize = 64;
const NO_READ: (Value, Sym, Value) = (Value::NIL, Sym::from_id(0), Value::UNSET);

pub(crate) struct IvarTables {
    /// Direct-mapped, so that the common lookups take no lock and walk no tree.
    placements: Box<[Cell<Placement>; PLACEMENTS]>,
    /// Behind those, since walking a long shape is slow. A major collection empties it.
    more_placements: RefCell<HashMap<(Shape, Sym), Placement>>,
    side: RefCell<HashMap<Value, SideIvars>>,
    /// Recent reads from `side`, each with `UNSET` for an unset variable. A collection empties it.
    side_reads: [Cell<(Value, Sym, Value)>; SIDE_READS],
    ids: RefCell<HashMap<Value, i64>>,
    pub last_id: Cell<i64>,
    /// Keys of the two tables that a minor collection may find dead.
    young_keys: RefCell<Vec<Value>>,
}

impl Default for IvarTables {
    fn default() -> Self {
        let empty = Placement { shape: Shape::INVALID, name: Sym::from_id(0), index: 0, len: 0, next: Shape::INVALID };
        let (more_placements, side, ids, last_id, young_keys) = Default::default();
        Self {
            placements: Box::new(std::array::from_fn(|_| Cell::new(empty))),
            side_reads: [const { Cell::new(NO_READ) }; _],
            more_placements,
            side,
            ids,
            last_id,
            young_keys,
        }
    }
}

impl IvarTables {
    pub fn prune(&mut self, major: bool) {
        self.forget_side_reads();
        let (side, ids) = (self.side.get_mut(), self.ids.get_mut());
        for key in self.young_keys.get_mut().drain(..).filter(|&key| !is_marked(key)) {
            side.remove(&key);
            ids.remove(&key);
        }
        if major {
            self.more_placements.get_mut().clear();
            side.retain(|&key, _| is_marked(key));
            ids.retain(|&key, _| is_marked(key));
        }
    }

    fn forget_side_reads(&self) {
        self.side_reads.iter().for_each(|read| read.set(NO_READ));
    }

    #[inline]
    fn side_read(&self, object: Value, name: Sym) -> &Cell<(Value, Sym, Value)> {
        &self.side_reads[((object.bits() >> 5) as usize).wrapping_add(name.id() as usize) % SIDE_READS]
    }

    #[inline]
    fn read_side(&self, object: Value, name: Sym) -> Option<Value> {
        let read = self.side_read(object, name);
        if (read.get().0, read.get().1) != (object, name) {
            let found = self.side.borrow().get(&object).and_then(|ivars| ivars.get(&name).copied());
            read.set((object, name, found.unwrap_or(Value::UNSET)));
        }
        read.get().2.if_set()
    }

    #[cold]
    fn find_placement(&self, shape: Shape, name: Sym) -> Placement {
        if process().shapes.len(shape) <= SHORT_SHAPE {
            return Placement::find(shape, name);
        }
        *self.more_placements.borrow_mut().entry((shape, name)).or_insert_with(|| Placement::find(shape, name))
    }

    #[inline]
    fn placement_slot(&self, shape: Shape, name: Sym) -> &Cell<Placement> {
        &self.placements[(shape.0.wrapping_mul(31) ^ name.id()) as usize % PLACEMENTS]
    }
}

impl Vm {
    pub fn new_object(&self, class: ClassId) -> Value {
        self.root(self.allocate_object(class, self.inline_slots(class)))
    }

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

    #[inline(always)]
    pub(crate) fn placement(&self, shape: Shape, name: Sym) -> Placement {
        let slot = self.ivars.placement_slot(shape, name);
        if slot.get().shape != shape || slot.get().name != name {
            slot.set(self.ivars.find_placement(shape, name));
        }
        slot.get()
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

    /// The cell that keeps `object`'s variables, if it can have any.
    #[inline]
    fn ivar_holder(&self, object: Value) -> Option<Value> {
        let holder = if object == Value::PRIMITIVE { self.class_value(ClassId::PRIMITIVE) } else { object };
        if let Some(class) = holder.as_class() {
            self.seed_class_ivars(class, holder);
        }
        self.seed_main_ivars(holder);
        holder.is_heap().then_some(holder)
    }

    /// `None` if the variable is unset.
    #[inline]
    pub fn find_ivar(&self, object: Value, name: Sym) -> Option<Value> {
        if object.kind() == Kind::Object {
            let place = self.placement(object.header().shape.get(), name);
            if place.is_present() {
                return Some(self.root(Self::read_slot(object, place)));
            }
        }
        self.find_side_ivar(object, name)
    }

    #[inline(never)]
    fn find_side_ivar(&self, object: Value, name: Sym) -> Option<Value> {
        if self.seed_main_ivars(object) {
            return self.find_ivar(object, name);
        }
        let object = self.ivar_holder(object)?;
        if !object.header().has(flags::SIDE) {
            return None;
        }
        self.ivars.read_side(object, name).map(|value| self.root(value))
    }

    #[inline]
    pub fn ivar(&self, object: Value, name: Sym) -> Value {
        self.find_ivar(object, name).unwrap_or(Value::NIL)
    }

    pub fn set_ivar(&mut self, object: Value, name: Sym, value: Value) -> Result<()> {
        if object != Value::PRIMITIVE {
            self.check_frozen(object)?;
        }
        self.init_ivar(object, name, value);
        Ok(())
    }

    /// Sets a variable even on a frozen object.
    pub fn init_ivar(&self, object: Value, name: Sym, value: Value) {
        let Some(object) = self.ivar_holder(object) else { return };
        self.note_write(object);
        if object.kind() != Kind::Object || !self.write_slot(object, name, value) {
            if !object.header().has(flags::SIDE) {
                object.header().set(flags::SIDE, true);
                self.ivars.young_keys.borrow_mut().push(object);
            }
            if self.ivars.side.borrow_mut().entry(object).or_default().insert(name, value).is_none() {
                self.count_allocation(SIDE_WEIGHT);
            }
            self.ivars.side_read(object, name).set((object, name, value));
            self.barrier(object, value);
        }
    }

    fn write_slot(&self, object: Value, name: Sym, value: Value) -> bool {
        let mut place = self.placement(object.header().shape.get(), name);
        let (index, slots) = (usize::from(place.index), object.slots());
        if index >= MAX_SHAPE_LEN || place.shape == Shape::NONE {
            return false;
        }
        if place.next == Shape::INVALID {
            let Some(next) = self.next_shape(object, name) else {
                self.move_ivars_aside(object);
                return false;
            };
            place.next = next;
            self.ivars.placement_slot(place.shape, name).set(place);
        }
        object.header().shape.set(place.next);
        let last = &slots[slots.len() - 1];
        if place.is_inline(object) {
            slots[index].set(value);
            self.barrier(object, value);
        } else if place.is_present() {
            Array(last.get()).overwrite(self, index + 1 - slots.len(), value);
        } else {
            if index == slots.len() {
                // Its class hides it from ObjectSpace, since compiled code counts on its length.
                let overflow = self.array_of(ClassId::INTERNAL, 2);
                overflow.append(self, last.replace(overflow.0));
                self.remember(object);
            }
            Array(last.get()).append(self, value);
            self.widen_instances(self.real_class(object), (index + 1).min(MAX_INLINE_SLOTS));
        }
        true
    }

    #[cold]
    fn next_shape(&self, object: Value, name: Sym) -> Option<Shape> {
        let (shapes, shape) = (&process().shapes, object.header().shape.get());
        shapes
            .known_child(shape, name)
            .or_else(|| self.spend_shape_of(self.real_class(object)).then(|| shapes.add_child(shape, name))?)
    }

    #[cold]
    fn move_ivars_aside(&self, object: Value) {
        let all = self.ivars(object);
        Self::empty_slots(object, Shape::NONE);
        all.into_iter().for_each(|(name, value)| self.init_ivar(object, name, value));
    }

    fn empty_slots(object: Value, shape: Shape) {
        object.header().shape.set(shape);
        object.slots().iter().for_each(|slot| slot.set(Value::NIL));
    }

    /// All variables, hidden ones included, in the order in which they were set.
    pub fn ivars(&self, object: Value) -> Vec<(Sym, Value)> {
        let Some(object) = self.ivar_holder(object) else { return Vec::new() };
        let mut all = Vec::new();
        if object.kind() == Kind::Object {
            let shape = object.header().shape.get();
            let len = process().shapes.len(shape) as u8;
            all.extend(process().shapes.variables(shape).map(|(index, name)| {
                (name, Self::read_slot(object, Placement { shape, name, index: index as u8, len, next: shape }))
            }));
            all.reverse();
        }
        if object.header().has(flags::SIDE) {
            all.extend(
                self.ivars.side.borrow().get(&object).into_iter().flatten().map(|(&name, &value)| (name, value)),
            );
        }
        all.iter().for_each(|&(name, value)| self.root_all(&[name.into(), value]));
        all
    }

    pub fn remove_ivar(&mut self, object: Value, name: Sym) -> Result<Option<Value>> {
        self.check_frozen(object)?;
        let Some(removed) = self.find_ivar(object, name) else { return Ok(None) };
        let all = self.ivars(object);
        self.ivars.side.get_mut().remove(&object);
        self.ivars.forget_side_reads();
        if object.kind() == Kind::Object {
            Self::empty_slots(object, Shape::root(object.slots().len()));
        }
        all.into_iter().filter(|&(kept, _)| kept != name).for_each(|(kept, value)| self.init_ivar(object, kept, value));
        Ok(Some(removed))
    }

    pub(crate) fn trace_side_ivars(&self, object: Value, tracer: &mut Tracer) {
        for (&name, &value) in self.ivars.side.borrow().get(&object).into_iter().flatten() {
            tracer.count(SIDE_WEIGHT);
            tracer.mark_all(&[name.into(), value]);
        }
    }

    pub fn freeze(&self, object: Value) {
        if object.is_frozen() {
            return;
        }
        self.note_write(object);
        object.header().set(flags::FROZEN, true);
    }

    /// Comes before every change to an object.
    #[inline(always)]
    pub fn check_frozen(&mut self, object: Value) -> Result<()> {
        if object.is_heap() && !object.header().has(flags::GUARDED) { Ok(()) } else { self.check_guarded(object) }
    }

    #[cold]
    fn check_guarded(&mut self, object: Value) -> Result<()> {
        if object.is_frozen() {
            return Err(self.frozen_error(object));
        }
        if object.as_string().is_some_and(crate::Str::is_chilled) {
            self.thaw(object)?;
            return self.check_frozen(object);
        }
        self.note_write(object);
        Ok(())
    }

    /// The object's id, unless none has been asked for yet.
    pub fn known_object_id(&self, object: Value) -> Option<Value> {
        let is_known = !object.is_heap()
            || self.ivars.ids.borrow().contains_key(&object)
            || self.inherited_object_id(object).is_some();
        is_known.then(|| self.object_id(object))
    }

    pub fn object_id(&self, object: Value) -> Value {
        if !object.is_heap() {
            let id = match object {
                Value::NIL => 8,
                Value::TRUE => 20,
                Value::FALSE => 0,
                _ => object.bits() as i64,
            };
            return self.int(id);
        }
        let known = self.ivars.ids.borrow().get(&object).copied();
        Value::small(known.unwrap_or_else(|| {
            let id = self.inherited_object_id(object).unwrap_or_else(|| {
                self.note_write(object);
                self.ivars.last_id.set(self.ivars.last_id.get().max(8) + 8);
                self.ivars.last_id.get()
            });
            self.give_object_id(object, id);
            id
        }))
    }

    /// That of a class or of `main` in the heap that started this one. Other objects get theirs as they are made.
    fn inherited_object_id(&self, object: Value) -> Option<i64> {
        (object.as_class().is_some() || object == self.main).then(|| self.seed()?.object_id(object.as_class()))?
    }

    pub fn give_object_id(&self, object: Value, id: i64) {
        self.ivars.young_keys.borrow_mut().push(object);
        self.ivars.ids.borrow_mut().insert(object, id);
    }
}

//! Copying cells as they are laid out, from one heap's memory to another's.

use super::{Array, Hash, Range, Str};
use crate::base::{ClassId, Kind, Value};
use crate::gc::Heap;

impl Value {
    /// What the cell holds in place: not its class, nor its variables in the side table. Nothing is rooted.
    pub(crate) fn each_part(self, mut visit: impl FnMut(Value)) {
        match self.kind() {
            Kind::Object => self.slots().iter().for_each(|slot| visit(slot.get())),
            Kind::Array => Array(self).items().iter().copied().for_each(visit),
            Kind::Hash => {
                Hash(self).pairs().flat_map(<[Value; 2]>::from).chain([Hash(self).peek_default()]).for_each(visit)
            }
            Kind::Range => Range(self).peek_ends().into_iter().for_each(visit),
            _ => {}
        }
    }

    /// Roughly how many bytes a copy of the cell takes.
    pub fn weight(self) -> usize {
        const CELL: usize = 48;
        CELL + match self.kind() {
            Kind::String => Str(self).len(),
            Kind::Array => Array(self).len() * size_of::<Value>(),
            Kind::Hash => Hash(self).entries_size(),
            _ => self.payload_type().map_or(0, |payload| (payload.outside_size)(self)),
        }
    }
}

impl Heap {
    /// A frozen cell like `original`, which still refers to the original's parts. `None` for a kind that has no such copy.
    pub(crate) fn copy_cell(&self, original: Value, class: ClassId) -> Option<Value> {
        let copy = match original.kind() {
            Kind::Object => {
                let copy = self.allocate_object(class, original.slots().len());
                copy.header().shape.set(original.header().shape.get());
                copy.slots().iter().zip(original.slots()).for_each(|(slot, part)| slot.set(part.get()));
                self.root(copy)
            }
            Kind::String => {
                let copy = self.new_string(Str(original).peek(), Str(original).encoding());
                // Now, since nothing may cache it later.
                copy.set_validity(Some(Str(original).validity()));
                copy.0
            }
            Kind::Array => self.array(Array(original).items()).0,
            Kind::Hash => Hash(original).dup(self).0,
            Kind::Range => {
                let (copy, [low, high]) = (self.blank_range(class), Range(original).peek_ends());
                copy.fill(self, low, high, Range(original).is_exclusive());
                copy.0
            }
            Kind::Float => self.float(original.as_float()?),
            _ => original.portable_payload()?.instantiate(self, class),
        };
        copy.header().class.set(class);
        self.freeze(copy);
        Some(copy)
    }

    /// Makes a fresh copy of `original` refer to the counterparts of the original's parts.
    pub(crate) fn redirect_copy(&self, copy: Value, original: Value, counterpart: impl Fn(Value) -> Value) {
        match copy.kind() {
            Kind::Object => copy.slots().iter().for_each(|slot| slot.update(&counterpart)),
            Kind::Array => {
                let items = Array(original);
                items
                    .items()
                    .iter()
                    .enumerate()
                    .for_each(|(at, &item)| Array(copy).overwrite(self, at, counterpart(item)));
            }
            Kind::Hash => {
                Hash(copy).redirect(&counterpart);
                Hash(copy).init_default(self, counterpart(Hash(original).peek_default()), false);
                if Hash(copy).is_identity() {
                    Hash(copy).recode(Hash(copy).pairs().map(|(key, _)| self.hash_word(key.bits())).collect());
                }
            }
            Kind::Range => {
                let [low, high] = Range(copy).peek_ends().map(counterpart);
                Range(copy).fill(self, low, high, Range(copy).is_exclusive());
            }
            _ => {}
        }
    }
}

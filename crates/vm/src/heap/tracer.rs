//! Marking, and what each kind of cell points to and owns.

use super::{Age, Data, Held, Kind, flags, page};
use crate::class::ClassId;
use crate::interp::Env;
use crate::object::{Array, Str};
use crate::{Value, Vm};

pub struct Tracer {
    pending: Vec<Value>,
    /// Classes are traced by major collections only; empty in a minor one.
    marked_classes: Vec<bool>,
    pending_classes: Vec<ClassId>,
    /// Bytes reached, outside memory included.
    pub(super) bytes: usize,
}

impl Tracer {
    pub(super) fn new(classes: usize) -> Self {
        Self { pending: Vec::new(), marked_classes: vec![false; classes], pending_classes: Vec::new(), bytes: 0 }
    }

    #[inline]
    pub fn mark(&mut self, held: &Held) {
        self.mark_value(held.0);
    }

    #[inline]
    pub fn mark_data<T>(&mut self, data: impl Into<Option<Data<T>>>) {
        self.mark_value(data.into().into());
    }

    #[inline(always)]
    pub(crate) fn mark_value(&mut self, value: Value) {
        if value.is_heap()
            && let Some(size) = page::mark(value)
        {
            self.bytes += size;
            self.pending.push(value);
        }
    }

    #[inline]
    pub(crate) fn mark_all(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.mark_value(value));
    }

    #[inline]
    pub fn mark_class(&mut self, class: ClassId) {
        if let Some(marked @ false) = self.marked_classes.get_mut(class.index()) {
            *marked = true;
            self.pending_classes.push(class);
        }
    }

    pub(crate) fn is_major(&self) -> bool {
        !self.marked_classes.is_empty()
    }

    pub(crate) fn has_marked_class(&self, class: ClassId) -> bool {
        self.marked_classes[class.index()]
    }

    #[inline]
    pub(crate) fn count(&mut self, bytes: usize) {
        self.bytes += bytes;
    }

    pub(crate) fn drain(&mut self, vm: &Vm) {
        loop {
            while let Some(cell) = self.pending.pop() {
                self.scan(vm, cell);
            }
            let Some(class) = self.pending_classes.pop() else { return };
            vm.trace_class(class, self);
        }
    }

    #[inline(always)]
    pub(super) fn scan(&mut self, vm: &Vm, cell: Value) {
        let header = cell.header();
        header.age.set(Age::Old);
        self.mark_class(header.class.get());
        if header.has(flags::SIDE) {
            vm.trace_side_ivars(cell, self);
        }
        match header.kind {
            Kind::Object => cell.slots().iter().for_each(|slot| self.mark_value(slot.get())),
            Kind::Class => self.mark_class(ClassId(header.extra.get())),
            Kind::String => self.count(Str(cell).outside_size()),
            Kind::Array => Array(cell).trace(self),
            Kind::Env => Env(cell).trace(self),
            _ => {
                if let Some(payload) = cell.payload_type() {
                    (payload.trace)(cell, self);
                }
            }
        }
    }
}

/// Frees what a dead cell owns outside the heap.
pub(super) fn release(cell: Value) {
    match cell.kind() {
        Kind::String => Str(cell).release(),
        Kind::Array => Array(cell).release(),
        Kind::Env => Env(cell).release(),
        _ => {
            if let Some(payload) = cell.payload_type() {
                (payload.release)(cell);
            }
        }
    }
}

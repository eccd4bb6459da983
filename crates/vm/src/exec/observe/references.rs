//! What an object refers to, and how much memory it takes.

use crate::base::{ClassId, Kind, Value};
use crate::exec::Vm;
use crate::gc::{Tracer, size_of_cell};
use indexmap::IndexSet;

impl Vm {
    /// The program's objects that `object` holds, directly or through cells that are the VM's own.
    pub fn references_of(&self, object: Value) -> Vec<Value> {
        let (mut seen, mut visible) = (IndexSet::from([object]), Vec::new());
        let mut next = 0;
        while let Some(&cell) = seen.get_index(next).filter(|cell| cell.is_heap()) {
            next += 1;
            match next == 1 || cell.class() == ClassId::INTERNAL {
                true => seen.extend(self.list_contents(cell).pending),
                false => visible.push(self.root(cell)),
            }
        }
        visible
    }

    /// Its cell, and what it owns outside the heap.
    pub fn memory_of(&self, object: Value) -> usize {
        if !object.is_heap() {
            return 0;
        }
        let mut tracer = Tracer::listing();
        self.trace_contents(object, &mut tracer);
        size_of_cell(object) + tracer.bytes
    }

    fn list_contents(&self, cell: Value) -> Tracer {
        let mut tracer = Tracer::listing();
        match cell.as_array() {
            // A shared buffer holds more than its own items.
            Some(array) => {
                self.ivars.trace_aside(cell, &mut tracer);
                tracer.mark_all(array.items());
            }
            None if cell.kind() == Kind::Class => self.trace_class(ClassId(cell.header().extra.get()), &mut tracer),
            None => self.trace_contents(cell, &mut tracer),
        }
        tracer
    }
}

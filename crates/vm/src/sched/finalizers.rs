//! Objects that Ruby wants to hear of once they are collected.

use super::Interrupt;
use crate::heap::is_marked;
use crate::{Held, Tracer, Value, Vm, sym};
use indexmap::IndexMap;

#[derive(Default)]
pub(super) struct Finalizers {
    /// Each object's record, which is the argument of `Primitive.run_finalizers`.
    records: IndexMap<Value, Value, foldhash::fast::RandomState>,
    /// The keys that a minor collection may find dead.
    young: Vec<Value>,
}

impl Finalizers {
    pub fn trace(&self, tracer: &mut Tracer) {
        if tracer.is_major() {
            self.records.values().for_each(|&record| tracer.mark_value(record));
        }
    }
}

impl Vm {
    pub fn has_finalizers(&self) -> bool {
        !self.scheduler.finalizers.records.is_empty()
    }

    pub fn finalizer_record(&self, object: Value) -> Option<Value> {
        self.scheduler.finalizers.records.get(&object).map(|&record| self.root(record))
    }

    pub fn set_finalizer_record(&mut self, object: Value, record: Option<Value>) {
        self.tenure(record.into());
        let finalizers = &mut self.scheduler.finalizers;
        match record {
            Some(record) => {
                finalizers.records.insert(object, record);
                finalizers.young.push(object);
            }
            None => _ = finalizers.records.swap_remove(&object),
        }
    }

    /// Forgets every record and gives them, for the end of the heap.
    pub fn take_finalizer_records(&mut self) -> Vec<Value> {
        let records = std::mem::take(&mut self.scheduler.finalizers.records);
        records.into_values().map(|record| self.root(record)).collect()
    }

    pub(crate) fn queue_finalizers(&mut self, major: bool) {
        let finalizers = &mut self.scheduler.finalizers;
        let mut candidates = std::mem::take(&mut finalizers.young);
        if major {
            candidates = finalizers.records.keys().copied().collect();
        }
        for object in candidates.into_iter().filter(|&object| !is_marked(object)) {
            if let Some(record) = self.scheduler.finalizers.records.swap_remove(&object) {
                self.interrupt(self.current_thread(), Interrupt::Call(sym!("run_finalizers"), Held(record)));
            }
        }
    }
}

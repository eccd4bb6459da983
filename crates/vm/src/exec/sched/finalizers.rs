//! Objects that Ruby wants to hear of once they are collected.

use super::Interrupt;
use crate::base::{Result, Value};
use crate::exec::Vm;
use crate::gc::{Tenured, Trace, Tracer, is_marked};
use indexmap::IndexMap;
use rutile_compiler::sym;
use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Finalizers {
    /// Each object's record, which is the argument of `Primitive.run_finalizers`.
    records: IndexMap<Value, Tenured, foldhash::fast::RandomState>,
    /// The keys that a minor collection may find dead.
    young: Vec<Value>,
    /// The records of the objects that have died. One interrupt stands for all of them, and they run one by one.
    due: VecDeque<Tenured>,
}

impl Finalizers {
    pub fn trace(&self, tracer: &mut Tracer) {
        if tracer.is_major() {
            self.records.values().chain(&self.due).for_each(|record| record.trace(tracer));
        }
    }
}

impl Vm {
    pub fn has_finalizers(&self) -> bool {
        !self.scheduler.finalizers.records.is_empty() || !self.scheduler.finalizers.due.is_empty()
    }

    pub fn finalizer_record(&self, object: Value) -> Option<Value> {
        self.scheduler.finalizers.records.get(&object).map(|record| record.get(self))
    }

    pub fn set_finalizer_record(&mut self, object: Value, record: Option<Value>) {
        let record = record.map(|record| self.tenure(record));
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
        let Finalizers { records, due, .. } = std::mem::take(&mut self.scheduler.finalizers);
        due.into_iter().chain(records.into_values()).map(|record| record.get(self)).collect()
    }

    pub(crate) fn queue_finalizers(&mut self, major: bool) {
        let finalizers = &mut self.scheduler.finalizers;
        let mut candidates = std::mem::take(&mut finalizers.young);
        if major {
            candidates = finalizers.records.keys().copied().collect();
        }
        let dead = candidates.into_iter().filter(|&object| !is_marked(object));
        finalizers.due.extend(dead.filter_map(|object| finalizers.records.swap_remove(&object)));
        self.announce_finalizers();
    }

    /// Has a record run as if its object had died.
    pub fn queue_finalizer(&mut self, record: Value) {
        let record = self.tenure(record);
        self.scheduler.finalizers.due.push_back(record);
        self.announce_finalizers();
    }

    fn announce_finalizers(&mut self) {
        let thread = self.current_thread();
        let is_announced = || thread.peek().interrupts.iter().any(|interrupt| matches!(interrupt, Interrupt::Finalize));
        if !self.scheduler.finalizers.due.is_empty() && !is_announced() {
            self.interrupt(thread, Interrupt::Finalize);
        }
    }

    /// The next one queues behind the interrupts that arrive meanwhile.
    pub(super) fn finalize_next(&mut self) -> Result<()> {
        let Some(record) = self.scheduler.finalizers.due.pop_front() else { return Ok(()) };
        let outcome = self.call(Value::PRIMITIVE, sym!("run_finalizers"), &[record.get(self)]);
        self.announce_finalizers();
        outcome.map(drop)
    }
}

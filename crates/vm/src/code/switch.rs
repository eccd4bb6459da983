//! The table of an `Op::Switch`.

use super::{Unit, note};
use crate::base::{ClassId, Value};
use crate::gc::{Data, Heap, Payload, Trace};
use hashbrown::HashMap;
use rutile_compiler::switch::Immediate;

/// Its Symbols live as long as its unit's code.
#[derive(Trace)]
#[trace(skip)]
struct SwitchTable {
    targets: HashMap<u64, usize>,
    otherwise: usize,
}

impl Payload for SwitchTable {}

impl From<Immediate> for Value {
    fn from(immediate: Immediate) -> Self {
        match immediate {
            Immediate::Integer(number) => number.into(),
            Immediate::Symbol(name) => name.into(),
            Immediate::Bool(truth) => truth.into(),
            Immediate::Nil => Self::NIL,
        }
    }
}

impl Unit {
    /// Where the switch at `position` goes for an Integer, a Symbol, nil, true or false.
    #[inline]
    pub(crate) fn switch_target(&self, heap: &Heap, position: usize, slot: usize, subject: Value) -> usize {
        let known = self.once[slot].get().value().if_set();
        let table = known.map_or_else(|| self.make_switch_table(heap, position, slot), Data::assume);
        let target = table.peek().targets.get(&subject.bits()).copied().unwrap_or(table.peek().otherwise);
        self.notes[target].update(|notes| notes | note::SWITCHED_TO);
        target
    }

    #[cold]
    fn make_switch_table(&self, heap: &Heap, position: usize, slot: usize) -> Data<SwitchTable> {
        let (cases, otherwise) = self.body().switch_cases(position);
        // In reverse, so that the first of equal cases stays.
        let targets = cases.iter().rev().map(|case| (Value::from(case.value).bits(), case.target)).collect();
        let table = heap.new_data(ClassId::INTERNAL, SwitchTable { targets, otherwise });
        self.once[slot].set(heap.tenure(table.value()));
        table
    }
}

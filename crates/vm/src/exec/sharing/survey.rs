//! Finding all that a value leads to, and whether it is plain data.

use crate::base::{ClassId, Kind, Value, flags};
use crate::class::ClassKind;
use crate::exec::Vm;
use foldhash::fast::RandomState;
use hashbrown::HashSet;
use indexmap::IndexSet;
use std::convert::Infallible;

pub(super) type Cells = IndexSet<Value, RandomState>;

/// Their instances keep state that a frozen object may still change, or that belongs to one heap.
const NEVER_PLAIN: [ClassId; 6] =
    [ClassId::EXCEPTION, ClassId::IO, ClassId::BINDING, ClassId::ENUMERATOR, ClassId::METHOD, ClassId::UNBOUND_METHOD];

/// What cannot be shared, as a message names it.
pub struct NotPlain(pub String);

/// Every cell that `root` leads to, itself first, but for those that `is_wanted` leaves out.
pub(super) fn survey<E>(root: Value, mut is_wanted: impl FnMut(Value) -> Result<bool, E>) -> Result<Cells, E> {
    let (mut cells, mut parts) = (Cells::default(), vec![root]);
    for next in 0.. {
        for part in parts.drain(..) {
            if part.is_heap() && !cells.contains(&part) && is_wanted(part)? {
                cells.insert(part);
            }
        }
        let Some(&cell) = cells.get_index(next) else { break };
        cell.each_part(|part| parts.extend(part.is_heap().then_some(part)));
    }
    Ok(cells)
}

pub(super) fn survey_all(root: Value) -> Cells {
    let Ok(cells) = survey::<Infallible>(root, |_| Ok(true));
    cells
}

impl Vm {
    /// `approved` remembers the classes of plain objects that have passed.
    pub(super) fn check_plain(&self, cell: Value, approved: &mut HashSet<ClassId>) -> Result<(), NotPlain> {
        let refuse = |detail: &str| Err(NotPlain(format!("a {}{detail}", self.class_name_of(cell))));
        let is_plain = match cell.kind() {
            Kind::Class => return Err(NotPlain(format!("the class or module {}", self.class_name_of_class(cell)))),
            Kind::Object if approved.contains(&cell.class()) => true,
            Kind::Object => {
                !NEVER_PLAIN.iter().any(|&class| self.classes.is_a(cell, class))
                    && self.classes.definition(cell.class()).kind == ClassKind::Class
                    && approved.insert(cell.class())
            }
            Kind::Hash if cell.as_hash().is_some_and(|hash| hash.has_default_proc()) => {
                return refuse(" with a default proc");
            }
            Kind::String | Kind::Array | Kind::Hash | Kind::Range | Kind::Float => true,
            _ => cell.is_plain_payload(),
        };
        match is_plain {
            _ if self.classes.definition(cell.class()).is_singleton() => refuse(" with a singleton class"),
            false => refuse(""),
            true if !cell.header().has(flags::SIDE) => Ok(()),
            true if cell.kind() == Kind::Object => refuse(" with so many instance variables"),
            true => refuse(" with instance variables"),
        }
    }

    fn class_name_of_class(&self, class: Value) -> String {
        class.as_class().map(|class| self.class_name(class)).unwrap_or_default()
    }
}

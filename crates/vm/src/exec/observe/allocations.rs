//! Where each object was allocated, while `ObjectSpace` traces that.
//!
//! The heap lists its new cells, and before each of the program's instructions they are charged to the one before.

use crate::base::{ClassId, Value};
use crate::code::{Context, Unit, event};
use crate::exec::Vm;
use crate::gc::{Data, Trace, Tracer, is_marked};
use hashbrown::HashMap;
use rutile_compiler::code::SourceFile;
use std::rc::Rc;
use std::sync::Arc;

pub struct AllocationSite {
    pub source: Arc<SourceFile>,
    pub line: i32,
    pub class_name: Option<String>,
    pub method_name: Option<String>,
    /// How many collections there had been.
    pub generation: u64,
}

#[derive(Default)]
pub(crate) struct Allocations {
    /// What is running: the program's code and line, and the method there or the built-in one that it calls.
    place: Option<(Data<Unit>, i32, Data<Context>)>,
    sites: HashMap<Value, Rc<AllocationSite>>,
    /// The keys since the last collection, which are all that a minor one can free.
    young: Vec<Value>,
}

impl Trace for Allocations {
    fn trace(&self, tracer: &mut Tracer) {
        self.place.trace(tracer);
    }
}

impl Allocations {
    pub fn prune(&mut self, major: bool) {
        self.young.drain(..).filter(|&cell| !is_marked(cell)).for_each(|cell| _ = self.sites.remove(&cell));
        if major {
            self.sites.retain(|&cell, _| is_marked(cell));
        }
    }
}

impl Vm {
    pub fn trace_allocations(&mut self, is_on: bool) {
        self.charge_allocations();
        self.tracing.allocations.place = None;
        self.list_new_cells(is_on);
        let mut listening = std::mem::take(&mut self.caches.units.listening);
        listening.everywhere = listening.everywhere & !event::STEP | if is_on { event::STEP } else { 0 };
        self.listen_for_events(listening);
    }

    pub fn forget_allocations(&mut self) {
        self.charge_allocations();
        self.tracing.allocations = Allocations { place: self.tracing.allocations.place, ..Allocations::default() };
    }

    pub fn allocation_site(&mut self, object: Value) -> Option<Rc<AllocationSite>> {
        self.charge_allocations();
        self.tracing.allocations.sites.get(&object).cloned()
    }

    /// From here on, to the program's nearest frame.
    pub(crate) fn charge_allocations_to_caller(&mut self, callee: Option<Data<Context>>) {
        self.charge_allocations();
        let frame = self.user_caller().map(|caller| &self.stack.frames()[caller.0]);
        self.tracing.allocations.place = frame
            .map(|frame| (frame.scope.unit, frame.scope.unit().line(frame.pc), callee.unwrap_or(frame.scope.context)));
    }

    pub(crate) fn charge_allocations(&mut self) {
        let mut cells = self.take_new_cells();
        cells.retain(|cell| cell.class() != ClassId::INTERNAL);
        let Some((unit, line, context)) = self.tracing.allocations.place.filter(|_| !cells.is_empty()) else { return };
        let (context, method) = (context.peek(), context.peek().method.as_ref());
        let site = Rc::new(AllocationSite {
            source: unit.peek().code.source.clone(),
            line,
            class_name: method
                .and(self.classes.definition(context.super_origin).name.as_ref())
                .map(ToString::to_string),
            method_name: method.map(|method| method.name.to_string()),
            generation: self.gc_stats().count(),
        });
        self.tracing.allocations.sites.extend(cells.iter().map(|&cell| (cell, site.clone())));
        self.tracing.allocations.young.append(&mut cells);
    }
}

//! Values that every heap reads in place, and which regions a heap keeps alive.
//!
//! Invariants:
//! - A region holds only frozen cells, which refer to no cell but its own and those of its dependencies.
//! - A heap holds each region that it can reach. So whatever brings one in holds it here, with its dependencies, and a
//!   major collection lets go of those that it has not met.
//! - A heap that holds a region knows its classes, and may use its Symbols.

mod build;
mod survey;
mod twins;

pub use survey::NotPlain;

use crate::base::{ClassId, Value};
use crate::class::ClassDef;
use crate::exec::Vm;
use crate::gc::{Heap, Occupancy, RegionId, Tracer, has_met_region, meet_region};
use hashbrown::HashMap;
use rutile_compiler::SymbolSet;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

pub struct Region {
    id: RegionId,
    /// It owns the cells, and is otherwise unused.
    _cells: Heap,
    occupancy: Arc<Occupancy>,
    size: usize,
    /// It was made without being asked for, as the twin of a frozen value. Programs cannot tell its cells from copies.
    pub is_twin: bool,
    /// Those of its dependencies too. Holding them keeps their ids from being given to other classes.
    classes: Vec<Arc<ClassDef>>,
    symbols: Arc<SymbolSet>,
    /// Indirect ones too.
    dependencies: Vec<Arc<Region>>,
}

// SAFETY: the heap is sealed, so it is only read until the last holder drops it, and it shares no `Rc` with another.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

/// A shared value on its way between heaps. Whoever keeps one must also keep its region.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SharedCell {
    address: u64,
    region: RegionId,
}

impl Region {
    fn open(&self, cell: SharedCell) -> Value {
        assert!(self.id == cell.region, "a shared value travels with its region");
        Value::from_bits(cell.address)
    }

    fn with_dependencies(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::once(self).chain(&self.dependencies)
    }
}

impl SharedCell {
    pub fn region_id(self) -> u64 {
        self.region
    }
}

#[derive(Default)]
pub(crate) struct Regions {
    held: RefCell<HashMap<RegionId, Arc<Region>>>,
    newest: Cell<RegionId>,
    /// Those whose Hashes are still being given their codes. No other heap may have them yet.
    unfinished: Vec<RegionId>,
    twins: RefCell<Vec<twins::Twins>>,
}

impl Vm {
    /// `None` for a value that is not shared.
    pub fn shared_cell(&self, value: Value) -> Option<(SharedCell, Arc<Region>)> {
        let region = value.is_shared().then(|| value.region()).filter(|id| !self.regions.unfinished.contains(id))?;
        Some((SharedCell { address: value.bits(), region }, self.regions.held.borrow().get(&region)?.clone()))
    }

    /// Whether the heap holds its region.
    pub fn can_read(&self, cell: SharedCell) -> bool {
        self.regions.held.borrow().contains_key(&cell.region)
    }

    /// The value, if the heap holds its region.
    pub fn read_shared(&self, cell: SharedCell) -> Option<Value> {
        self.can_read(cell).then(|| self.root(Value::from_bits(cell.address)))
    }

    /// The value in place. If this heap lacks one of the region's classes, it is a frozen copy with the classes that
    /// `counterpart` finds, or the first class for which that finds none.
    pub fn open_shared(
        &self,
        cell: SharedCell,
        region: &Arc<Region>,
        counterpart: impl Fn(&ClassDef) -> Option<ClassId>,
    ) -> Result<Value, Arc<ClassDef>> {
        let is_held = self.can_read(cell);
        if !is_held && region.classes.iter().any(|class| self.classes.find(class.id()).is_none()) {
            return self.copy_from_region(region.open(cell), region, counterpart);
        }
        if !is_held {
            self.hold_region(region);
        }
        Ok(self.root(region.open(cell)))
    }

    /// Lets a region that this heap has just been sent bring a major collection on, since only that can let go of it.
    /// One that it has had before is being kept by others anyway.
    pub fn count_region(&self, region: &Region) {
        if region.id > self.regions.newest.get() {
            self.regions.newest.set(region.id);
            self.count_tenured(region.size);
        }
    }

    fn hold_region(&self, region: &Arc<Region>) {
        for region in region.with_dependencies() {
            if self.regions.held.borrow_mut().insert(region.id, region.clone()).is_none() {
                self.symbols.borrow(&region.symbols);
            }
        }
    }

    /// Only a major collection can free a region.
    pub(super) fn occupancy_with_regions(&self, is_major: bool) -> Occupancy {
        let mut occupancy = self.occupancy(is_major);
        occupancy
            .regions
            .extend(self.regions.held.borrow().values().filter(|_| is_major).map(|it| it.occupancy.clone()));
        occupancy
    }

    /// The marker sees no shared cell's class.
    pub(super) fn trace_region_classes(&self, tracer: &mut Tracer) {
        let held = self.regions.held.borrow();
        held.values().flat_map(|region| &region.classes).for_each(|class| tracer.mark_class(class.id()));
    }

    /// For a major collection that has finished marking. Weak tables may point into what this gives, until they are pruned.
    pub(super) fn release_unmet_regions(&mut self, tracer: &Tracer) -> Vec<Arc<Region>> {
        self.regions.twins.get_mut().retain(twins::Twins::survive);
        let held = self.regions.held.get_mut();
        for region in held.values().filter(|region| has_met_region(region.id)) {
            region.dependencies.iter().for_each(|dependency| meet_region(dependency.id));
        }
        let unmet: Vec<_> = held.extract_if(|&id, _| !has_met_region(id)).map(|(_, region)| region).collect();
        unmet.iter().for_each(|region| self.heap.symbols.give_back(&region.symbols, tracer));
        unmet
    }
}

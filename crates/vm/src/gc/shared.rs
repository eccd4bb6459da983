//! Cells that several heaps read. They lie in the pages of a *region*, which is a heap that has been sealed.
//!
//! Invariant: nothing writes to a sealed page. Its marks stay clear, so the marker finds each of its cells new, notes the
//! region, and goes no further. A region lives or dies whole, so a cell counts as marked if its region has been met.

use super::Heap;
use crate::base::{Age, Value};
use hashbrown::HashSet;
use std::cell::RefCell;

/// Names a region. It is never 0, and never used again.
pub(crate) type RegionId = u64;

thread_local! {
    /// During a major collection, the regions that it has met. `is_marked` has no heap to ask.
    static MET: RefCell<Option<HashSet<RegionId>>> = const { RefCell::new(None) };
}

/// While it lives, the marker notes the regions that it meets.
pub(crate) struct RegionCensus(());

impl RegionCensus {
    pub fn begin() -> Self {
        MET.set(Some(HashSet::new()));
        Self(())
    }
}

impl Drop for RegionCensus {
    fn drop(&mut self) {
        MET.set(None);
    }
}

#[cold]
pub(crate) fn meet_region(region: RegionId) {
    MET.with_borrow_mut(|met| _ = met.as_mut().map(|met| met.insert(region)));
}

/// A minor collection frees no region, and so has met them all.
#[cold]
pub(crate) fn has_met_region(region: RegionId) -> bool {
    MET.with_borrow(|met| met.as_ref().is_none_or(|met| met.contains(&region)))
}

impl Value {
    /// Whether other heaps may be reading this cell, so that not even a cache in it may be written.
    #[inline(always)]
    pub fn is_shared(self) -> bool {
        self.is_heap() && self.header().age.get() == Age::Shared
    }
}

impl Heap {
    /// Makes a heap that has never collected a region, of which `cells` are all that will be read. Gives its size.
    pub(crate) fn seal(&mut self, region: RegionId, cells: &[Value]) -> usize {
        cells.iter().for_each(|cell| cell.header().age.set(Age::Shared));
        self.pages.get_mut().iter().flatten().flat_map(|pages| &pages.used).for_each(|page| page.seal(region));
        self.roots = Default::default();
        self.allocated.get()
    }
}

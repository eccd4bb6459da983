//! Telling whether a word of unknown origin, such as one on a C stack, points into a live cell.

use super::{Heap, Page, PageOccupancy};
use crate::base::{ClassId, Kind, Value};
use crate::os::PAGE_SIZE;
use std::sync::Arc;

/// Which cells were in use when a collection began. For a minor one it covers only the pages that have young cells.
pub struct Occupancy {
    /// By address.
    pages: Vec<PageOccupancy>,
    /// Those of the regions that the heap reads.
    pub(crate) regions: Vec<Arc<Occupancy>>,
}

impl Heap {
    pub(crate) fn occupancy(&self, is_major: bool) -> Occupancy {
        let mut occupancy = Vec::new();
        for (pages, run) in self.pages.borrow().iter().zip(&self.runs) {
            let Some(pages) = pages else { continue };
            if let Some((current, filled)) = pages.used.split_last() {
                occupancy.extend(filled.iter().map(|page| page.occupancy(usize::MAX)));
                occupancy.push(current.occupancy(run.cursor.get()));
            }
            if is_major {
                occupancy.extend(pages.available.iter().chain(&pages.crowded).map(|page| Page::occupancy(page, 0)));
            }
        }
        occupancy.sort_unstable_by_key(PageOccupancy::address);
        Occupancy { pages: occupancy, regions: Vec::new() }
    }
}

impl Occupancy {
    /// The object that the word points to or into. The runtime's own cells are left out, since no foreign code has them.
    pub fn object_at(&self, word: usize) -> Option<Value> {
        let Ok(at) = self.pages.binary_search_by_key(&(word & !(PAGE_SIZE - 1)), PageOccupancy::address) else {
            return self.regions.iter().find_map(|region| region.object_at(word));
        };
        let cell = self.pages[at].cell_at(word)?;
        (cell.kind() != Kind::Env && !cell.class_is(ClassId::INTERNAL)).then_some(cell)
    }
}

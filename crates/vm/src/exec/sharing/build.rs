//! Copying a value into a new region, and out of one.

use super::Region;
use super::survey::{Cells, NotPlain, survey, survey_all};
use crate::base::{Attention, ClassId, Result, Value, serial};
use crate::class::ClassDef;
use crate::exec::{Vm, process, release};
use crate::gc::Heap;
use crate::object::Hash;
use hashbrown::{HashMap, HashSet};
use rutile_compiler::SymbolSet;
use std::sync::Arc;

/// Copies `cells` into `heap`. `outside` gives what stands for a part that is not among them.
fn transplant(
    heap: &Heap,
    cells: &Cells,
    class_of: impl Fn(Value) -> ClassId,
    outside: impl Fn(Value) -> Value,
) -> Vec<Value> {
    let copy = |&cell: &Value| heap.copy_cell(cell, class_of(cell)).expect("plain data can be copied");
    let copies: Vec<Value> = cells.iter().map(copy).collect();
    let counterpart = |part: Value| match part.is_heap() {
        true => cells.get_index_of(&part).map_or_else(|| outside(part), |index| copies[index]),
        false => part,
    };
    copies.iter().zip(cells).for_each(|(&copy, &cell)| heap.redirect_copy(copy, cell, counterpart));
    copies
}

/// The Hashes with a key whose code may depend on which object it is.
fn with_other_keys(cells: &[Value]) -> impl DoubleEndedIterator<Item = Hash> {
    let has_other_keys = |hash: &Hash| !hash.is_identity() && hash.pairs().any(|(key, _)| !key.is_plain_key());
    cells.iter().filter_map(|cell| cell.as_hash()).filter(has_other_keys)
}

impl Vm {
    /// Whether the value is in a region that a program asked for.
    pub fn is_shared_on_request(&self, value: Value) -> bool {
        value.is_shared() && self.regions.held.borrow().get(&value.region()).is_some_and(|region| !region.is_twin)
    }

    /// An equal, deeply frozen value in a region. It may run the `hash` methods of keys.
    pub fn share(&mut self, value: Value) -> Result<std::result::Result<Value, NotPlain>> {
        let mut approved = HashSet::new();
        let is_wanted = |cell| match self.is_shared_on_request(cell) {
            true => Ok(false),
            false => self.check_plain(cell, &mut approved).map(|()| true),
        };
        let cells = match survey(value, is_wanted) {
            Ok(cells) if cells.is_empty() => return Ok(Ok(value)),
            Ok(cells) => cells,
            Err(refusal) => return Ok(Err(refusal)),
        };
        self.check_size(cells.iter().map(|cell| cell.weight()).sum())?;
        let (region, copies) = self.build_region(&cells, false, |part| part);
        drop(cells);
        self.count_region(&region);
        self.root(copies[0]);
        self.regions.unfinished.push(region.id);
        let recoded = self.recode_keys(&copies);
        self.regions.unfinished.retain(|&id| id != region.id);
        recoded.map(|()| Ok(copies[0]))
    }

    /// The one change to a region after it is sealed. Inner Hashes go first, since a key's `hash` may look into one.
    fn recode_keys(&mut self, copies: &[Value]) -> Result<()> {
        let hashes: Vec<Hash> = with_other_keys(copies).rev().collect();
        for hash in hashes {
            let keys: Vec<Value> = hash.pairs().map(|(key, _)| key).collect();
            hash.recode(keys.into_iter().map(|key| self.hash_of(key)).collect::<Result<_>>()?);
        }
        Ok(())
    }

    /// A region that this heap holds, and in it the copy of each of `cells`. `outside` gives a shared cell for any other part.
    pub(super) fn build_region(
        &self,
        cells: &Cells,
        is_twin: bool,
        outside: impl Fn(Value) -> Value,
    ) -> (Arc<Region>, Vec<Value>) {
        let mut heap = Heap::new(Arc::new(Attention::default()), process().hasher(), release);
        let copies = transplant(&heap, cells, Value::class, outside);
        let (mut symbols, mut needed, mut class_ids) = (SymbolSet::default(), HashSet::new(), HashSet::new());
        for &copy in &copies {
            class_ids.extend(Some(copy.class()).filter(|class| !class.is_predefined()));
            copy.as_hash().into_iter().for_each(|hash| hash.set_stale(false));
            copy.each_part(|part| {
                symbols.extend(part.as_sym());
                needed.extend(part.is_shared().then(|| part.region()));
            });
        }
        let held = self.regions.held.borrow();
        let dependencies: HashMap<_, _> = needed
            .iter()
            .flat_map(|id| held[id].with_dependencies())
            .map(|region| (region.id, region.clone()))
            .collect();
        drop(held);
        class_ids.extend(dependencies.values().flat_map(|region| &region.classes).map(|class| class.id()));
        let id = serial();
        let region = Arc::new(Region {
            id,
            occupancy: Arc::new(heap.occupancy(true)),
            size: heap.seal(id, &copies),
            _cells: heap,
            is_twin,
            classes: class_ids.into_iter().map(|class| self.classes.definition(class).clone()).collect(),
            symbols: Arc::new(symbols),
            dependencies: dependencies.into_values().collect(),
        });
        self.hold_region(&region);
        (region, copies)
    }

    pub(super) fn copy_from_region(
        &self,
        root: Value,
        region: &Arc<Region>,
        counterpart: impl Fn(&ClassDef) -> Option<ClassId>,
    ) -> std::result::Result<Value, Arc<ClassDef>> {
        let cells = survey_all(root);
        let used: HashSet<ClassId> = cells.iter().map(|cell| cell.class()).collect();
        let mut classes = HashMap::new();
        for class in region.classes.iter().filter(|class| used.contains(&class.id())) {
            classes.insert(class.id(), counterpart(class).ok_or_else(|| class.clone())?);
        }
        region.with_dependencies().for_each(|region| self.adopt_symbols(&region.symbols));
        let class_of = |cell: Value| classes.get(&cell.class()).copied().unwrap_or(cell.class());
        let copies = transplant(self, &cells, class_of, |part| part);
        with_other_keys(&copies).for_each(|hash| hash.set_stale(true));
        Ok(copies[0])
    }
}

//! Sharing that nobody asked for. Cells never move, so a heap keeps a large frozen value where it is, and makes a
//! *twin* of it in a region for other heaps to read.

use super::survey::{Cells, survey};
use crate::base::{ClassId, Kind, Value};
use crate::exec::Vm;
use crate::gc::{is_marked, meet_region};
use hashbrown::HashSet;
use rutile_compiler::sym;

/// Less than this is cheaper to copy.
const LARGE: usize = 128 << 10;
const MAX_KEY_DEPTH: usize = 8;

/// Originals, which it does not keep alive, and their twins in the same order.
pub(super) struct Twins {
    originals: Cells,
    copies: Vec<Value>,
}

impl Twins {
    /// For a major collection: whether all the originals live on, in which case the region does too.
    pub fn survive(&self) -> bool {
        let survives = self.originals.iter().all(|&original| is_marked(original));
        if survives {
            meet_region(self.copies[0].region());
        }
        survives
    }
}

impl Vm {
    #[inline]
    pub fn twin_of(&self, original: Value) -> Option<Value> {
        let twins = self.regions.twins.borrow();
        twins.iter().find_map(|twins| twins.originals.get_index_of(&original).map(|index| twins.copies[index]))
    }

    /// Gives a twin to a value that is large, deeply frozen plain data, and tells whether it did. It runs no Ruby.
    pub fn make_twin_if_large(&self, root: Value) -> bool {
        let (mut approved, mut set_tables) = (HashSet::new(), HashSet::new());
        let is_wanted = |cell: Value| {
            if cell.is_shared() || self.twin_of(cell).is_some() {
                return Ok(false);
            }
            if cell.kind() == Kind::Object && self.classes.is_a(cell, ClassId::SET) {
                set_tables.insert(self.ivar(cell, sym!("table")));
            }
            let is_hidden = cell.class() == ClassId::INTERNAL || set_tables.contains(&cell);
            // An id that has been given out could not be the twin's.
            let suits = (cell.is_frozen() || is_hidden)
                && self.check_plain(cell, &mut approved).is_ok()
                && self.ivars.id_of(cell).is_none()
                && self.keeps_codes(cell);
            if suits { Ok(true) } else { Err(()) }
        };
        let is_large = |cells: &Cells| cells.iter().map(|cell| cell.weight()).sum::<usize>() >= LARGE;
        let Some(originals) = survey(root, is_wanted).ok().filter(is_large) else { return false };
        let (region, copies) = self.build_region(&originals, true, |part| self.twin_of(part).unwrap_or(part));
        self.count_region(&region);
        self.tenure(root);
        self.regions.twins.borrow_mut().push(Twins { originals, copies });
        true
    }

    /// False for a Hash whose keys would have other codes as copies.
    fn keeps_codes(&self, cell: Value) -> bool {
        let Some(hash) = cell.as_hash().filter(|hash| !hash.is_identity()) else { return true };
        !hash.is_stale() && hash.pairs().all(|(key, _)| key.is_plain_key() || self.is_hashed_by_contents(key, 0))
    }

    fn is_hashed_by_contents(&self, key: Value, depth: usize) -> bool {
        let is_record = || [ClassId::STRUCT, ClassId::DATA].into_iter().any(|class| self.classes.is_a(key, class));
        match key.kind() {
            Kind::Immediate | Kind::Float | Kind::BigInteger => true,
            Kind::Array if key.class() == ClassId::INTERNAL => self.are_parts_hashed_by_contents(key, depth),
            _ if !self.is_builtin_method(key, sym!("hash")) => false,
            Kind::String | Kind::Array | Kind::Range => self.are_parts_hashed_by_contents(key, depth),
            _ => is_record() && self.are_parts_hashed_by_contents(key, depth),
        }
    }

    fn are_parts_hashed_by_contents(&self, key: Value, depth: usize) -> bool {
        let mut holds = depth < MAX_KEY_DEPTH;
        key.each_part(|part| holds = holds && self.is_hashed_by_contents(part, depth + 1));
        holds
    }
}

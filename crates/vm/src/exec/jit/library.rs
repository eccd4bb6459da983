//! The process's machine code: for each entry point, the latest that any heap has had compiled.
//!
//! Its lock is held only to read or change the table.

use super::linker::Linkage;
use super::{ExitTable, Profile, Translation, lock};
use crate::base::ClassId;
use crate::code::{Address, Assumption, EntryKey, MAX_KNOWN_BLOCKS, Unit};
use crate::exec::process;
use crate::gc::Data;
use crate::os::CodeMemory;
use hashbrown::HashMap;
use rutile_compiler::Code;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex, Weak};

/// An entry point, as every heap knows it. Bytecode is named by its address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Subject {
    /// False for the main heap.
    is_shared: bool,
    code: Address,
    at: Address,
    circumstances: u32,
    receiver: ClassId,
    blocks: [Address; MAX_KNOWN_BLOCKS],
}

impl Subject {
    pub fn of(unit: &Unit, &EntryKey { at, circumstances, receiver, blocks }: &EntryKey, is_shared: bool) -> Self {
        let code_of = |unit: &Unit| Arc::as_ptr(&unit.code) as Address;
        let blocks = blocks
            .map(|block| if block.is_heap() { code_of(Data::assume(block).peek()) } else { block.bits() as Address });
        Self { is_shared, code: code_of(unit), at: at as Address, circumstances, receiver, blocks }
    }
}

/// A function as the library keeps it, apart from any heap.
pub(super) struct SharedCode {
    pub memory: CodeMemory,
    pub exits: ExitTable,
    /// They name cells by their links.
    pub assumptions: Arc<[Assumption]>,
    /// How many links follow the fixed ones.
    pub link_count: usize,
    /// For code that holds its links itself, a hash of them.
    held_links: Option<u64>,
    /// Its `Premises`, encoded.
    pub premises: Box<[u8]>,
    /// The bytecode that it names. Holding it weakly also keeps its addresses from being used again.
    pub codes: Box<[Weak<Code>]>,
    pub attempts: u32,
    pub is_lean: bool,
    pub may_improve: bool,
}

fn hash_of(links: &[Address]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(links)
}

impl SharedCode {
    /// Also gives the links of the heap that the profile is from.
    pub fn new(profile: &Profile, translation: Translation) -> (Arc<Self>, Vec<Address>) {
        let Translation { code, assumptions, linker, exits, may_improve, .. } = translation;
        let Linkage { words: links, assumptions, premises, units } = linker.finish(profile, &assumptions);
        process().jit.count_code(code.size());
        let shared = Self {
            memory: code,
            exits: ExitTable { serial: profile.serial, encoded: exits },
            assumptions,
            link_count: links.len(),
            held_links: profile.home.map(|_| hash_of(&links)),
            premises: postcard::to_allocvec(&premises).expect("a vector has room").into(),
            codes: units.iter().map(|unit| Arc::downgrade(&profile.units[unit].code)).collect(),
            attempts: profile.attempts,
            is_lean: profile.is_lean,
            may_improve,
        };
        (Arc::new(shared), links)
    }

    pub fn accepts(&self, links: &[Address]) -> bool {
        self.held_links.is_none_or(|held| held == hash_of(links))
    }

    pub fn serial(&self) -> u64 {
        self.exits.serial
    }

    fn has_its_bytecode(&self) -> bool {
        self.codes.iter().all(|code| code.strong_count() > 0)
    }
}

impl Drop for SharedCode {
    fn drop(&mut self) {
        process().jit.release_code(self.memory.size());
    }
}

/// While it lives, other heaps wait for this compilation rather than ask for their own.
pub(super) struct Claim {
    subject: Subject,
    _token: Arc<()>,
}

#[derive(Default)]
struct Shelf {
    latest: Option<Arc<SharedCode>>,
    claim: Weak<()>,
}

#[derive(Default)]
pub(super) struct Library {
    shelves: Mutex<HashMap<Subject, Shelf>>,
}

impl Library {
    pub fn latest(&self, subject: &Subject) -> Option<Arc<SharedCode>> {
        lock(&self.shelves).get(subject)?.latest.clone()
    }

    /// `None` if another heap has the claim.
    pub fn claim(&self, subject: Subject) -> Option<Claim> {
        let mut shelves = lock(&self.shelves);
        // Sweeping only when the table would grow costs little for each claim.
        if shelves.len() == shelves.capacity() {
            shelves.retain(|_, Shelf { latest, claim }| {
                claim.strong_count() > 0 || latest.as_ref().is_some_and(|code| code.has_its_bytecode())
            });
            let kept = shelves.len();
            shelves.reserve(kept / 2);
        }
        let (shelf, token) = (shelves.entry(subject).or_default(), Arc::new(()));
        (shelf.claim.strong_count() == 0).then(|| {
            shelf.claim = Arc::downgrade(&token);
            Claim { subject, _token: token }
        })
    }

    pub fn publish(&self, claim: Claim, code: Arc<SharedCode>) {
        lock(&self.shelves).insert(claim.subject, Shelf { latest: Some(code), claim: Weak::new() });
    }

    /// Frees the code that no heap has installed.
    pub fn clear(&self) {
        lock(&self.shelves).retain(|_, shelf| {
            shelf.latest = None;
            shelf.claim.strong_count() > 0
        });
    }
}

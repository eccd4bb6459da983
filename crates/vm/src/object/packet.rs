//! The quick way between heaps: everyday data as one run of words, which keeps Hashes' codes and objects' shapes.
//!
//! An immediate is its own word. Any other value starts with a word that is tagged as a pointer would be, which has its
//! `Form`, some details and a length. Its contents follow. What does not fit these forms is left to the full copier.

use super::{Array, Entry, Hash, Str, Validity};
use crate::base::{ClassId, Kind, Shape, Value, flags};
use crate::gc::Heap;
use hashbrown::HashMap;
use rutile_compiler::{Encoding, SymbolSet};
use smallvec::SmallVec;

/// Both directions recurse.
const MAX_DEPTH: usize = 48;
/// Up to this many objects, a scan finds repeats faster than a table does.
const SCAN_LIMIT: usize = 24;
const WORD: usize = size_of::<u64>();

mod form {
    pub const MASK: u64 = 7 << 3;
    /// The length is the object's place in order of appearance.
    pub const REPEAT: u64 = 0;
    pub const STRING: u64 = 1 << 3;
    pub const ARRAY: u64 = 2 << 3;
    /// An object's further variables.
    pub const OVERFLOW: u64 = 3 << 3;
    /// Each entry is its code, its key and its value.
    pub const HASH: u64 = 4 << 3;
    /// The next word has its class and its shape.
    pub const OBJECT: u64 = 5 << 3;
    pub const FLOAT: u64 = 6 << 3;

    pub const FROZEN: u64 = 1 << 6;
    /// A String that is known to be ASCII, or a Hash of keywords.
    pub const MARKED: u64 = 1 << 7;
}

pub struct Packet(Box<[u64]>);

struct Packer<'a, F> {
    words: SmallVec<[u64; 96]>,
    first_seen: SmallVec<[Value; SCAN_LIMIT]>,
    later_seen: HashMap<Value, usize>,
    symbols: &'a mut SymbolSet,
    admits: F,
}

impl<F: FnMut(Value) -> bool> Packer<'_, F> {
    #[inline(always)]
    fn value(&mut self, value: Value, depth: usize) -> Option<()> {
        if value.is_heap() {
            return self.cell(value, depth + 1);
        }
        if let Some(name) = value.as_sym() {
            self.symbols.insert(name);
        }
        self.words.push(value.bits());
        Some(())
    }

    /// Its place in order of appearance, unless it is new.
    #[inline(always)]
    fn repeat(&mut self, cell: Value) -> Option<usize> {
        let place = self.first_seen.iter().position(|&seen| seen == cell);
        if place.is_some() {
            return place;
        }
        if self.first_seen.len() < SCAN_LIMIT {
            self.first_seen.push(cell);
            return None;
        }
        let next = SCAN_LIMIT + self.later_seen.len();
        Some(*self.later_seen.entry(cell).or_insert(next)).filter(|&place| place != next)
    }

    #[inline(always)]
    fn start(&mut self, details: u64, length: usize) -> Option<()> {
        self.words.push(u64::from(u32::try_from(length).ok()?) << 32 | details);
        Some(())
    }

    fn cell(&mut self, cell: Value, depth: usize) -> Option<()> {
        if let Some(place) = self.repeat(cell) {
            return self.start(form::REPEAT, place);
        }
        let (header, is_frozen) = (cell.header(), cell.is_frozen());
        let needs_leave = is_frozen || header.kind == Kind::Object;
        if depth > MAX_DEPTH || header.has(flags::SIDE) || needs_leave && (cell.is_shared() || !(self.admits)(cell)) {
            return None;
        }
        let details = |form: u64, is_marked: bool| {
            form | (u64::from(is_frozen) * form::FROZEN) | (u64::from(is_marked) * form::MARKED)
        };
        match (header.kind, cell.class()) {
            (Kind::String, ClassId::STRING) => {
                let string = Str(cell);
                let details = details(form::STRING, string.known_validity() == Some(Validity::Ascii));
                self.start(details | u64::from(string.encoding().index()) << 8, string.len())?;
                let at = self.words.len();
                self.words.resize(at + string.len().div_ceil(WORD), 0);
                bytemuck::cast_slice_mut(&mut self.words[at..])[..string.len()].copy_from_slice(string.peek());
                Some(())
            }
            (Kind::Array, class @ (ClassId::ARRAY | ClassId::INTERNAL)) => {
                let (array, form) = (Array(cell), if class == ClassId::ARRAY { form::ARRAY } else { form::OVERFLOW });
                self.start(details(form, false), array.len())?;
                self.words.reserve(array.len());
                array.items().iter().try_for_each(|&item| self.value(item, depth))
            }
            (Kind::Hash, ClassId::HASH) => {
                let hash = Some(Hash(cell)).filter(|hash| hash.is_ordinary())?;
                self.start(details(form::HASH, hash.is_keywords()), hash.len())?;
                hash.coded_entries().try_for_each(|entry| {
                    self.words.push(entry.key.is_plain_key().then_some(entry.hash)?);
                    self.value(entry.key, depth)?;
                    self.value(entry.value, depth)
                })
            }
            (Kind::Object, class) => {
                self.start(details(form::OBJECT, false), cell.slots().len())?;
                self.words.push(u64::from(class.0) << 32 | u64::from(header.shape.get().0));
                cell.slots().iter().try_for_each(|slot| self.value(slot.get(), depth))
            }
            (Kind::Float, _) => {
                self.words.extend([form::FLOAT, cell.as_float()?.to_bits()]);
                Some(())
            }
            _ => None,
        }
    }
}

struct Unpacker<'a, F> {
    heap: &'a Heap,
    words: &'a [u64],
    made: SmallVec<[Value; SCAN_LIMIT]>,
    class_here: F,
}

impl<F: Fn(ClassId) -> ClassId> Unpacker<'_, F> {
    #[inline(always)]
    fn word(&mut self) -> u64 {
        *self.words.split_off_first().expect("a packet holds all that it announces")
    }

    #[inline(always)]
    fn value(&mut self) -> Value {
        let word = self.word();
        if Value::from_bits(word).is_heap() { self.cell(word) } else { Value::from_bits(word) }
    }

    /// Comes before a container is filled, since it may hold itself.
    #[inline(always)]
    fn note(&mut self, cell: Value) -> Value {
        self.made.push(cell);
        cell
    }

    fn cell(&mut self, start: u64) -> Value {
        let (heap, length, is_marked) = (self.heap, (start >> 32) as usize, start & form::MARKED != 0);
        let cell = match start & form::MASK {
            form::REPEAT => return self.made[length],
            form::STRING => {
                let (text, rest) = self.words.split_at(length.div_ceil(WORD));
                let encoding = Encoding::from_index((start >> 8) as u8);
                let string = heap.new_string(&bytemuck::cast_slice(text)[..length], encoding);
                string.set_validity(is_marked.then_some(Validity::Ascii));
                self.words = rest;
                self.note(string.0)
            }
            form @ (form::ARRAY | form::OVERFLOW) => {
                let array = heap.array_of(if form == form::ARRAY { ClassId::ARRAY } else { ClassId::INTERNAL }, length);
                self.note(array.0);
                (0..length).for_each(|_| array.append(heap, self.value()));
                array.0
            }
            form::HASH => {
                let hash = Hash(self.note(heap.hash().0));
                hash.reserve(heap, length);
                (0..length)
                    .for_each(|_| hash.push(heap, Entry { hash: self.word(), key: self.value(), value: self.value() }));
                if is_marked {
                    hash.mark_keywords(heap);
                }
                hash.0
            }
            form::OBJECT => {
                let layout = self.word();
                let class = (self.class_here)(ClassId((layout >> 32) as u32));
                let object = self.note(heap.allocate_object(class, length));
                object.header().shape.set(Shape(layout as u32));
                object.slots().iter().for_each(|slot| slot.set(self.value()));
                object
            }
            _ => {
                let number = f64::from_bits(self.word());
                self.note(heap.float(number))
            }
        };
        if start & form::FROZEN != 0 {
            heap.freeze(cell);
        }
        cell
    }
}

impl Packet {
    /// `admits` is asked about each plain object and each frozen one. `symbols` must then live as long as the packet.
    #[inline]
    pub fn pack(value: Value, symbols: &mut SymbolSet, admits: impl FnMut(Value) -> bool) -> Option<Self> {
        let (words, first_seen, later_seen) = Default::default();
        let mut packer = Packer { words, first_seen, later_seen, symbols, admits };
        packer.value(value, 0)?;
        Some(Self(packer.words[..].into()))
    }

    /// The heap must hold the packet's Symbols. `class_here` gives its class for each of the sender's.
    #[inline]
    pub fn unpack(&self, heap: &Heap, class_here: impl Fn(ClassId) -> ClassId) -> Value {
        heap.root(Unpacker { heap, words: &self.0, made: SmallVec::new(), class_here }.value())
    }
}

//! What a piece of machine code takes for granted, in a form that any heap can check.
//!
//! The code follows from bytecode and from some entries of inline caches; all else in a profile is a guess that it guards.
//! A *premise* is a question about one such entry, with the answer that the compiler got. An answer has two parts: its
//! facts, which are equal in every heap that may run the code, and its words, such as addresses, which become links.

use super::{Action, Callee, Initializer, Known, NativeMethod, OwnClasses, RubyMethod};
use crate::base::{ClassId, Kind};
use crate::code::{Address, Link, note};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Serialize, Deserialize)]
pub(super) struct Premises {
    /// Each names only units that an earlier one has linked.
    pub answered: Vec<Premise>,
    /// For each unit that the code runs, all that may happen to its frames.
    pub frames: Vec<(Link, Vec<(usize, u8)>)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Premise {
    pub question: Question,
    pub fingerprint: [u8; 8],
    /// One for each word of the answer.
    pub links: Vec<Link>,
}

/// The positions at which a unit's frames have escaped or kept state, with those bits of their notes.
pub(super) fn frame_notes(notes: impl Iterator<Item = u8>) -> impl Iterator<Item = (usize, u8)> {
    notes.map(|notes| notes & (note::ESCAPES | note::KEEPS_STATE)).enumerate().filter(|&(_, notes)| notes != 0)
}

/// A unit is named by its address, but by its link while it is stored.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Question {
    /// Which operators are intact?
    Operators,
    /// Which unit lists the entry point?
    Owner,
    /// Which unit runs this one of the shared code's `codes`?
    Unit(u32),
    /// Has it no traps, and do its frames escape only where the code expects that?
    Frames(Address),
    Literal {
        unit: Address,
        index: u32,
    },
    Once {
        unit: Address,
        slot: u32,
    },
    Constant {
        unit: Address,
        slot: u32,
        is_scoped: bool,
    },
    /// What does a site call for this class, or else for the answer's first word? `symbol` is the id of its first argument,
    /// for `send` and the like.
    Callee {
        unit: Address,
        site: u32,
        class: Option<u32>,
        is_super: bool,
        symbol: Option<u32>,
    },
    /// The same for `&:name`.
    SymbolCallee {
        name: u32,
        class: Option<u32>,
    },
}

impl Question {
    pub(super) fn unit_mut(&mut self) -> Option<&mut Address> {
        match self {
            Self::Operators | Self::Owner | Self::Unit(_) | Self::SymbolCallee { .. } => None,
            Self::Frames(unit)
            | Self::Literal { unit, .. }
            | Self::Once { unit, .. }
            | Self::Constant { unit, .. }
            | Self::Callee { unit, .. } => Some(unit),
        }
    }
}

/// The words for what is no address. Code reads only their lower halves.
pub(super) fn super_key_word(key: u32) -> Address {
    1 << 63 | key as Address
}

pub(super) fn class_word(class: ClassId) -> Address {
    1 << 62 | class.index()
}

#[derive(Default)]
pub(super) struct Answer {
    facts: DefaultHasher,
    pub words: SmallVec<[Address; 4]>,
    /// Which of the words is one of the program's objects, which the compiler may have told from others.
    pub object: Option<usize>,
}

impl Answer {
    pub fn fingerprint(&self) -> [u8; 8] {
        self.facts.finish().to_ne_bytes()
    }

    pub fn fact(mut self, fact: impl Hash) -> Self {
        fact.hash(&mut self.facts);
        self
    }

    pub fn word(mut self, word: Address) -> Self {
        self.words.push(word);
        self
    }

    fn class(self, class: ClassId, own: &OwnClasses) -> Self {
        match own.get(&class) {
            Some(name) => self.word(class_word(class)).fact(name),
            None => self.fact(class),
        }
    }

    fn optional_class(self, class: Option<ClassId>, own: &OwnClasses) -> Self {
        class.into_iter().fold(self.fact(class.is_some()), |answer, class| answer.class(class, own))
    }

    /// `ops` is not that of the bytecode once the unit has had traps.
    pub fn of_unit(unit: Address, ops: Address) -> Self {
        Self::default().word(unit).fact(ops)
    }

    pub fn known(self, Known { bits, kind, as_class }: Known, own: &OwnClasses) -> Self {
        let answer = self.fact(kind as u8).optional_class(as_class, own);
        match kind {
            Kind::Immediate => answer.fact(bits),
            _ => Self { object: Some(answer.words.len()), ..answer }.word(bits as Address),
        }
    }

    /// The key is the scope that it was looked up in, or else the number of a lexical scope.
    pub fn of_constant(key: u64, value: Known, is_scoped: bool, own: &OwnClasses) -> Self {
        let is_immediate = is_scoped && !crate::base::Value::from_bits(key).is_heap();
        if is_immediate { Self::default().fact(key) } else { Self::default().word(key as Address) }.known(value, own)
    }

    pub fn of_callee(callee: &Callee, own: &OwnClasses) -> Self {
        let &Callee { site: _, class, super_key, name, protected_in, shared_as, action } = callee;
        let answer = Self::default().class(class, own).optional_class(protected_in, own);
        let answer = if super_key == 0 { answer } else { answer.word(super_key_word(super_key)) };
        let answer = shared_as.into_iter().fold(answer, Self::word).fact((name, std::mem::discriminant(&action)));
        match action {
            Action::Ruby(method) => answer.ruby_method(method),
            Action::Closure(method, scope) => answer.ruby_method(method).word(scope),
            Action::CallProc { unit, is_lambda } => answer.word(unit).fact(is_lambda),
            Action::Construct { class, slots, initializer } => {
                let answer = answer.class(class, own).fact((slots, std::mem::discriminant(&initializer)));
                match initializer {
                    Initializer::Ruby(method) => answer.ruby_method(method),
                    Initializer::Frameless(native) => answer.native_method(native, own),
                }
            }
            Action::Native(native) => answer.native_method(native, own),
            Action::Send { name, method } => answer.fact(name).ruby_method(method),
            Action::Response { name, answer: response } => answer.fact((name, response)),
            Action::Reader { name, shape: _ } | Action::Writer { name, shape: _ } => answer.fact(name),
            Action::Other => answer,
        }
    }

    fn ruby_method(self, RubyMethod { unit, context, constant_key, super_key }: RubyMethod) -> Self {
        self.word(unit).word(context).word(constant_key as Address).word(super_key_word(super_key))
    }

    fn native_method(self, native: NativeMethod, own: &OwnClasses) -> Self {
        let NativeMethod { function, context, owner, name, is_frameless, arity, names_keywords, answer } = native;
        let facts = (
            function,
            owner.is_predefined().then_some(owner),
            name,
            is_frameless,
            arity.min,
            arity.max,
            names_keywords,
        );
        answer.into_iter().fold(self.word(context).fact(facts), |it, answer| it.known(answer, own))
    }
}

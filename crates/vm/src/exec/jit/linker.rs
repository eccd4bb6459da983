//! Collecting one compilation's links and premises.

use super::premises::{Answer, Premise, Premises, class_word, frame_notes, super_key_word};
use super::{Action, Callee, Known, OwnClasses, Profile, Question};
use crate::base::ClassId;
use crate::code::{Address, Assumption, Link, link};
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use std::sync::Arc;

/// A question, with the class and the `super_key` that tell apart the callees that it may be about.
type Topic = (Question, Option<(ClassId, u32)>);

pub struct Linker {
    own_classes: Arc<OwnClasses>,
    words: IndexSet<Address, RandomState>,
    answers: IndexMap<Topic, Answer, RandomState>,
}

/// What a linker has collected. The code, its exits and its assumptions use `words`, in the order of their links.
pub(super) struct Linkage {
    pub words: Vec<Address>,
    pub assumptions: Arc<[Assumption]>,
    pub premises: Premises,
    /// Those that `Question::Unit` counts.
    pub units: Vec<Address>,
}

impl Linker {
    pub fn new(profile: &Profile) -> Self {
        Self { own_classes: profile.own_classes.clone(), words: IndexSet::default(), answers: IndexMap::default() }
    }

    pub fn link(&mut self, word: Address) -> Link {
        link::FIRST_FREE + self.words.insert_full(word).0 as Link
    }

    pub fn link_super_key(&mut self, key: u32) -> Link {
        self.link(super_key_word(key))
    }

    /// `None` if other heaps know the class by the same number.
    pub fn link_class(&mut self, class: ClassId) -> Option<Link> {
        self.own_classes.contains_key(&class).then(|| self.link(class_word(class)))
    }

    /// For a literal, or the value of a `once` slot.
    pub fn rely_on_value(&mut self, question: Question, value: Known) {
        self.answers.insert((question, None), Answer::default().known(value, &self.own_classes));
    }

    pub fn rely_on_constant(&mut self, unit: Address, slot: u32, is_scoped: bool, (key, value): (u64, Known)) {
        let answer = Answer::of_constant(key, value, is_scoped, &self.own_classes);
        self.answers.insert((Question::Constant { unit, slot, is_scoped }, None), answer);
    }

    pub fn rely_on_callee(&mut self, callee: &Callee) {
        let class = (!self.own_classes.contains_key(&callee.class)).then_some(callee.class.0);
        let symbol = match callee.action {
            Action::Send { name, .. } | Action::Response { name, .. } => Some(name.id()),
            _ => None,
        };
        let question = match callee.site {
            Some((unit, site)) => Question::Callee { unit, site, class, is_super: callee.super_key != 0, symbol },
            None => Question::SymbolCallee { name: callee.name.id(), class },
        };
        let answer = self.answers.entry((question, Some((callee.class, callee.super_key))));
        answer.or_insert_with(|| Answer::of_callee(callee, &self.own_classes));
    }

    /// A word that only premises name gets a link past the end of the table.
    pub(super) fn finish(mut self, profile: &Profile, assumptions: &[Assumption]) -> Linkage {
        let frames = assumptions.iter().filter_map(|&assumption| {
            let Assumption::Frames(unit) = assumption else { return None };
            let notes = &profile.units[&unit].feedback.as_ref()?.notes;
            Some((self.link(unit), frame_notes(notes.iter().copied()).collect()))
        });
        let frames = frames.collect();
        let assumptions = assumptions.iter().map(|&assumption| self.stored_form(assumption)).collect();
        let words = self.words.iter().copied().collect();

        let answers = std::mem::take(&mut self.answers).into_iter();
        let about_caches: Vec<_> = answers.map(|((question, _), answer)| self.premise(question, answer)).collect();
        // The owner for `&:name` has no instructions, and each heap makes its own.
        let is_shared = |word: &Address| profile.units.get(word).is_some_and(|unit| !unit.code.body().ops.is_empty());
        let units: Vec<Address> = self.words.iter().copied().filter(is_shared).collect();
        let mut answered = vec![
            self.premise(Question::Operators, Answer::default().fact(profile.intact)),
            self.premise(Question::Owner, Answer::default().word(profile.owner)),
        ];
        for (&unit, index) in units.iter().zip(0..) {
            answered.push(self.premise(Question::Unit(index), Answer::of_unit(unit, profile.units[&unit].ops)));
        }
        answered.extend(about_caches);
        Linkage { words, assumptions, premises: Premises { answered, frames }, units }
    }

    fn stored_form(&mut self, assumption: Assumption) -> Assumption {
        match assumption {
            Assumption::Method(name, class) if let Some(link) = self.link_class(class) => {
                Assumption::MethodOfLinked(name, link)
            }
            _ => assumption.with_cell(|cell| self.link(cell) as Address),
        }
    }

    fn premise(&mut self, mut question: Question, answer: Answer) -> Premise {
        question.unit_mut().into_iter().for_each(|unit| *unit = self.link(*unit) as Address);
        let links = answer.words.iter().map(|&word| self.link(word)).collect();
        Premise { question, fingerprint: answer.fingerprint(), links }
    }
}

//! Adopting shared code: checking its premises against this heap's caches, which also gives its links.

use super::gather::{SiteUse, address_of};
use super::premises::{Answer, Premise, Premises, frame_notes};
use super::{Gatherer, Question, SharedCode, unit_at};
use crate::base::{ClassId, Value};
use crate::class::{Lexical, Visibility};
use crate::code::{Address, CallCache, ConstantCache, EntryPoint, Link, Target, Unit, link};
use crate::exec::Vm;
use hashbrown::HashMap;
use rutile_compiler::Sym;
use rutile_compiler::code::CallStyle;
use smallvec::SmallVec;
use std::cell::Cell;

struct Examiner<'vm> {
    vm: &'vm Vm,
    gatherer: Gatherer<'vm>,
    shared: &'vm SharedCode,
    entry: &'vm EntryPoint,
    words: HashMap<Link, Address>,
    /// The links of the program's objects. Two that were distinct for the compiler must be so here.
    objects: HashMap<Address, Link>,
}

impl Vm {
    /// The links that follow the fixed ones, or else the first question that this heap answers differently.
    pub(super) fn links_for(&self, shared: &SharedCode, entry: &EntryPoint) -> Result<Vec<Address>, Question> {
        let (gatherer, words, objects) = (Gatherer::new(self, false), HashMap::new(), HashMap::new());
        let mut examiner = Examiner { vm: self, gatherer, shared, entry, words, objects };
        let Premises { answered, frames } = postcard::from_bytes(&shared.premises).expect("the linker encoded them");
        for mut premise in answered {
            premise.question.unit_mut().into_iter().for_each(|unit| *unit = examiner.words[&(*unit as Link)]);
            if !examiner.holds(&premise) {
                return Err(premise.question);
            }
        }
        for (link, expected) in frames {
            let unit = unit_at(examiner.words[&link]);
            let is_expected = |(at, notes): (usize, u8)| expected.iter().any(|it| it.0 == at && it.1 & notes == notes);
            if unit.peek().has_traps() || !frame_notes(unit.peek().notes.iter().map(Cell::get)).all(is_expected) {
                return Err(Question::Frames(address_of(unit)));
            }
        }
        let links = (link::FIRST_FREE..).take(shared.link_count);
        let links: Vec<_> = links.map(|link| *examiner.words.get(&link).expect("each link is in a premise")).collect();
        if shared.accepts(&links) { Ok(links) } else { Err(Question::Owner) }
    }
}

impl Examiner<'_> {
    fn holds(&mut self, premise: &Premise) -> bool {
        let fits = |examiner: &Self, answer: &Answer| {
            answer.fingerprint() == premise.fingerprint
                && answer.words.len() == premise.links.len()
                && premise
                    .links
                    .iter()
                    .zip(&answer.words)
                    .all(|(link, word)| examiner.words.get(link).is_none_or(|known| known == word))
        };
        let Some(answer) = self.answers(premise).into_iter().find(|answer| fits(self, answer)) else {
            return false;
        };
        let is_distinct = answer.object.is_none_or(|index| {
            self.objects
                .insert(answer.words[index], premise.links[index])
                .is_none_or(|known| known == premise.links[index])
        });
        let mut pairs = premise.links.iter().zip(answer.words);
        is_distinct && pairs.all(|(&link, word)| self.words.insert(link, word).is_none_or(|known| known == word))
    }

    /// None if this heap cannot tell yet. A site may have several.
    fn answers(&mut self, premise: &Premise) -> SmallVec<[Answer; 1]> {
        let vm = self.vm;
        let answer = match premise.question {
            Question::Operators => Some(Answer::default().fact(vm.intact_operators())),
            Question::Owner => Some(Answer::default().word(address_of(self.entry.owner))),
            Question::Unit(index) => self.shared.codes[index as usize].upgrade().map(|code| {
                let unit = vm.caches.units.of(vm, &code);
                Answer::of_unit(address_of(unit), unit.peek().ops.get() as Address)
            }),
            Question::Frames(_) => unreachable!("frames are listed apart"),
            Question::Literal { unit, index } => Some(self.value(unit_at(unit).peek().literal(vm, index as usize))),
            Question::Once { unit, slot } => {
                unit_at(unit).peek().once[slot as usize].get().value().if_set().map(|value| self.value(value))
            }
            Question::Constant { unit, slot, is_scoped } => {
                let unit = unit_at(unit);
                let ConstantCache { key, value } = &unit.peek().constants[slot as usize];
                let value = (key.get() != 0).then(|| self.gatherer.known(value.get()));
                value.map(|value| Answer::of_constant(key.get(), value, is_scoped, self.gatherer.own_classes()))
            }
            Question::Callee { unit, site, class, is_super, symbol } => {
                let is_builtin = unit_at(unit).peek().is_builtin;
                let used = SiteUse { site: None, is_super, is_builtin, first_symbol: symbol.map(Sym::from_id) };
                return self.callees(unit_at(unit).peek(), site, self.class_in(premise, class), used);
            }
            Question::SymbolCallee { name, class } => {
                let Some(caller) = vm.caches.units.symbol_caller(Sym::from_id(name)) else { return SmallVec::new() };
                return self.callees(caller.peek(), 0, self.class_in(premise, class), SiteUse::default());
            }
        };
        answer.into_iter().collect()
    }

    fn value(&mut self, value: Value) -> Answer {
        let known = self.gatherer.known(value);
        Answer::default().known(known, self.gatherer.own_classes())
    }

    /// `None` for a class of the other heap's own, until one of this heap's has been found to match it.
    fn class_in(&self, premise: &Premise, number: Option<u32>) -> Option<ClassId> {
        number.or_else(|| self.words.get(&premise.links[0]).map(|&word| word as u32)).map(ClassId)
    }

    fn callees(&mut self, unit: &Unit, site: u32, class: Option<ClassId>, used: SiteUse) -> SmallVec<[Answer; 1]> {
        let cache = &unit.calls[site as usize];
        let mut targets = cache.targets();
        targets.retain(|target| class.is_none_or(|class| class == target.class));
        if let Some(class) = class.filter(|_| targets.is_empty() && !used.is_super) {
            targets.extend(self.unmet_target(cache, class, unit.is_builtin));
        }
        let describe = |target| {
            let callee = self.gatherer.callee(cache, target, used)?;
            Some(Answer::of_callee(&callee, self.gatherer.own_classes()))
        };
        targets.iter().filter_map(describe).collect()
    }

    /// What the site would find for a class that it has not met, unless that depends on the calling frame.
    fn unmet_target(&self, cache: &CallCache, class: ClassId, is_builtin: bool) -> Option<Target> {
        let site = cache.site();
        self.vm.classes.find(class).filter(|_| !Lexical::may_refine(site.name))?;
        let context = self.vm.peek_method(class, site.name)?;
        let is_visible = site.style != CallStyle::Explicit || context.peek().visibility != Visibility::Private;
        let has_integers_replaced = self.vm.caches.fast_paths.integer_tag == 0;
        let is_replaced = !context.peek().is_builtin && site.style != CallStyle::Explicit;
        let may_call_original = is_builtin && (is_replaced || has_integers_replaced);
        (is_visible && !may_call_original).then_some(Target { class, context: Some(context), ..Target::EMPTY })
    }
}

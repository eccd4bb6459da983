//! Memoised matching: a choice that has failed at some offset is not tried there again, so no search is exponential.
//!
//! The engine calls back at each mark, going forward and when it backtracks. `Memo::path` mirrors the marks on its
//! stack. Inside an atomic group a failure means that the group's end was not reached, so marks that are cut from the
//! path there record nothing.

use super::marks::Mark;
use ferroni::oniguruma::{OnigCalloutResult, RegexType};
use ferroni::regexec::{OnigCalloutArgs, OnigMatchParam};
use hashbrown::HashMap;
use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::Arc;

/// About 100 MiB. Past it the failures are forgotten, which costs only time.
const MAX_WORDS: usize = 3 << 20;

thread_local! {
    static RUNNING: RefCell<Memo> = RefCell::default();
}

pub struct Memoised {
    program: RegexType,
    marks: Arc<[Mark]>,
}

#[derive(Clone, Copy)]
struct Visit {
    mark: u32,
    offset: u32,
    /// Those of the counted repeats around the mark, as digits with the innermost last.
    counts: u64,
}

#[derive(Default)]
struct Memo {
    marks: Arc<[Mark]>,
    path: Vec<Visit>,
    /// A bit for each of 64 offsets.
    failures: HashMap<(u32, u32, u64), u64>,
}

impl Memoised {
    /// `None` if nested counts are too many to tell apart.
    pub fn new(program: RegexType, marks: Vec<Mark>) -> Option<Self> {
        marks.iter().try_fold(1u64, |product, mark| match *mark {
            Mark::StartCount(base) => product.checked_mul(base),
            Mark::EndCount(base) => Some(product / base),
            _ => Some(product),
        })?;
        Some(Self { program, marks: marks.into() })
    }

    pub fn run<T>(&self, limits: OnigMatchParam, search: impl FnOnce(&RegexType, &OnigMatchParam) -> T) -> T {
        RUNNING.set(Memo { marks: self.marks.clone(), ..Memo::default() });
        let limits = OnigMatchParam { progress_callout: Some(advance), retraction_callout: Some(retreat), ..limits };
        let outcome = search(&self.program, &limits);
        RUNNING.take();
        outcome
    }
}

fn advance(at: &OnigCalloutArgs, _: *mut c_void) -> i32 {
    let (mark, offset) = (at.num as u32 - 1, (at.current.addr() - at.string.addr()) as u32);
    if RUNNING.with_borrow_mut(|memo| memo.advance(mark, offset)) {
        OnigCalloutResult::Success as i32
    } else {
        OnigCalloutResult::Fail as i32
    }
}

fn retreat(at: &OnigCalloutArgs, _: *mut c_void) -> i32 {
    RUNNING.with_borrow_mut(|memo| memo.retreat(at.num as u32 - 1));
    OnigCalloutResult::Success as i32
}

impl Visit {
    fn word_and_bit(self) -> ((u32, u32, u64), u64) {
        ((self.mark, self.offset / 64, self.counts), 1 << (self.offset % 64))
    }
}

impl Memo {
    /// False if this has failed before.
    fn advance(&mut self, mark: u32, offset: u32) -> bool {
        let counts = self.path.last().map_or(0, |visit| visit.counts);
        let counts = match self.marks[mark as usize] {
            Mark::Choice => counts,
            Mark::StartCount(base) => counts * base,
            Mark::Count(base) => counts + u64::from(counts % base < base - 1),
            Mark::EndCount(base) => counts / base,
            Mark::Cut(held) => {
                while self.path.pop_if(|visit| (mark - held as u32..mark).contains(&visit.mark)).is_some() {}
                return true;
            }
        };
        let visit = Visit { mark, offset, counts };
        let (word, bit) = visit.word_and_bit();
        let is_open = self.failures.get(&word).is_none_or(|bits| bits & bit == 0);
        self.path.extend(is_open.then_some(visit));
        is_open
    }

    fn retreat(&mut self, mark: u32) {
        let Some(visit) = self.path.pop_if(|visit| visit.mark == mark) else { return };
        if self.failures.len() == MAX_WORDS {
            self.failures.clear();
        }
        let (word, bit) = visit.word_and_bit();
        *self.failures.entry(word).or_default() |= bit;
    }
}

#[cfg(test)]
mod tests {
    use super::super::pattern::Pattern;
    use super::super::syntax::Target;
    use ferroni::oniguruma::{ONIG_OPTION_NONE, OnigRegion, RegexType};
    use ferroni::regexec::{OnigMatchParam, onig_new_match_param, onig_search_with_param};
    use rutile_vm::prelude::Encoding;

    const ATOMS: &str = r"a a a b b A é . ^ $ \b \z \K \w \s \x61 \p{Alpha} [ab] [^a] []a] [[:upper:]b] { {,} (?<=a) (?<!a|bb) (?~b) (?i)";
    const OPENINGS: &str = "( ( ( (?: (?: (?> (?= (?! (?i: (?x: (?-x:";
    const REPEATS: &str = "* + ? * + *? +? ?? *+ ++ ?+ {2} {2}? {1,3} {,2} {2,} {1,3}? {1,2}+ (?#)*";

    struct Generator(rand_mt::Mt);

    impl Generator {
        fn below(&mut self, limit: usize) -> usize {
            self.0.next_u32() as usize % limit
        }

        fn pick(&mut self, words: &'static str) -> &'static str {
            let words: Vec<&str> = words.split(' ').collect();
            words[self.below(words.len())]
        }

        fn pattern(&mut self, depth: usize) -> String {
            let mut source = String::new();
            for _ in 0..=self.below(3) {
                source += &match self.below(2) {
                    0 if depth > 0 => format!("{}{})", self.pick(OPENINGS), self.pattern(depth - 1)),
                    _ => self.pick(ATOMS).to_owned(),
                };
                source += if self.below(16) == 0 { " " } else { "" };
                source += if self.below(2) == 0 { self.pick(REPEATS) } else { "" };
                source += if self.below(6) == 0 { "|" } else { "" };
            }
            source
        }
    }

    fn groups(program: &RegexType, limits: &OnigMatchParam, subject: &str) -> Option<(Vec<i32>, Vec<i32>)> {
        let (len, region) = (subject.len(), Some(OnigRegion::default()));
        let (status, region) =
            onig_search_with_param(program, subject.as_bytes(), len, 0, len, region, ONIG_OPTION_NONE, limits);
        region.filter(|_| status >= 0).map(|region| (region.beg, region.end))
    }

    #[test]
    fn memoising_changes_no_match_and_no_group() {
        let mut random = Generator(rand_mt::Mt::new(7));
        let mut matches = 0;
        for _ in 0..3000 {
            let source = random.pattern(2);
            let Ok(pattern) = Pattern::new(source.as_bytes(), Encoding::UTF_8, random.below(8) as u32, None) else {
                continue;
            };
            let Ok(program) = pattern.program(Target::Utf8) else { continue };
            let memoised = pattern.memoised(Target::Utf8).unwrap_or_else(|| panic!("/{source}/ has no marks"));
            for _ in 0..10 {
                let subject: String = (0..random.below(8)).map(|_| random.pick("a a a b b A é \n {")).collect();
                let plain = groups(program, &onig_new_match_param(), &subject);
                let found = memoised.run(onig_new_match_param(), |program, limits| groups(program, limits, &subject));
                assert_eq!(found, plain, "/{source}/ with options {} on {subject:?}", pattern.options);
                matches += usize::from(found.is_some());
            }
        }
        assert!(matches > 1000);
    }
}

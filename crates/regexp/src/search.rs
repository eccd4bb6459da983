//! One search of one subject. It keeps no borrow of either, so whoever drives it may do anything while it is paused.

use crate::Regex;
use crate::machine::{Machine, Stop};
use crate::program::Address;
use std::ops::Range;

/// About what it costs to compile the memoised program.
const STEPS_BEFORE_MEMOISING: i64 = 10_000;
/// About how much slower than the quick program the memoised one reads a run of characters.
const STEPS_PER_BYTE: i64 = 32;

#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub enum Mode {
    #[default]
    Forward,
    Backward,
    Anchored,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Outcome {
    Found,
    NotFound,
    /// The fuel has run out. `resume` goes on from there.
    Paused,
    OutOfMemory,
}

/// Reusing one for many searches spares their allocations.
#[derive(Default)]
pub struct Search {
    machine: Machine,
    mode: Mode,
    /// Where the attempt in progress started, or else where to look for the next.
    start: usize,
    midway: Option<(Address, usize)>,
    literal_at: Option<usize>,
    /// The steps left before the search turns to the memoised program.
    patience: i64,
    is_memoised: bool,
    group_count: usize,
}

impl Search {
    /// The subject must be shorter than 2 GB, and `from` within it.
    #[inline]
    pub fn begin(&mut self, regex: &Regex, subject_len: usize, from: usize, mode: Mode) {
        let reach = if mode == Mode::Backward { subject_len } else { subject_len - from } as i64;
        let steps = STEPS_BEFORE_MEMOISING + reach * (STEPS_PER_BYTE + regex.quick.guards.len().min(256) as i64);
        self.patience = if regex.can_memoise { steps } else { i64::MAX };
        (self.mode, self.start, self.midway, self.literal_at) = (mode, from, None, None);
        (self.is_memoised, self.group_count) = (false, regex.group_count);
        self.machine.reset(&regex.quick);
        self.machine.search_start = from;
    }

    /// Goes on until there is an answer, or `fuel` is below zero. One of fuel is a few nanoseconds' work.
    /// The regexp and the subject must be those that it began with.
    #[inline]
    pub fn resume(&mut self, regex: &Regex, subject: &[u8], fuel: &mut i64) -> Outcome {
        loop {
            let granted = self.patience.min(*fuel);
            let (outcome, left) = self.attempt_each_start(regex, subject, granted);
            *fuel -= granted - left;
            self.patience -= granted - left;
            if outcome != Outcome::Paused {
                self.machine.shrink();
                return outcome;
            }
            if self.patience < 0 {
                self.memoise(regex);
            }
            if *fuel < 0 {
                return outcome;
            }
        }
    }

    /// Starts the attempt in progress again, with the memoised program.
    #[cold]
    pub(crate) fn memoise(&mut self, regex: &Regex) {
        self.patience = i64::MAX;
        if let Some(program) = regex.memoised() {
            (self.is_memoised, self.midway) = (true, None);
            self.machine.reset(program);
        }
    }

    /// Also gives the fuel that is left.
    fn attempt_each_start(&mut self, regex: &Regex, text: &[u8], mut fuel: i64) -> (Outcome, i64) {
        let memoised = if self.is_memoised { regex.memoised() } else { None };
        let (program, starts) = (memoised.unwrap_or(&regex.quick), &regex.starts);
        loop {
            let (pc, at) = match self.midway.take() {
                Some(paused) => paused,
                None => {
                    let start = match self.mode {
                        Mode::Forward => starts.next(text, self.start, self.machine.search_start, &mut self.literal_at),
                        Mode::Backward => starts.previous(text, self.start),
                        Mode::Anchored => Some(self.start),
                    };
                    let Some(start) = start else { return (Outcome::NotFound, fuel) };
                    (self.start, self.machine.registers[0]) = (start, start as u32);
                    (0, start)
                }
            };
            fuel -= 1;
            match self.machine.run(program, text, pc, at, &mut fuel) {
                Stop::Matched => return (Outcome::Found, fuel),
                Stop::OutOfMemory => return (Outcome::OutOfMemory, fuel),
                Stop::OutOfFuel { pc, at } => {
                    self.midway = Some((pc, at));
                    return (Outcome::Paused, fuel);
                }
                Stop::Failed => match self.mode {
                    Mode::Forward => self.start = starts.after_failure(text, self.start),
                    Mode::Backward if self.start > 0 => self.start -= 1,
                    _ => return (Outcome::NotFound, fuel),
                },
            }
            if fuel < 0 {
                return (Outcome::Paused, fuel);
            }
        }
    }

    /// What each group of the match that was found has taken, the whole match first.
    #[inline]
    pub fn groups(&self) -> impl Iterator<Item = Option<Range<usize>>> {
        (0..self.group_count).map(|group| self.machine.group(group).map(|(start, end)| start..end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Options, Target};
    use fastrand::Rng;

    const ATOMS: &str =
        r"a a a b b A é ab . ^ $ \b \z \G \K \w \s \x61 \p{Alpha} [ab] [^a] []a] { (?<=a) (?<!a|bb) (?~b) (?i)";
    const OPENINGS: &str = "( ( (?: (?: (?: (?> (?> (?= (?! (?i:";
    const REPEATS: &str = "* + ? * + *? +? ?? *+ ++ ?+ {2} {2}? {1,3} {,2} {2,} {1,5}? {1,2}+";

    fn pick(random: &mut Rng, words: &'static str) -> &'static str {
        random.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
    }

    fn pattern(random: &mut Rng, depth: usize) -> String {
        let mut source = String::new();
        for _ in 0..=random.usize(..3) {
            source += &match random.bool() {
                true if depth > 0 => format!("{}{})", pick(random, OPENINGS), pattern(random, depth - 1)),
                _ => pick(random, ATOMS).to_owned(),
            };
            source += if random.bool() { pick(random, REPEATS) } else { "" };
            source += if random.usize(..6) == 0 { "|" } else { "" };
        }
        source
    }

    /// The groups, and the fuel that finding them took. The search is paused after every `ration` of fuel.
    fn finish(
        mut search: Search,
        regex: &Regex,
        subject: &str,
        ration: i64,
    ) -> (Option<Vec<Option<Range<usize>>>>, i64) {
        let mut used = 0;
        loop {
            let mut fuel = ration;
            let outcome = search.resume(regex, subject.as_bytes(), &mut fuel);
            used += ration - fuel;
            if outcome != Outcome::Paused {
                return ((outcome == Outcome::Found).then(|| search.groups().collect()), used);
            }
        }
    }

    fn begun(regex: &Regex, subject: &str, mode: Mode) -> Search {
        let mut search = Search::default();
        search.begin(regex, subject.len(), if mode == Mode::Backward { subject.len() } else { 0 }, mode);
        search
    }

    #[test]
    fn neither_memoising_nor_pausing_changes_a_match() {
        let (mut random, mut matches) = (Rng::with_seed(7), 0);
        for _ in 0..3000 {
            let source = pattern(&mut random, 2);
            let Ok(regex) = Regex::new(source.as_bytes(), Options::default(), Target::Utf8) else { continue };
            for _ in 0..10 {
                let subject: String = (0..random.usize(..8)).map(|_| pick(&mut random, "a a a b b A é \n {")).collect();
                let (mut quick, mut memoised) =
                    (begun(&regex, &subject, Mode::Forward), begun(&regex, &subject, Mode::Forward));
                quick.patience = i64::MAX;
                memoised.memoise(&regex);
                // The rare pattern that is exponential even on so short a subject is left out.
                let outcome = quick.resume(&regex, subject.as_bytes(), &mut 100_000);
                if outcome == Outcome::Paused {
                    continue;
                }
                let expected = (outcome == Outcome::Found).then(|| quick.groups().collect());
                assert_eq!(finish(memoised, &regex, &subject, 1).0, expected, "/{source}/ on {subject:?}");
                matches += usize::from(expected.is_some());
            }
        }
        assert!(matches > 1000);
    }

    #[test]
    fn work_grows_in_proportion_to_the_subject() {
        let (mut random, mut checked) = (Rng::with_seed(11), 0);
        for _ in 0..400 {
            let source = format!("(?:{})[!?]", pattern(&mut random, 2));
            let regex = Regex::new(source.as_bytes(), Options::default(), Target::Utf8);
            let Some(regex) = regex.ok().filter(Regex::is_linear) else { continue };
            let (unit, mode) =
                (pick(&mut random, "a a ab é"), if random.bool() { Mode::Forward } else { Mode::Backward });
            let [short, long] = [500, 2000].map(|len| {
                let subject = unit.repeat(len);
                let mut search = begun(&regex, &subject, mode);
                search.memoise(&regex);
                finish(search, &regex, &subject, 1 << 20).1
            });
            assert!(long <= 5 * short, "/{source}/ on {unit:?}s takes {short} steps, and {long} on four times as many");
            checked += 1;
        }
        assert!(checked > 200);
    }
}

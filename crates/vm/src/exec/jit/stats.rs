//! What `--jit-stats` reports.

use super::{BlockProfile, Profile, Question, Reason, SideExit, Start, Translation, lock, unit_at};
use crate::code::{Unit, Watch};
use crate::exec::process;
use hashbrown::HashMap;
use rutile_compiler::Code;
use std::fmt::Write;
use std::time::Duration;

/// How many lines each list shows.
const SHOWN: usize = 20;

type Tally = HashMap<String, u64>;

#[derive(Default)]
pub(crate) struct Stats {
    count: u64,
    lean_count: u64,
    adopted_count: u64,
    bytes: usize,
    time: Duration,
    /// Microseconds of compilation.
    compiled: Tally,
    inlined: Tally,
    not_inlined: Tally,
    refused: Tally,
    adopted: Tally,
    not_adopted: Tally,
    left: Tally,
    discarded: Tally,
}

fn record(change: impl FnOnce(&mut Stats)) {
    if process().jit.settings().is_some_and(|settings| settings.keeps_stats) {
        change(&mut lock(&process().jit.stats));
    }
}

fn describe(code: &Code, position: Option<usize>) -> String {
    let line = position.map_or(code.line, |position| code.body().lines[position]);
    let prefix = if code.kind.block_depth() > 0 { "block in " } else { "" };
    format!("{prefix}{} ({}:{line})", code.name, String::from_utf8_lossy(&code.source.path))
}

impl Profile {
    /// What is being compiled, for people and profilers.
    pub fn subject(&self) -> String {
        let code = &self.units[&self.root].code;
        let root = match self.start {
            Start::Call => describe(code, None),
            Start::Osr { position, .. } => {
                let is_handler = code.body().handlers.iter().any(|handler| handler.target as usize == position);
                format!("{} in {}", if is_handler { "handler" } else { "loop" }, describe(code, Some(position)))
            }
        };
        match self.blocks.last() {
            Some(BlockProfile::Code(block)) => format!("{root} with {}", describe(&self.units[block].code, None)),
            Some(BlockProfile::Symbol(name)) => format!("{root} with &:{name}"),
            None => root,
        }
    }
}

pub(super) fn count_compilation(profile: &Profile, outcome: &Result<Translation, String>, time: Duration) {
    record(|stats| {
        let subject = profile.subject();
        stats.time += time;
        match outcome {
            Ok(translation) => {
                (stats.count, stats.bytes) = (stats.count + 1, stats.bytes + translation.code.size());
                stats.lean_count += u64::from(profile.is_lean);
                let calls =
                    [(&mut stats.inlined, translation.inlined_calls), (&mut stats.not_inlined, translation.full_calls)];
                for (tally, count) in calls.into_iter().filter(|&(_, count)| count > 0) {
                    *tally.entry(subject.clone()).or_default() += count;
                }
                *stats.compiled.entry(subject).or_default() += time.as_micros() as u64;
            }
            Err(reason) => *stats.refused.entry(format!("{subject}: {reason}")).or_default() += 1,
        }
    });
}

pub(super) fn count_adoption(unit: &Unit, objection: Option<Question>) {
    record(|stats| {
        let Some(mut question) = objection else {
            stats.adopted_count += 1;
            return *stats.adopted.entry(describe(&unit.code, None)).or_default() += 1;
        };
        let place = question.unit_mut().map(|&mut unit| unit_at(unit));
        let place = place.as_ref().map_or(unit, |place| place.peek());
        let why = match question {
            Question::Operators => "other operators".to_owned(),
            Question::Owner | Question::Unit(_) => "other code".to_owned(),
            Question::Frames(_) => "tracing or other captured variables".to_owned(),
            Question::Literal { .. } | Question::Once { .. } => "another literal".to_owned(),
            Question::Constant { .. } => "another constant".to_owned(),
            Question::Callee { site, .. } => format!("another {}", place.calls[site as usize].site().name),
            Question::SymbolCallee { .. } => "another method for a Symbol".to_owned(),
        };
        *stats.not_adopted.entry(format!("{why} in {}", describe(&place.code, None))).or_default() += 1;
    });
}

pub(super) fn count_exit(unit: &Unit, exit: &SideExit) {
    record(|stats| {
        let Some(frame) = exit.frames.last() else { return };
        let why = match exit.reason {
            Reason::Mismatch => "an unexpected type or value",
            Reason::Unreached => "code that had not run",
            Reason::UnsteadyLoop => "an unexpected type before a loop",
            Reason::Attention => "a thread switch or an interrupt",
            Reason::NoRoom { .. } => "a full stack",
            Reason::Forced => "stress",
        };
        let place = describe(&unit.code, Some(frame.position));
        *stats.left.entry(format!("{why} in {place}")).or_default() += 1;
    });
}

pub(super) fn count_discard(watch: Watch) {
    record(|stats| {
        let why = match watch {
            Watch::Method(name) => format!("the method {name} was defined"),
            Watch::Constant(name) => format!("the constant {name} was defined"),
            Watch::Room => "the limit on code was reached".to_owned(),
            Watch::Frames(unit) => {
                format!("the variables of {} were captured", describe(&unit_at(unit).peek().code, None))
            }
        };
        *stats.discarded.entry(why).or_default() += 1;
    });
}

/// The text of `--jit-stats`.
pub fn report() -> String {
    let stats = lock(&process().jit.stats);
    let (kibibytes, milliseconds) = (stats.bytes >> 10, stats.time.as_millis());
    let Stats { count, lean_count, adopted_count, .. } = *stats;
    let mut text = format!(
        "JIT: {count} compilations ({lean_count} lean), {kibibytes} KiB of code, {milliseconds} ms, {adopted_count} adoptions\n"
    );
    let lists = [
        ("Compiled (microseconds)", &stats.compiled),
        ("Inlined (calls)", &stats.inlined),
        ("Not inlined (calls)", &stats.not_inlined),
        ("Not compiled", &stats.refused),
        ("Adopted (times)", &stats.adopted),
        ("Not adopted (times)", &stats.not_adopted),
        ("Side exits (times)", &stats.left),
        ("Discarded (times)", &stats.discarded),
    ];
    for (title, tally) in lists.into_iter().filter(|(_, tally)| !tally.is_empty()) {
        let mut lines: Vec<_> = tally.iter().collect();
        lines.sort_by_key(|&(subject, &count)| (std::cmp::Reverse(count), subject));
        _ = writeln!(text, "{title}:");
        lines.iter().take(SHOWN).for_each(|(subject, count)| _ = writeln!(text, "{count:>9}  {subject}"));
        if lines.len() > SHOWN {
            _ = writeln!(text, "{:>9}  and {} more", "", lines.len() - SHOWN);
        }
    }
    text
}

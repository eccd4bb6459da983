//! What `--jit-stats` reports.

use super::{BlockProfile, Profile, Reason, SideExit, Start, Translation, lock, unit_at};
use crate::code::Watch;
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
    bytes: usize,
    time: Duration,
    /// Microseconds of compilation.
    compiled: Tally,
    inlined: Tally,
    not_inlined: Tally,
    refused: Tally,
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
            Start::Osr { position, .. } => format!("loop in {}", describe(code, Some(position))),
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
                stats.lean_count += u64::from(profile.is_lean());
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

pub(super) fn count_exit(exit: &SideExit) {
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
        let place = describe(&unit_at(frame.unit).peek().code, Some(frame.position));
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
    let Stats { count, lean_count, .. } = *stats;
    let mut text =
        format!("JIT: {count} compilations ({lean_count} lean), {kibibytes} KiB of code, {milliseconds} ms\n");
    let lists = [
        ("Compiled (microseconds)", &stats.compiled),
        ("Inlined (calls)", &stats.inlined),
        ("Not inlined (calls)", &stats.not_inlined),
        ("Not compiled", &stats.refused),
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

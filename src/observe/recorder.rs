//! What a run writes down about itself, for the explorer to read when it has ended.

use super::runner::Detail;
use super::story::Story;
use rutile_vm::process::process;
use rutile_vm::sched::simulation::{Actor, CLOCK, Departure, Findings, Hang, Site, Witness};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex};

/// Enough for the shrinker, whose search gets nowhere in a longer run anyway.
const MAX_ALTERNATIVES: usize = 2000;

/// A departure, and whether it stops a thread that could have gone on, or stalls them all.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Switch {
    pub departure: Departure,
    pub is_forced: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    pub decisions: u64,
    pub digest: u32,
    pub hang: Option<String>,
    /// What else could have been chosen, and how many of those came before the last departure.
    pub alternatives: Vec<Switch>,
    pub passed_alternatives: usize,
    pub story: String,
    pub disputed_sites: Vec<Site>,
    pub findings: Findings,
}

/// Switches are written as they happen, so that they outlive a run that is killed.
#[derive(Serialize, Deserialize)]
enum Entry {
    Switch(Switch),
    Summary(Summary),
}

/// Gives as much as a run wrote whole.
pub fn read_journal(mut journal: &[u8]) -> (Vec<Switch>, Summary) {
    let (mut switches, mut summary) = (Vec::new(), Summary::default());
    while let Ok((entry, rest)) = postcard::take_from_bytes(journal) {
        match entry {
            Entry::Switch(switch) => switches.push(switch),
            Entry::Summary(last) => summary = last,
        }
        journal = rest;
    }
    (switches, summary)
}

#[derive(Default)]
struct Recording {
    journal: Option<File>,
    wants_alternatives: bool,
    wants_only_accesses: bool,
    summary: Summary,
}

impl Recording {
    fn write(&mut self, entry: &Entry) {
        if let (Some(journal), Ok(bytes)) = (&mut self.journal, postcard::to_allocvec(entry)) {
            _ = journal.write_all(&bytes);
        }
    }
}

#[derive(Clone)]
pub struct Recorder(Arc<Mutex<Recording>>);

impl Recorder {
    pub fn new(journal: File, detail: &Detail) -> Self {
        let wants_only_accesses = matches!(detail, Detail::AlternativesAfter(_));
        let wants_alternatives = wants_only_accesses || *detail == Detail::Alternatives;
        Self(Arc::new(Mutex::new(Recording {
            journal: Some(journal),
            wants_alternatives,
            wants_only_accesses,
            ..Recording::default()
        })))
    }

    pub fn finish(&self, story: Story) {
        let findings = process().simulation().map(|simulation| simulation.findings()).unwrap_or_default();
        let recording = &mut *self.recording();
        let summary = std::mem::take(&mut recording.summary);
        let (story, disputed_sites) = (story.text(), story.sites.into_iter().collect());
        recording.write(&Entry::Summary(Summary { story, disputed_sites, findings, ..summary }));
    }

    pub fn for_replay() -> Self {
        Self(Arc::default())
    }

    fn recording(&self) -> std::sync::MutexGuard<'_, Recording> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub fn digest(&self) -> u32 {
        self.recording().summary.digest
    }
}

impl Witness for Recorder {
    fn decided(&mut self, choice: Departure, candidates: &[Actor], is_preemptible: bool, follows_access: bool) {
        let recording = &mut *self.recording();
        let switch = |next: Actor| Switch {
            departure: Departure { next, ..choice },
            is_forced: is_preemptible || next == CLOCK,
        };
        let summary = &mut recording.summary;
        summary.decisions += 1;
        summary.digest = (summary.digest ^ choice.next ^ choice.step as u32).wrapping_mul(0x0100_0193).rotate_left(5);
        if choice.next != candidates[0] {
            summary.passed_alternatives = summary.alternatives.len();
            recording.write(&Entry::Switch(switch(choice.next)));
        } else if recording.wants_alternatives {
            if is_preemptible && recording.wants_only_accesses && !follows_access {
                return;
            }
            // Free choices are rare, and are the ones worth having in a long run.
            let room = if is_preemptible { MAX_ALTERNATIVES } else { 2 * MAX_ALTERNATIVES };
            if summary.alternatives.len() < room {
                summary.alternatives.extend(candidates[1..].iter().copied().map(switch));
            }
        }
    }

    fn forked(&mut self) {
        self.recording().journal = None;
    }

    fn gave_up(&mut self, reason: Hang) -> ! {
        let message = match reason {
            Hang::StepLimit => "livelock: the run reached its step limit (if it only needs more, raise --max-steps)",
            Hang::EndlessSleep => "hang: no thread can run, and those that sleep have no limit",
        };
        eprintln!("rutile: {message}");
        self.recording().summary.hang = message.split(':').next().map(str::to_owned);
        process().prepare_exit();
        std::process::exit(1)
    }
}

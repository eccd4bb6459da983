//! One simulated run, in a process of its own, so that nothing that it does reaches the next.

use super::token::Token;
use super::{Program, story};
use rustix::process::{Pid, WaitOptions, waitpid};
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use rutile_vm::Vm;
use rutile_vm::process::process;
use rutile_vm::sched::simulation::{Actor, CLOCK, Departure, Hang, Strategy, Witness};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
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
}

/// Switches are written as they happen, so that they outlive a run that is killed.
#[derive(Serialize, Deserialize)]
enum Entry {
    Switch(Switch),
    Summary(Summary),
}

#[derive(Default)]
struct Recording {
    journal: Option<File>,
    wants_alternatives: bool,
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
    fn decided(&mut self, choice: Departure, candidates: &[Actor], is_preemptible: bool) {
        let recording = &mut *self.recording();
        let switch = |next: Actor| Switch {
            departure: Departure { next, ..choice },
            is_forced: is_preemptible || next == CLOCK,
        };
        let summary = &mut recording.summary;
        summary.decisions += 1;
        summary.digest =
            (summary.digest ^ choice.next ^ (choice.step as u32) << 8).wrapping_mul(0x0100_0193).rotate_left(5);
        if choice.next != candidates[0] {
            summary.passed_alternatives = summary.alternatives.len();
            recording.write(&Entry::Switch(switch(choice.next)));
        } else if recording.wants_alternatives && summary.alternatives.len() < MAX_ALTERNATIVES {
            summary.alternatives.extend(candidates[1..].iter().copied().map(switch));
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Outcome,
    Alternatives,
    Story,
}

pub struct Run {
    /// How it failed.
    pub failure: Option<String>,
    pub switches: Vec<Switch>,
    pub summary: Summary,
    /// Kept only if it failed.
    pub output: [Vec<u8>; 2],
}

impl Run {
    pub fn departures(&self) -> Vec<Departure> {
        self.switches.iter().map(|switch| switch.departure).collect()
    }

    /// An exit status may depend on which threads were left running, so it does not tell failures apart.
    pub fn fails_like(&self, other: &Run) -> bool {
        self.failure.is_some() && self.summary.hang == other.summary.hang
    }

    pub fn forced_switches(&self) -> usize {
        self.switches.iter().filter(|switch| switch.is_forced).count()
    }
}

/// Keeps the explorer on one core until dropped, so that a run starts there and no idle core has to be woken.
struct CorePin(CpuSet);

impl CorePin {
    fn here() -> Option<Self> {
        let (allowed, mut current) = (sched_getaffinity(None).ok()?, CpuSet::new());
        current.set(Some(sched_getcpu()).filter(|&core| core < CpuSet::MAX_CPU)?);
        sched_setaffinity(None, &current).ok().map(|()| Self(allowed))
    }
}

impl Drop for CorePin {
    fn drop(&mut self) {
        _ = sched_setaffinity(None, &self.0);
    }
}

pub struct Runner<'a> {
    vm: &'static mut Vm,
    /// Only a child takes it.
    program: Option<Program<'a>>,
    source: &'a [u8],
    /// The journal, then the run's standard output and error.
    files: [File; 3],
    no_input: File,
}

pub fn run_to_end(vm: &mut Vm, program: Program) -> Result<u8, String> {
    let status = program(vm);
    vm.observe_end();
    process().prepare_exit();
    status
}

fn read_and_empty(mut file: &File, is_wanted: bool) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if file.stream_position()? > 0 {
        file.rewind()?;
        if is_wanted {
            file.read_to_end(&mut bytes)?;
            file.rewind()?;
        }
        file.set_len(0)?;
    }
    Ok(bytes)
}

impl<'a> Runner<'a> {
    pub fn new(vm: &'static mut Vm, program: Program<'a>, source: &'a [u8]) -> Result<Self, String> {
        let open = || {
            io::Result::Ok((
                [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?],
                File::open("/dev/null")?,
            ))
        };
        let (files, no_input) = open().map_err(|error| format!("--explore needs temporary files: {error}"))?;
        vm.prepare_for_many_forks();
        Ok(Self { vm, program: Some(program), source, files, no_input })
    }

    pub fn run(
        &mut self,
        token: &Token,
        strategy: Strategy,
        schedule_seed: u64,
        detail: Detail,
    ) -> Result<Run, String> {
        let pin = CorePin::here();
        let outcome = self.vm.fork_process().and_then(|pid| match Pid::from_raw(pid) {
            Some(child) => self.collect(child),
            None => {
                drop(pin);
                self.become_run(token, strategy, schedule_seed, detail).map(|status| std::process::exit(status.into()))
            }
        });
        outcome.map_err(|error| format!("--explore could not start a run: {error}"))
    }

    fn become_run(&mut self, token: &Token, strategy: Strategy, schedule_seed: u64, detail: Detail) -> io::Result<u8> {
        // A run must not outlive an explorer that is killed.
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        rustix::stdio::dup2_stdin(&self.no_input)?;
        rustix::stdio::dup2_stdout(&self.files[1])?;
        rustix::stdio::dup2_stderr(&self.files[2])?;
        let recording = Recording {
            journal: Some(self.files[0].try_clone()?),
            wants_alternatives: detail == Detail::Alternatives,
            ..Recording::default()
        };
        let (recorder, source) =
            (Recorder(Arc::new(Mutex::new(recording))), (detail == Detail::Story).then(|| self.source.to_vec()));
        if source.is_some() {
            process().observer.switch_on();
        }
        self.vm.simulate(token.plan(strategy, schedule_seed, recorder.clone()));
        process().before_exit(move || {
            let story =
                source.as_ref().map(|source| story::tell(&process().observer.take().0, source)).unwrap_or_default();
            let recording = &mut *recorder.recording();
            let summary = std::mem::take(&mut recording.summary);
            recording.write(&Entry::Summary(Summary { story, ..summary }));
        });
        let program = self.program.take().expect("each child runs the program once");
        Ok(run_to_end(self.vm, program).inspect_err(|message| eprintln!("rutile: {message}")).unwrap_or(1))
    }

    fn collect(&mut self, child: Pid) -> io::Result<Run> {
        let status =
            rustix::io::retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()))?.map(|(_, status)| status);
        let (journal, mut switches, mut summary) =
            (read_and_empty(&self.files[0], true)?, Vec::new(), Summary::default());
        let mut rest = &journal[..];
        while let Ok((entry, remaining)) = postcard::take_from_bytes(rest) {
            match entry {
                Entry::Switch(switch) => switches.push(switch),
                Entry::Summary(last) => summary = last,
            }
            rest = remaining;
        }
        let failure =
            summary.hang.clone().or(match status.map(|status| (status.exit_status(), status.terminating_signal())) {
                Some((Some(0), _)) => None,
                Some((Some(code), _)) => Some(format!("exit status {code}")),
                other => Some(format!("signal {}", other.and_then(|(_, signal)| signal).unwrap_or(0))),
            });
        let output =
            [read_and_empty(&self.files[1], failure.is_some())?, read_and_empty(&self.files[2], failure.is_some())?];
        Ok(Run { failure, switches, summary, output })
    }
}

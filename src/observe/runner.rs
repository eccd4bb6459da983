//! Simulated runs, each in a process of its own, so that nothing that one does reaches the next.

use super::recorder::{Recorder, Summary, Switch, read_journal};
use super::token::Token;
use super::{Program, story};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, WaitOptions, getppid, kill_process, waitpid};
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use rutile_vm::Vm;
use rutile_vm::process::process;
use rutile_vm::sched::simulation::{Departure, Plan, Site, Strategy, TimerId};
use std::fs::File;
use std::io::{self, PipeReader, Read, Seek};
use std::time::Instant;

/// How long a wait for a run goes before the explorer looks at its clock.
const GLANCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

#[derive(Clone, PartialEq, Eq)]
pub enum Detail {
    Outcome,
    Alternatives,
    /// Of the forced ones, only those that follow an access at these sites.
    AlternativesAfter(Vec<Site>),
    /// With the accesses at these sites.
    Story(Vec<Site>),
    /// If these timers come due as soon as they are set.
    OutcomeInHaste(Vec<TimerId>),
}

pub struct Run {
    /// How it failed.
    pub failure: Option<String>,
    pub switches: Vec<Switch>,
    pub summary: Summary,
    /// Kept only if it failed: standard output, standard error, and a block's exception.
    pub output: [Vec<u8>; 3],
}

impl Run {
    pub fn departures(&self) -> Vec<Departure> {
        self.switches.iter().map(|switch| switch.departure).collect()
    }

    /// An exit status may depend on which threads were left running, so it does not tell failures apart.
    pub fn fails_like(&self, other: &Run) -> bool {
        self.failure.is_some() && self.summary.hang == other.summary.hang
    }

    pub fn contested_sites(&self) -> Vec<Site> {
        self.summary.findings.contested.iter().map(|&(site, _)| site).collect()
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

type Block<'a> = Box<dyn FnOnce(&mut Vm, &File) -> Result<u8, String> + 'a>;

/// What is explored. It runs in a child, and gives the exit status.
pub enum Subject<'a> {
    Program(Program<'a>),
    /// It starts from the present, and has a file to write its exception to.
    Block(Block<'a>),
}

/// The journal, then what becomes `Run::output`.
type Files = [File; 4];

struct Child {
    pid: Pid,
    number: u64,
    files: Files,
    /// It hangs up when the run ends, unless a process that the run forked lives on.
    lifeline: PipeReader,
}

pub struct Runner<'a> {
    vm: &'a mut Vm,
    /// Only a child takes it.
    subject: Option<Subject<'a>>,
    source: &'a [u8],
    children: Vec<Child>,
    spare_files: Vec<Files>,
    /// A block's explorer is a child of the program, and ends with it.
    owner: Option<Pid>,
}

pub fn run_to_end(vm: &mut Vm, program: Program) -> Result<u8, String> {
    let status = program(vm);
    vm.observe_end();
    process().prepare_exit();
    status
}

/// Every run writes a journal, which is cheapest in memory. Output has no limit, so that goes to disk.
fn new_files() -> io::Result<Files> {
    let (journal, file) = (memfd_create("journal", MemfdFlags::CLOEXEC)?, tempfile::tempfile);
    Ok([journal.into(), file()?, file()?, file()?])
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

fn cannot_run(error: io::Error) -> String {
    format!("the explorer could not make a run: {error}")
}

impl<'a> Runner<'a> {
    pub fn new(vm: &'a mut Vm, subject: Subject<'a>, source: &'a [u8]) -> Self {
        vm.prepare_for_many_forks();
        vm.watch_accesses();
        let owner = getppid().filter(|_| matches!(subject, Subject::Block(_)));
        Self { vm, subject: Some(subject), source, children: Vec::new(), spare_files: Vec::new(), owner }
    }

    pub fn running(&self) -> usize {
        self.children.len()
    }

    /// Makes one run while no other goes on. `None` if it had not ended by the deadline.
    pub fn run(
        &mut self,
        token: &Token,
        (strategy, seed): (Strategy, u64),
        detail: Detail,
        deadline: Option<Instant>,
    ) -> Result<Option<Run>, String> {
        self.spawn(token, (strategy, seed), detail, CorePin::here()).map_err(cannot_run)?;
        while deadline.is_none_or(|deadline| Instant::now() < deadline) {
            if let Some((_, run)) = self.await_any()? {
                return Ok(Some(run));
            }
        }
        self.abandon_all();
        Ok(None)
    }

    pub fn start(&mut self, token: &Token, schedule: (Strategy, u64)) -> Result<(), String> {
        self.spawn(token, schedule, Detail::Outcome, None).map_err(cannot_run)
    }

    /// A run that has ended, with its number; or `None` after a short while.
    pub fn await_any(&mut self) -> Result<Option<(u64, Run)>, String> {
        if self.owner.is_some_and(|owner| getppid() != Some(owner)) {
            return Err("the program has ended".into());
        }
        self.reap().map_err(cannot_run)
    }

    pub fn abandon_all(&mut self) {
        for child in self.children.drain(..) {
            _ = kill_process(child.pid, Signal::KILL);
            _ = rustix::io::retry_on_intr(|| waitpid(Some(child.pid), WaitOptions::empty()));
        }
    }

    fn spawn(
        &mut self,
        token: &Token,
        schedule: (Strategy, u64),
        detail: Detail,
        pin: Option<CorePin>,
    ) -> io::Result<()> {
        let files = self.spare_files.pop().map_or_else(new_files, Ok)?;
        let (lifeline, _held_by_child) = io::pipe()?;
        let Some(pid) = Pid::from_raw(self.vm.fork_process()?) else {
            drop(pin);
            let status = self.become_run(&files, token, schedule, detail).map_err(cannot_run).flatten();
            std::process::exit(status.inspect_err(|message| eprintln!("rutile: {message}")).unwrap_or(1).into())
        };
        self.children.push(Child { pid, number: token.run, files, lifeline });
        Ok(())
    }

    fn become_run(
        &mut self,
        [journal, stdout, stderr, exception]: &Files,
        token: &Token,
        (strategy, seed): (Strategy, u64),
        detail: Detail,
    ) -> io::Result<Result<u8, String>> {
        // A run must not outlive an explorer that is killed.
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(stdout)?;
        rustix::stdio::dup2_stderr(stderr)?;
        let recorder = Recorder::new(journal.try_clone()?, &detail);
        let (mut plan, mut source) = (token.plan(strategy, seed, recorder.clone()), None);
        if let Detail::Story(sites) | Detail::AlternativesAfter(sites) = &detail {
            plan.recorded_sites.clone_from(sites);
        }
        if let Detail::OutcomeInHaste(timers) = &detail {
            plan.hasty_timers.clone_from(timers);
        }
        if let Detail::Story(_) = detail {
            source = Some(self.source.to_vec());
            process().observer.switch_on();
        }
        process().before_exit(move || {
            let story = source.as_ref().map(|source| story::tell(&process().observer.take().0, source));
            recorder.finish(story.unwrap_or_default());
        });
        Ok(match self.subject.take().expect("each child runs it once") {
            Subject::Program(program) => {
                self.vm.simulate(plan);
                run_to_end(self.vm, program)
            }
            Subject::Block(block) => {
                let started_at = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
                self.vm.simulate(Plan { started_at, epoch: rutile_vm::Moment::now(), ..plan });
                run_to_end(self.vm, Box::new(|vm| block(vm, exception)))
            }
        })
    }

    fn reap(&mut self) -> io::Result<Option<(u64, Run)>> {
        let mut lifelines: Vec<_> =
            self.children.iter().map(|child| PollFd::new(&child.lifeline, PollFlags::IN)).collect();
        rustix::io::retry_on_intr(|| poll(&mut lifelines, Some(&GLANCE)))?;
        let have_hung_up: Vec<_> = lifelines.iter().map(|lifeline| !lifeline.revents().is_empty()).collect();
        for (index, has_hung_up) in have_hung_up.into_iter().enumerate() {
            let options = if has_hung_up { WaitOptions::empty() } else { WaitOptions::NOHANG };
            let Some((_, status)) = rustix::io::retry_on_intr(|| waitpid(Some(self.children[index].pid), options))?
            else {
                continue;
            };
            let Child { number, files, .. } = self.children.swap_remove(index);
            let (switches, summary) = read_journal(&read_and_empty(&files[0], true)?);
            let failure = summary.hang.clone().or(match status.exit_status() {
                Some(0) => None,
                Some(code) => Some(format!("exit status {code}")),
                None => Some(format!("signal {}", status.terminating_signal().unwrap_or(0))),
            });
            let read = |index: usize| read_and_empty(&files[index], failure.is_some());
            let output = [read(1)?, read(2)?, read(3)?];
            self.spare_files.push(files);
            return Ok(Some((number, Run { failure, switches, summary, output })));
        }
        Ok(None)
    }
}

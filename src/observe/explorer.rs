//! Trying schedules on every core until one fails.

use super::planner::Planner;
use super::runner::{Detail, Run, Runner};
use super::shrink::{PATIENCE, shrink};
use super::token::Token;
use rutile_vm::sched::simulation::Strategy;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

pub const WHY_RUNS_DIFFER: &str = "It depends on something outside the schedule, such as real I/O or another process.";

/// One line on a terminal, redrawn a few times a second and erased at the end.
struct Progress {
    due: Option<Instant>,
    is_shown: bool,
}

impl Progress {
    const INTERVAL: Duration = Duration::from_millis(200);

    fn new() -> Self {
        Self { due: std::io::stderr().is_terminal().then(|| Instant::now() + Self::INTERVAL), is_shown: false }
    }

    /// It goes after whatever is on the line, such as a test runner's dots, and leaves the cursor there.
    fn show(&mut self, text: impl FnOnce() -> String) {
        if self.due.is_some_and(|due| due <= Instant::now()) {
            (self.due, self.is_shown) = (Some(Instant::now() + Self::INTERVAL), true);
            eprint!("\x1b7\x1b[K\x1b[?7lrutile: {}\x1b[?7h\x1b8", text());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            eprint!("\x1b[K");
        }
    }
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub runs: u64,
    pub budget: Option<Duration>,
    /// For a test, which is not worth exploring unless it starts a thread and passes in the plain order, and may count on timing.
    pub is_selective: bool,
}

pub struct Failure {
    pub run: Run,
    pub token: Token,
    /// Whether it failed again as recorded.
    pub repeats: bool,
}

impl Failure {
    /// From the verb on, since what failed has several names.
    pub fn tell(&self) -> String {
        let switches = match self.run.forced_switches() {
            0 => "no forced switch".to_owned(),
            1 => "1 forced switch".to_owned(),
            count => format!("{count} forced switches"),
        };
        let doubt = format!("rutile: this run did not repeat when it was tried again. {WHY_RUNS_DIFFER}\n");
        format!("It needs {switches}:\n\n{}\n{}", self.run.summary.story, if self.repeats { "" } else { &doubt })
    }
}

pub enum Outcome {
    Passed(Planner),
    Failed(Box<Failure>),
    /// Only if selective.
    FailsInPlainOrder,
}

struct Explorer<'a> {
    runner: Runner<'a>,
    token: Token,
    planner: Planner,
    progress: Progress,
    runs: u64,
    started: Instant,
    deadline: Option<Instant>,
    jobs: usize,
}

pub fn explore(runner: Runner, token: Token, limits: Limits) -> Result<Outcome, String> {
    let (mut random, started) = (fastrand::Rng::with_seed(token.seed), Instant::now());
    let deadline = limits.budget.and_then(|budget| started.checked_add(budget));
    let (planner, progress, jobs) = (Planner::default(), Progress::new(), rutile_vm::cores());
    let mut explorer = Explorer { runner, token, planner, progress, runs: limits.runs, started, deadline, jobs };
    while explorer.planner.runs < limits.runs && !explorer.is_out_of_time() {
        explorer.token.max_retries = explorer.planner.max_retries(explorer.token.max_steps);
        let mut batch = explorer.planner.plan(&mut random);
        batch.truncate((limits.runs - explorer.planner.runs).try_into().unwrap_or(usize::MAX));
        match explorer.try_batch(&batch)? {
            Some(_) if limits.is_selective && explorer.token.run == 0 => return Ok(Outcome::FailsInPlainOrder),
            Some(found) => {
                let shortest = explorer.shrink(found)?;
                if !(limits.is_selective && explorer.counts_on_timing(&shortest)?) {
                    return explorer.retell(shortest).map(|failure| Outcome::Failed(Box::new(failure)));
                }
                (explorer.token.stall, explorer.planner.counts_on_timing) = (Duration::ZERO, true);
            }
            None if limits.is_selective && explorer.planner.threads == 1 => break,
            None => {}
        }
    }
    Ok(Outcome::Passed(explorer.planner))
}

/// Repeats the token's run, and tells it if it fails.
pub fn replay(mut runner: Runner, token: Token) -> Result<Outcome, String> {
    let first = runner.run(&token, (token.strategy(), 0), Detail::Outcome, None)?;
    let Some(run) = first.filter(|run| run.failure.is_some()) else { return Ok(Outcome::Passed(Planner::default())) };
    tell(&mut runner, token, run).map(|failure| Outcome::Failed(Box::new(failure)))
}

fn tell(runner: &mut Runner, token: Token, run: Run) -> Result<Failure, String> {
    let told = runner.run(&token, (token.strategy(), 0), Detail::Story(run.contested_sites()), None)?;
    let told = told.filter(|told| told.failure.is_some());
    let repeats =
        told.as_ref().is_some_and(|told| told.failure == run.failure && told.summary.digest == run.summary.digest);
    let run = told.unwrap_or(run);
    Ok(Failure { token: Token { disputed_sites: run.summary.disputed_sites.clone(), ..token }, run, repeats })
}

impl Explorer<'_> {
    fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= Instant::now())
    }

    /// Gives the first run that fails, whose number is then the token's.
    fn try_batch(&mut self, batch: &[(Strategy, u64)]) -> Result<Option<Run>, String> {
        let first = self.planner.runs;
        let mut pending: Vec<u64> = (first..first + batch.len() as u64).rev().collect();
        loop {
            let is_crowded = self.jobs > 1 && pending.len() > 1;
            let mut failures =
                self.run_until_failure(&mut pending, |number| batch[(number - first) as usize].clone())?;
            let Some((number, run)) = failures.pop() else { return Ok(None) };
            self.token.run = number;
            if !is_crowded || self.fails_alone(&run)? {
                return Ok(Some(run));
            }
            // Runs side by side may have fought over a file or a port.
            self.jobs = 1;
            pending.extend(failures.iter().map(|(number, _)| number).chain([&number]));
        }
    }

    fn fails_alone(&mut self, run: &Run) -> Result<bool, String> {
        let again = self.runner.run(&self.token, (Strategy::Replay(run.departures()), 0), Detail::Outcome, None)?;
        Ok(again.is_some_and(|again| again.failure.is_some()))
    }

    /// Takes numbers from the end of `pending`. Gives the runs that failed, the earliest last.
    fn run_until_failure(
        &mut self,
        pending: &mut Vec<u64>,
        schedule: impl Fn(u64) -> (Strategy, u64),
    ) -> Result<Vec<(u64, Run)>, String> {
        let mut failures = Vec::new();
        while !self.is_out_of_time() {
            while let Some(number) = pending.pop_if(|_| failures.is_empty() && self.runner.running() < self.jobs) {
                self.token.run = number;
                self.runner.start(&self.token, schedule(number))?;
            }
            if self.runner.running() == 0 {
                break;
            }
            match self.runner.await_any()? {
                Some((_, run)) if run.failure.is_none() => self.planner.learn(&run),
                failure => failures.extend(failure),
            }
            let (done, rate) = (self.planner.runs, self.planner.runs as f64 / self.started.elapsed().as_secs_f64());
            self.progress.show(|| format!("{done} of {} schedules, {rate:.0} a second", self.runs));
        }
        self.runner.abandon_all();
        failures.sort_by_key(|&(number, _)| std::cmp::Reverse(number));
        Ok(failures)
    }

    fn shrink(&mut self, found: Run) -> Result<Run, String> {
        let mut on_run = || self.progress.show(|| "found a failure; shrinking it".to_owned());
        shrink(&mut self.runner, &self.token, found, &mut on_run)
    }

    /// A race needs a timer to come due in some narrow place. If the run also fails when its timers come due at once, with no
    /// forced switch, then the test only takes it for granted that the machine is quicker than they are.
    fn counts_on_timing(&mut self, run: &Run) -> Result<bool, String> {
        let timers = &run.summary.findings.stalled_for;
        if timers.is_empty() || self.token.stall.is_zero() {
            return Ok(false);
        }
        let free = run.switches.iter().filter(|switch| !switch.is_forced).map(|switch| switch.departure).collect();
        let (detail, deadline) = (Detail::OutcomeInHaste(timers.clone()), Instant::now() + PATIENCE);
        let hasty = self.runner.run(&self.token, (Strategy::Replay(free), 0), detail, Some(deadline))?;
        Ok(hasty.is_some_and(|hasty| hasty.fails_like(run)))
    }

    fn retell(mut self, shortest: Run) -> Result<Failure, String> {
        let token = Token { departures: shortest.departures(), digest: shortest.summary.digest, ..self.token };
        tell(&mut self.runner, token, shortest)
    }
}

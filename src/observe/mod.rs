//! `--explore`, `Rutile.explore`, `--replay`, `--trace` and `--profile`.

mod block;
mod dispute;
mod explorer;
mod planner;
mod profile;
mod recorder;
mod report;
mod runner;
mod shrink;
mod sources;
mod story;
mod timeline;
mod token;
mod trace;

pub use block::define;

use explorer::Limits;
use recorder::Recorder;
use runner::{Runner, Subject};
use rutile_vm::Vm;
use rutile_vm::process::process;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;
use token::{DEFAULT_STALL, Token};

const DEFAULT_RUNS: u64 = 1000;
const DEFAULT_MAX_STEPS: u64 = 5_000_000;

/// Runs the program in a heap that is ready for it, and gives the exit status.
pub type Program<'a> = Box<dyn FnOnce(&mut Vm) -> Result<u8, String> + 'a>;

/// Short enough to type again.
fn random_seed() -> u64 {
    fastrand::u64(..1_000_000)
}

#[derive(Default, Clone)]
pub struct Settings {
    runs: Option<u64>,
    seed: Option<u64>,
    max_steps: Option<u64>,
    stall: Option<Duration>,
    budget: Option<Duration>,
    replay: Option<String>,
    trace: Option<PathBuf>,
    profile: Option<PathBuf>,
}

impl Settings {
    pub const SWITCHES: [&str; 8] = ["explore", "seed", "max-steps", "stall", "budget", "replay", "trace", "profile"];

    /// Takes one of `SWITCHES`, and what followed its `=`.
    pub fn set(&mut self, switch: &str, value: Option<OsString>) -> Result<(), String> {
        let text = value.as_ref().map(|value| value.to_string_lossy());
        let number = |least: u64| {
            let number =
                text.as_ref().and_then(|text| text.replace('_', "").parse().ok()).filter(|&number| number >= least);
            number.map(Some).ok_or(format!("--{switch}= takes a whole number, at least {least}"))
        };
        let seconds = || {
            let seconds = text.as_ref().and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
            seconds.map(Some).ok_or(format!("--{switch}= takes a number of seconds"))
        };
        match switch {
            "stall" => self.stall = seconds()?,
            "budget" => self.budget = seconds()?,
            "explore" if value.is_none() => self.runs = Some(DEFAULT_RUNS),
            "explore" => self.runs = number(1)?,
            "seed" => self.seed = number(0)?,
            "max-steps" => self.max_steps = number(1)?,
            "replay" => {
                self.replay = Some(text.ok_or("--replay= takes the token that --explore printed")?.into_owned())
            }
            "profile" => self.profile = Some(value.ok_or("--profile= takes a file name")?.into()),
            _ => self.trace = Some(value.ok_or("--trace= takes a file name that ends in .json or .html")?.into()),
        }
        Ok(())
    }

    fn check(&self) -> Result<(), String> {
        match self {
            Self { runs: Some(_), replay: Some(_), .. } => Err("--explore and --replay exclude each other".into()),
            Self { runs: Some(_), trace: Some(_), .. } => {
                Err("--trace records one run: use it with the --replay that --explore prints".into())
            }
            Self { profile: Some(_), runs, replay, .. } if runs.is_some() || replay.is_some() => {
                Err("--profile measures real time, which --explore and --replay do not have".into())
            }
            Self { runs: None, seed: Some(_), .. } => Err("--seed goes with --explore".into()),
            Self { runs: None, max_steps: Some(_), .. } => Err("--max-steps goes with --explore".into()),
            Self { runs: None, stall: Some(_), .. } => Err("--stall goes with --explore".into()),
            Self { runs: None, budget: Some(_), .. } => Err("--budget goes with --explore".into()),
            _ => Ok(()),
        }
    }

    /// Makes the first heap with `boot` and runs the program, whose text is `source`, as these settings say.
    pub fn run(
        &self,
        source: &[u8],
        boot: fn() -> Result<&'static mut Vm, String>,
        program: Program,
    ) -> Result<u8, String> {
        self.check()?;
        if let Some(runs) = self.runs {
            let seed = self.seed.unwrap_or_else(random_seed);
            process().seed_hashes(seed);
            let token = Token::new(
                source,
                seed,
                self.max_steps.unwrap_or(DEFAULT_MAX_STEPS),
                self.stall.unwrap_or(DEFAULT_STALL),
            );
            let runner = Runner::new(boot()?, Subject::Program(program), source);
            let outcome = explorer::explore(runner, token, Limits { runs, budget: self.budget, is_selective: false })?;
            return Ok(report::report(&outcome, runs, seed));
        }
        let token = self.replay.as_deref().map(|text| Token::parse(text, source)).transpose()?;
        let trace = self.trace.as_deref().map(|path| trace::Output::create(path, source)).transpose()?;
        token.iter().for_each(|token| process().seed_hashes(token.seed));
        let vm = boot()?;
        self.profile.iter().try_for_each(|path| profile::start(vm, path))?;
        if token.is_none() && trace.is_none() {
            let status = program(vm);
            process().prepare_exit();
            return status;
        }
        if trace.is_some() {
            process().observer.switch_on();
        }
        let recorder = Recorder::for_replay();
        match &token {
            Some(token) => vm.simulate(token.plan(token.strategy(), 0, recorder.clone())),
            None => vm.join_observation(),
        }
        process().before_exit(move || {
            trace.iter().for_each(|trace| trace.write(token.is_some()));
            if let Some(token) = token.as_ref().filter(|token| token.digest != recorder.digest()) {
                match token.foreign_origin() {
                    Some(origin) => eprintln!("rutile: this run did not repeat the recorded one: {origin}"),
                    None => {
                        eprintln!("rutile: this run did not repeat the recorded one. {}", explorer::WHY_RUNS_DIFFER)
                    }
                }
            }
        });
        runner::run_to_end(vm, program)
    }
}

//! Trying schedules until one fails, and reporting it.

use super::runner::{Detail, Run, Runner};
use super::shrink::shrink;
use super::token::Token;
use rutile_vm::sched::simulation::Strategy;
use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

pub const WHY_RUNS_DIFFER: &str = "It depends on something outside the schedule, such as real I/O or another process.";

/// One line on a terminal, redrawn a few times a second and erased at the end.
struct Progress(Option<Instant>);

impl Progress {
    fn show(&mut self, text: impl FnOnce() -> String) {
        if let Some(shown) = self.0.as_mut().filter(|shown| shown.elapsed() > Duration::from_millis(100)) {
            *shown = Instant::now();
            eprint!("\r\x1b[Krutile: {}", text());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.0.is_some() {
            eprint!("\r\x1b[K");
        }
    }
}

/// The first run takes the plain order. Then priorities, which find a bug of few switches with a known
/// probability, alternate with random walks, which find those that need many.
fn strategy(run: u64, length: u64) -> Strategy {
    let (round, decisions) = (run / 2, length.max(1) as f64);
    match run % 2 {
        _ if run == 0 => Strategy::Replay(Vec::new()),
        1 => Strategy::Priorities { changes: [1, 2, 0, 3, 2][round as usize % 5], length },
        _ => Strategy::Walk(
            [2.0, 4.0, 10.0, 100.0].map(|switches: f64| (switches / decisions).min(0.5))[round as usize % 4],
        ),
    }
}

pub fn explore(mut runner: Runner, mut token: Token, runs: u64) -> Result<u8, String> {
    let mut progress = Progress(std::io::stderr().is_terminal().then(Instant::now));
    let (mut seeds, mut decisions) = (fastrand::Rng::with_seed(token.seed), 0);
    for number in 0..runs {
        progress.show(|| format!("schedule {} of {runs}", number + 1));
        token.run = number;
        let run = runner.run(&token, strategy(number, decisions / number.max(1)), seeds.u64(..), Detail::Outcome)?;
        decisions += run.summary.decisions;
        if run.failure.is_some() {
            let (run, repeats) = retell(&mut runner, &mut token, run, &mut progress)?;
            drop(progress);
            report(&run, &token, runs, repeats);
            return Ok(1);
        }
    }
    drop(progress);
    eprintln!("rutile: no failure in {runs} schedule{} (--seed={})", if runs == 1 { "" } else { "s" }, token.seed);
    Ok(0)
}

/// The shortest form of a failing run, with its story, and whether it failed again as recorded.
fn retell(runner: &mut Runner, token: &mut Token, found: Run, progress: &mut Progress) -> Result<(Run, bool), String> {
    let shortest = shrink(runner, token, found, &mut || progress.show(|| "found a failure; shrinking it".to_owned()))?;
    (token.departures, token.digest) = (shortest.departures(), shortest.summary.digest);
    let told = runner.run(token, token.strategy(), 0, Detail::Story)?;
    let repeats = told.failure == shortest.failure && told.summary.digest == token.digest;
    Ok((if told.failure.is_some() { told } else { shortest }, repeats))
}

fn report(run: &Run, token: &Token, runs: u64, repeats: bool) {
    _ = std::io::stdout().write_all(&run.output[0]).and_then(|()| std::io::stdout().flush());
    _ = std::io::stderr().write_all(&run.output[1]);
    let switches = match run.forced_switches() {
        0 => "It needs no forced switch".to_owned(),
        1 => "It needs 1 forced switch".to_owned(),
        count => format!("It needs {count} forced switches"),
    };
    let failure = run.failure.as_deref().unwrap_or_default();
    eprintln!(
        "\nrutile: schedule {} of {runs} failed ({failure}; --seed={}). {switches}:\n",
        token.run + 1,
        token.seed
    );
    eprintln!("{}", run.summary.story);
    if !repeats {
        eprintln!("rutile: this run did not repeat when it was tried again. {WHY_RUNS_DIFFER}");
    }
    eprintln!("To run it again:\n  {}", replay_command(token));
}

/// The command line that started this, with `--replay` in place of the switches of exploring.
fn replay_command(token: &Token) -> String {
    let mut words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    for switch in ["--explore", "--seed=", "--max-steps="] {
        if let Some(position) = words.iter().position(|word| word.starts_with(switch)) {
            words.remove(position);
        }
    }
    let quote = |word: &String| shlex::try_quote(word).map_or_else(|_| word.clone(), |quoted| quoted.into_owned());
    let mut words: Vec<String> = words.iter().map(quote).collect();
    words.insert(1, format!("--replay={}", token.to_text()));
    words.join(" ")
}

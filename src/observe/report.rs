//! What `--explore` prints at its end.

use super::explorer::{Failure, Outcome};
use std::io::Write;

/// Gives the exit status.
pub fn report(outcome: &Outcome, runs: u64, seed: u64) -> u8 {
    match outcome {
        Outcome::Passed(planner) if planner.runs == 0 => eprintln!("rutile: no schedule ended within the budget"),
        Outcome::Passed(planner) => {
            let done = planner.runs;
            eprintln!("rutile: no failure in {done} schedule{} (--seed={seed})", if done == 1 { "" } else { "s" });
            if done < runs {
                eprintln!("  the budget ran out before the other {}", runs - done);
            }
            planner.coverage().iter().for_each(|line| eprintln!("  {line}"));
            return 0;
        }
        Outcome::Failed(failure) => report_failure(failure, runs),
        Outcome::FailsInPlainOrder => unreachable!("a program is not explored selectively"),
    }
    1
}

fn report_failure(failure: &Failure, runs: u64) {
    let Failure { run, token, .. } = failure;
    _ = std::io::stdout().write_all(&run.output[0]).and_then(|()| std::io::stdout().flush());
    _ = std::io::stderr().write_all(&run.output[1]);
    let (number, how) = (token.run + 1, run.failure.as_deref().unwrap_or_default());
    eprint!("\nrutile: schedule {number} of {runs} failed ({how}; --seed={}). {}", token.seed, failure.tell());
    let mut words = command_line();
    for switch in ["--explore", "--seed=", "--max-steps=", "--stall=", "--budget="] {
        if let Some(position) = words.iter().position(|word| word.starts_with(switch)) {
            words.remove(position);
        }
    }
    words.insert(1, format!("--replay={}", token.to_text()));
    eprintln!("To run it again:\n  {}", quote(&words));
}

pub fn command_line() -> Vec<String> {
    std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect()
}

/// For a shell.
pub fn quote(words: &[String]) -> String {
    let quote = |word: &String| match shlex::try_quote(word) {
        Ok(quoted) if !word.starts_with("--replay=") => quoted.into_owned(),
        _ => word.clone(),
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

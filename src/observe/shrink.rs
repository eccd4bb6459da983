//! Cutting a failing schedule down to the fewest forced switches.

use super::runner::{Detail, Run, Runner};
use super::token::Token;
use rutile_vm::sched::simulation::{Departure, Strategy};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// Each stage gives up after this long, with the best that it has.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_SEARCH_RUNS: usize = 3000;

pub fn shrink(runner: &mut Runner, token: &Token, found: Run, on_run: &mut dyn FnMut()) -> Result<Run, String> {
    let mut replay = |departures: Vec<Departure>, detail: Detail| {
        on_run();
        runner.run(token, Strategy::Replay(departures), 0, detail)
    };
    let mut best = drop_departures(&mut replay, found)?;
    let started = Instant::now();
    while let Some(shorter) = trade_for_a_free_choice(&mut replay, &best, started)? {
        best = drop_departures(&mut replay, shorter)?;
    }
    match search(&mut replay, &best)? {
        Some(shorter) => drop_departures(&mut replay, shorter),
        None => Ok(best),
    }
}

type Replay<'a> = dyn FnMut(Vec<Departure>, Detail) -> Result<Run, String> + 'a;

/// Leaves out ever smaller runs of departures, as long as the program still fails in the same way.
fn drop_departures(replay: &mut Replay, mut best: Run) -> Result<Run, String> {
    let (started, mut width) = (Instant::now(), best.switches.len());
    while width > 0 && started.elapsed() < PATIENCE {
        let (before, mut start) = (best.switches.len(), 0);
        while start < best.switches.len() && started.elapsed() < PATIENCE {
            let mut departures = best.departures();
            departures.drain(start..(start + width).min(best.switches.len()));
            let run = replay(departures, Detail::Outcome)?;
            if run.fails_like(&best) { best = run } else { start += width }
        }
        if width > 1 || best.switches.len() == before {
            width /= 2;
        }
    }
    Ok(best)
}

/// A forced switch often does no more than settle which thread goes first, as a free choice could.
fn trade_for_a_free_choice(replay: &mut Replay, best: &Run, started: Instant) -> Result<Option<Run>, String> {
    for forced in
        (0..best.switches.len()).filter(|&index| best.switches[index].is_forced && started.elapsed() < PATIENCE)
    {
        let mut others = best.departures();
        others.remove(forced);
        let alternatives = replay(others.clone(), Detail::Alternatives)?.summary.alternatives;
        for free in alternatives.iter().filter(|alternative| !alternative.is_forced && started.elapsed() < PATIENCE) {
            let run = replay([&others[..], &[free.departure]].concat(), Detail::Outcome)?;
            if run.fails_like(best) && run.forced_switches() < best.forced_switches() {
                return Ok(Some(run));
            }
        }
    }
    Ok(None)
}

/// Tries every schedule with fewer forced switches than `best`, the simplest first. Leaving switches
/// out cannot find one that needs them in other places.
fn search(replay: &mut Replay, best: &Run) -> Result<Option<Run>, String> {
    let (started, mut added) = (Instant::now(), 0);
    let mut pending = BTreeMap::from([((0, 0, added), Vec::new())]);
    for _ in 0..MAX_SEARCH_RUNS {
        let Some(((forced, ..), departures)) =
            pending.pop_first().filter(|((forced, ..), _)| *forced < best.forced_switches())
        else {
            break;
        };
        let run = replay(departures.clone(), Detail::Alternatives)?;
        if run.fails_like(best) {
            return Ok(Some(run));
        }
        if started.elapsed() > PATIENCE {
            break;
        }
        for alternative in &run.summary.alternatives[run.summary.passed_alternatives..] {
            added += 1;
            let longer = [&departures[..], &[alternative.departure]].concat();
            pending.insert((forced + usize::from(alternative.is_forced), longer.len(), added), longer);
        }
        while pending.len() > MAX_SEARCH_RUNS {
            pending.pop_last();
        }
    }
    Ok(None)
}

//! Cutting a failing schedule down to the fewest forced switches.

use super::recorder::Switch;
use super::runner::{Detail, Run, Runner};
use super::token::Token;
use rutile_vm::sched::simulation::{Departure, Strategy};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// Leaving switches out gives up after this long, with the best that it has. So does looking for other places for them.
pub const PATIENCE: Duration = Duration::from_secs(10);
const MAX_SEARCH_RUNS: usize = 3000;
/// Threads that often wait or pass can be ordered in ever so many ways with no forced switch.
const MAX_FREE_RUNS: usize = 100;

struct Shrinker<'a, 'b> {
    runner: &'a mut Runner<'b>,
    token: &'a Token,
    on_run: &'a mut dyn FnMut(),
    deadline: Instant,
    best: Run,
}

pub fn shrink(runner: &mut Runner, token: &Token, found: Run, on_run: &mut dyn FnMut()) -> Result<Run, String> {
    let mut shrinker = Shrinker { runner, token, on_run, deadline: Instant::now() + PATIENCE, best: found };
    shrinker.keep_a_prefix()?;
    shrinker.drop_departures()?;
    shrinker.deadline = Instant::now() + PATIENCE;
    while shrinker.ambush()? || shrinker.trade_for_a_free_choice()? {
        shrinker.drop_departures()?;
    }
    for detail in [Detail::AlternativesAfter(shrinker.best.contested_sites()), Detail::Alternatives] {
        if shrinker.search(&detail)? {
            shrinker.drop_departures()?;
        }
    }
    Ok(shrinker.best)
}

impl Shrinker<'_, '_> {
    fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }

    fn run(&mut self, schedule: (Strategy, u64), detail: Detail) -> Result<Option<Run>, String> {
        (self.on_run)();
        if self.has_time() { self.runner.run(self.token, schedule, detail, Some(self.deadline)) } else { Ok(None) }
    }

    /// True if the run has become the best, which takes failing in the same way with at most so many forced switches.
    fn attempt(&mut self, schedule: (Strategy, u64), most_forced: usize) -> Result<bool, String> {
        let run = self.run(schedule, Detail::Outcome)?;
        let better = run.filter(|run| run.fails_like(&self.best) && run.forced_switches() <= most_forced);
        Ok(better.map(|run| self.best = run).is_some())
    }

    fn attempt_departures(&mut self, departures: Vec<Departure>, most_forced: usize) -> Result<bool, String> {
        self.attempt((Strategy::Replay(departures), 0), most_forced)
    }

    /// What comes after the damage is done does not matter, and bisection finds that point in few runs.
    fn keep_a_prefix(&mut self) -> Result<(), String> {
        let (departures, mut too_few) = (self.best.departures(), 0);
        let mut enough = departures.len();
        while too_few + 1 < enough && self.has_time() {
            let middle = too_few.midpoint(enough);
            if self.attempt_departures(departures[..middle].to_vec(), usize::MAX)? {
                enough = middle
            } else {
                too_few = middle
            }
        }
        Ok(())
    }

    /// Leaves out ever smaller runs of departures.
    fn drop_departures(&mut self) -> Result<(), String> {
        let mut width = self.best.switches.len();
        while width > 0 && self.has_time() {
            let (before, mut start) = (self.best.switches.len(), 0);
            while start < self.best.switches.len() && self.has_time() {
                let mut departures = self.best.departures();
                departures.drain(start..(start + width).min(departures.len()));
                if !self.attempt_departures(departures, usize::MAX)? {
                    start += width;
                }
            }
            if width > 1 || self.best.switches.len() == before {
                width /= 2;
            }
        }
        Ok(())
    }

    /// A random walk may need many switches to do what one does in the right place.
    fn ambush(&mut self) -> Result<bool, String> {
        const TRIES: u64 = 4;
        let (forced, sites) = (self.best.forced_switches(), self.best.summary.findings.contested.clone());
        for seed in (0..TRIES).filter(|_| forced > 2) {
            for &(site, runs) in &sites {
                let targets = vec![(site, (seed as u32 / 2 + 1).min(runs))];
                if self.attempt((Strategy::Ambush { targets, stalls: false }, seed), forced - 1)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// A forced switch often does no more than settle which thread goes first, as a free choice could.
    fn trade_for_a_free_choice(&mut self) -> Result<bool, String> {
        for index in 0..self.best.switches.len() {
            if !self.best.switches[index].is_forced {
                continue;
            }
            let mut others = self.best.departures();
            others.remove(index);
            let Some(run) = self.run((Strategy::Replay(others.clone()), 0), Detail::Alternatives)? else { break };
            for Switch { departure, .. } in
                run.summary.alternatives.into_iter().filter(|switch| !switch.is_forced).take(MAX_FREE_RUNS)
            {
                if self.attempt_departures([&others[..], &[departure]].concat(), self.best.forced_switches() - 1)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Tries every schedule with fewer forced switches than the best, the simplest first. Leaving switches
    /// out cannot find one that needs them in other places.
    fn search(&mut self, detail: &Detail) -> Result<bool, String> {
        let (mut pending, mut added) = (BTreeMap::from([((0, 0, 0), Vec::new())]), 0);
        for count in 0..MAX_SEARCH_RUNS {
            if count == MAX_FREE_RUNS {
                pending.retain(|&(forced, ..), _| forced > 0);
            }
            let next = pending.pop_first().filter(|((forced, ..), _)| *forced < self.best.forced_switches());
            let Some(((forced, ..), departures)) = next else { break };
            let Some(run) = self.run((Strategy::Replay(departures.clone()), 0), detail.clone())? else { break };
            if run.fails_like(&self.best) {
                self.best = run;
                return Ok(true);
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
        Ok(false)
    }
}

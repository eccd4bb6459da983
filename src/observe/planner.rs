//! Which schedules to try, given what the earlier ones have shown.

use super::runner::Run;
use fastrand::Rng;
use rutile_vm::sched::simulation::{Site, Strategy};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// It learns between batches only, so that a seed gives the same schedules on any number of cores.
const MAX_BATCH: u64 = 256;

#[derive(Default)]
pub struct Planner {
    pub runs: u64,
    decisions: u64,
    pub threads: u32,
    shared_accesses: u64,
    /// With the most times that each has run.
    contested: BTreeMap<Site, u32>,
    ambushed: BTreeSet<Site>,
    pub unexplored_wait: Duration,
    /// The test does, so its later runs had no stalls.
    pub counts_on_timing: bool,
}

impl Planner {
    pub fn learn(&mut self, run: &Run) {
        let findings = &run.summary.findings;
        self.runs += 1;
        self.decisions += run.summary.decisions;
        self.threads = self.threads.max(findings.threads);
        self.shared_accesses = self.shared_accesses.max(findings.shared_accesses);
        for &(site, count) in &findings.contested {
            self.contested.entry(site).and_modify(|most| *most = count.max(*most)).or_insert(count);
        }
        self.ambushed.extend(&findings.ambushed);
        self.unexplored_wait = self.unexplored_wait.max(findings.unexplored_wait);
    }

    /// Far more than any passing run has needed, and few enough that such a failure can be shrunk.
    pub fn max_retries(&self, max_steps: u64) -> u64 {
        if self.runs == 0 { u64::MAX } else { (100 * self.shared_accesses).max(max_steps / 500).max(1000) }
    }

    /// The next batch. Each schedule has a seed for its own choices.
    pub fn plan(&self, random: &mut Rng) -> Vec<(Strategy, u64)> {
        let mut sites: Vec<_> = self.contested.iter().map(|(&site, &count)| (site, count)).collect();
        random.shuffle(&mut sites);
        sites.sort_by_key(|(site, _)| self.ambushed.contains(site));
        let numbers = self.runs..self.runs + (2 * self.runs).clamp(1, MAX_BATCH);
        numbers.map(|number| (self.strategy(number, &mut sites, random), random.u64(..))).collect()
    }

    /// The first run takes the plain order. Half of the rest stop a thread just after it has touched what another uses.
    /// Then come priorities, which find a bug of few switches with a known probability, and random walks, which find
    /// those that need many.
    fn strategy(&self, number: u64, sites: &mut [(Site, u32)], random: &mut Rng) -> Strategy {
        let length = (self.decisions / self.runs.max(1)).max(1);
        let round = if sites.is_empty() { number } else { number / 2 } as usize;
        match round % 2 {
            _ if number == 0 => Strategy::Replay(Vec::new()),
            _ if number % 2 == 1 && !sites.is_empty() => ambush(sites, [1, 1, 2, 1, 3][round % 5], random),
            1 => Strategy::Priorities { changes: [1, 2, 0, 3, 2][round / 2 % 5], length },
            _ => Strategy::Walk(([2.0, 4.0, 10.0, 100.0][round / 2 % 4] / length as f64).min(0.5)),
        }
    }

    /// What the runs have covered, and what they have not.
    pub fn coverage(&self) -> Vec<String> {
        let (places, tried) = (self.contested.len(), self.ambushed.len());
        let plural = if places == 1 { "" } else { "s" };
        let mut lines = vec![match (self.threads, places) {
            (..=1, _) => "no thread was started".to_owned(),
            (threads, 0) => {
                format!("{threads} threads ran, and none touched a variable or object that another changed")
            }
            (threads, _) => format!(
                "{threads} threads shared data at {places} place{plural}, and were stopped after {tried} of them"
            ),
        }];
        if !self.unexplored_wait.is_zero() {
            let seconds = (self.unexplored_wait.as_secs_f64() * 100.0).ceil() / 100.0;
            lines.push(format!(
                "timeouts and sleeps of up to {seconds} s went unexplored; --stall={seconds} lets them end anywhere"
            ));
        }
        lines
    }
}

/// Every site gets its turn, however seldom it runs, and its first few runs get most of that.
fn ambush(sites: &mut [(Site, u32)], count: usize, random: &mut Rng) -> Strategy {
    let targets = (0..count).map(|index| {
        let (site, runs) = sites[if index == 0 { 0 } else { random.usize(..sites.len()) }];
        let most = runs.min([1, 3, u32::MAX][random.usize(..3)]);
        (site, random.u32(1..=most))
    });
    let targets = targets.collect();
    sites.rotate_left(1);
    Strategy::Ambush { targets, stalls: random.bool() }
}

//! Who goes next. A run is recorded as its departures from a fixed, fair order, which is all that a
//! replay needs and all that there is to shrink.

use fastrand::Rng;
use hashbrown::HashMap;

/// A thread, numbered in order of creation across all heaps.
pub type Actor = u32;

/// Stands for letting time pass until the next timer, as when the machine stalls.
pub const CLOCK: Actor = 0;

/// At this actor's `step`, `next` went instead of the one whose turn it was.
#[derive(Clone, Copy, PartialEq, Eq, Debug, serde::Serialize, serde::Deserialize)]
pub struct Departure {
    pub actor: Actor,
    pub step: u64,
    pub next: Actor,
}

#[derive(Clone, Debug)]
pub enum Strategy {
    Replay(Vec<Departure>),
    /// At each point, preempts with this probability.
    Walk(f64),
    /// Probabilistic concurrency testing: random priorities, of which one drops at each of `changes`
    /// random points among the first `length`.
    Priorities {
        changes: usize,
        length: u64,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaving {
    /// It waits, or has ended.
    Blocked,
    /// It could go on, so to run another is a preemption.
    Preemptible,
    /// `Thread.pass`, or its slice has run out.
    Yielding,
}

pub struct Point {
    pub actor: Actor,
    pub step: u64,
    pub leaving: Leaving,
}

pub struct Chooser {
    strategy: Strategy,
    random: Rng,
    departures: HashMap<(Actor, u64), Actor>,
    priorities: HashMap<Actor, i64>,
    change_points: Vec<u64>,
    pub decisions: u64,
}

impl Chooser {
    pub fn new(strategy: Strategy, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let (mut departures, mut change_points) = (HashMap::new(), Vec::new());
        match &strategy {
            Strategy::Replay(list) => departures.extend(list.iter().map(|one| ((one.actor, one.step), one.next))),
            &Strategy::Priorities { changes, length } => {
                change_points.extend((0..changes).map(|_| random.u64(1..=length.max(1))))
            }
            Strategy::Walk(_) => {}
        }
        Self { strategy, random, departures, priorities: HashMap::new(), change_points, decisions: 0 }
    }

    /// `candidates` starts with the one whose turn it is, and ends with `CLOCK` if time may jump.
    pub fn choose(&mut self, point: &Point, candidates: &[Actor]) -> Actor {
        self.decisions += 1;
        match self.strategy {
            Strategy::Replay(_) => self
                .departures
                .get(&(point.actor, point.step))
                .copied()
                .filter(|next| candidates.contains(next))
                .unwrap_or(candidates[0]),
            Strategy::Walk(chance) if point.leaving == Leaving::Preemptible => {
                if self.random.f64() < chance {
                    candidates[self.random.usize(1..candidates.len())]
                } else {
                    candidates[0]
                }
            }
            Strategy::Walk(_) => candidates[self.random.usize(..candidates.len())],
            Strategy::Priorities { .. } => self.choose_by_priority(point, candidates),
        }
    }

    fn choose_by_priority(&mut self, point: &Point, candidates: &[Actor]) -> Actor {
        let is_change_point = self.change_points.contains(&self.decisions);
        if is_change_point && candidates.contains(&CLOCK) && (candidates.len() == 2 || self.random.bool()) {
            return CLOCK;
        }
        // A thread that yields drops too, or one that spins on a flag would shut out the one that sets it.
        if is_change_point || point.leaving == Leaving::Yielding {
            self.priorities.insert(point.actor, -(self.decisions as i64));
        }
        let threads = candidates.iter().copied().filter(|&actor| actor != CLOCK);
        threads
            .max_by_key(|&actor| *self.priorities.entry(actor).or_insert_with(|| self.random.i64(1..)))
            .unwrap_or(CLOCK)
    }
}

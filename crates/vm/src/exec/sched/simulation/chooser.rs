//! Who goes next. A run is recorded as its departures from a fixed, fair order, which is all that a
//! replay needs and all that there is to shrink.

use fastrand::Rng;
use hashbrown::HashMap;

/// A thread, numbered in order of creation across all heaps.
pub type Actor = u32;

/// Stands for letting time pass until the next timer, as when the machine stalls.
pub const CLOCK: Actor = 0;

/// Stands for an instruction, in the same way in every process. Now and then two share a number.
pub type Site = u16;

/// At this actor's `step`, `next` went instead of the one whose turn it was. A step is the nth visit to a site, so it
/// keeps its meaning when the thread has done more or less elsewhere.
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
    /// Random priorities with no needless preemption. A thread's drops when it has made one of these accesses: the nth at a site.
    Ambush {
        targets: Vec<(Site, u32)>,
        /// Whether time passes, if it may, before such a thread goes on.
        stalls: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaving {
    /// It waits, or has ended.
    Blocked,
    /// It could go on, so to run another is a preemption.
    Preemptible,
    /// Its slice has run out.
    Yielding,
    /// `Thread.pass`.
    Passing,
}

pub struct Point {
    pub actor: Actor,
    pub step: u64,
    pub leaving: Leaving,
    /// It has just made an access that an `Ambush` waits for.
    pub is_ambushed: bool,
}

pub struct Chooser {
    strategy: Strategy,
    random: Rng,
    departures: HashMap<(Actor, u64), Actor>,
    priorities: HashMap<Actor, i64>,
    change_points: Vec<u64>,
    held: Vec<Actor>,
    patience: u32,
    decisions: u64,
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
            Strategy::Walk(_) | Strategy::Ambush { .. } => {}
        }
        Self {
            strategy,
            random,
            departures,
            priorities: HashMap::new(),
            change_points,
            held: Vec::new(),
            patience: 0,
            decisions: 0,
        }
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
            Strategy::Ambush { stalls, .. } => self.choose_in_ambush(point, candidates, stalls),
        }
    }

    /// An ambushed thread is held while any other can run, unless those only seem to wait for it.
    fn choose_in_ambush(&mut self, point: &Point, candidates: &[Actor], stalls: bool) -> Actor {
        const PATIENCE: u32 = 200;
        if point.is_ambushed {
            self.held.push(point.actor);
            self.patience = PATIENCE;
        }
        self.patience = self.patience.saturating_sub(match point.leaving {
            Leaving::Passing => 1,
            Leaving::Yielding => PATIENCE / 10,
            Leaving::Blocked | Leaving::Preemptible => 0,
        });
        let has_dropped = point.is_ambushed || self.priorities.get(&point.actor).is_some_and(|&priority| priority < 0);
        if point.leaving == Leaving::Preemptible && !has_dropped && candidates[0] == point.actor {
            return point.actor;
        }
        let is_free = |actor: &Actor| *actor != CLOCK && (self.patience == 0 || !self.held.contains(actor));
        let free: Vec<_> = candidates.iter().copied().filter(is_free).collect();
        let next = self.choose_by_priority(point, if free.is_empty() { candidates } else { &free });
        if free.is_empty() && stalls && candidates.contains(&CLOCK) {
            return CLOCK;
        }
        self.held.retain(|&actor| actor != next);
        next
    }

    fn choose_by_priority(&mut self, point: &Point, candidates: &[Actor]) -> Actor {
        let is_change_point = self.change_points.contains(&self.decisions);
        if is_change_point && candidates.contains(&CLOCK) && (candidates.len() == 2 || self.random.bool()) {
            return CLOCK;
        }
        // A thread that yields drops too, or one that spins on a flag would shut out the one that sets it.
        if is_change_point || point.is_ambushed || matches!(point.leaving, Leaving::Yielding | Leaving::Passing) {
            self.priorities.insert(point.actor, -(self.decisions as i64));
        }
        let threads = candidates.iter().copied().filter(|&actor| actor != CLOCK);
        threads
            .max_by_key(|&actor| *self.priorities.entry(actor).or_insert_with(|| self.random.i64(1..)))
            .unwrap_or(CLOCK)
    }
}

//! Which instructions touch what another thread touches too. That steers later schedules, and decides no failure.

use super::{Actor, Plan, Site, Strategy, TimerId};
use hashbrown::{HashMap, HashSet};
use std::time::Duration;

/// Past this many, those that are known are forgotten.
const MAX_LOCATIONS: usize = 1 << 18;

/// An object's address, and which of its variables, or 0 for its contents.
pub type Location = (u64, u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Read,
    Write,
    /// A call on a lock, a queue or the like.
    Operate,
}

impl Usage {
    pub fn conflicts_with(self, other: Self) -> bool {
        self != Self::Read || other != Self::Read
    }
}

/// What a run has shown of the program, apart from its outcome.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Findings {
    pub threads: u32,
    pub shared_accesses: u64,
    /// In order, each with how often it ran.
    pub contested: Vec<(Site, u32)>,
    /// The targets of an `Ambush` after which another thread could go first.
    pub ambushed: Vec<Site>,
    /// The longest wait for a timer that the run was not allowed to stall for.
    pub unexplored_wait: Duration,
    pub stalled_for: Vec<TimerId>,
}

#[derive(Clone, Copy)]
struct Access {
    actor: Actor,
    site: Site,
    /// The youngest thread at the time.
    newest: Actor,
}

#[derive(Default)]
struct History {
    write: Option<Access>,
    /// The last of each site, since any of them may be the check before an act.
    reads: Vec<Access>,
}

#[derive(Default)]
pub(super) struct Contention {
    histories: HashMap<Location, History>,
    /// How many collections there had been when a heap last made an access. Any may have freed an address.
    collections: HashMap<u64, u64>,
    parents: HashMap<Actor, Actor>,
    newest: Actor,
    runs_by_site: HashMap<Site, u32>,
    contested: HashSet<Site>,
    recorded: HashSet<Site>,
    last_recorded: Option<Actor>,
    targets: Vec<(Site, u32)>,
    armed: Option<(Actor, Site)>,
    ambushed: Vec<Site>,
    unexplored_wait: Duration,
    pub stalled_for: Vec<TimerId>,
    /// Reads of what another thread wrote, since anything was last written.
    pub polls: u64,
    /// Accesses at contested sites.
    pub shared_accesses: u64,
}

impl Contention {
    pub fn new(main: Actor, plan: &Plan) -> Self {
        let targets = if let Strategy::Ambush { targets, .. } = &plan.strategy { targets.clone() } else { Vec::new() };
        Self { newest: main, targets, recorded: plan.recorded_sites.iter().copied().collect(), ..Self::default() }
    }

    /// `actor` has become runnable while `running` ran, perhaps for the first time.
    pub fn meet(&mut self, actor: Actor, running: Actor) {
        if actor > self.newest {
            self.newest = actor;
            self.parents.insert(actor, running);
        }
    }

    pub fn has_several_threads(&self) -> bool {
        !self.parents.is_empty()
    }

    pub fn note_collections(&mut self, heap: u64, count: u64) {
        if self.collections.insert(heap, count).is_some_and(|before| before != count) {
            self.histories.clear();
        }
    }

    /// True if it is to go on record.
    pub fn note_access(&mut self, actor: Actor, site: Site, location: Location, usage: Usage) -> bool {
        let runs = self.runs_by_site.entry(site).or_default();
        *runs = runs.saturating_add(1);
        if self.targets.contains(&(site, *runs)) {
            self.armed = Some((actor, site));
        }
        if self.histories.len() >= MAX_LOCATIONS {
            self.histories.clear();
        }
        let (history, parent) = (self.histories.entry(location).or_default(), self.parents.get(&actor));
        // What a thread did before it started this one cannot race with it.
        let is_rival =
            |other: &&Access| other.actor != actor && (other.newest >= actor || parent != Some(&other.actor));
        let reads = if usage == Usage::Read { &[] } else { &history.reads[..] };
        let mut is_contested = false;
        for rival in history.write.iter().chain(reads).filter(is_rival) {
            self.contested.extend([site, rival.site]);
            is_contested = true;
        }
        self.shared_accesses += u64::from(self.contested.contains(&site));
        let access = Access { actor, site, newest: self.newest };
        if usage == Usage::Read {
            history.reads.retain(|read| read.site != site);
            history.reads.push(access);
            self.polls += u64::from(is_contested);
        } else {
            (history.write, self.polls) = (Some(access), 0);
        }
        let is_recorded = self.recorded.contains(&site);
        self.last_recorded = if is_recorded { Some(actor) } else { self.last_recorded };
        is_recorded
    }

    /// Whether this thread has made an access at a recorded site since the last decision.
    pub fn take_recorded(&mut self, actor: Actor) -> bool {
        self.last_recorded.take() == Some(actor)
    }

    /// Whether this thread has made a targeted access since the last decision.
    pub fn spring_ambush(&mut self, actor: Actor) -> bool {
        let armed = self.armed.take().filter(|&(own, _)| own == actor);
        self.ambushed.extend(armed.map(|(_, site)| site));
        armed.is_some()
    }

    pub fn note_unexplored_wait(&mut self, wait: Duration) {
        self.unexplored_wait = self.unexplored_wait.max(wait);
    }

    pub fn findings(&self) -> Findings {
        let mut contested: Vec<_> = self.contested.iter().map(|site| (*site, self.runs_by_site[site])).collect();
        contested.sort_unstable();
        let (threads, ambushed) = (self.parents.len() as u32 + 1, self.ambushed.clone());
        Findings {
            threads,
            shared_accesses: self.shared_accesses,
            contested,
            ambushed,
            unexplored_wait: self.unexplored_wait,
            stalled_for: self.stalled_for.clone(),
        }
    }
}

//! Names for timers, so that those that one run has stalled for can come due in another as soon as they are set.

use super::{Actor, Site};
use crate::os::Moment;
use hashbrown::HashMap;
use std::collections::BTreeMap;

/// The nth timer that a thread set at a site.
pub type TimerId = (Actor, Site, u32);

#[derive(Default)]
pub(super) struct Timers {
    counts: HashMap<(Actor, Site), u32>,
    pending: BTreeMap<Moment, TimerId>,
    hasty: Vec<TimerId>,
    /// The deadline of a hasty timer that has just been set.
    pub overdue: Option<Moment>,
    /// Time has jumped to such a deadline, and the threads that this wakes go first.
    pub is_hurrying: bool,
}

impl Timers {
    pub fn new(hasty: Vec<TimerId>) -> Self {
        Self { hasty, ..Self::default() }
    }

    pub fn add(&mut self, actor: Actor, site: Site, deadline: Moment, now: Moment) {
        while let Some(past) = self.pending.first_entry().filter(|first| *first.key() < now) {
            past.remove();
        }
        let count = self.counts.entry((actor, site)).or_default();
        *count = count.saturating_add(1);
        let id = (actor, site, *count);
        self.pending.insert(deadline, id);
        if self.hasty.contains(&id) {
            self.overdue = Some(deadline);
        }
    }

    pub fn due_at(&self, moment: Moment) -> Option<TimerId> {
        self.pending.get(&moment).copied()
    }
}

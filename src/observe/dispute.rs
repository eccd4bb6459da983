//! What threads fought over: the accesses that a switch put in the wrong order.

use rutile_vm::observe::{Event, Happening, Touch};
use rutile_vm::sched::simulation::{Location, Usage};
use std::collections::HashMap;

/// How many of a thread's own accesses, on each side of its pause, are looked at.
const REACH: usize = 16;

pub fn touch_of(event: &Event) -> Option<&Touch> {
    if let Happening::Touched(touch) = &event.happening { Some(touch) } else { None }
}

/// The accesses to one location while the thread of `events[pause]` stood still, with its own nearest on each side.
pub fn around(events: &[Event], pause: usize) -> Vec<usize> {
    let thread = events[pause].thread;
    let is_own = |index: &usize| events[*index].thread == thread;
    let touch = |index: usize| Some((index, touch_of(&events[index])?));
    let resumed = (pause + 1..events.len()).find(is_own).unwrap_or(events.len());
    let before: Vec<_> = (0..pause).rev().filter(is_own).filter_map(touch).take(REACH).collect();
    let after: Vec<_> = (resumed..events.len()).filter(is_own).filter_map(touch).take(REACH).collect();
    let mut meanwhile = HashMap::<Location, Vec<_>>::new();
    for (index, touch) in (pause + 1..resumed).filter_map(touch) {
        meanwhile.entry(touch.location).or_default().push((index, touch.usage));
    }
    let disputes = before.iter().chain(&after).filter_map(|(_, own)| {
        let others = meanwhile.get(&own.location)?;
        let change = others.iter().find(|(_, usage)| *usage != Usage::Read);
        let is_rival = |touch: &Touch| {
            touch.location == own.location
                && touch.usage.conflicts_with(change.map_or(Usage::Read, |&(_, usage)| usage))
        };
        let sides = [&before, &after].map(|side| side.iter().enumerate().find(|(_, (_, touch))| is_rival(touch)));
        // The nearer to the pause on both sides, the likelier. Every thread uses a lock, so one says less.
        let distance: usize = sides.iter().map(|side| side.map_or(REACH, |(distance, _)| distance)).sum();
        let doubt = distance + if own.usage == Usage::Operate { REACH } else { 0 };
        let mut indices: Vec<_> = sides.iter().flatten().map(|(_, (index, _))| *index).collect();
        indices.first()?;
        indices.extend(others.first().into_iter().chain(change).map(|&(index, _)| index));
        Some((doubt, indices))
    });
    disputes.min_by_key(|(doubt, _)| *doubt).map(|(_, indices)| indices).unwrap_or_default()
}

/// For a run with no forced switch: the last time that a thread used a variable that another had just used.
pub fn last(events: &[Event]) -> Vec<usize> {
    let (mut latest, mut found) = (HashMap::new(), Vec::new());
    let touches = events.iter().enumerate().filter_map(|(index, event)| Some((index, touch_of(event)?)));
    for (index, touch) in touches.filter(|(_, touch)| touch.usage != Usage::Operate) {
        if let Some((earlier, usage)) = latest.insert(touch.location, (index, touch.usage))
            && events[earlier].thread != events[index].thread
            && touch.usage.conflicts_with(usage)
        {
            found = vec![earlier, index];
        }
    }
    found
}

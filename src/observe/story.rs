//! The record of a failing run, told as who ran up to where.

use super::sources::Sources;
use rutile_vm::observe::{Event, Happening, Pause};
use std::collections::HashMap;

/// A long story keeps this many steps at its ends and on each side of a forced switch.
const CONTEXT: usize = 6;

struct Step {
    text: String,
    is_forced: bool,
}

pub fn tell(events: &[Event], main_source: &[u8]) -> String {
    let mut sources = Sources::new(main_source);
    let titles: HashMap<_, _> = events
        .iter()
        .filter_map(
            |event| if let Happening::Named(title) = &event.happening { Some((event.thread, title)) } else { None },
        )
        .collect();
    let mut steps = Vec::new();
    for (index, event) in events.iter().enumerate() {
        let title =
            titles.get(&event.thread).map_or_else(|| format!("thread {}", event.thread), |title| (*title).clone());
        let goes_on = || {
            events[index + 1..]
                .iter()
                .find(|later| matches!(later.happening, Happening::Ran(_)))
                .is_none_or(|next| next.thread == event.thread)
        };
        let is_stalled = || events.get(index + 1).is_some_and(|next| matches!(next.happening, Happening::Stalled(_)));
        let (text, is_forced) = match &event.happening {
            Happening::Ran(Pause::Preempted | Pause::Yielded) if is_stalled() => (format!("{title} runs to"), false),
            Happening::Ran(Pause::Preempted | Pause::Yielded) if goes_on() => continue,
            Happening::Ran(Pause::Preempted) => (format!("{title} is preempted at"), true),
            Happening::Ran(Pause::Yielded) => (format!("{title} gives way at"), false),
            Happening::Ran(Pause::Waits(what)) => (format!("{title} waits for {what} at"), false),
            Happening::Ran(Pause::Ended) => (format!("{title} runs to its end at"), false),
            Happening::Note(note) if event.thread == 0 => (note.clone(), false),
            Happening::Note(note) => (format!("{title} {note} at"), false),
            Happening::Stalled(stall) => (format!("the machine stalls for {stall:.1?}, and a timer comes due"), true),
            Happening::Named(_) | Happening::Collected { .. } => continue,
        };
        let text = match sources.describe(&event.place) {
            (place, _) if place.is_empty() => text.trim_end_matches(" at").to_owned(),
            (place, line) => format!("{text} {place}\n        {line}"),
        };
        steps.push(Step { text, is_forced });
    }
    abridge(&steps)
}

fn abridge(steps: &[Step]) -> String {
    let (mut story, mut skipped) = (String::new(), 0);
    for (index, step) in steps.iter().enumerate() {
        let nearby = &steps[index.saturating_sub(CONTEXT)..(index + CONTEXT + 1).min(steps.len())];
        if nearby.len() > 2 * CONTEXT && !nearby.iter().any(|step| step.is_forced) {
            skipped += 1;
            continue;
        }
        if skipped > 0 {
            story += &format!("    ({} more steps)\n", std::mem::take(&mut skipped));
        }
        story += &format!("{} {}\n", if step.is_forced { " =>" } else { "   " }, step.text.trim_end());
    }
    story
}

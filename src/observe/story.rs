//! The record of a failing run, told as who ran up to where, with all but the steps that matter folded.

use super::dispute;
use super::sources::Sources;
use rutile_vm::observe::{Event, Happening, Pause};
use rutile_vm::sched::simulation::{Actor, Site, Usage};
use std::collections::{BTreeSet, HashMap};

/// With its heading and the replay command, a report then has at most 40 lines.
const MAX_LINES: usize = 32;
/// How many steps are shown only for being near one that matters.
const CONTEXT: usize = 8;
/// How many switches have their variable looked for.
const MAX_DISPUTES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Forced,
    Disputed,
    Interrupt,
    Other,
}

struct Step {
    event: usize,
    rank: Rank,
}

#[derive(Default)]
pub struct Story {
    /// Each with the index of its event, unless it stands for many.
    pub passages: Vec<(Option<usize>, String)>,
    /// Of the accesses that it quotes.
    pub sites: BTreeSet<Site>,
}

impl Story {
    pub fn text(&self) -> String {
        self.passages.iter().map(|(_, text)| format!("{text}\n")).collect()
    }
}

pub fn tell(events: &[Event], main_source: &[u8]) -> Story {
    let mut steps = steps(events);
    let forced = steps.iter().filter(|step| step.rank == Rank::Forced).take(MAX_DISPUTES);
    let pause =
        |step: &Step| events[..=step.event].iter().rposition(|event| matches!(event.happening, Happening::Ran(_)));
    let mut disputed: BTreeSet<_> = forced.filter_map(pause).flat_map(|pause| dispute::around(events, pause)).collect();
    if steps.iter().all(|step| step.rank != Rank::Forced) {
        disputed.extend(dispute::last(events));
    }
    steps.extend(disputed.iter().map(|&event| Step { event, rank: Rank::Disputed }));
    steps.sort_by_key(|step| step.event);

    let titles = events.iter().filter_map(|event| match &event.happening {
        Happening::Named(title) => Some((event.thread, title.as_str())),
        _ => None,
    });
    let mut teller = Teller { events, steps: &steps, titles: titles.collect(), sources: Sources::new(main_source) };
    let (mut shown, mut story) = (BTreeSet::new(), Story::default());
    for candidate in by_importance(&steps).into_iter().take(MAX_LINES) {
        shown.insert(candidate);
        let longer = teller.tell(&shown);
        if longer.text().lines().count() > MAX_LINES {
            break;
        }
        story = longer;
    }
    story
}

fn steps(events: &[Event]) -> Vec<Step> {
    let (mut steps, mut next_to_run, mut is_stall_next) = (Vec::new(), None, false);
    for (index, event) in events.iter().enumerate().rev() {
        let goes_on = next_to_run.is_none_or(|next| next == event.thread);
        let rank = match &event.happening {
            Happening::Ran(Pause::Preempted | Pause::Yielded) if is_stall_next => Some(Rank::Interrupt),
            Happening::Ran(Pause::Preempted | Pause::Yielded) if goes_on => None,
            Happening::Ran(Pause::Preempted) | Happening::Stalled(_) => Some(Rank::Forced),
            Happening::Note(_) => Some(Rank::Interrupt),
            Happening::Message { .. } => Some(Rank::Other),
            Happening::Ran(_) => Some(Rank::Other),
            _ => None,
        };
        steps.extend(rank.map(|rank| Step { event: index, rank }));
        is_stall_next = matches!(event.happening, Happening::Stalled(_));
        if let Happening::Ran(_) = event.happening {
            next_to_run = Some(event.thread);
        }
    }
    steps.reverse();
    steps
}

/// By rank, and then by how near each is to a forced switch or to the end.
fn by_importance(steps: &[Step]) -> Vec<usize> {
    let forced = (0..steps.len()).filter(|&index| steps[index].rank == Rank::Forced);
    let landmarks: Vec<_> = forced.take(MAX_LINES).chain(steps.len().checked_sub(1)).collect();
    let mut order: Vec<_> = (0..steps.len()).collect();
    order.sort_by_cached_key(|&index| (steps[index].rank, landmarks.iter().map(|mark| mark.abs_diff(index)).min()));
    order.truncate(steps.iter().filter(|step| step.rank != Rank::Other).count() + CONTEXT);
    order
}

struct Teller<'a> {
    events: &'a [Event],
    steps: &'a [Step],
    titles: HashMap<Actor, &'a str>,
    sources: Sources<'a>,
}

impl Teller<'_> {
    fn tell(&mut self, shown: &BTreeSet<usize>) -> Story {
        let (mut passages, mut next, mut quoted, mut names) = (Vec::new(), 0, String::new(), Vec::new());
        for &index in shown.iter().chain([&self.steps.len()]) {
            if index > next {
                passages.push((
                    None,
                    format!("    ({} more step{})", index - next, if index - next == 1 { "" } else { "s" }),
                ));
            }
            next = index + 1;
            let Some(step) = self.steps.get(index) else { break };
            let event = &self.events[step.event];
            let mut text = format!("{} {}", if step.rank == Rank::Forced { " =>" } else { "   " }, self.describe(step));
            let (place, line) = self.sources.describe(&event.place);
            if place.is_empty() {
                text.truncate(text.trim_end_matches(" at").len());
            } else {
                text += &format!(" {place}");
                if !line.is_empty() && (place != quoted || step.rank == Rank::Forced) {
                    text += &format!("\n        {line}");
                }
                quoted = place;
            }
            passages.push((Some(step.event), text));
            match &event.happening {
                Happening::Touched(touch) if !names.contains(&&*touch.name) => names.push(&*touch.name),
                _ => {}
            }
        }
        if !names.is_empty() {
            passages.push((None, format!("\nThe threads race for {}.", names.join(" and "))));
        }
        let touches = passages.iter().filter_map(|&(event, _)| dispute::touch_of(&self.events[event?]));
        Story { sites: touches.map(|touch| touch.site).collect(), passages }
    }

    fn describe(&self, step: &Step) -> String {
        let event = &self.events[step.event];
        let title = self
            .titles
            .get(&event.thread)
            .map_or_else(|| format!("thread {}", event.thread), |&title| title.to_owned());
        match &event.happening {
            Happening::Ran(Pause::Preempted | Pause::Yielded) if step.rank == Rank::Interrupt => {
                format!("{title} runs to")
            }
            Happening::Ran(Pause::Preempted) => format!("{title} is preempted at"),
            Happening::Ran(Pause::Yielded) => format!("{title} gives way at"),
            Happening::Ran(Pause::Waits(what)) => format!("{title} waits for {what} at"),
            Happening::Ran(Pause::Ended) => format!("{title} runs to its end at"),
            Happening::Note(note) if event.thread == 0 => note.clone(),
            Happening::Note(note) => format!("{title} {note} at"),
            Happening::Message { is_sent: true, .. } => format!("{title} sends a message at"),
            Happening::Message { .. } => format!("{title} receives a message at"),
            Happening::Stalled(stall) => format!("the machine stalls for {stall:.1?}, and a timer comes due"),
            Happening::Touched(touch) => match touch.usage {
                Usage::Read => format!("{title} reads {} at", touch.name),
                Usage::Write => format!("{title} changes {} at", touch.name),
                Usage::Operate => format!("{title} uses {} at", touch.name),
            },
            _ => unreachable!("no other event is a step"),
        }
    }
}

//! The record of a run as a lane for each thread, with arrows between them. Times are in microseconds.

use super::sources::Sources;
use rutile_vm::Moment;
use rutile_vm::observe::{Event, Happening, Origin, Pause, Place};
use rutile_vm::sched::simulation::Actor;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Wait,
    Ready,
    Run,
    Gc,
    Note,
}

/// The index of its name, its start, its length and the index of its place.
#[derive(Clone, Copy, Serialize)]
pub struct Entry(pub Layer, pub usize, pub f64, pub f64, pub usize);

/// A time and a thread.
type Spot = (f64, Actor);

#[derive(Serialize)]
pub struct Arrow(pub &'static str, pub Spot, pub Spot);

#[derive(Serialize)]
pub struct Lane {
    pub heap: u64,
    pub title: String,
    pub entries: Vec<Entry>,
}

/// Names and places are listed once, which keeps the page of a long run small.
#[derive(Default, Serialize)]
pub struct Timeline {
    pub heaps: BTreeMap<u64, String>,
    pub lanes: BTreeMap<Actor, Lane>,
    pub arrows: Vec<Arrow>,
    pub names: Vec<String>,
    /// `file:line`, and that line's text.
    pub places: Vec<(String, String)>,
    #[serde(skip)]
    origin: i64,
}

struct Builder<'a> {
    timeline: Timeline,
    sources: Sources<'a>,
    names: HashMap<String, usize>,
    places: HashMap<Option<(*const (), i32)>, usize>,
    /// What each thread that is not running has been doing since it stopped, and who has woken it.
    pauses: HashMap<Actor, Entry>,
    wakers: HashMap<Actor, Spot>,
    channels: HashMap<*const (), usize>,
}

impl Timeline {
    pub fn new(events: &[Event], sources: Sources) -> Self {
        let origin = events.iter().map(|event| event.start.as_nanos()).min().unwrap_or(0);
        let (names, places, pauses, wakers, channels) = Default::default();
        let mut builder =
            Builder { timeline: Self { origin, ..Self::default() }, sources, names, places, pauses, wakers, channels };
        events.iter().for_each(|event| builder.add(event));
        let Builder { mut timeline, pauses, .. } = builder;
        let last = events.iter().map(|event| timeline.micros(event.end)).fold(0.0, f64::max);
        pauses.into_iter().for_each(|(thread, pause)| timeline.end_pause(thread, pause, last));
        timeline
    }

    pub fn micros(&self, moment: Moment) -> f64 {
        (moment.as_nanos() - self.origin) as f64 / 1e3
    }

    fn push(&mut self, thread: Actor, Entry(layer, name, start, length, place): Entry) {
        let entry = Entry(layer, name, start, (length * 1e3).round() / 1e3, place);
        self.lanes.entry(thread).and_modify(|lane| lane.entries.push(entry));
    }

    fn end_pause(&mut self, thread: Actor, Entry(layer, name, start, _, place): Entry, end: f64) {
        self.push(thread, Entry(layer, name, start, end - start, place));
    }
}

impl Builder<'_> {
    fn add(&mut self, event: &Event) {
        let (heap, thread) = (event.heap, event.thread);
        let (start, end) = (self.timeline.micros(event.start), self.timeline.micros(event.end));
        let numbered =
            |noun: &str, number: u64| if number == 0 { "process".to_owned() } else { format!("{noun} {number}") };
        self.timeline.heaps.entry(heap).or_insert_with(|| numbered("heap", heap));
        let new_lane = || Lane { heap, title: numbered("thread", thread.into()), entries: Vec::new() };
        let lane = self.timeline.lanes.entry(thread).or_insert_with(new_lane);
        let (layer, name) = match &event.happening {
            Happening::Named(title) => return lane.title.clone_from(title),
            Happening::Woke(woken) => return self.wakers.extend([(*woken, (start, thread))]),
            Happening::Touched(_) => return,
            Happening::Collected { is_major } => {
                (Layer::Gc, format!("{} collection", if *is_major { "major" } else { "minor" }))
            }
            Happening::Note(note) => (Layer::Note, note.clone()),
            Happening::Stalled(stall) => (Layer::Note, format!("the machine stalls for {stall:.1?}")),
            Happening::Message { channel, is_sent, origin } => {
                let next = self.channels.len() + 1;
                let number = *self.channels.entry(channel.as_ptr().cast()).or_insert(next);
                let from = origin.map(|Origin(moment, sender)| (self.timeline.micros(moment), sender));
                self.timeline.arrows.extend(from.map(|from| Arrow("message", from, (start, thread))));
                (Layer::Note, format!("{} a message on channel {number}", if *is_sent { "sends" } else { "receives" }))
            }
            Happening::Ran(pause) => {
                self.add_pause(event, pause);
                (Layer::Run, "running".to_owned())
            }
        };
        let entry = Entry(layer, self.name(name), start, end - start, self.place(&event.place));
        self.timeline.push(thread, entry);
    }

    /// Ends the pause before a stretch of running, and starts the one after it.
    fn add_pause(&mut self, event: &Event, pause: &Pause) {
        let (thread, start, end) = (event.thread, self.timeline.micros(event.start), self.timeline.micros(event.end));
        // A simulation stops a thread at every step, if only to choose it again.
        let before = self.pauses.remove(&thread).filter(|pause| pause.0 == Layer::Wait || pause.2 < start);
        before.into_iter().for_each(|pause| self.timeline.end_pause(thread, pause, start));
        self.timeline.arrows.extend(self.wakers.remove(&thread).map(|from| Arrow("wake", from, (start, thread))));
        let (layer, name) = match pause {
            Pause::Waits(what) => (Layer::Wait, format!("waits for {what}")),
            Pause::Preempted => (Layer::Ready, "preempted".to_owned()),
            Pause::Yielded => (Layer::Ready, "gave way".to_owned()),
            Pause::Ended => return,
        };
        let entry = Entry(layer, self.name(name), end, 0.0, self.place(&event.place));
        self.pauses.insert(thread, entry);
    }

    fn name(&mut self, name: String) -> usize {
        *self.names.entry(name).or_insert_with_key(|name| {
            self.timeline.names.push(name.clone());
            self.timeline.names.len() - 1
        })
    }

    fn place(&mut self, place: &Place) -> usize {
        *self.places.entry(place.as_ref().map(|(file, line)| (Arc::as_ptr(file).cast(), *line))).or_insert_with(|| {
            self.timeline.places.push(self.sources.describe(place));
            self.timeline.places.len() - 1
        })
    }
}

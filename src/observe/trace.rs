//! `--trace`: the record of a run in Chrome's trace format, bare or inside a page that draws it.

use super::sources::Sources;
use rutile_vm::Moment;
use rutile_vm::observe::{Event, Happening, Pause};
use rutile_vm::process::process;
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

const PAGE: &str = include_str!("timeline.html");
const PAGE_DATA: &str = "TRACE_GOES_HERE";

pub struct Output {
    path: PathBuf,
    file: File,
    is_page: bool,
    main_source: Vec<u8>,
}

#[derive(Serialize, Default, Clone)]
struct Details {
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    at: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    source: String,
}

/// Times are in microseconds. A heap is a process, and a thread a thread.
#[derive(Serialize, Clone)]
struct Entry {
    name: String,
    cat: &'static str,
    ph: &'static str,
    ts: f64,
    dur: f64,
    pid: u64,
    tid: u32,
    args: Details,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Trace {
    trace_events: Vec<Entry>,
    dropped_events: usize,
}

impl Output {
    /// The file is made now, so that a bad name is refused before the program runs.
    pub fn create(path: &Path, main_source: &[u8]) -> Result<Self, String> {
        let is_page = match path.extension().and_then(|extension| extension.to_str()) {
            Some("html") => true,
            Some("json") => false,
            _ => return Err("--trace= takes a file name that ends in .json or .html".into()),
        };
        let file =
            File::create(path).map_err(|error| format!("cannot write the trace to {}: {error}", path.display()))?;
        Ok(Self { path: path.into(), file, is_page, main_source: main_source.into() })
    }

    pub fn write(&self) {
        let (events, dropped_events) = process().observer.take();
        let trace = Trace { trace_events: entries(&events, Sources::new(&self.main_source)), dropped_events };
        let json = serde_json::to_string(&trace).expect("a trace is plain data");
        // With no `<` left in it, nothing in the data can end the element that holds it.
        let text = if self.is_page { PAGE.replace(PAGE_DATA, &json.replace('<', "\\u003c")) } else { json };
        if let Err(error) = (&self.file).write_all(text.as_bytes()) {
            eprintln!("rutile: cannot write the trace to {}: {error}", self.path.display());
        } else if dropped_events > 0 {
            eprintln!("rutile: the trace is full; its last {dropped_events} events were left out");
        }
    }
}

fn entries(events: &[Event], mut sources: Sources) -> Vec<Entry> {
    let origin = events.iter().map(|event| event.start.as_nanos()).min().unwrap_or(0);
    let micros = |moment: Moment| (moment.as_nanos() - origin) as f64 / 1e3;
    let (mut entries, mut waiting) = (Vec::new(), HashMap::<u32, Entry>::new());
    for event in events {
        let (at, source) = sources.describe(&event.place);
        let (ts, end, args) = (micros(event.start), micros(event.end), Details { at, source, ..Details::default() });
        let entry = |name: &str, cat, ph| Entry {
            name: name.to_owned(),
            cat,
            ph,
            ts,
            dur: end - ts,
            pid: event.heap,
            tid: event.thread,
            args: args.clone(),
        };
        match &event.happening {
            Happening::Named(title) => entries.push(label("thread_name", event.heap, event.thread, title.clone())),
            Happening::Collected { is_major } => {
                entries.push(entry(if *is_major { "major collection" } else { "minor collection" }, "gc", "X"))
            }
            Happening::Touched(_) => {}
            Happening::Note(note) => entries.push(entry(note, "note", "i")),
            Happening::Stalled(stall) => {
                entries.push(entry(&format!("the machine stalls for {stall:.1?}"), "note", "i"))
            }
            Happening::Ran(pause) => {
                entries.extend(waiting.remove(&event.thread).map(|wait| Entry { dur: ts - wait.ts, ..wait }));
                entries.push(entry("running", "run", "X"));
                let next = match pause {
                    Pause::Waits(what) => entry(&format!("waits for {what}"), "wait", "X"),
                    Pause::Preempted => entry("preempted", "ready", "X"),
                    Pause::Yielded => entry("gave way", "ready", "X"),
                    Pause::Ended => continue,
                };
                waiting.insert(event.thread, Entry { ts: end, ..next });
            }
        }
    }
    let last = events.iter().map(|event| micros(event.end)).fold(0.0, f64::max);
    entries.extend(waiting.into_values().map(|wait| Entry { dur: last - wait.ts, ..wait }));
    for heap in events.iter().map(|event| event.heap).collect::<BTreeSet<u64>>() {
        entries.push(label(
            "process_name",
            heap,
            0,
            if heap == 0 { "process".to_owned() } else { format!("heap {heap}") },
        ));
    }
    entries
}

fn label(kind: &str, heap: u64, thread: u32, name: String) -> Entry {
    Entry {
        name: kind.to_owned(),
        cat: "",
        ph: "M",
        ts: 0.0,
        dur: 0.0,
        pid: heap,
        tid: thread,
        args: Details { name, ..Details::default() },
    }
}

//! `--trace`: the timeline of a run in Chrome's trace format, or inside a page that draws it.

use super::sources::Sources;
use super::story;
use super::timeline::{Entry, Layer, Timeline};
use rutile_vm::observe::Event;
use rutile_vm::process::process;
use serde_json::{Value, json};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

const PAGE: &str = include_str!("timeline.html");
const PAGE_DATA: &str = "TRACE_GOES_HERE";

pub struct Output {
    path: PathBuf,
    file: File,
    is_page: bool,
    main_source: Vec<u8>,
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

    pub fn write(&self, is_replay: bool) {
        let (events, dropped) = process().observer.take();
        let timeline = Timeline::new(&events, Sources::new(&self.main_source));
        let mut file = BufWriter::new(&self.file);
        let written = if self.is_page {
            write_page(&mut file, &timeline, &self.story(if is_replay { &events } else { &[] }, &timeline), dropped)
        } else {
            write_chrome_trace(&mut file, &timeline, dropped)
        };
        if let Err(error) = written.and_then(|()| file.flush()) {
            eprintln!("rutile: cannot write the trace to {}: {error}", self.path.display());
        } else if dropped > 0 {
            eprintln!("rutile: the trace is full; its last {dropped} events were left out");
        }
    }

    /// Each passage with its time and thread, if it has them.
    fn story(&self, events: &[Event], timeline: &Timeline) -> Vec<Value> {
        let passages = story::tell(events, &self.main_source).passages.into_iter();
        let moment = |index: usize| (timeline.micros(events[index].end), events[index].thread);
        passages.map(|(index, text)| json!({ "text": text, "moment": index.map(moment) })).collect()
    }
}

fn write_page(file: &mut impl Write, timeline: &Timeline, story: &[Value], dropped: usize) -> io::Result<()> {
    let (head, tail) = PAGE.split_once(PAGE_DATA).expect("the page has a place for its data");
    // With no `<` left in it, nothing in the data can end the element that holds it.
    let data = serde_json::to_string(&(timeline, story, dropped))?.replace('<', "\\u003c");
    [head, &data, tail].iter().try_for_each(|part| file.write_all(part.as_bytes()))
}

/// A heap is a process there, and an arrow a flow.
fn write_chrome_trace(file: &mut impl Write, timeline: &Timeline, dropped: usize) -> io::Result<()> {
    let label = |kind: &str, heap: u64, thread: u32, name: &str| json!({ "name": kind, "cat": "", "ph": "M", "ts": 0.0, "dur": 0.0, "pid": heap, "tid": thread, "args": { "name": name } });
    let heaps = timeline.heaps.iter().map(|(&heap, name)| label("process_name", heap, 0, name));
    let threads = timeline.lanes.iter().map(|(&thread, lane)| label("thread_name", lane.heap, thread, &lane.title));
    let entries = timeline.lanes.iter().flat_map(|(thread, lane)| {
        lane.entries.iter().map(move |&Entry(layer, name, start, length, place)| {
            let (at, source) = &timeline.places[place];
            let args = if at.is_empty() { json!({}) } else { json!({ "at": at, "source": source }) };
            let (name, phase) = (&timeline.names[name], if layer == Layer::Note { "i" } else { "X" });
            json!({ "name": name, "cat": layer, "ph": phase, "ts": start, "dur": length, "pid": lane.heap, "tid": thread, "args": args })
        })
    });
    let flows = timeline.arrows.iter().enumerate().flat_map(|(id, arrow)| {
        [("s", arrow.1), ("f", arrow.2)].map(|(phase, (time, thread))| {
            let (kind, heap) = (arrow.0, timeline.lanes.get(&thread).map_or(0, |lane| lane.heap));
            json!({ "name": kind, "cat": kind, "ph": phase, "bp": "e", "id": id, "ts": time, "dur": 0.0, "pid": heap, "tid": thread })
        })
    });
    write!(file, r#"{{"droppedEvents":{dropped},"traceEvents":["#)?;
    for (index, entry) in heaps.chain(threads).chain(entries).chain(flows).enumerate() {
        write!(file, "{}{entry}", if index == 0 { "" } else { "," })?;
    }
    write!(file, "]}}")
}

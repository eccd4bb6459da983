//! A snapshot of every heap, thread and fiber.

use crate::base::Result;
use crate::exec::sched::{Fiber, FiberState, Thread, ThreadState, holder_of};
use crate::exec::{Vm, process};
use crate::gc::Data;
use indexmap::IndexMap;
use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// A heap that is inside one long built-in call cannot answer, and must not hold the dump up.
const PATIENCE: Duration = Duration::from_secs(1);
const MAX_TITLES_SHOWN: usize = 5;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FiberDump {
    pub waits_for: Option<String>,
    pub held_by: Option<String>,
    pub backtrace: Vec<String>,
}

pub struct ThreadDump {
    pub title: String,
    pub name: Option<String>,
    pub is_running: bool,
    pub current: FiberDump,
    /// Its suspended fibers.
    pub fibers: Vec<FiberDump>,
}

pub struct HeapDump {
    pub id: u64,
    /// `None` if it did not answer.
    pub threads: Option<Vec<ThreadDump>>,
}

impl Vm {
    fn dump_fiber(&self, fiber: Data<Fiber>) -> FiberDump {
        let awaited = fiber.peek().awaited();
        let backtrace = self.capture_backtrace_of(fiber).locations(self);
        FiberDump {
            waits_for: awaited.map(|object| self.describe_awaited(object)),
            held_by: awaited.and_then(holder_of).map(|holder| self.thread_title(holder)),
            backtrace: backtrace
                .iter()
                .map(|location| String::from_utf8_lossy(&location.to_bytes()).into_owned())
                .collect(),
        }
    }

    fn dump_heap(&self) -> HeapDump {
        let mut suspended = hashbrown::HashMap::<_, Vec<FiberDump>>::new();
        for fiber in
            self.owners_of_type::<Fiber>().into_iter().filter(|fiber| fiber.peek().state == FiberState::Suspended)
        {
            suspended.entry(fiber.peek().thread.map(Data::value)).or_default().push(self.dump_fiber(fiber));
        }
        let dump = |thread: Data<Thread>| ThreadDump {
            title: self.thread_title(thread),
            name: thread.peek().name.0.as_string().map(|name| name.text(self).into_owned()),
            is_running: thread.peek().state == ThreadState::Runnable,
            current: self.dump_fiber(thread.peek().fiber()),
            fibers: suspended.remove(&Some(thread.value())).unwrap_or_default(),
        };
        HeapDump { id: self.mailbox.id, threads: Some(self.threads().into_iter().map(dump).collect()) }
    }

    /// Asks every other heap for its part, and gives what blocks until they have answered.
    fn request_dump(&self) -> impl FnOnce() -> Vec<HeapDump> + Send + use<> {
        let (own, (sender, answers)) = (self.dump_heap(), mpsc::channel());
        let mut heaps = Vec::new();
        for mailbox in process().heaps().into_iter().filter(|mailbox| mailbox.id != own.id) {
            heaps.push(HeapDump { id: mailbox.id, threads: None });
            let sender = sender.clone();
            mailbox.post(move |vm| _ = sender.send(vm.dump_heap()));
        }
        move || {
            let deadline = Instant::now() + PATIENCE;
            while let Ok(answer) = answers.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                heaps.retain(|heap| heap.id != answer.id);
                heaps.push(answer);
            }
            let living: Vec<u64> = process().heaps().iter().map(|mailbox| mailbox.id).collect();
            heaps.retain(|heap| heap.threads.is_some() || living.contains(&heap.id));
            heaps.push(own);
            heaps.sort_by_key(|heap| heap.id);
            heaps
        }
    }

    /// Takes a dump while only the caller waits. A tail action.
    pub fn dump(&mut self, finish: fn(&mut Vm, Vec<HeapDump>) -> Result) -> Result {
        let gather = self.request_dump();
        if process().heap_count() == 1 { finish(self, gather()) } else { self.offload(gather, finish) }
    }

    /// Prints a dump on standard error, while the heap goes on.
    pub(crate) fn print_dump(&self) {
        let gather = self.request_dump();
        let print = move || _ = std::io::stderr().write_all(format_dump(&gather()).as_bytes());
        if process().heap_count() == 1 { print() } else { _ = process().spawn(print) }
    }
}

/// Threads and fibers that stand in the same place, waiting for the same, are listed together.
pub fn format_dump(heaps: &[HeapDump]) -> String {
    let mut text = "rutile: thread dump\n".to_owned();
    for heap in heaps {
        let Some(threads) = &heap.threads else {
            _ = writeln!(text, "heap {}: no answer (it is starting, or inside a long built-in call)", heap.id);
            continue;
        };
        _ = writeln!(text, "heap {}: {} thread(s)", heap.id, threads.len());
        let mut groups = IndexMap::<(&str, &FiberDump), Vec<String>>::new();
        for thread in threads {
            let state = if thread.is_running { "running" } else { "waiting" };
            groups.entry((state, &thread.current)).or_default().push(thread.title.clone());
            for fiber in &thread.fibers {
                let state = if fiber.waits_for.is_some() { "waiting" } else { "suspended" };
                groups.entry((state, fiber)).or_default().push(format!("a fiber of {}", thread.title));
            }
        }
        groups.into_iter().for_each(|((state, fiber), titles)| format_group(&mut text, state, fiber, titles));
    }
    text
}

fn format_group(text: &mut String, state: &str, fiber: &FiberDump, mut titles: Vec<String>) {
    let count = titles.len();
    titles.dedup();
    let more = if titles.len() > MAX_TITLES_SHOWN { ", ..." } else { "" };
    titles.truncate(MAX_TITLES_SHOWN);
    let count = if count > 1 { format!("{count} x ") } else { String::new() };
    let waits_for = fiber.waits_for.as_ref().map(|what| format!(" for {what}")).unwrap_or_default();
    let held_by = fiber.held_by.as_ref().map(|holder| format!(" held by {holder}")).unwrap_or_default();
    _ = writeln!(text, "* {count}{}{more}: {state}{waits_for}{held_by}", titles.join(", "));
    fiber.backtrace.iter().for_each(|line| _ = writeln!(text, "    {line}"));
}

//! The record of a run, for traces and for the story of a failing schedule.
//!
//! Locks: `events`, shared by all heaps. No other is taken under it.

use crate::base::{ClassId, Value};
use crate::exec::sched::simulation::{Actor, Leaving, Location, Site, Usage};
use crate::exec::sched::{Thread, ThreadState};
use crate::exec::{Vm, process};
use crate::gc::Data;
use crate::os::Moment;
use parking_lot::Mutex;
use rutile_compiler::code::SourceFile;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// About 100 MB. Later events are counted, not kept.
const MAX_EVENTS: usize = 1_000_000;

pub type Place = Option<(Arc<SourceFile>, i32)>;

/// Why a thread stopped running.
#[derive(Clone, PartialEq, Eq)]
pub enum Pause {
    Preempted,
    Yielded,
    /// What for.
    Waits(String),
    Ended,
}

#[derive(Clone)]
pub enum Happening {
    /// The thread got this title, or started with it.
    Named(String),
    Ran(Pause),
    Collected {
        is_major: bool,
    },
    /// Such as a message, a restart or an interrupt that arrived.
    Note(String),
    /// A simulation let this much time pass while threads could have run.
    Stalled(Duration),
    /// In a simulation, it read or wrote what another thread uses too.
    Touched(Box<Touch>),
    /// It ended the wait of this thread of its heap.
    Woke(Actor),
    /// It sent or received one. The reference keeps the channel's address from going to another.
    Message {
        channel: Weak<dyn Send + Sync>,
        is_sent: bool,
        /// Of one that was received.
        origin: Option<Origin>,
    },
}

/// When a thread began to send a message.
#[derive(Clone, Copy)]
pub struct Origin(pub Moment, pub Actor);

#[derive(Clone)]
pub struct Touch {
    pub location: Location,
    pub site: Site,
    pub name: String,
    pub usage: Usage,
}

#[derive(Clone)]
pub struct Event {
    pub heap: u64,
    pub thread: Actor,
    pub start: Moment,
    pub end: Moment,
    pub place: Place,
    pub happening: Happening,
}

#[derive(Default)]
pub struct Observer {
    is_on: AtomicBool,
    events: Mutex<(Vec<Event>, usize)>,
}

impl Observer {
    /// Heaps that run already must then call `Vm::join_observation`.
    pub fn switch_on(&self) {
        self.is_on.store(true, Relaxed);
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    /// Ends the record, and gives its events and how many more there were.
    pub fn take(&self) -> (Vec<Event>, usize) {
        self.is_on.store(false, Relaxed);
        std::mem::take(&mut self.events.lock())
    }

    fn record(&self, event: Event) {
        let (events, dropped) = &mut *self.events.lock();
        let is_full = events.len() >= MAX_EVENTS;
        match (events.last_mut(), &event.happening) {
            // A thread that goes on after a point where it might have been preempted has not stopped.
            (
                Some(last @ Event { happening: Happening::Ran(Pause::Preempted | Pause::Yielded), .. }),
                Happening::Ran(_),
            ) if last.thread == event.thread => {
                *last = Event { start: last.start, ..event };
            }
            _ if is_full => *dropped += 1,
            _ => events.push(event),
        }
    }

    /// For what belongs to no thread.
    pub fn note(&self, happening: impl FnOnce() -> Happening) {
        if self.is_on() {
            self.record(Event {
                heap: 0,
                thread: 0,
                start: Moment::now(),
                end: Moment::now(),
                place: None,
                happening: happening(),
            });
        }
    }

    pub(crate) fn note_stall(&self, stall: Duration) {
        self.note(|| Happening::Stalled(stall));
    }
}

impl Vm {
    #[inline]
    pub fn is_recorded(&self) -> bool {
        self.scheduler.is_observed && process().observer.is_on()
    }

    pub(crate) fn record(&self, start: Moment, happening: Happening) {
        let (heap, thread) = (self.mailbox.id, self.current_thread().peek().id);
        process().observer.record(Event {
            heap,
            thread,
            start,
            end: Moment::now(),
            place: self.caller_position(),
            happening,
        });
    }

    /// Adds a note to the current thread's lane, if the run is being recorded.
    #[inline]
    pub fn note(&self, text: impl FnOnce(&Vm) -> String) {
        self.observe(|vm| Some(Happening::Note(text(vm))));
    }

    #[inline]
    pub fn observe(&self, happening: impl FnOnce(&Vm) -> Option<Happening>) {
        if self.is_recorded()
            && let Some(happening) = happening(self)
        {
            self.record(Moment::now(), happening);
        }
    }

    pub(crate) fn observe_collection(&self, duration: Duration, is_major: bool) {
        if self.is_recorded() {
            let duration = if self.scheduler.simulation.is_some() { 0 } else { duration.as_nanos() as i64 };
            self.record(Moment::from_nanos(Moment::now().as_nanos() - duration), Happening::Collected { is_major });
        }
    }

    pub(crate) fn observe_start(&mut self) {
        if self.is_recorded() {
            self.scheduler.running_since = Some(Moment::now());
        }
    }

    /// The current thread stops running, for the reason that its state gives.
    pub(crate) fn observe_pause(&mut self, leaving: Leaving) {
        let Some(since) = self.scheduler.running_since.take().filter(|_| self.is_recorded()) else { return };
        let thread = self.current_thread();
        let pause = match self.wait_of(thread) {
            Some((wait, _)) => Pause::Waits(self.describe_wait(&wait)),
            None if thread.peek().state == ThreadState::Dead || leaving == Leaving::Blocked => Pause::Ended,
            None if leaving != Leaving::Preemptible => Pause::Yielded,
            None => Pause::Preempted,
        };
        let name = Some(thread.peek().name.0)
            .filter(|&name| self.scheduler.titles.insert(thread.peek().id, name.bits()) != Some(name.bits()));
        if name.is_some() {
            self.record(since, Happening::Named(self.thread_title(thread)));
        }
        if pause == Pause::Ended {
            self.scheduler.titles.remove(&thread.peek().id);
        }
        self.record(since, Happening::Ran(pause));
    }

    /// Closes the running thread's part of the record, as its heap ends.
    pub fn observe_end(&mut self) {
        self.observe_pause(Leaving::Blocked);
    }

    /// How reports name a thread.
    pub(crate) fn thread_title(&self, thread: Data<Thread>) -> String {
        let body = thread.peek().root_fiber().peek().body.0.as_proc().and_then(|body| body.peek().code());
        match (thread.peek().name.0.as_string(), body.filter(|code| !code.source.builtin)) {
            (Some(name), _) => format!("thread {:?}", name.text(self)),
            _ if let Some(index) = thread.peek().supervised_as => {
                format!("supervised child {index} (thread {})", thread.peek().id)
            }
            _ if thread == self.main_thread() && self.is_main_heap() => "the main thread".to_owned(),
            _ if thread == self.main_thread() => format!("isolated thread {}", thread.peek().id),
            (_, Some(code)) => {
                let file = code.source.path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
                format!("thread {} ({}:{})", thread.peek().id, String::from_utf8_lossy(file), code.line)
            }
            _ => format!("thread {}", thread.peek().id),
        }
    }

    /// The class of what is waited for; for a sleep, that.
    pub(crate) fn describe_awaited(&self, object: Value) -> String {
        match object.as_class() {
            _ if object.is_nil() => "a wakeup".to_owned(),
            _ if object.class() == ClassId::INTERNAL => "a system call".to_owned(),
            Some(class) => self.class_name(class),
            None => self.class_name_of(object.as_array().map_or(object, |list| list.at(self, 0))),
        }
    }
}

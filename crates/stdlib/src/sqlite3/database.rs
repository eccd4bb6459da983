//! A connection as a heap holds it. Ruby lets one caller at a time start an operation, but one that its caller has left
//! may still be ending, so the heap never waits for the session's lock.

use super::cell::{Cell, Failure, Outcome};
use super::operation::{self, Caller, Event, Running};
use super::session::Session;
use parking_lot::Mutex;
use rusqlite::ffi;
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

pub enum Release {
    Reset(u64),
    Finalize(u64),
}

pub struct Shared {
    session: Mutex<Option<Session>>,
    /// Whoever adds one, or unlocks the session, then tries to carry them out.
    releases: Mutex<Vec<Release>>,
    pub running: Running,
    process_id: u32,
}

impl Shared {
    /// SQLite's locks do not survive `fork`, and a child that used or closed the connection could corrupt the file.
    pub fn is_inherited(&self) -> bool {
        self.process_id != std::process::id()
    }

    pub fn release(&self, release: Release) {
        if !self.is_inherited() {
            self.releases.lock().push(release);
            self.settle();
        }
    }

    fn settle(&self) {
        while !self.releases.lock().is_empty()
            && let Some(mut session) = self.session.try_lock()
        {
            self.carry_out_releases(&mut session);
        }
    }

    fn carry_out_releases(&self, session: &mut Option<Session>) {
        let releases = std::mem::take(&mut *self.releases.lock());
        let Some(Session { handles, .. }) = session else { return };
        for release in releases {
            match release {
                Release::Reset(number) => handles.statement(number).into_iter().for_each(|it| it.reset()),
                Release::Finalize(number) => handles.finalize(number),
            }
        }
    }

    /// For work that cannot block, if nothing is in its way.
    pub fn peek<T>(&self, work: impl FnOnce(&Session) -> T) -> Option<T> {
        self.session.try_lock()?.as_ref().map(work)
    }

    fn run(&self, worker: operation::Worker, work: impl FnOnce(&mut Option<Session>) -> Outcome) {
        let (mut session, events) = (self.session.lock(), worker.events.clone());
        self.carry_out_releases(&mut session);
        self.running.set(Some(worker));
        let interrupted = || Err(Failure::new(ffi::SQLITE_INTERRUPT, "interrupted"));
        let outcome = if self.running.is_unwanted() { interrupted() } else { work(&mut session) };
        self.running.set(None);
        drop(session);
        self.settle();
        _ = events.send(Event::Ended(outcome));
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if self.is_inherited() {
            std::mem::forget(self.session.get_mut().take());
        }
    }
}

pub struct Database {
    pub shared: Arc<Shared>,
    pub operation: Option<Caller>,
    pub has_callbacks: bool,
}

impl Payload for Database {}

impl Database {
    pub fn new() -> Self {
        let (session, releases, running) = Default::default();
        let shared = Arc::new(Shared { session, releases, running, process_id: std::process::id() });
        Self { shared, operation: None, has_callbacks: false }
    }
}

/// Runs `work` on another OS thread, and gives Ruby its first event. A tail action.
pub fn start(
    vm: &mut Vm,
    database: Data<Database>,
    work: impl FnOnce(&mut Option<Session>) -> Outcome + Send + 'static,
) -> Result {
    let (state, (caller, worker)) = (database.get_mut(vm), operation::start());
    let (shared, events) = (state.shared.clone(), caller.events.clone());
    state.operation = Some(caller);
    let job = move || shared.run(worker, work);
    if !state.has_callbacks {
        return await_event(vm, events, job);
    }
    // The job waits for Ruby's answers, so another thread of the pool must bring Ruby its questions.
    process().spawn(job).map_err(|error| vm.os_error(error, ""))?;
    await_event(vm, events, || ())
}

/// Gives a callback's value to the operation that asked for it, and Ruby the next event. A tail action.
pub fn answer(vm: &mut Vm, database: Data<Database>, value: Cell) -> Result {
    let caller = database.get(vm).operation.as_ref().ok_or_else(|| vm.runtime_error("no query is running"))?;
    _ = caller.answers.send(value);
    await_event(vm, caller.events.clone(), || ())
}

/// Ruby gets `[:done, value]`, `[:failed, failure]` or `[callback, arguments]`.
fn await_event(vm: &mut Vm, events: Arc<Mutex<Receiver<Event>>>, first: impl FnOnce() + Send + 'static) -> Result {
    let next = move || {
        first();
        events.lock().recv()
    };
    vm.offload(next, |vm, event| {
        let (kind, details): (Value, _) = match event.map_err(|_| vm.runtime_error("internal error in a query"))? {
            Event::Ended(Ok(value)) => (sym!("done").into(), value),
            Event::Ended(Err(failure)) => (sym!("failed").into(), failure.into_cell()),
            Event::Call(callback, arguments) => (vm.int(callback), Cell::List(arguments)),
        };
        Ok(vm.array(&[kind, details.into_value(vm)]).into())
    })
}

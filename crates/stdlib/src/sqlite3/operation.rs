//! The tie between a Ruby caller and the OS thread that works for it. Dropping the caller's end stops the work, so a
//! heap that is dropped needs to run no Ruby for that.

use super::cell::{Cell, Outcome};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Receiver, Sender, channel};

pub enum Event {
    Ended(Outcome),
    /// The work waits for the value of the callback with this number.
    Call(i64, Vec<Cell>),
}

pub struct Caller {
    is_wanted: Arc<AtomicBool>,
    pub events: Arc<Mutex<Receiver<Event>>>,
    pub answers: Sender<Cell>,
}

pub struct Worker {
    is_wanted: Arc<AtomicBool>,
    pub events: Sender<Event>,
    answers: Receiver<Cell>,
}

pub fn start() -> (Caller, Worker) {
    let is_wanted = Arc::new(AtomicBool::new(true));
    let ((tell, events), (answer, answers)) = (channel(), channel());
    let caller = Caller { is_wanted: is_wanted.clone(), events: Arc::new(Mutex::new(events)), answers: answer };
    (caller, Worker { is_wanted, events: tell, answers })
}

impl Caller {
    pub fn interrupt(&self) {
        self.is_wanted.store(false, SeqCst);
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.interrupt();
    }
}

/// The operation that a connection is running, as its hooks see it.
#[derive(Clone, Default)]
pub struct Running(Arc<Mutex<Option<Worker>>>);

impl Running {
    pub fn set(&self, worker: Option<Worker>) {
        *self.0.lock() = worker;
    }

    pub fn is_unwanted(&self) -> bool {
        self.0.lock().as_ref().is_some_and(|worker| !worker.is_wanted.load(SeqCst))
    }

    /// Has the caller run a callback. `None` if it raised, or if the caller has left.
    pub fn ask(&self, callback: i64, arguments: Vec<Cell>) -> Option<Cell> {
        let running = self.0.lock();
        let worker = running.as_ref()?;
        worker.events.send(Event::Call(callback, arguments)).ok()?;
        worker.answers.recv().ok()
    }
}

//! Which worker answers which request. All wait in one queue, and a worker takes the oldest only when it has nothing to
//! run: two requests that compute would only slow each other down in one heap, while another may be about to be free.

use super::connection::Request;
use super::hub::Link;
use parking_lot::Mutex;
use rutile_vm::sched::RemoteWaker;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A request that has waited this long also goes to a worker that has been computing for as long.
pub const PATIENCE: Duration = Duration::from_millis(50);

pub struct Job {
    pub link: Arc<Link>,
    pub request: Request,
}

/// A worker's life in one heap. Workers are numbered so that a successor's number is greater by the count of places.
struct Desk {
    id: u64,
    number: usize,
    pid: i64,
    busy: usize,
    /// Its threads that wait for a request, by seat. The last to come is called first, while its memory is warm.
    parked: Vec<(u64, RemoteWaker)>,
    /// The seat that has been woken and has not come yet.
    called: Option<u64>,
    /// Its heap went to sleep, though a timer or I/O may have woken it since.
    is_idle: bool,
    is_retired: bool,
    last_start: Instant,
    memory: usize,
}

#[derive(Clone, Default)]
struct Place {
    newest: usize,
    starts: u64,
    requests: u64,
}

pub struct Statistics {
    pub pid: Option<i64>,
    pub busy: usize,
    pub requests: u64,
    pub memory: usize,
    pub restarts: u64,
}

/// A thread that asks for a request.
pub struct Asker {
    pub desk: u64,
    pub seat: u64,
    pub was_busy: bool,
    pub has_runnable_neighbours: bool,
    pub memory: usize,
}

pub enum Offer {
    Job(Job),
    Parked,
    Retired,
}

#[derive(Default)]
struct State {
    queue: VecDeque<(Job, Instant)>,
    desks: Vec<Desk>,
    places: Vec<Place>,
    is_closed: bool,
}

pub struct Dispatch(Mutex<State>);

impl Desk {
    fn is_stalled(&self) -> bool {
        self.last_start.elapsed() > PATIENCE
    }

    fn unseat(&mut self, seat: u64, was_busy: bool) {
        if was_busy {
            self.busy -= 1;
        } else if self.called.take_if(|called| *called == seat).is_none() {
            self.parked.retain(|(parked, _)| *parked != seat);
        }
    }

    fn retire(&mut self) {
        self.is_retired = true;
        self.parked.drain(..).for_each(|(_, waker)| waker.wake());
    }
}

impl State {
    fn desk(&mut self, id: u64) -> Option<&mut Desk> {
        self.desks.iter_mut().find(|desk| desk.id == id)
    }

    fn is_overdue(&self) -> bool {
        self.queue.front().is_some_and(|(_, queued)| queued.elapsed() > PATIENCE)
    }

    /// A thread to wake, if there is a request that nobody is coming for.
    fn call(&mut self) -> Option<RemoteWaker> {
        if self.queue.len() <= self.desks.iter().filter(|desk| desk.called.is_some()).count() {
            return None;
        }
        let is_overdue = self.is_overdue();
        let reachable = self.desks.iter_mut().filter(|desk| desk.called.is_none() && !desk.parked.is_empty());
        let free = reachable.filter(|desk| desk.busy == 0 || desk.is_idle || is_overdue && desk.is_stalled());
        let desk = free.min_by_key(|desk| (desk.busy, desk.last_start))?;
        let (seat, waker) = desk.parked.pop()?;
        desk.called = Some(seat);
        Some(waker)
    }

    fn offer(&mut self, asker: &Asker, park: impl FnOnce() -> RemoteWaker) -> Offer {
        let is_overdue = asker.has_runnable_neighbours && self.is_overdue();
        let Some(desk) = self.desks.iter_mut().find(|desk| desk.id == asker.desk) else { return Offer::Retired };
        desk.unseat(asker.seat, asker.was_busy);
        (desk.is_idle, desk.memory) = (false, asker.memory);
        if desk.is_retired {
            return Offer::Retired;
        }
        let is_free = desk.busy == 0 || !asker.has_runnable_neighbours || is_overdue && desk.is_stalled();
        let Some((job, _)) = is_free.then(|| self.queue.pop_front()).flatten() else {
            desk.parked.push((asker.seat, park()));
            return Offer::Parked;
        };
        (desk.busy, desk.last_start) = (desk.busy + 1, Instant::now());
        let place = desk.number % self.places.len();
        self.places[place].requests += 1;
        Offer::Job(job)
    }
}

impl Dispatch {
    pub fn new(places: usize) -> Self {
        Self(Mutex::new(State { places: vec![Place::default(); places], ..State::default() }))
    }

    /// Every change may have made a worker free for a request. Waking it may take a system call, so the lock goes first.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.0.lock();
        let (outcome, waker) = (change(&mut state), state.call());
        drop(state);
        waker.iter().for_each(RemoteWaker::wake);
        outcome
    }

    pub fn push(&self, job: Job) {
        self.change(|state| state.queue.push_back((job, Instant::now())));
    }

    /// Looks after requests that have waited too long. False if none can come to that without another event.
    pub fn patrol(&self) -> bool {
        self.change(|state| !state.queue.is_empty() || state.desks.iter().any(|desk| desk.busy > 0))
    }

    /// For a worker that has its app. It retires those that it succeeds.
    pub fn join(&self, id: u64, number: usize, pid: i64, memory: usize) {
        self.change(|state| {
            let count = state.places.len();
            let place = &mut state.places[number % count];
            let is_retired = state.is_closed || number < place.newest;
            (place.newest, place.starts) = (place.newest.max(number), place.starts + u64::from(!is_retired));
            let is_older = |desk: &&mut Desk| desk.number < number && desk.number % count == number % count;
            state.desks.iter_mut().filter(is_older).for_each(Desk::retire);
            let (busy, parked, called, is_idle) = Default::default();
            let last_start = Instant::now();
            state.desks.push(Desk { id, number, pid, busy, parked, called, is_idle, is_retired, last_start, memory });
        });
    }

    pub fn leave(&self, desk: u64) {
        self.change(|state| {
            state.desk(desk).into_iter().for_each(Desk::retire);
            state.desks.retain(|known| known.id != desk);
        });
    }

    /// `park` gives the waker of a thread that is to wait.
    pub fn ask(&self, asker: &Asker, park: impl FnOnce() -> RemoteWaker) -> Offer {
        self.change(|state| state.offer(asker, park))
    }

    pub fn unseat(&self, desk: u64, seat: u64, was_busy: bool) {
        self.change(|state| state.desk(desk).into_iter().for_each(|desk| desk.unseat(seat, was_busy)));
    }

    pub fn note_idle(&self, desk: u64) {
        self.change(|state| state.desk(desk).into_iter().for_each(|desk| desk.is_idle = true));
    }

    /// Retires every worker, and each that joins later.
    pub fn close(&self) {
        self.change(|state| {
            state.is_closed = true;
            state.desks.iter_mut().for_each(Desk::retire);
        });
    }

    pub fn take_queued(&self) -> Vec<Job> {
        self.0.lock().queue.drain(..).map(|(job, _)| job).collect()
    }

    /// How many requests are queued, and the figures of each place.
    pub fn statistics(&self) -> (usize, Vec<Statistics>) {
        let state = self.0.lock();
        let of_place = |(index, place): (usize, &Place)| {
            let desks = || state.desks.iter().filter(|desk| desk.number % state.places.len() == index);
            Statistics {
                pid: desks().find(|desk| !desk.is_retired).map(|desk| desk.pid),
                busy: desks().map(|desk| desk.busy).sum(),
                requests: place.requests,
                memory: desks().map(|desk| desk.memory).sum(),
                restarts: place.starts.saturating_sub(1),
            }
        };
        (state.queue.len(), state.places.iter().enumerate().map(of_place).collect())
    }
}

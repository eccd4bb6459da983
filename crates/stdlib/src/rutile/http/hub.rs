//! What the front and the workers share: the connections, and the queue of their requests.
//!
//! Invariant: whoever unlocks a connection then looks at its signals, so the front never waits for one that a worker holds.
//!
//! Lock order: a connection, then any one of the others.

use super::access_log::{AccessLog, Entry};
use super::connection::{Connection, Next};
use super::dispatch::{Dispatch, Job};
use super::wire::Wire;
use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};
use rustix::event::epoll::{self, EventData, EventFlags};
use rustls::ServerConfig;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU32, fence};
use std::time::{Duration, Instant};

const WATCHED: EventFlags = EventFlags::IN.union(EventFlags::OUT).union(EventFlags::RDHUP).union(EventFlags::ET);
const HUNG_UP: EventFlags = EventFlags::RDHUP.union(EventFlags::HUP).union(EventFlags::ERR);

pub struct Limits {
    pub header_size: usize,
    pub body_size: u64,
    pub connections: usize,
    /// Bytes a second.
    pub min_rate: u64,
    pub header_timeout: Duration,
    pub transfer_timeout: Duration,
    pub idle_timeout: Duration,
}

impl Limits {
    /// Each byte that a client moves buys it the time that a byte takes at the least rate.
    pub fn credit(&self, deadline: Instant, count: usize) -> Instant {
        let earned = Duration::from_secs_f64(count as f64 / self.min_rate as f64);
        (deadline + earned).min(Instant::now() + self.transfer_timeout)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Serving,
    /// Requests that have begun are answered, and connections are then closed.
    Draining,
    /// The same, but connections that can outlive the program are left at rest.
    HandingOver,
    Stopped,
}

pub struct Link {
    id: u64,
    /// The client's address, as text.
    pub peer: String,
    /// Events that the connection has yet to hear of.
    signals: AtomicU32,
    /// `None` once it is closed or handed to the app.
    connection: Mutex<Option<Connection>>,
}

pub struct Hub {
    pub limits: Limits,
    pub tls: Option<Arc<ServerConfig>>,
    access_log: Option<AccessLog>,
    pub epoll: OwnedFd,
    mode: AtomicU8,
    links: Mutex<HashMap<u64, Arc<Link>>>,
    pub dispatch: Dispatch,
    pub stuck_workers: Mutex<Vec<usize>>,
}

impl Hub {
    pub fn new(
        limits: Limits,
        workers: usize,
        tls: Option<Arc<ServerConfig>>,
        access_log: Option<AccessLog>,
    ) -> rustix::io::Result<Self> {
        let (epoll, dispatch) = (epoll::create(epoll::CreateFlags::CLOEXEC)?, Dispatch::new(workers));
        let (mode, links, stuck_workers) = Default::default();
        Ok(Self { limits, tls, access_log, epoll, mode, links, dispatch, stuck_workers })
    }

    pub fn mode(&self) -> Mode {
        [Mode::Serving, Mode::Draining, Mode::HandingOver, Mode::Stopped][usize::from(self.mode.load(SeqCst))]
    }

    pub fn set_mode(&self, mode: Mode) {
        self.mode.store(mode as u8, SeqCst);
    }

    /// Whether a connection may take another request after this one.
    pub fn keeps_connections(&self) -> bool {
        match self.mode() {
            Mode::Serving => true,
            Mode::HandingOver => self.tls.is_none(),
            Mode::Draining | Mode::Stopped => false,
        }
    }

    pub fn log(&self, entry: Entry) {
        if let Some(log) = &self.access_log {
            log.write(entry);
        }
    }

    pub fn connection_count(&self) -> usize {
        self.links.lock().len()
    }

    pub fn link(&self, id: u64) -> Option<Arc<Link>> {
        self.links.lock().get(&id).cloned()
    }

    pub fn all_links(&self) -> Vec<Arc<Link>> {
        self.links.lock().values().cloned().collect()
    }

    /// Its first event comes at once, since a new socket has room to write.
    pub fn admit(&self, connection: Connection) {
        let (id, peer) = (rutile_vm::serial(), connection.peer.to_string());
        let link = Arc::new(Link { id, peer, signals: AtomicU32::new(0), connection: Mutex::new(Some(connection)) });
        self.links.lock().insert(id, link.clone());
        self.with(&link, |connection| self.watch(&link, &connection.wire.socket).unwrap_or_else(|_| connection.cut()));
    }

    pub fn watch(&self, link: &Link, socket: impl AsFd) -> rustix::io::Result<()> {
        epoll::add(&self.epoll, socket, EventData::new_u64(link.id), WATCHED)
    }

    /// Has the connection advanced, by this thread or by the one that holds it.
    pub fn signal(&self, link: &Arc<Link>, events: EventFlags) {
        link.signals.fetch_or(events.bits(), SeqCst);
        fence(SeqCst);
        if let Some(held) = link.connection.try_lock() {
            self.advance(link, held);
        }
    }

    /// Acts on the connection if it is open, and advances it.
    pub fn with<T>(&self, link: &Arc<Link>, act: impl FnOnce(&mut Connection) -> T) -> Option<T> {
        let mut held = link.connection.lock();
        let outcome = held.as_mut().map(act);
        self.advance(link, held);
        outcome
    }

    /// Takes the connection out of the server, if it `is_wanted`.
    pub fn release(&self, link: &Arc<Link>, is_wanted: impl FnOnce(&mut Connection) -> bool) -> Option<Wire> {
        let mut held = link.connection.lock();
        let released = held.take_if(is_wanted).map(|connection| connection.wire);
        if let Some(wire) = &released {
            _ = epoll::delete(&self.epoll, &wire.socket);
            self.links.lock().remove(&link.id);
        }
        self.advance(link, held);
        released
    }

    fn advance<'a>(&self, link: &'a Arc<Link>, mut held: MutexGuard<'a, Option<Connection>>) {
        loop {
            let events = EventFlags::from_bits_retain(link.signals.swap(0, SeqCst));
            let Some(connection) = held.as_mut() else { return };
            connection.wire.is_readable |= events.intersects(HUNG_UP | EventFlags::IN);
            connection.wire.has_hung_up |= events.intersects(HUNG_UP);
            match connection.advance(self) {
                Next::Wait => drop(held),
                Next::Again => {
                    // That makes epoll report the socket anew. If it has no room to write, making room will.
                    _ = epoll::modify(&self.epoll, &connection.wire.socket, EventData::new_u64(link.id), WATCHED);
                    drop(held);
                }
                Next::Answer(request) => {
                    drop(held);
                    self.dispatch.push(Job { link: link.clone(), request });
                }
                Next::Close => {
                    self.links.lock().remove(&link.id);
                    return held.take().into_iter().for_each(Connection::close);
                }
            }
            fence(SeqCst);
            match (link.signals.load(SeqCst) != 0).then(|| link.connection.try_lock()).flatten() {
                Some(again) => held = again,
                None => return,
            }
        }
    }
}

//! The thread that accepts connections, and advances each on its events and as time passes.

use super::connection::Connection;
use super::dispatch::PATIENCE;
use super::hub::{Hub, Mode};
use super::wire::Wire;
use rustix::event::epoll::{self, Event, EventData, EventFlags};
use rustix::event::{EventfdFlags, Timespec, eventfd};
use rustix::io::Errno;
use rustix::net::{SocketAddrAny, SocketFlags, acceptfrom_with};
use rustls::ServerConnection;
use std::mem::MaybeUninit;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// Connections past the limit that may be getting their 503 at once. Further ones wait in the kernel's backlog.
const MAX_SURPLUS: usize = 64;
const ACCEPTS_IN_A_ROW: usize = 64;
/// Before accepting is tried again after a shortage, and between the sweeps of a server that is stopping.
const PAUSE: Duration = Duration::from_millis(20);
const LONGEST_SWEEP: Duration = Duration::from_millis(500);
/// No connection has these ids.
const LISTENER: u64 = u64::MAX;
const BELL: u64 = u64::MAX - 1;

/// The owner's side. Dropping it stops the thread, and closes every connection.
pub struct Front {
    pub hub: Arc<Hub>,
    bell: OwnedFd,
    has_stopped_accepting: Arc<AtomicBool>,
    thread: Option<JoinHandle<Option<OwnedFd>>>,
}

struct Loop {
    hub: Arc<Hub>,
    listener: Option<OwnedFd>,
    /// When to accept, if the backlog may hold something.
    accept_at: Option<Instant>,
    has_stopped_accepting: Arc<AtomicBool>,
    last_sweep: Instant,
}

impl Front {
    pub fn start(hub: Hub, listener: OwnedFd) -> std::io::Result<Self> {
        let (hub, bell) = (Arc::new(hub), eventfd(0, EventfdFlags::CLOEXEC)?);
        for (source, id) in [(&listener, LISTENER), (&bell, BELL)] {
            epoll::add(&hub.epoll, source, EventData::new_u64(id), EventFlags::IN | EventFlags::ET)?;
        }
        let has_stopped_accepting = Arc::<AtomicBool>::default();
        let work = Loop {
            hub: hub.clone(),
            listener: Some(listener),
            accept_at: None,
            has_stopped_accepting: has_stopped_accepting.clone(),
            last_sweep: Instant::now(),
        };
        let thread = std::thread::Builder::new().name("rutile-http".into()).spawn(|| work.run())?;
        Ok(Self { hub, bell, has_stopped_accepting, thread: Some(thread) })
    }

    pub fn set_mode(&self, mode: Mode) {
        self.hub.set_mode(mode);
        self.ring();
    }

    fn ring(&self) {
        _ = rustix::io::write(&self.bell, &1_u64.to_ne_bytes());
    }

    pub fn adopt(&self, socket: OwnedFd) {
        let peer = peer_address(rustix::net::getpeername(&socket).ok().flatten());
        self.hub.admit(Connection::new(Wire::new(socket, None), peer, false).inherited());
    }

    /// Whether a server that is stopping has answered all that it is going to.
    pub fn is_quiet(&self) -> bool {
        let is_done = |connection: &mut Connection| {
            connection.is_tunnel() || connection.is_at_rest() && self.hub.mode() == Mode::HandingOver
        };
        self.has_stopped_accepting.load(SeqCst)
            && self.hub.all_links().iter().all(|link| self.hub.with(link, is_done) != Some(false))
    }

    /// After a handover, gives the listener and then the connections that are at rest.
    pub fn stop(&mut self) -> Vec<OwnedFd> {
        let (hub, mut kept) = (self.hub.clone(), Vec::new());
        if hub.mode() == Mode::HandingOver {
            let at_rest = |link| hub.release(&link, |connection| connection.is_at_rest());
            kept.extend(hub.all_links().into_iter().filter_map(at_rest).map(|wire| wire.socket));
        }
        self.set_mode(Mode::Stopped);
        let listener = self.thread.take().and_then(|thread| thread.join().ok().flatten());
        hub.dispatch.close();
        hub.all_links().iter().for_each(|link| _ = hub.with(link, Connection::cut));
        hub.dispatch.take_queued();
        listener.into_iter().chain(kept).collect()
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Loop {
    /// Gives the listener, unless a drain has closed it.
    fn run(mut self) -> Option<OwnedFd> {
        let mut room = [MaybeUninit::<Event>::uninit(); 256];
        loop {
            match self.hub.mode() {
                Mode::Stopped => return self.listener,
                Mode::Serving if self.accept_at.is_some_and(|due| due <= Instant::now()) => self.accept_some(),
                Mode::Serving => {}
                mode => self.stop_accepting(mode),
            }
            let timeout = self.patrol().and_then(|timeout| Timespec::try_from(timeout).ok());
            // It fails only when a signal interrupts it.
            let Ok((events, _)) = epoll::wait(&self.hub.epoll, &mut room, timeout.as_ref()) else { continue };
            for &mut Event { flags, data, .. } in events {
                match data.u64() {
                    LISTENER => self.accept_at = Some(Instant::now()),
                    id => self.hub.link(id).iter().for_each(|link| self.hub.signal(link, flags)),
                }
            }
        }
    }

    /// Does what is due, and gives how long nothing more will be.
    fn patrol(&mut self) -> Option<Duration> {
        let (hub, is_serving) = (&self.hub, self.hub.mode() == Mode::Serving);
        let shortest = hub.limits.header_timeout.min(hub.limits.transfer_timeout).min(hub.limits.idle_timeout);
        let interval = if is_serving { (shortest / 4).clamp(PAUSE, LONGEST_SWEEP) } else { PAUSE };
        if self.last_sweep.elapsed() >= interval {
            hub.all_links().iter().for_each(|link| hub.signal(link, EventFlags::empty()));
            self.last_sweep = Instant::now();
        }
        let sweep = (hub.connection_count() > 0).then(|| interval.saturating_sub(self.last_sweep.elapsed()));
        let accept = self.accept_at.filter(|_| is_serving).map(|due| due.saturating_duration_since(Instant::now()));
        [sweep, accept, hub.dispatch.patrol().then_some(PATIENCE / 4)].into_iter().flatten().min()
    }

    fn accept_some(&mut self) {
        self.accept_at = match (0..ACCEPTS_IN_A_ROW).try_for_each(|_| self.accept()) {
            Ok(()) => Some(Instant::now()),
            Err(Errno::AGAIN) => None,
            // Every other error is a shortage that may pass, or concerns one client only.
            Err(_) => Some(Instant::now() + PAUSE),
        };
    }

    fn accept(&self) -> rustix::io::Result<()> {
        let (count, limit) = (self.hub.connection_count(), self.hub.limits.connections);
        let listener = self.listener.as_ref().filter(|_| count < limit + MAX_SURPLUS).ok_or(Errno::MFILE)?;
        let (socket, peer) = acceptfrom_with(listener, SocketFlags::NONBLOCK | SocketFlags::CLOEXEC)?;
        let tls = self.hub.tls.clone().map(ServerConnection::new).transpose().map_err(|_| Errno::PROTO)?;
        self.hub.admit(Connection::new(Wire::new(socket, tls), peer_address(peer), count >= limit));
        Ok(())
    }

    fn stop_accepting(&mut self, mode: Mode) {
        if mode == Mode::Draining && self.listener.is_some() {
            // Those in the backlog are connected already, and may have sent a request.
            _ = (0..libc::SOMAXCONN).try_for_each(|_| self.accept());
            self.listener = None;
        }
        self.has_stopped_accepting.store(true, SeqCst);
    }
}

/// A client on a Unix socket is on this machine.
fn peer_address(peer: Option<SocketAddrAny>) -> IpAddr {
    let address = peer.and_then(|peer| SocketAddr::try_from(peer).ok());
    address.map_or(Ipv4Addr::LOCALHOST.into(), |address| address.ip().to_canonical())
}

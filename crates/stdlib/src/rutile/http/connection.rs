//! One connection's life, as a machine that any thread may advance. A simple exchange takes one read and one write.

use super::access_log::Entry;
use super::body::Decoder;
use super::hub::{Hub, Limits, Mode};
use super::request::{self, MAX_FIELDS};
use super::response::{self, Exchange};
use super::tunnel::Tunnel;
use super::upload::Upload;
use super::wire::{Gone, Wire};
use http::StatusCode;
use rutile_vm::sched::RemoteWaker;
use std::mem::MaybeUninit;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a closing connection goes on reading, lest a reset destroy the response before the client has read it.
const LINGER: Duration = Duration::from_secs(1);
/// How long a server that is stopping waits for a request that is likely to be on its way.
const GRACE: Duration = Duration::from_secs(1);
/// After this many reads and writes, other connections get their turn.
const MOST_STEPS: usize = 32;

/// One that has been read whole.
pub struct Request {
    pub head: Arc<[u8]>,
    pub upload: Option<Upload>,
    pub exchange: Exchange,
    pub peer: IpAddr,
    pub arrived: Instant,
}

pub enum Next {
    Wait,
    /// It has more to do, which no event will announce.
    Again,
    Answer(Request),
    Close,
}

enum Phase {
    /// No request has begun yet.
    Opened,
    Idle,
    Head,
    Body(Box<(Decoder, Request)>),
    /// The request is queued or in a worker.
    Answering,
    /// The response is complete, but may not all be sent.
    Finishing {
        keeps_alive: bool,
    },
    Lingering,
    Tunnel(Tunnel),
    Cut,
}

/// When the front answers in the place of a worker that is stuck.
pub struct Watch {
    pub deadline: Instant,
    pub worker: usize,
    pub head: Arc<[u8]>,
    pub exchange: Exchange,
}

pub struct Connection {
    pub wire: Wire,
    pub peer: IpAddr,
    phase: Phase,
    /// When the phase began.
    since: Instant,
    /// When a client that is sending a body, or not reading, has fallen too far behind.
    read_deadline: Instant,
    write_deadline: Option<Instant>,
    /// A thread that waits until all is sent.
    pub writer: Option<RemoteWaker>,
    pub watch: Option<Box<Watch>>,
    /// It is one too many, and gets 503.
    is_surplus: bool,
    /// The client asked to close after a request that was read whole, so nothing more can come.
    has_said_all: bool,
}

impl Connection {
    pub fn new(wire: Wire, peer: IpAddr, is_surplus: bool) -> Self {
        let (phase, now) = (Phase::Opened, Instant::now());
        let (write_deadline, writer, watch, has_said_all) = Default::default();
        Self {
            wire,
            peer,
            phase,
            since: now,
            read_deadline: now,
            write_deadline,
            writer,
            watch,
            is_surplus,
            has_said_all,
        }
    }

    /// For one that has served requests in an earlier run of the program.
    pub fn inherited(self) -> Self {
        Self { phase: Phase::Idle, ..self }
    }

    pub fn is_answering(&self) -> bool {
        matches!(self.phase, Phase::Answering)
    }

    pub fn is_tunnel(&self) -> bool {
        matches!(self.phase, Phase::Tunnel(_))
    }

    /// Whether its socket is all that there is to it.
    pub fn is_at_rest(&self) -> bool {
        matches!(self.phase, Phase::Opened | Phase::Idle) && self.wire.unread().is_empty() && !self.wire.is_encrypted()
    }

    fn enter(&mut self, phase: Phase) {
        (self.phase, self.since, self.watch) = (phase, Instant::now(), None);
    }

    pub fn finish(&mut self, keeps_alive: bool) {
        (self.phase, self.watch) = (Phase::Finishing { keeps_alive }, None);
    }

    pub fn become_tunnel(&mut self, tunnel: Tunnel) {
        self.enter(Phase::Tunnel(tunnel));
    }

    pub fn cut(&mut self) {
        self.enter(Phase::Cut);
    }

    /// Answers with the status alone, and closes.
    pub fn refuse(&mut self, hub: &Hub, status: StatusCode, head: &[u8], exchange: Exchange) {
        if self.wire.is_handshaking() {
            return self.cut();
        }
        let mut response = Vec::new();
        let body_size = response::write_refusal(status, exchange, &mut response);
        self.wire.push(&mut response);
        hub.log(Entry { peer: self.peer, head, status: Some(status.as_u16()), body_size, arrived: self.since });
        self.finish(false);
    }

    /// Does all that can be done without waiting.
    pub fn advance(&mut self, hub: &Hub) -> Next {
        for _ in 0..MOST_STEPS {
            let Ok(is_sending) = self.send(&hub.limits) else { return Next::Close };
            match self.step(hub) {
                Next::Again => {}
                Next::Wait if is_sending => {}
                next => return next,
            }
        }
        Next::Again
    }

    /// Writes once. True if more may go at once.
    pub fn send(&mut self, limits: &Limits) -> Result<bool, Gone> {
        let count = if self.wire.has_output() { self.wire.send()? } else { 0 };
        if !self.wire.has_output() {
            self.write_deadline = None;
            self.writer.take().iter().for_each(RemoteWaker::wake);
            return Ok(false);
        }
        let now = Instant::now();
        let deadline = limits.credit(self.write_deadline.unwrap_or(now + limits.transfer_timeout), count);
        self.write_deadline = Some(deadline);
        if deadline <= now { Err(Gone) } else { Ok(count > 0) }
    }

    fn step(&mut self, hub: &Hub) -> Next {
        match &mut self.phase {
            Phase::Opened | Phase::Idle => self.await_request(hub),
            Phase::Head => self.read_head(hub),
            Phase::Body(_) => self.read_body(hub),
            Phase::Answering => {
                let Some(watch) = self.watch.take_if(|watch| watch.deadline <= Instant::now()) else {
                    return Next::Wait;
                };
                hub.stuck_workers.lock().push(watch.worker);
                self.refuse(hub, StatusCode::SERVICE_UNAVAILABLE, &watch.head, watch.exchange);
                Next::Again
            }
            Phase::Finishing { .. } if self.wire.has_output() => Next::Wait,
            Phase::Finishing { keeps_alive: true } => {
                self.enter(Phase::Idle);
                Next::Again
            }
            Phase::Finishing { .. } if self.has_said_all && self.wire.unread().is_empty() => self.hang_up(),
            Phase::Finishing { .. } => {
                self.wire.end_output();
                self.enter(Phase::Lingering);
                Next::Again
            }
            Phase::Lingering if self.wire.fill().is_err() || self.since.elapsed() > LINGER => Next::Close,
            Phase::Lingering => {
                self.wire.consume(self.wire.unread().len());
                self.read_on()
            }
            Phase::Tunnel(tunnel) => match tunnel.relay(&mut self.wire) {
                _ if tunnel.app_ended.is_some_and(|ended| ended.elapsed() > hub.limits.idle_timeout) => Next::Close,
                Ok(true) => Next::Again,
                Ok(false) => Next::Wait,
                Err(Gone) => Next::Close,
            },
            Phase::Cut => Next::Close,
        }
    }

    fn read_on(&self) -> Next {
        if self.wire.is_readable { Next::Again } else { Next::Wait }
    }

    fn hang_up(&mut self) -> Next {
        if self.wire.is_encrypted() {
            self.wire.end_output();
        }
        Next::Close
    }

    fn refuse_head(&mut self, hub: &Hub, status: StatusCode) -> Next {
        let head = self.wire.unread().to_vec();
        self.refuse(hub, status, &head, Exchange::default());
        Next::Again
    }

    fn await_request(&mut self, hub: &Hub) -> Next {
        let (mode, is_new) = (hub.mode(), matches!(self.phase, Phase::Opened));
        if self.is_surplus && !self.wire.is_handshaking() {
            return self.refuse_head(hub, StatusCode::SERVICE_UNAVAILABLE);
        }
        if mode == Mode::HandingOver && self.is_at_rest() {
            return Next::Wait;
        }
        if self.wire.unread().is_empty() && self.wire.fill().is_err() {
            return self.hang_up();
        }
        self.wire.consume(self.wire.unread().iter().take_while(|byte| b"\r\n".contains(byte)).count());
        if !self.wire.unread().is_empty() && !self.is_surplus {
            self.enter(Phase::Head);
            return self.parse_head(hub);
        }
        let patience = match mode {
            Mode::Serving if is_new => hub.limits.header_timeout,
            Mode::Serving => hub.limits.idle_timeout,
            Mode::Draining if !is_new && !self.wire.is_readable => Duration::ZERO,
            _ => GRACE,
        };
        match self.since.elapsed() >= patience {
            true if is_new && mode == Mode::Serving => self.refuse_head(hub, StatusCode::REQUEST_TIMEOUT),
            true => self.hang_up(),
            false => self.read_on(),
        }
    }

    fn read_head(&mut self, hub: &Hub) -> Next {
        let Ok(arrived) = self.wire.fill() else { return Next::Close };
        let unread = self.wire.unread();
        // Parsing again only for each new line bounds the work.
        if unread.len() >= hub.limits.header_size || unread[unread.len() - arrived..].contains(&b'\n') {
            return self.parse_head(hub);
        }
        self.await_more_head(hub)
    }

    fn await_more_head(&mut self, hub: &Hub) -> Next {
        let is_late = self.since.elapsed() >= hub.limits.header_timeout;
        if is_late { self.refuse_head(hub, StatusCode::REQUEST_TIMEOUT) } else { self.read_on() }
    }

    fn parse_head(&mut self, hub: &Hub) -> Next {
        let (limits, mut room) = (&hub.limits, [MaybeUninit::uninit(); MAX_FIELDS]);
        let head = match request::parse(self.wire.unread(), limits.header_size, &mut room) {
            Ok(Some(head)) => head,
            Ok(None) => return self.await_more_head(hub),
            Err(status) => return self.refuse_head(hub, status),
        };
        let exchange = Exchange { is_head: head.method == "HEAD", is_1_1: head.is_1_1, keeps_alive: head.keeps_alive };
        let (len, expects_continue) = (head.len, head.expects_continue);
        let decoder = match Decoder::new(head.framing, limits.body_size, limits.header_size) {
            Ok(decoder) => decoder,
            Err(status) => return self.refuse_head(hub, status),
        };
        let head = self.wire.unread()[..len].into();
        let request = Request { head, upload: None, exchange, peer: self.peer, arrived: self.since };
        self.wire.consume(len);
        let Some(decoder) = decoder else { return self.hand_on(request) };
        if expects_continue && self.wire.unread().is_empty() {
            self.wire.push(&mut b"HTTP/1.1 100 Continue\r\n\r\n".to_vec());
        }
        self.read_deadline = Instant::now() + limits.transfer_timeout;
        self.phase = Phase::Body(Box::new((decoder, request)));
        Next::Again
    }

    fn hand_on(&mut self, request: Request) -> Next {
        (self.phase, self.has_said_all) = (Phase::Answering, !request.exchange.keeps_alive);
        Next::Answer(request)
    }

    fn read_body(&mut self, hub: &Hub) -> Next {
        let Phase::Body(mut body) = std::mem::replace(&mut self.phase, Phase::Cut) else { return Next::Close };
        let (decoder, request) = &mut *body;
        match self.take_piece(&hub.limits, decoder, request.upload.get_or_insert(Upload::Memory(Vec::new()))) {
            Ok(_) if decoder.is_done() => self.hand_on(body.1),
            Ok(next) => {
                self.phase = Phase::Body(body);
                next
            }
            Err(status) => {
                self.refuse(hub, status, &request.head, request.exchange);
                Next::Again
            }
        }
    }

    fn take_piece(&mut self, limits: &Limits, decoder: &mut Decoder, upload: &mut Upload) -> Result<Next, StatusCode> {
        let mut piece = Vec::new();
        self.wire.consume(decoder.decode(self.wire.unread(), &mut piece)?);
        upload.append(&piece).map_err(|_| StatusCode::INSUFFICIENT_STORAGE)?;
        self.read_deadline = limits.credit(self.read_deadline, piece.len());
        if decoder.is_done() {
            return Ok(Next::Wait);
        }
        match self.wire.fill() {
            Err(Gone) => Err(StatusCode::BAD_REQUEST),
            Ok(_) if self.read_deadline <= Instant::now() => Err(StatusCode::REQUEST_TIMEOUT),
            Ok(0) => Ok(self.read_on()),
            Ok(_) => Ok(Next::Again),
        }
    }

    pub fn close(self) {
        // A plain close would keep the kernel sending to a client that does not read.
        if self.wire.has_output() {
            self.wire.reset_on_close();
        }
        self.writer.iter().for_each(RemoteWaker::wake);
    }
}

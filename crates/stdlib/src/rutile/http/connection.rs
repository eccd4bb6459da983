//! One connection's requests and responses, in turn. A simple exchange takes one read and one write.

use super::body::Decoder;
use super::request::{self, MAX_FIELDS};
use super::response::{self, Ending, Exchange};
use super::wire::{Gone, Wire};
use super::{accept, env};
use http::StatusCode;
use rustix::net::Shutdown;
use rutile_core::system::{bytes, int, items, reply};
use rutile_vm::Moment;
use rutile_vm::prelude::*;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::time::Duration;

/// A body up to this size is sent with its head. A longer one is sent in pieces of this size.
const PIECE: usize = 64 << 10;
/// How long a closing connection goes on reading, lest a reset destroy the response before the client has read it.
const LINGER: Duration = Duration::from_secs(1);
/// How long a drain waits for a new connection's first request.
const FIRST_REQUEST_GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
struct Limits {
    header_size: usize,
    body_size: u64,
    /// Bytes a second.
    min_rate: u64,
    header_timeout: Duration,
    transfer_timeout: Duration,
    idle_timeout: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Opened(Moment),
    Idle,
    Head,
    Answering,
    Lingering,
}

#[derive(Trace)]
struct Connection {
    #[trace(skip)]
    wire: Wire,
    #[trace(skip)]
    limits: Limits,
    #[trace(skip)]
    phase: Phase,
    /// What every request's environment starts from, and the `SERVER_NAME`, `SERVER_PORT` and `REMOTE_ADDR`.
    template: Held,
    addresses: [Held; 3],
    #[trace(skip)]
    exchange: Exchange,
    #[trace(skip)]
    body: Option<Decoder>,
    #[trace(skip)]
    ending: Ending,
    /// Whether the client has been sent any of this response.
    is_committed: bool,
    is_write_blocked: bool,
    is_draining: bool,
    /// The client asked to close after a request that was read whole, so nothing more can come.
    has_said_all: bool,
}

impl Payload for Connection {}

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::PRIMITIVE).constant("HTTP_PIECE", PIECE);
    boot.primitive("http_open", 5, open);
    boot.primitive("http_read_head", 1, read_head);
    boot.primitive("http_has_body?", 1, |vm, call| Ok(connection(vm, call)?.get(vm).body.is_some().into()));
    boot.primitive("http_read_body", 1, read_body);
    boot.primitive("http_start_response", 4, start_response);
    boot.primitive("http_write", 2, |vm, call| write(vm, connection(vm, call)?, call[1]).map(Into::into));
    boot.primitive("http_end_response", 1, end_response);
    boot.primitive("http_flush", 1, flush);
    boot.primitive("http_committed?", 1, |vm, call| Ok(connection(vm, call)?.get(vm).is_committed.into()));
    boot.primitive("http_make_last", 1, |vm, call| {
        connection(vm, call)?.get_mut(vm).exchange.keeps_alive = false;
        Ok(Value::NIL)
    });
    boot.primitive("http_drain", 1, drain);
    boot.primitive("http_linger", 1, linger);
    boot.primitive("http_close", 1, close);
    boot.primitive("http_reason", 1, |vm, call| {
        let reason = StatusCode::from_u16(int(call[0]) as u16).ok().and_then(|status| status.canonical_reason());
        Ok(reason.map(|reason| vm.string(reason)).into())
    });
    boot.primitive("http_scratch_file", 0, |vm, _| reply(vm, tempfile::tempfile().map(OwnedFd::from)));
}

fn connection(vm: &Vm, call: &Call) -> Result<Data<Connection>> {
    call[0].as_data().ok_or_else(|| vm.type_error("not a connection"))
}

fn refusal(status: StatusCode) -> Result {
    Ok(u32::from(status.as_u16()).into())
}

fn wait(vm: &mut Vm, connection: Data<Connection>, interest: Interest) -> Result {
    let wire = &connection.get(vm).wire;
    let (descriptor, deadline) = (wire.descriptor().unwrap_or(-1), wire.deadline);
    let waiter = vm.io_waiter();
    vm.park_for_io(waiter, &[(descriptor, interest)], Some(deadline), Value::NIL)
}

/// `(socket, template, name, port, limits)`. Sizes and the rate are Integers, and times are Floats.
fn open(vm: &mut Vm, call: &Call) -> Result {
    let socket = accept::take(vm, call[0])?;
    let [header_size, body_size, min_rate, header_timeout, transfer_timeout, idle_timeout] = items(vm, call[4])[..]
    else {
        return Err(vm.argument_error("not a server's limits"));
    };
    let count = |value: Value| int(value).cast_unsigned();
    let time = |value: Value| Duration::try_from_secs_f64(value.as_float().unwrap_or(0.0)).unwrap_or(Duration::MAX);
    let limits = Limits {
        header_size: count(header_size) as usize,
        body_size: count(body_size),
        min_rate: count(min_rate).max(1),
        header_timeout: time(header_timeout),
        transfer_timeout: time(transfer_timeout),
        idle_timeout: time(idle_timeout),
    };
    let peer = vm.ascii_string(&socket.peer.map(|peer| peer.to_string()).unwrap_or_default()).value();
    vm.freeze(peer);
    let connection = Connection {
        wire: Wire::new(socket, Moment::after(limits.header_timeout)),
        limits,
        phase: Phase::Opened(Moment::now()),
        template: Held::new(call[1]),
        addresses: [call[2], call[3], peer].map(Held::new),
        exchange: Exchange::default(),
        body: None,
        ending: Ending::NoBody,
        is_committed: false,
        is_write_blocked: false,
        is_draining: false,
        has_said_all: false,
    };
    Ok(vm.new_data(ClassId::OBJECT, connection).into())
}

impl Connection {
    /// Whether what has arrived is worth parsing. Parsing again only for each new line bounds the work.
    fn receive_head(&mut self) -> std::result::Result<bool, Gone> {
        let arrived = if self.phase == Phase::Answering {
            // The client has hardly sent its next request yet, so a read would be wasted.
            (self.phase, self.wire.deadline) = (Phase::Idle, Moment::after(self.limits.idle_timeout));
            (self.exchange, self.is_committed) = (Exchange::default(), false);
            self.wire.unread().len()
        } else {
            self.wire.fill()?
        };
        if self.phase != Phase::Head {
            self.wire.consume(self.wire.unread().iter().take_while(|byte| b"\r\n".contains(byte)).count());
            return Ok(!self.wire.unread().is_empty());
        }
        let unread = self.wire.unread();
        Ok(unread.len() >= self.limits.header_size || unread[unread.len() - arrived..].contains(&b'\n'))
    }

    /// Each byte that the client moves buys it the time that a byte takes at the least rate.
    fn credit(&mut self, count: usize) {
        let earned = Duration::from_secs_f64(count as f64 / self.limits.min_rate as f64);
        self.wire.extend_deadline(earned, self.limits.transfer_timeout);
    }
}

/// The next request's environment, or nil if there will be none.
fn read_head(vm: &mut Vm, call: &Call) -> Result {
    let connection = connection(vm, call)?;
    match connection.get_mut(vm).receive_head() {
        Err(Gone) => return Ok(Value::NIL),
        Ok(false) => {}
        Ok(true) => match begin_request(vm, connection) {
            Ok(Some(env)) => return Ok(env.into()),
            Ok(None) => {}
            Err(status) => return refusal(status),
        },
    }
    let state = connection.get_mut(vm);
    if state.phase != Phase::Head && !state.wire.unread().is_empty() {
        (state.phase, state.wire.deadline) = (Phase::Head, Moment::after(state.limits.header_timeout));
    }
    match state.phase {
        _ if !state.wire.is_overdue() => wait(vm, connection, Interest::READ),
        Phase::Idle => Ok(Value::NIL),
        _ => refusal(StatusCode::REQUEST_TIMEOUT),
    }
}

fn begin_request(vm: &mut Vm, connection: Data<Connection>) -> std::result::Result<Option<Hash>, StatusCode> {
    let mut room = [MaybeUninit::uninit(); MAX_FIELDS];
    let state = connection.get(vm);
    let Some(head) = request::parse(state.wire.unread(), state.limits.header_size, &mut room)? else { return Ok(None) };
    let template = state.template.get(vm).as_hash().ok_or(StatusCode::INTERNAL_SERVER_ERROR)?;
    let [name, port, peer] = state.addresses.map(|held| held.get(vm));
    let env = env::build(vm, template, &head, [name, port], peer);
    let exchange = Exchange { is_head: head.method == "HEAD", is_1_1: head.is_1_1, keeps_alive: head.keeps_alive };
    let (len, framing, expects_continue) = (head.len, head.framing, head.expects_continue);

    let state = connection.get_mut(vm);
    state.wire.consume(len);
    (state.phase, state.exchange) = (Phase::Answering, exchange);
    state.body = Decoder::new(framing, state.limits.body_size, state.limits.header_size)?;
    state.has_said_all = !exchange.keeps_alive && state.body.is_none();
    if state.body.is_some() {
        state.wire.deadline = Moment::after(state.limits.transfer_timeout);
        if expects_continue && state.wire.unread().is_empty() {
            state.wire.output.extend_from_slice(b"HTTP/1.1 100 Continue\r\n\r\n");
            // What does not go now goes before the response, and the next read notices a client that has gone.
            _ = state.wire.send();
        }
    }
    Ok(Some(env))
}

/// The next piece of the request's body, or nil after the last.
fn read_body(vm: &mut Vm, call: &Call) -> Result {
    let connection = connection(vm, call)?;
    let (state, mut piece) = (connection.get_mut(vm), Vec::new());
    for may_read in [true, false] {
        let Some(body) = &mut state.body else { return Ok(Value::NIL) };
        match body.decode(state.wire.unread(), &mut piece) {
            Ok(used) => state.wire.consume(used),
            Err(status) => return refusal(status),
        }
        if body.is_done() {
            (state.body, state.has_said_all) = (None, !state.exchange.keeps_alive);
        }
        if state.body.is_none() || !piece.is_empty() {
            state.credit(piece.len());
            return Ok(vm.string_from_vec(piece, Encoding::BINARY).into());
        }
        if may_read && state.wire.fill().is_err() {
            return refusal(StatusCode::BAD_REQUEST);
        }
    }
    if state.wire.is_overdue() { refusal(StatusCode::REQUEST_TIMEOUT) } else { wait(vm, connection, Interest::READ) }
}

/// `(connection, status, headers, body)`: whether the body has yet to be written. Nothing is sent.
fn start_response(vm: &mut Vm, call: &Call) -> Result {
    let (connection, headers) = (connection(vm, call)?, vm.to_hash(call[2])?);
    let pieces = call[3].as_array().map(|body| body.to_vec(vm).into_iter().map(|piece| vm.to_str(piece)).collect());
    let pieces: Option<Vec<Str>> = pieces.transpose()?;
    let length = pieces.as_ref().map(|pieces| pieces.iter().map(|piece| piece.len() as u64).sum());

    let state = connection.get_mut(vm);
    let mut exchange = Exchange { keeps_alive: state.exchange.keeps_alive && !state.is_draining, ..state.exchange };
    // A response that failed before any of it was sent gives way to this one.
    if std::mem::replace(&mut state.ending, Ending::NoBody) != Ending::NoBody {
        state.wire.output.clear();
    }
    let mut output = std::mem::take(&mut state.wire.output);
    let ending = response::write_head(vm, call[1], headers, length, &mut exchange, &mut output)?;
    let state = connection.get_mut(vm);
    (state.wire.output, state.exchange, state.ending) = (output, exchange, ending);
    match pieces.filter(|_| length <= Some(PIECE as u64)) {
        Some(pieces) => {
            pieces.into_iter().try_for_each(|piece| write(vm, connection, piece.into())).map(|()| Value::FALSE)
        }
        None => Ok((ending != Ending::NoBody).into()),
    }
}

fn write(vm: &mut Vm, connection: Data<Connection>, piece: Value) -> Result<()> {
    let state = connection.get_mut(vm);
    let (mut ending, mut output) = (state.ending, std::mem::take(&mut state.wire.output));
    let fits = ending.encode(bytes(vm, piece), &mut output);
    let state = connection.get_mut(vm);
    (state.ending, state.wire.output) = (ending, output);
    if fits { Ok(()) } else { Err(response::wrong_length(vm)) }
}

/// Whether the connection may take another request.
fn end_response(vm: &mut Vm, call: &Call) -> Result {
    let state = connection(vm, call)?.get_mut(vm);
    match state.ending {
        Ending::Length(1..) => return Err(response::wrong_length(vm)),
        Ending::Chunked => state.wire.output.extend_from_slice(b"0\r\n\r\n"),
        _ => {}
    }
    state.ending = Ending::NoBody;
    Ok(state.exchange.keeps_alive.into())
}

/// Nil once all is sent, or a negated errno.
fn flush(vm: &mut Vm, call: &Call) -> Result {
    let connection = connection(vm, call)?;
    let state = connection.get_mut(vm);
    let Ok(count) = (if state.wire.output.is_empty() { Ok(0) } else { state.wire.send() }) else {
        return Ok((-libc::EPIPE).into());
    };
    state.is_committed = true;
    let was_blocked = std::mem::replace(&mut state.is_write_blocked, !state.wire.output.is_empty());
    if !state.is_write_blocked {
        return Ok(Value::NIL);
    }
    if was_blocked {
        state.credit(count);
    } else {
        state.wire.deadline = Moment::after(state.limits.transfer_timeout);
    }
    if state.wire.is_overdue() { Ok((-libc::ETIMEDOUT).into()) } else { wait(vm, connection, Interest::WRITE) }
}

/// Makes the next response the last. Between requests, it also ends the wait for another.
fn drain(vm: &mut Vm, call: &Call) -> Result {
    let state = connection(vm, call)?.get_mut(vm);
    state.is_draining = true;
    if state.phase == Phase::Idle || matches!(state.phase, Phase::Opened(at) if at.elapsed() > FIRST_REQUEST_GRACE) {
        state.wire.shut_down(Shutdown::Read);
    }
    Ok(Value::NIL)
}

/// Discards input until the client closes too. Nil once it has.
fn linger(vm: &mut Vm, call: &Call) -> Result {
    let connection = connection(vm, call)?;
    let state = connection.get_mut(vm);
    let is_cut_short = state.ending != Ending::NoBody;
    if is_cut_short || state.phase == Phase::Idle || (state.has_said_all && state.wire.unread().is_empty()) {
        return Ok(Value::NIL);
    }
    if std::mem::replace(&mut state.phase, Phase::Lingering) != Phase::Lingering {
        (state.wire.deadline, state.has_said_all) = (Moment::after(LINGER), false);
        state.wire.shut_down(Shutdown::Write);
    }
    let is_over = state.wire.fill().is_err() || state.wire.is_overdue();
    state.wire.consume(state.wire.unread().len());
    if is_over { Ok(Value::NIL) } else { wait(vm, connection, Interest::READ) }
}

fn close(vm: &mut Vm, call: &Call) -> Result {
    let connection = connection(vm, call)?;
    let state = connection.get(vm);
    // A plain close would pass for the end of such a body, or keep the kernel sending to a client that does not read.
    if state.ending == Ending::Close || state.is_write_blocked {
        state.wire.reset_on_close();
    }
    state.wire.descriptor().into_iter().for_each(|descriptor| vm.interrupt_io(descriptor));
    connection.get_mut(vm).wire.close();
    Ok(Value::NIL)
}

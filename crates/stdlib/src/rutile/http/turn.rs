//! A worker's hold on one request. Once it has ended, nothing that the app kept can reach the connection.

use super::access_log::Entry;
use super::connection::{Connection, Request, Watch};
use super::dispatch::Job;
use super::hub::{Hub, Link};
use super::request::{self, MAX_FIELDS};
use super::response::{self, Body, Ending};
use super::server::{duplicate, duration};
use super::tunnel::Tunnel;
use super::upload::Upload;
use super::wire::{FileBody, PIECE};
use super::{ON_THE_FRONT, await_front, env, payload};
use http::StatusCode;
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rutile_core::system::{Reply, bytes, int, list, reply};
use rutile_vm::prelude::*;
use std::mem::{MaybeUninit, take};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Instant;

/// An Array up to this size is copied whole, so that no thread waits for a slow client. A longer one goes in pieces.
const LARGEST_COPY: u64 = 8 << 20;

#[derive(Trace)]
#[trace(skip)]
pub struct Turn {
    hub: Arc<Hub>,
    /// `None` once it has ended.
    link: Option<Arc<Link>>,
    request: Request,
    response: Response,
    /// Whether the client has been sent any of the response.
    is_committed: bool,
}

#[derive(Default)]
struct Response {
    status: Option<u16>,
    /// What has not been given to the connection yet, and so can still give way to an error's response.
    staged: Vec<u8>,
    file: Option<FileBody>,
    ending: Ending,
    keeps_alive: bool,
    body_size: u64,
}

impl Payload for Turn {}

/// Its worker has crashed or been stopped.
impl Drop for Turn {
    fn drop(&mut self) {
        self.abandon();
    }
}

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::PRIMITIVE).constant("HTTP_PIECE", PIECE);
    boot.primitive("http_env_template", 0, |vm, _| Ok(env::template(vm).into()));
    boot.primitive("http_env", 3, build_env);
    // A String, a descriptor or nil.
    boot.primitive("http_take_input", 1, |vm, call| {
        Ok(match turn(vm, call)?.request.upload.take() {
            Some(Upload::Memory(bytes)) => bytes.into_value(vm),
            Some(Upload::File(file)) => OwnedFd::from(file).into_value(vm),
            None => Value::NIL,
        })
    });
    // `(turn, worker, seconds or nil)`
    boot.primitive("http_watch", 3, |vm, call| {
        let turn = turn(vm, call)?;
        let (worker, head, exchange) = (int(call[1]) as usize, turn.request.head.clone(), turn.request.exchange);
        let deadline = call[2].present().map(|seconds| Instant::now() + duration(seconds));
        turn.with(|connection| {
            connection.watch = deadline.map(|deadline| Box::new(Watch { deadline, worker, head, exchange }));
        });
        Ok(Value::NIL)
    });
    boot.primitive("http_hint", 2, hint);
    boot.primitive("http_begin", 4, begin);
    boot.primitive("http_begin_file", 5, begin_file);
    boot.primitive("http_begin_raw", 3, |vm, call| write_head(vm, call, Body::Raw).map(|()| Value::NIL));
    boot.primitive("http_write", 2, |vm, call| write(vm, call, &[call[1]]).map(|()| Value::NIL));
    boot.primitive("http_flush", 1, flush);
    boot.primitive("http_finish", 1, finish);
    boot.primitive("http_hijack", 1, |vm, call| {
        let taken = turn(vm, call)?.hijack();
        reply(vm, taken.map(|(socket, unread)| list(vm, [socket.into_value(vm), unread.into_value(vm)])))
    });
    boot.primitive("http_committed?", 1, |vm, call| Ok(turn(vm, call)?.is_committed.into()));
    boot.primitive("http_hung_up?", 1, |vm, call| {
        Ok(turn(vm, call)?.with(|connection| connection.wire.has_hung_up).unwrap_or(true).into())
    });
    boot.primitive("http_abandon", 1, |vm, call| {
        turn(vm, call)?.abandon();
        Ok(Value::NIL)
    });
}

fn turn<'vm>(vm: &'vm mut Vm, call: &Call) -> Result<&'vm mut Turn> {
    Ok(payload::<Turn>(vm, call[0])?.get_mut(vm))
}

impl Turn {
    pub fn new(hub: Arc<Hub>, Job { link, request }: Job) -> Self {
        Self { hub, link: Some(link), request, response: Response::default(), is_committed: false }
    }

    /// `None` if the connection is no longer this turn's.
    fn with<T>(&self, act: impl FnOnce(&mut Connection) -> T) -> Option<T> {
        self.hub.with(self.link.as_ref()?, |connection| connection.is_answering().then(|| act(connection)))?
    }

    fn end(&mut self) {
        let (Request { peer, arrived, .. }, Response { status, body_size, .. }) = (&self.request, &self.response);
        if self.link.take().is_some() {
            let (peer, arrived, status, body_size) = (*peer, *arrived, *status, *body_size);
            self.hub.log(Entry { peer, head: &self.request.head, status, body_size, arrived });
        }
    }

    fn abandon(&mut self) {
        if self.is_committed {
            self.with(|connection| {
                // A plain close would pass for the end of such a body.
                if self.response.ending.is_by_closing() {
                    connection.wire.reset_on_close();
                }
                connection.cut();
            });
            return self.end();
        }
        let (status, Request { head, exchange, .. }) = (StatusCode::INTERNAL_SERVER_ERROR, &self.request);
        self.with(|connection| connection.refuse(&self.hub, status, head, *exchange));
        self.link = None;
    }

    /// The app's socket, and what the client has sent since the request.
    fn hijack(&mut self) -> rustix::io::Result<(OwnedFd, Vec<u8>)> {
        let link = self.link.as_ref().ok_or(Errno::PIPE)?;
        let taken = if self.hub.tls.is_some() {
            let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
            let (inner, outer) = rustix::net::socketpair(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
            self.hub.watch(link, &inner)?;
            self.with(|connection| connection.become_tunnel(Tunnel::new(inner))).map(|()| (outer, Vec::new()))
        } else {
            let wire = self.hub.release(link, |connection| connection.is_answering());
            wire.map(|wire| (wire.unread().to_vec(), wire.socket)).map(|(unread, socket)| (socket, unread))
        };
        self.is_committed = true;
        self.end();
        taken.ok_or(Errno::PIPE)
    }
}

/// `(turn, template, [name, port])`
fn build_env(vm: &mut Vm, call: &Call) -> Result {
    let (turn, mut room) = (payload::<Turn>(vm, call[0])?.get(vm), [MaybeUninit::uninit(); MAX_FIELDS]);
    let head = request::parse(&turn.request.head, usize::MAX, &mut room).ok().flatten();
    let Some(((head, template), local)) = head.zip(call[1].as_hash()).zip(call[2].as_array()) else {
        return Err(vm.argument_error("not a request"));
    };
    let origin = env::Origin {
        peer: turn.link.as_ref().map_or("", |link| &link.peer),
        local: [local.at(vm, 0), local.at(vm, 1)],
        default_port: if turn.hub.tls.is_some() { "443" } else { "80" },
    };
    let env = env::build(vm, template, &head, origin);
    if head.authority.is_none() {
        env::drop_host(vm, env)?;
    }
    Ok(env.into())
}

/// `(turn, headers)`. Hints are only advice, so where they cannot go they are dropped.
fn hint(vm: &mut Vm, call: &Call) -> Result {
    let (headers, mut output) = (vm.to_hash(call[1])?, Vec::new());
    response::write_hints(vm, headers, &mut output)?;
    let turn = turn(vm, call)?;
    if turn.request.exchange.is_1_1 && !turn.is_committed {
        turn.with(|connection| connection.wire.push(&mut output));
    }
    Ok(Value::NIL)
}

/// For a call that starts `(turn, status, headers)`. A response of which nothing was sent gives way to this one.
fn write_head(vm: &mut Vm, call: &Call, body: Body) -> Result<()> {
    let headers = vm.to_hash(call[2])?;
    let known = turn(vm, call)?;
    let mut exchange = known.request.exchange;
    exchange.keeps_alive &= known.hub.keeps_connections();
    let room = if let Body::Length(length @ ..LARGEST_COPY) = body { length as usize } else { 0 };
    let mut staged = Vec::with_capacity(room + response::USUAL_HEAD);
    let (status, ending) = response::write_head(vm, call[1], headers, body, &mut exchange, &mut staged)?;
    let (status, keeps_alive) = (Some(status.as_u16()), exchange.keeps_alive);
    turn(vm, call)?.response = Response { status, staged, ending, keeps_alive, ..Response::default() };
    Ok(())
}

/// `(turn, status, headers, body)`: whether the body has yet to be written. Nothing is sent.
fn begin(vm: &mut Vm, call: &Call) -> Result {
    let pieces = call[3].as_array().map(|body| body.to_vec(vm).into_iter().map(|it| vm.to_str(it).map(Value::from)));
    let pieces: Option<Vec<Value>> = pieces.map(Iterator::collect).transpose()?;
    let length = pieces.as_ref().map(|pieces| pieces.iter().map(|&piece| bytes(vm, piece).len() as u64).sum());
    write_head(vm, call, length.map_or(Body::Unknown, Body::Length))?;
    match pieces.filter(|_| length <= Some(LARGEST_COPY)) {
        Some(pieces) => write(vm, call, &pieces).map(|()| Value::FALSE),
        None => Ok((!matches!(turn(vm, call)?.response.ending, Ending::NoBody)).into()),
    }
}

/// `(turn, status, headers, descriptor, size)`: false if the file cannot go as it is, and must be written instead.
fn begin_file(vm: &mut Vm, call: &Call) -> Result {
    let end = int(call[4]).cast_unsigned();
    write_head(vm, call, Body::File(end))?;
    let response = &mut turn(vm, call)?.response;
    if let (Ending::Length(_), Ok(file)) = (&response.ending, duplicate(call[3])) {
        (response.file, response.body_size) = (Some(FileBody { file: file.into(), offset: 0, end }), end);
        response.ending = Ending::NoBody;
    }
    Ok(matches!(response.ending, Ending::NoBody).into())
}

fn write(vm: &mut Vm, call: &Call, pieces: &[Value]) -> Result<()> {
    let mut response = take(&mut turn(vm, call)?.response);
    let has_body = !matches!(response.ending, Ending::NoBody);
    let fits = pieces.iter().map(|&piece| bytes(vm, piece)).all(|piece| {
        response.body_size += if has_body { piece.len() as u64 } else { 0 };
        response.ending.encode(piece, &mut response.staged)
    });
    turn(vm, call)?.response = response;
    if fits { Ok(()) } else { Err(response::wrong_length(vm)) }
}

/// Zero once all is sent, or a negated errno.
fn flush(vm: &mut Vm, call: &Call) -> Result {
    let data = payload::<Turn>(vm, call[0])?;
    let waker = vm.remote_waker(&ON_THE_FRONT);
    let turn = data.get_mut(vm);
    let mut staged = take(&mut turn.response.staged);
    turn.is_committed |= !staged.is_empty();
    let must_wait = turn.with(|connection| {
        connection.wire.push(&mut staged);
        connection.send(&turn.hub.limits).inspect_err(|_| connection.cut()).ok()?;
        connection.writer = connection.wire.has_output().then_some(waker);
        Some(connection.writer.is_some())
    });
    if must_wait == Some(Some(true)) {
        return await_front(vm);
    }
    vm.cancel_waiter();
    reply(vm, must_wait.flatten().map(drop).ok_or(Errno::PIPE))
}

/// Leaves what the client does not take at once to the front. Zero, or a negated errno.
fn finish(vm: &mut Vm, call: &Call) -> Result {
    let response = &mut turn(vm, call)?.response;
    if !response.ending.finish(&mut response.staged) {
        return Err(response::wrong_length(vm));
    }
    let turn = turn(vm, call)?;
    let (mut staged, file) = (take(&mut turn.response.staged), turn.response.file.take());
    let sent = turn.with(|connection| {
        connection.wire.push(&mut staged);
        file.into_iter().for_each(|file| connection.wire.push_file(file));
        connection.finish(turn.response.keeps_alive);
        connection.send(&turn.hub.limits).inspect_err(|_| connection.cut()).ok()
    });
    turn.is_committed = true;
    turn.end();
    reply(vm, sent.flatten().map(drop).ok_or(Errno::PIPE))
}

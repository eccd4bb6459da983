//! The state of one `SSLSocket`. A primitive that would have to wait gives `:wait_readable` or `:wait_writable`.

use super::settings::{Client, Settings};
use super::socket::{RecordBounds, RecordReader, Socket, receive_records, send_records, would_block};
use super::{binary, failure, payload};
use rustls::Connection;
use rustls::server::{Accepted, Acceptor};
use rutile_core::system::{bytes, fd, int, list};
use rutile_vm::prelude::*;
use std::io::{self, BufRead, Write};
use std::sync::Arc;

const SSL_ERROR: &str = "OpenSSL::SSL::SSLError";
/// The most that one record holds.
const RECORD: usize = 16_384;

enum Stage {
    Listening(Acceptor),
    /// Ruby is choosing a context for the client's hello.
    Greeted(Accepted),
    Open(Connection),
    Failed,
}

#[derive(Trace)]
#[trace(skip)]
struct Session {
    stage: Box<Stage>,
    bounds: RecordBounds,
}

impl Payload for Session {
    fn outside_size(&self) -> usize {
        RECORD
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("tls_connect", 1, |vm, call| {
        let connection = payload::<Client>(vm, call[0])?.get(vm).connect();
        let connection = connection.map_err(|error| failure(vm, SSL_ERROR, error))?;
        Ok(session(vm, Stage::Open(connection)))
    });
    boot.primitive("tls_listen", 0, |vm, _| Ok(session(vm, Stage::Listening(Acceptor::default()))));
    boot.primitive("tls_hello", 2, hello);
    boot.primitive("tls_answer", 5, answer);
    boot.primitive("tls_handshake", 2, handshake);
    boot.primitive("tls_read", 2, read);
    // `(session, text, offset)`: how many bytes it made a record of, which `tls_flush` sends.
    boot.primitive("tls_queue", 3, |vm, call| {
        let rest = bytes(vm, call[1]).get(int(call[2]) as usize..).unwrap_or_default();
        let piece = rest[..rest.len().min(RECORD)].to_vec();
        let count = payload::<Session>(vm, call[0])?.get_mut(vm).open().and_then(|(tls, _)| tls.writer().write(&piece));
        settle(vm, count.map(Value::from), sym!("wait_writable"))
    });
    boot.primitive("tls_flush", 2, |vm, call| {
        let session = payload::<Session>(vm, call[0])?.get_mut(vm);
        let sent = session.open().and_then(|(tls, _)| send_records(tls, Socket(fd(call[1]))));
        settle(vm, sent.map(|()| Value::TRUE), sym!("wait_writable"))
    });
    boot.primitive("tls_close", 2, |vm, call| {
        if let Ok((tls, _)) = payload::<Session>(vm, call[0])?.get_mut(vm).open() {
            tls.send_close_notify();
            _ = send_records(tls, Socket(fd(call[1])));
        }
        Ok(Value::NIL)
    });
    boot.primitive("tls_facts", 1, |vm, call| {
        Ok(match &*payload::<Session>(vm, call[0])?.get(vm).stage {
            Stage::Open(connection) => facts(vm, connection),
            _ => Value::NIL,
        })
    });
}

/// `[cipher_suite_id, application_protocol, peer_chain]`
pub fn facts(vm: &Vm, connection: &Connection) -> Value {
    let suite = connection.negotiated_cipher_suite().map(|suite| u32::from(u16::from(suite.suite())));
    let protocol = connection.alpn_protocol().map(|name| binary(vm, name));
    let chain = list(vm, connection.peer_certificates().unwrap_or_default().iter().map(|der| binary(vm, der)));
    list(vm, [suite.into(), protocol.into(), chain])
}

fn session(vm: &Vm, stage: Stage) -> Value {
    vm.new_data(ClassId::INTERNAL, Session { stage: Box::new(stage), bounds: RecordBounds::default() }).into()
}

fn settle(vm: &mut Vm, outcome: io::Result<Value>, wait: Sym) -> Result {
    outcome.or_else(|error| match error.raw_os_error() {
        _ if would_block(&error) => Ok(wait.into()),
        Some(_) => Err(vm.os_error(error, "")),
        None => Err(failure(vm, SSL_ERROR, error)),
    })
}

fn cut_short() -> io::Error {
    io::Error::other("unexpected eof while reading")
}

impl Session {
    fn open(&mut self) -> io::Result<(&mut Connection, &mut RecordBounds)> {
        match &mut *self.stage {
            Stage::Open(connection) => Ok((connection, &mut self.bounds)),
            _ => Err(io::Error::other("the handshake has failed")),
        }
    }

    fn await_hello(&mut self, mut socket: Socket) -> io::Result<()> {
        while let Stage::Listening(acceptor) = &mut *self.stage {
            if acceptor.read_tls(&mut RecordReader(&mut self.bounds, socket))? == 0 {
                return Err(cut_short());
            }
            match acceptor.accept() {
                Ok(None) => {}
                Ok(Some(accepted)) => *self.stage = Stage::Greeted(accepted),
                Err((error, mut alert)) => {
                    *self.stage = Stage::Failed;
                    _ = alert.write_all(&mut socket);
                    return Err(io::Error::other(error));
                }
            }
        }
        Ok(())
    }
}

/// `(session, fd)`: the host name and the application protocols that the client asks for.
fn hello(vm: &mut Vm, call: &Call) -> Result {
    let session = payload::<Session>(vm, call[0])?;
    let outcome = session.get_mut(vm).await_hello(Socket(fd(call[1]))).and_then(|()| {
        let Stage::Greeted(accepted) = &*session.get(vm).stage else {
            return Err(io::Error::other("the handshake has failed"));
        };
        let hello = accepted.client_hello();
        let protocols = hello.alpn().map(|names| list(vm, names.map(|name| binary(vm, name))));
        Ok(list(vm, [Value::from(hello.server_name().map(|name| vm.string(name))), protocols.into()]))
    });
    settle(vm, outcome, sym!("wait_readable"))
}

/// `(session, fd, settings, needs_certificate_or_nil, application_protocol_or_nil)`
fn answer(vm: &mut Vm, call: &Call) -> Result {
    let needs_certificate = (!call[3].is_nil()).then_some(call[3].is_truthy());
    let protocol = call[4].as_string().map(|name| name.bytes(vm));
    let config = payload::<Settings>(vm, call[2])?.get(vm).server(needs_certificate, protocol);
    let config = config.map_err(|error| failure(vm, SSL_ERROR, error))?;
    let stage = &mut *payload::<Session>(vm, call[0])?.get_mut(vm).stage;
    if let Stage::Greeted(accepted) = std::mem::replace(stage, Stage::Failed) {
        match accepted.into_connection(Arc::new(config)) {
            Ok(connection) => *stage = Stage::Open(connection.into()),
            Err((error, mut alert)) => {
                _ = alert.write_all(&mut Socket(fd(call[1])));
                return Err(failure(vm, SSL_ERROR, error));
            }
        }
    }
    Ok(Value::NIL)
}

/// `(session, fd)`: true once it is complete.
fn handshake(vm: &mut Vm, call: &Call) -> Result {
    let (socket, mut wait) = (Socket(fd(call[1])), sym!("wait_writable"));
    let outcome = payload::<Session>(vm, call[0])?.get_mut(vm).open().and_then(|(tls, bounds)| {
        loop {
            wait = sym!("wait_writable");
            send_records(tls, socket)?;
            if !tls.is_handshaking() {
                return Ok(Value::TRUE);
            }
            wait = sym!("wait_readable");
            if receive_records(tls, &mut RecordReader(bounds, socket), socket)? == 0 {
                return Err(cut_short());
            }
        }
    });
    settle(vm, outcome, wait)
}

/// `(session, fd)`: the text of one record; nil if the peer has closed the session, and false if only the socket.
fn read(vm: &mut Vm, call: &Call) -> Result {
    let socket = Socket(fd(call[1]));
    let outcome = payload::<Session>(vm, call[0])?.get_mut(vm).open().and_then(|(tls, bounds)| {
        loop {
            let mut reader = tls.reader();
            match reader.fill_buf().map(<[u8]>::to_vec) {
                Err(error) if would_block(&error) => {}
                outcome => return outcome.inspect(|text| reader.consume(text.len())),
            }
            // The peer may await the answer to a change of keys. A fault here is the writer's to report.
            _ = send_records(tls, socket);
            receive_records(tls, &mut RecordReader(bounds, socket), socket)?;
        }
    });
    let outcome = match outcome {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(Value::FALSE),
        outcome => outcome.map(|text| (!text.is_empty()).then(|| vm.string_from_vec(text, Encoding::BINARY)).into()),
    };
    settle(vm, outcome, sym!("wait_readable"))
}

//! The state of one `SSLSocket`. A primitive that would have to wait gives `:wait_readable` or `:wait_writable`.

use super::line::Line;
use super::settings::{SSL_ERROR, Settings};
use super::socket::{RecordReader, Socket, explain, process_records, send_records, would_block};
use super::verifier::{Judge, Verifier};
use super::{binary, byte_strings, failure, optional_bytes, payload};
use rustls::Connection;
use rustls::server::{Accepted, Acceptor};
use rutile_core::system::{bytes, fd, int, list};
use rutile_vm::prelude::*;
use std::io::{self, BufRead, Write};
use std::sync::Arc;

/// The most that one record holds.
const RECORD: usize = 16_384;

enum Stage {
    Listening(Acceptor),
    /// Ruby is choosing a context for the client's hello.
    Greeted(Accepted),
    Open(Connection),
    /// Also while the handshake is calling Ruby, which must then find nothing to change.
    Failed,
}

#[derive(Trace)]
#[trace(skip)]
struct Session {
    stage: Box<Stage>,
    reader: RecordReader,
    line: Arc<Line>,
}

impl Payload for Session {
    fn outside_size(&self) -> usize {
        RECORD
    }
}

pub fn define(boot: &mut Boot) {
    // `(settings, name_to_send_or_nil)`
    boot.primitive("tls_connect", 2, |vm, call| {
        let (settings, line) = (payload::<Settings>(vm, call[0])?.get(vm), Arc::<Line>::default());
        let connection =
            settings.client(optional_bytes(vm, call[1]), Judge::Socket(line.clone())).and_then(|it| it.connect());
        let connection = connection.map_err(|error| failure(vm, SSL_ERROR, error))?;
        Ok(session(vm, Stage::Open(connection), line))
    });
    boot.primitive("tls_listen", 0, |vm, _| Ok(session(vm, Stage::Listening(Acceptor::default()), Arc::default())));
    boot.primitive("tls_hello", 2, hello);
    boot.primitive("tls_answer", 5, answer);
    boot.primitive("tls_handshake", 3, handshake);
    boot.primitive("tls_logged_keys", 1, |vm, call| {
        Ok(list(vm, payload::<Session>(vm, call[0])?.get(vm).line.logged_keys.take()))
    });
    // `(session, label, length, context_or_nil)`
    boot.primitive("tls_export", 4, |vm, call| {
        let ([label, context], len) =
            ([call[1], call[3]].map(|it| optional_bytes(vm, it).map(Vec::from)), int(call[2]) as usize);
        vm.check_size(len)?;
        let material = payload::<Session>(vm, call[0])?.get_mut(vm).open().and_then(|(tls, _)| {
            tls.export_keying_material(vec![0; len], &label.unwrap_or_default(), context.as_deref()).map_err(explain)
        });
        settle(vm, material.map(|material| binary(vm, &material)), sym!("wait_readable"))
    });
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

/// `[cipher_suite_id, application_protocol, peer_chain, group_id]`
pub fn facts(vm: &Vm, connection: &Connection) -> Value {
    let suite = connection.negotiated_cipher_suite().map(|suite| u32::from(u16::from(suite.suite())));
    let protocol = connection.alpn_protocol().map(|name| binary(vm, name));
    let chain = list(vm, connection.peer_certificates().unwrap_or_default().iter().map(|der| binary(vm, der)));
    let group = connection.negotiated_key_exchange_group().map(|group| u32::from(u16::from(group.name())));
    list(vm, [suite.into(), protocol.into(), chain, group.into()])
}

fn session(vm: &Vm, stage: Stage, line: Arc<Line>) -> Value {
    vm.new_data(ClassId::OBJECT, Session { stage: Box::new(stage), reader: RecordReader::default(), line }).into()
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
    fn open(&mut self) -> io::Result<(&mut Connection, &mut RecordReader)> {
        match &mut *self.stage {
            Stage::Open(connection) => Ok((connection, &mut self.reader)),
            _ => Err(io::Error::other("the handshake has failed")),
        }
    }

    fn await_hello(&mut self, mut socket: Socket) -> io::Result<()> {
        while let Stage::Listening(acceptor) = &mut *self.stage {
            if self.reader.feed(socket, |bytes| acceptor.read_tls(bytes))? == 0 {
                return Err(cut_short());
            }
            match acceptor.accept() {
                Ok(None) => {}
                Ok(Some(accepted)) => *self.stage = Stage::Greeted(accepted),
                Err((error, mut alert)) => {
                    *self.stage = Stage::Failed;
                    _ = alert.write_all(&mut socket);
                    return Err(explain(error));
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

/// `(session, fd, settings, needs_certificate_or_nil, names_of_authorities)`
fn answer(vm: &mut Vm, call: &Call) -> Result {
    let line = &payload::<Session>(vm, call[0])?.get(vm).line;
    let verifier = (!call[3].is_nil()).then(|| Verifier {
        judge: Judge::Socket(line.clone()),
        needs_certificate: call[3].is_truthy(),
        authorities: byte_strings(vm, call[4]).into_iter().map(Into::into).collect(),
    });
    let config = payload::<Settings>(vm, call[2])?.get(vm).server(verifier, line);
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

/// `(session, fd, ssl_socket)`: true once it is complete.
fn handshake(vm: &mut Vm, call: &Call) -> Result {
    let (session, socket) = (payload::<Session>(vm, call[0])?, Socket(fd(call[1])));
    loop {
        let sent =
            session.get_mut(vm).open().and_then(|(tls, _)| send_records(tls, socket).map(|()| tls.is_handshaking()));
        if !matches!(sent, Ok(true)) {
            return settle(vm, sent.map(|_| Value::TRUE), sym!("wait_writable"));
        }
        let state = session.get_mut(vm);
        match state.open().and_then(|(tls, reader)| reader.feed(socket, |bytes| tls.read_tls(bytes))) {
            Ok(1..) => {}
            outcome => return settle(vm, outcome.and(Err(cut_short())), sym!("wait_readable")),
        }
        let (line, stage) = (state.line.clone(), std::mem::replace(&mut *state.stage, Stage::Failed));
        let Stage::Open(mut tls) = stage else { continue };
        if let Err(error) = line.open(vm, call[2], || tls.process_new_packets())? {
            _ = send_records(&mut tls, socket);
            return settle(vm, Err(explain(error)), sym!("wait_readable"));
        }
        *session.get_mut(vm).stage = Stage::Open(tls);
    }
}

/// `(session, fd)`: the text of one record; nil if the peer has closed the session, and false if only the socket.
fn read(vm: &mut Vm, call: &Call) -> Result {
    let socket = Socket(fd(call[1]));
    let outcome = payload::<Session>(vm, call[0])?.get_mut(vm).open().and_then(|(tls, records)| {
        loop {
            let mut reader = tls.reader();
            match reader.fill_buf().map(<[u8]>::to_vec) {
                Err(error) if would_block(&error) => {}
                outcome => return outcome.inspect(|text| reader.consume(text.len())),
            }
            // The peer may await the answer to a change of keys. A fault here is the writer's to report.
            _ = send_records(tls, socket);
            records.feed(socket, |bytes| tls.read_tls(bytes))?;
            process_records(tls, socket)?;
        }
    });
    let outcome = match outcome {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(Value::FALSE),
        outcome => outcome.map(|text| (!text.is_empty()).then(|| vm.string_from_vec(text, Encoding::BINARY)).into()),
    };
    settle(vm, outcome, sym!("wait_readable"))
}

//! The protocol of MySQL and MariaDB, on a database link. Every primitive takes the link and the session first.

mod answer;
mod cancel;
mod login;
mod packets;
mod values;

use crate::database::wire::Wire;
use crate::database::with_link;
use crate::native::payload;
use crate::openssl::settings::Client;
use answer::{Event, Expected};
use login::{Account, Login};
use mysql_common::constants::{CapabilityFlags, Command};
use mysql_common::packets::{ComStmtExecuteRequestBuilder, ComStmtSendLongData};
use mysql_common::value::Value as Cell;
use packets::{Packets, serialized};
use parking_lot::Mutex;
use rutile_core::system::{bytes, int, items, list};
use rutile_vm::prelude::*;
use std::io;
use std::sync::Arc;

struct Session {
    login: Login,
    packets: Packets,
    expected: Expected,
}

/// A canceller uses it too, but only while it has the wire, which the heap then finds gone before it takes this lock.
#[derive(Trace)]
#[trace(skip)]
struct Slot(Arc<Mutex<Session>>);

impl Payload for Slot {}

pub fn define(boot: &mut Boot) {
    boot.primitive("mysql_session", 8, new_session);
    boot.primitive("mysql_login", 2, log_in);
    boot.primitive("mysql_command", 4, command);
    boot.primitive("mysql_execute", 4, execute);
    // `(link, session, bytes)`: one more packet of the exchange that is going on.
    boot.primitive("mysql_continue", 3, |vm, call| {
        let packet = bytes(vm, call[2]).to_vec();
        with_session(vm, call, |session, wire| session.packets.send(wire, &packet).map(|()| Value::NIL))
    });
    boot.primitive("mysql_receive", 3, receive);
}

fn with_session<T>(vm: &mut Vm, call: &Call, work: impl FnOnce(&mut Session, &mut Wire) -> io::Result<T>) -> Result<T> {
    let session = payload::<Slot>(vm, call[1])?.get(vm).0.clone();
    with_link(vm, call[0], |link| {
        let (wire, mut session) = (link.wire()?, session.lock());
        let outcome = work(&mut session, wire);
        link.is_busy = !matches!(session.expected, Expected::Nothing);
        outcome
    })
}

/// `(user, password, database_or_nil, flags, tls_client_or_nil, needs_tls, allows_cleartext, attributes)`
fn new_session(vm: &mut Vm, call: &Call) -> Result {
    let texts: Vec<_> =
        items(vm, call[7]).into_iter().map(|it| String::from_utf8_lossy(bytes(vm, it)).into_owned()).collect();
    let account = Account {
        attributes: texts.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect(),
        user: bytes(vm, call[0]).to_vec(),
        password: bytes(vm, call[1]).to_vec(),
        database: call[2].as_string().map(|name| name.bytes(vm).to_vec()),
        flags: CapabilityFlags::from_bits_truncate(int(call[3]) as u32),
        tls: call[4].as_data::<Client>().map(|client| client.get(vm).clone()),
        needs_tls: call[5].is_truthy(),
        allows_cleartext: call[6].is_truthy(),
    };
    let session = Session { login: Login::new(account), packets: Packets::default(), expected: Expected::Nothing };
    Ok(vm.new_data(ClassId::INTERNAL, Slot(Arc::new(Mutex::new(session)))).into())
}

/// `[connection_id, server_version, last_event]`, or nil until the handshake has ended.
fn log_in(vm: &mut Vm, call: &Call) -> Result {
    let ending = with_session(vm, call, |Session { login, packets, .. }, wire| {
        let Some(packet) = login.advance(packets, wire)? else { return Ok(None) };
        let event = Expected::Outcome { is_binary: false }.read(&packet)?;
        Ok(event.map(|event| (login.connection_id, login.server_version.clone(), event)))
    })?;
    let Some((id, version, event)) = ending else { return Ok(Value::NIL) };
    let session = payload::<Slot>(vm, call[1])?.get(vm).0.clone();
    with_link(vm, call[0], |link| {
        link.canceller = Some(Arc::new(move |wire| cancel::recover(&mut session.lock(), wire).is_ok()));
        Ok(())
    })?;
    Ok(list(vm, [id.into(), vm.string(&version).value(), values::event(vm, event)]))
}

/// `(link, session, command_byte, argument)`
fn command(vm: &mut Vm, call: &Call) -> Result {
    let packet = [&[int(call[2]) as u8], bytes(vm, call[3])].concat();
    with_session(vm, call, |session, wire| {
        session.packets.send_command(wire, &packet)?;
        session.expected = match packet[0] {
            byte if byte == Command::COM_STMT_PREPARE as u8 => Expected::Statement,
            byte if byte == Command::COM_STMT_CLOSE as u8 || byte == Command::COM_QUIT as u8 => Expected::Nothing,
            _ => Expected::Outcome { is_binary: false },
        };
        Ok(Value::NIL)
    })
}

/// `(link, session, statement_id, parameters)`
fn execute(vm: &mut Vm, call: &Call) -> Result {
    /// Well under the smallest `max_allowed_packet` that servers come with.
    const PIECE: usize = 1 << 19;
    let id = int(call[2]) as u32;
    let (parameters, types): (Vec<_>, Vec<_>) =
        items(vm, call[3]).into_iter().map(|value| values::parameter(vm, value)).unzip();
    with_session(vm, call, |session, wire| {
        let (request, sends_texts_apart) = ComStmtExecuteRequestBuilder::new(id).build(&parameters);
        for (index, parameter) in parameters.iter().enumerate().filter(|_| sends_texts_apart) {
            let Cell::Bytes(text) = parameter else { continue };
            for piece in text.chunks(PIECE).chain(text.is_empty().then_some(&[][..])) {
                session.packets.send_command(wire, &serialized(&ComStmtSendLongData::new(id, index as u16, piece)))?;
            }
        }
        // mysql_common has no way to be told a type. They follow the header, the bitmap of NULLs and a flag, two bytes each.
        let (mut packet, first_type) = (serialized(&request), 10 + parameters.len().div_ceil(8) + 1);
        for (index, kind) in types.iter().enumerate() {
            kind.iter().for_each(|&kind| packet[first_type + 2 * index] = kind as u8);
        }
        session.packets.send_command(wire, &packet)?;
        session.expected = Expected::Outcome { is_binary: true };
        Ok(Value::NIL)
    })
}

/// `(link, session, rows)`: the next event, or nil if none has arrived whole. Rows are added to `rows` instead.
fn receive(vm: &mut Vm, call: &Call) -> Result {
    let rows = vm.to_ary(call[2])?;
    let next = |session: &mut Session, wire: &mut Wire| {
        while let Some(packet) = session.packets.receive(wire)? {
            if let Some(event) = session.expected.read(&packet)? {
                return Ok(Some(event));
            }
        }
        Ok(None)
    };
    while let Some(event) = with_session(vm, call, next)? {
        let is_row = matches!(event, Event::Row(_));
        let event = values::event(vm, event);
        if !is_row {
            return Ok(event);
        }
        rows.push(vm, event)?;
    }
    Ok(Value::NIL)
}

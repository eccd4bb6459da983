//! Ending a query on the server, from another connection. All of this blocks, so it runs outside any heap.

use super::Session;
use super::answer::{Event, Expected};
use super::login::{Account, Login};
use super::packets::{OK, Packets};
use crate::database::PATIENCE;
use crate::database::wire::{Wire, protocol_error};
use mysql_common::constants::Command;
use std::io;
use std::time::{Duration, Instant};

const QUERY_INTERRUPTED: u16 = 1317;

/// Kills the query until its answer has ended, and throws that away. Once is not enough: the server ignores the
/// request if it has not yet begun the query. A connection that cannot be kept is killed whole.
pub fn recover(session: &mut Session, wire: &mut Wire) -> io::Result<()> {
    let mut pause = Duration::from_millis(1);
    while pause < PATIENCE / 2 && (!wire.has_unsent() || pause == Duration::from_millis(1)) {
        // If the server has gone, this fails. Its successor may have given the number to someone else.
        wire.exchange()?;
        match wire.block_on(Instant::now() + pause, |wire| skip_answer(session, wire)) {
            Err(error) if error.kind() == io::ErrorKind::TimedOut => kill(&session.login, "QUERY", wire)?,
            outcome => return outcome,
        }
        pause = (pause * 2).max(Duration::from_millis(50));
    }
    kill(&session.login, "CONNECTION", wire).and(Err(io::ErrorKind::TimedOut.into()))
}

fn skip_answer(session: &mut Session, wire: &mut Wire) -> io::Result<Option<()>> {
    while !matches!(session.expected, Expected::Nothing) {
        let Some(packet) = session.packets.receive(wire)? else { return Ok(None) };
        match session.expected.read(&packet)? {
            // Such an error as a deadlock may have ended the transaction, and the program would never hear of it.
            Some(Event::Failed(error)) if error.error_code() != QUERY_INTERRUPTED => {
                return Err(protocol_error(error.to_string()));
            }
            Some(Event::FileRequest(_)) => return Err(protocol_error("the interrupted query waits for a file")),
            _ => {}
        }
    }
    Ok(Some(()))
}

/// The server has acted on it when this returns, so it cannot strike a later query.
fn kill(victim: &Login, what: &str, beside: &Wire) -> io::Result<()> {
    let account = Account { database: None, needs_tls: beside.tls().is_some(), ..victim.account().clone() };
    let (mut login, mut packets, deadline) = (Login::new(account), Packets::default(), Instant::now() + PATIENCE);
    let mut wire = beside.redial()?;
    if wire.block_on(deadline, |wire| login.advance(&mut packets, wire))?[0] != OK {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let statement = format!("KILL {what} {}", victim.connection_id);
    packets.send_command(&mut wire, &[&[Command::COM_QUERY as u8], statement.as_bytes()].concat())?;
    wire.block_on(deadline, |wire| packets.receive(wire))?;
    packets.send_command(&mut wire, &[Command::COM_QUIT as u8])?;
    _ = wire.exchange();
    Ok(())
}

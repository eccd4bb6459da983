//! Numbered packets on a wire, and the two kinds that every exchange may end in.

use crate::database::wire::{Wire, protocol_error};
use mysql_common::constants::CapabilityFlags;
use mysql_common::io::ParseBuf;
use mysql_common::packets::session_state_change::SessionStateChange;
use mysql_common::packets::{ErrPacket, OkPacket, OkPacketDeserializer, OkPacketKind, ServerError};
use mysql_common::proto::codec::PacketCodec;
use mysql_common::proto::{MyDeserialize, MySerialize};
use std::io;

/// The most that a server can be set to take.
pub const LARGEST_PACKET: usize = 1 << 30;
pub const OK: u8 = 0x00;
pub const END: u8 = 0xfe;
pub const ERROR: u8 = 0xff;

pub struct Packets {
    codec: PacketCodec,
    partial: Vec<u8>,
}

impl Default for Packets {
    fn default() -> Self {
        let mut codec = PacketCodec::default();
        codec.max_allowed_packet = LARGEST_PACKET;
        Self { codec, partial: Vec::new() }
    }
}

impl Packets {
    pub fn send(&mut self, wire: &mut Wire, mut packet: &[u8]) -> io::Result<()> {
        self.codec.encode(&mut packet, &mut wire.outbox).map_err(protocol_error)
    }

    pub fn send_command(&mut self, wire: &mut Wire, packet: &[u8]) -> io::Result<()> {
        self.codec.reset_seq_id();
        self.send(wire, packet)
    }

    pub fn receive(&mut self, wire: &mut Wire) -> io::Result<Option<Vec<u8>>> {
        let is_whole = self.codec.decode(&mut wire.inbox, &mut self.partial).map_err(protocol_error)?;
        Ok(is_whole.then(|| std::mem::take(&mut self.partial)))
    }
}

pub fn serialized(packet: &impl MySerialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.serialize(&mut bytes);
    bytes
}

pub fn parse<'a, T: MyDeserialize<'a, Ctx = ()>>(packet: &'a [u8]) -> io::Result<T> {
    ParseBuf(packet).parse(())
}

pub fn parse_ok<Kind: OkPacketKind>(packet: &[u8]) -> io::Result<OkPacket<'_>> {
    let flags = CapabilityFlags::CLIENT_PROTOCOL_41 | CapabilityFlags::CLIENT_SESSION_TRACK;
    let outcome = ParseBuf(packet).parse::<OkPacketDeserializer<Kind>>(flags)?.into_inner();
    // In an encoding such as GBK, the last byte of a UTF-8 character would swallow the backslash of an escape.
    for change in outcome.session_state_info().unwrap_or_default() {
        let Ok(SessionStateChange::SystemVariables(variables)) = change.decode() else { continue };
        let client_encoding = variables.iter().find(|variable| variable.name_bytes() == b"character_set_client");
        if let Some(other) = client_encoding.filter(|encoding| !encoding.value_bytes().starts_with(b"utf8")) {
            return Err(protocol_error(format!("the charset must stay UTF-8, not {}", other.value_str())));
        }
    }
    Ok(outcome)
}

pub fn parse_error(packet: &[u8]) -> io::Result<ServerError<'static>> {
    // A server that refuses a connection outright gives no SQL state.
    let has_state = packet.get(3) == Some(&b'#');
    match ParseBuf(packet).parse(if has_state {
        CapabilityFlags::CLIENT_PROTOCOL_41
    } else {
        CapabilityFlags::empty()
    })? {
        ErrPacket::Error(error) => Ok(error.into_owned()),
        ErrPacket::Progress(_) => Err(protocol_error("unexpected progress report")),
    }
}

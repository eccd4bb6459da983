//! The handshake. It is written once, without waits, for a heap and for the thread that kills an abandoned query.

use super::packets::{END, ERROR, LARGEST_PACKET, OK, Packets, parse, serialized};
use crate::database::wire::{Wire, protocol_error};
use crate::openssl::settings::Client;
use mysql_common::auth::plugins::{AuthProc, ChallengeResponsePlugin, Context};
use mysql_common::collations::CollationId;
use mysql_common::constants::CapabilityFlags as Flags;
use mysql_common::packets::{AuthPlugin, AuthSwitchRequest, HandshakePacket, HandshakeResponse, SslRequest};
use std::collections::HashMap;
use std::io;

const NEEDED: Flags = Flags::CLIENT_PROTOCOL_41.union(Flags::CLIENT_SECURE_CONNECTION).union(Flags::CLIENT_PLUGIN_AUTH);
const WANTED: Flags = Flags::CLIENT_LONG_PASSWORD
    .union(Flags::CLIENT_LONG_FLAG)
    .union(Flags::CLIENT_TRANSACTIONS)
    .union(Flags::CLIENT_SESSION_TRACK)
    .union(Flags::CLIENT_MULTI_RESULTS)
    .union(Flags::CLIENT_PS_MULTI_RESULTS)
    .union(Flags::CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA);
/// The flags that a program may add. The others would change the protocol.
const OPTIONAL: Flags = Flags::CLIENT_FOUND_ROWS
    .union(Flags::CLIENT_MULTI_STATEMENTS)
    .union(Flags::CLIENT_IGNORE_SPACE)
    .union(Flags::CLIENT_INTERACTIVE)
    .union(Flags::CLIENT_CONNECT_ATTRS)
    .union(Flags::CLIENT_LOCAL_FILES)
    .union(Flags::CLIENT_ODBC)
    .union(Flags::CLIENT_NO_SCHEMA);
const MORE_DATA: u8 = 0x01;

#[derive(Clone)]
pub struct Account {
    pub user: Vec<u8>,
    pub password: Vec<u8>,
    pub database: Option<Vec<u8>>,
    pub flags: Flags,
    pub tls: Option<Client>,
    pub needs_tls: bool,
    pub allows_cleartext: bool,
    pub attributes: HashMap<String, String>,
}

pub struct Login {
    account: Account,
    plugin: Option<AuthProc>,
    nonce: Vec<u8>,
    pub connection_id: u32,
    pub server_version: String,
}

struct Secrets<'a>(&'a Account, &'a Wire, &'a [u8]);

impl Context for Secrets<'_> {
    fn pass(&self) -> &[u8] {
        &self.0.password
    }

    fn is_ipc_transport(&self) -> bool {
        self.1.is_local()
    }

    fn is_tls_transport(&self) -> bool {
        self.1.tls().is_some()
    }

    fn scramble(&self) -> &[u8] {
        self.2
    }

    fn server_key_pem(&self) -> Option<&[u8]> {
        None
    }
}

impl Login {
    pub fn new(account: Account) -> Self {
        Self { account, plugin: None, nonce: Vec::new(), connection_id: 0, server_version: String::new() }
    }

    /// Answers what has arrived. Gives the OK or error packet that ends the handshake, once it is there.
    pub fn advance(&mut self, packets: &mut Packets, wire: &mut Wire) -> io::Result<Option<Vec<u8>>> {
        while let Some(packet) = packets.receive(wire)? {
            let answer = match packet[..] {
                [ERROR, ..] => return Ok(Some(packet)),
                _ if self.plugin.is_none() => Some(self.greet(&parse(&packet)?, packets, wire)?),
                [OK, ..] => return Ok(Some(packet)),
                [END, ..] => {
                    let request: AuthSwitchRequest = parse(&packet)?;
                    self.begin(&request.auth_plugin(), request.plugin_data(), wire)?
                }
                [MORE_DATA, ref challenge @ ..] => self.respond(challenge, wire)?,
                _ => return Err(protocol_error("unexpected packet in the handshake")),
            };
            answer.map_or(Ok(()), |answer| packets.send(wire, &answer))?;
        }
        Ok(None)
    }

    fn greet(&mut self, greeting: &HandshakePacket, packets: &mut Packets, wire: &mut Wire) -> io::Result<Vec<u8>> {
        let offered = greeting.capabilities();
        if !offered.contains(NEEDED) {
            return Err(protocol_error("the server's protocol is too old"));
        }
        (self.connection_id, self.server_version) = (greeting.connection_id(), greeting.server_version_str().into());
        let mut flags = (NEEDED | WANTED | (self.account.flags & OPTIONAL)) & offered;
        flags.set(Flags::CLIENT_CONNECT_WITH_DB, self.account.database.is_some());
        if let Some(client) = self.account.tls.clone().filter(|_| offered.contains(Flags::CLIENT_SSL)) {
            flags |= Flags::CLIENT_SSL;
            let request = SslRequest::new(flags, LARGEST_PACKET as u32, CollationId::UTF8MB4_GENERAL_CI as u8);
            packets.send(wire, &serialized(&request))?;
            wire.start_tls(client)?;
        } else if self.account.needs_tls {
            return Err(protocol_error("SSL is required, but the server does not support it"));
        }
        // The server asks again if the account needs another plugin than the one that is tried first.
        let plugin = greeting.auth_plugin().filter(|plugin| *plugin == AuthPlugin::CachingSha2Password);
        let plugin = plugin.unwrap_or(AuthPlugin::MysqlNativePassword);
        let proof = self.begin(&plugin, &greeting.nonce(), wire)?;
        let (user, database) = (Some(&self.account.user[..]), self.account.database.as_deref());
        // The version only selects utf8mb4, which every server since that one has.
        let size = LARGEST_PACKET as u32;
        let attributes = flags.contains(Flags::CLIENT_CONNECT_ATTRS).then(|| self.account.attributes.clone());
        Ok(serialized(&HandshakeResponse::new(proof, (5, 5, 3), user, database, Some(plugin), flags, attributes, size)))
    }

    fn begin(&mut self, plugin: &AuthPlugin, nonce: &[u8], wire: &Wire) -> io::Result<Option<Vec<u8>>> {
        match plugin {
            AuthPlugin::MysqlNativePassword | AuthPlugin::CachingSha2Password => {}
            AuthPlugin::MysqlClearPassword if self.account.allows_cleartext => {}
            _ => {
                let name = String::from_utf8_lossy(plugin.as_bytes());
                return Err(protocol_error(format!("Authentication plugin '{name}' is not supported or not enabled")));
            }
        }
        (self.plugin, self.nonce) = (Some(plugin.init().map_err(protocol_error)?), nonce.to_vec());
        self.respond(nonce, wire)
    }

    fn respond(&mut self, challenge: &[u8], wire: &Wire) -> io::Result<Option<Vec<u8>>> {
        let plugin = self.plugin.as_mut().ok_or_else(|| protocol_error("no greeting"))?;
        let response = plugin.run(Secrets(&self.account, wire, &self.nonce), challenge).map_err(protocol_error)?;
        Ok(response.data().map(Vec::from))
    }

    pub fn account(&self) -> &Account {
        &self.account
    }
}

//! A buffered connection to a database server, with or without TLS. It holds nothing of a heap, so it can outlive one.

use crate::openssl::settings::Client;
use crate::openssl::socket::{Socket, process_records, send_records, would_block};
use bytes::{Buf, BytesMut};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{Shutdown, SocketAddrAny, SocketFlags, SocketType};
use rustls::Connection;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Instant;

const READ_SIZE: usize = 16_384;

pub struct Wire {
    socket: OwnedFd,
    address: SocketAddrAny,
    tls: Option<(Box<Connection>, Client)>,
    /// What was queued before TLS began, and goes first.
    clear_outbox: BytesMut,
    pub outbox: BytesMut,
    pub inbox: BytesMut,
}

pub fn protocol_error(what: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}

impl Wire {
    pub fn new(socket: OwnedFd) -> io::Result<Self> {
        let address = rustix::net::getpeername(&socket)?.ok_or(Errno::NOTCONN)?;
        Ok(Self::to(socket, address))
    }

    fn to(socket: OwnedFd, address: SocketAddrAny) -> Self {
        Self {
            socket,
            address,
            tls: None,
            clear_outbox: BytesMut::new(),
            outbox: BytesMut::new(),
            inbox: BytesMut::new(),
        }
    }

    /// Starts another connection to the very address of this one, with no name lookup.
    pub fn redial(&self) -> io::Result<Self> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let socket = rustix::net::socket_with(self.address.address_family(), SocketType::STREAM, flags, None)?;
        if !self.is_local() {
            // Else a request that follows the TLS handshake waits 40 ms for a delayed acknowledgement.
            rustix::net::sockopt::set_tcp_nodelay(&socket, true)?;
        }
        match rustix::net::connect(&socket, &self.address) {
            Ok(()) | Err(Errno::INPROGRESS) => Ok(Self::to(socket, self.address.clone())),
            Err(error) => Err(error.into()),
        }
    }

    pub fn start_tls(&mut self, client: Client) -> io::Result<()> {
        // Anyone on the path could have sent these bytes, which would then pass for the verified server's.
        if !self.inbox.is_empty() {
            return Err(protocol_error("received unencrypted data after the request for SSL"));
        }
        self.clear_outbox = self.outbox.split();
        self.tls = Some((Box::new(client.connect().map_err(protocol_error)?), client));
        Ok(())
    }

    pub fn tls(&self) -> Option<&Connection> {
        self.tls.as_ref().map(|(connection, _)| &**connection)
    }

    pub fn tls_client(&self) -> Option<Client> {
        self.tls.as_ref().map(|(_, client)| client.clone())
    }

    pub fn is_local(&self) -> bool {
        self.address.address_family() == rustix::net::AddressFamily::UNIX
    }

    pub fn has_unsent(&self) -> bool {
        !self.outbox.is_empty() || self.wants_write()
    }

    pub fn wants_write(&self) -> bool {
        let has_queued = !self.outbox.is_empty();
        !self.clear_outbox.is_empty()
            || self.tls().map_or(has_queued, |tls| tls.wants_write() || (has_queued && !tls.is_handshaking()))
    }

    /// Sends and receives what it can without waiting. True if anything came.
    pub fn exchange(&mut self) -> io::Result<bool> {
        // A server that hangs up says why first, so a failed write is reported only when nothing is left to read.
        let sent = self.send();
        let hang_up = || io::Error::new(io::ErrorKind::UnexpectedEof, "server closed the connection unexpectedly");
        match self.receive() {
            Ok(0) => Err(hang_up()),
            Err(error) if error.kind() == io::ErrorKind::ConnectionReset => Err(hang_up()),
            Err(error) if would_block(&error) => {
                sent.or_else(|error| if would_block(&error) { Ok(()) } else { Err(error) }).map(|()| false)
            }
            outcome => outcome.map(|_| true),
        }
    }

    fn send(&mut self) -> io::Result<()> {
        let mut socket = Socket(self.socket.as_fd());
        let clear = if self.tls.is_some() { &mut self.clear_outbox } else { &mut self.outbox };
        while !clear.is_empty() {
            let count = socket.write(clear)?;
            clear.advance(count);
        }
        let Some((tls, _)) = &mut self.tls else { return Ok(()) };
        send_records(tls, socket)?;
        while !self.outbox.is_empty() && !tls.is_handshaking() {
            let count = tls.writer().write(&self.outbox)?;
            self.outbox.advance(count);
            send_records(tls, socket)?;
        }
        Ok(())
    }

    fn receive(&mut self) -> io::Result<usize> {
        let (mut socket, mut room) = (Socket(self.socket.as_fd()), [0; READ_SIZE]);
        let Some((tls, _)) = &mut self.tls else {
            return socket.read(&mut room).inspect(|&count| self.inbox.extend_from_slice(&room[..count]));
        };
        let arrived = tls.read_tls(&mut socket)?;
        process_records(tls, socket)?;
        while let Ok(count @ 1..) = tls.reader().read(&mut room) {
            self.inbox.extend_from_slice(&room[..count]);
        }
        Ok(arrived)
    }

    /// Exchanges until `step` gives something. It blocks the OS thread, so it is not for a heap's.
    pub fn block_on<T>(
        &mut self,
        deadline: Instant,
        mut step: impl FnMut(&mut Self) -> io::Result<Option<T>>,
    ) -> io::Result<T> {
        loop {
            if let Some(outcome) = step(self)? {
                return Ok(outcome);
            }
            let left = deadline.checked_duration_since(Instant::now()).ok_or(io::ErrorKind::TimedOut)?;
            if !self.exchange()? {
                let events = if self.wants_write() { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
                _ = poll(&mut [PollFd::new(&self.socket, events)], Timespec::try_from(left).ok().as_ref());
            }
        }
    }

    /// Drops what is unsent, so that the server finds the end of the stream in its place.
    pub fn stop_sending(&mut self) {
        self.outbox.clear();
        _ = rustix::net::shutdown(&self.socket, Shutdown::Write);
    }

    /// Ends the connection, though Ruby may still hold a descriptor of it.
    pub fn hang_up(self) {
        _ = rustix::net::shutdown(&self.socket, Shutdown::Both);
    }
}

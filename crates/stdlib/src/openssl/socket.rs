//! Moving bytes and TLS records over a socket, with `WouldBlock` in place of any wait.

use rustix::net::{RecvFlags, SendFlags};
use rustls::Connection;
use std::io::{self, IoSlice, Read, Write};
use std::os::fd::BorrowedFd;

#[derive(Clone, Copy)]
pub struct Socket<'fd>(pub BorrowedFd<'fd>);

const SEND_FLAGS: SendFlags = SendFlags::DONTWAIT.union(SendFlags::NOSIGNAL);

impl Read for Socket<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::net::recv(self.0, room, RecvFlags::DONTWAIT)?.0)
    }
}

impl Write for Socket<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::net::send(self.0, bytes, SEND_FLAGS)?)
    }

    /// A flight of records goes in one segment, or Nagle's algorithm would hold back all but the first.
    fn write_vectored(&mut self, pieces: &[IoSlice]) -> io::Result<usize> {
        Ok(rustix::net::sendmsg(self.0, pieces, &mut Default::default(), SEND_FLAGS)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn would_block(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::WouldBlock
}

pub fn send_records(connection: &mut Connection, mut socket: Socket) -> io::Result<()> {
    while connection.wants_write() {
        connection.write_tls(&mut socket)?;
    }
    Ok(())
}

/// Reads once from `source`, and gives the count. The peer is told of a fault, if the socket has room for that.
pub fn receive_records(connection: &mut Connection, source: &mut dyn Read, socket: Socket) -> io::Result<usize> {
    let count = connection.read_tls(source)?;
    connection.process_new_packets().map(|_| count).map_err(|error| {
        _ = send_records(connection, socket);
        io::Error::other(super::trust::explain(&error).1)
    })
}

/// Never reads past the end of a record. What follows stays in the socket, where `IO.select` can see it.
#[derive(Default)]
pub struct RecordBounds {
    header: [u8; 5],
    header_read: usize,
    body_left: usize,
}

pub struct RecordReader<'a>(pub &'a mut RecordBounds, pub Socket<'a>);

impl Read for RecordReader<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let Self(bounds, socket) = self;
        let wanted = if bounds.body_left > 0 { bounds.body_left } else { bounds.header.len() - bounds.header_read };
        let wanted = wanted.min(room.len());
        let count = socket.read(&mut room[..wanted])?;
        if bounds.body_left > 0 {
            bounds.body_left -= count;
            return Ok(count);
        }
        bounds.header[bounds.header_read..][..count].copy_from_slice(&room[..count]);
        bounds.header_read = (bounds.header_read + count) % bounds.header.len();
        if count > 0 && bounds.header_read == 0 {
            bounds.body_left = u16::from_be_bytes([bounds.header[3], bounds.header[4]]).into();
        }
        Ok(count)
    }
}

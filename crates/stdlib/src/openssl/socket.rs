//! Moving bytes and TLS records over a socket, with `WouldBlock` in place of any wait.

use rustix::net::{RecvFlags, SendFlags};
use rustls::{AlertDescription, CertificateError, Connection, Error, InvalidMessage};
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

/// Works through what has been read. The peer is told of a fault, if the socket has room for that.
pub fn process_records(connection: &mut Connection, socket: Socket) -> io::Result<()> {
    connection.process_new_packets().map(drop).map_err(|error| {
        _ = send_records(connection, socket);
        explain(error)
    })
}

/// In OpenSSL's words, where programs look for those.
pub fn explain(error: Error) -> io::Error {
    io::Error::other(match error {
        Error::InvalidCertificate(CertificateError::Other(reason)) => format!("certificate verify failed ({reason})"),
        Error::InvalidCertificate(reason) => format!("certificate verify failed ({reason})"),
        Error::NoCertificatesPresented => "peer did not return a certificate".into(),
        Error::InvalidMessage(InvalidMessage::InvalidContentType) => "wrong version number".into(),
        Error::AlertReceived(AlertDescription::UnknownCA) => "tlsv1 alert unknown ca".into(),
        Error::AlertReceived(alert) => {
            let spaced = |letter: char| letter.is_uppercase().then_some(' ').into_iter().chain(letter.to_lowercase());
            format!("ssl/tls alert{}", format!("{alert:?}").chars().flat_map(spaced).collect::<String>())
        }
        other => other.to_string(),
    })
}

/// Never reads past the end of a record. What follows stays in the socket, where `IO.select` can see it.
#[derive(Default)]
pub struct RecordReader {
    /// The record so far, and how much of it rustls has taken, which is at most 4 KiB at a time.
    record: Vec<u8>,
    taken: usize,
}

impl RecordReader {
    const HEADER: usize = 5;

    fn missing(&self) -> usize {
        match self.record[..] {
            [_, _, _, high, low, ..] => Self::HEADER + usize::from(u16::from_be_bytes([high, low])) - self.record.len(),
            _ => Self::HEADER - self.record.len(),
        }
    }

    /// Gives `take` some bytes, and then their count, which is 0 at the end of the stream.
    pub fn feed(
        &mut self,
        mut socket: Socket,
        take: impl FnOnce(&mut dyn Read) -> io::Result<usize>,
    ) -> io::Result<usize> {
        if self.taken == self.record.len() {
            if self.missing() == 0 {
                self.record.clear();
            }
            self.taken = self.record.len();
            self.record.resize(self.taken + self.missing(), 0);
            let arrived = socket.read(&mut self.record[self.taken..]);
            self.record.truncate(self.taken + *arrived.as_ref().unwrap_or(&0));
            arrived?;
        }
        take(&mut &self.record[self.taken..]).inspect(|count| self.taken += count)
    }
}

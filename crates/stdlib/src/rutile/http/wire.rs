//! A connection's socket and its buffers, with or without TLS. Nothing here waits.

use crate::openssl::socket::{Socket, would_block};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, Shutdown};
use rustls::ServerConnection;
use std::fs::File;
use std::io::{Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::time::Duration;

pub const PIECE: usize = 64 << 10;
const FILE_PIECE: u64 = 256 << 10;
/// An empty buffer that is larger is freed, so that many quiet connections stay small.
const KEPT_CAPACITY: usize = 2 << 10;

/// The client has closed or reset the connection.
pub struct Gone;

/// What is left to send of a file.
pub struct FileBody {
    pub file: File,
    pub offset: u64,
    pub end: u64,
}

pub struct Wire {
    pub socket: OwnedFd,
    tls: Option<Box<ServerConnection>>,
    input: Vec<u8>,
    consumed: usize,
    output: Vec<u8>,
    sent: usize,
    /// It follows `output`.
    file: Option<FileBody>,
    /// Whether a read may find something. Events are edge-triggered, so only a read that drains the socket clears it.
    pub is_readable: bool,
    /// The client's end of the stream has arrived, behind whatever is still unread.
    pub has_hung_up: bool,
}

impl Wire {
    pub fn new(socket: OwnedFd, tls: Option<ServerConnection>) -> Self {
        let (input, consumed, output, sent, file, is_readable, has_hung_up) = Default::default();
        Self { socket, tls: tls.map(Box::new), input, consumed, output, sent, file, is_readable, has_hung_up }
    }

    pub fn is_encrypted(&self) -> bool {
        self.tls.is_some()
    }

    pub fn is_handshaking(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.is_handshaking())
    }

    pub fn unread(&self) -> &[u8] {
        &self.input[self.consumed..]
    }

    pub fn consume(&mut self, count: usize) {
        self.consumed += count;
        if self.consumed == self.input.len() {
            self.consumed = 0;
            empty(&mut self.input);
        }
    }

    /// Reads once, and gives how much that added to `unread`.
    pub fn fill(&mut self) -> Result<usize, Gone> {
        if !self.is_readable {
            return Ok(0);
        }
        self.input.drain(..std::mem::take(&mut self.consumed));
        if self.tls.is_some() {
            return self.decrypt();
        }
        let mut room = [MaybeUninit::uninit(); PIECE];
        match rustix::net::recv(&self.socket, &mut room, RecvFlags::empty()) {
            Ok(((arrived, _), count @ 1..)) => {
                self.input.extend_from_slice(arrived);
                self.is_readable = count == PIECE || self.has_hung_up;
                Ok(count)
            }
            Err(Errno::AGAIN) => {
                self.is_readable = false;
                Ok(0)
            }
            _ => Err(Gone),
        }
    }

    fn decrypt(&mut self) -> Result<usize, Gone> {
        let (tls, mut socket) = (self.tls.as_mut().ok_or(Gone)?, Socket(self.socket.as_fd()));
        match tls.read_tls(&mut socket) {
            Ok(1..) => {}
            Err(error) if would_block(&error) => self.is_readable = false,
            _ => return Err(Gone),
        }
        if tls.process_new_packets().is_err() {
            // The alert that says why, if there is room for it.
            _ = tls.write_tls(&mut socket);
            return Err(Gone);
        }
        // It always ends in `WouldBlock` or at the client's last word, which the next read reports.
        let before = self.input.len();
        _ = tls.reader().read_to_end(&mut self.input);
        Ok(self.input.len() - before)
    }

    /// Takes the bytes, which go after all that is waiting.
    pub fn push(&mut self, bytes: &mut Vec<u8>) {
        if self.output.is_empty() { std::mem::swap(&mut self.output, bytes) } else { self.output.append(bytes) }
    }

    pub fn push_file(&mut self, file: FileBody) {
        self.file = Some(file);
    }

    pub fn has_output(&self) -> bool {
        !self.output.is_empty() || self.file.is_some() || self.tls.as_ref().is_some_and(|tls| tls.wants_write())
    }

    /// Writes once, and gives how much went.
    pub fn send(&mut self) -> Result<usize, Gone> {
        if self.tls.is_some() {
            return self.encrypt();
        }
        if self.output.is_empty() {
            return self.send_file();
        }
        let flags = if self.file.is_some() { SendFlags::NOSIGNAL | SendFlags::MORE } else { SendFlags::NOSIGNAL };
        let count = written(rustix::net::send(&self.socket, &self.output[self.sent..], flags))?;
        self.note_sent(count);
        Ok(count)
    }

    fn note_sent(&mut self, count: usize) {
        self.sent += count;
        if self.sent == self.output.len() {
            self.sent = 0;
            empty(&mut self.output);
        }
    }

    fn send_file(&mut self) -> Result<usize, Gone> {
        let Some(FileBody { file, offset, end }) = &mut self.file else { return Ok(0) };
        let wanted = (*end - *offset).min(FILE_PIECE) as usize;
        let count = match rustix::fs::sendfile(&self.socket, file, Some(offset), wanted) {
            // The file has shrunk, so the promised length cannot be met.
            Ok(0) => Err(Gone),
            outcome => written(outcome),
        };
        self.file.take_if(|body| body.offset == body.end);
        count
    }

    fn encrypt(&mut self) -> Result<usize, Gone> {
        if self.output.is_empty()
            && let Some(FileBody { file, offset, end }) = &mut self.file
        {
            self.output.resize((*end - *offset).min(PIECE as u64) as usize, 0);
            file.read_exact_at(&mut self.output, *offset).map_err(|_| Gone)?;
            *offset += self.output.len() as u64;
            self.file.take_if(|body| body.offset == body.end);
        }
        let tls = self.tls.as_mut().ok_or(Gone)?;
        let taken = tls.writer().write(&self.output[self.sent..]).map_err(|_| Gone)?;
        let outcome = if tls.wants_write() { tls.write_tls(&mut Socket(self.socket.as_fd())) } else { Ok(0) };
        self.note_sent(taken);
        outcome.or_else(|error| if would_block(&error) { Ok(0) } else { Err(Gone) })
    }

    /// Tells the client that nothing more will come. It can fail only if the client has gone or does not read.
    pub fn end_output(&mut self) {
        if let Some(tls) = &mut self.tls {
            tls.send_close_notify();
            _ = tls.write_tls(&mut Socket(self.socket.as_fd()));
        }
        _ = rustix::net::shutdown(&self.socket, Shutdown::Write);
    }

    pub fn reset_on_close(&self) {
        _ = rustix::net::sockopt::set_socket_linger(&self.socket, Some(Duration::ZERO));
    }
}

fn written(outcome: rustix::io::Result<usize>) -> Result<usize, Gone> {
    outcome.or_else(|error| if error == Errno::AGAIN { Ok(0) } else { Err(Gone) })
}

fn empty(buffer: &mut Vec<u8>) {
    if buffer.capacity() > KEPT_CAPACITY { *buffer = Vec::new() } else { buffer.clear() }
}

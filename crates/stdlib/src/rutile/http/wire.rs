//! A connection's socket, its buffers, and the deadline that its client must meet.

use super::accept::Socket;
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, Shutdown};
use rutile_vm::Moment;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::time::Duration;

const READ_SIZE: usize = 64 << 10;
/// An empty buffer that is larger is freed, so that many quiet connections stay small.
const KEPT_CAPACITY: usize = 2 << 10;

/// The client has closed or reset the connection.
pub struct Gone;

pub struct Wire {
    socket: Option<Socket>,
    input: Vec<u8>,
    consumed: usize,
    pub output: Vec<u8>,
    pub deadline: Moment,
}

impl Wire {
    pub fn new(socket: Socket, deadline: Moment) -> Self {
        Self { socket: Some(socket), input: Vec::new(), consumed: 0, output: Vec::new(), deadline }
    }

    pub fn descriptor(&self) -> Option<RawFd> {
        self.socket.as_ref().map(|socket| socket.descriptor.as_raw_fd())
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

    /// Reads once, and gives how much came.
    pub fn fill(&mut self) -> Result<usize, Gone> {
        let mut room = [MaybeUninit::uninit(); READ_SIZE];
        match rustix::net::recv(&self.socket.as_ref().ok_or(Gone)?.descriptor, &mut room, RecvFlags::empty()) {
            Ok(((arrived, _), count @ 1..)) => {
                self.input.drain(..std::mem::take(&mut self.consumed));
                self.input.extend_from_slice(arrived);
                Ok(count)
            }
            Err(Errno::AGAIN | Errno::INTR) => Ok(0),
            _ => Err(Gone),
        }
    }

    /// Writes once, and gives how much went.
    pub fn send(&mut self) -> Result<usize, Gone> {
        match rustix::net::send(&self.socket.as_ref().ok_or(Gone)?.descriptor, &self.output, SendFlags::NOSIGNAL) {
            Ok(count) if count == self.output.len() => {
                empty(&mut self.output);
                Ok(count)
            }
            Ok(count) => Ok(self.output.drain(..count).count()),
            Err(Errno::AGAIN | Errno::INTR) => Ok(0),
            Err(_) => Err(Gone),
        }
    }

    pub fn is_overdue(&self) -> bool {
        self.deadline <= Moment::now()
    }

    /// Moves the deadline on, but never further than `most` from now.
    pub fn extend_deadline(&mut self, earned: Duration, most: Duration) {
        let extended = self.deadline.as_nanos().saturating_add(earned.as_nanos().try_into().unwrap_or(i64::MAX));
        self.deadline = Moment::from_nanos(extended).min(Moment::after(most));
    }

    /// Like the next, it can fail only if the client has gone.
    pub fn shut_down(&self, half: Shutdown) {
        self.socket.iter().for_each(|socket| _ = rustix::net::shutdown(&socket.descriptor, half));
    }

    pub fn reset_on_close(&self) {
        let linger = Some(Duration::ZERO);
        self.socket.iter().for_each(|socket| _ = rustix::net::sockopt::set_socket_linger(&socket.descriptor, linger));
    }

    pub fn close(&mut self) {
        (self.socket, self.input, self.consumed, self.output) = (None, Vec::new(), 0, Vec::new());
    }
}

fn empty(buffer: &mut Vec<u8>) {
    if buffer.capacity() > KEPT_CAPACITY { *buffer = Vec::new() } else { buffer.clear() }
}

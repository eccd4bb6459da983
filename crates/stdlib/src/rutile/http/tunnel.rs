//! A hijacked TLS connection. The app needs a real IO, so it gets one end of a socket pair, and the front relays.

use super::wire::{Gone, PIECE, Wire};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, Shutdown};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::time::Instant;

pub struct Tunnel {
    inner: OwnedFd,
    has_client_ended: bool,
    pub app_ended: Option<Instant>,
}

impl Tunnel {
    pub fn new(inner: OwnedFd) -> Self {
        Self { inner, has_client_ended: false, app_ended: None }
    }

    /// Moves one piece each way, and gives whether there may be more. `Gone` once both sides have ended.
    pub fn relay(&mut self, wire: &mut Wire) -> Result<bool, Gone> {
        let has_moved = self.relay_to_app(wire) | self.relay_to_client(wire);
        if self.has_client_ended && self.app_ended.is_some() { Err(Gone) } else { Ok(has_moved) }
    }

    fn relay_to_app(&mut self, wire: &mut Wire) -> bool {
        if self.has_client_ended {
            return false;
        }
        if wire.unread().is_empty() {
            if wire.fill().is_err() {
                self.has_client_ended = true;
                _ = rustix::net::shutdown(&self.inner, Shutdown::Write);
            }
            return wire.is_readable || !wire.unread().is_empty();
        }
        match rustix::net::send(&self.inner, wire.unread(), SendFlags::NOSIGNAL) {
            Err(Errno::AGAIN) => return false,
            // What an app has stopped reading is dropped.
            outcome => wire.consume(outcome.unwrap_or(wire.unread().len())),
        }
        true
    }

    fn relay_to_client(&mut self, wire: &mut Wire) -> bool {
        if self.app_ended.is_some() || wire.has_output() {
            return false;
        }
        match rustix::net::recv(&self.inner, &mut [MaybeUninit::uninit(); PIECE], RecvFlags::empty()) {
            Ok(((arrived, _), 1..)) => wire.push(&mut arrived.to_vec()),
            Err(Errno::AGAIN) => return false,
            _ => {
                self.app_ended = Some(Instant::now());
                wire.end_output();
            }
        }
        true
    }
}

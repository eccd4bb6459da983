//! Cancelling a query on the server. All of this blocks, so it runs outside any heap.

use crate::database::PATIENCE;
use crate::database::wire::{Wire, protocol_error};
use bytes::BytesMut;
use postgres_protocol::message::{backend, frontend};
use std::io;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct BackendKey {
    pub process_id: i32,
    pub secret: i32,
}

/// The server's one-byte answer to a request for TLS.
pub fn take_tls_answer(wire: &mut Wire) -> io::Result<Option<bool>> {
    match (!wire.inbox.is_empty()).then(|| wire.inbox.split_to(1)[0]) {
        None => Ok(None),
        Some(answer @ (b'S' | b'N')) => Ok(Some(answer == b'S')),
        Some(_) => Err(protocol_error("received invalid response to SSL negotiation")),
    }
}

impl BackendKey {
    /// Takes a wire that was just dialled. The server hangs up once it has signalled the backend, so after this
    /// returns the request cannot strike a later query.
    fn request_cancel(self, mut wire: Wire, tls: Option<crate::openssl::settings::Client>) -> io::Result<()> {
        let deadline = Instant::now() + PATIENCE;
        if let Some(client) = tls {
            frontend::ssl_request(&mut wire.outbox);
            if !wire.block_on(deadline, take_tls_answer)? {
                return Err(protocol_error("server does not support SSL"));
            }
            wire.start_tls(client)?;
        }
        frontend::cancel_request(self.process_id, self.secret, &mut wire.outbox);
        let Err(ending) = wire.block_on(deadline, |_| Ok(None::<std::convert::Infallible>));
        let has_hung_up = ending.kind() == io::ErrorKind::UnexpectedEof;
        if has_hung_up && wire.outbox.is_empty() { Ok(()) } else { Err(ending) }
    }

    /// Cancels until the server is ready again, and leaves in the inbox only what does not belong to the query.
    /// One request is not enough: the server ignores it if it has not yet begun the query.
    pub fn recover(self, wire: &mut Wire) -> io::Result<()> {
        if wire.has_unsent() {
            wire.stop_sending();
        }
        let (mut kept, mut pause) = (BytesMut::new(), Duration::from_millis(1));
        while pause < PATIENCE / 2 {
            match wire.block_on(Instant::now() + pause, |wire| skip_answer(wire, &mut kept)) {
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {}
                outcome => {
                    kept.extend_from_slice(&wire.inbox);
                    wire.inbox = kept;
                    return outcome;
                }
            }
            self.request_cancel(wire.redial()?, wire.tls_client())?;
            pause = (pause * 2).max(Duration::from_millis(50));
        }
        Err(io::ErrorKind::TimedOut.into())
    }
}

fn skip_answer(wire: &mut Wire, kept: &mut BytesMut) -> io::Result<Option<()>> {
    while let Some(header) =
        backend::Header::parse(&wire.inbox)?.filter(|header| wire.inbox.len() > header.len() as usize)
    {
        let message = wire.inbox.split_to(header.len() as usize + 1);
        match header.tag() {
            backend::NOTIFICATION_RESPONSE_TAG | backend::PARAMETER_STATUS_TAG => kept.extend_from_slice(&message),
            // The server now waits for data, and heeds no cancellation until some comes.
            backend::COPY_IN_RESPONSE_TAG => wire.stop_sending(),
            backend::READY_FOR_QUERY_TAG => {
                kept.extend_from_slice(&message);
                return Ok(Some(()));
            }
            _ => {}
        }
    }
    Ok(None)
}

//! A line for each response, in the Common Log Format, and then the seconds that it took.

use bstr::ByteSlice;
use std::fs::File;
use std::io::Write;
use std::net::IpAddr;
use std::time::Instant;

/// Of a request line. Pipes keep a write of up to 4 KiB whole, and an escaped byte takes four.
const LONGEST_QUOTE: usize = 960;

pub struct AccessLog(pub File);

pub struct Entry<'a> {
    pub peer: IpAddr,
    /// The request's head, or as much of it as came.
    pub head: &'a [u8],
    /// `None` if the app took the connection over before there was one.
    pub status: Option<u16>,
    pub body_size: u64,
    pub arrived: Instant,
}

impl AccessLog {
    pub fn write(&self, Entry { peer, head, status, body_size, arrived }: Entry) {
        let time = jiff::Timestamp::now().strftime("%d/%b/%Y:%H:%M:%S +0000");
        let request = head[..head.len().min(LONGEST_QUOTE)].lines().next().unwrap_or_default().escape_ascii();
        let status = status.map_or_else(|| "-".to_owned(), |status| status.to_string());
        let seconds = arrived.elapsed().as_secs_f64();
        let line = format!("{peer} - - [{time}] \"{request}\" {status} {body_size} {seconds:.4}\n");
        // Clients get their answers even when there is nowhere to log.
        _ = (&self.0).write_all(line.as_bytes());
    }
}

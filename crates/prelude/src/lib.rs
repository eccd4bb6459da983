//! The Ruby half of the core and built-in libraries, compiled at build time.
#![forbid(unsafe_code)]

use rutile_compiler::{Code, stored};
use std::sync::{Arc, OnceLock};

/// A script's name, and where it starts and ends in `CODE`.
type Entry = (&'static str, usize, usize);

static CODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/code.bin"));
include!(concat!(env!("OUT_DIR"), "/tables.rs"));

fn decode(&(_, start, end): &Entry) -> Arc<Code> {
    stored::decode(&CODE[start..end])
}

/// The core's scripts, in the order in which they must run.
pub fn core() -> impl Iterator<Item = Arc<Code>> {
    CORE.iter().map(decode)
}

pub fn has_library(name: &str) -> bool {
    LIBRARIES.iter().any(|entry| entry.0 == name)
}

/// The Ruby half of the C API, which runs when the first extension is loaded.
pub fn c_api() -> impl Iterator<Item = Arc<Code>> {
    C_API.iter().map(decode)
}

/// The built-in library that `require` knows by this name. All heaps get the same, so that they can share machine code.
pub fn library(name: &str) -> Option<Arc<Code>> {
    static DECODED: [OnceLock<Arc<Code>>; LIBRARIES.len()] = [const { OnceLock::new() }; _];
    let index = LIBRARIES.iter().position(|entry| entry.0 == name)?;
    Some(DECODED[index].get_or_init(|| decode(&LIBRARIES[index])).clone())
}

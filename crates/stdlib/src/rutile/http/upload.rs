//! Where a request's body is kept until the app reads it.

use std::fs::File;
use std::io::{self, Write};

/// A longer body goes to an unlinked file.
const LARGEST_IN_MEMORY: usize = 256 << 10;

pub enum Upload {
    Memory(Vec<u8>),
    File(File),
}

impl Upload {
    pub fn append(&mut self, piece: &[u8]) -> io::Result<()> {
        match self {
            Self::File(file) => file.write_all(piece)?,
            Self::Memory(bytes) if bytes.len() + piece.len() <= LARGEST_IN_MEMORY => bytes.extend_from_slice(piece),
            Self::Memory(bytes) => {
                let mut file = tempfile::tempfile()?;
                [&bytes[..], piece].into_iter().try_for_each(|part| file.write_all(part))?;
                *self = Self::File(file);
            }
        }
        Ok(())
    }
}

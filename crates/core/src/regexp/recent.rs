//! The patterns that were compiled last, since a literal with `#{}` in it mostly gives the same text again.
//!
//! Locks: `RECENT`, under which no other is taken.

use super::pattern::Pattern;
use rutile_vm::prelude::Encoding;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex};

const SLOTS: usize = 128;
const MAX_SOURCE: usize = 2048;

/// With the encoding and the options that it was given, which compiling may change.
type Entry = (Encoding, u32, Arc<Pattern>);

static RECENT: Mutex<[Option<Entry>; SLOTS]> = Mutex::new([const { None }; _]);

pub fn pattern(source: &[u8], encoding: Encoding, options: u32, timeout: Option<f64>) -> Result<Arc<Pattern>, String> {
    let compile = || Pattern::new(source, encoding, options, timeout).map(Arc::new);
    if timeout.is_some() || source.len() > MAX_SOURCE {
        return compile();
    }
    let slot = BuildHasherDefault::<DefaultHasher>::new().hash_one(source) as usize % SLOTS;
    let is_same = |known: &Entry| (known.0, known.1, &*known.2.source) == (encoding, options, source);
    // A heap that finds the table in use does without it.
    if let Some((.., known)) = RECENT.try_lock().ok().and_then(|recent| recent[slot].clone()).filter(is_same) {
        return Ok(known);
    }
    let pattern = compile()?;
    if let Ok(mut recent) = RECENT.try_lock() {
        recent[slot] = Some((encoding, options, pattern.clone()));
    }
    Ok(pattern)
}

//! The lines of source that reports quote.

use rutile_vm::observe::Place;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

const MAX_CHARS: usize = 100;

pub struct Sources<'a> {
    /// The main script, which may be no file.
    main: &'a [u8],
    lines: HashMap<Box<[u8]>, Vec<String>>,
}

impl<'a> Sources<'a> {
    pub fn new(main: &'a [u8]) -> Self {
        Self { main, lines: HashMap::new() }
    }

    /// `file:line`, and that line's text; either may be empty.
    pub fn describe(&mut self, place: &Place) -> (String, String) {
        let Some((file, line)) = place else { return Default::default() };
        let lines = self.lines.entry(file.path.clone()).or_insert_with(|| {
            let bytes = match &file.real_path {
                Some(path) => std::fs::read(OsStr::from_bytes(path)).unwrap_or_default(),
                None if matches!(&*file.path, b"-e" | b"-") => self.main.to_vec(),
                None => Vec::new(),
            };
            let clip = |line: &str| line.trim_start_matches('\u{feff}').trim().chars().take(MAX_CHARS).collect();
            String::from_utf8_lossy(&bytes).lines().map(clip).collect()
        });
        let text = usize::try_from(line - 1).ok().and_then(|index| lines.get(index)).cloned();
        (format!("{}:{line}", String::from_utf8_lossy(&file.path)), text.unwrap_or_default())
    }
}

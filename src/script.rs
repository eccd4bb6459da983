//! The main program's text.

use crate::options::Options;
use bstr::ByteSlice;
use std::env;
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Script {
    /// What `$0` and `__FILE__` give.
    pub name: Vec<u8>,
    pub real_path: Option<Vec<u8>>,
    pub text: Vec<u8>,
    /// Where in the text the Ruby source begins.
    pub start: usize,
}

impl Script {
    /// Adds the switches on its `#!` line to `options`.
    pub fn read(options: &mut Options) -> Result<Self, String> {
        if let Some(text) = &options.inline {
            return Ok(Self { name: b"-e".into(), text: text.clone(), ..Self::default() });
        }
        let mut script = match options.script.as_ref().filter(|path| *path != "-" && !path.is_empty()).map(Path::new) {
            Some(path) if options.searches_path => Self::from_file(&search(path).unwrap_or_else(|| path.into()))?,
            Some(path) => Self::from_file(path)?,
            None => Self::from_standard_input()?,
        };
        // A file that starts as another language's script may hand itself over to Ruby.
        if options.skips_preamble || script.text.starts_with(b"#!") && script.text.len() > 2 {
            let found = script.text.lines_with_terminator().find_map(|line| {
                shebang_switches(line).or_else(|| {
                    script.start += line.len();
                    None
                })
            });
            options.add_shebang_switches(found.ok_or("no Ruby script found in input (LoadError)")?)?;
        }
        Ok(script)
    }

    fn from_file(path: &Path) -> Result<Self, String> {
        let text = std::fs::read(path).map_err(|error| load_error(&error, &path.to_string_lossy()))?;
        let real_path = std::fs::canonicalize(path).ok().map(|real| real.into_os_string().into_vec());
        Ok(Self { name: path.as_os_str().as_bytes().into(), real_path, text, start: 0 })
    }

    fn from_standard_input() -> Result<Self, String> {
        let mut text = Vec::new();
        io::stdin().read_to_end(&mut text).map_err(|error| load_error(&error, "-"))?;
        Ok(Self { name: b"-".into(), text, ..Self::default() })
    }
}

fn search(name: &Path) -> Option<PathBuf> {
    let lists = ["RUBYPATH", "PATH"].map(env::var_os);
    lists.iter().flatten().flat_map(env::split_paths).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// The switches on a `#!` line that names a Ruby; `None` for any other line.
fn shebang_switches(line: &[u8]) -> Option<&[u8]> {
    let command = line.strip_prefix(b"#!")?;
    let rest = &command[command.find("ruby").or_else(|| command.find("rutile"))?..];
    // An editor's `-*- mode -*-` is no switch.
    let rest = &rest[..rest.find("-*-").unwrap_or(rest.len())];
    Some(rest.find(" -").map_or(&[], |at| &rest[at..]))
}

fn load_error(error: &io::Error, name: &str) -> String {
    let text = error.to_string();
    format!("{} -- {name} (LoadError)", text.split(" (os error").next().unwrap_or_default())
}

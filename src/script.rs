//! The main program's text.

use crate::options::Options;
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

#[derive(Default)]
pub struct Script {
    /// What `$0` and `__FILE__` give.
    pub name: Vec<u8>,
    pub real_path: Option<Vec<u8>>,
    pub source: Vec<u8>,
}

impl Script {
    pub fn read(options: &Options) -> Result<Self, String> {
        if let Some(source) = &options.inline {
            return Ok(Self { name: b"-e".into(), real_path: None, source: source.clone() });
        }
        let Some(path) = options.script.as_ref().filter(|path| *path != "-") else {
            let mut source = Vec::new();
            io::stdin().read_to_end(&mut source).map_err(|error| load_error(&error, "-"))?;
            return Ok(Self { name: b"-".into(), real_path: None, source });
        };
        let source = std::fs::read(path).map_err(|error| load_error(&error, &path.to_string_lossy()))?;
        let real_path = std::fs::canonicalize(path).ok().map(|real| real.into_os_string().into_vec());
        Ok(Self { name: path.as_bytes().into(), real_path, source })
    }
}

fn load_error(error: &io::Error, name: &str) -> String {
    let text = error.to_string();
    format!("{} -- {name} (LoadError)", text.split(" (os error").next().unwrap_or_default())
}

//! Compiles the Ruby sources of the core and the built-in libraries, and lists them for `src/lib.rs`.

use rutile_compiler::{Mode, Request, compile, stored};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};
use walkdir::WalkDir;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    write_tables().map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn write_tables() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut blob = Vec::new();
    let mut core = table(&sources("CORE")?, Mode::Core, str::to_owned, &mut blob)?;
    core.extend(table(&sources("PARALLEL")?, Mode::Core, str::to_owned, &mut blob)?);
    let libraries = table(&sources("STDLIB")?, Mode::Library, feature_name, &mut blob)?;
    let c_api = table(&sources("CAPI")?, Mode::Core, str::to_owned, &mut blob)?;
    fs::write(out.join("code.bin"), blob)?;
    let tables = [("CORE", core), ("LIBRARIES", libraries), ("C_API", c_api)];
    let tables = tables.map(|(name, entries)| {
        format!(
            "const {name}: &[Entry] = &{entries:?};
"
        )
    });
    fs::write(out.join("tables.rs"), tables.concat())?;
    Ok(())
}

fn sources(package: &str) -> Result<PathBuf> {
    Ok(env::var(format!("DEP_RUTILE_{package}_SOURCES"))?.into())
}

/// Appends the code of each Ruby file under `root` to `blob`, and gives each one's name, start and end, in path order.
fn table(
    root: &Path,
    mode: Mode,
    name_of: fn(&str) -> String,
    blob: &mut Vec<u8>,
) -> Result<Vec<(String, usize, usize)>> {
    println!("cargo::rerun-if-changed={}", root.display());
    let mut stems = Vec::new();
    for entry in WalkDir::new(root) {
        stems.extend(entry?.path().strip_prefix(root)?.to_string_lossy().strip_suffix(".rb").map(str::to_owned));
    }
    stems.sort();
    let mut entries = Vec::new();
    for stem in stems {
        let source = fs::read(root.join(format!("{stem}.rb")))?;
        let compiled = compile(&Request::new(&source, format!("<internal:{stem}>").as_bytes(), mode))?;
        let start = blob.len();
        blob.extend(stored::encode(&compiled.code));
        entries.push((name_of(&stem), start, blob.len()));
    }
    Ok(entries)
}

/// `NAME/NAME` is required as `NAME`, and `NAME/NAME.so`, which stands in for a C extension alone, as `NAME.so`.
/// `NAME/backend` stands in for one that its gem requires as `NAME/NAME`.
fn feature_name(stem: &str) -> String {
    if let Some(gem) = stem.strip_suffix("/backend") {
        return format!("{gem}/{gem}");
    }
    // That gem requires its extension by the whole path.
    let is_main = |&(folder, file): &(&str, &str)| folder == file.trim_end_matches(".so") && folder != "debug";
    stem.split_once('/').filter(is_main).map_or(stem, |(_, file)| file).to_owned()
}

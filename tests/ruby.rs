//! Runs each script under `tests/ruby`. `ONLY=text` picks those whose path holds that text.

use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use walkdir::WalkDir;

/// Environment variables.
type Settings<'a> = &'a [(&'a str, &'a str)];

fn scripts() -> Vec<PathBuf> {
    let (root, wanted) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ruby"), std::env::var("ONLY").unwrap_or_default());
    let entries =
        WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(|entry| entry.file_name() != "fixtures");
    let paths = entries.map(Result::unwrap).filter(|entry| entry.depth() > 1).map(walkdir::DirEntry::into_path);
    paths.filter(|path| path.extension() == Some("rb".as_ref()) && path.to_string_lossy().contains(&wanted)).collect()
}

/// The script's output, if it fails.
fn failure(script: &Path, settings: Settings) -> Option<String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rutile"));
    command.arg(script).stdin(Stdio::null()).env("LANG", "C.UTF-8").envs(settings.iter().copied());
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    (!output.status.success()).then(|| format!("{}: {}\n{stdout}{stderr}", script.display(), output.status))
}

fn run_all(settings: Settings) {
    let scripts = scripts();
    assert!(!scripts.is_empty(), "no script was found");
    let failures: Vec<_> = scripts.par_iter().filter_map(|script| failure(script, settings)).collect();
    assert!(failures.is_empty(), "{} of {} scripts failed\n{}", failures.len(), scripts.len(), failures.join("\n"));
}

#[test]
fn scripts_pass() {
    run_all(&[]);
}

#[test]
fn scripts_pass_while_the_collector_runs_at_every_chance() {
    run_all(&[("RUTILE_GC_STRESS", "1"), ("RUTILE_GC_VERIFY", "100")]);
}

#[test]
fn scripts_pass_while_everything_is_compiled_and_left_again() {
    run_all(&[("RUTILE_JIT_STRESS", "1"), ("RUTILE_GC_VERIFY", "1")]);
}

//! Ruby's own tools, in an installation that `rutile --setup` makes. A script with a `.out` file beside it must print
//! that. `ONLY=text` picks the scripts whose path holds that text.

use rayon::prelude::*;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// It is kept between runs, so that the standard library is fetched once.
fn bin() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("installation/bin")
}

fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

fn set_up() -> Output {
    std::fs::create_dir_all(bin()).unwrap();
    _ = std::fs::remove_file(bin().join("rutile"));
    std::fs::hard_link(env!("CARGO_BIN_EXE_rutile"), bin().join("rutile")).unwrap();
    Command::new(bin().join("rutile")).arg("--setup").output().unwrap()
}

fn failure(script: &Path) -> Option<String> {
    let home = tempfile::tempdir().unwrap();
    let path = format!("{}:{}", bin().display(), std::env::var("PATH").unwrap());
    let mut command = Command::new(bin().join("ruby"));
    command
        .arg(script)
        .stdin(Stdio::null())
        .env_clear()
        .env("LANG", "C.UTF-8")
        .env("PATH", path)
        .env("HOME", home.path());
    let output = command.output().unwrap();
    let is_right = std::fs::read(script.with_extension("out")).is_ok_and(|expected| expected == output.stdout)
        || !script.with_extension("out").exists();
    for line in text(&output).lines().filter(|line| line.starts_with("SKIPPED")) {
        _ = writeln!(std::io::stderr(), "{line}");
    }
    (!output.status.success() || !is_right).then(|| format!("{}\n{}", script.display(), text(&output)))
}

#[test]
fn tools_work() {
    let setup = set_up();
    if text(&setup).contains("to have it fetched") {
        // Straight to the stream, since the harness hides what a passing test prints.
        _ = writeln!(std::io::stderr(), "SKIPPED tests/tools, which needs Ruby 4.0.6 or micromamba on PATH");
        return;
    }
    assert!(setup.status.success(), "{}", text(&setup));
    let (root, wanted) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools"), std::env::var("ONLY").unwrap_or_default());
    let paths = walkdir::WalkDir::new(root).min_depth(2).into_iter().map(|entry| entry.unwrap().into_path());
    let scripts: Vec<_> = paths
        .filter(|path| path.extension() == Some("rb".as_ref()) && path.to_string_lossy().contains(&wanted))
        .collect();
    assert!(!scripts.is_empty(), "no script was found");
    let failures: Vec<_> = scripts.par_iter().filter_map(|script| failure(script)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

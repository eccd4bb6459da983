//! Runs each script under `tests/ruby`, normally and with the collector running at every chance.

use libtest_mimic::{Arguments, Failed, Trial};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use walkdir::WalkDir;

fn run(script: &Path, is_stressed: bool) -> Result<(), Failed> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rutile"));
    command.arg(script).stdin(Stdio::null()).env("LANG", "C.UTF-8").env_remove("RUTILE_GC_STRESS");
    if is_stressed {
        command.env("RUTILE_GC_STRESS", "1");
    }
    let output = command.output()?;
    if output.status.success() {
        return Ok(());
    }
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    Err(format!("{}\n{stdout}{stderr}", output.status).into())
}

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ruby");
    let mut trials = Vec::new();
    let entries = WalkDir::new(&root).min_depth(1).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != "fixtures") {
        let entry = entry.expect("tests/ruby is readable");
        if entry.depth() < 2 || entry.path().extension().is_none_or(|extension| extension != "rb") {
            continue;
        }
        let name = entry.path().strip_prefix(&root).expect("it is under the root").with_extension("");
        for (suffix, is_stressed) in [("", false), (" (GC stress)", true)] {
            let script = entry.path().to_owned();
            trials.push(Trial::test(format!("{}{suffix}", name.display()), move || run(&script, is_stressed)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

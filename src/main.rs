//! The `rutile` command.
#![forbid(unsafe_code)]

mod options;
mod runtime;
mod script;

use options::{Action, Options, USAGE};
use script::Script;
use std::io::Write;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    run().unwrap_or_else(|message| {
        // With standard error closed, the status is all that is left to tell.
        _ = writeln!(std::io::stderr(), "rutile: {message}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode, String> {
    let options = Options::from_environment().map_err(|message| format!("{message} (RuntimeError)"))?;
    if options.action == Action::ShowHelp {
        return show(USAGE);
    }
    if options.action == Action::ShowVersion || options.announces_version {
        let shown = show(&format!("{}\n", rutile_core::description()))?;
        if options.action == Action::ShowVersion || options.inline.is_none() && options.script.is_none() {
            return Ok(shown);
        }
    }
    let script = Script::read(&options)?;
    runtime::run(options, script)
}

fn show(text: &str) -> Result<ExitCode, String> {
    std::io::stdout().write_all(text.as_bytes()).map(|()| ExitCode::SUCCESS).map_err(|error| error.to_string())
}

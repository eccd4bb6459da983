//! The `rutile` command.
#![forbid(unsafe_code)]

mod observe;
mod options;
mod repl;
mod runtime;
mod script;

use options::{Action, MORE_USAGE, Options, USAGE};
use script::Script;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

#[cfg(not(feature = "system-allocator"))]
#[global_allocator]
static ALLOCATOR: rutile_vm::ProcessAllocator = rutile_vm::ProcessAllocator;

fn main() -> ExitCode {
    run().unwrap_or_else(|message| {
        // With standard error closed, the status is all that is left to tell.
        _ = writeln!(std::io::stderr(), "rutile: {message}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode, String> {
    let mut options = Options::from_environment()?;
    let version = format!("{}\n", rutile_core::description());
    match options.action {
        Action::ShowUsage => return show(USAGE),
        Action::ShowHelp => return show(&[USAGE, MORE_USAGE].concat()),
        Action::ShowVersion => return show(&version),
        Action::ShowCopyright => return show(&format!("{}\n", rutile_core::COPYRIGHT)),
        Action::Run | Action::CheckSyntax => {}
    }
    if options.announces_version {
        show(&version)?;
    }
    if options.inline.is_none() && options.script.is_none() {
        if options.needs_named_script {
            return Ok(ExitCode::SUCCESS);
        }
        if options.action == Action::Run && std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
            let _terminal = repl::SavedTerminal::new();
            return start(options, None);
        }
    }
    let script = Script::read(&mut options)?;
    start(options, Some(script))
}

fn start(options: Options, script: Option<Script>) -> Result<ExitCode, String> {
    let (observation, source) = (options.observation.clone(), script.as_ref().map(|script| script.text.clone()));
    let program = Box::new(|vm: &mut _| runtime::run(vm, options, script));
    observation.run(&source.unwrap_or_default(), runtime::boot, program).map(ExitCode::from)
}

fn show(text: &str) -> Result<ExitCode, String> {
    std::io::stdout().write_all(text.as_bytes()).map(|()| ExitCode::SUCCESS).map_err(|error| error.to_string())
}

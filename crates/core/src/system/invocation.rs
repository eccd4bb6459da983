//! How the process was started, so that it can start itself again. Each part is noted just before it first changes.

use super::{Reply, list};
use rutile_vm::prelude::*;
use std::path::PathBuf;
use std::sync::OnceLock;

pub fn define(boot: &mut Boot) {
    // `[arguments, environment, directory]`, each nil if it is unknown. A NUL ends each item of the first two.
    boot.primitive("invocation", 0, |vm, _| {
        let [arguments, environment] = first_command().clone().map(|part| part.into_value(vm));
        Ok(list(vm, [arguments, environment, first_directory().clone().into_value(vm)]))
    });
}

pub fn first_command() -> &'static [Option<Vec<u8>>; 2] {
    static COMMAND: OnceLock<[Option<Vec<u8>>; 2]> = OnceLock::new();
    COMMAND.get_or_init(|| ["/proc/self/cmdline", "/proc/self/environ"].map(|path| std::fs::read(path).ok()))
}

pub fn first_directory() -> &'static Option<PathBuf> {
    static DIRECTORY: OnceLock<Option<PathBuf>> = OnceLock::new();
    DIRECTORY.get_or_init(|| std::env::current_dir().ok())
}

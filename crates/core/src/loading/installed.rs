//! Questions to the Ruby that the user has installed. It is run, since it may be a version manager's script.

use crate::system::{items, os_text};
use rutile_vm::prelude::*;
use std::process::{Command, Stdio};

/// `(program, arguments)`: its output, or nil if it fails. The child is no business of `$?` or `Process.wait`.
pub fn ask(vm: &mut Vm, call: &Call) -> Result {
    let mut command = Command::new(os_text(vm, call[0]));
    command.args(items(vm, call[1]).into_iter().map(|argument| os_text(vm, argument)));
    // The empty RUTILE_RUBY keeps a `ruby` that is really Rutile from asking in turn.
    command.env_remove("RUBYOPT").env_remove("RUBYLIB").env_remove("BUNDLER_SETUP").env("RUTILE_RUBY", "");
    command.stdin(Stdio::null());
    vm.offload(
        move || command.output().ok().filter(|output| output.status.success()),
        |vm, output| Ok(output.map(|output| vm.string_from_vec(output.stdout, Encoding::UTF_8)).into()),
    )
}

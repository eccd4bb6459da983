//! Pseudo-terminals.

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rutile_core::system::{Reply, list, reply};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.primitive("pty_open", 0, |vm, _| reply(vm, open(vm)));
}

/// The master's descriptor, and the path of its terminal.
fn open(vm: &Vm) -> rustix::io::Result<Value> {
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
    grantpt(&master)?;
    unlockpt(&master)?;
    let path = ptsname(&master, Vec::new())?;
    Ok(list(vm, [master.into_value(vm), path.into_value(vm)]))
}

//! Starting and waiting for child processes. Ruby has by now found the program and checked every option.

use crate::system::raw::{self, ChildSetup};
use crate::system::{fd, int, items, list, os_text, reply, unsigned};
use rustix::io::fcntl_dupfd_cloexec;
use rustix::process::{Pid, PidfdFlags, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process, waitpid};
use rutile_vm::prelude::*;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

pub fn define(boot: &mut Boot) {
    boot.primitive("sys_spawn", 1, |vm, call| {
        reply(vm, command(vm, call[0]).and_then(|(mut command, _held)| command.spawn()).map(|child| child.id()))
    });
    boot.primitive("sys_exec", 1, |vm, call| {
        reply(vm, command(vm, call[0]).and_then(|(mut command, _held)| Err::<(), _>(command.exec())))
    });
    boot.primitive("sys_wait_now", 2, |vm, call| {
        let outcome = raw::wait(int(call[0]) as i32, int(call[1]) as i32 | libc::WNOHANG);
        reply(vm, outcome.map(|(pid, status)| (pid > 0).then(|| list(vm, [pid, status]))))
    });
    boot.primitive("sys_pidfd", 1, |vm, call| {
        let pid = Pid::from_raw(int(call[0]).max(0) as i32).ok_or(rustix::io::Errno::INVAL);
        reply(vm, pid.and_then(|pid| rustix::process::pidfd_open(pid, PidfdFlags::empty())))
    });
    boot.primitive("process_wait_in_pool", 2, wait_in_pool);
    boot.primitive("claim_child", 1, |vm, call| {
        Ok(vm.new_data(ClassId::INTERNAL, Claim(Pid::from_raw(int(call[0]).max(0) as i32))).into())
    });
    boot.primitive("release_child", 2, |vm, call| {
        let child = call[0].as_data::<Claim>().and_then(|claim| claim.get_mut(vm).0.take());
        drop(Claim(child.filter(|_| call[1].is_truthy())));
        Ok(Value::NIL)
    });
}

/// A child process that must not outlive the heap that waits for it.
#[derive(Trace)]
#[trace(skip)]
struct Claim(Option<Pid>);

impl Payload for Claim {}

impl Drop for Claim {
    fn drop(&mut self) {
        // Only a child that is still ours is killed, since the id of one that was reaped may be reused.
        let is_running = |&pid: &Pid| matches!(waitpid(Some(pid), WaitOptions::NOHANG), Ok(None));
        if let Some(pid) = self.0.filter(is_running).filter(|&pid| kill_process(pid, Signal::KILL).is_ok()) {
            _ = rustix::io::retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
        }
    }
}

/// The command that a launch's fields describe, and the descriptors to keep open until it has started.
fn command(vm: &Vm, launch: Value) -> io::Result<(Command, Vec<OwnedFd>)> {
    let field = |name: &str| Some(vm.ivar(launch, Sym::new(name))).filter(|value| value.is_truthy());
    let rows = |name: &str| items(vm, field(name).into()).into_iter().map(|row| items(vm, row)).collect::<Vec<_>>();
    let mut command = Command::new(os_text(vm, field("program").into()));
    if let [name, arguments @ ..] = &items(vm, field("arguments").into())[..] {
        command.arg0(os_text(vm, *name)).args(arguments.iter().map(|&argument| os_text(vm, argument)));
    }
    if field("unsetenv_others").is_some() {
        command.env_clear();
    }
    for variable in rows("environment") {
        let name = os_text(vm, variable[0]);
        if variable[1].is_nil() {
            command.env_remove(name)
        } else {
            command.env(name, os_text(vm, variable[1]))
        };
    }
    field("directory").map(|directory| command.current_dir(os_text(vm, directory)));
    field("group").map(|group| command.process_group(int(group) as i32));
    field("uid").map(|uid| command.uid(int(uid) as u32));
    field("gid").map(|gid| command.gid(int(gid) as u32));
    let mut setup = ChildSetup {
        close_from: field("close_others").map(|_| 3),
        limits: rows("limits")
            .iter()
            .map(|row| (int(row[0]) as u32, [unsigned(vm, row[1]), unsigned(vm, row[2])]))
            .collect(),
        umask: field("umask").map(|mask| int(mask) as u32),
        descriptors: Vec::new(),
        takes_terminal: field("takes_terminal").is_some(),
    };
    let held = redirect(&mut command, &mut setup, &rows("redirections"))?;
    // Without a hook the standard library can use `posix_spawn`, which does not copy the address space.
    if setup.takes_terminal
        || setup.close_from.is_some()
        || setup.umask.is_some()
        || !setup.limits.is_empty()
        || !setup.descriptors.is_empty()
    {
        raw::prepare_child(&mut command, setup);
    }
    Ok((command, held))
}

/// Each source is first copied above all targets, so that the order of the redirections does not matter.
fn redirect(command: &mut Command, setup: &mut ChildSetup, redirections: &[Vec<Value>]) -> io::Result<Vec<OwnedFd>> {
    let above = redirections.iter().map(|row| (int(row[0]) as i32).saturating_add(1)).fold(3, i32::max);
    let mut held = Vec::new();
    for row in redirections {
        let target = int(row[0]) as i32;
        let source = (!row[1].is_nil()).then(|| fcntl_dupfd_cloexec(fd(row[1]), above)).transpose()?;
        match (target, source) {
            (0, Some(source)) => drop(command.stdin(source)),
            (1, Some(source)) => drop(command.stdout(source)),
            (2, Some(source)) => drop(command.stderr(source)),
            (_, source) => {
                setup.descriptors.push((target, source.as_ref().map(AsRawFd::as_raw_fd)));
                if let Some(source) = source {
                    // Taking the target's number keeps the pipe that reports a failed `exec` away from it.
                    held.extend([fcntl_dupfd_cloexec(&source, target)?, source]);
                }
            }
        }
    }
    Ok(held)
}

/// Returns once a child may have news. Nothing is reaped, so an interrupted wait loses no status.
fn wait_in_pool(vm: &mut Vm, call: &Call) -> Result {
    let (pid, flags) = (int(call[0]) as i32, int(call[1]) as i32 & (libc::WUNTRACED | libc::WCONTINUED));
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::from_bits_retain(flags as _);
    let children = move || match (pid, Pid::from_raw(pid.saturating_abs())) {
        (-1, _) => WaitId::All,
        (1.., Some(child)) => WaitId::Pid(child),
        (_, group) => WaitId::Pgid(group),
    };
    vm.offload_retractable(
        move |retraction| retraction.attempt(|| rustix::process::waitid(children(), options)).map(drop),
        |_, _| Ok(Value::NIL),
    )
}

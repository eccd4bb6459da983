//! System calls on the process: its ids, limits and environment, and the user database.

use super::{Reply, bytes, int, list, os_text, raw, reply, unsigned};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::unistd::{self, Gid, Group, Uid, User};
use rustix::process::{self, Pid};
use rutile_vm::prelude::*;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

pub fn define(boot: &mut Boot) {
    boot.primitive("sys_pid", 0, |_, _| Ok(rutile_vm::process::process().id().into()));
    boot.primitive("sys_parent_pid", 0, |_, _| Ok(std::os::unix::process::parent_id().into()));
    boot.primitive("sys_ids", 0, |vm, _| {
        Ok(list(
            vm,
            [
                unistd::getuid().as_raw(),
                unistd::geteuid().as_raw(),
                unistd::getgid().as_raw(),
                unistd::getegid().as_raw(),
            ],
        ))
    });
    boot.primitive("sys_set_uids", 2..=3, |vm, call| {
        reply(vm, unistd::setresuid(uid(call[0]), uid(call[1]), uid(call.get(2).into())))
    });
    boot.primitive("sys_set_gids", 2..=3, |vm, call| {
        reply(vm, unistd::setresgid(gid(call[0]), gid(call[1]), gid(call.get(2).into())))
    });
    boot.primitive("sys_setuid", 1, |vm, call| reply(vm, unistd::setuid(uid(call[0]))));
    boot.primitive("sys_setgid", 1, |vm, call| reply(vm, unistd::setgid(gid(call[0]))));
    boot.primitive("sys_uids", 0, |vm, _| {
        reply(vm, unistd::getresuid().map(|ids| list(vm, [ids.real, ids.effective, ids.saved].map(Uid::as_raw))))
    });
    boot.primitive("sys_gids", 0, |vm, _| {
        reply(vm, unistd::getresgid().map(|ids| list(vm, [ids.real, ids.effective, ids.saved].map(Gid::as_raw))))
    });
    boot.primitive("sys_groups", 0, |vm, _| {
        reply(vm, unistd::getgroups().map(|groups| list(vm, groups.into_iter().map(Gid::as_raw))))
    });
    boot.primitive("sys_set_groups", 0.., |vm, call| {
        reply(vm, unistd::setgroups(&call.args().iter().copied().map(gid).collect::<Vec<_>>()))
    });
    boot.primitive("sys_init_groups", 2, |vm, call| {
        let (name, _reading) =
            (std::ffi::CString::new(bytes(vm, call[0])).unwrap_or_default(), raw::environment_lock().read());
        reply(vm, unistd::initgroups(&name, gid(call[1])))
    });
    boot.primitive("sys_getpgid", 1, |vm, call| {
        reply(vm, unistd::getpgid(Some(pid(call[0]))).map(unistd::Pid::as_raw))
    });
    boot.primitive("sys_setpgid", 2, |vm, call| reply(vm, unistd::setpgid(pid(call[0]), pid(call[1]))));
    boot.primitive("sys_getsid", 1, |vm, call| reply(vm, unistd::getsid(Some(pid(call[0]))).map(unistd::Pid::as_raw)));
    boot.primitive("sys_setsid", 0, |vm, _| reply(vm, process::setsid()));
    boot.primitive("sys_priority", 2..=3, priority);
    boot.primitive("sys_getrlimit", 1, |vm, call| {
        reply(vm, raw::resource_limit(int(call[0]) as u32).map(|limits| list(vm, limits)))
    });
    boot.primitive("sys_setrlimit", 3, |vm, call| {
        reply(vm, raw::set_resource_limit(int(call[0]) as u32, [unsigned(vm, call[1]), unsigned(vm, call[2])]))
    });
    boot.primitive("sys_kill", 2, |vm, call| reply(vm, raw::kill(int(call[0]) as i32, int(call[1]) as i32)));
    boot.primitive("sys_times", 0, |vm, _| {
        let usages = [UsageWho::RUSAGE_SELF, UsageWho::RUSAGE_CHILDREN].into_iter().flat_map(getrusage);
        let times = usages.flat_map(|usage| [usage.user_time(), usage.system_time()]);
        Ok(list(vm, times.map(|time| vm.float(time.num_microseconds() as f64 / 1e6))))
    });
    boot.primitive("sys_user", 1, user);
    boot.primitive("sys_group", 1, group);
    boot.primitive("sys_getenv", Frameless(1), |vm, call| Ok(std::env::var_os(os_text(vm, call[0])).into_value(vm)));
    boot.primitive("sys_environment", 0, |vm, _| {
        Ok(list(vm, std::env::vars_os().map(|(name, value)| list(vm, [name, value]))))
    });
    boot.primitive("sys_setenv", 2, set_environment);
}

fn uid(value: Value) -> Uid {
    Uid::from_raw(int(value) as u32)
}

fn gid(value: Value) -> Gid {
    Gid::from_raw(int(value) as u32)
}

fn pid(value: Value) -> unistd::Pid {
    unistd::Pid::from_raw(int(value) as i32)
}

/// `(kind, id)` gives `[priority]`; `(kind, id, priority)` sets it.
fn priority(vm: &mut Vm, call: &Call) -> Result {
    let id = i32::try_from(int(call[1])).ok().filter(|&id| id >= 0);
    let new = call.get(2).map(|priority| int(priority) as i32);
    if new.is_some() {
        // Linux keeps a priority for each OS thread.
        vm.pin_to_os_thread();
    }
    let unchanged = |()| 0;
    let outcome = match (int(call[0]), id, new) {
        (0, Some(id), None) => process::getpriority_process(Pid::from_raw(id)),
        (1, Some(id), None) => process::getpriority_pgrp(Pid::from_raw(id)),
        (2, Some(id), None) => process::getpriority_user(process::Uid::from_raw(id as u32)),
        (0, Some(id), Some(new)) => process::setpriority_process(Pid::from_raw(id), new).map(unchanged),
        (1, Some(id), Some(new)) => process::setpriority_pgrp(Pid::from_raw(id), new).map(unchanged),
        (2, Some(id), Some(new)) => process::setpriority_user(process::Uid::from_raw(id as u32), new).map(unchanged),
        (_, None, _) => Err(rustix::io::Errno::SRCH),
        _ => Err(rustix::io::Errno::INVAL),
    };
    reply(vm, outcome.map(|priority| list(vm, [priority])))
}

/// A user by name or id: `[name, password, uid, gid, comment, home, shell]`, or nil.
fn user(vm: &mut Vm, call: &Call) -> Result {
    let _reading = raw::environment_lock().read();
    let found =
        call[0].as_string().map_or_else(|| User::from_uid(uid(call[0])), |name| User::from_name(&name.text(vm)));
    let fields = |user: User| {
        let names =
            [user.name.into_value(vm), user.passwd.into_value(vm), user.uid.as_raw().into(), user.gid.as_raw().into()];
        list(
            vm,
            names.into_iter().chain([user.gecos.into_value(vm), user.dir.into_value(vm), user.shell.into_value(vm)]),
        )
    };
    Ok(found.ok().flatten().map(fields).into())
}

/// A group by name or id: `[name, password, gid, members]`, or nil.
fn group(vm: &mut Vm, call: &Call) -> Result {
    let _reading = raw::environment_lock().read();
    let found =
        call[0].as_string().map_or_else(|| Group::from_gid(gid(call[0])), |name| Group::from_name(&name.text(vm)));
    let fields = |group: Group| {
        list(
            vm,
            [group.name.into_value(vm), group.passwd.into_value(vm), group.gid.as_raw().into(), list(vm, group.mem)],
        )
    };
    Ok(found.ok().flatten().map(fields).into())
}

fn set_environment(vm: &mut Vm, call: &Call) -> Result {
    let (name, value) = (bytes(vm, call[0]), bytes(vm, call[1]));
    if name.is_empty() || name.contains(&b'=') || name.contains(&0) || value.contains(&0) {
        return Ok((-libc::EINVAL).into());
    }
    raw::set_environment(os_text(vm, call[0]), (!call[1].is_nil()).then(|| os_text(vm, call[1])));
    ENVIRONMENT_VERSION.fetch_add(1, Release);
    Ok(0.into())
}

static ENVIRONMENT_VERSION: AtomicU64 = AtomicU64::new(0);

/// Changes whenever Ruby code sets a variable.
pub fn environment_version() -> u64 {
    ENVIRONMENT_VERSION.load(Acquire)
}

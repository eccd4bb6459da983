//! Facts about the system.

use crate::raw;
use rutile_core::c_constants;
use rutile_core::system::{int, list, reply};
use rutile_vm::prelude::*;
use std::cell::Cell;
use std::time::Instant;

pub fn define(boot: &mut Boot) {
    boot.primitive("etc_define_module", 0, define_module);
    boot.primitive("etc_names", 1, |vm, call| Ok(list(vm, raw::database_names(call[0].is_truthy()))));
    boot.primitive("etc_login", 0, |vm, _| Ok(raw::login_name().map(|name| vm.string(&name)).into()));
    boot.primitive("etc_processors", 0, |_, _| Ok(processors().into()));
    boot.primitive("etc_uname", 0, |vm, _| {
        let system = rustix::system::uname();
        let fields = [system.sysname(), system.nodename(), system.release(), system.version(), system.machine()];
        Ok(list(vm, fields.map(|field| vm.string(&field.to_string_lossy()).value())))
    });
    boot.primitive("sys_configuration", 2, |vm, call| {
        reply(vm, raw::configuration(call[0].as_int().map(|fd| fd as i32), int(call[1]) as i32))
    });
    boot.primitive("sys_page_size", 0, |vm, _| reply(vm, raw::configuration(None, libc::_SC_PAGESIZE)));
    boot.primitive("sys_confstr", 1, |vm, call| reply(vm, raw::configuration_text(int(call[0]) as i32)));
}

/// Finding a container's quota reads several files, so the answer stands for a second, unless the affinity changes.
fn processors() -> usize {
    thread_local! {
        static LATEST: Cell<Option<(Instant, Option<u32>, usize)>> = const { Cell::new(None) };
    }
    let allowed = rustix::thread::sched_getaffinity(None).ok().map(|set| set.count());
    let recent = LATEST.get().filter(|&(at, known, _)| known == allowed && at.elapsed().as_secs() < 1);
    let latest = recent
        .unwrap_or_else(|| (Instant::now(), allowed, std::thread::available_parallelism().map_or(1, usize::from)));
    LATEST.set(Some(latest));
    latest.2
}

fn define_module(vm: &mut Vm, _: &Call) -> Result {
    let mut boot = Boot { vm };
    let module = boot.define_module(ClassId::OBJECT, "Etc");
    c_constants!(boot, module, "_":
        _SC_ARG_MAX _SC_CHILD_MAX _SC_CLK_TCK _SC_HOST_NAME_MAX _SC_IOV_MAX _SC_LINE_MAX _SC_LOGIN_NAME_MAX
        _SC_NGROUPS_MAX _SC_NPROCESSORS_CONF _SC_NPROCESSORS_ONLN _SC_OPEN_MAX _SC_PAGESIZE _SC_PAGE_SIZE _SC_PHYS_PAGES
        _SC_AVPHYS_PAGES _SC_RE_DUP_MAX _SC_STREAM_MAX _SC_SYMLOOP_MAX _SC_TTY_NAME_MAX _SC_TZNAME_MAX _SC_VERSION
        _PC_LINK_MAX _PC_MAX_CANON _PC_MAX_INPUT _PC_NAME_MAX _PC_PATH_MAX _PC_PIPE_BUF _PC_CHOWN_RESTRICTED
        _PC_NO_TRUNC _PC_VDISABLE _CS_PATH);
    Ok(Value::NIL)
}

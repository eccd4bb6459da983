//! Signal numbers and dispositions. Handlers are in `signal.rb`.

use rutile_vm::prelude::*;
use rutile_vm::process::process;

macro_rules! signals {
    ($($name:ident)*) => { [("SIGEXIT", 0), $((stringify!($name), libc::$name)),*] };
}

/// Where two names share a number, the usual one comes first.
fn names() -> impl Iterator<Item = (&'static str, i32)> {
    let common = signals!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGIOT SIGFPE SIGKILL SIGBUS SIGSEGV SIGSYS SIGPIPE SIGALRM SIGTERM SIGURG
        SIGSTOP SIGTSTP SIGCONT SIGCHLD SIGTTIN SIGTTOU SIGIO SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH SIGUSR1 SIGUSR2);
    #[cfg(target_os = "linux")]
    let own = [("SIGCLD", libc::SIGCHLD), ("SIGPWR", libc::SIGPWR), ("SIGPOLL", libc::SIGPOLL)];
    #[cfg(not(target_os = "linux"))]
    let own = [("SIGCLD", libc::SIGCHLD)];
    common.into_iter().chain(own).map(|(name, number)| (&name["SIG".len()..], number))
}

/// With no handler, these raise in the main thread.
const RAISING: [i32; 7] =
    [libc::SIGINT, libc::SIGHUP, libc::SIGTERM, libc::SIGALRM, libc::SIGUSR1, libc::SIGUSR2, libc::SIGQUIT];

pub fn define(boot: &mut Boot) {
    let signals = &process().signals;
    // A signal that the parent ignores, as under nohup, stays ignored.
    RAISING
        .into_iter()
        .filter(|&signal| signals.catch(signal).unwrap_or(false))
        .for_each(|signal| _ = signals.ignore(signal));
    let module = boot.define_module(ClassId::OBJECT, "Signal");
    boot.class(module).module_function("list", 0, list).module_function("signame", 1, |vm, call| {
        let wanted = vm.to_int(call[0])?;
        Ok(names().find(|&(_, number)| i64::from(number) == wanted).map(|(name, _)| vm.ascii_string(name)).into())
    });
    boot.primitive("signal_raises?", 1, |vm, call| Ok(RAISING.contains(&(vm.to_int(call[0])? as i32)).into()))
        .primitive("set_signal_action", 2, set_action);
}

fn list(vm: &mut Vm, _: &Call) -> Result {
    let list = vm.hash();
    names().try_for_each(|(name, number)| {
        list.set(vm, vm.interned_string(name.as_bytes(), Encoding::US_ASCII).into(), number.into())
    })?;
    Ok(list.into())
}

/// The action is :handle, :raise, :ignore or :system. Another heap's handler outranks the last three.
fn set_action(vm: &mut Vm, call: &Call) -> Result {
    let (signal, action, signals) = (vm.to_int(call[0])? as i32, vm.to_sym(call[1])?, &process().signals);
    let outcome = if signals.set_trap(vm.mailbox(), signal, action == sym!("handle")) || action == sym!("raise") {
        signals.catch(signal).map(drop)
    } else if action == sym!("ignore") {
        signals.ignore(signal)
    } else {
        signals.use_system_default(signal)
    };
    outcome.map(Into::into).map_err(|error| {
        signals.set_trap(vm.mailbox(), signal, false);
        let name = names().find(|&(_, number)| number == signal).map_or("", |(name, _)| name);
        vm.os_error(error, &format!("SIG{name}"))
    })
}

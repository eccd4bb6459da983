//! The socket library's system calls. None waits: Ruby parks on EAGAIN and tries again.

mod constants;
mod numeric;

use crate::raw;
use rutile_core::system::{Reply, bytes, fd, int, list, reply};
use rutile_vm::prelude::*;
use std::ffi::CString;

pub fn define(boot: &mut Boot) {
    boot.primitive("socket_define_constants", 1, constants::define);
    numeric::define(boot);
    boot.primitive("sys_socket", 3, |vm, call| {
        reply(vm, raw::socket(number(call[0]), number(call[1]), number(call[2])))
    });
    boot.primitive("sys_socketpair", 3, |vm, call| {
        reply(vm, raw::socket_pair(number(call[0]), number(call[1]), number(call[2])).map(|ends| list(vm, ends)))
    });
    boot.primitive("sys_bind", 2, |vm, call| {
        reply(vm, raw::bind_or_connect(number(call[0]), bytes(vm, call[1]), false))
    });
    boot.primitive("sys_connect", 2, |vm, call| {
        reply(vm, raw::bind_or_connect(number(call[0]), bytes(vm, call[1]), true))
    });
    boot.primitive("sys_listen", 2, |vm, call| reply(vm, rustix::net::listen(fd(call[0]), number(call[1]))));
    boot.primitive("sys_accept", 1, |vm, call| {
        reply(vm, raw::accept(number(call[0])).map(|(fd, address)| list(vm, [fd.into(), address.into_value(vm)])))
    });
    boot.primitive("sys_shutdown", 2, |vm, call| {
        use rustix::net::Shutdown::{Both, Read, Write};
        reply(vm, rustix::net::shutdown(fd(call[0]), [Read, Write, Both][int(call[1]).clamp(0, 2) as usize]))
    });
    boot.primitive("sys_socket_address", 2, |vm, call| {
        reply(vm, raw::address_of(number(call[0]), call[1].is_truthy()))
    });
    boot.primitive("sys_getsockopt", 3, |vm, call| {
        reply(vm, raw::option(number(call[0]), number(call[1]), number(call[2])))
    });
    boot.primitive("sys_setsockopt", 4, |vm, call| {
        reply(vm, raw::set_option(number(call[0]), number(call[1]), number(call[2]), bytes(vm, call[3])))
    });
    boot.primitive("sys_sendmsg", 5, |vm, call| {
        let extras = [call[2], call[3]].map(|extra| bytes(vm, extra).to_vec());
        reply(vm, raw::send(number(call[0]), bytes(vm, call[1]), extras, number(call[4])))
    });
    boot.primitive("sys_recvmsg", 4, receive);
    rutile_core::c_constants!(boot, ClassId::PRIMITIVE, "_": IFF_UP IFF_BROADCAST IFF_POINTOPOINT);
    boot.primitive("sys_interfaces", 0, interfaces);
    boot.primitive("socket_getaddrinfo", 6, resolve);
    boot.primitive("socket_getnameinfo", 2, describe);
    boot.primitive("socket_error_text", 1, |vm, call| Ok(raw::resolution_error(number(call[0])).into_value(vm)));
}

fn number(value: Value) -> i32 {
    int(value) as i32
}

/// `(fd, data_length, control_length, flags)`: `[data, address, control, flags]`.
fn receive(vm: &mut Vm, call: &Call) -> Result {
    // No socket hands over more at once.
    const LARGEST: i64 = 1 << 24;
    let [data_len, control_len] = [call[1], call[2]].map(|len| int(len).clamp(0, LARGEST) as usize);
    let received = raw::receive(number(call[0]), data_len, control_len, number(call[3]));
    reply(
        vm,
        received
            .map(|(parts, flags)| list(vm, parts.map(|part| part.into_value(vm)).into_iter().chain([flags.into()]))),
    )
}

/// `(host, service, family, type, protocol, flags)`: rows of `[address, name, family, type, protocol]`, or an error code.
/// Only a numeric host is resolved in place.
fn resolve(vm: &mut Vm, call: &Call) -> Result {
    let [host, service] =
        [call[0], call[1]].map(|text| text.as_string().and_then(|text| CString::new(text.bytes(vm)).ok()));
    let is_numeric = host.as_ref().is_none_or(|host| host.to_string_lossy().parse::<std::net::IpAddr>().is_ok());
    let hints = [call[2], call[3], call[4], call[5]].map(number);
    let is_numeric = is_numeric || hints[3] & libc::AI_NUMERICHOST != 0;
    let look_up = move || raw::resolve(host.as_deref(), service.as_deref(), hints);
    let deliver = |vm: &mut Vm, outcome: std::result::Result<Vec<raw::Resolved>, i32>| {
        let row = |found: raw::Resolved| {
            list(
                vm,
                [found.address.into_value(vm), found.canonical_name.into_value(vm)]
                    .into_iter()
                    .chain(found.kind.map(Value::from)),
            )
        };
        Ok(outcome.map_or_else(Value::from, |rows| list(vm, rows.into_iter().map(row))))
    };
    if is_numeric { deliver(vm, look_up()) } else { vm.offload(look_up, deliver) }
}

/// `(address, flags)`: `[host, service]`, or an error code.
fn describe(vm: &mut Vm, call: &Call) -> Result {
    let (address, flags) = (bytes(vm, call[0]).to_vec(), number(call[1]));
    let look_up = move || raw::describe(&address, flags);
    let deliver = |vm: &mut Vm, outcome: std::result::Result<[CString; 2], i32>| {
        Ok(outcome.map_or_else(Value::from, |names| list(vm, names)))
    };
    if flags & libc::NI_NUMERICHOST != 0 { deliver(vm, look_up()) } else { vm.offload(look_up, deliver) }
}

/// Rows of `[name, index, flags, address, mask, other_end]`. An address is `[host, scope]`, or nil unless it is an IP one.
fn interfaces(vm: &mut Vm, _: &Call) -> Result {
    let address = |address: Option<nix::sys::socket::SockaddrStorage>| {
        let address = address?;
        let v4 = address.as_sockaddr_in().map(|v4| (v4.ip().to_string(), 0));
        let (host, scope) = v4.or(address.as_sockaddr_in6().map(|v6| (v6.ip().to_string(), v6.scope_id())))?;
        Some(list(vm, [vm.string(&host).value(), scope.into()]))
    };
    let row = |found: nix::ifaddrs::InterfaceAddress| {
        let index = nix::net::if_::if_nametoindex(&*found.interface_name).unwrap_or(0);
        let fields = [vm.string(&found.interface_name).value(), index.into(), found.flags.bits().into()];
        let addresses = [found.address, found.netmask, found.broadcast.or(found.destination)];
        list(vm, fields.into_iter().chain(addresses.map(|one| address(one).into())))
    };
    reply(vm, nix::ifaddrs::getifaddrs().map(|all| list(vm, all.map(row))))
}

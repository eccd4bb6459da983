//! The Rack environment of a request.

use super::request::Head;
use rutile_vm::prelude::*;
use smallvec::SmallVec;
use std::net::IpAddr;

/// The host may come from the target instead, and the app gets the body decoded.
const NOT_COPIED: [&str; 2] = ["host", "transfer-encoding"];

pub struct Origin {
    pub peer: IpAddr,
    /// The name and port for a request that names no host.
    pub local: [Value; 2],
    pub default_port: &'static str,
}

/// No key of `template` may be one that is added here.
pub fn build(vm: &Vm, template: Hash, head: &Head, origin: Origin) -> Hash {
    let env = template.dup(vm);
    let text = |text: &str| vm.new_string(text.as_bytes(), Encoding::BINARY).value();
    let add = |name: &str, value: Value| {
        env.insert_distinct(vm, vm.interned_string(name.as_bytes(), Encoding::UTF_8).into(), value);
    };
    add("REQUEST_METHOD", text(head.method));
    add("REQUEST_URI", text(head.target));
    add("PATH_INFO", text(head.path));
    add("QUERY_STRING", text(head.query));
    add("SERVER_PROTOCOL", text(if head.is_1_1 { "HTTP/1.1" } else { "HTTP/1.0" }));
    add("REMOTE_ADDR", text(&origin.peer.to_string()));
    let [name, port] = head.authority.map_or(origin.local, |authority| {
        add("HTTP_HOST", text(authority.whole));
        [text(authority.name), text(authority.port.unwrap_or(origin.default_port))]
    });
    add("SERVER_NAME", name);
    add("SERVER_PORT", port);
    let protocols: Vec<_> = head.protocols().map(|name| vm.new_string(name, Encoding::BINARY).value()).collect();
    if !protocols.is_empty() {
        add("rack.protocol", vm.array(&protocols).into());
    }
    add_fields(vm, env, head.fields);
    env
}

fn add_fields(vm: &Vm, env: Hash, fields: &[httparse::Header]) {
    for (index, field) in fields.iter().enumerate() {
        let is_named = |name: &str| field.name.eq_ignore_ascii_case(name);
        // `X_User` would pass for the `X-User` that a proxy vouches for, and a dot marks a key as the server's own.
        if field.name.contains(['_', '.'])
            || NOT_COPIED.into_iter().any(is_named)
            || fields[..index].iter().any(|earlier| is_named(earlier.name))
        {
            continue;
        }
        let mut name = SmallVec::<[u8; 64]>::new();
        if !is_named("content-length") && !is_named("content-type") {
            name.extend_from_slice(b"HTTP_");
        }
        name.extend(field.name.bytes().map(|byte| if byte == b'-' { b'_' } else { byte.to_ascii_uppercase() }));
        let name = vm.new_string(&name, Encoding::UTF_8).value();
        vm.freeze(name);
        let mut value = SmallVec::<[u8; 256]>::from_slice(field.value);
        for repeat in fields[index + 1..].iter().filter(|later| is_named(later.name)) {
            value.extend_from_slice(if is_named("cookie") { b"; " } else { b", " });
            value.extend_from_slice(repeat.value);
        }
        env.insert_distinct(vm, name, vm.new_string(&value, Encoding::BINARY).into());
    }
}

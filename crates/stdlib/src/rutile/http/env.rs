//! The Rack environment of a request.

use super::request::Head;
use rutile_vm::prelude::*;
use smallvec::SmallVec;

/// The host may come from the target instead, and the app gets the body decoded.
const NOT_COPIED: [&str; 2] = ["host", "transfer-encoding"];

pub struct Origin<'a> {
    pub peer: &'a str,
    /// The name and port for a request that names no host.
    pub local: [Value; 2],
    pub default_port: &'static str,
}

/// They come first in a template, so that a copy takes their values with no search.
const FIRST_KEYS: [&str; 9] = [
    "HTTP_HOST",
    "SERVER_NAME",
    "SERVER_PORT",
    "REQUEST_METHOD",
    "REQUEST_URI",
    "PATH_INFO",
    "QUERY_STRING",
    "SERVER_PROTOCOL",
    "REMOTE_ADDR",
];

fn key(vm: &Vm, name: &str) -> Value {
    vm.interned_string(name.as_bytes(), Encoding::UTF_8).into()
}

/// To which a worker adds what is the same for all its requests.
pub fn template(vm: &Vm) -> Hash {
    let template = vm.hash();
    FIRST_KEYS.into_iter().for_each(|name| template.insert_distinct(vm, key(vm, name), Value::NIL));
    template
}

pub fn drop_host(vm: &mut Vm, env: Hash) -> Result<()> {
    env.remove(vm, key(vm, FIRST_KEYS[0])).map(drop)
}

pub fn build(vm: &Vm, template: Hash, head: &Head, origin: Origin) -> Hash {
    let env = template.dup(vm);
    let text = |text: &str| vm.new_string(text.as_bytes(), Encoding::BINARY).value();
    let [host, name, port] = match head.authority {
        Some(authority) => [authority.whole, authority.name, authority.port.unwrap_or(origin.default_port)].map(text),
        None => [Value::NIL, origin.local[0], origin.local[1]],
    };
    let protocol = if head.is_1_1 { "HTTP/1.1" } else { "HTTP/1.0" };
    let rest = [head.method, head.target, head.path, head.query, protocol, origin.peer].map(text);
    [host, name, port]
        .into_iter()
        .chain(rest)
        .enumerate()
        .for_each(|(position, value)| env.set_at(vm, position, value));
    let protocols: Vec<_> = head.protocols().map(|name| vm.new_string(name, Encoding::BINARY).value()).collect();
    if !protocols.is_empty() {
        env.insert_distinct(vm, key(vm, "rack.protocol"), vm.array(&protocols).into());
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

//! IP addresses in their usual notation, which need no resolver. Each gives nil for anything else.

use rutile_core::system::bytes;
use rutile_vm::prelude::*;
use std::net::{IpAddr, Ipv6Addr};

const V4: [u8; 2] = (libc::AF_INET as u16).to_ne_bytes();
const V6: [u8; 2] = (libc::AF_INET6 as u16).to_ne_bytes();

pub fn define(boot: &mut Boot) {
    boot.primitive("socket_numeric_address", Frameless(2), |vm, call| {
        Ok(pack(bytes(vm, call[0]), call[1]).map(|address| vm.new_string(&address, Encoding::BINARY)).into())
    });
    boot.primitive("socket_family_of", Frameless(1), |vm, call| {
        Ok(u32::from(bytes(vm, call[0]).first_chunk().map_or(0, |&family| u16::from_ne_bytes(family))).into())
    });
    boot.primitive("socket_port_of", Frameless(1), |vm, call| {
        let start = bytes(vm, call[0]).first_chunk();
        Ok(start.map(|&[_, _, high, low]| u32::from(u16::from_be_bytes([high, low]))).into())
    });
    boot.primitive("socket_numeric_host", Frameless(1), |vm, call| {
        Ok(unpack(bytes(vm, call[0])).map(|host| vm.ascii_string(&host.to_string())).into())
    });
}

/// The C library writes some of the others with an IPv4 address at their end.
fn has_one_notation(host: Ipv6Addr) -> bool {
    host.segments()[0] != 0 || host.to_bits() <= 1
}

fn pack(text: &[u8], port: Value) -> Option<Vec<u8>> {
    let (text, port) = (str::from_utf8(text).ok()?, u16::try_from(port.as_int()?).ok()?.to_be_bytes());
    match text.parse().ok()? {
        IpAddr::V4(host) => Some([&V4[..], &port, &host.octets(), &[0; 8]].concat()),
        IpAddr::V6(host) => (has_one_notation(host) && host.to_string() == text)
            .then(|| [&V6[..], &port, &[0; 4], &host.octets(), &[0; 4]].concat()),
    }
}

fn unpack(address: &[u8]) -> Option<IpAddr> {
    match (*address.first_chunk()?, address.len()) {
        (V4, 16) => Some(IpAddr::from(*address[4..].first_chunk::<4>()?)),
        (V6, 28) if address.ends_with(&[0; 4]) => Some(Ipv6Addr::from(*address[8..].first_chunk::<16>()?))
            .filter(|&host| has_one_notation(host))
            .map(IpAddr::V6),
        _ => None,
    }
}

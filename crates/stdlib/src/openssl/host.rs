//! Whether a certificate is for a host, by RFC 6125 as Ruby's openssl reads it.

use super::lc::certificate::names;
use bstr::ByteSlice;
use std::net::IpAddr;

#[derive(Clone)]
pub struct Host {
    pub name: Vec<u8>,
    /// As libpq is: a wildcard must be a whole label, and only the first common name counts.
    pub is_strict: bool,
}

impl Host {
    pub fn is_named_in(&self, certificate: &[u8]) -> bool {
        let Ok(names) = names(certificate) else { return false };
        if names.hosts.is_empty() && names.addresses.is_empty() {
            let counted = if self.is_strict { 1 } else { usize::MAX };
            return names.common.iter().take(counted).any(|pattern| self.matches(pattern));
        }
        let is_listed = |address| match address {
            IpAddr::V4(address) => names.addresses.iter().any(|listed| *listed == address.octets()),
            IpAddr::V6(address) => names.addresses.iter().any(|listed| *listed == address.octets()),
        };
        self.address().is_some_and(is_listed) || names.hosts.iter().any(|pattern| self.matches(pattern))
    }

    fn address(&self) -> Option<IpAddr> {
        self.name.to_str().ok()?.trim_start_matches('[').trim_end_matches(']').parse().ok()
    }

    /// A wildcard may stand only in the first of several labels.
    pub fn matches(&self, pattern: &[u8]) -> bool {
        let [name, pattern] =
            [&self.name[..], pattern].map(|it| it.trim_end_with(|end| end == '.').to_ascii_lowercase());
        if !name.is_ascii() || !pattern.is_ascii() || name.is_empty() {
            return false;
        }
        match (name.split_once_str("."), pattern.split_once_str(".")) {
            (Some((label, domain)), Some((first, rest))) if self.address().is_none() => {
                let is_allowed = !self.is_strict || first == b"*" || !first.contains(&b'*');
                is_allowed && domain == rest && label_matches(label, first)
            }
            _ => name == pattern,
        }
    }
}

/// A wildcard stands for at least one character, and never for a part of an internationalised label.
pub fn label_matches(label: &[u8], pattern: &[u8]) -> bool {
    match pattern.split_once_str("*") {
        None => label == pattern,
        Some((_, end)) if end.contains(&b'*') || (label.starts_with(b"xn--") && pattern != b"*") => false,
        Some((start, end)) => label.len() >= pattern.len() && label.starts_with(start) && label.ends_with(end),
    }
}

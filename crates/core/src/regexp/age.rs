//! The property `\p{Age=6.0}`, which the engine lacks.

use regex_syntax::hir::{Class, HirKind};

/// If `text` starts with such an escape, gives a character class for it, and its length.
pub fn class(text: &[u8]) -> Option<(String, usize)> {
    let end = memchr::memchr(b'}', text)?;
    let name = str::from_utf8(&text[3..end]).ok()?.to_ascii_lowercase();
    let is_negated = name.starts_with('^') != (text[1] == b'P');
    let version = name.strip_prefix('^').unwrap_or(&name).strip_prefix("age=")?;
    let HirKind::Class(Class::Unicode(members)) =
        regex_syntax::parse(&format!("\\p{{age={version}}}")).ok()?.into_kind()
    else {
        return None;
    };
    let ranges = members
        .iter()
        .map(|range| format!("\\x{{{:X}}}-\\x{{{:X}}}", u32::from(range.start()), u32::from(range.end())));
    Some((format!("[{}{}]", if is_negated { "^" } else { "" }, ranges.collect::<String>()), end + 1))
}

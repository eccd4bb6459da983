//! Finds a source's encoding. The parser does the same, but does not tell what it found.

use crate::{Encoding, Request, SyntaxError};

pub(crate) fn source_encoding(request: &Request) -> Result<Encoding, SyntaxError> {
    let (source, default) = (request.source, request.encoding);
    let (source, default) =
        source.strip_prefix(b"\xEF\xBB\xBF").map_or((source, default), |rest| (rest, Encoding::UTF_8));
    let line = source.split(|&byte| byte == b'\n').nth(usize::from(source.starts_with(b"#!"))).unwrap_or_default();
    let Some(name) = line.trim_ascii_start().strip_prefix(b"#").and_then(declared_name) else {
        return match default.is_ascii_compatible() {
            true => Ok(default),
            false => Err(SyntaxError::argument("invalid source encoding")),
        };
    };
    let bare = ["-unix", "-dos", "-mac"].iter().find_map(|ending| name.strip_suffix(ending.as_bytes()));
    match Encoding::find(name).or_else(|| Encoding::find(bare?)) {
        Some(encoding) if encoding.is_ascii_compatible() => Ok(encoding),
        _ => {
            let start = name.as_ptr().addr() - request.source.as_ptr().addr();
            Err(SyntaxError::unknown_encoding(request, start..start + name.len()))
        }
    }
}

/// The name after `coding:` or `coding=`.
fn declared_name(comment: &[u8]) -> Option<&[u8]> {
    const KEY: &[u8] = b"coding";
    let keys = comment.windows(KEY.len()).enumerate().filter(|(_, word)| word.eq_ignore_ascii_case(KEY));
    keys.into_iter().find_map(|(start, _)| {
        let [b':' | b'=', value @ ..] = comment[start + KEY.len()..].trim_ascii_start() else { return None };
        let value = value.trim_ascii_start();
        let value = value.strip_prefix(b"\"").unwrap_or(value);
        let name = value.split(|byte| !byte.is_ascii_alphanumeric() && !b"-_".contains(byte)).next()?;
        (!name.is_empty()).then_some(name)
    })
}

//! What needs no Ruby at all.

use super::prelude::*;
use std::hash::BuildHasher;
use std::sync::LazyLock;

pub fn hash_bytes(bytes: &[u8]) -> Word {
    static HASHER: LazyLock<foldhash::quality::RandomState> = LazyLock::new(Default::default);
    HASHER.hash_one(bytes)
}

fn compare_folded(left: &[u8], right: &[u8]) -> Int {
    left.iter().map(u8::to_ascii_lowercase).cmp(right.iter().map(u8::to_ascii_lowercase)) as Int
}

fn mix(code: Word, part: Word) -> Word {
    hash_bytes(&(u128::from(code) << 64 | u128::from(part)).to_ne_bytes())
}

/// At most `limit` bytes of a C string.
fn prefix<'call>(text: Text, limit: usize) -> &'call [u8] {
    // SAFETY: see the crate's argument.
    slice(text.0.cast(), unsafe { libc::strnlen(text.0, limit) } as i64)
}

/// Unlike C's, it ignores the locale, and knows no "inf" or "nan".
fn parse_float(text: Text, end: Pointer) -> Double {
    static PLAIN_LOCALE: LazyLock<usize> =
        // SAFETY: the name is a C string.
        LazyLock::new(|| unsafe { libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), std::ptr::null_mut()) } as usize);
    unsafe extern "C" {
        fn strtod_l(text: *const libc::c_char, end: Pointer, locale: usize) -> Double;
    }
    let mut bytes = (0..).map(|at| load(text.0.wrapping_add(at)) as u8).skip_while(u8::is_ascii_whitespace);
    if !bytes.find(|byte| !b"+-".contains(byte)).is_some_and(|first| first.is_ascii_digit() || first == b'.') {
        store(end.cast(), text.0);
        return 0.0;
    }
    // SAFETY: see the crate's argument.
    unsafe { strtod_l(text.0, end, *PLAIN_LOCALE) }
}

plain! {
    fn rb_memhash(start: Bytes as "const void *", len: Long) -> Word as "st_index_t" => {
        hash_bytes(slice(start, len))
    }
    fn rb_hash_start(code: Word as "st_index_t") -> Word as "st_index_t" => { mix(code, 0) }
    fn rb_hash_uint(code: Word as "st_index_t", part: Word as "st_index_t") -> Word as "st_index_t" => {
        mix(code, part)
    }
    fn rb_hash_end(code: Word as "st_index_t") -> Word as "st_index_t" => { mix(code, 1) }
    fn rb_memcicmp(left: Bytes as "const void *", right: Bytes as "const void *", len: Long) -> Int => {
        compare_folded(slice(left, len), slice(right, len))
    }
    fn st_locale_insensitive_strcasecmp(left: Text, right: Text) -> Int => {
        compare_folded(prefix(left, usize::MAX), prefix(right, usize::MAX))
    }
    fn st_locale_insensitive_strncasecmp(left: Text, right: Text, limit: Size) -> Int => {
        compare_folded(prefix(left, limit), prefix(right, limit))
    }
    fn ruby_strtod(text: Text, end: Pointer as "char **") -> Double => { parse_float(text, end) }
}

//! Patterns as text: `inspect`, `to_s` and `escape`.

use super::pattern::{EXTENDED, IGNORE_CASE, MULTILINE, NO_ENCODING, Pattern};
use super::{Regexp, pattern_of};
use crate::encoding::codes::{ascii_in, is_unicode};
use crate::text::escapes::{display_encoding, push_byte_escapes, push_code_escape};
use crate::text::{Text, is_space};
use rutile_vm::prelude::*;

const FLAGS: [(u8, u32); 3] = [(b'm', MULTILINE), (b'i', IGNORE_CASE), (b'x', EXTENDED)];

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::REGEXP).singleton_method("escape", 1, escape).method("inspect", 0, inspect).method(
        "to_s",
        0,
        |vm, call| as_group(vm, call.this, true),
    );
    boot.primitive("regexp_as_group", 1, |vm, call| as_group(vm, call[0], false));
}

fn escape(vm: &mut Vm, call: &Call) -> Result {
    let string = match call[0].as_sym() {
        Some(symbol) => vm.symbol_string(symbol),
        None => vm.to_str(call[0])?,
    };
    Ok(escaped(vm, string).into())
}

pub fn escaped(vm: &Vm, string: Str) -> Str {
    let (text, mut out) = (Text::of(vm, string), Vec::with_capacity(string.len() + string.len() / 2));
    for character in text.chars() {
        if let [letter] = character
            && letter.is_ascii_alphanumeric()
        {
            out.push(*letter);
            continue;
        }
        match text.code(character).and_then(|code| u8::try_from(code).ok()) {
            Some(control @ 9..=13) => out.extend(ascii_in(text.encoding, &[b'\\', b"tnvfr"[usize::from(control - 9)]])),
            Some(special) if b"[]{}()|-*.\\?+^$# ".contains(&special) => {
                out.extend(ascii_in(text.encoding, &[b'\\', special]))
            }
            _ => out.extend_from_slice(character),
        }
    }
    let is_ascii = text.encoding.is_ascii_compatible() && string.is_ascii();
    vm.string_from_vec(out, if is_ascii { Encoding::US_ASCII } else { text.encoding })
}

/// Writes a source as it would stand between slashes. Characters that `display` cannot show are escaped.
fn push_source(out: &mut Vec<u8>, text: Text, display: Encoding, escapes_slashes: bool) {
    let mut is_escaped = false;
    for character in text.chars() {
        if let [plain @ b' '..=b'~'] = *character
            && plain != b'/'
            && text.encoding.is_ascii_compatible()
            && display.is_ascii_compatible()
        {
            out.push(plain);
            is_escaped = !is_escaped && plain == b'\\';
            continue;
        }
        let code = text.code(character);
        let mut ascii = Vec::new();
        match code {
            Some(0x2f) if escapes_slashes && !is_escaped => ascii.extend(b"\\/"),
            Some(code @ 0..0x80) if is_escaped || (0x20..0x7f).contains(&code) || is_space(code as u8) => {
                ascii.push(code as u8)
            }
            Some(code @ 0..0x80) => push_byte_escapes(&mut ascii, &[code as u8]),
            Some(_) if text.encoding == display => out.extend_from_slice(character),
            Some(code) => push_code_escape(&mut ascii, code, is_unicode(text.encoding)),
            None => push_byte_escapes(&mut ascii, character),
        }
        out.extend(ascii_in(display, &ascii));
        is_escaped = !is_escaped && code == Some(u32::from(b'\\'));
    }
}

fn letters(options: u32) -> Vec<u8> {
    FLAGS.iter().filter(|(_, bit)| options & bit != 0).map(|&(letter, _)| letter).collect()
}

pub fn literal(vm: &Vm, source: &[u8], encoding: Encoding, options: u32) -> Vec<u8> {
    let mut out = vec![b'/'];
    push_source(&mut out, Text::unchecked(source, encoding), display_encoding(vm), true);
    out.push(b'/');
    out.extend(letters(options));
    out.extend((options & NO_ENCODING != 0).then_some(b'n'));
    out
}

fn inspect(vm: &mut Vm, call: &Call) -> Result {
    let Some(pattern) = call.data::<Regexp>(vm)?.get(vm).pattern() else {
        return Ok(vm.string(&vm.default_to_s(call.this)).into());
    };
    let shown = literal(vm, &pattern.source, pattern.encoding, pattern.options);
    let encoding = if shown.is_ascii() && pattern.encoding.is_ascii_compatible() {
        pattern.encoding
    } else {
        display_encoding(vm)
    };
    Ok(vm.string_from_vec(shown, encoding).into())
}

/// The source without the option groups that enclose all of it, and the options that they leave in force.
fn unwrapped(pattern: &Pattern) -> Option<(&[u8], u32)> {
    let (mut source, mut options) = (&pattern.source[..], pattern.options);
    while let Some(mut rest) = source.strip_prefix(b"(?") {
        let mut is_on = true;
        while let [letter, following @ ..] = rest {
            match FLAGS.iter().find(|(known, _)| known == letter) {
                Some((_, bit)) => options = if is_on { options | bit } else { options & !bit },
                None if *letter == b'-' && is_on => is_on = false,
                None => break,
            }
            rest = following;
        }
        match rest {
            [b')', following @ ..] => source = following,
            [b':', inner @ .., b')'] => {
                return Pattern::new(inner, pattern.encoding, options, None).ok().map(|_| (inner, options));
            }
            _ => return None,
        }
    }
    Some((source, options))
}

fn as_group(vm: &mut Vm, regexp: Value, escapes_slashes: bool) -> Result {
    let pattern = pattern_of(vm, regexp)?;
    let text = match escapes_slashes {
        true => vm.new_string(pattern.embeddable.get_or_init(|| embeddable(pattern, true)), pattern.encoding),
        false => vm.new_string(&embeddable(pattern, false), pattern.encoding),
    };
    Ok(text.into())
}

fn embeddable(pattern: &Pattern, escapes_slashes: bool) -> Box<[u8]> {
    let (source, options) = unwrapped(pattern).unwrap_or((&pattern.source, pattern.options));
    let off = letters(!options);
    let opening = [&b"(?"[..], &letters(options), if off.is_empty() { b"" } else { b"-" }, &off, b":"].concat();
    let mut out = ascii_in(pattern.encoding, &opening).to_vec();
    push_source(&mut out, Text::unchecked(source, pattern.encoding), pattern.encoding, escapes_slashes);
    out.extend(ascii_in(pattern.encoding, b")"));
    out.into()
}

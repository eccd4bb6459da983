//! Shell wildcards, as in `File.fnmatch`. Braces are expanded before a pattern comes here.

use crate::system::int;
use crate::text::Text;
use rutile_vm::prelude::*;

pub const NO_ESCAPE: u32 = 1;
const PATHNAME: u32 = 2;
pub const DOT_MATCH: u32 = 4;
pub const CASE_FOLD: u32 = 8;

pub const FLAGS: [(&str, u32); 7] = [
    ("FNM_NOESCAPE", NO_ESCAPE),
    ("FNM_PATHNAME", PATHNAME),
    ("FNM_DOTMATCH", DOT_MATCH),
    ("FNM_CASEFOLD", CASE_FOLD),
    ("FNM_EXTGLOB", 16),
    ("FNM_SYSCASE", 0),
    ("FNM_SHORTNAME", 0),
];

pub fn define(boot: &mut Boot) {
    boot.primitive("path_matches?", 3, |vm, call| {
        let (pattern, path) = (vm.to_str(call[0])?, vm.to_str(call[1])?);
        let flags = int(call[2]) as u32;
        Ok(matches_path(&letters(vm, pattern, flags), &letters(vm, path, flags), flags).into())
    });
}

fn letters(vm: &Vm, string: Str, flags: u32) -> Vec<char> {
    let mut letters = Vec::with_capacity(string.len());
    push_letters(Text::of(vm, string), flags, &mut letters);
    letters
}

/// Each character as some letter that no other character of the encoding becomes.
pub fn push_letters(text: Text, flags: u32, letters: &mut Vec<char>) {
    let letter = |character: &[u8]| {
        text.code(character).and_then(char::from_u32).or(char::from_u32(0x10ff00 + u32::from(character[0])))
    };
    let fold =
        |letter: char| if flags & CASE_FOLD == 0 { letter } else { letter.to_lowercase().next().unwrap_or(letter) };
    if text.encoding.is_ascii_compatible() && text.bytes.is_ascii() {
        letters.extend(text.bytes.iter().map(|&byte| fold(byte.into())));
    } else {
        letters.extend(text.chars().filter_map(letter).map(fold));
    }
}

pub fn is_hidden(name: &[char], flags: u32) -> bool {
    flags & DOT_MATCH == 0 && name.first() == Some(&'.')
}

pub fn matches_path(pattern: &[char], path: &[char], flags: u32) -> bool {
    if flags & PATHNAME == 0 {
        return matches_name(pattern, path, flags);
    }
    let patterns: Vec<&[char]> = pattern.split(|&letter| letter == '/').collect();
    let names: Vec<&[char]> = path.split(|&letter| letter == '/').collect();
    let (mut pattern, mut name, mut retry) = (0, 0, None);
    loop {
        if pattern + 1 < patterns.len() && patterns[pattern] == ['*', '*'] {
            pattern += 1;
            retry = Some((pattern, name));
        } else if pattern < patterns.len() && name < names.len() && matches_name(patterns[pattern], names[name], flags)
        {
            (pattern, name) = (pattern + 1, name + 1);
        } else if pattern == patterns.len() && name == names.len() {
            return true;
        } else if let Some((after, skipped)) =
            retry.filter(|&(_, skipped)| skipped + 1 < names.len() && !is_hidden(names[skipped], flags))
        {
            (pattern, name) = (after, skipped + 1);
            retry = Some((pattern, name));
        } else {
            return false;
        }
    }
}

/// The first letter, with any escape removed, and what follows it.
fn literal(pattern: &[char], flags: u32) -> Option<(char, &[char])> {
    match pattern {
        ['\\', letter, rest @ ..] if flags & NO_ESCAPE == 0 => Some((*letter, rest)),
        _ => pattern.split_first().map(|(letter, rest)| (*letter, rest)),
    }
}

/// What is left of the pattern, if its first element matches `letter`.
fn after_match(pattern: &[char], letter: char, flags: u32) -> Option<&[char]> {
    let (is_negated, mut rest) = match pattern {
        ['?', rest @ ..] => return Some(rest),
        ['[', '!' | '^', rest @ ..] => (true, rest),
        ['[', rest @ ..] => (false, rest),
        _ => return literal(pattern, flags).filter(|found| found.0 == letter).map(|found| found.1),
    };
    let mut is_member = false;
    while *rest.first()? != ']' {
        let (low, high);
        (low, rest) = literal(rest, flags)?;
        (high, rest) =
            if matches!(rest, ['-', end, ..] if *end != ']') { literal(&rest[1..], flags)? } else { (low, rest) };
        is_member |= letter == low || letter == high || (low..=high).contains(&letter);
    }
    (is_member != is_negated).then(|| &rest[1..])
}

fn matches_name(mut pattern: &[char], mut name: &[char], flags: u32) -> bool {
    if is_hidden(name, flags) && literal(pattern, flags).is_none_or(|first| first.0 != '.') {
        return false;
    }
    let mut retry = None;
    loop {
        if let ['*', rest @ ..] = pattern {
            pattern = rest;
            retry = Some((pattern, name));
        } else if let Some(rest) = name.first().and_then(|&letter| after_match(pattern, letter, flags)) {
            (pattern, name) = (rest, &name[1..]);
        } else if name.is_empty() {
            return pattern.is_empty();
        } else if let Some((after, [_, skipped @ ..])) = retry {
            (pattern, name) = (after, skipped);
            retry = Some((pattern, name));
        } else {
            return false;
        }
    }
}

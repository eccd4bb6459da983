//! Classes of characters: properties, case folding and graphemes.

use crate::Target;
use ferroni::encodings::{ascii::ONIG_ENCODING_ASCII, utf8::ONIG_ENCODING_UTF8};
use ferroni::oniguruma::{ONIGENC_CASE_FOLD_MIN, ONIGENC_CTYPE_WORD, ONIGENC_MBC_CASE_FOLD_MAXLEN};
use ferroni::regenc::{Encoding, OnigEncoding};
pub use regex_syntax::hir::ClassUnicode as Class;
use regex_syntax::hir::{self, ClassUnicodeRange, HirKind};
use std::sync::LazyLock;
use unicode_segmentation::UnicodeSegmentation;

/// The two joiners count as parts of words in Ruby.
const JOINERS: (char, char) = ('\u{200c}', '\u{200d}');

pub type FoldBuffer = [u8; ONIGENC_MBC_CASE_FOLD_MAXLEN];

pub fn class_of(ranges: impl IntoIterator<Item = (char, char)>) -> Class {
    Class::new(ranges.into_iter().map(|(low, high)| ClassUnicodeRange::new(low, high)))
}

#[inline]
pub fn contains(class: &Class, letter: char) -> bool {
    let ranges = class.ranges();
    ranges.get(ranges.partition_point(|range| range.end() < letter)).is_some_and(|range| range.start() <= letter)
}

fn tables(target: Target) -> OnigEncoding {
    match target {
        Target::Bytes => &ONIG_ENCODING_ASCII,
        Target::Utf8 => &ONIG_ENCODING_UTF8,
    }
}

fn listed_property(name: &str, more: &[(char, char)]) -> Option<Class> {
    let number = u32::try_from(ONIG_ENCODING_UTF8.property_name_to_ctype(name.as_bytes())).ok()?;
    let (ranges, _) = ONIG_ENCODING_UTF8.get_ctype_code_range(number, &mut 0)?.as_chunks::<2>();
    // Surrogates are no characters, so a range that starts or ends among them is cut short.
    let ranges = ranges
        .iter()
        .map(|&[low, high]| (char::from_u32(low).unwrap_or('\u{e000}'), char::from_u32(high).unwrap_or('\u{d7ff}')));
    let mut class = class_of(ranges.filter(|(low, high)| low <= high));
    if !more.iter().all(|&(low, high)| (low..=high).all(|letter| contains(&class, letter))) {
        class.union(&class_of(more.iter().copied()));
    }
    Some(class)
}

/// The members of `\p{name}`.
pub fn property(name: &str, target: Target) -> Option<Class> {
    let name = name.replace([' ', '-', '_'], "").to_ascii_lowercase();
    if target == Target::Bytes {
        return posix_class(&name, true);
    }
    match name.as_str() {
        "word" => listed_property("word", &[JOINERS]),
        "xposixpunct" => listed_property("p", &[('!', '/'), (':', '@'), ('[', '`'), ('{', '~')]),
        "punct" => listed_property("p", &[]),
        _ if name.starts_with("age=") => match regex_syntax::parse(&format!("\\p{{{name}}}")).ok()?.into_kind() {
            HirKind::Class(hir::Class::Unicode(class)) => Some(class),
            _ => None,
        },
        _ => listed_property(&name, &[]),
    }
}

/// The members of `[[:name:]]`.
pub fn posix_class(name: &str, is_ascii: bool) -> Option<Class> {
    let bounds: &[u8] = match name {
        "alnum" => b"09AZaz",
        "alpha" => b"AZaz",
        "ascii" => b"\0\x7f",
        "blank" => b"\t\t  ",
        "cntrl" => b"\0\x1f\x7f\x7f",
        "digit" => b"09",
        "graph" => b"!~",
        "lower" => b"az",
        "print" => b" ~",
        "punct" => b"!/:@[`{~",
        "space" => b"\t\r  ",
        "upper" => b"AZ",
        "word" => b"09AZ__az",
        "xdigit" => b"09AFaf",
        _ => return None,
    };
    match name {
        _ if is_ascii => Some(class_of(bounds.chunks(2).map(|pair| (char::from(pair[0]), char::from(pair[1]))))),
        "punct" => property("xposixpunct", Target::Utf8),
        _ => property(name, Target::Utf8),
    }
}

pub fn is_word(letter: char) -> bool {
    ONIG_ENCODING_UTF8.is_code_ctype(letter.into(), ONIGENC_CTYPE_WORD) || (JOINERS.0..=JOINERS.1).contains(&letter)
}

/// The case folding of the character at `at`, which moves past it.
pub fn fold<'a>(text: &[u8], at: &mut usize, target: Target, buffer: &'a mut FoldBuffer) -> &'a [u8] {
    let len = tables(target).mbc_case_fold(ONIGENC_CASE_FOLD_MIN, at, text.len(), text, buffer);
    &buffer[..len as usize]
}

/// Each list is sorted.
#[derive(Default)]
struct Cases {
    /// Every two letters that differ only in case, both ways round.
    pairs: Vec<(char, char)>,
    /// The letters that fold to several, such as ß.
    expansions: Vec<(char, String)>,
}

impl Cases {
    fn of(target: Target) -> &'static Cases {
        static BYTES: LazyLock<Cases> = LazyLock::new(|| Cases::gather(Target::Bytes));
        static UTF8: LazyLock<Cases> = LazyLock::new(|| Cases::gather(Target::Utf8));
        if target == Target::Bytes { &BYTES } else { &UTF8 }
    }

    fn gather(target: Target) -> Cases {
        let (mut cases, letter) = (Cases::default(), |code: u32| char::from_u32(code).unwrap_or_default());
        tables(target).apply_all_case_fold(ONIGENC_CASE_FOLD_MIN, &mut |from, to| {
            match *to {
                [to] => cases.pairs.push((letter(from), letter(to))),
                _ => cases.expansions.push((letter(from), to.iter().copied().map(letter).collect())),
            }
            0
        });
        cases.pairs.sort_unstable();
        cases.expansions.sort_unstable();
        cases
    }
}

fn entries_within<'a, T>(class: &'a Class, entries: &'a [(char, T)]) -> impl Iterator<Item = &'a (char, T)> {
    class.ranges().iter().flat_map(move |range| {
        let first = entries.partition_point(|entry| entry.0 < range.start());
        entries[first..].iter().take_while(|entry| entry.0 <= range.end())
    })
}

/// `class` with the other cases of its letters. Only members of `crossing` bring in one from the other side of
/// ASCII's border, so that `\w` gains no Kelvin sign and `\W` no K.
pub fn with_other_cases(class: &Class, crossing: &Class, target: Target) -> Class {
    let others = entries_within(class, &Cases::of(target).pairs)
        .filter(|&&(from, to)| from.is_ascii() == to.is_ascii() || contains(crossing, from))
        .map(|&(_, to)| ClassUnicodeRange::new(to, to));
    Class::new(others.chain(class.ranges().iter().copied()))
}

pub fn cases_of(letter: char, target: Target) -> Class {
    let class = class_of([(letter, letter)]);
    with_other_cases(&class, &class, target)
}

/// The other letters whose folding starts with this one.
pub fn unfoldings(first: char) -> Vec<char> {
    /// Those that fold into ASCII. Listing them spares most patterns the tables, which take a while to gather.
    const NEAR_ASCII: &str = "ßİſǰẖẗẘẙẚẞ\u{212a}ﬀﬁﬂﬃﬄﬅﬆ\u{1df95}";
    if first.is_ascii() {
        let initial = |mut at| fold(NEAR_ASCII.as_bytes(), &mut at, Target::Utf8, &mut FoldBuffer::default())[0];
        return NEAR_ASCII
            .char_indices()
            .filter(|&(at, _)| initial(at) == first as u8)
            .map(|(_, letter)| letter)
            .collect();
    }
    let Cases { pairs, expansions } = Cases::of(Target::Utf8);
    let cases = pairs[pairs.partition_point(|pair| pair.0 < first)..].iter().take_while(|pair| pair.0 == first);
    let expanding = expansions.iter().filter(|(_, folded)| folded.starts_with(first));
    cases.map(|pair| pair.1).chain(expanding.map(|&(letter, _)| letter)).collect()
}

/// The foldings of those members that fold to several letters.
pub fn expansions(class: &Class, target: Target) -> impl Iterator<Item = &str> {
    entries_within(class, &Cases::of(target).expansions).map(|(_, folded)| folded.as_str())
}

/// The length of the first grapheme, which is 0 only if `text` is empty.
pub fn grapheme_len(text: &[u8], target: Target) -> usize {
    if target == Target::Bytes {
        return if text.starts_with(b"\r\n") { 2 } else { text.len().min(1) };
    }
    // Checking all the rest for UTF-8 at each grapheme would be quadratic, so the window grows as needed.
    let mut window = 16;
    loop {
        let valid = text[..text.len().min(window)].utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let len = valid.graphemes(true).next().map_or(text.len().min(1), str::len);
        if len != valid.len() || window >= text.len() {
            return len;
        }
        window *= 4;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_letter_is_an_unfolding_of_what_it_folds_to() {
        for letter in '\u{80}'..='\u{1ffff}' {
            let (text, mut buffer) = (letter.to_string(), FoldBuffer::default());
            let folded = str::from_utf8(fold(text.as_bytes(), &mut 0, Target::Utf8, &mut buffer)).unwrap();
            let first = folded.chars().next().unwrap();
            assert!(first == letter || unfoldings(first).contains(&letter), "{letter}");
        }
    }
}

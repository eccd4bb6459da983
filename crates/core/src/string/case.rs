//! Case mapping, and comparison that ignores case.

use super::edit::{Edit, copied, in_place};
use crate::encoding::{self, codes, tables};
use crate::text::{Text, is_broken};
use rutile_vm::prelude::*;
use unicode_normalization::UnicodeNormalization;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING)
        .method("upcase", Frameless(0..), |vm, call| copied(vm, call, change::<UP>))
        .method("upcase!", 0.., |vm, call| in_place(vm, call, change::<UP>))
        .method("downcase", Frameless(0..), |vm, call| copied(vm, call, change::<DOWN>))
        .method("downcase!", 0.., |vm, call| in_place(vm, call, change::<DOWN>))
        .method("capitalize", 0.., |vm, call| copied(vm, call, change::<CAPITALIZE>))
        .method("capitalize!", 0.., |vm, call| in_place(vm, call, change::<CAPITALIZE>))
        .method("swapcase", 0.., |vm, call| copied(vm, call, change::<SWAP>))
        .method("swapcase!", 0.., |vm, call| in_place(vm, call, change::<SWAP>))
        .method("casecmp", 1, casecmp)
        .method("casecmp?", 1, equal_when_folded);
}

const UP: u8 = 0;
const DOWN: u8 = 1;
const CAPITALIZE: u8 = 2;
const SWAP: u8 = 3;

#[derive(Clone, Copy, PartialEq)]
enum Rules {
    Unicode,
    Ascii,
    Turkic,
    Fold,
}

fn rules_from(vm: &Vm, options: &[Value], may_fold: bool) -> Result<Rules> {
    if options.is_empty() {
        return Ok(Rules::Unicode);
    }
    let name = |&option: &Value| {
        let wrong_type = || vm.type_error(format!("wrong argument type {} (expected Symbol)", vm.describe(option)));
        option.as_sym().ok_or_else(wrong_type)
    };
    let names = options.iter().map(name).collect::<Result<Vec<_>>>()?;
    let problem = match names.iter().map(Sym::bytes).collect::<Vec<_>>()[..] {
        [b"ascii"] => return Ok(Rules::Ascii),
        [b"lithuanian"] => return Ok(Rules::Unicode),
        [b"turkic"] | [b"turkic", b"lithuanian"] | [b"lithuanian", b"turkic"] => return Ok(Rules::Turkic),
        [b"fold"] if may_fold => return Ok(Rules::Fold),
        [b"fold"] => "option :fold only allowed for downcasing".into(),
        [b"ascii" | b"fold", _] => "no option after :ascii or :fold expected".into(),
        [b"turkic" | b"lithuanian", second] => format!("invalid second option: {}", String::from_utf8_lossy(second)),
        [first] | [first, _] => format!("invalid option: {}", String::from_utf8_lossy(first)),
        _ => "too many options".into(),
    };
    Err(vm.argument_error(problem))
}

fn change<const HOW: u8>(vm: &mut Vm, string: Str, call: &Call) -> Result<Edit> {
    let rules = rules_from(vm, call.args(), HOW == DOWN)?;
    let bytes = mapped::<HOW>(vm, string, rules)?;
    Ok(Edit::rewrite_if_changed(vm, string, bytes))
}

fn mapped<const HOW: u8>(vm: &Vm, string: Str, rules: Rules) -> Result<Vec<u8>> {
    let text = Text::of(vm, string);
    encoding::check_not_dummy(vm, text.encoding)?;
    let has_only_ascii_letters = (string.is_ascii() && rules != Rules::Turkic)
        || [Encoding::BINARY, Encoding::US_ASCII].contains(&text.encoding)
        || (rules == Rules::Ascii && text.has_plain_ascii());
    if has_only_ascii_letters {
        return Ok(mapped_ascii::<HOW>(text.bytes));
    }
    if is_broken(string) {
        return Err(vm.argument_error("input string invalid"));
    }
    let mut mapping = String::new();
    if let (Encoding::UTF_8, Rules::Unicode | Rules::Fold, Ok(utf8)) =
        (text.encoding, rules, str::from_utf8(text.bytes))
    {
        mapping.reserve(utf8.len());
        for (index, letter) in utf8.char_indices() {
            match u8::try_from(letter) {
                Ok(byte @ 0..0x80) => mapping.push(map_ascii::<HOW>(byte, index == 0).into()),
                _ => map_letter::<HOW>(letter, index == 0, rules, &mut mapping),
            }
        }
        return Ok(mapping.into_bytes());
    }
    let (table, mut bytes) = (tables::Table::of(text.encoding), Vec::with_capacity(text.bytes.len()));
    for (index, character) in text.chars().enumerate() {
        mapping.clear();
        if let Some(letter) = table.decode(character).filter(|letter| rules != Rules::Ascii || letter.is_ascii()) {
            map_letter::<HOW>(letter, index == 0, rules, &mut mapping);
        }
        let start = bytes.len();
        if mapping.is_empty() || !mapping.chars().all(|letter| table.encode(letter, &mut bytes)) {
            bytes.truncate(start);
            bytes.extend_from_slice(character);
        }
    }
    Ok(bytes)
}

#[inline]
fn map_ascii<const HOW: u8>(byte: u8, is_first: bool) -> u8 {
    match HOW {
        SWAP => byte ^ (u8::from(byte.is_ascii_alphabetic()) << 5),
        _ if HOW == UP || (HOW == CAPITALIZE && is_first) => byte.to_ascii_uppercase(),
        _ => byte.to_ascii_lowercase(),
    }
}

fn mapped_ascii<const HOW: u8>(original: &[u8]) -> Vec<u8> {
    let mut bytes: Vec<u8> = original.iter().map(|&byte| map_ascii::<HOW>(byte, false)).collect();
    if let Some(first) = bytes.first_mut() {
        *first = map_ascii::<HOW>(original[0], true);
    }
    bytes
}

fn map_letter<const HOW: u8>(letter: char, is_first: bool, rules: Rules, out: &mut String) {
    let is_title = HOW == CAPITALIZE && is_first;
    let is_raised = HOW == UP || is_title || (HOW == SWAP && letter.is_lowercase());
    match (letter, is_raised, rules) {
        ('i', true, Rules::Turkic) => out.push('İ'),
        ('I', false, Rules::Turkic) => out.push('ı'),
        ('İ', false, Rules::Turkic) => out.push('i'),
        ('ı', _, Rules::Fold) => out.push(letter),
        // Cherokee had only its capitals at first, and so folds to those.
        ('\u{13a0}'..='\u{13fd}' | '\u{ab70}'..='\u{abbf}', _, Rules::Fold) => out.extend(letter.to_uppercase()),
        // Scripts with no case, such as Han, skip three searches.
        ('\u{2e00}'..='\u{a63f}' | '\u{ac00}'..='\u{d7ff}', ..) => out.push(letter),
        // In these Latin and Cyrillic letters, folding is lowering.
        ('à'..='\u{12f}' | '\u{132}'..='\u{148}' | '\u{14a}'..='\u{17e}' | '\u{400}'..='\u{52f}', _, Rules::Fold) => {
            out.extend(letter.to_lowercase())
        }
        (_, _, Rules::Fold) => {
            out.extend(letter.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase))
        }
        // The digraphs have a title case of their own, and Georgian has none.
        ('Ǆ'..='ǆ', ..) if is_title => out.push('ǅ'),
        ('Ǉ'..='ǉ', ..) if is_title => out.push('ǈ'),
        ('Ǌ'..='ǌ', ..) if is_title => out.push('ǋ'),
        ('Ǳ'..='ǳ', ..) if is_title => out.push('ǲ'),
        ('\u{10d0}'..='\u{10ff}' | '\u{1c90}'..='\u{1cbf}', ..) if is_title => out.extend(letter.to_lowercase()),
        ('ŉ', ..) if is_title => out.extend(letter.to_uppercase()),
        // An iota beneath a Greek vowel stays there in a title.
        ('\u{1f80}'..='\u{1faf}' | '\u{1fb2}'..='\u{1ffc}', ..) if is_title && has_iota_beneath(letter) => {
            let mut title = String::new();
            let upper: Vec<char> = letter.to_uppercase().collect();
            title.extend(&upper[..upper.len() - 1]);
            title.push(IOTA_BENEATH);
            match title.nfc().collect::<Vec<_>>()[..] {
                [whole] => out.push(whole),
                _ => out.push_str(&title),
            }
        }
        // A letter in title case is two, each of which is swapped.
        ('ǅ' | 'ǈ' | 'ǋ' | 'ǲ' | '\u{1f88}'..='\u{1ffc}', ..) if HOW == SWAP && is_title_case(letter) => {
            let mut parts = letter.to_uppercase().nfkc();
            out.extend(parts.next().into_iter().flat_map(char::to_lowercase));
            out.extend(parts);
        }
        _ if is_title => {
            let mut upper = letter.to_uppercase();
            out.extend(upper.next());
            out.extend(upper.flat_map(char::to_lowercase));
        }
        (_, true, _) => out.extend(letter.to_uppercase()),
        (_, false, _) => out.extend(letter.to_lowercase()),
    }
}

const IOTA_BENEATH: char = '\u{345}';

fn has_iota_beneath(letter: char) -> bool {
    std::iter::once(letter).nfd().last() == Some(IOTA_BENEATH)
}

fn is_title_case(letter: char) -> bool {
    !letter.is_uppercase() && !letter.is_lowercase() && letter.to_lowercase().ne([letter])
}

fn comparable_pair(vm: &mut Vm, call: &Call) -> Result<Option<(Str, Str)>> {
    let string = call.string(vm)?;
    let other = vm.try_str(call[0])?;
    Ok(other
        .filter(|&other| super::compatibility::common(vm, string.into(), other.into()).is_some())
        .map(|other| (string, other)))
}

fn casecmp(vm: &mut Vm, call: &Call) -> Result {
    let Some((left, right)) = comparable_pair(vm, call)? else { return Ok(Value::NIL) };
    if Text::of(vm, left).has_plain_ascii() && Text::of(vm, right).has_plain_ascii() {
        let lowered = |string: Str| string.bytes(vm).iter().map(u8::to_ascii_lowercase);
        return Ok((lowered(left).cmp(lowered(right)) as i32).into());
    }
    let lowered = |string: Str| {
        let text = Text::of(vm, string);
        text.chars().flat_map(move |character| match text.code(character) {
            Some(code @ 0x41..=0x5a) => codes::ascii_in(text.encoding, &[code as u8 | 0x20]),
            _ => character.into(),
        })
    };
    Ok((lowered(left).cmp(lowered(right)) as i32).into())
}

fn equal_when_folded(vm: &mut Vm, call: &Call) -> Result {
    let Some((left, right)) = comparable_pair(vm, call)? else { return Ok(Value::NIL) };
    if left.is_ascii() && right.is_ascii() {
        return Ok(left.bytes(vm).eq_ignore_ascii_case(right.bytes(vm)).into());
    }
    Ok((mapped::<DOWN>(vm, left, Rules::Fold)? == mapped::<DOWN>(vm, right, Rules::Fold)?).into())
}

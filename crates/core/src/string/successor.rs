//! `String#succ`.

use crate::encoding::codes::{Character, encode_code, is_unicode};
use crate::text::Text;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING)
        .method("succ", 0, |vm, call| {
            let text = Text::of(vm, call.string(vm)?);
            Ok(vm.string_from_vec(successor(text), text.encoding).into())
        })
        .alias("next", "succ")
        .method("succ!", 0, |vm, call| {
            let string = call.string(vm)?;
            let bytes = successor(Text::of(vm, string));
            string.set_bytes(vm, bytes).map(|()| call.this)
        })
        .alias("next!", "succ!");
}

/// One place of the counter: its next code, and the code to carry if it wrapped round.
struct Step {
    next: u32,
    carry: Option<u32>,
}

fn alphanumeric_step(encoding: Encoding, code: u32) -> Option<Step> {
    let is_letter = |code: u32| char::from_u32(code).is_some_and(char::is_alphabetic);
    let wrap = |next: char, carry: char| Some(Step { next: next.into(), carry: Some(carry.into()) });
    match char::from_u32(code)? {
        '9' => wrap('0', '1'),
        'z' => wrap('a', 'a'),
        'Z' => wrap('A', 'A'),
        letter if letter.is_ascii_alphanumeric() => Some(Step { next: code + 1, carry: None }),
        _ if !is_unicode(encoding) || !is_letter(code) => None,
        _ => match (code + 1..=code + 2).find(|&next| is_letter(next)) {
            Some(next) => Some(Step { next, carry: None }),
            None => {
                (0..code).rev().take_while(|&code| is_letter(code)).last().map(|next| Step { next, carry: Some(next) })
            }
        },
    }
}

/// The next character of the same length, or else the first of that length.
fn plain_step(encoding: Encoding, code: u32, len: usize) -> Step {
    // No encoding leaves a wider gap between characters of one length than the surrogates do.
    const WIDEST_GAP: u32 = 0x801;
    let fits = |&code: &u32| encode_code(encoding, code).is_some_and(|character| character.len() == len);
    match (code.saturating_add(1)..=code.saturating_add(WIDEST_GAP)).find(fits) {
        Some(next) => Step { next, carry: None },
        None => Step { next: (0..=0x1_0000).find(fits).unwrap_or(code), carry: Some(1) },
    }
}

fn successor(text: Text) -> Vec<u8> {
    if let [.., last @ (b'0'..=b'8' | b'a'..=b'y' | b'A'..=b'Y')] = *text.bytes
        && text.has_plain_ascii()
    {
        return [&text.bytes[..text.bytes.len() - 1], &[last + 1]].concat();
    }
    // No carry passes a letter or digit that does not wrap round.
    let absorbs_carry = |byte: &u8| matches!(byte, b'0'..=b'8' | b'a'..=b'y' | b'A'..=b'Y');
    if let Some(start @ 1..) = text.bytes.iter().rposition(absorbs_carry).filter(|_| text.has_plain_ascii()) {
        return [&text.bytes[..start], &successor(Text::unchecked(&text.bytes[start..], text.encoding))].concat();
    }
    let encoded = |code: u32| encode_code(text.encoding, code).unwrap_or_default();
    let mut places: Vec<Character> = text.chars().map(Character::from).collect();
    let codes: Vec<Option<u32>> = text.chars().map(|character| text.code(character)).collect();
    let alphanumeric_at = |index: usize| codes[index].and_then(|code| alphanumeric_step(text.encoding, code));
    let is_alphanumeric = (0..codes.len()).rev().any(|index| alphanumeric_at(index).is_some());
    let is_digit = |index: usize| matches!(codes[index], Some(0x30..=0x39));
    let mut carry = (!places.is_empty()).then_some((0, 1));
    let mut last_wrapped: Option<usize> = None;
    for index in (0..codes.len()).rev() {
        let step = match codes[index] {
            Some(code) if !is_alphanumeric => Some(plain_step(text.encoding, code, places[index].len())),
            _ => alphanumeric_at(index),
        };
        let Some(step) = step else { continue };
        // A carry does not cross punctuation from letters to digits, or back.
        if is_alphanumeric && last_wrapped.is_some_and(|last| last > index + 1 && is_digit(last) != is_digit(index)) {
            break;
        }
        places[index] = encoded(step.next);
        carry = step.carry.map(|code| (index, code));
        last_wrapped = Some(index);
        if carry.is_none() {
            break;
        }
    }
    if let Some((index, code)) = carry {
        places.insert(index, encoded(code));
    }
    places.concat()
}

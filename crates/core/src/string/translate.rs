//! The methods that take sets of characters, written like "a-z" or "^aeiou".

use super::edit::{Edit, copied, in_place};
use crate::encoding::codes::{encode_code, is_unicode};
use crate::text::{Text, comparable_str, invalid_sequence, is_broken};
use rutile_vm::prelude::*;
use smallvec::SmallVec;
use std::ops::RangeInclusive;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING)
        .method("count", 1.., count)
        .method("delete", 1.., |vm, call| copied(vm, call, |vm, string, call| delete(vm, string, call.args())))
        .method("delete!", 1.., |vm, call| in_place(vm, call, |vm, string, call| delete(vm, string, call.args())))
        .method("squeeze", 0.., |vm, call| copied(vm, call, squeeze))
        .method("squeeze!", 0.., |vm, call| in_place(vm, call, squeeze))
        .method("tr", 2, |vm, call| copied(vm, call, translate::<false>))
        .method("tr!", 2, |vm, call| in_place(vm, call, translate::<false>))
        .method("tr_s", 2, |vm, call| copied(vm, call, translate::<true>))
        .method("tr_s!", 2, |vm, call| in_place(vm, call, translate::<true>));
}

const UNCHANGED: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 0);
    while byte < 256 {
        table[byte] = byte as u8;
        byte += 1;
    }
    table
};

struct CharList {
    ranges: SmallVec<[RangeInclusive<u32>; 4]>,
    is_negated: bool,
}

impl CharList {
    fn parse(vm: &Vm, list: Str, may_negate: bool) -> Result<Self> {
        const BACKSLASH: u32 = b'\\' as u32;
        const CARET: u32 = b'^' as u32;
        const DASH: u32 = b'-' as u32;
        let mut codes = SmallVec::<[u32; 16]>::new();
        each_code(vm, Text::of(vm, list), |code, _| codes.push(code))?;
        let is_negated = may_negate && matches!(codes[..], [CARET, _, ..]);
        let (mut rest, mut ranges) = (&codes[usize::from(is_negated)..], SmallVec::new());
        while !rest.is_empty() {
            if let [BACKSLASH, _, ..] = rest {
                rest = &rest[1..];
            }
            let (low, high, used) =
                if let &[low, DASH, high, ..] = rest { (low, high, 3) } else { (rest[0], rest[0], 1) };
            if low > high {
                let shown = if low < 0x80 {
                    format!(" \"{}-{}\"", low as u8 as char, high as u8 as char)
                } else {
                    String::new()
                };
                return Err(vm.argument_error(format!("invalid range{shown} in string transliteration")));
            }
            if high <= 0xff || high > 0xff_ffff || is_unicode(list.encoding()) {
                ranges.push(low..=high);
            } else {
                ranges.extend(assigned_runs(list.encoding(), low..=high));
            }
            rest = &rest[used..];
        }
        Ok(Self { ranges, is_negated })
    }

    fn is_within_ascii(&self) -> bool {
        !self.is_negated && self.ranges.iter().all(|range| *range.end() < 0x80)
    }

    /// The codes below 256 that it spells out.
    fn bytes(&self) -> impl Iterator<Item = usize> {
        self.ranges.iter().flat_map(|range| *range.start() as usize..(*range.end()).min(255) as usize + 1)
    }

    fn contains(&self, code: u32) -> bool {
        self.ranges.iter().any(|range| range.contains(&code)) != self.is_negated
    }

    /// Where `code` last appears in the list written out in full.
    fn position(&self, code: u32) -> Option<u64> {
        if self.is_negated {
            return self.contains(code).then_some(u64::MAX);
        }
        let (mut skipped, mut found) = (0, None);
        for range in &self.ranges {
            if range.contains(&code) {
                found = Some(skipped + u64::from(code - range.start()));
            }
            skipped += u64::from(range.end() - range.start()) + 1;
        }
        found
    }

    /// The list's last character stands for all positions past its end.
    fn at(&self, mut position: u64) -> u32 {
        for range in &self.ranges {
            let len = u64::from(range.end() - range.start()) + 1;
            if position < len {
                return range.start() + position as u32;
            }
            position -= len;
        }
        self.ranges.last().map_or(0, |range| *range.end())
    }
}

/// The codes of a double-byte encoding have gaps, which a range skips.
fn assigned_runs(encoding: Encoding, codes: RangeInclusive<u32>) -> Vec<RangeInclusive<u32>> {
    let mut runs = Vec::<RangeInclusive<u32>>::new();
    for code in codes.filter(|&code| encode_code(encoding, code).is_some()) {
        let start = runs.pop_if(|run| run.end() + 1 == code).map_or(code, |run| *run.start());
        runs.push(start..=code);
    }
    runs
}

/// The characters that are in all of several lists.
pub struct Selection(SmallVec<[CharList; 1]>);

impl Selection {
    pub fn of(vm: &mut Vm, string: Str, lists: &[Value]) -> Result<Self> {
        let mut parse =
            |&list: &Value| comparable_str(vm, string, list).and_then(|list| CharList::parse(vm, list, true));
        let mut selection = Self(SmallVec::new());
        for list in lists {
            selection.0.push(parse(list)?);
        }
        Ok(selection)
    }

    pub fn contains(&self, code: u32) -> bool {
        self.0.iter().all(|list| list.contains(code))
    }

    fn is_within_ascii(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(CharList::is_within_ascii)
    }

    fn byte_table(&self, text: Text) -> Option<[bool; 256]> {
        if !(text.is_single_byte() || (text.is_valid_utf8() && self.is_within_ascii())) {
            return None;
        }
        if let [only] = &self.0[..] {
            let mut members = [only.is_negated; 256];
            only.bytes().for_each(|byte| members[byte] = !only.is_negated);
            return Some(members);
        }
        let mut table = [true; 256];
        for list in &self.0 {
            let mut members = [list.is_negated; 256];
            list.bytes().for_each(|byte| members[byte] = !list.is_negated);
            table.iter_mut().zip(members).for_each(|(is_selected, is_member)| *is_selected &= is_member);
        }
        Some(table)
    }
}

#[inline]
fn each_code(vm: &Vm, text: Text, mut visit: impl FnMut(u32, &[u8])) -> Result<()> {
    if text.is_single_byte() {
        text.bytes.chunks(1).for_each(|byte| visit(u32::from(byte[0]), byte));
        return Ok(());
    }
    for character in text.chars() {
        visit(text.code(character).ok_or_else(|| invalid_sequence(vm, text.encoding))?, character);
    }
    Ok(())
}

fn count(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    let selection = Selection::of(vm, string, call.args())?;
    let text = Text::of(vm, string);
    if let [CharList { ranges, is_negated: false }] = &selection.0[..]
        && let [only] = &ranges[..]
        && only.start() == only.end()
        && *only.start() < 0x80
        && text.has_plain_ascii()
        && !is_broken(string)
    {
        return Ok(memchr::memchr_iter(*only.start() as u8, text.bytes).count().into());
    }
    if let Some(table) = selection.byte_table(text) {
        return Ok(text.bytes.iter().filter(|&&byte| table[usize::from(byte)]).count().into());
    }
    let mut total = 0;
    each_code(vm, text, |code, _| total += usize::from(selection.contains(code)))?;
    Ok(total.into())
}

fn delete(vm: &mut Vm, string: Str, lists: &[Value]) -> Result<Edit> {
    if string.is_empty() {
        return Ok(Edit::Unchanged);
    }
    let selection = Selection::of(vm, string, lists)?;
    let text = Text::of(vm, string);
    let mut bytes = Vec::with_capacity(text.bytes.len());
    match selection.byte_table(text) {
        Some(table) => {
            bytes.resize(text.bytes.len(), 0);
            let mut kept = 0;
            for &byte in text.bytes {
                bytes[kept] = byte;
                kept += usize::from(!table[usize::from(byte)]);
            }
            bytes.truncate(kept);
        }
        None => each_code(vm, text, |code, character| {
            if !selection.contains(code) {
                bytes.extend_from_slice(character);
            }
        })?,
    }
    Ok(Edit::rewrite_if_changed(vm, string, bytes))
}

fn squeeze(vm: &mut Vm, string: Str, call: &Call) -> Result<Edit> {
    let selection = Selection::of(vm, string, call.args())?;
    let text = Text::of(vm, string);
    if text.is_single_byte() || (text.is_valid_utf8() && selection.is_within_ascii()) {
        let mut bytes = text.bytes.to_vec();
        bytes.dedup_by(|byte, previous| byte == previous && selection.contains((*byte).into()));
        return Ok(Edit::rewrite_if_changed(vm, string, bytes));
    }
    let (mut bytes, mut previous) = (Vec::with_capacity(string.len()), None);
    each_code(vm, text, |code, character| {
        if previous.replace(code) != Some(code) || !selection.contains(code) {
            bytes.extend_from_slice(character);
        }
    })?;
    Ok(Edit::rewrite_if_changed(vm, string, bytes))
}

fn translate<const SQUEEZE: bool>(vm: &mut Vm, string: Str, call: &Call) -> Result<Edit> {
    let (from, to) = (comparable_str(vm, string, call[0])?, vm.to_str(call[1])?);
    let encoding = vm.compatible_encoding(string, to)?;
    if string.is_empty() {
        return Ok(Edit::Unchanged);
    }
    if from.is_empty() {
        vm.compatible_encoding(from, to)?;
        return crate::text::check_valid(vm, string).map(|()| Edit::Unchanged);
    }
    if to.is_empty() {
        return delete(vm, string, &[from.into()]);
    }
    vm.compatible_encoding(from, to)?;
    let is_ascii_target = to.is_ascii() || encoding == Encoding::BINARY;
    let (from, to) = (CharList::parse(vm, from, true)?, CharList::parse(vm, to, false)?);
    let translated = |code: u32| from.position(code).map(|position| to.at(position));
    let text = Text::of(vm, string);
    if !SQUEEZE && is_ascii_target && (text.is_single_byte() || (text.is_valid_utf8() && from.is_within_ascii())) {
        let mut table: [u8; 256] = if from.is_negated { [to.at(u64::MAX) as u8; 256] } else { UNCHANGED };
        from.bytes().for_each(|byte| table[byte] = translated(byte as u32).map_or(byte as u8, |code| code as u8));
        let bytes = text.bytes.iter().map(|&byte| table[usize::from(byte)]).collect();
        return Ok(Edit::rewrite_if_changed(vm, string, bytes));
    }
    let (mut bytes, mut previous) = (Vec::with_capacity(text.bytes.len()), None);
    each_code(vm, text, |code, character| {
        let target = translated(code);
        match target {
            None => bytes.extend_from_slice(character),
            Some(_) if SQUEEZE && target == previous => {}
            Some(code) => bytes.extend(encode_code(encoding, code).unwrap_or_default()),
        }
        previous = target;
    })?;
    Ok(if bytes == text.bytes { Edit::Unchanged } else { Edit::Rewrite(bytes, encoding) })
}

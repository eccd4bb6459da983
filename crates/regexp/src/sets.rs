//! Sets of bytes and of characters, in the forms that are quickest to test.

use crate::Target;
use crate::unicode::{self, Class};
use std::ops::{BitAnd, BitOr};

/// What may come next in a subject: some bytes, and perhaps its end.
#[derive(Clone, Copy, PartialEq)]
pub struct NextSet([u64; 5]);

const END: usize = 256;

impl NextSet {
    pub const NONE: Self = Self([0; 5]);
    pub const ALL: Self = Self([!0, !0, !0, !0, 1]);
    pub const END: Self = Self([0, 0, 0, 0, 1]);
    pub const NON_ASCII: Self = Self([0, 0, !0, !0, 0]);

    pub fn byte(byte: u8) -> Self {
        Self::NONE.with(byte, byte)
    }

    fn with(mut self, low: u8, high: u8) -> Self {
        for word in low / 64..=high / 64 {
            let (first, last) = (low.max(word * 64) % 64, high.min(word * 64 + 63) % 64);
            self.0[usize::from(word)] |= (!0 << first) & (!0 >> (63 - last));
        }
        self
    }

    /// The bytes that the members of `class` may start with.
    pub fn initials(class: &Class, target: Target) -> Self {
        let initial = |letter: char| match target {
            Target::Bytes => u8::try_from(letter).unwrap_or(u8::MAX),
            Target::Utf8 => letter.encode_utf8(&mut [0; 4]).as_bytes()[0],
        };
        // A property has hundreds of ranges, which would leave few gaps among the bytes.
        let (exact, rest) = class.ranges().split_at(class.ranges().partition_point(|range| range.start() <= '\u{ff}'));
        let rest = rest.first().zip(rest.last()).filter(|_| target == Target::Utf8);
        let spans = exact.iter().map(|range| (range, range)).chain(rest);
        spans.fold(Self::NONE, |set, (first, last)| set.with(initial(first.start()), initial(last.end())))
    }

    /// Without the bytes that continue a character, so that a scan for a member stops only between characters.
    pub fn between_characters(mut self, target: Target) -> Self {
        if target == Target::Utf8 {
            self.0[2] = 0;
        }
        self
    }

    /// The index of what is at `at`, which is a byte or the end.
    #[inline(always)]
    pub fn index_at(text: &[u8], at: usize) -> usize {
        text.get(at).map_or(END, |&byte| usize::from(byte))
    }

    #[inline(always)]
    pub fn has(&self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 != 0
    }

    #[inline(always)]
    pub fn admits(&self, text: &[u8], at: usize) -> bool {
        self.has(Self::index_at(text, at))
    }

    pub fn indices(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().enumerate().flat_map(|(word, mut bits)| {
            std::iter::from_fn(move || {
                let bit = (bits != 0).then_some(bits.trailing_zeros() as usize)?;
                bits &= bits - 1;
                Some(word * 64 + bit)
            })
        })
    }

    /// Its bytes, if they are few enough for `memchr`.
    pub fn few_bytes(&self) -> Option<FewBytes> {
        let mut bytes = self.indices().filter_map(|index| u8::try_from(index).ok());
        match [bytes.next(), bytes.next(), bytes.next(), bytes.next()] {
            [None, ..] => Some(FewBytes::None),
            [Some(one), None, ..] => Some(FewBytes::One(one)),
            [Some(one), Some(two), None, _] => Some(FewBytes::Two(one, two)),
            [Some(one), Some(two), Some(three), None] => Some(FewBytes::Three(one, two, three)),
            _ => None,
        }
    }
}

impl BitOr for NextSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        let ([a, b, c, d, e], [f, g, h, i, j]) = (self.0, other.0);
        Self([a | f, b | g, c | h, d | i, e | j])
    }
}

impl BitAnd for NextSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        let ([a, b, c, d, e], [f, g, h, i, j]) = (self.0, other.0);
        Self([a & f, b & g, c & h, d & i, e & j])
    }
}

#[derive(Clone, Copy)]
pub enum FewBytes {
    None,
    One(u8),
    Two(u8, u8),
    Three(u8, u8, u8),
}

impl FewBytes {
    /// Where the first of them is from `from` on, or else the end.
    #[inline]
    pub fn find(self, text: &[u8], from: usize) -> usize {
        let rest = &text[from..];
        let found = match self {
            Self::None => None,
            Self::One(one) => memchr::memchr(one, rest),
            Self::Two(one, two) => memchr::memchr2(one, two, rest),
            Self::Three(one, two, three) => memchr::memchr3(one, two, three, rest),
        };
        from + found.unwrap_or(rest.len())
    }
}

pub struct CharSet {
    /// Whether the character that a byte starts is a member, where that byte alone can tell.
    by_initial: [bool; 256],
    /// The members, if only some of those beyond ASCII are.
    wide: Option<Class>,
    /// What ends a run of members, if that is little.
    stops: Option<FewBytes>,
    target: Target,
}

impl CharSet {
    pub fn new(class: &Class, target: Target) -> Self {
        let last = class.ranges().last().map_or(('\0', '\0'), |range| (range.start(), range.end()));
        let has_all_wide = last.0 <= '\u{80}' && last.1 == char::MAX;
        let is_mixed = target == Target::Utf8 && !last.1.is_ascii() && !has_all_wide;
        let highest = if is_mixed { 0x7f } else { 0xff };
        let (mut by_initial, mut members) = ([false; 256], NextSet::NONE);
        for range in class.ranges().iter().take_while(|range| range.start() as usize <= highest) {
            let (low, high) = (range.start() as usize, (range.end() as usize).min(highest));
            by_initial[low..=high].fill(true);
            members = members.with(low as u8, high as u8);
        }
        let stops = NextSet(members.0.map(|word| !word)) & NextSet::ALL;
        Self { by_initial, wide: is_mixed.then(|| class.clone()), stops: stops.few_bytes(), target }
    }

    /// Where the character at `at` ends, if it is a member.
    #[inline(always)]
    pub fn step(&self, text: &[u8], at: usize) -> Option<usize> {
        let &byte = text.get(at)?;
        if byte.is_ascii() { self.by_initial[usize::from(byte)].then_some(at + 1) } else { self.step_wide(text, at) }
    }

    fn step_wide(&self, text: &[u8], at: usize) -> Option<usize> {
        if self.wide.is_none() && !self.by_initial[usize::from(text[at])] {
            return None;
        }
        let (letter, len) = self.target.decode(&text[at..])?;
        self.wide.as_ref().is_none_or(|class| unicode::contains(class, letter)).then_some(at + len)
    }

    /// Where the run of members from `at` ends.
    #[inline(always)]
    pub fn skip(&self, text: &[u8], mut at: usize) -> usize {
        if let Some(stops) = self.stops {
            return stops.find(text, at);
        }
        loop {
            while at < text.len() && self.by_initial[usize::from(text[at])] {
                at += 1;
            }
            if self.wide.is_none() {
                return at;
            }
            let Some(next) = self.step(text, at) else { return at };
            at = next;
        }
    }

    /// The same for at most `limit` characters. Also gives how many it took.
    #[inline(always)]
    pub fn skip_at_most(&self, text: &[u8], mut at: usize, limit: u32) -> (usize, u32) {
        let mut count = 0;
        while count < limit {
            let Some(next) = self.step(text, at) else { break };
            (at, count) = (next, count + 1);
        }
        (at, count)
    }
}

//! A twister's state in Marshal's terms: 624 words, and one more than the number still to be output.
//!
//! The library hides its words. But any 624 consecutive words determine the sequence, an output
//! reveals its word, and the recurrence can be run backwards.

use rand_mt::Mt;

const WORDS: usize = 624;
const MIDDLE: usize = 397;
const TWIST: u32 = 0x9908_b0df;
const TOP_BIT: u32 = 1 << 31;

fn temper(mut word: u32) -> u32 {
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c_5680;
    word ^= (word << 15) & 0xefc6_0000;
    word ^ (word >> 18)
}

fn untemper(mut output: u32) -> u32 {
    output ^= output >> 18;
    output ^= (output << 15) & 0xefc6_0000;
    let word = (0..4).fold(output, |word, _| output ^ ((word << 7) & 0x9d2c_5680));
    word ^ (word >> 11) ^ (word >> 22)
}

/// The top bit of one word and the other bits of the next, from the words 624 and 397 places on.
fn untwist(later: u32, middle: u32) -> u32 {
    let twisted = later ^ middle;
    if twisted & TOP_BIT == 0 { twisted << 1 } else { (twisted ^ TWIST) << 1 | 1 }
}

/// Moves a window of consecutive words one place back.
fn step_back(words: &mut [u32]) {
    let top = untwist(words[WORDS - 1], words[MIDDLE - 1]) & TOP_BIT;
    let rest = untwist(words[WORDS - 2], words[MIDDLE - 2]) & !TOP_BIT;
    words.rotate_right(1);
    words[0] = top | rest;
}

pub fn export(state: &Mt) -> (Vec<u32>, usize) {
    let mut ahead = state.clone();
    let mut words: Vec<_> = (0..WORDS).map(|_| untemper(ahead.next_u32())).collect();
    (0..WORDS).for_each(|_| step_back(&mut words));
    (words, 1)
}

pub fn import(mut words: Vec<u32>, left: i64) -> Option<Mt> {
    words.resize(WORDS, 0);
    let unread = usize::try_from(left).ok().filter(|left| (1..=WORDS).contains(left))? - 1;
    (0..unread).for_each(|_| step_back(&mut words));
    Mt::recover(words.into_iter().map(temper)).ok()
}

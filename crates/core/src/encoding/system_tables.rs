//! The tables that no crate has, read once from the C library's `iconv`.

use super::codes::code_of;
use crate::system::raw::Iconv;
use hashbrown::HashMap;
use rutile_vm::prelude::Encoding;
use std::ffi::CStr;

#[derive(Default)]
pub struct SystemTable {
    letters: HashMap<u32, char>,
    characters: HashMap<char, Box<[u8]>>,
}

impl SystemTable {
    /// `name` is what `iconv` calls the encoding. `None` if the system lacks it.
    pub fn read(encoding: Encoding, name: &CStr) -> Option<Self> {
        let (mut converter, mut table) = (Iconv::to_utf8(name)?, Self::default());
        let pairs = || (0x8e..=0xfe).flat_map(|row| (0xa1..=0xfe).map(move |cell| vec![row, cell]));
        let triples = pairs().map(|pair| [&[0x8f], &pair[..]].concat());
        let candidates = (0..=0xff).map(|byte| vec![byte]).chain(pairs()).chain(triples);
        for character in candidates.filter(|bytes| encoding.char_len(bytes) == Some(bytes.len())) {
            let text = converter.convert(&character).unwrap_or_default();
            // What Unicode spells with two letters is undefined, as on CRuby.
            if let [letter] = text.chars().collect::<Vec<_>>()[..] {
                table.letters.insert(code_of(encoding, &character), letter);
                table.characters.entry(letter).or_insert(character.into());
            }
        }
        Some(table)
    }

    pub fn decode(&self, character: &[u8]) -> Option<char> {
        self.letters.get(&code_of(Encoding::BINARY, character)).copied()
    }

    pub fn encode(&self, letter: char) -> Option<&[u8]> {
        self.characters.get(&letter).map(AsRef::as_ref)
    }
}

//! The engine reads only bytes and UTF-8, so text in any other encoding is matched as a UTF-8 copy.

use crate::encoding::codes::code_of;
use crate::encoding::tables::Table;
use crate::text::Text;
use rutile_vm::prelude::Encoding;

/// The letter for a valid character. One with no place in Unicode gets a private one.
pub fn letter_of(table: Table, encoding: Encoding, character: &[u8]) -> char {
    let private = || char::from_u32(0xf0000 + code_of(encoding, character) % 0x1fffd).unwrap_or_default();
    table.decode(character).unwrap_or_else(private)
}

pub struct Widened {
    pub text: String,
    /// Where each character starts in the original and in the copy, and where both end.
    starts: Vec<(usize, usize)>,
}

impl Widened {
    pub fn new(original: Text) -> Self {
        let table = Table::of(original.encoding);
        let (mut text, mut starts, mut offset) = (String::new(), vec![(0, 0)], 0);
        for character in original.chars() {
            text.push(letter_of(table, original.encoding, character));
            offset += character.len();
            starts.push((offset, text.len()));
        }
        Self { text, starts }
    }

    pub fn copy_offset(&self, original: usize) -> usize {
        self.starts[self.starts.partition_point(|start| start.0 <= original) - 1].1
    }

    pub fn original_offset(&self, copy: usize) -> usize {
        self.starts[self.starts.partition_point(|start| start.1 <= copy) - 1].0
    }
}

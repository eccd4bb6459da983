//! What libyaml reads and writes, as owned data.

use std::ffi::CString;

pub type Name = Option<CString>;

/// Styles and encodings have libyaml's numbers, which are also Psych's.
pub enum Event {
    StreamStart { encoding: u32 },
    StreamEnd,
    DocumentStart { version: Option<[i32; 2]>, tags: Vec<[CString; 2]>, is_implicit: bool },
    DocumentEnd { is_implicit: bool },
    Alias(CString),
    Scalar { text: Vec<u8>, anchor: Name, tag: Name, is_plain: bool, is_quoted: bool, style: u32 },
    SequenceStart(Collection),
    SequenceEnd,
    MappingStart(Collection),
    MappingEnd,
}

pub struct Collection {
    pub anchor: Name,
    pub tag: Name,
    pub is_implicit: bool,
    pub style: u32,
}

/// Counted from zero, in characters.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub index: u64,
    pub line: u64,
    pub column: u64,
}

pub struct Problem {
    pub what: String,
    pub context: Option<String>,
    pub mark: Mark,
    pub offset: u64,
}

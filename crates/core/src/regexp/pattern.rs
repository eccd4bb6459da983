//! A compiled regular expression. It holds no heap object, so heaps share it.

use super::escapes::{Translation, translate};
use crate::encoding::codes::is_dummy;
use rutile_regexp::{Names, Options, Regex, Target};
use rutile_vm::prelude::Encoding;
use std::sync::OnceLock;

pub const IGNORE_CASE: u32 = 1;
pub const EXTENDED: u32 = 2;
pub const MULTILINE: u32 = 4;
pub const FIXED_ENCODING: u32 = 16;
pub const NO_ENCODING: u32 = 32;

pub struct Pattern {
    pub source: Box<[u8]>,
    pub encoding: Encoding,
    pub options: u32,
    pub timeout: Option<f64>,
    /// Compiled for the target that its own encoding needs.
    own: (Target, Regex),
    /// The same for the other target, once a subject has needed it.
    other: OnceLock<Result<Box<Regex>, String>>,
    /// What `to_s` gives, which takes a parse to work out.
    pub embeddable: OnceLock<Box<[u8]>>,
    /// Whether the pattern may ask what kind of letter a character beyond ASCII is.
    pub classifies_letters: bool,
}

impl Pattern {
    pub fn new(source: &[u8], written_in: Encoding, options: u32, timeout: Option<f64>) -> Result<Self, String> {
        let mut options = options & (IGNORE_CASE | EXTENDED | MULTILINE | FIXED_ENCODING | NO_ENCODING);
        if is_dummy(written_in) {
            return Err("can't make regexp with dummy encoding".into());
        }
        if options & NO_ENCODING != 0 && written_in != Encoding::BINARY && !source.is_ascii() {
            return Err("/.../n has a non escaped non ASCII character in non ASCII-8BIT script".into());
        }
        let written_in = if options & NO_ENCODING == 0 { written_in } else { Encoding::BINARY };
        let Translation { required, classifies_letters, text } = translate(source, written_in, options, Target::Bytes)?;
        let is_fixed = options & FIXED_ENCODING != 0 || !written_in.is_ascii_compatible();
        let encoding = match required {
            Some(required) if required != written_in && (is_fixed || options & NO_ENCODING != 0) => {
                return Err("incompatible character encoding".into());
            }
            Some(required) => required,
            None if is_fixed => written_in,
            None => Encoding::US_ASCII,
        };
        if is_fixed || encoding != Encoding::US_ASCII {
            options |= FIXED_ENCODING;
        }
        let target =
            if [Encoding::US_ASCII, Encoding::BINARY].contains(&encoding) { Target::Bytes } else { Target::Utf8 };
        let regex = match target {
            Target::Bytes => Regex::new(&text, engine_options(options), target)?,
            Target::Utf8 => compile(source, encoding, options, target)?,
        };
        let (own, other, embeddable) = ((target, regex), OnceLock::new(), OnceLock::new());
        Ok(Self { source: source.into(), encoding, options, timeout, own, other, embeddable, classifies_letters })
    }

    pub fn is_fixed(&self) -> bool {
        self.options & FIXED_ENCODING != 0
    }

    pub fn names(&self) -> &Names {
        self.own.1.names()
    }

    /// The engine knows the names in its own target's encoding.
    #[inline]
    pub fn groups_named(&self, name: &[u8], encoding: Encoding) -> &[usize] {
        let find = |name: &[u8]| self.names().iter().find(|known| known.0 == name).map(|known| &known.1[..]);
        match encoding == self.encoding {
            _ if name.is_ascii() => find(name),
            true => translate(name, encoding, 0, self.own.0).ok().and_then(|translation| find(&translation.text)),
            false => None,
        }
        .unwrap_or_default()
    }

    pub fn is_linear(&self) -> bool {
        self.own.1.is_linear()
    }

    #[inline]
    pub fn regex(&self, target: Target) -> Result<&Regex, &String> {
        if target == self.own.0 {
            return Ok(&self.own.1);
        }
        self.other.get_or_init(|| compile(&self.source, self.encoding, self.options, target).map(Box::new)).as_deref()
    }
}

fn engine_options(options: u32) -> Options {
    Options {
        ignores_case: options & IGNORE_CASE != 0,
        is_extended: options & EXTENDED != 0,
        dot_matches_newline: options & MULTILINE != 0,
    }
}

fn compile(source: &[u8], encoding: Encoding, options: u32, target: Target) -> Result<Regex, String> {
    Regex::new(&translate(source, encoding, options, target)?.text, engine_options(options), target)
}

//! Rewrites a pattern from Ruby's dialect into the engine's, and finds the encoding that it requires.
//!
//! The two differ in escapes (`\u{..}`, and bytes that spell one character), in `\d \s \w` being ASCII, and in the
//! `(?a) (?d) (?u)` options. Comments are dropped, so that nothing in them counts.

use super::age;
use super::pattern::{EXTENDED, IGNORE_CASE};
use super::widen::{Widened, letter_of};
use crate::encoding::{codes, tables::Table};
use crate::string::text::Text;
use rutile_vm::prelude::Encoding;

/// What the engine is to read the subject as.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Bytes,
    Utf8,
}

pub struct Translation {
    pub text: Vec<u8>,
    pub required: Option<Encoding>,
    pub classifies_letters: bool,
}

type Outcome<T = ()> = Result<T, String>;

/// An option of the translation alone. Ruby lets an anchor be repeated; the engine does only inside an option group.
pub const WRAP_ANCHORS: u32 = 1 << 16;

const WORD: &str = "a-zA-Z0-9_";

/// The options in force within a group.
#[derive(Clone, Copy)]
struct Scope {
    is_extended: bool,
    ignores_case: bool,
    /// `a`, `d` or `u`.
    charset: u8,
    /// Whether the group was wrapped in another, to be closed with it.
    is_wrapped: bool,
}

struct Translator<'a> {
    rest: &'a [u8],
    encoding: Encoding,
    target: Target,
    scope: Scope,
    outer_scopes: Vec<Scope>,
    class_depth: usize,
    wraps_anchors: bool,
    has_property: bool,
    uses_unicode_options: bool,
    required: Option<Encoding>,
    out: Vec<u8>,
}

pub fn translate(source: &[u8], encoding: Encoding, options: u32, target: Target) -> Outcome<Translation> {
    if !encoding.is_ascii_compatible() {
        if !encoding.is_valid(source) {
            return Err("invalid multibyte character".into());
        }
        let widened = Widened::new(Text::unchecked(source, encoding));
        let translation = translate(widened.text.as_bytes(), Encoding::UTF_8, options, target)?;
        return Ok(Translation { required: Some(encoding), ..translation });
    }
    let mut translator = Translator {
        rest: source,
        encoding,
        target,
        scope: Scope {
            is_extended: options & EXTENDED != 0,
            ignores_case: options & IGNORE_CASE != 0,
            charset: b'd',
            is_wrapped: false,
        },
        outer_scopes: Vec::new(),
        class_depth: 0,
        wraps_anchors: options & WRAP_ANCHORS != 0,
        has_property: false,
        uses_unicode_options: options & IGNORE_CASE != 0,
        required: None,
        out: Vec::with_capacity(source.len()),
    };
    while !translator.rest.is_empty() {
        translator.step()?;
    }
    let required = translator.required.or(translator.has_property.then_some(encoding));
    let has_mark = |mark: &[u8]| memchr::memmem::find(source, mark).is_some();
    let marks = [b"\\b", b"\\B", b"\\p", b"\\P", b"\\R", b"\\X", b"[:"];
    let classifies_letters = translator.uses_unicode_options || marks.iter().any(|mark| has_mark(*mark));
    Ok(Translation { text: translator.out, required, classifies_letters })
}

impl<'a> Translator<'a> {
    fn take(&mut self, len: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(len.min(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, limit: usize, accepts: impl Fn(u8) -> bool) -> &'a [u8] {
        self.take(self.rest.iter().take(limit).take_while(|&&byte| accepts(byte)).count())
    }

    fn take_number(&mut self, max_digits: usize, radix: u32) -> (u32, usize) {
        let digits = self.take_while(max_digits, |byte| char::from(byte).is_digit(radix));
        let values = digits.iter().filter_map(|&byte| char::from(byte).to_digit(radix));
        (values.fold(0, |number: u32, digit| number.saturating_mul(radix).saturating_add(digit)), digits.len())
    }

    fn copy(&mut self, len: usize) {
        let taken = self.take(len);
        self.out.extend_from_slice(taken);
    }

    fn emit(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn step(&mut self) -> Outcome {
        let in_class = self.class_depth > 0;
        match self.rest {
            [b'\\', ..] => self.escape()?,
            [0x80..=0xff, ..] => {
                let len = self.encoding.char_len(self.rest).ok_or("invalid multibyte character")?;
                let character = self.take(len);
                self.non_ascii(character)?;
            }
            [b'[', b':', ..] if in_class => self.posix_bracket(),
            [b'[', rest @ ..] => {
                self.class_depth += 1;
                // A bracket that comes first is a member.
                self.copy(match rest {
                    [b'^', b']', ..] => 3,
                    [b']', ..] => 2,
                    _ => 1,
                });
            }
            [b']', ..] if in_class => {
                self.class_depth -= 1;
                self.copy(1);
            }
            _ if in_class => self.copy(1),
            [b'#', ..] if self.scope.is_extended => drop(self.take_while(usize::MAX, |byte| byte != b'\n')),
            [b'(', b'?', b'#', ..] => self.comment_group()?,
            [b'(', ..] => self.group(),
            [b'^' | b'$', ..] => self.anchor(1),
            [b')', ..] => {
                if self.scope.is_wrapped {
                    self.emit(")");
                }
                self.scope = self.outer_scopes.pop().unwrap_or(self.scope);
                self.copy(1);
            }
            _ => self.copy(1),
        }
        Ok(())
    }

    /// Opens an option group that changes nothing.
    fn open_wrapper(&mut self) {
        self.emit(if self.scope.is_extended { "(?x:" } else { "(?-x:" });
    }

    fn anchor(&mut self, len: usize) {
        if !self.wraps_anchors || self.class_depth > 0 {
            return self.copy(len);
        }
        self.open_wrapper();
        self.copy(len);
        self.emit(")");
    }

    fn comment_group(&mut self) -> Outcome {
        loop {
            match self.take(1) {
                b"" => return Err("end pattern in group".into()),
                b")" => break,
                b"\\" => drop(self.take(1)),
                _ => {}
            }
        }
        self.emit("(?#)");
        Ok(())
    }

    fn group(&mut self) {
        let letters =
            self.rest.get(2..).unwrap_or_default().iter().take_while(|letter| b"imxadu-".contains(letter)).count();
        let ending = self.rest.get(2 + letters).copied().filter(|_| self.rest[1] == b'?' && letters > 0);
        if ending != Some(b')') {
            self.outer_scopes.push(self.scope);
            let is_look_around = matches!(self.rest, [_, b'?', b'=' | b'!', ..] | [_, b'?', b'<', b'=' | b'!', ..]);
            self.scope.is_wrapped = self.wraps_anchors && is_look_around;
            if self.scope.is_wrapped {
                self.open_wrapper();
            }
        }
        let Some(ending @ (b')' | b':')) = ending else { return self.copy(1) };
        let (mut is_on, mut kept) = (true, Vec::new());
        for &letter in &self.take(3 + letters)[2..2 + letters] {
            self.uses_unicode_options |= is_on && matches!(letter, b'i' | b'u');
            match letter {
                b'a' | b'd' | b'u' if is_on => {
                    self.scope.charset = letter;
                    continue;
                }
                b'-' => is_on = false,
                b'x' => self.scope.is_extended = is_on,
                b'i' => self.scope.ignores_case = is_on,
                _ => {}
            }
            kept.push(letter);
        }
        if !kept.is_empty() || ending == b':' {
            self.out.extend([b"(?", &kept[..], &[ending]].concat());
        }
    }

    /// Copies `[:name:]`, or opens a nested class if it is not that.
    fn posix_bracket(&mut self) {
        let is_negated = self.rest.get(2) == Some(&b'^');
        let start = 2 + usize::from(is_negated);
        let end = start + self.rest[start..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        if !self.rest[end..].starts_with(b":]") {
            self.class_depth += 1;
            self.copy(1);
        } else if self.scope.charset == b'a' {
            let name = String::from_utf8_lossy(&self.take(end + 2)[start..end]);
            self.emit(&format!("[{}[:{name}:]&&[:ascii:]]", if is_negated { "^" } else { "" }));
        } else {
            self.copy(end + 2);
        }
    }

    fn escape(&mut self) -> Outcome {
        let is_ascii_class = self.target == Target::Utf8 && self.scope.charset != b'u';
        let is_ascii_boundary = self.scope.charset == b'a' && self.class_depth == 0;
        match self.rest[1..] {
            [] => return Err("too short escape sequence".into()),
            [0x80..=0xff, ..] => drop(self.take(1)),
            [b'0' | b'x' | b'c' | b'C' | b'M', ..] | [b'2'..=b'7', b'0'..=b'7', b'0'..=b'7', ..] => {
                self.escaped_bytes()?
            }
            [b'u', ..] => self.unicode_escape()?,
            [letter @ (b'd' | b'D'), ..] if is_ascii_class => self.ascii_class("0-9", letter),
            [letter @ (b's' | b'S'), ..] if is_ascii_class => self.ascii_class("\\t-\\r\\x20", letter),
            [letter @ (b'w' | b'W'), ..] if is_ascii_class => self.ascii_class(WORD, letter),
            [letter @ (b'b' | b'B'), ..] if is_ascii_boundary => {
                let (after_word, after_other) = if letter == b'b' { ('!', '=') } else { ('=', '!') };
                self.take(2);
                self.emit(&format!("(?-i:(?<=[{WORD}])(?{after_word}[{WORD}])|(?<![{WORD}])(?{after_other}[{WORD}]))"));
            }
            [b'A' | b'z' | b'Z' | b'b' | b'B' | b'G' | b'K', ..] => self.anchor(2),
            // These are plain letters in Ruby, but escapes to the engine.
            [b'o' | b'y' | b'Y', ..] => drop(self.take(1)),
            [b'p' | b'P', b'{', ..]
                if self.target == Target::Utf8
                    && let Some((class, len)) = age::class(self.rest) =>
            {
                self.has_property = true;
                self.take(len);
                self.emit(&class);
            }
            [letter, ..] => {
                self.has_property |= matches!(letter, b'p' | b'P') && self.rest.get(2) == Some(&b'{');
                self.copy(2);
            }
        }
        Ok(())
    }

    /// Case folding must not bring the Kelvin sign or the long s into such a class, nor k and s into its complement.
    fn ascii_class(&mut self, members: &str, letter: u8) {
        self.take(2);
        let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
        self.emit(&match (self.scope.ignores_case, self.class_depth) {
            (true, 0) => format!("(?-i:[{negation}{members}])"),
            (true, _) if letter == b'W' => format!("[^{members}\u{17f}\u{212a}]"),
            _ => format!("[{negation}{members}]"),
        });
    }

    fn escaped_byte(&mut self) -> Outcome<u8> {
        let (mut is_control, mut is_meta) = (false, false);
        let byte = loop {
            let (prefix_len, flag) = match self.rest {
                [b'\\', b'0'..=b'7', ..] => {
                    self.take(1);
                    break u8::try_from(self.take_number(3, 8).0).map_err(|_| "invalid escape code")?;
                }
                [b'\\', b'x', ..] => {
                    self.take(2);
                    let (code, digits) = self.take_number(2, 16);
                    break (digits > 0).then_some(code as u8).ok_or("invalid hex escape")?;
                }
                [b'\\', b'M', b'-', _, ..] => (3, &mut is_meta),
                [b'\\', b'C', b'-', _, ..] => (3, &mut is_control),
                [b'\\', b'c', _, ..] => (2, &mut is_control),
                [b'\\', b'M', ..] => return Err("too short meta escape".into()),
                [b'\\', b'c' | b'C', ..] | [b'\\'] => return Err("too short escape sequence".into()),
                [b'\\', letter, ..] => {
                    let known =
                        b"\\ntrfvae".iter().position(|known| known == letter).ok_or("unexpected escape sequence")?;
                    self.take(2);
                    break b"\\\n\t\r\x0c\x0b\x07\x1b"[known];
                }
                [0..0x80, ..] if is_control || is_meta => break self.take(1)[0],
                _ => return Err("too short escaped multibyte character".into()),
            };
            *flag = true;
            self.take(prefix_len);
        };
        let byte = if is_control { if byte == b'?' { 0x7f } else { byte & 0x9f } } else { byte };
        Ok(if is_meta { byte | 0x80 } else { byte })
    }

    fn escaped_bytes(&mut self) -> Outcome {
        let mut character = vec![self.escaped_byte()?];
        if character[0].is_ascii() {
            self.emit(&format!("\\x{:02X}", character[0]));
            return Ok(());
        }
        if self.encoding == Encoding::US_ASCII {
            self.encoding = Encoding::BINARY;
        }
        while self.encoding.char_len(&character).is_none() {
            if codes::valid_prefix_len(self.encoding, &character) < character.len() {
                return Err("invalid multibyte escape".into());
            }
            character.push(self.escaped_byte()?);
        }
        self.non_ascii(&character)
    }

    fn non_ascii(&mut self, character: &[u8]) -> Outcome {
        if *self.required.get_or_insert(self.encoding) != self.encoding {
            return Err("escaped non ASCII character in UTF-8 regexp".into());
        }
        match self.target {
            Target::Bytes => self.out.extend_from_slice(character),
            Target::Utf8 => {
                self.emit(letter_of(Table::of(self.encoding), self.encoding, character).encode_utf8(&mut [0; 4]))
            }
        }
        Ok(())
    }

    fn unicode_escape(&mut self) -> Outcome {
        self.take(2);
        if self.take_while(1, |byte| byte == b'{').is_empty() {
            let (code, digits) = self.take_number(4, 16);
            return if digits == 4 { self.code_point(code) } else { Err("invalid Unicode escape".into()) };
        }
        let start = self.out.len();
        loop {
            self.take_while(usize::MAX, |byte| byte.is_ascii_whitespace());
            match self.take_number(usize::MAX, 16) {
                (_, 0) => break,
                (code, 1..=6) => self.code_point(code)?,
                _ => return Err("invalid Unicode range".into()),
            }
        }
        if self.take(1) == b"}" && self.out.len() > start { Ok(()) } else { Err("invalid Unicode list".into()) }
    }

    fn code_point(&mut self, code: u32) -> Outcome {
        let letter = char::from_u32(code).ok_or("invalid Unicode range")?;
        if letter.is_ascii() {
            self.emit(&format!("\\x{code:02X}"));
        } else if *self.required.get_or_insert(Encoding::UTF_8) == Encoding::UTF_8 {
            self.emit(letter.encode_utf8(&mut [0; 4]));
        } else {
            return Err("UTF-8 mixed within non UTF-8 source".into());
        }
        Ok(())
    }
}

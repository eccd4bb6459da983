//! The pass before a pattern is parsed. It finds the encoding that the pattern requires, and turns the escapes that
//! depend on it (`\u{..}`, and bytes that spell one character) into characters. Comments are dropped, so that nothing
//! in them counts.

use super::pattern::{EXTENDED, IGNORE_CASE};
use super::widen::{Widened, letter_of};
use crate::encoding::codes;
use crate::encoding::tables::Table;
use crate::text::Text;
use rutile_regexp::Target;
use rutile_vm::prelude::Encoding;

pub const OPEN_COMMENT: &str = "end pattern in group";

pub struct Translation {
    pub text: Vec<u8>,
    pub required: Option<Encoding>,
    pub classifies_letters: bool,
}

type Outcome<T = ()> = Result<T, String>;

struct Translator<'a> {
    rest: &'a [u8],
    encoding: Encoding,
    target: Target,
    is_extended: bool,
    /// The same for each group around the present one.
    outer_extended: Vec<bool>,
    class_depth: usize,
    has_property: bool,
    classifies_letters: bool,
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
        is_extended: options & EXTENDED != 0,
        outer_extended: Vec::new(),
        class_depth: 0,
        has_property: false,
        classifies_letters: options & IGNORE_CASE != 0,
        required: None,
        out: Vec::with_capacity(source.len()),
    };
    while !translator.rest.is_empty() {
        translator.step()?;
    }
    let required = translator.required.or(translator.has_property.then_some(encoding));
    Ok(Translation { text: translator.out, required, classifies_letters: translator.classifies_letters })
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
        match self.rest {
            [b'\\', ..] => self.escape()?,
            [0x80..=0xff, ..] => {
                let len = self.encoding.char_len(self.rest).ok_or("invalid multibyte character")?;
                let character = self.take(len);
                self.non_ascii(character)?;
            }
            [b'[', rest @ ..] => {
                self.class_depth += 1;
                self.classifies_letters |= rest.starts_with(b":");
                // A bracket that comes first is a member.
                self.copy(match rest {
                    [b'^', b']', ..] => 3,
                    [b']', ..] => 2,
                    _ => 1,
                });
            }
            [byte, ..] if self.class_depth > 0 => {
                self.class_depth -= usize::from(*byte == b']');
                self.copy(1);
            }
            [b'#', ..] if self.is_extended => {
                let comment = self.take_while(usize::MAX, |byte| byte != b'\n');
                self.note_comment(comment);
            }
            [b'(', b'?', b'#', ..] => self.comment_group()?,
            [b'(', ..] => self.group(),
            [b')', ..] => {
                self.is_extended = self.outer_extended.pop().unwrap_or(self.is_extended);
                self.copy(1);
            }
            _ => self.copy(1),
        }
        Ok(())
    }

    fn note_comment(&mut self, text: &[u8]) {
        if !text.is_ascii() && self.encoding == Encoding::UTF_8 {
            self.required.get_or_insert(Encoding::UTF_8);
        }
    }

    fn comment_group(&mut self) -> Outcome {
        loop {
            match self.take(1) {
                b"" => return Err(OPEN_COMMENT.into()),
                b")" => break,
                b"\\" => drop(self.take(1)),
                byte => self.note_comment(byte),
            }
        }
        self.emit("(?#)");
        Ok(())
    }

    fn group(&mut self) {
        let options = self.rest.strip_prefix(b"(?").unwrap_or_default();
        let (letters, after) =
            options.split_at(options.iter().take_while(|letter| b"imxadu-".contains(letter)).count());
        if !after.starts_with(b")") {
            self.outer_extended.push(self.is_extended);
        }
        let mut is_on = true;
        for letter in letters {
            match letter {
                b'-' => is_on = false,
                b'x' => self.is_extended = is_on,
                b'i' | b'u' => self.classifies_letters |= is_on,
                _ => {}
            }
        }
        self.copy(1);
    }

    fn escape(&mut self) -> Outcome {
        match self.rest[1..] {
            [] => return Err("too short escape sequence".into()),
            [0x80..=0xff, ..] => drop(self.take(1)),
            [b'0' | b'x' | b'c' | b'C' | b'M', ..] | [b'2'..=b'7', b'0'..=b'7', b'0'..=b'7', ..] => {
                self.escaped_bytes()?
            }
            [b'u', ..] => self.unicode_escape()?,
            [letter, ..] => {
                self.has_property |= matches!(letter, b'p' | b'P') && self.rest.get(2) == Some(&b'{');
                self.classifies_letters |= b"bBpPRX".contains(&letter);
                self.copy(2);
            }
        }
        Ok(())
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

//! The tokens of a JSON text.

/// What is wrong, and at which byte. `%s` stands for the text there.
pub struct Problem(pub &'static str, pub usize);

pub type Read<T> = Result<T, Problem>;

/// The first byte that a JSON string cannot hold as it is. Eight are tested at once.
#[inline]
pub fn find_special(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    // Sets the top bit of the first byte that is under `limit`, and of none before it.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().map(|&word| u64::from_le_bytes(word)).enumerate() {
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = below(word, b' ') | equal(b'"') | equal(b'\\');
        if found != 0 {
            return Some(index * 8 + found.trailing_zeros() as usize / 8);
        }
    }
    tail.iter().position(|&byte| byte < b' ' || byte == b'"' || byte == b'\\').map(|at| words.len() * 8 + at)
}

pub struct Tokens<'a> {
    pub text: &'a [u8],
    pub at: usize,
    pub allows_control_characters: bool,
}

impl<'a> Tokens<'a> {
    pub fn problem(&self, message: &'static str) -> Problem {
        Problem(message, self.at)
    }

    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    pub fn eat(&mut self, word: &[u8]) -> bool {
        let found = self.text[self.at..].starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    /// Skips white space and comments, and gives the byte after them without consuming it.
    #[inline]
    pub fn next_byte(&mut self) -> Read<Option<u8>> {
        loop {
            match self.peek() {
                Some(b' ') if self.text[self.at..].starts_with(b"        ") => self.at += 8,
                Some(b' ' | b'\t' | b'\r' | b'\n') => self.at += 1,
                Some(b'/') => self.skip_comment()?,
                other => return Ok(other),
            }
        }
    }

    #[cold]
    fn skip_comment(&mut self) -> Read<()> {
        self.at += match &self.text[self.at..] {
            [_, b'/', rest @ ..] => 2 + rest.iter().take_while(|&&byte| byte != b'\n').count(),
            [_, b'*', rest @ ..] => {
                let length = rest.windows(2).position(|pair| pair == b"*/");
                4 + length.ok_or(self.problem("unterminated comment, expected closing '*/'"))?
            }
            _ => return Err(self.problem("unexpected token %s")),
        };
        Ok(())
    }

    fn skip_digits(&mut self) -> usize {
        let count = self.text[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        count
    }

    /// A number's text, and whether it is an integer.
    pub fn number(&mut self) -> Read<(&'a str, bool)> {
        let start = self.at;
        self.eat(b"-");
        let starts_with_zero = self.peek() == Some(b'0');
        let digits = self.skip_digits();
        let mut is_valid = digits == 1 || (digits > 1 && !starts_with_zero);
        let integer_end = self.at;
        if self.eat(b".") {
            is_valid &= self.skip_digits() > 0;
        }
        if self.eat(b"e") || self.eat(b"E") {
            self.at += usize::from(matches!(self.peek(), Some(b'+' | b'-')));
            is_valid &= self.skip_digits() > 0;
        }
        let number = str::from_utf8(&self.text[start..self.at]).ok().filter(|_| is_valid);
        Ok((number.ok_or(Problem("invalid number: %s", start))?, self.at == integer_end))
    }

    /// The string whose opening quote is next. It is built in `scratch` only if it has escapes.
    pub fn string<'b>(&mut self, scratch: &'b mut Vec<u8>) -> Read<&'b [u8]>
    where
        'a: 'b,
    {
        scratch.clear();
        self.at += 1;
        loop {
            let rest = &self.text[self.at..];
            let length =
                find_special(rest).ok_or(Problem("unexpected end of input, expected closing \"", self.text.len()))?;
            self.at += length;
            if rest[length] == b'"' && scratch.is_empty() {
                self.at += 1;
                return Ok(&rest[..length]);
            }
            scratch.extend_from_slice(&rest[..length]);
            match rest[length] {
                b'"' => {
                    self.at += 1;
                    return Ok(scratch);
                }
                b'\\' => self.escape(scratch)?,
                _ => self.literal_byte(scratch)?,
            }
        }
    }

    fn literal_byte(&mut self, output: &mut Vec<u8>) -> Read<()> {
        let byte = self.peek().ok_or(self.problem("unexpected end of input, expected closing \""))?;
        if byte < b' ' && !self.allows_control_characters {
            return Err(self.problem("invalid ASCII control character in string: %s"));
        }
        output.push(byte);
        self.at += 1;
        Ok(())
    }

    fn escape(&mut self, output: &mut Vec<u8>) -> Read<()> {
        output.push(match self.text.get(self.at + 1) {
            Some(b'u') => return self.unicode_escape(output),
            Some(b'b') => 8,
            Some(b'f') => 12,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(&byte @ (b'"' | b'\\' | b'/')) => byte,
            Some(b' '..) => return Err(self.problem("invalid escape character in string: %s")),
            _ => {
                self.at += 1;
                return self.literal_byte(output);
            }
        });
        self.at += 2;
        Ok(())
    }

    fn code_unit(&mut self) -> Option<u32> {
        let digits = self.text.get(self.at..self.at + 6)?.strip_prefix(b"\\u")?;
        let unit = digits.iter().try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?))?;
        self.at += 6;
        Some(unit)
    }

    fn unicode_escape(&mut self, output: &mut Vec<u8>) -> Read<()> {
        let start = self.at;
        let mut code = self.code_unit().ok_or(Problem("incomplete unicode character escape sequence at %s", start))?;
        if (0xd800..0xdc00).contains(&code) {
            let low = self.code_unit().ok_or(Problem("incomplete surrogate pair at %s", start))?;
            if !(0xdc00..0xe000).contains(&low) {
                return Err(Problem("invalid surrogate pair at %s", start));
            }
            code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
        }
        match char::from_u32(code) {
            Some(character) => output.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            // A lone low surrogate makes a broken string, as it does on CRuby.
            None => output.extend([0xed, 0x80 | (code >> 6 & 0x3f) as u8, 0x80 | (code & 0x3f) as u8]),
        }
        Ok(())
    }
}

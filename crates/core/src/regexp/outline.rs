//! A pattern's outline: a truly regular expression that matches wherever the pattern does, and perhaps elsewhere.
//!
//! An automaton finds it in linear time. That tells a search which has begun to backtrack at length that there is no
//! match, or how far it may skip. Look-arounds are dropped and atomic groups loosened; a pattern with anything else
//! that has no safe counterpart has no outline.

use super::pattern::{EXTENDED, IGNORE_CASE, Pattern};
use super::syntax::{Target, translate};
use regex_automata::meta::Regex;
use regex_automata::util::syntax::Config;

#[derive(Clone, Copy)]
struct Group {
    is_extended: bool,
    closing: &'static str,
}

struct Outliner<'a> {
    rest: &'a [u8],
    is_utf8: bool,
    groups: Vec<Group>,
    class_depth: usize,
    out: Vec<u8>,
}

pub fn of(pattern: &Pattern, target: Target) -> Option<Regex> {
    let text = translate(&pattern.source, pattern.encoding, pattern.options, target).ok()?.text;
    let (is_utf8, ignores_case) = (target == Target::Utf8, pattern.options & IGNORE_CASE != 0);
    let whole = Group { is_extended: pattern.options & EXTENDED != 0, closing: "" };
    let mut outliner = Outliner { rest: &text, is_utf8, groups: vec![whole], class_depth: 0, out: Vec::new() };
    // Unicode folds one letter to several, which the automaton does not.
    if is_utf8 && ignores_case {
        return None;
    }
    while !outliner.rest.is_empty() {
        let used = outliner.step()?;
        outliner.rest = outliner.rest.get(used..)?;
    }
    let syntax = Config::new().unicode(is_utf8).utf8(is_utf8).case_insensitive(ignores_case).multi_line(true);
    let mut builder = Regex::builder();
    builder.configure(Regex::config().utf8_empty(is_utf8)).syntax(syntax.dot_matches_new_line(true));
    builder.build(str::from_utf8(&outliner.out).ok()?).ok()
}

/// Each method gives how many bytes it used, or `None` if there is no outline.
impl Outliner<'_> {
    fn emit(&mut self, text: &str, used: usize) -> Option<usize> {
        self.out.extend_from_slice(text.as_bytes());
        Some(used)
    }

    fn copy(&mut self, len: usize) -> Option<usize> {
        self.out.extend_from_slice(self.rest.get(..len)?);
        Some(len)
    }

    fn literal(&mut self, byte: u8, used: usize) -> Option<usize> {
        self.emit(&format!("\\x{byte:02X}"), used)
    }

    fn through(&self, end: u8) -> Option<usize> {
        memchr::memchr(end, self.rest).map(|at| at + 1)
    }

    fn step(&mut self) -> Option<usize> {
        let in_class = self.class_depth > 0;
        match *self.rest {
            [b'\\', letter, ..] => self.escape(letter),
            [0x80..=0xff, ..] if self.is_utf8 => self.copy(1),
            [b'[', b':', ..] if in_class && !self.is_utf8 => self.copy(self.through(b']')?),
            [b'[', b':' | b']', ..] | [b'[', b'^', b']', ..] | [b'-', b'-', ..] => None,
            [b'[', ..] => {
                self.class_depth += 1;
                self.copy(1)
            }
            [b']', ..] if in_class => {
                self.class_depth -= 1;
                self.copy(1)
            }
            [b'^' | b'-' | b'&', ..] if in_class => self.copy(1),
            [byte, ..] if in_class => self.literal(byte, 1),
            [b' ' | b'\t' | b'\n' | b'\r' | 0x0c, ..] if self.groups.last()?.is_extended => Some(1),
            [b'(', ..] => self.group(),
            [b')', ..] => self.groups.pop().and_then(|group| self.emit(group.closing, 1)),
            [b'{', ..] => self.interval(),
            [b'.' | b'^' | b'$' | b'|' | b'*' | b'+' | b'?', ..] => self.copy(1),
            [byte, ..] => self.literal(byte, 1),
            [] => None,
        }
    }

    fn escape(&mut self, letter: u8) -> Option<usize> {
        match letter {
            b'x' => self.copy(4),
            b't' | b'n' | b'r' | b'f' | b'v' | b'a' => self.copy(2),
            b'd' | b'D' | b's' | b'S' | b'w' | b'W' if !self.is_utf8 => self.copy(2),
            b'h' => self.emit("[0-9a-fA-F]", 2),
            _ if letter.is_ascii_punctuation() || letter == b' ' => self.literal(letter, 2),
            _ if self.class_depth > 0 => None,
            b'b' | b'B' if self.is_utf8 => self.emit("(?:)", 2),
            b'A' | b'z' | b'b' | b'B' => self.copy(2),
            b'Z' => self.emit("$", 2),
            _ => None,
        }
    }

    fn interval(&mut self) -> Option<usize> {
        let len = self.through(b'}')?;
        let is_plain = self.rest[1..len - 1].iter().all(|byte| byte.is_ascii_digit() || *byte == b',');
        // After a fixed count, a question mark makes it optional in Ruby, but lazy in the automaton's syntax.
        self.copy(len).filter(|_| is_plain && !matches!(self.rest[len..].trim_ascii_start(), [b'?', ..]))
    }

    fn group(&mut self) -> Option<usize> {
        const DROPPED: (&str, &str) = ("(?:(?:", "){0})");
        const PLAIN: (&str, &str) = ("(?:", ")");
        let mut is_extended = self.groups.last()?.is_extended;
        let ((opening, closing), used) = match self.rest[1..] {
            [b'?', b'=' | b'!', ..] => (DROPPED, 3),
            [b'?', b'<', b'=' | b'!', ..] => (DROPPED, 4),
            [b'?', b'<', ..] => (PLAIN, self.through(b'>')?),
            [b'?', b'>', ..] => (PLAIN, 3),
            [b'?', ..] => {
                let (used, mut is_on, mut opening) = (self.through(b':')?, true, PLAIN.0);
                for letter in &self.rest[2..used - 1] {
                    match letter {
                        b'-' => is_on = false,
                        b'x' => is_extended = is_on,
                        b'i' if !is_on => opening = "(?-i:",
                        b'i' if !self.is_utf8 => opening = "(?i:",
                        b'm' => {}
                        _ => return None,
                    }
                }
                ((opening, ")"), used)
            }
            _ => (PLAIN, 1),
        };
        self.groups.push(Group { is_extended, closing });
        self.emit(opening, used)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ferroni::oniguruma::ONIG_OPTION_NONE;
    use ferroni::regexec::onig_search;
    use regex_automata::{Anchored, Input};
    use rutile_vm::prelude::Encoding;

    const PIECES: &str = r"a b A - . ^ $ | * + ? {2} {1,2} {,2} ( ) ) (?: (?= (?! (?<= (?> (?i: (?-i: (?x: (?m: (?i) [ [^ ] ]
        & \w \W \d \s \b \B \A \z \Z \h \n \- \x20 [:upper:] [a-c] [^a] # ~";

    #[test]
    fn an_outline_matches_wherever_its_pattern_does() {
        let pieces: Vec<&str> = PIECES.split_whitespace().chain([" "]).collect();
        let mut random = rand_mt::Mt::new(7);
        let mut below = |limit: usize| random.next_u32() as usize % limit;
        let mut matches = 0;
        for _ in 0..3000 {
            let source: String = (0..=below(6)).map(|_| pieces[below(pieces.len())]).collect();
            let Ok(pattern) = Pattern::new(source.as_bytes(), Encoding::UTF_8, below(8) as u32, None) else { continue };
            let (target, letters) = [(Target::Bytes, "abA1 -\n"), (Target::Utf8, "abAé -\n")][below(2)];
            let (Ok(program), Some(outline)) = (pattern.program(target), of(&pattern, target)) else { continue };
            for _ in 0..20 {
                let subject: String = (0..below(6)).filter_map(|_| letters.chars().nth(below(7))).collect();
                let (len, bytes) = (subject.len(), subject.as_bytes());
                if let Ok(start) = usize::try_from(onig_search(program, bytes, len, 0, len, None, ONIG_OPTION_NONE).0) {
                    let there = Input::new(bytes).range(start..).anchored(Anchored::Yes);
                    assert!(outline.is_match(there), "/{source}/ with options {} on {subject:?}", pattern.options);
                    matches += 1;
                }
            }
        }
        assert!(matches > 1000);
    }
}

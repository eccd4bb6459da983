//! From a pattern's text to its tree. The errors are CRuby's messages.

mod brackets;
mod groups;
mod recursion;
mod references;

use crate::tree::{Anchor, Node, Tree, UNBOUNDED};
use crate::unicode::{self, FoldBuffer};
use crate::{Names, Options, Target};

type Parsed<T> = Result<T, String>;

pub const TOO_DEEP: &str = "parse depth limit over";
const MAX_REPEAT: u32 = 100_000;

/// Which classes reach beyond ASCII.
#[derive(Clone, Copy, PartialEq)]
enum Charset {
    /// `(?a)`: only properties.
    Ascii,
    /// `(?d)`: POSIX brackets and `\b` too.
    Default,
    /// `(?u)`: `\d`, `\s` and `\w` too.
    Unicode,
}

/// What holds until the end of the present group.
#[derive(Clone, Copy)]
struct Scope {
    options: Options,
    charset: Charset,
    is_behind: bool,
    /// How many more levels may open.
    room: usize,
}

#[derive(Default)]
struct Groups {
    names: Names,
    /// The width in characters of each but the whole match, if that is fixed and some group is called.
    widths: Vec<Option<u32>>,
}

struct Parser<'a> {
    rest: &'a [u8],
    target: Target,
    scope: Scope,
    groups: Groups,
    /// What an earlier pass found.
    earlier: Option<&'a Groups>,
    /// Whether groups without names capture, which they do only if no group has one.
    captures_unnamed: bool,
    has_unnamed: bool,
    has_calls: bool,
    highest_reference: Option<usize>,
}

pub fn parse(source: &[u8], options: Options, target: Target, max_depth: usize) -> Parsed<Tree> {
    let pass = |earlier, captures_unnamed| {
        let mut parser = Parser {
            rest: source,
            target,
            scope: Scope { options, charset: Charset::Default, is_behind: false, room: max_depth },
            groups: Groups::default(),
            earlier,
            captures_unnamed,
            has_unnamed: false,
            has_calls: false,
            highest_reference: None,
        };
        let root = Node::either(parser.alternatives()?, target);
        if parser.rest.is_empty() { Ok((root, parser)) } else { Err("unmatched close parenthesis".to_owned()) }
    };
    // A later group can change what earlier text means: its name stops others from capturing, and it may be called.
    let (mut root, mut parser) = pass(None, true)?;
    let captures_unnamed = parser.groups.names.is_empty();
    if parser.has_unnamed && !captures_unnamed {
        (root, parser) = pass(None, false)?;
    }
    let earlier;
    if parser.has_calls {
        earlier = parser.groups;
        (root, parser) = pass(Some(&earlier), captures_unnamed)?;
        recursion::check(&root)?;
    }
    let Groups { names, widths } = parser.groups;
    match parser.highest_reference {
        Some(_) if !captures_unnamed => Err(references::NUMBER_AMONG_NAMES.into()),
        Some(group) if group > widths.len() => Err(references::NO_SUCH_GROUP.into()),
        _ => Ok(Tree { root, names, group_count: widths.len() + 1 }),
    }
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next_letter(&mut self) -> Option<char> {
        let (letter, len) = self.target.decode(self.rest)?;
        self.rest = &self.rest[len..];
        Some(letter)
    }

    /// Takes up to `limit` digits.
    fn number(&mut self, radix: u32, limit: usize) -> Option<u32> {
        let digits = self.rest.iter().take(limit).map_while(|&byte| char::from(byte).to_digit(radix));
        let (number, len) = digits
            .fold((0u32, 0), |(number, len), digit| (number.saturating_mul(radix).saturating_add(digit), len + 1));
        self.rest = &self.rest[len..];
        (len > 0).then_some(number)
    }

    fn descend(&mut self) -> Parsed<()> {
        self.scope.room = self.scope.room.checked_sub(1).ok_or(TOO_DEEP)?;
        Ok(())
    }

    fn skip_blanks(&mut self) {
        let is_extended = self.scope.options.is_extended;
        while self.eat(b"(?#)")
            || self.rest.first().is_some_and(|&byte| is_extended && byte.is_ascii_whitespace() && self.eat(&[byte]))
        {
        }
    }

    /// Reads up to a closing parenthesis, or the end.
    fn alternatives(&mut self) -> Parsed<Vec<Node>> {
        let (mut alternatives, mut nodes) = (Vec::new(), Vec::new());
        loop {
            self.skip_blanks();
            if matches!(self.rest, [] | [b'|' | b')', ..]) {
                alternatives.push(Node::sequence(nodes.drain(..)));
                if !self.eat(b"|") {
                    return Ok(alternatives);
                }
            } else {
                nodes.push(self.repeated_atom()?);
            }
        }
    }

    fn repeated_atom(&mut self) -> Parsed<Node> {
        if self.repeat_operator()?.is_some() {
            return Err("target of repeat operator is not specified".into());
        }
        let (mut node, room) = (self.atom()?, self.scope.room);
        loop {
            self.skip_blanks();
            let Some((min, max, suffix)) = self.repeat_operator()? else { break };
            // The first operator is not counted, so that the limit is one on nested groups.
            if matches!(node, Node::Repeat { .. } | Node::Atomic(_)) {
                self.descend()?;
            }
            node = Node::Repeat { body: Box::new(node), min, max, is_greedy: suffix != Some(b'?') };
            if suffix == Some(b'+') {
                node = Node::Atomic(Box::new(node));
            }
        }
        self.scope.room = room;
        Ok(node)
    }

    /// The bounds of a repeat, and the `?` that makes it lazy or the `+` that makes it possessive.
    fn repeat_operator(&mut self) -> Parsed<Option<(u32, u32, Option<u8>)>> {
        let before = self.rest;
        let (min, max, suffixes): (_, _, &[u8]) = match self.rest.split_off_first() {
            Some(b'*') => (0, UNBOUNDED, b"?+"),
            Some(b'+') => (1, UNBOUNDED, b"?+"),
            Some(b'?') => (0, 1, b"?+"),
            Some(b'{') if let Some((min, max, is_range)) = self.interval()? => {
                (min, max, if is_range { b"?" } else { b"" })
            }
            _ => {
                self.rest = before;
                return Ok(None);
            }
        };
        Ok(Some((min, max, suffixes.iter().copied().find(|&suffix| self.eat(&[suffix])))))
    }

    /// Also tells whether it had a comma. Braces around anything else are plain text.
    fn interval(&mut self) -> Parsed<Option<(u32, u32, bool)>> {
        let (low, is_range) = (self.number(10, usize::MAX), self.eat(b","));
        let high = if is_range { self.number(10, usize::MAX) } else { low };
        if low.max(high) > Some(MAX_REPEAT) {
            return Err("too big number for repeat range".into());
        }
        match (low.unwrap_or(0), high.unwrap_or(UNBOUNDED)) {
            _ if low.or(high).is_none() || !self.eat(b"}") => Ok(None),
            (min, max) if min > max => Err("upper is smaller than lower in repeat range".into()),
            (min, max) => Ok(Some((min, max, is_range))),
        }
    }

    fn atom(&mut self) -> Parsed<Node> {
        Ok(match self.next_letter().unwrap_or_default() {
            '(' => self.group()?,
            '[' => self.bracket_node()?,
            '\\' => self.escape()?,
            '^' => Node::Anchor(Anchor::LineStart),
            '$' => Node::Anchor(Anchor::LineEnd),
            '.' if self.scope.options.dot_matches_newline => Node::Set(unicode::class_of([('\0', char::MAX)])),
            '.' => Node::Set(unicode::class_of([('\0', '\t'), ('\x0b', char::MAX)])),
            letter => self.letter(letter),
        })
    }

    fn letter(&self, letter: char) -> Node {
        let mut text = Vec::new();
        self.target.encode(letter, &mut text);
        if !self.scope.options.ignores_case || (letter.is_ascii() && !letter.is_ascii_alphabetic()) {
            Node::Literal(text)
        } else if self.scope.is_behind {
            // A folding may match more or fewer characters than it was written with.
            Node::Set(unicode::cases_of(letter, self.target))
        } else {
            let folded = unicode::fold(&text, &mut 0, self.target, &mut FoldBuffer::default()).to_vec();
            Node::Folded(folded)
        }
    }

    fn escape(&mut self) -> Parsed<Node> {
        if let Some(node) = self.class_escape_node()? {
            return Ok(node);
        }
        if let Some(node) = self.reference()? {
            return Ok(node);
        }
        let is_ascii = self.scope.charset == Charset::Ascii || self.target == Target::Bytes;
        let node = match self.rest.first() {
            Some(b'A') => Node::Anchor(Anchor::TextStart),
            Some(b'z') => Node::Anchor(Anchor::TextEnd),
            Some(b'Z') => Node::Anchor(Anchor::LastLineEnd),
            Some(b'G') => Node::Anchor(Anchor::SearchStart),
            Some(&letter @ (b'b' | b'B')) => {
                Node::Anchor(Anchor::WordBoundary { is_negated: letter == b'B', is_ascii })
            }
            Some(b'K') => Node::Keep,
            Some(b'X') => Node::Grapheme,
            Some(b'R') => {
                let breaks = [('\n', '\r'), ('\u{85}', '\u{85}'), ('\u{2028}', '\u{2029}')];
                let breaks = unicode::class_of(
                    breaks.into_iter().filter(|range| range.0.is_ascii() || self.target == Target::Utf8),
                );
                Node::Atomic(Box::new(Node::Either(vec![Node::Literal(b"\r\n".to_vec()), Node::Set(breaks)])))
            }
            _ => return self.escaped_letter().map(|letter| self.letter(letter)),
        };
        self.next_letter();
        Ok(node)
    }

    /// The character that follows a backslash, or that it spells.
    fn escaped_letter(&mut self) -> Parsed<char> {
        let code = match self.number(8, 3) {
            Some(code) => code,
            None => match self.next_letter().ok_or("too short escape sequence")? {
                'x' => self.number(16, 2).ok_or("invalid hex escape")?,
                letter => {
                    return Ok("abtnvfr"
                        .find(letter)
                        .map_or(if letter == 'e' { '\x1b' } else { letter }, |index| char::from(7 + index as u8)));
                }
            },
        };
        u8::try_from(code).map(char::from).map_err(|_| "invalid escape code".into())
    }
}

//! Puts the engine's callouts into a translated pattern, at the choices whose failures `memo` records.
//!
//! Each repeat's body and each later alternative starts with a mark, so a path that passes no mark only goes forward.
//! The pattern has compiled already, so it is well formed and has no callout of its own.

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Choice,
    /// Around and inside a repeat such as `{2,5}`. Each holds how many counts that repeat tells apart.
    StartCount(u64),
    Count(u64),
    EndCount(u64),
    /// Ends an atomic group or a look-ahead that holds this many marks.
    Cut(usize),
}

pub struct Marked {
    pub text: Vec<u8>,
    /// In the order in which the engine numbers them.
    pub marks: Vec<Mark>,
}

enum Piece<'a> {
    Text(&'a [u8]),
    Mark(Mark),
}

#[derive(Clone, Copy, PartialEq)]
enum GroupKind {
    Plain,
    Atomic,
    /// A look-behind or an absence, where a failure also depends on where it began.
    Unmarked,
}

struct Group {
    kind: GroupKind,
    start: usize,
    was_extended: bool,
}

struct Marker<'a> {
    rest: &'a [u8],
    is_utf8: bool,
    is_extended: bool,
    pieces: Vec<Piece<'a>>,
    groups: Vec<Group>,
    /// The first piece of what a repeat would apply to.
    operand: usize,
}

/// `None` if a failure could depend on what groups have captured, or on a call.
pub fn insert(text: &[u8], is_utf8: bool, is_extended: bool) -> Option<Marked> {
    let mut marker = Marker { rest: text, is_utf8, is_extended, pieces: Vec::new(), groups: Vec::new(), operand: 0 };
    while !marker.rest.is_empty() {
        marker.step()?;
    }
    let mut marked = Marked { text: Vec::new(), marks: Vec::new() };
    for piece in marker.pieces {
        match piece {
            Piece::Text(text) => marked.text.extend_from_slice(text),
            Piece::Mark(mark) => {
                // `X` asks for a call when the engine backtracks over it, too.
                marked.text.extend_from_slice(b"(?{mark}X)");
                marked.marks.push(mark);
            }
        }
    }
    Some(marked)
}

impl<'a> Marker<'a> {
    fn copy(&mut self, len: usize) -> Option<()> {
        self.pieces.push(Piece::Text(self.rest.split_off(..len)?));
        Some(())
    }

    fn atom(&mut self, len: usize) -> Option<()> {
        self.operand = self.pieces.len();
        self.copy(len)
    }

    fn through(&self, end: u8, from: usize) -> Option<usize> {
        memchr::memchr(end, self.rest.get(from..)?).map(|at| from + at + 1)
    }

    fn may_mark(&self) -> bool {
        self.groups.iter().all(|group| group.kind != GroupKind::Unmarked)
    }

    fn step(&mut self) -> Option<()> {
        match *self.rest {
            [b'\\', b'1'..=b'9' | b'k' | b'g', ..] | [b'(', b'?', b'(', ..] => None,
            [b'\\', b'p' | b'P', b'{', ..] => self.atom(self.through(b'}', 0)?),
            [b'\\', b'x', ..] => self.atom(4),
            [b'\\', ..] => self.atom(2),
            [b'[', ..] => self.atom(self.class_len()?),
            [b'(', b'?', b'#', ..] => self.copy(4),
            [b' ' | b'\t' | b'\n' | b'\r' | 0x0c, ..] if self.is_extended => self.copy(1),
            [b'(', ..] => self.open_group(),
            [b')', ..] => self.close_group(),
            [b'|', ..] => {
                self.copy(1)?;
                self.pieces.extend(self.may_mark().then_some(Piece::Mark(Mark::Choice)));
                Some(())
            }
            [b'*' | b'+' | b'?', b'+', ..] if self.may_mark() => {
                self.repeat(Mark::Choice, 1)?;
                self.rest.split_off_first();
                self.pieces.insert(self.operand, Piece::Text(b"(?>"));
                self.end_with_cut(self.operand);
                self.pieces.push(Piece::Text(b")"));
                Some(())
            }
            [b'*' | b'+' | b'?', ref after @ ..] if self.may_mark() => {
                self.repeat(Mark::Choice, 1 + usize::from(after.starts_with(b"?")))
            }
            [b'{', ..] if self.may_mark() => self.interval(),
            [lead @ 0xc0..=0xff, ..] if self.is_utf8 => self.atom(lead.leading_ones() as usize),
            _ => self.atom(1),
        }
    }

    fn class_len(&self) -> Option<usize> {
        let (mut len, mut depth) = (0, 0);
        loop {
            let (used, change) = match *self.rest.get(len..)? {
                [] => return None,
                [b'\\', ..] => (2, 0),
                // A bracket that comes first is a member.
                [b'[', b'^', b']', ..] => (3, 1),
                [b'[', b']', ..] => (2, 1),
                [b'[', ..] => (1, 1),
                [b']', ..] => (1, -1),
                _ => (1, 0),
            };
            (len, depth) = (len + used, depth + change);
            if depth == 0 {
                return Some(len);
            }
        }
    }

    fn open_group(&mut self) -> Option<()> {
        let was_extended = self.is_extended;
        let (kind, len) = match self.rest[1..] {
            [b'?', b'=' | b'!' | b'>', ..] if self.may_mark() => (GroupKind::Atomic, 3),
            [b'?', b'=' | b'!' | b'>' | b'~', ..] => (GroupKind::Unmarked, 3),
            [b'?', b'<', b'=' | b'!', ..] => (GroupKind::Unmarked, 4),
            [b'?', b'<', ..] => (GroupKind::Plain, self.through(b'>', 3)?),
            [b'?', b'\'', ..] => (GroupKind::Plain, self.through(b'\'', 3)?),
            [b'?', ..] => {
                let options = &self.rest[..memchr::memchr2(b':', b')', self.rest)?];
                if let Some(at) = memchr::memrchr(b'x', options) {
                    self.is_extended = !options[..at].contains(&b'-');
                }
                if self.rest[options.len()] == b')' {
                    return self.copy(options.len() + 1);
                }
                (GroupKind::Plain, options.len() + 1)
            }
            _ => (GroupKind::Plain, 1),
        };
        self.groups.push(Group { kind, start: self.pieces.len(), was_extended });
        self.copy(len)
    }

    fn close_group(&mut self) -> Option<()> {
        let Group { kind, start, was_extended } = self.groups.pop()?;
        if kind == GroupKind::Atomic {
            self.end_with_cut(start);
        }
        (self.operand, self.is_extended) = (start, was_extended);
        self.copy(1)
    }

    /// Puts a cut after every alternative of the group that the piece at `start` opens.
    fn end_with_cut(&mut self, start: usize) {
        let held = self.pieces[start..].iter().filter(|piece| matches!(piece, Piece::Mark(_))).count();
        self.pieces.insert(start + 1, Piece::Text(b"(?:"));
        self.pieces.extend([Piece::Text(b")"), Piece::Mark(Mark::Cut(held))]);
    }

    fn repeat(&mut self, mark: Mark, len: usize) -> Option<()> {
        self.pieces.splice(self.operand..self.operand, [Piece::Text(b"(?:"), Piece::Mark(mark)]);
        self.pieces.push(Piece::Text(b")"));
        self.copy(len)
    }

    fn interval(&mut self) -> Option<()> {
        let end = 1 + self.rest[1..].iter().take_while(|&&byte| byte.is_ascii_digit() || byte == b',').count();
        let bounds: Vec<Option<u64>> =
            str::from_utf8(&self.rest[1..end]).ok()?.split(',').map(|bound| bound.parse().ok()).collect();
        let (highest, may_be_lazy) = match bounds[..] {
            _ if self.rest.get(end) != Some(&b'}') => return self.atom(1),
            // The engine makes such a repeat possessive.
            [Some(low), Some(high)] if low > high => return None,
            [Some(count)] => (count, false),
            [_, Some(count)] | [Some(count), None] => (count, true),
            _ => return self.atom(1),
        };
        let (is_lazy, counts) = (may_be_lazy && self.rest[end + 1..].starts_with(b"?"), highest + 1);
        self.repeat(Mark::Count(counts), end + 1 + usize::from(is_lazy))?;
        self.pieces.insert(self.operand, Piece::Mark(Mark::StartCount(counts)));
        self.pieces.push(Piece::Mark(Mark::EndCount(counts)));
        Some(())
    }
}

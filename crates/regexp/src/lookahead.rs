//! What a piece of a pattern needs the next byte to be. That spares the machine most choices that would fail at once.

use crate::Target;
use crate::sets::NextSet;
use crate::tree::{Anchor, Node};

/// Both sets may hold too much, but never too little.
#[derive(Clone, Copy)]
pub struct Lookahead {
    /// Before these it may match something.
    pub takes: NextSet,
    /// Before these it may match nothing.
    passes: NextSet,
}

impl Lookahead {
    const UNKNOWN: Self = Self { takes: NextSet::ALL, passes: NextSet::ALL };

    fn taking(takes: NextSet) -> Self {
        Self { takes, passes: NextSet::NONE }
    }

    fn passing(passes: NextSet) -> Self {
        Self { takes: NextSet::NONE, passes }
    }

    pub fn of(node: &Node, target: Target) -> Self {
        match node {
            Node::Literal(text) => Self::taking(NextSet::byte(text[0])),
            Node::Folded(text) => {
                let wide = if target == Target::Utf8 { wide_initials(text) } else { NextSet::NONE };
                Self::taking(NextSet::byte(text[0]) | NextSet::byte(text[0].to_ascii_uppercase()) | wide)
            }
            Node::Set(class) => Self::taking(NextSet::initials(class, target)),
            Node::Grapheme => Self::taking(NextSet::ALL),
            Node::Anchor(Anchor::TextEnd) => Self::passing(NextSet::END),
            Node::Anchor(Anchor::LineEnd | Anchor::LastLineEnd) => Self::passing(NextSet::END | NextSet::byte(b'\n')),
            Node::Ahead { body, is_negated: false } => Self::passing(Self::of(body, target).before(NextSet::ALL)),
            Node::Anchor(_) | Node::Keep | Node::Ahead { .. } | Node::Behind { .. } => Self::passing(NextSet::ALL),
            Node::Sequence(nodes) => {
                let mut whole = Self::passing(NextSet::ALL);
                for node in nodes {
                    let next = Self::of(node, target);
                    whole =
                        Self { takes: whole.takes | (whole.passes & next.takes), passes: whole.passes & next.passes };
                    if !whole.may_be_empty() {
                        break;
                    }
                }
                whole
            }
            Node::Either(_) | Node::Condition { .. } => node.children().iter().map(|node| Self::of(node, target)).fold(
                Self::taking(NextSet::NONE),
                |all, one| Self { takes: all.takes | one.takes, passes: all.passes | one.passes },
            ),
            Node::Repeat { body, min: 0, .. } => Self { passes: NextSet::ALL, ..Self::of(body, target) },
            Node::Repeat { body, .. } | Node::Group { body, .. } | Node::Atomic(body) => Self::of(body, target),
            Node::Absent(_) | Node::Backreference(_) | Node::Call(_) => Self::UNKNOWN,
        }
    }

    pub fn may_be_empty(&self) -> bool {
        self.passes != NextSet::NONE
    }

    /// What may come next where the piece starts, given what may come after it.
    pub fn before(self, follow: NextSet) -> NextSet {
        self.takes | (self.passes & follow)
    }
}

/// The first bytes of the letters beyond ASCII that may start a match of this folded UTF-8.
fn wide_initials(folded: &[u8]) -> NextSet {
    let first = folded.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
    let initial = |letter: char| NextSet::byte(letter.encode_utf8(&mut [0; 4]).as_bytes()[0]);
    first.map_or(NextSet::NON_ASCII, |first| {
        crate::unicode::unfoldings(first).into_iter().fold(NextSet::NONE, |initials, letter| initials | initial(letter))
    })
}

//! What the first few bytes of a match can be. Scanning for them together rules out far more starts than the first
//! byte alone does, in a list of words or in `[a-z][A-Z]`.

use crate::Target;
use crate::sets::NextSet;
use crate::tree::Node;

const LEN: usize = 4;
/// A bit for each offset into the match, as far as `LEN`.
type Offsets = u8;
const ALL_OFFSETS: Offsets = (1 << LEN) - 1;

/// For each byte, the offsets at which it can stand.
pub struct Opening([Offsets; 256]);

struct Survey {
    opening: Opening,
    /// Where any byte can stand.
    unknown: Offsets,
    target: Target,
}

impl Opening {
    /// `None` if it would tell no more than the first byte does.
    pub fn of(root: &Node, target: Target) -> Option<Box<Self>> {
        let mut survey = Survey { opening: Opening([0; 256]), unknown: 0, target };
        let ends = survey.node(root, 1);
        survey.give_up(ends);
        let Survey { opening, unknown, .. } = survey;
        (unknown & 2 == 0).then(|| Box::new(Opening(opening.0.map(|offsets| offsets | unknown))))
    }

    /// The first place from `from` on that fits, or is too near the end to tell.
    #[inline]
    pub fn find(&self, text: &[u8], from: usize) -> usize {
        // Bit n is set if the last n + 1 bytes could open a match.
        let (mut fits, mut at) = (0, from);
        while at < text.len() {
            fits = (fits << 1 | 1) & self.0[usize::from(text[at])];
            at += 1;
            if fits >> (LEN - 1) != 0 {
                return at - LEN;
            }
        }
        from.max(text.len().saturating_sub(LEN - 1))
    }
}

impl Survey {
    /// Anything can stand at these offsets, and after them.
    fn give_up(&mut self, offsets: Offsets) -> Offsets {
        self.unknown |= (offsets | offsets.wrapping_neg()) & ALL_OFFSETS;
        0
    }

    fn byte(&mut self, bytes: impl IntoIterator<Item = usize>, offsets: Offsets) -> Offsets {
        bytes.into_iter().for_each(|byte| self.opening.0[byte] |= offsets);
        offsets << 1 & ALL_OFFSETS
    }

    /// Notes the bytes of a node that can start at `offsets`, and gives those where it can end.
    fn node(&mut self, node: &Node, offsets: Offsets) -> Offsets {
        if offsets == 0 {
            return 0;
        }
        match node {
            Node::Literal(text) => {
                text.iter().take(LEN).fold(offsets, |offsets, &byte| self.byte([byte.into()], offsets))
            }
            Node::Folded(text) if self.target == Target::Bytes => (text.iter().take(LEN))
                .fold(offsets, |offsets, &byte| self.byte([byte.into(), byte.to_ascii_uppercase().into()], offsets)),
            Node::Set(class) => {
                let ends = self.byte(NextSet::initials(class, self.target).indices(), offsets);
                if self.target == Target::Bytes || class.is_ascii() { ends } else { self.give_up(ends) }
            }
            Node::Anchor(_) | Node::Keep | Node::Ahead { .. } | Node::Behind { .. } => offsets,
            Node::Sequence(_) | Node::Group { .. } | Node::Atomic(_) => {
                node.children().iter().fold(offsets, |offsets, child| self.node(child, offsets))
            }
            Node::Either(nodes) => nodes.iter().fold(0, |ends, child| ends | self.node(child, offsets)),
            Node::Repeat { body, min, max, .. } => {
                // Going through nested repeats more than once would take exponential time.
                let rounds = if body.children().is_empty() { LEN as u32 } else { 1 }.min(*max);
                let (mut offsets, mut ends) = (offsets, 0);
                for round in 0..rounds {
                    ends |= if round >= *min { offsets } else { 0 };
                    offsets = self.node(body, offsets);
                }
                ends | if rounds == *max { offsets } else { self.give_up(offsets) }
            }
            _ => self.give_up(offsets),
        }
    }
}

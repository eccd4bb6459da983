//! Where a match may start. A forward search skips the other places without running the machine.

use crate::Target;
use crate::lookahead::Lookahead;
use crate::opening::Opening;
use crate::sets::{CharSet, FewBytes, NextSet};
use crate::tree::{Anchor, Node, UNBOUNDED};
use memchr::memmem::Finder;

/// A literal that every match holds.
struct Required {
    finder: Finder<'static>,
    /// How far into the match it can be.
    max_offset: Option<usize>,
}

pub struct Starts {
    target: Target,
    first: NextSet,
    few_first: Option<FewBytes>,
    opening: Option<Box<Opening>>,
    /// What every match starts at.
    anchor: Option<Anchor>,
    /// How far from the subject's end a match can start, if every match ends there.
    max_from_end: Option<usize>,
    required: Option<Box<Required>>,
    /// For a pattern such as `\w+@`. Once it has failed, a later start in the same run would only try less.
    leading_run: Option<Box<CharSet>>,
}

impl Starts {
    /// `is_context_free` says that nothing in the pattern depends on what its groups captured.
    pub fn of(root: &Node, target: Target, is_context_free: bool) -> Self {
        let first = Lookahead::of(root, target).before(NextSet::ALL).between_characters(target);
        let (few_first, mut parts) = (first.few_bytes(), Vec::new());
        list_parts(root, &mut parts);
        let anchor = match parts.first() {
            Some(Node::Anchor(anchor @ (Anchor::TextStart | Anchor::SearchStart | Anchor::LineStart))) => Some(*anchor),
            _ => None,
        };
        let is_fixed = matches!(anchor, Some(Anchor::TextStart | Anchor::SearchStart));
        let max_from_end = match parts.last() {
            Some(Node::Anchor(Anchor::TextEnd | Anchor::LastLineEnd)) => max_len(root, target).map(|len| len + 1),
            _ => None,
        };
        let run = match parts.first() {
            _ if !is_context_free => None,
            Some(Node::Repeat { body, max: UNBOUNDED, .. }) => body.as_class(target),
            Some(Node::Atomic(run)) => match &**run {
                Node::Repeat { body, max: UNBOUNDED, is_greedy: true, .. } => body.as_class(target),
                _ => None,
            },
            _ => None,
        };
        let required = if is_fixed { None } else { required(&parts, target) };
        let has_shortcut = anchor.is_some()
            || few_first.is_some()
            || required.as_ref().is_some_and(|literal| literal.max_offset.is_some());
        Self {
            target,
            first,
            few_first,
            opening: if has_shortcut { None } else { Opening::of(root, target) },
            anchor,
            max_from_end,
            required,
            leading_run: run.map(|class| Box::new(CharSet::new(&class, target))),
        }
    }

    /// The first possible start from `from` on. `literal_at` is where this search last found the required literal.
    #[inline]
    pub fn next(
        &self,
        text: &[u8],
        mut from: usize,
        search_start: usize,
        literal_at: &mut Option<usize>,
    ) -> Option<usize> {
        match self.anchor {
            Some(Anchor::TextStart) => return (from == 0).then_some(0),
            Some(Anchor::SearchStart) => return (from == search_start).then_some(from),
            _ => {}
        }
        if let Some(len) = self.max_from_end {
            from = from.max(text.len().saturating_sub(len));
        }
        loop {
            if let Some(required) = &self.required {
                let found = match *literal_at {
                    Some(found) if found >= from => found,
                    _ => *literal_at.insert(from + required.finder.find(text.get(from..)?)?),
                };
                from = required.max_offset.map_or(from, |offset| from.max(found.saturating_sub(offset)));
            }
            if self.anchor.is_some() && from > 0 {
                from += memchr::memchr(b'\n', text.get(from - 1..)?)?;
            }
            if from > text.len() {
                return None;
            }
            if let Some(opening) = &self.opening {
                from = opening.find(text, from);
            }
            if self.first.admits(text, from) {
                return Some(from);
            }
            from += 1;
            if self.anchor.is_none() && from < text.len() {
                from = self.find_first(text, from);
            }
        }
    }

    #[inline]
    fn find_first(&self, text: &[u8], mut from: usize) -> usize {
        if let Some(few) = self.few_first {
            return few.find(text, from);
        }
        while from < text.len() && !self.first.has(usize::from(text[from])) {
            from += 1;
        }
        from
    }

    /// Where to look for the next start, after a failure at `start`.
    #[inline]
    pub fn after_failure(&self, text: &[u8], start: usize) -> usize {
        self.leading_run.as_ref().map_or(start, |run| run.skip(text, start)).max(start + 1)
    }

    /// The last possible start up to `from`.
    pub fn previous(&self, text: &[u8], from: usize) -> Option<usize> {
        (0..=from).rfind(|&at| {
            self.first.admits(text, at) && text.get(at).is_none_or(|&byte| self.target.starts_character(byte))
        })
    }
}

/// The nodes that every match goes through, in order.
fn list_parts<'a>(node: &'a Node, parts: &mut Vec<&'a Node>) {
    match node {
        Node::Sequence(_) | Node::Group { .. } => node.children().iter().for_each(|child| list_parts(child, parts)),
        _ => parts.push(node),
    }
}

fn required(parts: &[&Node], target: Target) -> Option<Box<Required>> {
    let (mut offset, mut best) = (Some(0), None::<(&[u8], Option<usize>)>);
    // One that also tells where the match starts is worth more than a longer one.
    let worth = |(text, offset): (&[u8], Option<usize>)| text.len() * if offset.is_some() { 4 } else { 1 };
    for part in parts {
        if let Node::Literal(text) = part
            && best.is_none_or(|best| worth((text, offset)) > worth(best))
        {
            best = Some((text, offset));
        }
        offset = offset.and_then(|offset| offset.checked_add(max_len(part, target)?));
    }
    // The scan for the first byte already finds such a one.
    let (text, max_offset) = best.filter(|&(text, offset)| text.len() > 1 || offset != Some(0))?;
    Some(Box::new(Required { finder: Finder::new(text).into_owned(), max_offset }))
}

/// The most bytes that it can take, if that is known and small enough to be of use.
fn max_len(node: &Node, target: Target) -> Option<usize> {
    let mut lens = node.children().iter().map(|child| max_len(child, target));
    let len = match node {
        Node::Literal(text) => text.len(),
        Node::Folded(text) => text.len() * if target == Target::Utf8 { 3 } else { 1 },
        Node::Set(class) if target == Target::Utf8 => class.ranges().last().map_or(0, |range| range.end().len_utf8()),
        Node::Set(_) => 1,
        Node::Anchor(_) | Node::Keep | Node::Ahead { .. } | Node::Behind { .. } => 0,
        Node::Sequence(_) | Node::Group { .. } | Node::Atomic(_) => lens.sum::<Option<usize>>()?,
        Node::Either(_) | Node::Condition { .. } => lens.try_fold(0, |longest, len| Some(len?.max(longest)))?,
        Node::Repeat { max: UNBOUNDED, .. }
        | Node::Grapheme
        | Node::Absent(_)
        | Node::Backreference(_)
        | Node::Call(_) => return None,
        Node::Repeat { body, max, .. } => max_len(body, target)? * *max as usize,
    };
    (len <= usize::from(u16::MAX)).then_some(len)
}

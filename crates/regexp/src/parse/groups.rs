//! All that stands in parentheses.

use super::{Charset, Parsed, Parser};
use crate::tree::{Anchor, Node};

const UNCLOSED: &str = "end pattern with unmatched parenthesis";
const UNFINISHED: &str = "end pattern in group";
const BAD_CONDITION: &str = "invalid conditional pattern";
const MAX_GROUPS: usize = 32_767;

impl Parser<'_> {
    /// After an opening parenthesis.
    pub(super) fn group(&mut self) -> Parsed<Node> {
        let outer = self.scope;
        self.descend()?;
        let node = if self.eat(b"?") { self.extended_group()? } else { self.capture(None)? };
        self.scope = outer;
        Ok(node)
    }

    fn closed_alternatives(&mut self) -> Parsed<Vec<Node>> {
        let alternatives = self.alternatives()?;
        if self.eat(b")") { Ok(alternatives) } else { Err(UNCLOSED.into()) }
    }

    fn body(&mut self) -> Parsed<Node> {
        Ok(Node::either(self.closed_alternatives()?, self.target))
    }

    fn capture(&mut self, name: Option<&[u8]>) -> Parsed<Node> {
        self.has_unnamed |= name.is_none();
        if name.is_none() && !self.captures_unnamed {
            return self.body();
        }
        self.groups.widths.push(None);
        let number = self.groups.widths.len();
        if number > MAX_GROUPS {
            return Err("too many capture groups are specified".into());
        }
        if let Some(name) = name {
            match self.groups.names.iter_mut().find(|(known, _)| known == name) {
                Some((_, groups)) => groups.push(number),
                None => self.groups.names.push((name.to_vec(), vec![number])),
            }
        }
        let body = Box::new(self.body()?);
        self.groups.widths[number - 1] = self.width(&body);
        Ok(Node::Group { number, body })
    }

    fn extended_group(&mut self) -> Parsed<Node> {
        let before = self.rest;
        Ok(match self.next_letter().ok_or(UNFINISHED)? {
            ':' => self.body()?,
            kind @ ('=' | '!') => {
                let body = Box::new(self.body()?);
                self.refuse_behind(Node::Ahead { body, is_negated: kind == '!' })?
            }
            '>' => Node::Atomic(Box::new(self.body()?)),
            '~' => Node::Absent(Box::new(self.body()?)),
            '<' if self.rest.is_empty() => return Err(UNCLOSED.into()),
            '<' if self.eat(b"=") => self.behind(false)?,
            '<' if self.eat(b"!") => Node::Ahead { body: Box::new(self.behind(true)?), is_negated: true },
            '<' | '\'' => {
                self.rest = before;
                let name = self.delimited()?;
                if matches!(name, [b'0'..=b'9' | b'-', ..]) {
                    return Err(format!("invalid group name <{}>", String::from_utf8_lossy(name)));
                }
                self.capture(Some(name))?
            }
            '(' => self.condition()?,
            'i' | 'm' | 'x' | 'a' | 'd' | 'u' | '-' => {
                self.rest = before;
                self.option_group()?
            }
            _ => return Err("undefined group option".into()),
        })
    }

    fn option_group(&mut self) -> Parsed<Node> {
        let mut is_on = true;
        loop {
            match self.next_letter().ok_or(UNFINISHED)? {
                '-' => is_on = false,
                'i' => self.scope.options.ignores_case = is_on,
                'm' => self.scope.options.dot_matches_newline = is_on,
                'x' => self.scope.options.is_extended = is_on,
                'a' if is_on => self.scope.charset = Charset::Ascii,
                'd' if is_on => self.scope.charset = Charset::Default,
                'u' if is_on => self.scope.charset = Charset::Unicode,
                ':' => return self.body(),
                // The options hold for the rest of the outer group, whose later alternatives become this one's.
                ')' => return Ok(Node::either(self.alternatives()?, self.target)),
                _ => return Err("undefined group option".into()),
            }
        }
    }

    fn condition(&mut self) -> Parsed<Node> {
        let groups = match self.rest {
            [b'0'..=b'9', ..] => {
                let number = self.number(10, usize::MAX).unwrap_or_default();
                vec![self.numbered_group(number as usize)?]
            }
            [b'<' | b'\'', ..] => self.referenced_groups()?.0,
            _ => return Err(BAD_CONDITION.into()),
        };
        if !self.eat(b")") {
            return Err("undefined group option".into());
        }
        let mut branches = self.closed_alternatives()?;
        if branches.len() == 1 {
            branches.push(Node::EMPTY);
        }
        Ok(Node::Condition { groups, branches: branches.try_into().map_err(|_| BAD_CONDITION)? })
    }

    fn refuse_behind(&self, node: Node) -> Parsed<Node> {
        if self.scope.is_behind { Err("invalid pattern in look-behind".into()) } else { Ok(node) }
    }

    /// Each alternative may have a width of its own.
    fn behind(&mut self, is_negated: bool) -> Parsed<Node> {
        self.scope.is_behind = true;
        let mut alternatives = self.closed_alternatives()?;
        if let [Node::Either(inner)] = &mut alternatives[..] {
            alternatives = std::mem::take(inner);
        }
        let is_refused = |node: &Node| match node {
            Node::Group { .. } => is_negated,
            Node::Anchor(anchor) => matches!(anchor, Anchor::TextEnd | Anchor::LastLineEnd),
            _ => false,
        };
        let behind = |body: Node| match self.width(&body) {
            Some(width) if !body.any(&is_refused) => Ok(Node::Behind { width, body: Box::new(body) }),
            _ => Err("invalid pattern in look-behind".to_owned()),
        };
        Ok(Node::either(alternatives.into_iter().map(behind).collect::<Parsed<_>>()?, self.target))
    }

    /// How many characters it takes, if that never varies.
    fn width(&self, node: &Node) -> Option<u32> {
        let mut widths = node.children().iter().map(|child| self.width(child));
        match node {
            Node::Literal(text) => Some(text.iter().filter(|&&byte| self.target.starts_character(byte)).count() as u32),
            Node::Set(_) => Some(1),
            Node::Anchor(_) | Node::Keep | Node::Ahead { .. } | Node::Behind { .. } => Some(0),
            Node::Sequence(_) | Node::Group { .. } => widths.try_fold(0, |sum, width| width?.checked_add(sum)),
            Node::Either(_) => widths.next()?.filter(|&first| widths.all(|width| width == Some(first))),
            Node::Repeat { min, max, body, .. } if min == max => self.width(body)?.checked_mul(*min),
            // The pass that follows will know.
            Node::Call(group) => self.earlier.map_or(Some(0), |earlier| *earlier.widths.get(group.checked_sub(1)?)?),
            _ => None,
        }
    }
}

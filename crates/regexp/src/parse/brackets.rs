//! Character classes: brackets, and escapes such as `\w` and `\p{Greek}`.

use super::{Charset, Parsed, Parser};
use crate::Target;
use crate::tree::Node;
use crate::unicode::{self, Class};
use regex_syntax::hir::ClassUnicodeRange;

/// The members of a class. The parts that case folding treats apart are kept only where case is ignored.
#[derive(Default)]
struct Members {
    all: Vec<ClassUnicodeRange>,
    /// All but those that a class confined to ASCII brought.
    crossing: Vec<ClassUnicodeRange>,
    /// Those that were written out, singly or as ranges.
    listed: Vec<ClassUnicodeRange>,
}

impl Members {
    fn add(&mut self, other: Members) {
        self.all.extend(other.all);
        self.crossing.extend(other.crossing);
        self.listed.extend(other.listed);
    }

    fn intersect(self, other: Members) -> Members {
        let common = |ours, theirs: &[ClassUnicodeRange]| {
            let mut class = Class::new(ours);
            class.intersect(&Class::new(theirs.iter().copied()));
            class.ranges().to_vec()
        };
        let listed = common(self.listed, &other.all);
        Members { all: common(self.all, &other.all), crossing: common(self.crossing, &other.crossing), listed }
    }

    fn negated(self) -> Members {
        let others = |ranges| negated_if(true, Class::new(ranges)).ranges().to_vec();
        Members { all: others(self.all), crossing: others(self.crossing), listed: Vec::new() }
    }
}

fn negated_if(is_negated: bool, mut class: Class) -> Class {
    if is_negated {
        class.negate();
    }
    class
}

/// A class that has a name.
struct Named {
    class: Class,
    is_negated: bool,
    is_ascii: bool,
}

enum Item {
    Letter(char),
    Class(Members),
}

impl Parser<'_> {
    /// After a backslash: `\w`, `\p{Greek}` and their kin.
    pub(super) fn class_escape_node(&mut self) -> Parsed<Option<Node>> {
        let is_property = matches!(self.rest, [b'p' | b'P', ..]);
        Ok(self.class_escape()?.map(|Named { mut class, is_negated, .. }| {
            if is_property && self.scope.options.ignores_case {
                class = unicode::with_other_cases(&class, &class, self.target);
            }
            Node::Set(negated_if(is_negated, class))
        }))
    }

    fn class_escape(&mut self) -> Parsed<Option<Named>> {
        let is_ascii = self.scope.charset != Charset::Unicode || self.target == Target::Bytes;
        let Some(&letter) = self.rest.first() else { return Ok(None) };
        let is_negated = letter.is_ascii_uppercase();
        let (name, is_ascii) = match letter.to_ascii_lowercase() {
            b'd' => ("digit", is_ascii),
            b's' => ("space", is_ascii),
            b'w' => ("word", is_ascii),
            b'h' => ("xdigit", true),
            b'p' if self.eat(&[letter, b'{']) => {
                let is_negated = is_negated != self.eat(b"^");
                let len = self.rest.iter().take_while(|byte| !b"(){}|".contains(byte)).count();
                let name = String::from_utf8_lossy(self.rest.split_off(..len).unwrap_or_default());
                let class = unicode::property(&name, self.target).filter(|_| self.eat(b"}"));
                let class = class.ok_or_else(|| format!("invalid character property name {{{name}}}"))?;
                return Ok(Some(Named { class, is_negated, is_ascii: false }));
            }
            _ => return Ok(None),
        };
        self.next_letter();
        Ok(unicode::posix_class(name, is_ascii).map(|class| Named { class, is_negated, is_ascii }))
    }

    /// After an opening bracket.
    pub(super) fn bracket_node(&mut self) -> Parsed<Node> {
        let (Members { all, crossing, listed }, is_negated) = self.bracket()?;
        let (class, target) = (Class::new(all), self.target);
        if !self.scope.options.ignores_case {
            return Ok(Node::Set(negated_if(is_negated, class)));
        }
        let class = unicode::with_other_cases(&class, &Class::new(crossing), target);
        let mut alternatives = vec![Node::Set(negated_if(is_negated, class))];
        if !is_negated && !self.scope.is_behind {
            alternatives.extend(unicode::expansions(&Class::new(listed), target).map(|text| Node::Folded(text.into())));
        }
        Ok(Node::either(alternatives, target))
    }

    /// Also tells whether the bracket is negated.
    fn bracket(&mut self) -> Parsed<(Members, bool)> {
        self.descend()?;
        let is_negated = self.eat(b"^");
        if self.rest.starts_with(b"]") && !self.rest[1..].contains(&b']') {
            return Err("empty char-class".into());
        }
        let mut members = self.bracket_items(true)?;
        while self.eat(b"&&") {
            members = members.intersect(self.bracket_items(false)?);
        }
        self.next_letter();
        self.scope.room += 1;
        Ok((members, is_negated))
    }

    /// Reads up to `&&` or the closing bracket. A bracket that comes first of all is a member.
    fn bracket_items(&mut self, mut is_first: bool) -> Parsed<Members> {
        let is_end = |rest: &[u8]| matches!(rest, [b']', ..] | [b'&', b'&', ..]);
        let mut members = Members::default();
        while !is_end(self.rest) || (is_first && self.rest[0] == b']') {
            is_first = false;
            let is_nested = self.rest.starts_with(b"[") && !self.rest.starts_with(b"[:");
            let item = self.bracket_item()?;
            let is_range = self.rest.strip_prefix(b"-").is_some_and(|rest| !is_end(rest) && !rest.is_empty());
            let low = match item {
                Item::Letter(low) => low,
                Item::Class(_) if is_range && !is_nested => {
                    return Err("unmatched range specifier in char-class".into());
                }
                Item::Class(more) => {
                    members.add(more);
                    continue;
                }
            };
            let high = if is_range && self.eat(b"-") { self.range_end(&mut members)? } else { low };
            if low > high {
                return Err("empty range in char class".into());
            }
            let range = ClassUnicodeRange::new(low, high);
            members.all.push(range);
            if self.scope.options.ignores_case {
                members.crossing.push(range);
                members.listed.push(range);
            }
        }
        Ok(members)
    }

    /// A bracket nested after the hyphen joins `members`, and leaves the range open.
    fn range_end(&mut self, members: &mut Members) -> Parsed<char> {
        loop {
            let is_nested = self.rest.starts_with(b"[") && !self.rest.starts_with(b"[:");
            match self.bracket_item()? {
                Item::Letter(high) => return Ok(high),
                Item::Class(more) if is_nested && !self.rest.starts_with(b"]") => members.add(more),
                Item::Class(_) => return Err("char-class value at end of range".into()),
            }
        }
    }

    fn bracket_item(&mut self) -> Parsed<Item> {
        let Named { class, is_negated, is_ascii } = match self.next_letter().ok_or("premature end of char-class")? {
            '[' if let Some(named) = self.posix_bracket()? => named,
            '[' => {
                let (members, is_negated) = self.bracket()?;
                return Ok(Item::Class(if is_negated { members.negated() } else { members }));
            }
            '\\' if let Some(named) = self.class_escape()? => named,
            '\\' => return self.escaped_letter().map(Item::Letter),
            letter => return Ok(Item::Letter(letter)),
        };
        let all = negated_if(is_negated, class).ranges().to_vec();
        let crossing = if self.scope.options.ignores_case && !is_ascii { all.clone() } else { Vec::new() };
        Ok(Item::Class(Members { all, crossing, listed: Vec::new() }))
    }

    /// After an opening bracket: `:alpha:]`.
    fn posix_bracket(&mut self) -> Parsed<Option<Named>> {
        let Some(rest) = self.rest.strip_prefix(b":") else { return Ok(None) };
        let (is_negated, rest) = rest.strip_prefix(b"^").map_or((false, rest), |rest| (true, rest));
        let (name, rest) = rest.split_at(rest.iter().take_while(|byte| !b":]".contains(byte)).count());
        let Some(rest) = rest.strip_prefix(b":]") else { return Ok(None) };
        let is_ascii = self.scope.charset == Charset::Ascii || self.target == Target::Bytes;
        let class =
            unicode::posix_class(&String::from_utf8_lossy(name), is_ascii).ok_or("invalid POSIX bracket type")?;
        self.rest = rest;
        Ok(Some(Named { class, is_negated, is_ascii }))
    }
}

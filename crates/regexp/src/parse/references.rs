//! Backreferences and calls.

use super::{Parsed, Parser};
use crate::Names;
use crate::tree::{Backreference, Node};

pub const NUMBER_AMONG_NAMES: &str = "numbered backref/call is not allowed. (use name)";
pub const NO_SUCH_GROUP: &str = "invalid backref number/name";

fn signed_number(text: &[u8]) -> Option<i32> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn groups_named<'a>(names: &'a Names, name: &[u8]) -> Parsed<&'a [usize]> {
    let found = names.iter().find(|(known, _)| known == name);
    found
        .map(|(_, groups)| &groups[..])
        .ok_or_else(|| format!("undefined name <{}> reference", String::from_utf8_lossy(name)))
}

impl<'a> Parser<'a> {
    /// After a backslash.
    pub(super) fn reference(&mut self) -> Parsed<Option<Node>> {
        let before = self.rest;
        let (groups, level) = match *self.rest {
            [b'g', b'<' | b'\'', ..] => {
                self.next_letter();
                return self.call().map(Some);
            }
            [b'k', b'<' | b'\'', ..] => {
                self.next_letter();
                self.referenced_groups()?
            }
            [b'1'..=b'9', ..] => {
                let number = self.number(10, usize::MAX).unwrap_or_default() as usize;
                // Such a number is a character's code in octal.
                if number > 9.max(self.groups.widths.len()) {
                    self.rest = before;
                    return Ok(None);
                }
                (vec![self.numbered_group(number)?], None)
            }
            _ => return Ok(None),
        };
        Ok(Some(Node::Backreference(Backreference { groups, ignores_case: self.scope.options.ignores_case, level })))
    }

    /// A name in angle brackets or quotes.
    pub(super) fn delimited(&mut self) -> Parsed<&'a [u8]> {
        let closing = if self.next_letter() == Some('<') { b'>' } else { b'\'' };
        let len = self
            .rest
            .iter()
            .enumerate()
            .take_while(|&(at, &byte)| byte != closing && (at == 0 || byte != b')'))
            .count();
        match self.rest.split_at(len) {
            ([], _) => Err("group name is empty".into()),
            (name, [last, rest @ ..]) if *last == closing => {
                self.rest = rest;
                Ok(name)
            }
            _ => Err(format!("invalid group name <{}>", String::from_utf8_lossy(self.rest))),
        }
    }

    /// Whether the group exists is known only at the pattern's end.
    pub(super) fn numbered_group(&mut self, number: usize) -> Parsed<usize> {
        self.highest_reference = self.highest_reference.max(Some(number));
        if number == 0 { Err(NO_SUCH_GROUP.into()) } else { Ok(number) }
    }

    /// `-1` is the group that was opened last, and `+1` the next.
    fn absolute_number(&self, name: &[u8]) -> Option<usize> {
        let (number, opened) = (signed_number(name)? as isize, self.groups.widths.len());
        Some(match name[0] {
            b'-' => (opened + 1).saturating_add_signed(number),
            b'+' => opened.saturating_add_signed(number),
            _ => number as usize,
        })
    }

    /// The groups of `\k<name>`, and the level of `\k<name+1>`.
    pub(super) fn referenced_groups(&mut self) -> Parsed<(Vec<usize>, Option<i32>)> {
        let whole = self.delimited()?;
        let invalid = || format!("invalid group name <{}>", String::from_utf8_lossy(whole));
        let (name, level) = whole.split_at(1 + whole[1..].iter().take_while(|byte| !b"+-".contains(byte)).count());
        let level = if level.is_empty() { None } else { Some(signed_number(level).ok_or_else(invalid)?) };
        let groups = match name {
            [b'0'..=b'9' | b'-', ..] => {
                let number =
                    self.absolute_number(name).filter(|_| signed_number(name) != Some(0)).ok_or_else(invalid)?;
                vec![self.numbered_group(number)?]
            }
            _ => groups_named(&self.groups.names, name)?.to_vec(),
        };
        Ok((groups, level))
    }

    fn call(&mut self) -> Parsed<Node> {
        let name = self.delimited()?;
        self.has_calls = true;
        let Some(earlier) = self.earlier else { return Ok(Node::Call(0)) };
        let shown = String::from_utf8_lossy(name);
        match self.absolute_number(name) {
            Some(0) if name == b"0" => Ok(Node::Call(0)),
            Some(0) => Err(NO_SUCH_GROUP.into()),
            Some(_) if !self.captures_unnamed => Err(NUMBER_AMONG_NAMES.into()),
            Some(number) if number > earlier.widths.len() => Err(format!("undefined group <{shown}> reference")),
            Some(number) => Ok(Node::Call(number)),
            None => match groups_named(&earlier.names, name)? {
                &[number] => Ok(Node::Call(number)),
                _ => Err(format!("multiplex definition name <{shown}> call")),
            },
        }
    }
}

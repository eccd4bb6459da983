//! Array and Hash literals.

use super::emit::Arg;
use super::{CHUNK, Dest, Generator};
use crate::{Op, Reg, sym};
use ruby_prism::{AssocSplatNode, Node, NodeList, SplatNode};

impl<'pr> Generator<'pr> {
    pub(super) fn array(&mut self, elements: &[Node<'pr>], dest: Dest) {
        let (head, mut rest) = elements.split_at(plain_run(elements));
        if rest.is_empty() && dest == Dest::Ignore {
            return self.sequence(head, dest);
        }
        let array = if rest.is_empty() { self.target(dest) } else { self.scratch(dest) };
        self.with_values(head, |first, count| Op::NewArray { dst: array, first, count });
        while let Some(element) = rest.first() {
            let run = plain_run(rest);
            self.releasing(|this| {
                match_node!(element, {
                    as_splat_node(splat) => {
                        let src = this.temp_with(|this, dest| this.splatted(&splat, dest));
                        this.emit(Op::ArrayPushSplat { array, src });
                    },
                    as_keyword_hash_node(_) => {
                        let keywords = this.in_temp(element);
                        this.primitive("push_keywords", &[Arg::Reg(array), Arg::Reg(keywords)], Dest::Ignore);
                    },
                    _ => this.with_values(&rest[..run], |first, count| Op::ArrayPush { array, first, count }),
                })
            });
            rest = &rest[run.max(1)..];
        }
        self.finish(array, dest);
    }

    /// Emits an instruction that takes the nodes' values in consecutive registers.
    fn with_values(&mut self, nodes: &[Node<'pr>], op: impl FnOnce(Reg, u16) -> Op) {
        self.releasing(|this| {
            let first = this.consecutive(nodes);
            this.emit(op(first, nodes.len() as u16));
        });
    }

    /// Evaluates nodes into consecutive registers for immediate use, and gives the first.
    pub(super) fn consecutive(&mut self, nodes: &[Node<'pr>]) -> Reg {
        match nodes {
            [] => 0,
            [only] => self.operand(only),
            _ => {
                let first = self.next_temp();
                for node in nodes {
                    self.in_temp(node);
                }
                first
            }
        }
    }

    /// The operand of `*value`, or of a bare `*`.
    pub(super) fn splatted(&mut self, splat: &SplatNode<'pr>, dest: Dest) {
        match splat.expression() {
            Some(value) => self.compile(&value, dest),
            None => self.read_named(sym!("*"), dest),
        }
    }

    /// The operand of `**value`, or of a bare `**`.
    pub(super) fn double_splatted(&mut self, splat: &AssocSplatNode<'pr>, dest: Dest) {
        match splat.value() {
            Some(value) => self.compile(&value, dest),
            None => self.read_named(sym!("**"), dest),
        }
    }

    pub(super) fn hash(&mut self, elements: &NodeList<'pr>, dest: Dest) {
        let elements: Vec<_> = elements.iter().collect();
        let (head, mut rest) = elements.split_at(pair_run(&elements));
        if rest.is_empty() {
            return self.pairs(head, dest);
        }
        let hash = self.scratch(dest);
        self.pairs(head, Dest::Into(hash));
        let more = self.temp();
        while let Some(element) = rest.first() {
            let run = pair_run(rest);
            match element.as_assoc_splat_node() {
                Some(splat) => self.double_splatted(&splat, Dest::Into(more)),
                None => self.pairs(&rest[..run], Dest::Into(more)),
            }
            self.primitive("splat_into_hash", &[Arg::Reg(hash), Arg::Reg(more)], Dest::Ignore);
            rest = &rest[run.max(1)..];
        }
        self.finish(hash, dest);
    }

    fn pairs(&mut self, pairs: &[Node<'pr>], dest: Dest) {
        self.releasing(|this| {
            let first = if pairs.is_empty() { 0 } else { this.next_temp() };
            for pair in pairs.iter().filter_map(Node::as_assoc_node) {
                this.frozen_if_string(&pair.key());
                this.in_temp(&pair.value());
            }
            this.produce(dest, |dst| Op::NewHash { dst, first, pairs: pairs.len() as u16 });
        });
    }

    /// Evaluates into a temporary a value that is only looked at, so a string literal needs no copy.
    pub(super) fn frozen_if_string(&mut self, node: &Node<'pr>) -> Reg {
        match node.as_string_node() {
            Some(string) => self.temp_with(|this, dest| this.string_node(&string, true, dest)),
            None => self.in_temp(node),
        }
    }
}

/// How many leading elements stand for exactly one value each, up to a chunk.
pub(super) fn plain_run(elements: &[Node]) -> usize {
    let is_plain = |node: &&Node| {
        !matches!(node, Node::SplatNode { .. } | Node::KeywordHashNode { .. } | Node::ForwardingArgumentsNode { .. })
    };
    elements.iter().take(CHUNK).take_while(is_plain).count()
}

fn pair_run(elements: &[Node]) -> usize {
    elements.iter().take(CHUNK).take_while(|node| matches!(node, Node::AssocNode { .. })).count()
}

//! Puts a call's arguments in registers, and describes them in its site.

use super::collections::plain_run;
use super::expression::is_inert;
use super::{CHUNK, Dest, Generator};
use crate::code::{BlockArg, CallSite};
use crate::{Op, Reg, Sym, sym};
use ruby_prism::{ArgumentsNode, KeywordHashNode, Node};

pub(super) fn listed<'pr>(arguments: Option<ArgumentsNode<'pr>>) -> Vec<Node<'pr>> {
    arguments.map_or_else(Vec::new, |arguments| arguments.arguments().iter().collect())
}

impl<'pr> Generator<'pr> {
    /// Gives the first register.
    pub(super) fn arguments(&mut self, nodes: &[Node<'pr>], block: Option<Node<'pr>>, site: &mut CallSite) -> Reg {
        let passed = block.as_ref().and_then(Node::as_block_argument_node);
        let mut first = self.next_temp();
        if passed.is_none() && plain_run(nodes) == nodes.len() {
            first = self.consecutive(nodes);
            site.positional = nodes.len() as u16;
        } else if let [leading @ .., Node::ForwardingArgumentsNode { .. }] = nodes {
            self.forward_all(leading, site);
        } else {
            let keywords = nodes.last().and_then(Node::as_keyword_hash_node);
            // A splat is spread only when the call is made, so it is copied if later code might change it.
            let block_runs_code =
                passed.as_ref().and_then(|pass| pass.expression()).is_some_and(|value| !is_inert(&value));
            let copies = block_runs_code || keywords.as_ref().is_some_and(runs_code);
            self.positionals(&nodes[..nodes.len() - usize::from(keywords.is_some())], copies, site);
            if let Some(keywords) = keywords {
                self.keywords(&keywords, block_runs_code, site);
            }
        }
        if let Some(passed) = passed {
            self.pass_block(passed.expression(), site);
        } else if let Some(block) = block.as_ref().and_then(Node::as_block_node) {
            site.block = BlockArg::Literal(self.block(&block));
        }
        first
    }

    pub(super) fn positionals(&mut self, nodes: &[Node<'pr>], copies_splat: bool, site: &mut CallSite) {
        let (plain, rest) = nodes.split_at(plain_run(nodes));
        for node in plain {
            self.in_temp(node);
        }
        site.splat = !rest.is_empty();
        site.positional = plain.len() as u16 + u16::from(site.splat);
        if site.splat {
            self.temp_with(|this, dest| match rest[0].as_splat_node() {
                Some(splat) if rest.len() == 1 && !copies_splat => this.splatted(&splat, dest),
                _ => this.array(rest, dest),
            });
        }
    }

    fn forward_all(&mut self, leading: &[Node<'pr>], site: &mut CallSite) {
        self.positionals(leading, true, site);
        if site.splat {
            let array = self.next_temp() - 1;
            let src = self.releasing(|this| this.temp_with(|this, dest| this.read_named(sym!("*"), dest)));
            self.emit(Op::ArrayPushSplat { array, src });
        } else {
            self.temp_with(|this, dest| this.read_named(sym!("*"), dest));
            site.positional += 1;
        }
        self.temp_with(|this, dest| this.read_named(sym!("**"), dest));
        (site.splat, site.keyword_splat) = (true, true);
        self.pass_block(None, site);
    }

    fn keywords(&mut self, node: &KeywordHashNode<'pr>, copies_splat: bool, site: &mut CallSite) {
        let elements: Vec<_> = node.elements().iter().collect();
        let splat = elements.first().and_then(Node::as_assoc_splat_node);
        let pairs = &elements[usize::from(splat.is_some())..];
        let is_at_risk = splat.is_some() && (copies_splat || !pairs.is_empty() && runs_code(node));
        let Some(names) = self.keyword_names(pairs).filter(|_| !is_at_risk) else {
            self.temp_with(|this, dest| this.hash(&node.elements(), dest));
            site.keyword_splat = true;
            return;
        };
        if let Some(splat) = splat {
            self.temp_with(|this, dest| this.double_splatted(&splat, dest));
            site.keyword_splat = true;
        }
        for pair in pairs.iter().filter_map(Node::as_assoc_node) {
            self.in_temp(&pair.value());
        }
        site.keywords = names.into();
    }

    /// The keys, if they are few, distinct, and all literal symbols.
    fn keyword_names(&self, pairs: &[Node<'pr>]) -> Option<Vec<Sym>> {
        let mut names = Vec::new();
        for pair in pairs {
            let name = self.symbol_name(&pair.as_assoc_node()?.key().as_symbol_node()?);
            if names.len() == CHUNK || names.contains(&name) {
                return None;
            }
            names.push(name);
        }
        Some(names)
    }

    /// `&value`, or a bare `&`.
    fn pass_block(&mut self, value: Option<Node<'pr>>, site: &mut CallSite) {
        site.block = BlockArg::Register;
        let dst = self.temp();
        let name = match &value {
            None => sym!("&"),
            Some(value) => match value.as_local_variable_read_node() {
                Some(read) => self.sym(&read.name()),
                None => return self.compile(value, Dest::Into(dst)),
            },
        };
        match self.local(name) {
            local if local.is_block_param => {
                self.emit(Op::PassBlockParam { dst, depth: local.depth, index: local.index })
            }
            local => self.read_local(local, Dest::Into(dst)),
        }
    }
}

fn runs_code(keywords: &KeywordHashNode) -> bool {
    keywords.elements().iter().any(|element| {
        match_node!(element, {
            as_assoc_node(pair) => !is_inert(&pair.key()) || !is_inert(&pair.value()),
            as_assoc_splat_node(splat) => splat.value().is_some_and(|value| !is_inert(&value)),
            _ => true,
        })
    })
}

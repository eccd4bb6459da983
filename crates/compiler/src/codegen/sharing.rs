//! The `shareable_constant_value` comment, which makes or requires the values of constants to be shareable.

use super::emit::Arg;
use super::{Dest, Generator};
use crate::{Op, Reg, Sym, sym};
use ruby_prism::{Node, ShareableConstantNode};

#[derive(Clone, Copy)]
pub(super) struct Sharing {
    /// `:literal`, `:everything` or `:copy`.
    mode: Sym,
    /// The constant as it was written.
    target: Sym,
}

impl<'pr> Generator<'pr> {
    pub(super) fn shareable_assignment(&mut self, node: &ShareableConstantNode<'pr>, dest: Dest) {
        let mode = match (node.is_literal(), node.is_experimental_copy()) {
            (true, _) => sym!("literal"),
            (_, true) => sym!("copy"),
            _ => sym!("everything"),
        };
        let text = node.location();
        let target = text.as_slice().split(|byte| b" =|&".contains(byte)).next().unwrap_or_default();
        let is_computed = target.first().is_some_and(|first| first.is_ascii_lowercase() || b"(@$_".contains(first));
        let name = target.rsplit(|&byte| byte == b':').next().unwrap_or_default();
        let target = &if is_computed { [b"...::", name].concat() } else { target.to_vec() };
        self.sharing = Some(Sharing { mode, target: self.source.intern(target, self.source.encoding) });
        self.compile(&node.write(), dest);
        self.sharing = None;
    }

    /// Under `literal`, what is written out is frozen, and all else must be shareable already.
    pub(super) fn shared_value(&mut self, node: &Node<'pr>, sharing: Sharing) -> Reg {
        let is_literal_mode = sharing.mode == sym!("literal");
        let (value, is_written_out) = match parts_of(node).filter(|_| is_literal_mode) {
            Some(parts) => (self.shared_container(&parts, node.as_hash_node().is_some(), sharing), true),
            None => (self.in_temp(node), matches!(node, Node::StringNode { .. } | Node::InterpolatedStringNode { .. })),
        };
        let mode = if is_literal_mode && is_written_out { sym!("everything") } else { sharing.mode };
        self.share(value, Sharing { mode, ..sharing });
        value
    }

    pub(super) fn share(&mut self, value: Reg, Sharing { mode, target }: Sharing) {
        self.primitive("share_constant", &[Arg::Reg(value), Arg::Sym(mode), Arg::Sym(target)], Dest::Into(value));
    }

    fn shared_container(&mut self, parts: &[Node<'pr>], is_hash: bool, sharing: Sharing) -> Reg {
        let array = self.temp();
        self.emit(Op::NewArray { dst: array, first: 0, count: 0 });
        for part in parts {
            self.releasing(|this| {
                let first = this.shared_value(part, sharing);
                this.emit(Op::ArrayPush { array, first, count: 1 });
            });
        }
        if is_hash {
            self.primitive("hash_of_alternating", &[Arg::Reg(array)], Dest::Into(array));
        }
        array
    }
}

/// The elements of an Array literal, or the keys and values of a Hash literal, unless it has a splat.
fn parts_of<'pr>(node: &Node<'pr>) -> Option<Vec<Node<'pr>>> {
    if let Some(array) = node.as_array_node() {
        return (!array.is_contains_splat()).then(|| array.elements().iter().collect());
    }
    let pairs: Option<Vec<_>> = node.as_hash_node()?.elements().iter().map(|pair| pair.as_assoc_node()).collect();
    Some(pairs?.iter().flat_map(|pair| [pair.key(), pair.value()]).collect())
}

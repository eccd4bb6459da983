//! Which of Prism's nodes an instruction came from, so that an error can be pointed at within its line.
#![allow(unsafe_code)]

use ruby_prism::Node;

/// The id of a node that error_highlight can point at.
pub(crate) fn id_of(node: &Node) -> Option<u32> {
    macro_rules! of_kinds {
        ($($kind:ident)*) => {
            match node {
                // SAFETY: a `Node` borrows the tree that it points into. The crate has no accessor for the id.
                $(Node::$kind { pointer, .. } => Some(unsafe { (**pointer).base.node_id }),)*
                _ => None,
            }
        };
    }
    of_kinds!(CallNode CallOperatorWriteNode IndexOperatorWriteNode LocalVariableOperatorWriteNode ConstantReadNode
        ConstantPathNode ConstantPathOperatorWriteNode DefNode LambdaNode BlockNode)
}

/// Pairs of a place and a node's id, each as its distance from the one before. Place 0 is the code's own node, and
/// place `n + 1` is instruction `n`.
#[derive(Debug, Default)]
pub struct NodeIds(Box<[u8]>);

impl NodeIds {
    pub(crate) fn new(pairs: &[(usize, u32)]) -> Self {
        let previous = std::iter::once(&(0, 0)).chain(pairs);
        let steps =
            pairs.iter().zip(previous).map(|(now, before)| (now.0 - before.0, now.1.wrapping_sub(before.1) as i32));
        Self(postcard::to_allocvec(&steps.collect::<Vec<_>>()).unwrap_or_default().into())
    }

    /// Takes an instruction's index, or `None` for code that has not begun.
    pub fn at(&self, instruction: Option<usize>) -> Option<u32> {
        let steps: Vec<(usize, i32)> = postcard::from_bytes(&self.0).ok()?;
        let mut pairs = steps.into_iter().scan((0, 0u32), |pair, step| {
            *pair = (pair.0 + step.0, pair.1.wrapping_add_signed(step.1));
            Some(*pair)
        });
        pairs.find(|pair| pair.0 == instruction.map_or(0, |index| index + 1)).map(|pair| pair.1)
    }
}

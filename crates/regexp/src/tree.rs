//! A parsed pattern.

use crate::unicode::{self, Class};
use crate::{Names, Target};

pub const UNBOUNDED: u32 = u32::MAX;
/// Fewer alternatives than this are tried quickly enough one by one.
const MANY_ALTERNATIVES: usize = 6;
/// How often alternatives are split by their next letter, at most. Each time nests the tree deeper.
const MAX_SPLITS: usize = 8;

pub struct Tree {
    pub root: Node,
    pub names: Names,
    pub group_count: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    TextStart,
    TextEnd,
    /// `\Z`
    LastLineEnd,
    LineStart,
    LineEnd,
    /// `\G`
    SearchStart,
    WordBoundary {
        is_negated: bool,
        is_ascii: bool,
    },
}

#[derive(Clone)]
pub struct Backreference {
    /// Several groups may share a name.
    pub groups: Vec<usize>,
    pub ignores_case: bool,
    /// For `\k<name+1>`: how many calls deeper the group was captured.
    pub level: Option<i32>,
}

pub enum Node {
    /// Never empty.
    Literal(Vec<u8>),
    /// Matches whatever has this as its case folding.
    Folded(Vec<u8>),
    Set(Class),
    Grapheme,
    Anchor(Anchor),
    /// `\K`
    Keep,
    Sequence(Vec<Node>),
    Either(Vec<Node>),
    Repeat {
        body: Box<Node>,
        min: u32,
        max: u32,
        is_greedy: bool,
    },
    Group {
        number: usize,
        body: Box<Node>,
    },
    Atomic(Box<Node>),
    /// A negative look-behind is one of these around a `Behind`.
    Ahead {
        body: Box<Node>,
        is_negated: bool,
    },
    /// Matches the body from this many characters back, which is its width.
    Behind {
        width: u32,
        body: Box<Node>,
    },
    /// `(?~...)`
    Absent(Box<Node>),
    Backreference(Backreference),
    Call(usize),
    /// The first branch if one of the groups has been captured, else the second.
    Condition {
        groups: Vec<usize>,
        branches: Box<[Node; 2]>,
    },
}

impl Node {
    pub const EMPTY: Node = Node::Sequence(Vec::new());

    pub fn children(&self) -> &[Node] {
        match self {
            Node::Sequence(nodes) | Node::Either(nodes) => nodes,
            Node::Repeat { body, .. }
            | Node::Group { body, .. }
            | Node::Atomic(body)
            | Node::Ahead { body, .. }
            | Node::Behind { body, .. }
            | Node::Absent(body) => std::slice::from_ref(body),
            Node::Condition { branches, .. } => &branches[..],
            _ => &[],
        }
    }

    pub fn any(&self, test: &impl Fn(&Node) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }

    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Node)) {
        visitor(self);
        self.children().iter().for_each(|child| child.visit(visitor));
    }

    /// Whether matching it may set a group, or the start of the match.
    pub fn captures(&self) -> bool {
        self.any(&|node| matches!(node, Node::Group { .. } | Node::Keep | Node::Call(_)))
    }

    /// The characters that it matches, if it always takes exactly one.
    pub fn as_class(&self, target: Target) -> Option<Class> {
        let only_letter = |text: &[u8]| target.decode(text).filter(|&(_, len)| len == text.len());
        match self {
            Node::Set(class) => Some(class.clone()),
            Node::Literal(text) => only_letter(text).map(|(letter, _)| unicode::class_of([(letter, letter)])),
            Node::Folded(text) => only_letter(text).map(|(letter, _)| unicode::cases_of(letter, target)),
            _ => None,
        }
    }

    pub fn sequence(nodes: impl IntoIterator<Item = Node>) -> Node {
        let mut joined = Vec::new();
        let mut add = |node| match (joined.last_mut(), node) {
            (Some(Node::Literal(text)), Node::Literal(more)) | (Some(Node::Folded(text)), Node::Folded(more)) => {
                text.extend(more)
            }
            (_, node) => joined.push(node),
        };
        for node in nodes {
            match node {
                Node::Sequence(inner) => inner.into_iter().for_each(&mut add),
                _ => add(node),
            }
        }
        <[Node; 1]>::try_from(joined).map_or_else(Node::Sequence, |[only]| only)
    }

    pub fn either(alternatives: Vec<Node>, target: Target) -> Node {
        // Splitting a list that holds others as often would multiply the tree's depth.
        let is_nested = |node: &Node| node.any(&|inner| matches!(inner, Node::Either(_)));
        let splits =
            if alternatives.len() >= MANY_ALTERNATIVES && alternatives.iter().any(is_nested) { 1 } else { MAX_SPLITS };
        Node::either_split(alternatives, target, splits)
    }

    fn either_split(mut alternatives: Vec<Node>, target: Target, splits: usize) -> Node {
        if alternatives.len() == 1 {
            return alternatives.swap_remove(0);
        }
        if let Some(classes) = alternatives.iter().map(|node| node.as_class(target)).collect::<Option<Vec<_>>>() {
            return Node::Set(Class::new(classes.iter().flat_map(|class| class.ranges().iter().copied())));
        }
        if alternatives.len() >= MANY_ALTERNATIVES && splits > 0 {
            alternatives = share_prefixes(alternatives, target, splits - 1);
        }
        <[Node; 1]>::try_from(alternatives).map_or_else(Node::Either, |[only]| only)
    }

    /// The literal that it starts with, or nothing.
    fn prefix(&self) -> &[u8] {
        match self {
            Node::Literal(text) => text,
            Node::Sequence(nodes) => nodes.first().map_or(&[], Node::prefix),
            _ => &[],
        }
    }

    fn without_prefix(self, len: usize) -> Node {
        match self {
            Node::Literal(text) if text.len() > len => Node::Literal(text[len..].to_vec()),
            Node::Sequence(mut nodes) => {
                nodes[0] = std::mem::replace(&mut nodes[0], Node::EMPTY).without_prefix(len);
                Node::sequence(nodes)
            }
            _ => Node::EMPTY,
        }
    }
}

/// Turns `ab|c|ad` into `a(?:b|d)|c`, so that a list of words is searched as a trie. Neighbours that start with
/// different letters never match at the same place, so their order does not matter.
fn share_prefixes(mut alternatives: Vec<Node>, target: Target, splits: usize) -> Vec<Node> {
    let initial = |node: &Node| target.decode(node.prefix()).map(|(letter, _)| letter);
    for neighbours in alternatives.split_mut(|node| node.prefix().is_empty()) {
        neighbours.sort_by_key(initial);
    }
    let (mut rest, mut shared) = (alternatives.into_iter().peekable(), Vec::new());
    while let Some(first) = rest.next() {
        let (letter, mut prefix, mut kin) = (initial(&first), first.prefix().to_vec(), vec![first]);
        while let Some(next) = rest.next_if(|next| letter.is_some() && initial(next) == letter) {
            let mut len = prefix.iter().zip(next.prefix()).take_while(|(ours, theirs)| ours == theirs).count();
            while prefix.get(len).is_some_and(|&byte| !target.starts_character(byte)) {
                len -= 1;
            }
            prefix.truncate(len);
            kin.push(next);
        }
        if kin.len() == 1 {
            shared.append(&mut kin);
        } else {
            let endings = kin.into_iter().map(|node| node.without_prefix(prefix.len())).collect();
            shared.push(Node::sequence([Node::Literal(prefix), Node::either_split(endings, target, splits)]));
        }
    }
    shared
}

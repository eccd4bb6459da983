//! Ruby's regular expressions. The regexp crates either lack Ruby's dialect, or can neither pause a search nor keep
//! one with look-arounds and atomic groups linear, so the matcher is ours.
//!
//! `parse` makes a `tree`, and `compile` turns that into a `program` for the backtracking `machine`. A `Search` runs
//! the machine at each place that `starts` cannot rule out. If that takes more work than a linear search could need, it
//! goes on with a second program, which keeps a `memo` of how each choice turned out.

#![forbid(unsafe_code)]

mod compile;
mod lookahead;
mod machine;
mod memo;
mod opening;
mod parse;
mod program;
mod search;
mod sets;
mod starts;
mod tree;
mod unicode;

pub use search::{Mode, Outcome, Search};

use program::Program;
use starts::Starts;
use std::sync::OnceLock;
use tree::{Node, Tree};

/// Every pass over a tree recurses. A pattern that nests deeper than this is compiled on a stack of its own.
const SHALLOW: usize = 24;
/// As in CRuby.
const MAX_DEPTH: usize = 4095;
const DEEP_STACK_SIZE: usize = 128 << 20;

/// What the pattern and its subjects are made of.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Target {
    /// Each byte is a character, and those beyond ASCII are neither letters nor anything else.
    Bytes,
    Utf8,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Options {
    pub ignores_case: bool,
    pub is_extended: bool,
    pub dot_matches_newline: bool,
}

/// Each name with the numbers of its groups, in order of appearance.
pub type Names = Vec<(Vec<u8>, Vec<usize>)>;

pub struct Regex {
    source: Box<[u8]>,
    options: Options,
    target: Target,
    names: Names,
    /// The whole match counts as one.
    group_count: usize,
    starts: Starts,
    quick: Program,
    memoised: OnceLock<Option<Program>>,
    /// Whether what is left to match depends only on the place in the pattern and in the subject.
    can_memoise: bool,
}

impl Regex {
    /// `source` has had its comments dropped. Its `\u`, `\c`, `\C` and `\M` escapes, and all that spell characters
    /// beyond ASCII, have been replaced by those characters or by `\xHH`. An error is CRuby's message.
    pub fn new(source: &[u8], options: Options, target: Target) -> Result<Self, String> {
        with_tree(source, options, target, |tree| Self::of_tree(tree, source, options, target))
    }

    fn of_tree(tree: Tree, source: &[u8], options: Options, target: Target) -> Self {
        let can_memoise =
            !tree.root.any(&|node| matches!(node, Node::Backreference { .. } | Node::Call(_) | Node::Condition { .. }));
        Self {
            source: source.into(),
            options,
            target,
            starts: Starts::of(&tree.root, target, can_memoise),
            quick: compile::quick(&tree, target),
            memoised: OnceLock::new(),
            can_memoise,
            group_count: tree.group_count,
            names: tree.names,
        }
    }

    pub fn names(&self) -> &Names {
        &self.names
    }

    /// Whether every search takes time in proportion to its subject.
    pub fn is_linear(&self) -> bool {
        self.can_memoise && self.memoised().is_some_and(|program| !program.repeats_work)
    }

    /// `None` if there was no memory to compile it.
    fn memoised(&self) -> Option<&Program> {
        let build = || with_tree(&self.source, self.options, self.target, |tree| compile::memoised(&tree, self.target));
        self.memoised.get_or_init(|| build().ok()).as_ref()
    }
}

fn with_tree<T>(source: &[u8], options: Options, target: Target, build: impl Fn(Tree) -> T) -> Result<T, String> {
    let attempt = |max_depth| parse::parse(source, options, target, max_depth).map(&build);
    match attempt(SHALLOW) {
        Err(problem) if problem == parse::TOO_DEEP => {
            let stack =
                corosensei::stack::DefaultStack::new(DEEP_STACK_SIZE).map_err(|_| "failed to allocate memory")?;
            corosensei::on_stack(stack, || attempt(MAX_DEPTH))
        }
        outcome => outcome,
    }
}

impl Target {
    fn encode(self, letter: char, out: &mut Vec<u8>) {
        match self {
            Target::Bytes => out.push(letter as u8),
            Target::Utf8 => out.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }

    /// The first character and its length.
    #[inline]
    fn decode(self, text: &[u8]) -> Option<(char, usize)> {
        let &first = text.first()?;
        if first.is_ascii() || self == Target::Bytes {
            return Some((char::from(first), 1));
        }
        let (letter, len) = bstr::decode_utf8(text);
        Some((letter.unwrap_or(char::REPLACEMENT_CHARACTER), len))
    }

    #[inline]
    fn starts_character(self, byte: u8) -> bool {
        self == Target::Bytes || !(0x80..0xc0).contains(&byte)
    }

    /// Where the character before `at` starts.
    #[inline]
    fn step_back(self, text: &[u8], at: usize) -> Option<usize> {
        text[..at].iter().rposition(|&byte| self.starts_character(byte))
    }
}

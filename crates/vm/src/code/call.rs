//! The arguments of a call, as its caller passes them and as a native method sees them.

use super::{Block, Context};
use crate::base::Value;
use crate::gc::{Data, Heap};
use crate::object::Hash;
use rutile_compiler::Sym;
pub struct Call<'a> {
    pub this: Value,
    pub(crate) args: &'a [Value],
    /// One for each declared keyword; empty if none was passed.
    pub(crate) keywords: &'a [Value],
    pub block: Option<Block>,
    /// For a method that declares no keywords: some were passed, and are the last argument.
    pub has_keywords: bool,
    /// The method that is being called.
    pub context: Data<Context>,
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub(crate) fn new(context: Data<Context>, this: Value, args: &'a [Value], block: Option<Block>) -> Self {
        Self { this, args, keywords: &[], block, has_keywords: false, context }
    }

    #[inline]
    pub(crate) fn each_value(&self, mut visit: impl FnMut(Value)) {
        visit(self.this);
        visit(self.block.map(|block| block.0).into());
        visit(self.context.value());
        self.args.iter().for_each(|&value| visit(value));
        self.keywords.iter().for_each(|&value| visit(value));
    }

    #[inline(always)]
    pub fn args(&self) -> &'a [Value] {
        self.args
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.args.len()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.args.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Value> {
        self.args.get(index).copied()
    }

    /// The declared keyword at this position, if it was passed.
    #[inline]
    pub fn keyword(&self, index: usize) -> Option<Value> {
        self.keywords.get(index)?.if_set()
    }

    /// The arguments after the first `skip`, keywords and block included, for another receiver.
    pub fn forward(&self, this: Value, skip: usize) -> Args<'a> {
        let mut args = Args::new(this, self.args.get(skip..).unwrap_or_default(), self.block);
        if let (true, Some((last, leading))) = (self.has_keywords, args.positional.split_last()) {
            (args.positional, args.keywords) = (leading, last.as_hash().map_or(Keywords::None, Keywords::Hash));
        }
        args
    }
}

impl std::ops::Index<usize> for Call<'_> {
    type Output = Value;

    #[inline(always)]
    fn index(&self, index: usize) -> &Value {
        &self.args[index]
    }
}

#[derive(Clone, Copy)]
pub enum Keywords<'a> {
    None,
    Listed(&'a [Sym], &'a [Value]),
    /// The callee neither keeps nor changes it.
    Hash(Hash),
}

impl Keywords<'_> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        match self {
            Keywords::None => true,
            Keywords::Listed(names, _) => names.is_empty(),
            Keywords::Hash(hash) => hash.is_empty(),
        }
    }

    #[inline]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(Value, Value)) {
        match *self {
            Keywords::None => {}
            Keywords::Listed(names, values) => {
                names.iter().zip(values).for_each(|(&name, &value)| visit(name.into(), value))
            }
            Keywords::Hash(hash) => hash.pairs().for_each(|(key, value)| visit(key, value)),
        }
    }

    /// A fresh Hash of them.
    pub fn to_hash(&self, heap: &Heap) -> Hash {
        if let Keywords::Hash(hash) = self {
            return hash.dup(heap);
        }
        let hash = heap.hash();
        self.for_each(|key, value| hash.insert_distinct(heap, key, value));
        hash
    }
}

#[derive(Clone, Copy)]
pub struct Args<'a> {
    pub this: Value,
    pub positional: &'a [Value],
    pub keywords: Keywords<'a>,
    pub block: Option<Block>,
}

impl<'a> Args<'a> {
    #[inline]
    pub fn new(this: Value, positional: &'a [Value], block: Option<Block>) -> Self {
        Self { this, positional, keywords: Keywords::None, block }
    }
}

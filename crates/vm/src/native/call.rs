//! The arguments of a native method.

use crate::class::Context;
use crate::{Args, Array, Block, Data, Hash, Keywords, Payload, Result, Str, Unwind, Value, Vm};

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

    #[cold]
    fn wrong_receiver(&self, vm: &Vm) -> Unwind {
        let (actual, owner) = (vm.class_name_of(self.this), self.context.peek().owner);
        if vm.is_a(self.this, owner) {
            return vm.type_error(format!("uninitialized {actual}{}", vm.heap_note(self.this)));
        }
        vm.type_error(format!("wrong argument type {actual} (expected {})", vm.class_name(owner)))
    }

    #[inline]
    pub fn string(&self, vm: &Vm) -> Result<Str> {
        self.this.as_string().ok_or_else(|| self.wrong_receiver(vm))
    }

    #[inline]
    pub fn array(&self, vm: &Vm) -> Result<Array> {
        self.this.as_array().ok_or_else(|| self.wrong_receiver(vm))
    }

    #[inline]
    pub fn hash(&self, vm: &Vm) -> Result<Hash> {
        self.this.as_hash().ok_or_else(|| self.wrong_receiver(vm))
    }

    #[inline]
    pub fn data<T: Payload>(&self, vm: &Vm) -> Result<Data<T>> {
        self.this.as_data().ok_or_else(|| self.wrong_receiver(vm))
    }
}

impl std::ops::Index<usize> for Call<'_> {
    type Output = Value;

    #[inline(always)]
    fn index(&self, index: usize) -> &Value {
        &self.args[index]
    }
}

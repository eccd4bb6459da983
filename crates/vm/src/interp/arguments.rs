//! Matching a call's arguments to the parameters of Ruby code.

use super::frame::{Entry, Scope, mark};
use super::{Block, Result, Unit, Unwind};
use crate::class::Arity;
use crate::{Data, Hash, Sym, Value, Vm};
use rutile_compiler::code::{KeywordRest, Params};
use smallvec::SmallVec;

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
    pub(super) fn for_each(&self, mut visit: impl FnMut(Value, Value)) {
        match *self {
            Keywords::None => {}
            Keywords::Listed(names, values) => {
                names.iter().zip(values).for_each(|(&name, &value)| visit(name.into(), value))
            }
            Keywords::Hash(hash) => hash.pairs().for_each(|(key, value)| visit(key, value)),
        }
    }

    /// A fresh Hash of them.
    pub fn to_hash(&self, vm: &Vm) -> Hash {
        if let Keywords::Hash(hash) = self {
            return hash.dup(vm);
        }
        let hash = vm.hash();
        self.for_each(|key, value| hash.insert_distinct(vm, key, value));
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

#[derive(Clone, Copy)]
pub(super) struct Binding {
    /// A method or lambda checks the count; a block pads and drops.
    pub is_strict: bool,
    pub block_param: Value,
}

enum Mismatch {
    Count(usize),
    MissingKeywords(Vec<Value>),
    UnknownKeywords(Vec<Value>),
    NoKeywords,
}

impl Vm {
    /// Pushes a frame with its parameters bound. The stack must have room.
    pub(super) fn enter(&mut self, entry: Entry, args: &Args, binding: Binding) -> Result<()> {
        let unit = entry.unit.peek();
        self.stack.push(self.stack.top().top, Entry { marks: entry.marks | mark::FRESH, ..entry });
        // A copy, whose registers stay where they are since binding runs no Ruby.
        let mut scope = self.stack.top().scope;
        let registers = &mut scope.registers_mut()[..unit.locals];
        registers[0] = args.this;
        // The volatile write keeps these few stores from becoming a call to memset.
        // SAFETY: it writes through a reference.
        registers[1..].iter_mut().for_each(|register| unsafe { std::ptr::write_volatile(register, Value::NIL) });
        let params = &unit.body().params;
        if params.block {
            registers[params.registers()] = binding.block_param;
        }
        let bound = if args.keywords.is_empty() || params.accepts_keywords() {
            self.bind_positional(params, args.positional, &mut registers[1..], binding.is_strict).and_then(|()| {
                self.bind_keywords(params, args.keywords, &mut registers[1 + params.positional_registers()..])
            })
        } else if params.keyword_rest == KeywordRest::Refuse {
            Err(Mismatch::NoKeywords)
        } else {
            let hash = args.keywords.to_hash(self);
            if unit.code.is_ruby2_keywords() {
                hash.mark_keywords(self);
            }
            let mut positional = SmallVec::<[Value; 8]>::from_slice(args.positional);
            positional.push(hash.value());
            self.bind_positional(params, &positional, &mut registers[1..], binding.is_strict)
        };
        bound.map_err(|mismatch| self.refuse_arguments(params, args, mismatch))
    }

    /// The same, for code that has only required parameters and perhaps a block. Missing ones are nil.
    #[inline(always)]
    pub(super) fn push_simply(&mut self, entry: Entry, this: Value, args: &[Value]) -> Result {
        let (unit, window) = (entry.unit.peek(), self.stack.top().top);
        // SAFETY: the caller has checked for room, and for parameters that take all the arguments.
        unsafe { super::run::fill_window(window, this, args.as_ptr(), args.len(), unit.locals) };
        self.stack.push(window, Entry { marks: entry.marks | mark::FRESH, ..entry });
        if unit.plain_params == usize::MAX {
            self.stack.top_mut().scope.registers_mut()[args.len() + 1] = Value::UNSET;
        }
        Err(Unwind::PUSHED)
    }

    /// The same, for a block. `parent` must come from `block_target`, with the stack unmoved since.
    #[inline(always)]
    pub(super) fn push_block(&mut self, unit: Data<Unit>, parent: *mut Scope, marks: u32, args: &[Value]) -> Result {
        // SAFETY: as the caller promises.
        let outer = unsafe { &*parent };
        let entry = Entry { unit, context: outer.context, block: outer.block, parent, marks };
        self.push_simply(entry, outer.registers()[0], &args[..args.len().min(unit.peek().plain_params)])
    }

    #[inline]
    fn bind_positional(
        &self,
        params: &Params,
        given: &[Value],
        registers: &mut [Value],
        is_strict: bool,
    ) -> std::result::Result<(), Mismatch> {
        let (required, optional, post) =
            (usize::from(params.required), usize::from(params.optional), usize::from(params.post));
        if is_strict && !arity(params).accepts(given.len()) {
            return Err(Mismatch::Count(given.len()));
        }
        let mut remaining = given.iter().copied();
        let mut fill = |registers: &mut [Value], count: usize, absent: Value| {
            for (index, register) in registers.iter_mut().enumerate() {
                *register = if index < count { remaining.next().unwrap_or(absent) } else { absent };
            }
        };
        let spare = given.len().saturating_sub(required + post);
        fill(&mut registers[..required], required, Value::NIL);
        fill(&mut registers[required..required + optional], spare, Value::UNSET);
        let mut taken = (required + spare.min(optional)).min(given.len());
        let mut next = required + optional;
        if params.rest {
            let rest = &given[taken..taken + spare.saturating_sub(optional)];
            registers[next] = self.array(rest).value();
            (taken, next) = (taken + rest.len(), next + 1);
        }
        registers[next..next + post].iter_mut().zip(&given[taken..]).for_each(|(register, &value)| *register = value);
        Ok(())
    }

    #[inline]
    fn bind_keywords(
        &self,
        params: &Params,
        given: Keywords,
        registers: &mut [Value],
    ) -> std::result::Result<(), Mismatch> {
        if !params.accepts_keywords() {
            return Ok(());
        }
        let declared = &*params.keywords;
        let rest = (params.keyword_rest == KeywordRest::Collect).then(|| match given {
            Keywords::Hash(hash) if declared.is_empty() => hash.dup(self),
            _ => self.hash(),
        });
        if let Some(rest) = rest {
            registers[declared.len()] = rest.value();
            if !rest.is_empty() {
                return Ok(());
            }
        }
        registers[..declared.len()].iter_mut().for_each(|register| *register = std::hint::black_box(Value::UNSET));
        let mut unknown = Vec::new();
        given.for_each(|key, value| {
            match (declared.iter().position(|keyword| Value::from(keyword.name) == key), rest) {
                (Some(index), _) => registers[index] = value,
                (None, Some(rest)) => rest.insert_distinct(self, key, value),
                (None, None) => unknown.push(key),
            }
        });
        let mut missing = declared
            .iter()
            .zip(&*registers)
            .filter(|&(keyword, &value)| keyword.required && value == Value::UNSET)
            .peekable();
        if missing.peek().is_some() {
            return Err(Mismatch::MissingKeywords(missing.map(|(keyword, _)| keyword.name.into()).collect()));
        }
        if unknown.is_empty() { Ok(()) } else { Err(Mismatch::UnknownKeywords(unknown)) }
    }

    /// Pops the frame, which the backtrace still shows.
    #[cold]
    fn refuse_arguments(&mut self, params: &Params, args: &Args, mismatch: Mismatch) -> Unwind {
        let error = match mismatch {
            Mismatch::Count(given) => {
                let required: Vec<_> = params
                    .keywords
                    .iter()
                    .filter(|keyword| keyword.required)
                    .map(|keyword| keyword.name.text())
                    .collect();
                let hint = match required.len() {
                    count if count == 0 || !args.keywords.is_empty() => String::new(),
                    count => {
                        format!("; required keyword{}: {}", if count == 1 { "" } else { "s" }, required.join(", "))
                    }
                };
                self.count_error(given, arity(params), &hint)
            }
            Mismatch::MissingKeywords(keys) => self.keyword_error("missing", &keys),
            Mismatch::UnknownKeywords(keys) => self.keyword_error("unknown", &keys),
            Mismatch::NoKeywords => self.argument_error("no keywords accepted"),
        };
        self.note_raise(error);
        self.pop_frame();
        error
    }
}

#[inline]
fn arity(params: &Params) -> Arity {
    let min = usize::from(params.required) + usize::from(params.post);
    Arity { min, max: (!params.rest).then_some(min + usize::from(params.optional)) }
}

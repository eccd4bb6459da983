//! Matching a call's arguments to the parameters of Ruby code.

use super::{fill_window, leave_unset};
use crate::base::{Result, Unwind, Value};
use crate::class::Arity;
use crate::code::{Args, Keywords, NewFrame, Scope, Unit, mark};
use crate::exec::Vm;
use crate::gc::Data;
use rutile_compiler::code::{KeywordRest, Params};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub(super) struct BindMode {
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
    pub(super) fn enter(&mut self, entry: NewFrame, args: &Args, mode: BindMode) -> Result<()> {
        let unit = entry.unit.peek();
        self.stack.push(self.stack.top().top, NewFrame { marks: entry.marks | mark::FRESH, ..entry });
        // A copy, whose registers stay where they are since binding runs no Ruby.
        let mut scope = self.stack.top().scope;
        let registers = &mut scope.registers_mut()[..unit.locals];
        registers[0] = args.this;
        // The volatile write keeps these few stores from becoming a call to memset.
        // SAFETY: it writes through a reference.
        registers[1..].iter_mut().for_each(|register| unsafe { std::ptr::write_volatile(register, Value::NIL) });
        let params = &unit.body().params;
        if params.block {
            registers[params.registers()] = mode.block_param;
        }
        let bound = if args.keywords.is_empty() || params.accepts_keywords() {
            self.bind_positional(params, args.positional, &mut registers[1..], mode.is_strict).and_then(|()| {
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
            self.bind_positional(params, &positional, &mut registers[1..], mode.is_strict)
        };
        bound.map_err(|mismatch| self.refuse_arguments(params, args, mismatch))
    }

    /// The same, for a method that `takes_directly`, or a block with only required parameters, which it pads with nil.
    #[inline(always)]
    pub(crate) fn push_simply(&mut self, entry: NewFrame, this: Value, args: &[Value]) -> Result {
        let (unit, window) = (entry.unit.peek(), self.stack.top().top);
        // SAFETY: the caller has checked for room, and for parameters that take all the arguments.
        unsafe { fill_window(window, this, args.as_ptr(), args.len(), unit.locals) };
        self.stack.push(window, NewFrame { marks: entry.marks | mark::FRESH, ..entry });
        if unit.plain_params == usize::MAX {
            // SAFETY: as above.
            unsafe { leave_unset(window, args.len(), unit.params) };
        }
        Err(Unwind::PUSHED)
    }

    /// The same, for a block. `parent` must come from `block_target`, with the stack unmoved since.
    #[inline(always)]
    pub(crate) fn push_block(&mut self, unit: Data<Unit>, parent: *mut Scope, marks: u32, args: &[Value]) -> Result {
        // SAFETY: as the caller promises.
        let outer = unsafe { &*parent };
        let entry = NewFrame { unit, context: outer.context, block: outer.block, parent, marks };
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

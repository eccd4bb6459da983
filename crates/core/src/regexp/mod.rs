//! Regexp and MatchData.

mod escapes;
mod interpolation;
mod match_data;
mod matcher;
mod pattern;
mod recent;
mod search;
mod source;
mod widen;

pub use match_data::{MatchData, Spans, named_group};
pub use matcher::Matcher;
pub use pattern::Pattern;
pub use widen::Widened;

use crate::encoding;
use crate::text::Text;
use rutile_compiler::RegexpText;
use rutile_vm::prelude::*;
use std::sync::Arc;

/// Empty until `initialize` has run, and never changed afterwards.
#[derive(Clone, Trace)]
#[trace(skip)]
pub struct Regexp(Option<Arc<Pattern>>);

impl Regexp {
    pub fn pattern(&self) -> Option<&Arc<Pattern>> {
        self.0.as_ref()
    }
}

impl Payload for Regexp {
    const IS_PLAIN_DATA: bool = true;

    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::REGEXP)
        .allocator(|heap, class| heap.new_data(class, Regexp(None)).value())
        .constant("IGNORECASE", pattern::IGNORE_CASE)
        .constant("EXTENDED", pattern::EXTENDED)
        .constant("MULTILINE", pattern::MULTILINE)
        .constant("FIXEDENCODING", pattern::FIXED_ENCODING)
        .constant("NOENCODING", pattern::NO_ENCODING)
        .method("=~", 1, |vm, call| match_position(vm, call.this, call[0]))
        .method("===", 1, case_equal)
        .method("match", 1..=2, match_data)
        .method("match?", 1..=2, |vm, call| is_match(vm, call.this, call[0], call.get(1)))
        .method("source", 0, |vm, call| {
            let pattern = pattern_of(vm, call.this)?;
            let source = vm.new_string(&pattern.source, pattern.encoding).value();
            vm.freeze(source);
            Ok(source)
        })
        .method("options", 0, |vm, call| Ok(pattern_of(vm, call.this)?.options.into()))
        .method("encoding", 0, |vm, call| {
            let pattern = call.data::<Regexp>(vm)?.get(vm).pattern();
            Ok(encoding::value_of(vm, pattern.map_or(Encoding::BINARY, |pattern| pattern.encoding)))
        })
        .method("named_captures", 0, named_captures);
    boot.define_class(ClassId::REGEXP, "TimeoutError", ClassId::REGEXP_ERROR);
    boot.primitive("regexp_literal", 2, |vm, call| {
        let (source, options) = (vm.to_str(call[0])?, vm.to_int(call[1])?);
        let regexp = new_regexp(vm, source, options as u32)?;
        vm.freeze(regexp);
        Ok(regexp)
    });
    boot.primitive("regexp_initialize", 4, initialize);
    boot.primitive("regexp_timeout", 1, |vm, call| {
        Ok(pattern_of(vm, call[0])?.timeout.map(|seconds| vm.float(seconds)).into())
    });
    boot.primitive("regexp_fixed?", 1, |vm, call| {
        Ok(pattern_of(vm, call[0]).is_ok_and(|pattern| pattern.is_fixed()).into())
    });
    boot.primitive("regexp_linear?", 1, |vm, call| Ok(pattern_of(vm, call[0])?.is_linear().into()));
    interpolation::define(boot);
    match_data::define(boot);
    search::define(boot);
    source::define(boot);
}

#[inline]
pub fn is_regexp(value: Value) -> bool {
    value.as_data::<Regexp>().is_some()
}

#[inline]
pub fn pattern_of(vm: &Vm, regexp: Value) -> Result<&Arc<Pattern>> {
    regexp
        .as_data::<Regexp>()
        .and_then(|regexp| regexp.get(vm).pattern())
        .ok_or_else(|| vm.type_error("uninitialized Regexp"))
}

fn compile(vm: &Vm, source: Str, options: u32, timeout: Option<f64>) -> Result<Regexp> {
    vm.check_native_stack()?;
    match recent::pattern(source.bytes(vm), source.encoding(), options, timeout) {
        Ok(pattern) => Ok(Regexp(Some(pattern))),
        Err(problem) => {
            let shown = source::literal(vm, source.bytes(vm), source.encoding(), options & !pattern::NO_ENCODING);
            Err(vm.error(ClassId::REGEXP_ERROR, format!("{problem}: {}", String::from_utf8_lossy(&shown))))
        }
    }
}

/// For the compiler.
pub fn check_literal(
    RegexpText { source, encoding, options, is_whole }: RegexpText,
) -> std::result::Result<(), String> {
    let outcome = match is_whole {
        true => Pattern::new(source, encoding, options, None).map(drop),
        false => interpolation::required_by_piece(source, encoding, options).map(drop),
    };
    outcome.map_err(|problem| format!("{problem}: /{}/", String::from_utf8_lossy(source)))
}

pub fn new_regexp(vm: &Vm, source: Str, options: u32) -> Result {
    Ok(vm.new_data(ClassId::REGEXP, compile(vm, source, options, None)?).value())
}

/// `(regexp, source, options, timeout)`
fn initialize(vm: &mut Vm, call: &Call) -> Result {
    vm.check_frozen(call[0])?;
    let (source, options) = (vm.to_str(call[1])?, vm.to_int(call[2])?);
    let regexp = call[0].as_data::<Regexp>().filter(|regexp| regexp.get(vm).0.is_none());
    let regexp = regexp.ok_or_else(|| vm.type_error("already initialized regexp"))?;
    let compiled = compile(vm, source, options as u32, call[3].as_float())?;
    *regexp.get_mut(vm) = compiled;
    Ok(call[0])
}

/// A Regexp, or a String to be matched literally.
pub fn to_pattern(vm: &mut Vm, value: Value) -> Result {
    if is_regexp(value) {
        return Ok(value);
    }
    let string = vm.try_str(value)?.map(Value::from);
    string.ok_or_else(|| vm.type_error(format!("wrong argument type {} (expected Regexp)", vm.describe(value))))
}

/// A Regexp, or one compiled from a String.
pub fn to_regexp(vm: &mut Vm, value: Value) -> Result {
    let pattern = to_pattern(vm, value)?;
    pattern.as_string().map_or(Ok(pattern), |source| new_regexp(vm, source, 0))
}

/// The string to search and the offset to start from, unless there is nothing to search.
#[inline]
fn subject(vm: &mut Vm, operand: Value, position: Option<Value>) -> Result<Option<(Str, usize)>> {
    if operand.is_nil() {
        return Ok(None);
    }
    let position = position.map_or(Ok(0), |position| vm.to_int(position))?;
    let string = match operand.as_sym() {
        Some(symbol) => vm.symbol_string(symbol),
        None => vm.to_str(operand)?,
    };
    Ok(Text::of(vm, string).offset_of(position).map(|offset| (string, offset)))
}

/// Searches, and sets `$~`.
fn find(vm: &mut Vm, regexp: Value, operand: Value, position: Option<Value>) -> Result<Option<Data<MatchData>>> {
    pattern_of(vm, regexp)?;
    let Some((string, offset)) = subject(vm, operand, position)? else {
        vm.set_last_match(Value::NIL);
        return Ok(None);
    };
    Matcher::new(vm, regexp, string)?.accepting_snapshot().find_and_record(vm, offset)
}

pub fn match_position(vm: &mut Vm, regexp: Value, operand: Value) -> Result {
    Ok(find(vm, regexp, operand, None)?.map(|found| found.get(vm).start_index(vm)).into())
}

pub fn is_match(vm: &mut Vm, regexp: Value, operand: Value, position: Option<Value>) -> Result {
    let Some((string, offset)) = subject(vm, operand, position)? else { return Ok(Value::FALSE) };
    Ok(Matcher::new(vm, regexp, string)?.accepting_snapshot().is_match(vm, offset)?.into())
}

fn case_equal(vm: &mut Vm, call: &Call) -> Result {
    let operand = if call[0].as_sym().is_some() { call[0] } else { vm.try_str(call[0])?.into() };
    if operand.is_nil() {
        vm.set_last_match(Value::NIL);
        return Ok(Value::FALSE);
    }
    Ok(find(vm, call.this, operand, None)?.is_some().into())
}

fn match_data(vm: &mut Vm, call: &Call) -> Result {
    let found = Value::from(find(vm, call.this, call[0], call.get(1))?);
    if call.block.is_some() && !found.is_nil() {
        return vm.tail_call(Value::PRIMITIVE, sym!("match_yield"), &[found], call.block);
    }
    Ok(found)
}

fn named_captures(vm: &mut Vm, call: &Call) -> Result {
    let (pattern, table) = (Arc::clone(pattern_of(vm, call.this)?), vm.hash());
    for (name, groups) in pattern.names() {
        let groups: Vec<Value> = groups.iter().map(|&group| group.into()).collect();
        let (name, groups) = (vm.new_string(name, pattern.encoding), vm.array(&groups));
        table.set(vm, name.into(), groups.into())?;
    }
    Ok(table.into())
}

//! StringScanner's matching. A scanner is a plain object, so that it can be copied to another heap.

use rutile_core::regexp::{Matcher, Spans, Widened, is_regexp, named_group};
use rutile_core::text::{Text, positions};
use rutile_vm::prelude::*;
use std::ops::Range as Span;
use std::sync::Arc;

#[derive(Clone, Default, Trace)]
#[trace(skip)]
struct Cursor {
    position: usize,
    /// Where the last match was tried from.
    previous: usize,
    /// Empty unless the last match succeeded.
    spans: Spans,
    has_fixed_anchor: bool,
    /// The regexp engine's copy of text in a legacy encoding, made from the scanner's `widened_from`.
    widened: Option<Arc<Widened>>,
}

impl Payload for Cursor {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("strscan_define_class", 0, define_class);
    boot.primitive("strscan_cursor", 1, |vm, call| {
        Ok(vm.new_data(ClassId::OBJECT, Cursor { has_fixed_anchor: call[0].is_truthy(), ..Cursor::default() }).into())
    });
    boot.primitive("strscan_copy_cursor", 1, |vm, call| {
        Ok(vm.new_data(ClassId::OBJECT, state(vm, call[0])?.1.get(vm).clone()).into())
    });
    boot.primitive("strscan_string", Frameless(1), |vm, call| Ok(state(vm, call[0])?.0.into()));
    boot.primitive("strscan_previous", 1, |vm, call| Ok(state(vm, call[0])?.1.get(vm).previous.into()));
    boot.primitive("strscan_size", Frameless(1), |vm, call| Ok(state(vm, call[0])?.1.get(vm).spans.len().into()));
    boot.primitive("strscan_forget", 1, |vm, call| {
        state(vm, call[0])?.1.get_mut(vm).spans.assign([]);
        Ok(Value::NIL)
    });
    boot.primitive("strscan_move", Frameless(2), |vm, call| {
        state(vm, call[0])?.1.get_mut(vm).position = vm.to_int(call[1])?.max(0) as usize;
        Ok(call[1])
    });
    boot.primitive("strscan_group", Frameless(2), |vm, call| {
        let (group, (string, cursor)) = (vm.to_int(call[1])? as usize, state(vm, call[0])?);
        Ok(cursor.get(vm).spans.get(group).and_then(|span| part(vm, string, span)).into())
    });
}

const HERE: bool = true;
const AHEAD: bool = false;

#[derive(Clone, Copy)]
struct Outcome {
    advances: bool,
    gives_text: bool,
}

const SCAN: Outcome = Outcome { advances: true, gives_text: true };
const SKIP: Outcome = Outcome { advances: true, gives_text: false };
const CHECK: Outcome = Outcome { advances: false, gives_text: true };
const MEASURE: Outcome = Outcome { advances: false, gives_text: false };

fn chosen_outcome(call: &Call) -> Outcome {
    Outcome { advances: call[1].is_truthy(), gives_text: call[2].is_truthy() }
}

fn define_class(vm: &mut Vm, _: &Call) -> Result {
    let mut boot = Boot { vm };
    let class = boot.define_class(ClassId::OBJECT, "StringScanner", ClassId::OBJECT);
    boot.class(class)
        .method("scan", 1, |vm, call| scan(vm, call, HERE, SCAN))
        .method("skip", 1, |vm, call| scan(vm, call, HERE, SKIP))
        .method("check", 1, |vm, call| scan(vm, call, HERE, CHECK))
        .method("match?", 1, |vm, call| scan(vm, call, HERE, MEASURE))
        .method("scan_full", 3, |vm, call| scan(vm, call, HERE, chosen_outcome(call)))
        .method("scan_until", 1, |vm, call| scan(vm, call, AHEAD, SCAN))
        .method("skip_until", 1, |vm, call| scan(vm, call, AHEAD, SKIP))
        .method("check_until", 1, |vm, call| scan(vm, call, AHEAD, CHECK))
        .method("exist?", 1, |vm, call| scan(vm, call, AHEAD, MEASURE))
        .method("search_full", 3, |vm, call| scan(vm, call, AHEAD, chosen_outcome(call)))
        .method("getch", 0, |vm, call| take(vm, call.this, |encoding, rest| encoding.char_len(rest).unwrap_or(1)))
        .method("get_byte", 0, |vm, call| take(vm, call.this, |_, _| 1))
        .method("scan_byte", 0, |vm, call| {
            let passed = pass(vm, call.this, |_, _| 1)?;
            Ok(passed.map(|(string, span)| string.bytes(vm)[span.start]).into())
        })
        .method("peek_byte", Frameless(0), |vm, call| {
            let (string, cursor) = state(vm, call.this)?;
            Ok(string.bytes(vm).get(cursor.get(vm).position).copied().into())
        })
        .method("charpos", Frameless(0), char_position)
        .method("[]", Frameless(1), group)
        .method("matched_size", Frameless(0), |vm, call| around_match(vm, call, |_, _, span| Some(span.len().into())))
        .method("pre_match", Frameless(0), |vm, call| {
            around_match(vm, call, |vm, string, span| Some(string.view(vm, 0..span.start.min(string.len())).into()))
        })
        .method("post_match", Frameless(0), |vm, call| {
            around_match(vm, call, |vm, string, span| {
                (span.end <= string.len()).then(|| string.view(vm, span.end..string.len()).into())
            })
        })
        .method("pos", Frameless(0), |vm, call| Ok(state(vm, call.this)?.1.get(vm).position.into()))
        .method("eos?", Frameless(0), |vm, call| {
            let (string, cursor) = state(vm, call.this)?;
            Ok((cursor.get(vm).position >= string.len()).into())
        });
    Ok(Value::NIL)
}

#[inline]
fn state(vm: &Vm, scanner: Value) -> Result<(Str, Data<Cursor>)> {
    static FIELDS: Fields<2> = Fields::new(["string", "cursor"]);
    let [string, cursor] = vm.fields(scanner, &FIELDS);
    string.as_string().zip(cursor.as_data()).ok_or_else(|| vm.argument_error("uninitialized StringScanner object"))
}

/// The string may have shrunk since `span` was found.
#[inline]
fn part(vm: &Vm, string: Str, span: Span<usize>) -> Option<Str> {
    (span.start <= string.len()).then(|| string.slice(vm, span.start..span.end.min(string.len())))
}

fn around_match(vm: &Vm, call: &Call, read: impl FnOnce(&Vm, Str, Span<usize>) -> Option<Value>) -> Result {
    let (string, cursor) = state(vm, call.this)?;
    Ok(cursor.get(vm).spans.get(0).and_then(|span| read(vm, string, span)).into())
}

fn char_position(vm: &mut Vm, call: &Call) -> Result {
    let (string, cursor) = state(vm, call.this)?;
    let (text, position) = (Text::of(vm, string), cursor.get(vm).position.min(string.len()));
    // Each byte that it has passed of a character counts as one.
    let head = text.head_of(position);
    Ok((text.index_of(head) + position - head).into())
}

fn group(vm: &mut Vm, call: &Call) -> Result {
    if state(vm, call.this)?.1.get(vm).spans.is_empty() {
        return Ok(Value::NIL);
    }
    let name = call[0].as_string().or_else(|| call[0].as_sym().map(|name| vm.symbol_string(name)));
    let number = if name.is_some() { 0 } else { vm.to_int(call[0])? };
    let (string, cursor) = state(vm, call.this)?;
    let spans = &cursor.get(vm).spans;
    let group = match name {
        Some(name) => {
            let pattern = Some(vm.ivar(call.this, sym!("pattern"))).filter(|&pattern| is_regexp(pattern));
            Some(named_group(vm, pattern.unwrap_or(name.into()), spans, name.bytes(vm), name.encoding())?)
        }
        None => positions::resolve(number, spans.len()),
    };
    Ok(group.and_then(|group| part(vm, string, spans.get(group)?)).into())
}

/// A long copy shares the string's buffer until either is written to, so their addresses tell.
fn is_unchanged(vm: &Vm, scanner: Value, string: Str) -> bool {
    vm.ivar(scanner, sym!("widened_from")).as_string().is_some_and(|before| {
        let (old, new) = (before.bytes(vm), string.bytes(vm));
        before.encoding() == string.encoding() && (std::ptr::eq(old, new) || old == new)
    })
}

fn scan(vm: &mut Vm, call: &Call, is_anchored: bool, outcome: Outcome) -> Result {
    let pattern = if is_regexp(call[0]) { call[0] } else { vm.to_str(call[0])?.into() };
    let (string, cursor) = state(vm, call.this)?;
    let Cursor { position, has_fixed_anchor, .. } = *cursor.get(vm);
    cursor.get_mut(vm).spans.assign([]);
    if position > string.len() {
        return Ok(Value::NIL);
    }
    if let Some(literal) = pattern.as_string().filter(|_| is_anchored) {
        vm.compatible_encoding(string, literal)?;
        if string.bytes(vm)[position..].starts_with(literal.bytes(vm)) {
            cursor.get_mut(vm).spans.assign([Some(position..position + literal.len())]);
        }
    } else {
        let widened = cursor.get(vm).widened.clone().filter(|_| is_unchanged(vm, call.this, string));
        let is_widened = widened.is_some();
        let mut matcher = Matcher::resume(vm, pattern, string, widened)?;
        if !is_widened && matcher.widened.is_some() {
            vm.init_ivar(call.this, sym!("widened_from"), string.dup(vm).into());
            cursor.get_mut(vm).widened.clone_from(&matcher.widened);
        }
        matcher.origin = if has_fixed_anchor { 0 } else { position };
        if is_anchored { matcher.match_at(vm, position) } else { matcher.find(vm, position) }?;
        cursor.get_mut(vm).spans = matcher.spans;
    }
    let Some(end) = cursor.get(vm).spans.get(0).map(|span| span.end.max(position)) else { return Ok(Value::NIL) };
    vm.init_ivar(call.this, sym!("pattern"), pattern);
    cursor.get_mut(vm).previous = position;
    if outcome.advances {
        cursor.get_mut(vm).position = end;
    }
    Ok(if outcome.gives_text { part(vm, string, position..end).into() } else { (end - position).into() })
}

fn take(vm: &mut Vm, scanner: Value, measure: fn(Encoding, &[u8]) -> usize) -> Result {
    Ok(pass(vm, scanner, measure)?.and_then(|(string, span)| part(vm, string, span)).into())
}

/// Consumes as many bytes as `measure` says, as a match of no pattern.
fn pass(vm: &mut Vm, scanner: Value, measure: fn(Encoding, &[u8]) -> usize) -> Result<Option<(Str, Span<usize>)>> {
    let (string, cursor) = state(vm, scanner)?;
    let start = cursor.get(vm).position;
    let rest = string.bytes(vm).get(start..).filter(|rest| !rest.is_empty());
    let span = rest.map(|rest| start..start + measure(string.encoding(), rest));
    let cursor = cursor.get_mut(vm);
    cursor.spans.assign(span.clone().map(Some));
    let Some(span) = span else { return Ok(None) };
    (cursor.previous, cursor.position) = (start, span.end);
    vm.init_ivar(scanner, sym!("pattern"), Value::NIL);
    Ok(Some((string, span)))
}

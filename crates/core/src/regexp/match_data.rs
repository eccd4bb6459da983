//! MatchData, and the primitives that step from one match to the next.

use super::widen::Widened;
use super::{Matcher, new_regexp, pattern_of, source};
use crate::text::Text;
use rutile_vm::prelude::*;
use smallvec::SmallVec;
use std::ops::Range as Span;
use std::sync::Arc;

/// The bytes that each group matched, the whole match first.
#[derive(Clone, Default)]
pub struct Spans(SmallVec<[(usize, usize); 3]>);

const UNMATCHED: (usize, usize) = (usize::MAX, usize::MAX);

impl Spans {
    #[inline]
    pub fn assign(&mut self, spans: impl IntoIterator<Item = Option<Span<usize>>>) {
        self.0.clear();
        // For so few, this is quicker than `extend`.
        spans.into_iter().for_each(|span| self.0.push(span.map_or(UNMATCHED, |span| (span.start, span.end))));
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn get(&self, group: usize) -> Option<Span<usize>> {
        self.0.get(group).filter(|&&span| span != UNMATCHED).map(|&(start, end)| start..end)
    }

    pub fn last_matched(&self) -> Option<Span<usize>> {
        (1..self.len()).rev().find_map(|group| self.get(group))
    }

    #[inline]
    fn text(&self, vm: &Vm, subject: Str, group: usize) -> Value {
        self.get(group).map(|span| subject.slice(vm, span)).into()
    }

    fn texts(&self, vm: &Vm, subject: Str, first: usize) -> Value {
        let texts: SmallVec<[Value; 8]> = (first..self.len()).map(|group| self.text(vm, subject, group)).collect();
        vm.array(&texts).into()
    }

    /// What `scan` gives: the match, or its groups if there are any.
    #[inline]
    pub fn scan_result(&self, vm: &Vm, subject: Str) -> Value {
        if self.len() == 1 { self.text(vm, subject, 0) } else { self.texts(vm, subject, 1) }
    }
}

#[derive(Trace)]
pub struct MatchData {
    /// A Regexp, or the String that was searched for.
    pattern: Held,
    /// A frozen copy.
    subject: Held,
    #[trace(skip)]
    pub spans: Spans,
    /// Kept for the search that follows this one.
    #[trace(skip)]
    widened: Option<Arc<Widened>>,
}

impl Payload for MatchData {}

fn frozen(vm: &mut Vm, string: Str) -> Value {
    if string.value().is_frozen() {
        return string.into();
    }
    let copy = string.dup(vm).value();
    vm.freeze(copy);
    copy
}

impl MatchData {
    /// Its pattern and its subject, which with its spans are all that a copy needs.
    pub fn parts(&self, vm: &Vm) -> [Value; 2] {
        [self.pattern.get(vm), self.subject.get(vm)]
    }

    pub fn from_parts([pattern, subject]: [Value; 2], spans: Spans) -> Self {
        Self { pattern: Held::new(pattern), subject: Held::new(subject), spans, widened: None }
    }

    pub(super) fn create(
        vm: &mut Vm,
        pattern: Value,
        subject: Str,
        spans: Spans,
        widened: Option<Arc<Widened>>,
    ) -> Data<Self> {
        let pattern = pattern.as_string().map_or(pattern, |literal| frozen(vm, literal));
        let subject = frozen(vm, subject);
        vm.new_data(
            ClassId::MATCH_DATA,
            Self { pattern: Held::new(pattern), subject: Held::new(subject), spans, widened },
        )
    }

    fn subject(&self, vm: &Vm) -> Str {
        self.subject.get(vm).as_string().expect("a match holds a string")
    }

    fn whole(&self) -> Span<usize> {
        self.spans.get(0).unwrap_or_default()
    }

    pub fn start_index(&self, vm: &Vm) -> usize {
        Text::of(vm, self.subject(vm)).index_of(self.whole().start)
    }

    /// The number of a group given by name or by number. A number is not checked.
    pub fn group_index(vm: &mut Vm, found: Data<Self>, group: Value) -> Result<i64> {
        let symbol = group.as_sym();
        let name = symbol.as_ref().map(|name| (name.bytes(), name.encoding()));
        let Some((name, encoding)) = name.or_else(|| group.as_string().map(|name| (name.bytes(vm), name.encoding())))
        else {
            return vm.to_int(group);
        };
        Ok(named_group(vm, found.get(vm).pattern.get(vm), &found.get(vm).spans, name, encoding)? as i64)
    }
}

/// Of the groups with this name, the last that matched.
pub fn named_group(vm: &Vm, pattern: Value, spans: &Spans, name: &[u8], encoding: Encoding) -> Result<usize> {
    let groups =
        if pattern.as_string().is_some() { &[] } else { pattern_of(vm, pattern)?.groups_named(name, encoding) };
    let group = groups.iter().rfind(|&&group| spans.get(group).is_some()).or(groups.last()).copied();
    group.ok_or_else(|| {
        let message = vm.string_from_vec([b"undefined group name reference: ", name].concat(), encoding);
        vm.with_detail(vm.index_error(""), sym!("message"), message.into())
    })
}

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::MATCH_DATA)
        .no_allocator()
        .method("[]", 1..=2, element)
        .method("string", 0, |vm, call| read(vm, call.this, |_, _, subject| subject.into()))
        .method("regexp", 0, regexp)
        .method("size", 0, |vm, call| read(vm, call.this, |_, found, _| found.spans.len().into()))
        .alias("length", "size")
        .method("to_s", 0, |vm, call| read(vm, call.this, |vm, found, subject| found.spans.text(vm, subject, 0)))
        .method("to_a", 0, |vm, call| read(vm, call.this, |vm, found, subject| found.spans.texts(vm, subject, 0)))
        .method("captures", 0, |vm, call| read(vm, call.this, |vm, found, subject| found.spans.texts(vm, subject, 1)))
        .alias("deconstruct", "captures")
        .method("pre_match", 0, |vm, call| {
            read(vm, call.this, |vm, found, subject| subject.view(vm, 0..found.whole().start).into())
        })
        .method("post_match", 0, |vm, call| {
            read(vm, call.this, |vm, found, subject| subject.view(vm, found.whole().end..subject.len()).into())
        })
        .method("begin", 1, |vm, call| position(vm, call, |text, span| text.index_of(span.start)))
        .method("end", 1, |vm, call| position(vm, call, |text, span| text.index_of(span.end)))
        .method("bytebegin", 1, |vm, call| position(vm, call, |_, span| span.start))
        .method("byteend", 1, |vm, call| position(vm, call, |_, span| span.end));
    boot.primitive("match_copy", 1, copy);
    boot.primitive("match_same_spans?", 2, |vm, call| {
        Ok((match_of(vm, call[0])?.get(vm).spans.0 == match_of(vm, call[1])?.get(vm).spans.0).into())
    });
    boot.primitive(
        "match_group",
        2,
        |vm, call| if call[0].is_nil() { Ok(Value::NIL) } else { group(vm, call[0], call[1]) },
    );
    boot.primitive("match_scan_result", 1, |vm, call| {
        read(vm, call[0], |vm, found, subject| found.spans.scan_result(vm, subject))
    });
    boot.primitive("match_first", 2, |vm, call| {
        let subject = vm.to_str(call[1])?;
        let mut matcher = Matcher::new(vm, call[0], subject)?;
        Ok(matcher.find(vm, 0)?.and_then(|_| matcher.finish(vm)).into())
    });
    boot.primitive("match_next", 1, |vm, call| {
        let found = match_of(vm, call[0])?.get(vm);
        let (pattern, subject) = (found.pattern.get(vm), found.subject(vm));
        let (previous, widened) = (found.whole(), found.widened.clone());
        let mut matcher = Matcher::resume(vm, pattern, subject, widened)?;
        Ok(matcher.find_after(vm, previous)?.and_then(|_| matcher.finish(vm)).into())
    });
    boot.primitive("match_append_gap", 3, append_gap);
}

fn match_of(vm: &Vm, value: Value) -> Result<Data<MatchData>> {
    value.as_data::<MatchData>().ok_or_else(|| vm.type_error("uninitialized MatchData"))
}

fn read(vm: &Vm, value: Value, part: impl FnOnce(&Vm, &MatchData, Str) -> Value) -> Result {
    let found = match_of(vm, value)?.get(vm);
    Ok(part(vm, found, found.subject(vm)))
}

fn copy(vm: &mut Vm, call: &Call) -> Result {
    let found = match_of(vm, call[0])?.get(vm);
    let (pattern, subject, spans) = (found.pattern.get(vm), found.subject(vm), found.spans.clone());
    Ok(MatchData::create(vm, pattern, subject, spans, None).into())
}

fn group(vm: &mut Vm, value: Value, group: Value) -> Result {
    let found = match_of(vm, value)?;
    let index = MatchData::group_index(vm, found, group)?;
    read(vm, value, |vm, found, subject| {
        let index = crate::text::positions::resolve(index, found.spans.len());
        index.map_or(Value::NIL, |index| found.spans.text(vm, subject, index))
    })
}

fn element(vm: &mut Vm, call: &Call) -> Result {
    let arguments = if call.get(1).is_some_and(|length| length.is_nil()) { &call.args()[..1] } else { call.args() };
    if arguments.len() == 1
        && (call[0].as_int().is_some() || call[0].as_sym().is_some() || call[0].as_string().is_some())
    {
        return group(vm, call.this, call[0]);
    }
    let all = read(vm, call.this, |vm, found, subject| found.spans.texts(vm, subject, 0))?;
    vm.tail_call(all, sym!("[]"), arguments, None)
}

fn regexp(vm: &mut Vm, call: &Call) -> Result {
    let found = match_of(vm, call.this)?;
    if let Some(literal) = found.get(vm).pattern.get(vm).as_string() {
        let regexp = new_regexp(vm, source::escaped(vm, literal), 0)?;
        found.get_mut(vm).pattern = Held::new(regexp);
    }
    Ok(found.get(vm).pattern.get(vm))
}

fn position(vm: &mut Vm, call: &Call, measure: fn(Text, Span<usize>) -> usize) -> Result {
    let found = match_of(vm, call.this)?;
    let index = MatchData::group_index(vm, found, call[0])?;
    let found = found.get(vm);
    if !(0..found.spans.len() as i64).contains(&index) {
        return Err(vm.index_error(format!("index {index} out of matches")));
    }
    Ok(found.spans.get(index as usize).map(|span| measure(Text::of(vm, found.subject(vm)), span)).into())
}

/// `(result, previous_match_or_nil, match)`: appends the text between the two matches.
fn append_gap(vm: &mut Vm, call: &Call) -> Result {
    let (result, found) = (vm.to_str(call[0])?, match_of(vm, call[2])?.get(vm));
    let start = call[1].as_data::<MatchData>().map_or(0, |previous| previous.get(vm).whole().end);
    let gap = found.subject(vm).slice(vm, start..found.whole().start.max(start));
    result.append(vm, gap)?;
    Ok(call[0])
}

//! Searching one string, repeatedly, for a Regexp or a literal String.

use super::match_data::{MatchData, Spans};
use super::pattern::{NO_ENCODING, Pattern};
use super::pattern_of;
use super::search::{Request, Searcher};
use super::widen::Widened;
use crate::encoding::shown_name;
use crate::text::{Text, check_valid, is_broken};
use rutile_compiler::encoding::Family;
use rutile_regexp::{Mode, Target};
use rutile_vm::prelude::*;
use std::ops::Range as Span;
use std::sync::Arc;

pub struct Matcher {
    pub pattern: Value,
    /// The groups of the last search that succeeded; empty before that.
    pub spans: Spans,
    /// Where the subject starts as far as `\A` and look-behind can tell. No search may start before it.
    pub origin: usize,
    subject: Str,
    searcher: Searcher,
    pub widened: Option<Arc<Widened>>,
}

fn check_compatible(vm: &Vm, pattern: &Pattern, subject: Str) -> Result<()> {
    check_valid(vm, subject)?;
    let encoding = subject.encoding();
    let are_ascii_compatible = encoding.is_ascii_compatible() && pattern.encoding.is_ascii_compatible();
    if encoding == pattern.encoding || (are_ascii_compatible && (!pattern.is_fixed() || subject.is_ascii())) {
        return Ok(());
    }
    let (regexp, string) = (shown_name(pattern.encoding), shown_name(encoding));
    let message = format!("incompatible encoding regexp match ({regexp} regexp with {string} string)");
    Err(vm.error(ClassId::COMPATIBILITY_ERROR, message))
}

impl Matcher {
    #[inline]
    pub fn new(vm: &mut Vm, pattern: Value, subject: Str) -> Result<Self> {
        Self::resume(vm, pattern, subject, None)
    }

    /// `widened` is what an earlier search made of the same subject.
    #[inline]
    pub fn resume(vm: &mut Vm, pattern: Value, subject: Str, widened: Option<Arc<Widened>>) -> Result<Self> {
        vm.require_frames()?;
        let mut matcher =
            Self { pattern, spans: Spans::default(), origin: 0, subject, searcher: Searcher::new(), widened };
        match pattern.as_string() {
            Some(literal) => drop(vm.compatible_encoding(subject, literal)?),
            None => matcher.prepare(vm)?,
        }
        Ok(matcher)
    }

    /// For a caller that makes one search, and afterwards uses nothing but its MatchData.
    #[inline]
    pub fn accepting_snapshot(mut self) -> Self {
        self.searcher.accepts_snapshot = true;
        self
    }

    fn prepare(&mut self, vm: &mut Vm) -> Result<()> {
        let (encoding, options) = (self.subject.encoding(), pattern_of(vm, self.pattern)?.options);
        if options & NO_ENCODING != 0 && encoding != Encoding::BINARY && !self.subject.is_ascii() {
            check_compatible(vm, pattern_of(vm, self.pattern)?, self.subject)?;
            vm.warn(format!("historical binary regexp match /.../n against {} string", encoding.name()))?;
        }
        let pattern = pattern_of(vm, self.pattern)?;
        check_compatible(vm, pattern, self.subject)?;
        let is_ascii = encoding.is_ascii_compatible() && self.subject.is_ascii();
        let is_plain = |encoding: Encoding| encoding == Encoding::US_ASCII || encoding == Encoding::BINARY;
        let bytes_will_do = is_ascii || (encoding.family() == Family::SingleByte && !pattern.classifies_letters);
        if !is_plain(if bytes_will_do { pattern.encoding } else { encoding }) {
            self.searcher.target = Target::Utf8;
            if !is_ascii && encoding.family() != Family::Utf8 {
                self.widened.get_or_insert_with(|| Arc::new(Widened::new(Text::of(vm, self.subject))));
            }
        }
        if self.widened.as_ref().map_or(self.subject.len(), |widened| widened.text.len()) >= i32::MAX as usize {
            return Err(vm.range_error("string too long to match (the limit is 2 GB)"));
        }
        Ok(())
    }

    #[inline]
    fn searched_offset(&self, offset: usize) -> usize {
        self.widened.as_ref().map_or(offset, |widened| widened.copy_offset(offset))
    }

    /// Also notes the groups, if asked to.
    #[inline]
    fn run(&mut self, vm: &mut Vm, from: usize, mode: Mode, wants_groups: bool) -> Result<bool> {
        let origin = self.searched_offset(self.origin);
        let (from, widened) = (self.searched_offset(from) - origin, self.widened.as_deref());
        let copy = widened.map(|widened| widened.text.as_bytes());
        let request = Request { regexp: self.pattern, subject: self.subject, copy, mode, origin, from };
        let offset = |at: usize| widened.map_or(origin + at, |widened| widened.original_offset(origin + at));
        let found = self.searcher.search(vm, request, |search| {
            if wants_groups {
                self.spans.assign(search.groups().map(|span| span.map(|span| offset(span.start)..offset(span.end))));
            }
        });
        Ok(found?.is_some())
    }

    #[inline]
    fn locate(&mut self, vm: &mut Vm, from: usize, mode: Mode) -> Result<Option<Span<usize>>> {
        if from > self.subject.len() {
            return Ok(None);
        }
        if let Some(literal) = self.pattern.as_string() {
            let start = Text::of(vm, self.subject).find(literal.bytes(vm), from).filter(|_| !is_broken(literal));
            let Some(start) = start else { return Ok(None) };
            self.spans.assign([Some(start..start + literal.len())]);
            return Ok(self.spans.get(0));
        }
        Ok(if self.run(vm, from, mode, true)? { self.spans.get(0) } else { None })
    }

    #[inline]
    pub fn find(&mut self, vm: &mut Vm, from: usize) -> Result<Option<Span<usize>>> {
        self.locate(vm, from, Mode::Forward)
    }

    /// The next match, which is never `previous` again.
    #[inline]
    pub fn find_after(&mut self, vm: &mut Vm, previous: Span<usize>) -> Result<Option<Span<usize>>> {
        if !previous.is_empty() {
            match self.find(vm, previous.end)? {
                // `\K` in a look-behind gives a match that takes nothing new and yet is not empty.
                Some(span) if span.end == previous.end && !span.is_empty() => {}
                found => return Ok(found),
            }
        }
        self.find(vm, Text::of(vm, self.subject).step(previous.end))
    }

    /// For a Regexp only, as are `match_at` and `is_match`.
    pub fn rfind(&mut self, vm: &mut Vm, from: usize) -> Result<Option<Span<usize>>> {
        self.locate(vm, from, Mode::Backward)
    }

    pub fn match_at(&mut self, vm: &mut Vm, at: usize) -> Result<Option<Span<usize>>> {
        self.locate(vm, at, Mode::Anchored)
    }

    pub fn is_match(&mut self, vm: &mut Vm, from: usize) -> Result<bool> {
        Ok(from <= self.subject.len() && self.run(vm, from, Mode::Forward, false)?)
    }

    pub fn has_names(&self, vm: &Vm) -> bool {
        self.pattern.as_string().is_none()
            && pattern_of(vm, self.pattern).is_ok_and(|pattern| !pattern.names().is_empty())
    }

    /// The last search that succeeded, as a MatchData.
    pub fn finish(self, vm: &mut Vm) -> Option<Data<MatchData>> {
        let subject = self.searcher.snapshot.unwrap_or(self.subject);
        (!self.spans.is_empty()).then(|| MatchData::create(vm, self.pattern, subject, self.spans, self.widened))
    }

    /// Sets `$~` to the last search that succeeded.
    pub fn record(self, vm: &mut Vm) -> Option<Data<MatchData>> {
        let found = self.finish(vm);
        vm.set_last_match(found.into());
        found
    }

    pub fn find_and_record(mut self, vm: &mut Vm, from: usize) -> Result<Option<Data<MatchData>>> {
        self.find(vm, from)?;
        Ok(self.record(vm))
    }
}

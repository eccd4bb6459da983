//! `split` and `scan`.

use crate::regexp::{self, Matcher};
use crate::text::{Text, check_valid, is_space};
use rutile_vm::prelude::*;
use std::ops::Range as Span;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING).method("split", 0..=2, split).method("scan", 1, scan);
}

struct Fields {
    string: Str,
    values: Vec<Value>,
    /// Where the text that is not yet in a field starts.
    rest: usize,
    cuts_left: usize,
}

impl Fields {
    #[inline]
    fn cut(&mut self, vm: &Vm, separator: Span<usize>) -> Result<()> {
        self.values.push(self.string.slice(vm, self.rest..separator.start).into());
        self.rest = separator.end;
        self.cuts_left -= 1;
        vm.check_progress(self.values.len())
    }

    fn cut_at_white_space(&mut self, vm: &Vm) -> Result<()> {
        let text = Text::of(vm, self.string);
        let len = text.bytes.len();
        let skip_while = |mut at: usize, blank: bool| {
            if text.encoding.is_ascii_compatible() {
                return at + text.bytes[at..].iter().take_while(|&&byte| is_space(byte) == blank).count();
            }
            let code_at =
                |at: usize| text.code(&text.bytes[at..text.step(at)]).and_then(|code| u8::try_from(code).ok());
            while at < len && code_at(at).is_some_and(is_space) == blank {
                at = text.step(at);
            }
            at
        };
        self.rest = skip_while(0, true);
        while self.cuts_left > 0 {
            let end = skip_while(self.rest, false);
            if end == len {
                break;
            }
            self.cut(vm, end..skip_while(end, true))?;
        }
        Ok(())
    }

    fn cut_at_string(&mut self, vm: &Vm, separator: Str) -> Result<()> {
        let (text, separator) = (Text::of(vm, self.string), separator.bytes(vm));
        while self.cuts_left > 0 && self.rest < text.bytes.len() {
            let found = if separator.is_empty() { Some(text.step(self.rest)) } else { text.find(separator, self.rest) };
            let Some(start) = found else { break };
            self.cut(vm, start..start + separator.len())?;
        }
        Ok(())
    }

    fn cut_at_matches(&mut self, vm: &mut Vm, pattern: Value) -> Result<()> {
        let mut matcher = Matcher::new(vm, pattern, self.string)?;
        let mut from = 0;
        while self.cuts_left > 0
            && let Some(span) = matcher.find(vm, from)?
        {
            if span.end <= self.rest {
                from = Text::of(vm, self.string).step(from);
                continue;
            }
            from = span.end;
            self.cut(vm, span.start.max(self.rest)..span.end)?;
            for span in (1..matcher.spans.len()).filter_map(|group| matcher.spans.get(group)) {
                self.values.push(self.string.slice(vm, span).into());
                vm.check_progress(self.values.len())?;
            }
        }
        Ok(())
    }
}

fn split(vm: &mut Vm, call: &Call) -> Result {
    let string = call.string(vm)?;
    let limit = call.get(1).map_or(Ok(0), |limit| vm.to_int(limit))?;
    if i32::try_from(limit).is_err() {
        let size = if limit < 0 { "small" } else { "big" };
        return Err(vm.range_error(format!("integer {limit} too {size} to convert to 'int'")));
    }
    let cuts_left = if limit > 0 { limit as usize - 1 } else { usize::MAX };
    let mut fields = Fields { string, values: Vec::new(), rest: 0, cuts_left };
    if limit != 1 {
        cut(vm, &mut fields, call.get(0))?;
    }
    if !string.is_empty() {
        fields.values.push(string.slice(vm, fields.rest..string.len()).into());
    }
    while limit == 0 && fields.values.last().and_then(|last| last.as_string()).is_some_and(|last| last.is_empty()) {
        fields.values.pop();
    }
    let fields = vm.array(&fields.values).into();
    if call.block.is_some() {
        return vm.tail_call(Value::PRIMITIVE, sym!("string_yield_fields"), &[call.this, fields], call.block);
    }
    Ok(fields)
}

fn cut(vm: &mut Vm, fields: &mut Fields, pattern: Option<Value>) -> Result<()> {
    let mut pattern = pattern.unwrap_or(Value::NIL);
    if pattern.is_nil() {
        pattern = vm.ivar(Value::PRIMITIVE, sym!("field_separator"));
        if !pattern.is_nil() {
            vm.warn_deprecated("$; is set to non-nil value")?;
        }
    }
    let separator = if pattern.is_nil() { None } else { regexp::to_pattern(vm, pattern)?.as_string() };
    check_valid(vm, fields.string)?;
    match separator {
        Some(separator) => {
            check_valid(vm, separator)?;
            if separator.bytes(vm) == &crate::encoding::codes::ascii_in(separator.encoding(), b" ")[..] {
                fields.cut_at_white_space(vm)?;
            } else {
                vm.compatible_encoding(fields.string, separator)?;
                fields.cut_at_string(vm, separator)?;
            }
        }
        None if pattern.is_nil() => fields.cut_at_white_space(vm)?,
        None => fields.cut_at_matches(vm, pattern)?,
    }
    Ok(())
}

fn scan(vm: &mut Vm, call: &Call) -> Result {
    let (string, pattern) = (call.string(vm)?, regexp::to_pattern(vm, call[0])?);
    if pattern.as_string().is_some_and(crate::text::is_broken) {
        return Err(vm.error(ClassId::REGEXP_ERROR, "invalid multibyte character"));
    }
    check_valid(vm, string)?;
    if call.block.is_some() {
        return vm.tail_call(Value::PRIMITIVE, sym!("string_scan"), &[call.this, pattern], call.block);
    }
    let mut matcher = Matcher::new(vm, pattern, string)?;
    let (mut results, mut found) = (Vec::new(), matcher.find(vm, 0)?);
    while let Some(span) = found {
        results.push(matcher.spans.scan_result(vm, string));
        vm.check_progress(results.len())?;
        found = matcher.find_after(vm, span)?;
    }
    matcher.record(vm);
    Ok(vm.array(&results).into())
}

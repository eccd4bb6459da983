//! `sub` and `gsub` with a replacement string. A block or a Hash is handed to Ruby.

use super::edit::{Edit, copied, in_place};
use crate::regexp::{self, Matcher};
use crate::text::Text;
use rutile_vm::prelude::*;
use std::ops::Range as Span;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::STRING)
        .method("sub", 1..=2, substitute::<false, false>)
        .method("sub!", 1..=2, substitute::<false, true>)
        .method("gsub", 1..=2, substitute::<true, false>)
        .method("gsub!", 1..=2, substitute::<true, true>);
}

fn substitute<const ALL: bool, const IN_PLACE: bool>(vm: &mut Vm, call: &Call) -> Result {
    if IN_PLACE {
        vm.check_frozen(call.this)?;
    }
    let table = match call.get(1) {
        Some(replacement) if replacement.as_string().is_none() => vm.try_hash(replacement)?,
        _ => None,
    };
    if call.len() == 2 && table.is_none() {
        return if IN_PLACE { in_place(vm, call, replace::<ALL>) } else { copied(vm, call, replace::<ALL>) };
    }
    if table.is_none() && call.block.is_none() {
        if !ALL {
            return Err(vm.arity_error(1, 2, Some(2)));
        }
        let name = if IN_PLACE { sym!("gsub!") } else { sym!("gsub") };
        return vm.tail_call(Value::PRIMITIVE, sym!("enumerator"), &[call.this, name.into(), call[0]], None);
    }
    let arguments = [call.this, regexp::to_pattern(vm, call[0])?, table.into(), ALL.into(), IN_PLACE.into()];
    vm.tail_call(Value::PRIMITIVE, sym!("string_substitute"), &arguments, call.block)
}

/// A result being assembled from parts of a subject and of a replacement.
struct Output {
    bytes: Vec<u8>,
    /// The string whose encoding the non-ASCII bytes so far are in.
    decided_by: Option<Str>,
    /// Whether the two encodings differ, so that each part has to be looked at.
    is_mixed: bool,
}

impl Output {
    #[inline]
    fn push(&mut self, vm: &Vm, source: Str, span: Span<usize>) -> Result<()> {
        let part = &source.bytes(vm)[span];
        if self.is_mixed && !part.is_empty() && !(source.encoding().is_ascii_compatible() && part.is_ascii()) {
            vm.compatible_encoding(*self.decided_by.get_or_insert(source), source)?;
        }
        vm.reserve(&mut self.bytes, part.len())?;
        self.bytes.extend_from_slice(part);
        Ok(())
    }
}

fn replace<const ALL: bool>(vm: &mut Vm, string: Str, call: &Call) -> Result<Edit> {
    let (replacement, pattern) = (vm.to_str(call[1])?, regexp::to_pattern(vm, call[0])?);
    let mut matcher = Matcher::new(vm, pattern, string)?;
    let Some(mut span) = matcher.find(vm, 0)? else {
        matcher.record(vm);
        return Ok(Edit::Unchanged);
    };
    let is_mixed = string.encoding() != replacement.encoding();
    if is_mixed && !(string.encoding().is_ascii_compatible() && replacement.encoding().is_ascii_compatible()) {
        vm.compatible_encoding(string, replacement)?;
    }
    vm.check_size(string.len())?;
    let mut output = Output { bytes: Vec::with_capacity(string.len() + replacement.len()), decided_by: None, is_mixed };
    let has_references = replacement.bytes(vm).contains(&b'\\');
    let mut copied = 0;
    loop {
        output.push(vm, string, copied..span.start.max(copied))?;
        if has_references {
            expand(vm, &mut output, replacement, string, &matcher)?;
        } else {
            output.push(vm, replacement, 0..replacement.len())?;
        }
        copied = span.end.max(copied);
        match if ALL { matcher.find_after(vm, span)? } else { None } {
            Some(next) => span = next,
            None => break,
        }
    }
    output.push(vm, string, copied..string.len())?;
    matcher.record(vm);
    Ok(Edit::Rewrite(output.bytes, output.decided_by.unwrap_or(string).encoding()))
}

/// Appends `template` with its back-references filled in.
fn expand(vm: &Vm, output: &mut Output, template: Str, subject: Str, matcher: &Matcher) -> Result<()> {
    let (text, spans) = (Text::of(vm, template), &matcher.spans);
    let whole = spans.get(0).unwrap_or_default();
    let mut copied = 0;
    while let Some(at) = text.find(b"\\", copied).filter(|at| at + 1 < text.bytes.len()) {
        output.push(vm, template, copied..at)?;
        copied = at + 2;
        let span = match text.bytes[at + 1] {
            b'0' | b'&' => Some(whole.clone()),
            digit @ b'1'..=b'9' => spans.get(usize::from(digit - b'0')).filter(|_| !matcher.has_names(vm)),
            b'`' => Some(0..whole.start),
            b'\'' => Some(whole.end..subject.len()),
            b'+' => spans.last_matched(),
            b'k' if text.bytes.get(copied) == Some(&b'<') => {
                let end =
                    text.find(b">", copied).ok_or_else(|| vm.runtime_error("invalid group name reference format"))?;
                let group =
                    regexp::named_group(vm, matcher.pattern, spans, &text.bytes[copied + 1..end], text.encoding)?;
                copied = end + 1;
                spans.get(group)
            }
            other => {
                output.bytes.push(b'\\');
                copied -= usize::from(other != b'\\');
                None
            }
        };
        output.push(vm, subject, span.unwrap_or_default())?;
    }
    output.push(vm, template, copied..text.bytes.len())
}

//! Hands a YAML text to Ruby, one event at a time.

use super::events::{Collection, Event, Mark, Name, Problem};
use super::libyaml::{LONGEST_TOKEN, Parser};
use rutile_vm::prelude::*;
use smallvec::{SmallVec, smallvec};

/// Psych builds values by recursion. This is deeper than CRuby's stack lets it go, and well within ours.
const MAX_NESTING: usize = 4000;

struct Reading {
    /// Absent while it runs, since the source's `read` may do anything, and after a problem.
    parser: Option<Parser>,
    /// How many bytes the source has given.
    offset: usize,
    depth: usize,
    end: Mark,
}

/// It holds no value, but libyaml's state is not `Send`.
impl Trace for Reading {
    fn trace(&self, _: &mut Tracer) {}
}

impl Payload for Reading {
    fn outside_size(&self) -> usize {
        64 << 10
    }
}

pub fn define(boot: &mut Boot) {
    boot.primitive("yaml_parser", 1, |vm, call| {
        let parser = Some(Parser::new(vm.to_int(call[0])? as u32));
        Ok(vm.new_data(ClassId::INTERNAL, Reading { parser, offset: 0, depth: 0, end: Mark::default() }).into())
    });
    boot.primitive("yaml_next_event", 3, next_event);
    boot.primitive("yaml_mark", 1, |vm, call| {
        let Mark { index, line, column } = reading(vm, call[0])?.get(vm).end;
        Ok(vm.array(&[index, line, column].map(|count| vm.uint(count))).into())
    });
}

fn reading(vm: &Vm, value: Value) -> Result<Data<Reading>> {
    value.as_data().ok_or_else(|| vm.type_error("not a YAML parser"))
}

/// Adds at most `size` bytes of a String or an IO.
fn read(vm: &mut Vm, source: Value, offset: usize, size: usize, bytes: &mut Vec<u8>) -> Result<()> {
    if let Some(text) = source.as_string() {
        let rest = text.bytes(vm).get(offset..).unwrap_or_default();
        bytes.extend_from_slice(&rest[..size.min(rest.len())]);
    } else if let Some(part) = vm.call(source, sym!("read"), &[size.into()])?.present() {
        bytes.extend_from_slice(vm.to_str(part)?.bytes(vm));
    }
    Ok(())
}

/// `(parser, source, path)`. Gives the event's place, the handler's method for it and its arguments; nil at the end.
fn next_event(vm: &mut Vm, call: &Call) -> Result {
    let state = reading(vm, call[0])?;
    let Some(mut parser) = state.get_mut(vm).parser.take() else { return Ok(Value::NIL) };
    let (start, mut interruption) = (state.get(vm).offset, Ok(()));
    let mut offset = start;
    let outcome = parser.next(&mut |size, bytes| {
        interruption = read(vm, call[1], offset, size, bytes);
        offset += bytes.len();
        interruption.is_ok() && offset - start < LONGEST_TOKEN
    });
    interruption?;
    let (event, [first, last]) = match outcome {
        Ok(Some(found)) => found,
        Ok(None) => return Ok(Value::NIL),
        Err(problem) => return refuse(vm, call[2], problem),
    };
    let state = state.get_mut(vm);
    match event {
        Event::SequenceStart(_) | Event::MappingStart(_) => state.depth += 1,
        Event::SequenceEnd | Event::MappingEnd => state.depth -= 1,
        _ => {}
    }
    if state.depth > MAX_NESTING {
        let what = format!("exceeded the maximum nesting depth of {MAX_NESTING}");
        return refuse(vm, call[2], Problem { what, context: None, mark: first, offset: 0 });
    }
    (state.parser, state.offset, state.end) = (Some(parser), offset, last);
    let mut fields = message(vm, event);
    fields.extend([first.line, first.column, last.line, last.column].map(|count| vm.uint(count)));
    Ok(vm.array(&fields).into())
}

fn refuse(vm: &mut Vm, path: Value, Problem { what, context, mark, offset }: Problem) -> Result {
    let [line, column, offset] = [mark.line + 1, mark.column + 1, offset].map(|count| vm.uint(count));
    let (what, context) = (vm.ascii_string(&what).into(), context.map(|context| vm.ascii_string(&context)).into());
    vm.tail_call(Value::PRIMITIVE, sym!("yaml_refuse"), &[path, line, column, offset, what, context], None)
}

fn message(vm: &Vm, event: Event) -> SmallVec<[Value; 11]> {
    let string = |bytes: &[u8]| vm.new_string(bytes, Encoding::UTF_8).value();
    let name = |name: Name| Value::from(name.map(|name| string(name.as_bytes())));
    let opening = |method: Sym, Collection { anchor, tag, is_implicit, style }| {
        smallvec![method.into(), name(anchor), name(tag), Value::from(is_implicit), Value::from(style)]
    };
    match event {
        Event::StreamStart { encoding } => smallvec![sym!("start_stream").into(), encoding.into()],
        Event::StreamEnd => smallvec![sym!("end_stream").into()],
        Event::DocumentStart { version, tags, is_implicit } => {
            let version: Vec<_> = version.into_iter().flatten().map(Value::from).collect();
            let tags: Vec<_> = tags.into_iter().map(|pair| vm.array(&pair.map(Some).map(name)).value()).collect();
            smallvec![
                sym!("start_document").into(),
                vm.array(&version).into(),
                vm.array(&tags).into(),
                is_implicit.into()
            ]
        }
        Event::DocumentEnd { is_implicit } => smallvec![sym!("end_document").into(), is_implicit.into()],
        Event::Alias(anchor) => smallvec![sym!("alias").into(), name(Some(anchor))],
        Event::Scalar { text, anchor, tag, is_plain, is_quoted, style } => {
            let method = sym!("scalar").into();
            smallvec![method, string(&text), name(anchor), name(tag), is_plain.into(), is_quoted.into(), style.into()]
        }
        Event::SequenceStart(collection) => opening(sym!("start_sequence"), collection),
        Event::SequenceEnd => smallvec![sym!("end_sequence").into()],
        Event::MappingStart(collection) => opening(sym!("start_mapping"), collection),
        Event::MappingEnd => smallvec![sym!("end_mapping").into()],
    }
}

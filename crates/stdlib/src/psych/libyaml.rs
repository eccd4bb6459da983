//! A safe face for `libyaml-rs`, which keeps the C library's interface. Nothing here knows of Ruby.
//!
//! The library panics only on a null argument, a handler that is unset or set twice, or a count that overflows.
#![allow(unsafe_code)]

use super::events::{Collection, Event, Mark, Name, Problem};
use libyaml_rs::*;
use std::cell::Cell;
use std::ffi::{CStr, CString, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

const ENCODINGS: [yaml_encoding_t; 4] =
    [YAML_ANY_ENCODING, YAML_UTF8_ENCODING, YAML_UTF16LE_ENCODING, YAML_UTF16BE_ENCODING];
const SEQUENCE_STYLES: [yaml_sequence_style_t; 3] =
    [YAML_ANY_SEQUENCE_STYLE, YAML_BLOCK_SEQUENCE_STYLE, YAML_FLOW_SEQUENCE_STYLE];
const MAPPING_STYLES: [yaml_mapping_style_t; 3] =
    [YAML_ANY_MAPPING_STYLE, YAML_BLOCK_MAPPING_STYLE, YAML_FLOW_MAPPING_STYLE];
const SCALAR_STYLES: [yaml_scalar_style_t; 6] = [
    YAML_ANY_SCALAR_STYLE,
    YAML_PLAIN_SCALAR_STYLE,
    YAML_SINGLE_QUOTED_SCALAR_STYLE,
    YAML_DOUBLE_QUOTED_SCALAR_STYLE,
    YAML_LITERAL_SCALAR_STYLE,
    YAML_FOLDED_SCALAR_STYLE,
];

/// The library counts the length of one token in 32 bits.
pub const LONGEST_TOKEN: usize = 1 << 30;

/// An unknown number means "any".
fn numbered<T: Copy>(choices: &[T], number: u32) -> T {
    *choices.get(number as usize).unwrap_or(&choices[0])
}

/// # Safety
/// `text` is null or ends in NUL.
unsafe fn name_at<T>(text: *const T) -> Name {
    // SAFETY: as the caller promises.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast()) }.to_owned())
}

fn lossy(name: Name) -> Option<String> {
    name.map(|name| name.to_string_lossy().into_owned())
}

fn pointer(name: &Name) -> *const u8 {
    name.as_ref().map_or(null(), |name| name.as_ptr().cast())
}

fn mark(mark: yaml_mark_t) -> Mark {
    Mark { index: mark.index, line: mark.line, column: mark.column }
}

/// Adds at most this many bytes to the Vec, none at the end of the text. It gives false if it fails.
pub type Read<'a> = &'a mut dyn FnMut(usize, &mut Vec<u8>) -> bool;

struct ParserState {
    raw: MaybeUninit<yaml_parser_t>,
    /// Points to a `Read` while `next` runs.
    read: Cell<*mut c_void>,
}

/// The library keeps pointers into the state, so that is reached through this one pointer alone.
pub struct Parser(*mut ParserState);

impl Parser {
    pub fn new(encoding: u32) -> Self {
        let state = Box::into_raw(Box::new(ParserState { raw: MaybeUninit::uninit(), read: Cell::new(null_mut()) }));
        let parser = Self(state);
        // SAFETY: the state stays where it is until `drop`. Initializing has no way to fail.
        unsafe {
            _ = yaml_parser_initialize(parser.raw());
            yaml_parser_set_input(parser.raw(), read_some, state.cast());
            yaml_parser_set_encoding(parser.raw(), numbered(&ENCODINGS, encoding));
        }
        parser
    }

    fn raw(&self) -> *mut yaml_parser_t {
        // SAFETY: the state is live.
        unsafe { (&raw mut (*self.0).raw).cast() }
    }

    /// The next event with its start and end. There is none after the stream's end or a problem.
    pub fn next(&mut self, mut read: Read) -> Result<Option<(Event, [Mark; 2])>, Problem> {
        let mut event = MaybeUninit::<yaml_event_t>::uninit();
        // SAFETY: `read` outlives the one call that uses it. That call fills the event if it succeeds, and otherwise
        // leaves static texts in the parser.
        unsafe {
            (*self.0).read.set((&raw mut read).cast());
            if !yaml_parser_parse(self.raw(), event.as_mut_ptr()).ok {
                let state: &yaml_parser_t = &*self.raw();
                let (what, context) =
                    (lossy(name_at(state.problem)).unwrap_or_default(), lossy(name_at(state.context)));
                return Err(Problem { what, context, mark: mark(state.context_mark), offset: state.problem_offset });
            }
            let event = event.assume_init_mut();
            let copy = owned_event(event).map(|copy| (copy, [event.start_mark, event.end_mark].map(mark)));
            yaml_event_delete(event);
            Ok(copy)
        }
    }
}

impl Drop for Parser {
    fn drop(&mut self) {
        // SAFETY: `new` boxed and initialized it, and nothing else refers to it.
        unsafe {
            yaml_parser_delete(self.raw());
            drop(Box::from_raw(self.0));
        }
    }
}

/// # Safety
/// Only for the library to call during `Parser::next`, with room for `size` bytes at `buffer`.
unsafe fn read_some(state: *mut c_void, buffer: *mut u8, size: u64, count: *mut u64) -> i32 {
    let mut bytes = Vec::new();
    // SAFETY: as above, and no more than `size` bytes are copied.
    unsafe {
        let read = &mut *(*state.cast::<ParserState>()).read.get().cast::<Read>();
        if !read(size as usize, &mut bytes) || bytes.len() as u64 > size {
            return 0;
        }
        buffer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        *count = bytes.len() as u64;
    }
    1
}

/// # Safety
/// The parser made the event.
unsafe fn owned_event(event: &yaml_event_t) -> Option<Event> {
    // SAFETY: each arm reads the member of the union that the type names, whose pointers are valid or null.
    unsafe {
        Some(match event.type_ {
            YAML_STREAM_START_EVENT => Event::StreamStart { encoding: event.data.stream_start.encoding as u32 },
            YAML_STREAM_END_EVENT => Event::StreamEnd,
            YAML_DOCUMENT_START_EVENT => {
                let start = event.data.document_start;
                let (mut next, mut tags) = (start.tag_directives.start, Vec::new());
                while next != start.tag_directives.end {
                    tags.push([name_at((*next).handle)?, name_at((*next).prefix)?]);
                    next = next.add(1);
                }
                let version = start.version_directive.as_ref().map(|version| [version.major, version.minor]);
                Event::DocumentStart { version, tags, is_implicit: start.implicit }
            }
            YAML_DOCUMENT_END_EVENT => Event::DocumentEnd { is_implicit: event.data.document_end.implicit },
            YAML_ALIAS_EVENT => Event::Alias(name_at(event.data.alias.anchor)?),
            YAML_SCALAR_EVENT => {
                let scalar = event.data.scalar;
                Event::Scalar {
                    text: std::slice::from_raw_parts(scalar.value, scalar.length as usize).to_vec(),
                    anchor: name_at(scalar.anchor),
                    tag: name_at(scalar.tag),
                    is_plain: scalar.plain_implicit,
                    is_quoted: scalar.quoted_implicit,
                    style: scalar.style as u32,
                }
            }
            YAML_SEQUENCE_START_EVENT => {
                let start = event.data.sequence_start;
                let (anchor, tag) = (name_at(start.anchor), name_at(start.tag));
                Event::SequenceStart(Collection { anchor, tag, is_implicit: start.implicit, style: start.style as u32 })
            }
            YAML_SEQUENCE_END_EVENT => Event::SequenceEnd,
            YAML_MAPPING_START_EVENT => {
                let start = event.data.mapping_start;
                let (anchor, tag) = (name_at(start.anchor), name_at(start.tag));
                Event::MappingStart(Collection { anchor, tag, is_implicit: start.implicit, style: start.style as u32 })
            }
            YAML_MAPPING_END_EVENT => Event::MappingEnd,
            _ => return None,
        })
    }
}

struct EmitterState {
    raw: MaybeUninit<yaml_emitter_t>,
    output: Vec<u8>,
}

pub struct Emitter {
    /// As with `Parser`, the only way to the state.
    state: *mut EmitterState,
    /// The library's stacks are not sound after a failure, so it is not called again.
    failure: Option<String>,
}

impl Emitter {
    pub fn new() -> Self {
        let state = Box::into_raw(Box::new(EmitterState { raw: MaybeUninit::uninit(), output: Vec::new() }));
        let emitter = Self { state, failure: None };
        // SAFETY: the state stays where it is until `drop`. Initializing has no way to fail.
        unsafe {
            _ = yaml_emitter_initialize(emitter.raw());
            yaml_emitter_set_output(emitter.raw(), write_some, state.cast());
            yaml_emitter_set_unicode(emitter.raw(), true);
            yaml_emitter_set_indent(emitter.raw(), 2);
        }
        emitter
    }

    fn raw(&self) -> *mut yaml_emitter_t {
        // SAFETY: the state is live.
        unsafe { (&raw mut (*self.state).raw).cast() }
    }

    pub fn configure(&mut self, indentation: i32, width: i32, is_canonical: bool) {
        // SAFETY: the emitter is initialized, and each call takes any value.
        unsafe {
            yaml_emitter_set_indent(self.raw(), indentation);
            yaml_emitter_set_width(self.raw(), width);
            yaml_emitter_set_canonical(self.raw(), is_canonical);
        }
    }

    /// Gives the text that is ready: some whenever the buffer fills, and the rest at a document's end.
    pub fn emit(&mut self, event: &Event) -> Result<Vec<u8>, String> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let mut event = raw_event(event).ok_or("text for YAML must be valid UTF-8, and under 1 GiB")?;
        // SAFETY: the emitter takes the event over, even if it fails, and then leaves a static text.
        unsafe {
            if yaml_emitter_emit(self.raw(), &mut event).ok {
                return Ok(std::mem::take(&mut (*self.state).output));
            }
            let state: &yaml_emitter_t = &*self.raw();
            Err(self.failure.insert(lossy(name_at(state.problem)).unwrap_or_default()).clone())
        }
    }
}

impl Drop for Emitter {
    fn drop(&mut self) {
        // SAFETY: `new` boxed and initialized it, and nothing else refers to it.
        unsafe {
            yaml_emitter_delete(self.raw());
            drop(Box::from_raw(self.state));
        }
    }
}

/// # Safety
/// Only for the library to call during `Emitter::emit`, with `size` bytes at `buffer`.
unsafe fn write_some(state: *mut c_void, buffer: *mut u8, size: u64) -> i32 {
    // SAFETY: as above.
    unsafe { (*state.cast::<EmitterState>()).output.extend(std::slice::from_raw_parts(buffer, size as usize)) };
    1
}

/// `None` if a text is too long or not UTF-8.
fn raw_event(event: &Event) -> Option<yaml_event_t> {
    let mut raw = MaybeUninit::<yaml_event_t>::uninit();
    let out = raw.as_mut_ptr();
    // SAFETY: each call copies what it is given, all of which outlives it, and fills the event if it succeeds. The two
    // directives are `repr(C)` structs of two like fields, which the library alone may construct.
    unsafe {
        let made = match event {
            Event::StreamStart { encoding } => yaml_stream_start_event_initialize(out, numbered(&ENCODINGS, *encoding)),
            Event::StreamEnd => yaml_stream_end_event_initialize(out),
            Event::DocumentStart { version, tags, is_implicit } => {
                let mut version = *version;
                let version = version.as_mut().map_or(null_mut(), |pair| pair.as_mut_ptr().cast());
                let mut tags: Vec<_> =
                    tags.iter().map(|pair| pair.each_ref().map(|text: &CString| text.as_ptr())).collect();
                let tags = tags.as_mut_ptr_range();
                yaml_document_start_event_initialize(out, version, tags.start.cast(), tags.end.cast(), *is_implicit)
            }
            Event::DocumentEnd { is_implicit } => yaml_document_end_event_initialize(out, *is_implicit),
            Event::Alias(anchor) => yaml_alias_event_initialize(out, anchor.as_ptr().cast()),
            Event::Scalar { text, anchor, tag, is_plain, is_quoted, style } => {
                let text = str::from_utf8(text).ok().filter(|text| text.len() < LONGEST_TOKEN)?;
                let (anchor, tag, style) = (pointer(anchor), pointer(tag), numbered(&SCALAR_STYLES, *style));
                yaml_scalar_event_initialize(
                    out,
                    anchor,
                    tag,
                    text.as_ptr(),
                    text.len() as i32,
                    *is_plain,
                    *is_quoted,
                    style,
                )
            }
            Event::SequenceStart(Collection { anchor, tag, is_implicit, style }) => {
                let style = numbered(&SEQUENCE_STYLES, *style);
                yaml_sequence_start_event_initialize(out, pointer(anchor), pointer(tag), *is_implicit, style)
            }
            Event::SequenceEnd => yaml_sequence_end_event_initialize(out),
            Event::MappingStart(Collection { anchor, tag, is_implicit, style }) => {
                let style = numbered(&MAPPING_STYLES, *style);
                yaml_mapping_start_event_initialize(out, pointer(anchor), pointer(tag), *is_implicit, style)
            }
            Event::MappingEnd => yaml_mapping_end_event_initialize(out),
        };
        made.ok.then(|| raw.assume_init())
    }
}

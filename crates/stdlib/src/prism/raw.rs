//! A safe face for Prism's C parser and its serialiser. Nothing here knows of Ruby's objects.
#![allow(unsafe_code)]

use ruby_prism_sys::*;
use std::ffi::{CStr, CString, c_char, c_int, c_void};

#[derive(Default)]
pub struct Options {
    pub path: Option<CString>,
    pub line: i32,
    pub encoding: Option<CString>,
    pub version: Vec<u8>,
    pub command_line: u8,
    pub is_encoding_locked: bool,
    pub frozen_string_literal: Option<bool>,
    pub is_main: bool,
    pub is_partial: bool,
    /// Each one's locals, and the bits of what it forwards.
    pub scopes: Vec<(Vec<Vec<u8>>, u8)>,
    pub wants_tokens: bool,
}

pub struct Token {
    pub kind: &'static CStr,
    pub start: usize,
    pub length: usize,
    pub state: i32,
}

#[derive(Default)]
pub struct Parsed {
    pub serialized: Vec<u8>,
    pub tokens: Vec<Token>,
    /// The name of each error and then of each warning, which the serialised form only numbers.
    pub diagnostics: Vec<&'static CStr>,
}

#[repr(C)]
struct RawToken {
    kind: c_int,
    start: *const u8,
    end: *const u8,
}

type Callback = unsafe extern "C" fn(*mut pm_parser_t, *const RawToken, *mut c_void);

// Public functions of the library that the crate's bindings leave out.
unsafe extern "C" {
    fn pm_buffer_new() -> *mut c_void;
    fn pm_buffer_free(buffer: *mut c_void);
    fn pm_buffer_value(buffer: *const c_void) -> *const u8;
    fn pm_buffer_length(buffer: *const c_void) -> usize;
    fn pm_serialize(parser: *mut pm_parser_t, node: *mut pm_node_t, buffer: *mut c_void);
    fn pm_parser_lex_callback_set(parser: *mut pm_parser_t, callback: Callback, data: *mut c_void);
    fn pm_parser_lex_state(parser: *const pm_parser_t) -> c_int;
    fn pm_token_type(kind: c_int) -> *const c_char;
}

unsafe extern "C" fn note_token(parser: *mut pm_parser_t, token: *const RawToken, tokens: *mut c_void) {
    // SAFETY: Prism passes its parser, a token within that parser's source, and the list that `parse` gave it.
    unsafe {
        let RawToken { kind, start, end } = *token;
        (*tokens.cast::<Vec<Token>>()).push(Token {
            kind: CStr::from_ptr(pm_token_type(kind)),
            start: start.addr().saturating_sub(pm_parser_start(parser).addr()),
            length: end.addr().saturating_sub(start.addr()),
            state: pm_parser_lex_state(parser),
        });
    }
}

/// # Safety
/// The result borrows from `options`, and must be freed.
unsafe fn convert(options: &Options) -> *mut pm_options_t {
    // SAFETY: each index is below the count that its table was made with.
    unsafe {
        let raw = pm_options_new();
        options.path.iter().for_each(|path| pm_options_filepath_set(raw, path.as_ptr()));
        options.encoding.iter().for_each(|name| pm_options_encoding_set(raw, name.as_ptr()));
        options.frozen_string_literal.iter().for_each(|&flag| pm_options_frozen_string_literal_set(raw, flag));
        pm_options_line_set(raw, options.line);
        pm_options_version_set(raw, options.version.as_ptr().cast(), options.version.len());
        pm_options_command_line_set(raw, options.command_line);
        pm_options_encoding_locked_set(raw, options.is_encoding_locked);
        pm_options_main_script_set(raw, options.is_main);
        pm_options_partial_script_set(raw, options.is_partial);
        if !options.scopes.is_empty() && pm_options_scopes_init(raw, options.scopes.len()) {
            for (index, (locals, forwarding)) in options.scopes.iter().enumerate() {
                let scope = pm_options_scope_mut(raw, index);
                pm_options_scope_init(scope, locals.len());
                pm_options_scope_forwarding_set(scope, *forwarding);
                for (index, name) in locals.iter().enumerate() {
                    pm_string_init(pm_options_scope_local_mut(scope, index), name.as_ptr(), name.len());
                }
            }
        }
        raw
    }
}

pub fn parse(source: &[u8], options: &Options) -> Parsed {
    let mut parsed = Parsed::default();
    // SAFETY: the source, the options, the arena and the list of tokens all outlive the parser, and nothing of Prism's
    // is kept but its constant names.
    unsafe {
        let (raw_options, arena, buffer) = (convert(options), pm_arena_new(), pm_buffer_new());
        let parser = pm_parser_new(arena, source.as_ptr(), source.len(), raw_options);
        if options.wants_tokens {
            pm_parser_lex_callback_set(parser, note_token, (&raw mut parsed.tokens).cast());
        }
        pm_serialize(parser, pm_parse(parser), buffer);
        parsed.serialized = std::slice::from_raw_parts(pm_buffer_value(buffer), pm_buffer_length(buffer)).to_vec();
        for mut diagnostic in [pm_parser_errors_first(parser), pm_parser_warnings_first(parser)] {
            while !diagnostic.is_null() {
                parsed.diagnostics.push(CStr::from_ptr(pm_diagnostic_type(diagnostic)));
                diagnostic = pm_diagnostic_next(diagnostic);
            }
        }
        pm_buffer_free(buffer);
        pm_parser_free(parser);
        pm_arena_free(arena);
        pm_options_free(raw_options);
    }
    parsed
}

/// Whether text is a local (0), a constant (1) or a method's name. `None` if Prism refuses the encoding.
pub fn query(kind: i64, text: &[u8], encoding: &CStr) -> Option<bool> {
    let ask = [pm_string_query_local, pm_string_query_constant].get(kind as usize).copied();
    // SAFETY: it reads the text and the name, and keeps neither.
    let answer = unsafe { ask.unwrap_or(pm_string_query_method_name)(text.as_ptr(), text.len(), encoding.as_ptr()) };
    (answer as i32 >= 0).then_some(answer as i32 > 0)
}

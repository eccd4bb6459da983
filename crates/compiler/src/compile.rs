//! The way in: source text to `Code`.

use crate::code::{Code, SourceFile};
use crate::coverage::Measures;
use crate::diagnostics::{ErrorKind, Problem, SyntaxError, Warning};
use crate::survey::{MAX_NESTING, Survey};
use crate::{Encoding, codegen, magic_comment};
use corosensei::stack::DefaultStack;
use ruby_prism::{CommandLineFlag, Options, ParseOptions, Scope, ScopeForwardingFlag, Version};
use std::cell::Cell;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub source: &'a [u8],
    pub path: &'a [u8],
    pub real_path: Option<&'a [u8]>,
    /// The number of the first line.
    pub line: i32,
    /// The source's encoding, unless a magic comment or a BOM names another.
    pub encoding: Encoding,
    pub mode: Mode<'a>,
    /// The letters of the command's switches that change how a script parses: any of `aelnp`.
    pub switches: &'a str,
    /// What holds when the source has no `frozen_string_literal` comment.
    pub frozen_string_literal: Option<bool>,
    /// Whether a literal String that is not to be changed remembers where it was written.
    pub locates_strings: bool,
    /// What to compile counters in for.
    pub coverage: Option<Measures>,
    /// Finds what only the regexp engine can tell is wrong with a literal.
    pub check_regexp: Option<fn(RegexpText) -> Result<(), String>>,
}

/// A regexp literal, or a piece of one between interpolations.
#[derive(Clone, Copy)]
pub struct RegexpText<'a> {
    pub source: &'a [u8],
    pub encoding: Encoding,
    pub options: u32,
    pub is_whole: bool,
}

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    /// `outer` holds the locals that libraries have added to `TOPLEVEL_BINDING`, if any.
    Main {
        outer: &'a [Arc<Code>],
    },
    Required,
    /// Core Ruby: `Primitive` is visible and instance variables are hidden.
    Core,
    /// The same for a built-in library, which sees what a program has redefined.
    Library,
    /// The code runs like a block inside `outer`, the scopes it can see, innermost first.
    Eval {
        outer: &'a [Arc<Code>],
    },
}

#[derive(Clone)]
pub struct Compiled {
    pub code: Arc<Code>,
    pub warnings: Vec<Warning>,
    /// Where the text after `__END__` starts.
    pub data_offset: Option<usize>,
}

impl<'a> Request<'a> {
    pub fn new(source: &'a [u8], path: &'a [u8], mode: Mode<'a>) -> Self {
        let encoding = Encoding::UTF_8;
        let (real_path, switches, frozen_string_literal, coverage, check_regexp) = Default::default();
        Self {
            source,
            path,
            real_path,
            line: 1,
            encoding,
            mode,
            switches,
            frozen_string_literal,
            locates_strings: false,
            coverage,
            check_regexp,
        }
    }
}

/// Generous even for an unoptimised build. Pages that are never touched cost nothing.
const STACK_PER_LEVEL: usize = 24 << 10;
const STACK_BASE: usize = 1 << 20;
/// A larger stack would hold too much address space between compilations.
const LARGEST_SPARE: usize = 128 << 20;

thread_local! {
    /// With its size. Mapping a stack takes longer than compiling a small file.
    static SPARE_STACK: Cell<Option<(usize, DefaultStack)>> = const { Cell::new(None) };
}

/// Parsing and compiling recurse as deeply as the source nests, so they get a stack of their own.
pub fn compile(request: &Request) -> Result<Compiled, SyntaxError> {
    let levels = (2 * request.source.len()).min(MAX_NESTING);
    let needed = STACK_BASE + levels * STACK_PER_LEVEL;
    let spare = if needed <= LARGEST_SPARE { SPARE_STACK.take().filter(|&(size, _)| size >= needed) } else { None };
    let Some((size, mut stack)) = spare.or_else(|| Some((needed, DefaultStack::new(needed).ok()?))) else {
        return Err(SyntaxError { kind: ErrorKind::NoMemory, message: b"failed to allocate memory".to_vec() });
    };
    let compiled = corosensei::on_stack(&mut stack, || compile_here(request));
    if size <= LARGEST_SPARE {
        SPARE_STACK.set(Some((size, stack)));
    }
    compiled
}

fn compile_here(request: &Request) -> Result<Compiled, SyntaxError> {
    if u32::try_from(request.source.len()).is_err() {
        return Err(SyntaxError::argument("source of 4 GiB or more"));
    }
    let encoding = magic_comment::source_encoding(request)?;
    let options = parse_options(request);
    let parsed = ruby_prism::parse_with_options(request.source, &options);
    let report = |problems: Vec<Problem>| SyntaxError::new(request, encoding, parsed.line_offsets(), problems);
    if parsed.is_failure() {
        let problems: Vec<_> = parsed.errors().map(|error| Problem::new(&error.location(), error.message())).collect();
        let is_unfinished = Problem::is_early_end(&problems, request.source);
        let kind = if is_unfinished { ErrorKind::Unfinished } else { ErrorKind::Syntax };
        return Err(SyntaxError { kind, ..report(problems) });
    }
    let root = parsed.node();
    let survey = Survey::of(&root).map_err(|problem| report(vec![problem]))?;
    let source = Arc::new(SourceFile {
        path: request.path.into(),
        real_path: request.real_path.map(Into::into),
        encoding,
        builtin: matches!(request.mode, Mode::Core | Mode::Library),
        symbols: matches!(request.mode, Mode::Eval { .. }).then(Default::default),
        coverage: Default::default(),
    });
    let code = codegen::generate(&root, request, source, survey).map_err(|problem| report(vec![problem]))?;
    let data_offset = parsed.data_loc().map(|data| {
        let marker = data.as_slice().split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        data.start() as usize + marker.len()
    });
    Ok(Compiled { code, warnings: parsed.warnings().map(|warning| Warning::new(&warning)).collect(), data_offset })
}

fn parse_options(request: &Request) -> ParseOptions {
    // `-p` is `-n` and more.
    let implied = request.switches.contains('p').then_some('n');
    let switches = request.switches.chars().chain(implied).filter_map(|letter| match letter {
        'a' => Some(CommandLineFlag::A),
        'e' => Some(CommandLineFlag::E),
        'l' => Some(CommandLineFlag::L),
        'n' => Some(CommandLineFlag::N),
        'p' => Some(CommandLineFlag::P),
        _ => None,
    });
    let mut options = Options::default()
        .version(Version::CRuby4_0)
        .line(request.line)
        .encoding(request.encoding.name())
        .frozen_string_literal(request.frozen_string_literal)
        .command_line(switches.collect());
    if let Mode::Eval { outer } | Mode::Main { outer: outer @ [_, ..] } = request.mode {
        // Locals are resolved by name, so the parser needs only one scope for all that is outside.
        options = options.scope(outer_scope(outer)).scope(Scope::default());
    }
    options.build()
}

fn outer_scope(outer: &[Arc<Code>]) -> Scope {
    let names = || outer.iter().flat_map(|code| &code.body().locals).map(|name| name.bytes());
    let forwarding = if names().any(|name| name == codegen::FORWARDS_ALL.as_bytes()) {
        vec![ScopeForwardingFlag::All, ScopeForwardingFlag::Block]
    } else {
        let flags = names().filter_map(|name| match name {
            b"*" => Some(ScopeForwardingFlag::Positionals),
            b"**" => Some(ScopeForwardingFlag::Keywords),
            b"&" => Some(ScopeForwardingFlag::Block),
            _ => None,
        });
        flags.collect()
    };
    Scope::default().locals(names().map(<[u8]>::to_vec).collect()).forwarding(forwarding)
}

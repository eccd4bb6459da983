//! Compiled code. It is immutable, holds no heap pointer, and is shared between heaps.

use crate::SymbolSet;
use crate::coverage::FileCoverage;
use crate::marks::{Extent, Mark};
use crate::{Encoding, NodeIds, Op, Reg, Sym};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// One script, method, block, class body or `eval` string.
#[derive(Debug)]
pub struct Code {
    pub kind: CodeKind,
    /// A method's name; for a block, that of what encloses it; else a label such as `<main>` or `<class:Foo>`.
    pub name: Sym,
    pub source: Arc<SourceFile>,
    pub line: i32,
    /// Boxed, since most of the core is never called.
    body: OnceLock<Box<Body>>,
    /// The encoded body of code that was compiled at build time, decoded on first use.
    stored: &'static [u8],
    ruby2_keywords: AtomicBool,
}

#[derive(Debug)]
pub struct SourceFile {
    pub path: Box<[u8]>,
    /// The path with links resolved; `None` for `eval` and `-e`.
    pub real_path: Option<Box<[u8]>>,
    pub encoding: Encoding,
    /// Core Ruby, which looks native to programs.
    pub builtin: bool,
    /// Holds the names in evaluated code. Those in a file are pinned.
    pub symbols: Option<Mutex<SymbolSet>>,
    /// Set if it was compiled with counters.
    pub coverage: OnceLock<Box<FileCoverage>>,
}

impl SourceFile {
    /// For code that is put together at run time.
    pub fn without_text(path: &[u8], builtin: bool) -> Self {
        let (real_path, symbols, coverage) = Default::default();
        Self { path: path.into(), real_path, encoding: Encoding::UTF_8, builtin, symbols, coverage }
    }

    /// The same place, for code that is put together at run time and uses just these names.
    pub fn naming(&self, names: &[Sym]) -> Arc<Self> {
        let symbols = Some(Mutex::new(names.iter().copied().collect()));
        let (path, real_path) = (self.path.clone(), self.real_path.clone());
        Arc::new(Self { path, real_path, symbols, coverage: OnceLock::new(), ..*self })
    }

    pub(crate) fn intern(&self, name: &[u8], encoding: Encoding) -> Sym {
        match &self.symbols {
            Some(symbols) => symbols.lock().intern(name, encoding),
            None => Sym::intern_pinned(name, encoding),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CodeKind {
    Script,
    /// `depth` is that of the block in which it runs, or 0.
    Eval {
        depth: u16,
    },
    Class,
    Method,
    /// `depth` is 1 for a block directly inside other code, 2 for a block in that, and so on.
    Block {
        depth: u16,
    },
}

impl CodeKind {
    pub fn block_depth(self) -> u16 {
        if let Self::Block { depth } | Self::Eval { depth } = self { depth } else { 0 }
    }
}

#[derive(Debug, Default)]
pub struct Body {
    pub ops: Box<[Op]>,
    /// The source line of each instruction.
    pub lines: Box<[i32]>,
    /// Empty in built-in code.
    pub nodes: NodeIds,
    /// All registers: `self`, locals and temporaries.
    pub registers: u16,
    /// The names of registers `1..=locals.len()`. A name that no program could write (`*`, `**`, `&`,
    /// or one that starts with `%`) is hidden from reflection.
    pub locals: Box<[Sym]>,
    pub params: Params,
    pub sites: Box<[CallSite]>,
    pub literals: Box<[Literal]>,
    pub children: Box<[Arc<Code>]>,
    /// Innermost first.
    pub handlers: Box<[Handler]>,
    /// Innermost first.
    pub error_regions: Box<[ErrorRegion]>,
    pub ivar_sites: u32,
    pub constant_sites: u32,
    pub once_slots: u16,
    /// Whether this code, or a block in it, reads `self` in any way (a call without a receiver counts).
    pub uses_self: bool,
    /// In order of position. Built-in code has none, and no extent.
    pub marks: Box<[Mark]>,
    pub extent: Extent,
}

/// Parameters fill registers from 1 on, in the order of these fields. An optional or keyword
/// parameter that was not passed is left unset for `Op::BranchGiven`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Params {
    pub required: u16,
    pub optional: u16,
    pub rest: bool,
    pub post: u16,
    pub keywords: Box<[Keyword]>,
    pub keyword_rest: KeywordRest,
    /// In a method it is left unset for `Op::GetLazyLocal`; a block gets a Proc or nil.
    pub block: bool,
    /// Whether, as a non-lambda block, it spreads a lone Array argument: `|a, b|` and `|a,|`, not `|a|` or `|*a|`.
    pub spreads: bool,
    /// What `Method#parameters` reports.
    pub listed: Box<[(ParamKind, Option<Sym>)]>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Keyword {
    pub name: Sym,
    pub required: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum KeywordRest {
    #[default]
    None,
    /// `**rest`, `**` or `...`: the only kind that takes a register.
    Collect,
    /// `**nil`.
    Refuse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParamKind {
    Required,
    Optional,
    Rest,
    RequiredKeyword,
    OptionalKeyword,
    KeywordRest,
    NoKeywords,
    Block,
}

/// What a call passes. Its arguments sit in consecutive registers, in the order of these fields.
#[derive(Debug, Serialize, Deserialize)]
pub struct CallSite {
    pub name: Sym,
    pub style: CallStyle,
    pub positional: u16,
    /// The last positional register is spread (through `to_a`). The callee never keeps or changes that Array.
    pub splat: bool,
    /// One register holds `**hash` (through `to_hash`; nil is empty). The callee never keeps or changes it.
    pub keyword_splat: bool,
    /// One register each, with no name twice. They override `keyword_splat`.
    pub keywords: Box<[Sym]>,
    pub block: BlockArg,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallStyle {
    /// `receiver.name`.
    Explicit,
    /// `Constant.name` in the core, which gets the singleton method as it was built.
    Original,
    /// `name()` or `self.name`: private methods are allowed.
    Function,
    /// A bare `name`, which fails with NameError.
    Variable,
    /// `super` with no argument list.
    BareSuper,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BlockArg {
    None,
    /// An index into `Body::children`.
    Literal(u32),
    /// `&value`, in the register after the other arguments.
    Register,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Literal {
    Float(f64),
    /// Base 2^32, least significant digit first.
    Integer {
        negative: bool,
        digits: Box<[u32]>,
    },
    String {
        bytes: Box<[u8]>,
        encoding: Encoding,
    },
}

/// When an instruction in `start..end` unwinds, what was thrown goes to `caught` and control to `target`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Handler {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    pub caught: Reg,
    /// A `rescue` sees only exceptions. An `ensure` also sees `break`, `return`, `throw` and `kill`,
    /// as opaque values that are good only for `Op::Rethrow`.
    pub is_ensure: bool,
}

/// While `start..end` runs, `$!` is the register `caught`, if that holds an exception. Nothing needs restoring.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ErrorRegion {
    pub start: u32,
    pub end: u32,
    pub caught: Reg,
}

impl Code {
    pub fn new(kind: CodeKind, name: Sym, source: Arc<SourceFile>, line: i32, body: Body) -> Arc<Self> {
        Arc::new(Self {
            kind,
            name,
            source,
            line,
            body: OnceLock::from(Box::new(body)),
            stored: &[],
            ruby2_keywords: false.into(),
        })
    }

    pub(crate) fn stored(
        kind: CodeKind,
        name: Sym,
        source: Arc<SourceFile>,
        line: i32,
        body: &'static [u8],
    ) -> Arc<Self> {
        Arc::new(Self { kind, name, source, line, body: OnceLock::new(), stored: body, ruby2_keywords: false.into() })
    }

    /// Whether keywords that land in its rest parameter stay marked as keywords.
    pub fn is_ruby2_keywords(&self) -> bool {
        self.ruby2_keywords.load(Ordering::Relaxed)
    }

    pub fn mark_ruby2_keywords(&self) {
        self.ruby2_keywords.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub fn body(&self) -> &Body {
        self.body.get_or_init(|| Box::new(crate::stored::decode_body(self.stored, &self.source)))
    }
}

impl CallSite {
    /// One that passes only positional arguments.
    pub fn plain(name: Sym, style: CallStyle, positional: u16) -> Self {
        Self {
            name,
            style,
            positional,
            splat: false,
            keyword_splat: false,
            keywords: Box::default(),
            block: BlockArg::None,
        }
    }

    /// How many registers its arguments fill, without its block.
    #[inline]
    pub fn argument_count(&self) -> usize {
        usize::from(self.positional) + usize::from(self.keyword_splat) + self.keywords.len()
    }
}

impl Params {
    /// How many registers the parameters fill.
    pub fn registers(&self) -> usize {
        self.positional_registers()
            + self.keywords.len()
            + usize::from(self.keyword_rest == KeywordRest::Collect)
            + usize::from(self.block)
    }

    pub fn positional_registers(&self) -> usize {
        usize::from(self.required) + usize::from(self.optional) + usize::from(self.rest) + usize::from(self.post)
    }

    pub fn accepts_keywords(&self) -> bool {
        !self.keywords.is_empty() || self.keyword_rest == KeywordRest::Collect
    }
}

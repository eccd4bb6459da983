//! Generates bytecode from Prism's tree.
//!
//! An expression is compiled towards a `Dest`. When that is a local's register, it is written only
//! by the last instruction on each path, since the expression may read the local, or raise. A
//! temporary destination is free for intermediate values. Temporaries are allocated like a stack,
//! and an expression releases its own.

/// Matches a node against `as_*_node` casts, in order.
macro_rules! match_node {
    ($node:expr, { $($cast:ident($binding:pat) => $arm:expr,)* _ => $otherwise:expr $(,)? }) => {
        $(if let Some($binding) = $node.$cast() { $arm } else)* { $otherwise }
    };
}

mod arguments;
mod assignment;
mod calls;
mod collections;
mod conditions;
mod defined;
mod definitions;
mod emit;
mod ensure;
mod exceptions;
mod expression;
mod jumps;
mod literals;
mod opening;
mod parameters;
mod patterns;
mod places;
mod probes;
mod scope;
mod sharing;
mod strings;

use crate::code::{Code, CodeKind, SourceFile};
use crate::diagnostics::Problem;
use crate::survey::{Span, Survey};
use crate::{Mode, Reg, RegexpText, Request, Sym, sym};
use probes::Counters;
use ruby_prism::{ConstantId, Node, StatementsNode};
use scope::Scope;
use std::sync::Arc;

/// A hidden local that marks a method declared with `...`.
pub(crate) const FORWARDS_ALL: &str = "%...";

/// The most registers that one list of elements or arguments takes; longer ones are built in steps.
const CHUNK: usize = 128;

/// Where an expression's value goes.
#[derive(Clone, Copy, PartialEq)]
enum Dest {
    Ignore,
    Into(Reg),
    /// Out of the frame. Never used while an `ensure` is pending.
    Return,
}

struct Generator<'pr> {
    scope: Scope<'pr>,
    /// Outermost first.
    parents: Vec<Scope<'pr>>,
    source: Arc<SourceFile>,
    is_core: bool,
    survey: Survey<'pr>,
    line: i32,
    node_id: Option<u32>,
    /// Within an `ensure` body, which may be compiled several times.
    is_in_ensure: bool,
    /// Within an arm that a literal condition never takes.
    is_ruled_out: bool,
    /// For the assignment to a constant that is about to be compiled.
    sharing: Option<sharing::Sharing>,
    counters: Counters,
    locates_strings: bool,
    /// Where the arguments are that the call being compiled only reads.
    read_only_arguments: std::ops::Range<u32>,
    check_regexp: Option<fn(RegexpText) -> Result<(), String>>,
    /// The first error. Generation carries on, and its output is dropped.
    problem: Option<Problem>,
}

pub(crate) fn generate<'pr>(
    root: &Node<'pr>,
    request: &Request,
    source: Arc<SourceFile>,
    survey: Survey<'pr>,
) -> Result<Arc<Code>, Problem> {
    let program = root.as_program_node().expect("the root of a tree is a program");
    let (kind, name, outer) = match request.mode {
        Mode::Main { outer } => (CodeKind::Script, sym!("<main>"), outer),
        Mode::Required | Mode::Core | Mode::Library => (CodeKind::Script, sym!("<top (required)>"), &[][..]),
        Mode::Eval { outer } => {
            let (depth, name) = outer.first().map_or((0, sym!("<main>")), |code| (code.kind.block_depth(), code.name));
            (CodeKind::Eval { depth }, source.intern(name.bytes(), name.encoding()), outer)
        }
    };
    let mut generator = Generator {
        is_core: matches!(request.mode, Mode::Core),
        scope: Scope::new(kind, name, 0..request.source.len() as u32),
        parents: outer.iter().rev().map(|code| Scope::compiled(code)).collect(),
        source,
        survey,
        line: request.line,
        node_id: None,
        is_in_ensure: false,
        is_ruled_out: false,
        sharing: None,
        counters: Counters::new(request.coverage.unwrap_or_default()),
        locates_strings: request.locates_strings,
        read_only_arguments: 0..0,
        check_regexp: request.check_regexp,
        problem: None,
    };
    generator.scope.extent = probes::extent_of(&root.location());
    generator.declare_locals(&program.locals());
    generator.program(&program.statements());
    if request.coverage.is_some() {
        let lines = request.source.split_inclusive(|&byte| byte == b'\n').count() as i32;
        _ = generator.source.coverage.set(Box::new(generator.counters.finish(request.line.saturating_add(lines - 1))));
    }
    let line = if matches!(kind, CodeKind::Eval { .. }) { request.line } else { 0 };
    generator.problem.map_or_else(|| Ok(generator.scope.into_code(generator.source, line)), Err)
}

impl<'pr> Generator<'pr> {
    fn program(&mut self, statements: &StatementsNode<'pr>) {
        // With `-n`, the parser has wrapped the program in a loop.
        let wrapped = statements.body().first().and_then(|first| first.as_while_node()?.statements());
        std::iter::once(statements).chain(&wrapped).for_each(|list| self.early_blocks(list));
        self.compile(&statements.as_node(), Dest::Return);
    }

    /// `BEGIN { }`, of which the innermost runs first.
    fn early_blocks(&mut self, statements: &StatementsNode<'pr>) {
        for body in statements.body().iter().filter_map(|node| node.as_pre_execution_node()?.statements()) {
            self.early_blocks(&body);
            self.compile(&body.as_node(), Dest::Ignore);
        }
    }

    fn sym(&self, name: &ConstantId) -> Sym {
        self.source.intern(name.as_slice(), self.source.encoding)
    }

    fn fail(&mut self, span: Span, message: &str) {
        self.problem.get_or_insert_with(|| Problem::at(span, message));
    }

    /// Refuses the current scope, which is past one of the bytecode's limits.
    fn fail_scope(&mut self, message: &str) {
        self.fail(self.scope.span.start..self.scope.span.start, message);
    }
}

fn as_node(statements: Option<StatementsNode<'_>>) -> Option<Node<'_>> {
    statements.map(|statements| statements.as_node())
}

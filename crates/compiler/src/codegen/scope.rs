//! A body under construction, and its locals.

use super::emit::Assembly;
use super::jumps::Construct;
use super::{Dest, Generator};
use crate::code::{Body, CallSite, Code, CodeKind, ErrorRegion, Handler, Literal, Params, SourceFile};
use crate::marks::Extent;
use crate::op::SELF;
use crate::survey::{Span, span_of};
use crate::{Op, Reg, Sym};
use hashbrown::HashMap;
use ruby_prism::{ConstantList, Node};
use std::sync::Arc;

pub(super) struct Scope<'pr> {
    pub kind: CodeKind,
    pub name: Sym,
    pub span: Span,
    pub extent: Extent,
    /// The first step of the statement that has been marked last, while that is being compiled.
    pub first_step: Option<Span>,
    /// Where the last statement starts.
    pub statement_line: Option<i32>,
    /// The line of the `return` that is being compiled.
    pub return_line: Option<i32>,
    /// A `->` literal, which `return` and `break` simply leave.
    pub is_lambda: bool,
    /// The line that `source_location` gives, where that is not the first.
    pub named_line: Option<i32>,
    /// Code that is already running, around an `eval`.
    is_compiled: bool,
    pub locals: Vec<Sym>,
    registers_by_name: HashMap<Sym, Reg>,
    pub params: Params,
    pub next_temp: usize,
    pub registers: usize,
    pub assembly: Assembly,
    pub constructs: Vec<Construct<'pr>>,
    pub sites: Vec<CallSite>,
    pub literals: Vec<Literal>,
    children: Vec<Arc<Code>>,
    pub handlers: Vec<Handler>,
    pub error_regions: Vec<ErrorRegion>,
    pub ivar_sites: u32,
    pub constant_sites: u32,
    pub once_slots: u16,
    uses_self: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Local {
    pub depth: u16,
    pub index: Reg,
    /// It may be unset, so it is read with `GetLazyLocal`.
    pub is_lazy: bool,
    pub is_block_param: bool,
}

impl Scope<'_> {
    pub fn new(kind: CodeKind, name: Sym, span: Span) -> Self {
        Self {
            kind,
            name,
            span,
            extent: Extent::default(),
            first_step: None,
            statement_line: None,
            return_line: None,
            is_lambda: false,
            named_line: None,
            is_compiled: false,
            locals: Vec::new(),
            registers_by_name: HashMap::new(),
            params: Params::default(),
            next_temp: 1,
            registers: 1,
            assembly: Assembly::default(),
            constructs: Vec::new(),
            sites: Vec::new(),
            literals: Vec::new(),
            children: Vec::new(),
            handlers: Vec::new(),
            error_regions: Vec::new(),
            ivar_sites: 0,
            constant_sites: 0,
            once_slots: 0,
            uses_self: false,
        }
    }

    pub fn compiled(code: &Code) -> Self {
        let body = code.body();
        let registers_by_name = body.locals.iter().copied().zip(1..=Reg::MAX).collect();
        Self {
            is_compiled: true,
            registers_by_name,
            params: body.params.clone(),
            ..Self::new(code.kind, code.name, 0..0)
        }
    }

    pub fn into_code(mut self, source: Arc<SourceFile>, line: i32) -> Arc<Code> {
        let nodes = crate::NodeIds::new(&self.assembly.nodes);
        let marks = std::mem::take(&mut self.assembly.marks).into();
        let (ops, lines) = self.assembly.finish();
        let body = Body {
            ops,
            lines,
            nodes,
            registers: self.registers as u16,
            locals: self.locals.into(),
            params: self.params,
            sites: self.sites.into(),
            literals: self.literals.into(),
            children: self.children.into(),
            handlers: self.handlers.into(),
            error_regions: self.error_regions.into(),
            ivar_sites: self.ivar_sites,
            constant_sites: self.constant_sites,
            once_slots: self.once_slots,
            uses_self: self.uses_self,
            marks,
            extent: self.extent,
        };
        Code::new(self.kind, self.name, source, line, body)
    }

    /// Whether it sees the locals of the scope around it.
    pub fn is_nested(&self) -> bool {
        matches!(self.kind, CodeKind::Block { .. } | CodeKind::Eval { .. })
    }
}

impl<'pr> Generator<'pr> {
    /// Compiles nested code, and gives its index among the current scope's children.
    pub(super) fn child(&mut self, kind: CodeKind, name: Sym, node: &Node, build: impl FnOnce(&mut Self)) -> u32 {
        let line = node.location().start_line();
        let outer_line = std::mem::replace(&mut self.line, line);
        self.parents.push(std::mem::replace(&mut self.scope, Scope::new(kind, name, span_of(node))));
        let outer_node = self.node_id.take();
        self.scope.assembly.nodes.extend(crate::nodes::id_of(node).map(|id| (0, id)));
        self.scope.extent = super::probes::extent_of(&node.location());
        if self.problem.is_none() {
            build(self);
        }
        self.node_id = outer_node;
        let child = std::mem::replace(&mut self.scope, self.parents.pop().expect("pushed above"));
        self.line = outer_line;
        self.scope.uses_self |= child.is_nested() && child.uses_self;
        let line = child.named_line.unwrap_or(line);
        self.scope.children.push(child.into_code(self.source.clone(), line));
        self.scope.children.len() as u32 - 1
    }

    pub(super) fn block_child(&mut self, node: &Node, build: impl FnOnce(&mut Self)) -> u32 {
        let depth = self.scope.kind.block_depth().saturating_add(1);
        self.child(CodeKind::Block { depth }, self.scope.name, node, build)
    }

    /// From the current scope outwards.
    pub(super) fn scopes(&self) -> impl Iterator<Item = &Scope<'pr>> {
        std::iter::once(&self.scope).chain(self.parents.iter().rev())
    }

    /// The method that the current code is in, and how many levels out it is.
    pub(super) fn enclosing_method(&self) -> Option<(u16, &Scope<'pr>)> {
        let (depth, scope) = self.scopes().enumerate().find(|(_, scope)| !scope.is_nested())?;
        (scope.kind == CodeKind::Method).then_some((depth as u16, scope))
    }

    /// Gives a local the next register. With no name, or one that is taken, it gets a hidden name.
    pub(super) fn declare(&mut self, name: Option<Sym>) -> Reg {
        let register = self.temp();
        let name = name.filter(|name| !self.scope.registers_by_name.contains_key(name));
        let name = name.unwrap_or_else(|| Sym::new(&format!("%{register}")));
        self.scope.locals.push(name);
        self.scope.registers_by_name.insert(name, register);
        register
    }

    /// Declares the locals that are not parameters. No temporary may be taken before this.
    pub(super) fn declare_locals(&mut self, names: &ConstantList) {
        for name in names {
            let name = self.sym(&name);
            if !self.scope.registers_by_name.contains_key(&name) {
                self.declare(Some(name));
            }
        }
        if !matches!(self.scope.kind, CodeKind::Block { .. }) {
            for id in self.survey.flip_flops(&self.scope.span) {
                self.declare(Some(flip_flop_state(id)));
            }
        }
    }

    pub(super) fn local(&mut self, name: Sym) -> Local {
        let found = self.scopes().enumerate().find_map(|(depth, scope)| {
            let index = *scope.registers_by_name.get(&name)?;
            let is_block_param =
                scope.kind == CodeKind::Method && scope.params.block && usize::from(index) == scope.params.registers();
            Some(Local {
                depth: depth.try_into().ok()?,
                index,
                is_lazy: is_block_param || scope.is_compiled,
                is_block_param,
            })
        });
        found.unwrap_or_else(|| {
            self.fail_scope(&format!("local variable '{name}' is out of reach"));
            Local { depth: 0, index: SELF, is_lazy: false, is_block_param: false }
        })
    }

    pub(super) fn read_local(&mut self, Local { depth, index, is_lazy, .. }: Local, dest: Dest) {
        match (is_lazy, depth) {
            (true, _) => self.pure(dest, |dst| Op::GetLazyLocal { dst, depth, index }),
            (false, 0) => self.finish(index, dest),
            (false, _) => self.pure(dest, |dst| Op::GetOuter { dst, depth, index }),
        }
    }

    pub(super) fn write_local(&mut self, Local { depth, index, .. }: Local, src: Reg) {
        match depth {
            0 => self.copy(index, src),
            _ => self.emit(Op::SetOuter { src, depth, index }),
        }
    }

    pub(super) fn this(&mut self) -> Reg {
        self.scope.uses_self = true;
        SELF
    }
}

pub(super) fn flip_flop_state(id: u32) -> Sym {
    Sym::new(&format!("%flip{id}"))
}

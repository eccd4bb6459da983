//! `rescue`, and the ranges of code that handlers cover.

use super::emit::{Arg, Label};
use super::ensure::Ensure;
use super::jumps::Construct;
use super::{Dest, Generator, as_node};
use crate::code::{ErrorRegion, Handler};
use crate::marks::MarkKind;
use crate::{Op, Reg};
use ruby_prism::{BeginNode, Node, RescueModifierNode, RescueNode};
use std::ops::Range;

/// The instructions under a handler or an error region. Inlined `ensure` code leaves holes in it.
pub(super) struct Coverage {
    ranges: Vec<Range<u32>>,
    start: u32,
}

impl Coverage {
    pub fn suspend(&mut self, position: u32) {
        if self.start < position {
            self.ranges.push(self.start..position);
        }
    }

    pub fn resume(&mut self, position: u32) {
        self.start = position;
    }
}

impl<'pr> Generator<'pr> {
    /// The ranges of instructions that `build` emits.
    pub(super) fn cover(&mut self, build: impl FnOnce(&mut Self)) -> Vec<Range<u32>> {
        self.cover_with(None, build).0
    }

    pub(super) fn cover_with(
        &mut self,
        ensure: Option<Ensure<'pr>>,
        build: impl FnOnce(&mut Self),
    ) -> (Vec<Range<u32>>, Option<Ensure<'pr>>) {
        let coverage = Coverage { ranges: Vec::new(), start: self.position() };
        let Construct::Covered { mut coverage, ensure } = self.inside(Construct::Covered { coverage, ensure }, build)
        else {
            unreachable!("constructs nest")
        };
        coverage.suspend(self.position());
        (coverage.ranges, ensure)
    }

    /// Makes the next instruction the handler of `ranges`, with what it catches in `caught`.
    pub(super) fn handle(&mut self, ranges: Vec<Range<u32>>, caught: Reg, is_ensure: bool) {
        let target = self.position();
        for Range { start, end } in ranges {
            self.mark_reachable();
            self.scope.handlers.push(Handler { start, end, target, caught, is_ensure });
        }
    }

    /// Emits code during which `$!` is `caught`, and throws that on if the code runs to its end.
    pub(super) fn handling(&mut self, caught: Reg, build: impl FnOnce(&mut Self)) {
        let ranges = self.cover(build);
        self.scope.error_regions.extend(ranges.into_iter().map(|Range { start, end }| ErrorRegion {
            start,
            end,
            caught,
        }));
        self.emit(Op::Rethrow { src: caught });
    }

    pub(super) fn rescued(&mut self, node: &BeginNode<'pr>, dest: Dest) {
        if node.rescue_clause().is_none() {
            return self.optional(as_node(node.statements()), dest);
        }
        let otherwise = node.else_clause().map(|clause| clause.as_node());
        // CRuby works out the value of a clause even if it is ignored, so its last line counts.
        let dest = if dest == Dest::Ignore && self.counters.measures.lines { Dest::Into(self.temp()) } else { dest };
        self.listing_first(node.rescue_clause().map(|clause| clause.location()), |this| {
            this.with_rescue(as_node(node.statements()), otherwise, dest, |this, caught, done| {
                for clause in std::iter::successors(node.rescue_clause(), RescueNode::subsequent) {
                    this.rescue_clause(&clause, caught, dest, done);
                }
            });
        });
    }

    pub(super) fn rescue_modifier(&mut self, node: &RescueModifierNode<'pr>, dest: Dest) {
        self.with_rescue(Some(node.expression()), None, dest, |this, caught, done| {
            let mismatch = this.label();
            this.jump_if_primitive("standard_error?", &[Arg::Reg(caught)], false, mismatch);
            this.mark(MarkKind::Rescue, node.rescue_expression().location().start_line());
            this.compile(&node.rescue_expression(), dest);
            this.jump(done);
            this.bind(mismatch);
        });
    }

    fn with_rescue(
        &mut self,
        body: Option<Node<'pr>>,
        otherwise: Option<Node<'pr>>,
        dest: Dest,
        clauses: impl FnOnce(&mut Self, Reg, Label),
    ) {
        let (start, done) = (self.here(), self.label());
        let ranges = self.cover(|this| this.optional(body, if otherwise.is_some() { Dest::Ignore } else { dest }));
        if let Some(otherwise) = &otherwise {
            self.compile(otherwise, dest);
        }
        self.jump(done);
        let caught = self.temp();
        self.handle(ranges, caught, false);
        self.scope.statement_line = None;
        self.inside(Construct::Rescuing { start }, |this| this.handling(caught, |this| clauses(this, caught, done)));
        self.bind(done);
    }

    fn rescue_clause(&mut self, clause: &RescueNode<'pr>, caught: Reg, dest: Dest, done: Label) {
        let (matched, mismatch) = (self.label(), self.label());
        self.line = clause.location().start_line();
        if clause.exceptions().is_empty() {
            self.jump_if_primitive("standard_error?", &[Arg::Reg(caught)], true, matched);
        }
        for class in &clause.exceptions() {
            self.releasing(|this| {
                let (test, operand) = match class {
                    Node::SplatNode { .. } => ("any_rescues?", this.temp_with(|this, dest| this.array(&[class], dest))),
                    _ => ("rescues?", this.operand(&class)),
                };
                this.jump_if_primitive(test, &[Arg::Reg(operand), Arg::Reg(caught)], true, matched);
            });
        }
        self.jump(mismatch);
        self.bind(matched);
        let first = clause.reference().or_else(|| as_node(clause.statements()));
        self.mark(MarkKind::Rescue, first.map_or(self.line, |first| first.location().start_line()));
        if let Some(target) = clause.reference() {
            self.assign_target(&target, caught);
        }
        self.optional(as_node(clause.statements()), dest);
        self.jump(done);
        self.bind(mismatch);
    }
}

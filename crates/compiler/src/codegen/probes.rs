//! Marks for `TracePoint`, and counters for `Coverage`.

use super::opening::opening;
use super::{Dest, Generator};
use crate::Op;
use crate::coverage::{Arm, Decision, FileCoverage, Measures};
use crate::marks::{Extent, MarkKind};
use crate::survey::{Span, span_of};
use hashbrown::HashMap;
use ruby_prism::{Location, Node};

/// The counters so far. An `ensure` body is compiled several times, and its copies share theirs.
#[derive(Default)]
pub(super) struct Counters {
    pub measures: Measures,
    lines: Vec<Option<i32>>,
    statements: HashMap<Span, u32>,
    decisions: Vec<Decision>,
    /// Indexes into `decisions`, as the report lists them.
    order: Vec<usize>,
    decisions_by_place: HashMap<(Extent, &'static str), usize>,
}

/// An index into `Counters::decisions`, if branches are counted.
pub(super) type Choice = Option<usize>;

impl Counters {
    pub fn new(measures: Measures) -> Self {
        Self { measures, ..Self::default() }
    }

    pub fn finish(self, last_line: i32) -> FileCoverage {
        let mut decisions: Vec<_> = self.decisions.into_iter().map(Some).collect();
        let in_order = self.order.into_iter().filter_map(|index| decisions[index].take()).collect();
        FileCoverage::new(self.measures, last_line, self.lines, in_order)
    }
}

pub(super) fn extent_of(location: &Location) -> Extent {
    Extent {
        first_line: location.start_line(),
        first_column: location.start_column(),
        last_line: location.end_line(),
        last_column: location.end_column(),
    }
}

impl Extent {
    /// The empty extent at its end.
    pub(super) fn end(self) -> Self {
        Self { first_line: self.last_line, first_column: self.last_column, ..self }
    }

    pub(super) fn through(self, last: Self) -> Self {
        Self { last_line: last.last_line, last_column: last.last_column, ..self }
    }
}

impl<'pr> Generator<'pr> {
    pub(super) fn mark(&mut self, kind: MarkKind, line: i32) {
        if !self.source.builtin {
            self.scope.assembly.mark(kind, line);
        }
    }

    /// Comes after the parameters of a method or a block.
    pub(super) fn enter_body(&mut self) {
        self.mark(MarkKind::Enter, self.scope.extent.first_line);
        if self.counters.measures.methods {
            self.emit(Op::CountCall);
        }
    }

    pub(super) fn statement(&mut self, node: &Node<'pr>, dest: Dest) {
        self.as_statement(node, dest == Dest::Ignore, |this| this.compile(node, dest));
    }

    /// Statements that begin on the same line, or with the same step, count as one, as in CRuby.
    pub(super) fn as_statement(&mut self, node: &Node<'pr>, is_ignored: bool, build: impl FnOnce(&mut Self)) {
        let span = span_of(node);
        let is_begun =
            self.scope.first_step.as_ref().is_some_and(|step| span.start <= step.start && step.end <= span.end);
        if self.source.builtin || self.is_ruled_out {
            return build(self);
        }
        let start = Some(node.location().start_line());
        if std::mem::replace(&mut self.scope.statement_line, start) == start || is_begun {
            return build(self);
        }
        if let Some((line, step)) = opening(node, is_ignored) {
            self.start_line(span, line);
            self.scope.first_step = Some(step);
        }
        build(self);
        self.scope.first_step = None;
    }

    fn start_line(&mut self, statement: Span, line: i32) {
        self.mark(MarkKind::Line, line);
        if self.counters.measures.lines {
            let Counters { lines, statements, .. } = &mut self.counters;
            let counter = *statements.entry(statement).or_insert_with(|| {
                lines.push(Some(line));
                lines.len() as u32 - 1
            });
            self.emit(Op::Count { counter });
        }
    }

    /// Builds an arm that a literal condition may have ruled out. Coverage leaves such code out.
    pub(super) fn unless_ruled_out(&mut self, is_ruled_out: bool, build: impl FnOnce(&mut Self)) {
        let outer = self.is_ruled_out;
        self.is_ruled_out |= is_ruled_out;
        build(self);
        self.is_ruled_out = outer;
    }

    pub(super) fn decision(&mut self, kind: &'static str, extent: impl FnOnce() -> Extent) -> Choice {
        let Counters { measures, decisions, order, decisions_by_place, .. } = &mut self.counters;
        (measures.branches && !self.is_ruled_out).then(|| {
            let extent = extent();
            *decisions_by_place.entry((extent, kind)).or_insert_with(|| {
                order.push(decisions.len());
                decisions.push(Decision { kind, extent, arms: Vec::new() });
                decisions.len() - 1
            })
        })
    }

    /// Moves the decisions within `part` to the front of those that `build` makes. CRuby numbers a `rescue` or an `ensure`
    /// before the code that it guards, and a `when` before the `else`.
    pub(super) fn listing_first(&mut self, part: Option<Location>, build: impl FnOnce(&mut Self)) {
        let start = self.counters.order.len();
        build(self);
        let Counters { order, decisions, .. } = &mut self.counters;
        let Some(part) = part.filter(|_| order.len() > start).map(|part| extent_of(&part)) else { return };
        let inside = (part.first_line, part.first_column)..(part.last_line, part.last_column);
        order[start..].sort_by_key(|&index| {
            !inside.contains(&(decisions[index].extent.first_line, decisions[index].extent.first_column))
        });
    }

    /// Lists the arms of a decision, in the order of the report. `arms` is given the decision's own extent.
    pub(super) fn list_arms(&mut self, choice: Choice, arms: impl FnOnce(Extent) -> Vec<(&'static str, Extent)>) {
        let Counters { lines, decisions, .. } = &mut self.counters;
        let Some(decision) = choice.map(|index| &mut decisions[index]).filter(|it| it.arms.is_empty()) else { return };
        for (kind, extent) in arms(decision.extent) {
            decision.arms.push(Arm { kind, extent, counter: lines.len() as u32 });
            lines.push(None);
        }
    }

    pub(super) fn take_arm(&mut self, choice: Choice, arm: usize) {
        if let Some(decision) = choice {
            self.emit(Op::Count { counter: self.counters.decisions[decision].arms[arm].counter });
        }
    }
}

//! Conditions, and the expressions that choose by them.

use super::emit::{Arg, Label};
use super::expression::parenthesized;
use super::opening::settled_truth;
use super::probes::{Choice, extent_of};
use super::scope::flip_flop_state;
use super::{Dest, Generator, as_node};
use crate::code::CallStyle;
use crate::marks::Extent;
use crate::{Op, Reg, sym};
use ruby_prism::{CallNode, CaseNode, FlipFlopNode, Node, WhenNode};

/// Prism's `PM_NODE_FLAG_NEWLINE`.
const STATEMENT_FLAG: u16 = 1;

type Arms<'pr> = [Option<Node<'pr>>; 2];

impl<'pr> Generator<'pr> {
    /// Jumps to `label` if the node's truth equals `when`.
    pub(super) fn branch(&mut self, node: &Node<'pr>, when: bool, label: Label) {
        let mark = self.scope.next_temp;
        match_node!(node, {
            as_and_node(and) => self.branch_on_both(&and.left(), &and.right(), false, when, label),
            as_or_node(or) => self.branch_on_both(&or.left(), &or.right(), true, when, label),
            as_flip_flop_node(flip_flop) => self.branch_by(when, label, |this, off| this.flip_flop(&flip_flop, off)),
            as_match_predicate_node(test) => self.branch_by(when, label, |this, mismatch| this.match_predicate(&test, mismatch)),
            _ => self.branch_on_value(node, when, label),
        });
        self.scope.next_temp = mark;
    }

    fn branch_on_value(&mut self, node: &Node<'pr>, when: bool, label: Label) {
        if let Some(inner) = parenthesized(node) {
            self.as_statement(&inner, false, |this| this.branch(&inner, when, label));
        } else if let Node::TrueNode { .. } | Node::FalseNode { .. } | Node::NilNode { .. } = node {
            if matches!(node, Node::TrueNode { .. }) == when {
                self.jump(label);
            }
        } else if self.is_original_block(node) {
            let given = self.temp_with(|this, dest| this.pure(dest, |dst| Op::BlockGiven { dst }));
            self.jump_if(given, when, label);
        } else if !node.as_call_node().is_some_and(|call| self.branch_in_core(&call, when, label)) {
            let value = self.operand(node);
            self.jump_if(value, when, label);
        }
    }

    /// Whether the node reads a method's block parameter that is never assigned, so testing it needs no Proc.
    fn is_original_block(&mut self, node: &Node<'pr>) -> bool {
        let Some(name) = node.as_local_variable_read_node().map(|read| self.sym(&read.name())) else { return false };
        let local = self.local(name);
        local.is_block_param && local.depth == 0 && self.is_stable(local.index, &self.scope.span)
    }

    /// Core Ruby tests with `!` and `nil?` where CRuby's C makes no call.
    fn branch_in_core(&mut self, call: &CallNode<'pr>, when: bool, label: Label) -> bool {
        let is_bare = self.source.builtin && call.arguments().is_none() && !call.is_safe_navigation();
        match (call.receiver().filter(|_| is_bare), call.name().as_slice()) {
            (Some(receiver), b"!") => self.branch(&receiver, !when, label),
            (Some(receiver), b"nil?") => {
                let value = self.operand(&receiver);
                self.jump_if_nil(value, when, label);
            }
            _ => return false,
        }
        true
    }

    /// `decisive` is the truth of `left` that makes `right` irrelevant.
    fn branch_on_both(&mut self, left: &Node<'pr>, right: &Node<'pr>, decisive: bool, when: bool, label: Label) {
        let skip = self.label();
        self.branch(left, decisive, if decisive == when { label } else { skip });
        self.branch(right, when, label);
        self.bind(skip);
    }

    /// Branches on a test that jumps when it fails.
    fn branch_by(&mut self, when: bool, label: Label, test: impl FnOnce(&mut Self, Label)) {
        if !when {
            return test(self, label);
        }
        let failed = self.label();
        test(self, failed);
        self.jump(label);
        self.bind(failed);
    }

    pub(super) fn condition_value(&mut self, node: &Node<'pr>, dest: Dest) {
        let (no, done) = (self.label(), self.label());
        self.branch(node, false, no);
        self.boolean(true, dest);
        self.jump(done);
        self.bind(no);
        self.boolean(false, dest);
        self.bind(done);
    }

    /// An `if` or an `unless`, with its body and its `else`. The parser flags most as statements, wherever they stand.
    pub(super) fn conditional(
        &mut self,
        node: &Node<'pr>,
        flags: u16,
        condition: &Node<'pr>,
        arms: Arms<'pr>,
        dest: Dest,
    ) {
        if flags & STATEMENT_FLAG == 0 {
            return self.choose(node, condition, arms, dest);
        }
        self.as_statement(node, dest == Dest::Ignore, |this| this.choose(node, condition, arms, dest));
    }

    fn choose(&mut self, node: &Node<'pr>, condition: &Node<'pr>, [body, otherwise]: Arms<'pr>, dest: Dest) {
        let (wanted, known) = (node.as_if_node().is_some(), settled_truth(condition));
        let (skip, done) = (self.label(), self.label());
        self.branch(condition, !wanted, skip);
        let choice = if known.is_none() {
            self.decision(if wanted { "if" } else { "unless" }, || extent_of(&node.location()))
        } else {
            None
        };
        self.list_arms(choice, |whole| {
            let empty_body = if wanted { extent_of(&condition.location()).end() } else { whole };
            let body = ("then", body.as_ref().map_or(empty_body, |body| extent_of(&body.location())));
            let is_empty = |clause: &Node| clause.as_else_node().is_some_and(|clause| clause.statements().is_none());
            let otherwise =
                ("else", otherwise.as_ref().filter(|clause| wanted || !is_empty(clause)).map_or(whole, else_extent));
            if wanted { vec![body, otherwise] } else { vec![otherwise, body] }
        });
        self.take_arm(choice, usize::from(!wanted));
        self.unless_ruled_out(known == Some(!wanted), |this| this.optional(body, dest));
        if otherwise.is_some() || dest != Dest::Ignore || choice.is_some() {
            self.jump(done);
        }
        self.bind(skip);
        self.take_arm(choice, usize::from(wanted));
        self.unless_ruled_out(known == Some(wanted), |this| this.optional(otherwise, dest));
        self.bind(done);
    }

    pub(super) fn short_circuit(&mut self, left: &Node<'pr>, right: &Node<'pr>, decisive: bool, dest: Dest) {
        let (decided, done) = (self.label(), self.label());
        if dest == Dest::Ignore {
            self.branch(left, decisive, done);
            self.compile(right, dest);
        } else {
            let value = self.held(left, &(0..0), dest);
            self.jump_if(value, decisive, decided);
            self.compile(right, dest);
            if dest != Dest::Into(value) {
                self.jump(done);
            }
            self.bind(decided);
            self.finish(value, dest);
        }
        self.bind(done);
    }

    pub(super) fn case(&mut self, node: &CaseNode<'pr>, dest: Dest) {
        let choice = self.decision("case", || extent_of(&node.location()));
        let before_else =
            node.conditions().last().and_then(|last| node.conditions().first()?.location().join(&last.location()));
        self.listing_first(before_else, |this| this.case_clauses(node, choice, dest));
    }

    fn case_clauses(&mut self, node: &CaseNode<'pr>, choice: Choice, dest: Dest) {
        let clauses: Vec<_> = node.conditions().iter().filter_map(|clause| clause.as_when_node()).collect();
        let bodies: Vec<_> = clauses.iter().map(|_| self.label()).collect();
        self.releasing(|this| {
            let span = node.location().start()..node.location().end();
            let subject = node.predicate().map(|subject| this.held(&subject, &span, Dest::Ignore));
            subject.into_iter().for_each(|subject| this.switch(subject, &clauses));
            for (clause, &body) in clauses.iter().zip(&bodies) {
                for condition in &clause.conditions() {
                    this.line = condition.location().start_line();
                    this.releasing(|this| this.when_test(&condition, subject, body));
                }
            }
        });
        let (done, otherwise) = (self.label(), node.else_clause().map(|clause| clause.as_node()));
        self.list_arms(choice, |whole| {
            let arms = clauses.iter().map(|clause| {
                ("when", extent_of(&clause.statements().map_or(clause.location(), |body| body.location())))
            });
            arms.chain([("else", otherwise.as_ref().map_or(whole, else_extent))]).collect()
        });
        self.take_arm(choice, clauses.len());
        self.optional(otherwise, dest);
        for (arm, (clause, body)) in clauses.iter().zip(bodies).enumerate() {
            self.jump(done);
            self.bind(body);
            self.take_arm(choice, arm);
            self.optional(as_node(clause.statements()), dest);
        }
        self.bind(done);
    }

    fn switch(&mut self, subject: Reg, clauses: &[WhenNode<'pr>]) {
        const MIN_TESTS: usize = 4;
        let is_immediate = |condition: &Node| {
            use Node::{FalseNode, IntegerNode, NilNode, SymbolNode, TrueNode};
            matches!(
                condition,
                IntegerNode { .. } | SymbolNode { .. } | NilNode { .. } | TrueNode { .. } | FalseNode { .. }
            )
        };
        let tests = clauses.iter().flat_map(|clause| clause.conditions().iter()).take_while(is_immediate).count();
        // It is only a short cut, so it leaves most slots to what needs one.
        if tests >= MIN_TESTS && self.scope.once_slots < u16::MAX / 2 {
            self.emit(Op::Switch {
                src: subject,
                tests: tests.try_into().unwrap_or(u16::MAX),
                slot: self.scope.once_slots,
            });
            self.scope.once_slots += 1;
        }
    }

    fn when_test(&mut self, condition: &Node<'pr>, subject: Option<Reg>, body: Label) {
        if let Node::SplatNode { .. } = condition {
            let list = Arg::Reg(self.temp_with(|this, dest| this.array(std::slice::from_ref(condition), dest)));
            match subject {
                Some(subject) => self.jump_if_primitive("any_case_equal?", &[list, Arg::Reg(subject)], true, body),
                None => self.jump_if_primitive("any_truthy?", &[list], true, body),
            }
        } else if let Some(subject) = subject {
            let test = self.frozen_if_string(condition);
            self.operate(test, sym!("==="), CallStyle::Function, subject, Dest::Into(test));
            self.jump_if(test, true, body);
        } else {
            self.branch(condition, true, body);
        }
    }

    fn flip_flop(&mut self, node: &FlipFlopNode<'pr>, off: Label) {
        let state = self.local(flip_flop_state(node.operator_loc().start()));
        let (running, on) = (self.label(), self.label());
        let flag = self.temp_with(|this, dest| this.read_local(state, dest));
        let set = |this: &mut Self, value: bool| {
            this.boolean(value, Dest::Into(flag));
            this.write_local(state, flag);
        };
        self.jump_if(flag, true, running);
        self.flip_flop_end(node.left(), off);
        set(self, true);
        if node.is_exclude_end() {
            self.jump(on);
        }
        self.bind(running);
        self.flip_flop_end(node.right(), on);
        set(self, false);
        self.bind(on);
    }

    /// Jumps unless the end holds. An Integer literal is compared with `$.`.
    fn flip_flop_end(&mut self, end: Option<Node<'pr>>, label: Label) {
        match end {
            Some(number @ Node::IntegerNode { .. }) => {
                let line = self.temp_with(|this, dest| this.read_global(sym!("$."), dest));
                self.binary(line, sym!("=="), CallStyle::Explicit, &number, Dest::Into(line));
                self.jump_if(line, false, label);
            }
            Some(end) => self.branch(&end, false, label),
            None => self.jump(label),
        }
    }
}

/// What coverage reports for an `else` or an `elsif`.
pub(super) fn else_extent(clause: &Node) -> Extent {
    let statements = clause.as_else_node().and_then(|clause| clause.statements());
    extent_of(&statements.map_or(clause.location(), |statements| statements.location()))
}

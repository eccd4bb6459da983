//! Conditions, and the expressions that choose by them.

use super::emit::{Arg, Label};
use super::expression::parenthesized;
use super::scope::flip_flop_state;
use super::{Dest, Generator, as_node};
use crate::code::CallStyle;
use crate::{Op, Reg, sym};
use ruby_prism::{CallNode, CaseNode, FlipFlopNode, Node};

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
            self.branch(&inner, when, label);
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

    pub(super) fn conditional(
        &mut self,
        condition: &Node<'pr>,
        body: Option<Node<'pr>>,
        otherwise: Option<Node<'pr>>,
        wanted: bool,
        dest: Dest,
    ) {
        let (skip, done) = (self.label(), self.label());
        self.branch(condition, !wanted, skip);
        self.optional(body, dest);
        if otherwise.is_some() || dest != Dest::Ignore {
            self.jump(done);
        }
        self.bind(skip);
        self.optional(otherwise, dest);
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
        let clauses: Vec<_> = node.conditions().iter().filter_map(|clause| clause.as_when_node()).collect();
        let bodies: Vec<_> = clauses.iter().map(|_| self.label()).collect();
        self.releasing(|this| {
            let span = node.location().start()..node.location().end();
            let subject = node.predicate().map(|subject| this.held(&subject, &span, Dest::Ignore));
            for (clause, &body) in clauses.iter().zip(&bodies) {
                for condition in &clause.conditions() {
                    this.line = condition.location().start_line();
                    this.releasing(|this| this.when_test(&condition, subject, body));
                }
            }
        });
        let done = self.label();
        self.optional(node.else_clause().map(|clause| clause.as_node()), dest);
        for (clause, body) in clauses.iter().zip(bodies) {
            self.jump(done);
            self.bind(body);
            self.optional(as_node(clause.statements()), dest);
        }
        self.bind(done);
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

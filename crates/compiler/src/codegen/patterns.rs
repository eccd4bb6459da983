//! Pattern matching.

use super::conditions::else_extent;
use super::emit::{Arg, Label};
use super::probes::extent_of;
use super::{Dest, Generator, as_node};
use crate::code::CallStyle;
use crate::{Op, Reg, Sym, sym};
use ruby_prism::{
    ArrayPatternNode, CaseMatchNode, FindPatternNode, HashPatternNode, MatchPredicateNode, MatchRequiredNode, Node,
};

/// A value being matched against a pattern.
#[derive(Clone, Copy)]
struct Attempt {
    value: Reg,
    mismatch: Label,
    /// Where `deconstruct`'s answer is kept between clauses: nil until it is asked, false if there is none.
    deconstructed: Option<Reg>,
    /// The first of three registers that record why the match failed, when an error will tell.
    reason: Option<Reg>,
}

impl Attempt {
    fn on(self, value: Reg) -> Self {
        Self { value, deconstructed: None, ..self }
    }
}

impl<'pr> Generator<'pr> {
    pub(super) fn case_match(&mut self, node: &CaseMatchNode<'pr>, dest: Dest) {
        let choice = self.decision("case", || extent_of(&node.location()));
        let value = self.temp_with(|this, dest| this.optional(node.predicate(), dest));
        let deconstructed = Some(self.temp_with(Self::nil));
        let reason = (node.conditions().len() == 1 && node.else_clause().is_none()).then(|| self.temps(3));
        let done = self.label();
        let clauses: Vec<_> = node.conditions().iter().filter_map(|clause| clause.as_in_node()).collect();
        self.list_arms(choice, |whole| {
            let arms = clauses.iter().map(|clause| {
                ("in", extent_of(&clause.statements().map_or(clause.location(), |body| body.location())))
            });
            arms.chain([("else", node.else_clause().map_or(whole, |clause| else_extent(&clause.as_node())))]).collect()
        });
        for (arm, clause) in clauses.iter().enumerate() {
            let mismatch = self.label();
            self.guarded_pattern(&clause.pattern(), Attempt { value, mismatch, deconstructed, reason });
            self.take_arm(choice, arm);
            self.optional(as_node(clause.statements()), dest);
            self.jump(done);
            self.bind(mismatch);
        }
        self.take_arm(choice, clauses.len());
        match node.else_clause() {
            Some(otherwise) => self.compile(&otherwise.as_node(), dest),
            None => self.no_match(value, reason, dest),
        }
        self.bind(done);
    }

    pub(super) fn match_required(&mut self, node: &MatchRequiredNode<'pr>, dest: Dest) {
        let (value, reason) = (self.in_temp(&node.value()), Some(self.temps(3)));
        let (mismatch, done) = (self.label(), self.label());
        self.pattern(&node.pattern(), Attempt { value, mismatch, deconstructed: None, reason });
        self.jump(done);
        self.bind(mismatch);
        self.no_match(value, reason, Dest::Ignore);
        self.bind(done);
        self.nil(dest);
    }

    pub(super) fn match_predicate(&mut self, node: &MatchPredicateNode<'pr>, mismatch: Label) {
        let value = self.in_temp(&node.value());
        self.pattern(&node.pattern(), Attempt { value, mismatch, deconstructed: None, reason: None });
    }

    fn no_match(&mut self, value: Reg, reason: Option<Reg>, dest: Dest) {
        let details = reason.into_iter().flat_map(|first| first..first + 3);
        let args: Vec<_> = std::iter::once(value).chain(details).map(Arg::Reg).collect();
        self.primitive("no_matching_pattern", &args, dest);
    }

    /// Fails the attempt unless `test` is true. The reason and details are for `Primitive.no_matching_pattern`.
    fn require(&mut self, test: Reg, attempt: Attempt, reason: &str, details: [Reg; 2]) {
        let Some(first) = attempt.reason else { return self.jump_if(test, false, attempt.mismatch) };
        let passed = self.label();
        self.jump_if(test, true, passed);
        self.emit(Op::LoadSymbol { dst: first, name: Sym::new(reason) });
        self.copy(first + 1, details[0]);
        self.copy(first + 2, details[1]);
        self.jump(attempt.mismatch);
        self.bind(passed);
    }

    fn guarded_pattern(&mut self, node: &Node<'pr>, attempt: Attempt) {
        let (pattern, guard, wanted) = match_node!(node, {
            as_if_node(guarded) => (guarded.statements(), guarded.predicate(), true),
            as_unless_node(guarded) => (guarded.statements(), guarded.predicate(), false),
            _ => return self.pattern(node, attempt),
        });
        if let Some(pattern) = pattern.and_then(|statements| statements.body().first()) {
            self.pattern(&pattern, attempt);
        }
        if let Some(first) = attempt.reason {
            self.emit(Op::LoadSymbol { dst: first, name: sym!("guard") });
            (1..3).for_each(|detail| self.nil(Dest::Into(first + detail)));
        }
        self.branch(&guard, !wanted, attempt.mismatch);
    }

    fn pattern(&mut self, node: &Node<'pr>, attempt: Attempt) {
        let mark = self.scope.next_temp;
        self.line = node.location().start_line();
        match_node!(node, {
            as_local_variable_target_node(_) => self.assign_target(node, attempt.value),
            as_splat_node(_) => self.assign_target(node, attempt.value),
            as_array_pattern_node(array) => self.array_pattern(&array, attempt),
            as_hash_pattern_node(hash) => self.hash_pattern(&hash, attempt),
            as_find_pattern_node(find) => self.find_pattern(&find, attempt),
            as_implicit_node(implicit) => self.pattern(&implicit.value(), attempt),
            as_parentheses_node(group) => group.body().into_iter().for_each(|inner| self.pattern(&inner, attempt)),
            as_capture_pattern_node(capture) => {
                self.pattern(&capture.value(), attempt);
                self.assign_target(&capture.target().as_node(), attempt.value);
            },
            as_alternation_pattern_node(either) => {
                let (mismatch, matched) = (self.label(), self.label());
                self.pattern(&either.left(), Attempt { mismatch, ..attempt });
                self.jump(matched);
                self.bind(mismatch);
                self.pattern(&either.right(), attempt);
                self.bind(matched);
            },
            as_pinned_variable_node(pinned) => self.value_pattern(Some(pinned.variable()), attempt),
            as_pinned_expression_node(pinned) => self.value_pattern(Some(pinned.expression()), attempt),
            _ => self.case_equal(node, attempt),
        });
        self.scope.next_temp = mark;
    }

    fn value_pattern(&mut self, node: Option<Node<'pr>>, attempt: Attempt) {
        if let Some(node) = node {
            self.case_equal(&node, attempt);
        }
    }

    fn case_equal(&mut self, node: &Node<'pr>, attempt: Attempt) {
        let pattern = self.frozen_if_string(node);
        let test =
            self.temp_with(|this, dest| this.operate(pattern, sym!("==="), CallStyle::Function, attempt.value, dest));
        self.require(test, attempt, "case_equal", [pattern, attempt.value]);
    }

    /// Gives the registers of the value's Array and its size, which is at least `length`, or if `is_exact` just that.
    fn deconstruct(&mut self, attempt: Attempt, length: usize, is_exact: bool) -> (Reg, Reg) {
        let (array, known) = (attempt.deconstructed.unwrap_or_else(|| self.temp()), self.label());
        if attempt.deconstructed.is_some() {
            self.jump_if_nil(array, false, known);
        }
        self.ask(attempt.value, sym!("deconstruct"), &[], "pattern_array", array);
        self.bind(known);
        self.require(array, attempt, "deconstruct", [attempt.value; 2]);
        let size = self.temp_with(|this, dest| this.produce(dest, |dst| Op::ArraySize { dst, array }));
        let wanted = self.integer_in_temp(length);
        let (comparison, reason) = if is_exact { (sym!("=="), "length") } else { (sym!(">="), "minimum_length") };
        let test = self.temp_with(|this, dest| this.operate(size, comparison, CallStyle::Explicit, wanted, dest));
        self.require(test, attempt, reason, [array, wanted]);
        (array, size)
    }

    /// Calls a method and has the primitive `check` look at the answer. Gives false if the value lacks the method.
    fn ask(&mut self, value: Reg, name: Sym, args: &[Arg], check: &str, answer: Reg) {
        let done = self.label();
        self.primitive("pattern_responds?", &[Arg::Reg(value), Arg::Sym(name)], Dest::Into(answer));
        self.jump_if(answer, false, done);
        self.send(value, name, CallStyle::Explicit, args, Dest::Into(answer));
        self.primitive(check, &[Arg::Reg(answer)], Dest::Ignore);
        self.bind(done);
    }

    fn integer_in_temp(&mut self, value: usize) -> Reg {
        self.temp_with(|this, dest| this.produce(dest, |dst| Op::LoadInt { dst, value: value as i32 }))
    }

    fn array_pattern(&mut self, node: &ArrayPatternNode<'pr>, attempt: Attempt) {
        self.value_pattern(node.constant(), attempt);
        let (before, after) = (node.requireds(), node.posts());
        let (array, _) = self.deconstruct(attempt, before.len() + after.len(), node.rest().is_none());
        let rest = node
            .rest()
            .filter(|rest| rest.as_splat_node().is_some_and(|splat| splat.expression().is_some() || !after.is_empty()));
        let first = self.destructure(array, before.len(), rest.is_some(), after.len());
        for (pattern, value) in before.iter().chain(rest).chain(&after).zip(first..=Reg::MAX) {
            self.pattern(&pattern, attempt.on(value));
        }
    }

    fn find_pattern(&mut self, node: &FindPatternNode<'pr>, attempt: Attempt) {
        self.value_pattern(node.constant(), attempt);
        let (array, size) = self.deconstruct(attempt, node.requireds().len(), false);
        let [zero, one, start, width] = [0, 1, 0, node.requireds().len()].map(|value| self.integer_in_temp(value));
        let (index, element, mismatch, found) = (self.temp(), self.temp(), self.label(), self.label());
        let add =
            |this: &mut Self, sum, lhs, rhs| this.operate(lhs, sym!("+"), CallStyle::Explicit, rhs, Dest::Into(sum));
        let again = self.here();
        add(self, index, start, width);
        self.operate(index, sym!("<="), CallStyle::Explicit, size, Dest::Into(element));
        self.require(element, attempt, "find", [array; 2]);
        self.copy(index, start);
        for pattern in &node.requireds() {
            self.emit(Op::ArrayAt { dst: element, array, index });
            self.pattern(&pattern, Attempt { mismatch, ..attempt.on(element) });
            add(self, index, index, one);
        }
        self.jump(found);
        self.bind(mismatch);
        add(self, start, start, one);
        self.jump_back(again);
        self.bind(found);
        for (splat, slice) in [(node.left(), [zero, start]), (node.right(), [index, size])] {
            if let Some(target) = splat.expression() {
                self.send(array, sym!("[]"), CallStyle::Explicit, &slice.map(Arg::Reg), Dest::Into(element));
                self.assign_target(&target, element);
            }
        }
    }

    fn hash_pattern(&mut self, node: &HashPatternNode<'pr>, attempt: Attempt) {
        self.value_pattern(node.constant(), attempt);
        let pairs: Vec<_> = node.elements().iter().filter_map(|pair| pair.as_assoc_node()).collect();
        let keys: Vec<_> = pairs.iter().map(|pair| pair.key()).collect();
        let rest = node.rest().and_then(|rest| rest.as_assoc_splat_node()?.value());
        let refuses_rest = matches!(node.rest(), Some(Node::NoKeywordsParameterNode { .. }));
        let hash = self.temp();
        let wants_all = rest.is_some() || keys.is_empty() && (node.rest().is_none() || refuses_rest);
        let wanted = self.temp_with(|this, dest| if wants_all { this.nil(dest) } else { this.array(&keys, dest) });
        self.ask(attempt.value, sym!("deconstruct_keys"), &[Arg::Reg(wanted)], "pattern_hash", hash);
        self.require(hash, attempt, "deconstruct_keys", [attempt.value; 2]);
        let consumes = rest.is_some() || refuses_rest;
        if consumes {
            self.send(hash, sym!("dup"), CallStyle::Explicit, &[], Dest::Into(hash));
        }
        let (key, value) = (self.temp(), self.temp());
        for pair in &pairs {
            self.compile(&pair.key(), Dest::Into(key));
            self.operate(hash, sym!("key?"), CallStyle::Explicit, key, Dest::Into(value));
            self.require(value, attempt, "key", [hash, key]);
            self.operate(
                hash,
                if consumes { sym!("delete") } else { sym!("[]") },
                CallStyle::Explicit,
                key,
                Dest::Into(value),
            );
            self.pattern(&pair.value(), attempt.on(value));
        }
        if let Some(target) = rest {
            self.assign_target(&target, hash);
        } else if refuses_rest || pairs.is_empty() && node.rest().is_none() {
            self.send(hash, sym!("empty?"), CallStyle::Explicit, &[], Dest::Into(value));
            self.require(value, attempt, if refuses_rest { "rest" } else { "empty" }, [hash; 2]);
        }
    }
}

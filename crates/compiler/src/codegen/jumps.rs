//! Loops, and the keywords that leave or restart something.

use super::arguments::listed;
use super::emit::Label;
use super::ensure::Ensure;
use super::exceptions::Coverage;
use super::probes::extent_of;
use super::{Dest, Generator, as_node};
use crate::code::CodeKind;
use crate::survey::span_of;
use crate::{Op, Reg, sym};
use ruby_prism::{ArgumentsNode, ForNode, Node};

/// Where a jump leads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exit {
    Return(Reg),
    Forward(Label),
    Back(Label),
}

/// A construct that the code being compiled is inside.
pub(super) enum Construct<'pr> {
    Loop {
        test: Label,
        body: Label,
        exit: Label,
        dest: Dest,
    },
    /// The whole of a block, for `redo`.
    Block {
        start: Label,
    },
    /// The `rescue` clauses of a `begin`, for `retry`.
    Rescuing {
        start: Label,
    },
    /// Code under a handler or an error region. A jump out of it runs `ensure` on the way.
    Covered {
        coverage: Coverage,
        ensure: Option<Ensure<'pr>>,
    },
}

impl<'pr> Generator<'pr> {
    pub(super) fn inside(&mut self, construct: Construct<'pr>, build: impl FnOnce(&mut Self)) -> Construct<'pr> {
        self.scope.constructs.push(construct);
        build(self);
        self.scope.constructs.pop().expect("pushed above")
    }

    pub(super) fn conditional_loop(
        &mut self,
        node: &Node<'pr>,
        condition: &Node<'pr>,
        statements: Option<Node<'pr>>,
        runs_first: bool,
        dest: Dest,
    ) {
        let wanted = node.as_while_node().is_some();
        let choice = self.decision(if wanted { "while" } else { "until" }, || extent_of(&node.location()));
        self.list_arms(choice, |whole| {
            vec![("body", statements.as_ref().map_or(whole, |body| extent_of(&body.location())))]
        });
        let (body, ended, exit) = (self.label(), self.label(), self.label());
        // A `break` may have `ensure` code to run before its value is assigned or returned.
        let result = (dest != Dest::Ignore).then(|| self.scratch(dest));
        let loop_dest = result.map_or(Dest::Ignore, Dest::Into);
        if runs_first {
            self.jump(body);
            self.mark_reachable();
        }
        let test = self.here();
        self.inside(Construct::Loop { test, body, exit, dest: loop_dest }, |this| {
            // CRuby compiles the body first, so a statement in the condition does not follow the loop's own.
            let is_one_line =
                statements.as_ref().is_none_or(|body| body.location().end_line() == condition.location().start_line());
            let loop_line = this.scope.statement_line.take_if(|_| !is_one_line).or(this.scope.statement_line);
            this.branch(condition, !wanted, ended);
            this.scope.statement_line = loop_line;
            this.bind(body);
            this.take_arm(choice, 0);
            this.optional(statements, Dest::Ignore);
            this.jump_back(test);
        });
        self.bind(ended);
        self.nil(loop_dest);
        self.bind(exit);
        if let Some(result) = result {
            self.finish(result, dest);
        }
    }

    /// `for` is a call of `each`, with a block that has no locals of its own.
    pub(super) fn for_loop(&mut self, node: &ForNode<'pr>, dest: Dest) {
        let collection = self.operand(&node.collection());
        let child = self.block_child(&node.as_node(), |this| {
            this.loop_variables(node.index());
            this.block_body(as_node(node.statements()));
        });
        self.send_block(collection, sym!("each"), child, dest);
    }

    /// Emits a jump out of all but the outermost `kept` constructs, after their `ensure` code.
    pub(super) fn leave(&mut self, kept: usize, exit: Exit) {
        let (mut left, mut goes_on) = (Vec::new(), true);
        while goes_on && self.scope.constructs.len() > kept {
            left.extend(self.scope.constructs.pop());
            if let Some(Construct::Covered { coverage, ensure }) = left.last_mut() {
                coverage.suspend(self.position());
                goes_on = ensure.as_mut().is_none_or(|ensure| self.pass_through(ensure, kept, exit));
            }
        }
        match exit {
            _ if !goes_on => {}
            Exit::Return(src) => self.emit(Op::Return { src }),
            Exit::Forward(label) => self.jump(label),
            Exit::Back(label) => self.jump_back(label),
        }
        for mut construct in left.into_iter().rev() {
            if let Construct::Covered { coverage, .. } = &mut construct {
                coverage.resume(self.position());
            }
            self.scope.constructs.push(construct);
        }
    }

    /// The innermost construct that `select` accepts, and how many constructs there are up to and including it.
    fn innermost<T>(&self, select: impl Fn(&Construct) -> Option<T>) -> Option<(usize, T)> {
        self.scope
            .constructs
            .iter()
            .enumerate()
            .rev()
            .find_map(|(index, construct)| Some((index + 1, select(construct)?)))
    }

    fn jump_value(&mut self, arguments: Option<ArgumentsNode<'pr>>, dest: Dest) {
        match &listed(arguments)[..] {
            [] => self.nil(dest),
            [only] if !matches!(only, Node::SplatNode { .. }) => self.compile(only, dest),
            several => self.array(several, dest),
        }
    }

    fn jump_operand(&mut self, arguments: Option<ArgumentsNode<'pr>>) -> Reg {
        self.temp_with(|this, dest| this.jump_value(arguments, dest))
    }

    fn leave_frame(&mut self, arguments: Option<ArgumentsNode<'pr>>) {
        if self.scope.constructs.iter().any(|construct| matches!(construct, Construct::Covered { ensure: Some(_), .. }))
        {
            let src = self.jump_operand(arguments);
            self.leave(0, Exit::Return(src));
        } else {
            self.jump_value(arguments, Dest::Return);
        }
    }

    pub(super) fn return_jump(&mut self, arguments: Option<ArgumentsNode<'pr>>) {
        if self.scope.kind == CodeKind::Script && arguments.is_some() {
            self.primitive("ignore_return_value", &[], Dest::Ignore);
        }
        if self.scope.is_lambda || matches!(self.scope.kind, CodeKind::Method | CodeKind::Script) {
            let outer = self.scope.return_line.replace(self.line);
            self.leave_frame(arguments);
            self.scope.return_line = outer;
            return;
        }
        let src = self.jump_operand(arguments);
        self.emit(Op::ReturnFromBlock { src });
    }

    pub(super) fn break_jump(&mut self, arguments: Option<ArgumentsNode<'pr>>, node: &Node) {
        let exit = |construct: &Construct| {
            if let Construct::Loop { exit, dest, .. } = *construct { Some((exit, dest)) } else { None }
        };
        if let Some((kept, (exit, dest))) = self.innermost(exit) {
            self.jump_value(arguments, dest);
            self.leave(kept, Exit::Forward(exit));
        } else if self.scope.is_lambda {
            self.leave_frame(arguments);
        } else if self.check_in_block(node, "break") {
            let src = self.jump_operand(arguments);
            self.emit(Op::Break { src });
        }
    }

    pub(super) fn next_jump(&mut self, arguments: Option<ArgumentsNode<'pr>>, node: &Node) {
        let test =
            |construct: &Construct| if let Construct::Loop { test, .. } = *construct { Some(test) } else { None };
        if let Some((kept, test)) = self.innermost(test) {
            self.jump_value(arguments, Dest::Ignore);
            self.leave(kept, Exit::Back(test));
        } else if self.check_in_block(node, "next") {
            self.leave_frame(arguments);
        }
    }

    pub(super) fn redo_jump(&mut self, node: &Node) {
        let start = |construct: &Construct| match *construct {
            Construct::Loop { body: start, .. } | Construct::Block { start } => Some(start),
            _ => None,
        };
        match self.innermost(start) {
            Some((kept, start)) => self.leave(kept, Exit::Back(start)),
            None => self.fail(span_of(node), "Invalid redo"),
        }
    }

    pub(super) fn retry_jump(&mut self, node: &Node) {
        match self
            .innermost(|construct| if let Construct::Rescuing { start } = *construct { Some(start) } else { None })
        {
            Some((kept, start)) => self.leave(kept, Exit::Back(start)),
            None => self.fail(span_of(node), "Invalid retry without rescue"),
        }
    }

    fn check_in_block(&mut self, node: &Node, keyword: &str) -> bool {
        let is_in_block = matches!(self.scope.kind, CodeKind::Block { .. });
        if !is_in_block {
            self.fail(span_of(node), &format!("Invalid {keyword}"));
        }
        is_in_block
    }
}

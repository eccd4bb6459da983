//! Sends each kind of node to the code that compiles it, and decides which register holds an operand.

use super::emit::Arg;
use super::{Dest, Generator, as_node};
use crate::survey::{Span, span_of};
use crate::{Op, Reg, Sym, sym};
use ruby_prism::Node;

impl<'pr> Generator<'pr> {
    pub(super) fn compile(&mut self, node: &Node<'pr>, dest: Dest) {
        if self.problem.is_some() {
            return;
        }
        let (line, next_temp) = (self.line, self.scope.next_temp);
        self.line = node.location().start_line();
        let node_id = std::mem::replace(&mut self.node_id, crate::nodes::id_of(node));
        let is_known = self.common(node, dest)
            || self.literal(node, dest)
            || self.control_flow(node, dest)
            || self.assignment(node, dest)
            || self.definition(node, dest);
        if !is_known {
            self.fail(span_of(node), "unexpected syntax here");
        }
        (self.line, self.scope.next_temp, self.node_id) = (line, next_temp, node_id);
    }

    /// Compiles a body that may be empty.
    pub(super) fn optional(&mut self, node: Option<Node<'pr>>, dest: Dest) {
        match node {
            Some(node) => self.compile(&node, dest),
            None => self.nil(dest),
        }
    }

    pub(super) fn sequence(&mut self, nodes: &[Node<'pr>], dest: Dest) {
        let Some((last, rest)) = nodes.split_last() else { return self.nil(dest) };
        rest.iter().for_each(|node| self.statement(node, Dest::Ignore));
        self.statement(last, dest);
    }

    /// Compiles what `#{}` or an endless `def` holds, which is no statement if it is one expression.
    pub(super) fn enclosed(&mut self, body: Option<Node<'pr>>, dest: Dest) {
        let statements = body.as_ref().and_then(Node::as_statements_node).filter(|list| list.body().len() == 1);
        self.optional(statements.and_then(|list| list.body().first()).or(body), dest);
    }

    fn common(&mut self, node: &Node<'pr>, dest: Dest) -> bool {
        match_node!(node, {
            as_call_node(call) => self.call(&call, dest),
            as_statements_node(statements) => self.sequence(&statements.body().iter().collect::<Vec<_>>(), dest),
            as_local_variable_read_node(read) => self.read_named(self.sym(&read.name()), dest),
            as_it_local_variable_read_node(_) => self.read_named(sym!("%it"), dest),
            as_self_node(_) => {
                let this = self.this();
                self.finish(this, dest);
            },
            as_instance_variable_read_node(read) => self.read_ivar(self.ivar_name(&read.name()), dest),
            as_constant_read_node(read) => self.read_constant(self.sym(&read.name()), dest),
            as_constant_path_node(path) => self.constant_path(&path, dest),
            as_parentheses_node(parentheses) => self.optional(parentheses.body(), dest),
            as_yield_node(call) => self.yield_call(&call, dest),
            as_super_node(call) => self.super_call(&call, dest),
            as_forwarding_super_node(call) => self.bare_super(&call, dest),
            as_global_variable_read_node(read) => self.read_global(self.sym(&read.name()), dest),
            as_back_reference_read_node(read) => self.read_global(self.sym(&read.name()), dest),
            as_numbered_reference_read_node(read) => self.match_group(read.number(), dest),
            as_class_variable_read_node(read) => self.primitive("class_variable", &[Arg::Sym(self.sym(&read.name()))], dest),
            as_implicit_node(implicit) => self.compile(&implicit.value(), dest),
            as_embedded_statements_node(embedded) => self.enclosed(as_node(embedded.statements()), dest),
            as_embedded_variable_node(embedded) => self.compile(&embedded.variable(), dest),
            _ => return false,
        });
        true
    }

    fn control_flow(&mut self, node: &Node<'pr>, dest: Dest) -> bool {
        match_node!(node, {
            as_if_node(choice) => {
                let arms = [as_node(choice.statements()), choice.subsequent()];
                self.conditional(node, choice.flags(), &choice.predicate(), arms, dest);
            },
            as_unless_node(choice) => {
                let arms = [as_node(choice.statements()), choice.else_clause().map(|clause| clause.as_node())];
                self.conditional(node, choice.flags(), &choice.predicate(), arms, dest);
            },
            as_else_node(node) => self.optional(as_node(node.statements()), dest),
            as_and_node(node) => self.short_circuit(&node.left(), &node.right(), false, dest),
            as_or_node(node) => self.short_circuit(&node.left(), &node.right(), true, dest),
            as_case_node(node) => self.case(&node, dest),
            as_while_node(cycle) => {
                self.conditional_loop(node, &cycle.predicate(), as_node(cycle.statements()), cycle.is_begin_modifier(), dest);
            },
            as_until_node(cycle) => {
                self.conditional_loop(node, &cycle.predicate(), as_node(cycle.statements()), cycle.is_begin_modifier(), dest);
            },
            as_for_node(node) => self.for_loop(&node, dest),
            as_return_node(jump) => self.return_jump(jump.arguments()),
            as_break_node(jump) => self.break_jump(jump.arguments(), node),
            as_next_node(jump) => self.next_jump(jump.arguments(), node),
            as_redo_node(_) => self.redo_jump(node),
            as_retry_node(_) => self.retry_jump(node),
            as_begin_node(node) => {
                self.listing_first(node.ensure_clause().map(|clause| clause.location()), |this| this.begin(&node, dest));
            },
            as_rescue_modifier_node(node) => self.rescue_modifier(&node, dest),
            as_case_match_node(node) => self.case_match(&node, dest),
            as_match_required_node(node) => self.match_required(&node, dest),
            as_match_predicate_node(_) => self.condition_value(node, dest),
            as_flip_flop_node(_) => self.condition_value(node, dest),
            as_defined_node(node) => self.defined(&node.value(), dest),
            _ => return false,
        });
        true
    }

    pub(super) fn read_named(&mut self, name: Sym, dest: Dest) {
        let local = self.local(name);
        self.read_local(local, dest);
    }

    pub(super) fn read_global(&mut self, name: Sym, dest: Dest) {
        self.produce(dest, |dst| Op::GetGlobal { dst, name });
    }

    pub(super) fn match_group(&mut self, number: u32, dest: Dest) {
        // The parser gives 0 for a number that is too big.
        let Ok(number @ 1..) = i32::try_from(number) else { return self.nil(dest) };
        let last_match = self.temp_with(|this, dest| this.read_global(sym!("$~"), dest));
        self.primitive("match_group", &[Arg::Reg(last_match), Arg::Int(number)], dest);
    }

    /// The register of `self`, or of a local of this frame, if `node` reads just that.
    pub(super) fn register_of(&mut self, node: &Node<'pr>) -> Option<Reg> {
        let name = match_node!(node, {
            as_local_variable_read_node(read) => self.sym(&read.name()),
            as_it_local_variable_read_node(_) => sym!("%it"),
            as_self_node(_) => return Some(self.this()),
            _ => return None,
        });
        let local = self.local(name);
        (local.depth == 0 && !local.is_lazy).then_some(local.index)
    }

    /// Whether a register of this frame keeps its value while the code at `later` runs.
    pub(super) fn is_stable(&self, register: Reg, later: &Span) -> bool {
        let Some(name) = usize::from(register).checked_sub(1).and_then(|index| self.scope.locals.get(index)) else {
            return true;
        };
        later.is_empty()
            || !(self.survey.assigns(name.bytes(), later)
                || self.survey.calls_may_assign(name.bytes(), &self.scope.span))
    }

    pub(super) fn in_temp(&mut self, node: &Node<'pr>) -> Reg {
        let register = self.temp();
        self.compile(node, Dest::Into(register));
        register
    }

    /// A register that holds the node's value for immediate use.
    pub(super) fn operand(&mut self, node: &Node<'pr>) -> Reg {
        self.held(node, &(0..0), Dest::Ignore)
    }

    /// A register that holds the node's value even after the code at `later` has run. It may be `spare`.
    pub(super) fn held(&mut self, node: &Node<'pr>, later: &Span, spare: Dest) -> Reg {
        if let Some(register) = self.register_of(node).filter(|&register| self.is_stable(register, later)) {
            return register;
        }
        let register = self.scratch(spare);
        self.compile(node, Dest::Into(register));
        register
    }
}

/// Whether evaluating the node runs no other code.
pub(super) fn is_inert(node: &Node) -> bool {
    matches!(
        node,
        Node::LocalVariableReadNode { .. }
            | Node::ItLocalVariableReadNode { .. }
            | Node::InstanceVariableReadNode { .. }
            | Node::SelfNode { .. }
            | Node::IntegerNode { .. }
            | Node::FloatNode { .. }
            | Node::SymbolNode { .. }
            | Node::StringNode { .. }
            | Node::NilNode { .. }
            | Node::TrueNode { .. }
            | Node::FalseNode { .. }
    )
}

/// The node's span if it may change a local, and otherwise an empty one.
pub(super) fn effects_of(node: &Node) -> Span {
    if is_inert(node) { 0..0 } else { span_of(node) }
}

/// What `(node)` holds, if that is one expression.
pub(super) fn parenthesized<'pr>(node: &Node<'pr>) -> Option<Node<'pr>> {
    let body = node.as_parentheses_node()?.body()?;
    match body.as_statements_node() {
        Some(statements) => statements.body().first().filter(|_| statements.body().len() == 1),
        None => Some(body),
    }
}

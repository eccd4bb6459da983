//! `defined?`.

use super::arguments::listed;
use super::emit::{Arg, Label};
use super::expression::parenthesized;
use super::places::Place;
use super::{Dest, Generator};
use crate::{Encoding, Op, Reg};
use ruby_prism::{CallNode, ConstantPathNode, Node, NodeList};

impl<'pr> Generator<'pr> {
    pub(super) fn defined(&mut self, node: &Node<'pr>, dest: Dest) {
        if dest == Dest::Ignore {
            return;
        }
        let (undefined, done) = (self.label(), self.label());
        let mut description = "";
        // An exception while a receiver is evaluated means "not defined".
        let ranges = self.cover(|this| description = this.check_defined(node, undefined));
        self.string(description.as_bytes(), Encoding::US_ASCII, true, dest);
        self.jump(done);
        let caught = self.temp();
        self.handle(ranges, caught, false);
        self.bind(undefined);
        self.nil(dest);
        self.bind(done);
    }

    /// Jumps if the node is not defined, and gives what it is called otherwise.
    fn check_defined(&mut self, node: &Node<'pr>, undefined: Label) -> &'static str {
        if node.as_parentheses_node().is_some_and(|group| group.is_multiple_statements()) {
            return "expression";
        }
        if let Some(inner) = parenthesized(node).or_else(|| sole_statement(node)) {
            return self.check_defined(&inner, undefined);
        }
        self.releasing(|this| {
            match_node!(node, {
                as_call_node(call) => this.check_call(&call, undefined).map_or("expression", |_| "method"),
                as_match_write_node(write) => this.check_defined(&write.call().as_node(), undefined),
                as_constant_read_node(read) => {
                    let place = this.constant_place(&read.name());
                    this.jump_if_undefined(&place, undefined);
                    "constant"
                },
                as_constant_path_node(path) => {
                    this.check_path(&path, undefined);
                    "constant"
                },
                as_instance_variable_read_node(read) => {
                    let args = [Arg::Reg(this.this()), Arg::Sym(this.ivar_name(&read.name()))];
                    this.jump_if_primitive("ivar_defined?", &args, false, undefined);
                    "instance-variable"
                },
                as_class_variable_read_node(read) => {
                    this.jump_if_undefined(&Place::ClassVariable(this.sym(&read.name())), undefined);
                    "class variable"
                },
                as_global_variable_read_node(read) => {
                    this.jump_if_undefined(&Place::Global(this.sym(&read.name())), undefined);
                    "global-variable"
                },
                as_array_node(array) => this.check_all(&array.elements(), undefined),
                as_hash_node(hash) => this.check_all(&hash.elements(), undefined),
                as_keyword_hash_node(hash) => this.check_all(&hash.elements(), undefined),
                as_assoc_node(pair) => this.check_each([pair.key(), pair.value()], undefined),
                as_splat_node(splat) => this.check_each(splat.expression(), undefined),
                as_assoc_splat_node(splat) => this.check_each(splat.value(), undefined),
                as_implicit_node(implicit) => this.check_defined(&implicit.value(), undefined),
                _ => this.check_keyword(node, undefined),
            })
        })
    }

    fn check_keyword(&mut self, node: &Node<'pr>, undefined: Label) -> &'static str {
        match node {
            Node::BackReferenceReadNode { .. } | Node::NumberedReferenceReadNode { .. } => {
                let group = self.in_temp(node);
                self.jump_if_nil(group, true, undefined);
                "global-variable"
            }
            Node::YieldNode { .. } => {
                let given = self.temp_with(|this, dest| this.pure(dest, |dst| Op::BlockGiven { dst }));
                self.jump_if(given, false, undefined);
                "yield"
            }
            Node::SuperNode { .. } | Node::ForwardingSuperNode { .. } => {
                self.this();
                self.jump_if_primitive("super_defined?", &[], false, undefined);
                "super"
            }
            Node::LocalVariableReadNode { .. } | Node::ItLocalVariableReadNode { .. } => "local-variable",
            Node::SelfNode { .. } => "self",
            Node::NilNode { .. } => "nil",
            Node::TrueNode { .. } => "true",
            Node::FalseNode { .. } => "false",
            _ if is_assignment(node) => "assignment",
            _ if is_empty(node) => "nil",
            _ => "expression",
        }
    }

    fn check_all(&mut self, nodes: &NodeList<'pr>, undefined: Label) -> &'static str {
        self.check_each(nodes, undefined)
    }

    fn check_each(&mut self, nodes: impl IntoIterator<Item = Node<'pr>>, undefined: Label) -> &'static str {
        for node in nodes {
            self.check_defined(&node, undefined);
        }
        "expression"
    }

    /// Gives the register of the receiver. A call with a literal block is not checked.
    fn check_call(&mut self, call: &CallNode<'pr>, undefined: Label) -> Option<Reg> {
        if let Some(Node::BlockNode { .. }) = call.block() {
            return None;
        }
        self.check_each(listed(call.arguments()), undefined);
        let (this, name) = (self.this(), Arg::Sym(self.sym(&call.name())));
        let receiver = call.receiver().map_or(this, |receiver| self.checked_value(&receiver, undefined));
        // Here, unlike in a call, `self.name` does not reach a private method.
        match call.receiver() {
            Some(_) => {
                self.jump_if_primitive("call_defined?", &[Arg::Reg(receiver), name, Arg::Reg(this)], false, undefined)
            }
            None => self.jump_if_primitive("call_defined?", &[Arg::Reg(receiver), name], false, undefined),
        }
        Some(receiver)
    }

    fn check_path(&mut self, path: &ConstantPathNode<'pr>, undefined: Label) -> Place {
        let scope = match path.parent() {
            Some(parent) => self.checked_value(&parent, undefined),
            None => self.temp_with(|this, dest| this.constant_scope(None, dest)),
        };
        let place =
            path.name().map_or(Place::Nowhere, |name| Place::Constant { scope: Some(scope), name: self.sym(&name) });
        self.jump_if_undefined(&place, undefined);
        place
    }

    /// Checks a receiver and evaluates it, running each link of a chain once.
    fn checked_value(&mut self, node: &Node<'pr>, undefined: Label) -> Reg {
        self.temp_with(|this, dest| match_node!(node, {
            as_call_node(call) => match this.check_call(&call, undefined) {
                Some(receiver) => this.unless_nil(receiver, super::calls::safe_call_extent(&call), dest, |this| this.call_on(receiver, &call, dest)),
                None => this.compile(node, dest),
            },
            as_constant_path_node(path) => {
                let place = this.check_path(&path, undefined);
                this.load(&place, dest);
            },
            _ => {
                this.check_defined(node, undefined);
                this.compile(node, dest);
            },
        }))
    }
}

/// The statements of a `begin` with no clauses.
fn plain_begin<'pr>(node: &Node<'pr>) -> Option<Vec<Node<'pr>>> {
    let begin =
        node.as_begin_node().filter(|begin| begin.rescue_clause().is_none() && begin.ensure_clause().is_none())?;
    Some(begin.statements().map(|statements| statements.body().iter().collect()).unwrap_or_default())
}

fn sole_statement<'pr>(node: &Node<'pr>) -> Option<Node<'pr>> {
    plain_begin(node).filter(|statements| statements.len() == 1)?.pop()
}

fn is_empty(node: &Node) -> bool {
    node.as_parentheses_node().is_some_and(|group| group.body().is_none())
        || plain_begin(node).is_some_and(|all| all.is_empty())
}

#[rustfmt::skip]
fn is_assignment(node: &Node) -> bool {
    use Node::*;
    matches!(node,
        LocalVariableWriteNode { .. } | LocalVariableOperatorWriteNode { .. }
        | LocalVariableOrWriteNode { .. } | LocalVariableAndWriteNode { .. }
        | InstanceVariableWriteNode { .. } | InstanceVariableOperatorWriteNode { .. }
        | InstanceVariableOrWriteNode { .. } | InstanceVariableAndWriteNode { .. }
        | GlobalVariableWriteNode { .. } | GlobalVariableOperatorWriteNode { .. }
        | GlobalVariableOrWriteNode { .. } | GlobalVariableAndWriteNode { .. }
        | ClassVariableWriteNode { .. } | ClassVariableOperatorWriteNode { .. }
        | ClassVariableOrWriteNode { .. } | ClassVariableAndWriteNode { .. }
        | ConstantWriteNode { .. } | ConstantOperatorWriteNode { .. }
        | ConstantOrWriteNode { .. } | ConstantAndWriteNode { .. }
        | ConstantPathWriteNode { .. } | ConstantPathOperatorWriteNode { .. }
        | ConstantPathOrWriteNode { .. } | ConstantPathAndWriteNode { .. }
        | IndexOperatorWriteNode { .. } | IndexOrWriteNode { .. } | IndexAndWriteNode { .. }
        | CallOperatorWriteNode { .. } | CallOrWriteNode { .. } | CallAndWriteNode { .. }
        | MultiWriteNode { .. }
    )
}

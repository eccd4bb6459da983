//! The line that a statement is reported on. On CRuby that is the line of its first step, which for `x =` followed by a
//! line break is the next one. A statement that has no effect has no line.

use super::arguments::listed;
use crate::survey::{Span, span_of};
use ruby_prism::{CallNode, Node, NodeList, StatementsNode};

/// The line and the span of the first step, if there is any.
type Opening = Option<(i32, Span)>;

pub(super) fn opening(node: &Node, is_ignored: bool) -> Opening {
    let itself = || Some((node.location().start_line(), span_of(node)));
    let value = |part: Node| opening(&part, false).or_else(itself);
    let first = |part: Option<Node>| part.map_or_else(itself, value);
    let or_nil = |found: Opening| found.or_else(|| itself().filter(|_| !is_ignored));
    let body = |statements: Option<StatementsNode>| opening(&statements?.as_node(), is_ignored);
    let conditional = |predicate: Node, if_true: Option<Node>, if_false: Option<Node>| match literal_truth(&predicate) {
        Some(truth) => or_nil(if truth { if_true } else { if_false }.and_then(|arm| opening(&arm, is_ignored))),
        None => value(predicate),
    };
    match_node!(node, {
        as_call_node(call) => match call.receiver() {
            Some(list) if let Some(item) = sought_in_list(&call, &list) => value(item),
            Some(receiver) if is_ignored || !call.is_attribute_write() => value(receiver),
            _ => Some((call.message_loc().unwrap_or(call.location()).start_line(), span_of(node))),
        },
        as_local_variable_write_node(write) => {
            let is_same = write.value().as_local_variable_read_node().is_some_and(|read| read.name().as_slice() == write.name().as_slice());
            value(write.value()).filter(|_| !(is_ignored && is_same))
        },
        as_instance_variable_write_node(write) => value(write.value()),
        as_if_node(node) => conditional(node.predicate(), super::as_node(node.statements()), node.subsequent()),
        as_unless_node(node) => {
            conditional(node.predicate(), node.else_clause().map(|clause| clause.as_node()), super::as_node(node.statements()))
        },
        as_statements_node(statements) => {
            let last = statements.body().len().saturating_sub(1);
            statements.body().iter().enumerate().find_map(|(index, node)| opening(&node, is_ignored || index < last))
        },
        as_else_node(clause) => body(clause.statements()),
        as_parentheses_node(group) => or_nil(group.body().and_then(|inner| opening(&inner, is_ignored))),
        as_begin_node(begin) => match begin.rescue_clause() {
            Some(clause) if begin.statements().is_none() => Some((clause.location().start_line(), span_of(node))),
            Some(_) => first(super::as_node(begin.statements())),
            None => or_nil(body(begin.statements())),
        },
        as_return_node(jump) => first(listed(jump.arguments()).into_iter().next().filter(|_| !is_literal_list(jump.arguments()))),
        as_yield_node(call) => first(listed(call.arguments()).into_iter().next()),
        as_next_node(jump) => first(listed(jump.arguments()).into_iter().next()),
        as_break_node(jump) => first(listed(jump.arguments()).into_iter().next()),
        as_and_node(and) => value(and.left()),
        as_or_node(or) => value(or.left()),
        as_case_node(case) => first(case.predicate().or_else(|| case.conditions().first()?.as_when_node()?.conditions().first())),
        as_for_node(each) => value(each.collection()),
        as_rescue_modifier_node(rescued) => value(rescued.expression()),
        as_constant_write_node(write) => value(write.value()),
        as_class_variable_write_node(write) => value(write.value()),
        as_global_variable_write_node(write) => value(write.value()),
        as_shareable_constant_node(shareable) => value(shareable.write()),
        as_multi_write_node(write) => {
            let has_receiver = |target: &Node| {
                matches!(target, Node::CallTargetNode { .. } | Node::IndexTargetNode { .. } | Node::ConstantPathTargetNode { .. })
            };
            value(write.lefts().iter().chain(&write.rights()).find(has_receiver).unwrap_or(write.value()))
        },
        as_index_operator_write_node(write) => first(write.receiver().filter(|_| is_ignored)),
        as_index_or_write_node(write) => first(write.receiver().filter(|_| is_ignored)),
        as_call_operator_write_node(write) => first(write.receiver()),
        as_call_or_write_node(write) => first(write.receiver()),
        as_match_required_node(test) => value(test.value()),
        as_match_predicate_node(test) => value(test.value()),
        as_match_write_node(write) => value(write.call().as_node()),
        as_array_node(array) => collection(node, &array.elements(), is_ignored),
        as_hash_node(hash) => collection(node, &hash.elements(), is_ignored),
        as_keyword_hash_node(hash) => collection(node, &hash.elements(), is_ignored),
        as_assoc_node(pair) => opening(&pair.key(), is_ignored).or_else(|| opening(&pair.value(), is_ignored)),
        as_splat_node(splat) => first(splat.expression()),
        as_interpolated_string_node(string) => text(node, &string.parts(), is_ignored),
        _ => itself().filter(|_| !(is_ignored && has_no_effect(node))),
    })
}

/// CRuby makes no Array for `include?` on a list of literals, so the argument comes first.
fn sought_in_list<'pr>(call: &CallNode<'pr>, list: &Node) -> Option<Node<'pr>> {
    let is_fixed = list.as_array_node()?.elements().iter().all(|item| is_literal(&item));
    listed(call.arguments()).pop().filter(|_| is_fixed && call.name().as_slice() == b"include?")
}

fn collection(node: &Node, items: &NodeList, is_ignored: bool) -> Opening {
    if items.iter().all(|item| is_literal(&item)) {
        return (!is_ignored).then(|| (node.location().start_line(), span_of(node)));
    }
    let leading_literals = items.iter().take_while(is_literal).count();
    // CRuby makes one step of so many literals at the start of a collection.
    let taken_at_once = if node.as_array_node().is_some() { 64 } else { 1 };
    match items.first() {
        _ if is_ignored => items.iter().find_map(|item| opening(&item, true)),
        Some(first) if leading_literals < taken_at_once && first.as_assoc_splat_node().is_none() => {
            opening(&first, false)
        }
        _ => Some((node.location().start_line(), span_of(node))),
    }
}

fn text(node: &Node, parts: &NodeList, is_ignored: bool) -> Opening {
    if is_ignored && parts.iter().all(|part| part.as_string_node().is_some()) {
        return None;
    }
    Some((
        parts
            .first()
            .filter(|first| first.as_string_node().is_none())
            .map_or(node.location(), |first| first.location())
            .start_line(),
        span_of(node),
    ))
}

fn is_literal_list(arguments: Option<ruby_prism::ArgumentsNode>) -> bool {
    arguments.is_some_and(|list| list.arguments().len() > 1 && list.arguments().iter().all(|item| is_literal(&item)))
}

/// Whether the value is the same frozen object each time.
fn is_literal(node: &Node) -> bool {
    match_node!(node, {
        as_string_node(string) => string.is_frozen(),
        as_assoc_node(pair) => (pair.key().as_string_node().is_some() || is_literal(&pair.key())) && is_literal(&pair.value()),
        as_range_node(range) => [range.left(), range.right()].iter().flatten().all(|end| end.as_integer_node().is_some()),
        _ => literal_truth(node).is_some() && node.as_lambda_node().is_none() || node.as_regular_expression_node().is_some(),
    })
}

fn has_no_effect(node: &Node) -> bool {
    is_literal(node)
        || super::expression::is_inert(node)
        || matches!(node, Node::DefinedNode { .. } | Node::SourceFileNode { .. } | Node::PreExecutionNode { .. })
}

/// The truth of a condition that CRuby decides when it compiles.
pub(super) fn settled_truth(node: &Node) -> Option<bool> {
    match_node!(node, {
        as_and_node(and) => literal_truth(&and.left()).into_iter().chain(literal_truth(&and.right())).find(|&truth| !truth),
        as_or_node(or) => literal_truth(&or.left()).into_iter().chain(literal_truth(&or.right())).find(|&truth| truth),
        _ => literal_truth(node),
    })
}

fn literal_truth(node: &Node) -> Option<bool> {
    match node {
        Node::FalseNode { .. } | Node::NilNode { .. } => Some(false),
        Node::TrueNode { .. }
        | Node::IntegerNode { .. }
        | Node::FloatNode { .. }
        | Node::RationalNode { .. }
        | Node::ImaginaryNode { .. }
        | Node::SymbolNode { .. }
        | Node::LambdaNode { .. } => Some(true),
        _ => None,
    }
}

//! One pass over the tree before code is generated. It checks the nesting, and notes where things
//! occur, so that "does this stretch of source assign `x`?" is a binary search.

use crate::diagnostics::Problem;
use hashbrown::HashMap;
use ruby_prism::{self as prism, ConstantId, Location, Node, Visit};
use std::ops::Range;

/// The parser limits what it parses by recursion, but `1 + 1 + ...` nests as deeply as it is long.
pub(crate) const MAX_NESTING: usize = 20_000;

/// Byte offsets in the source.
pub(crate) type Span = Range<u32>;

pub(crate) fn span_of(node: &Node) -> Span {
    let location = node.location();
    location.start()..location.end()
}

#[derive(Default)]
pub(crate) struct Survey<'pr> {
    writes: HashMap<&'pr [u8], Vec<u32>>,
    /// Writes to a local of an enclosing scope.
    writes_from_blocks: HashMap<&'pr [u8], Vec<u32>>,
    /// Calls such as `binding` and `eval`, which can reach any local.
    reflection: Vec<u32>,
    /// Where each flip-flop counts as being, and the offset of its operator, which names it.
    flip_flops: Vec<(u32, u32)>,
    depth: usize,
    /// How many `for` bodies, `END` bodies and `/o` regexps are open: they are blocks that share their parent's locals.
    shared_scopes: usize,
    /// A heredoc's text lies outside the expression that holds it, so it counts as being at its opening.
    heredoc: Option<u32>,
    too_deep: Option<Problem>,
}

impl<'pr> Survey<'pr> {
    pub(crate) fn of(root: &Node<'pr>) -> Result<Self, Problem> {
        let mut survey = Self::default();
        survey.visit(root);
        let lists = survey.writes.values_mut().chain(survey.writes_from_blocks.values_mut());
        lists.chain([&mut survey.reflection]).for_each(|list| list.sort_unstable());
        survey.flip_flops.sort_unstable();
        survey.too_deep.take().map_or(Ok(survey), Err)
    }

    pub(crate) fn assigns(&self, name: &[u8], span: &Span) -> bool {
        self.writes.get(name).is_some_and(|list| any_within(list, span))
    }

    /// Whether a call made in the scope at `span` might change its local `name`.
    pub(crate) fn calls_may_assign(&self, name: &[u8], span: &Span) -> bool {
        any_within(&self.reflection, span)
            || self.writes_from_blocks.get(name).is_some_and(|list| any_within(list, span))
    }

    pub(crate) fn flip_flops(&self, span: &Span) -> Vec<u32> {
        let from = self.flip_flops.partition_point(|&(position, _)| position < span.start);
        self.flip_flops[from..].iter().take_while(|(position, _)| *position < span.end).map(|&(_, id)| id).collect()
    }

    fn position(&self, location: &Location) -> u32 {
        self.heredoc.unwrap_or(location.start())
    }

    fn note_write(&mut self, name: &ConstantId<'pr>, depth: u32, location: &Location) {
        let position = self.position(location);
        self.writes.entry(name.as_slice()).or_default().push(position);
        if depth > 0 || self.shared_scopes > 0 {
            self.writes_from_blocks.entry(name.as_slice()).or_default().push(position);
        }
    }

    fn may_descend(&mut self, location: &Location) -> bool {
        if self.depth > MAX_NESTING {
            self.too_deep.get_or_insert_with(|| Problem::new(location, "nesting too deep"));
        }
        self.too_deep.is_none()
    }

    fn within_string(&mut self, opening: Option<Location>, visit: impl FnOnce(&mut Self)) {
        let outer = self.heredoc;
        self.heredoc = outer.or(opening.filter(|opening| opening.as_slice().starts_with(b"<<")).map(|at| at.start()));
        visit(self);
        self.heredoc = outer;
    }
}

fn any_within(sorted: &[u32], span: &Span) -> bool {
    sorted.get(sorted.partition_point(|&position| position < span.start)).is_some_and(|&position| position < span.end)
}

/// Visitors for the nodes that the parser can chain without recursing.
macro_rules! limit_nesting {
    ($($visit:ident: $node:ident),* $(,)?) => {$(
        fn $visit(&mut self, node: &prism::$node<'pr>) {
            if self.may_descend(&node.location()) {
                prism::$visit(self, node);
            }
        }
    )*};
}

macro_rules! note_writes {
    ($($visit:ident: $node:ident),* $(,)?) => {$(
        fn $visit(&mut self, node: &prism::$node<'pr>) {
            self.note_write(&node.name(), node.depth(), &node.location());
            prism::$visit(self, node);
        }
    )*};
}

impl<'pr> Visit<'pr> for Survey<'pr> {
    fn visit_branch_node_enter(&mut self, _: Node<'pr>) {
        self.depth += 1;
    }

    fn visit_branch_node_leave(&mut self) {
        self.depth -= 1;
    }

    limit_nesting! {
        visit_alternation_pattern_node: AlternationPatternNode,
        visit_and_node: AndNode,
        visit_capture_pattern_node: CapturePatternNode,
        visit_constant_path_node: ConstantPathNode,
        visit_if_node: IfNode,
        visit_match_predicate_node: MatchPredicateNode,
        visit_match_required_node: MatchRequiredNode,
        visit_or_node: OrNode,
        visit_range_node: RangeNode,
        visit_rescue_modifier_node: RescueModifierNode,
        visit_statements_node: StatementsNode,
    }

    note_writes! {
        visit_local_variable_and_write_node: LocalVariableAndWriteNode,
        visit_local_variable_operator_write_node: LocalVariableOperatorWriteNode,
        visit_local_variable_or_write_node: LocalVariableOrWriteNode,
        visit_local_variable_target_node: LocalVariableTargetNode,
        visit_local_variable_write_node: LocalVariableWriteNode,
    }

    fn visit_call_node(&mut self, node: &prism::CallNode<'pr>) {
        let name = node.name().as_slice();
        if name == b"binding" || name.ends_with(b"eval") {
            self.reflection.push(self.position(&node.location()));
        }
        if self.may_descend(&node.location()) {
            prism::visit_call_node(self, node);
        }
    }

    fn visit_rescue_node(&mut self, node: &prism::RescueNode<'pr>) {
        self.depth += 1;
        if self.may_descend(&node.location()) {
            prism::visit_rescue_node(self, node);
        }
        self.depth -= 1;
    }

    fn visit_flip_flop_node(&mut self, node: &prism::FlipFlopNode<'pr>) {
        self.flip_flops.push((self.position(&node.location()), node.operator_loc().start()));
        prism::visit_flip_flop_node(self, node);
    }

    fn visit_for_node(&mut self, node: &prism::ForNode<'pr>) {
        self.shared_scopes += 1;
        prism::visit_for_node(self, node);
        self.shared_scopes -= 1;
    }

    fn visit_post_execution_node(&mut self, node: &prism::PostExecutionNode<'pr>) {
        self.shared_scopes += 1;
        prism::visit_post_execution_node(self, node);
        self.shared_scopes -= 1;
    }

    fn visit_interpolated_regular_expression_node(&mut self, node: &prism::InterpolatedRegularExpressionNode<'pr>) {
        self.shared_scopes += usize::from(node.is_once());
        prism::visit_interpolated_regular_expression_node(self, node);
        self.shared_scopes -= usize::from(node.is_once());
    }

    fn visit_interpolated_match_last_line_node(&mut self, node: &prism::InterpolatedMatchLastLineNode<'pr>) {
        self.shared_scopes += usize::from(node.is_once());
        prism::visit_interpolated_match_last_line_node(self, node);
        self.shared_scopes -= usize::from(node.is_once());
    }

    fn visit_interpolated_string_node(&mut self, node: &prism::InterpolatedStringNode<'pr>) {
        self.within_string(node.opening_loc(), |survey| prism::visit_interpolated_string_node(survey, node));
    }

    fn visit_interpolated_x_string_node(&mut self, node: &prism::InterpolatedXStringNode<'pr>) {
        self.within_string(Some(node.opening_loc()), |survey| prism::visit_interpolated_x_string_node(survey, node));
    }
}

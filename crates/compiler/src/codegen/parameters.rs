//! Lays out parameters, and emits the code that fills in defaults and destructures.

use super::{Dest, FORWARDS_ALL, Generator};
use crate::code::{Keyword, KeywordRest, ParamKind, Params};
use crate::{Op, Reg, Sym, sym};
use ruby_prism::{ConstantId, ConstantList, Node, NodeList, ParametersNode};

#[derive(Default)]
struct Layout<'pr> {
    params: Params,
    listed: Vec<(ParamKind, Option<Sym>)>,
    defaults: Vec<(Reg, Node<'pr>)>,
    patterns: Vec<(Reg, Node<'pr>)>,
    /// `|a,|`.
    has_trailing_comma: bool,
}

impl<'pr> Generator<'pr> {
    pub(super) fn parameters(&mut self, node: Option<Node<'pr>>, locals: &ConstantList) {
        let mut layout = Layout::default();
        if let Some(node) = node {
            match_node!(node, {
                as_parameters_node(list) => self.lay_out(&list, &mut layout),
                as_block_parameters_node(block) => block.parameters().into_iter().for_each(|list| self.lay_out(&list, &mut layout)),
                as_numbered_parameters_node(numbered) => {
                    layout.params.required = numbered.maximum().into();
                    for number in 1..=numbered.maximum() {
                        self.parameter(ParamKind::Required, Some(Sym::new(&format!("_{number}"))), &mut layout);
                    }
                },
                _ => {
                    layout.params.required = 1;
                    self.declare(Some(sym!("%it")));
                    layout.listed.push((ParamKind::Required, None));
                },
            });
        }
        let Layout { mut params, listed, defaults, patterns, has_trailing_comma } = layout;
        let mandatory = usize::from(params.required) + usize::from(params.post);
        params.spreads =
            (mandatory > 0 || params.optional > 1) && (params.positional_registers() > 1 || has_trailing_comma);
        self.scope.params = Params { listed: listed.into(), ..params };
        self.declare_locals(locals);
        for (param, value) in defaults {
            let given = self.label();
            self.emit_to(Op::BranchGiven { param, offset: 0 }, given);
            self.compile(&value, Dest::Into(param));
            self.bind(given);
        }
        for (param, pattern) in patterns {
            self.assign_target(&pattern, param);
        }
    }

    fn parameter(&mut self, kind: ParamKind, name: Option<Sym>, layout: &mut Layout) -> Reg {
        layout.listed.push((kind, name));
        self.declare(name)
    }

    fn name_or(&self, name: Option<ConstantId>, anonymous: Sym) -> Option<Sym> {
        Some(name.map_or(anonymous, |name| self.sym(&name)))
    }

    fn lay_out(&mut self, list: &ParametersNode<'pr>, layout: &mut Layout<'pr>) {
        let forwards_all = matches!(list.keyword_rest(), Some(Node::ForwardingParameterNode { .. }));
        layout.params.required = self.mandatory(&list.requireds(), layout);
        layout.params.optional = list.optionals().len() as u16;
        for optional in list.optionals().iter().filter_map(|node| node.as_optional_parameter_node()) {
            let register = self.parameter(ParamKind::Optional, Some(self.sym(&optional.name())), layout);
            layout.defaults.push((register, optional.value()));
        }
        let rest = list.rest().and_then(|node| node.as_rest_parameter_node());
        layout.has_trailing_comma = list.rest().is_some() && rest.is_none();
        if rest.is_some() || forwards_all {
            layout.params.rest = true;
            self.parameter(ParamKind::Rest, self.name_or(rest.and_then(|rest| rest.name()), sym!("*")), layout);
        }
        layout.params.post = self.mandatory(&list.posts(), layout);
        self.keyword_parameters(&list.keywords(), layout);
        let keyword_rest = list.keyword_rest().and_then(|node| node.as_keyword_rest_parameter_node());
        if keyword_rest.is_some() || forwards_all {
            layout.params.keyword_rest = KeywordRest::Collect;
            self.parameter(
                ParamKind::KeywordRest,
                self.name_or(keyword_rest.and_then(|rest| rest.name()), sym!("**")),
                layout,
            );
        } else if list.keyword_rest().is_some() {
            layout.params.keyword_rest = KeywordRest::Refuse;
            layout.listed.push((ParamKind::NoKeywords, None));
        }
        let block = list.block().and_then(|node| node.as_block_parameter_node());
        if block.is_some() || forwards_all {
            layout.params.block = true;
            self.parameter(ParamKind::Block, self.name_or(block.and_then(|block| block.name()), sym!("&")), layout);
        }
        if forwards_all {
            self.declare(Some(sym!(FORWARDS_ALL)));
        }
    }

    fn mandatory(&mut self, nodes: &NodeList<'pr>, layout: &mut Layout<'pr>) -> u16 {
        for node in nodes {
            let name = node.as_required_parameter_node().map(|required| self.sym(&required.name()));
            let register = self.parameter(ParamKind::Required, name, layout);
            if name.is_none() {
                layout.patterns.push((register, node));
            }
        }
        nodes.len() as u16
    }

    fn keyword_parameters(&mut self, nodes: &NodeList<'pr>, layout: &mut Layout<'pr>) {
        let (first, mut keywords) = (layout.listed.len(), Vec::new());
        for node in nodes {
            if let Some(optional) = node.as_optional_keyword_parameter_node() {
                let name = self.sym(&optional.name());
                let register = self.parameter(ParamKind::OptionalKeyword, Some(name), layout);
                layout.defaults.push((register, optional.value()));
                keywords.push(Keyword { name, required: false });
            } else if let Some(required) = node.as_required_keyword_parameter_node() {
                let name = self.sym(&required.name());
                self.parameter(ParamKind::RequiredKeyword, Some(name), layout);
                keywords.push(Keyword { name, required: true });
            }
        }
        layout.listed[first..].sort_by_key(|&(kind, _)| kind == ParamKind::OptionalKeyword);
        layout.params.keywords = keywords.into();
    }

    /// The block of a `for` takes hidden parameters, and assigns them to the loop's variables.
    pub(super) fn loop_variables(&mut self, index: Node<'pr>) {
        let mut layout = Layout::default();
        let (before, rest, after) = match index.as_multi_target_node() {
            Some(all) => (all.lefts().iter().collect(), all.rest(), all.rights().iter().collect()),
            None => (vec![index], None, Vec::new()),
        };
        let spreads = before.len() > 1 || rest.is_some();
        let rest = rest.filter(|rest| matches!(rest, Node::SplatNode { .. }));
        let params = Params {
            required: before.len() as u16,
            rest: rest.is_some(),
            post: after.len() as u16,
            spreads,
            ..Params::default()
        };
        for target in before.into_iter().chain(rest).chain(after) {
            let kind = if let Node::SplatNode { .. } = target { ParamKind::Rest } else { ParamKind::Required };
            let register = self.parameter(kind, None, &mut layout);
            layout.patterns.push((register, target));
        }
        self.scope.params = Params { listed: layout.listed.into(), ..params };
        for (param, target) in layout.patterns {
            self.assign_target(&target, param);
        }
    }
}

//! Strings, regexps, commands and interpolation.

use super::emit::Arg;
use super::{CHUNK, Dest, Generator};
use crate::code::{CallStyle, Literal};
use crate::diagnostics::Problem;
use crate::{Encoding, Op, Reg, RegexpText, sym};
use ruby_prism::{InterpolatedStringNode, Location, MatchWriteNode, Node, NodeList, StringNode};

enum Part<'pr> {
    Text(Vec<u8>, Encoding),
    Code(Node<'pr>),
}

struct RegexpFlags {
    /// The option bits of `Regexp`.
    options: i32,
    encoding: Option<Encoding>,
}

const FIXED_ENCODING: i32 = 16;
const NO_ENCODING: i32 = 32;

/// The four kinds of regexp node have the same flags, but no common trait.
macro_rules! regexp_flags {
    ($node:expr) => {{
        let named =
            [($node.is_euc_jp(), "EUC-JP"), ($node.is_windows_31j(), "Windows-31J"), ($node.is_utf_8(), "UTF-8")];
        let encoding = named.iter().find(|(is_set, _)| *is_set).and_then(|(_, name)| Encoding::find(name.as_bytes()));
        let options = i32::from($node.is_ignore_case())
            | i32::from($node.is_extended()) << 1
            | i32::from($node.is_multi_line()) << 2
            | i32::from(encoding.is_some()) * FIXED_ENCODING
            | i32::from($node.is_ascii_8bit()) * NO_ENCODING;
        RegexpFlags { options, encoding }
    }};
}

impl<'pr> Generator<'pr> {
    pub(super) fn text_literal(&mut self, node: &Node<'pr>, dest: Dest) -> bool {
        match_node!(node, {
            as_string_node(node) => self.written_string(&node, dest),
            as_interpolated_string_node(node) => self.interpolated_string(&node, dest),
            as_regular_expression_node(node) => {
                self.check_regexp(node.unescaped(), &regexp_flags!(node), true, &node.location());
                self.regexp(node.unescaped(), regexp_flags!(node), dest);
            },
            as_interpolated_regular_expression_node(node) => {
                self.interpolated_regexp(&node.parts(), regexp_flags!(node), node.is_once().then(|| node.as_node()), dest);
            },
            as_match_last_line_node(node) => {
                let regexp = self.temp_with(|this, dest| this.regexp(node.unescaped(), regexp_flags!(node), dest));
                self.match_last_line(regexp, dest);
            },
            as_interpolated_match_last_line_node(node) => {
                let (parts, flags) = (node.parts(), regexp_flags!(node));
                let regexp = self.temp_with(|this, dest| this.interpolated_regexp(&parts, flags, node.is_once().then(|| node.as_node()), dest));
                self.match_last_line(regexp, dest);
            },
            as_match_write_node(node) => self.match_write(&node, dest),
            as_interpolated_symbol_node(node) => {
                let name = self.temp_with(|this, dest| this.interpolate(&this.parts(&node.parts()), dest));
                self.primitive("symbol_literal", &[Arg::Reg(name)], dest);
            },
            as_x_string_node(node) => {
                let encoding = self.forced(node.is_forced_utf8_encoding(), node.is_forced_binary_encoding());
                let command = self.temp_with(|this, dest| this.string(node.unescaped(), encoding, true, dest));
                self.command(command, dest);
            },
            as_interpolated_x_string_node(node) => {
                let command = self.temp_with(|this, dest| this.interpolate(&this.parts(&node.parts()), dest));
                self.command(command, dest);
            },
            as_source_file_node(node) => self.string(&self.source.clone().path, Encoding::UTF_8, node.is_frozen(), dest),
            _ => return false,
        });
        true
    }

    pub(super) fn string(&mut self, bytes: &[u8], encoding: Encoding, is_frozen: bool, dest: Dest) {
        self.string_literal(bytes, encoding, (is_frozen, true), dest);
    }

    /// The parser marks a literal as frozen, as mutable, or as neither.
    fn string_literal(&mut self, bytes: &[u8], encoding: Encoding, (is_frozen, is_mutable): (bool, bool), dest: Dest) {
        if dest != Dest::Ignore {
            let is_chilled = !is_mutable && !self.source.builtin;
            let index = self.add_literal(Literal::String { bytes: bytes.into(), encoding });
            self.produce(dest, |dst| {
                if is_frozen { Op::LoadLiteral { dst, index } } else { Op::NewString { dst, is_chilled, index } }
            });
        }
    }

    /// A literal that the program has written as a value.
    fn written_string(&mut self, node: &StringNode, dest: Dest) {
        if self.read_only_arguments.contains(&node.location().start()) {
            return self.string_node(node, true, dest);
        }
        if !self.locates_strings || node.is_mutable() || dest == Dest::Ignore {
            return self.string_node(node, node.is_frozen(), dest);
        }
        let build = |this: &mut Self, dest: Dest| {
            let string = this.temp_with(|this, dest| this.string_node(node, false, dest));
            this.primitive(
                if node.is_frozen() { "locate_frozen_literal" } else { "locate_literal" },
                &[Arg::Reg(string)],
                dest,
            );
        };
        if node.is_frozen() { self.once(dest, build) } else { build(self, dest) }
    }

    pub(super) fn string_node(&mut self, node: &StringNode, is_frozen: bool, dest: Dest) {
        self.string_literal(node.unescaped(), self.string_encoding(node), (is_frozen, node.is_mutable()), dest);
    }

    fn string_encoding(&self, node: &StringNode) -> Encoding {
        self.forced(node.is_forced_utf8_encoding(), node.is_forced_binary_encoding())
    }

    fn interpolated_string(&mut self, node: &InterpolatedStringNode<'pr>, dest: Dest) {
        match &self.parts(&node.parts())[..] {
            [Part::Text(bytes, encoding)] => {
                self.string_literal(bytes, *encoding, (node.is_frozen(), node.is_mutable()), dest)
            }
            parts => self.interpolate(parts, dest),
        }
    }

    /// Flattens adjacent literals, and joins neighbouring text.
    fn parts(&self, nodes: &NodeList<'pr>) -> Vec<Part<'pr>> {
        let mut parts = Vec::new();
        self.add_parts(nodes, &mut parts);
        parts
    }

    fn add_parts(&self, nodes: &NodeList<'pr>, parts: &mut Vec<Part<'pr>>) {
        for node in nodes {
            match_node!(node, {
                as_string_node(text) => match (parts.last_mut(), self.string_encoding(&text)) {
                    (Some(Part::Text(bytes, previous)), encoding) if *previous == encoding => bytes.extend(text.unescaped()),
                    (_, encoding) => parts.push(Part::Text(text.unescaped().to_vec(), encoding)),
                },
                as_interpolated_string_node(nested) => self.add_parts(&nested.parts(), parts),
                _ => parts.push(Part::Code(node)),
            });
        }
    }

    fn interpolate(&mut self, parts: &[Part<'pr>], dest: Dest) {
        let first = self.next_temp();
        if parts.len() > CHUNK {
            for chunk in parts.chunks(parts.len().div_ceil(CHUNK).max(CHUNK)) {
                self.temp_with(|this, dest| this.interpolate(chunk, dest));
            }
        } else {
            parts.iter().for_each(|part| self.part(part));
        }
        let count = self.next_temp() - first;
        self.produce(dest, |dst| Op::Interpolate { dst, first, count });
    }

    fn part(&mut self, part: &Part<'pr>) {
        self.temp_with(|this, dest| match part {
            Part::Text(bytes, encoding) => this.string(bytes, *encoding, true, dest),
            Part::Code(node) => {
                let statements = node.as_embedded_statements_node().and_then(|embedded| embedded.statements());
                let only = statements.filter(|all| all.body().len() == 1).and_then(|all| all.body().first());
                let src = this.held(only.as_ref().unwrap_or(node), &(0..0), dest);
                let site = this.plain_site(sym!("to_s"), CallStyle::Function, 0);
                this.produce(dest, |dst| Op::ToString { dst, src, site });
            }
        });
    }

    fn check_regexp(&mut self, source: &[u8], flags: &RegexpFlags, is_whole: bool, location: &Location) {
        let (encoding, options) = (flags.encoding.unwrap_or(self.source.encoding), flags.options as u32);
        if let Some(Err(message)) =
            self.check_regexp.map(|check| check(RegexpText { source, encoding, options, is_whole }))
        {
            self.problem.get_or_insert(Problem::new(location, message));
        }
    }

    fn regexp(&mut self, source: &[u8], flags: RegexpFlags, dest: Dest) {
        let encoding = flags.encoding.unwrap_or(self.source.encoding);
        self.once(dest, |this, dest| {
            let source = this.temp_with(|this, dest| this.string(source, encoding, true, dest));
            this.primitive("regexp_literal", &[Arg::Reg(source), Arg::Int(flags.options)], dest);
        });
    }

    /// `once` is the literal, if it has the option `o`.
    fn interpolated_regexp(&mut self, parts: &NodeList<'pr>, flags: RegexpFlags, once: Option<Node>, dest: Dest) {
        for piece in parts.iter().filter_map(|part| part.as_string_node()) {
            self.check_regexp(piece.unescaped(), &flags, false, &piece.location());
        }
        let build = |this: &mut Self, dest: Dest| {
            let (array, encoding) = (this.temp(), flags.encoding.unwrap_or(this.source.encoding));
            this.emit(Op::NewArray { dst: array, first: 0, count: 0 });
            let parts = this.parts(parts).into_iter().map(|part| match part {
                Part::Text(bytes, _) => Part::Text(bytes, encoding),
                code => code,
            });
            for part in std::iter::once(Part::Text(Vec::new(), encoding)).chain(parts) {
                this.releasing(|this| {
                    let first = this.next_temp();
                    this.part(&part);
                    this.emit(Op::ArrayPush { array, first, count: 1 });
                });
            }
            this.primitive("regexp_interpolated", &[Arg::Reg(array), Arg::Int(flags.options)], dest);
        };
        let Some(literal) = once else { return build(self, dest) };
        // Other threads can run while it is built, and must wait for this one. They meet at an object of the site's own.
        self.once(dest, |this, dest| {
            let child = this.block_child(&literal, |this| this.as_block_body(|this| build(this, Dest::Return)));
            let site =
                this.temp_with(|this, dest| this.once(dest, |this, dest| this.primitive("once_site", &[], dest)));
            this.send_block(site, sym!("run"), child, dest);
        });
    }

    fn match_last_line(&mut self, regexp: Reg, dest: Dest) {
        let line = self.temp_with(|this, dest| this.read_global(sym!("$_"), dest));
        self.send(regexp, sym!("=~"), CallStyle::Explicit, &[Arg::Reg(line)], dest);
    }

    /// `/(?<name>...)/ =~ text`, which assigns locals.
    fn match_write(&mut self, node: &MatchWriteNode<'pr>, dest: Dest) {
        let result = self.scratch(dest);
        self.compile(&node.call().as_node(), Dest::Into(result));
        let last_match = self.temp_with(|this, dest| this.read_global(sym!("$~"), dest));
        let capture = self.temp();
        for target in node.targets().iter().filter_map(|target| target.as_local_variable_target_node()) {
            let name = self.sym(&target.name());
            self.primitive("named_capture", &[Arg::Reg(last_match), Arg::Sym(name)], Dest::Into(capture));
            let local = self.local(name);
            self.write_local(local, capture);
        }
        self.finish(result, dest);
    }

    fn command(&mut self, command: Reg, dest: Dest) {
        let this = self.this();
        self.send(this, sym!("`"), CallStyle::Function, &[Arg::Reg(command)], dest);
    }
}

//! Numbers, symbols, ranges and the keywords that stand for a value.

use super::emit::Arg;
use super::expression::effects_of;
use super::{Dest, Generator};
use crate::code::{CallStyle, Literal};
use crate::{Encoding, Op, Sym, sym};
use ruby_prism::{Integer, Node, RangeNode, SymbolNode};

impl<'pr> Generator<'pr> {
    pub(super) fn literal(&mut self, node: &Node<'pr>, dest: Dest) -> bool {
        match_node!(node, {
            as_integer_node(node) => self.integer(node.value(), dest),
            as_symbol_node(node) => {
                let name = self.symbol_name(&node);
                self.pure(dest, |dst| Op::LoadSymbol { dst, name });
            },
            as_nil_node(_) => self.nil(dest),
            as_true_node(_) => self.boolean(true, dest),
            as_false_node(_) => self.boolean(false, dest),
            as_float_node(node) => self.load_literal(Literal::Float(node.value()), dest),
            as_array_node(node) => self.array(&node.elements().iter().collect::<Vec<_>>(), dest),
            as_hash_node(node) => self.hash(&node.elements(), dest),
            as_keyword_hash_node(node) => self.hash(&node.elements(), dest),
            as_range_node(node) => self.range(&node, dest),
            as_rational_node(node) => self.once(dest, |this, dest| {
                let numerator = this.temp_with(|this, dest| this.integer(node.numerator(), dest));
                let denominator = this.temp_with(|this, dest| this.integer(node.denominator(), dest));
                this.primitive("rational", &[Arg::Reg(numerator), Arg::Reg(denominator)], dest);
            }),
            as_imaginary_node(node) => self.once(dest, |this, dest| {
                let imaginary = this.in_temp(&node.numeric());
                this.primitive("complex", &[Arg::Int(0), Arg::Reg(imaginary)], dest);
            }),
            as_source_line_node(_) => {
                let value = self.line;
                self.pure(dest, |dst| Op::LoadInt { dst, value });
            },
            as_source_encoding_node(_) => {
                let empty = self.temp_with(|this, dest| this.string(b"", this.source.encoding, true, dest));
                self.send(empty, sym!("encoding"), CallStyle::Explicit, &[], dest);
            },
            _ => return self.text_literal(node, dest),
        });
        true
    }

    pub(super) fn add_literal(&mut self, literal: Literal) -> u32 {
        self.scope.literals.push(literal);
        self.scope.literals.len() as u32 - 1
    }

    fn load_literal(&mut self, literal: Literal, dest: Dest) {
        let index = self.add_literal(literal);
        self.pure(dest, |dst| Op::LoadLiteral { dst, index });
    }

    fn integer(&mut self, integer: Integer, dest: Dest) {
        match small_integer(&integer) {
            Some(value) => self.pure(dest, |dst| Op::LoadInt { dst, value }),
            None => {
                let (negative, digits) = integer.to_u32_digits();
                self.load_literal(Literal::Integer { negative, digits: digits.into() }, dest);
            }
        }
    }

    pub(super) fn symbol_name(&self, node: &SymbolNode) -> Sym {
        self.source
            .intern(node.unescaped(), self.forced(node.is_forced_utf8_encoding(), node.is_forced_binary_encoding()))
    }

    /// The encoding of a literal, whose escapes may have overridden the source's.
    pub(super) fn forced(&self, is_utf8: bool, is_binary: bool) -> Encoding {
        match (is_utf8, is_binary) {
            (true, _) => Encoding::UTF_8,
            (_, true) => Encoding::BINARY,
            _ => self.source.encoding,
        }
    }

    fn range(&mut self, node: &RangeNode<'pr>, dest: Dest) {
        let build = |this: &mut Self, dest: Dest| {
            let later = node.right().map_or(0..0, |right| effects_of(&right));
            let [low, high] = [(node.left(), later), (node.right(), 0..0)].map(|(end, later)| match end {
                Some(end) => this.held(&end, &later, Dest::Ignore),
                None => this.temp_with(Self::nil),
            });
            this.produce(dest, |dst| Op::NewRange { dst, low, high, exclusive: node.is_exclude_end() });
        };
        let is_fixed = |end| matches!(end, None | Some(Node::IntegerNode { .. } | Node::NilNode { .. }));
        if is_fixed(node.left()) && is_fixed(node.right()) { self.once(dest, build) } else { build(self, dest) }
    }
}

pub(super) fn small_integer(integer: &Integer) -> Option<i32> {
    let (negative, &[magnitude]) = integer.to_u32_digits() else { return None };
    i32::try_from(if negative { -i64::from(magnitude) } else { magnitude.into() }).ok()
}

//! Reading the tests that an `Op::Switch` skips.

use crate::code::Body;
use crate::op::jump_target;
use crate::{Op, Sym};

/// A load, a `===` and a branch.
const TEST_LENGTH: usize = 3;

#[derive(Clone, Copy)]
pub enum Immediate {
    Integer(i32),
    Symbol(Sym),
    Bool(bool),
    Nil,
}

pub struct SwitchCase {
    pub value: Immediate,
    /// Where its `when` clause starts.
    pub target: usize,
}

impl Body {
    /// For the `Switch` at `position`: its cases in order, and where control goes if none matches.
    pub fn switch_cases(&self, position: usize) -> (Vec<SwitchCase>, usize) {
        let Op::Switch { src, tests, .. } = self.ops[position] else { unreachable!("it is asked only about a switch") };
        let case = |start: usize| {
            let &[load, Op::CaseEq { dst, lhs, rhs, .. }, Op::Branch { src: tested, when: true, offset }] =
                self.ops.get(start..start + TEST_LENGTH)?
            else {
                return None;
            };
            let value = match load {
                Op::LoadInt { value, .. } => Immediate::Integer(value),
                Op::LoadSymbol { name, .. } => Immediate::Symbol(name),
                Op::LoadBool { value, .. } => Immediate::Bool(value),
                Op::LoadNil { .. } => Immediate::Nil,
                _ => return None,
            };
            let is_test = load.destination() == Some(lhs) && rhs == src && tested == dst;
            is_test.then(|| SwitchCase { value, target: jump_target(start + TEST_LENGTH - 1, offset) })
        };
        let cases: Vec<SwitchCase> = (position + 1..).step_by(TEST_LENGTH).take(tests.into()).map_while(case).collect();
        let otherwise = position + 1 + cases.len() * TEST_LENGTH;
        (cases, otherwise)
    }
}

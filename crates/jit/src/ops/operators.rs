//! Instructions that are calls. An operator first has the cases that the interpreter runs inline.

use super::arguments::Arguments;
use super::numbers::Arithmetic;
use crate::state::{Ty, Val};
use crate::translator::{Flow, Translator};
use cranelift_codegen::ir::condcodes::IntCC;
use rutile_compiler::Op;
use rutile_compiler::op::{CallOp, Operands};
use rutile_vm::jit::{Action, Assumption, Callee, Helper, SiteProfile, seen};
use rutile_vm::{ClassId, Kind};

#[derive(Clone, Copy)]
enum Case {
    Integers(Arithmetic),
    /// With which of the two operands is an Integer.
    Floats(Arithmetic, [bool; 2]),
    /// With the result for equal operands.
    Atoms(bool),
    Strings(bool),
    NotAtom,
    AlreadyString,
    IndexArray,
    IndexHash,
    StoreInArray,
    Push,
    Call(Callee),
    CallShared(Callee),
}

fn arithmetic(op: Op) -> Option<Arithmetic> {
    Some(match op {
        Op::Add { .. } | Op::AddInt { .. } => Arithmetic::Add,
        Op::Sub { .. } | Op::SubInt { .. } => Arithmetic::Subtract,
        Op::Mul { .. } | Op::MulInt { .. } => Arithmetic::Multiply,
        Op::Div { .. } | Op::DivInt { .. } => Arithmetic::Divide,
        Op::Mod { .. } | Op::ModInt { .. } => Arithmetic::Modulo,
        Op::BitAnd { .. } => Arithmetic::And,
        Op::BitOr { .. } => Arithmetic::Or,
        Op::BitXor { .. } => Arithmetic::Xor,
        Op::Shl { .. } => Arithmetic::ShiftLeft,
        Op::Shr { .. } => Arithmetic::ShiftRight,
        Op::Eq { .. } | Op::EqInt { .. } | Op::CaseEq { .. } => Arithmetic::Compare(IntCC::Equal),
        Op::Ne { .. } => Arithmetic::Compare(IntCC::NotEqual),
        Op::Lt { .. } | Op::LtInt { .. } => Arithmetic::Compare(IntCC::SignedLessThan),
        Op::Le { .. } | Op::LeInt { .. } => Arithmetic::Compare(IntCC::SignedLessThanOrEqual),
        Op::Gt { .. } | Op::GtInt { .. } => Arithmetic::Compare(IntCC::SignedGreaterThan),
        Op::Ge { .. } | Op::GeInt { .. } => Arithmetic::Compare(IntCC::SignedGreaterThanOrEqual),
        _ => return None,
    })
}

impl Translator<'_> {
    pub fn call_op(&mut self, op: Op, call: CallOp) -> Flow<Val> {
        let translate = |translator: &mut Self, arguments: &Arguments| translator.call_with(op, call, arguments);
        match call.operands {
            Operands::Integer(number) => translate(self, &Arguments::plain(&[Val::of(number)])),
            Operands::From(first) => self.with_arguments(call.site, first, Val::NIL, translate),
        }
    }

    fn call_with(&mut self, op: Op, call: CallOp, arguments: &Arguments) -> Flow<Val> {
        let (this, profile) = (self.read(call.receiver), self.site(call.site).1);
        let (callees, is_open) = self.plausible_callees(profile, this, arguments);
        let has_integers = self.profile.intact.integer || self.calls_original_operator(profile);
        let mut cases = self.inline_cases(op, profile, has_integers, this, arguments.positional.first().copied());
        // With a known class that has only ever taken an inline case, no other callee is expected.
        let is_settled = !cases.is_empty() && self.known_class(this).is_some() && callees.is_empty();
        cases.extend(callees.into_iter().map(Case::Call));
        let is_open = is_open && (!is_settled || self.has_failed());
        if is_open {
            cases.extend(self.shared_callees(profile, arguments).into_iter().map(Case::CallShared));
        }
        self.choose(&cases, is_open, |translator, &case| translator.run_case(case, this, arguments))
    }

    /// Most of core Ruby keeps Integer's own operators after a program has replaced one, and its caches tell where.
    fn calls_original_operator(&mut self, profile: &SiteProfile) -> bool {
        let is_original =
            |callee: &&Callee| callee.class == ClassId::INTEGER && matches!(callee.action, Action::Native(_));
        let Some(callee) = profile.callees.iter().find(is_original).filter(|_| self.top().is_builtin()) else {
            return false;
        };
        self.emit.linker.rely_on_callee(callee);
        self.assume(Assumption::Method(callee.name, callee.class));
        true
    }

    /// The inline cases worth trying. The interpreter does not record an operator's usual case, such as two Integers,
    /// so that counts as seen unless only others were.
    fn inline_cases(&self, op: Op, profile: &SiteProfile, has_integers: bool, lhs: Val, rhs: Option<Val>) -> Vec<Case> {
        let (intact, types) = (self.profile.intact, [self.ty(lhs), rhs.map_or(Ty::Any, |rhs| self.ty(rhs))]);
        let has_called = |class: ClassId| profile.callees.iter().any(|callee| callee.class == class);
        let is_usual =
            (profile.seen == 0 && profile.callees.is_empty()) || self.has_failed() || self.top().is_builtin();
        let has_seen = |bit: u16| profile.seen & bit != 0;
        let is_class = |class: ClassId, has_met: bool| self.known_class(lhs).map_or(has_met, |known| known == class);
        let mut cases = Vec::new();
        let mut offer = |case: Case, is_offered: bool| cases.extend(is_offered.then_some(case));
        // Whether the operands are known to have these types, or may have them and have had them.
        let suits = |wanted: [Ty; 2], has_met: bool| {
            types == wanted || (has_met && types.iter().zip(wanted).all(|(&ty, wanted)| ty == wanted || ty == Ty::Any))
        };
        if let Some(operation) = arithmetic(op) {
            offer(
                Case::Integers(operation),
                has_integers && suits([Ty::Integer; 2], is_usual || has_called(ClassId::INTEGER)),
            );
            if operation.suits_floats() {
                let is_float = types[0] == Ty::Float;
                let has_floats = has_seen(seen::FLOATS)
                    || (!has_seen(seen::FLOAT_AND_INTEGER) && (is_float || has_called(ClassId::FLOAT)));
                offer(Case::Floats(operation, [false, false]), intact.float && suits([Ty::Float; 2], has_floats));
                let has_met = has_seen(seen::FLOAT_AND_INTEGER);
                offer(Case::Floats(operation, [false, true]), intact.float && suits([Ty::Float, Ty::Integer], has_met));
                let has_met = has_seen(seen::INTEGER_AND_FLOAT);
                offer(
                    Case::Floats(operation, [true, false]),
                    intact.integer && suits([Ty::Integer, Ty::Float], has_met),
                );
            }
        }
        match op {
            Op::Eq { .. } | Op::CaseEq { .. } | Op::Ne { .. } => {
                let if_equal = !matches!(op, Op::Ne { .. });
                offer(
                    Case::Atoms(if_equal),
                    intact.atoms && (types[0] == Ty::Atom || (types[0] == Ty::Any && has_seen(seen::ATOM))),
                );
                offer(Case::Strings(if_equal), intact.string && is_class(ClassId::STRING, has_seen(seen::STRING)));
            }
            Op::Not { .. } => offer(Case::NotAtom, intact.atoms && matches!(types[0], Ty::Any | Ty::Atom)),
            Op::ToString { .. } => offer(Case::AlreadyString, matches!(types[0], Ty::Any | Ty::Cell(_))),
            Op::Shl { .. } => offer(Case::Push, intact.array && is_class(ClassId::ARRAY, has_seen(seen::COLLECTION))),
            Op::SetIndex { .. } => offer(
                Case::StoreInArray,
                intact.array && is_class(ClassId::ARRAY, is_usual || has_called(ClassId::ARRAY)),
            ),
            Op::Index { .. } => {
                offer(
                    Case::IndexArray,
                    intact.array && is_class(ClassId::ARRAY, is_usual || has_called(ClassId::ARRAY)),
                );
                offer(Case::IndexHash, intact.hash && is_class(ClassId::HASH, has_seen(seen::COLLECTION)));
            }
            _ => {}
        }
        cases
    }

    fn run_case(&mut self, case: Case, lhs: Val, arguments: &Arguments) -> Flow<Val> {
        let rhs = arguments.positional.first().copied().unwrap_or(Val::NIL);
        let class = match case {
            Case::Strings(_) => Some(ClassId::STRING),
            Case::IndexArray | Case::StoreInArray | Case::Push => Some(ClassId::ARRAY),
            Case::IndexHash => Some(ClassId::HASH),
            _ => None,
        };
        if let Some(class) = class {
            self.expect_class(lhs, class)?;
        }
        match case {
            Case::Integers(operation) => self.integers(operation, lhs, rhs),
            Case::Floats(operation, are_integers) => self.floats(operation, lhs, rhs, are_integers),
            Case::Atoms(if_equal) => {
                self.expect_atom(lhs)?;
                let is_equal = self.identity(lhs, rhs);
                Some(if if_equal { is_equal } else { self.negation(is_equal) })
            }
            Case::Strings(if_equal) => {
                let words = [self.word(lhs), self.word(rhs)];
                let is_equal = Val::Word(self.call_leaf(Helper::StringEquals, &words));
                Some(if if_equal { Val::Bool(self.truth(is_equal)) } else { self.negation(is_equal) })
            }
            Case::NotAtom => self.expect_atom(lhs).map(|_| self.negation(lhs)),
            Case::AlreadyString => self.expect_kind(lhs, Kind::String).map(|_| lhs),
            Case::IndexArray => self.index_array(lhs, rhs),
            Case::IndexHash => {
                let words = [self.word(lhs), self.word(rhs)];
                Some(Val::Word(self.call_leaf(Helper::IndexHash, &words)))
            }
            Case::StoreInArray => self.store_in_array(lhs, rhs, arguments.positional[1]),
            Case::Push => self.push(lhs, rhs),
            Case::Call(callee) => self.call(&callee, lhs, arguments),
            Case::CallShared(callee) => self.call_shared(&callee, lhs, arguments),
        }
    }
}

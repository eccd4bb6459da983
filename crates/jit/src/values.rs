//! Turning values from one form into another, and checking what they are.

use crate::emit::ins;
use crate::state::{Fact, State, Ty, Val, is_cell};
use crate::translator::{Flow, Translator};
use cranelift_codegen::ir;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I8, I64};
use rutile_vm::jit::layout::{self, FLOAT_BIAS, FRAME_BLOCK_TAG, LEAVE, SYMBOL_TAG, cell, vm};
use rutile_vm::jit::{Address, Assumption, Helper, Known};
use rutile_vm::{ClassId, Kind, Value};

fn type_of_constant(bits: u64) -> Ty {
    match bits & 7 {
        0 => Ty::Cell(None),
        4 => Ty::Atom,
        2 | 6 => Ty::Float,
        _ => Ty::Integer,
    }
}

impl Translator<'_> {
    pub fn fact_in(&self, state: &State, val: Val) -> Fact {
        let ty = match val {
            Val::Stored => return Fact::default(),
            Val::Float(number) => return Fact { ty: Ty::Float, unboxed: Some(number), ..Fact::default() },
            Val::Const(bits) => match self.constants.get(&bits).map(|known| known.kind) {
                Some(Kind::Float) => Ty::Float,
                Some(kind) => Ty::Cell(Some(kind)),
                None => type_of_constant(bits),
            },
            Val::Word(word) => self.types.get(&word).copied().unwrap_or_default(),
            Val::Bool(_) | Val::Block(_) => Ty::Atom,
            Val::Keywords(_) => Ty::Cell(Some(Kind::Hash)),
        };
        state.fact(val).unwrap_or(Fact { ty, ..Fact::default() })
    }

    pub fn fact(&self, val: Val) -> Fact {
        self.fact_in(&self.state, val)
    }

    pub fn ty(&self, val: Val) -> Ty {
        self.fact(val).ty
    }

    pub fn is_cell(&self, val: Val) -> bool {
        matches!(self.ty(val), Ty::Cell(_))
    }

    pub fn learn(&mut self, val: Val, change: impl FnOnce(&mut Fact)) {
        /// Older facts are mostly about values that are gone, and each costs time at every lookup.
        const MAX_FACTS: usize = 96;
        let mut fact = self.fact(val);
        change(&mut fact);
        match self.state.facts.iter().rposition(|&(subject, _)| subject == val) {
            Some(index) => self.state.facts[index].1 = fact,
            None => self.state.facts.push((val, fact)),
        }
        if self.state.facts.len() > MAX_FACTS {
            let State { facts, slots, .. } = &mut self.state;
            let is_needed = |subject: Val| subject == val || slots.iter().any(|slot| slot.val == subject);
            facts.retain(|&(subject, fact)| {
                fact.constant_key.is_some() || fact.super_key.is_some() || is_needed(subject)
            });
        }
    }

    pub fn typed(&mut self, word: ir::Value, ty: Ty) -> Val {
        self.types.insert(word, ty);
        Val::Word(word)
    }

    /// Wraps a word that is known to be a tagged Integer.
    pub fn integer_val(&mut self, word: ir::Value) -> Val {
        self.typed(word, Ty::Integer)
    }

    /// Tags a machine integer that is known to fit in an immediate Integer.
    pub fn tag(&mut self, number: ir::Value) -> Val {
        let doubled = ins!(self.emit, ishl_imm_u(number, 1));
        let tagged = self.emit.add(doubled, 1);
        self.integer_val(tagged)
    }

    pub fn untag(&mut self, word: ir::Value) -> ir::Value {
        ins!(self.emit, sshr_imm_u(word, 1))
    }

    pub fn constant(&mut self, known: Known) -> Val {
        if known.kind != Kind::Immediate {
            self.constants.insert(known.bits, known);
            self.assume(Assumption::Sees(known.bits as usize));
        }
        Val::Const(known.bits)
    }

    /// The value as a tagged word, boxing it if need be.
    pub fn word(&mut self, val: Val) -> ir::Value {
        match val {
            Val::Word(word) => word,
            Val::Const(bits) if is_cell(bits) => self.emit.linked(bits as Address),
            Val::Const(bits) => self.emit.constant(bits),
            Val::Bool(truth) => {
                let [yes, no] = [Value::TRUE, Value::FALSE].map(|value| self.emit.constant(value.bits()));
                ins!(self.emit, select(truth, yes, no))
            }
            Val::Float(number) => {
                let bits = self.emit.reinterpret(I64, number);
                let biased = self.emit.add(bits, FLOAT_BIAS as i64);
                let immediate = ins!(self.emit, rotl_imm_u(biased, 4));
                let tag = self.emit.mask(immediate, 3);
                let needs_cell = self.emit.compare(IntCC::NotEqual, tag, 2);
                self.emit.unless(needs_cell, immediate, |emit| emit.call(Helper::BoxFloat, &[bits]))
            }
            Val::Block(depth) => {
                let (frame, frames) = (self.frame_address(depth), self.emit.load_from_vm(vm::FRAMES));
                let offset = ins!(self.emit, isub(frame, frames));
                let shifted = ins!(self.emit, ishl_imm_u(offset, 8));
                self.emit.add(shifted, FRAME_BLOCK_TAG as i64)
            }
            Val::Keywords(index) => {
                let items: Vec<Val> =
                    self.keywords[index].iter().flat_map(|&(name, val)| [Val::of(name), val]).collect();
                let [items, count] = self.spill_vals(&items);
                self.emit.call(Helper::NewHash, &[items, count])
            }
            Val::Stored => unreachable!("a slot is read before its value is used"),
        }
    }

    /// Spills the values for a helper. Gives their address and their count.
    pub fn spill_vals(&mut self, vals: &[Val]) -> [ir::Value; 2] {
        let words: Vec<ir::Value> = vals.iter().map(|&val| self.word(val)).collect();
        [self.emit.spill(&words), self.emit.constant(words.len() as u64)]
    }

    /// Calls a helper that runs no Ruby, and so needs no frames written. Misses if the helper declines.
    pub fn call_leaf(&mut self, helper: Helper, arguments: &[ir::Value]) -> ir::Value {
        let result = self.emit.call(helper, arguments);
        let has_failed = self.emit.equals(result, LEAVE);
        self.guard_not(has_failed);
        result
    }

    pub fn known_truth(&self, val: Val) -> Option<bool> {
        match val {
            Val::Const(_) => Some(val != Val::NIL && val != Val::FALSE),
            Val::Block(_) => Some(true),
            _ => (!matches!(self.ty(val), Ty::Any | Ty::Atom)).then_some(true),
        }
    }

    pub fn truth(&mut self, val: Val) -> ir::Value {
        match (val, self.known_truth(val)) {
            (Val::Bool(truth), _) => truth,
            (_, Some(truth)) => ins!(self.emit, iconst(I8, i64::from(truth))),
            _ => {
                let word = self.word(val);
                let folded = ins!(self.emit, bor_imm_u(word, (Value::NIL.bits() ^ Value::FALSE.bits()) as i64));
                self.emit.compare(IntCC::NotEqual, folded, Value::FALSE.bits())
            }
        }
    }

    pub fn negation(&mut self, val: Val) -> Val {
        self.known_truth(val).map(|truth| Val::of(!truth)).unwrap_or_else(|| {
            let truth = self.truth(val);
            Val::Bool(self.emit.equals(truth, 0))
        })
    }

    /// Whether the two are one object.
    pub fn identity(&mut self, lhs: Val, rhs: Val) -> Val {
        let family = |ty: Ty| (ty != Ty::Any).then(|| std::mem::discriminant(&ty));
        match (lhs, rhs, family(self.ty(lhs)).zip(family(self.ty(rhs)))) {
            (Val::Const(_), Val::Const(_), _) => Val::of(lhs == rhs),
            (_, _, Some((left, right))) if left != right => Val::FALSE,
            (Val::Block(_) | Val::Bool(_), Val::NIL | Val::UNSET, _) => Val::FALSE,
            _ => {
                let (lhs, rhs) = (self.word(lhs), self.word(rhs));
                Val::Bool(ins!(self.emit, icmp(IntCC::Equal, lhs, rhs)))
            }
        }
    }

    /// Checks the low bits of a value whose type is not known, and misses if it is known to be another.
    fn expect_tag(&mut self, val: Val, ty: Ty, mask: u64, tag: u64) -> Flow<ir::Value> {
        let known = self.ty(val);
        if known != Ty::Any && std::mem::discriminant(&known) != std::mem::discriminant(&ty) {
            return self.miss();
        }
        let word = self.word(val);
        if known == Ty::Any {
            let masked = self.emit.mask(word, mask);
            let matches = if tag == mask { masked } else { self.emit.equals(masked, tag) };
            self.guard(matches);
            self.learn(val, |fact| fact.ty = ty);
        }
        Some(word)
    }

    /// Misses unless it is an immediate Integer. Gives its tagged word.
    pub fn expect_integer(&mut self, val: Val) -> Flow<ir::Value> {
        self.expect_tag(val, Ty::Integer, 1, 1)
    }

    pub fn expect_atom(&mut self, val: Val) -> Flow<ir::Value> {
        self.expect_tag(val, Ty::Atom, 7, 4)
    }

    pub fn expect_cell(&mut self, val: Val) -> Flow<ir::Value> {
        self.expect_tag(val, Ty::Cell(None), 7, 0)
    }

    pub fn has_kind(&mut self, cell: ir::Value, kind: Kind) -> ir::Value {
        self.emit.field_equals(I8, cell, cell::KIND, kind as u64)
    }

    pub fn expect_kind(&mut self, val: Val, kind: Kind) -> Flow<ir::Value> {
        let cell = self.expect_cell(val)?;
        match self.ty(val) {
            Ty::Cell(Some(known)) if known != kind => return self.miss(),
            Ty::Cell(Some(_)) => {}
            _ => {
                let matches = self.has_kind(cell, kind);
                self.guard(matches);
                self.learn(val, |fact| fact.ty = Ty::Cell(Some(kind)));
            }
        }
        Some(cell)
    }

    /// Misses unless it is a Float. Gives it unboxed.
    pub fn expect_float(&mut self, val: Val) -> Flow<ir::Value> {
        if matches!(self.ty(val), Ty::Any | Ty::Float) { Some(self.unbox(val)) } else { self.miss() }
    }

    /// The number in a Float. Where the type is not known, it misses for anything else.
    pub fn unbox(&mut self, val: Val) -> ir::Value {
        let Fact { ty, unboxed, .. } = self.fact(val);
        match (val, unboxed) {
            (_, Some(number)) => return number,
            (Val::Const(bits), _) if bits & 3 == 2 => {
                return ins!(self.emit, f64const(f64::from_bits(bits.rotate_right(4).wrapping_sub(FLOAT_BIAS))));
            }
            _ => {}
        }
        let word = self.word(val);
        let (in_cell, after) = (self.emit.new_basic_block(true), self.emit.next_basic_block());
        let is_immediate = self.emit.has_tag(word, 3, 2);
        self.emit.branch_off_if(is_immediate, false, in_cell);
        let biased = ins!(self.emit, rotr_imm_u(word, 4));
        let bits = self.emit.add(biased, (FLOAT_BIAS as i64).wrapping_neg());
        let number = self.emit.reinterpret(F64, bits);
        self.emit.jump(after, &[number]);
        self.emit.current = in_cell;
        if ty != Ty::Float {
            let is_cell = self.emit.has_tag(word, 7, 0);
            self.guard(is_cell);
            let is_float = self.has_kind(word, Kind::Float);
            self.guard(is_float);
        }
        let number = self.emit.load_as(F64, word, cell::CONTENTS);
        self.emit.jump(after, &[number]);
        self.emit.current = after;
        let number = self.emit.param(after, F64);
        self.learn(val, |fact| (fact.ty, fact.unboxed) = (Ty::Float, Some(number)));
        number
    }

    pub fn known_class(&self, val: Val) -> Option<ClassId> {
        match (val, self.fact(val)) {
            (_, Fact { ty: Ty::Integer, .. }) => Some(ClassId::INTEGER),
            (_, Fact { ty: Ty::Float, .. }) => Some(ClassId::FLOAT),
            (Val::Const(bits), Fact { ty: Ty::Atom, .. }) => layout::class_of_immediate(bits),
            (_, fact) => fact.class,
        }
    }

    /// Misses unless the value has exactly this class. For Integer, a large one misses too.
    pub fn expect_class(&mut self, val: Val, class: ClassId) -> Flow {
        if let Some(known) = self.known_class(val) {
            return if known == class { Some(()) } else { self.miss() };
        }
        let (mask, tag) = match class {
            ClassId::INTEGER => return self.expect_integer(val).map(drop),
            ClassId::FLOAT => return self.expect_float(val).map(drop),
            ClassId::SYMBOL => (0xff, SYMBOL_TAG),
            ClassId::NIL => (u64::MAX, Value::NIL.bits()),
            ClassId::TRUE => (u64::MAX, Value::TRUE.bits()),
            ClassId::FALSE => (u64::MAX, Value::FALSE.bits()),
            ClassId::PRIMITIVE => (u64::MAX, Value::PRIMITIVE.bits()),
            _ => return self.expect_class_of_cell(val, class),
        };
        if !matches!(self.ty(val), Ty::Any | Ty::Atom) {
            return self.miss();
        }
        let word = self.word(val);
        let matches = self.emit.has_tag(word, mask, tag);
        self.guard(matches);
        self.learn(val, |fact| (fact.ty, fact.class) = (Ty::Atom, Some(class)));
        Some(())
    }

    fn expect_class_of_cell(&mut self, val: Val, class: ClassId) -> Flow {
        let cell = self.expect_cell(val)?;
        let matches = self.emit.has_class(cell, class);
        self.guard(matches);
        self.learn_class_of_cell(val, class);
        Some(())
    }

    pub fn learn_class_of_cell(&mut self, val: Val, class: ClassId) {
        self.learn(val, |fact| {
            fact.class = Some(class);
            fact.ty = kind_of_instances(class).map_or(fact.ty, |kind| Ty::Cell(Some(kind)));
        });
    }
}

/// The kind of cell that this class's instances have, for the classes that have one to themselves.
pub fn kind_of_instances(class: ClassId) -> Option<Kind> {
    match class {
        ClassId::ARRAY => Some(Kind::Array),
        ClassId::STRING => Some(Kind::String),
        ClassId::HASH => Some(Kind::Hash),
        ClassId::RANGE => Some(Kind::Range),
        _ => None,
    }
}

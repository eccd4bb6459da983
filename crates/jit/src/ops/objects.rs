//! Plain objects: allocation, instance variables and the write barrier.

use crate::emit::{WORD, ins};
use crate::state::{TransientFacts, Ty, Val};
use crate::translator::{Flow, Translator};
use cranelift_codegen::ir::{self, condcodes::IntCC, types::I8, types::I32, types::I64};
use rutile_compiler::{Reg, Sym};
use rutile_vm::jit::layout::{array, cell, vm};
use rutile_vm::jit::{Helper, Place, place_of};
use rutile_vm::{ClassId, Kind, Value};

fn slot_offset(slot: usize) -> i32 {
    cell::CONTENTS + slot as i32 * WORD
}

impl Translator<'_> {
    /// A cell with only its header written. Gives its address and its real size.
    pub fn allocate(&mut self, bytes: usize, class: ClassId, kind: Kind, slots: usize) -> (ir::Value, usize) {
        let (size, run) = vm::run_for(bytes);
        let (cursor, limit) = (self.emit.load_from_vm(run), self.emit.load_from_vm(run + WORD));
        let (refill, after) = (self.emit.new_basic_block(true), self.emit.next_basic_block());
        let is_full = ins!(self.emit, icmp(IntCC::Equal, cursor, limit));
        self.emit.branch_off_if(is_full, true, refill);
        let next = self.emit.add(cursor, size as i64);
        self.emit.store_in_vm(next, run);
        self.emit.jump(after, &[cursor]);
        self.emit.current = refill;
        let wanted = self.emit.constant(size as u64);
        let fresh = self.emit.call(Helper::Allocate, &[wanted]);
        self.emit.jump(after, &[fresh]);
        self.emit.current = after;
        let address = self.emit.param(after, I64);
        for (word, offset) in cell::header(class, kind, slots).into_iter().zip([0, WORD]) {
            self.emit.store_constant(I64, word, address, offset);
        }
        if self.profile.own_classes.contains_key(&class) {
            let number = self.emit.class_number(class);
            self.emit.store(number, address, cell::CLASS);
        }
        let val = self.typed(address, Ty::Cell(Some(kind)));
        let transient =
            TransientFacts { len: None, shape: Some(cell::root_shape(slots)), is_writable: true, is_young: true };
        self.learn(val, |fact| (fact.class, fact.transient) = (Some(class), transient));
        (address, size)
    }

    pub fn new_object(&mut self, class: ClassId, slots: usize) -> Val {
        let (object, _) = self.allocate(slot_offset(slots) as usize, class, Kind::Object, slots);
        (0..slots).for_each(|slot| self.emit.store_constant(I64, Value::NIL.bits(), object, slot_offset(slot)));
        Val::Word(object)
    }

    /// The write barrier, after `val` was stored in `holder` as `word`. It does nothing if `holder` is no cell.
    pub fn barrier(&mut self, holder: Val, val: Val, word: ir::Value) {
        let is_immediate = matches!((val, self.ty(val)), (_, Ty::Integer | Ty::Atom) | (Val::Const(_), Ty::Float) if !matches!(val, Val::Const(bits) if bits & 7 == 0));
        if is_immediate || self.fact(holder).transient.is_young {
            return;
        }
        let (address, after) = (self.word(holder), self.emit.next_basic_block());
        for (subject, word) in [(val, word), (holder, address)] {
            if !self.is_cell(subject) {
                let is_cell = self.emit.has_tag(word, 7, 0);
                self.emit.branch_off_if(is_cell, false, after);
            }
        }
        if self.ty(val) == Ty::Float {
            self.turn_cold();
        }
        let is_old = self.emit.field_equals(I8, address, cell::AGE, cell::OLD.into());
        self.emit.branch_off_if(is_old, false, after);
        let (is_young, remember) =
            (self.emit.field_equals(I8, word, cell::AGE, cell::YOUNG.into()), self.emit.new_basic_block(true));
        self.emit.branch(is_young, remember, after);
        self.emit.current = remember;
        self.emit.call(Helper::Remember, &[address]);
        self.emit.jump(after, &[]);
        self.emit.current = after;
    }

    pub fn store_into(&mut self, holder: Val, val: Val, base: ir::Value, offset: i32) {
        let word = self.word(val);
        self.emit.store(word, base, offset);
        self.barrier(holder, val, word);
    }

    pub fn flags_of(&mut self, cell: ir::Value, mask: u8) -> ir::Value {
        let flags = self.emit.load_as(I8, cell, cell::FLAGS);
        self.emit.mask(flags, mask.into())
    }

    /// Misses if the object, which must be a cell, is frozen or needs the VM to note a write.
    pub fn expect_writable(&mut self, object: Val) {
        if !self.fact(object).transient.is_writable {
            let cell = self.word(object);
            let is_guarded = self.flags_of(cell, cell::GUARDED);
            self.guard_not(is_guarded);
            self.learn(object, |fact| fact.transient.is_writable = true);
        }
    }

    fn expect_shape(&mut self, object: Val, shape: u32) -> Flow<ir::Value> {
        let cell = self.expect_cell(object)?;
        match self.fact(object).transient.shape {
            Some(known) if known != shape => return self.miss(),
            Some(_) => {}
            None => {
                let matches = self.emit.field_equals(I32, cell, cell::SHAPE, shape.into());
                self.guard(matches);
                self.learn(object, |fact| fact.transient.shape = Some(shape));
            }
        }
        Some(cell)
    }

    /// Reads the variable, or writes `written`. With no shape it asks the VM.
    fn access_ivar(&mut self, object: Val, name: Sym, shape: Option<u32>, written: Option<Val>) -> Flow<Val> {
        let Some((shape, place)) =
            shape.map(|shape| (shape, place_of(shape, name))).filter(|(_, place)| *place != Place::Elsewhere)
        else {
            let [object, name] = [object, Val::of(name)].map(|val| self.word(val));
            let Some(val) = written else { return Some(Val::Word(self.emit.call(Helper::ReadIvar, &[object, name]))) };
            let word = self.word(val);
            self.call_leaf(Helper::WriteIvar, &[object, name, word]);
            return written;
        };
        let cell = self.expect_shape(object, shape)?;
        let (slot, val) = match (place, written) {
            (Place::Inline(slot), None) => return Some(Val::Word(self.emit.load(cell, slot_offset(slot)))),
            (Place::Overflow { slot, index }, _) => {
                let overflow = self.emit.load(cell, slot_offset(slot));
                let (items, offset) = (self.emit.load(overflow, array::ITEMS), index as i32 * WORD);
                let Some(val) = written else { return Some(Val::Word(self.emit.load(items, offset))) };
                self.expect_writable(object);
                let overflow = self.typed(overflow, Ty::Cell(Some(Kind::Array)));
                self.store_into(overflow, val, items, offset);
                return written;
            }
            (_, None) => return Some(Val::NIL),
            (Place::Inline(slot) | Place::Absent(Some((slot, _))), Some(val)) => (slot, val),
            _ => return self.miss(),
        };
        self.expect_writable(object);
        if let Place::Absent(Some((_, next))) = place {
            self.emit.store_constant(I32, next.into(), cell, cell::SHAPE);
            // Another value may be the same object, so no fact about the old shape can be kept.
            self.state.weaken_facts(|transient| transient.shape = transient.shape.filter(|&other| other != shape));
            self.learn(object, |fact| fact.transient.shape = Some(next));
        }
        self.store_into(object, val, cell, slot_offset(slot));
        written
    }

    pub fn access_own_ivar(&mut self, slot: u32, name: Sym, src: Option<Reg>) -> Flow<Val> {
        let (this, written) = (self.read(0), src.map(|src| self.read(src)));
        let known = self.fact(this).transient.shape;
        let seen = known.as_ref().map_or(&self.top().feedback().shapes[slot as usize][..], std::slice::from_ref);
        let is_inline = |&shape: &u32| match place_of(shape, name) {
            Place::Elsewhere => false,
            place => written.is_none() || place != Place::Absent(None),
        };
        let mut cases: Vec<Option<u32>> = seen.iter().copied().filter(is_inline).map(Some).collect();
        let is_irregular = cases.len() < seen.len();
        if is_irregular || self.has_failed_twice() {
            cases.push(None);
        }
        self.choose(&cases, is_irregular, |translator, &shape| translator.access_ivar(this, name, shape, written))
    }

    /// `attr_reader` and `attr_writer`, whose site remembers only the last shape of each class.
    pub fn access_attribute(&mut self, object: Val, name: Sym, shape: Option<u32>, written: Option<Val>) -> Flow<Val> {
        let shape = self.fact(object).transient.shape.or(shape);
        if shape.is_none() || !self.has_failed() {
            return self.access_ivar(object, name, shape, written);
        }
        self.attempt(|translator| translator.access_ivar(object, name, shape, written))?;
        self.access_ivar(object, name, None, written)
    }
}
